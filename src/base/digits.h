/* Decimal digits, eight at a time, and the one scan that gives a number's value and its form. */
#ifndef GW_BASE_DIGITS_H
#define GW_BASE_DIGITS_H

#include "base/text.h"

#include <endian.h>

/* A sign or none, digits, and perhaps a point with digits after it. */
typedef struct {
    uint64_t value; /* Of all the digits, without the point. */
    size_t whole_count, fraction_count;
    bool has_point;
    bool is_whole; /* Any digits after the point are zeros. */
} gw_digits;

enum { GW_LONGEST_DIGITS = 19 };

static const uint64_t GW_POWERS_OF_TEN[GW_LONGEST_DIGITS] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

/* Eight characters as the values of digits, the first in the lowest byte. */
static inline uint64_t gw_digits_load(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word) ^ 0x3030303030303030U;
}

static inline bool gw_are_digits(uint64_t values)
{
    return !((values | (values + 0x7676767676767676U)) & 0x8080808080808080U);
}

/* Each step joins every two neighbouring groups at once. */
static inline uint64_t gw_digits_join(uint64_t values)
{
    const uint64_t twos = values * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ff;
    const uint64_t fours = twos * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffff;
    return fours * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* The eight digits of a number below 10^8, as values, the first in the lowest byte. Each step
 * halves every group at once, dividing by 100 or 10 through a multiplication. */
static inline uint64_t gw_digits_split(uint32_t number)
{
    const uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

/* False for a text of any other form, or of more than GW_LONGEST_DIGITS characters. */
static inline __attribute__((always_inline)) bool gw_digits_scan(gw_text text, gw_digits *digits)
{
    if (text.size - 1 >= GW_LONGEST_DIGITS) return false;
    const char *first = text.data + (text.data[0] == '-' || text.data[0] == '+');
    const char *at = first, *end = text.data + text.size;
    uint64_t whole = 0, fraction = 0;
    for (unsigned digit; at < end && (digit = (uint8_t)*at - (unsigned)'0') <= 9; at++)
        whole = whole * 10 + digit;
    *digits = (gw_digits){whole, (size_t)(at - first), .is_whole = true};
    if (at == first || at == end) return at != first;
    if (*at++ != '.') return false;

    const size_t count = (size_t)(end - at);
    for (; text.size < 8 ? at < end : (size_t)(end - at) > 8; at++) {
        const unsigned digit = (uint8_t)*at - (unsigned)'0';
        if (digit > 9) return false;
        fraction = fraction * 10 + digit;
    }
    if (at < end) { /* The text's last eight bytes, less those that have been read. */
        const uint64_t values = gw_digits_load(end - 8) & UINT64_MAX << 8 * (8 - (end - at));
        if (!gw_are_digits(values)) return false;
        fraction = fraction * GW_POWERS_OF_TEN[end - at] + gw_digits_join(values);
    }
    digits->value = whole * GW_POWERS_OF_TEN[count] + fraction;
    digits->fraction_count = count;
    digits->has_point = true;
    digits->is_whole = fraction == 0;
    return true;
}

/* When the digits and the power of ten are both exact doubles, one division rounds correctly
 * (Clinger, "How to read floating point numbers accurately"). False when they are not. */
static inline bool gw_digits_to_double(gw_text text, const gw_digits *digits, double *real)
{
    if (digits->value > UINT64_C(1) << 53) return false;
    const double magnitude =
        (double)(int64_t)digits->value / (double)(int64_t)GW_POWERS_OF_TEN[digits->fraction_count];
    *real = text.data[0] == '-' ? -magnitude : magnitude;
    return true;
}

#endif
