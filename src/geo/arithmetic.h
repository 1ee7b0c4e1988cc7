#ifndef GW_GEO_ARITHMETIC_H
#define GW_GEO_ARITHMETIC_H

#include <math.h>

#define GW_RADIANS_PER_DEGREE (M_PI / 180)

static inline double gw_squared(double value)
{
    return value * value;
}

static inline double gw_clamp(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

#endif
