#include "feature/feature.h"
#include "feature/msgpack.h"
#include "feature/packed.h"
#include "feature/rules.h"

/* The decoders return where the next value starts, or NULL if this one is not of the kind asked
 * for. `end` is NULL for checked bytes; being inlined, they then compile to no checks at all. */

GW_ALWAYS_INLINE bool as_real(const gw_msgpack_item *item, double *real)
{
    *real = item->kind == GW_MSGPACK_REAL ? item->real : (double)item->integer;
    return item->kind == GW_MSGPACK_REAL || item->kind == GW_MSGPACK_INTEGER;
}

GW_ALWAYS_INLINE bool as_scalar(const gw_msgpack_item *item, gw_kind kind, gw_value *value)
{
    value->kind = item->kind == GW_MSGPACK_NIL ? GW_NULL : kind;
    switch (value->kind) {
    case GW_NULL: return true;
    case GW_STRING:
        value->text = (gw_text){(const char *)item->data, item->size};
        return item->kind == GW_MSGPACK_STRING;
    case GW_INTEGER:
    case GW_LONG:
    case GW_DATE:
    case GW_TIMESTAMP: value->integer = item->integer; return item->kind == GW_MSGPACK_INTEGER;
    case GW_FLOAT:
    case GW_DOUBLE: {
        const bool is_number = as_real(item, &value->real);
        if (kind == GW_FLOAT) value->real = (float)value->real;
        return is_number;
    }
    case GW_BOOLEAN: value->boolean = item->integer; return item->kind == GW_MSGPACK_BOOLEAN;
    case GW_UUID:
        if (item->kind != GW_MSGPACK_BINARY || item->size != sizeof value->uuid) return false;
        memcpy(value->uuid, item->data, sizeof value->uuid);
        return true;
    case GW_BYTES:
        value->bytes = (gw_bytes){item->data, item->size};
        return item->kind == GW_MSGPACK_BINARY;
    default: return false;
    }
}

GW_ALWAYS_INLINE const uint8_t *decode_coordinate(const uint8_t *at, const uint8_t *end,
                                                  double *coordinate)
{
    gw_msgpack_item item;
    if (at) at = gw_msgpack_next(at, end, &item);
    return at && as_real(&item, coordinate) ? at : NULL;
}

static const uint8_t *decode_items(const uint8_t *at, const uint8_t *end,
                                   const gw_attribute *attribute, size_t count, gw_items *items)
{
    *items = (gw_items){.count = count,
                        .packed = at,
                        .kinds = {gw_item_kind(attribute, 0), gw_item_kind(attribute, 1)}};
    for (size_t i = 0; i < count; i++) {
        gw_msgpack_item item;
        gw_value value;
        at = gw_msgpack_next(at, end, &item);
        if (!at || !as_scalar(&item, items->kinds[i % 2], &value)) return NULL;
        if (attribute->kind == GW_MAP && i % 2 == 0 && value.kind == GW_NULL) return NULL;
    }
    return at;
}

GW_ALWAYS_INLINE const uint8_t *decode(const uint8_t *at, const uint8_t *end,
                                       const gw_attribute *attribute, gw_value *value)
{
    gw_msgpack_item item;
    value->kind = GW_NULL;
    at = gw_msgpack_next(at, end, &item);
    if (!at) return NULL;
    if (attribute->kind < GW_LIST || item.kind == GW_MSGPACK_NIL)
        return as_scalar(&item, attribute->kind, value) ? at : NULL;

    value->kind = attribute->kind;
    if (attribute->kind != GW_GEOMETRY) {
        if (item.kind != (attribute->kind == GW_MAP ? GW_MSGPACK_MAP : GW_MSGPACK_ARRAY))
            return NULL;
        return decode_items(at, end, attribute, item.size, &value->items);
    }
    value->geometry = (gw_geometry){0};
    if (item.kind == GW_MSGPACK_BINARY) {
        value->geometry.wkb = (gw_bytes){item.data, item.size};
        return at;
    }
    if (item.kind != GW_MSGPACK_ARRAY || item.size != 2) return NULL;
    at = decode_coordinate(at, end, &value->geometry.point.x);
    return decode_coordinate(at, end, &value->geometry.point.y);
}

bool gw_items_next(gw_items *items, gw_value *item)
{
    if (items->count == 0) return false;
    if (items->values) {
        *item = *items->values++;
    } else {
        gw_msgpack_item packed;
        items->packed = gw_msgpack_next(items->packed, NULL, &packed);
        as_scalar(&packed, items->kinds[items->count % 2], item);
    }
    items->count--;
    return true;
}

