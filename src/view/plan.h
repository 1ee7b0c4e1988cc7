/* A query, checked and compiled: where to look for its matches, and how to recognise them. */
#ifndef GW_VIEW_PLAN_H
#define GW_VIEW_PLAN_H

#include "filter/predicate.h"
#include "geo/distance.h"
#include "geo/shape.h"
#include "view/selection.h"

#include <geowake/query.h>

/* It points into itself: do not copy it. */
typedef struct {
    const gw_scope *scope;
    gw_query query;
    gw_predicate *predicate; /* Each of these three is NULL if the query has no such part. */
    gw_shape *box;
    gw_ruler *ruler;
    gw_probe probe;
    const char *probe_source; /* The part of the query that gave the probe, in words. */
    bool probe_is_box;        /* What lies wholly within the probe's boxes meets the query's. */
    gw_text id;
    gw_box around[2];
} gw_plan;

/* `query` may be NULL. Close the plan after a failure too. */
gw_status gw_plan_open(gw_plan *plan, const gw_scope *scope, const gw_query *query, gw_error *err);
void gw_plan_close(gw_plan *plan);

/* Whether one feature matches. It is not given its distance. */
gw_status gw_plan_test(const gw_plan *plan, gw_feature *feature, bool *matches, gw_error *err);

/* The same for the chosen rows of a block, with a query that has no distance. */
gw_status gw_plan_sift(const gw_plan *plan, const gw_cells *cells, gw_error *err);

/* Takes the matches of a scan. */
typedef struct gw_match_taker {
    /* `feature` has its distance if the scan measures. A failure ends the scan. */
    gw_status (*take)(struct gw_match_taker *sink, const gw_stored *stored,
                      const gw_feature *feature, gw_error *err);
    void *ctx;
    bool measures;
    double farthest_m; /* If it measures: what lies farther is of no use. `take` may lower it. */
    bool full;         /* `take` sets it to end the scan. */
} gw_match_taker;

/* Tests the features of `selection` from `first` on, with no lock held. */
gw_status gw_plan_scan(const gw_plan *plan, const gw_selection *selection, size_t first,
                       gw_match_taker *sink, gw_error *err);

#endif
