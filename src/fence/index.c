#include "fence/index.h"

#include "base/hash.h"
#include "base/pages.h"
#include "geo/geometry.h"
#include "geo/transform.h"

#include <math.h>
#include <stdlib.h>

/* A fence over the antimeridian has two boxes in the tree. */
enum { BOXES = 2 };

gw_status gw_fence_index_init(gw_fence_index *index, const gw_schema *fences,
                              const gw_crs *tested_crs, gw_fence_reporter reporter, gw_error *err)
{
    *index = (gw_fence_index){.tested_crs = *tested_crs,
                              .reprojects = !gw_crs_equals(&fences->crs, tested_crs),
                              .version = 1,
                              .reporter = reporter,
                              .type_name = fences->name};
    const gw_status status = gw_surface_init(&index->surface, &fences->crs, err);
    return status == GW_OK ? gw_transform_check(tested_crs, &fences->crs, err) : status;
}

void gw_fence_index_free(gw_fence_index *index)
{
    index->reporter.report = NULL;
    for (size_t i = 0; i < index->count; i++) {
        gw_fence_clear(index, &index->all[i]);
        free(index->all[i].id);
    }
    gw_pool_free(&index->pool);
    gw_pages_free(index->all, index->capacity * sizeof *index->all);
    free(index->found.handles);
    free(index->spare.handles);
    gw_id_map_free(&index->ids);
    gw_rtree_free(index->tree);
}

uint32_t gw_fence_index_find(const gw_fence_index *index, const char *id)
{
    uint32_t handle;
    GW_ID_MAP_FIND(&index->ids, gw_key_hash(gw_text_of(id)), handle,
                   strcmp(index->all[handle].id, id) == 0);
    return handle;
}

uint32_t gw_fence_index_add(gw_fence_index *index, const char *id)
{
    uint32_t handle = gw_fence_index_find(index, id);
    if (handle != GW_NO_NUMBER) return handle;
    gw_handles *spare = &index->spare;
    char *copy = NULL;
    if (!gw_id_map_reserve(&index->ids, 1) ||
        !GW_RESERVE_PAGES(index->all, index->capacity, index->count + 1) ||
        !GW_RESERVE(spare->handles, spare->capacity, index->count + 1) || !(copy = strdup(id)))
        return GW_NO_NUMBER;
    handle = spare->count ? spare->handles[--spare->count] : (uint32_t)index->count++;
    index->all[handle] = (gw_fence){.id = copy, .id_hash = gw_hash(id, strlen(id), 0)};
    gw_id_map_add(&index->ids, gw_key_hash(gw_text_of(id)), handle);
    index->inserted++;
    return handle;
}

size_t gw_fence_boxes(const gw_fence_index *index, const gw_fence *fence, gw_box boxes[2])
{
    if (!fence->area) return 0;
    const gw_box *bounds = fence->area->boxes;
    if (fence->rules.radius_m > 0)
        return gw_surface_widen(&index->surface, bounds, fence->rules.radius_m, boxes);
    boxes[0] = *bounds;
    return 1;
}

static size_t items_of(const gw_fence_index *index, uint32_t handle, gw_rtree_item *items)
{
    gw_box boxes[BOXES];
    const size_t count = gw_fence_boxes(index, &index->all[handle], boxes);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (gw_rtree_item){boxes[i], handle * BOXES + i};
    return count;
}

static bool place_in_tree(gw_fence_index *index, uint32_t handle)
{
    index->version++;
    /* A packed tree searches faster, and packing again once it has doubled costs little. */
    if (index->inserted > index->ids.count / 2) {
        gw_rtree_free(index->tree);
        index->tree = NULL;
    }
    if (!index->tree) return true;
    gw_rtree_item items[BOXES];
    const size_t count = items_of(index, handle, items);
    for (size_t i = count; i < BOXES; i++)
        gw_rtree_remove(index->tree, handle * BOXES + (uint32_t)i);
    return count == 0 || gw_rtree_put(index->tree, items, count);
}

gw_status gw_fence_index_define(gw_fence_index *index, uint32_t handle, const gw_feature *feature,
                                gw_error *err)
{
    const gw_status status = gw_fence_read(index, &index->all[handle], feature, err);
    gw_box boxes[BOXES] = {0};
    if (gw_fence_boxes(index, &index->all[handle], boxes) == BOXES)
        gw_box_include(boxes, boxes + 1);
    index->all[handle].reach = boxes[0];
    return status != GW_OK || place_in_tree(index, handle) ? status : gw_fail_memory(err);
}

void gw_fence_index_remove(gw_fence_index *index, uint32_t handle)
{
    gw_fence *fence = &index->all[handle];
    gw_id_map_remove(&index->ids, gw_key_hash(gw_text_of(fence->id)), handle);
    gw_fence_clear(index, fence);
    free(fence->id);
    fence->id = NULL;
    place_in_tree(index, handle);
    index->spare.handles[index->spare.count++] = handle;
}

static bool pack_tree(gw_fence_index *index)
{
    gw_rtree_item *items = malloc((index->count * BOXES + 1) * sizeof *items);
    if (!items) return false;
    size_t count = 0;
    for (uint32_t i = 0; i < index->count; i++)
        count += items_of(index, i, items + count);
    index->tree = gw_rtree_build(items, count);
    index->inserted = 0;
    free(items);
    return index->tree != NULL;
}

gw_status gw_fence_index_search(gw_fence_index *index, const gw_box *box, const gw_edge *step,
                                gw_handles *found, gw_error *err)
{
    const size_t first = found->count;
    if ((!index->tree && !pack_tree(index)) ||
        !(box ? gw_rtree_search(index->tree, box, found, found)
              : gw_rtree_search_edge(index->tree, step, found)))
        return gw_fail_memory(err);
    for (size_t i = first; i < found->count; i++)
        found->handles[i] /= BOXES;
    return GW_OK;
}

bool gw_fence_index_project(const gw_fence_index *index, gw_point *point)
{
    if (!index->reprojects) return true;
    const gw_crs *crs = &index->surface.crs, *tested_crs = &index->tested_crs;
    const gw_point given = *point;
    if (gw_transform_point(tested_crs, crs, point, NULL) != GW_OK) return false;
    if (crs->geographic) return true;
    /* A projection can fold a far point onto the fences, but then it does not lead back. */
    gw_point back = *point;
    const double tolerance = tested_crs->geographic ? 0.01 : 1000;
    if (gw_transform_point(crs, tested_crs, &back, NULL) != GW_OK) return false;
    const double dx = back.x - given.x;
    return fabs(back.y - given.y) < tolerance &&
           (tested_crs->geographic ? fabs(remainder(dx, 360)) * cos(given.y * M_PI / 180)
                                   : fabs(dx)) < tolerance;
}
