/* Groups whose windows close apart from those of other groups. A session ends when its own group
 * falls quiet, and a distance waits for the features that were last seen in its own group. */
#ifndef GW_PIPELINE_WINDOW_LANES_H
#define GW_PIPELINE_WINDOW_LANES_H

#include "base/deadlines.h"
#include "pipeline/window/panes.h"

typedef struct {
    gw_window_panes panes; /* Each has this group, or none. */
    uint32_t number, hash; /* The number changes when another lane goes. */
    uint64_t serial;       /* Orders the results that are due together. */
    gw_bytes key;
    gw_text identity;
    char bytes[]; /* Of those two. */
} gw_window_lane;

typedef struct {
    const gw_window_plan *plan;
    gw_window_lane **all, **closing;
    size_t count, capacity, closing_capacity;
    gw_id_map slots;
    gw_deadlines due; /* By number: no later than the watermark at which each has a result. */
    uint64_t serials;
} gw_window_lanes;

void gw_window_lanes_free(gw_window_lanes *lanes);
size_t gw_window_lanes_bytes(const gw_window_lanes *lanes);

/* Those that give NULL or false do so if memory has run out. */

/* Finds, or adds one whose windows have closed until `closed_ms`. */
gw_window_lane *gw_window_lane_of(gw_window_lanes *lanes, gw_bytes key, gw_text identity,
                                  int64_t closed_ms);

/* Before a record older than `closed_ms`: those windows stay closed, unless the lane has them open.
 */
void gw_window_lane_catch_up(gw_window_lane *lane, int64_t closed_ms);

/* Call it when a lane may have a result sooner than it had. */
static inline bool gw_window_lane_wake(gw_window_lanes *lanes, const gw_window_lane *lane)
{
    return gw_deadlines_add(&lanes->due, lane->number, INT64_MIN);
}

/* As gw_window_pane_at, and the pane has its group. */
gw_window_pane *gw_window_lane_pane(gw_window_lanes *lanes, gw_window_lane *lane, int64_t start_ms);

/* The same for the pane, or the session, of a record. */
gw_window_pane *gw_window_lane_enter(gw_window_lanes *lanes, gw_window_lane *lane, int64_t time_ms);

/* Gives the next result of each lane that is due at `due_ms`, the earliest of `lanes->due`. */
gw_status gw_window_lanes_close(gw_window_lanes *lanes, int64_t due_ms, gw_window_result_fn give,
                                void *ctx, gw_error *err);

/* As gw_window_erase. A lane that is left with nothing goes, and its key with it. */
bool gw_window_lanes_erase(gw_window_lanes *lanes, const gw_erased *erased, size_t *spoiled);

#endif
