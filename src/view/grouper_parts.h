/* The inside of a grouper. */
#ifndef GW_VIEW_GROUPER_PARTS_H
#define GW_VIEW_GROUPER_PARTS_H

#include "aggregate/total.h"
#include "base/text_set.h"
#include "view/grouper.h"

struct gw_grouper {
    gw_grouper_options options;
    gw_group_plan plan;
    gw_groups *result;
    gw_arena *arena, *scratch;
    gw_buffer key;
    gw_text_set keys; /* By group: the first columns of its row. */
    gw_buffer totals; /* By group: a pointer to one total for each measure. */
    gw_buffer work;   /* For grouping a block. */
};

/* Starts the grouper's key with the bucket of that time, if there are buckets, and the values. */
void gw_grouper_begin_key(gw_grouper *self, int64_t time_ms, gw_value *by);

gw_status gw_grouper_find_cell(const gw_grouper *self, gw_point position, int64_t cell[2],
                               gw_error *err);
void gw_grouper_put_cell(gw_grouper *self, const int64_t cell[2]);

/* Those of the grouper's key, whose group is made if it is new. NULL if memory has run out. */
gw_total *gw_grouper_find_totals(gw_grouper *self);

#endif
