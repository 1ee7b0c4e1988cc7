/* From a question to the calls that answer it. */
#include "analysis/movement_answer.h"
#include "analysis/overlay.h"
#include "analysis/zones.h"
#include "arrow/table.h"
#include "base/basis.h"
#include "filter/amend.h"
#include "store/view.h"
#include "view/groups.h"
#include "view/query.h"

typedef struct {
    const gw_question *question;
    const gw_setting *of;
    const gw_receiver *receiver;
    gw_answer *answer;
    gw_basis *basis;
    gw_filter *filter; /* NULL if the question is served. */
    gw_view *moment;   /* The replay that it has opened, if any. */
    gw_locator *zones;
    gw_overlay overlay;
    gw_query query;
    gw_grouping grouping;
    gw_output_options output;
    _Atomic uint64_t rows_in_cells;
} asking;

static void end_asking(asking *a)
{
    gw_overlay_close(&a->overlay);
    gw_locator_close(a->zones);
    gw_view_close(a->moment);
    gw_filter_free(a->filter);
}

static gw_status prepare(asking *a, gw_error *err)
{
    const gw_question *question = a->question;
    gw_status status = gw_question_check(question, err);
    if (status != GW_OK) return status;
    const gw_setting *of = a->of = question->of;
    const bool is_grouped = question->is_grouped, is_movement = gw_asks_movement(question->kind);
    *a->answer = (gw_answer){.is_count = of[GW_OPTION_COUNT].integer && !is_grouped};
    const gw_served *served = question->served;
    a->basis = served ? served->basis : &a->answer->basis;
    a->query = served ? served->query : gw_question_query(question);
    a->grouping =
        (gw_grouping){.by = of[GW_OPTION_GROUP_BY].text,
                      .measures = of[GW_OPTION_AGGREGATE].text,
                      .every_ms = of[GW_OPTION_EVERY].integer,
                      .time_zone = of[GW_OPTION_EVERY].text ? of[GW_OPTION_TIME_ZONE].text : NULL,
                      .grid = of[GW_OPTION_GRID].real,
                      .grid_crs = of[GW_OPTION_CRS].text};
    a->output = (gw_output_options){.columns = of[GW_OPTION_COLUMNS].text,
                                    .crs = of[GW_OPTION_CRS].text,
                                    .with_distance = of[GW_OPTION_NEAR].text && !is_grouped,
                                    .with_time = question->kind != GW_ASK_QUERY && !is_grouped &&
                                                 !is_movement && !of[GW_OPTION_LINE].integer,
                                    .without_id = is_grouped || is_movement,
                                    .basis = a->basis};
    if (served) return GW_OK;
    const char *filter = of[GW_OPTION_FILTER].text;
    if (!filter && question->kind != GW_ASK_QUERY && of[GW_OPTION_LOG_TIME].text)
        filter = "INCLUDE"; /* It is to hold that time. */
    if (question->id_count > 1 && question->kind != GW_ASK_ENCOUNTERS)
        status = gw_filter_of_ids(question->ids, question->id_count, filter, &a->filter, err);
    else if (filter)
        status = gw_filter_parse(filter, &a->filter, err);
    a->query.filter = a->filter;
    return status;
}

static gw_status begin(asking *a, const gw_schema *schema, gw_error *err)
{
    return a->answer->is_count ? GW_OK
                               : a->receiver->begin(schema, &a->output, a->receiver->ctx, err);
}

static bool give_row(const gw_feature *feature, void *ctx)
{
    asking *a = ctx;
    a->answer->count++;
    return a->answer->is_count || a->receiver->row(feature, a->receiver->ctx);
}

static gw_status give_cells(const gw_cells *cells, size_t thread, void *ctx, gw_error *err)
{
    asking *a = ctx;
    a->rows_in_cells += gw_block_count_chosen(cells->block);
    return gw_table_add_cells(*a->receiver->table, cells, thread, err);
}

static gw_status end(asking *a, gw_error *err)
{
    return a->answer->is_count ? GW_OK : a->receiver->end(a->receiver->ctx, err);
}

/* Frees them too. */
static gw_status give_groups(asking *a, gw_groups *groups, gw_error *err)
{
    gw_status status = begin(a, gw_groups_schema(groups), err);
    if (status == GW_OK && a->receiver->table) {
        a->answer->count = groups->row_count;
        status = gw_table_add_groups(*a->receiver->table, groups, err);
    } else if (status == GW_OK) {
        gw_groups_each(groups, give_row, a);
    }
    if (status == GW_OK) status = end(a, err);
    gw_groups_free(groups);
    return status;
}

