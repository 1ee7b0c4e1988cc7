/* From a subscription's changes to its channels' events. */
#include "base/clock.h"
#include "base/json.h"
#include "http/streams/stream_parts.h"

#include <stdlib.h>

enum {
    TESTS_BETWEEN_PACES = 64,
    /* Of the time, a filter may take one of so many parts; and so may all that have no stream. */
    PARTS_FOR_FILTER = 2,
    PARTS_FOR_LINGERING = 20
};

static void wake_dispatcher(void *ctx)
{
    gw_streams *streams = ((gw_hub *)ctx)->owner;
    GW_LOCK_SCOPE(&streams->inbox_mutex);
    if (!streams->has_arrivals) pthread_cond_signal(&streams->arrived);
    streams->has_arrivals = true;
}

/* The room is what all the hubs leave. */
static size_t count_queued(size_t bytes, void *ctx)
{
    gw_hub *hub = ctx;
    hub->owner->inbox_bytes += bytes - hub->queued_bytes;
    const size_t held = hub->owner->inbox_bytes;
    const size_t room = gw_streams_room(hub->owner, SIZE_MAX, 4);
    hub->queued_bytes = bytes;
    return room > held ? room - held : 0;
}

gw_status gw_hub_for(gw_streams *streams, gw_view *view, gw_hub **hub, gw_error *err)
{
    for (*hub = LIST_FIRST(&streams->hubs); *hub; *hub = LIST_NEXT(*hub, link))
        if ((*hub)->view == view) return GW_OK;
    gw_hub *made = malloc(sizeof *made);
    if (!made) return gw_fail_memory(err);
    *made = (gw_hub){.owner = streams, .view = view};
    const gw_subscription_options options = {.changes_only = true,
                                             .queue_bytes = streams->limits.inbox_bytes,
                                             .wake = wake_dispatcher,
                                             .room = count_queued,
                                             .ctx = made};
    const gw_status status = gw_view_subscribe(view, NULL, &options, &made->subscription, err);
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
    if (!LIST_EMPTY(&hub->channels)) return;
    gw_subscription_close(hub->subscription);
    LIST_REMOVE(hub, link);
    free(hub);
}

/* The dispatcher's thread */

/* Moves the dispatcher's text to the journal. NULL if memory has run out. */
static gw_stream_event *record_text(gw_streams *streams)
{
    GW_LOCK_SCOPE(&streams->mutex);
    gw_stream_event *event =
        streams->text.failed ? NULL
                             : gw_journal_add(&streams->journal, gw_buffer_text(&streams->text));
    gw_buffer_clear(&streams->text);
    return event;
}

static void send_event(gw_channel *channel, gw_stream_event *event, gw_stream_position position)
{
    gw_streams *streams = channel->hub->owner;
    GW_LOCK_SCOPE(&streams->mutex);
    gw_queue_add(&channel->queue, &streams->journal, event, position);
    gw_channel_alert(channel);
}

static void send_to_all(gw_hub *hub, gw_stream_event *event, gw_stream_position position)
{
    for (gw_channel *each = LIST_FIRST(&hub->channels); each; each = LIST_NEXT(each, link))
        send_event(each, event, position);
}

static gw_stream_event *record_removal(gw_streams *streams, const gw_news *news)
{
    static const char *const causes[] = {[GW_REMOVED_BY_DELETE] = "delete",
                                         [GW_REMOVED_BY_CLEAR] = "clear",
                                         [GW_REMOVED_BY_FILTER] = "filter",
                                         [GW_REMOVED_BY_GAP] = "gap"};
    gw_json_add_after(&streams->text, "event: remove\ndata: {\"id\":", news->id);
    gw_buffer_printf(&streams->text, ",\"cause\":\"%s\"}\n\n",
                     news->after                     ? "filter"
                     : news->kind == GW_NEWS_REMOVED ? causes[news->cause]
                                                     : "expiry");
    return record_text(streams);
}

static gw_status send_change(gw_channel *channel, const gw_news *news, gw_error *err)
{
    gw_streams *streams = channel->hub->owner;
    gw_stream_form *form = channel->form;
    if (form->position != news->position) {
        const gw_status status = gw_form_add(form, "change", news->after, &streams->text, err);
        if (status != GW_OK) {
            gw_buffer_clear(&streams->text);
            return status;
        }
        form->event = record_text(streams);
        form->position = news->position;
    }
    send_event(channel, form->event, news->position);
    return GW_OK;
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

static void route(gw_hub *hub, const gw_news *news)
{
    void *const *channels = NULL;
    size_t count = 0;
    if (gw_subscription_find(hub->subscription, news, &channels, &count, NULL) != GW_OK)
        send_to_all(hub, NULL, news->position);
    gw_stream_event *removal = NULL;
    gw_error failure;
    for (size_t i = 0; i < count; i++) {
        gw_channel *channel = channels[i];
        if (channel->end.status != GW_OK) continue;
        bool is_in = false, was_in = false;
        const bool is_timed = channel->order.query.filter || !channel->stream_count;
        if (is_timed || (i + 1) % TESTS_BETWEEN_PACES == 0) gw_streams_pace(hub->owner);
        pthread_mutex_lock(&channel->testing);
        const int64_t since_ms = is_timed ? gw_monotonic_ms() : 0;
        gw_status status = gw_selector_test(channel->selector, news->after, &is_in, &failure);
        if (status == GW_OK && !is_in)
            status = gw_selector_test(channel->selector, news->before, &was_in, &failure);
        pthread_mutex_unlock(&channel->testing);
        if (status == GW_OK && is_timed)
            status = charge(channel, since_ms, gw_monotonic_ms(), &failure);
        if (status == GW_OK && is_in) status = send_change(channel, news, &failure);
        if (status != GW_OK) {
            gw_channel_end(channel, &failure);
        } else if (was_in) {
            if (!removal) removal = record_removal(hub->owner, news);
            send_event(channel, removal, news->position);
        }
    }
}

static gw_status dispatch(const gw_news *news, void *ctx, gw_error *err)
{
    (void)err;
    gw_hub *hub = ctx;
    gw_streams *streams = hub->owner;
    if (!hub->is_active) gw_share_note_active(streams->share, gw_monotonic_us());
    hub->is_active = true;
    if (news->id) {
        route(hub, news);
    } else if (news->kind == GW_NEWS_CLEARED) {
        gw_buffer_add_string(&streams->text, "event: clear\ndata: {}\n\n");
        send_to_all(hub, record_text(streams), news->position);
    } else {
        send_to_all(hub, NULL, news->position);
    }
    gw_streams_deliver(streams, false);
    gw_streams_pace(streams);
    return GW_OK;
}

void gw_hub_dispatch(gw_hub *hub)
{
    gw_error failure;
    hub->is_active = false;
    if (gw_subscription_read(hub->subscription, 0, dispatch, hub, &failure) == GW_OK) return;
    for (gw_channel *each = LIST_FIRST(&hub->channels); each; each = LIST_NEXT(each, link))
        gw_channel_end(each, &failure);
}
