#include "history/erasure.h"

#include "history/builder.h"
#include "history/indexer.h"
#include "history/keyframes.h"
#include "history/pruning.h"
#include "history/reinstating.h"
#include "history/scan.h"
#include "history/tombstones.h"
#include "segments/reader.h"

#include <stdlib.h>

/* Writers wait too meanwhile, which lets even a stream of readers leave the log. */
enum { READERS_WAIT_MS = 200 };

typedef struct {
    gw_db *db;
    gw_decoder *decoder;
    gw_erasures erasures;
    gw_text *ids;
    bool has_found;
} eraser;

gw_erasing gw_erasing_left(gw_db *db)
{
    return gw_erasures_exist(db) ? GW_ERASING_VERSIONS : (gw_erasing)gw_db_fact(db, "erasing");
}

static gw_status list_erasures(eraser *job, int64_t *last_segment, gw_error *err)
{
    gw_db_begin_read(job->db);
    gw_status status = gw_erasures_read(&job->erasures, job->db, err);
    *last_segment = gw_db_run_plain(job->db, "SELECT max(id) FROM segments");
    if (status == GW_OK && !(job->ids = gw_erasures_list_ids(&job->erasures)))
        status = gw_fail_memory(err);
    return gw_db_end(job->db, status, err);
}

static gw_status index_up_to(eraser *job, int64_t last_segment, gw_error *err)
{
    for (;;) {
        gw_db_begin_read(job->db);
        const gw_index_request request = {
            .count =
                gw_db_run(job->db, "SELECT sum(count) FROM segments WHERE id <= ?1", last_segment),
            .span_ms = gw_longest_slab_span_ms(job->decoder->schema->retention_ms)};
        gw_status status = gw_db_end(job->db, GW_OK, err);
        if (status != GW_OK || request.count == 0) return status;
        status = gw_index_segments(job->db, job->decoder, &request, err);
        if (status != GW_OK) return status;
    }
}

static gw_status look_for_erased(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    (void)err;
    eraser *job = ctx;
    for (const gw_update *update = updates; update < updates + count; update++)
        job->has_found |= gw_erasures_hide(&job->erasures, update);
    return GW_OK;
}

/* Sets `has_found`. One of a keyframe may have gone since it was listed. */
static gw_status search(eraser *job, const gw_slab *slab, gw_error *err)
{
    const gw_probe probe = {.ids = job->ids, .id_count = job->erasures.ids.count};
    gw_history_scan scan = gw_history_scan_of_all(job->db, job->decoder);
    scan.probe = &probe;
    scan.sink = (gw_update_sink){look_for_erased, job};
    job->has_found = false;
    gw_db_begin_read(job->db);
    gw_status status = gw_reach_revision(job->db, job->decoder, err);
    if (status == GW_OK && gw_db_run(job->db, "SELECT 1 FROM slabs WHERE id = ?1", slab->id))
        status = gw_history_scan_run(&scan, slab, 1, err);
    gw_history_scan_free(&scan);
    return gw_db_end(job->db, status, err);
}

static void sift(gw_text id, gw_entry *versions, size_t count, void *erasures)
{
    if (!gw_erasures_name(erasures, id)) return;
    for (gw_entry *version = versions; version < versions + count; version++) {
        const gw_place place = gw_entry_place(version);
        if (gw_erasures_cover(erasures, id, version->time_ms, &place))
            version->kind = GW_UPDATE_NOTHING;
    }
}

static gw_status erase_from(eraser *job, const gw_slab *slab, gw_error *err)
{
    gw_db *db = job->db;
    if (!slab->keyframe)
        return gw_index_rewrite(db, job->decoder,
                                &(gw_rewrite){slab, 1, .sift = sift, .ctx = &job->erasures}, err);
    gw_db_begin_write(db);
    const int64_t time_ms =
        gw_db_run(db, "SELECT time FROM keyframes WHERE id = ?1", slab->keyframe);
    gw_keyframes_renew(db, time_ms, time_ms, 0);
    return gw_db_end(db, GW_OK, err);
}

