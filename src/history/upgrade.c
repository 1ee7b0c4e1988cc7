#include "history/upgrade.h"

#include "base/task.h"
#include "history/builder.h"
#include "history/erasure.h"
#include "history/indexer.h"
#include "history/pruning.h"
#include "history/scan.h"
#include "history/tombstones.h"
#include "history/upgrade_epoch.h"
#include "history/upkeep.h"

#include <inttypes.h>

enum { WORTH_A_NOTICE_MB = 16 };

/* The fact `damaged FROM` holds the span's last time. */
#define DAMAGED " FROM facts WHERE name BETWEEN 'damaged ' AND 'damaged :'"
#define DAMAGED_FROM "CAST(substr(name, 9) AS INTEGER)"

static bool has_epochs(gw_db *db)
{
    return gw_db_run_plain(db, "SELECT 1 FROM sqlite_master WHERE name = 'epochs'");
}

static gw_time_range damaged_times(gw_db *db)
{
    gw_time_range times = GW_NO_TIMES;
    for (gw_rows *rows = gw_db_prepare(db, "SELECT " DAMAGED_FROM ", value" DAMAGED, NULL, 0);
         gw_rows_next(rows);)
        gw_time_range_include(&times, gw_rows_number(rows, 0), gw_rows_number(rows, 1));
    return times;
}

gw_status gw_upgrade_add_losses(gw_db *db, gw_tally *tally, gw_error *err)
{
    gw_rows *rows =
        gw_db_query(db,
                    "SELECT max(" DAMAGED_FROM ", ?1 + 1) - 1, min(value, ?2) + 1" DAMAGED
                    " AND value > ifnull((SELECT value FROM facts"
                    " WHERE name = 'pruned_time'), ?1)",
                    INT64_MIN, GW_TIME_MAX - 1);
    gw_status status = GW_OK;
    while (status == GW_OK && gw_rows_next(rows))
        status = gw_tally_add_hole(
            tally, (gw_hole){gw_rows_number(rows, 0), gw_rows_number(rows, 1), GW_HOLE_LOST}, err);
    return status;
}

gw_status gw_upgrade_check_losses(gw_db *db, gw_error *err)
{
    gw_tally tally = {0};
    gw_status status = gw_upgrade_add_losses(db, &tally, err);
    if (status == GW_OK && tally.hole_count > 0) {
        char from[GW_TIME_TEXT_SIZE] = "the start", to[GW_TIME_TEXT_SIZE];
        if (tally.holes->start_ms >= GW_TIME_MIN) gw_time_format(tally.holes->start_ms + 1, from);
        status = gw_fail(err, GW_ERR_CORRUPT,
                         "%s was damaged before its upgrade, and lacks versions of the span from %s"
                         " to %s%s",
                         gw_db_path(db), from, gw_time_format(tally.holes->end_ms - 1, to),
                         tally.hole_count > 1 ? " and of later ones" : "");
    }
    gw_tally_free(&tally);
    return status;
}

/* Pruning took the epochs from ordinal 0 on. Its log time was not kept, so a bound stands in. */
static void carry_pruning_over(gw_db *db)
{
    gw_rows *first = gw_db_prepare(
        db,
        "SELECT ordinal, start_time, max(1, carry_log_time, min((SELECT min(min_log_time) - 1 FROM"
        " epochs), (SELECT max(indexed_log_time) FROM partitions))) FROM epochs ORDER BY ordinal",
        NULL, 0);
    if (!gw_rows_next(first) || gw_rows_number(first, 0) == 0) return;
    gw_db_set_fact(db, "pruned_time", gw_rows_number(first, 1));
    gw_db_set_fact(db, "pruned_log_time", gw_rows_number(first, 2));
}

static gw_status begin_upgrade(gw_db *db, gw_error *err)
{
    gw_status status = GW_OK;
    gw_db_begin_write(db);
    if (!gw_db_run_plain(db, "SELECT 1 FROM sqlite_master WHERE name = 'slabs'")) {
        gw_db_complete_schema(db);
        carry_pruning_over(db);
        /* An indexer that died left these, and their segments too. */
        gw_db_run_plain(db, "DELETE FROM marks WHERE offset >= (SELECT indexed_offset"
                            " FROM partitions p WHERE p.partition = marks.partition)");
        gw_db_run_plain(db, "UPDATE marks SET late = 0 WHERE late");
        status = gw_erasures_adopt(db, err);
    }
    /* A damaged segment stays, and fails those who read it. */
    return gw_db_end(db, status == GW_ERR_CORRUPT ? GW_OK : status, err);
}

