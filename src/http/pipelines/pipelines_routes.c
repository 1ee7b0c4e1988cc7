/* Runs pipelines beside the server, and shows their state. Names and errors can tell of any type or
 * cluster, so only a token that may write every type sees them. A monitor sees the metrics. */
#include "http/pipelines/pipelines.h"

#include "base/arena.h"
#include "pipeline/engine.h"
#include "pipeline/objects/source.h"

#include <inttypes.h>

static const struct {
    const char *name, *help;
    size_t offset;
} COUNTERS[] = {
    {"read", "Records taken from the source.", offsetof(gw_pipeline_info, read)},
    {"written", "Records that every sink has taken.", offsetof(gw_pipeline_info, written)},
    {"filtered", "Records that a stage left out.", offsetof(gw_pipeline_info, filtered)},
    {"failed", "Bad records.", offsetof(gw_pipeline_info, failed)},
    {"late", "Records too late for their windows.", offsetof(gw_pipeline_info, late)},
    {"checkpoints", "Times that the position was saved.", offsetof(gw_pipeline_info, checkpoints)},
};

static uint64_t counter_of(const gw_pipeline_info *info, size_t index)
{
    uint64_t count;
    memcpy(&count, (const char *)info + COUNTERS[index].offset, sizeof count);
    return count;
}

static void add_time(gw_buffer *out, const char *name, int64_t time_ms)
{
    char text[GW_TIME_TEXT_SIZE];
    if (time_ms) gw_buffer_printf(out, ",\"%s\":\"%s\"", name, gw_time_format(time_ms, text));
}

/* Its counts and times tell of all that it reads, as those of a type's records do. */
static bool may_count(const gw_http_request *request, const gw_pipeline *pipeline)
{
    return gw_http_has_role(request, "monitor") ||
           gw_pipeline_is_open_to(pipeline, gw_http_store(request));
}

static void add_text(gw_buffer *out, const char *before, const char *text, bool is_open)
{
    gw_json_add_message(out, before,
                        is_open ? text : "it may tell of labelled features: see the server's log");
}

/* An outage counts as one. */
static size_t count_faults(gw_pipeline *pipeline)
{
    size_t count = 0;
    for (gw_pipeline_fault fault; gw_pipeline_get_fault(pipeline, count, &fault);)
        count++;
    return count + (gw_pipeline_describe(pipeline).state == GW_PIPELINE_RETRYING);
}

/* Why a record was refused stays in the log: it quotes the record, which may carry a label. So may
 * the error that stopped the pipeline, and its faults. */
static void add_pipeline(gw_buffer *out, const gw_http_request *request, gw_pipeline *pipeline)
{
    const gw_pipeline_info info = gw_pipeline_describe(pipeline);
    const bool shows_counts = may_count(request, pipeline);
    gw_json_separate(out);
    gw_json_add_after(out, "{\"name\":", info.name);
    gw_buffer_printf(out, ",\"state\":\"%s\",\"partitions\":%d", gw_pipeline_state_name(info.state),
                     info.partitions);
    for (size_t i = 0; shows_counts && i < GW_COUNT_OF(COUNTERS); i++)
        gw_buffer_printf(out, ",\"%s\":%" PRIu64, COUNTERS[i].name, counter_of(&info, i));
    add_time(out, "started", info.started_ms);
    if (shows_counts) add_time(out, "last_read", info.last_read_ms);
    const bool is_open = gw_pipeline_is_open_to(pipeline, gw_http_store(request));
    if (info.error.status != GW_OK) add_text(out, ",\"error\":", info.error.message, is_open);
    gw_buffer_add_string(out, ",\"faults\":[");
    gw_pipeline_fault fault;
    for (size_t i = 0; gw_pipeline_get_fault(pipeline, i, &fault); i++) {
        gw_json_add_message(out, i ? ",{\"name\":" : "{\"name\":", is_open ? fault.name : "hidden");
        add_text(out, ",\"message\":", fault.message, is_open);
        if (shows_counts) add_time(out, "since", fault.since_ms);
        gw_buffer_add_char(out, '}');
    }
    gw_buffer_add_string(out, "]}");
}

static gw_status list_pipelines(gw_http_request *request, gw_error *err)
{
    const gw_pipelines *pipelines = &((const gw_hosted *)request->state)->pipelines;
    gw_buffer *out = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_add_string(out, "{\"pipelines\":[");
    for (size_t i = 0; i < pipelines->count; i++)
        add_pipeline(out, request, pipelines->items[i]);
    gw_buffer_add_string(out, "]}");
    return gw_http_refuse_unread(request, err);
}

