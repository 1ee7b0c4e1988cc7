/* One client's way through a snapshot and its channel's queue. */
#include "base/clock.h"
#include "base/json.h"
#include "base/number.h"
#include "http/streams/stream_parts.h"

#include <stdlib.h>

enum {
    PIECE_BYTES = 16 << 10,
    SCAN_MS = 2,           /* Then other clients have their turn. */
    SMALL_SNAPSHOT = 4096, /* Features. It never waits for room. */
    MOST_FALLS = 3
};

#define HEARTBEAT ":\n\n"

static void add_id(const gw_stream *stream, gw_buffer *out)
{
    gw_buffer_add_string(out, "id: ");
    gw_buffer_add_string(out, stream->channel->id_prefix);
    gw_buffer_add_integer(out, (int64_t)stream->position);
    gw_buffer_add_char(out, '\n');
}

/* Under `mutex`. */
static bool has_room(const gw_streams *streams, size_t features)
{
    const size_t most =
        gw_streams_room(streams, streams->limits.snapshot_features, 4 * sizeof(void *));
    return !features || !streams->snapshot_features ||
           streams->snapshot_features + features <= most;
}

/* Under `mutex`. With no features, the stream stops waiting. */
static void await_room(gw_stream *stream, size_t features)
{
    if (stream->awaited_features) TAILQ_REMOVE(&stream->owner->waiting, stream, waiting_link);
    stream->awaited_features = features;
    if (features) TAILQ_INSERT_TAIL(&stream->owner->waiting, stream, waiting_link);
}

/* If that leaves room for more than the first who waits, the next round wakes them. */
static void end_snapshot(gw_stream *stream)
{
    gw_streams *streams = stream->owner;
    pthread_mutex_lock(&streams->mutex);
    streams->snapshot_features -= stream->charge;
    const gw_stream *next = TAILQ_FIRST(&streams->waiting);
    if (stream->charge && next) next->client.wake(next->client.ctx);
    pthread_mutex_unlock(&streams->mutex);
    gw_view_snapshot_close(stream->snapshot);
    gw_form_free(stream->form);
    stream->charge = 0;
    stream->snapshot = NULL;
    stream->form = NULL;
}

static gw_status begin_snapshot(gw_stream *stream, gw_buffer *out, gw_error *err)
{
    gw_streams *streams = stream->owner;
    gw_channel *channel = stream->channel;
    pthread_mutex_lock(&streams->mutex);
    bool may_begin = has_room(streams, stream->awaited_features);
    pthread_mutex_unlock(&streams->mutex);
    if (!may_begin) return GW_OK;

    const gw_status status = gw_selector_snapshot(channel->selector, &stream->snapshot, err);
    if (status != GW_OK) return status;
    const size_t features = gw_view_snapshot_left(stream->snapshot);
    const size_t charge = stream->charge = features > SMALL_SNAPSHOT ? features : 0;
    pthread_mutex_lock(&streams->mutex);
    may_begin = has_room(streams, charge);
    streams->snapshot_features += charge;
    await_room(stream, may_begin ? 0 : charge);
    pthread_mutex_unlock(&streams->mutex);
    if (!may_begin) {
        end_snapshot(stream);
        return GW_OK;
    }
    stream->phase = GW_STREAM_IN_SNAPSHOT;
    stream->position = gw_view_snapshot_position(stream->snapshot);
    stream->unsent_count = stream->sent = 0;
    stream->snapshot_deadline_ms = gw_monotonic_ms() + streams->limits.snapshot_ms;
    /* The empty id keeps a client that is cut off now from resuming on half a snapshot. */
    gw_buffer_printf(out, "id:\nevent: snapshot\ndata: {\"reason\":\"%s\"}\n\n", stream->reason);
    return gw_form_new(channel->schema, &channel->order, &stream->form, err);
}

static gw_status scan_some(gw_stream *stream, gw_buffer *out, gw_error *err)
{
    gw_status status = GW_OK;
    if (!stream->unsent_count) {
        pthread_mutex_lock(&stream->channel->testing);
        status =
            gw_view_snapshot_next(stream->snapshot, &stream->unsent, &stream->unsent_count, err);
        pthread_mutex_unlock(&stream->channel->testing);
    }
    for (; status == GW_OK && stream->unsent_count && out->size < PIECE_BYTES; stream->sent++) {
        status = gw_form_add(stream->form, "feature", *stream->unsent++, out, err);
        stream->unsent_count--;
    }
    return status;
}

static gw_status continue_snapshot(gw_stream *stream, gw_buffer *out, gw_error *err)
{
    if (gw_ms_until(stream->snapshot_deadline_ms) == 0)
        return gw_fail(err, GW_ERR_UNAVAILABLE, "the snapshot took too long: narrow the filter");
    const int64_t turn_ends_ms = gw_monotonic_ms() + SCAN_MS;
    while (stream->unsent_count || gw_view_snapshot_left(stream->snapshot)) {
        if (out->size >= PIECE_BYTES) return GW_OK;
        const gw_status status = scan_some(stream, out, err);
        if (status != GW_OK) return status;
        if (gw_ms_until(turn_ends_ms) > 0) continue;
        if (!out->size) gw_buffer_add_string(out, HEARTBEAT); /* So as to be pulled again. */
        return GW_OK;
    }
    end_snapshot(stream);
    stream->phase = GW_STREAM_FOLLOWING;
    add_id(stream, out);
    gw_buffer_printf(out, "event: ready\ndata: {\"features\":%zu", stream->sent);
    stream->basis = gw_view_basis(stream->channel->order.view);
    gw_json_add_basis(out, &stream->basis);
    gw_buffer_add_string(out, "}\n\n");
    return GW_OK;
}

