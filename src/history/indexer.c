/* Making slabs of new records. */
#include "history/indexer.h"

#include "history/builder.h"
#include "history/corrections.h"
#include "history/lateness.h"
#include "history/reread.h"
#include "history/tombstones.h"
#include "segments/reader.h"

#include <stdlib.h>

typedef struct {
    gw_slab_builder builder;
    gw_entries tombstones;
    gw_corrections corrections;
    /* Of the segments taken. */
    gw_positions positions;
    int64_t last_segment;
    gw_rereading rereading;
    uint64_t records, late, future_dated, rejected;
} step;

static gw_status finish(step *job, gw_status status)
{
    gw_entries_free(&job->tombstones);
    gw_slab_builder_free(&job->builder);
    free(job->corrections.all);
    free(job->rereading.tombstones);
    free(job);
    return status;
}

static gw_status take_fresh(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    step *job = ctx;
    for (size_t i = 0; i < count; i++) {
        if (updates[i].kind == GW_UPDATE_NOTHING) continue;
        job->records += gw_update_is_record(&updates[i]);
        job->future_dated += updates[i].future_dated;
        job->rejected += updates[i].kind == GW_UPDATE_REJECTED;
    }
    gw_status status = GW_OK;
    for (size_t first = 0, end = 0; status == GW_OK && first < count; first = ++end) {
        while (end < count && updates[end].kind == GW_UPDATE_CHANGE)
            end++;
        status = gw_entries_add(&job->builder.entries, updates + first, end - first, err);
        if (status != GW_OK || end == count || updates[end].kind == GW_UPDATE_NOTHING) continue;
        status = gw_entries_add(&job->tombstones, updates + end, 1, err);
        if (status == GW_OK) status = gw_removals_add(&job->builder.removals, updates + end, err);
    }
    return status;
}

/* Mostly, so many changes have about as many ids as those before them. */
static size_t guess_ids(gw_db *db, int64_t count)
{
    const int64_t before =
        gw_db_run_plain(db, "SELECT max(features) FROM slabs WHERE keyframe = 0 AND generation ="
                            " (SELECT max(generation) FROM slabs WHERE keyframe = 0)");
    return (size_t)(before < 0 ? 0 : before < count ? before : count);
}

static gw_status read_segments(step *job, const gw_index_request *request, gw_error *err)
{
    gw_slab_builder *builder = &job->builder;
    const int64_t most =
        request->count < builder->limits.changes ? request->count : builder->limits.changes;
    gw_positions reached;
    gw_segment_reader reader = {.positions = &reached, .until_ms = INT64_MAX};
    gw_status status = gw_segments_span(builder->db, &reached, NULL, err);
    if (status == GW_OK)
        status = gw_entries_reserve(&builder->entries, (size_t)(most + most / 32), err);
    if (status == GW_OK)
        status = gw_entries_expect_ids(&builder->entries, guess_ids(builder->db, most), err);
    job->positions = reached;
    int64_t count = 0, size = 0, first_ms = INT64_MAX;
    while (status == GW_OK && count < most && size < builder->limits.bytes) {
        status = gw_segment_reader_next(&reader, builder->db, err);
        const int64_t log_time_ms = reader.count ? reader.records->place.log_time_ms : 0;
        if (reader.count && log_time_ms < first_ms) first_ms = log_time_ms;
        if (reader.count && request->span_ms && log_time_ms - first_ms > request->span_ms) break;
        job->last_segment = reader.segment_id;
        if (reader.count == 0) break;
        status = gw_decode_all(builder->decoder, reader.records, reader.count,
                               (gw_update_sink){take_fresh, job}, err);
        job->positions.of[reader.records->place.partition] =
            reached.of[reader.records->place.partition];
        job->positions.count = reached.count;
        count += (int64_t)reader.count;
        size += (int64_t)reader.plain.size;
    }
    gw_segment_reader_free(&reader);
    return status;
}

static gw_status read_fresh(step *job, const gw_index_request *request, gw_error *err)
{
    if (!request->reread_after) return read_segments(job, request, err);
    gw_slab_builder *builder = &job->builder;
    const gw_status status =
        gw_reread(&job->rereading, builder->db, builder->decoder, &builder->limits,
                  request->reread_after, (gw_update_sink){take_fresh, job}, err);
    /* They were counted once, as rejected. */
    job->rejected -= job->records;
    job->records = 0;
    return status;
}

