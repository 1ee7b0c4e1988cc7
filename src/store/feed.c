#include "store/feed.h"

typedef struct {
    gw_update_sink sink;
    int64_t min_time_ms;
} timing_sink;

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    timing_sink *timing = ctx;
    for (size_t i = 0; i < count; i++) {
        /* A hole bears on every time. */
        const bool is_hole =
            updates[i].kind == GW_UPDATE_LOST || updates[i].kind == GW_UPDATE_THINNED;
        const int64_t time_ms = is_hole ? INT64_MIN : updates[i].time_ms;
        if (time_ms < timing->min_time_ms) timing->min_time_ms = time_ms;
    }
    return timing->sink.take ? timing->sink.take(updates, count, timing->sink.ctx, err) : GW_OK;
}

static void close_consumer(gw_feed *feed)
{
    if (feed->consumer) feed->consumer->close(feed->consumer);
    feed->consumer = NULL;
}

static gw_status open_consumer(gw_feed *feed, gw_error *err)
{
    gw_log *log = feed->type->store->log;
    close_consumer(feed);
    feed->partitions = feed->type->partitions;
    if (feed->partitions > feed->positions.count) feed->positions.count = feed->partitions;
    gw_status status = GW_OK;
    if (log->is_remote && feed->keeps_history && !feed->copies)
        status = gw_appender_open(&feed->type->history.file, GW_APPEND_COPIES, &feed->copies, err);
    if (status != GW_OK) return status;
    return log->open_consumer(log, feed->decoder->schema->topic, &feed->positions, &feed->consumer,
                              err);
}

/* The embedded log's segments go once they are indexed, however far behind a reader is. */
static gw_status recall(gw_feed *feed, gw_update_sink sink, gw_error *err)
{
    gw_window window = {0};
    const gw_entries *entries = &window.entries;
    close_consumer(feed);
    gw_status status =
        gw_window_recall(&window, &feed->type->history, feed->decoder, &feed->positions, err);
    if (status == GW_OK)
        status = gw_entries_emit(entries, entries->all, entries->count, feed->decoder, sink, err);
    for (size_t i = 0; status == GW_OK && i < entries->count; i++)
        gw_positions_pass(&feed->positions,
                          &(gw_record){.place = gw_entry_place(&entries->all[i])});
    gw_window_free(&window);
    return status;
}

gw_status gw_feed_poll(gw_feed *feed, int timeout_ms, gw_update_sink sink, bool *idle,
                       gw_error *err)
{
    const gw_record *records = NULL;
    size_t count = 0;
    *idle = false;
    gw_status status = !feed->consumer || feed->type->partitions > feed->partitions
                           ? open_consumer(feed, err)
                           : GW_OK;
    if (status == GW_OK)
        status = feed->consumer->poll(feed->consumer, timeout_ms, &records, &count, err);
    if (status == GW_ERR_GONE && !feed->type->store->log->is_remote) return recall(feed, sink, err);
    *idle = count == 0;
    if (status != GW_OK || count == 0) return status;

    timing_sink timing = {sink, INT64_MAX};
    status = gw_decode_all(feed->decoder, records, count, (gw_update_sink){take, &timing}, err);
    if (status == GW_OK && feed->copies)
        status = gw_appender_add(feed->copies, records, count, timing.min_time_ms, err);
    for (size_t i = 0; status == GW_OK && i < count; i++)
        gw_positions_pass(&feed->positions, &records[i]);
    return status;
}

gw_status gw_feed_flush(gw_feed *feed, gw_error *err)
{
    return feed->copies ? gw_appender_flush(feed->copies, err) : GW_OK;
}

void gw_feed_close(gw_feed *feed)
{
    close_consumer(feed);
    gw_appender_close(feed->copies);
    feed->copies = NULL;
}
