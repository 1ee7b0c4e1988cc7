/* What is known of a log besides its features: counts, clears on their way, and holes. */
#ifndef GW_WIRE_TALLY_H
#define GW_WIRE_TALLY_H

#include "wire/update.h"

typedef struct {
    uint64_t id;
    int missing;     /* Copies. */
    int64_t time_ms; /* Of the first copy. */
} gw_open_clear;

/* The state between these two times, both excluded, cannot be known. */
typedef struct {
    int64_t start_ms, end_ms;
    enum { GW_HOLE_PRUNED, GW_HOLE_COMPACTED, GW_HOLE_LOST } cause;
} gw_hole;

/* Zero is a log without records. */
typedef struct {
    uint64_t records, late, future_dated, rejected;
    int64_t log_time_ms;
    gw_open_clear *clears;
    size_t clear_count, clear_capacity;
    int64_t cleared_ms;       /* When the newest whole clear began. */
    uint64_t finished_clears; /* Goes up with the last copy of each. */
    gw_hole *holes;
    size_t hole_count, hole_capacity;
    int64_t thinned_before_ms; /* Only some earlier versions are left. 0 if none was thinned. */
} gw_tally;

gw_status gw_tally_note(gw_tally *tally, const gw_update *update, gw_error *err);
gw_status gw_tally_add_hole(gw_tally *tally, gw_hole hole, gw_error *err);
void gw_tally_free(gw_tally *tally);

/* Those that no later clear or loss has made pointless. */
uint64_t gw_tally_unfinished_clears(const gw_tally *tally);

/* The end of the last hole; GW_TIME_MIN if there is none. */
int64_t gw_tally_earliest(const gw_tally *tally);

/* Whether records that can still bear on the state were lost before this log time. Compaction
 * keeps the last record of an id, which by event time need not be the newest. */
bool gw_tally_lost_before(const gw_tally *tally, int64_t log_time_ms, bool by_event_time);

/* GW_ERR_GONE, naming the earliest time held, if any time from `from_ms` to `to_ms` is in a hole.
 */
gw_status gw_tally_check_held(const gw_tally *tally, const char *type, int64_t from_ms,
                              int64_t to_ms, gw_error *err);

#endif
