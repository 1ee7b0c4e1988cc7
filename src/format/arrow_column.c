#include "format/arrow_column.h"

#include "base/arena.h"
#include "feature/convert.h"
#include "geo/wkb.h"

#include <math.h>

enum { VIEW_SIZE = 16, VIEW_INLINE_SIZE = 12 };

static bool bit_at(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static int64_t signed_at(const void *data, int width, int64_t index)
{
    switch (width) {
    case 1: return ((const int8_t *)data)[index];
    case 2: return ((const int16_t *)data)[index];
    case 4: return ((const int32_t *)data)[index];
    default: return ((const int64_t *)data)[index];
    }
}

static gw_status fail_size(gw_error *err)
{
    return gw_fail(err, GW_ERR_INVALID, "the number does not fit a Long");
}

static gw_status read_decimal(const gw_arrow_column *column, const void *data, int64_t index,
                              gw_value *value, gw_error *err)
{
    __extension__ __int128 digits;
    if (column->width == sizeof digits)
        memcpy(&digits, (const char *)data + index * column->width, sizeof digits);
    else
        digits = signed_at(data, column->width, index);
    if (column->kind == GW_DOUBLE) {
        value->real = (double)digits / pow(10, column->scale);
        return GW_OK;
    }
    value->integer = (int64_t)digits;
    return value->integer == digits ? GW_OK : fail_size(err);
}

static gw_status format_time_of_day(int64_t ms, gw_arena *arena, gw_value *value, gw_error *err)
{
    char *text = gw_arena_alloc(arena, GW_TIME_TEXT_SIZE);
    if (!text) return gw_fail_memory(err);
    const char *clock = strchr(gw_time_format(ms, text), 'T');
    if (!clock) return gw_fail(err, GW_ERR_INVALID, "it is no time of day");
    value->text = (gw_text){clock + 1, ms % 1000 ? strlen("12:00:00.000") : strlen("12:00:00")};
    return GW_OK;
}

/* A duration becomes seconds, and a time of day text. */
static gw_status read_time(const gw_arrow_column *column, int64_t count, gw_arena *arena,
                           gw_value *value, gw_error *err)
{
    if (column->kind == GW_DOUBLE) {
        value->real = (double)count * (double)column->times / (1000 * (double)column->over);
        return GW_OK;
    }
    count = count / column->over - (count % column->over < 0);
    if (__builtin_mul_overflow(count, column->times, &value->time_ms))
        return gw_fail(err, GW_ERR_INVALID, "the time is outside the years 0001 to 9999");
    return column->kind == GW_DATE ? GW_OK : format_time_of_day(value->time_ms, arena, value, err);
}

static gw_bytes bytes_at(const gw_arrow_column *column, const struct ArrowArray *array,
                         int64_t index)
{
    const uint8_t *first = array->buffers[1];
    if (column->layout == GW_LAYOUT_FIXED)
        return (gw_bytes){first + index * column->width, (size_t)column->width};
    if (column->layout == GW_LAYOUT_OFFSETS) {
        const int64_t start = signed_at(first, column->width, index);
        const size_t size = (size_t)(signed_at(first, column->width, index + 1) - start);
        return (gw_bytes){size ? (const uint8_t *)array->buffers[2] + start : first, size};
    }
    const uint8_t *view = first + index * VIEW_SIZE;
    const size_t size = (size_t)signed_at(view, 4, 0);
    if (size <= VIEW_INLINE_SIZE) return (gw_bytes){view + 4, size};
    const uint8_t *buffer = array->buffers[2 + signed_at(view, 4, 2)];
    return (gw_bytes){buffer + signed_at(view, 4, 3), size};
}

static gw_status read_list(const gw_arrow_column *column, const struct ArrowArray *array,
                           int64_t index, gw_arena *arena, gw_value *value, gw_error *err)
{
    const bool is_fixed = column->layout == GW_LAYOUT_FIXED_LIST;
    int64_t start =
        is_fixed ? index * column->width : signed_at(array->buffers[1], column->width, index);
    const int64_t length =
        is_fixed ? column->width : signed_at(array->buffers[1], column->width, index + 1) - start;
    const gw_arrow_column *parts = column->children;
    struct ArrowArray *const *arrays = array->children;
    const size_t part_count = column->kind == GW_MAP ? 2 : 1;
    if (part_count == 2) {
        start += arrays[0]->offset;
        parts = parts->children;
        arrays = arrays[0]->children;
    }
    const size_t count = (size_t)length * part_count;
    gw_value *items = gw_arena_alloc(arena, (count + 1) * sizeof *items);
    gw_status status = items ? GW_OK : gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = gw_arrow_column_read(&parts[i % part_count], arrays[i % part_count],
                                      start + (int64_t)(i / part_count), arena, &items[i], err);
    value->items = (gw_items){.count = count, .values = items};
    return status;
}

/* A null field is one that this row's dictionary lacked. */
static gw_status read_struct(const gw_arrow_column *column, const struct ArrowArray *array,
                             int64_t index, gw_arena *arena, gw_value *value, gw_error *err)
{
    gw_value *items = gw_arena_alloc(arena, (2 * column->child_count + 1) * sizeof *items);
    gw_status status = items ? GW_OK : gw_fail_memory(err);
    size_t count = 0;
    for (size_t i = 0; status == GW_OK && i < column->child_count; i++) {
        items[count] = gw_string_value(column->children[i].name);
        status = gw_arrow_column_read(&column->children[i], array->children[i], index, arena,
                                      &items[count + 1], err);
        if (items[count + 1].kind != GW_NULL) count += 2;
    }
    value->items = (gw_items){.count = count, .values = items};
    return status;
}

/* GeoArrow has NaN for an empty point. */
static gw_value point_of(const gw_arrow_column *column, gw_items items)
{
    const size_t step = column->layout == GW_LAYOUT_STRUCT ? 2 : 1;
    if (items.count != 2 * step) return (gw_value){0};
    const double x = items.values[step - 1].real, y = items.values[2 * step - 1].real;
    return isnan(x) && isnan(y) ? (gw_value){0} : gw_point_value(x, y);
}

static gw_status read_stored(const gw_arrow_column *column, const struct ArrowArray *array,
                             int64_t index, gw_arena *arena, gw_value *value, gw_error *err)
{
    const void *data = array->n_buffers > 1 ? array->buffers[1] : NULL;
    switch (column->layout) {
    case GW_LAYOUT_LIST:
    case GW_LAYOUT_FIXED_LIST: return read_list(column, array, index, arena, value, err);
    case GW_LAYOUT_STRUCT: return read_struct(column, array, index, arena, value, err);
    default:
        if (!data) return gw_fail(err, GW_ERR_INVALID, "its Arrow array has no values");
    }
    switch (column->layout) {
    case GW_LAYOUT_BITS: value->boolean = bit_at(data, index); return GW_OK;
    case GW_LAYOUT_SIGNED: value->integer = signed_at(data, column->width, index); return GW_OK;
    case GW_LAYOUT_UNSIGNED:
        value->integer = signed_at(data, column->width, index);
        if (column->width < 8) value->integer &= (INT64_C(1) << 8 * column->width) - 1;
        return value->integer < 0 ? fail_size(err) : GW_OK;
    case GW_LAYOUT_REAL:
        value->real =
            column->width == 4 ? ((const float *)data)[index] : ((const double *)data)[index];
        return GW_OK;
    case GW_LAYOUT_DECIMAL: return read_decimal(column, data, index, value, err);
    case GW_LAYOUT_TIME:
        return read_time(column, signed_at(data, column->width, index), arena, value, err);
    default: break;
    }
    const gw_bytes bytes = bytes_at(column, array, index);
    if (column->kind == GW_UUID)
        memcpy(value->uuid, bytes.data, sizeof value->uuid);
    else
        value->bytes = bytes;
    return GW_OK;
}

gw_status gw_arrow_column_read(const gw_arrow_column *column, const struct ArrowArray *array,
                               int64_t row, gw_arena *arena, gw_value *value, gw_error *err)
{
    const int64_t index = array->offset + row;
    *value = (gw_value){0};
    if (column->layout == GW_LAYOUT_NULL ||
        (array->buffers[0] && !bit_at(array->buffers[0], index)))
        return GW_OK;
    const bool is_geometry = column->kind == GW_GEOMETRY;
    value->kind = is_geometry ? column->item_kind : column->kind;
    gw_status status = read_stored(column, array, index, arena, value, err);
    if (status == GW_OK && column->dictionary)
        status = gw_arrow_column_read(column->dictionary, array->dictionary, value->integer, arena,
                                      value, err);
    if (status != GW_OK || !is_geometry) return status;
    if (!column->child_count) return gw_value_cast(value, GW_GEOMETRY, arena, err);
    *value = point_of(column, value->items);
    return GW_OK;
}
