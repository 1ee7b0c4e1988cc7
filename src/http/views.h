/* The views that requests share: one live view of each type, and for each share a few recent
 * replays. */
#ifndef GW_HTTP_VIEWS_H
#define GW_HTTP_VIEWS_H

#include "base/error.h"
#include "http/tokens.h"
#include "http/work.h"

#include <geowake/view.h>

#include <pthread.h>

enum { GW_MOST_REPLAYS = 32 };

typedef struct {
    int64_t at_ms, log_time_ms; /* INT64_MIN if not given. */
    int64_t read_behind_ms;
    uint32_t revision; /* 0 for the live view, which follows every revision. */
} gw_view_key;

typedef struct gw_shared_view {
    gw_store *store;
    gw_type *type;
    gw_view_key key;
    gw_share *share; /* A replay's, which counts it and its memory. */
    /* How many records the log held before the replay was read, and the log time before which no
     * more could come. */
    uint64_t records;
    int64_t settled_ms;
    uint64_t erasures; /* Of its type, by then. */
    gw_view *earlier;  /* For the loader to step on to this moment, or to close. May be NULL. */
    struct gw_views *owner;
    pthread_t loader; /* A replay's, so that its requests can stop waiting. */
    bool has_loader;
    gw_work loading;
    int64_t patience_ms;

    /* Guarded by the mutex. Once it is not loading, it has a view or a failure. */
    bool is_loading, is_retired;
    gw_view *view;
    gw_error failure;
    size_t users, waiters;
    int64_t memory;
    int64_t used_at_ms;
    struct gw_shared_view *next;
} gw_shared_view;

/* A list of what one user holds. */
typedef struct gw_view_hold {
    gw_shared_view *shared;
    struct gw_view_hold *next;
    bool is_read;      /* It has loaded, and the answer rests on it. */
    bool is_unqueried; /* The answer's features come from elsewhere. */
} gw_view_hold;

typedef struct gw_views {
    gw_store *store; /* Of requests, unless there are tokens. */
    const gw_tokens *tokens;
    const gw_notifier *notifier;
    _Atomic uint64_t steps;  /* Replays that were reached by stepping an earlier one. */
    _Atomic bool is_cut_off; /* The last reading of the catalog failed. */
    _Atomic bool has_loaded;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t changed;
    gw_shared_view *first;
} gw_views;

void gw_views_init(gw_views *views, gw_store *store, const gw_tokens *tokens,
                   const gw_notifier *notifier);

/* Loads the new types that somebody may read, and closes the views that are no longer of use. */
void gw_views_tend(gw_views *views, const _Atomic bool *is_stopping);

/* Closes a replay that nobody uses, if somebody waits for its memory. */
void gw_views_shed(gw_views *views);

void gw_views_close(gw_views *views);

/* Each of these three gives a view to release, also if it fails with `*shared` set. */

/* Never waits. NULL unless the live view is loaded. */
gw_shared_view *gw_views_find_live(gw_views *views, const gw_store *store, const char *name);
gw_status gw_views_live(gw_views *views, gw_store *store, gw_type *type, gw_shared_view **shared,
                        gw_error *err);

/* Waits up to `patience_ms` for its turn and for the reading, which goes on after that, so that a
 * later call may find it done. The reading stops if the tasks of all who wait for it do. */
gw_status gw_views_replay(gw_views *views, gw_share *share, gw_store *store, gw_type *type,
                          const gw_replay_options *moment, int64_t patience_ms,
                          gw_shared_view **shared, gw_error *err);

/* Waits until every live view of the type and its layers shows all that has been written, or has
 * failed. */
void gw_views_sync(gw_views *views, const char *name);

bool gw_views_hold_replay(const gw_view_hold *holds);

/* Never waits. */
void gw_views_release(gw_views *views, const gw_view_hold *holds);

/* Fails, saying why, unless the log answers and every type has had its first loading. */
gw_status gw_views_check_ready(const gw_views *views, gw_error *err);

#endif
