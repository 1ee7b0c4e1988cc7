/* The upkeep that a caller asks for and waits for: erasing, and trying rejected records again. */
#include "base/clock.h"
#include "history/erasure.h"
#include "history/indexer.h"
#include "history/upkeep.h"

enum { WRITERS_TURN_MS = 200 };

bool gw_history_awaits_erasing(const gw_history *history)
{
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(history, &db, NULL);
    const bool awaits = status == GW_OK && gw_erasing_left(db) != GW_ERASING_DONE;
    gw_history_end(history, db, status, NULL);
    return awaits;
}

/* Erasures that come meanwhile are left to their own writers, so that this call ends. */
static gw_status erase_all(gw_db *db, gw_decoder *decoder, int64_t timeout_ms, gw_error *err)
{
    gw_db_begin_read(db);
    gw_erasing left = gw_erasing_left(db);
    gw_status status = gw_db_end(db, GW_OK, err);
    for (; status == GW_OK && left != GW_ERASING_DONE; left--) {
        const int64_t deadline_ms = gw_monotonic_ms() + timeout_ms;
        while ((status = gw_index_erasing(db, decoder, left, err)) == GW_ERR_UNAVAILABLE &&
               gw_ms_until(deadline_ms) > 0)
            gw_sleep_us(WRITERS_TURN_MS * INT64_C(1000));
    }
    return status;
}

gw_status gw_history_erase(const gw_history *history, gw_decoder *decoder, gw_error *err)
{
    gw_turn turn;
    /* The lock's holder may be carrying out the same erasures. */
    gw_status status = gw_turn_begin(&turn, history, true, err);
    if (status == GW_OK) status = erase_all(turn.db, decoder, history->file.timeout_ms, err);
    return gw_turn_end(&turn, status);
}

/* Rejected records are found only as tombstones, so all segments are indexed first. */
static gw_status reread(gw_db *db, gw_decoder *decoder, uint32_t revision, gw_error *err)
{
    gw_status status = gw_history_index_all(db, decoder, err);
    for (int64_t after = 0; status == GW_OK && after != INT64_MAX;) {
        gw_db_begin_read(db);
        const gw_index_request request = {.reread_after = &after};
        const bool any = gw_db_fact(db, "rejected") > 0;
        status = gw_db_end(db, GW_OK, err);
        if (!any) break;
        if (status == GW_OK) status = gw_index_segments(db, decoder, &request, err);
    }
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    gw_db_set_fact(db, "reread_revision", revision);
    return gw_db_end(db, GW_OK, err);
}

bool gw_history_awaits_rereading(const gw_history *history, const gw_schema *schema)
{
    if (!gw_dialect_of(schema).is_transcoded) return false;
    gw_db *db = NULL;
    const gw_status status = gw_history_begin(history, &db, NULL);
    const bool awaits = status == GW_OK && gw_db_fact(db, "reread_revision") < schema->revision;
    gw_history_end(history, db, status, NULL);
    return awaits;
}

gw_status gw_history_reread(const gw_history *history, gw_decoder *decoder, uint32_t revision,
                            gw_error *err)
{
    gw_turn turn;
    gw_status status = gw_turn_begin(&turn, history, false, err);
    if (status == GW_OK) status = reread(turn.db, decoder, revision, err);
    return gw_turn_end(&turn, status);
}
