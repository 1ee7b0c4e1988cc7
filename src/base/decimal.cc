#include "base/decimal.h"

#include <double-conversion/double-conversion.h>

#include <charconv>
#include <cmath>

using double_conversion::DoubleToStringConverter;
using double_conversion::StringBuilder;
using double_conversion::StringToDoubleConverter;

/* Exponents from 1e21 up and below 1e-6, as in JavaScript. */
static DoubleToStringConverter printer()
{
    return {DoubleToStringConverter::NO_FLAGS, "Infinity", "NaN", 'e', -6, 21, 0, 0};
}

static StringToDoubleConverter parser()
{
    return {StringToDoubleConverter::NO_FLAGS, NAN, NAN, nullptr, nullptr};
}

size_t gw_decimal_from_double(double real, char out[GW_DECIMAL_SIZE])
{
    StringBuilder text(out, GW_DECIMAL_SIZE);
    printer().ToShortest(real, &text);
    return static_cast<size_t>(text.position());
}

size_t gw_decimal_from_float(float real, char out[GW_DECIMAL_SIZE])
{
    StringBuilder text(out, GW_DECIMAL_SIZE);
    printer().ToShortestSingle(real, &text);
    return static_cast<size_t>(text.position());
}

double gw_decimal_to_double(const char *text, int size)
{
    /* This is several times as fast, but takes no plus sign, and gives nothing for `1e-999`. */
    double real = 0;
    const auto [end, failure] = std::from_chars(text, text + size, real);
    if (failure == std::errc()) return end == text + size && std::isfinite(real) ? real : NAN;
    int used;
    return parser().StringToDouble(text, size, &used);
}

float gw_decimal_to_float(const char *text, int size)
{
    int used;
    return parser().StringToFloat(text, size, &used);
}
