/* From a view's changes to its channels' events. The view's thread only copies the changes, so no
 * filter, however slow, holds the view back. */
#include "base/clock.h"
#include "base/json.h"
#include "http/streams/stream_parts.h"
#include "store/view.h"
#include "view/selection_news.h"

#include <stddef.h>
#include <stdlib.h>

enum {
    TESTS_BETWEEN_PACES = 64,
    /* Of the time, a filter may take one of so many parts; and so may all that have no stream. */
    PARTS_FOR_FILTER = 2,
    PARTS_FOR_LINGERING = 20
};

/* In the inbox. Copies of the versions follow it. With neither, it is the notice of a clear. */
typedef struct {
    gw_stream_position position;
    const gw_schema *schema;
    uint32_t before_size, after_size;
    gw_update_kind cause;
} note;

/* The view's thread */

static uint32_t padded_size(const gw_stored *stored)
{
    if (!stored) return 0;
    const size_t size = offsetof(gw_stored, id) + stored->id_size + 1 + stored->packed_size;
    return (uint32_t)((size + 7) & ~(size_t)7);
}

static void add_version(gw_buffer *inbox, const gw_stored *stored)
{
    uint8_t *room = stored ? gw_buffer_reserve(inbox, padded_size(stored)) : NULL;
    if (!room) return;
    memcpy(room, stored,
           (size_t)(gw_stored_packed(stored) + stored->packed_size - (const uint8_t *)stored));
    inbox->size += padded_size(stored);
}

static void add_note(gw_hub *hub, const gw_change *change, const gw_schema *schema,
                     gw_stream_position position)
{
    const bool is_full = hub->inbox.size > hub->room;
    const note head = {position, schema, padded_size(change->before), padded_size(change->after),
                       change->cause};
    if (!is_full) {
        gw_buffer_add(&hub->inbox, &head, sizeof head);
        add_version(&hub->inbox, change->before);
        add_version(&hub->inbox, change->after);
    }
    hub->heard = position;
    if (!is_full && !hub->inbox.failed) return;
    gw_buffer_clear(&hub->inbox);
    hub->overflowed = position;
}

/* The room is what the other hubs leave. */
static void lock_inbox(gw_hub *hub)
{
    gw_streams *streams = hub->owner;
    pthread_mutex_lock(&streams->inbox_mutex);
    streams->inbox_bytes -= hub->inbox.size;
    const size_t others = streams->inbox_bytes;
    const size_t room = gw_streams_room(streams, SIZE_MAX, 4);
    hub->room = room > others ? room - others : 0;
    if (hub->room > streams->limits.inbox_bytes) hub->room = streams->limits.inbox_bytes;
}

static void announce_and_unlock(const gw_hub *hub)
{
    gw_streams *streams = hub->owner;
    streams->inbox_bytes += hub->inbox.size;
    if (!streams->has_arrivals) pthread_cond_signal(&streams->arrived);
    streams->has_arrivals = true;
    pthread_mutex_unlock(&streams->inbox_mutex);
}

/* Takes the whole batch at the first call for it. */
static void hear(gw_hub *hub, const gw_feature *feature)
{
    const gw_news news = gw_state_news(hub->view->state);
    if (hub->sequence == news.sequence) return;
    hub->sequence = news.sequence;
    lock_inbox(hub);
    for (size_t i = 0; i < news.count; i++)
        if (news.changes[i].before || news.changes[i].after) /* Else the view hides both. */
            add_note(hub, &news.changes[i], feature->schema,
                     gw_position_of(news.sequence - news.count + i + 1));
    announce_and_unlock(hub);
}

static void hear_change(const gw_feature *before, const gw_feature *after, void *hub)
{
    (void)before;
    hear(hub, after);
}

static void hear_removal(const gw_feature *before, gw_removal cause, void *hub)
{
    (void)cause;
    hear(hub, before);
}

static void hear_expiry(const gw_feature *before, void *hub)
{
    hear(hub, before);
}

static void hear_clear(void *ctx)
{
    gw_hub *hub = ctx;
    const uint64_t sequence = gw_state_news(hub->view->state).sequence;
    lock_inbox(hub);
    const gw_stream_position last =
        hub->heard > gw_position_of(sequence) ? hub->heard : gw_position_of(sequence);
    /* Of hundreds of clears with no change between them, the last go untold. */
    if (last + 1 < gw_position_of(sequence + 1)) add_note(hub, &(gw_change){0}, NULL, last + 1);
    announce_and_unlock(hub);
}

