/* The landing page, and the descriptions of collections. */
#include "base/json.h"
#include "geo/geometry.h"
#include "geo/transform.h"
#include "http/features/links.h"
#include "http/parts.h"
#include "http/search.h"

#include <math.h>

static gw_status get_landing(gw_http_request *request, gw_error *err)
{
    static const gw_link links[] = {{"self", GW_JSON_TYPE, .path = "/"},
                                    {"service-desc", GW_OPENAPI_TYPE, .path = "/api"},
                                    {"conformance", GW_JSON_TYPE, .path = "/conformance"},
                                    {"data", GW_JSON_TYPE, .path = "/collections"},
                                    {"alternate", "text/html", .path = "/map"}};
    gw_buffer *body = &request->body;
    const char *accepted = gw_http_header(request, "Accept");
    if (accepted && strncmp(accepted, "text/html", 9) == 0 && !gw_http_parameter(request, "f")) {
        /* Relative, it also keeps the path that a proxy has put before the server's. */
        if (!*gw_http_base_url(request)) gw_buffer_add_char(body, '.');
        gw_add_url(body, request, &(gw_link){.path = "/map"});
        gw_add_moment(body, request);
        gw_move_to_header(request, "Location");
        gw_http_respond(request, 302, NULL);
        return GW_OK;
    }
    /* The route is public only so that a browser reaches the map, which asks for a token itself. */
    const gw_status status = gw_http_authenticate(request, err);
    if (status != GW_OK) return status;
    gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_add_string(body, "{\"title\":\"Geowake\",\"description\":\"Where everything is now, "
                               "and where it was at any past moment.\",");
    gw_add_links(request, NULL, links, GW_COUNT_OF(links));
    gw_buffer_add_string(body, "}\n");
    return GW_OK;
}

static gw_status get_conformance(gw_http_request *request, gw_error *err)
{
    (void)err;
    /* Part 5 names its classes as ogcapi-common-3, and clients still look for its drafts' names.
     * queryables-query-parameters would not hold for an attribute called `limit`. */
    static const char *const classes[] = {"ogcapi-features-1/1.0/conf/core",
                                          "ogcapi-features-1/1.0/conf/oas30",
                                          "ogcapi-features-1/1.0/conf/geojson",
                                          "ogcapi-features-2/1.0/conf/crs",
                                          "ogcapi-features-3/1.0/conf/queryables",
                                          "ogcapi-features-3/1.0/conf/filter",
                                          "ogcapi-features-3/1.0/conf/features-filter",
                                          "ogcapi-features-4/1.0/conf/create-replace-delete",
                                          "ogcapi-features-4/1.0/conf/features",
                                          "ogcapi-features-5/1.0/conf/schemas",
                                          "ogcapi-features-5/1.0/conf/returnables-and-receivables",
                                          "ogcapi-features-5/1.0/conf/queryables",
                                          "ogcapi-features-5/1.0/conf/sortables",
                                          "ogcapi-common-3/1.0/conf/schemas",
                                          "ogcapi-common-3/1.0/conf/advanced-property-roles",
                                          "ogcapi-common-3/1.0/conf/returnables-and-receivables",
                                          "ogcapi-common-3/1.0/conf/queryables",
                                          "ogcapi-common-3/1.0/conf/sortables",
                                          "cql2/1.0/conf/cql2-text",
                                          "cql2/1.0/conf/cql2-json",
                                          "cql2/1.0/conf/basic-cql2",
                                          "cql2/1.0/conf/advanced-comparison-operators",
                                          "cql2/1.0/conf/case-insensitive-comparison",
                                          "cql2/1.0/conf/accent-insensitive-comparison",
                                          "cql2/1.0/conf/basic-spatial-functions",
                                          "cql2/1.0/conf/basic-spatial-functions-plus",
                                          "cql2/1.0/conf/spatial-functions",
                                          "cql2/1.0/conf/temporal-functions",
                                          "cql2/1.0/conf/array-functions",
                                          "cql2/1.0/conf/property-property",
                                          "cql2/1.0/conf/arithmetic"};
    gw_buffer *body = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_add_string(body, "{\"conformsTo\":[");
    for (size_t i = 0; i < GW_COUNT_OF(classes); i++)
        gw_buffer_printf(body, "%s\n\"http://www.opengis.net/spec/%s\"", i ? "," : "", classes[i]);
    gw_buffer_add_string(body, "]}\n");
    return GW_OK;
}

static void add_box(gw_buffer *body, const char *before, gw_box box)
{
    gw_buffer_printf(body, "%s[", before);
    gw_json_add_numbers(body, (const double[]){box.west, box.south, box.east, box.north}, 4);
    gw_buffer_add_char(body, ']');
}

static bool include_feature(const gw_feature *feature, void *bounds)
{
    const gw_value shape = gw_feature_geometry(feature);
    gw_box box;
    if (shape.kind == GW_GEOMETRY && gw_geometry_bounds(&shape.geometry, &box))
        gw_box_include(bounds, &box);
    return true;
}

