/* Loose values as geometries, and where those lie. */
#include "feature/convert.h"

#include "base/text.h"
#include "feature/antimeridian.h"
#include "feature/value_text.h"
#include "geo/geojson.h"
#include "geo/geometry.h"
#include "geo/transform.h"
#include "geo/wkb.h"

#include <inttypes.h>
#include <stdio.h>

const gw_value *gw_map_get(const gw_value *map, gw_text key, gw_value *room)
{
    if (map->kind != GW_MAP) return NULL;
    gw_items items = map->items;
    for (size_t i = 0; items.values && i + 1 < items.count; i += 2) /* These need no copies. */
        if (items.values[i].kind == GW_STRING && gw_text_equals(items.values[i].text, key))
            return &items.values[i + 1];
    for (gw_value name;
         !items.values && gw_items_next(&items, &name) && gw_items_next(&items, room);)
        if (name.kind == GW_STRING && gw_text_equals(name.text, key)) return room;
    return NULL;
}

bool gw_value_is_geojson(const gw_value *value)
{
    gw_value room;
    return gw_map_get(value, gw_text_of("type"), &room) &&
           (gw_map_get(value, gw_text_of("coordinates"), &room) ||
            gw_map_get(value, gw_text_of("geometries"), &room));
}

static bool read_pair(const gw_value *list, gw_point *point)
{
    if (list->kind != GW_LIST || list->items.count != 2) return false;
    gw_items items = list->items;
    gw_value x, y;
    return gw_items_next(&items, &x) && gw_items_next(&items, &y) &&
           gw_value_as_real(&x, &point->x, NULL) == GW_OK &&
           gw_value_as_real(&y, &point->y, NULL) == GW_OK;
}

static bool read_named_point(const gw_value *map, gw_point *point)
{
    static const char *const NAMES[] = {"x",         "lon", "lng", "long",
                                        "longitude", "y",   "lat", "latitude"};
    enum { FIRST_Y = 5 };
    bool has[2] = {false, false};
    gw_items items = map->kind == GW_MAP ? map->items : (gw_items){0};
    for (gw_value name, item; gw_items_next(&items, &name) && gw_items_next(&items, &item);)
        for (size_t i = 0; name.kind == GW_STRING && i < GW_COUNT_OF(NAMES); i++)
            if (gw_text_is(name.text, NAMES[i]))
                has[i >= FIRST_Y] =
                    gw_value_as_real(&item, i < FIRST_Y ? &point->x : &point->y, NULL) == GW_OK;
    return has[0] && has[1];
}

gw_status gw_json_as_geometry(const gw_json *json, gw_arena *arena, gw_geometry *geometry,
                              gw_error *err)
{
    gw_value items;
    *geometry = (gw_geometry){0};
    if (!gw_json_get(json, "coordinates") && !gw_json_get(json, "geometries") &&
        gw_value_open_json(json, arena, &items, NULL) == GW_OK &&
        (read_pair(&items, &geometry->point) || read_named_point(&items, &geometry->point)))
        return GW_OK;
    return gw_geometry_from_json(json, arena, geometry, err);
}

/* A bytea has `\x` before its digits. */
gw_text gw_hex_wkb_of(gw_text text)
{
    enum { SHORTEST = 18 };
    if (text.size > 2 && memcmp(text.data, "\\x", 2) == 0) text.data += 2, text.size -= 2;
    bool is_hex = text.size >= SHORTEST && text.size % 2 == 0 && text.data[0] == '0';
    for (size_t i = 0; is_hex && i < text.size; i++)
        is_hex = gw_hex_digit(text.data[i]) >= 0;
    return (gw_text){text.data, is_hex ? text.size : 0};
}

