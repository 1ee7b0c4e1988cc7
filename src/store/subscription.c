#include "store/subscription.h"

#include "base/clock.h"

#include <stddef.h>
#include <stdlib.h>

/* In the queue. Copies of the versions follow it. */
typedef struct {
    uint64_t position;
    uint32_t before_size, after_size;
    gw_news_kind kind;
    gw_removal cause;
} note;

/* The view's thread, with the mutex until `hear`. */

static uint32_t padded_size(const gw_stored *stored)
{
    if (!stored) return 0;
    const size_t size = offsetof(gw_stored, id) + stored->id_size + 1 + stored->packed_size;
    return (uint32_t)((size + 7) & ~(size_t)7);
}

static void add_version(gw_buffer *queue, const gw_stored *stored)
{
    uint8_t *room = stored ? gw_buffer_reserve(queue, padded_size(stored)) : NULL;
    if (!room) return;
    memcpy(room, stored,
           (size_t)(gw_stored_packed(stored) + stored->packed_size - (const uint8_t *)stored));
    queue->size += padded_size(stored);
}

static void update_limit(gw_subscription *s)
{
    const size_t size = s->queue.size, most = s->options.queue_bytes;
    const size_t room =
        s->options.room ? s->options.room(size + s->taken_bytes, s->options.ctx) : most;
    s->limit = room < most && size + room < most ? size + room : most;
}

static void announce(gw_subscription *s)
{
    update_limit(s);
    s->has_news = true;
    pthread_cond_broadcast(&s->changed);
    if (s->options.wake) s->options.wake(s->options.ctx);
}

static void add_note(gw_subscription *s, const gw_change *change, uint64_t position)
{
    if (s->failure.status != GW_OK) return;
    while (s->options.holds_view_back && s->queue.size > s->limit && !s->is_closing) {
        announce(s);
        pthread_cond_wait(&s->changed, &s->mutex);
    }
    const gw_news_kind kind = change->after                        ? GW_NEWS_CHANGED
                              : !change->before                    ? GW_NEWS_CLEARED
                              : change->cause != GW_UPDATE_NOTHING ? GW_NEWS_REMOVED
                              : change->is_evicted                 ? GW_NEWS_EVICTED
                                                                   : GW_NEWS_EXPIRED;
    const note head = {position, padded_size(change->before), padded_size(change->after), kind,
                       gw_removal_of(change->cause)};
    const bool is_full = s->queue.size > s->limit;
    if (!is_full) {
        gw_buffer_add(&s->queue, &head, sizeof head);
        add_version(&s->queue, change->before);
        add_version(&s->queue, change->after);
    }
    s->heard = position;
    if (!is_full && !s->queue.failed) return;
    gw_buffer_clear(&s->queue);
    /* A reader that was to miss nothing must not be told of anything later. */
    if (s->options.holds_view_back && !is_full) (void)gw_fail_memory(&s->failure);
    s->dropped = s->options.holds_view_back ? 0 : position;
}

/* Takes the whole batch at the first call for it. */
static void hear(const gw_feature *feature, void *ctx)
{
    gw_subscription *s = ctx;
    const gw_told_changes told = gw_state_told(s->view->state);
    if (s->sequence == told.sequence) return;
    s->sequence = told.sequence;
    GW_LOCK_SCOPE(&s->mutex);
    update_limit(s);
    s->schema = feature->schema;
    for (size_t i = 0; i < told.count; i++)
        if (told.changes[i].before || told.changes[i].after) /* Else the view hides both. */
            add_note(s, &told.changes[i],
                     gw_position_of_sequence(told.sequence - told.count + i + 1));
    announce(s);
}

static void hear_change(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before;
    hear(after, ctx);
}

static void hear_removal(const gw_feature *before, gw_removal cause, void *ctx)
{
    (void)cause;
    hear(before, ctx);
}

static void hear_clear(void *ctx)
{
    gw_subscription *s = ctx;
    const uint64_t sequence = gw_state_told(s->view->state).sequence;
    const uint64_t first = gw_position_of_sequence(sequence);
    GW_LOCK_SCOPE(&s->mutex);
    const uint64_t next = (s->heard > first ? s->heard : first) + 1;
    /* Of hundreds of clears with no change between them, the last go untold. */
    if (next < gw_position_of_sequence(sequence + 1)) add_note(s, &(gw_change){0}, next);
    announce(s);
}

