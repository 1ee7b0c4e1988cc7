#include "history/verify.h"

#include "base/text.h"
#include "history/marks.h"
#include "history/walker.h"
#include "segments/reader.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    gw_walker walker;
    const gw_notifier *problems;
    gw_error first_problem;
    uint64_t problem_count;
    uint64_t records, fingerprint; /* Of what has been read, copies aside. */
    const gw_box *box;             /* Of the block being read; NULL in the overlay. */
    uint64_t listed;               /* A sum over an epoch's runs, less one over its directory. */
    gw_epoch epoch;
    int64_t block;
} inspection;

/* Damage is noted and the inspection goes on; any other failure ends it. */
static gw_status note(inspection *job, gw_status status, gw_error *err)
{
    if (status != GW_ERR_CORRUPT || gw_db_status(job->walker.db, GW_OK, NULL) != GW_OK)
        return status;
    if (job->problem_count++ == 0) job->first_problem = *err;
    gw_notify(job->problems, "%s", err->message);
    return GW_OK;
}

#define note_damage(job, err, format, ...)                                                         \
    note((job),                                                                                    \
         gw_fail((err), GW_ERR_CORRUPT, "%s is damaged: " format, gw_db_path((job)->walker.db),    \
                 __VA_ARGS__),                                                                     \
         (err))

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    inspection *job = ctx;
    for (const gw_update *update = updates; update < updates + count; update++) {
        if (job->box && update->summary.has_bounds &&
            !gw_box_covers(job->box, &update->summary.bounds))
            return gw_fail(err, GW_ERR_CORRUPT, "a feature lies outside its box");
        if (update->carried) continue;
        job->records += update->kind != GW_UPDATE_LOST && update->kind != GW_UPDATE_COMPACTED;
        job->fingerprint += gw_fingerprint(gw_bytes_text(update->key), &update->place);
    }
    return GW_OK;
}

static gw_status visit(gw_walker *walker, gw_run *run, gw_error *err)
{
    inspection *job = walker->ctx;
    const uint32_t hash = gw_directory_hash(run->id);
    job->listed += gw_directory_line(&job->epoch, hash, (uint32_t)job->block) *
                   (uint64_t)gw_directory_part(&job->epoch, hash);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < run->count; i++) {
        if (i > 0 && run->versions[i].time_ms < run->versions[i - 1].time_ms)
            return gw_fail(err, GW_ERR_CORRUPT, "its versions are out of order");
        status = gw_walker_emit(walker, i, err);
    }
    return status;
}

static gw_status check_directory(inspection *job, const gw_epoch *epoch, gw_error *err)
{
    gw_buffer *lines = &job->walker.plain;
    gw_status status = GW_OK;
    for (int64_t i = 0; status == GW_OK && i < epoch->buckets; i++) {
        const int64_t part = gw_directory_part(epoch, 0) + i;
        status = gw_epoch_read_part(job->walker.db, epoch, part, lines, err);
        for (size_t at = 0; status == GW_OK && at < lines->size / sizeof(uint32_t); at++)
            job->listed -= ((const uint32_t *)lines->data)[at] * (uint64_t)part;
    }
    return note(job, status, err);
}

static gw_status check_epoch(inspection *job, const gw_epoch *epoch, gw_error *err)
{
    const uint64_t records = job->records, fingerprint = job->fingerprint,
                   problems = job->problem_count;
    gw_buffer boxes = {0};
    job->listed = 0;
    job->epoch = *epoch;
    gw_status status = note(job, gw_epoch_read_boxes(job->walker.db, epoch, &boxes, err), err);
    for (job->block = 0; status == GW_OK && job->block < epoch->blocks; job->block++) {
        job->box = boxes.size ? (const gw_box *)boxes.data + job->block : NULL;
        status = note(job, gw_walk_block(&job->walker, epoch, job->block, err), err);
    }
    job->box = NULL;
    gw_buffer_free(&boxes);
    if (status == GW_OK) status = check_directory(job, epoch, err);
    if (status != GW_OK || job->problem_count > problems) return status;
    if (job->records - records != (uint64_t)epoch->count ||
        job->fingerprint - fingerprint != (uint64_t)epoch->fingerprint || job->listed != 0)
        return note(job,
                    gw_epoch_report(
                        job->walker.db,
                        gw_fail(err, GW_ERR_CORRUPT, "its records are not those that were indexed"),
                        epoch, err),
                    err);
    return GW_OK;
}

static gw_status check_indexed(inspection *job, gw_error *err)
{
    gw_db *db = job->walker.db;
    gw_status status = GW_OK;
    gw_epoch before = {0};
    for (gw_epoch epoch = gw_epoch_first(db); status == GW_OK && epoch.id;
         epoch = gw_epoch_from(db, epoch.ordinal + 1)) {
        if (before.id && (epoch.ordinal != before.ordinal + 1 || epoch.start_ms < before.max_ms))
            status = note_damage(job, err, "epoch %" PRId64 " does not follow the one before",
                                 epoch.ordinal);
        if (status == GW_OK) status = check_epoch(job, &epoch, err);
        before = epoch;
    }
    if (status == GW_OK)
        status = note(job,
                      gw_walk_overlay(&job->walker,
                                      gw_db_prepare(db, "SELECT id FROM overlay", NULL, 0), err),
                      err);
    if (status == GW_OK)
        status = gw_marks_read(gw_db_prepare(db, GW_SELECT_MARKS, NULL, 0), job->walker.decoder,
                               job->walker.batch.sink, err);
    const uint64_t expected = (uint64_t)(gw_db_fact(db, "records") - gw_db_fact(db, "pruned"));
    if (status != GW_OK || job->problem_count > 0) return status;
    if (job->records != expected)
        return note_damage(job, err,
                           "its epochs hold %" PRIu64 " records, but %" PRIu64 " were indexed",
                           job->records, expected);
    if (job->fingerprint != (uint64_t)gw_db_fact(db, "fingerprint"))
        return note_damage(
            job, err, "its %" PRIu64 " indexed records are not those that were written", expected);
    return GW_OK;
}

static gw_status check_segments(inspection *job, bool is_log, gw_error *err)
{
    gw_db *db = job->walker.db;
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
    gw_rows *rows = gw_db_prepare(job->walker.db, "PRAGMA integrity_check(10)", NULL, 0);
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
    inspection job = {
        .walker = {.decoder = decoder, .visit = visit, .ctx = &job, .batch.sink = {take, &job}},
        .problems = problems};
    gw_error failure;
    gw_status status = gw_history_begin(history, &job.walker.db, &failure);
    if (status == GW_OK) status = check_pages(&job, &failure);
    if (status == GW_OK) status = check_indexed(&job, &failure);
    if (status == GW_OK) status = check_segments(&job, is_log, &failure);
    gw_walker_free(&job.walker);
    *records = job.records;
    failure.status = gw_history_end(history, job.walker.db, status, &failure);
    if (failure.status != GW_OK) return gw_error_copy(err, &failure);
    if (job.problem_count <= 1) return gw_error_copy(err, &job.first_problem);
    return gw_fail(err, GW_ERR_CORRUPT, "%s; and %" PRIu64 " more faults",
                   job.first_problem.message, job.problem_count - 1);
}
