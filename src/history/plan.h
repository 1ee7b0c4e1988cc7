/* Chooses the next step of a history's upkeep. */
#ifndef GW_HISTORY_PLAN_H
#define GW_HISTORY_PLAN_H

#include "history/erasure.h"
#include "history/indexer.h"
#include "history/upkeep.h"
#include "segments/leap.h"

typedef enum {
    GW_STEP_REST,
    GW_STEP_SEAL,
    GW_STEP_CLOSE,
    GW_STEP_SETTLE,
    GW_STEP_MERGE,
    GW_STEP_PRUNE_REJECTED,
    GW_STEP_PRUNE,
    GW_STEP_THIN,
    GW_STEP_ERASE
} gw_upkeep_step;

/* Set the first four. Free `slabs` at the end. */
typedef struct {
    gw_db *db;
    gw_upkeep *upkeep;
    const gw_schema *schema;
    int64_t now_ms;
    bool keeps_all;       /* Nothing is to be pruned or thinned. */
    int64_t last_segment; /* Later ones are left to their own writers, so that upkeep ends. */

    /* What the step needs. */
    int64_t confirmed_ms; /* Now, as far as the records confirm it. */
    gw_index_request request;
    gw_slabs slabs; /* To settle or to merge. */
    gw_erasing erasing;
    bool has_put_off;

    /* Private. */
    gw_leap leap;
    gw_slab_limits limits;
} gw_upkeep_plan;

/* Makes its own transaction. */
gw_status gw_plan_next(gw_upkeep_plan *plan, gw_upkeep_step *next, gw_error *err);

/* What has an earlier log time is due to be pruned. */
int64_t gw_plan_retention_cut_ms(const gw_upkeep_plan *plan);

#endif
