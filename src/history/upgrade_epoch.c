#include "history/upgrade_epoch.h"

#include "history/tombstones.h"
#include "history/upgrade_block.h"

/* A part's id is its epoch's times this, plus its number. The blocks are parts 1 and on. */
enum { PARTS_PER_EPOCH = 1 << 24 };

typedef struct {
    gw_old_epoch *epoch;
    gw_db *db;
    gw_decoder *decoder;
    gw_buffer plain;
    bool is_copy; /* All of the block. */
    uint64_t fingerprint;
} reading;

static gw_status take(const gw_old_version *version, void *ctx, gw_error *err)
{
    reading *job = ctx;
    gw_old_epoch *epoch = job->epoch;
    const bool is_copy = job->is_copy || version->is_carried;
    if (is_copy &&
        (version->time_ms < epoch->wanted.from_ms || version->time_ms > epoch->wanted.to_ms))
        return GW_OK;
    gw_update update;
    const gw_status status = gw_decode(job->decoder, &version->record, &update, err);
    if (status != GW_OK) return status;
    /* Its checksum was good, so the fault may be the catalog's, and nothing is given up. */
    if (update.kind != GW_UPDATE_CHANGE || update.time_ms != version->time_ms)
        return gw_fail(err, GW_ERR_CORRUPT, "it holds a record that does not fit the type");
    if (!is_copy) job->fingerprint += gw_fingerprint(gw_bytes_text(update.key), &update.place);
    return gw_entries_add(is_copy ? &epoch->copies : &epoch->own, &update, 1, err);
}

static gw_status read_block(reading *job, gw_bytes blob, bool *is_damaged, gw_error *err)
{
    const gw_status status = gw_blob_unpack(gw_db_codec(job->db), blob, &job->plain, err);
    *is_damaged |= status == GW_ERR_CORRUPT;
    if (status != GW_OK) return status == GW_ERR_CORRUPT ? GW_OK : status;
    return gw_old_block_read(gw_buffer_bytes(&job->plain), take, job, err);
}

static bool wants_copies(const gw_old_epoch *epoch)
{
    return epoch->wanted.from_ms <= epoch->wanted.to_ms;
}

static gw_status read_blocks(reading *job, gw_error *err)
{
    enum { BLOCKS, COUNT, FINGERPRINT, START, END };
    gw_old_epoch *epoch = job->epoch;
    gw_rows *row = gw_db_query(
        job->db,
        "SELECT blocks, count, fingerprint, start_time, max_time FROM epochs WHERE id = ?1",
        epoch->id);
    if (!gw_rows_next(row)) return GW_OK;
    gw_rows *parts = gw_db_query(job->db, "SELECT data FROM parts WHERE id > ?1 AND id <= ?1 + ?2",
                                 epoch->id * PARTS_PER_EPOCH, gw_rows_number(row, BLOCKS));
    gw_status status = GW_OK;
    bool is_damaged = false;
    while (status == GW_OK && gw_rows_next(parts))
        status = read_block(job, gw_rows_bytes(parts, 0), &is_damaged, err);
    if ((is_damaged && wants_copies(epoch)) ||
        (int64_t)epoch->own.count != gw_rows_number(row, COUNT) ||
        (int64_t)job->fingerprint != gw_rows_number(row, FINGERPRINT))
        gw_time_range_include(&epoch->damaged, gw_rows_number(row, START),
                              gw_rows_number(row, END));
    return status;
}

/* Epochs that start from a row's `absorbed_at` on have copies of its versions. */
static gw_status read_overlay(reading *job, gw_error *err)
{
    enum { DATA, IS_COPY, MIN_TIME, ABSORBED_AT };
    gw_rows *rows = gw_db_query(job->db,
                                "SELECT data, is_copy, min_time, absorbed_at FROM overlay"
                                " WHERE epoch = ?1 AND (?2 OR NOT is_copy) ORDER BY id",
                                job->epoch->id, wants_copies(job->epoch));
    gw_status status = GW_OK;
    while (status == GW_OK && gw_rows_next(rows)) {
        bool is_damaged = false;
        job->is_copy = gw_rows_number(rows, IS_COPY);
        status = read_block(job, gw_rows_bytes(rows, DATA), &is_damaged, err);
        if (is_damaged)
            gw_time_range_include(&job->epoch->damaged, gw_rows_number(rows, MIN_TIME),
                                  gw_rows_number(rows, ABSORBED_AT));
    }
    return status;
}

gw_status gw_old_epoch_read(gw_old_epoch *epoch, gw_db *db, gw_decoder *decoder, gw_error *err)
{
    reading job = {.epoch = epoch, .db = db, .decoder = decoder};
    epoch->damaged = GW_NO_TIMES;
    gw_status status = gw_reach_revision(db, decoder, err);
    if (status == GW_OK) status = read_blocks(&job, err);
    if (status == GW_OK) status = read_overlay(&job, err);
    gw_buffer_free(&job.plain);
    return gw_db_status(db, status, err);
}

void gw_old_epoch_delete(gw_db *db, int64_t id)
{
    gw_db_run(db, "DELETE FROM epochs WHERE id = ?1", id);
    gw_db_run(db, "DELETE FROM overlay WHERE epoch = ?1", id);
    gw_db_run(db, "DELETE FROM parts WHERE id >= ?1 AND id < ?1 + ?2", id * PARTS_PER_EPOCH,
              PARTS_PER_EPOCH);
}
