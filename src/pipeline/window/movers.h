/* The features whose distance is measured. Each one's fixes wait for the watermark, become legs in
 * order of time, and each leg is shared out among the panes of the groups in which it began.
 *
 * Until the leg from a fix is known, the fix holds its pane in each of its lanes. A lane gives no
 * window that ends after the start of a pane that is held. */
#ifndef GW_PIPELINE_WINDOW_MOVERS_H
#define GW_PIPELINE_WINDOW_MOVERS_H

#include "leg/tracker.h"
#include "pipeline/window/lanes.h"

typedef struct {
    gw_fix fix;
    uint64_t arrival;
    gw_ancestor ancestor;
    bool starts_segment;
    uint32_t lane_count; /* 0 if it is in no fence, or has let go. */
    union {
        gw_window_lane *only, **several;
    };
} gw_window_fix;

static inline gw_window_lane *gw_window_fix_lane(const gw_window_fix *fix, size_t index)
{
    return fix->lane_count == 1 ? fix->only : fix->several[index];
}

typedef struct {
    uint64_t id;            /* A hash. */
    bool is_awaited;        /* It has a fix, and has not been silent since. */
    gw_window_fix *waiting; /* A heap, with the earliest first. */
    size_t count, capacity;
    gw_tracker tracker;
    gw_window_fix last, suspect; /* As the tracker's. */
} gw_window_mover;

/* Since it was last logged. */
typedef struct {
    uint64_t spikes, silences, overdue_legs;
    double silent_m;
} gw_window_tally;

typedef struct {
    gw_window_lanes *lanes;
    gw_leg_rules rules;
    gw_window_tally *tally;
    gw_window_mover *all;
    size_t count, capacity;
    gw_id_map slots;
    gw_deadlines due; /* By number: no later than the watermark at which a window needs each. */
    uint64_t arrivals;
    int64_t swept_ms;
} gw_window_movers;

void gw_window_movers_free(gw_window_movers *movers);
size_t gw_window_movers_bytes(const gw_window_movers *movers);

/* Those that give NULL or false do so if memory has run out. */

/* Finds or adds. It lasts until the next call. */
gw_window_mover *gw_window_mover_of(gw_window_movers *movers, uint64_t id);

/* Makes its legs that are known at that watermark. They are otherwise made only when a window
 * needs them, since that visits the mover's memory once more. */
gw_status gw_window_mover_catch_up(gw_window_movers *movers, gw_window_mover *mover,
                                   int64_t watermark_ms, gw_error *err);

/* Whether the mover's legs have been made beyond this time, or up to it. */
bool gw_window_mover_has_passed(const gw_window_movers *movers, const gw_window_mover *mover,
                                int64_t time_ms);

/* Makes a fix hold its pane in each of these. Also false if one has no such pane. */
bool gw_window_fix_hold(gw_window_fix *fix, gw_window_lane *const *lanes, size_t count);

/* A copy of the fix waits, and holds its panes in `lanes`. */
bool gw_window_mover_add(gw_window_mover *mover, const gw_window_fix *fix,
                         gw_window_lane *const *lanes, size_t count);

/* Call it after that, unless the mover is new. */
bool gw_window_mover_requeue(gw_window_movers *movers, const gw_window_mover *mover);

/* Makes the legs that are known at `due_ms`, the earliest of `movers->due`. */
gw_status gw_window_movers_advance(gw_window_movers *movers, int64_t due_ms, gw_error *err);

/* Now and then frees those that have long been silent. */
bool gw_window_movers_sweep(gw_window_movers *movers, int64_t watermark_ms);

bool gw_window_movers_erase(gw_window_movers *movers, const gw_erased *erased);

#endif
