#include "history/pruning.h"

#include "history/corrected_ranges.h"
#include "history/indexer.h"
#include "history/keyframes.h"
#include "history/survivors.h"
#include "history/tombstones.h"

/* Remnants are written again only beside this share of their size, or ids that never repeat would
 * be copied over and over. */
enum { WORTH_A_REWRITE = 4 };

/* A slab with events on both sides of the cut is written again only so often. */
enum { REWRITES_PER_RETENTION = 8 };

bool gw_pruning_is_due(gw_db *db, const gw_schema *schema, int64_t cut_ms)
{
    if (schema->of_events)
        return gw_db_run(db,
                         "SELECT 1 FROM slabs WHERE keyframe = 0 AND (max_log_time < ?1 OR "
                         "min_log_time + ?2 < ?1) LIMIT 1",
                         cut_ms, schema->retention_ms / REWRITES_PER_RETENTION);
    return gw_db_run(db,
                     "SELECT 1 FROM slabs WHERE keyframe = 0 AND stage < ?2 AND max_log_time < ?1"
                     " LIMIT 1",
                     cut_ms, GW_SLAB_REMNANT);
}

typedef struct {
    gw_sources sources;
    gw_slab
        whole; /* The greatest generation and times among them, and among those pruned before. */
    bool has_remnants;
    int64_t ends[GW_MAX_PARTITIONS]; /* Of the offsets in them. */
} selection;

/* Earlier releases noted no offsets. */
int64_t gw_pruned_end(gw_db *db, int partition)
{
    if (!gw_pruned_log_time(db)) return 0;
    return gw_db_run(db,
                     "SELECT ifnull((SELECT value FROM facts WHERE name = 'pruned ' || ?1),"
                     " indexed_offset) FROM partitions WHERE partition = ?1",
                     partition);
}

bool gw_pruning_has_passed(gw_db *db, int partition, const gw_position *position)
{
    return gw_pruned_log_time(db) >= position->log_time_ms &&
           gw_pruned_end(db, partition) > position->offset;
}

void gw_pruned_note(gw_db *db, int64_t partition, int64_t end)
{
    gw_db_run(db,
              "INSERT INTO facts VALUES ('pruned ' || ?1, ?2)"
              " ON CONFLICT DO UPDATE SET value = max(value, ?2)",
              partition, end);
}

static gw_status extend_ends(gw_lane *lane, gw_error *err)
{
    int64_t *ends = lane->scan->ctx;
    const gw_status status = gw_block_read_places(lane->block, err);
    for (size_t row = 0; status == GW_OK && row < lane->block->rows; row++) {
        const gw_place place = gw_block_place(lane->block, row);
        if (place.offset >= ends[place.partition]) ends[place.partition] = place.offset + 1;
    }
    return status;
}

/* Erasing leaves out offsets too, so a missing one does not show that a reader has missed anything.
 */
static gw_status find_ends(selection *old, gw_db *db, gw_decoder *decoder, gw_error *err)
{
    gw_history_scan scan = gw_history_scan_of_all(db, decoder);
    scan.visit = extend_ends;
    scan.ctx = old->ends;
    scan.keeps_to_thread = true;
    const gw_status status =
        gw_history_scan_run(&scan, old->sources.slabs.all, old->sources.slabs.count, err);
    gw_history_scan_free(&scan);
    return status;
}

static void find_reach(selection *old, gw_db *db)
{
    const gw_slabs *slabs = &old->sources.slabs;
    gw_slab *whole = &old->whole;
    whole->max_log_ms = gw_pruned_log_time(db);
    whole->max_ms = whole->max_log_ms ? gw_db_fact(db, "pruned_time") : INT64_MIN;
    for (const gw_slab *slab = slabs->all; slab && slab < slabs->all + slabs->count; slab++) {
        if (slab->max_ms > whole->max_ms) whole->max_ms = slab->max_ms;
        if (slab->max_log_ms > whole->max_log_ms) whole->max_log_ms = slab->max_log_ms;
        if (slab->generation > whole->generation) whole->generation = slab->generation;
    }
}

static gw_status select_slabs(selection *old, gw_db *db, int64_t cut_ms, gw_error *err)
{
    old->has_remnants = gw_db_run(
        db,
        "SELECT total(count * (stage < ?2)) * ?3 >= total(count * (stage = ?2)) FROM slabs"
        " WHERE keyframe = 0 AND (max_log_time < ?1 OR stage = ?2)",
        cut_ms, GW_SLAB_REMNANT, WORTH_A_REWRITE);
    gw_slabs *slabs = &old->sources.slabs;
    const gw_status status =
        gw_slabs_read(slabs, db,
                      gw_db_query(db, GW_SELECT_SLABS " AND iif(stage = ?2, ?3, max_log_time < ?1)",
                                  cut_ms, GW_SLAB_REMNANT, old->has_remnants),
                      err);
    find_reach(old, db);
    gw_slabs_sort_by_reach(slabs);
    old->sources.deletes_from_ms = INT64_MIN;
    return status;
}

