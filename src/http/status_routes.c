/* Health, readiness and metrics. */
#include "base/number.h"
#include "http/parts.h"

const int64_t gw_http_bucket_us[GW_HTTP_TIME_BUCKETS] = {100,    1000,   5000,    25000,
                                                         100000, 500000, 2500000, 10000000};

void gw_metric_begin(gw_buffer *text, const char *name, const char *help)
{
    gw_buffer_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                     strstr(name, "_total") ? "counter" : "gauge");
}

void gw_metric_add(gw_buffer *text, const char *name, const char *label, const char *label_value,
                   double value)
{
    gw_buffer_add_string(text, name);
    if (label) {
        gw_buffer_printf(text, "{%s=\"", label);
        for (const char *c = label_value; *c; c++) {
            if (strchr("\\\"\n", *c)) gw_buffer_add_char(text, '\\');
            gw_buffer_add(text, *c == '\n' ? "n" : c, 1);
        }
        gw_buffer_add_string(text, "\"}");
    }
    gw_buffer_add_char(text, ' ');
    gw_buffer_add_double(text, value);
    gw_buffer_add_char(text, '\n');
}

void gw_metric_single(gw_buffer *text, const char *name, const char *help, double value)
{
    gw_metric_begin(text, name, help);
    gw_metric_add(text, name, NULL, NULL, value);
}

static void add_response_times(gw_buffer *text, const gw_http_counts *counts)
{
    gw_buffer_add_string(text, "# HELP geowake_http_response_seconds Time from a request's headers "
                               "to the start of its response.\n"
                               "# TYPE geowake_http_response_seconds histogram\n");
    uint64_t total = 0;
    for (size_t i = 0; i <= GW_HTTP_TIME_BUCKETS; i++) {
        char bound[32] = "+Inf";
        if (i < GW_HTTP_TIME_BUCKETS)
            snprintf(bound, sizeof bound, "%g", (double)gw_http_bucket_us[i] / 1e6);
        total += counts->by_time[i];
        gw_metric_add(text, "geowake_http_response_seconds_bucket", "le", bound, (double)total);
    }
    gw_metric_add(text, "geowake_http_response_seconds_sum", NULL, NULL,
                  (double)counts->total_us / 1e6);
    gw_metric_add(text, "geowake_http_response_seconds_count", NULL, NULL, (double)total);
}

static void add_http_metrics(gw_buffer *text, const gw_server *server)
{
    const gw_http_counts *counts = &server->counts;
    gw_metric_begin(text, "geowake_http_requests_total", "Responses, by status code.");
    for (int code = 0; code < GW_HTTP_CODES; code++) {
        if (!counts->by_code[code]) continue;
        char digits[12];
        snprintf(digits, sizeof digits, "%d", code);
        gw_metric_add(text, "geowake_http_requests_total", "code", digits,
                      (double)counts->by_code[code]);
    }
    add_response_times(text, counts);
    gw_metric_single(text, "geowake_http_sent_bytes_total", "Bytes in response bodies.",
                     (double)counts->sent_bytes);
    gw_metric_single(text, "geowake_http_connections", "Open connections.",
                     (double)counts->connections);
    gw_metric_single(text, "geowake_http_abandoned_total",
                     "Requests and streams that were stopped because their client had gone.",
                     (double)counts->abandoned);
    gw_metric_single(text, "geowake_http_unlogged_total",
                     "Requests left out of an access log that had fallen behind.",
                     (double)server->log.dropped);
    gw_metric_single(text, "geowake_replay_steps_total",
                     "Past moments reached from an earlier one, without reading them afresh.",
                     (double)server->views.steps);
}

static void add_limit_metrics(gw_buffer *text, const gw_share *share)
{
    const gw_shares *all = share->all;
    const struct {
        const char *name, *help;
        const _Atomic int64_t *values;
    } metrics[] = {
        {"geowake_limit_capacity", "What all requests may hold together.", all->capacity},
        {"geowake_limit_used", "What they hold.", all->held},
        {"geowake_limit_used_by_token", "What the asking token holds.", share->held},
        {"geowake_limit_waiting", "Requests that wait for more.", all->waiting},
        {"geowake_limit_refusals_total", "Requests refused for lack of it.", all->refusals}};
    for (size_t i = 0; i < GW_COUNT_OF(metrics); i++) {
        gw_metric_begin(text, metrics[i].name, metrics[i].help);
        for (int limit = 0; limit < GW_LIMIT_COUNT; limit++)
            gw_metric_add(text, metrics[i].name, "limit", gw_limits[limit].name,
                          (double)metrics[i].values[limit]);
    }
    gw_metric_single(text, "geowake_memory_peak_bytes",
                     "The most of the memory budget that has been in use.",
                     (double)all->peak_memory);
}

