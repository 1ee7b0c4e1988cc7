#include "feature/numbers.h"

#include "base/decimal.h"
#include "base/digits.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { LONGEST_NUMBER = 64, DOUBLE_DIGITS = 17 };

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && gw_is_digit(*at))
        at++;
    return at;
}

/* Typeset tables, and spreadsheets in some languages, write the minus sign as U+2212. */
static gw_text with_plain_sign(gw_text text, char copy[LONGEST_NUMBER])
{
    if (!gw_starts_with_minus_sign(text) || text.size > LONGEST_NUMBER) return text;
    memcpy(copy, text.data + 2, text.size - 2);
    copy[0] = '-';
    return (gw_text){copy, text.size - 2};
}

bool gw_cell_integer_parse(gw_text text, int64_t *integer)
{
    char copy[LONGEST_NUMBER];
    return gw_integer_parse(with_plain_sign(text, copy), integer);
}

bool gw_cell_real_parse(gw_text text, double *real)
{
    char copy[LONGEST_NUMBER];
    return gw_real_parse(text, real) || gw_real_parse(with_plain_sign(text, copy), real);
}

static unsigned integer_class(gw_text text)
{
    int64_t integer;
    if (!gw_integer_parse(text, &integer)) return 0;
    if (integer >= INT32_MIN && integer <= INT32_MAX) return GW_IS_INTEGER;
    const int64_t exact = INT64_C(1) << 53;
    return integer >= -exact && integer <= exact ? GW_IS_LONG : GW_IS_HUGE;
}

/* Copies the digits before any exponent, without zeros at either end, and counts them. */
static size_t significant_digits(gw_text text, char digits[LONGEST_NUMBER])
{
    size_t count = 0;
    for (size_t i = 0; i < text.size && (text.data[i] | 0x20) != 'e'; i++)
        if (gw_is_digit(text.data[i]) && (count || text.data[i] != '0'))
            digits[count++] = text.data[i];
    while (count && digits[count - 1] == '0')
        count--;
    return count;
}

/* True if the digits are those of a double, as printf or a shortest printer gives them. A fraction
 * of up to 17 digits passes unchecked: it is a measurement, and is kept to 1 part in 10^16. */
static bool survives_as_double(gw_text text, bool is_whole)
{
    char digits[LONGEST_NUMBER], again[LONGEST_NUMBER], printed[LONGEST_NUMBER + 16];
    double real;
    if (text.size >= LONGEST_NUMBER || !gw_real_parse(text, &real)) return false;
    const size_t count = significant_digits(text, digits);
    if (count && real == 0) return false;
    if (count <= (is_whole ? DBL_DIG : DOUBLE_DIGITS)) return true;
    gw_text back = {printed, gw_decimal_from_double(real, printed)};
    if (significant_digits(back, again) == count && memcmp(digits, again, count) == 0) return true;
    back.size = (size_t)snprintf(printed, sizeof printed, "%.*e", (int)count - 1, real);
    return significant_digits(back, again) == count && memcmp(digits, again, count) == 0;
}

static inline unsigned class_of_digits(gw_text text, const gw_digits *digits)
{
    const char sign = text.data[0], first = text.data[!gw_is_digit(sign)];
    if (digits->whole_count > 1 && first == '0') return 0;
    if (!digits->has_point) {
        if (sign == '+') return 0;
        if (sign == '-' && first == '0') return GW_IS_WHOLE;
        return digits->whole_count < 10 ? GW_IS_INTEGER : integer_class(text);
    }
    if (digits->is_whole && digits->whole_count < 10) return GW_IS_WHOLE;
    const size_t most = digits->is_whole ? DBL_DIG : DOUBLE_DIGITS;
    return digits->whole_count + digits->fraction_count <= most ||
                   survives_as_double(text, digits->is_whole)
               ? GW_IS_REAL
               : 0;
}

