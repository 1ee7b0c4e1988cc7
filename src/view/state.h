/* The features of one moment, by id and by place. One thread at a time changes a state, while any
 * number read it through view/selection.h. */
#ifndef GW_VIEW_STATE_H
#define GW_VIEW_STATE_H

#include "view/selection.h"
#include "wire/update.h"

/* `before` and `after` are NULL for a version that is absent or hidden. `cause` is the update's
 * kind, or GW_UPDATE_NOTHING for expiry and eviction. */
typedef struct {
    const gw_stored *before, *after;
    gw_update_kind cause;
    bool is_evicted;
} gw_change;

/* Is told of changes after they are made, with no lock held. */
typedef struct {
    void (*tell)(const gw_change *changes, size_t count, void *ctx);
    void *ctx;
} gw_watcher;

typedef struct {
    const gw_change *changes;
    size_t count;
    uint64_t sequence; /* That of a selection which holds the last of them, and nothing later. */
} gw_told_changes;

/* The batch that is being told, if any. On the changing thread only. */
gw_told_changes gw_state_told(const gw_state *state);

/* NULL if memory has run out. */
gw_state *gw_state_new(const gw_schema *schema);
void gw_state_free(gw_state *state);

/* Makes room for about `count` features in all, if it can, to save growing. */
void gw_state_reserve(gw_state *state, size_t count);

/* Call it before applying records of a newer revision. */
void gw_state_set_schema(gw_state *state, const gw_schema *schema);

/* Applies at most GW_UPDATE_BATCH updates, and adds to `late` the changes that were older than the
 * version in place. Changes may come in any order; a delete or clear removes what is before it in
 * the log. `watcher` may be NULL. After a failure the state is fit only to be freed. */
gw_status gw_state_apply(gw_state *state, const gw_update *updates, size_t count,
                         const gw_watcher *watcher, uint64_t *late, gw_error *err);

/* Removes the features with an earlier time, and from now on ignores such changes. */
gw_status gw_state_expire(gw_state *state, int64_t oldest_ms, const gw_watcher *watcher,
                          gw_error *err);

/* While it is limited, a state evicts its oldest features to stay within GW_MAX_LIVE_EVENTS and
 * GW_MAX_LIVE_EVENT_BYTES, whenever it applies updates or expires features. */
gw_status gw_state_limit(gw_state *state, bool is_limited, gw_error *err);

/* It has evicted only features with an earlier time; INT64_MIN if it lacks none. For any thread. */
int64_t gw_state_whole_from(const gw_state *state);

/* Call it once the state has taken over the features of `other`, which had read the whole log. */
void gw_state_adopt_evictions(gw_state *state, const gw_state *other);

/* Features that were written before this time expire. */
gw_status gw_state_prune(gw_state *state, int64_t log_time_ms, const gw_watcher *watcher,
                         gw_error *err);

/* Gives that log time to the features that have one after `latest_ms`. */
gw_status gw_state_redate(gw_state *state, int64_t latest_ms, int64_t log_time_ms, gw_error *err);

/* The log time of the latest sweep. For the changing thread. */
int64_t gw_state_swept(const gw_state *state);

/* Until the R-tree is built, which the first spatial selection also does, changes skip it. */
gw_status gw_state_build_tree(gw_state *state, gw_error *err);
void gw_state_drop_tree(gw_state *state);

/* The change that would put `stored` in a state. It borrows from it. */
gw_update gw_stored_update(const gw_stored *stored, const gw_schema *schema);

#endif
