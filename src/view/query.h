/* The query engine. Each call does what its gw_view_ namesake in <geowake/query.h> says. */
#ifndef GW_VIEW_QUERY_H
#define GW_VIEW_QUERY_H

#include "view/plan.h"
#include "view/selection.h"
#include "view/sort.h"

#include <geowake/query.h>

gw_status gw_scope_query(const gw_scope *scope, const gw_query *query, gw_feature_fn visit,
                         void *ctx, gw_error *err);
gw_status gw_scope_count(const gw_scope *scope, const gw_query *query, uint64_t *count,
                         gw_error *err);
gw_status gw_scope_explain(const gw_scope *scope, const gw_query *query, FILE *out, gw_error *err);
gw_status gw_scope_group(const gw_scope *scope, const gw_query *query, const gw_grouping *grouping,
                         gw_groups **groups, gw_error *err);
gw_status gw_scope_explain_groups(const gw_scope *scope, const gw_query *query,
                                  const gw_grouping *grouping, FILE *out, gw_error *err);

/* `groups` is the schema of the groups that `sorter` orders, or NULL if it orders features. */
gw_status gw_plan_explain(const gw_plan *plan, const gw_sorter *sorter, const gw_schema *groups,
                          FILE *out, gw_error *err);

#endif