static gw_status select_rows(asking *a, gw_view *view, gw_groups **groups, gw_error *err)
{
    const gw_query query = a->query;
    if (a->answer->is_count) return gw_view_count(view, &query, &a->answer->count, err);
    if (a->question->is_grouped) return gw_view_group(view, &query, &a->grouping, groups, err);
    gw_status status = begin(a, gw_view_schema(view), err);
    if (status != GW_OK) return status;
    const bool takes_cells = a->receiver->table && gw_table_takes_cells(*a->receiver->table);
    status = gw_view_scan(view, &query, takes_cells ? give_cells : NULL, give_row, a, err);
    a->answer->count += a->rows_in_cells;
    return status;
}

/* The server has opened it already, since its tokens have a say. */
static gw_status open_named(const asking *a, gw_type *beside, gw_option option, gw_type **type,
                            gw_error *err)
{
    const gw_served *served = a->question->served;
    *type = !served ? NULL : option == GW_OPTION_WITH ? served->with : served->zones;
    return *type || !a->of[option].text
               ? GW_OK
               : gw_store_open_type(beside->store, a->of[option].text, type, err);
}

static gw_status open_zones(asking *a, gw_type *type, gw_error *err)
{
    gw_type *zones;
    gw_status status = open_named(a, type, GW_OPTION_HOLDERS, &zones, err);
    if (status != GW_OK || !zones) return status;
    status = gw_zones_open(zones, &gw_type_schema(type)->crs, &a->zones, err);
    if (status == GW_OK) gw_zones_rest_on(zones, a->zones, a->basis);
    return status;
}

static gw_status select_overlaid(asking *a, gw_view *view, gw_groups **groups, gw_error *err)
{
    gw_type *type = view->visibility.type;
    gw_past_run positions = {gw_question_movement(a->question, gw_type_schema(type)),
                             {{type, {.id = a->query.id}, 0}},
                             .basis = a->basis};
    positions.options.from_ms = positions.options.to_ms = a->of[GW_OPTION_AT].integer;
    gw_status status = open_zones(a, type, err);
    const gw_overlay_options options = {view,
                                        {.id = a->query.id},
                                        a->of[GW_OPTION_INTERPOLATE].integer ? &positions : NULL,
                                        a->zones};
    if (status == GW_OK) status = gw_overlay_open(&a->overlay, &options, err);
    if (status != GW_OK) return status;
    const gw_scope *scope = &a->overlay.scope;
    a->answer->left_out = a->overlay.left_out;
    if (a->answer->is_count) return gw_scope_count(scope, &a->query, &a->answer->count, err);
    if (a->question->is_grouped) return gw_scope_group(scope, &a->query, &a->grouping, groups, err);
    status = begin(a, scope->schema, err);
    return status == GW_OK ? gw_scope_query(scope, &a->query, give_row, a, err) : status;
}

static gw_status ask_view(asking *a, gw_view *view, gw_error *err)
{
    gw_groups *groups = NULL;
    gw_basis_include(a->basis, gw_view_basis(view));
    const gw_status status = (gw_question_has_overlay(a->question) ? select_overlaid : select_rows)(
        a, view, &groups, err);
    if (status != GW_OK) return status;
    /* Meanwhile the view may have evicted events, or found its moment thinned. */
    gw_basis_include(a->basis, gw_view_basis(view));
    return groups ? give_groups(a, groups, err) : end(a, err);
}

static gw_status open_moment(asking *a, gw_type *type, gw_error *err)
{
    gw_replay_options moment;
    const gw_status status = gw_question_moment(a->question, a->filter, &moment, err);
    return status == GW_OK ? gw_view_open_replay(type, &moment, &a->moment, err) : status;
}

static const int64_t *earlier(const int64_t *a, const int64_t *b)
{
    return !a || (b && *b < *a) ? b : a;
}

/* A moment ends the span, and a log time also leaves out what the log took later. */
static gw_history_query history_query_of(const asking *a)
{
    const gw_question *question = a->question;
    gw_filter *filter = question->served ? question->served->filter : a->filter;
    const int64_t *known_ms = gw_question_integer(question, GW_OPTION_LOG_TIME);
    const int64_t *from_ms = gw_question_integer(question, GW_OPTION_FROM);
    const int64_t *to_ms = earlier(gw_question_integer(question, GW_OPTION_TO),
                                   earlier(gw_question_integer(question, GW_OPTION_AT), known_ms));
    const bool is_empty = from_ms && to_ms && *to_ms < *from_ms;
    if (known_ms || is_empty)
        gw_filter_require_known_at(filter, is_empty ? GW_TIME_MIN : *known_ms);
    return (gw_history_query){.from_ms = from_ms,
                              .to_ms = is_empty ? from_ms : to_ms,
                              .id = a->query.id,
                              .box = a->query.box,
                              .filter = filter,
                              .crs = a->query.crs,
                              .limit = a->query.limit,
                              .basis = a->basis,
                              .sort = a->query.sort};
}

