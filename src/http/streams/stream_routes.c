/* The event stream of a type. */
#include "base/arena.h"
#include "http/http.h"
#include "http/search.h"
#include "http/streams/stream.h"

static gw_status read_order(gw_http_request *request, gw_stream_order *order, gw_error *err)
{
    const char *last_event_id = gw_http_header(request, "Last-Event-ID");
    GW_SCOPED(gw_buffer_free) gw_buffer key = {0};
    gw_http_add_parameters(request, NULL, &key);
    *order = (gw_stream_order){.key = gw_arena_copy(request->arena, key.data, key.size),
                               .client = {gw_http_wake, gw_http_hold, gw_http_release, request}};
    if (!order->key || key.failed) return gw_fail_memory(err);
    if (last_event_id && *last_event_id) order->last_event_id = last_event_id;
    gw_replay_options moment;
    gw_status status = gw_http_moment(request, &moment, err);
    if (status == GW_OK && (moment.at_ms || moment.log_time_ms || moment.read_behind_ms))
        return gw_fail(err, GW_ERR_INVALID, "a stream follows the present: ask items for the past");
    if (status == GW_OK) status = gw_http_view(request, NULL, GW_HTTP_LIVE, &order->view, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_view_schema(order->view);
    gw_http_crs *crs = gw_arena_alloc(request->arena, sizeof *crs);
    if (!crs) return gw_fail_memory(err);
    const gw_setting *of = request->question.of;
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
    if (status == GW_OK) status = gw_stream_open(request->share->streams, &order, &stream, err);
    if (status != GW_OK) return status;
    gw_http_respond(request, 200, "text/event-stream");
    gw_http_add_header(request, "X-Accel-Buffering", "no"); /* For nginx. */
    gw_buffer_add_string(&request->body, "retry: 1000\n\n");
    gw_http_continue(request,
                     (gw_http_feed){gw_stream_pull, gw_stream_is_slow, gw_stream_close, stream});
    return GW_OK;
}

static gw_status open_streams(gw_server *server, void *state, gw_error *err)
{
    gw_shares *shares = *(gw_shares **)state = &server->shares;
    gw_status status = GW_OK;
    for (gw_share *s = shares->each; status == GW_OK && s < shares->each + shares->count; s++)
        status = gw_streams_new(&gw_default_stream_limits, s, &s->streams, err);
    return status;
}

static void close_streams(void *state)
{
    const gw_shares *shares = *(gw_shares **)state;
    for (size_t i = 0; i < shares->count; i++)
        gw_streams_free(shares->each[i].streams);
}

static void add_metrics(void *state, gw_http_request *request, gw_buffer *text)
{
    (void)state;
    gw_stream_counts counts = {0};
    for (size_t i = 0; i < request->server->shares.count; i++)
        gw_streams_count(request->server->shares.each[i].streams, &counts);
    gw_metric_single(text, "geowake_streams", "Open event streams.", (double)counts.streams);
    gw_metric_single(text, "geowake_stream_filters", "Distinct filters that are followed.",
                     (double)counts.filters);
    gw_metric_single(text, "geowake_stream_journal_bytes", "Events kept for streams.",
                     (double)counts.journal_bytes);
    gw_metric_single(text, "geowake_stream_events_total", "Events encoded.", (double)counts.events);
    gw_metric_single(text, "geowake_stream_resyncs_total",
                     "Snapshots sent in place of lost events.", (double)counts.resyncs);
}

static const gw_http_route routes[] = {
    {"GET", "/collections/{type}/stream", get_stream, .topics = GW_HTTP_CHOICE | GW_HTTP_FORM},
    {0}};

const gw_http_module gw_http_stream_routes = {.routes = routes,
                                              .state_size = sizeof(gw_shares *),
                                              .open = open_streams,
                                              .close = close_streams,
                                              .add_metrics = add_metrics};
