/* The event stream of a type. */
#include "base/arena.h"
#include "http/http.h"
#include "http/search.h"
#include "http/streams/stream_table.h"

static void wake(void *request)
{
    gw_http_wake(request);
}

static void hold(void *request)
{
    gw_http_hold(request);
}

static void release(void *request)
{
    gw_http_release(request);
}

static bool pull(void *stream, gw_buffer *out)
{
    return gw_stream_pull(stream, out);
}

static bool is_slow(void *stream)
{
    return gw_stream_is_slow(stream);
}

static void ended(void *stream)
{
    gw_stream_close(stream);
}

static gw_status read_order(gw_http_request *request, gw_stream_order *order, gw_error *err)
{
    const char *last_event_id = gw_http_header(request, "Last-Event-ID");
    *order = (gw_stream_order){.key = gw_http_parameters(request),
                               .client = {wake, hold, release, request}};
    if (!order->key) return gw_fail_memory(err);
    if (last_event_id && *last_event_id) order->last_event_id = last_event_id;
    gw_replay_options moment;
    gw_status status = gw_http_moment(request, &moment, err);
    if (status == GW_OK && (moment.at_ms || moment.log_time_ms || moment.read_behind_ms))
        return gw_fail(err, GW_ERR_INVALID, "a stream follows the present: ask items for the past");
    if (status == GW_OK) status = gw_http_live_view(request, NULL, &order->view, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_view_schema(order->view);
    gw_http_crs *crs = gw_arena_alloc(gw_http_arena(request), sizeof *crs);
    if (!crs) return gw_fail_memory(err);
    const gw_setting *of = gw_http_question(request)->of;
    status = gw_http_query(request, schema, &order->query, err);
    if (status == GW_OK)
        status = gw_http_parse_crs(request, "crs", of[GW_OPTION_CRS].text, schema, crs, err);
    order->columns = of[GW_OPTION_COLUMNS].text;
    order->crs = crs->crs.name;
    order->is_north_first = crs->is_north_first;
    gw_http_lift_time_limit(request);
    return status == GW_OK ? gw_http_refuse_unread(request, err) : status;
}

static gw_status get_stream(gw_http_request *request, gw_error *err)
{
    gw_stream_order order;
    gw_stream *stream = NULL;
    gw_status status = read_order(request, &order, err);
    if (status == GW_OK) status = gw_http_prepare_feed(request, err);
    if (status == GW_OK)
        status = gw_stream_table_open(gw_http_state(request), gw_http_share(request), &order,
                                      &stream, err);
    if (status != GW_OK) return status;
    gw_http_respond(request, 200, "text/event-stream");
    gw_http_add_header(request, "X-Accel-Buffering", "no"); /* For nginx. */
    gw_buffer_add_string(gw_http_body(request), "retry: 1000\n\n");
    gw_http_continue(request, (gw_http_feed){pull, is_slow, ended, stream});
    return GW_OK;
}

static gw_status open_streams(gw_server *server, void **state, gw_error *err)
{
    (void)server;
    *state = gw_stream_table_new();
    return *state ? GW_OK : gw_fail_memory(err);
}

static void close_streams(void *table)
{
    gw_stream_table_free(table);
}

static void tend_streams(void *table)
{
    gw_stream_table_tend(table);
}

static void add_metrics(void *table, gw_http_request *request, gw_buffer *text)
{
    (void)request;
    const gw_stream_counts counts = gw_stream_table_count(table);
    const struct {
        const char *name, *kind, *help;
        uint64_t value;
    } metrics[] = {
        {"geowake_streams", "gauge", "Open event streams.", counts.streams},
        {"geowake_stream_filters", "gauge", "Distinct filters that are followed.", counts.filters},
        {"geowake_stream_journal_bytes", "gauge", "Events kept for streams.", counts.journal_bytes},
        {"geowake_stream_events_total", "counter", "Events encoded.", counts.events},
        {"geowake_stream_resyncs_total", "counter", "Snapshots sent in place of lost events.",
         counts.resyncs}};
    for (size_t i = 0; i < GW_COUNT_OF(metrics); i++) {
        gw_metric_begin(text, metrics[i].name, metrics[i].kind, metrics[i].help);
        gw_metric_add(text, metrics[i].name, NULL, NULL, (double)metrics[i].value);
    }
}

static const gw_http_route routes[] = {
    {"GET", "/collections/{type}/stream", get_stream, .topics = GW_HTTP_CHOICE | GW_HTTP_FORM},
    {0}};

const gw_http_module gw_http_stream_routes = {.routes = routes,
                                              .open = open_streams,
                                              .close = close_streams,
                                              .tend = tend_streams,
                                              .add_metrics = add_metrics};
