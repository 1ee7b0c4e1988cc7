/* How far event time has come, for each partition and for them all. */
#ifndef GW_PIPELINE_WINDOW_CLOCK_H
#define GW_PIPELINE_WINDOW_CLOCK_H

#include "pipeline/stage.h"

/* Before and after every window, and far enough from overflow to take a size or a lateness. */
#define GW_WINDOW_DAWN (INT64_MIN / 4)
#define GW_WINDOW_DUSK (INT64_MAX / 4)

typedef struct {
    int64_t idle_ms;
    int64_t newest_ms[GW_MAX_PARTITIONS]; /* GW_WINDOW_DAWN until a record has come. */
    /* Since the stage last had a record of it, which a filter before the stage can make longer than
     * since the source had one. 0 until the next tick. */
    int64_t quiet_since_ms[GW_MAX_PARTITIONS];
    bool idle[GW_MAX_PARTITIONS];
    int64_t shared_ms;       /* The time that every partition has reached. */
    int slowest;             /* The partition that holds it there, or -1. */
    int64_t run_on_ms;       /* How long every partition has been idle. */
    int64_t silent_since_ms; /* As `quiet_since_ms`, of all partitions. */
    int64_t grace_until_ms;  /* No partition is idle before this. */
} gw_window_clock;

/* Of a partition, or of GW_ALL_PARTITIONS, which also readies a new clock. */
void gw_window_clock_forget(gw_window_clock *clock, int partition);

/* Takes a record's event time. False if it lies so far ahead that it moves nothing: ahead of
 * `then_ms`, or if that is NULL of the present. */
bool gw_window_clock_see(gw_window_clock *clock, const gw_progress *progress, int partition,
                         int64_t time_ms, const int64_t *then_ms);

/* Looks for partitions that have fallen idle. */
void gw_window_clock_tick(gw_window_clock *clock, const gw_progress *progress);

/* The time that records have brought a partition, or GW_ALL_PARTITIONS, to. */
static inline int64_t gw_window_clock_read(const gw_window_clock *clock, int partition)
{
    return partition == GW_ALL_PARTITIONS ? clock->shared_ms : clock->newest_ms[partition];
}

/* The newest time of any partition. */
int64_t gw_window_clock_foremost(const gw_window_clock *clock);

/* As gw_window_clock_read, but an idle partition goes with the others, and if all are idle, with
 * the clock. */
int64_t gw_window_clock_guess(const gw_window_clock *clock, int partition);

#endif
