#include "filter/arithmetic.h"

#include "filter/order.h"

#include <math.h>

static bool whole_power(int64_t base, int64_t exponent, int64_t *result)
{
    if (exponent < 0) return false;
    for (*result = 1; exponent; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(*result, base, result)) return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return false;
    }
    return true;
}

/* False if the result is no 64-bit integer. */
static bool calculate_whole(gw_calculation calculation, int64_t a, int64_t b, int64_t *result)
{
    switch (calculation) {
    case GW_ADD: return !__builtin_add_overflow(a, b, result);
    case GW_SUBTRACT: return !__builtin_sub_overflow(a, b, result);
    case GW_MULTIPLY: return !__builtin_mul_overflow(a, b, result);
    case GW_DIVIDE:
    case GW_QUOTIENT:
    case GW_REMAINDER:
        if (b == 0 || (a == INT64_MIN && b == -1)) return false;
        *result = calculation == GW_REMAINDER ? a % b : a / b;
        return calculation != GW_DIVIDE || a % b == 0;
    case GW_POWER: return whole_power(a, b, result);
    case GW_MINIMUM: *result = a < b ? a : b; return true;
    case GW_MAXIMUM: *result = a > b ? a : b; return true;
    case GW_ABSOLUTE: return !__builtin_mul_overflow(a, a < 0 ? -1 : 1, result);
    case GW_ROOT: return false;
    default: *result = a; return true;
    }
}

static double calculate_real(gw_calculation calculation, double a, double b)
{
    switch (calculation) {
    case GW_ADD: return a + b;
    case GW_SUBTRACT: return a - b;
    case GW_MULTIPLY: return a * b;
    case GW_DIVIDE: return b == 0 ? NAN : a / b;
    case GW_QUOTIENT: return b == 0 ? NAN : trunc(a / b);
    case GW_REMAINDER: return fmod(a, b);
    case GW_POWER: return a == 0 && b < 0 ? NAN : pow(a, b);
    case GW_MINIMUM: return fmin(a, b);
    case GW_MAXIMUM: return fmax(a, b);
    case GW_ABSOLUTE: return fabs(a);
    case GW_FLOOR: return floor(a);
    case GW_CEILING: return ceil(a);
    case GW_ROUND: return round(a);
    default: return sqrt(a);
    }
}

gw_value gw_calculate(gw_calculation calculation, const gw_value *a, const gw_value *b)
{
    gw_value result = {.kind = GW_LONG};
    if (gw_is_whole(a) && gw_is_whole(b) &&
        calculate_whole(calculation, a->integer, b->integer, &result.integer))
        return result;
    result.real = calculate_real(calculation, gw_real_of(a), gw_real_of(b));
    /* So that abs(f) = 0.1 holds where f = 0.1 does. */
    const bool single = a->kind == GW_FLOAT && calculation == GW_ABSOLUTE;
    result.kind = isnan(result.real) ? GW_NULL : single ? GW_FLOAT : GW_DOUBLE;
    return result;
}
