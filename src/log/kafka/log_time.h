/* Turns Kafka timestamps into log times, which never fall within a partition. */
#ifndef GW_LOG_KAFKA_LOG_TIME_H
#define GW_LOG_KAFKA_LOG_TIME_H

#include "wire/record.h"

/* For a timestamp that a producer chose. `previous_ms` is the partition's last log time (0 if none)
 * and `next_ms` the following timestamp (-1 if not known yet). One that lies in the future, or far
 * ahead of both its neighbours, would drag every later record along: it takes a neighbour's time.
 */
static inline int64_t gw_log_time_of(int64_t stamp_ms, int64_t previous_ms, int64_t next_ms,
                                     int64_t now_ms)
{
    const int64_t least_right_ms = stamp_ms - GW_CLOCK_TOLERANCE_MS;
    const bool next_is_sound = next_ms >= previous_ms && next_ms - GW_CLOCK_TOLERANCE_MS <= now_ms;
    const bool is_spike = previous_ms > 0 && next_is_sound && next_ms < least_right_ms;
    if (least_right_ms <= now_ms && !is_spike)
        return stamp_ms > previous_ms ? stamp_ms : previous_ms;
    if (next_is_sound) return next_ms;
    return previous_ms > 0 ? previous_ms : now_ms;
}

/* The same for a broker's timestamp. One from the future with nothing after it was written just
 * now; unless the past lies in the future too, and so it is this machine's clock that is wrong. */
static inline int64_t gw_log_time_of_appended(int64_t stamp_ms, int64_t previous_ms,
                                              int64_t next_ms, bool is_last, int64_t now_ms)
{
    const int64_t latest_ms = now_ms + GW_CLOCK_TOLERANCE_MS;
    if (previous_ms > latest_ms) return stamp_ms > previous_ms ? stamp_ms : previous_ms;
    if (stamp_ms > latest_ms && is_last) stamp_ms = now_ms;
    return gw_log_time_of(stamp_ms, previous_ms, next_ms, now_ms);
}

#endif