GW_ALWAYS_INLINE gw_status check_value(const gw_schema *schema, const gw_attribute *attribute,
                                       const gw_value *value, gw_error *err)
{
    if (value->kind < GW_LIST) return gw_scalar_check(value, err);
    if (value->kind == GW_GEOMETRY)
        return gw_attribute_geometry_check(schema, attribute, &value->geometry, err);
    gw_status status = GW_OK;
    gw_value item;
    for (gw_items items = value->items; status == GW_OK && gw_items_next(&items, &item);)
        status = gw_scalar_check(&item, err);
    return status;
}

gw_status gw_attributes_check(const gw_schema *schema, gw_bytes packed, gw_summary *summary,
                              gw_error *err)
{
    summary->has_bounds = summary->has_event_time = false;
    const uint8_t *end = packed.size ? packed.data + packed.size : NULL;
    gw_msgpack_item array;
    const uint8_t *at = end ? gw_msgpack_expect(packed.data, end, GW_MSGPACK_ARRAY, &array) : NULL;
    if (!at) return gw_fail(err, GW_ERR_INVALID, "the attributes are not a msgpack array");
    gw_status status = gw_attribute_count_check(schema, array.size, err);
    if (status != GW_OK) return status;

    for (int i = 0; i < (int)array.size; i++) {
        const gw_attribute *attribute = &schema->attributes[i];
        gw_value value;
        at = decode(at, end, attribute, &value);
        status = at ? check_value(schema, attribute, &value, err)
                    : gw_fail(err, GW_ERR_INVALID, "expected %s", attribute->type_name);
        if (status != GW_OK) {
            gw_error_prefix(err, "%s", attribute->name);
            return status;
        }
        if (value.kind == GW_GEOMETRY && i == schema->geometry_index) {
            summary->has_bounds = gw_geometry_bounds(&value.geometry, &summary->bounds);
        } else if (value.kind != GW_NULL && i == schema->time_index) {
            summary->has_event_time = true;
            summary->event_time_ms = value.time_ms;
        }
    }
    return at == end ? GW_OK : gw_fail(err, GW_ERR_INVALID, "bytes follow the attributes");
}

bool gw_attribute_read(const gw_attribute *attribute, gw_bytes item, gw_value *value)
{
    value->kind = GW_NULL;
    return item.size == 0 || decode(item.data, item.data + item.size, attribute, value) != NULL;
}

/* Reads attributes in ascending order. */
typedef struct {
    const uint8_t *at;
    size_t next, count;
} cursor;

GW_ALWAYS_INLINE cursor cursor_open(const uint8_t *packed)
{
    gw_msgpack_item array;
    const uint8_t *at = gw_msgpack_expect(packed, NULL, GW_MSGPACK_ARRAY, &array);
    return (cursor){at, 0, array.size};
}

GW_ALWAYS_INLINE void cursor_read(cursor *from, const gw_schema *schema, size_t index,
                                  gw_value *value)
{
    const uint8_t *at = index < from->count ? gw_msgpack_skip(from->at, index - from->next) : NULL;
    from->at = at ? decode(at, NULL, &schema->attributes[index], value) : NULL;
    from->next = index + 1;
    if (!from->at) value->kind = GW_NULL;
}

void gw_attributes_read(const gw_schema *schema, const uint8_t *packed, const int *indexes,
                        size_t count, gw_value *values)
{
    cursor from = cursor_open(packed);
    for (size_t i = 0; i < count; i++)
        cursor_read(&from, schema, (size_t)indexes[i], &values[indexes[i]]);
}

/* Reads the attributes from `first` on. */
static void read_range(const gw_feature *feature, size_t first, size_t count, gw_value *values)
{
    const gw_schema *schema = feature->schema;
    cursor from = feature->values ? (cursor){0} : cursor_open(feature->packed);
    for (size_t i = 0; i < count; i++) {
        if (first + i >= schema->attribute_count)
            values[i] = (gw_value){.kind = GW_NULL};
        else if (feature->values)
            values[i] = feature->values[first + i];
        else if (feature->replay_log_time_ms && first + i == schema->attribute_count - 1)
            values[i] = gw_time_value(*feature->replay_log_time_ms);
        else
            cursor_read(&from, schema, first + i, &values[i]);
    }
}

gw_value gw_feature_get(const gw_feature *feature, int index)
{
    gw_value value = {.kind = GW_NULL};
    if (index >= 0) read_range(feature, (size_t)index, 1, &value);
    return value;
}

void gw_feature_get_all(const gw_feature *feature, gw_value *values, size_t count)
{
    read_range(feature, 0, count, values);
}
