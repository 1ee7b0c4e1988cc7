/* The layers of the map page: which there are, how busy each has been, and where it lies. */
#include "base/json.h"
#include "fence/definition.h"
#include "geo/geometry.h"
#include "geo/transform.h"
#include "http/map/map_frame.h"

#include <geowake/query.h>

#include <inttypes.h>

enum { MOST_SLICES = 1000, MOST_FENCES_CHECKED = 20000, MOST_TYPES = 256 };

/* The type that the page offers to make for a first fence. */
#define FENCES "fences"

static void add_box(gw_buffer *json, const gw_box *box)
{
    if (box)
        gw_json_add_numbers(json, (const double[]){box->west, box->south, box->east, box->north},
                            4);
    else
        gw_buffer_add_string(json, "null");
}

static bool add_layer(gw_type *type, void *ctx)
{
    gw_http_request *request = ctx;
    const gw_schema *schema = gw_type_schema(type);
    const gw_attribute *attributes = schema->attributes;
    gw_buffer *json = &request->body;
    if (schema->geometry_index < 0) return true;
    const bool is_writable = !schema->layer_of && gw_http_may(request, GW_HTTP_WRITE, schema->name);
    gw_json_separate(json);
    gw_json_add_after(json, "{\"name\":", schema->name);
    gw_json_add_after(json, ",\"crs\":", schema->crs.name);
    gw_json_add_after(json, ",\"geometry\":", attributes[schema->geometry_index].type_name);
    gw_json_add_after(json, ",\"timeAttribute\":",
                      schema->time_index >= 0 ? attributes[schema->time_index].name : "");
    gw_buffer_printf(json, ",\"writable\":%s,\"attributes\":[", is_writable ? "true" : "false");
    for (size_t i = 0; i < schema->attribute_count; i++) {
        gw_json_add_after(json, i ? ",{\"name\":" : "{\"name\":", attributes[i].name);
        gw_json_add_after(json, ",\"type\":", attributes[i].type_name);
        gw_buffer_add_char(json, '}');
    }
    gw_buffer_add_string(json, "]}");
    return true;
}

static gw_status get_layers(gw_http_request *request, gw_error *err)
{
    static const gw_server_options no_background;
    const gw_server_options *options = gw_http_require_reader(request, NULL) == GW_OK
                                           ? &request->server->settings
                                           : &no_background;
    gw_buffer *json = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_printf(json, "{\"now\":%" PRId64, gw_now_ms());
    gw_json_add_after(json, ",\"tiles\":", options->tiles_url ? options->tiles_url : "");
    gw_json_add_after(json, ",\"credit\":", options->tiles_credit ? options->tiles_credit : "");
    const bool may_make =
        gw_http_may(request, GW_HTTP_WRITE, FENCES) && gw_http_may(request, GW_HTTP_READ, FENCES);
    gw_json_add_after(json, ",\"newFences\":", may_make ? FENCES : "");
    gw_buffer_add_string(json, ",\"floorPlan\":");
    add_box(json, options->floor_plan ? options->floor_plan_bounds : NULL);
    gw_buffer_add_string(json, ",\"layers\":[");
    const gw_status status = gw_http_each_type(request, add_layer, request, err);
    gw_buffer_add_string(json, "]}");
    return status;
}

static gw_status add_activity(gw_http_request *request, gw_buffer *json, gw_error *err)
{
    double counts[MOST_SLICES] = {0};
    gw_activity activity = {.step_ms = 1000, .counts = counts};
    int64_t slices = 0;
    gw_type *type = NULL;
    gw_status status = gw_http_integer(request, "slices", 0, MOST_SLICES, &slices, err);
    if (status == GW_OK)
        status =
            gw_http_integer(request, "start", -GW_TIME_MAX, GW_TIME_MAX, &activity.from_ms, err);
    if (status == GW_OK)
        status = gw_http_integer(request, "step", 1, GW_TIME_MAX, &activity.step_ms, err);
    if (status == GW_OK) status = gw_http_type(request, NULL, &type, err);
    if (status != GW_OK) return status;
    activity.slices = (size_t)slices;
    status = gw_type_activity(type, &activity, err);
    if (status != GW_OK) return status;

    if (activity.first_ms <= activity.last_ms)
        gw_buffer_printf(json, "\"first\":%" PRId64 ",\"last\":%" PRId64 ",", activity.first_ms,
                         activity.last_ms);
    gw_buffer_printf(json, "\"total\":%.0f,\"estimated\":%s,\"counts\":[", activity.total,
                     activity.is_estimate ? "true" : "false");
    for (size_t i = 0; i < activity.slices; i++)
        gw_buffer_printf(json, "%s%.0f", i ? "," : "", counts[i]);
    gw_buffer_add_string(json, "],");
    return GW_OK;
}