static void hear_failure(const gw_error *error, void *ctx)
{
    gw_subscription *s = ctx;
    GW_LOCK_SCOPE(&s->mutex);
    s->failure = *error;
    announce(s);
}

/* The reader's thread */

/* An attribute that was widened needs the query compiled again. */
static gw_status compile(gw_subscription *s, gw_error *err)
{
    if (s->selector && gw_selector_schema(s->selector) == gw_view_schema(s->view)) return GW_OK;
    gw_selector_close(s->selector);
    s->selector = NULL;
    return gw_selector_open(s, &s->query, NULL, &s->selector, err);
}

static gw_status take_snapshot(gw_subscription *s, gw_error *err)
{
    gw_status status = compile(s, err);
    if (status != GW_OK || s->options.changes_only) return status;
    status = gw_selector_snapshot(s->selector, &s->snapshot, err);
    if (status == GW_OK) s->given = gw_view_snapshot_position(s->snapshot);
    const bool was_altered = gw_selector_schema(s->selector) != gw_view_schema(s->view);
    return status != GW_OK && was_altered ? take_snapshot(s, err) : status;
}

static gw_status give_snapshot(gw_subscription *s, gw_news_fn hear_news, void *ctx, gw_error *err)
{
    if (!s->snapshot) return GW_OK;
    gw_status status = GW_OK;
    while (status == GW_OK && gw_view_snapshot_left(s->snapshot)) {
        const gw_feature *const *matches = NULL;
        size_t count = 0;
        status = gw_view_snapshot_next(s->snapshot, &matches, &count, err);
        for (size_t i = 0; status == GW_OK && i < count; i++)
            status = hear_news(&(gw_news){GW_NEWS_FEATURE, matches[i]->id, .after = matches[i],
                                          .position = s->given},
                               ctx, err);
    }
    gw_view_snapshot_close(s->snapshot);
    s->snapshot = NULL;
    return status == GW_OK ? hear_news(&(gw_news){GW_NEWS_READY, .position = s->given}, ctx, err)
                           : status;
}

/* As for a listener, a feature on which the filter fails is reported and passed over. */
static bool is_wanted(gw_subscription *s, const gw_feature *feature)
{
    bool matches = false;
    gw_error failure;
    if (gw_selector_test(s->selector, feature, &matches, &failure) == GW_OK) return matches;
    gw_notify(s->view->listeners.notifier, "a subscription's filter failed on %s", failure.message);
    return false;
}

static gw_status give_note(gw_subscription *s, const note *head, const gw_schema *schema,
                           gw_news_fn hear_news, void *ctx, gw_error *err)
{
    gw_news news = {head->kind, .cause = head->cause, .position = head->position};
    const uint8_t *versions = (const uint8_t *)(head + 1);
    gw_feature before, after;
    if (head->before_size) {
        before = gw_stored_feature((const gw_stored *)versions, schema, NULL);
        news.before = &before;
        news.id = before.id;
    }
    if (head->after_size) {
        after = gw_stored_feature((const gw_stored *)(versions + head->before_size), schema, NULL);
        news.after = &after;
        news.id = after.id;
    }
    if (news.id && s->has_query && !is_wanted(s, news.after)) {
        if (!is_wanted(s, news.before)) return GW_OK;
        if (news.after) news.kind = GW_NEWS_REMOVED;
        news.after = NULL;
    }
    return hear_news(&news, ctx, err);
}

static gw_status give_notes(gw_subscription *s, gw_bytes notes, const gw_schema *schema,
                            gw_news_fn hear_news, void *ctx, gw_error *err)
{
    gw_status status = compile(s, err);
    if (status == GW_OK &&
        (!schema || schema->revision < gw_selector_schema(s->selector)->revision))
        schema = gw_selector_schema(s->selector);
    for (size_t at = 0; status == GW_OK && at < notes.size;) {
        const note *head = (const note *)(notes.data + at);
        at += sizeof *head + head->before_size + head->after_size;
        if (head->position > s->given) status = give_note(s, head, schema, hear_news, ctx, err);
    }
    return status;
}