static gw_status read_text(gw_text text, gw_arena *arena, gw_geometry *geometry, gw_error *err)
{
    if (text.size && (text.data[0] == '{' || text.data[0] == '[')) {
        gw_json *json;
        const gw_status status = gw_json_parse(text, arena, &json, err);
        return status == GW_OK ? gw_json_as_geometry(json, arena, geometry, err) : status;
    }
    const gw_text hex = gw_hex_wkb_of(text);
    if (!hex.size) return gw_geometry_parse(text, arena, geometry, err);
    GW_SCOPED(gw_buffer_free) gw_buffer wkb = {0};
    for (size_t i = 0; i < hex.size; i += 2)
        gw_buffer_add_char(&wkb,
                           (char)(gw_hex_digit(hex.data[i]) * 16 + gw_hex_digit(hex.data[i + 1])));
    return gw_wkb_finish(&wkb, arena, geometry, err);
}

static gw_status read_geojson(const gw_value *map, gw_arena *arena, gw_geometry *geometry,
                              gw_error *err)
{
    gw_value room;
    const gw_value *type = gw_map_get(map, gw_text_of("type"), &room), *coordinates;
    if (type && type->kind == GW_STRING && gw_text_is(type->text, "Point") &&
        (coordinates = gw_map_get(map, gw_text_of("coordinates"), &room)) &&
        read_pair(coordinates, &geometry->point))
        return GW_OK;
    gw_value json = *map;
    const gw_status status = gw_value_cast(&json, GW_STRING, arena, err);
    return status == GW_OK ? read_text(json.text, arena, geometry, err) : status;
}

gw_status gw_value_as_geometry(const gw_value *value, gw_arena *arena, gw_geometry *geometry,
                               gw_error *err)
{
    *geometry = value->kind == GW_GEOMETRY ? value->geometry : (gw_geometry){0};
    if (value->kind == GW_STRING) return read_text(value->text, arena, geometry, err);
    if (value->kind == GW_BYTES) {
        const gw_status status = gw_geometry_check(&(gw_geometry){.wkb = value->bytes}, NULL, err);
        if (status == GW_OK) *geometry = gw_geometry_of_wkb(value->bytes);
        return status;
    }
    if (gw_value_is_geojson(value)) return read_geojson(value, arena, geometry, err);
    if (value->kind == GW_GEOMETRY || read_pair(value, &geometry->point) ||
        read_named_point(value, &geometry->point))
        return GW_OK;
    return gw_value_refuse(
        value, "is not a geometry (WKT, GeoJSON, [x, y], or an object with lon and lat)", err);
}

uint32_t gw_stated_srid(const gw_geometry *geometry)
{
    if (!geometry->wkb.data) return 0;
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    return gw_walk_part(&walk).srid;
}

static gw_status stay(gw_point *point, void *ctx, gw_error *err)
{
    (void)point, (void)ctx, (void)err;
    return GW_OK;
}

gw_status gw_geometry_take_crs(gw_geometry *geometry, gw_arena *arena, const gw_crs **crs,
                               gw_error *err)
{
    static _Thread_local gw_crs stated;
    const uint32_t srid = gw_stated_srid(geometry);
    if (!srid) return GW_OK;
    char code[16];
    snprintf(code, sizeof code, "%" PRIu32, srid);
    *crs = &stated;
    const gw_status status = gw_crs_parse(code, &stated, err);
    return status == GW_OK ? gw_geometry_map(geometry, stay, NULL, arena, geometry, err) : status;
}

gw_status gw_geometry_place(gw_geometry *geometry, const gw_crs *from, const gw_crs *to,
                            gw_arena *arena, gw_error *err)
{
    /* 181 is more likely AIS's word for no longitude. */
    const bool wraps = from->geographic && gw_reaches_past_180(geometry) &&
                       (geometry->wkb.data || geometry->point.x != GW_NO_LONGITUDE);
    gw_status status = wraps ? gw_wrap_longitudes(geometry, arena, err) : GW_OK;
    if (status != GW_OK || from == to || gw_crs_equals(from, to)) return status;
    status = gw_geometry_check(geometry, from, err);
    return status == GW_OK ? gw_transform_geometry(from, to, geometry, arena, geometry, err)
                           : status;
}
