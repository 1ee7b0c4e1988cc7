/* Tells which rows of a scan's blocks a reader may see and a query matches. */
#ifndef GW_STORE_MATCHING_H
#define GW_STORE_MATCHING_H

#include "history/scan.h"
#include "store/visibility.h"
#include "view/plan.h"

/* What one thread needs. It points into itself. */
typedef struct {
    gw_visibility visibility;
    gw_scope scope;
    gw_plan plan;
} gw_matcher;

/* Set the first five, and leave the rest zero. */
typedef struct {
    gw_type *type;
    const gw_query *query;
    bool of_versions;   /* As in gw_scope. */
    gw_cells_fn *visit; /* May be NULL. */
    void *ctx;
    gw_matcher own;                       /* Its plan has the probe. */
    gw_matcher *helpers[GW_MOST_THREADS]; /* Of the lanes but the first. */
} gw_matching;

/* `source` is the scan's schema. Close it after a failure too. */
gw_status gw_matching_open(gw_matching *matching, const gw_schema *source, gw_error *err);
void gw_matching_close(gw_matching *matching);

/* Leaves only the matches chosen, and visits them if there are any. */
gw_status gw_matching_visit(gw_lane *lane, void *matching, gw_error *err);

/* Adds the matches to an atomic uint64_t. */
gw_cells_fn gw_count_cells;

#endif