static gw_status ask_movement(asking *a, gw_type *type, gw_history_query query, gw_error *err)
{
    const gw_question *question = a->question;
    gw_movement_answer asked = {.run = {gw_question_movement(question, gw_type_schema(type)),
                                        .ids = question->ids, .id_count = question->id_count,
                                        .basis = a->basis},
                                .sort = query.sort,
                                .limit = query.limit,
                                .with_ids = question->with_row_ids,
                                .receiver = a->receiver,
                                .output = &a->output,
                                .answer = a->answer};
    gw_past_run *run = &asked.run;
    gw_type *with;
    gw_status status = open_named(a, type, GW_OPTION_WITH, &with, err);
    if (status == GW_OK) status = open_zones(a, type, err);
    if (status == GW_OK && with) status = gw_movement_check_with(type, with, err);
    if (status != GW_OK) return status;
    if (query.from_ms) run->options.from_ms = *query.from_ms;
    if (query.to_ms) run->options.to_ms = *query.to_ms;
    run->options.zones = a->zones;
    run->options.keeps_order = question->id_count > 0;
    query.sort = NULL;
    if (question->kind == GW_ASK_ENCOUNTERS) query.id = NULL;
    run->sources[0] = (gw_fix_source){
        type, query, (question->id_count ? 0 : GW_SEEKS) | (with ? 0 : GW_IS_SOUGHT)};
    run->sources[1] = (gw_fix_source){with, .roles = GW_IS_SOUGHT};
    return gw_movement_answer_give(&asked, err);
}

static gw_status ask_history(asking *a, gw_type *type, gw_error *err)
{
    const gw_history_query query = history_query_of(a);
    if (a->of[GW_OPTION_LINE].integer || gw_asks_movement(a->question->kind))
        return ask_movement(a, type, query, err);
    if (a->question->is_grouped) {
        gw_groups *groups;
        gw_status status = open_named(a, type, GW_OPTION_ZONES, &a->grouping.zones, err);
        if (status == GW_OK) status = gw_type_group(type, &query, &a->grouping, &groups, err);
        return status == GW_OK ? give_groups(a, groups, err) : status;
    }
    if (a->answer->is_count) return gw_type_count(type, &query, &a->answer->count, err);
    gw_status status = begin(a, gw_type_schema(type), err);
    if (status == GW_OK) status = gw_type_history(type, &query, give_row, a, err);
    return status == GW_OK ? end(a, err) : status;
}

gw_status gw_type_ask(gw_type *type, const gw_question *question, const gw_receiver *receiver,
                      gw_answer *answer, gw_error *err)
{
    if (!type || !receiver || !answer)
        return gw_fail(err, GW_ERR_INVALID, "ask: an argument is NULL");
    GW_SCOPED(end_asking) asking a = {question, .receiver = receiver, .answer = answer};
    gw_status status = prepare(&a, err);
    if (status == GW_OK && question->kind == GW_ASK_QUERY) status = open_moment(&a, type, err);
    if (status != GW_OK) return status;
    return a.moment ? ask_view(&a, a.moment, err) : ask_history(&a, type, err);
}

gw_status gw_view_ask(gw_view *view, const gw_question *question, const gw_receiver *receiver,
                      gw_answer *answer, gw_error *err)
{
    if (!view || !receiver || !answer)
        return gw_fail(err, GW_ERR_INVALID, "ask: an argument is NULL");
    GW_SCOPED(end_asking) asking a = {question, .receiver = receiver, .answer = answer};
    gw_status status = prepare(&a, err);
    if (status == GW_OK && !question->served &&
        (question->kind != GW_ASK_QUERY || a.of[GW_OPTION_AT].text ||
         a.of[GW_OPTION_LOG_TIME].text || a.of[GW_OPTION_READ_BEHIND].text))
        status = gw_fail(err, GW_ERR_INVALID, "a view answers only for its own moment");
    return status == GW_OK ? ask_view(&a, view, err) : status;
}

gw_status gw_type_explain(gw_type *type, const gw_question *question, FILE *out, gw_error *err)
{
    GW_SCOPED(end_asking) asking a = {question, .answer = &(gw_answer){0}};
    gw_status status = prepare(&a, err);
    if (status == GW_OK && (question->kind != GW_ASK_QUERY || gw_question_has_overlay(question)))
        status = gw_fail(err, GW_ERR_INVALID,
                         "only a query has a plan to explain, and not with interpolate or zones");
    if (status == GW_OK) status = open_moment(&a, type, err);
    if (status != GW_OK) return status;
    return question->is_grouped ? gw_view_explain_groups(a.moment, &a.query, &a.grouping, out, err)
                                : gw_view_explain(a.moment, &a.query, out, err);
}
