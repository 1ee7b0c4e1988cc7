#include "store/catch_up.h"

#include "base/clock.h"
#include "base/task.h"
#include "history/upkeep.h"
#include "log/horizon.h"
#include "segments/reader.h"
#include "store/definition.h"
#include "store/feed.h"
#include "store/rejoin.h"
#include "wire/branch.h"

#include <inttypes.h>

/* Noting that nothing is new costs an fsync, so it is not done at every query. */
enum { WHOLE_STEP_MS = 1000, POLL_MS = 100 };

gw_status gw_history_ends(gw_type *type, gw_positions *ends, gw_error *err)
{
    gw_db *db = NULL;
    gw_status status = gw_history_begin(&type->history, &db, err);
    if (status == GW_OK) status = gw_segments_span(db, NULL, ends, err);
    return gw_history_end(&type->history, db, status, err);
}

static int64_t whole_until(gw_type *type)
{
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(&type->history, &db, NULL);
    const int64_t time_ms = status == GW_OK ? gw_db_fact(db, "whole_until") : 0;
    gw_history_end(&type->history, db, status, NULL);
    return time_ms;
}

gw_status gw_history_note_whole(gw_type *type, int64_t time_ms, gw_error *err)
{
    gw_db *db = NULL;
    const gw_status status = gw_history_connect(&type->history, &db, err);
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    if (time_ms > gw_db_fact(db, "whole_until")) gw_db_set_fact(db, "whole_until", time_ms);
    return gw_history_end(&type->history, db, GW_OK, err);
}

void gw_history_note_definition(gw_type *type)
{
    const gw_schema *schema = type->schema;
    if (type->defined_revision >= schema->revision) return;
    gw_db *db = NULL;
    gw_status status = gw_history_begin(&type->history, &db, NULL);
    const bool is_newer = status == GW_OK && gw_db_fact(db, "defined_revision") < schema->revision;
    if (is_newer && (status = gw_db_end(db, GW_OK, NULL)) == GW_OK) {
        gw_db_begin_write(db);
        if (gw_db_fact(db, "defined_revision") < schema->revision)
            status = gw_definition_write(db, schema, type->store->log->subset.is_partial, NULL);
    }
    if (gw_history_end(&type->history, db, status, NULL) == GW_OK)
        type->defined_revision = schema->revision;
}

gw_status gw_topic_ends(gw_type *type, const gw_positions *read, int64_t timeout_ms,
                        gw_positions *ends, gw_error *err)
{
    gw_positions positions = *read;
    return gw_type_rejoin(type, &positions, false, timeout_ms, ends, err);
}

gw_status gw_type_fail_stalled(gw_type *type, const gw_positions *reached, const gw_positions *ends,
                               gw_error *err)
{
    int behind = 0;
    while (behind + 1 < ends->count && reached->of[behind].offset >= ends->of[behind].offset)
        behind++;
    char waited[GW_TIME_TEXT_SIZE];
    return gw_fail(err, GW_ERR_UNAVAILABLE,
                   "%s has not caught up: partition %d has stood at offset %" PRId64 " of %" PRId64
                   " for %s (is a broker down, or a transaction open?)",
                   gw_type_schema(type)->name, behind, gw_kafka_offset(reached->of[behind].offset),
                   gw_kafka_offset(ends->of[behind].offset),
                   gw_duration_format(type->store->log->timeout_ms, waited));
}

gw_status gw_type_read_to(gw_type *type, const gw_positions *reached, gw_positions *ends,
                          gw_poll_fn *poll, void *ctx, gw_error *err)
{
    int64_t left = INT64_MAX, progress_ms = 0;
    for (;;) {
        gw_positions_align(ends, reached);
        /* A busy partition is no progress in one that is stuck. */
        const int64_t before = left;
        left = gw_positions_short_of(reached, ends);
        if (left == 0) return GW_OK;
        if (left < before) progress_ms = gw_monotonic_ms();
        if (gw_monotonic_ms() - progress_ms > type->store->log->timeout_ms)
            return gw_type_fail_stalled(type, reached, ends, err);
        const gw_status status = poll(ctx, ends, POLL_MS, err);
        if (status != GW_OK) return status;
    }
}

static gw_status copy_some(void *feed, const gw_positions *ends, int timeout_ms, gw_error *err)
{
    (void)ends;
    return gw_feed_poll(feed, timeout_ms, (gw_update_sink){0}, &(bool){false}, err);
}

static gw_status fetch(gw_feed *feed, gw_positions *ends, gw_error *err)
{
    gw_type *type = feed->type;
    gw_status status = gw_maintenance_hold(type, true, err);
    if (status != GW_OK) return status;
    status = gw_type_read_to(type, &feed->positions, ends, copy_some, feed, err);
    if (status == GW_OK) status = gw_copier_flush(&feed->copier, err);
    gw_feed_close(feed);
    gw_maintenance_release(type, true);
    return status;
}

/* The history can be read without them, and the next catch-up tries again. */
static void reread_rejected(gw_type *type, const gw_schema *schema)
{
    gw_error failure;
    gw_decoder decoder = gw_type_decoder(type, false);
    if (gw_history_awaits_rereading(&type->history, schema) &&
        gw_history_reread(&type->history, &decoder, schema->revision, &failure) != GW_OK)
        gw_notify(&type->store->notifier, "%s: trying its rejected records again must wait: %s",
                  schema->name, failure.message);
}

