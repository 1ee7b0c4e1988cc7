/* MessagePack, one item at a time. msgpack-c writes it. Reading is done here, in place, because
 * that library builds a tree in allocated memory and queries want one attribute of many. */
#ifndef GW_FEATURE_MSGPACK_H
#define GW_FEATURE_MSGPACK_H

#include "base/buffer.h"

#include <endian.h>
#include <msgpack/pack.h>

static inline int gw_msgpack_write(void *buffer, const char *data, size_t size)
{
    gw_buffer_add(buffer, data, size);
    return 0;
}

static inline msgpack_packer gw_msgpack_packer(gw_buffer *out)
{
    return (msgpack_packer){out, gw_msgpack_write};
}

static inline int gw_msgpack_write_at(void *cursor, const char *data, size_t size)
{
    uint8_t **at = cursor;
    *at = mempcpy(*at, data, size);
    return 0;
}

/* In its shortest form, of at most 9 bytes. Returns where it ends. */
static inline uint8_t *gw_msgpack_put_integer(uint8_t *at, int64_t integer)
{
    msgpack_pack_int64(&(msgpack_packer){(void *)&at, gw_msgpack_write_at}, integer);
    return at;
}

enum { GW_MSGPACK_PAIR_TAG = 0x92, GW_MSGPACK_FLOAT_TAG = 0xca, GW_MSGPACK_DOUBLE_TAG = 0xcb };

typedef enum {
    GW_MSGPACK_NIL,
    GW_MSGPACK_BOOLEAN,
    GW_MSGPACK_INTEGER,
    GW_MSGPACK_REAL,
    GW_MSGPACK_STRING,
    GW_MSGPACK_BINARY,
    GW_MSGPACK_ARRAY,
    GW_MSGPACK_MAP
} gw_msgpack_kind;

typedef struct {
    gw_msgpack_kind kind;
    int64_t integer; /* Also a boolean. */
    double real;
    size_t size; /* Bytes of a string or binary; items after an array or map, keys included. */
    const uint8_t *data;
} gw_msgpack_item;

#define GW_ALWAYS_INLINE static inline __attribute__((always_inline))

GW_ALWAYS_INLINE uint64_t gw_msgpack_load(const uint8_t *at, size_t width)
{
    uint64_t bits = 0;
    memcpy(&bits, at, width);
    return be64toh(bits) >> (64 - 8 * width);
}

/* Reads the number of `width` bytes at `at` as what `tag` says it is. */
GW_ALWAYS_INLINE const uint8_t *gw_msgpack_number(const uint8_t *at, const uint8_t *end,
                                                  uint8_t tag, size_t width, gw_msgpack_item *item)
{
    if (end && (size_t)(end - at) < width) return NULL;
    const uint64_t bits = gw_msgpack_load(at, width);
    item->kind = tag <= 0xcb ? GW_MSGPACK_REAL : GW_MSGPACK_INTEGER;
    if (tag == 0xca) {
        float real;
        memcpy(&real, &(uint32_t){(uint32_t)bits}, sizeof real);
        item->real = real;
    } else if (tag == 0xcb) {
        memcpy(&item->real, &bits, sizeof item->real);
    } else if (tag <= 0xcf) {
        if (bits > INT64_MAX) return NULL;
        item->integer = (int64_t)bits;
    } else {
        item->integer = (int64_t)(bits << (64 - 8 * width)) >> (64 - 8 * width);
    }
    return at + width;
}

/* Reads an item whose size is `size`, or else stands in the `width` bytes at `at`. */
GW_ALWAYS_INLINE const uint8_t *gw_msgpack_sized(const uint8_t *at, const uint8_t *end,
                                                 gw_msgpack_kind kind, size_t width, size_t size,
                                                 gw_msgpack_item *item)
{
    if (end && (size_t)(end - at) < width) return NULL;
    if (width) size = gw_msgpack_load(at, width);
    item->kind = kind;
    item->size = kind == GW_MSGPACK_MAP ? 2 * size : size;
    item->data = at + width;
    /* Every item takes a byte at least, so this bounds arrays and maps too. */
    if (end && (size_t)(end - item->data) < item->size) return NULL;
    return kind >= GW_MSGPACK_ARRAY ? item->data : item->data + size;
}