static const struct {
    const char *name, *help;
} type_metrics[] = {
    {"geowake_type_loaded", "1 if the type's live view is loaded and running."},
    {"geowake_features", "Features in the live view."},
    {"geowake_records_total", "Records read from the log."},
    {"geowake_late_records_total", "Changes older than the version in place."},
    {"geowake_rejected_records_total", "Records that could not be decoded."},
    {"geowake_newest_record_timestamp_seconds", "Log time of the newest record."},
};

/* The rest tell of the whole log, with the records that a label or a layer hides. */
enum { METRICS_OF_WHAT_IS_SEEN = 2 };

typedef struct {
    gw_http_request *request;
    gw_buffer samples[GW_COUNT_OF(type_metrics)]; /* Each metric's must stand together. */
} survey;

/* Waits for no type to load. */
static bool measure_type(gw_type *type, void *ctx)
{
    survey *s = ctx;
    gw_server *server = s->request->server;
    const char *name = gw_type_schema(type)->name;
    gw_shared_view *live = gw_views_find_live(&server->views, gw_http_store(s->request), name);
    uint64_t count = 0;
    const bool is_loaded = live && gw_view_count(live->view, NULL, &count, NULL) == GW_OK;
    const gw_view_info info = is_loaded ? gw_view_describe(live->view) : (gw_view_info){0};
    if (live) gw_views_release(&server->views, &(gw_view_hold){.shared = live});
    const double values[] = {is_loaded,
                             (double)count,
                             (double)info.records,
                             (double)info.late,
                             (double)info.rejected,
                             info.log_time_ms > 0 ? (double)info.log_time_ms / 1000 : 0};
    const size_t shown =
        gw_http_has_role(s->request, "monitor") ? GW_COUNT_OF(values) : METRICS_OF_WHAT_IS_SEEN;
    for (size_t i = 0; i < (is_loaded ? shown : 1); i++)
        gw_metric_add(&s->samples[i], type_metrics[i].name, "type", name, values[i]);
    return true;
}

static gw_status check_ready(gw_server *server, size_t *faults, gw_error *err)
{
    gw_status status = gw_views_check_ready(&server->views, err);
    for (size_t i = 0; status == GW_OK && gw_http_modules[i]; i++)
        if (gw_http_modules[i]->check_ready)
            status = gw_http_modules[i]->check_ready(server->states[i], faults, err);
    return status;
}

static gw_status get_metrics(gw_http_request *request, gw_error *err)
{
    gw_status status =
        gw_http_has_role(request, "monitor") ? GW_OK : gw_http_require_reader(request, err);
    if (status != GW_OK) return status;
    const gw_server *server = request->server;
    gw_buffer *text = &request->body;
    gw_http_respond(request, 200, "text/plain; version=0.0.4; charset=utf-8");
    add_http_metrics(text, server);
    add_limit_metrics(text, request->share);
    gw_metric_single(text, "geowake_ready", "1 while /ready succeeds.",
                     check_ready(request->server, &(size_t){0}, NULL) == GW_OK);
    survey s = {.request = request};
    status = gw_http_each_type(request, measure_type, &s, err);
    for (size_t i = 0; i < GW_COUNT_OF(type_metrics); i++) {
        gw_metric_begin(text, type_metrics[i].name, type_metrics[i].help);
        gw_buffer_add(text, s.samples[i].data, s.samples[i].size);
        text->failed |= s.samples[i].failed;
        gw_buffer_free(&s.samples[i]);
    }
    for (size_t i = 0; gw_http_modules[i]; i++)
        if (gw_http_modules[i]->add_metrics)
            gw_http_modules[i]->add_metrics(server->states[i], request, text);
    return status;
}

static gw_status get_health(gw_http_request *request, gw_error *err)
{
    (void)err;
    gw_buffer_add_string(gw_http_respond(request, 200, GW_JSON_TYPE), "{\"status\":\"ok\"}\n");
    return GW_OK;
}

static gw_status get_readiness(gw_http_request *request, gw_error *err)
{
    if (request->server->is_stopping)
        return gw_fail(err, GW_ERR_UNAVAILABLE, "the server is stopping");
    size_t faults = 0;
    const gw_status status = check_ready(request->server, &faults, err);
    if (status != GW_OK || !faults) return status == GW_OK ? get_health(request, err) : status;
    gw_buffer_printf(gw_http_respond(request, 200, GW_JSON_TYPE),
                     "{\"status\":\"degraded\",\"faults\":%zu}\n", faults);
    return GW_OK;
}

const gw_http_module gw_http_status_routes = {
    .routes = (const gw_http_route[]){
        {"GET", "/health", get_health, GW_HTTP_PUBLIC, .is_quick = true, .is_quiet = true},
        {"GET", "/ready", get_readiness, GW_HTTP_PUBLIC, .is_quick = true, .is_quiet = true},
        {"GET", "/metrics", get_metrics, GW_HTTP_READ, .is_vital = true, .is_quiet = true},
        {0}}};
