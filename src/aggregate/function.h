/* The aggregates of views, the history and windows. */
#ifndef GW_AGGREGATE_FUNCTION_H
#define GW_AGGREGATE_FUNCTION_H

#include "base/error.h"

#include <geowake/value.h>

/* Saved windows depend on these numbers. */
typedef enum {
    GW_AGGREGATE_COUNT,
    GW_AGGREGATE_SUM,
    GW_AGGREGATE_MEAN,
    GW_AGGREGATE_MIN,
    GW_AGGREGATE_MAX,
    GW_AGGREGATE_FIRST,
    GW_AGGREGATE_LAST,
    GW_AGGREGATE_DISTANCE, /* A sum of legs, which only a window works out. */
    GW_AGGREGATE_MEDIAN,
    GW_AGGREGATE_DISTINCT
} gw_aggregate_function;

/* Reads `count` or `max(speed)`. `column` is empty if there is none. */
gw_status gw_aggregate_parse(gw_text text, bool takes_distance, gw_aggregate_function *function,
                             gw_text *column, gw_error *err);

const char *gw_aggregate_name(gw_aggregate_function function);

static inline bool gw_aggregate_needs_numbers(gw_aggregate_function function)
{
    return function == GW_AGGREGATE_SUM || function == GW_AGGREGATE_MEAN ||
           function == GW_AGGREGATE_MEDIAN;
}

static inline bool gw_aggregate_is_summed(gw_aggregate_function function)
{
    return function == GW_AGGREGATE_SUM || function == GW_AGGREGATE_MEAN ||
           function == GW_AGGREGATE_DISTANCE;
}

static inline bool gw_aggregate_needs_order(gw_aggregate_function function)
{
    return function == GW_AGGREGATE_MIN || function == GW_AGGREGATE_MAX;
}

#endif
