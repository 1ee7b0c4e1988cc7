/* Groups of a state's features, and of a history's versions. */
#include "analysis/question.h"
#include "base/json.h"
#include "http/features/span.h"
#include "http/results.h"

static gw_status read_question(gw_http_request *request, gw_question_kind kind,
                               gw_question **question, gw_error *err)
{
    gw_status status = gw_question_new(kind, question, err);
    const gw_question_option *option;
    for (size_t i = 0; status == GW_OK && (option = gw_question_option_at(kind, i)); i++) {
        const char *name = gw_option_is_the_servers(option) ? NULL : gw_option_parameter(option);
        const char *text = name ? gw_http_parameter(request, name) : NULL;
        if (!text || !*text) continue;
        /* The `+` of an offset that was typed into a URL arrives as a space. */
        char offset[16];
        if (*text == ' ' && strcmp(name, "time-zone") == 0)
            text = snprintf(offset, sizeof offset, "+%s", text + 1) > 0 ? offset : text;
        if ((status = gw_question_set(*question, option->name, text, err)) != GW_OK)
            gw_error_prefix(err, "%s", name);
    }
    return status;
}

static gw_status group_state(gw_http_request *request, const gw_question *question,
                             gw_results *results, gw_groups **groups, gw_error *err)
{
    gw_view *view;
    gw_query query;
    gw_status status = gw_http_view(request, NULL, &view, err);
    if (status == GW_OK) status = gw_results_choose(request, gw_view_schema(view), results, err);
    if (status == GW_OK) status = gw_http_query(request, gw_view_schema(view), &query, err);
    if (status == GW_OK) status = gw_http_refuse_unread(request, err);
    if (status != GW_OK) return status;
    gw_grouping grouping = gw_question_grouping(question);
    grouping.grid_crs = results->crs.crs.name;
    query.sort = question->of[GW_OPTION_SORT].text;
    query.limit = (size_t)question->of[GW_OPTION_LIMIT].integer;
    return gw_view_group(view, &query, &grouping, groups, err);
}

static gw_status group_history(gw_http_request *request, const gw_question *question,
                               gw_results *results, gw_groups **groups, gw_error *err)
{
    gw_http_span span = {0};
    gw_grouping grouping = gw_question_grouping(question);
    const char *zones = question->of[GW_OPTION_ZONES].text;
    gw_status status = gw_http_read_span(request, &span, results, err);
    if (status == GW_OK && zones) status = gw_http_type(request, zones, &grouping.zones, err);
    if (status == GW_OK) status = gw_http_refuse_unread(request, err);
    grouping.grid_crs = results->crs.crs.name;
    span.query.sort = question->of[GW_OPTION_SORT].text;
    return status == GW_OK ? gw_type_group(span.type, &span.query, &grouping, groups, err) : status;
}

static gw_status send_groups(gw_http_request *request, gw_question_kind kind, gw_error *err)
{
    gw_question *question = NULL;
    gw_groups *groups = NULL;
    gw_results results = {.options.without_id = true};
    gw_status status = read_question(request, kind, &question, err);
    if (status == GW_OK)
        status = (kind == GW_ASK_QUERY ? group_state : group_history)(request, question, &results,
                                                                      &groups, err);
    if (status == GW_OK) status = gw_results_open(request, gw_groups_schema(groups), &results, err);
    if (status == GW_OK) gw_groups_each(groups, gw_output_visit, results.output);
    if (status == GW_OK) status = gw_output_finish(results.output, err);
    gw_output_free(results.output);
    gw_groups_free(groups);
    gw_question_free(question);
    return status;
}

static gw_status get_state_groups(gw_http_request *request, gw_error *err)
{
    return send_groups(request, GW_ASK_QUERY, err);
}

static gw_status get_history_groups(gw_http_request *request, gw_error *err)
{
    return send_groups(request, GW_ASK_HISTORY, err);
}

#define COMPONENT(kind, name) "{\"$ref\":\"#/components/" kind "/" name "\"}"

static void add_path(gw_buffer *paths, const char *path, const char *summary, gw_question_kind kind)
{
    static const char *const of_ogc[] = {"bbox-crs", "datetime", "filter-lang", "filter-crs", "f"};
    gw_buffer_printf(paths, ",\n\"%s\":{\"get\":{\"summary\":\"%s\",\"parameters\":[%s", path,
                     summary, COMPONENT("parameters", "typeName"));
    for (size_t i = 0; i < GW_COUNT_OF(of_ogc); i++)
        gw_buffer_printf(paths, "," COMPONENT("parameters", "%s"), of_ogc[i]);
    const gw_question_option *option;
    for (size_t i = 0; (option = gw_question_option_at(kind, i)); i++) {
        if (!gw_option_parameter(option)) continue;
        gw_buffer_printf(paths,
                         ",{\"name\":\"%s\",\"in\":\"query\",\"schema\":{\"type\":\"string\"},"
                         "\"description\":",
                         gw_option_parameter(option));
        gw_json_add_string(paths, gw_text_of(option->help));
        gw_buffer_add_char(paths, '}');
    }
    gw_buffer_printf(paths, "],\"responses\":{\"200\":%s,\"default\":%s}}}",
                     COMPONENT("responses", "Features"), COMPONENT("responses", "Problem"));
}

static void add_paths(gw_buffer *paths)
{
    add_path(paths, "/collections/{type}/groups", "Groups the features, now or at a past time.",
             GW_ASK_QUERY);
    add_path(paths, "/collections/{type}/history/groups", "Groups the versions in a span of time.",
             GW_ASK_HISTORY);
}

const gw_http_module gw_http_group_routes = {
    .routes = (const gw_http_route[]){{"GET", "/collections/{type}/groups", get_state_groups,
                                       .access = GW_HTTP_READ},
                                      {"GET", "/collections/{type}/history/groups",
                                       get_history_groups, .access = GW_HTTP_READ},
                                      {0}},
    .add_openapi_paths = add_paths};