typedef struct {
    const gw_schema *fences, *others[MOST_TYPES];
    size_t count, faults;
    gw_error first;
} fence_check;

static bool add_other(gw_type *type, void *ctx)
{
    fence_check *check = ctx;
    const gw_schema *schema = gw_type_schema(type);
    if (schema->geometry_index >= 0 && strcmp(schema->name, check->fences->name) != 0)
        check->others[check->count++] = schema;
    if (check->count < MOST_TYPES) return true;
    check->count = 0; /* A filter may suit one that is left out. */
    return false;
}

static bool check_fence(const gw_feature *fence, void *ctx)
{
    fence_check *check = ctx;
    gw_error why;
    if (gw_fence_check_rules(fence, check->others, check->count, &why) == GW_ERR_INVALID &&
        check->faults++ == 0)
        gw_error_set(&check->first, GW_ERR_INVALID, "Fence %s is not used: %s",
                     gw_feature_id(fence), why.message);
    return true;
}

/* A run may be in any process, so the fences are checked here, against the types of this reader. */
static gw_status add_faults(gw_http_request *request, gw_view *live, gw_buffer *json, gw_error *err)
{
    static const char *const rules[] = {"radius", "hold",      "margin", "dwell",
                                        "filter", "direction", NULL};
    fence_check check = {.fences = gw_view_schema(live)};
    if (!gw_fence_schema_has(check.fences, rules)) return GW_OK;
    gw_status status = gw_http_each_type(request, add_other, &check, err);
    if (status == GW_OK)
        status = gw_view_query(live, &(gw_query){.limit = MOST_FENCES_CHECKED}, check_fence, &check,
                               err);
    gw_buffer_printf(json, "\"faults\":%zu", check.faults);
    gw_json_add_message(json, ",\"fault\":", check.first.message);
    gw_buffer_add_char(json, ',');
    return status;
}

/* How many features there are now, and how many changes each slice of time had. */
static gw_status get_summary(gw_http_request *request, gw_error *err)
{
    gw_view *live = NULL;
    gw_status status = gw_map_changed_view(request, &live, err);
    if (!live) return status;
    gw_buffer *json = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_add_char(json, '{');
    uint64_t count = 0;
    status = add_activity(request, json, err);
    if (status == GW_OK) status = gw_http_view(request, NULL, GW_HTTP_LIVE, &live, err);
    if (status == GW_OK && gw_http_parameter(request, "fences"))
        status = add_faults(request, live, json, err);
    if (status == GW_OK) status = gw_view_count(live, NULL, &count, err);
    gw_buffer_printf(json, "\"features\":%" PRIu64 "}", count);
    return status;
}

static bool include_feature(const gw_feature *feature, void *extent)
{
    const gw_value value = gw_feature_geometry(feature);
    if (value.kind == GW_GEOMETRY) gw_extent_add(extent, &value.geometry);
    return true;
}

/* In longitude and latitude, unless the type is `local`. */
static gw_status get_bounds(gw_http_request *request, gw_error *err)
{
    gw_view *view = NULL;
    gw_extent extent = GW_NO_EXTENT;
    gw_status status = gw_http_view(request, NULL, GW_HTTP_NEWEST, &view, err);
    if (status == GW_OK) status = gw_view_query(view, NULL, include_feature, &extent, err);
    if (status != GW_OK) return status;
    gw_canvas canvas;
    gw_canvas_set_crs(&canvas, &gw_view_schema(view)->crs);
    gw_box own, lon_lat;
    const gw_box *bounds = gw_extent_box(&extent, &canvas.crs, &own) ? &own : NULL;
    if (bounds && canvas.needs_transform) {
        status = gw_transform_box(&canvas.crs, &canvas.lon_lat, bounds, &lon_lat, err);
        bounds = &lon_lat;
    }
    if (status == GW_OK) add_box(gw_http_respond(request, 200, GW_JSON_TYPE), bounds);
    return status;
}

static gw_status put_fence_type(gw_http_request *request, gw_error *err)
{
    const gw_type_options options = {.name = gw_http_path_value(request, "type"),
                                     .spec = "name:String,*geom:Geometry",
                                     .crs = gw_http_parameter(request, "crs")};
    gw_type *type;
    gw_http_respond(request, 204, NULL);
    return gw_store_ensure_type(gw_http_store(request), &options, &type, err);
}

const gw_http_module gw_http_map_layer_routes = {
    .routes =
        (const gw_http_route[]){
            {"GET", "/map/layers", get_layers, .is_quiet = true},
            {"GET", "/map/layers/{type}", get_summary, .is_quiet = true},
            {"PUT", "/map/layers/{type}", put_fence_type, .access = GW_HTTP_MANAGE},
            {"GET", "/map/layers/{type}/bounds", get_bounds, .is_quiet = true},
            {0},
        },
};
