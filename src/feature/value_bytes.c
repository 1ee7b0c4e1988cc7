#include "feature/value_bytes.h"

#include "base/arena.h"
#include "base/json.h"
#include "base/text.h"
#include "feature/value_text.h"
#include "geo/geometry.h"

#include <math.h>

void gw_put_real(gw_buffer *out, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    gw_buffer_add(out, &(uint64_t){htole64(bits)}, sizeof bits);
}

double gw_take_real(gw_unread *in)
{
    uint64_t bits = 0;
    const gw_bytes bytes = gw_take_bytes(in, sizeof bits);
    if (bytes.size) memcpy(&bits, bytes.data, sizeof bits);
    double real;
    memcpy(&real, &(uint64_t){le64toh(bits)}, sizeof real);
    return real;
}

static void put_items(gw_buffer *out, gw_items items)
{
    gw_buffer_add_varint(out, items.count);
    for (gw_value item; gw_items_next(&items, &item);)
        gw_put_value(out, &item);
}

static void put_geometry(gw_buffer *out, const gw_geometry *geometry)
{
    gw_put_sized(out, geometry->wkb.data, geometry->wkb.data ? geometry->wkb.size : 0);
    if (geometry->wkb.data) return;
    gw_put_real(out, geometry->point.x);
    gw_put_real(out, geometry->point.y);
}

void gw_put_value(gw_buffer *out, const gw_value *value)
{
    gw_buffer_add_varint(out, value->kind);
    switch (value->kind) {
    case GW_NULL: break;
    case GW_STRING:
    case GW_BYTES: gw_put_sized(out, value->bytes.data, value->bytes.size); break;
    case GW_UUID: gw_buffer_add(out, value->uuid, sizeof value->uuid); break;
    case GW_INTEGER:
    case GW_LONG:
    case GW_DATE:
    case GW_TIMESTAMP: gw_put_integer(out, value->integer); break;
    case GW_FLOAT:
    case GW_DOUBLE: gw_put_real(out, value->real); break;
    case GW_BOOLEAN: gw_buffer_add_varint(out, value->boolean); break;
    case GW_LIST:
    case GW_MAP: put_items(out, value->items); break;
    case GW_GEOMETRY: put_geometry(out, &value->geometry); break;
    }
}

static gw_value plain_key(const gw_value *value)
{
    if (value->kind == GW_DOUBLE && fabs(value->real) < 0x1p63 && value->real == trunc(value->real))
        return (gw_value){GW_LONG, .integer = (int64_t)value->real};
    return value->kind == GW_INTEGER ? (gw_value){GW_LONG, .integer = value->integer} : *value;
}

void gw_put_key(gw_buffer *out, const gw_value *value)
{
    const gw_value plain = plain_key(value);
    gw_put_value(out, &plain);
}

static gw_value take_nested(gw_unread *in, gw_arena *arena, int depth);

static gw_items take_items(gw_unread *in, gw_arena *arena, int depth)
{
    const uint64_t count = gw_take_varint(in);
    gw_value *values = count <= (uint64_t)(in->end - in->at) && depth <= GW_JSON_MAX_DEPTH
                           ? gw_arena_alloc(arena, (count + 1) * sizeof *values)
                           : NULL;
    in->failed |= !values;
    for (size_t i = 0; !in->failed && i < count; i++)
        values[i] = take_nested(in, arena, depth + 1);
    return (gw_items){.count = in->failed ? 0 : count, .values = values};
}

static gw_geometry take_geometry(gw_unread *in)
{
    gw_geometry geometry = {.wkb = gw_take_sized(in)};
    if (geometry.wkb.size) {
        in->failed |= gw_geometry_check(&geometry, NULL, NULL) != GW_OK;
        return geometry;
    }
    const double x = gw_take_real(in);
    return (gw_geometry){.point = {x, gw_take_real(in)}};
}

static gw_value take_nested(gw_unread *in, gw_arena *arena, int depth)
{
    const uint64_t kind = gw_take_varint(in);
    in->failed |= kind > GW_GEOMETRY;
    gw_value value = {.kind = in->failed ? GW_NULL : (gw_kind)kind};
    gw_bytes bytes;
    switch (value.kind) {
    case GW_NULL: break;
    case GW_STRING: value.text = gw_bytes_text(gw_take_sized(in)); break;
    case GW_BYTES: value.bytes = gw_take_sized(in); break;
    case GW_UUID:
        bytes = gw_take_bytes(in, sizeof value.uuid);
        memcpy(value.uuid, bytes.data, bytes.size);
        break;
    case GW_INTEGER:
    case GW_LONG:
    case GW_DATE:
    case GW_TIMESTAMP: value.integer = gw_take_integer(in); break;
    case GW_FLOAT:
    case GW_DOUBLE: value.real = gw_take_real(in); break;
    case GW_BOOLEAN: value.boolean = gw_take_varint(in) != 0; break;
    case GW_LIST:
    case GW_MAP: value.items = take_items(in, arena, depth); break;
    case GW_GEOMETRY: value.geometry = take_geometry(in); break;
    }
    in->failed |= value.kind == GW_MAP && value.items.count % 2;
    return in->failed ? (gw_value){0} : value;
}

gw_value gw_take_value(gw_unread *in, gw_arena *arena)
{
    return take_nested(in, arena, 0);
}

void gw_spell_key(gw_buffer *out, const gw_value *key)
{
    if (key->kind == GW_NULL) gw_buffer_add_string(out, "null");
    if (key->kind == GW_STRING && !key->text.size) gw_buffer_add_string(out, "\"\"");
    const gw_value plain = plain_key(key);
    gw_buffer_add_value(out, &plain);
}
