/* The thread that makes events, wakes streams, and lets go of what nobody follows. */
#include "base/clock.h"
#include "http/streams/stream_parts.h"

#include <stdlib.h>

enum {
    ROUND_MS = 1000,
    PAUSE_US = 4000, /* Between rounds, so that a busy stream gets events in bulk. */
    SHORT_ROUND_US = 1000,
    EVENTS_BETWEEN_WAKES = 512 /* In a long round. */
};

/* A view takes a burst faster than its events can be made, so nearly all of it may wait in the
 * inbox. With less room there than in the journal, the scheduler would decide who is behind. */
const gw_stream_limits gw_default_stream_limits = {.heartbeat_ms = 10000,
                                                   .linger_ms = 120000,
                                                   .lingering = 4096,
                                                   .snapshot_ms = 120000,
                                                   .snapshot_features = 8 << 20,
                                                   .filter_debt_ms = 2000,
                                                   .journal_bytes = 64 << 20,
                                                   .inbox_bytes = 64 << 20};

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

size_t gw_streams_room(const gw_streams *streams, size_t limit, int parts)
{
    const int64_t room = gw_share_allowance(streams->share, GW_LIMIT_STREAM_BYTES) / parts;
    return room < 0 ? 0 : (size_t)room < limit ? (size_t)room : limit;
}

void gw_streams_pace(gw_streams *streams)
{
    gw_task *task = &streams->work.task;
    if (gw_monotonic_us() >= streams->paced_from_us) task->check(task, NULL);
}

/* Under `mutex`. */
static void count_memory(gw_streams *streams)
{
    const size_t bytes =
        streams->journal.bytes + streams->inbox_bytes + streams->snapshot_features * sizeof(void *);
    gw_share_recount(streams->share, GW_LIMIT_STREAM_BYTES, &streams->counted_bytes,
                     (int64_t)bytes);
}

void gw_streams_deliver(gw_streams *streams, bool at_once)
{
    GW_LOCK_SCOPE(&streams->mutex);
    gw_journal_trim(&streams->journal, gw_streams_room(streams, streams->limits.journal_bytes, 4));
    if (at_once || streams->journal.added - streams->woken_at >= EVENTS_BETWEEN_WAKES) {
        count_memory(streams);
        wake_streams(streams);
    }
}

typedef struct {
    bool beats, drops_lingering;
    size_t lingering;
} tending;

/* Whether the channel is still wanted. */
static bool tend_channel(gw_streams *streams, gw_channel *channel, tending *pass)
{
    GW_LOCK_SCOPE(&streams->mutex);
    /* Only its streams keep the view open. */
    const gw_basis basis =
        LIST_EMPTY(&channel->streams) ? channel->basis : gw_view_basis(channel->order.view);
    const bool has_news = gw_basis_differs(&basis, &channel->basis);
    channel->basis = basis;
    gw_channel_note_erasures(channel);
    gw_queue_trim(&channel->queue, &streams->journal);
    for (gw_stream *s = LIST_FIRST(&channel->streams); s; s = LIST_NEXT(s, link)) {
        s->owes_heartbeat |= pass->beats;
        if (pass->beats || has_news || s->awaited_features) gw_channel_alert(channel);
    }
    wake_streams(streams);
    return !LIST_EMPTY(&channel->streams) ||
           (!pass->drops_lingering && channel->end.status == GW_OK &&
            gw_ms_until(channel->idle_since_ms + streams->limits.linger_ms) > 0 &&
            pass->lingering++ < streams->limits.lingering);
}

static void tend_hub(gw_hub *hub, tending *pass)
{
    gw_streams *streams = hub->owner;
    gw_error failure;
    const bool has_failed = gw_view_check(hub->view, &failure) != GW_OK;
    const gw_schema *schema = gw_view_schema(hub->view);
    /* The hub goes with its last channel. */
    for (gw_channel *channel = LIST_FIRST(&hub->channels), *next; channel; channel = next) {
        next = LIST_NEXT(channel, link);
        if (has_failed) gw_channel_end(channel, &failure);
        if (channel->schema != schema)
            gw_channel_end(channel, &(gw_error){GW_ERR_UNAVAILABLE, "the type was altered"});
        if (!tend_channel(streams, channel, pass)) gw_channel_free(channel);
    }
}

