#include "view/watchlist.h"

#include "base/hash.h"
#include "base/sort.h"
#include "geo/geometry.h"

#include <stdlib.h>

/* A member's further boxes are merged into its last. */
enum { BOXES_EACH = 8 };

static bool add_boxes(gw_watchlist *list, const gw_probe *probe, uint32_t slot)
{
    gw_rtree_item items[BOXES_EACH];
    uint32_t count = 0;
    for (size_t i = 0; i < probe->box_count; i++) {
        if (count == BOXES_EACH) {
            gw_box_include(&items[count - 1].box, &probe->boxes[i]);
        } else {
            items[count] = (gw_rtree_item){probe->boxes[i], slot * BOXES_EACH + count};
            count++;
        }
    }
    return gw_rtree_put(list->boxes, items, count);
}

static void remove_boxes(gw_watchlist *list, uint32_t slot)
{
    for (uint32_t i = 0; i < BOXES_EACH; i++)
        gw_rtree_remove(list->boxes, slot * BOXES_EACH + i);
}

bool gw_watchlist_add(gw_watchlist *list, void *member, const gw_probe *probe, uint32_t *taken)
{
    if (!list->boxes) list->boxes = gw_rtree_build(NULL, 0);
    uint32_t slot = list->count == list->slot_count ? (uint32_t)list->count : 0;
    while (slot < list->slot_count && list->members[slot])
        slot++;
    gw_handles *anywhere = &list->anywhere;
    if (!list->boxes || !GW_RESERVE(list->members, list->slot_capacity, slot + 1) ||
        !GW_RESERVE(anywhere->handles, anywhere->capacity, anywhere->count + 1) ||
        !gw_id_map_reserve(&list->ids, probe->id_count))
        return false;
    if (!add_boxes(list, probe, slot)) {
        remove_boxes(list, slot);
        return false;
    }
    if (probe->all) anywhere->handles[anywhere->count++] = slot;
    for (size_t i = 0; i < probe->id_count; i++)
        gw_id_map_add(&list->ids, gw_key_hash(probe->ids[i]), slot);
    list->slot_count += slot == list->slot_count;
    list->members[slot] = member;
    list->count++;
    *taken = slot;
    return true;
}

void gw_watchlist_remove(gw_watchlist *list, uint32_t slot, const gw_probe *probe)
{
    gw_handles *anywhere = &list->anywhere;
    remove_boxes(list, slot);
    for (size_t i = 0; i < probe->id_count; i++)
        gw_id_map_remove(&list->ids, gw_key_hash(probe->ids[i]), slot);
    for (size_t i = anywhere->count; probe->all && i-- > 0;)
        if (anywhere->handles[i] == slot)
            anywhere->handles[i] = anywhere->handles[--anywhere->count];
    list->members[slot] = NULL;
    list->count--;
}

static bool search_boxes(gw_watchlist *list, const gw_feature *feature)
{
    const gw_value shape = feature ? gw_feature_geometry(feature) : (gw_value){0};
    gw_box bounds;
    return shape.kind != GW_GEOMETRY || !gw_geometry_bounds(&shape.geometry, &bounds) ||
           gw_rtree_search(list->boxes, &bounds, &list->found, &list->found);
}

static void sort_and_thin(gw_handles *found)
{
    if (found->count < 2) return;
    qsort(found->handles, found->count, sizeof *found->handles, gw_uint32_order);
    size_t kept = 1;
    for (size_t i = 1; i < found->count; i++)
        if (found->handles[i] != found->handles[kept - 1])
            found->handles[kept++] = found->handles[i];
    found->count = kept;
}

bool gw_watchlist_search(gw_watchlist *list, const gw_feature *before, const gw_feature *after)
{
    gw_handles *found = &list->found;
    const gw_feature *either = after ? after : before;
    found->count = 0;
    if (!either) return true;
    bool done = search_boxes(list, before) && search_boxes(list, after);
    for (size_t i = 0; i < found->count; i++)
        found->handles[i] /= BOXES_EACH;
    for (size_t i = 0; done && i < list->anywhere.count; i++)
        done = gw_handles_add(found, list->anywhere.handles[i]);
    uint32_t slot;
    GW_ID_MAP_FIND(&list->ids, gw_key_hash(gw_text_of(either->id)), slot,
                   !gw_handles_add(found, slot));
    done &= slot == GW_NO_NUMBER;
    sort_and_thin(found);
    return done;
}

void gw_watchlist_free(gw_watchlist *list)
{
    free((void *)list->members);
    free(list->found.handles);
    free(list->anywhere.handles);
    gw_rtree_free(list->boxes);
    gw_id_map_free(&list->ids);
    *list = (gw_watchlist){0};
}
