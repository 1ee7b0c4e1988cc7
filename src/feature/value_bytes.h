/* Values of any kind as bytes, for keys and for saved state. */
#ifndef GW_FEATURE_VALUE_BYTES_H
#define GW_FEATURE_VALUE_BYTES_H

#include "base/varint.h"

#include <geowake/value.h>

void gw_put_value(gw_buffer *out, const gw_value *value);

/* The same, but 7 and 7.0 give the same bytes. */
void gw_put_key(gw_buffer *out, const gw_value *value);

/* Borrows from `in` and `arena`. Sets `failed` if the bytes are damaged or memory has run out. */
gw_value gw_take_value(gw_unread *in, gw_arena *arena);

/* As in the id of a window's result. Keys that are spelt alike, such as 7 and "7", are one key. */
void gw_spell_key(gw_buffer *out, const gw_value *key);

void gw_put_real(gw_buffer *out, double real);
double gw_take_real(gw_unread *in);

static inline void gw_put_integer(gw_buffer *out, int64_t integer)
{
    gw_buffer_add_varint(out, gw_step_between(0, integer));
}

static inline int64_t gw_take_integer(gw_unread *in)
{
    return gw_step_from(0, gw_take_varint(in));
}

static inline void gw_put_sized(gw_buffer *out, const void *data, size_t size)
{
    gw_buffer_add_varint(out, size);
    gw_buffer_add(out, data, size);
}

static inline gw_bytes gw_take_sized(gw_unread *in)
{
    return gw_take_bytes(in, gw_take_varint(in));
}

/* As the last two, but NULL data stays apart from empty data. */
static inline void gw_put_nullable(gw_buffer *out, const void *data, size_t size)
{
    gw_buffer_add_varint(out, data ? size + 1 : 0);
    if (data) gw_buffer_add(out, data, size);
}

static inline gw_bytes gw_take_nullable(gw_unread *in)
{
    const uint64_t size = gw_take_varint(in);
    return size ? gw_take_bytes(in, size - 1) : (gw_bytes){0};
}

#endif