gw_status gw_subscription_read(gw_subscription *s, int64_t wait_ms, gw_news_fn hear_news, void *ctx,
                               gw_error *err)
{
    if (!s || !hear_news) return gw_fail(err, GW_ERR_INVALID, "subscription: an argument is NULL");
    if (s->snapshot) wait_ms = 0;
    gw_status status = give_snapshot(s, hear_news, ctx, err);
    if (status != GW_OK || (!s->has_news && wait_ms <= 0)) return status;

    const int64_t deadline_ms = gw_monotonic_ms() + (wait_ms < INT32_MAX ? wait_ms : INT32_MAX);
    pthread_mutex_lock(&s->mutex);
    while (!s->has_news && gw_cond_wait_until(&s->changed, &s->mutex, deadline_ms))
        continue;
    const gw_buffer notes = s->queue;
    const uint64_t dropped = s->dropped;
    const gw_schema *schema = s->schema;
    const gw_error failure = s->failure;
    s->queue = (gw_buffer){0};
    s->taken_bytes = notes.size;
    s->dropped = 0;
    s->has_news = failure.status != GW_OK;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->mutex);

    if (dropped > s->given) {
        status = hear_news(&(gw_news){GW_NEWS_BEHIND, .position = dropped}, ctx, err);
        if (status == GW_OK) status = take_snapshot(s, err);
        if (status == GW_OK) status = give_snapshot(s, hear_news, ctx, err);
    }
    if (status == GW_OK)
        status = give_notes(s, gw_buffer_bytes(&notes), schema, hear_news, ctx, err);
    free(notes.data); /* It was never counted for the reader's task. */
    pthread_mutex_lock(&s->mutex);
    s->taken_bytes = 0;
    update_limit(s);
    pthread_mutex_unlock(&s->mutex);
    return status == GW_OK ? gw_error_copy(err, &failure) : status;
}

gw_status gw_view_subscribe(gw_view *view, const gw_query *query,
                            const gw_subscription_options *options, gw_subscription **subscription,
                            gw_error *err)
{
    if (!view || !subscription)
        return gw_fail(err, GW_ERR_INVALID, "subscribe: an argument is NULL");
    *subscription = NULL;
    gw_subscription *s = calloc(1, sizeof *s);
    if (!s) return gw_fail_memory(err);
    s->view = view;
    if (options) s->options = *options;
    s->has_query = query != NULL;
    if (query) s->query = *query;
    if (!s->options.queue_bytes) s->options.queue_bytes = GW_DEFAULT_QUEUE_BYTES;
    s->listener = (gw_listener){.changed = hear_change,
                                .removed = hear_removal,
                                .expired = hear,
                                .cleared = hear_clear,
                                .failed = hear_failure,
                                .ctx = s,
                                .evicted = hear};
    pthread_mutex_init(&s->mutex, NULL);
    gw_cond_init(&s->changed);
    gw_status status = gw_view_listen(view, &s->listener, err);
    if (status == GW_OK) status = gw_view_check(view, err);
    if (status == GW_OK) status = take_snapshot(s, err);
    if (status == GW_OK)
        *subscription = s;
    else
        gw_subscription_close(s);
    return status;
}

gw_status gw_type_subscribe(gw_type *type, const gw_query *query,
                            const gw_subscription_options *options, gw_subscription **subscription,
                            gw_error *err)
{
    gw_view *view = NULL;
    gw_status status = gw_view_open_live(type, &(gw_live_options){.all_events = true}, &view, err);
    if (status == GW_OK) status = gw_view_subscribe(view, query, options, subscription, err);
    if (status == GW_OK)
        (*subscription)->owns_view = true;
    else
        gw_view_close(view);
    return status;
}

gw_view *gw_subscription_view(const gw_subscription *subscription)
{
    return subscription->view;
}

void gw_subscription_close(gw_subscription *s)
{
    if (!s) return;
    gw_cond_raise(&s->changed, &s->mutex, &s->is_closing);
    gw_view_unlisten(s->view, &s->listener);
    gw_view_snapshot_close(s->snapshot);
    gw_selector_close(s->selector);
    if (s->owns_view) gw_view_close(s->view);
    if (s->options.room) s->options.room(0, s->options.ctx);
    gw_watchlist_free(&s->selectors);
    pthread_cond_destroy(&s->changed);
    free((void *)s->found);
    free(s->queue.data);
    free(s);
}
