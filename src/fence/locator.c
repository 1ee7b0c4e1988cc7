#include "fence/locator.h"

#include "fence/index.h"
#include "geo/geometry.h"

#include <geowake/subscription.h>

#include <stdlib.h>

struct gw_locator {
    gw_fence_index index;
    gw_subscription *edits;
    bool changed;
    gw_zone_name *zones;
    size_t zone_capacity;
};

static gw_status edit(const gw_news *news, void *ctx, gw_error *err)
{
    if (!news->id) return GW_OK;
    gw_locator *locator = ctx;
    locator->changed = true;
    const uint32_t handle = gw_fence_index_add(&locator->index, news->id);
    if (handle == GW_NO_NUMBER) return gw_fail_memory(err);
    if (news->after) return gw_fence_index_define(&locator->index, handle, news->after, err);
    gw_fence_index_remove(&locator->index, handle);
    return GW_OK;
}

gw_status gw_locator_open(gw_type *fences, const gw_crs *crs, gw_fence_reporter reporter,
                          gw_locator **locator, gw_error *err)
{
    *locator = NULL;
    gw_locator *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    gw_status status =
        gw_fence_index_init(&made->index, gw_type_schema(fences), crs, reporter, err);
    const gw_subscription_options every_edit = {.holds_view_back = true};
    if (status == GW_OK) status = gw_type_subscribe(fences, NULL, &every_edit, &made->edits, err);
    if (status == GW_OK) status = gw_locator_refresh(made, &(bool){false}, err);
    /* The first search packs the tree, which threads can then share. */
    if (status == GW_OK)
        status = gw_fence_index_search(&made->index, &(gw_box){0}, NULL, &made->index.found, err);
    if (status == GW_OK)
        *locator = made;
    else
        gw_locator_close(made);
    return status;
}

void gw_locator_close(gw_locator *locator)
{
    if (!locator) return;
    gw_subscription_close(locator->edits);
    gw_fence_index_free(&locator->index);
    free(locator->zones);
    free(locator);
}

gw_status gw_locator_refresh(gw_locator *locator, bool *changed, gw_error *err)
{
    locator->changed = false;
    const gw_status status = gw_subscription_read(locator->edits, 0, edit, locator, err);
    *changed = locator->changed;
    return status;
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const gw_zone_name *)a)->id, ((const gw_zone_name *)b)->id);
}

gw_status gw_locator_append(gw_locator *locator, gw_point point, const gw_feature *feature,
                            gw_handles *found, gw_error *err)
{
    gw_fence_index *index = &locator->index;
    if (!gw_fence_index_project(index, &point)) return GW_OK;
    const gw_box box = gw_box_of_point(point);
    size_t kept = found->count;
    const gw_status status = gw_fence_index_search(index, &box, NULL, found, err);
    for (size_t i = kept; status == GW_OK && i < found->count; i++) {
        gw_fence *fence = &index->all[found->handles[i]];
        const gw_zone zone = gw_fence_zone(index, fence, 0);
        if (!fence->is_tripwire && gw_zone_holds(&zone, point) &&
            (!feature || gw_fence_admits(index, fence, feature)))
            found->handles[kept++] = found->handles[i];
    }
    found->count = kept;
    return status;
}

gw_zone_name gw_locator_name(const gw_locator *locator, uint32_t handle)
{
    const gw_fence *fence = &locator->index.all[handle];
    return (gw_zone_name){fence->id, fence->name};
}

gw_fence_index *gw_locator_index(gw_locator *locator)
{
    return &locator->index;
}

bool gw_locator_has_filters(const gw_locator *locator)
{
    return locator->index.filters > 0;
}

gw_status gw_locator_find(gw_locator *locator, gw_point point, const gw_feature *feature,
                          const gw_zone_name **zones, size_t *count, gw_error *err)
{
    gw_handles *found = &locator->index.found;
    *zones = NULL;
    *count = found->count = 0;
    const gw_status status = gw_locator_append(locator, point, feature, found, err);
    if (status != GW_OK) return status;
    if (!GW_RESERVE(locator->zones, locator->zone_capacity, found->count))
        return gw_fail_memory(err);
    for (; *count < found->count; ++*count)
        locator->zones[*count] = gw_locator_name(locator, found->handles[*count]);
    if (*count > 1) qsort(locator->zones, *count, sizeof *locator->zones, by_id);
    *zones = locator->zones;
    return GW_OK;
}

gw_basis gw_locator_basis(const gw_locator *locator)
{
    return gw_view_basis(gw_subscription_view(locator->edits));
}