gw_status gw_hub_for(gw_streams *streams, gw_view *view, gw_hub **hub, gw_error *err)
{
    for (*hub = LIST_FIRST(&streams->hubs); *hub; *hub = LIST_NEXT(*hub, link))
        if ((*hub)->view == view) return GW_OK;
    gw_hub *made = malloc(sizeof *made);
    if (!made) return gw_fail_memory(err);
    *made = (gw_hub){.owner = streams,
                     .view = view,
                     .listener = {.changed = hear_change,
                                  .removed = hear_removal,
                                  .expired = hear_expiry,
                                  .cleared = hear_clear,
                                  .ctx = made,
                                  .evicted = hear_expiry}};
    const gw_status status = gw_view_listen(view, &made->listener, err);
    if (status != GW_OK) {
        free(made);
        return status;
    }
    LIST_INSERT_HEAD(&streams->hubs, made, link);
    *hub = made;
    return GW_OK;
}

void gw_hub_free_if_unused(gw_hub *hub)
{
    if (hub->index.count) return;
    gw_view_unlisten(hub->view, &hub->listener);
    LIST_REMOVE(hub, link);
    gw_watchlist_free(&hub->index);
    hub->owner->inbox_bytes -= hub->inbox.size;
    gw_buffer_free(&hub->inbox);
    free(hub);
}

/* The dispatcher's thread */

/* Moves the dispatcher's text to the journal. NULL if memory has run out. */
static gw_stream_event *record_text(gw_streams *streams)
{
    pthread_mutex_lock(&streams->mutex);
    gw_stream_event *event =
        streams->text.failed ? NULL
                             : gw_journal_add(&streams->journal, gw_buffer_text(&streams->text));
    pthread_mutex_unlock(&streams->mutex);
    gw_buffer_clear(&streams->text);
    return event;
}

static void send_event(gw_channel *channel, gw_stream_event *event, gw_stream_position position)
{
    gw_streams *streams = channel->hub->owner;
    pthread_mutex_lock(&streams->mutex);
    gw_queue_add(&channel->queue, &streams->journal, event, position);
    gw_channel_alert(channel);
    pthread_mutex_unlock(&streams->mutex);
}

static void send_to_all(gw_hub *hub, gw_stream_event *event, gw_stream_position position)
{
    for (size_t slot = 0; slot < hub->index.slot_count; slot++)
        if (hub->index.members[slot]) send_event(hub->index.members[slot], event, position);
}

static gw_stream_event *record_removal(gw_streams *streams, const gw_change *change)
{
    gw_buffer_add_string(&streams->text, "event: remove\ndata: {\"id\":");
    gw_json_add_string(&streams->text, gw_stored_id(change->before));
    gw_buffer_printf(&streams->text, ",\"cause\":\"%s\"}\n\n",
                     change->cause == GW_UPDATE_CHANGE   ? "filter"
                     : change->cause == GW_UPDATE_DELETE ? "delete"
                     : change->cause == GW_UPDATE_CLEAR  ? "clear"
                     : change->cause == GW_UPDATE_LOST   ? "gap"
                                                         : "expiry");
    return record_text(streams);
}

static gw_status send_change(gw_channel *channel, const gw_stored *after,
                             gw_stream_position position, gw_error *err)
{
    gw_streams *streams = channel->hub->owner;
    gw_stream_form *form = channel->form;
    if (form->position != position) {
        const gw_feature feature = gw_stored_feature(after, form->schema, NULL);
        const gw_status status = gw_form_add(form, "change", &feature, &streams->text, err);
        if (status != GW_OK) {
            gw_buffer_clear(&streams->text);
            return status;
        }
        form->event = record_text(streams);
        form->position = position;
    }
    send_event(channel, form->event, position);
    return GW_OK;
}

static gw_status test(gw_channel *channel, const gw_stored *stored, bool *matches, gw_error *err)
{
    *matches = false;
    if (!stored) return GW_OK;
    gw_feature feature = gw_stored_feature(stored, channel->scope.schema, NULL);
    const gw_status status = gw_plan_test(&channel->plan, &feature, matches, err);
    if (status != GW_OK) gw_error_prefix(err, "feature %s", feature.id);
    return status;
}

