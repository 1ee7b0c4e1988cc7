/* From a question to the calls that answer it. */
#include "analysis/question.h"
#include "arrow/table.h"
#include "base/basis.h"
#include "store/view.h"
#include "view/groups.h"

typedef struct {
    const gw_question *question;
    const gw_setting *of;
    const gw_receiver *receiver;
    gw_answer *answer;
    gw_filter *filter;
    const char *only_id;
    gw_grouping grouping;
    gw_output_options output;
    _Atomic uint64_t rows_in_cells;
} asking;

static gw_status prepare(asking *a, gw_error *err)
{
    const gw_question *question = a->question;
    const gw_status status = gw_question_check(question, err);
    if (status != GW_OK) return status;
    const gw_setting *of = a->of = question->of;
    const bool is_grouped = gw_question_is_grouped(question);
    *a->answer = (gw_answer){.is_count = of[GW_OPTION_COUNT].integer && !is_grouped};
    a->grouping = gw_question_grouping(question);
    a->output = (gw_output_options){.columns = of[GW_OPTION_COLUMNS].text,
                                    .crs = of[GW_OPTION_CRS].text,
                                    .with_distance = of[GW_OPTION_NEAR].text && !is_grouped,
                                    .with_time = question->kind != GW_ASK_QUERY && !is_grouped &&
                                                 !of[GW_OPTION_LINE].integer,
                                    .without_id = is_grouped,
                                    .basis = &a->answer->basis};
    const char *filter = of[GW_OPTION_FILTER].text;
    if (question->id_count > 1 && !of[GW_OPTION_LINE].integer)
        return gw_filter_of_ids(question->ids, question->id_count, filter, &a->filter, err);
    a->only_id = of[GW_OPTION_ID].text;
    return filter ? gw_filter_parse(filter, &a->filter, err) : GW_OK;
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

static gw_query query_of(const asking *a)
{
    const gw_setting *of = a->of;
    return (gw_query){.id = a->only_id,
                      .box = of[GW_OPTION_BBOX].text ? &of[GW_OPTION_BBOX].box : NULL,
                      .filter = a->filter,
                      .near = of[GW_OPTION_NEAR].text ? &of[GW_OPTION_NEAR].point : NULL,
                      .within_m = of[GW_OPTION_WITHIN].text ? &of[GW_OPTION_WITHIN].real : NULL,
                      .crs = of[GW_OPTION_CRS].text,
                      .sort = of[GW_OPTION_SORT].text,
                      .limit = (size_t)of[GW_OPTION_LIMIT].integer};
}

static gw_status select_rows(asking *a, gw_view *view, gw_groups **groups, gw_error *err)
{
    const gw_query query = query_of(a);
    if (a->answer->is_count) return gw_view_count(view, &query, &a->answer->count, err);
    if (gw_question_is_grouped(a->question))
        return gw_view_group(view, &query, &a->grouping, groups, err);
    gw_status status = begin(a, gw_view_schema(view), err);
    if (status != GW_OK) return status;
    const bool takes_cells = a->receiver->table && gw_table_takes_cells(*a->receiver->table);
    status = gw_view_scan(view, &query, takes_cells ? give_cells : NULL, give_row, a, err);
    a->answer->count += a->rows_in_cells;
    return status;
}

static gw_status ask_view(asking *a, gw_view *view, gw_error *err)
{
    gw_groups *groups = NULL;
    a->answer->basis = gw_view_basis(view);
    const gw_status status = select_rows(a, view, &groups, err);
    if (status != GW_OK) return status;
    /* Meanwhile the view may have evicted events, or found its moment thinned. */
    gw_basis_include(&a->answer->basis, gw_view_basis(view));
    return groups ? give_groups(a, groups, err) : end(a, err);
}

static gw_status open_moment(const asking *a, gw_type *type, gw_view **view, gw_error *err)
{
    const int64_t *given = gw_question_integer(a->question, GW_OPTION_LOG_TIME);
    const int64_t *in_filter = gw_filter_log_time(a->filter);
    if (given && in_filter && *given != *in_filter)
        return gw_fail(err, GW_ERR_INVALID,
                       "the log time and the filter's " GW_LOG_TIME_ATTRIBUTE
                       " are different times");
    const gw_replay_options moment = {gw_question_integer(a->question, GW_OPTION_AT),
                                      given ? given : in_filter,
                                      a->of[GW_OPTION_READ_BEHIND].integer};
    return gw_view_open_replay(type, &moment, view, err);
}

/* The receiver has the first track's schema until the end. */
static gw_status give_lines(asking *a, gw_type *type, gw_history_query query, gw_error *err)
{
    gw_track *first = NULL;
    gw_status status = GW_OK;
    bool goes_on = true;
    for (size_t i = 0; status == GW_OK && goes_on && i < a->question->id_count; i++) {
        gw_track *track = NULL;
        gw_basis basis = {0};
        query.id = a->question->ids[i].data;
        query.basis = &basis;
        status = gw_type_track(type, &query, &track, err);
        gw_basis_include(&a->answer->basis, basis);
        if (status == GW_OK && !first) status = begin(a, gw_track_schema(first = track), err);
        if (status == GW_OK && gw_track_feature(track))
            goes_on = give_row(gw_track_feature(track), a);
        if (track != first) gw_track_free(track);
    }
    if (status == GW_OK) status = end(a, err);
    gw_track_free(first);
    return status;
}

static gw_status ask_history(asking *a, gw_type *type, gw_error *err)
{
    const gw_query common = query_of(a);
    const gw_history_query query = {.from_ms = gw_question_integer(a->question, GW_OPTION_FROM),
                                    .to_ms = gw_question_integer(a->question, GW_OPTION_TO),
                                    .id = common.id,
                                    .box = common.box,
                                    .filter = common.filter,
                                    .crs = common.crs,
                                    .limit = common.limit,
                                    .basis = &a->answer->basis,
                                    .sort = common.sort};
    if (a->of[GW_OPTION_LINE].integer) return give_lines(a, type, query, err);
    if (gw_question_is_grouped(a->question)) {
        const char *zones = a->of[GW_OPTION_ZONES].text;
        gw_groups *groups;
        gw_status status =
            zones ? gw_store_open_type(type->store, zones, &a->grouping.zones, err) : GW_OK;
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
    asking a = {question, .receiver = receiver, .answer = answer};
    gw_view *view = NULL;
    gw_status status = prepare(&a, err);
    if (status == GW_OK && question->kind == GW_ASK_QUERY)
        status = open_moment(&a, type, &view, err);
    if (status == GW_OK) status = view ? ask_view(&a, view, err) : ask_history(&a, type, err);
    gw_view_close(view);
    gw_filter_free(a.filter);
    return status;
}

gw_status gw_view_ask(gw_view *view, const gw_question *question, const gw_receiver *receiver,
                      gw_answer *answer, gw_error *err)
{
    if (!view || !receiver || !answer)
        return gw_fail(err, GW_ERR_INVALID, "ask: an argument is NULL");
    asking a = {question, .receiver = receiver, .answer = answer};
    gw_status status = prepare(&a, err);
    if (status == GW_OK && (question->kind != GW_ASK_QUERY || a.of[GW_OPTION_AT].text ||
                            a.of[GW_OPTION_LOG_TIME].text || a.of[GW_OPTION_READ_BEHIND].text))
        status = gw_fail(err, GW_ERR_INVALID, "a view answers only for its own moment");
    if (status == GW_OK) status = ask_view(&a, view, err);
    gw_filter_free(a.filter);
    return status;
}

gw_status gw_type_explain(gw_type *type, const gw_question *question, FILE *out, gw_error *err)
{
    asking a = {question, .answer = &(gw_answer){0}};
    gw_view *view = NULL;
    gw_status status = prepare(&a, err);
    if (status == GW_OK && question->kind != GW_ASK_QUERY)
        status = gw_fail(err, GW_ERR_INVALID, "only a query has a plan to explain");
    if (status == GW_OK) status = open_moment(&a, type, &view, err);
    const gw_query query = status == GW_OK ? query_of(&a) : (gw_query){0};
    if (status == GW_OK)
        status = gw_question_is_grouped(question)
                     ? gw_view_explain_groups(view, &query, &a.grouping, out, err)
                     : gw_view_explain(view, &query, out, err);
    gw_view_close(view);
    gw_filter_free(a.filter);
    return status;
}
