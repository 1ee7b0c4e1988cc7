/* Sums and extremes of a column whose numbers are all whole or all real. Such a total takes less
 * than a third of a gw_total, which it becomes to give its result. */
#ifndef GW_AGGREGATE_NUMBERS_H
#define GW_AGGREGATE_NUMBERS_H

#include "aggregate/total.h"

/* Zero is the start. */
typedef struct {
    int64_t count;
    union {
        gw_whole_sum whole;
        gw_real_sum real;
        int64_t extreme; /* A Long, or the bits of a Double, as are all numbers here. */
    };
} gw_number_total;

typedef struct {
    gw_aggregate_function function; /* Sum, mean, min or max. */
    bool is_real;
} gw_number_measure;

/* Adds each number, none of which is NaN, to the total at its place. */
void gw_number_totals_add(gw_number_total *totals, gw_number_measure measure,
                          const uint32_t *places, const int64_t *numbers, size_t count);

/* Merges each of `more` into the total at its place. */
void gw_number_totals_merge(gw_number_total *totals, gw_number_measure measure,
                            const uint32_t *places, const gw_number_total *more, size_t count);

gw_value gw_number_total_result(const gw_number_total *total, gw_number_measure measure);

#endif
