/* Making slabs of new records. */
#include "history/indexer.h"

#include "history/builder.h"
#include "history/corrections.h"
#include "history/lateness.h"
#include "history/tombstones.h"
#include "segments/reader.h"
#include "wire/transcoder.h"

typedef struct {
    gw_slab_builder builder;
    gw_entries tombstones;
    gw_corrections corrections;
    /* Of the segments taken. */
    gw_positions positions;
    int64_t last_segment;
    gw_buffer reread; /* The ids of the tombstones whose records could now be read. */
    uint64_t records, late, future_dated, rejected, fingerprint;
} step;

static void free_step(step *job)
{
    gw_entries_free(&job->tombstones);
    gw_slab_builder_free(&job->builder);
    gw_corrections_free(&job->corrections);
    gw_buffer_free(&job->reread);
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

/* Leaves `update` as it is if the tombstone wraps no record. */
static gw_status try_again(gw_transcoder *transcoder, gw_decoder *decoder, gw_record tombstone,
                           gw_update *update, gw_error *err)
{
    gw_record wrapped = {.place = tombstone.place};
    if (!gw_decode_unread(tombstone.value, &wrapped, &(gw_text){0})) return GW_OK;
    const gw_record *record = &wrapped;
    const gw_status status = gw_transcode(transcoder, decoder, &record, 1, err);
    return status == GW_OK ? gw_decode(decoder, record, update, err) : status;
}

/* Takes as many rejected GeoMesa records as fit a slab, if the schema has changed to fit them. */
static gw_status read_rejected(step *job, int64_t *after, gw_error *err)
{
    gw_slab_builder *builder = &job->builder;
    gw_entries *entries = &builder->entries;
    GW_SCOPED(gw_transcoder_free) gw_transcoder transcoder = {0};
    gw_decoder fixed = {.schema = builder->decoder->schema};
    gw_rows *rows = gw_db_query(
        builder->db, GW_SELECT_TOMBSTONES " NOT INDEXED WHERE id > ?1 AND kind = 5 ORDER BY id",
        *after);
    gw_status status = GW_OK;
    while (status == GW_OK && (int64_t)entries->count < builder->limits.changes &&
           (int64_t)entries->size < builder->limits.bytes) {
        *after = gw_rows_next(rows) ? gw_rows_number(rows, GW_TOMBSTONE_ID) : INT64_MAX;
        if (*after == INT64_MAX) break;
        gw_update update = {.kind = GW_UPDATE_REJECTED};
        status = try_again(&transcoder, &fixed, gw_tombstone_record(rows), &update, err);
        if (status != GW_OK || update.kind != GW_UPDATE_CHANGE) continue;
        status = gw_entries_add(entries, &update, 1, err);
        gw_buffer_add(&job->reread, after, sizeof *after);
        /* It was counted once, as rejected. */
        job->rejected--;
        job->future_dated += update.future_dated;
        job->fingerprint -= gw_fingerprint(gw_bytes_text(GW_UNREAD_KEY), &update.place);
    }
    return status == GW_OK ? gw_buffer_status(&job->reread, err) : status;
}

static gw_status find_corrections(step *job, gw_error *err)
{
    gw_slab_builder *builder = &job->builder;
    const gw_entries *entries = &builder->entries;
    if (entries->count == 0) return GW_OK;
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_slabs_query(&slabs, builder->db, GW_SELECT_SLABS " AND max_time >= ?1",
                   entries->min_ms - GW_CLOCK_SKEW_MS);
    return gw_corrections_find(&job->corrections, builder->db, builder->decoder, &slabs, entries,
                               err);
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
    const gw_slab made = gw_slabs_total(job->builder.made.all, job->builder.made.count);
    gw_add_to_fact(db, "fingerprint",
                   job->fingerprint + (uint64_t)made.fingerprint +
                       gw_entries_fingerprint(&job->tombstones));
    gw_add_to_fact(db, "records", job->records);
    gw_add_to_fact(db, "late", job->late);
    gw_add_to_fact(db, "future_dated", job->future_dated);
    gw_add_to_fact(db, "rejected", job->rejected);
}

static void retire_segments(const step *job)
{
    gw_db *db = job->builder.db;
    gw_db_run(db, "DELETE FROM segments WHERE id <= ?1", job->last_segment);
    for (size_t i = 0; i < job->reread.size / sizeof(int64_t); i++)
        gw_db_run(db, "DELETE FROM marks WHERE id = ?1", ((int64_t *)job->reread.data)[i]);
    for (int i = 0; i < job->positions.count; i++)
        gw_db_run(
            db,
            "UPDATE partitions SET indexed_offset = ?2, indexed_log_time = ?3 WHERE partition = ?1",
            i, job->positions.of[i].offset, job->positions.of[i].log_time_ms);
}

gw_status gw_index_segments(gw_db *db, gw_decoder *decoder, const gw_index_request *request,
                            gw_error *err)
{
    GW_SCOPED(free_step) step job = {0};
    gw_db_begin_read(db);
    gw_status status = gw_slab_builder_open(&job.builder, db, decoder, INT64_MAX, err);
    if (status == GW_OK)
        status = request->reread_after ? read_rejected(&job, request->reread_after, err)
                                       : read_segments(&job, request, err);
    if (request->reread_after && job.reread.size == 0) return gw_db_end(db, status, err);
    if (status == GW_OK) status = gw_entries_group(&job.builder.entries, err);
    if (status == GW_OK) status = gw_count_late(&job.builder, &job.late, err);
    status = build(&job, GW_SLAB_OPEN, status, err);
    if (status != GW_OK) return status;

    begin_commit(&job);
    gw_tombstones_insert(db, &job.tombstones);
    count_records(&job);
    retire_segments(&job);
    return gw_db_end(db, GW_OK, err);
}

gw_status gw_index_entries(gw_db *db, gw_decoder *decoder, gw_entries *changes, bool is_remnant,
                           gw_commit_hook hook, gw_error *err)
{
    GW_SCOPED(free_step) step job = {0};
    gw_db_begin_read(db);
    gw_status status = gw_slab_builder_open(&job.builder, db, decoder, INT64_MAX, err);
    job.builder.entries = *changes;
    *changes = (gw_entries){0};
    status = build(&job, is_remnant ? GW_SLAB_REMNANT : GW_SLAB_OPEN, status, err);
    if (status != GW_OK) return status;
    begin_commit(&job);
    if (hook.run) hook.run(db, hook.ctx);
    return gw_db_end(db, GW_OK, err);
}
