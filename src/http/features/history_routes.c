/* Versions in a span of time, and tracks. */
#include "http/results.h"

#include <geowake/history.h>

typedef struct {
    gw_type *type;
    gw_history_query query;
    gw_results results;
} question;

static const int64_t *earlier(const int64_t *a, const int64_t *b)
{
    return !a || (b && *b < *a) ? b : a;
}

static gw_status read_span(gw_http_request *request, gw_history_query *query,
                           const int64_t **log_time_ms, gw_error *err)
{
    gw_replay_options moment;
    gw_status status = gw_http_moment(request, &moment, err);
    if (status == GW_OK) status = gw_http_time(request, "from", &query->from_ms, err);
    if (status == GW_OK) status = gw_http_time(request, "to", &query->to_ms, err);
    if (status != GW_OK) return status;
    if (query->from_ms && query->to_ms && *query->from_ms > *query->to_ms)
        return gw_fail(err, GW_ERR_INVALID, "to is before from");
    query->to_ms = earlier(query->to_ms, earlier(moment.at_ms, moment.log_time_ms));
    *log_time_ms = moment.log_time_ms;
    return GW_OK;
}

static gw_status read_question(gw_http_request *request, question *q, gw_error *err)
{
    gw_status status = gw_http_type(request, NULL, &q->type, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_type_schema(q->type);
    const int64_t *log_time_ms = NULL;
    int64_t limit = 0;
    gw_query query;
    status = read_span(request, &q->query, &log_time_ms, err);
    if (status == GW_OK) status = gw_http_integer(request, "limit", 1, INT64_MAX, &limit, err);
    if (status == GW_OK) status = gw_results_choose(request, schema, &q->results, err);
    if (status == GW_OK) status = gw_http_query(request, schema, &query, err);
    /* Always a filter, since that holds the time limit, and a history can be of any length. */
    if (status == GW_OK)
        status =
            gw_http_query_known_at(request, log_time_ms ? *log_time_ms : GW_TIME_MAX, &query, err);
    if (status != GW_OK) return status;
    if (query.near || query.within_m)
        return gw_fail(err, GW_ERR_INVALID, "the history takes no near: use DWITHIN in a filter");
    q->query.id = gw_http_path_value(request, "id");
    q->query.box = query.box;
    q->query.filter = query.filter;
    q->query.crs = query.crs;
    q->query.limit = (size_t)limit;
    q->query.basis = gw_http_basis(request);
    return GW_OK;
}

/* As when `at` lies before `from`. */
static bool is_empty(const gw_history_query *query)
{
    return query->from_ms && query->to_ms && *query->from_ms > *query->to_ms;
}

static gw_status get_history(gw_http_request *request, gw_error *err)
{
    question q = {.results.options.with_time = true};
    gw_status status = read_question(request, &q, err);
    if (status == GW_OK) status = gw_results_open(request, gw_type_schema(q.type), &q.results, err);
    if (status == GW_OK && !is_empty(&q.query))
        status = gw_type_history(q.type, &q.query, gw_output_visit, q.results.output, err);
    if (status == GW_OK) status = gw_output_finish(q.results.output, err);
    gw_output_free(q.results.output);
    return status;
}

static gw_status get_track(gw_http_request *request, gw_error *err)
{
    question q = {0};
    gw_track *track = NULL;
    gw_status status = read_question(request, &q, err);
    if (status == GW_OK && !is_empty(&q.query))
        status = gw_type_track(q.type, &q.query, &track, err);
    const gw_feature *line = status == GW_OK && track ? gw_track_feature(track) : NULL;
    if (status == GW_OK && !line)
        status = gw_fail(err, GW_ERR_NOT_FOUND, "'%.200s' has no position in that span of time",
                         q.query.id);
    if (status == GW_OK) status = gw_results_open(request, gw_track_schema(track), &q.results, err);
    if (status == GW_OK) status = gw_results_send_one(request, &q.results, line, "/track", err);
    gw_output_free(q.results.output);
    gw_track_free(track);
    return status;
}

const gw_http_module gw_http_history_routes = {
    .routes = (const gw_http_route[]){
        {"GET", "/collections/{type}/history", get_history, .access = GW_HTTP_READ},
        {"GET", "/collections/{type}/items/{id}/history", get_history, .access = GW_HTTP_READ},
        {"GET", "/collections/{type}/items/{id}/track", get_track, .access = GW_HTTP_READ},
        {0}}};
