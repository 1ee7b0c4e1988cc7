#include "geo/geojson.h"

#include "base/decimal.h"
#include "base/number.h"
#include "base/text.h"
#include "geo/geometry.h"
#include "geo/wkb.h"

typedef struct {
    gw_buffer wkb;
    gw_error *err;
} reader;

/* Puts the way from the member `json` is in, as `coordinates[0][2]`. */
static void add_place(gw_buffer *place, const gw_json *json)
{
    if (!json->parent || json->parent->kind != GW_JSON_ARRAY) {
        gw_buffer_add(place, json->key.data, json->key.size);
        return;
    }
    add_place(place, json->parent);
    size_t index = 0;
    for (const gw_json *before = json->parent->first; before != json; before = before->next)
        index++;
    gw_buffer_printf(place, "[%zu]", index);
}

/* Like every function of the reader, returns whether to go on. */
static bool expected(const reader *r, const gw_json *json, const char *what)
{
    static const char *const kinds[] = {"null",     "false",    "true",     "a number",
                                        "a string", "an array", "an object"};
    GW_SCOPED(gw_buffer_free) gw_buffer place = {0};
    add_place(&place, json);
    if (!place.size) gw_buffer_add_string(&place, "the geometry");
    gw_buffer_printf(&place, " is %s", kinds[json->kind]);
    if (json->kind == GW_JSON_ARRAY) gw_buffer_printf(&place, " of %zu", json->count);
    if (json->kind == GW_JSON_STRING || json->kind == GW_JSON_NUMBER)
        gw_buffer_printf(&place, " (%.*s)", GW_QUOTED(json->text));
    gw_error_set(r->err, GW_ERR_INVALID, "GeoJSON: %.*s, expected %s", (int)place.size,
                 gw_buffer_text(&place).data, what);
    return false;
}

static const gw_json *required(const reader *r, const gw_json *object, const char *key)
{
    const gw_json *member = gw_json_get(object, key);
    if (!member) gw_error_set(r->err, GW_ERR_INVALID, "GeoJSON: the geometry has no \"%s\"", key);
    return member;
}

static bool read_number(const reader *r, const gw_json *json, double *number)
{
    return (json->kind == GW_JSON_NUMBER && gw_real_parse(json->text, number)) ||
           expected(r, json, "a finite number");
}

/* The least count of numbers in a position under `json`, up to 4. */
static size_t least_dimensions(const gw_json *json)
{
    if (json->first && json->first->kind == GW_JSON_NUMBER)
        return json->count < 4 ? json->count : 4;
    size_t least = SIZE_MAX;
    for (const gw_json *child = json->first; child; child = child->next) {
        const size_t dimensions = least_dimensions(child);
        if (dimensions < least) least = dimensions;
    }
    return least;
}

static bool read_position(reader *r, const gw_json *json, const gw_part *part)
{
    const size_t dimensions = 2U + part->has_z + part->has_m;
    if (json->kind != GW_JSON_ARRAY || json->count < dimensions)
        return expected(r, json, "a position such as [1, 2]");
    size_t i = 0;
    for (const gw_json *item = json->first; item; item = item->next) {
        double number = 0;
        if (!read_number(r, item, &number)) return false;
        if (i++ < dimensions) gw_wkb_add_number(&r->wkb, number);
    }
    return true;
}

static bool read_coordinates(reader *r, const gw_json *json, const gw_part *part)
{
    static const char *const contents[] = {[GW_LINESTRING] = "an array of positions",
                                           [GW_POLYGON] = "an array of rings",
                                           [GW_MULTIPOINT] = "an array of positions",
                                           [GW_MULTILINESTRING] = "an array of lines",
                                           [GW_MULTIPOLYGON] = "an array of polygons"};
    if (json->kind == GW_JSON_ARRAY && !json->count) {
        gw_wkb_add_empty(&r->wkb, part);
        return true;
    }
    if (part->type == GW_POINT) return read_position(r, json, part);
    if (json->kind != GW_JSON_ARRAY) return expected(r, json, contents[part->type]);
    gw_wkb_add_count(&r->wkb, (uint32_t)json->count);
    gw_part member = *part;
    member.type = part->type <= GW_POLYGON ? GW_LINESTRING : gw_member_type(part->type);
    for (const gw_json *item = json->first; item; item = item->next) {
        if (part->type > GW_POLYGON) gw_wkb_add_part(&r->wkb, &member);
        if (!(part->type == GW_LINESTRING ? read_position : read_coordinates)(r, item, &member))
            return false;
    }
    return true;
}

static bool check_bbox(const reader *r, const gw_json *bbox)
{
    if (!bbox || bbox->kind == GW_JSON_NULL) return true;
    if (bbox->kind != GW_JSON_ARRAY || (bbox->count != 4 && bbox->count != 6))
        return expected(r, bbox, "an array of 4 or 6 numbers");
    double number;
    for (const gw_json *item = bbox->first; item; item = item->next)
        if (!read_number(r, item, &number)) return false;
    return true;
}

