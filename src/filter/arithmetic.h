/* Arithmetic on numbers that are not null. Integers give an exact integer if there is one that fits
 * 64 bits, and otherwise a double. A result that is no number, as of dividing by zero, is null. */
#ifndef GW_FILTER_ARITHMETIC_H
#define GW_FILTER_ARITHMETIC_H

#include <geowake/value.h>

typedef enum {
    GW_ADD,
    GW_SUBTRACT,
    GW_MULTIPLY,
    GW_DIVIDE,
    GW_QUOTIENT,  /* Rounded towards zero. */
    GW_REMAINDER, /* With the sign of the dividend. */
    GW_POWER,
    GW_MINIMUM,
    GW_MAXIMUM,
    GW_ABSOLUTE, /* From here on, `b` is not used. */
    GW_FLOOR,
    GW_CEILING,
    GW_ROUND, /* Halves go away from zero. */
    GW_ROOT
} gw_calculation;

gw_value gw_calculate(gw_calculation calculation, const gw_value *a, const gw_value *b);

#endif
