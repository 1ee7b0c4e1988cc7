#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "filter/tree.h"
#include "http/streams/stream_parts.h"

#include <inttypes.h>
#include <stdlib.h>

/* `now()` and `'-5m'` are fixed when a channel starts, so a later stream needs one of its own.
 * A false alarm costs only the sharing. */
static bool may_read_clock(const gw_filter *filter)
{
    static const char *const signs[] = {"now", "currentDate", "'-", "'+", "\"-", "\"+"};
    for (size_t i = 0; i < GW_COUNT_OF(signs); i++)
        if (strcasestr(filter->source.data, signs[i])) return true;
    return false;
}

static bool has_same_filter(const gw_channel *channel, const gw_filter *filter)
{
    const gw_filter *own = channel->order.query.filter;
    if (!own || !filter) return own == filter;
    return gw_text_equals(own->source, filter->source) && !may_read_clock(filter);
}

static gw_channel *find(gw_hub *hub, const gw_stream_order *order, const gw_schema *schema,
                        const char **resumed)
{
    const char *last = order->last_event_id;
    gw_channel *shared = NULL;
    for (gw_channel *channel = LIST_FIRST(&hub->channels); channel;
         channel = LIST_NEXT(channel, link)) {
        if (channel->schema != schema || strcmp(channel->order.key, order->key) != 0) continue;
        if (channel->end.status != GW_OK) continue;
        const size_t size = strlen(channel->id_prefix);
        if (last && strncmp(last, channel->id_prefix, size) == 0) {
            *resumed = last + size;
            return channel;
        }
        if (has_same_filter(channel, order->query.filter)) shared = channel;
    }
    return shared;
}

static gw_status take_form(gw_channel *channel, gw_error *err)
{
    gw_stream_form *form;
    for (form = LIST_FIRST(&channel->hub->forms); form; form = LIST_NEXT(form, link))
        if (gw_form_suits(form, channel->schema, &channel->order)) break;
    if (!form) {
        const gw_status status = gw_form_new(channel->schema, &channel->order, &form, err);
        if (status != GW_OK) return status;
        LIST_INSERT_HEAD(&channel->hub->forms, form, link);
    }
    form->users++;
    channel->form = form;
    return GW_OK;
}

static void free_parts(gw_channel *channel)
{
    gw_stream_form *form = channel->form;
    if (form && --form->users == 0) {
        LIST_REMOVE(form, link);
        gw_form_free(form);
    }
    gw_selector_close(channel->selector);
    pthread_mutex_destroy(&channel->testing);
    free(channel->queue.entries);
    free(channel);
}

static gw_status make(gw_hub *hub, const gw_stream_order *order, gw_channel **channel,
                      gw_error *err)
{
    gw_channel *made = malloc(sizeof *made);
    if (!made) return gw_fail_memory(err);
    *made = (gw_channel){.hub = hub,
                         .order = *order,
                         .idle_since_ms = gw_monotonic_ms(),
                         .erasures = gw_type_erasure_count(gw_view_type(hub->view))};
    snprintf(made->id_prefix, sizeof made->id_prefix, "%012" PRIx64 "-", gw_random() >> 16);
    pthread_mutex_init(&made->testing, NULL);
    gw_status status =
        gw_selector_open(hub->subscription, &order->query, made, &made->selector, err);
    if (status == GW_OK) made->schema = gw_selector_schema(made->selector);
    if (status == GW_OK) status = take_form(made, err);
    if (status != GW_OK) {
        free_parts(made);
        return status;
    }
    LIST_INSERT_HEAD(&hub->channels, made, link);
    order->client.hold(order->client.ctx);
    hub->owner->filter_count++;
    *channel = made;
    return GW_OK;
}

gw_status gw_channel_for(gw_streams *streams, const gw_stream_order *order, gw_channel **channel,
                         const char **resumed, gw_error *err)
{
    gw_hub *hub = NULL;
    gw_status status = gw_streams_start(streams, err);
    if (status == GW_OK) status = gw_hub_for(streams, order->view, &hub, err);
    if (status != GW_OK) return status;
    *resumed = NULL;
    *channel = find(hub, order, gw_view_schema(order->view), resumed);
    if (!*channel) status = make(hub, order, channel, err);
    gw_hub_free_if_unused(hub);
    return status;
}

void gw_channel_free(gw_channel *channel)
{
    gw_hub *hub = channel->hub;
    const gw_stream_client client = channel->order.client;
    gw_streams *streams = hub->owner;
    LIST_REMOVE(channel, link);
    free_parts(channel);
    gw_hub_free_if_unused(hub);
    client.release(client.ctx);
    streams->filter_count--;
}

void gw_channel_alert(gw_channel *channel)
{
    if (channel->has_news || LIST_EMPTY(&channel->streams)) return;
    channel->has_news = true;
    SLIST_INSERT_HEAD(&channel->hub->owner->news, channel, news_link);
}

void gw_channel_note_erasures(gw_channel *channel)
{
    const uint64_t erasures = gw_type_erasure_count(gw_view_type(channel->hub->view));
    const gw_queue *queue = &channel->queue;
    if (erasures != channel->erasures && queue->count > 0)
        channel->erased = queue->entries[queue->count - 1].position;
    channel->erasures = erasures;
}

void gw_channel_end(gw_channel *channel, const gw_error *why)
{
    pthread_mutex_t *mutex = &channel->hub->owner->mutex;
    GW_LOCK_SCOPE(mutex);
    if (channel->end.status == GW_OK) channel->end = *why;
    gw_channel_alert(channel);
}
