/* The thread that makes events, wakes streams, and lets go of what nobody follows. */
#include "base/clock.h"
#include "http/streams/stream_parts.h"

#include <stdlib.h>

enum {
    SWEEP_MS = 1000,
    PAUSE_US = 4000,           /* Between rounds, so that a busy stream gets events in bulk. */
    EVENTS_BETWEEN_WAKES = 512 /* In a long round. */
};

const gw_stream_limits gw_default_stream_limits = {.heartbeat_ms = 10000,
                                                   .linger_ms = 120000,
                                                   .lingering = 4096,
                                                   .snapshot_ms = 120000,
                                                   .snapshot_features = 8 << 20,
                                                   .filter_debt_ms = 2000,
                                                   .journal_bytes = 64 << 20,
                                                   .inbox_bytes = 32 << 20};

const gw_error gw_type_altered = {GW_ERR_UNAVAILABLE, "the type was altered"};

static void wake_streams(gw_streams *streams)
{
    streams->woken_at = streams->journal.added;
    for (gw_channel *channel; (channel = SLIST_FIRST(&streams->news));) {
        SLIST_REMOVE_HEAD(&streams->news, news_link);
        channel->has_news = false;
        for (gw_stream *s = LIST_FIRST(&channel->streams); s; s = LIST_NEXT(s, link))
            s->client.wake(s->client.ctx);
    }
}

void gw_streams_deliver(gw_streams *streams, bool at_once)
{
    pthread_mutex_lock(&streams->mutex);
    gw_journal_trim(&streams->journal, streams->limits.journal_bytes);
    if (at_once || streams->journal.added - streams->woken_at >= EVENTS_BETWEEN_WAKES)
        wake_streams(streams);
    pthread_mutex_unlock(&streams->mutex);
}

typedef struct {
    bool beats, is_last;
    size_t lingering;
} sweep;

/* Whether the channel is still wanted. */
static bool sweep_channel(gw_streams *streams, gw_channel *channel, sweep *pass)
{
    pthread_mutex_lock(&streams->mutex);
    /* Only its streams keep the view open. */
    const gw_basis basis =
        LIST_EMPTY(&channel->streams) ? channel->basis : gw_view_basis(channel->order.view);
    const bool has_news = gw_basis_differs(&basis, &channel->basis);
    channel->basis = basis;
    gw_queue_trim(&channel->queue, &streams->journal);
    for (gw_stream *s = LIST_FIRST(&channel->streams); s; s = LIST_NEXT(s, link)) {
        s->owes_heartbeat |= pass->beats;
        if (pass->beats || has_news || s->awaited_features) gw_channel_alert(channel);
    }
    wake_streams(streams);
    const bool is_wanted = !LIST_EMPTY(&channel->streams) ||
                           (!pass->is_last && channel->end.status == GW_OK &&
                            gw_ms_until(channel->idle_since_ms + streams->limits.linger_ms) > 0 &&
                            pass->lingering++ < streams->limits.lingering);
    pthread_mutex_unlock(&streams->mutex);
    return is_wanted;
}

static void sweep_hub(gw_hub *hub, sweep *pass)
{
    gw_streams *streams = hub->owner;
    gw_error failure;
    const bool has_failed =
        gw_view_count(hub->view, &(gw_query){.id = ""}, &(uint64_t){0}, &failure) != GW_OK;
    const gw_schema *schema = gw_view_schema(hub->view);
    /* The hub goes with its last channel. */
    for (size_t slot = 0, left = hub->index.count; left > 0; slot++) {
        gw_channel *channel = hub->index.members[slot];
        if (!channel) continue;
        left--;
        if (has_failed) gw_channel_end(channel, &failure);
        if (channel->scope.schema != schema) gw_channel_end(channel, &gw_type_altered);
        if (!sweep_channel(streams, channel, pass)) gw_channel_free(channel);
    }
}

static void sweep_all(gw_streams *streams, sweep pass)
{
    for (gw_hub *hub = LIST_FIRST(&streams->hubs), *next; hub; hub = next) {
        next = LIST_NEXT(hub, link);
        sweep_hub(hub, &pass);
    }
    pthread_mutex_lock(&streams->mutex);
    if (LIST_EMPTY(&streams->hubs)) gw_journal_trim(&streams->journal, 0);
    pthread_mutex_unlock(&streams->mutex);
}

/* False once the streams are closing. */
static bool await_arrivals(gw_streams *streams, int64_t deadline_ms)
{
    pthread_mutex_lock(&streams->inbox_mutex);
    while (!streams->has_arrivals && !streams->is_closing &&
           gw_cond_wait_until(&streams->arrived, &streams->inbox_mutex, deadline_ms))
        continue;
    streams->has_arrivals = false;
    const bool goes_on = !streams->is_closing;
    pthread_mutex_unlock(&streams->inbox_mutex);
    return goes_on;
}

static void *run(void *argument)
{
    gw_streams *streams = argument;
    const int64_t heartbeat_ms = streams->limits.heartbeat_ms;
    const int64_t sweep_ms = heartbeat_ms < SWEEP_MS ? heartbeat_ms : SWEEP_MS;
    int64_t sweep_at = gw_monotonic_ms() + sweep_ms;
    for (int64_t sweeps = 0; await_arrivals(streams, sweep_at); gw_sleep_us(PAUSE_US)) {
        pthread_mutex_lock(&streams->routing);
        for (gw_hub *hub = LIST_FIRST(&streams->hubs); hub; hub = LIST_NEXT(hub, link))
            gw_hub_dispatch(hub);
        gw_streams_deliver(streams, true);
        if (gw_ms_until(sweep_at) == 0) {
            sweep_all(streams, (sweep){.beats = ++sweeps % (heartbeat_ms / sweep_ms) == 0});
            sweep_at = gw_monotonic_ms() + sweep_ms;
        }
        pthread_mutex_unlock(&streams->routing);
    }
    sweep_all(streams, (sweep){.is_last = true});
    return NULL;
}

static void free_parts(gw_streams *streams)
{
    gw_buffer_free(&streams->text);
    pthread_cond_destroy(&streams->arrived);
    free(streams);
}

gw_status gw_streams_new(const gw_stream_limits *limits, gw_streams **streams, gw_error *err)
{
    gw_streams *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->limits = *limits;
    TAILQ_INIT(&made->waiting);
    pthread_mutex_init(&made->routing, NULL);
    pthread_mutex_init(&made->inbox_mutex, NULL);
    pthread_mutex_init(&made->mutex, NULL);
    gw_cond_init(&made->arrived);
    if (!gw_thread_start(&made->dispatcher, run, made)) {
        free_parts(made);
        return gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
    }
    *streams = made;
    return GW_OK;
}

void gw_streams_free(gw_streams *streams)
{
    if (!streams) return;
    gw_cond_raise(&streams->arrived, &streams->inbox_mutex, &streams->is_closing);
    pthread_join(streams->dispatcher, NULL);
    free_parts(streams);
}

gw_stream_counts gw_streams_count(gw_streams *streams)
{
    pthread_mutex_lock(&streams->routing);
    pthread_mutex_lock(&streams->mutex);
    gw_stream_counts counts = streams->counts;
    counts.events = streams->journal.added;
    counts.journal_bytes = streams->journal.bytes;
    for (gw_hub *hub = LIST_FIRST(&streams->hubs); hub; hub = LIST_NEXT(hub, link))
        counts.filters += hub->index.count;
    pthread_mutex_unlock(&streams->mutex);
    pthread_mutex_unlock(&streams->routing);
    return counts;
}