static gw_geometry_type type_named(const gw_json *name)
{
    for (int type = GW_POINT; type <= GW_GEOMETRYCOLLECTION && name->kind == GW_JSON_STRING; type++)
        if (gw_text_equals(name->text, gw_text_of(gw_geometry_type_name((gw_geometry_type)type))))
            return (gw_geometry_type)type;
    return GW_ANY_GEOMETRY;
}

/* The depth of JSON is capped, and gw_wkb_finish refuses what is still too deep. */
static bool read_geometry(reader *r, const gw_json *json)
{
    if (json->kind != GW_JSON_OBJECT) return expected(r, json, "a geometry object");
    const gw_json *name = required(r, json, "type");
    if (!name || !check_bbox(r, gw_json_get(json, "bbox"))) return false;
    gw_part part = {.type = type_named(name)};
    if (!part.type)
        return expected(r, name,
                        "Point, LineString, Polygon, MultiPoint, MultiLineString, MultiPolygon "
                        "or GeometryCollection");
    const bool collection = part.type == GW_GEOMETRYCOLLECTION;
    const gw_json *content = required(r, json, collection ? "geometries" : "coordinates");
    if (!content) return false;
    const size_t dimensions = collection ? 2 : least_dimensions(content);
    part.has_z = dimensions == 3 || dimensions == 4;
    part.has_m = dimensions == 4;
    gw_wkb_add_part(&r->wkb, &part);
    if (!collection) return read_coordinates(r, content, &part);

    if (content->kind != GW_JSON_ARRAY) return expected(r, content, "an array of geometries");
    gw_wkb_add_count(&r->wkb, (uint32_t)content->count);
    for (const gw_json *member = content->first; member; member = member->next)
        if (!read_geometry(r, member)) return false;
    return true;
}

gw_status gw_geometry_from_json(const gw_json *json, gw_arena *arena, gw_geometry *geometry,
                                gw_error *err)
{
    reader r = {.err = err};
    const gw_status status =
        read_geometry(&r, json) ? gw_wkb_finish(&r.wkb, arena, geometry, err) : GW_ERR_INVALID;
    gw_buffer_free(&r.wkb);
    return status;
}

static void add_path(gw_buffer *buffer, gw_walk *walk, const gw_part *part)
{
    const gw_path path = gw_walk_path(walk, part);
    const int dimensions = part->has_z ? path.dimensions : 2;
    const bool listed = part->type != GW_POINT || !path.count;
    if (listed) gw_buffer_add_char(buffer, '[');
    for (uint32_t i = 0; i < path.count; i++) {
        for (int dimension = 0; dimension < dimensions; dimension++) {
            gw_buffer_add_string(buffer, dimension ? "," : i ? ",[" : "[");
            gw_buffer_add_double(buffer, gw_path_number(&path, i, dimension));
        }
        gw_buffer_add_char(buffer, ']');
    }
    if (listed) gw_buffer_add_char(buffer, ']');
}

static void add_part(gw_buffer *buffer, gw_walk *walk, bool as_object)
{
    const gw_part part = gw_walk_part(walk);
    const bool collection = part.type == GW_GEOMETRYCOLLECTION;
    if (as_object) {
        gw_buffer_add_string(buffer, "{\"type\":\"");
        gw_buffer_add_string(buffer, gw_geometry_type_name(part.type));
        gw_buffer_add_string(buffer, collection ? "\",\"geometries\":" : "\",\"coordinates\":");
    }
    if (part.type < GW_POLYGON) {
        add_path(buffer, walk, &part);
    } else {
        gw_buffer_add_char(buffer, '[');
        for (uint32_t i = 0; i < part.count; i++) {
            if (i) gw_buffer_add_char(buffer, ',');
            if (part.type == GW_POLYGON)
                add_path(buffer, walk, &part);
            else
                add_part(buffer, walk, collection);
        }
        gw_buffer_add_char(buffer, ']');
    }
    if (as_object) gw_buffer_add_char(buffer, '}');
}

/* Most of what a server sends, and several times quicker than by a walk. */
static void add_plain_point(gw_buffer *buffer, gw_point point)
{
    static const char start[] = "{\"type\":\"Point\",\"coordinates\":[";
    uint8_t *room = gw_buffer_reserve(buffer, sizeof start + 2 * (GW_DECIMAL_SIZE + sizeof ","));
    if (!room) return;
    uint8_t *at = gw_put_double(mempcpy(room, start, sizeof start - 1), point.x);
    *at++ = ',';
    at = gw_put_double(at, point.y);
    *at++ = ']';
    *at++ = '}';
    buffer->size += (size_t)(at - room);
}

void gw_json_add_geometry(gw_buffer *buffer, const gw_geometry *geometry)
{
    if (!geometry->wkb.data) {
        add_plain_point(buffer, geometry->point);
        return;
    }
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    add_part(buffer, &walk, true);
}

void gw_json_open_feature(gw_buffer *buffer, gw_text id, const gw_geometry *geometry)
{
    if (id.data) {
        gw_buffer_add_string(buffer, ",\"id\":");
        gw_json_add_string(buffer, id);
    }
    gw_buffer_add_string(buffer, ",\"geometry\":");
    if (geometry)
        gw_json_add_geometry(buffer, geometry);
    else
        gw_buffer_add_string(buffer, "null");
    gw_buffer_add_string(buffer, ",\"properties\":{");
}