static bool note_stored(const gw_version_key *version, void *stored)
{
    gw_places_add(stored, version->place);
    return true;
}

/* Keeps one of each copy whose original is neither in a slab nor in the epoch. */
static gw_status keep_only_copies(gw_old_epoch *epoch, gw_db *db, gw_decoder *decoder,
                                  gw_error *err)
{
    gw_entries *copies = &epoch->copies;
    if (copies->count == 0) return GW_OK;
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    GW_SCOPED(gw_places_free) gw_places stored = {0};
    gw_slabs_read_between(&slabs, db, copies->min_ms, copies->max_ms);
    gw_status status = gw_slabs_survey(&slabs, db, decoder, note_stored, &stored, err);
    for (size_t i = 0; i < epoch->own.count; i++)
        gw_places_add(&stored, gw_entry_place(&epoch->own.all[i]));
    for (gw_entry *copy = copies->all; copy < copies->all + copies->count; copy++) {
        if (gw_places_have(&stored, gw_entry_place(copy))) copy->kind = GW_UPDATE_NOTHING;
        gw_places_add(&stored, gw_entry_place(copy));
    }
    if (status == GW_OK)
        status = stored.failed ? gw_fail_memory(err) : gw_entries_group(copies, err);
    if (status == GW_OK) gw_entries_compact(copies);
    return status;
}

typedef struct {
    uint64_t count, fingerprint;
} totals;

/* Their originals were counted as pruned. */
static void count_copies(gw_db *db, void *ctx)
{
    const totals *copies = ctx;
    gw_add_to_fact(db, "pruned", 0 - copies->count);
    gw_add_to_fact(db, "fingerprint", copies->fingerprint);
}

static void retire_epoch(gw_db *db, void *ctx)
{
    const gw_old_epoch *epoch = ctx;
    gw_old_epoch_delete(db, epoch->id);
    if (epoch->damaged.from_ms <= epoch->damaged.to_ms)
        gw_db_run(db,
                  "INSERT INTO facts VALUES (printf('damaged %d', ?1), ?2)"
                  " ON CONFLICT DO UPDATE SET value = max(value, ?2)",
                  epoch->damaged.from_ms, epoch->damaged.to_ms);
}

/* An epoch's copies of earlier versions are kept where the originals were pruned or damaged. If the
 * process dies after storing them, the next finds them stored. */
static gw_status convert_first_epoch(gw_db *db, gw_decoder *decoder, bool *is_done, gw_error *err)
{
    gw_db_begin_read(db);
    gw_old_epoch epoch = {.wanted = damaged_times(db)};
    const bool copies_are_remnant = epoch.wanted.from_ms > epoch.wanted.to_ms;
    gw_rows *first =
        gw_db_prepare(db, "SELECT id, start_time FROM epochs ORDER BY ordinal", NULL, 0);
    *is_done = !gw_rows_next(first);
    if (*is_done) return gw_db_end(db, GW_OK, err);
    epoch.id = gw_rows_number(first, 0);
    const int64_t pruned_ms = gw_db_fact(db, "pruned_time");
    if (gw_pruned_log_time(db) && (gw_rows_number(first, 1) <= pruned_ms || !copies_are_remnant))
        gw_time_range_include(&epoch.wanted, INT64_MIN, pruned_ms);
    gw_status status = gw_old_epoch_read(&epoch, db, decoder, err);
    if (status == GW_OK) status = keep_only_copies(&epoch, db, decoder, err);
    status = gw_db_end(db, status, err);
    totals sums = {epoch.copies.count, status == GW_OK ? gw_entries_fingerprint(&epoch.copies) : 0};
    if (status == GW_OK && sums.count > 0)
        status = gw_index_entries(db, decoder, &epoch.copies, copies_are_remnant,
                                  (gw_commit_hook){count_copies, &sums}, err);
    if (status == GW_OK)
        status = gw_index_entries(db, decoder, &epoch.own, false,
                                  (gw_commit_hook){retire_epoch, &epoch}, err);
    gw_entries_free(&epoch.own);
    gw_entries_free(&epoch.copies);
    return status;
}

