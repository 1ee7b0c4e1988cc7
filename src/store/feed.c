#include "store/feed.h"

#include "base/clock.h"
#include "history/branches.h"
#include "segments/leap.h"
#include "segments/reader.h"
#include "store/rejoin.h"

#include <stdlib.h>

enum { RETRY_MS = 1000 };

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
            updates[i].kind == GW_UPDATE_LOST || updates[i].kind == GW_UPDATE_COMPACTED;
        const int64_t time_ms = is_hole ? INT64_MIN : updates[i].time_ms;
        if (time_ms < timing->min_time_ms) timing->min_time_ms = time_ms;
    }
    return timing->sink.take ? timing->sink.take(updates, count, timing->sink.ctx, err) : GW_OK;
}

static void set_consumer(gw_feed *feed, gw_consumer *consumer)
{
    GW_LOCK_SCOPE(&feed->waking);
    feed->consumer = consumer;
}

void gw_feed_wake(gw_feed *feed)
{
    GW_LOCK_SCOPE(&feed->waking);
    if (feed->consumer && feed->consumer->wake) feed->consumer->wake(feed->consumer);
}

static void close_consumer(gw_feed *feed)
{
    gw_consumer *consumer = feed->consumer;
    set_consumer(feed, NULL);
    if (consumer) consumer->close(consumer);
    feed->unread_count = 0;
}

/* Such a feed reads for the history alone. */
static bool is_copying_only(const gw_feed *feed)
{
    return feed->copier.type && !feed->copier.fills_gaps;
}

/* Its copies are stored first, since Kafka may no longer have them. */
static gw_status rejoin(gw_feed *feed, gw_error *err)
{
    gw_type *type = feed->type;
    const int64_t timeout_ms = type->store->log->timeout_ms;
    gw_positions ends;
    gw_status status = gw_copier_restart(&feed->copier, err);
    if (status == GW_OK)
        status =
            is_copying_only(feed)
                ? gw_history_rejoin(type, feed->is_adrift, timeout_ms, &feed->positions, &ends, err)
                : gw_type_rejoin(type, &feed->positions, feed->is_adrift, timeout_ms, &ends, err);
    if (status == GW_OK) feed->is_adrift = false;
    return status;
}

static bool has_branched(gw_feed *feed)
{
    const int branchings = feed->type->branchings;
    if (branchings == feed->branchings) return false;
    if (gw_type_has_branched(feed->type, &feed->positions)) return true;
    feed->branchings = branchings;
    return false;
}

static gw_status open_consumer(gw_feed *feed, gw_error *err)
{
    gw_log *log = feed->type->store->log;
    close_consumer(feed);
    gw_status status =
        log->is_remote && (feed->partitions > 0 || has_branched(feed)) ? rejoin(feed, err) : GW_OK;
    if (status != GW_OK) return status;
    feed->partitions = feed->type->partitions;
    if (feed->partitions > feed->positions.count) feed->positions.count = feed->partitions;
    feed->newest_ms = gw_positions_newest(&feed->positions)->log_time_ms;
    feed->keeps_dates = false;
    gw_positions from = log->is_remote ? gw_positions_in_kafka(&feed->positions) : feed->positions;
    gw_subset_mask(&log->subset, GW_NOT_READ, &from);
    gw_consumer *consumer = NULL;
    status = log->open_consumer(log, feed->decoder->schema->topic, &from, &consumer, err);
    set_consumer(feed, consumer);
    return status;
}

/* False if the history still has times after `latest_ms`. */
static bool redate_history(gw_type *type, int64_t time_ms, int64_t latest_ms)
{
    gw_db *db = NULL;
    if (gw_history_connect(&type->history, &db, NULL) != GW_OK) return false;
    gw_db_begin_write(db);
    const gw_leap before = gw_leap_read(db);
    gw_leap leap = before;
    gw_error failure;
    const gw_status status = gw_leap_undo(db, &leap, time_ms, &failure);
    gw_leap_write(db, &leap, &before);
    return gw_history_end(&type->history, db, status, NULL) == GW_OK && leap.newest_ms <= latest_ms;
}

/* If this machine's clock is ahead along with the broker's, a consumer believes them both. Once
 * they are right again, what was read meanwhile takes the time of the next record. True if that is
 * now: the unread records must then be read again. */
static bool redate(gw_feed *feed)
{
    const gw_record *last = &feed->unread[feed->unread_count - 1];
    if (last->kind != GW_RECORD_DATA || feed->keeps_dates) return false;
    if (last->place.log_time_ms > feed->newest_ms) feed->newest_ms = last->place.log_time_ms;
    if (last->stamp_ms >= feed->newest_ms - GW_CLOCK_TOLERANCE_MS) return false;
    const int64_t latest_ms = gw_now_ms() + GW_CLOCK_TOLERANCE_MS;
    if (feed->newest_ms <= latest_ms || last->stamp_ms > latest_ms) return false;

    int64_t time_ms = last->stamp_ms;
    for (const gw_record *record = feed->unread; record < last; record++)
        if (record->kind == GW_RECORD_DATA && record->stamp_ms < time_ms)
            time_ms = record->stamp_ms;
    feed->keeps_dates = gw_copier_flush(&feed->copier, NULL) != GW_OK ||
                        !redate_history(feed->type, time_ms, latest_ms);
    for (int i = 0; !feed->keeps_dates && i < feed->positions.count; i++)
        if (feed->positions.of[i].log_time_ms > latest_ms)
            feed->positions.of[i].log_time_ms = time_ms;
    return !feed->keeps_dates;
}

