#include "history/verify.h"

#include "base/sort.h"
#include "base/text.h"
#include "history/scan.h"
#include "history/tombstones.h"
#include "history/upgrade.h"
#include "segments/reader.h"

#include <inttypes.h>

typedef struct {
    gw_db *db;
    gw_history_scan scan;
    const gw_notifier *problems;
    gw_error first_problem;
    uint64_t problem_count;
    uint64_t records, fingerprint; /* Of what has been read. */
    const gw_block_summary *block; /* That is being read; NULL for the tombstones. */
    gw_buffer lines; /* What the slab's directory must have: for each run, its hash and block. */
} inspection;

/* Damage is noted and the inspection goes on; any other failure ends it. */
static gw_status note(inspection *job, gw_status status, gw_error *err)
{
    if (status != GW_ERR_CORRUPT || gw_db_status(job->db, GW_OK, NULL) != GW_OK) return status;
    if (job->problem_count++ == 0) job->first_problem = *err;
    gw_notify(job->problems, "%s", err->message);
    return GW_OK;
}

#define note_damage(job, err, format, ...)                                                         \
    note((job),                                                                                    \
         gw_fail((err), GW_ERR_CORRUPT, "%s is damaged: " format, gw_db_path((job)->db),           \
                 __VA_ARGS__),                                                                     \
         (err))

static bool fits(const gw_block_summary *block, const gw_update *change)
{
    const gw_box box = gw_box_of_rough(&block->box);
    return change->time_ms >= block->min_ms && change->time_ms <= block->max_ms &&
           (change->label.size == 0 || block->flags & GW_HAS_LABELS) &&
           (change->summary.has_bounds ? gw_box_covers(&box, &change->summary.bounds)
                                       : block->flags & GW_HAS_PLACELESS);
}

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    inspection *job = ctx;
    for (const gw_update *update = updates; update < updates + count; update++) {
        if (job->block && !fits(job->block, update))
            return gw_fail(err, GW_ERR_CORRUPT, "a version lies outside its block's bounds");
        job->records += gw_update_is_record(update);
        job->fingerprint += gw_fingerprint(gw_bytes_text(update->key), &update->place);
    }
    return GW_OK;
}

static gw_status visit(gw_lane *lane, gw_error *err)
{
    inspection *job = lane->scan->ctx;
    gw_block *block = lane->block;
    job->block = lane->summary;
    gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    if (status == GW_OK) status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK) status = gw_block_read(block, GW_COLUMN_CORRECTED, err);
    const gw_runs runs = block->context.runs;
    for (size_t run = 0; status == GW_OK && run < runs.count; run++) {
        const uint64_t line =
            (uint64_t)gw_directory_hash(gw_block_id(block, run)) << 32 | lane->reader.at;
        gw_buffer_add(&job->lines, &line, sizeof line);
        const int64_t *times = gw_block_numbers(block, GW_COLUMN_TIME);
        for (size_t row = runs.starts[run] + 1; row < runs.starts[run + 1]; row++)
            if (times[row] < times[row - 1])
                return gw_fail(err, GW_ERR_CORRUPT, "its versions are out of order");
    }
    return status;
}

static gw_status check_index(inspection *job, const gw_slab *slab, gw_error *err)
{
    gw_slab_reader reader = {.db = job->db};
    const uint64_t *wanted = (uint64_t *)job->lines.data;
    const size_t count = job->lines.size / sizeof *wanted;
    if (job->lines.failed || !gw_sort_numbers((uint64_t *)job->lines.data, count, 0))
        return gw_fail_memory(err);
    gw_status status =
        gw_slab_read_sketch(&reader, slab, &(const uint32_t *){0}, &(size_t){0}, err);
    for (size_t bucket = 0, next = 0; status == GW_OK && bucket < (size_t)slab->buckets; bucket++) {
        const int64_t *lines = NULL;
        size_t line_count;
        status = gw_slab_read_bucket(&reader, slab, bucket, &lines, &line_count, err);
        for (size_t from = 0; status == GW_OK && next < count; next++) {
            const uint32_t hash = (uint32_t)(wanted[next] >> 32);
            if (gw_directory_bucket(slab, hash) != bucket) break;
            while (from < line_count && lines[from] < gw_directory_line(slab, hash, 0))
                from++;
            size_t at = from;
            while (at < line_count &&
                   lines[at] != gw_directory_line(slab, hash, (uint32_t)wanted[next]))
                at++;
            if (at == line_count)
                status = gw_fail(err, GW_ERR_CORRUPT, "its directory lacks a run");
        }
    }
    gw_slab_reader_free(&reader);
    return status;
}

static gw_status check_slab(inspection *job, const gw_slab *slab, gw_error *err)
{
    const uint64_t records = job->records, fingerprint = job->fingerprint;
    gw_buffer_clear(&job->lines);
    gw_status status = gw_history_scan_run(&job->scan, slab, 1, err);
    if (status == GW_OK) {
        status = job->records - records == (uint64_t)slab->count &&
                         job->fingerprint - fingerprint == (uint64_t)slab->fingerprint
                     ? check_index(job, slab, err)
                     : gw_fail(err, GW_ERR_CORRUPT, "its records are not those that were indexed");
        status = gw_slab_report(job->db, slab, status, err);
    }
    job->block = NULL;
    if (slab->keyframe) {
        job->records = records;
        job->fingerprint = fingerprint;
    }
    return note(job, status, err);
}

