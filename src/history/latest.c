#include "history/latest.h"

#include "history/scan.h"
#include "history/tombstones.h"
#include "segments/reader.h"

static gw_status read_clears(gw_latest *latest, gw_db *db, gw_error *err)
{
    return gw_tombstones_read(
        gw_db_prepare(db, GW_SELECT_TOMBSTONES " WHERE kind IN (2, 3)", NULL, 0), latest->decoder,
        latest->sink, err);
}

typedef struct {
    gw_erasures erasures;
    gw_update_sink sink;
} sieve;

static gw_status take_unerased(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    const sieve *job = ctx;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++)
        if (!gw_erasures_hide(&job->erasures, &updates[i]))
            status = job->sink.take(&updates[i], 1, job->sink.ctx, err);
    return status;
}

gw_status gw_latest_read_recent(gw_latest *latest, gw_positions *ends, gw_error *err)
{
    gw_db *db = NULL;
    gw_positions reached;
    sieve job = {.sink = latest->sink};
    gw_status status = gw_history_begin(latest->history, &db, err);
    if (status == GW_OK) status = read_clears(latest, db, err);
    if (status == GW_OK) status = gw_segments_span(db, &reached, ends, err);
    if (status == GW_OK) status = gw_erasures_read(&job.erasures, db, err);
    if (status == GW_OK)
        status = gw_segments_decode(db, &reached, INT64_MAX, latest->decoder,
                                    (gw_update_sink){take_unerased, &job}, err);
    gw_erasures_free(&job.erasures);
    if (status == GW_OK)
        latest->blocks = gw_db_run_plain(db, "SELECT sum(blocks) FROM slabs WHERE keyframe = 0");
    return gw_history_end(latest->history, db, status, err);
}

static gw_status read_changes(gw_latest *latest, gw_db *db, const gw_text *id, gw_error *err)
{
    gw_history_scan scan = gw_history_scan_of_all(db, latest->decoder);
    const gw_probe probe = {.ids = id, .id_count = 1};
    if (id) scan.probe = &probe;
    gw_erasures erasures = {0};
    scan.erasures = &erasures;
    scan.sink = latest->sink;
    scan.keeps_to_thread = true;
    gw_status status = gw_reach_revision(db, latest->decoder, err);
    if (status == GW_OK) status = gw_erasures_read(&erasures, db, err);
    if (status == GW_OK) status = gw_history_scan_slabs(&scan, err);
    latest->blocks_read += 1 + scan.blocks_read;
    gw_history_scan_free(&scan);
    gw_erasures_free(&erasures);
    return status;
}

static gw_rows *select_deletes(gw_db *db, const gw_text *id)
{
    if (!id) return gw_db_prepare(db, GW_SELECT_TOMBSTONES " WHERE kind = 1", NULL, 0);
    return gw_rows_with(gw_db_prepare(db,
                                      GW_SELECT_TOMBSTONES
                                      " WHERE id IN (SELECT id FROM marks INDEXED BY deletes_by_id"
                                      " WHERE kind = 1 AND key = ?1)",
                                      NULL, 0),
                        1, gw_text_bytes(*id));
}

gw_status gw_latest_read_indexed(gw_latest *latest, const gw_text *id, gw_error *err)
{
    gw_db *db = NULL;
    gw_status status = gw_history_begin(latest->history, &db, err);
    if (status == GW_OK) status = read_clears(latest, db, err);
    if (status == GW_OK)
        status = gw_tombstones_read(select_deletes(db, id), latest->decoder, latest->sink, err);
    if (status == GW_OK) status = read_changes(latest, db, id, err);
    return gw_history_end(latest->history, db, status, err);
}
