#include "parquet/geo_column.h"

#include "base/json.h"
#include "base/number.h"
#include "geo/geometry.h"
#include "geo/transform.h"
#include "geo/wkb.h"

enum { TYPES_WITH_Z = 0xaaaa };

const char *const gw_box_edge_names[GW_BOX_EDGES] = {"xmin", "ymin", "xmax", "ymax"};

static gw_status keep_point(gw_point *point, void *ctx, gw_error *err)
{
    (void)point, (void)ctx, (void)err;
    return GW_OK;
}

static uint32_t type_bit(gw_geometry_type type, bool has_z)
{
    return 1U << (2 * type + has_z);
}

bool gw_geo_column_take(gw_geo_column *geo, gw_arena *arena, gw_box *bounds, gw_error *failure)
{
    if (geo->value->kind == GW_NULL) return false;
    gw_geometry *geometry = &geo->value->geometry;
    gw_part part = {.type = GW_POINT};
    if (geometry->wkb.data) {
        gw_walk walk;
        gw_walk_start(&walk, geometry);
        part = gw_walk_part(&walk);
        /* What was written may be PostGIS's extended WKB. */
        if (gw_geometry_map(geometry, keep_point, NULL, arena, geometry, failure) != GW_OK)
            return false;
    }
    geo->types |= type_bit(part.type, part.has_z);
    geo->has_m |= part.has_m;
    if (!gw_geometry_bounds(geometry, bounds)) return false;
    gw_box_include(&geo->bounds, bounds);
    return true;
}

/* Version 1.1 has no names for types with M, and an empty list means any. */
static void add_types(gw_buffer *json, const gw_geo_column *geo)
{
    const char *separator = "";
    gw_buffer_add_string(json, ",\"geometry_types\":[");
    for (gw_geometry_type type = GW_POINT; !geo->has_m && type <= GW_GEOMETRYCOLLECTION; type++) {
        for (int has_z = 0; has_z < 2; has_z++) {
            if (!(geo->types & type_bit(type, has_z))) continue;
            gw_buffer_printf(json, "%s\"%s%s\"", separator, gw_geometry_type_name(type),
                             has_z ? " Z" : "");
            separator = ",";
        }
    }
    gw_buffer_add_char(json, ']');
}

/* A covering and a CRS have a `bbox` too, but theirs are objects. */
#define BOUNDS_START ",\"bbox\":["

static void add_bounds(gw_buffer *json, const gw_box *box)
{
    const double edges[] = {box->west, box->south, box->east, box->north};
    for (size_t i = 0; i < GW_COUNT_OF(edges); i++) {
        gw_buffer_add_string(json, i ? "," : BOUNDS_START);
        gw_buffer_add_double(json, edges[i]);
    }
    gw_buffer_add_char(json, ']');
}

static void add_covering(gw_buffer *json, const char *name)
{
    gw_buffer_add_string(json, ",\"covering\":{\"bbox\":");
    for (size_t i = 0; i < GW_BOX_EDGES; i++)
        gw_buffer_printf(json, "%c\"%s\":[\"%s\",\"%s\"]", i ? ',' : '{', gw_box_edge_names[i],
                         name, gw_box_edge_names[i]);
    gw_buffer_add_string(json, "}}");
}

gw_status gw_geo_metadata(const gw_geo_column *columns, size_t count, const gw_geo_column *primary,
                          const char *covering, const gw_crs *crs, gw_buffer *json, gw_error *err)
{
    gw_json_add_after(json, "{\"version\":\"1.1.0\",\"primary_column\":", primary->name);
    for (const gw_geo_column *geo = columns; geo < columns + count; geo++) {
        gw_json_add_after(json, geo == columns ? ",\"columns\":{" : ",", geo->name);
        gw_buffer_add_string(json, ":{\"encoding\":\"WKB\",\"crs\":");
        const gw_status status = gw_buffer_add_projjson(json, crs, err);
        if (status != GW_OK) return status;
        add_types(json, geo);
        /* With Z it would need six numbers. */
        if (geo->bounds.west <= geo->bounds.east && !(geo->types & TYPES_WITH_Z))
            add_bounds(json, &geo->bounds);
        if (geo == primary) add_covering(json, covering);
        gw_buffer_add_char(json, '}');
    }
    gw_buffer_add_string(json, "}}");
    return gw_buffer_string(json) ? GW_OK : gw_fail_memory(err);
}

const char *gw_geo_metadata_without_bounds(const char *metadata, gw_buffer *json)
{
    for (const char *start, *end;
         (start = strstr(metadata, BOUNDS_START)) && (end = strchr(start, ']')); metadata = end + 1)
        gw_buffer_add(json, metadata, (size_t)(start - metadata));
    gw_buffer_add_string(json, metadata);
    return gw_buffer_string(json);
}