/* All the share's filters are tested on this thread, so one that would keep it busy must go. One
 * whose clients have gone is followed only in case they resume, and so only while that is cheap. */
static gw_status charge(gw_channel *channel, int64_t since_ms, int64_t now_ms, gw_error *err)
{
    gw_streams *streams = channel->hub->owner;
    if (now_ms == since_ms) return GW_OK;
    const bool lingers = !channel->stream_count;
    int64_t *paid_at_ms = lingers ? &streams->lingering_paid_at_ms : &channel->paid_at_ms;
    const int64_t due_ms = (*paid_at_ms > since_ms ? *paid_at_ms : since_ms) +
                           (lingers ? PARTS_FOR_LINGERING : PARTS_FOR_FILTER) * (now_ms - since_ms);
    if (due_ms - now_ms > streams->limits.filter_debt_ms)
        return gw_fail(err, GW_ERR_UNAVAILABLE, "the filter is too slow for so many changes");
    *paid_at_ms = due_ms;
    return GW_OK;
}

static void route(gw_hub *hub, const gw_change *change, const note *head)
{
    if (!gw_watchlist_search(&hub->index, change, head->schema)) {
        send_to_all(hub, NULL, head->position);
        return;
    }
    gw_stream_event *removal = NULL;
    gw_error failure;
    for (size_t i = 0; i < hub->index.found.count; i++) {
        gw_channel *channel = hub->index.members[hub->index.found.handles[i]];
        if (channel->end.status != GW_OK) continue;
        if (channel->scope.schema->revision < head->schema->revision) {
            gw_channel_end(channel, &gw_type_altered);
            continue;
        }
        bool is_in = false, was_in = false;
        const bool is_timed = channel->plan.predicate || !channel->stream_count;
        if (is_timed || (i + 1) % TESTS_BETWEEN_PACES == 0) gw_streams_pace(hub->owner);
        pthread_mutex_lock(&channel->testing);
        const int64_t since_ms = is_timed ? gw_monotonic_ms() : 0;
        gw_status status = test(channel, change->after, &is_in, &failure);
        if (status == GW_OK && !is_in) status = test(channel, change->before, &was_in, &failure);
        pthread_mutex_unlock(&channel->testing);
        if (status == GW_OK && is_timed)
            status = charge(channel, since_ms, gw_monotonic_ms(), &failure);
        if (status == GW_OK && is_in)
            status = send_change(channel, change->after, head->position, &failure);
        if (status != GW_OK) {
            gw_channel_end(channel, &failure);
        } else if (was_in) {
            if (!removal) removal = record_removal(hub->owner, change);
            send_event(channel, removal, head->position);
        }
    }
}

void gw_hub_dispatch(gw_hub *hub)
{
    gw_streams *streams = hub->owner;
    pthread_mutex_lock(&streams->inbox_mutex);
    const gw_buffer notes = hub->inbox;
    const gw_stream_position overflowed = hub->overflowed;
    hub->inbox = (gw_buffer){0};
    hub->overflowed = 0;
    pthread_mutex_unlock(&streams->inbox_mutex);

    if (notes.size) gw_share_note_active(streams->share, gw_monotonic_us());
    if (overflowed) send_to_all(hub, NULL, overflowed);
    for (size_t at = 0; at < notes.size;) {
        const note *head = (const note *)(notes.data + at);
        const uint8_t *before = (const uint8_t *)(head + 1), *after = before + head->before_size;
        const gw_change change = {head->before_size ? (const gw_stored *)before : NULL,
                                  head->after_size ? (const gw_stored *)after : NULL,
                                  .cause = head->cause};
        at += sizeof *head + head->before_size + head->after_size;
        if (change.before || change.after) {
            route(hub, &change, head);
        } else {
            gw_buffer_add_string(&streams->text, "event: clear\ndata: {}\n\n");
            send_to_all(hub, record_text(streams), head->position);
        }
        gw_streams_deliver(streams, false);
        gw_streams_pace(streams);
    }
    streams->inbox_bytes -= notes.size;
    free(notes.data);
}
