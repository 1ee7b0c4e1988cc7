/* One thread for each type that has a writer or a live view. It does what would otherwise hold
 * them up: it watches the catalog and the topic, and indexes and prunes the history. */
#ifndef GW_STORE_MAINTENANCE_H
#define GW_STORE_MAINTENANCE_H

#include "base/clock.h"

#include <geowake/store.h>

/* For requests that will be made again soon, and that closing a view may have to wait for. */
enum { GW_BACKGROUND_TIMEOUT_MS = 1000 };

typedef struct {
    pthread_mutex_t starting; /* Held while the thread is started or joined. Guards the next two. */
    gw_background thread;
    int users;
    _Atomic int history_users;

    _Atomic bool topic_failed;
    gw_error topic_failure; /* Set once, before `topic_failed`. */
} gw_maintenance;

void gw_maintenance_init(gw_maintenance *maintenance);

gw_status gw_maintenance_hold(gw_type *type, bool keeps_history, gw_error *err);
void gw_maintenance_release(gw_type *type, bool keeps_history);

/* Tidies the history on the caller's thread, after `added` records. The records are safe whether
 * or not that works, so a failure is only a notice. Unless it `insists` or added many, it does not
 * wait for another process that is at it. */
void gw_maintenance_finish(gw_type *type, uint64_t added, bool insists);

/* For whoever has missed a topic: a drop deletes that a moment before the catalog says so. */
void gw_store_notice_drops(gw_store *store);

#endif