static void tend_all(gw_streams *streams, tending pass)
{
    for (gw_hub *hub = LIST_FIRST(&streams->hubs), *next; hub; hub = next) {
        next = LIST_NEXT(hub, link);
        tend_hub(hub, &pass);
    }
    GW_LOCK_SCOPE(&streams->mutex);
    if (LIST_EMPTY(&streams->hubs)) gw_journal_trim(&streams->journal, 0);
    count_memory(streams);
}

/* False once the streams are closing. */
static bool await_arrivals(gw_streams *streams, int64_t deadline_ms)
{
    GW_LOCK_SCOPE(&streams->inbox_mutex);
    while (!streams->has_arrivals && !streams->is_closing &&
           gw_cond_wait_until(&streams->arrived, &streams->inbox_mutex, deadline_ms))
        continue;
    streams->has_arrivals = false;
    return !streams->is_closing;
}

/* Its work is not the thread's task, since it must neither stop nor wait for memory. */
static void dispatch(gw_streams *streams)
{
    streams->work.run_us = 0;
    gw_work_begin(&streams->work, streams->share, 0, 0);
    streams->paced_from_us = gw_monotonic_us() + SHORT_ROUND_US;
    for (gw_hub *hub = LIST_FIRST(&streams->hubs); hub; hub = LIST_NEXT(hub, link))
        gw_hub_dispatch(hub);
    gw_streams_deliver(streams, true);
    gw_work_end(&streams->work);
}

/* It ends once nothing is followed, so that a token without streams costs no thread. */
static void *run(void *argument)
{
    gw_streams *streams = argument;
    const int64_t heartbeat_ms = streams->limits.heartbeat_ms;
    const int64_t round_ms = heartbeat_ms < ROUND_MS ? heartbeat_ms : ROUND_MS;
    int64_t round_at = gw_monotonic_ms() + round_ms;
    for (int64_t rounds = 0;; gw_sleep_us(PAUSE_US)) {
        const bool is_closing = !await_arrivals(streams, round_at);
        GW_LOCK_SCOPE(&streams->routing);
        if (!is_closing) dispatch(streams);
        if (!is_closing && gw_ms_until(round_at) > 0) continue;
        const bool drops = is_closing || gw_share_must_yield(streams->share, GW_LIMIT_STREAM_BYTES);
        tend_all(streams,
                 (tending){++rounds % (heartbeat_ms / round_ms) == 0, .drops_lingering = drops});
        round_at = gw_monotonic_ms() + round_ms;
        streams->is_dispatching = !is_closing && !LIST_EMPTY(&streams->hubs);
        if (streams->is_dispatching) continue;
        gw_buffer_free(&streams->text);
        return NULL;
    }
}

gw_status gw_streams_start(gw_streams *streams, gw_error *err)
{
    if (streams->is_dispatching) return GW_OK;
    if (streams->has_dispatcher) pthread_join(streams->dispatcher, NULL);
    streams->is_dispatching = streams->has_dispatcher =
        gw_thread_start(&streams->dispatcher, run, streams);
    return streams->is_dispatching ? GW_OK : gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
}

gw_status gw_streams_new(const gw_stream_limits *limits, gw_share *share, gw_streams **streams,
                         gw_error *err)
{
    gw_streams *made = *streams = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->limits = *limits;
    made->share = share;
    TAILQ_INIT(&made->waiting);
    pthread_mutex_init(&made->routing, NULL);
    pthread_mutex_init(&made->inbox_mutex, NULL);
    pthread_mutex_init(&made->mutex, NULL);
    gw_cond_init(&made->arrived);
    return GW_OK;
}

void gw_streams_free(gw_streams *streams)
{
    if (!streams) return;
    gw_cond_raise(&streams->arrived, &streams->inbox_mutex, &streams->is_closing);
    if (streams->has_dispatcher) pthread_join(streams->dispatcher, NULL);
    pthread_cond_destroy(&streams->arrived);
    free(streams);
}

void gw_streams_count(gw_streams *streams, gw_stream_counts *sum)
{
    GW_LOCK_SCOPE(&streams->mutex);
    sum->streams += streams->stream_count;
    sum->filters += streams->filter_count;
    sum->journal_bytes += streams->journal.bytes;
    sum->events += streams->journal.added;
    sum->resyncs += streams->resyncs;
}
