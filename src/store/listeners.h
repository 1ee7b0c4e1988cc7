/* A view's listeners. Thread-safe. */
#ifndef GW_STORE_LISTENERS_H
#define GW_STORE_LISTENERS_H

#include "filter/predicate.h"
#include "view/watchlist.h"

#include <geowake/view.h>

#include <pthread.h>

typedef struct {
    const gw_listener *listener;
    gw_predicate *predicate;
    const gw_schema *compiled_for;
} gw_listening;

typedef struct {
    const gw_notifier *notifier;
    _Atomic uint64_t progress; /* Goes up with each call of a listener. */
    _Atomic size_t count;
    pthread_mutex_t mutex; /* Held while listeners run. Guards the rest. */
    gw_listening *all;
    size_t capacity;
    gw_watchlist watchlist;
    const gw_schema *listed_for; /* NULL if the watchlist is out of date. */
} gw_listeners;

static inline gw_removal gw_removal_of(gw_update_kind cause)
{
    return cause == GW_UPDATE_DELETE  ? GW_REMOVED_BY_DELETE
           : cause == GW_UPDATE_CLEAR ? GW_REMOVED_BY_CLEAR
           : cause == GW_UPDATE_LOST  ? GW_REMOVED_BY_GAP
                                      : GW_REMOVED_BY_FILTER;
}

void gw_listeners_init(gw_listeners *listeners, const gw_notifier *notifier);
void gw_listeners_free(gw_listeners *listeners);

gw_status gw_listeners_add(gw_listeners *listeners, const gw_listener *listener,
                           const gw_schema *schema, gw_error *err);
void gw_listeners_remove(gw_listeners *listeners, const gw_listener *listener);

void gw_listeners_tell(gw_listeners *listeners, const gw_change *changes, size_t count,
                       const gw_schema *schema);
void gw_listeners_tell_cleared(gw_listeners *listeners);
void gw_listeners_tell_failed(gw_listeners *listeners, const gw_error *failure);

#endif