/* `rows` give the offset, time, partition and key of each tombstone that is deleted. */
static void forget_tombstones(gw_db *db, gw_rows *rows, int64_t *ends)
{
    uint64_t fingerprint = 0, count = 0;
    for (; gw_rows_next(rows); count++) {
        const gw_place place = gw_tombstone_place(rows);
        fingerprint -= gw_fingerprint(gw_bytes_text(gw_rows_bytes(rows, 3)), &place);
        if (place.offset >= ends[place.partition]) ends[place.partition] = place.offset + 1;
    }
    gw_add_to_fact(db, "fingerprint", fingerprint);
    gw_add_to_fact(db, "pruned", count);
}

bool gw_rejected_are_due(gw_db *db, int64_t cut_ms)
{
    return gw_db_run(db, "SELECT 1 FROM marks WHERE kind = 5 AND time < ?1 LIMIT 1", cut_ms);
}

/* A reader that misses them has missed nothing. */
gw_status gw_index_prune_rejected(gw_db *db, int64_t cut_ms, gw_error *err)
{
    gw_db_begin_write(db);
    forget_tombstones(
        db,
        gw_db_query(
            db,
            "DELETE FROM marks WHERE kind = 5 AND time < ?1 RETURNING offset, time, partition, key",
            cut_ms),
        (int64_t[GW_MAX_PARTITIONS]){0});
    return gw_db_end(db, GW_OK, err);
}

void gw_erase_rejected(gw_db *db, const gw_erasures *erasures)
{
    gw_rows *rows =
        gw_db_query(db, "SELECT offset, time, partition, key, id FROM marks WHERE kind = ?1",
                    GW_UPDATE_REJECTED);
    int64_t ends[GW_MAX_PARTITIONS] = {0};
    while (gw_rows_next(rows)) {
        const gw_place place = gw_tombstone_place(rows);
        if (gw_erasures_cover(erasures, gw_bytes_text(gw_rows_bytes(rows, 3)), place.log_time_ms,
                              &place))
            forget_tombstones(
                db,
                gw_db_query(
                    db, "DELETE FROM marks WHERE id = ?1 RETURNING offset, time, partition, key",
                    gw_rows_number(rows, 4)),
                ends);
    }
}

/* A delete can go once every remnant and keyframe has taken account of it, and no other change
 * before it is left. So can the note of a correction. */
static void prune_tombstones(gw_db *db, int64_t until_ms, int64_t *ends)
{
    const int64_t before_ms = gw_db_run(
        db, "SELECT ifnull(min(min_log_time), ?1) FROM slabs WHERE keyframe = 0 AND stage < ?2",
        INT64_MAX, GW_SLAB_REMNANT);
    gw_rows *rows = gw_db_query(db,
                                "DELETE FROM marks WHERE kind = 1 AND time <= ?1 AND time < ?2"
                                " AND id <= (SELECT ifnull(min(marks_seen), ?3) FROM keyframes)"
                                " RETURNING offset, time, partition, key",
                                until_ms, before_ms, INT64_MAX);
    forget_tombstones(db, rows, ends);
    gw_db_run(db, "DELETE FROM corrections WHERE time <= ?1 AND log_time < ?2", until_ms,
              before_ms);
    gw_corrected_ranges_prune(db, until_ms, before_ms);
}

static void note_reach(gw_db *db, const selection *old, int partitions)
{
    const bool is_first = !gw_pruned_log_time(db);
    gw_db_set_fact(db, "pruned_time", old->whole.max_ms);
    gw_db_set_fact(db, "pruned_log_time", old->whole.max_log_ms > 0 ? old->whole.max_log_ms : 1);
    for (int i = 0; i < GW_MAX_PARTITIONS; i++)
        if (old->ends[i] || (is_first && i < partitions)) gw_pruned_note(db, i, old->ends[i]);
}

static void commit(gw_slab_builder *builder, selection *old)
{
    gw_db *db = builder->db;
    gw_slab_builder_commit(builder, old->sources.slabs.all, old->sources.slabs.count);
    gw_keyframes_drop(db, INT64_MIN, old->whole.max_ms);
    if (old->has_remnants) prune_tombstones(db, old->whole.max_ms, old->ends);
    note_reach(db, old, builder->decoder->schema->partitions);
}

