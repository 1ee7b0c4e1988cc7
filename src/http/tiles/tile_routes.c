/* Vector tiles, and the TileJSON that describes them. */
#include "base/json.h"
#include "base/text.h"
#include "filter/order.h"
#include "http/features/links.h"
#include "http/tiles/tile.h"

#include <inttypes.h>

/* What a client needs to ask for; it stretches those tiles to zoom in further. */
enum { DESCRIBED_ZOOM = 22 };

static gw_status read_number(gw_text text, const char *name, int64_t most, int64_t *number,
                             gw_error *err)
{
    if (gw_integer_parse(text, number) && *number >= 0 && *number <= most) return GW_OK;
    return gw_fail(err, GW_ERR_NOT_FOUND, "no such tile: %s is '%.*s', expected 0 to %" PRId64,
                   name, GW_QUOTED(text), most);
}

static gw_status read_place(gw_http_request *request, gw_tile_order *order, gw_error *err)
{
    gw_text row = gw_text_of(gw_http_path_value(request, "y"));
    const char *ending = strchr(row.data, '.');
    if (ending && (strcmp(ending, ".mvt") == 0 || strcmp(ending, ".pbf") == 0))
        row.size = (size_t)(ending - row.data);
    int64_t zoom = 0;
    gw_status status = read_number(gw_text_of(gw_http_path_value(request, "z")), "z",
                                   GW_TILE_MAX_ZOOM, &zoom, err);
    if (status != GW_OK) return status;
    order->zoom = (int)zoom;
    const int64_t last = (INT64_C(1) << zoom) - 1;
    status =
        read_number(gw_text_of(gw_http_path_value(request, "x")), "x", last, &order->column, err);
    return status == GW_OK ? read_number(row, "y", last, &order->row, err) : status;
}

static gw_status read_order(gw_http_request *request, gw_view **view, gw_tile_order *order,
                            gw_error *err)
{
    int64_t limit = GW_TILE_DEFAULT_LIMIT;
    gw_status status = gw_http_integer(request, "limit", 0, GW_TILE_MAX_LIMIT, &limit, err);
    order->limit = (size_t)limit;
    if (status == GW_OK) status = gw_http_view(request, NULL, GW_HTTP_WHOLE, view, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_view_schema(*view);
    if (schema->geometry_index >= 0 && gw_http_is_unasked(request, "bbox"))
        return gw_fail(err, GW_ERR_INVALID,
                       "a tile has a box of its own: put BBOX(%s, ...) in the filter instead",
                       schema->attributes[schema->geometry_index].name);
    status = gw_http_query(request, schema, &order->query, err);
    const char *columns = request->question.of[GW_OPTION_COLUMNS].text;
    if (status == GW_OK)
        status = gw_tile_fields_of(schema, columns, request->arena, &order->fields, err);
    return status == GW_OK ? gw_http_refuse_unread(request, err) : status;
}

static gw_status get_tile(gw_http_request *request, gw_error *err)
{
    gw_view *view = NULL;
    gw_tile_order order = {0};
    bool is_summary = false;
    gw_status status = read_place(request, &order, err);
    if (status == GW_OK) status = read_order(request, &view, &order, err);
    if (status == GW_OK) status = gw_tile_make(view, &order, &request->body, &is_summary, err);
    if (status != GW_OK) return status;
    gw_http_respond(request, 200, "application/vnd.mapbox-vector-tile");
    gw_http_add_header(request, "Geowake-Tile", is_summary ? "summary" : "features");
    return GW_OK;
}

static const char *field_type(const gw_schema *schema, int attribute)
{
    const gw_kind kind = attribute < 0 ? GW_STRING : schema->attributes[attribute].kind;
    return gw_family(kind) == GW_DOUBLE ? "Number" : kind == GW_BOOLEAN ? "Boolean" : "String";
}

static void add_layers(gw_buffer *json, const gw_schema *schema, const gw_tile_fields *fields)
{
    gw_json_add_after(json, ",\"vector_layers\":[{\"id\":", schema->name);
    gw_buffer_add_string(json, ",\"fields\":{");
    for (size_t i = 0; i < fields->count; i++) {
        gw_json_add_after(json, i ? "," : "", fields->names[i]);
        gw_buffer_printf(json, ":\"%s\"", field_type(schema, fields->attributes[i]));
    }
    gw_json_add_after(json, "}},{\"id\":", schema->name);
    json->size -= !json->failed; /* The name goes on. */
    gw_buffer_add_string(json, GW_TILE_SUMMARY_SUFFIX
                         "\",\"description\":\"Counts, in a tile with too many features to list\","
                         "\"fields\":{\"count\":\"Number\"}}]");
}

/* It has no `bounds`, as clients would then not look where features move to. */
static gw_status get_tile_json(gw_http_request *request, gw_error *err)
{
    gw_view *view = NULL;
    gw_tile_order order = {0};
    gw_status status = read_order(request, &view, &order, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_view_schema(view);
    gw_buffer *json = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_printf(json, "{\"tilejson\":\"3.0.0\",\"minzoom\":0,\"maxzoom\":%d", DESCRIBED_ZOOM);
    gw_json_add_after(json, ",\"name\":", schema->name);
    gw_buffer_add_string(json, ",\"tiles\":[\"");
    gw_add_url(json, request, &(gw_link){.path = "/tiles/{z}/{x}/{y}", .collection = schema->name});
    gw_http_add_parameters(request, NULL, json);
    gw_buffer_add_string(json, "\"]");
    add_layers(json, schema, &order.fields);
    gw_buffer_add_string(json, "}\n");
    return GW_OK;
}

enum { TOPICS = GW_TOPIC_MOMENT | (GW_HTTP_CHOICE & ~GW_TOPIC_BOX) | GW_TOPIC_COLUMNS };

const gw_http_module gw_http_tile_routes = {
    .routes = (const gw_http_route[]){
        {"GET", "/collections/{type}/tiles", get_tile_json, .topics = TOPICS},
        {"GET", "/collections/{type}/tiles/{z}/{x}/{y}", get_tile, .topics = TOPICS},
        {0}}};
