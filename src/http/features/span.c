#include "http/features/span.h"

static const int64_t *earlier(const int64_t *a, const int64_t *b)
{
    return !a || (b && *b < *a) ? b : a;
}

static gw_status read_times(gw_http_request *request, gw_history_query *query,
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

gw_status gw_http_read_span(gw_http_request *request, gw_http_span *span, gw_results *results,
                            gw_error *err)
{
    gw_status status = gw_http_type(request, NULL, &span->type, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_type_schema(span->type);
    const int64_t *log_time_ms = NULL;
    int64_t limit = 0;
    gw_query query;
    status = read_times(request, &span->query, &log_time_ms, err);
    if (status == GW_OK) status = gw_http_integer(request, "limit", 1, INT64_MAX, &limit, err);
    if (status == GW_OK) status = gw_results_choose(request, schema, results, err);
    if (status == GW_OK) status = gw_http_query(request, schema, &query, err);
    /* Always a filter, since that holds the time limit, and a history can be of any length. */
    if (status == GW_OK)
        status =
            gw_http_query_known_at(request, log_time_ms ? *log_time_ms : GW_TIME_MAX, &query, err);
    if (status != GW_OK) return status;
    if (query.near || query.within_m)
        return gw_fail(err, GW_ERR_INVALID, "the history takes no near: use DWITHIN in a filter");
    span->query.id = gw_http_path_value(request, "id");
    span->query.box = query.box;
    span->query.filter = query.filter;
    span->query.crs = query.crs;
    span->query.limit = (size_t)limit;
    span->query.basis = gw_http_basis(request);
    return GW_OK;
}
