/* The inside of a grouper. */
#ifndef GW_VIEW_GROUPER_PARTS_H
#define GW_VIEW_GROUPER_PARTS_H

#include "aggregate/members.h"
#include "aggregate/total.h"
#include "base/text_set.h"
#include "view/grouper.h"

struct gw_grouper {
    gw_grouper_options options;
    gw_group_plan plan;
    gw_groups *result;
    gw_arena *scratch;
    gw_buffer key;
    gw_text_set keys;   /* By group: the first columns of its row. */
    gw_buffer totals;   /* By group: one for each measure. */
    gw_members members; /* If a measure counts the ids. */
    bool counts_ids;
    gw_buffer work; /* For grouping a block. */
};

/* Starts the grouper's key with the bucket, if there are buckets, and the values. */
void gw_grouper_begin_key(gw_grouper *self, gw_bucket bucket, gw_value *by);

gw_status gw_grouper_find_cell(const gw_grouper *self, gw_point position, int64_t cell[2],
                               gw_error *err);
void gw_grouper_put_cell(gw_grouper *self, const int64_t cell[2]);

/* The group of the grouper's key, which is made if it is new. GW_NO_NUMBER if memory has run out.
 */
uint32_t gw_grouper_find_group(gw_grouper *self);

/* Until the next group is made. */
static inline gw_total *gw_grouper_totals(const gw_grouper *self, size_t group)
{
    return (gw_total *)self->totals.data + group * self->plan.measure_count;
}

/* Such a measure's totals stay empty until the end, and then hold the counts of the members. */
static inline bool gw_measure_counts_ids(const gw_measure *measure)
{
    return measure->function == GW_AGGREGATE_DISTINCT && measure->source.index == GW_OF_ID;
}

#endif
