/* Sums that lose nothing, or next to nothing. Zero is the start of both. */
#ifndef GW_AGGREGATE_SUMS_H
#define GW_AGGREGATE_SUMS_H

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t low;
    int64_t high;
} gw_whole_sum;

static inline __int128 gw_whole_sum_of(gw_whole_sum sum)
{
    return (__int128)sum.high * ((__int128)1 << 64) + sum.low;
}

static inline void gw_whole_sum_add(gw_whole_sum *sum, __int128 whole)
{
    whole += gw_whole_sum_of(*sum);
    *sum = (gw_whole_sum){(uint64_t)whole, (int64_t)(whole >> 64)};
}

typedef struct {
    double rounded, lost;
} gw_real_sum;

/* Knuth's two-sum keeps what rounding drops, so the order of the values hardly matters. */
static inline void gw_real_sum_add(gw_real_sum *sum, double real)
{
    const double rounded = sum->rounded + real, taken = rounded - sum->rounded;
    const double lost = (sum->rounded - (rounded - taken)) + (real - taken);
    if (!isnan(lost)) sum->lost += lost;
    sum->rounded = rounded;
}

static inline void gw_real_sum_merge(gw_real_sum *sum, gw_real_sum more)
{
    gw_real_sum_add(sum, more.rounded);
    sum->lost += more.lost;
}

#endif