static gw_status poll_consumer(gw_feed *feed, int timeout_ms, gw_error *err)
{
    gw_status status =
        feed->consumer->poll(feed->consumer, timeout_ms, &feed->unread, &feed->unread_count, err);
    if (status == GW_OK && feed->unread_count > 0)
        status =
            gw_transcode(&feed->transcoder, feed->decoder, &feed->unread, feed->unread_count, err);
    if (status != GW_OK) feed->unread_count = 0;
    if (feed->unread_count > 0 && feed->type->store->log->is_remote && redate(feed))
        close_consumer(feed);
    feed->has_sought_deletes = false;
    feed->is_adrift = status == GW_ERR_GONE && feed->type->store->log->is_remote;
    if (feed->is_adrift) close_consumer(feed);
    return feed->is_adrift ? GW_OK : status;
}

static gw_status seek_deletes(gw_feed *feed, const gw_record **records, size_t *count,
                              gw_error *err)
{
    const int partition = feed->unread->place.partition;
    const gw_compacted_reader reader = {feed->type, partition, feed->positions.of[partition],
                                        feed->state, feed->copier.type || !feed->state};
    bool is_stored = false;
    gw_status status = gw_copier_restart(&feed->copier, err);
    if (status == GW_OK) status = gw_vanished_find(&feed->vanished, &reader, &is_stored, err);
    feed->has_sought_deletes = true;
    /* The history is elsewhere, and this feed will join it there. */
    if (status != GW_OK || (is_copying_only(feed) && !is_stored)) return status;
    *records = feed->vanished.deletes;
    *count = feed->vanished.count;
    return GW_OK;
}

static gw_status put_on_branches(gw_feed *feed, const gw_record **records, size_t count,
                                 gw_error *err)
{
    if (!GW_RESERVE(feed->branched, feed->branched_capacity, count)) return gw_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        gw_place *place = &feed->branched[i].place;
        feed->branched[i] = (*records)[i];
        const gw_position *position = &feed->positions.of[place->partition];
        place->offset = gw_offset_on(gw_branch_of(position->offset), place->offset);
        /* The consumer knows nothing of the deletes that were made up for. */
        if (place->log_time_ms < position->log_time_ms) place->log_time_ms = position->log_time_ms;
    }
    *records = feed->branched;
    return GW_OK;
}

/* Takes the records up to the next place where deletes may be missing, or else those deletes. */
static gw_status take_unread(gw_feed *feed, const gw_record **records, size_t *count, gw_error *err)
{
    if (feed->unread->hides_deletes && !feed->has_sought_deletes)
        return seek_deletes(feed, records, count, err);
    const bool is_remote = feed->type->store->log->is_remote;
    size_t taken = is_remote ? 1 : feed->unread_count;
    while (taken < feed->unread_count && !feed->unread[taken].hides_deletes)
        taken++;
    *records = feed->unread;
    *count = taken;
    feed->unread += taken;
    feed->unread_count -= taken;
    feed->has_sought_deletes = false;
    return is_remote && feed->type->branchings > 0 ? put_on_branches(feed, records, taken, err)
                                                   : GW_OK;
}

/* Gives none in the turn in which it closes the copier, so that no record is left uncopied. */
static gw_status read_records(gw_feed *feed, int timeout_ms, const gw_record **records,
                              size_t *count, gw_error *err)
{
    if (feed->retry_at_ms && gw_ms_until(feed->retry_at_ms) > 0) {
        gw_sleep_us(timeout_ms * 1000);
        return GW_OK;
    }
    const bool was_copying = feed->copier.appender;
    gw_status status =
        !feed->consumer || feed->type->partitions > feed->partitions || has_branched(feed)
            ? open_consumer(feed, err)
            : GW_OK;
    if (status == GW_OK && was_copying == !!feed->copier.appender && feed->unread_count == 0)
        status = poll_consumer(feed, timeout_ms, err);
    if (status == GW_OK && feed->unread_count > 0) status = take_unread(feed, records, count, err);
    if (status != GW_OK) *count = 0;
    const bool is_outage = status == GW_ERR_UNAVAILABLE && feed->outlasts_outages;
    if (is_outage) close_consumer(feed);
    if (is_outage && !feed->retry_at_ms)
        gw_notify(&feed->type->store->notifier, "%s; still trying", err->message);
    feed->retry_at_ms = is_outage ? gw_monotonic_ms() + RETRY_MS : 0;
    return is_outage ? GW_OK : status;
}

