#include "base/number.h"

#include "base/decimal.h"
#include "base/digits.h"

#include <endian.h>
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

static bool starts_like_number(gw_text text)
{
    return text.size > 0 && text.size <= INT_MAX &&
           (gw_is_digit(text.data[0]) || text.data[0] == '.' || sign_size(text));
}

bool gw_real_parse(gw_text text, double *out)
{
    gw_digits digits;
    if (gw_digits_scan(text, &digits) && gw_digits_to_double(text, &digits, out)) return true;
    if (!starts_like_number(text)) return false;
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

static void put_digits(uint8_t *at, uint64_t digits)
{
    memcpy(at, &(uint64_t){htole64(digits | 0x3030303030303030)}, sizeof digits);
}

/* These return the end, and may write up to eight bytes past it. */
static inline uint8_t *put_small(uint8_t *at, uint32_t number)
{
    const uint64_t digits = gw_digits_split(number);
    const int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    put_digits(at, digits >> 8 * zeros);
    return at + 8 - zeros;
}

static uint8_t *put_whole(uint8_t *at, uint64_t number)
{
    enum { GROUP = 100000000 };
    if (number < GROUP) return put_small(at, (uint32_t)number);
    at = put_whole(at, number / GROUP);
    put_digits(at, gw_digits_split((uint32_t)(number % GROUP)));
    return at + 8;
}

void gw_buffer_add_integer(gw_buffer *buffer, int64_t integer)
{
    uint8_t *room = gw_buffer_reserve(buffer, GW_DECIMAL_SIZE);
    if (!room) return;
    *room = '-';
    const uint64_t magnitude = integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer;
    buffer->size += (size_t)(put_whole(room + (integer < 0), magnitude) - room);
}

/* No two decimals of at most 15 digits read as the same double. So if one with seven decimals
 * reads back as `real`, it is the shortest once its trailing zeros are gone. */
uint8_t *gw_put_double(uint8_t *at, double real)
{
    enum { SCALE = 10000000 };
    const double magnitude = fabs(real);
    const bool is_moderate = magnitude < 1e8 && (magnitude >= 1e-6 || magnitude == 0);
    const int64_t scaled =
        is_moderate ? (int64_t)(magnitude * SCALE + 0.5) : 0; /* NOLINT: checked below. */
    if ((double)scaled / SCALE != magnitude) return at + gw_decimal_from_double(real, (char *)at);
    const uint32_t whole = (uint32_t)magnitude;
    *at = '-';
    uint8_t *point = put_small(at + (signbit(real) != 0), whole);
    const uint64_t decimals = gw_digits_split((uint32_t)(scaled - (int64_t)whole * SCALE));
    put_digits(point, decimals);
    *point = '.'; /* In place of the first of the eight, which is 0. */
    return point + (decimals ? 8 - __builtin_clzll(decimals) / 8 : 0);
}

void gw_buffer_add_double(gw_buffer *buffer, double real)
{
    uint8_t *room = gw_buffer_reserve(buffer, GW_DECIMAL_SIZE);
    if (room) buffer->size += (size_t)(gw_put_double(room, real) - room);
}

void gw_buffer_add_float(gw_buffer *buffer, float real)
{
    char *room = (char *)gw_buffer_reserve(buffer, GW_DECIMAL_SIZE);
    if (room) buffer->size += gw_decimal_from_float(real, room);
}
