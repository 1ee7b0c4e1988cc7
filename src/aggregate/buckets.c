#include "aggregate/buckets.h"

#include "base/text.h"
#include "base/time.h"

#include <stdio.h>

static const int64_t DAY_MS = 86400000, FIRST_MONDAY_MS = 4 * INT64_C(86400000);

static bool read_offset(const char *text, int64_t *offset_ms)
{
    char midnight[40];
    snprintf(midnight, sizeof midnight, "1970-01-01T00:00:00%s", text);
    int64_t time_ms;
    if ((*text != '+' && *text != '-') || !gw_time_parse_iso(gw_text_of(midnight), &time_ms))
        return false;
    *offset_ms = -time_ms;
    return true;
}

gw_status gw_buckets_open(gw_buckets *buckets, int64_t length_ms, const char *zone, gw_error *err)
{
    *buckets = (gw_buckets){.length_ms = length_ms};
    if (length_ms < 1 || length_ms > 36600 * DAY_MS)
        return gw_fail(err, GW_ERR_INVALID, "every: expected from 1ms to 36600d");
    if (!zone || gw_text_is(gw_text_of(zone), "UTC") || read_offset(zone, &buckets->offset_ms) ||
        (buckets->zone = gw_time_zone_open(zone)))
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "'%.*s' is no time zone: expected a name such as America/New_York, with its "
                   "capitals, or an offset such as -05:00",
                   GW_QUOTED(gw_text_of(zone)));
}

void gw_buckets_close(gw_buckets *buckets)
{
    gw_time_zone_close(buckets->zone);
}

static gw_clock_period period_of(const gw_buckets *buckets, int64_t time_ms)
{
    return buckets->zone ? gw_time_zone_period(buckets->zone, time_ms)
                         : (gw_clock_period){INT64_MIN, INT64_MAX, buckets->offset_ms};
}

int64_t gw_buckets_time_of_clock(const gw_buckets *buckets, int64_t clock_ms)
{
    for (gw_clock_period period = period_of(buckets, clock_ms - DAY_MS);;) {
        const int64_t time_ms = clock_ms - period.offset_ms;
        if (time_ms < period.end_ms) return time_ms;
        period = period_of(buckets, period.end_ms);
        if (clock_ms - period.offset_ms < period.start_ms) return time_ms;
    }
}

/* What the clocks showed when the bucket began, if they have not been changed since. */
static int64_t rounded_down(const gw_buckets *buckets, int64_t clock_ms)
{
    const int64_t length_ms = buckets->length_ms;
    const int64_t past = (clock_ms - (length_ms % (7 * DAY_MS) ? 0 : FIRST_MONDAY_MS)) % length_ms;
    return clock_ms - past - (past < 0 ? length_ms : 0);
}

/* Whether a bucket begins with that change of the clocks. An hour that comes twice is two buckets,
 * but a day goes on when its midnight comes again. */
static bool is_edge(const gw_buckets *buckets, int64_t change_ms)
{
    const int64_t before_ms = change_ms - 1 + period_of(buckets, change_ms - 1).offset_ms;
    const int64_t after_ms = change_ms + period_of(buckets, change_ms).offset_ms;
    const int64_t start_ms = rounded_down(buckets, after_ms);
    return start_ms != rounded_down(buckets, before_ms) ||
           (start_ms == after_ms && buckets->length_ms < DAY_MS);
}

static int64_t start_of(const gw_buckets *buckets, int64_t time_ms)
{
    for (;;) {
        const gw_clock_period period = period_of(buckets, time_ms);
        const int64_t start_ms =
            rounded_down(buckets, time_ms + period.offset_ms) - period.offset_ms;
        if (start_ms > period.start_ms) return start_ms;
        if (is_edge(buckets, period.start_ms)) return period.start_ms;
        time_ms = period.start_ms - 1;
    }
}

static int64_t end_of(const gw_buckets *buckets, int64_t time_ms)
{
    for (;;) {
        const gw_clock_period period = period_of(buckets, time_ms);
        const int64_t end_ms = rounded_down(buckets, time_ms + period.offset_ms) -
                               period.offset_ms + buckets->length_ms;
        if (end_ms < period.end_ms) return end_ms;
        if (is_edge(buckets, period.end_ms)) return period.end_ms;
        time_ms = period.end_ms;
    }
}

gw_bucket gw_bucket_of(gw_buckets *buckets, int64_t time_ms)
{
    if (time_ms < buckets->last.start_ms || time_ms >= buckets->last.end_ms)
        buckets->last = (gw_bucket){start_of(buckets, time_ms), end_of(buckets, time_ms)};
    return buckets->last;
}

/* Whether the buckets of these times all have their usual length. If so, it gives one's start. */
static bool are_even(gw_buckets *buckets, const int64_t *times, size_t count, int64_t *start_ms)
{
    int64_t least_ms = times[0], most_ms = times[0];
    for (size_t i = 1; buckets->zone && i < count; i++) {
        least_ms = times[i] < least_ms ? times[i] : least_ms;
        most_ms = times[i] > most_ms ? times[i] : most_ms;
    }
    *start_ms = gw_bucket_of(buckets, least_ms).start_ms;
    const gw_clock_period period = period_of(buckets, least_ms);
    return *start_ms > period.start_ms && most_ms < period.end_ms - buckets->length_ms;
}

gw_bucket_scale gw_buckets_number(gw_buckets *buckets, const int64_t *times, size_t count,
                                  int64_t *numbers)
{
    int64_t start_ms;
    if (count == 0 || !are_even(buckets, times, count, &start_ms)) {
        for (size_t i = 0; i < count; i++)
            numbers[i] = gw_bucket_of(buckets, times[i]).start_ms;
        return (gw_bucket_scale){0, 1};
    }
    /* From an origin before any time. Multiplying is quicker than dividing, and at most one short.
     */
    const uint64_t length = (uint64_t)buckets->length_ms, inverse = UINT64_MAX / length;
    const uint64_t origin = (uint64_t)start_ms - (UINT64_C(1) << 62) / length * length;
    for (size_t i = 0; i < count; i++) {
        const uint64_t since = (uint64_t)times[i] - origin;
        const uint64_t number = (uint64_t)((unsigned __int128)since * inverse >> 64);
        numbers[i] = (int64_t)(number + (since - number * length >= length));
    }
    return (gw_bucket_scale){(int64_t)origin, buckets->length_ms};
}
