/* Versions, tracks, groups and movement: the library answers these as it does for the commands. */
#include "http/results.h"

static gw_status ask_history(gw_results *results, gw_error *err)
{
    gw_http_request *request = results->request;
    gw_question *question = &request->question;
    question->kind = (gw_question_kind)request->route->variant;
    question->is_grouped = request->route->topics & GW_TOPIC_GROUPS;
    gw_replay_options moment;
    gw_served served = {0};
    gw_type *type = NULL;
    gw_status status = gw_http_type(request, NULL, &type, err);
    if (status != GW_OK) return status;
    const gw_schema *schema = gw_type_schema(type);
    if (!gw_asks_movement(question->kind)) status = gw_http_moment(request, &moment, err);
    if (status == GW_OK) status = gw_results_choose(schema, results, err);
    const char *id = gw_http_path_value(request, "id");
    if (status == GW_OK && id) status = gw_question_put(question, GW_OPTION_ID, id, err);
    if (status == GW_OK) status = gw_http_query(request, schema, &served.query, err);
    if (status == GW_OK && gw_http_is_unasked(request, "near"))
        return gw_fail(err, GW_ERR_INVALID, "the history takes no near: use DWITHIN in a filter");
    if (status == GW_OK) status = gw_http_timed_filter(request, &served.filter, err);
    return status == GW_OK ? gw_results_send(results, type, NULL, served, err) : status;
}

static gw_status get_history(gw_http_request *request, gw_error *err)
{
    return ask_history(&(gw_results){.request = request}, err);
}

static gw_status get_line(gw_http_request *request, gw_error *err)
{
    gw_results results = {request, .single_suffix = "/track"};
    gw_status status = gw_question_put(&request->question, GW_OPTION_LINE, "true", err);
    if (status == GW_OK) status = ask_history(&results, err);
    if (status != GW_OK || results.answer.count) return status;
    return gw_fail(err, GW_ERR_NOT_FOUND, "'%.200s' has no position in that span of time",
                   gw_http_path_value(request, "id"));
}

static gw_status get_groups(gw_http_request *request, gw_error *err)
{
    request->question.is_grouped = true;
    gw_view *view = NULL;
    gw_results results = {.request = request};
    gw_served served = {0};
    gw_status status = gw_http_view(request, NULL, GW_HTTP_WHOLE, &view, err);
    if (status == GW_OK) status = gw_results_choose(gw_view_schema(view), &results, err);
    if (status == GW_OK) status = gw_http_query(request, gw_view_schema(view), &served.query, err);
    return status == GW_OK ? gw_results_send(&results, NULL, view, served, err) : status;
}

enum {
    OF_ROWS = GW_TOPIC_MOMENT | GW_TOPIC_FILTER | GW_TOPIC_BOX | GW_HTTP_FORM | GW_TOPIC_LIMIT,
    OF_VERSIONS = OF_ROWS | GW_TOPIC_SPAN,
    OF_GROUPS =
        GW_TOPIC_IDS | GW_TOPIC_GROUPS | GW_TOPIC_BUCKETS | GW_TOPIC_TIME_ZONE | GW_TOPIC_SORT,
    OF_LINES = GW_TOPIC_LEGS | GW_TOPIC_SIMPLIFY,
    OF_MOVEMENT = GW_TOPIC_SPAN | GW_TOPIC_TIME_ZONE | GW_TOPIC_FILTER | GW_TOPIC_ID_LIST |
                  GW_TOPIC_LEGS | GW_TOPIC_SORT | GW_TOPIC_LIMIT | GW_HTTP_FORM | GW_TOPIC_COUNT
};

const gw_http_module gw_http_answer_routes = {
    .routes = (const gw_http_route[]){
        {"GET", "/collections/{type}/history", get_history, .variant = GW_ASK_HISTORY,
         .topics = OF_VERSIONS | GW_TOPIC_IDS | GW_TOPIC_COUNT},
        {"GET", "/collections/{type}/items/{id}/history", get_history, .variant = GW_ASK_HISTORY,
         .topics = OF_VERSIONS | GW_TOPIC_COUNT},
        {"GET", "/collections/{type}/track", get_history, .variant = GW_ASK_TRACK,
         .topics = OF_VERSIONS | GW_TOPIC_IDS | GW_TOPIC_COUNT | GW_TOPIC_LINE | OF_LINES},
        {"GET", "/collections/{type}/items/{id}/track", get_line, .variant = GW_ASK_TRACK,
         .topics = OF_VERSIONS | OF_LINES},
        {"GET", "/collections/{type}/groups", get_groups,
         .topics = OF_ROWS | OF_GROUPS | GW_TOPIC_NEAR},
        {"GET", "/collections/{type}/history/groups", get_history, .variant = GW_ASK_HISTORY,
         .topics = OF_VERSIONS | OF_GROUPS | GW_TOPIC_ZONES},
        {"GET", "/collections/{type}/trips", get_history, .variant = GW_ASK_TRIPS,
         .topics = OF_MOVEMENT | GW_TOPIC_STOPS | GW_TOPIC_SIMPLIFY},
        {"GET", "/collections/{type}/stops", get_history, .variant = GW_ASK_STOPS,
         .topics = OF_MOVEMENT | GW_TOPIC_STOPS},
        {"GET", "/collections/{type}/distance", get_history, .variant = GW_ASK_DISTANCE,
         .topics = OF_MOVEMENT | GW_TOPIC_STOPS | GW_TOPIC_BUCKETS},
        {"GET", "/collections/{type}/visits", get_history, .variant = GW_ASK_VISITS,
         .topics = OF_MOVEMENT | GW_TOPIC_HOLDERS},
        {"GET", "/collections/{type}/encounters", get_history, .variant = GW_ASK_ENCOUNTERS,
         .topics = OF_MOVEMENT | GW_TOPIC_STOPS | GW_TOPIC_PAIRS},
        {0}}};
