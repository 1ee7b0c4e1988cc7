/* The features on the map page: where they are, where they have been, and their attributes. */
#include "base/hash.h"
#include "base/json.h"
#include "geo/geometry.h"
#include "http/map/map_frame.h"

#include <geowake/history.h>

#include <inttypes.h>

enum { MOST_FIXES = 200000, MOST_ROWS = 1000, MOST_VALUE_BYTES = 1000 };

gw_status gw_map_changed_view(gw_http_request *request, gw_view **changed, gw_error *err)
{
    gw_view *live = NULL;
    const char *held = gw_http_parameter(request, "held");
    const gw_status status = gw_http_view(request, NULL, GW_HTTP_UNQUERIED, &live, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_view_schema(live);
    const gw_view_info info = gw_view_describe(live);
    /* Features expire, and events pass the retention, with no record to tell of it. */
    const int64_t parts[] = {(int64_t)info.records, info.log_time_ms, schema->revision,
                             schema->of_events ? (int64_t)gw_view_size(live) : 0,
                             schema->expiry_ms ? gw_now_ms() / 1000 : 0};
    char revision[17];
    snprintf(revision, sizeof revision, "%" PRIx64, gw_hash(parts, sizeof parts, (uintptr_t)live));
    gw_http_add_header(request, "Map-Revision", revision);
    if (held && strcmp(held, revision) == 0)
        gw_http_respond(request, 204, NULL);
    else
        *changed = live;
    return GW_OK;
}

static gw_status read_real(gw_http_request *request, const char *name, double least, double *real,
                           gw_error *err)
{
    const char *text = gw_http_parameter(request, name);
    if (text && gw_real_parse(gw_text_of(text), real) && *real >= least && *real <= GW_PLANE_LIMIT)
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s must be a number from %g to %g", name, least,
                   GW_PLANE_LIMIT);
}

static gw_status read_canvas(gw_http_request *request, const gw_schema *schema, gw_canvas *canvas,
                             gw_error *err)
{
    *canvas = (gw_canvas){.width = 1, .height = 1};
    gw_canvas_set_crs(canvas, &schema->crs);
    gw_status status = read_real(request, "left", -GW_PLANE_LIMIT, &canvas->left, err);
    if (status == GW_OK) status = read_real(request, "top", -GW_PLANE_LIMIT, &canvas->top, err);
    if (status == GW_OK) status = read_real(request, "resolution", 1e-6, &canvas->resolution, err);
    if (status == GW_OK)
        status = gw_http_integer(request, "width", 1, GW_CANVAS_MAX_SIDE, &canvas->width, err);
    if (status == GW_OK)
        status = gw_http_integer(request, "height", 1, GW_CANVAS_MAX_SIDE, &canvas->height, err);
    return status;
}

static gw_status read_attribute(gw_http_request *request, const char *parameter,
                                const gw_schema *schema, int *index, gw_error *err)
{
    const char *name = gw_http_parameter(request, parameter);
    *index = -1;
    return name ? gw_schema_find(schema, name, index, err) : GW_OK;
}

/* The view and query of the usual parameters, cut down to the `latest` events if that is given. */
static gw_status read_query(gw_http_request *request, gw_view **view, gw_query *query,
                            gw_error *err)
{
    int64_t latest = 0;
    gw_status status = gw_http_integer(request, "latest", 1, MOST_ROWS, &latest, err);
    if (status == GW_OK) status = gw_http_view(request, NULL, GW_HTTP_NEWEST, view, err);
    if (status == GW_OK) status = gw_http_query(request, gw_view_schema(*view), query, err);
    query->sort = latest ? "-time" : NULL;
    query->limit = (size_t)latest;
    return status;
}

static gw_status send_positions(gw_http_request *request, gw_view *live, gw_error *err)
{
    const gw_schema *schema = gw_view_schema(live);
    gw_map_frame frame = {.has_circles = gw_http_parameter(request, "circles") != NULL};
    gw_view *view = NULL;
    gw_query query;
    gw_status status = read_canvas(request, schema, &frame.canvas, err);
    if (status == GW_OK)
        status = read_attribute(request, "colour", schema, &frame.colours.index, err);
    if (status == GW_OK) status = read_attribute(request, "label", schema, &frame.label_index, err);
    if (status == GW_OK) status = read_query(request, &view, &query, err);
    if (status == GW_OK) status = gw_view_query(view, &query, gw_map_frame_add, &frame, err);
    if (status == GW_OK) status = gw_map_frame_write(&frame, &request->body, err);
    gw_map_frame_free(&frame);
    return status;
}

typedef struct {
    gw_canvas canvas;
    gw_buffer fixes;
    size_t seen;
} wake_job;

static bool add_fix(const gw_feature *feature, void *ctx)
{
    wake_job *job = ctx;
    gw_point at;
    if (gw_canvas_place_middle(&job->canvas, feature, &at)) {
        const struct {
            float x, y;
            uint32_t key;
        } fix = {(float)at.x, (float)at.y, gw_map_key(feature)};
        gw_buffer_add(&job->fixes, &fix, sizeof fix);
    }
    return ++job->seen <= MOST_FIXES;
}

