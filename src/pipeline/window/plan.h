/* The definition of a window stage, and the arithmetic of its windows.
 *
 * Windows start at the multiples of the slide. Time is cut into panes wherever a window starts or
 * ends, so a record is added to one pane however many windows hold it. With a time zone, the panes
 * are its buckets, and a window is a whole number of them. A session is one pane. */
#ifndef GW_PIPELINE_WINDOW_PLAN_H
#define GW_PIPELINE_WINDOW_PLAN_H

#include "aggregate/buckets.h"
#include "aggregate/function.h"
#include "pipeline/path.h"
#include "pipeline/script.h"
#include "pipeline/stage.h"

enum { GW_WINDOW_MAX_AGGREGATES = 1024, GW_WINDOW_MAX_OVERLAP = 100000 };

typedef struct {
    gw_text name;
    gw_aggregate_function function;
    gw_field_path *column; /* NULL to count records. For a distance, names what moves. */
} gw_aggregate;

typedef struct {
    int64_t size_ms, slide_ms, lateness_ms, idle_ms;
    int64_t gap_ms;     /* Of sessions, which have no size or slide. Otherwise 0. */
    int64_t max_gap_ms; /* As for gw_cadence_limit. */
    const char *time_zone;
    gw_buckets *buckets; /* Of the slide in that zone, or NULL. */
    gw_field_path *time; /* NULL for processing time. */
    gw_field_path *key;
    gw_text key_name;
    const char *fences;         /* A type. */
    double grid;                /* A cell's side, or 0. */
    gw_field_path *position[2]; /* A geometry, or x and y, or neither. */
    gw_crs crs;                 /* Of messages that do not say. */
    gw_aggregate *aggregates;
    size_t aggregate_count;
    const gw_aggregate *distance;
    gw_script *reduce;
    gw_sink *late;
    size_t memory_limit;
    bool has_lanes;     /* For sessions or a distance. */
    bool tracks_shares; /* Its records come from a type, and may be erased. */
} gw_window_plan;

void gw_window_plan_read(gw_config config, gw_window_plan *plan);

void gw_window_plan_close(gw_window_plan *plan);

/* For when the open windows take more than `memory_limit`. */
gw_status gw_window_fail_limit(const gw_window_plan *plan, gw_error *err);

/* The start of the bucket that lies so many after the one that starts at `start_ms`. */
int64_t gw_window_step(const gw_window_plan *plan, int64_t start_ms, int64_t count);

/* The start of the last window that starts at or before `time_ms`. */
static inline int64_t gw_window_latest(const gw_window_plan *plan, int64_t time_ms)
{
    if (plan->buckets) return gw_bucket_of(plan->buckets, time_ms).start_ms;
    const int64_t past = time_ms % plan->slide_ms;
    return time_ms - past - (past < 0 ? plan->slide_ms : 0);
}

/* The start of the first window that ends after `time_ms`. */
static inline int64_t gw_window_earliest(const gw_window_plan *plan, int64_t time_ms)
{
    return plan->buckets ? gw_window_step(plan, gw_window_latest(plan, time_ms),
                                          1 - plan->size_ms / plan->slide_ms)
                         : gw_window_latest(plan, time_ms - plan->size_ms) + plan->slide_ms;
}

static inline int64_t gw_window_end(const gw_window_plan *plan, int64_t start_ms)
{
    return plan->buckets ? gw_window_step(plan, start_ms, plan->size_ms / plan->slide_ms)
                         : start_ms + plan->size_ms;
}

static inline int64_t gw_window_next_start(const gw_window_plan *plan, int64_t start_ms)
{
    return plan->buckets ? gw_window_step(plan, start_ms, 1) : start_ms + plan->slide_ms;
}

/* Between windows that slide by more than their size. */
static inline bool gw_window_is_between(const gw_window_plan *plan, int64_t time_ms)
{
    return plan->slide_ms > plan->size_ms &&
           gw_window_latest(plan, time_ms) + plan->size_ms <= time_ms;
}

static inline gw_bucket gw_window_pane_span(const gw_window_plan *plan, int64_t time_ms)
{
    if (plan->buckets) return gw_bucket_of(plan->buckets, time_ms);
    const int64_t start = gw_window_latest(plan, time_ms);
    const int64_t cut = start + plan->size_ms % plan->slide_ms;
    return time_ms < cut ? (gw_bucket){start, cut} : (gw_bucket){cut, start + plan->slide_ms};
}

static inline int64_t gw_window_pane_start(const gw_window_plan *plan, int64_t time_ms)
{
    return gw_window_pane_span(plan, time_ms).start_ms;
}

#endif
