/* Holds the updates of two types, and releases them in order of arrival. */
#ifndef GW_STORE_MERGE_H
#define GW_STORE_MERGE_H

#include "wire/update.h"

/* At one instant, they come in this order. */
typedef enum { GW_BESIDE, GW_OWN, GW_SIDES } gw_side;

typedef struct gw_held_update gw_held_update;

/* Zero is empty. */
typedef struct {
    gw_held_update *all;
    size_t count, capacity;
    size_t left;      /* By the last release. */
    int64_t first_ms; /* The earliest arrival, if there is any. */
    bool is_unsorted;
    gw_buffer bytes, spare;
} gw_merge;

/* Takes at most GW_UPDATE_BATCH. */
typedef gw_status gw_release_fn(gw_side side, const gw_update *updates, size_t count, void *ctx,
                                gw_error *err);

/* It keeps no `value` or `summary`. */
gw_status gw_merge_hold(gw_merge *merge, gw_side side, const gw_update *update, int64_t arrival_ms,
                        gw_error *err);

/* Releases those that arrived by `until_ms`. */
gw_status gw_merge_release(gw_merge *merge, int64_t until_ms, gw_release_fn *release, void *ctx,
                           gw_error *err);

/* Whether enough have been added since the last release to pay for sorting the rest again. */
static inline bool gw_merge_has_grown(const gw_merge *merge)
{
    return merge->count >= 2 * merge->left;
}

void gw_merge_free(gw_merge *merge);

#endif
