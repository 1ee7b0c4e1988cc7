#include "store/listeners.h"

#include "base/clock.h"
#include "base/fit.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { WORTH_A_WATCHLIST = 4 }; /* Listeners that name places or ids. */

void gw_listeners_init(gw_listeners *listeners, const gw_notifier *notifier)
{
    listeners->notifier = notifier;
    /* So that a listener which adds or removes one gets an error, and not a deadlock. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&listeners->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void gw_listeners_free(gw_listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++)
        gw_predicate_free(listeners->all[i].predicate);
    free(listeners->all);
    gw_watchlist_free(&listeners->watchlist);
}

/* An attribute that was widened needs the filter compiled again. */
static gw_status compile(gw_listening *listening, const gw_schema *schema, gw_error *err)
{
    const gw_filter *filter = listening->listener->filter;
    if (!filter || listening->compiled_for == schema) return GW_OK;
    gw_predicate *predicate = NULL;
    const gw_status status = gw_predicate_compile(filter, schema, NULL, &predicate, err);
    if (status != GW_OK) return status;
    gw_predicate_free(listening->predicate);
    *listening = (gw_listening){listening->listener, predicate, schema};
    return GW_OK;
}

gw_status gw_listeners_add(gw_listeners *listeners, const gw_listener *listener,
                           const gw_schema *schema, gw_error *err)
{
    if (!gw_check_unset(listener->reserved, sizeof listener->reserved, "gw_listener", err))
        return GW_ERR_INVALID;
    if (listener->filter && gw_filter_log_time(listener->filter))
        return gw_fail(err, GW_ERR_INVALID,
                       "a listener's filter cannot choose a " GW_LOG_TIME_ATTRIBUTE);
    if (pthread_mutex_lock(&listeners->mutex) != 0)
        return gw_fail(err, GW_ERR_INVALID, "a listener cannot add another to its own view");
    gw_listening listening = {.listener = listener};
    const size_t count = listeners->count;
    const gw_status status = GW_RESERVE(listeners->all, listeners->capacity, count + 1)
                                 ? compile(&listening, schema, err)
                                 : gw_fail_memory(err);
    if (status == GW_OK) listeners->all[listeners->count++] = listening;
    listeners->listed_for = NULL;
    pthread_mutex_unlock(&listeners->mutex);
    return status;
}

void gw_listeners_remove(gw_listeners *listeners, const gw_listener *listener)
{
    if (pthread_mutex_lock(&listeners->mutex) != 0) {
        gw_notify(listeners->notifier, "a listener cannot remove one from its own view");
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < listeners->count; i++) {
        if (listeners->all[i].listener == listener)
            gw_predicate_free(listeners->all[i].predicate);
        else
            listeners->all[kept++] = listeners->all[i];
    }
    listeners->count = kept;
    listeners->listed_for = NULL;
    pthread_mutex_unlock(&listeners->mutex);
}

static bool matches(gw_listeners *listeners, gw_listening *listening, const gw_feature *feature)
{
    if (!feature || !listening->predicate) return feature != NULL;
    bool result = false;
    gw_error failure;
    if (compile(listening, feature->schema, &failure) == GW_OK &&
        gw_predicate_test(listening->predicate, feature, &result, &failure) == GW_OK)
        return result;
    gw_notify(listeners->notifier, "a listener's filter failed on feature %s: %s", feature->id,
              failure.message);
    return false;
}

static void tell_one(gw_listeners *listeners, gw_listening *listening, const gw_feature *before,
                     const gw_feature *after, const gw_change *change)
{
    const gw_update_kind cause = change->cause;
    const gw_listener *listener = listening->listener;
    if (matches(listeners, listening, after)) {
        if (listener->changed) listener->changed(before, after, listener->ctx);
    } else if (cause == GW_UPDATE_NOTHING) {
        void (*const tell)(const gw_feature *, void *) =
            change->is_evicted ? listener->evicted : listener->expired;
        if (tell && matches(listeners, listening, before)) tell(before, listener->ctx);
    } else if (listener->removed && matches(listeners, listening, before)) {
        listener->removed(before, gw_removal_of(cause), listener->ctx);
    }
}

/* Leaves the watchlist empty if it is better, or only possible, to ask every listener. */
static void make_watchlist(gw_listeners *listeners, const gw_schema *schema)
{
    gw_watchlist_free(&listeners->watchlist);
    listeners->listed_for = schema;
    size_t narrow = 0;
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < listeners->count; i++) {
        gw_listening *listening = &listeners->all[i];
        gw_probe probe = {.all = true};
        if (listening->predicate && compile(listening, schema, NULL) == GW_OK)
            probe = gw_predicate_probe(listening->predicate);
        narrow += !probe.all;
        is_whole = gw_watchlist_add(&listeners->watchlist, listening, &probe, &(uint32_t){0});
    }
    if (!is_whole || narrow < WORTH_A_WATCHLIST) gw_watchlist_free(&listeners->watchlist);
}

/* With a branch around it, the compiler makes a feature twice, which takes five times as long. */
static inline gw_feature feature_of(const gw_stored *stored, const gw_schema *schema)
{
    static const gw_stored none;
    return gw_stored_feature(stored ? stored : &none, schema, NULL);
}

void gw_listeners_tell(gw_listeners *listeners, const gw_change *changes, size_t count,
                       const gw_schema *schema)
{
    GW_LOCK_SCOPE(&listeners->mutex);
    const size_t listener_count = listeners->count;
    if (listeners->listed_for != schema) make_watchlist(listeners, schema);
    gw_watchlist *list = &listeners->watchlist;
    uint64_t progress = listeners->progress;
    for (const gw_change *change = changes; change < changes + count; change++) {
        const gw_feature before = feature_of(change->before, schema),
                         after = feature_of(change->after, schema);
        const gw_feature *was = change->before ? &before : NULL,
                         *is = change->after ? &after : NULL;
        const bool is_narrowed = list->count > 0 && gw_watchlist_search(list, was, is);
        for (size_t i = 0; i < (is_narrowed ? list->found.count : listener_count); i++)
            tell_one(listeners, &listeners->all[is_narrowed ? list->found.handles[i] : i], was, is,
                     change);
        atomic_store_explicit(&listeners->progress, ++progress, memory_order_relaxed);
    }
}

void gw_listeners_tell_cleared(gw_listeners *listeners)
{
    GW_LOCK_SCOPE(&listeners->mutex);
    for (size_t i = 0; i < listeners->count; i++) {
        const gw_listener *listener = listeners->all[i].listener;
        if (listener->cleared) listener->cleared(listener->ctx);
    }
}

void gw_listeners_tell_failed(gw_listeners *listeners, const gw_error *failure)
{
    GW_LOCK_SCOPE(&listeners->mutex);
    for (size_t i = 0; i < listeners->count; i++) {
        const gw_listener *listener = listeners->all[i].listener;
        if (listener->failed) listener->failed(failure, listener->ctx);
    }
}