static gw_status reinstate(eraser *job, gw_error *err)
{
    gw_db *db = job->db;
    gw_slabs slabs = {0};
    gw_corrections reviewed = {0};
    gw_db_begin_read(db);
    gw_status status = gw_slabs_read(&slabs, db, gw_db_prepare(db, GW_SELECT_SLABS, NULL, 0), err);
    if (status == GW_OK)
        status = gw_reinstating_list(&reviewed, db, job->decoder, &slabs, &job->erasures, err);
    status = gw_db_end(db, status, err);
    if (status == GW_OK && reviewed.count > 0) {
        gw_db_begin_write(db);
        gw_reinstating_store(db, &reviewed);
        status = gw_db_end(db, GW_OK, err);
    }
    gw_slabs_free(&slabs);
    free(reviewed.all);
    return status;
}

static gw_status erase_versions(eraser *job, gw_error *err)
{
    gw_db *db = job->db;
    int64_t last_segment;
    gw_status status = list_erasures(job, &last_segment, err);
    if (status == GW_OK) status = index_up_to(job, last_segment, err);
    if (status != GW_OK) return status;
    gw_slabs slabs = {0};
    gw_db_begin_read(db);
    status = gw_slabs_read(
        &slabs, db, gw_db_prepare(db, "SELECT * FROM slabs ORDER BY keyframe", NULL, 0), err);
    status = gw_db_end(db, status, err);
    for (size_t i = 0; status == GW_OK && i < slabs.count; i++) {
        status = search(job, &slabs.all[i], err);
        if (status == GW_OK && job->has_found) status = erase_from(job, &slabs.all[i], err);
    }
    gw_slabs_free(&slabs);
    return status == GW_OK ? reinstate(job, err) : status;
}

static gw_status empty_log(gw_db *db, gw_error *err)
{
    bool is_empty = false;
    const gw_status status = gw_db_empty_log(db, READERS_WAIT_MS, &is_empty, err);
    if (status != GW_OK || is_empty) return status;
    return gw_fail(err, GW_ERR_UNAVAILABLE,
                   "%s: its write-ahead log has erased versions, and a reader still needs that log",
                   gw_db_path(db));
}

gw_status gw_index_erasing(gw_db *db, gw_decoder *decoder, gw_erasing step, gw_error *err)
{
    eraser job = {db, .decoder = decoder};
    gw_status status = step == GW_ERASING_VERSIONS ? erase_versions(&job, err)
                       : step == GW_ERASING_PAGES  ? gw_db_rewrite(db, err)
                                                   : empty_log(db, err);
    if (status == GW_OK) {
        gw_db_begin_write(db);
        if (step == GW_ERASING_VERSIONS) gw_erase_rejected(db, &job.erasures);
        gw_erasures_settle(&job.erasures, db);
        gw_db_set_fact(db, "erasing", (int64_t)step - 1);
        status = gw_db_end(db, GW_OK, err);
    }
    gw_erasures_free(&job.erasures);
    free(job.ids);
    return status;
}

static gw_status adopt_unindexed(gw_db *db, gw_error *err)
{
    gw_positions reached;
    gw_segment_reader reader = {.positions = &reached, .until_ms = INT64_MAX};
    gw_status status = gw_segments_span(db, &reached, NULL, err);
    while (status == GW_OK && (status = gw_segment_reader_next(&reader, db, err)) == GW_OK &&
           reader.count > 0)
        for (size_t i = 0; i < reader.count; i++)
            gw_erasure_note(db, &reader.records[i]);
    gw_segment_reader_free(&reader);
    return status;
}

gw_status gw_erasures_adopt(gw_db *db, gw_error *err)
{
    gw_rows *rows = gw_db_query(
        db, "SELECT id, partition, offset, key, value FROM marks NOT INDEXED WHERE kind = ?1",
        GW_UPDATE_REJECTED);
    while (gw_rows_next(rows)) {
        const gw_record record = {.place = {.partition = (int32_t)gw_rows_number(rows, 1),
                                            .offset = gw_rows_number(rows, 2)},
                                  .key = gw_rows_bytes(rows, 3),
                                  .value = gw_rows_bytes(rows, 4)};
        if (!gw_erasure_note(db, &record)) continue;
        gw_db_run(db, "UPDATE marks SET kind = ?2 WHERE id = ?1", gw_rows_number(rows, 0),
                  GW_UPDATE_ERASURE);
        gw_add_to_fact(db, "rejected", UINT64_MAX);
    }
    return adopt_unindexed(db, err);
}
