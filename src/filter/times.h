/* Times and durations as filters write them. */
#ifndef GW_FILTER_TIMES_H
#define GW_FILTER_TIMES_H

#include <geowake/value.h>

/* Reads a time from a time, from epoch milliseconds, or from NUL-terminated text that is ISO 8601,
 * `now` or relative to now. */
gw_status gw_time_of_literal(const gw_value *literal, int64_t *time_ms, gw_error *err);

/* An ISO 8601 duration. Months have no fixed length, so they are kept apart. */
typedef struct {
    int64_t months, ms;
} gw_period;

/* `P1Y2M3DT4H5M6.5S`, `P2W` or ECQL's `T4H`, with an optional sign. */
bool gw_period_parse(gw_text text, gw_period *span);

/* Moves a time forward (`direction` 1) or back (-1). False if it leaves the range of times. */
bool gw_period_move(gw_period span, int direction, int64_t *time_ms);

#endif