/* Returns where the next item starts (for an array or map, its first member), or NULL if this one
 * is cut short, an extension or beyond int64. `end` is NULL for bytes that were checked before. */
GW_ALWAYS_INLINE const uint8_t *gw_msgpack_next(const uint8_t *at, const uint8_t *end,
                                                gw_msgpack_item *item)
{
    *item = (gw_msgpack_item){.kind = GW_MSGPACK_NIL};
    if (end && at == end) return NULL;
    const uint8_t tag = *at++;
    if (tag < 0x80 || tag >= 0xe0) {
        item->kind = GW_MSGPACK_INTEGER;
        item->integer = tag < 0x80 ? tag : tag - 0x100;
        return at;
    }
    if (tag < 0x90) return gw_msgpack_sized(at, end, GW_MSGPACK_MAP, 0, tag & 15, item);
    if (tag < 0xa0) return gw_msgpack_sized(at, end, GW_MSGPACK_ARRAY, 0, tag & 15, item);
    if (tag < 0xc0) return gw_msgpack_sized(at, end, GW_MSGPACK_STRING, 0, tag & 31, item);
    switch (tag) {
    case 0xc0: return at;
    case 0xc2:
    case 0xc3:
        item->kind = GW_MSGPACK_BOOLEAN;
        item->integer = tag & 1;
        return at;
    case 0xc4: return gw_msgpack_sized(at, end, GW_MSGPACK_BINARY, 1, 0, item);
    case 0xc5: return gw_msgpack_sized(at, end, GW_MSGPACK_BINARY, 2, 0, item);
    case 0xc6: return gw_msgpack_sized(at, end, GW_MSGPACK_BINARY, 4, 0, item);
    case 0xca: return gw_msgpack_number(at, end, 0xca, 4, item);
    case 0xcb: return gw_msgpack_number(at, end, 0xcb, 8, item);
    case 0xcc: return gw_msgpack_number(at, end, 0xcc, 1, item);
    case 0xcd: return gw_msgpack_number(at, end, 0xcd, 2, item);
    case 0xce: return gw_msgpack_number(at, end, 0xce, 4, item);
    case 0xcf: return gw_msgpack_number(at, end, 0xcf, 8, item);
    case 0xd0: return gw_msgpack_number(at, end, 0xd0, 1, item);
    case 0xd1: return gw_msgpack_number(at, end, 0xd1, 2, item);
    case 0xd2: return gw_msgpack_number(at, end, 0xd2, 4, item);
    case 0xd3: return gw_msgpack_number(at, end, 0xd3, 8, item);
    case 0xd9: return gw_msgpack_sized(at, end, GW_MSGPACK_STRING, 1, 0, item);
    case 0xda: return gw_msgpack_sized(at, end, GW_MSGPACK_STRING, 2, 0, item);
    case 0xdb: return gw_msgpack_sized(at, end, GW_MSGPACK_STRING, 4, 0, item);
    case 0xdc: return gw_msgpack_sized(at, end, GW_MSGPACK_ARRAY, 2, 0, item);
    case 0xdd: return gw_msgpack_sized(at, end, GW_MSGPACK_ARRAY, 4, 0, item);
    case 0xde: return gw_msgpack_sized(at, end, GW_MSGPACK_MAP, 2, 0, item);
    case 0xdf: return gw_msgpack_sized(at, end, GW_MSGPACK_MAP, 4, 0, item);
    default: return NULL;
    }
}

/* Reads an item that must be of `kind`. Passes a NULL `at` on, so that calls can be chained. */
GW_ALWAYS_INLINE const uint8_t *gw_msgpack_expect(const uint8_t *at, const uint8_t *end,
                                                  gw_msgpack_kind kind, gw_msgpack_item *item)
{
    *item = (gw_msgpack_item){.kind = GW_MSGPACK_NIL};
    if (at) at = gw_msgpack_next(at, end, item);
    return item->kind == kind ? at : NULL;
}

/* Passes over items of checked bytes, each with all its members. */
GW_ALWAYS_INLINE const uint8_t *gw_msgpack_skip(const uint8_t *at, size_t count)
{
    for (; count > 0 && at; count--) {
        gw_msgpack_item item;
        at = gw_msgpack_next(at, NULL, &item);
        if (item.kind >= GW_MSGPACK_ARRAY) count += item.size;
    }
    return at;
}

#endif
