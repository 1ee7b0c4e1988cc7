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

gw_erasing gw_erasing_left(gw_db *db)
{
    return gw_erasures_exist(db) ? GW_ERASING_VERSIONS : (gw_erasing)gw_db_fact(db, "erasing");
}

static gw_status index_up_to(gw_db *db, gw_decoder *decoder, int64_t last_segment, gw_error *err)
{
    for (;;) {
        gw_db_begin_read(db);
        const gw_index_request request = {
            .count = gw_db_run(db, "SELECT sum(count) FROM segments WHERE id <= ?1", last_segment),
            .span_ms = gw_longest_slab_span_ms(decoder->schema->retention_ms)};
        gw_status status = gw_db_end(db, GW_OK, err);
        if (status != GW_OK || request.count == 0) return status;
        status = gw_index_segments(db, decoder, &request, err);
        if (status != GW_OK) return status;
    }
}

static bool is_erased(const gw_version_key *version, void *erasures)
{
    return gw_erasures_cover(erasures, version->id, version->time_ms, &version->place);
}

static gw_status erase_from(const gw_history_scan *search, const gw_slab *slab, gw_error *err)
{
    gw_db *db = search->db;
    bool has_any;
    const gw_status status = gw_history_scan_finds(*search, slab, &has_any, err);
    if (status != GW_OK || !has_any) return status;
    if (!slab->keyframe)
        return gw_index_rewrite(db, search->decoder,
                                &(gw_rewrite){slab, 1, .drops = is_erased, .ctx = search->ctx},
                                err);
    gw_db_begin_write(db);
    const int64_t time_ms =
        gw_db_run(db, "SELECT time FROM keyframes WHERE id = ?1", slab->keyframe);
    gw_keyframes_renew(db, time_ms, time_ms, 0);
    return gw_db_end(db, GW_OK, err);
}

static gw_status reinstate(gw_db *db, gw_decoder *decoder, const gw_erasures *erasures,
                           gw_error *err)
{
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    GW_SCOPED(gw_corrections_free) gw_corrections reviewed = {0};
    gw_db_begin_read(db);
    gw_slabs_read_all(&slabs, db);
    gw_status status = gw_reach_revision(db, decoder, err);
    if (status == GW_OK)
        status = gw_reinstating_list(&reviewed, db, decoder, &slabs, erasures, err);
    status = gw_db_end(db, status, err);
    if (status != GW_OK || reviewed.count == 0) return status;
    gw_db_begin_write(db);
    gw_reinstating_store(db, &reviewed);
    return gw_db_end(db, GW_OK, err);
}

/* Fills `erasures` with those that it carries out. */
static gw_status erase_versions(gw_db *db, gw_decoder *decoder, gw_erasures *erasures,
                                gw_error *err)
{
    gw_db_begin_read(db);
    const int64_t last_segment = gw_db_run_plain(db, "SELECT max(id) FROM segments");
    gw_status status = gw_db_end(db, gw_erasures_read(erasures, db, err), err);
    if (status == GW_OK) status = index_up_to(db, decoder, last_segment, err);
    if (status != GW_OK) return status;
    gw_text *ids = gw_erasures_list_ids(erasures);
    gw_history_scan search = gw_history_scan_of_all(db, decoder);
    search.probe = &(gw_probe){.ids = ids, .id_count = erasures->ids.count};
    search.test = is_erased;
    search.ctx = erasures;
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_db_begin_read(db);
    gw_slabs_read(&slabs, db, gw_db_prepare(db, "SELECT * FROM slabs ORDER BY keyframe", NULL, 0));
    status = gw_db_end(db, ids ? GW_OK : gw_fail_memory(err), err);
    for (size_t i = 0; status == GW_OK && i < slabs.count; i++)
        status = erase_from(&search, &slabs.all[i], err);
    free(ids);
    return status == GW_OK ? reinstate(db, decoder, erasures, err) : status;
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
    GW_SCOPED(gw_erasures_free) gw_erasures erasures = {0};
    const gw_status status = step == GW_ERASING_VERSIONS
                                 ? erase_versions(db, decoder, &erasures, err)
                             : step == GW_ERASING_PAGES ? gw_db_rewrite(db, err)
                                                        : empty_log(db, err);
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    if (step == GW_ERASING_VERSIONS) gw_erase_rejected(db, &erasures);
    gw_erasures_settle(&erasures, db);
    gw_db_set_fact(db, "erasing", (int64_t)step - 1);
    return gw_db_end(db, GW_OK, err);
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
    gw_rows *rows =
        gw_db_query(db, GW_SELECT_TOMBSTONES " NOT INDEXED WHERE kind = ?1", GW_UPDATE_REJECTED);
    while (gw_rows_next(rows)) {
        const gw_record record = gw_tombstone_record(rows);
        if (!gw_erasure_note(db, &record)) continue;
        gw_db_run(db, "UPDATE marks SET kind = ?2 WHERE id = ?1",
                  gw_rows_number(rows, GW_TOMBSTONE_ID), GW_UPDATE_ERASURE);
        gw_add_to_fact(db, "rejected", UINT64_MAX);
    }
    return adopt_unindexed(db, err);
}
