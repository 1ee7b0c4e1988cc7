/* The engine's moving features, by id and by place. */
#include "fence/engine_parts.h"
#include "geo/geometry.h"
#include "geo/transform.h"

#include <math.h>
#include <stdlib.h>

/* Attributes grow and shrink by a few bytes from fix to fix. */
enum { SLACK = 8 };

mover *gw_mover_find(const gw_fence_engine *engine, gw_text id)
{
    uint32_t handle;
    GW_ID_MAP_FIND(&engine->ids, gw_key_hash(id), handle, is_called(engine->movers[handle], id));
    return handle == GW_NO_NUMBER ? NULL : engine->movers[handle];
}

static size_t size_of(size_t id_size, size_t capacity)
{
    return offsetof(mover, id) + id_size + 1 + capacity;
}

void gw_mover_free(gw_fence_engine *engine, mover *m)
{
    if (m) gw_pool_give_back(&engine->pool, m, size_of(m->id_size, m->capacity));
}

static mover *enlarge(gw_fence_engine *engine, mover *m, size_t capacity)
{
    mover *larger = gw_pool_take(&engine->pool, size_of(m->id_size, capacity));
    if (!larger) return NULL;
    memcpy(larger, m, size_of(m->id_size, 0));
    gw_mover_free(engine, m);
    return larger;
}

static mover *add(gw_fence_engine *engine, gw_text id, size_t capacity)
{
    gw_handles *spare = &engine->spare_movers;
    const size_t most = engine->mover_count + 1;
    mover *m = gw_id_map_reserve(&engine->ids, 1) &&
                       GW_RESERVE(engine->movers, engine->mover_capacity, most) &&
                       GW_RESERVE(spare->handles, spare->capacity, most)
                   ? gw_pool_take(&engine->pool, size_of(id.size, capacity))
                   : NULL;
    if (!m) return NULL;
    *m = (mover){.at = {NAN, NAN},
                 .handle = spare->count ? spare->handles[--spare->count]
                                        : (uint32_t)engine->mover_count++,
                 .id_size = (uint16_t)id.size};
    memcpy(m->id, id.data, id.size);
    m->id[id.size] = '\0';
    gw_id_map_add(&engine->ids, gw_key_hash(id), m->handle);
    return m;
}

mover *gw_mover_store(gw_fence_engine *engine, mover *m, gw_text id, gw_bytes packed)
{
    if (!m || packed.size > m->capacity) {
        const size_t capacity = packed.size + SLACK;
        m = m ? enlarge(engine, m, capacity) : add(engine, id, capacity);
        if (!m) return NULL;
        m->capacity = (uint32_t)capacity;
        engine->movers[m->handle] = m;
    }
    if (packed.size) memcpy(m->id + id.size + 1, packed.data, packed.size);
    m->packed_size = (uint32_t)packed.size;
    return m;
}

void gw_mover_forget(gw_fence_engine *engine, mover *m)
{
    while (m->visits)
        gw_visit_close(engine, &engine->visits[m->visits]);
    if (engine->tree) gw_rtree_remove(engine->tree, m->handle);
    gw_id_map_remove(&engine->ids, gw_key_hash((gw_text){m->id, m->id_size}), m->handle);
    engine->spare_movers.handles[engine->spare_movers.count++] = m->handle;
    engine->movers[m->handle] = NULL;
    gw_mover_free(engine, m);
}

bool gw_mover_locate(const gw_fence_engine *engine, mover *m, const gw_geometry *geometry)
{
    if (!geometry->wkb.data)
        m->position = geometry->point;
    else if (!gw_geometry_centre(geometry, &engine->index.tested_crs, &m->position))
        return false;
    m->is_point = !geometry->wkb.data || gw_geometry_type_of(geometry) == GW_POINT;
    m->at = m->position;
    if (!gw_fence_index_project(&engine->index, &m->at)) m->at = NOWHERE;
    return true;
}

bool gw_mover_outline(gw_fence_engine *engine, const mover *m, gw_box *bounds)
{
    *bounds = gw_box_of_point(m->at);
    if (isnan(m->at.x) || m->is_point) return !isnan(m->at.x);
    const gw_feature feature = feature_of_mover(engine, m);
    gw_geometry geometry = gw_feature_geometry(&feature).geometry;
    gw_arena_reset(engine->arena);
    gw_status status = gw_transform_geometry(&engine->index.tested_crs, &engine->index.surface.crs,
                                             &geometry, engine->arena, &geometry, NULL);
    if (status == GW_OK && !gw_area_trace(&engine->pool, &engine->outline, &geometry))
        status = GW_ERR_NOMEM;
    engine->out_of_memory |= status == GW_ERR_NOMEM;
    if (status == GW_OK) *bounds = *engine->outline->boxes;
    return status == GW_OK;
}

static void list_as_moved(gw_fence_engine *engine, mover *m)
{
    gw_handles *moved = &engine->moved;
    m->has_moved = GW_RESERVE(moved->handles, moved->capacity, moved->count + 1);
    if (m->has_moved) moved->handles[moved->count++] = m->handle;
    engine->out_of_memory |= !m->has_moved;
}

void gw_mover_note_move(gw_fence_engine *engine, mover *m)
{
    if (!engine->tree || m->has_moved) return;
    if (engine->moved.count <= engine->mover_count) {
        list_as_moved(engine, m);
        return;
    }
    /* Movers that come and go would make the list grow for ever. */
    gw_rtree_free(engine->tree);
    engine->tree = NULL;
}

static bool update_tree(gw_fence_engine *engine)
{
    if (!engine->tree) {
        engine->moved.count = 0;
        for (size_t i = 0; i < engine->mover_count; i++)
            if (engine->movers[i]) list_as_moved(engine, engine->movers[i]);
        if (!(engine->tree = gw_rtree_build(NULL, 0))) return false;
    }
    while (engine->moved.count > 0) {
        gw_rtree_item item = {.handle = engine->moved.handles[--engine->moved.count]};
        mover *m = engine->movers[item.handle];
        if (!m) continue;
        m->has_moved = false;
        if (!gw_mover_outline(engine, m, &item.box))
            gw_rtree_remove(engine->tree, item.handle);
        else if (!gw_rtree_put(engine->tree, &item, 1))
            return false;
    }
    return true;
}

void gw_movers_search(gw_fence_engine *engine, const gw_box *box)
{
    engine->out_of_memory |= !update_tree(engine) ||
                             !gw_rtree_search(engine->tree, box, &engine->nearby, &engine->nearby);
}
