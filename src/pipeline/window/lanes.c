#include "pipeline/window/lanes.h"

#include "base/text.h"
#include "pipeline/window/shares.h"

#include <stdlib.h>

enum { LANE_OVERHEAD = 200 };

static void free_lane(gw_window_lane *lane)
{
    gw_window_panes_free(&lane->panes);
    free(lane);
}

void gw_window_lanes_free(gw_window_lanes *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        free_lane(lanes->all[i]);
    free((void *)lanes->all);
    free((void *)lanes->closing);
    gw_id_map_free(&lanes->slots);
    gw_deadlines_free(&lanes->due);
}

size_t gw_window_lanes_bytes(const gw_window_lanes *lanes)
{
    size_t bytes = 0;
    for (size_t i = 0; i < lanes->count; i++) {
        const gw_window_lane *lane = lanes->all[i];
        bytes += sizeof *lane + LANE_OVERHEAD + lane->key.size + lane->identity.size +
                 gw_window_panes_bytes(&lane->panes);
    }
    return bytes;
}

static gw_window_lane *add_lane(gw_window_lanes *lanes, gw_bytes key, gw_text identity,
                                uint32_t hash, int64_t closed_ms)
{
    if (!GW_RESERVE(lanes->all, lanes->capacity, lanes->count + 1) ||
        !gw_id_map_reserve(&lanes->slots, 1))
        return NULL;
    gw_window_lane *lane = malloc(sizeof *lane + key.size + identity.size);
    if (!lane) return NULL;
    *lane = (gw_window_lane){{lanes->plan, .closed_ms = closed_ms, .is_of_one_group = true},
                             .number = (uint32_t)lanes->count,
                             .hash = hash,
                             .serial = lanes->serials++};
    lane->key = (gw_bytes){memcpy(lane->bytes, key.data, key.size), key.size};
    lane->identity =
        (gw_text){memcpy(lane->bytes + key.size, identity.data, identity.size), identity.size};
    gw_id_map_add(&lanes->slots, hash, lane->number);
    lanes->all[lanes->count++] = lane;
    return gw_window_lane_wake(lanes, lane) ? lane : NULL;
}

gw_window_lane *gw_window_lane_of(gw_window_lanes *lanes, gw_bytes key, gw_text identity,
                                  int64_t closed_ms)
{
    const uint32_t hash = gw_key_hash(identity);
    uint32_t number;
    GW_ID_MAP_FIND(&lanes->slots, hash, number,
                   gw_text_equals(lanes->all[number]->identity, identity));
    return number == GW_NO_NUMBER ? add_lane(lanes, key, identity, hash, closed_ms)
                                  : lanes->all[number];
}

void gw_window_lane_catch_up(gw_window_lane *lane, int64_t closed_ms)
{
    gw_window_panes *panes = &lane->panes;
    if (panes->count && panes->panes[0]->start_ms < closed_ms)
        closed_ms = panes->panes[0]->start_ms;
    if (closed_ms > panes->closed_ms) panes->closed_ms = closed_ms;
}

/* The last lane takes its number. */
static bool remove_lane(gw_window_lanes *lanes, gw_window_lane *lane)
{
    gw_window_lane *last = lanes->all[--lanes->count];
    const uint32_t number = lane->number;
    const bool moves = last != lane;
    gw_id_map_remove(&lanes->slots, lane->hash, number);
    free_lane(lane);
    if (!moves) return true;
    gw_id_map_remove(&lanes->slots, last->hash, last->number);
    gw_id_map_add(&lanes->slots, last->hash, number);
    last->number = number;
    lanes->all[number] = last;
    return gw_window_lane_wake(lanes, last);
}

/* `first` was the lane's first pane before this one was sought. */
static gw_window_pane *with_group(gw_window_lanes *lanes, gw_window_lane *lane,
                                  gw_window_pane *pane, const gw_window_pane *first)
{
    if (!pane ||
        (pane != first && pane == lane->panes.panes[0] && !gw_window_lane_wake(lanes, lane)))
        return NULL;
    return pane->group_count ||
                   gw_window_group_of(&lane->panes, pane, lane->key, lane->identity) == 0
               ? pane
               : NULL;
}

static const gw_window_pane *first_pane(const gw_window_lane *lane)
{
    return lane->panes.count ? lane->panes.panes[0] : NULL;
}

gw_window_pane *gw_window_lane_pane(gw_window_lanes *lanes, gw_window_lane *lane, int64_t start_ms)
{
    const gw_window_pane *first = first_pane(lane);
    return with_group(lanes, lane, gw_window_pane_at(&lane->panes, start_ms), first);
}

gw_window_pane *gw_window_lane_enter(gw_window_lanes *lanes, gw_window_lane *lane, int64_t time_ms)
{
    if (!lanes->plan->gap_ms)
        return gw_window_lane_pane(lanes, lane, gw_window_pane_start(lanes->plan, time_ms));
    const gw_window_pane *first = first_pane(lane);
    return with_group(lanes, lane, gw_window_session_at(&lane->panes, time_ms), first);
}

/* A lane that is held is not queued: it is woken when a pane is let go. */
static bool requeue(gw_window_lanes *lanes, gw_window_lane *lane)
{
    const int64_t due_ms = gw_window_next_due(&lane->panes);
    if (!lane->panes.count) return remove_lane(lanes, lane);
    return due_ms == INT64_MAX || gw_deadlines_add(&lanes->due, lane->number, due_ms);
}

static int by_serial(const void *left, const void *right)
{
    const gw_window_lane *a = *(gw_window_lane *const *)left, *b = *(gw_window_lane *const *)right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

gw_status gw_window_lanes_close(gw_window_lanes *lanes, int64_t due_ms, gw_window_result_fn give,
                                void *ctx, gw_error *err)
{
    size_t count = 0;
    for (uint32_t number; gw_deadlines_take(&lanes->due, due_ms + 1, &number);) {
        if (number >= lanes->count) continue;
        if (!GW_RESERVE(lanes->closing, lanes->closing_capacity, count + 1))
            return gw_fail_memory(err);
        lanes->closing[count++] = lanes->all[number];
    }
    if (count > 1 && due_ms != INT64_MIN)
        qsort((void *)lanes->closing, count, sizeof *lanes->closing, by_serial);
    for (size_t i = 0; i < count; i++) {
        gw_window_lane *lane = lanes->closing[i];
        const gw_status status =
            due_ms == INT64_MIN ? GW_OK : gw_window_close(&lane->panes, due_ms, give, ctx, err);
        if (status != GW_OK) return status;
        if (!requeue(lanes, lane)) return gw_fail_memory(err);
    }
    return GW_OK;
}

bool gw_window_lanes_erase(gw_window_lanes *lanes, const gw_erased *erased, size_t *spoiled)
{
    for (size_t i = lanes->count; i-- > 0;) {
        gw_window_lane *lane = lanes->all[i];
        if (!gw_window_erase(&lane->panes, erased, spoiled) ||
            !(lane->panes.count ? gw_window_lane_wake(lanes, lane) : remove_lane(lanes, lane)))
            return false;
    }
    return true;
}
