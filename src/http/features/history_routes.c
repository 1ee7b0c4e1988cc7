/* Versions in a span of time, and tracks. */
#include "http/features/span.h"

/* As when `at` lies before `from`. */
static bool is_empty(const gw_history_query *query)
{
    return query->from_ms && query->to_ms && *query->from_ms > *query->to_ms;
}

static gw_status get_history(gw_http_request *request, gw_error *err)
{
    gw_http_span span = {0};
    gw_results results = {.options.with_time = true};
    gw_status status = gw_http_read_span(request, &span, &results, err);
    if (status == GW_OK)
        status = gw_results_open(request, gw_type_schema(span.type), &results, err);
    if (status == GW_OK && !is_empty(&span.query))
        status = gw_type_history(span.type, &span.query, gw_output_visit, results.output, err);
    if (status == GW_OK) status = gw_output_finish(results.output, err);
    gw_output_free(results.output);
    return status;
}

static gw_status get_track(gw_http_request *request, gw_error *err)
{
    gw_http_span span = {0};
    gw_results results = {0};
    gw_track *track = NULL;
    gw_status status = gw_http_read_span(request, &span, &results, err);
    if (status == GW_OK && !is_empty(&span.query))
        status = gw_type_track(span.type, &span.query, &track, err);
    const gw_feature *line = status == GW_OK && track ? gw_track_feature(track) : NULL;
    if (status == GW_OK && !line)
        status = gw_fail(err, GW_ERR_NOT_FOUND, "'%.200s' has no position in that span of time",
                         span.query.id);
    if (status == GW_OK) status = gw_results_open(request, gw_track_schema(track), &results, err);
    if (status == GW_OK) status = gw_results_send_one(request, &results, line, "/track", err);
    gw_output_free(results.output);
    gw_track_free(track);
    return status;
}

const gw_http_module gw_http_history_routes = {
    .routes = (const gw_http_route[]){
        {"GET", "/collections/{type}/history", get_history, .access = GW_HTTP_READ},
        {"GET", "/collections/{type}/items/{id}/history", get_history, .access = GW_HTTP_READ},
        {"GET", "/collections/{type}/items/{id}/track", get_track, .access = GW_HTTP_READ},
        {0}}};
