/** Queries, the same on live and replay views. Each sees one consistent state.
 *  Threads: callable from any thread. Callbacks run on the caller's thread with no lock held;
 *  they may query or write, but must not close the view. */
#ifndef GEOWAKE_QUERY_H
#define GEOWAKE_QUERY_H

#include <geowake/view.h>

/** A feature must meet every condition. Zero is the default for every field; a NULL query
 *  matches everything. */
typedef struct {
    const char *id;
    const gw_box *box; /**< The default geometry intersects it. */
    const gw_filter *filter;
    const gw_point *near;   /**< Orders by distance from here, nearest first. */
    const double *within_m; /**< With `near`: no farther than this. */
    const char *crs;        /**< Of `box`, `near` and the filter's geometries. NULL: the type's. */
    const char *sort;       /**< Attributes, `fid` or `distance`: `name,-speed`. Nulls come last. */
    size_t limit;           /**< 0: no limit. */
} gw_query;

/** Visits each match once; in no set order unless the query has `sort` or `near`. */
GW_API gw_status gw_view_query(gw_view *view, const gw_query *query, gw_feature_fn visit, void *ctx,
                               gw_error *err);

GW_API gw_status gw_view_count(gw_view *view, const gw_query *query, uint64_t *count,
                               gw_error *err);

/** Writes how the query would run. */
GW_API gw_status gw_view_explain(gw_view *view, const gw_query *query, FILE *out, gw_error *err);

#endif
