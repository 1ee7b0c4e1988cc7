/* Where a source with a position starts, when it ends, and whether it saves its position. */
#ifndef GW_PIPELINE_READING_H
#define GW_PIPELINE_READING_H

#include "base/clock.h"
#include "log/horizon.h"
#include "pipeline/stage.h"

#define GW_READING_FIELDS "initial_position auto_commit consumer_timeout"

typedef struct {
    bool from_latest, commits;
    int64_t timeout_ms; /* 0: it never ends. */
    int64_t ends_at_ms; /* 0 while it is busy. */
    gw_horizon *horizon;
    int64_t opened_ms;
} gw_reading;

static inline gw_reading gw_reading_read(gw_config source)
{
    const gw_config timeout = gw_config_get(source, "consumer_timeout");
    const gw_reading reading = {
        .from_latest =
            gw_config_choice(gw_config_get(source, "initial_position"), "earliest|latest", 0),
        .commits = gw_config_boolean(gw_config_get(source, "auto_commit"), true),
        .timeout_ms = gw_config_duration(timeout, 1, 0)};
    if (timeout.json && reading.timeout_ms == 0)
        gw_config_fail(timeout, "must be above zero; leave it out to read for ever");
    return reading;
}

/* Before the source first looks at the topic. Close `horizon` with the source. */
static inline gw_status gw_reading_open(gw_reading *reading, gw_log *log, const char *topic,
                                        gw_error *err)
{
    reading->opened_ms = gw_now_ms();
    return gw_horizon_open(log, topic, true, &reading->horizon, err);
}

/* Takes the arguments of gw_horizon_after_poll. */
static inline void gw_reading_note_time(gw_reading *reading, const gw_positions *positions,
                                        int64_t empty_since_ms, gw_progress *progress)
{
    gw_horizon_after_poll(reading->horizon, positions, empty_since_ms);
    for (int i = 0; i < progress->partition_count; i++) {
        const int64_t until_ms = gw_horizon_of(reading->horizon, i);
        progress->of[i].caught_up_ms =
            until_ms > reading->opened_ms ? until_ms : reading->opened_ms;
    }
}

/* How long a poll may wait, so that the source ends on time. */
static inline int gw_reading_wait_ms(const gw_reading *reading, int timeout_ms)
{
    const int left_ms = reading->ends_at_ms ? gw_ms_until(reading->ends_at_ms) : timeout_ms;
    return left_ms < timeout_ms ? left_ms : timeout_ms;
}

/* Only time spent at the end of every partition counts, so a slow start never ends a source. */
static inline void gw_reading_note(gw_reading *reading, bool is_idle, gw_progress *progress)
{
    for (int i = 0; is_idle && i < progress->partition_count; i++)
        is_idle = progress->of[i].caught_up || !progress->of[i].assigned;
    if (!is_idle || !reading->timeout_ms)
        reading->ends_at_ms = 0;
    else if (!reading->ends_at_ms)
        reading->ends_at_ms = gw_monotonic_ms() + reading->timeout_ms;
    else
        progress->ended = gw_ms_until(reading->ends_at_ms) == 0;
}

#endif
