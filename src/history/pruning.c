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
    gw_slab whole; /* Their total, which also reaches as far as those that were pruned before. */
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

/* Erasing leaves out offsets too, so a missing one does not show that a reader has missed anything.
 */
static bool extend_ends(const gw_version_key *version, void *ends)
{
    int64_t *end = (int64_t *)ends + version->place.partition;
    if (version->place.offset >= *end) *end = version->place.offset + 1;
    return true;
}

/* Of the slabs that have been selected. */
static gw_status find_reach(selection *old, gw_db *db, gw_decoder *decoder, gw_error *err)
{
    const gw_slabs *slabs = &old->sources.slabs;
    gw_slab before = {.max_log_ms = gw_pruned_log_time(db)};
    before.max_ms = before.max_log_ms ? gw_db_fact(db, "pruned_time") : INT64_MIN;
    old->whole = gw_slabs_total(slabs->all, slabs->count);
    gw_slab_include(&old->whole, &before);
    return gw_slabs_survey(slabs, db, decoder, extend_ends, old->ends, err);
}

static void select_slabs(selection *old, gw_db *db, int64_t cut_ms)
{
    old->has_remnants = gw_db_run(
        db,
        "SELECT total(count * (stage < ?2)) * ?3 >= total(count * (stage = ?2)) FROM slabs"
        " WHERE keyframe = 0 AND (max_log_time < ?1 OR stage = ?2)",
        cut_ms, GW_SLAB_REMNANT, WORTH_A_REWRITE);
    gw_slabs *slabs = &old->sources.slabs;
    gw_slabs_query(slabs, db, GW_SELECT_SLABS " AND iif(stage = ?2, ?3, max_log_time < ?1)", cut_ms,
                   GW_SLAB_REMNANT, old->has_remnants);
    gw_slabs_sort_by_reach(slabs);
    old->sources.deletes_from_ms = INT64_MIN;
}

#define FORGETTING " RETURNING offset, time, partition, key"

/* `rows` are of a deletion that ends in FORGETTING. `ends` may be NULL. */
static void forget_tombstones(gw_db *db, gw_rows *rows, int64_t *ends)
{
    uint64_t fingerprint = 0, count = 0;
    for (; gw_rows_next(rows); count++) {
        const gw_place place = gw_tombstone_place(rows);
        fingerprint -= gw_fingerprint(gw_bytes_text(gw_rows_bytes(rows, 3)), &place);
        if (ends) extend_ends(&(gw_version_key){.place = place}, ends);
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
    gw_rows *rows =
        gw_db_query(db, "DELETE FROM marks WHERE kind = 5 AND time < ?1" FORGETTING, cut_ms);
    forget_tombstones(db, rows, NULL);
    return gw_db_end(db, GW_OK, err);
}

void gw_erase_rejected(gw_db *db, const gw_erasures *erasures)
{
    gw_rows *rows = gw_db_query(db, GW_SELECT_TOMBSTONES " WHERE kind = ?1", GW_UPDATE_REJECTED);
    while (gw_rows_next(rows)) {
        const gw_record record = gw_tombstone_record(rows);
        const int64_t id = gw_rows_number(rows, GW_TOMBSTONE_ID);
        if (gw_erasures_cover(erasures, gw_bytes_text(record.key), record.place.log_time_ms,
                              &record.place))
            forget_tombstones(db, gw_db_query(db, "DELETE FROM marks WHERE id = ?1" FORGETTING, id),
                              NULL);
    }
}

/* A delete can go once every remnant and keyframe has taken account of it, and no other change
 * before it is left. So can the note of a correction. */
static void prune_tombstones(gw_db *db, int64_t until_ms, int64_t *ends)
{
    const int64_t before_ms = gw_db_run(
        db, "SELECT ifnull(min(min_log_time), ?1) FROM slabs WHERE keyframe = 0 AND stage < ?2",
        INT64_MAX, GW_SLAB_REMNANT);
    gw_rows *rows =
        gw_db_query(db,
                    "DELETE FROM marks WHERE kind = 1 AND time <= ?1 AND time < ?2"
                    " AND id <= (SELECT ifnull(min(marks_seen), ?3) FROM keyframes)" FORGETTING,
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
    selection old = {0};
    int64_t ids = 0;
    gw_db_begin_read(db);
    select_slabs(&old, db, cut_ms);
    gw_status status = find_reach(&old, db, decoder, err);
    old.whole.stage = GW_SLAB_REMNANT;
    if (status == GW_OK)
        status = gw_slab_builder_open(&builder, db, decoder, old.whole.max_ms, err);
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

static bool is_before_cut(const gw_version_key *event, void *ctx)
{
    event_pruning *job = ctx;
    if (event->place.log_time_ms >= job->cut_ms) return false;
    if (event->time_ms > job->old.whole.max_ms) job->old.whole.max_ms = event->time_ms;
    return extend_ends(event, job->old.ends);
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
    gw_slabs_query(whole, db, GW_SELECT_SLABS " AND max_log_time < ?1", cut_ms);
    gw_slabs_query(&partly, db, GW_SELECT_SLABS " AND min_log_time < ?1 AND max_log_time >= ?1",
                   cut_ms);
    gw_status status = gw_db_end(db, find_reach(&job.old, db, decoder, err), err);
    if (status == GW_OK && whole->count > 0) {
        gw_db_begin_write(db);
        gw_slab_builder_commit(&(gw_slab_builder){.db = db}, whole->all, whole->count);
        commit_events(db, &job);
        status = gw_db_end(db, GW_OK, err);
    }
    for (size_t i = 0; status == GW_OK && i < partly.count; i++)
        status = gw_index_rewrite(db, decoder,
                                  &(gw_rewrite){&partly.all[i], 1, .drops = is_before_cut,
                                                .ctx = &job, .hook = {commit_events, &job}},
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