gw_status gw_index_prune(gw_db *db, gw_decoder *decoder, int64_t cut_ms, gw_error *err)
{
    gw_slab_builder builder = {0};
    selection old = {.whole.stage = GW_SLAB_REMNANT};
    int64_t ids = 0;
    gw_db_begin_read(db);
    gw_status status = select_slabs(&old, db, cut_ms, err);
    if (status == GW_OK)
        status = gw_slab_builder_open(&builder, db, decoder, old.whole.max_ms, err);
    if (status == GW_OK) status = find_ends(&old, db, decoder, err);
    if (status == GW_OK) status = gw_slabs_count_ids(&old.sources.slabs, db, &ids, err);
    status = gw_db_end(db, status, err);
    if (status == GW_OK)
        status =
            gw_build_survivors(&builder, &old.sources, ids,
                               gw_expiry_floor(decoder->schema, old.whole.max_ms), old.whole, err);
    if (status == GW_OK) {
        gw_db_begin_write(db);
        commit(&builder, &old);
        status = gw_db_end(db, GW_OK, err);
    }
    gw_slabs_free(&old.sources.slabs);
    gw_slab_builder_free(&builder);
    return status;
}

typedef struct {
    selection old;
    int64_t cut_ms;
    int partitions;
} event_pruning;

static void sift_events(gw_text id, gw_entry *versions, size_t count, void *ctx)
{
    (void)id;
    event_pruning *job = ctx;
    for (gw_entry *version = versions; version < versions + count; version++) {
        if (version->log_time_ms >= job->cut_ms) continue;
        version->kind = GW_UPDATE_NOTHING;
        int64_t *end = &job->old.ends[version->partition];
        if (version->offset >= *end) *end = version->offset + 1;
        if (version->time_ms > job->old.whole.max_ms) job->old.whole.max_ms = version->time_ms;
    }
}

/* Every change that a delete before the cut removes was written before the cut too. */
static void commit_events(gw_db *db, void *ctx)
{
    event_pruning *job = ctx;
    if (job->old.whole.max_log_ms < job->cut_ms) job->old.whole.max_log_ms = job->cut_ms - 1;
    gw_keyframes_renew(db, GW_TIME_MIN, GW_TIME_MAX, 0);
    if (!gw_db_run(db, "SELECT 1 FROM slabs WHERE keyframe = 0 AND min_log_time < ?1", job->cut_ms))
        prune_tombstones(db, job->cut_ms - 1, job->old.ends);
    note_reach(db, &job->old, job->partitions);
}

gw_status gw_index_prune_events(gw_db *db, gw_decoder *decoder, int64_t cut_ms, gw_error *err)
{
    event_pruning job = {.cut_ms = cut_ms, .partitions = decoder->schema->partitions};
    gw_slabs *whole = &job.old.sources.slabs, partly = {0};
    gw_db_begin_read(db);
    gw_status status = gw_reach_revision(db, decoder, err);
    if (status == GW_OK)
        status = gw_slabs_read(
            whole, db, gw_db_query(db, GW_SELECT_SLABS " AND max_log_time < ?1", cut_ms), err);
    if (status == GW_OK)
        status = gw_slabs_read(
            &partly, db,
            gw_db_query(db, GW_SELECT_SLABS " AND min_log_time < ?1 AND max_log_time >= ?1",
                        cut_ms),
            err);
    if (status == GW_OK) status = find_ends(&job.old, db, decoder, err);
    find_reach(&job.old, db);
    status = gw_db_end(db, status, err);
    if (status == GW_OK && whole->count > 0) {
        gw_db_begin_write(db);
        gw_slab_builder_commit(&(gw_slab_builder){.db = db}, whole->all, whole->count);
        commit_events(db, &job);
        status = gw_db_end(db, GW_OK, err);
    }
    for (size_t i = 0; status == GW_OK && i < partly.count; i++)
        status = gw_index_rewrite(db, decoder,
                                  &(gw_rewrite){&partly.all[i], 1, .sift = sift_events, .ctx = &job,
                                                .hook = {commit_events, &job}},
                                  err);
    gw_slabs_free(whole);
    gw_slabs_free(&partly);
    return status;
}

int64_t gw_pruned_wholly_before(gw_db *db)
{
    const int64_t pruned_ms = gw_pruned_log_time(db);
    return pruned_ms
               ? gw_db_run(
                     db,
                     "SELECT min(ifnull(min(min_log_time), ?1), ?1) FROM slabs WHERE keyframe = 0",
                     pruned_ms + 1)
               : 0;
}
