#include "aggregate/numbers.h"

static inline double real_of(int64_t bits)
{
    return (gw_value){.integer = bits}.real;
}

static inline void offer(gw_number_total *total, gw_number_measure measure, int64_t number)
{
    const bool is_min = measure.function == GW_AGGREGATE_MIN;
    const int64_t lesser = is_min ? number : total->extreme,
                  greater = is_min ? total->extreme : number;
    if (!total->count || (measure.is_real ? real_of(lesser) < real_of(greater) : lesser < greater))
        total->extreme = number;
}

static inline void add_each(gw_number_total *totals, gw_number_measure measure,
                            const uint32_t *places, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gw_number_total *total = &totals[places[i]];
        if (gw_aggregate_needs_order(measure.function))
            offer(total, measure, numbers[i]);
        else if (measure.is_real)
            gw_real_sum_add(&total->real, real_of(numbers[i]));
        else
            gw_whole_sum_add(&total->whole, numbers[i]);
        total->count++;
    }
}

static inline void add_for(gw_number_total *totals, gw_aggregate_function function, bool is_real,
                           const uint32_t *places, const int64_t *numbers, size_t count)
{
    if (is_real)
        add_each(totals, (gw_number_measure){function, true}, places, numbers, count);
    else
        add_each(totals, (gw_number_measure){function, false}, places, numbers, count);
}

/* Flattened, so that each function and kind gets a loop of its own. */
__attribute__((flatten)) void gw_number_totals_add(gw_number_total *totals,
                                                   gw_number_measure measure,
                                                   const uint32_t *places, const int64_t *numbers,
                                                   size_t count)
{
    if (measure.function == GW_AGGREGATE_MIN)
        add_for(totals, GW_AGGREGATE_MIN, measure.is_real, places, numbers, count);
    else if (measure.function == GW_AGGREGATE_MAX)
        add_for(totals, GW_AGGREGATE_MAX, measure.is_real, places, numbers, count);
    else
        add_for(totals, GW_AGGREGATE_SUM, measure.is_real, places, numbers, count);
}

void gw_number_totals_merge(gw_number_total *totals, gw_number_measure measure,
                            const uint32_t *places, const gw_number_total *more, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gw_number_total *total = &totals[places[i]];
        if (!more[i].count) continue;
        if (gw_aggregate_needs_order(measure.function))
            offer(total, measure, more[i].extreme);
        else if (measure.is_real)
            gw_real_sum_merge(&total->real, more[i].real);
        else
            gw_whole_sum_add(&total->whole, gw_whole_sum_of(more[i].whole));
        total->count += more[i].count;
    }
}

gw_value gw_number_total_result(const gw_number_total *total, gw_number_measure measure)
{
    gw_total full = {.count = total->count};
    if (gw_aggregate_needs_order(measure.function))
        full.extreme = (gw_value){measure.is_real ? GW_DOUBLE : GW_LONG, .integer = total->extreme};
    else if ((full.has_real = measure.is_real))
        full.real = total->real;
    else
        full.whole = total->whole;
    gw_value result;
    gw_total_result(&full, measure.function, NULL, &result);
    return result;
}