/* What damage took counts as pruned, so that the rest can be verified. */
static void count_afresh(gw_db *db)
{
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_slabs_read_all(&slabs, db);
    const gw_slab total = gw_slabs_total(slabs.all, slabs.count);
    int64_t count = total.count;
    uint64_t fingerprint = (uint64_t)total.fingerprint;
    for (gw_rows *rows = gw_db_prepare(db, GW_SELECT_TOMBSTONES, NULL, 0); gw_rows_next(rows);) {
        const gw_record record = gw_tombstone_record(rows);
        count += record.kind == GW_RECORD_DATA;
        fingerprint += gw_fingerprint(gw_bytes_text(record.key), &record.place);
    }
    gw_db_set_fact(db, "pruned", gw_db_fact(db, "records") - count);
    gw_db_set_fact(db, "fingerprint", (int64_t)fingerprint);
}

static gw_status end_upgrade(gw_db *db, const gw_notifier *notifier, gw_error *err)
{
    gw_db_begin_write(db);
    const gw_time_range damaged = damaged_times(db);
    if (damaged.from_ms <= damaged.to_ms) count_afresh(db);
    gw_error loss = {0};
    gw_upgrade_check_losses(db, &loss);
    gw_db_run_plain(
        db, "DELETE FROM facts WHERE name IN ('last_epoch', 'epoch_size', 'has_placeless')");
    gw_db_run_plain(db, "DROP TABLE overlay");
    gw_db_run_plain(db, "DROP TABLE parts");
    gw_db_run_plain(db, "DROP TABLE epochs");
    const gw_status status = gw_db_end(db, GW_OK, err);
    if (status == GW_OK && loss.status == GW_ERR_CORRUPT) gw_notify(notifier, "%s", loss.message);
    return status == GW_OK ? gw_db_shrink(db, err) : status;
}

static gw_status convert(gw_db *db, gw_decoder *decoder, const gw_notifier *notifier, gw_error *err)
{
    gw_status status = begin_upgrade(db, err);
    for (bool is_done = false; status == GW_OK && !is_done;)
        status = convert_first_epoch(db, decoder, &is_done, err);
    if (status == GW_OK) status = gw_history_settle(db, decoder, err);
    return status == GW_OK ? end_upgrade(db, notifier, err) : status;
}

/* `progress` changes with each step of the upgrade. */
static gw_status look(gw_db *db, bool *is_old, int64_t *progress, gw_error *err)
{
    gw_db_begin_read(db);
    *is_old = has_epochs(db);
    *progress = gw_db_fact(db, "last_slab");
    return gw_db_end(db, GW_OK, err);
}

/* Waits for another process as long as that gets on. */
static gw_status take_turn(const gw_history *history, gw_db *db, gw_decoder *decoder,
                           const gw_notifier *notifier, int64_t progress, gw_error *err)
{
    gw_lock lock = {0};
    gw_status status = gw_history_open_lock(history, &lock, err);
    for (bool waits = status == GW_OK; waits;) {
        const int64_t before = progress;
        const gw_status taken = gw_lock_take(&lock, history->file.timeout_ms, err);
        bool is_old = true;
        status = look(db, &is_old, &progress, err);
        waits = status == GW_OK && is_old && taken == GW_ERR_UNAVAILABLE && progress != before;
        if (status == GW_OK && is_old)
            status = taken == GW_OK ? convert(db, decoder, notifier, err) : taken;
        if (taken == GW_OK) gw_lock_release(&lock);
    }
    gw_lock_close(&lock);
    return status;
}

gw_status gw_history_upgrade(const gw_history *history, gw_db *db, gw_decoder *decoder,
                             const gw_notifier *notifier, gw_error *err)
{
    bool is_old = false;
    int64_t progress = 0;
    gw_status status = look(db, &is_old, &progress, err);
    if (status != GW_OK || !is_old) return status;
    const uint64_t megabytes = gw_db_size(db) / 1000000;
    if (megabytes >= WORTH_A_NOTICE_MB)
        gw_inform(notifier, "%s: upgrading its history of %" PRIu64 " MB, which is done only once",
                  decoder->schema->name, megabytes);
    gw_task *task = gw_task_enter(NULL);
    status = take_turn(history, db, decoder, notifier, progress, err);
    gw_task_enter(task);
    if (status != GW_OK) gw_error_prefix(err, "cannot upgrade the history in %s", gw_db_path(db));
    return status;
}
