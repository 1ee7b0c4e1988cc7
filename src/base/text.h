#ifndef GW_BASE_TEXT_H
#define GW_BASE_TEXT_H

#include "base/buffer.h"

/* For "%.*s" in a message, which quotes no more of a long value than a person needs. */
#define GW_QUOTED(text) (int)((text).size < 60 ? (text).size : 60), (text).data

bool gw_utf8_valid(gw_text text);

/* Puts `?` for each byte that is no part of a character. */
void gw_utf8_mend(char *string);

size_t gw_character_count(gw_text text);

/* Also takes half of a surrogate pair, which Java encodes like a character. */
void gw_buffer_add_utf8(gw_buffer *buffer, uint32_t code_point);

/* Moves `*at` past a `\uXXXX`, or two that are a surrogate pair, and gives the code point, which
 * may be half of one. -1, with no move, if there is no such escape. */
int32_t gw_take_unicode_escape(const char **at, const char *end);

static inline bool gw_is_surrogate(int32_t code_point)
{
    return code_point >> 11 == 0xd800 >> 11;
}

/* Unlike those of <ctype.h>, these ignore the locale. */
static inline bool gw_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool gw_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool gw_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* The value of a hexadecimal digit, or -1. */
static inline int gw_hex_digit(char c)
{
    if (gw_is_digit(c)) return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

/* The bits in which `width` bytes differ, which are at most 8. */
static inline __attribute__((always_inline)) uint64_t gw_text_difference(gw_text a, gw_text b,
                                                                         size_t at, size_t width)
{
    uint64_t left = 0, right = 0;
    memcpy(&left, a.data + at, width);
    memcpy(&right, b.data + at, width);
    return left ^ right;
}

/* Most texts are short, and for those a call of memcmp takes several times as long. */
static inline bool gw_text_equals(gw_text a, gw_text b)
{
    const size_t size = a.size;
    if (size != b.size) return false;
    if (size > 64) return memcmp(a.data, b.data, size) == 0;
    if (size >= 4 && size < 8)
        return !(gw_text_difference(a, b, 0, 4) | gw_text_difference(a, b, size - 4, 4));
    if (size < 4)
        return size == 0 ||
               !(gw_text_difference(a, b, 0, 1) | gw_text_difference(a, b, size / 2, 1) |
                 gw_text_difference(a, b, size - 1, 1));
    uint64_t difference = gw_text_difference(a, b, size - 8, 8);
    for (size_t at = 0; at + 8 < size; at += 8)
        difference |= gw_text_difference(a, b, at, 8);
    return !difference;
}

static inline gw_text gw_bytes_text(gw_bytes bytes)
{
    return (gw_text){(const char *)bytes.data, bytes.size};
}

static inline gw_bytes gw_text_bytes(gw_text text)
{
    return (gw_bytes){(const uint8_t *)text.data, text.size};
}

static inline bool gw_bytes_equal(gw_bytes a, gw_bytes b)
{
    return gw_text_equals(gw_bytes_text(a), gw_bytes_text(b));
}

/* By their bytes, and so by code point: -1, 0 or 1. */
static inline int gw_bytes_order(gw_bytes a, gw_bytes b)
{
    const size_t shared = a.size < b.size ? a.size : b.size;
    const int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? (order > 0) - (order < 0) : (a.size > b.size) - (a.size < b.size);
}

/* Asks for the lines of the cache in which it starts and ends. */
static inline __attribute__((always_inline)) void gw_text_prefetch(gw_text text)
{
    __builtin_prefetch(text.data);
    __builtin_prefetch(text.data + text.size - (text.size > 0));
}

/* U+2212, which takes three bytes. */
static inline bool gw_starts_with_minus_sign(gw_text text)
{
    return text.size > 3 && memcmp(text.data, "\xe2\x88\x92", 3) == 0;
}

/* Of a string literal, which may hold NULs. */
#define GW_BYTES_OF(literal) ((gw_text){(literal), sizeof(literal) - 1})

static inline bool gw_text_starts(gw_text text, gw_text start)
{
    return text.size >= start.size && memcmp(text.data, start.data, start.size) == 0;
}

/* Ignores the case of ASCII letters. */
bool gw_text_is(gw_text text, const char *word);

/* Without ASCII white space at either end. */
gw_text gw_text_trim(gw_text text);

/* The size of the control character (C0, DEL or C1) that starts at `offset`; 0 if none does. Its
 * last byte is its code point. */
static inline size_t gw_control_size(gw_text text, size_t offset)
{
    const uint8_t *c = (const uint8_t *)text.data + offset;
    if (c[0] < ' ' || c[0] == 0x7f) return 1;
    return c[0] == 0xc2 && offset + 1 < text.size && c[1] < 0xa0 ? 2 : 0;
}

/* As JSON escapes it: `\n`, `\u001b`. */
void gw_buffer_add_control(gw_buffer *buffer, uint8_t code_point);

/* With control characters escaped, for a terminal. */
void gw_buffer_add_printable(gw_buffer *buffer, gw_text text);

/* Finds the candidate most like a misspelt name. Start with {.wanted = name}, offer each
 * candidate, then read `best`, which stays NULL if none is close. */
typedef struct {
    gw_text wanted;
    const char *best;
    size_t best_distance;
} gw_suggestion;

void gw_suggestion_offer(gw_suggestion *suggestion, const char *candidate);

/* How many numbers there are between the commas; 0 if there is anything else, or too many. */
size_t gw_reals_parse(const char *text, double *numbers, size_t most);

#endif
