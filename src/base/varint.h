/* Integers in seven-bit groups, lowest first. */
#ifndef GW_BASE_VARINT_H
#define GW_BASE_VARINT_H

#include "base/buffer.h"

#include <endian.h>

enum { GW_VARINT_MAX_SIZE = 10 };

/* Sizes are hard to predict, so up to eight groups are handled at once, with no branch. */
#define GW_VARINT_MARKS 0x8080808080808080U

/* Needs GW_VARINT_MAX_SIZE bytes of room, whatever the value. */
static inline uint8_t *gw_varint_put(uint8_t *at, uint64_t value)
{
    if (value >= 0x80 && value >> 56 == 0) {
        value = (value & 0x000000000fffffff) | (value & 0x00fffffff0000000) << 4;
        value = (value & 0x00003fff00003fff) | (value & 0x0fffc0000fffc000) << 2;
        value = (value & 0x007f007f007f007f) | (value & 0x3f803f803f803f80) << 1;
        const int more = (63 - __builtin_clzll(value)) / 8;
        memcpy(at, &(uint64_t){htole64(value | GW_VARINT_MARKS >> (64 - 8 * more))}, sizeof value);
        return at + more + 1;
    }
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline void gw_buffer_add_varint(gw_buffer *buffer, uint64_t value)
{
    uint8_t *room = gw_buffer_reserve(buffer, GW_VARINT_MAX_SIZE);
    if (room) buffer->size += (size_t)(gw_varint_put(room, value) - room);
}

/* The step from one number to another, small if they are close. It wraps, and never overflows. */
static inline uint64_t gw_step_between(int64_t from, int64_t to)
{
    const uint64_t step = (uint64_t)to - (uint64_t)from;
    return (step << 1) ^ (0 - (step >> 63));
}

static inline int64_t gw_step_from(int64_t from, uint64_t step)
{
    return (int64_t)((uint64_t)from + ((step >> 1) ^ (0 - (step & 1))));
}

/* Reading past the end sets `failed` and gives zeros, so that a caller checks once. */
typedef struct {
    const uint8_t *at, *end;
    bool failed;
} gw_unread;

static inline gw_unread gw_unread_of(gw_bytes bytes)
{
    return (gw_unread){bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data, false};
}

static inline uint64_t gw_take_varint(gw_unread *unread)
{
    uint64_t value = 0;
    if (unread->end - unread->at >= 8) {
        if (*unread->at < 0x80) return *unread->at++;
        memcpy(&value, unread->at, sizeof value);
        value = le64toh(value);
        const uint64_t ends = ~value & GW_VARINT_MARKS;
        if (ends) {
            unread->at += __builtin_ctzll(ends) / 8 + 1;
            value &= ends ^ (ends - 1);
            value = (value & 0x007f007f007f007f) | (value & 0x7f007f007f007f00) >> 1;
            value = (value & 0x00003fff00003fff) | (value & 0x3fff00003fff0000) >> 2;
            return (value & 0x000000000fffffff) | (value & 0x0fffffff00000000) >> 4;
        }
        value = 0;
    }
    for (int shift = 0; shift < 64 && unread->at != unread->end; shift += 7) {
        const uint8_t group = *unread->at++;
        value |= (uint64_t)(group & 0x7f) << shift;
        if (group < 0x80) return value;
    }
    unread->failed = true;
    return 0;
}

static inline gw_bytes gw_take_bytes(gw_unread *unread, uint64_t size)
{
    if (size > (size_t)(unread->end - unread->at)) {
        unread->failed = true;
        size = 0;
    }
    const gw_bytes bytes = {unread->at, size};
    if (size) unread->at += size;
    return bytes;
}

#endif