static gw_status check_indexed(inspection *job, gw_error *err)
{
    gw_db *db = job->db;
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_slabs_read(&slabs, db, gw_db_prepare(db, "SELECT * FROM slabs", NULL, 0));
    gw_status status = gw_reach_revision(db, job->scan.decoder, err);
    for (size_t i = 0; status == GW_OK && i < slabs.count; i++)
        status = check_slab(job, &slabs.all[i], err);
    if (status == GW_OK &&
        gw_db_run_plain(db, "SELECT 1 FROM keyframes k WHERE count !="
                            " (SELECT total(count) FROM slabs WHERE keyframe = k.id)"))
        status = note_damage(job, err, "%s", "a keyframe lacks a slab");
    if (status == GW_OK)
        status = gw_tombstones_read(gw_db_prepare(db, GW_SELECT_TOMBSTONES, NULL, 0),
                                    job->scan.decoder, job->scan.sink, err);
    const uint64_t expected = (uint64_t)(gw_db_fact(db, "records") - gw_db_fact(db, "pruned"));
    status = gw_db_status(db, status, err);
    if (status != GW_OK || job->problem_count > 0) return status;
    if (job->records != expected)
        return note_damage(job, err,
                           "its slabs and tombstones hold %" PRIu64 " records, but %" PRIu64
                           " were indexed",
                           job->records, expected);
    if (job->fingerprint != (uint64_t)gw_db_fact(db, "fingerprint"))
        return note_damage(
            job, err, "its %" PRIu64 " indexed records are not those that were written", expected);
    return GW_OK;
}

static gw_status check_segments(inspection *job, bool is_log, gw_error *err)
{
    gw_db *db = job->db;
    gw_positions reached, ends;
    gw_segment_reader reader = {.positions = &reached, .until_ms = INT64_MAX};
    gw_status status = gw_segments_span(db, &reached, &ends, err);
    while (status == GW_OK) {
        const int64_t last_read = reader.segment_id;
        status = note(job, gw_segment_reader_next(&reader, db, err), err);
        if (reader.segment_id == last_read) break;
        for (size_t i = 0; i < reader.count; i++)
            job->records += reader.records[i].kind == GW_RECORD_DATA;
    }
    gw_segment_reader_free(&reader);
    uint64_t written = 0;
    for (int i = 0; status == GW_OK && job->problem_count == 0 && i < ends.count; i++) {
        written += (uint64_t)ends.of[i].offset;
        if (reached.of[i].offset != ends.of[i].offset)
            status = note_damage(job, err, "partition %d ends at offset %" PRId64 ", not %" PRId64,
                                 i, reached.of[i].offset, ends.of[i].offset);
    }
    written -= (uint64_t)gw_db_fact(db, "pruned");
    if (status != GW_OK || !is_log || gw_db_fact(db, "restored") || job->problem_count > 0 ||
        job->records == written)
        return status;
    return note_damage(job, err, "it holds %" PRIu64 " records, but %" PRIu64 " were written",
                       job->records, written);
}

static gw_status check_pages(inspection *job, gw_error *err)
{
    gw_status status = GW_OK;
    gw_rows *rows = gw_db_prepare(job->db, "PRAGMA integrity_check(10)", NULL, 0);
    while (status == GW_OK && gw_rows_next(rows)) {
        const gw_text finding = gw_bytes_text(gw_rows_bytes(rows, 0));
        if (!gw_text_is(finding, "ok"))
            status = note_damage(job, err, "%.*s", (int)finding.size, finding.data);
    }
    return status;
}

gw_status gw_history_verify(const gw_history *history, gw_decoder *decoder, bool is_log,
                            const gw_notifier *problems, uint64_t *records, gw_error *err)
{
    inspection job = {.problems = problems};
    gw_error failure;
    gw_status status = gw_history_begin(history, &job.db, &failure);
    job.scan = gw_history_scan_of_all(job.db, decoder);
    job.scan.visit = visit;
    job.scan.ctx = &job;
    job.scan.sink = (gw_update_sink){take, &job};
    job.scan.keeps_to_thread = true;
    if (status == GW_OK) status = check_pages(&job, &failure);
    if (status == GW_OK) status = check_indexed(&job, &failure);
    if (status == GW_OK) status = check_segments(&job, is_log, &failure);
    if (status == GW_OK) status = note(&job, gw_upgrade_check_losses(job.db, &failure), &failure);
    gw_history_scan_free(&job.scan);
    gw_buffer_free(&job.lines);
    *records = job.records;
    failure.status = gw_history_end(history, job.db, status, &failure);
    if (failure.status != GW_OK) return gw_error_copy(err, &failure);
    if (job.problem_count <= 1) return gw_error_copy(err, &job.first_problem);
    return gw_fail(err, GW_ERR_CORRUPT, "%s; and %" PRIu64 " more faults",
                   job.first_problem.message, job.problem_count - 1);
}