static gw_status add_extent(gw_http_request *request, const gw_schema *schema, gw_error *err)
{
    gw_view *view;
    gw_http_crs shown;
    gw_box own = {INFINITY, INFINITY, -INFINITY, -INFINITY}, box;
    gw_status status = gw_http_view(request, schema->name, GW_HTTP_NEWEST, &view, err);
    /* Clients would take the extent of the newest events for that of all. */
    if (status == GW_OK && !gw_view_basis(view).newest_only)
        status = gw_view_query(view, NULL, include_feature, &own, err);
    gw_http_release_views(request);
    if (status != GW_OK || own.west > own.east) return status;
    status = gw_http_parse_crs(request, "crs", NULL, schema, &shown, err);
    if (status == GW_OK) status = gw_transform_box(&schema->crs, &shown.crs, &own, &box, err);
    if (status != GW_OK) return status;
    gw_buffer *body = &request->body;
    add_box(body, "\"extent\":{\"spatial\":{\"bbox\":", box);
    if (shown.crs.geographic) gw_buffer_add_string(body, ",\"crs\":\"" GW_CRS84 "\"");
    if (!gw_crs_equals(&schema->crs, &shown.crs)) {
        bool is_north_first = false;
        status = gw_crs_is_north_first(&schema->crs, &is_north_first, err);
        add_box(body, ",\"storageCrsBbox\":",
                is_north_first ? (gw_box){own.south, own.west, own.north, own.east} : own);
    }
    gw_buffer_add_string(body, "}},");
    return status;
}

/* Any EPSG code is taken; these are the ones that a client may offer. */
static void add_systems(gw_buffer *body, const gw_schema *schema)
{
    const gw_http_crs own = {.crs = schema->crs};
    if (strcmp(own.crs.name, "local") == 0) {
        gw_buffer_add_string(body, "\"description\":\"Coordinates are metres on a local plan.\",");
        return;
    }
    gw_buffer_add_string(body, "\"crs\":[\"" GW_CRS84 "\",\"" GW_EPSG_URI "4326\",\"" GW_EPSG_URI
                               "3857\"");
    if (strcmp(own.crs.name, "EPSG:4326") != 0 && strcmp(own.crs.name, "EPSG:3857") != 0) {
        gw_buffer_add_string(body, ",\"");
        gw_buffer_add_crs_uri(body, &own);
        gw_buffer_add_char(body, '"');
    }
    gw_buffer_add_string(body, "],\"storageCrs\":\"");
    gw_buffer_add_crs_uri(body, &own);
    gw_buffer_add_string(body, "\",");
}

/* Whole even if the extent, whose failure it returns, is missing. */
static gw_status add_collection(gw_http_request *request, const gw_schema *schema, gw_error *err)
{
    /* GDAL learns geometry types and 64-bit integers only from XML Schema, but fetches that
     * without the login that it was opened with. */
    const gw_link for_gdal =
        request->token ? (gw_link){"describedBy", GW_SCHEMA_TYPE, .path = "/feature.json"}
                       : (gw_link){"describedBy", "application/xml", .path = "/feature.xsd"};
    const gw_link links[] = {{"self", GW_JSON_TYPE, .path = ""},
                             {"items", GW_GEOJSON_TYPE, .path = "/items"},
                             {GW_OGC_REL "schema", GW_SCHEMA_TYPE, .path = "/schema"},
                             {GW_OGC_REL "queryables", GW_SCHEMA_TYPE, .path = "/queryables"},
                             {GW_OGC_REL "sortables", GW_SCHEMA_TYPE, .path = "/sortables"},
                             for_gdal,
                             {"history", GW_GEOJSON_TYPE, .path = "/history"},
                             {"tiles", GW_JSON_TYPE, .path = "/tiles"},
                             {"stream", "text/event-stream", .path = "/stream"}};
    gw_buffer *body = &request->body;
    gw_json_add_after(body, "{\"id\":", schema->name);
    gw_json_add_after(body, ",\"title\":", schema->name);
    gw_buffer_add_string(body, ",\"itemType\":\"feature\",");
    if (!schema->layer_of)
        gw_buffer_add_string(body, "\"supportsNonAutogeneratedResourceIds\":true,");
    const gw_status status = add_extent(request, schema, err);
    add_systems(body, schema);
    /* The past has no stream. */
    gw_add_links(request, schema->name, links, GW_COUNT_OF(links) - gw_http_names_moment(request));
    gw_buffer_add_char(body, '}');
    return status;
}

static gw_status get_collection(gw_http_request *request, gw_error *err)
{
    gw_type *type;
    gw_http_refresh_types(request);
    const gw_status status = gw_http_type(request, NULL, &type, err);
    gw_http_respond(request, 200, GW_JSON_TYPE);
    return status == GW_OK ? add_collection(request, gw_type_schema(type), err) : status;
}

/* A type that cannot be read now, or at that time, does not hide the others. */
static bool list_collection(gw_type *type, void *ctx)
{
    gw_http_request *request = ctx;
    gw_json_separate(&request->body);
    gw_buffer_add_char(&request->body, '\n');
    add_collection(request, gw_type_schema(type), &(gw_error){0});
    return true;
}

static gw_status get_collections(gw_http_request *request, gw_error *err)
{
    gw_replay_options moment;
    gw_status status = gw_http_moment(request, &moment, err);
    if (status != GW_OK) return status;
    gw_buffer *body = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_add_string(body, "{\"collections\":[");
    status = gw_http_each_type(request, list_collection, request, err);
    gw_buffer_add_string(body, "\n],");
    gw_add_links(request, NULL, &(gw_link){"self", GW_JSON_TYPE, .path = "/collections"}, 1);
    gw_buffer_add_string(body, "}\n");
    return status;
}

const gw_http_module gw_http_catalog_routes = {
    .routes = (const gw_http_route[]){
        {"GET", "/", get_landing, GW_HTTP_PUBLIC, .is_quick = true},
        {"GET", "/conformance", get_conformance, GW_HTTP_READ, .is_quick = true},
        {"GET", "/collections", get_collections, .topics = GW_TOPIC_MOMENT},
        {"GET", "/collections/{type}", get_collection, .topics = GW_TOPIC_MOMENT},
        {0}}};
