/* Finding the fences near a mover, with few searches of the index. */
#include "fence/engine_parts.h"
#include "geo/geometry.h"

#include <math.h>

enum {
    STEPS_AROUND = 4, /* A vicinity reaches this many steps each way. */
    LEAP = 4          /* A step of this many usual ones gets no vicinity. */
};

static const uint64_t FIRST_COLUMN = 0x0101010101010101;

double gw_note_size(double *usual, const gw_box *box)
{
    const double width = box->east - box->west, height = box->north - box->south;
    const double size = width > height ? width : height;
    if (size > 0) *usual = *usual == 0 ? size : *usual + copysign(0.02 * *usual, size - *usual);
    return size;
}

/* It keeps order, so boxes that meet share a cell. */
static unsigned cell_at(double eighths)
{
    const double from_zero = eighths > 0 ? eighths : 0;
    return (unsigned)(from_zero < 7 ? from_zero : 7);
}

static inline uint64_t cells_of(const vicinity *around, const gw_box *box)
{
    const gw_box *all = &around->box;
    const double across = 8 / (all->east - all->west), up = 8 / (all->north - all->south);
    const unsigned west = cell_at((box->west - all->west) * across);
    const unsigned east = cell_at((box->east - all->west) * across);
    const unsigned south = cell_at((box->south - all->south) * up);
    const unsigned north = cell_at((box->north - all->south) * up);
    const uint64_t row = 0xffU << west & 0xffU >> (7 - east);
    return row * FIRST_COLUMN & UINT64_MAX << 8 * south & UINT64_MAX >> 8 * (7 - north);
}

static uint64_t with_neighbours(uint64_t cells)
{
    cells |= (cells << 1 & ~FIRST_COLUMN) | (cells & ~FIRST_COLUMN) >> 1;
    return cells | cells << 8 | cells >> 8;
}

static gw_status look_around(gw_fence_index *index, vicinity *around, const gw_box *box,
                             double reach, gw_error *err)
{
    const gw_box wide = {box->west - reach, box->south - reach, box->east + reach,
                         box->north + reach};
    gw_handles *found = &index->found;
    const gw_status status = gw_fence_index_search(index, &wide, NULL, found, err);
    *around = (vicinity){.box = wide, .version = index->version, .count = TOO_MANY};
    if (found->count <= FEW_FENCES) around->count = (uint8_t)found->count;
    for (size_t i = 0; around->count != TOO_MANY && i < found->count; i++) {
        around->fences[i] = found->handles[i];
        around->cells |= cells_of(around, &index->all[found->handles[i]].reach);
    }
    found->count = 0;
    return status;
}

static gw_status search_way(gw_fence_index *index, const gw_box *bounds, const journey *way,
                            gw_error *err)
{
    gw_handles *found = &index->found;
    gw_status status =
        way->path.count ? GW_OK : gw_fence_index_search(index, bounds, NULL, found, err);
    for (size_t i = 0; status == GW_OK && i < way->path.count; i++)
        status = gw_fence_index_search(index, NULL, &way->path.edges[i], found, err);
    gw_fetch_fences(index, found->handles, found->count);
    return status;
}

gw_status gw_mover_find_fences(gw_fence_engine *engine, mover *m, const gw_box *bounds,
                               const journey *way, gw_error *err)
{
    gw_fence_index *index = &engine->index;
    vicinity *around = &m->around;
    const gw_box box = way->path.count ? gw_edge_box(&way->path.edges[0]) : *bounds;
    const double step = gw_note_size(&engine->usual_step, &box), usual = engine->usual_step;
    if (way->path.count > 1 || step > LEAP * usual) return search_way(index, bounds, way, err);
    if (around->version != index->version || !gw_box_covers(&around->box, &box)) {
        /* Until something has moved, the size of the fences is the only guide. */
        const double reach =
            usual == 0 ? engine->usual_fence : STEPS_AROUND * (step > usual ? step : usual);
        const gw_status status = look_around(index, around, &box, reach, err);
        if (status != GW_OK) return status;
        if (usual == 0 && around->count == TOO_MANY) around->version = 0;
    }
    if (around->count == TOO_MANY) return search_way(index, bounds, way, err);
    const uint64_t passed = cells_of(around, &box);
    around->is_close = around->cells & with_neighbours(passed);
    if (!(around->cells & passed)) return GW_OK;
    gw_handles *found = &index->found;
    if (!GW_RESERVE(found->handles, found->capacity, FEW_FENCES)) return gw_fail_memory(err);
    for (size_t i = 0; i < around->count; i++) {
        const gw_fence *fence = &index->all[around->fences[i]];
        found->handles[found->count] = around->fences[i];
        found->count += gw_box_meets(&fence->reach, &box);
    }
    return GW_OK;
}