static gw_status find_corrections(step *job, gw_error *err)
{
    gw_slab_builder *builder = &job->builder;
    const gw_entries *entries = &builder->entries;
    if (entries->count == 0) return GW_OK;
    gw_slabs slabs = {0};
    gw_status status = gw_slabs_read(&slabs, builder->db,
                                     gw_db_query(builder->db, GW_SELECT_SLABS " AND max_time >= ?1",
                                                 entries->min_ms - GW_CLOCK_SKEW_MS),
                                     err);
    if (status == GW_OK)
        status = gw_corrections_find(&job->corrections, builder->db, builder->decoder, &slabs,
                                     entries, err);
    gw_slabs_free(&slabs);
    return status;
}

/* Ends the read transaction, and leaves the new slabs ready for their commit. */
static gw_status build(step *job, int64_t stage, gw_status status, gw_error *err)
{
    gw_slab_builder *builder = &job->builder;
    if (status == GW_OK) status = gw_entries_sort_by_feature(&builder->entries, err);
    if (status == GW_OK) status = find_corrections(job, err);
    status = gw_db_end(builder->db, status, err);
    const gw_slab kind = {.stage = stage, .generation = builder->last_id + 1};
    return status == GW_OK ? gw_slab_builder_run(builder, kind, err) : status;
}

static void begin_commit(step *job)
{
    gw_db *db = job->builder.db;
    gw_db_begin_write(db);
    gw_slab_builder_commit(&job->builder, NULL, 0);
    gw_corrections_insert(db, &job->corrections);
    if (job->builder.decoder->schema->revision > gw_db_fact(db, "revision"))
        gw_db_set_fact(db, "revision", job->builder.decoder->schema->revision);
}

static void count_records(const step *job)
{
    gw_db *db = job->builder.db;
    uint64_t fingerprint = 0 - job->rereading.fingerprint;
    for (size_t i = 0; i < job->builder.made.count; i++)
        fingerprint += (uint64_t)job->builder.made.all[i].fingerprint;
    for (size_t i = 0; i < job->tombstones.count; i++) {
        const gw_record tombstone = gw_entry_record(&job->tombstones, &job->tombstones.all[i]);
        fingerprint += gw_fingerprint(gw_bytes_text(tombstone.key), &tombstone.place);
    }
    gw_add_to_fact(db, "fingerprint", fingerprint);
    gw_add_to_fact(db, "records", job->records);
    gw_add_to_fact(db, "late", job->late);
    gw_add_to_fact(db, "future_dated", job->future_dated);
    gw_add_to_fact(db, "rejected", job->rejected);
}

static void retire_segments(const step *job)
{
    gw_db *db = job->builder.db;
    gw_db_run(db, "DELETE FROM segments WHERE id <= ?1", job->last_segment);
    for (size_t i = 0; i < job->rereading.count; i++)
        gw_db_run(db, "DELETE FROM marks WHERE id = ?1", job->rereading.tombstones[i]);
    for (int i = 0; i < job->positions.count; i++)
        gw_db_run(
            db,
            "UPDATE partitions SET indexed_offset = ?2, indexed_log_time = ?3 WHERE partition = ?1",
            i, job->positions.of[i].offset, job->positions.of[i].log_time_ms);
}

gw_status gw_index_segments(gw_db *db, gw_decoder *decoder, const gw_index_request *request,
                            gw_error *err)
{
    step *job = calloc(1, sizeof *job);
    if (!job) return gw_fail_memory(err);
    gw_db_begin_read(db);
    gw_status status = gw_slab_builder_open(&job->builder, db, decoder, INT64_MAX, err);
    if (status == GW_OK) status = read_fresh(job, request, err);
    if (request->reread_after && job->rereading.count == 0)
        return finish(job, gw_db_end(db, status, err));
    if (status == GW_OK) status = gw_entries_group(&job->builder.entries, err);
    if (status == GW_OK) status = gw_count_late(&job->builder, &job->late, err);
    status = build(job, GW_SLAB_OPEN, status, err);
    if (status != GW_OK) return finish(job, status);

    begin_commit(job);
    gw_tombstones_insert(db, &job->tombstones);
    count_records(job);
    retire_segments(job);
    return finish(job, gw_db_end(db, GW_OK, err));
}

gw_status gw_index_entries(gw_db *db, gw_decoder *decoder, gw_entries *changes, bool is_remnant,
                           gw_commit_hook hook, gw_error *err)
{
    step *job = calloc(1, sizeof *job);
    if (!job) return gw_fail_memory(err);
    gw_db_begin_read(db);
    gw_status status = gw_slab_builder_open(&job->builder, db, decoder, INT64_MAX, err);
    job->builder.entries = *changes;
    *changes = (gw_entries){0};
    status = build(job, is_remnant ? GW_SLAB_REMNANT : GW_SLAB_OPEN, status, err);
    if (status != GW_OK) return finish(job, status);
    begin_commit(job);
    if (hook.run) hook.run(db, hook.ctx);
    return finish(job, gw_db_end(db, GW_OK, err));
}
