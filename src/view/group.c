/* Groups of a state's features. */
#include "view/grouper_parts.h"
#include "view/query.h"

static gw_status take(gw_match_taker *sink, const gw_stored *stored, const gw_feature *feature,
                      gw_error *err)
{
    const gw_place place = gw_stored_place(stored);
    return gw_grouper_add(sink->ctx, feature, place.offset * GW_MAX_PARTITIONS + place.partition,
                          err);
}

static gw_status fill(gw_grouper *grouper, const gw_plan *plan, gw_groups **groups, gw_error *err)
{
    gw_selection selection;
    gw_status status = plan->scope->select(plan->scope, &plan->probe, &selection, err);
    if (status == GW_OK)
        status =
            gw_plan_scan(plan, &selection, 0, &(gw_match_taker){.take = take, .ctx = grouper}, err);
    gw_state_release(plan->scope->state, &selection);
    return status == GW_OK ? gw_grouper_finish(grouper, groups, err) : status;
}

/* Makes the groups, or else writes the plan to `explanation`. */
static gw_status run(const gw_scope *scope, const gw_query *query, const gw_grouping *grouping,
                     FILE *explanation, gw_groups **groups, gw_error *err)
{
    gw_plan plan;
    gw_grouper *grouper = NULL;
    gw_status status = gw_plan_open(&plan, scope, query, err);
    const gw_grouper_options options = {scope->schema, .grouping = grouping,
                                        .sort = plan.query.sort, .limit = plan.query.limit};
    if (status == GW_OK) status = gw_grouper_open(&options, &grouper, err);
    if (status == GW_OK)
        status = groups
                     ? fill(grouper, &plan, groups, err)
                     : gw_plan_explain(&plan, &grouper->sorter, grouper->schema, explanation, err);
    gw_grouper_free(grouper);
    gw_plan_close(&plan);
    return status;
}

gw_status gw_scope_group(const gw_scope *scope, const gw_query *query, const gw_grouping *grouping,
                         gw_groups **groups, gw_error *err)
{
    return run(scope, query, grouping, NULL, groups, err);
}

gw_status gw_scope_explain_groups(const gw_scope *scope, const gw_query *query,
                                  const gw_grouping *grouping, FILE *out, gw_error *err)
{
    return run(scope, query, grouping, out, NULL, err);
}