int64_t gw_type_read_until(gw_type *type, const gw_positions *read, const gw_positions *written,
                           int64_t asked_ms)
{
    gw_positions goal = *written;
    gw_positions_align(&goal, read);
    if (gw_positions_reached(read, &goal)) return asked_ms;
    int64_t until_ms = asked_ms;
    for (int i = 0; i < written->count; i++)
        if (read->of[i].offset < goal.of[i].offset && read->of[i].log_time_ms < until_ms)
            until_ms = read->of[i].log_time_ms;
    const int64_t whole_ms = whole_until(type);
    return whole_ms > until_ms && whole_ms < asked_ms ? whole_ms : until_ms;
}

/* With nothing to fetch, no consumer sees that the last records are still there. Timestamps show
 * most losses, so they are read again only once for each process. */
static gw_status rejoin_history(gw_type *type, gw_positions *held, gw_positions *ends,
                                gw_error *err)
{
    const int64_t timeout_ms = type->store->log->timeout_ms;
    gw_status status = gw_history_rejoin(type, false, timeout_ms, held, ends, err);
    if (status == GW_OK && !type->has_reread && gw_positions_reached(held, ends))
        status = gw_history_rejoin(type, true, timeout_ms, held, ends, err);
    if (status == GW_OK) type->has_reread = true;
    return status;
}

/* If another reader takes the history to a new branch meanwhile, the copies are not taken. */
static gw_status fetch_news(gw_type *type, gw_positions *held, uint64_t *fetched, gw_error *err)
{
    for (;;) {
        gw_decoder decoder = gw_type_decoder(type, false);
        gw_feed feed = {.type = type, .decoder = &decoder, .copier.type = type};
        gw_positions ends;
        gw_status status = rejoin_history(type, held, &ends, err);
        if (status != GW_OK || gw_positions_reached(held, &ends)) return status;
        *fetched += (uint64_t)gw_positions_short_of(held, &ends);
        feed.positions = *held;
        status = fetch(&feed, &ends, err);
        if (status == GW_OK) status = gw_history_ends(type, held, err);
        gw_positions_align(&ends, held);
        if (status != GW_OK || gw_positions_reached(held, &ends)) return status;
    }
}

static gw_status read_topic(gw_type *type, gw_catch_up *result, gw_error *err)
{
    uint64_t *fetched = &result->fetched;
    const gw_schema *known = gw_type_schema(type);
    gw_positions written, held;
    gw_log *log = type->store->log;
    const int64_t asked_at_ms = result->read_until_ms;
    gw_status status = log->written_ends(log, known->topic, log->timeout_ms, &written, err);
    if (status == GW_OK) status = fetch_news(type, &held, fetched, err);
    if (status != GW_OK) return status;
    reread_rejected(type, known);
    gw_positions_align(&written, &held);
    const bool is_whole = gw_positions_reached(&held, &written);
    if (!is_whole)
        gw_notify(
            &type->store->notifier,
            "%s: an open transaction hides the newest records, other writers' too, until it ends",
            known->name);
    result->read_until_ms = gw_type_read_until(type, &held, &written, asked_at_ms);
    if (asked_at_ms - result->read_until_ms > GW_FRESH_MS)
        result->basis = (gw_basis){.stale = true, .as_of_ms = result->read_until_ms};
    if (*fetched == 0 && asked_at_ms - whole_until(type) < WHOLE_STEP_MS) return GW_OK;
    /* On a full disk, what the history holds can still be read. */
    if (!is_whole || gw_history_note_whole(type, asked_at_ms, NULL) == GW_OK)
        gw_maintenance_finish(type, *fetched, false);
    return GW_OK;
}

gw_status gw_type_catch_up(gw_type *type, int64_t needed_ms, gw_catch_up *result, gw_error *err)
{
    gw_catch_up unwanted;
    if (!result) result = &unwanted;
    /* No check can end a wait for the brokers, or the upgrade of a history at its first use. */
    const bool may_wait = type && (type->store->log->is_remote || !type->source->has_upgraded);
    gw_status status = may_wait ? gw_task_rest(err) : GW_OK;
    if (status != GW_OK) return status;
    gw_error failure;
    status = gw_type_refresh(type, &failure);
    *result = (gw_catch_up){.held_until_ms = GW_TIME_MAX, .read_until_ms = gw_now_ms()};
    if (!type) return gw_error_copy(err, &failure);
    if (!type->dropped) type = type->source;
    if (status == GW_OK && type->store->log->is_remote) {
        /* Every reader needs what this fetches, and waits for the locks that it takes. */
        gw_task *task = gw_task_enter(NULL);
        status = read_topic(type, result, &failure);
        gw_task_enter(task);
    }
    /* What a process that died has left undone; maintenance would see to it. */
    if (!type->dropped && type->maintenance.history_users == 0 &&
        gw_history_awaits_erasing(&type->history)) {
        const gw_status rested = gw_task_rest(err);
        if (rested != GW_OK) return rested;
        gw_maintenance_finish(type, 0, false);
    }
    if (status == GW_OK) return GW_OK;
    const bool only_lags = status == GW_ERR_UNAVAILABLE || status == GW_ERR_GONE ||
                           status == GW_ERR_NOT_FOUND || status == GW_ERR_IO;
    if (type->dropped || !only_lags || !type->store->log->is_remote)
        return gw_error_copy(err, &failure);

    const int64_t whole_ms = whole_until(type);
    *result = (gw_catch_up){0, whole_ms, whole_ms, {.stale = true, .as_of_ms = whole_ms}};
    char until[GW_TIME_TEXT_SIZE];
    gw_time_format(result->held_until_ms, until);
    if (result->held_until_ms == 0) return gw_error_copy(err, &failure);
    if (needed_ms > result->held_until_ms)
        return gw_fail(err, status, "%s; this machine's history answers for times until %s",
                       failure.message, until);
    gw_notify(
        &type->store->notifier,
        "%s; answering from this machine's history of %s, which has what was written until %s",
        failure.message, gw_type_schema(type)->name, until);
    return GW_OK;
}
