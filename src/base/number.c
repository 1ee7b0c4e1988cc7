#include "base/number.h"

#include "base/decimal.h"
#include "base/text.h"

#include <limits.h>
#include <math.h>

static size_t sign_size(gw_text text)
{
    return text.data[0] == '-' || text.data[0] == '+';
}

bool gw_integer_parse(gw_text text, int64_t *out)
{
    if (text.size == 0 || text.size == sign_size(text)) return false;
    const bool negative = text.data[0] == '-';
    uint64_t magnitude = 0;
    for (size_t i = sign_size(text); i < text.size; i++) {
        if (!gw_is_digit(text.data[i]) || magnitude > INT64_MAX / 10) return false;
        magnitude = magnitude * 10 + (uint64_t)(text.data[i] - '0');
    }
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

/* When the digits and the power of ten are both exact doubles, one division rounds correctly
 * (Clinger, "How to read floating point numbers accurately"). */
static bool parse_short_decimal(gw_text text, double *out)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    if (text.size > GW_COUNT_OF(powers)) return false;
    const char *first = text.data + sign_size(text), *c = first, *end = text.data + text.size;
    uint64_t digits = 0;
    for (; c < end && gw_is_digit(*c); c++)
        digits = digits * 10 + (uint64_t)(*c - '0');
    if (c == first) return false;
    if (c < end && *c == '.') c++;
    const char *fraction = c;
    for (; c < end && gw_is_digit(*c); c++)
        digits = digits * 10 + (uint64_t)(*c - '0');
    if (c != end || digits > UINT64_C(1) << 53) return false;
    const double magnitude = (double)(int64_t)digits / powers[end - fraction];
    *out = text.data[0] == '-' ? -magnitude : magnitude;
    return true;
}

static bool starts_like_number(gw_text text)
{
    return text.size > 0 && text.size <= INT_MAX &&
           (gw_is_digit(text.data[0]) || text.data[0] == '.' || sign_size(text));
}

bool gw_real_parse(gw_text text, double *out)
{
    if (!starts_like_number(text)) return false;
    if (parse_short_decimal(text, out)) return true;
    const double real = gw_decimal_to_double(text.data, (int)text.size);
    if (isfinite(real)) *out = real;
    return isfinite(real);
}

bool gw_float_parse(gw_text text, float *out)
{
    const float real =
        starts_like_number(text) ? gw_decimal_to_float(text.data, (int)text.size) : NAN;
    if (isfinite(real)) *out = real;
    return isfinite(real);
}

/* Adds `digits` with a point before the last `decimals` of them. */
static void add_digits(gw_buffer *buffer, bool negative, uint64_t digits, int decimals)
{
    /* Filled backwards from the middle, so that the copy has a fixed size and needs no call. */
    char text[2 * GW_DECIMAL_SIZE] = {0};
    char *const end = text + GW_DECIMAL_SIZE;
    char *c = end;
    for (int i = 0; i < decimals; i++, digits /= 10)
        *--c = (char)('0' + digits % 10);
    if (decimals) *--c = '.';
    do
        *--c = (char)('0' + digits % 10);
    while (digits /= 10);
    if (negative) *--c = '-';
    uint8_t *room = gw_buffer_reserve(buffer, GW_DECIMAL_SIZE);
    if (!room) return;
    memcpy(room, c, GW_DECIMAL_SIZE);
    buffer->size += (size_t)(end - c);
}

void gw_buffer_add_integer(gw_buffer *buffer, int64_t integer)
{
    add_digits(buffer, integer < 0, integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer, 0);
}

/* No two decimals of at most 15 digits read as the same double. So if one with seven decimals
 * reads back as `real`, it is the shortest once its trailing zeros are gone. */
static bool add_short_decimal(gw_buffer *buffer, double real)
{
    const double magnitude = fabs(real);
    if (!(magnitude < 1e8 && (magnitude >= 1e-6 || magnitude == 0))) return false;
    int64_t digits = (int64_t)(magnitude * 1e7 + 0.5); /* NOLINT: the next line checks it. */
    if ((double)digits / 1e7 != magnitude) return false;
    int decimals = 7;
    if (digits % 10000 == 0) digits /= 10000, decimals -= 4;
    if (digits % 100 == 0) digits /= 100, decimals -= 2;
    if (digits % 10 == 0) digits /= 10, decimals -= 1;
    add_digits(buffer, signbit(real), (uint64_t)digits, decimals);
    return true;
}

void gw_buffer_add_double(gw_buffer *buffer, double real)
{
    if (add_short_decimal(buffer, real)) return;
    char *room = (char *)gw_buffer_reserve(buffer, GW_DECIMAL_SIZE);
    if (room) buffer->size += gw_decimal_from_double(real, room);
}

void gw_buffer_add_float(gw_buffer *buffer, float real)
{
    char *room = (char *)gw_buffer_reserve(buffer, GW_DECIMAL_SIZE);
    if (room) buffer->size += gw_decimal_from_float(real, room);
}