static void tell_new_basis(gw_stream *stream, gw_buffer *out)
{
    const gw_basis basis = gw_view_basis(stream->channel->order.view);
    if (!gw_basis_differs(&basis, &stream->basis)) return;
    stream->basis = basis;
    gw_buffer_add_string(out, "event: basis\ndata: ");
    gw_json_add_basis_object(out, &basis);
    gw_buffer_add_string(out, "\n\n");
}

static gw_status follow(gw_stream *stream, gw_buffer *out, gw_error *err)
{
    gw_streams *streams = stream->owner;
    const gw_queue *queue = &stream->channel->queue;
    size_t next = 0;
    pthread_mutex_lock(&streams->mutex);
    const bool is_whole = gw_queue_find(queue, &streams->journal, stream->position, &next);
    const bool is_open = stream->channel->end.status == GW_OK;
    for (; is_whole && is_open && next < queue->count && out->size < PIECE_BYTES; next++) {
        const gw_queued *entry = &queue->entries[next];
        stream->position = entry->position;
        add_id(stream, out);
        gw_buffer_add(out, entry->event->text, entry->event->size);
    }
    if (is_whole && next == queue->count) stream->falls = 0;
    streams->resyncs += !is_whole;
    pthread_mutex_unlock(&streams->mutex);
    if (is_whole) return GW_OK;
    if (++stream->falls == MOST_FALLS)
        return gw_fail(err, GW_ERR_UNAVAILABLE, "the client cannot keep up: narrow the filter");
    stream->phase = GW_STREAM_STARTING;
    stream->reason = "behind";
    gw_buffer_add_string(out, HEARTBEAT); /* So as to be pulled again. */
    return GW_OK;
}

bool gw_stream_pull(void *ctx, gw_buffer *out)
{
    gw_stream *stream = ctx;
    gw_error failure;
    pthread_mutex_lock(&stream->owner->mutex);
    gw_status status = gw_error_copy(&failure, &stream->channel->end);
    const bool owes_heartbeat = stream->owes_heartbeat;
    stream->owes_heartbeat = false;
    pthread_mutex_unlock(&stream->owner->mutex);

    if (status == GW_OK && stream->phase == GW_STREAM_STARTING)
        status = begin_snapshot(stream, out, &failure);
    if (status == GW_OK && stream->phase == GW_STREAM_IN_SNAPSHOT)
        status = continue_snapshot(stream, out, &failure);
    if (status == GW_OK && stream->phase == GW_STREAM_FOLLOWING) tell_new_basis(stream, out);
    if (status == GW_OK && stream->phase == GW_STREAM_FOLLOWING)
        status = follow(stream, out, &failure);
    if (status != GW_OK) {
        gw_json_add_after(out, "event: end\ndata: {\"detail\":", failure.message);
        gw_buffer_add_string(out, "}\n\n");
    } else if (owes_heartbeat && !out->size) {
        gw_buffer_add_string(out, HEARTBEAT);
    }
    return status == GW_OK && !out->failed;
}

bool gw_stream_is_slow(void *ctx)
{
    return ((const gw_stream *)ctx)->phase != GW_STREAM_FOLLOWING;
}

/* Under `mutex`. */
static void choose_start(gw_stream *stream, const gw_stream_order *order, const char *resumed)
{
    gw_streams *streams = stream->owner;
    int64_t position = 0;
    stream->reason = order->last_event_id ? "cannot-resume" : "start";
    gw_channel_note_erasures(stream->channel);
    if (resumed && gw_integer_parse(gw_text_of(resumed), &position) && position >= 0 &&
        (gw_stream_position)position >= stream->channel->erased &&
        gw_queue_find(&stream->channel->queue, &streams->journal, (gw_stream_position)position,
                      &(size_t){0})) {
        stream->phase = GW_STREAM_FOLLOWING;
        stream->position = (gw_stream_position)position;
    } else {
        streams->resyncs += order->last_event_id != NULL;
    }
}

gw_status gw_stream_open(gw_streams *streams, const gw_stream_order *order, gw_stream **stream,
                         gw_error *err)
{
    gw_stream *made = malloc(sizeof *made);
    if (!made) return gw_fail_memory(err);
    *made = (gw_stream){.owner = streams, .client = order->client};
    const char *resumed = NULL;
    GW_LOCK_SCOPE(&streams->routing);
    const gw_status status = gw_channel_for(streams, order, &made->channel, &resumed, err);
    if (status != GW_OK) {
        free(made);
        return status;
    }
    pthread_mutex_lock(&streams->mutex);
    choose_start(made, order, resumed);
    LIST_INSERT_HEAD(&made->channel->streams, made, link);
    made->channel->stream_count++;
    streams->stream_count++;
    pthread_mutex_unlock(&streams->mutex);
    *stream = made;
    return GW_OK;
}

void gw_stream_close(void *ctx)
{
    gw_stream *stream = ctx;
    if (!stream) return;
    gw_streams *streams = stream->owner;
    end_snapshot(stream);
    pthread_mutex_lock(&streams->mutex);
    await_room(stream, 0);
    LIST_REMOVE(stream, link);
    stream->channel->idle_since_ms = gw_monotonic_ms();
    stream->channel->stream_count--;
    streams->stream_count--;
    pthread_mutex_unlock(&streams->mutex);
    free(stream);
}
