/* Runs pipelines beside the server, and shows their state. Names and errors can tell of any type or
 * cluster, so only a token that may write every type sees them. A monitor sees the metrics. */
#include "http/pipelines/pipelines.h"

#include "base/arena.h"
#include "base/text.h"
#include "pipeline/engine.h"
#include "pipeline/objects/source.h"

#include <inttypes.h>
#include <stdlib.h>

extern const gw_http_module gw_http_pipelines_routes;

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

const gw_hosted *gw_http_hosted(const gw_http_request *request)
{
    return gw_server_state(gw_http_server(request), &gw_http_pipelines_routes);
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

static void add_text(gw_buffer *out, const char *start, const char *text, bool is_open)
{
    gw_text shown =
        gw_text_of(is_open ? text : "it may tell of labelled features: see the server's log");
    while (!gw_utf8_valid(shown)) /* It may have been cut inside a character. */
        shown.size--;
    gw_buffer_add_string(out, start);
    gw_json_add_string(out, shown);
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
    gw_buffer_add_string(out, "{\"name\":");
    gw_json_add_string(out, gw_text_of(info.name));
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
        add_text(out, i ? ",{\"name\":" : "{\"name\":", is_open ? fault.name : "hidden", true);
        add_text(out, ",\"message\":", fault.message, is_open);
        if (shows_counts) add_time(out, "since", fault.since_ms);
        gw_buffer_add_char(out, '}');
    }
    gw_buffer_add_string(out, "]}");
}

static gw_status list_pipelines(gw_http_request *request, gw_error *err)
{
    const gw_pipelines *pipelines = &gw_http_hosted(request)->pipelines;
    gw_buffer *out = gw_http_body(request);
    gw_http_respond(request, 200, "application/json");
    gw_buffer_add_string(out, "{\"pipelines\":[");
    for (size_t i = 0; i < pipelines->count; i++) {
        if (i) gw_buffer_add_char(out, ',');
        add_pipeline(out, request, pipelines->items[i]);
    }
    gw_buffer_add_string(out, "]}");
    return gw_http_refuse_unread(request, err);
}

static gw_status show_pipeline(gw_http_request *request, gw_error *err)
{
    const gw_pipelines *pipelines = &gw_http_hosted(request)->pipelines;
    const char *name = gw_http_path_value(request, "name");
    for (size_t i = 0; i < pipelines->count; i++) {
        if (strcmp(gw_pipeline_describe(pipelines->items[i]).name, name) != 0) continue;
        gw_http_respond(request, 200, "application/json");
        add_pipeline(gw_http_body(request), request, pipelines->items[i]);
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
        gw_metric_begin(text, name, "counter", COUNTERS[i].help);
        for (size_t j = 0; j < pipelines->count; j++) {
            const gw_pipeline_info info = gw_pipeline_describe(pipelines->items[j]);
            if (may_count(request, pipelines->items[j]))
                gw_metric_add(text, name, "pipeline", info.name, (double)counter_of(&info, i));
        }
    }
    static const struct {
        const char *name, *help;
        gw_pipeline_state state;
    } gauges[] = {
        {"geowake_pipeline_running", "1 while it reads its source.", GW_PIPELINE_RUNNING},
        {"geowake_pipeline_broken", "1 once it has failed.", GW_PIPELINE_FAILED},
    };
    for (size_t i = 0; i < GW_COUNT_OF(gauges); i++) {
        gw_metric_begin(text, gauges[i].name, "gauge", gauges[i].help);
        for (size_t j = 0; j < pipelines->count; j++) {
            const gw_pipeline_info info = gw_pipeline_describe(pipelines->items[j]);
            gw_metric_add(text, gauges[i].name, "pipeline", info.name,
                          info.state == gauges[i].state);
        }
    }
    const char *name = "geowake_pipeline_faults";
    gw_metric_begin(text, name, "gauge", "Failing sinks, lost records, an outage and the like.");
    for (size_t i = 0; i < pipelines->count; i++)
        gw_metric_add(text, name, "pipeline", gw_pipeline_describe(pipelines->items[i]).name,
                      (double)count_faults(pipelines->items[i]));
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
    gw_hosted *hosted = state;
    gw_pipelines_free(&hosted->pipelines);
    gw_arena_free(hosted->arena);
    free(hosted);
}

static gw_status copy_views(gw_hosted *hosted, gw_error *err)
{
    const size_t count = hosted->pipelines.count;
    if (!(hosted->arena = gw_arena_new()) ||
        !(hosted->views = gw_arena_alloc(hosted->arena, (count + 1) * sizeof *hosted->views)))
        return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        gw_object_view *view = &hosted->views[hosted->view_count];
        status = gw_object_view_copy(hosted->pipelines.items[i], hosted->arena, view, err);
        hosted->view_count += view->name != NULL;
    }
    return status;
}

static gw_status open_pipelines(gw_server *server, void **state, gw_error *err)
{
    const gw_server_options *options = gw_server_settings(server);
    gw_hosted *hosted = *state = calloc(1, sizeof *hosted);
    if (!hosted) return gw_fail_memory(err);
    gw_pipelines *pipelines = &hosted->pipelines;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < options->pipeline_file_count; i++)
        status = gw_pipelines_load(options->pipeline_files[i], pipelines, err);
    if (status == GW_OK) status = copy_views(hosted, err);
    for (size_t i = 0; status == GW_OK && i < pipelines->count; i++)
        status = gw_pipeline_start(pipelines->items[i], gw_server_store(server), err);
    if (status != GW_OK) close_pipelines(hosted);
    return status;
}

const gw_http_module gw_http_pipelines_routes = {
    .routes =
        (const gw_http_route[]){
            {"GET", "/pipelines", list_pipelines, .access = GW_HTTP_WRITE},
            {"GET", "/pipelines/{name}", show_pipeline, .access = GW_HTTP_WRITE},
            {0}},
    .open = open_pipelines,
    .stop = stop_pipelines,
    .close = close_pipelines,
    .add_metrics = add_metrics,
    .check_ready = check_ready,
};
