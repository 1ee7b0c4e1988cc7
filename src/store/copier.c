#include "store/copier.h"

#include "base/clock.h"
#include "history/tombstones.h"
#include "store/catch_up.h"
#include "store/feed.h"
#include "store/rejoin.h"
#include "wire/branch.h"

#include <stdlib.h>

enum {
    FIRST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 15000,
    FILLER_TURNS = 4 /* For each of the feed's, so that it gains on a busy feed. */
};

struct gw_filler {
    gw_feed feed;
    gw_decoder decoder;
    gw_positions goal;
};

void gw_copier_close(gw_copier *copier)
{
    gw_appender_close(copier->appender);
    if (copier->filler) gw_feed_close(&copier->filler->feed);
    free(copier->filler);
    copier->appender = NULL;
    copier->filler = NULL;
}

static gw_status absorb(gw_copier *copier, gw_status status, const gw_error *failure, gw_error *err)
{
    if (status == GW_OK) return GW_OK;
    if (!copier->fills_gaps || status == GW_ERR_GONE) return gw_error_copy(err, failure);
    gw_copier_close(copier);
    if (!copier->has_failed && status != GW_ERR_NOT_FOUND)
        gw_notify(&copier->type->store->notifier,
                  "%s; the view goes on, and the history of %s will catch up when it can",
                  failure->message, gw_type_schema(copier->type)->name);
    copier->pause_ms = copier->has_failed ? 2 * copier->pause_ms : FIRST_PAUSE_MS;
    if (copier->pause_ms > LONGEST_PAUSE_MS) copier->pause_ms = LONGEST_PAUSE_MS;
    copier->retry_at_ms = gw_monotonic_ms() + copier->pause_ms;
    copier->has_gap = true;
    copier->has_failed |= status != GW_ERR_NOT_FOUND;
    return GW_OK;
}

/* Unless the history ends just where the feed is, makes sure that both are of the same topic. */
static gw_status survey(gw_copier *copier, const gw_positions *positions, gw_error *err)
{
    gw_type *type = copier->type;
    gw_positions held, ends;
    gw_status status = gw_history_ends(type, &held, err);
    if (status != GW_OK) return status;
    const bool is_abreast =
        gw_positions_reached(&held, positions) && gw_positions_reached(positions, &held);
    if (is_abreast && !copier->has_gap) return GW_OK;
    status = gw_history_rejoin(type, false, type->store->log->timeout_ms, &held, &ends, err);
    if (status != GW_OK) return status;
    copier->has_gap |= !gw_positions_reached(&held, positions);
    if (!copier->has_gap) return GW_OK;

    struct gw_filler *filler = copier->filler = malloc(sizeof *filler);
    if (!filler) return gw_fail_memory(err);
    *filler = (struct gw_filler){
        {.type = type, .decoder = &filler->decoder, .copier.type = type, .positions = held},
        gw_type_decoder(type, false),
        ends};
    return GW_OK;
}

/* It reads at least to the topic's end, since only a reader of a backlog sees compaction. */
static gw_status fill(gw_copier *copier, const gw_positions *positions, bool *busy, gw_error *err)
{
    gw_feed *feed = &copier->filler->feed;
    gw_positions_extend(&copier->filler->goal, positions);
    gw_status status = GW_OK;
    bool idle = false;
    for (int turn = 0; !gw_positions_reached(&feed->positions, &copier->filler->goal); turn++) {
        if (status != GW_OK || idle || turn == FILLER_TURNS) return status;
        status = gw_feed_poll(feed, 0, (gw_update_sink){0}, &idle, err);
        gw_positions_align(&copier->filler->goal, &feed->positions);
        *busy = !idle;
    }
    status = gw_copier_flush(&feed->copier, err);
    if (status != GW_OK) return status;
    gw_copier_close(copier);
    if (copier->has_failed)
        gw_inform(&copier->type->store->notifier, "%s: the history has caught up",
                  gw_type_schema(copier->type)->name);
    copier->has_gap = copier->has_failed = false;
    return GW_OK;
}

gw_status gw_copier_prepare(gw_copier *copier, const gw_positions *positions, bool *busy,
                            gw_error *err)
{
    *busy = false;
    if (!copier->type || copier->appender || gw_ms_until(copier->retry_at_ms) > 0) return GW_OK;
    gw_error failure;
    gw_status status =
        copier->fills_gaps && !copier->filler ? survey(copier, positions, &failure) : GW_OK;
    if (status == GW_OK && copier->filler) status = fill(copier, positions, busy, &failure);
    if (status == GW_OK && !copier->has_gap)
        status = gw_appender_open(&copier->type->history.file, GW_APPEND_COPIES, &copier->appender,
                                  &failure);
    return absorb(copier, status, &failure, err);
}

/* A hole is noted from where the feed was, which is wrong for a history that had got further. */
static gw_status check_holes(gw_copier *copier, const gw_positions *positions,
                             const gw_record *records, size_t count, gw_error *err)
{
    size_t i = 0;
    while (i < count && records[i].kind != GW_RECORD_LOST && records[i].kind != GW_RECORD_COMPACTED)
        i++;
    if (i == count) return GW_OK;
    gw_positions held;
    const gw_status status = gw_history_ends(copier->type, &held, err);
    copier->has_gap = status == GW_OK && !gw_positions_reached(positions, &held);
    if (copier->has_gap) gw_copier_close(copier);
    return status;
}

static gw_status note_sweeps(gw_type *type, const gw_record *records, size_t count, gw_error *err)
{
    gw_db *db = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!gw_bytes_equal(records[i].key, GW_SWEEP_KEY)) continue;
        if (!db) {
            const gw_status status = gw_history_connect(&type->history, &db, err);
            if (status != GW_OK) return status;
            gw_db_begin_write(db);
        }
        gw_sweep_insert(db, records[i].place.log_time_ms);
    }
    return db ? gw_history_end(&type->history, db, GW_OK, err) : GW_OK;
}

gw_status gw_copier_add(gw_copier *copier, const gw_positions *positions, const gw_record *records,
                        size_t count, int64_t min_time_ms, gw_error *err)
{
    gw_error failure;
    gw_status status = copier->appender && copier->fills_gaps
                           ? check_holes(copier, positions, records, count, &failure)
                           : GW_OK;
    if (status == GW_OK && copier->appender &&
        gw_dialect_of(gw_type_schema(copier->type)).clears_by_time)
        status = note_sweeps(copier->type, records, count, &failure);
    if (status == GW_OK && copier->appender)
        status = gw_appender_add(copier->appender, records, count, min_time_ms, &failure);
    return absorb(copier, status, &failure, err);
}

gw_status gw_copier_flush(gw_copier *copier, gw_error *err)
{
    return copier->appender ? gw_appender_flush(copier->appender, err) : GW_OK;
}

gw_status gw_copier_restart(gw_copier *copier, gw_error *err)
{
    gw_error failure;
    const gw_status status = absorb(copier, gw_copier_flush(copier, &failure), &failure, err);
    gw_copier_close(copier);
    return status;
}
