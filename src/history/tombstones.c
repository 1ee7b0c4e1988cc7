#include "history/tombstones.h"

#include "history/thinning.h"
#include "history/upgrade.h"

/* A clear that is still on its way is among the last few of each partition. */
enum { RECENT_CLEARS = 16 };

#define SWEEP_NAME "printf('sweep %019d', ?1)"

void gw_sweep_insert(gw_db *db, int64_t log_time_ms)
{
    gw_db_run(db, "INSERT OR IGNORE INTO facts VALUES (" SWEEP_NAME ", ?1)", log_time_ms);
}

int64_t gw_sweep_before(gw_db *db, int64_t until_ms)
{
    gw_rows *rows =
        gw_db_query(db,
                    "SELECT value FROM facts WHERE name BETWEEN 'sweep 0' AND " SWEEP_NAME
                    " ORDER BY name DESC LIMIT 1",
                    until_ms);
    return gw_rows_next(rows) ? gw_rows_number(rows, 0) : INT64_MIN;
}

#define TOMBSTONE_ROW "(NULL,?,?,?,?,?,?,?)"
#define FOUR_OF(row) row "," row "," row "," row

/* Most of the cost of a statement is the same for one row as for several. */
enum { TOMBSTONE_FIELDS = 7, TOMBSTONES_AT_ONCE = 16 };

static void insert_tombstones(gw_db *db, const gw_entries *tombstones, const gw_entry *first,
                              size_t count, int64_t late_ms)
{
    int64_t fields[TOMBSTONES_AT_ONCE][TOMBSTONE_FIELDS] = {0};
    for (size_t i = 0; i < count; i++) {
        const gw_entry *tombstone = &first[i];
        const int64_t row[TOMBSTONE_FIELDS] = {
            tombstone->kind, tombstone->partition, tombstone->offset, tombstone->time_ms,
            tombstone->kind == GW_UPDATE_DELETE && tombstone->time_ms <= late_ms};
        memcpy(fields[i], row, sizeof row);
    }
    gw_rows *rows =
        gw_db_prepare(db,
                      count == 1 ? "INSERT INTO marks VALUES " TOMBSTONE_ROW
                                 : "INSERT INTO marks VALUES " FOUR_OF(FOUR_OF(TOMBSTONE_ROW)),
                      (const int64_t *)fields, count * TOMBSTONE_FIELDS);
    for (int i = 0; i < (int)count; i++) {
        const gw_record record = gw_entry_record(tombstones, &first[i]);
        gw_rows_with(rows, (i + 1) * TOMBSTONE_FIELDS - 1, record.key);
        gw_rows_with(rows, (i + 1) * TOMBSTONE_FIELDS, record.value);
        if (first[i].kind == GW_UPDATE_CLEAR && gw_bytes_equal(record.key, GW_SWEEP_KEY))
            gw_sweep_insert(db, first[i].time_ms);
    }
    gw_rows_run(rows);
}

void gw_tombstones_insert(gw_db *db, const gw_entries *tombstones)
{
    const int64_t late_ms = gw_db_run(db, "SELECT ifnull(max(time), ?1) FROM keyframes", INT64_MIN);
    for (size_t i = 0, count; i < tombstones->count; i += count) {
        count = tombstones->count - i >= TOMBSTONES_AT_ONCE ? TOMBSTONES_AT_ONCE : 1;
        insert_tombstones(db, tombstones, &tombstones->all[i], count, late_ms);
    }
}

gw_place gw_tombstone_place(gw_rows *rows)
{
    return (gw_place){gw_rows_number(rows, 0), gw_rows_number(rows, 1),
                      (int32_t)((uint64_t)gw_rows_number(rows, 2) % GW_MAX_PARTITIONS)};
}

gw_status gw_reach_revision(gw_db *db, gw_decoder *decoder, gw_error *err)
{
    return gw_decoder_reach(decoder, gw_db_fact(db, "revision"), err);
}

gw_record gw_tombstone_record(gw_rows *rows)
{
    return gw_record_of((gw_update_kind)gw_rows_number(rows, GW_TOMBSTONE_KIND),
                        gw_tombstone_place(rows), gw_rows_bytes(rows, 3), gw_rows_bytes(rows, 4));
}

bool gw_tombstone_next(gw_rows *rows, gw_decoder *decoder, gw_update *update)
{
    if (!gw_rows_next(rows)) return false;
    const gw_record record = gw_tombstone_record(rows);
    gw_error *failure = gw_rows_failure(rows);
    if (failure->status == GW_OK) failure->status = gw_decode(decoder, &record, update, failure);
    /* Once rejected, always rejected, though the type may have changed to fit it. */
    if (gw_rows_number(rows, GW_TOMBSTONE_KIND) == GW_UPDATE_REJECTED)
        update->kind = GW_UPDATE_REJECTED;
    return failure->status == GW_OK;
}

gw_status gw_tombstones_read(gw_rows *rows, gw_decoder *decoder, gw_update_sink sink, gw_error *err)
{
    gw_status status = GW_OK;
    for (gw_update update; status == GW_OK && gw_tombstone_next(rows, decoder, &update);)
        status = sink.take(&update, 1, sink.ctx, err);
    return status;
}

gw_status gw_tombstones_read_erasures(gw_db *db, int64_t since_ms, gw_decoder *decoder,
                                      gw_update_sink sink, gw_error *err)
{
    gw_rows *rows = gw_db_query(db, GW_SELECT_TOMBSTONES " WHERE kind = ?1 AND time >= ?2",
                                GW_UPDATE_ERASURE, since_ms);
    return gw_tombstones_read(rows, decoder, sink, err);
}

gw_status gw_tombstones_tally(gw_db *db, gw_decoder *decoder, gw_tally *tally, gw_error *err)
{
    const int64_t partitions = gw_db_run_plain(db, "SELECT count(*) FROM partitions");
    gw_status status = gw_reach_revision(db, decoder, err);
    gw_rows *rows = NULL;
    if (gw_db_run_plain(db, "SELECT max(id) FROM marks") > 0)
        rows = gw_db_query(db,
                           GW_SELECT_TOMBSTONES
                           " WHERE id IN (SELECT id FROM marks WHERE kind IN (3, 4) UNION ALL"
                           " SELECT * FROM (SELECT id FROM marks WHERE kind = 2 ORDER BY time DESC "
                           "LIMIT ?1) UNION ALL"
                           " SELECT * FROM (SELECT id FROM marks WHERE kind = 5 ORDER BY time "
                           "LIMIT ?2)) ORDER BY id",
                           partitions * RECENT_CLEARS, GW_REJECTIONS_REPORTED);
    for (gw_update update; status == GW_OK && gw_tombstone_next(rows, decoder, &update);)
        status = gw_tally_note(tally, &update, err);
    tally->records = (uint64_t)gw_db_fact(db, "records");
    tally->late = (uint64_t)gw_db_fact(db, "late");
    tally->future_dated = (uint64_t)gw_db_fact(db, "future_dated");
    tally->rejected = (uint64_t)gw_db_fact(db, "rejected");
    tally->log_time_ms = gw_db_run_plain(db, "SELECT max(indexed_log_time) FROM partitions");
    tally->thinned_before_ms = gw_thinned_before(db);
    if (status == GW_OK && gw_db_fact(db, "pruned_log_time"))
        status = gw_tally_add_hole(
            tally, (gw_hole){INT64_MIN, gw_db_fact(db, "pruned_time") + 1, GW_HOLE_PRUNED}, err);
    if (status == GW_OK) status = gw_upgrade_add_losses(db, tally, err);
    return gw_db_status(db, status, err);
}
