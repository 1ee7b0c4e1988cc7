/* Makes groups of features from a state or from the history. */
#ifndef GW_VIEW_GROUPER_H
#define GW_VIEW_GROUPER_H

#include "column/cells.h"
#include "view/group_plan.h"

typedef struct gw_grouper gw_grouper;

typedef struct {
    const char *id, *name; /* The name may be NULL. */
} gw_zone_name;

typedef struct {
    const gw_schema *schema;
    bool of_versions;
    const gw_grouping *grouping;
    const char *sort; /* These two are of the groups. */
    size_t limit;
    /* For a grouping with zones: lends those that hold a feature which is at `position`. */
    gw_status (*find_zones)(void *ctx, gw_point position, const gw_feature *feature,
                            const gw_zone_name **zones, size_t *count, gw_error *err);
    void *ctx;
} gw_grouper_options;

/* Free it after a failure too. */
gw_status gw_grouper_open(const gw_grouper_options *options, gw_grouper **grouper, gw_error *err);
void gw_grouper_free(gw_grouper *self);

/* `rank` orders features of one time, for `first` and `last`. Among equals, arrival does. */
gw_status gw_grouper_add(gw_grouper *self, const gw_feature *feature, int64_t rank, gw_error *err);

/* Adds the chosen rows of a block of the history. Not for a grouping with zones. */
gw_status gw_grouper_add_block(gw_grouper *self, const gw_cells *cells, gw_error *err);

/* Adds the groups of another with the same options, which can then only be freed. */
gw_status gw_grouper_merge(gw_grouper *self, gw_grouper *other, gw_error *err);

/* It can then only be freed. */
gw_status gw_grouper_finish(gw_grouper *self, gw_groups **groups, gw_error *err);

/* How the groups will be ordered. */
const gw_sorter *gw_grouper_sorter(const gw_grouper *self, const gw_schema **schema);

#endif
