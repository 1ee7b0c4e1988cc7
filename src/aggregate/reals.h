/* Turning whole numbers into doubles in loops that are made of vector instructions. */
#ifndef GW_AGGREGATE_REALS_H
#define GW_AGGREGATE_REALS_H

#include <stdint.h>

/* A number below 2^51 turns into a double, and back, by adding the bits of this. */
typedef union {
    double real;
    uint64_t bits;
} gw_shifted;
#define GW_SHIFT ((gw_shifted){0x1.8p52})

/* Sets some bit of `*unfit` if the number is too large. */
static inline double gw_real_of_small(int64_t number, uint64_t *unfit)
{
    *unfit |= ((uint64_t)number + (UINT64_C(1) << 50)) >> 51;
    return (gw_shifted){.bits = (uint64_t)number + GW_SHIFT.bits}.real - GW_SHIFT.real;
}

#endif
