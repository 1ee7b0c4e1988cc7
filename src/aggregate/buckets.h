/* Spans of time that follow a zone's clocks. They begin when the clocks show a multiple of their
 * length since 1970, or since a Monday for whole weeks. So a day may have 23 or 25 hours. */
#ifndef GW_AGGREGATE_BUCKETS_H
#define GW_AGGREGATE_BUCKETS_H

#include "base/error.h"
#include "base/time_zone.h"

#include <stdbool.h>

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

#endif