/* Where every feature, or the one with `id`, has been: in order of time, and none if too many. */
static gw_status send_wakes(gw_http_request *request, gw_view *live, gw_error *err)
{
    wake_job job = {0};
    gw_type *type = NULL;
    gw_history_query query = {.id = gw_http_parameter(request, "id"), .corrected = true};
    gw_status status = read_canvas(request, gw_view_schema(live), &job.canvas, err);
    if (status == GW_OK) status = gw_http_read_options(request, gw_view_schema(live), err);
    query.from_ms = gw_question_integer(&request->question, GW_OPTION_FROM);
    query.to_ms = gw_question_integer(&request->question, GW_OPTION_TO);
    if (status == GW_OK) status = gw_http_type(request, NULL, &type, err);
    if (status != GW_OK) return status;
    const int64_t earliest_ms = gw_view_describe(live).earliest_ms;
    if (query.from_ms && *query.from_ms < earliest_ms) query.from_ms = &earliest_ms;

    gw_basis basis = {0};
    query.basis = &basis;
    status = gw_type_history(type, &query, add_fix, &job, err);
    gw_basis_include(gw_http_basis(request), basis);
    GW_SCOPED(gw_buffer_free) gw_buffer head = {0};
    gw_buffer *body = &request->body;
    gw_buffer_printf(&head, "{\"tooMany\":%s}", job.seen > MOST_FIXES ? "true" : "false");
    gw_map_add_head(body, &head);
    if (job.seen <= MOST_FIXES) gw_buffer_add(body, job.fixes.data, job.fixes.size);
    if (status == GW_OK) status = gw_buffer_status(&job.fixes, err);
    gw_buffer_free(&job.fixes);
    return status;
}

typedef struct {
    gw_canvas canvas;
    gw_buffer *json, scratch;
    int64_t key; /* -1 for any. */
    size_t count;
} row_job;

static bool add_row(const gw_feature *feature, void *ctx)
{
    row_job *job = ctx;
    gw_buffer *json = job->json;
    if (job->key >= 0 && gw_map_key(feature) != job->key) return true;
    gw_json_add_after(json, job->count ? ",{\"id\":" : "{\"id\":", gw_feature_id(feature));
    gw_buffer_printf(json, ",\"key\":%" PRIu32 ",\"time\":%" PRId64 ",", gw_map_key(feature),
                     gw_feature_time(feature));
    gw_point at;
    if (gw_canvas_place_middle(&job->canvas, feature, &at)) {
        gw_buffer_add_string(json, "\"point\":");
        gw_json_add_numbers(json, (const double[]){at.x, -at.y}, 2);
        gw_buffer_add_char(json, ',');
    }
    gw_buffer_add_string(json, "\"values\":[");
    for (size_t i = 0; i < gw_feature_schema(feature)->attribute_count; i++) {
        const gw_value value = gw_feature_get(feature, (int)i);
        if (i) gw_buffer_add_char(json, ',');
        if (value.kind == GW_NULL)
            gw_buffer_add_string(json, "null");
        else
            gw_json_add_string(
                json, gw_map_text(&value,
                                  value.kind == GW_GEOMETRY ? GW_MAP_LABEL_BYTES : MOST_VALUE_BYTES,
                                  &job->scratch));
    }
    gw_buffer_add_string(json, "]}");
    return ++job->count < MOST_ROWS;
}

/* Features with their attributes as text, since a JavaScript number cannot hold every Long. */
static gw_status send_rows(gw_http_request *request, gw_view *live, gw_error *err)
{
    row_job job = {.canvas.resolution = 1, .json = &request->body, .key = -1};
    gw_canvas_set_crs(&job.canvas, &gw_view_schema(live)->crs);
    const char *id = gw_http_parameter(request, "id");
    gw_view *view = NULL;
    gw_query query;
    gw_status status = gw_http_integer(request, "key", 0, UINT32_MAX, &job.key, err);
    if (status == GW_OK) status = read_query(request, &view, &query, err);
    query.id = id;
    gw_buffer_add_char(job.json, '[');
    if (status == GW_OK) status = gw_view_query(view, &query, add_row, &job, err);
    gw_buffer_add_char(job.json, ']');
    gw_buffer_free(&job.scratch);
    return status;
}

enum { POSITIONS, WAKES, ROWS };

static gw_status get_feed(gw_http_request *request, gw_error *err)
{
    gw_view *live = NULL;
    const gw_status status = gw_map_changed_view(request, &live, err);
    if (!live) return status;
    const int feed = request->route->variant;
    gw_http_respond(request, 200, feed == ROWS ? GW_JSON_TYPE : "application/octet-stream");
    return (feed == POSITIONS ? send_positions
            : feed == WAKES   ? send_wakes
                              : send_rows)(request, live, err);
}

const gw_http_module gw_http_map_feed_routes = {
    .routes =
        (const gw_http_route[]){
            {"GET", "/map/layers/{type}/positions", get_feed, .variant = POSITIONS,
             .is_quiet = true, .topics = GW_HTTP_CHOICE},
            {"GET", "/map/layers/{type}/wakes", get_feed, .variant = WAKES, .is_quiet = true,
             .topics = GW_TOPIC_SPAN},
            {"GET", "/map/layers/{type}/rows", get_feed, .variant = ROWS, .is_quiet = true,
             .topics = GW_HTTP_CHOICE & ~GW_TOPIC_IDS},
            {0},
        },
};