/* For what is long, or has a decimal comma, an exponent, U+2212 or no digit before its point. */
static unsigned unusual_class(gw_text text)
{
    if (text.size == 0) return 0;
    char copy[LONGEST_NUMBER];
    gw_digits scanned;
    text = with_plain_sign(text, copy);
    if (text.data == copy && gw_digits_scan(text, &scanned)) return class_of_digits(text, &scanned);
    const char sign = text.data[0], *end = text.data + text.size;
    const char *first = text.data + (sign == '-' || sign == '+'), *point = skip_digits(first, end);
    const size_t digits = (size_t)(point - first);
    if (digits > 1 && *first == '0') return 0;
    if (point == end) return sign == '+' ? 0 : integer_class(text);
    if (*point != '.' && *point != ',') {
        /* Hexadecimal ids such as 400e12 are no powers of ten. */
        const bool is_power = (*point | 0x20) == 'e' && digits && point + 1 < end &&
                              (digits == 1 || point[1] == '+' || point[1] == '-');
        return is_power && survives_as_double(text, false) ? GW_IS_REAL : 0;
    }
    const char *fraction = point + 1;
    while (fraction < end && *fraction == '0')
        fraction++;
    const char *rest = skip_digits(fraction, end);
    if (rest - first == 1) return 0;
    double real;
    if (*point == ',') return digits && gw_comma_parse(text, &real) ? GW_IS_COMMA : 0;
    if (fraction == end && digits < 10) return GW_IS_WHOLE;
    return survives_as_double(text, fraction == end) ? GW_IS_REAL : 0;
}

unsigned gw_number_class(gw_text text)
{
    gw_digits digits;
    return gw_digits_scan(text, &digits) ? class_of_digits(text, &digits) : unusual_class(text);
}

unsigned gw_number_read(gw_text text, double *real)
{
    gw_digits digits;
    const bool scanned = gw_digits_scan(text, &digits);
    if (!(scanned && gw_digits_to_double(text, &digits, real)) && !gw_coordinate_parse(text, real))
        *real = NAN;
    return scanned ? class_of_digits(text, &digits) : unusual_class(text);
}

bool gw_is_quantity(gw_text text, double real)
{
    const size_t first = text.data[0] == '-';
    const bool is_padded =
        text.data[0] == '+' || (text.data[first] == '0' && text.size > first + 1);
    if ((text.size < 16 && !is_padded) || real != trunc(real)) return true;
    if (text.size < 16 && memchr(text.data, '.', text.size)) return true;
    return (gw_number_class(text) & ~GW_IS_HUGE) || (!is_padded && survives_as_double(text, true));
}

bool gw_comma_parse(gw_text text, double *real)
{
    char copy[LONGEST_NUMBER];
    const char *comma = text.size <= sizeof copy ? memchr(text.data, ',', text.size) : NULL;
    if (!comma) return false;
    memcpy(copy, text.data, text.size);
    copy[comma - text.data] = '.';
    return gw_cell_real_parse((gw_text){copy, text.size}, real);
}

bool gw_comma_may_group(gw_text text)
{
    char copy[LONGEST_NUMBER];
    text = with_plain_sign(text, copy);
    const char *first = text.data + !gw_is_digit(text.data[0]), *end = text.data + text.size;
    const char *comma = skip_digits(first, end);
    return *first != '0' && comma - first <= 3 && end - comma == 4 &&
           skip_digits(comma + 1, end) == end;
}

bool gw_coordinate_parse(gw_text text, double *real)
{
    if (gw_real_parse(text, real)) return true;
    text = gw_text_trim(text);
    return gw_cell_real_parse(text, real) || gw_comma_parse(text, real);
}

bool gw_fits_float(gw_text text)
{
    double real, back;
    char printed[GW_DECIMAL_SIZE];
    if (!gw_coordinate_parse(text, &real)) return true;
    if (fabs(real) > FLT_MAX) return false;
    const gw_text shortest = {printed, gw_decimal_from_float((float)real, printed)};
    return (double)(float)real == real || (gw_real_parse(shortest, &back) && back == real);
}
