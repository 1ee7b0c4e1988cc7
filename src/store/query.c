/* Runs the query engine on a view. */
#include "view/query.h"

#include "store/view.h"

typedef struct {
    gw_scope scope;
    gw_view *view;
    gw_matching *matching; /* May be NULL. */
    gw_status status;
    bool is_outdated;
} attempt;

static gw_status select_features(const gw_scope *scope, const gw_probe *probe,
                                 gw_selection *selection, gw_error *err)
{
    attempt *current = (attempt *)scope;
    const gw_status status =
        gw_view_select_beside(current->view, probe, current->matching, selection, err);
    if (status != GW_OK || current->view->schema_with_log_time ||
        selection->schema->revision <= scope->schema->revision)
        return status;
    /* No callback has run yet, so the query can start again. */
    current->is_outdated = true;
    return gw_fail(err, GW_ERR_UNAVAILABLE, "the type was altered during the query");
}

/* True if the query is to be run: at first, and again if the type was altered under it. */
static bool next_attempt(attempt *current, gw_error *err)
{
    gw_view *view = current->view;
    if (!view) current->status = gw_fail(err, GW_ERR_INVALID, "query: view is NULL");
    if (!view || (current->scope.state && !current->is_outdated)) return false;
    const gw_schema *schema = gw_view_schema(view);
    const bool is_live = view->live != NULL;
    *current =
        (attempt){.view = view,
                  .matching = current->matching,
                  .scope = {.select = select_features,
                            .unread = view->unread,
                            .state = view->state,
                            .schema = schema,
                            .oldest_ms = is_live && schema->expiry_ms
                                             ? gw_oldest_at(view->read_until_ms, schema->expiry_ms)
                                             : INT64_MIN,
                            .replay_log_time_ms =
                                view->schema_with_log_time ? &view->moment.known_ms : NULL}};
    current->status = gw_view_check(view, err);
    return current->status == GW_OK;
}

/* NULL unless the query may want the whole of a replay, in no order. */
static gw_matching *match_by_block(const gw_view *view, const gw_query *query, gw_cells_fn *visit,
                                   void *ctx, gw_matching *room)
{
    static const gw_query everything;
    if (!query) query = &everything;
    if (!visit || !view || view->unread == 0 || view->schema_with_log_time || query->id ||
        query->box || query->near || query->sort || query->limit)
        return NULL;
    *room = (gw_matching){view->visibility.type, query, false, visit, .ctx = ctx};
    return room;
}

gw_status gw_view_scan(gw_view *view, const gw_query *query, gw_cells_fn *visit_block,
                       gw_feature_fn visit, void *ctx, gw_error *err)
{
    gw_matching room;
    attempt current = {.view = view,
                       .matching = match_by_block(view, query, visit_block, ctx, &room)};
    while (next_attempt(&current, err))
        current.status = gw_scope_query(&current.scope, query, visit, ctx, err);
    return current.status;
}

gw_status gw_view_query(gw_view *view, const gw_query *query, gw_feature_fn visit, void *ctx,
                        gw_error *err)
{
    if (!visit) return gw_fail(err, GW_ERR_INVALID, "query: visit is NULL");
    return gw_view_scan(view, query, NULL, visit, ctx, err);
}

gw_status gw_view_count(gw_view *view, const gw_query *query, uint64_t *count, gw_error *err)
{
    if (!count) return gw_fail(err, GW_ERR_INVALID, "query: count is NULL");
    _Atomic uint64_t in_cells = 0;
    gw_matching room;
    attempt current = {.view = view,
                       .matching =
                           match_by_block(view, query, gw_count_cells, (void *)&in_cells, &room)};
    while (next_attempt(&current, err))
        current.status = gw_scope_count(&current.scope, query, count, err);
    if (current.status == GW_OK) *count += in_cells;
    return current.status;
}

gw_status gw_view_count_leaves(gw_view *view, const gw_box *box, uint64_t *count, gw_error *err)
{
    if (!box || box->west > box->east)
        return gw_fail(err, GW_ERR_INVALID, "leaves: expected a box with west <= east");
    /* The query checks the rest, and has a replay read that part of its history. */
    const gw_status status = gw_view_count(view, &(gw_query){.box = box}, count, err);
    if (status == GW_OK) *count = gw_state_leaves_met(view->state, box);
    return status;
}

gw_status gw_view_explain(gw_view *view, const gw_query *query, FILE *out, gw_error *err)
{
    if (!out) return gw_fail(err, GW_ERR_INVALID, "explain: out is NULL");
    attempt current = {.view = view};
    return next_attempt(&current, err) ? gw_scope_explain(&current.scope, query, out, err)
                                       : current.status;
}

gw_status gw_view_explain_groups(gw_view *view, const gw_query *query, const gw_grouping *grouping,
                                 FILE *out, gw_error *err)
{
    if (!out) return gw_fail(err, GW_ERR_INVALID, "explain: out is NULL");
    attempt current = {.view = view};
    return next_attempt(&current, err)
               ? gw_scope_explain_groups(&current.scope, query, grouping, out, err)
               : current.status;
}

gw_status gw_view_group(gw_view *view, const gw_query *query, const gw_grouping *grouping,
                        gw_groups **groups, gw_error *err)
{
    if (!groups) return gw_fail(err, GW_ERR_INVALID, "query: groups is NULL");
    *groups = NULL;
    attempt current = {.view = view};
    while (next_attempt(&current, err))
        current.status = gw_scope_group(&current.scope, query, grouping, groups, err);
    return current.status;
}