/* A history that was restored from Kafka may have branches; and a record may have been dated anew
 * since it was read. */
static gw_status adjust_for_recall(gw_feed *feed, gw_error *err)
{
    const gw_history *history = &feed->type->history;
    gw_db *db = NULL;
    gw_positions held = {0};
    gw_status status = gw_history_begin(history, &db, err);
    if (status == GW_OK) status = gw_segments_span(db, NULL, &held, err);
    if (status == GW_OK) gw_branches_cross(db, &feed->positions);
    for (int i = 0; i < held.count; i++)
        if (feed->positions.of[i].log_time_ms > held.of[i].log_time_ms)
            feed->positions.of[i].log_time_ms = 0;
    return gw_history_end(history, db, status, err);
}

/* The embedded log's segments go once they are indexed, however far behind a reader is. */
static gw_status recall(gw_feed *feed, gw_update_sink sink, gw_error *err)
{
    GW_SCOPED(gw_excerpt_free) gw_excerpt excerpt = {0};
    const gw_entries *entries = &excerpt.entries;
    close_consumer(feed);
    gw_status status = adjust_for_recall(feed, err);
    if (status == GW_OK)
        status =
            gw_excerpt_recall(&excerpt, &feed->type->history, feed->decoder, &feed->positions, err);
    if (status == GW_OK && excerpt.tally.thinned_before_ms && !feed->has_met_thinning) {
        char time[GW_TIME_TEXT_SIZE];
        gw_notify(&feed->type->store->notifier,
                  "%s is thinned: this reader gets only some of its versions from before %s",
                  feed->decoder->schema->name,
                  gw_time_format(excerpt.tally.thinned_before_ms, time));
        feed->has_met_thinning = true;
    }
    if (status == GW_OK)
        status = gw_entries_emit(entries, entries->all, entries->count, feed->decoder, sink, err);
    if (status == GW_OK) feed->positions = excerpt.ends;
    return status;
}

static gw_status hand_on(gw_feed *feed, int timeout_ms, gw_update_sink sink, bool *idle,
                         gw_error *err)
{
    const gw_record *records = NULL;
    size_t count = 0;
    bool busy;
    gw_status status = gw_copier_prepare(&feed->copier, &feed->positions, &busy, err);
    if (status == GW_OK) status = read_records(feed, busy ? 0 : timeout_ms, &records, &count, err);
    if (status == GW_ERR_GONE && !feed->type->store->log->is_remote) return recall(feed, sink, err);
    *idle = count == 0 && feed->unread_count == 0 && (feed->consumer || feed->retry_at_ms);
    if (status != GW_OK) return status;

    timing_sink timing = {sink, INT64_MAX};
    if (count > 0)
        status = gw_decode_all(feed->decoder, records, count, (gw_update_sink){take, &timing}, err);
    if (status == GW_OK)
        status =
            gw_copier_add(&feed->copier, &feed->positions, records, count, timing.min_time_ms, err);
    for (size_t i = 0; status == GW_OK && i < count; i++)
        gw_positions_pass(&feed->positions, &records[i]);
    return status;
}

gw_status gw_feed_watch(gw_feed *feed, gw_type *type, bool keeps_history, bool is_close,
                        gw_error *err)
{
    const gw_status status = gw_maintenance_hold(feed->type, keeps_history, err);
    if (status != GW_OK) return status;
    feed->watched = type;
    feed->keeps_history = keeps_history;
    return gw_horizon_open(type->store->log, gw_type_schema(feed->type)->topic, is_close,
                           &feed->horizon, err);
}

void gw_feed_unwatch(gw_feed *feed)
{
    gw_horizon_close(feed->horizon);
    if (feed->watched) gw_maintenance_release(feed->type, feed->keeps_history);
}

gw_status gw_feed_poll(gw_feed *feed, int timeout_ms, gw_update_sink sink, bool *idle,
                       gw_error *err)
{
    *idle = false;
    if (!feed->watched) return hand_on(feed, timeout_ms, sink, idle, err);
    const gw_maintenance *maintenance = &feed->type->maintenance;
    const int64_t polled_ms = gw_now_ms();
    gw_status status = gw_type_check(feed->watched, err);
    if (status == GW_OK && maintenance->topic_failed)
        status = gw_error_copy(err, &maintenance->topic_failure);
    if (status == GW_OK) status = hand_on(feed, timeout_ms, sink, idle, err);
    if (status == GW_OK)
        feed->read_until_ms =
            gw_horizon_after_poll(feed->horizon, &feed->positions, *idle ? polled_ms : 0);
    return status;
}

void gw_feed_close(gw_feed *feed)
{
    close_consumer(feed);
    gw_transcoder_free(&feed->transcoder);
    gw_copier_close(&feed->copier);
    gw_vanished_free(&feed->vanished);
    free(feed->branched);
    feed->branched = NULL;
    feed->branched_capacity = 0;
}
