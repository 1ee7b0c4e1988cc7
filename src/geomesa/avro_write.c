#include "feature/rules.h"
#include "feature/value_bytes.h"
#include "geomesa/avro.h"
#include "geomesa/geometry.h"

static void add_bytes(gw_buffer *out, const void *data, size_t size)
{
    gw_put_integer(out, (int64_t)size);
    gw_buffer_add(out, data, size);
}

static bool add_presence(gw_buffer *out, const gw_value *value)
{
    gw_buffer_add_char(out, value->kind == GW_NULL ? GW_AVRO_ABSENT : GW_AVRO_PRESENT);
    return value->kind != GW_NULL;
}

static void add_simple(gw_buffer *out, const gw_value *value)
{
    switch (value->kind) {
    case GW_STRING: add_bytes(out, value->text.data, value->text.size); break;
    case GW_INTEGER:
    case GW_LONG: gw_put_integer(out, value->integer); break;
    case GW_FLOAT:
        gw_buffer_add_fixed(out, __builtin_bswap32((uint32_t)gw_real_bits(GW_FLOAT, value->real)),
                            4);
        break;
    case GW_DOUBLE:
        gw_buffer_add_fixed(out, __builtin_bswap64(gw_real_bits(GW_DOUBLE, value->real)), 8);
        break;
    case GW_BOOLEAN: gw_buffer_add_scalar(out, value); break;
    case GW_UUID: add_bytes(out, value->uuid, sizeof value->uuid); break;
    case GW_BYTES: add_bytes(out, value->bytes.data, value->bytes.size); break;
    default: gw_put_integer(out, value->time_ms);
    }
}

static void add_uuid_halves(gw_buffer *out, const gw_value *value)
{
    uint64_t halves[2];
    memcpy(halves, value->uuid, sizeof halves);
    gw_put_integer(out, (int64_t)be64toh(halves[0]));
    gw_put_integer(out, (int64_t)be64toh(halves[1]));
}

/* A map's keys are strings here. */
static void add_native_items(gw_buffer *out, const gw_value *value)
{
    gw_items items = value->items;
    const bool is_map = value->kind == GW_MAP;
    if (items.count) gw_put_integer(out, (int64_t)(items.count >> is_map));
    gw_value item;
    for (size_t i = 0; gw_items_next(&items, &item); i++)
        if ((is_map && i % 2 == 0) || add_presence(out, &item)) add_simple(out, &item);
    gw_put_integer(out, 0);
}

static void add_sized(gw_buffer *out, const void *data, size_t size)
{
    gw_buffer_add_fixed(out, size, 4);
    gw_buffer_add(out, data, size);
}

static gw_status add_opaque_items(gw_buffer *out, const gw_attribute *attribute, gw_items items,
                                  gw_error *err)
{
    const gw_status status = gw_items_refuse_null(items, err);
    if (status != GW_OK) return status;
    const size_t width = attribute->kind == GW_MAP ? 2 : 1;
    gw_buffer_add_fixed(out, items.count / width, 4);
    for (size_t i = 0; items.count && i < width; i++) {
        const char *name = gw_avro_item_names[gw_item_kind(attribute, i)];
        add_sized(out, name, strlen(name));
    }
    for (gw_value item; gw_items_next(&items, &item);) {
        if (item.kind == GW_STRING)
            add_sized(out, item.text.data, item.text.size);
        else if (item.kind == GW_BYTES)
            add_sized(out, item.bytes.data, item.bytes.size);
        else
            gw_buffer_add_scalar(out, &item);
    }
    return GW_OK;
}

static gw_status add_attribute(gw_buffer *out, const gw_attribute *attribute, const gw_value *value,
                               bool native, gw_buffer *scratch, gw_error *err)
{
    if (!add_presence(out, value)) return GW_OK;
    if (value->kind == GW_UUID && native) {
        add_uuid_halves(out, value);
    } else if (value->kind < GW_LIST) {
        add_simple(out, value);
    } else if (value->kind != GW_GEOMETRY && native) {
        add_native_items(out, value);
    } else {
        gw_buffer_clear(scratch);
        const gw_status status = value->kind == GW_GEOMETRY
                                     ? gw_avro_add_wkb(scratch, &value->geometry, err)
                                     : add_opaque_items(scratch, attribute, value->items, err);
        add_bytes(out, scratch->data, scratch->size);
        return status == GW_OK ? gw_buffer_status(scratch, err) : status;
    }
    return GW_OK;
}

static void add_user_string(gw_buffer *out, gw_text text)
{
    gw_put_integer(out, 1); /* Its place in gw_avro_user_kinds. */
    add_bytes(out, text.data, text.size);
}

gw_status gw_avro_write(const gw_schema *schema, int version, const gw_value *values, gw_text label,
                        gw_buffer *scratch, gw_buffer *out, gw_error *err)
{
    gw_put_integer(out, version);
    for (size_t i = 0; i < schema->attribute_count; i++) {
        const gw_status status = add_attribute(out, &schema->attributes[i], &values[i],
                                               version == GW_AVRO_NATIVE, scratch, err);
        if (status != GW_OK) {
            gw_error_prefix(err, "%s", schema->attributes[i].name);
            return status;
        }
    }
    if (label.size) {
        gw_put_integer(out, 1);
        add_user_string(out, gw_text_of(GW_GEOMESA_LABEL_KEY));
        add_user_string(out, label);
    }
    gw_put_integer(out, 0);
    return GW_OK;
}
