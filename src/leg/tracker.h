/* Makes legs of one feature's fixes: it drops spikes, and tells which legs are silences. The legs
 * do not depend on how the fixes are split among calls. */
#ifndef GW_LEG_TRACKER_H
#define GW_LEG_TRACKER_H

#include "geo/odometer.h"
#include "leg/cadence.h"
#include "leg/fix_bytes.h"

typedef struct {
    const gw_odometer *odometer;
    int64_t max_gap_ms; /* As for gw_cadence_limit. */
    bool keeps_spikes;
} gw_leg_rules;

/* Zero is that of a new feature. */
typedef struct {
    gw_fix last;    /* That was kept. */
    gw_fix suspect; /* It may be a spike, which only the next fix can tell. */
    gw_cadence cadence;
    double lengths_m[GW_RECENT_LEGS]; /* Of the cadence's intervals. */
    uint32_t spikes;                  /* Since `last`. */
    bool has_fix, has_suspect;
} gw_tracker;

/* Of the newest fix, or INT64_MIN. */
static inline int64_t gw_tracker_time(const gw_tracker *tracker)
{
    return tracker->has_suspect ? tracker->suspect.time_ms
           : tracker->has_fix   ? tracker->last.time_ms
                                : INT64_MIN;
}

/* Each fix must be later than the one before. Gives how many legs it has put in `legs`, which needs
 * room for one more than `count`. */
size_t gw_tracker_put(gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *fixes,
                      size_t count, gw_leg *legs);

/* The same for the first fix of a segment (leg/segment.h). It is never a spike. */
size_t gw_tracker_start_segment(gw_tracker *tracker, const gw_leg_rules *rules, const gw_fix *fix,
                                gw_leg *legs);

/* The first time at which the feature counts as silent, unless a fix comes earlier. */
int64_t gw_tracker_silent_from(const gw_tracker *tracker, const gw_leg_rules *rules);

/* For when it has fallen silent, or the fixes have ended. False if no leg was held back. */
bool gw_tracker_release(gw_tracker *tracker, const gw_leg_rules *rules, gw_leg *leg);

void gw_tracker_save(const gw_tracker *tracker, gw_buffer *out);
void gw_tracker_restore(gw_tracker *tracker, gw_unread *in);

#endif
