#include "feature/msgpack.h"
#include "feature/packed.h"
#include "feature/rules.h"

#include <math.h>

enum { PLAIN_POINT_WKB_SIZE = 21 };

static gw_status fail_kind(gw_kind wanted, gw_kind given, gw_error *err)
{
    return gw_fail(err, GW_ERR_INVALID, "expected %s, got %s", gw_kind_name(wanted),
                   gw_kind_name(given));
}

static gw_status convert(gw_value *value, gw_kind kind, gw_error *err)
{
    if (gw_kind_is_whole(value->kind) && gw_kind_is_real(kind)) {
        const int64_t integer = value->integer;
        value->real = kind == GW_FLOAT ? (double)(float)integer : (double)integer;
        if (value->real >= 0x1p63 || (int64_t)value->real != integer)
            return gw_fail(err, GW_ERR_INVALID, "a %s cannot hold %" PRId64 " exactly",
                           gw_kind_name(kind), integer);
    } else if (!(gw_kind_is_whole(value->kind) && gw_kind_is_whole(kind)) &&
               !(gw_kind_is_real(value->kind) && gw_kind_is_real(kind)) &&
               !(gw_kind_is_time(value->kind) && gw_kind_is_time(kind))) {
        return fail_kind(kind, value->kind, err);
    }
    value->kind = kind;
    return GW_OK;
}

static void pack_binary(gw_buffer *out, gw_bytes bytes)
{
    msgpack_packer packer = gw_msgpack_packer(out);
    msgpack_pack_bin(&packer, bytes.size);
    gw_buffer_add(out, bytes.data, bytes.size);
}

static gw_status pack_scalar(gw_value value, gw_kind kind, gw_buffer *out, gw_error *err)
{
    gw_status status = GW_OK;
    if (value.kind != kind && value.kind != GW_NULL) status = convert(&value, kind, err);
    if (status == GW_OK) status = gw_scalar_check(&value, err);
    if (status != GW_OK) return status;

    msgpack_packer packer = gw_msgpack_packer(out);
    switch (value.kind) {
    case GW_STRING:
        msgpack_pack_str(&packer, value.text.size);
        gw_buffer_add(out, value.text.data, value.text.size);
        break;
    case GW_INTEGER:
    case GW_LONG: msgpack_pack_int64(&packer, value.integer); break;
    case GW_DATE:
    case GW_TIMESTAMP: msgpack_pack_int64(&packer, value.time_ms); break;
    case GW_FLOAT:
        if (isfinite(value.real) && isinf((float)value.real))
            return gw_fail(err, GW_ERR_INVALID, "%g does not fit a Float", value.real);
        msgpack_pack_float(&packer, (float)value.real);
        break;
    case GW_DOUBLE: msgpack_pack_double(&packer, value.real); break;
    case GW_BOOLEAN: (value.boolean ? msgpack_pack_true : msgpack_pack_false)(&packer); break;
    case GW_UUID: pack_binary(out, (gw_bytes){value.uuid, sizeof value.uuid}); break;
    case GW_BYTES: pack_binary(out, value.bytes); break;
    default: msgpack_pack_nil(&packer);
    }
    return GW_OK;
}

static gw_status pack_items(const gw_attribute *attribute, gw_items items, gw_buffer *out,
                            gw_error *err)
{
    msgpack_packer packer = gw_msgpack_packer(out);
    const bool is_map = attribute->kind == GW_MAP;
    if (is_map && items.count % 2) return gw_fail(err, GW_ERR_INVALID, "a key has no value");
    if (is_map)
        msgpack_pack_map(&packer, items.count / 2);
    else
        msgpack_pack_array(&packer, items.count);
    gw_value item;
    for (size_t i = 0; gw_items_next(&items, &item); i++) {
        if (is_map && i % 2 == 0 && item.kind == GW_NULL)
            return gw_fail(err, GW_ERR_INVALID, "a key is null");
        const gw_status status = pack_scalar(item, gw_item_kind(attribute, i), out, err);
        if (status != GW_OK) return status;
    }
    return GW_OK;
}

static void pack_geometry(const gw_geometry *geometry, gw_buffer *out)
{
    gw_point point = geometry->point;
    if (geometry->wkb.data) {
        gw_box bounds;
        if (geometry->wkb.size != PLAIN_POINT_WKB_SIZE ||
            gw_geometry_type_of(geometry) != GW_POINT || !gw_geometry_bounds(geometry, &bounds)) {
            pack_binary(out, geometry->wkb);
            return;
        }
        point = (gw_point){bounds.west, bounds.south};
    }
    msgpack_packer packer = gw_msgpack_packer(out);
    msgpack_pack_array(&packer, 2);
    msgpack_pack_double(&packer, point.x);
    msgpack_pack_double(&packer, point.y);
}

static gw_status pack_attribute(const gw_schema *schema, const gw_attribute *attribute,
                                const gw_value *value, gw_buffer *out, gw_error *err)
{
    if (attribute->kind < GW_LIST || value->kind == GW_NULL)
        return pack_scalar(*value, attribute->kind, out, err);
    if (value->kind != attribute->kind) return fail_kind(attribute->kind, value->kind, err);
    if (value->kind != GW_GEOMETRY) return pack_items(attribute, value->items, out, err);
    const gw_status status = gw_attribute_geometry_check(schema, attribute, &value->geometry, err);
    if (status == GW_OK) pack_geometry(&value->geometry, out);
    return status;
}

/* Flattened, so that msgpack-c's calls through a pointer become plain stores. */
__attribute__((flatten)) gw_status gw_attributes_pack(const gw_schema *schema,
                                                      const gw_value *values, size_t count,
                                                      gw_buffer *out, gw_error *err)
{
    gw_status status = gw_attribute_count_check(schema, count, err);
    if (status != GW_OK) return status;
    while (count > 0 && values[count - 1].kind == GW_NULL)
        count--;
    msgpack_packer packer = gw_msgpack_packer(out);
    msgpack_pack_array(&packer, count);
    for (size_t i = 0; i < count; i++) {
        status = pack_attribute(schema, &schema->attributes[i], &values[i], out, err);
        if (status != GW_OK) {
            gw_error_prefix(err, "%s", schema->attributes[i].name);
            return status;
        }
    }
    return gw_buffer_status(out, err);
}
