/* The features of one moment, by id and by place. One thread at a time changes a state, while any
 * number read it through view/selection.h. */
#ifndef GW_VIEW_STATE_H
#define GW_VIEW_STATE_H

#include "view/selection.h"
#include "wire/update.h"

/* `before` and `after` are NULL for a version that is absent or hidden. `cause` is the update's
 * kind, or GW_UPDATE_NOTHING for expiry. */
typedef struct {
    const gw_stored *before, *after;
    gw_update_kind cause;
} gw_change;

/* Is told of changes after they are made, with no lock held. */
typedef struct {
    void (*tell)(const gw_change *changes, size_t count, void *ctx);
    void *ctx;
} gw_watcher;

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

/* Gives that log time to the features that have one after `latest_ms`. */
gw_status gw_state_redate(gw_state *state, int64_t latest_ms, int64_t log_time_ms, gw_error *err);

/* The log time of the latest sweep. For the changing thread. */
int64_t gw_state_swept(const gw_state *state);

/* Until the R-tree is built, which the first spatial selection also does, changes skip it. */
gw_status gw_state_build_tree(gw_state *state, gw_error *err);
void gw_state_drop_tree(gw_state *state);

/* The change that would put `stored` in a state. It borrows from it. */
gw_update gw_stored_update(const gw_stored *stored, const gw_schema *schema);

/* Says for each of a batch whether the state has a later version of its id. For the thread that
 * changes the state. */
void gw_state_find_newer(const gw_state *state, const gw_update *changes, size_t count,
                         bool *has_newer);

#endif