static gw_status show_pipeline(gw_http_request *request, gw_error *err)
{
    const gw_pipelines *pipelines = &((const gw_hosted *)request->state)->pipelines;
    const char *name = gw_http_path_value(request, "name");
    for (size_t i = 0; i < pipelines->count; i++) {
        if (strcmp(gw_pipeline_describe(pipelines->items[i]).name, name) != 0) continue;
        add_pipeline(gw_http_respond(request, 200, GW_JSON_TYPE), request, pipelines->items[i]);
        return gw_http_refuse_unread(request, err);
    }
    return gw_fail(err, GW_ERR_NOT_FOUND, "there is no pipeline '%s'", name);
}

static void add_metrics(void *state, gw_http_request *request, gw_buffer *text)
{
    const gw_pipelines *pipelines = &((const gw_hosted *)state)->pipelines;
    const bool may_see =
        gw_http_has_role(request, "monitor") || gw_http_may(request, GW_HTTP_WRITE, NULL);
    if (!pipelines->count || !may_see) return;
    for (size_t i = 0; i < GW_COUNT_OF(COUNTERS); i++) {
        char name[64];
        snprintf(name, sizeof name, "geowake_pipeline_%s_total", COUNTERS[i].name);
        gw_metric_begin(text, name, COUNTERS[i].help);
        for (size_t j = 0; j < pipelines->count; j++) {
            const gw_pipeline_info info = gw_pipeline_describe(pipelines->items[j]);
            if (may_count(request, pipelines->items[j]))
                gw_metric_add(text, name, "pipeline", info.name, (double)counter_of(&info, i));
        }
    }
    static const char *const gauges[][2] = {
        {"geowake_pipeline_running", "1 while it reads its source."},
        {"geowake_pipeline_broken", "1 once it has failed."},
        {"geowake_pipeline_faults", "Failing sinks, lost records, an outage and the like."}};
    for (size_t i = 0; i < GW_COUNT_OF(gauges); i++) {
        gw_metric_begin(text, gauges[i][0], gauges[i][1]);
        for (size_t j = 0; j < pipelines->count; j++) {
            const gw_pipeline_info info = gw_pipeline_describe(pipelines->items[j]);
            const double values[] = {info.state == GW_PIPELINE_RUNNING,
                                     info.state == GW_PIPELINE_FAILED,
                                     (double)count_faults(pipelines->items[j])};
            gw_metric_add(text, gauges[i][0], "pipeline", info.name, values[i]);
        }
    }
}

/* A restart may cure a pipeline that has failed. It would not cure a webhook that is down. */
static gw_status check_ready(void *state, size_t *faults, gw_error *err)
{
    const gw_pipelines *pipelines = &((const gw_hosted *)state)->pipelines;
    for (size_t i = 0; i < pipelines->count; i++) {
        if (gw_pipeline_describe(pipelines->items[i]).state == GW_PIPELINE_FAILED)
            return gw_fail(err, GW_ERR_UNAVAILABLE, "a pipeline has failed: see /pipelines");
        *faults += count_faults(pipelines->items[i]);
    }
    return GW_OK;
}

static void stop_pipelines(void *state)
{
    const gw_pipelines *pipelines = &((const gw_hosted *)state)->pipelines;
    for (size_t i = 0; i < pipelines->count; i++)
        gw_pipeline_stop(pipelines->items[i]);
}

static void close_pipelines(void *state)
{
    gw_pipelines_free(&((gw_hosted *)state)->pipelines);
}

static gw_status open_pipelines(gw_server *server, void *state, gw_error *err)
{
    const gw_server_options *options = &server->settings;
    gw_hosted *hosted = state;
    gw_pipelines *pipelines = &hosted->pipelines;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < options->pipeline_file_count; i++)
        status = gw_pipelines_load(options->pipeline_files[i], pipelines, err);
    hosted->views = gw_arena_alloc(server->arena, pipelines->count * sizeof *hosted->views);
    if (!hosted->views) return gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < pipelines->count; i++) {
        gw_object_view *view = &hosted->views[hosted->view_count];
        status = gw_object_view_copy(pipelines->items[i], server->arena, view, err);
        hosted->view_count += view->name != NULL;
    }
    for (size_t i = 0; status == GW_OK && i < pipelines->count; i++)
        status = gw_pipeline_start(pipelines->items[i], server->store, err);
    return status;
}

const gw_http_module gw_http_pipelines_routes = {
    .routes =
        (const gw_http_route[]){
            {"GET", "/pipelines", list_pipelines, .access = GW_HTTP_WRITE},
            {"GET", "/pipelines/{name}", show_pipeline, .access = GW_HTTP_WRITE},
            {"GET", "/views", gw_http_list_object_views, .access = GW_HTTP_READ},
            {"GET", "/views/{name}", gw_http_show_object_view, .access = GW_HTTP_READ},
            {0}},
    .state_size = sizeof(gw_hosted),
    .open = open_pipelines,
    .stop = stop_pipelines,
    .close = close_pipelines,
    .add_metrics = add_metrics,
    .check_ready = check_ready,
};
