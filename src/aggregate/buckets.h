/* Spans of time that follow a zone's clocks. They begin when the clocks show a multiple of their
 * length since 1970, or since a Monday for whole weeks. So a day may have 23 or 25 hours. */
#ifndef GW_AGGREGATE_BUCKETS_H
#define GW_AGGREGATE_BUCKETS_H

#include "base/error.h"
#include "base/time_zone.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int64_t start_ms, end_ms; /* The end belongs to the next. */
} gw_bucket;

typedef struct {
    int64_t length_ms;
    gw_time_zone *zone; /* NULL for a fixed offset. */
    int64_t offset_ms;
    gw_bucket last;
} gw_buckets;

/* `zone` is a name or an offset such as `-05:00`. NULL: UTC. */
gw_status gw_buckets_open(gw_buckets *buckets, int64_t length_ms, const char *zone, gw_error *err);
void gw_buckets_close(gw_buckets *buckets);

gw_bucket gw_bucket_of(gw_buckets *buckets, int64_t time_ms);

/* When the zone's clocks show that time. Of two such moments it is the first, and a time that they
 * skip is read by the clocks before. */
int64_t gw_buckets_time_of_clock(const gw_buckets *buckets, int64_t clock_ms);

/* A bucket starts at its number times the step, from the origin. */
typedef struct {
    int64_t origin_ms, step_ms;
} gw_bucket_scale;

/* Gives each time its bucket's number. Unless the clocks change among them, the step is the length
 * of the buckets. `numbers` may be `times`. */
gw_bucket_scale gw_buckets_number(gw_buckets *buckets, const int64_t *times, size_t count,
                                  int64_t *numbers);

static inline int64_t gw_bucket_start(gw_bucket_scale scale, int64_t number)
{
    return (int64_t)((uint64_t)scale.origin_ms + (uint64_t)number * (uint64_t)scale.step_ms);
}

#endif
