/* Makes groups of features from a state or from the history. */
#ifndef GW_VIEW_GROUPER_H
#define GW_VIEW_GROUPER_H

#include "column/cells.h"
#include "geo/rtree.h"
#include "geo/zone_name.h"
#include "view/group_plan.h"

typedef struct gw_grouper gw_grouper;

/* Zones, by numbers of their own. */
typedef struct {
    /* Appends those that hold a feature at `position`. For a block's rows, `feature` is NULL. */
    gw_status (*find)(void *ctx, gw_point position, const gw_feature *feature, gw_handles *zones,
                      gw_error *err);
    gw_zone_name (*name_of)(void *ctx, uint32_t zone);
    void *ctx;
} gw_zoning;

typedef struct {
    const gw_schema *schema;
    bool of_versions;
    const gw_grouping *grouping;
    const char *sort; /* These two are of the groups. */
    size_t limit;
    gw_zoning zones; /* For a grouping that has them. */
} gw_grouper_options;

/* Free it after a failure too. */
gw_status gw_grouper_open(const gw_grouper_options *options, gw_grouper **grouper, gw_error *err);
void gw_grouper_free(gw_grouper *self);

/* `rank` orders features of one time, for `first` and `last`. Among equals, arrival does. */
gw_status gw_grouper_add(gw_grouper *self, const gw_feature *feature, int64_t rank, gw_error *err);

/* Adds the chosen rows of a block of the history, and may choose fewer. */
gw_status gw_grouper_add_block(gw_grouper *self, const gw_cells *cells, gw_error *err);

/* Adds the groups of another with the same options, which can then only be freed. */
gw_status gw_grouper_merge(gw_grouper *self, gw_grouper *other, gw_error *err);

/* It can then only be freed. */
gw_status gw_grouper_finish(gw_grouper *self, gw_groups **groups, gw_error *err);

#endif
