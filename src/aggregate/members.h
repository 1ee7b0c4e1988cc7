/* Counts the distinct ids of many groups at once. A set for each group would cost more than all the
 * rest of a grouping, so it lists each group's ids as they come, and now and then drops the
 * repeats.
 */
#ifndef GW_AGGREGATE_MEMBERS_H
#define GW_AGGREGATE_MEMBERS_H

#include "aggregate/words.h"

/* Zero is empty. An id is a word. */
typedef struct {
    struct gw_member_list *lists;
    size_t count, capacity;
    gw_buffer arenas; /* Pointers to those that hold the ids. */
    size_t bytes,
        tidy_bytes; /* Of the lists and their ids: now, and when they last had no repeats. */
} gw_members;

/* `ids` has `sizes[i]` ids for each `groups[i]` in turn. There are `group_count` groups so far.
 * False if memory has run out. */
bool gw_members_add(gw_members *members, const uint32_t *groups, const uint32_t *sizes,
                    size_t count, const int64_t *ids, size_t group_count);

/* `groups` gives, for each of the other's groups, the one that it is here, and `stems` is from
 * gw_words_merge. The other can then only be freed. False if memory has run out. */
bool gw_members_merge(gw_members *members, gw_members *other, const uint32_t *groups,
                      const uint32_t *stems);

typedef gw_status gw_meanwhile_fn(void *ctx, gw_error *err);

/* Fills `counts`, by group, on several cores. The caller's thread first calls `meanwhile`, unless
 * that is NULL. The members can then only be freed. */
gw_status gw_members_count(gw_members *members, size_t group_count, int64_t *counts,
                           gw_meanwhile_fn *meanwhile, void *ctx, gw_error *err);

void gw_members_free(gw_members *members);

#endif
