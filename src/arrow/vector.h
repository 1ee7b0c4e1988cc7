/* Adding values to the vectors of a table. */
#ifndef GW_ARROW_VECTOR_H
#define GW_ARROW_VECTOR_H

#include "arrow/table.h"
#include "feature/value_text.h"
#include "geo/wkb.h"

/* Bits are 1 unless they are cleared, so a column without nulls spends nothing on them. */
static inline void gw_extend_bits(gw_buffer *bits, int64_t count)
{
    const size_t more = (size_t)(count + 7) / 8 - bits->size;
    uint8_t *room = gw_buffer_reserve(bits, more);
    if (!room) return;
    memset(room, 0xff, more);
    bits->size += more;
}

static inline void gw_clear_bit(gw_buffer *bits, int64_t index)
{
    gw_extend_bits(bits, index + 1);
    if (!bits->failed) bits->data[index / 8] &= (uint8_t) ~(1 << index % 8);
}

static inline void gw_vector_add_offset(gw_vector *vector, size_t offset)
{
    gw_buffer_add(&vector->offsets, &(int32_t){(int32_t)offset}, sizeof(int32_t));
}

static inline void gw_add_as_wkb(gw_buffer *data, const gw_geometry *geometry)
{
    if (geometry->wkb.data) {
        gw_buffer_add(data, geometry->wkb.data, geometry->wkb.size);
        return;
    }
    gw_wkb_add_head(data, GW_POINT, false, false);
    gw_wkb_add_point(data, geometry->point);
}

/* A null takes the room of a zero. A list's or map's offset is left to the caller. Returns the
 * bytes of a value of varying size. */
__attribute__((always_inline)) static inline size_t gw_vector_add(gw_vector *vector,
                                                                  const gw_value *value)
{
    static const gw_value zero;
    const int64_t index = vector->length++;
    if (value->kind == GW_NULL) {
        gw_clear_bit(&vector->validity, index);
        vector->null_count++;
        value = &zero;
    }
    gw_buffer *data = &vector->data;
    const size_t before = data->size;
    switch (vector->kind) {
    case GW_INTEGER: gw_buffer_add(data, &(int32_t){(int32_t)value->integer}, 4); return 0;
    case GW_FLOAT: gw_buffer_add(data, &(float){(float)value->real}, 4); return 0;
    case GW_LONG:
    case GW_DOUBLE:
    case GW_DATE:
    case GW_TIMESTAMP: gw_buffer_add(data, &value->integer, 8); return 0;
    case GW_BOOLEAN:
        if (!value->boolean) gw_clear_bit(data, index);
        return 0;
    case GW_STRING:
    case GW_BYTES: gw_buffer_add(data, value->bytes.data, value->bytes.size); break;
    case GW_UUID: gw_buffer_add_value(data, value); break;
    case GW_GEOMETRY:
        if (value != &zero) gw_add_as_wkb(data, &value->geometry);
        break;
    default: return 0;
    }
    gw_vector_add_offset(vector, data->size);
    return data->size - before;
}

/* Each item counts as a byte more, since offsets number them too. */
static inline size_t gw_vector_add_items(gw_table_column *column, const gw_value *value)
{
    const bool is_map = column->values.kind == GW_MAP;
    gw_items items = value->kind == GW_NULL ? (gw_items){0} : value->items;
    size_t bytes = items.count;
    gw_value item;
    for (size_t i = 0; gw_items_next(&items, &item); i++)
        bytes += gw_vector_add(&column->items[is_map && i % 2], &item);
    gw_vector_add_offset(&column->values, (size_t)column->items[0].length);
    return bytes;
}

#endif
