/* The parameters that say which features are wanted. */
#include "http/search.h"

#include "base/arena.h"
#include "base/text.h"
#include "filter/amend.h"
#include "geo/geometry.h"
#include "geo/transform.h"
#include "http/parts.h"

gw_status gw_http_parse_crs(gw_http_request *request, const char *name, const char *text,
                            const gw_schema *schema, gw_http_crs *crs, gw_error *err)
{
    crs->is_north_first = false;
    crs->has_official_axes = true;
    const bool is_crs84 = !text || strcmp(text, GW_CRS84) == 0;
    if (is_crs84 &&
        (strcmp(schema->crs.name, "EPSG:4326") == 0 || strcmp(schema->crs.name, "local") == 0)) {
        crs->crs = schema->crs;
        return GW_OK;
    }
    /* PROJ takes milliseconds to set up. */
    if (request->is_on_network) return gw_http_defer(request, err);
    gw_status status = gw_crs_parse(text, &crs->crs, err);
    if (status == GW_OK) status = gw_transform_check(&schema->crs, &crs->crs, err);
    crs->has_official_axes = text && strcasestr(text, "def") && strcasestr(text, "epsg");
    if (status == GW_OK && crs->has_official_axes)
        status = gw_crs_is_north_first(&crs->crs, &crs->is_north_first, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", name);
    return status;
}

void gw_buffer_add_crs_uri(gw_buffer *buffer, const gw_http_crs *crs)
{
    const char *code = strchr(crs->crs.name, ':');
    if (!code || (strcmp(code, ":4326") == 0 && !crs->is_north_first))
        gw_buffer_add_string(buffer, GW_CRS84);
    else
        gw_buffer_printf(buffer, GW_EPSG_URI "%s", code + 1);
}

int gw_http_time_index(const gw_schema *schema)
{
    for (size_t i = 0; schema->time_index < 0 && i < schema->attribute_count; i++) {
        const gw_attribute *attribute = &schema->attributes[i];
        if ((attribute->kind == GW_DATE || attribute->kind == GW_TIMESTAMP) &&
            strcmp(attribute->name, GW_LOG_TIME_ATTRIBUTE) != 0)
            return (int)i;
    }
    return schema->time_index;
}

gw_status gw_http_parse_filter(gw_http_request *request, gw_error *err)
{
    const char *text = gw_http_parameter(request, "filter");
    if (request->filter || !text || !*text) return GW_OK;
    return request->is_on_network ? gw_http_defer(request, err)
                                  : gw_filter_parse(text, &request->filter, err);
}

/* Every condition that becomes part of the filter comes through here, since a filter may scan. */
static gw_status need_filter(gw_http_request *request, gw_error *err)
{
    if (request->is_on_network) return gw_http_defer(request, err);
    return request->filter ? GW_OK : gw_filter_parse("INCLUDE", &request->filter, err);
}

static gw_status require(gw_http_request *request, gw_requirement wanted, gw_value value,
                         gw_error *err)
{
    const gw_status status = need_filter(request, err);
    return status == GW_OK ? gw_filter_require(request->filter, wanted, value, err) : status;
}

/* Takes the box out of the query, unless it can stay there. */
static gw_status place_box(gw_http_request *request, const gw_schema *schema, gw_query *query,
                           gw_error *err)
{
    const char *crs_text = gw_http_parameter(request, "bbox-crs");
    if (!query->box && !crs_text) return GW_OK;
    gw_http_crs *named = gw_arena_alloc(request->arena, sizeof *named);
    if (!named) return gw_fail_memory(err);
    gw_status status = gw_http_parse_crs(request, "bbox-crs", crs_text, schema, named, err);
    if (status != GW_OK || !query->box) return status;
    query->box = NULL;
    gw_box *box = &request->question.of[GW_OPTION_BBOX].box;
    if (named->is_north_first) *box = (gw_box){box->south, box->west, box->north, box->east};
    const gw_crs *crs = &named->crs;
    status = gw_box_check(box, crs, err);
    /* In OGC API, a box rules out nothing of a type with no geometry. */
    if (status != GW_OK || schema->geometry_index < 0) return status;

    /* A query has one CRS for all its parts. */
    const bool is_alone = !query->near && !request->filter;
    if (is_alone) query->crs = gw_crs_equals(crs, &schema->crs) ? NULL : crs->name;
    if (strcmp(query->crs ? query->crs : schema->crs.name, crs->name) == 0) {
        query->box = box;
        query->box_takes_null = request->takes_null;
        return GW_OK;
    }
    status = need_filter(request, err);
    if (status != GW_OK) return status;
    const gw_requirement wanted = {schema->attributes[schema->geometry_index].name, "S_INTERSECTS",
                                   request->takes_null};
    return gw_filter_require_box(request->filter, wanted, box, crs->name, err);
}

/* A type with no time has no feature that a time rules out. */
static gw_status require_time(gw_http_request *request, const gw_schema *schema, gw_text text,
                              const char *relation, int64_t *time_ms, gw_error *err)
{
    if (relation[0] != '=' && (!text.size || gw_text_is(text, ".."))) return GW_OK;
    const int index = gw_http_time_index(schema);
    const gw_status status = gw_http_parse_time(request, "datetime", text, time_ms, err);
    if (status != GW_OK || index < 0) return status;
    const gw_requirement wanted = {schema->attributes[index].name, relation, request->takes_null};
    return require(request, wanted, gw_time_value(*time_ms), err);
}

static gw_status read_datetime(gw_http_request *request, const gw_schema *schema, gw_error *err)
{
    const char *text = gw_http_parameter(request, "datetime");
    if (!text) return GW_OK;
    const char *slash = strchr(text, '/');
    int64_t from_ms = INT64_MIN, to_ms = INT64_MAX;
    if (!slash) return require_time(request, schema, gw_text_of(text), "=", &from_ms, err);
    gw_status status =
        require_time(request, schema, (gw_text){text, (size_t)(slash - text)}, ">=", &from_ms, err);
    if (status == GW_OK)
        status = require_time(request, schema, gw_text_of(slash + 1), "<=", &to_ms, err);
    if (status == GW_OK && from_ms > to_ms)
        return gw_fail(err, GW_ERR_INVALID, "datetime ends before it starts");
    return status;
}

static gw_status read_equalities(gw_http_request *request, const gw_schema *schema, gw_error *err)
{
    gw_status status = GW_OK;
    for (const gw_http_pair *pair = request->parameters; pair && status == GW_OK;
         pair = pair->next) {
        const int index = pair->is_asked ? -1 : gw_schema_index(schema, pair->name);
        if (index < 0 || !gw_http_is_plain(&schema->attributes[index])) continue;
        const gw_text text = gw_text_of(gw_http_parameter(request, pair->name));
        gw_value value;
        status = gw_value_parse(&schema->attributes[index], text, request->arena, &value, err);
        if (status == GW_OK && value.kind == GW_NULL)
            status = gw_fail(err, GW_ERR_INVALID, "%s has no value", pair->name);
        if (status == GW_OK)
            status = require(request, (gw_requirement){pair->name, .relation = "="},
                             gw_string_value(text.data), err);
    }
    return status;
}

bool gw_http_is_plain(const gw_attribute *attribute)
{
    return attribute->kind != GW_LIST && attribute->kind != GW_MAP &&
           attribute->kind != GW_GEOMETRY && strcmp(attribute->name, GW_LOG_TIME_ATTRIBUTE) != 0;
}

static gw_status read_filter(gw_http_request *request, const gw_schema *schema, gw_query *query,
                             gw_error *err)
{
    /* The filter's first character tells its language. */
    const char *language = gw_http_parameter(request, "filter-lang");
    if (language && strcmp(language, "cql2-text") != 0 && strcmp(language, "cql2-json") != 0 &&
        strcmp(language, "cql-text") != 0 && strcmp(language, "ecql") != 0)
        return gw_fail(err, GW_ERR_INVALID,
                       "filter-lang is '%.60s', expected cql2-text, cql2-json or ecql", language);
    gw_http_crs crs;
    gw_status status = gw_http_parse_crs(
        request, "filter-crs", gw_http_parameter(request, "filter-crs"), schema, &crs, err);
    if (status == GW_OK) status = gw_http_parse_filter(request, err);
    if (status != GW_OK) return status;
    query->crs = NULL;
    if (!gw_crs_equals(&crs.crs, &schema->crs) &&
        !(query->crs = gw_arena_string(request->arena, crs.crs.name)))
        return gw_fail_memory(err);
    if (request->filter && crs.is_north_first) status = gw_filter_swap_axes(request->filter, err);
    gw_question *question = &request->question;
    gw_point *near = &question->of[GW_OPTION_NEAR].point;
    if (crs.is_north_first) *near = (gw_point){near->y, near->x};
    /* The ids of encounters choose only one side. */
    if (status != GW_OK || question->id_count < 2 || question->kind == GW_ASK_ENCOUNTERS)
        return status;
    status = need_filter(request, err);
    return status == GW_OK
               ? gw_filter_require_ids(request->filter, question->ids, question->id_count, err)
               : status;
}

static void set_filter(gw_http_request *request, gw_query *query)
{
    query->filter = request->filter;
    if (request->filter)
        gw_filter_limit_time(request->filter, request->server->settings.query_timeout_ms);
}

gw_status gw_http_query(gw_http_request *request, const gw_schema *schema, gw_query *query,
                        gw_error *err)
{
    request->searched = schema;
    gw_status status = gw_http_read_options(request, schema, err);
    *query = gw_question_query(&request->question);
    if (status == GW_OK) status = read_filter(request, schema, query, err);
    if (status == GW_OK) status = place_box(request, schema, query, err);
    if (status == GW_OK) status = read_datetime(request, schema, err);
    if (status == GW_OK) status = read_equalities(request, schema, err);
    set_filter(request, query);
    return status;
}

gw_status gw_http_query_after(gw_http_request *request, const char *id, gw_query *query,
                              gw_error *err)
{
    const gw_status status =
        require(request, (gw_requirement){.relation = ">"}, gw_string_value(id), err);
    set_filter(request, query);
    return status;
}

gw_status gw_http_timed_filter(gw_http_request *request, gw_filter **filter, gw_error *err)
{
    const gw_status status = need_filter(request, err);
    set_filter(request, &(gw_query){0});
    *filter = request->filter;
    return status;
}

void gw_http_lift_time_limit(gw_http_request *request)
{
    if (request->filter) gw_filter_limit_time(request->filter, 0);
}
