/* Counts the distinct ids of many groups at once. A set for each group would cost more than all the
 * rest of a grouping, so it lists pairs of a group and an id, and now and then drops the repeats.
 */
#ifndef GW_AGGREGATE_MEMBERS_H
#define GW_AGGREGATE_MEMBERS_H

#include "base/text_set.h"

/* Zero is empty. Running out of memory sets `pairs.failed`. */
typedef struct {
    gw_text_set ids;
    gw_buffer pairs;
    size_t tidy_size; /* Of the pairs, when they last had no repeats. */
} gw_members;

/* The number that stands for an id in gw_members_add. */
uint32_t gw_members_number(gw_members *members, gw_text id);

static inline void gw_members_add(gw_members *members, uint32_t group, uint32_t id)
{
    gw_buffer_add(&members->pairs, &(uint64_t){(uint64_t)group << 32 | id}, sizeof(uint64_t));
}

/* Call it now and then, to keep the memory in proportion to the distinct pairs. */
gw_status gw_members_tidy(gw_members *members, gw_error *err);

/* `groups` gives, for each of the other's groups, the one that it is here. */
gw_status gw_members_merge(gw_members *members, const gw_members *other, const uint32_t *groups,
                           gw_error *err);

/* Adds to `counts`, by group. */
gw_status gw_members_count(gw_members *members, uint32_t *counts, gw_error *err);

void gw_members_free(gw_members *members);

#endif
