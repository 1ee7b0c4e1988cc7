#include "history/graft.h"

#include "history/branches.h"
#include "history/builder.h"
#include "history/corrected_ranges.h"
#include "history/keyframes.h"
#include "history/pruning.h"
#include "history/scan.h"
#include "history/stretches.h"
#include "history/thinning.h"
#include "history/tombstones.h"
#include "segments/appender.h"
#include "segments/leap.h"
#include "segments/reader.h"

#include <stdlib.h>

enum { TOMBSTONES_AT_ONCE = 4096 };

typedef struct {
    gw_db *own, *donor;
    gw_decoder *decoder;
    gw_stretches stretches;
    gw_erasures erasures; /* All that either has ever stored. */
    gw_slabs own_slabs, offered, replaced;
    gw_slab_builder builder;
    int64_t earliest_ms; /* The state before this stays as it was. */
    /* What the counts in the facts are to change by. */
    int64_t records, rejected;
    uint64_t fingerprint;
} graft;

static void disturb(graft *job, int64_t time_ms)
{
    if (time_ms < job->earliest_ms) job->earliest_ms = time_ms;
}

static gw_status read_erasures(graft *job, gw_db *db, gw_error *err)
{
    gw_rows *rows = gw_db_query(db, GW_SELECT_TOMBSTONES " WHERE kind = ?1", GW_UPDATE_ERASURE);
    for (gw_update each; gw_tombstone_next(rows, job->decoder, &each);)
        if (!gw_erasures_add(&job->erasures, each.erasure, each.place)) return gw_fail_memory(err);
    return GW_OK;
}

static gw_status look(graft *job, const gw_subset *partitions, gw_error *err)
{
    gw_db *own = job->own, *donor = job->donor;
    gw_db_begin_read(own);
    gw_db_begin_read(donor);
    gw_status status =
        gw_stretches_find(&job->stretches, own, donor, job->decoder, partitions, err);
    if (status == GW_OK)
        status = gw_slab_builder_open(&job->builder, own, job->decoder, INT64_MAX, err);
    if (status == GW_OK) status = read_erasures(job, own, err);
    if (status == GW_OK) status = read_erasures(job, donor, err);
    gw_slabs_read_all(&job->own_slabs, own);
    gw_slabs_read(&job->offered, donor,
                  gw_db_prepare(donor, GW_SELECT_SLABS " ORDER BY generation", NULL, 0));
    return gw_db_end(own, gw_db_end(donor, status, err), err);
}

static bool is_taken(const gw_version_key *change, void *stretches)
{
    return gw_stretches_have(stretches, &change->place);
}

static bool is_kept(const gw_version_key *change, void *stretches)
{
    return !is_taken(change, stretches);
}

static gw_status read_changes(graft *job, gw_db *db, const gw_slab *slab, gw_error *err)
{
    gw_history_scan scan = gw_history_scan_of_all(db, job->decoder);
    scan.erasures = &job->erasures;
    scan.test = db == job->donor ? is_taken : is_kept;
    scan.ctx = &job->stretches;
    scan.sink = gw_entries_sink(&job->builder.entries);
    const gw_status status = gw_history_scan_run(&scan, slab, 1, err);
    gw_history_scan_free(&scan);
    return status == GW_OK ? gw_entries_sort_by_feature(&job->builder.entries, err) : status;
}

static gw_status build(graft *job, const gw_slab *model, gw_error *err)
{
    gw_slab_builder *builder = &job->builder;
    if (builder->entries.count > 0) disturb(job, model->min_ms);
    const gw_slab kind = {.stage = model->stage == GW_SLAB_SETTLED ? GW_SLAB_CLOSED : model->stage,
                          .generation = builder->last_id + 1 + (int64_t)builder->made.count};
    return gw_slab_builder_run(builder, kind, err);
}

static gw_status rebuild_own(graft *job, const gw_slab *slab, gw_error *err)
{
    gw_db_begin_read(job->own);
    gw_status status = gw_db_end(job->own, read_changes(job, job->own, slab, err), err);
    if (status != GW_OK || (int64_t)job->builder.entries.count == slab->count) {
        gw_entries_free(&job->builder.entries);
        return status;
    }
    disturb(job, slab->min_ms);
    status = gw_slabs_add(&job->replaced, slab, err);
    return status == GW_OK ? build(job, slab, err) : status;
}

/* The builder must know of those among a slab's changes, and they are no tombstones of its file
 * yet. */
static gw_status read_removals(graft *job, const gw_slab *slab, gw_error *err)
{
    gw_slab_builder *builder = &job->builder;
    gw_removals_free(&builder->removals);
    gw_removals_open(&builder->removals, job->own, INT64_MAX);
    gw_rows *rows =
        gw_db_query(job->donor,
                    GW_SELECT_TOMBSTONES " INDEXED BY marks_by_time WHERE kind IN (1, 2, 3)"
                                         " AND time BETWEEN ?1 AND ?2 ORDER BY offset",
                    slab->min_log_ms, slab->max_log_ms);
    gw_status status = GW_OK;
    for (gw_update each; status == GW_OK && gw_tombstone_next(rows, job->decoder, &each);)
        if (each.kind != GW_UPDATE_DELETE ||
            gw_entries_find_id(&builder->entries, gw_bytes_text(each.key)) != GW_NO_NUMBER)
            status = gw_removals_add(&builder->removals, &each, err);
    return status;
}

/* They wait in the donor's table, which has those among its own slabs. */
static gw_status note_corrections(graft *job, gw_error *err)
{
    gw_corrections found = {0};
    const gw_status status = gw_corrections_find(&found, job->own, job->decoder, &job->own_slabs,
                                                 &job->builder.entries, err);
    gw_corrections_insert(job->donor, &found);
    gw_corrections_free(&found);
    return status;
}

static gw_status carry_over(graft *job, const gw_slab *slab, gw_error *err)
{
    gw_db_begin_read(job->own);
    gw_db_begin_write(job->donor);
    gw_status status = read_changes(job, job->donor, slab, err);
    if (status == GW_OK && job->builder.entries.count > 0) {
        status = read_removals(job, slab, err);
        if (status == GW_OK) status = note_corrections(job, err);
    }
    status = gw_db_end(job->own, gw_db_end(job->donor, status, err), err);
    return status == GW_OK ? build(job, slab, err) : status;
}

static void count_tombstone(graft *job, const gw_update *tombstone, int64_t sign)
{
    job->records += sign * gw_update_is_record(tombstone);
    job->rejected += sign * (tombstone->kind == GW_UPDATE_REJECTED);
    job->fingerprint +=
        (uint64_t)sign * gw_fingerprint(gw_bytes_text(tombstone->key), &tombstone->place);
    disturb(job, tombstone->time_ms);
}

static gw_status copy_tombstones(graft *job, gw_rows *rows, gw_error *err)
{
    GW_SCOPED(gw_entries_free) gw_entries batch = {0};
    gw_status status = GW_OK;
    for (gw_update each; status == GW_OK && gw_tombstone_next(rows, job->decoder, &each);) {
        count_tombstone(job, &each, 1);
        const gw_record record = gw_tombstone_record(rows);
        if (each.kind == GW_UPDATE_ERASURE && job->own_slabs.count > 0)
            gw_erasure_note(job->own, &record);
        status = gw_entries_add(&batch, &each, 1, err);
        if (batch.count < TOMBSTONES_AT_ONCE) continue;
        gw_tombstones_insert(job->own, &batch);
        gw_entries_free(&batch);
    }
    gw_tombstones_insert(job->own, &batch);
    return status;
}

/* Makes the first gap from `offset` on begin no earlier than `start_ms`. */
static void shorten_gap(gw_db *db, int partition, int64_t offset, int64_t start_ms)
{
    uint8_t value[GW_HOLE_VALUE_SIZE], unbounded[GW_HOLE_VALUE_SIZE];
    if (start_ms <= 0) return;
    gw_encode_hole(start_ms, value);
    gw_encode_hole(INT64_MIN, unbounded);
    /* The values of times since 1970 sort as those do. */
    gw_rows *rows =
        gw_db_query(db,
                    "UPDATE marks SET value = ?4 WHERE (value < ?4 OR value = ?5) AND"
                    " id = (SELECT id FROM marks INDEXED BY marks_by_time WHERE kind = ?1"
                    " AND partition = ?2 AND offset >= ?3 ORDER BY offset LIMIT 1)",
                    GW_UPDATE_LOST, partition, offset);
    gw_rows_run(gw_rows_with(gw_rows_with(rows, 4, (gw_bytes){value, sizeof value}), 5,
                             (gw_bytes){unbounded, sizeof unbounded}));
}

#define IN_STRETCH " WHERE partition = ?1 AND offset >= ?2 AND offset < ?3"

static gw_status replace_tombstones(graft *job, const gw_stretch *stretch, gw_error *err)
{
    const int partition = stretch->partition;
    gw_rows *rows = gw_db_query(job->own, GW_SELECT_TOMBSTONES IN_STRETCH, partition, stretch->from,
                                stretch->to);
    for (gw_update each; gw_tombstone_next(rows, job->decoder, &each);)
        count_tombstone(job, &each, -1);
    gw_db_run(job->own, "DELETE FROM marks" IN_STRETCH, partition, stretch->from, stretch->to);
    rows = gw_db_query(job->donor, GW_SELECT_TOMBSTONES IN_STRETCH " ORDER BY offset", partition,
                       stretch->from, stretch->to);
    const gw_status status = copy_tombstones(job, rows, err);
    shorten_gap(job->own, partition, stretch->from, stretch->since_ms);
    shorten_gap(job->own, partition, stretch->to, stretch->until_ms);
    return status;
}

static void copy_corrections(const graft *job)
{
    const size_t *starts = job->stretches.starts;
    gw_rows *rows = gw_db_prepare(
        job->donor, "SELECT offset, time, partition, log_time FROM corrections", NULL, 0);
    while (gw_rows_next(rows)) {
        gw_correction row = {gw_rows_number(rows, 1), gw_tombstone_place(rows),
                             gw_rows_number(rows, 3)};
        if (starts[row.place.partition] < starts[row.place.partition + 1])
            gw_corrections_insert(job->own, &(gw_corrections){&row, .count = 1});
    }
    for (int partition = 0; partition < GW_MAX_PARTITIONS; partition++)
        if (starts[partition] < starts[partition + 1])
            gw_corrected_ranges_copy(job->donor, job->own, partition);
}

/* Segments that have come meanwhile stay: their reader skips the offsets that are indexed. */
static gw_status move_end(const graft *job, int partition, const gw_position *held, gw_error *err)
{
    const gw_position *end = &job->stretches.donor_ends.of[partition];
    if (gw_branch_of(held->offset) != gw_branch_of(job->stretches.own_ends.of[partition].offset))
        return gw_fail(err, GW_ERR_UNAVAILABLE,
                       "Kafka has just been found to have lost records of partition %d: try again",
                       partition);
    gw_db_run(job->own,
              "INSERT INTO partitions VALUES (?1, ?2, ?3, ?4, ?2, ?3) ON CONFLICT DO UPDATE"
              " SET end_offset = max(end_offset, ?2), log_time = max(log_time, ?3),"
              " stamp = max(stamp, ?4), indexed_offset = ?2, indexed_log_time = ?3",
              partition, end->offset, end->log_time_ms, end->stamp_ms);
    if (held->offset < end->offset) gw_segments_set_print(job->own, partition, end->print);
    gw_branches_copy(job->donor, job->own, partition, gw_branch_of(end->offset));
    return GW_OK;
}

static void raise_fact(const graft *job, const char *name)
{
    const int64_t value = gw_db_fact(job->donor, name);
    if (value > gw_db_fact(job->own, name)) gw_db_set_fact(job->own, name, value);
}

static void note_pruning(const graft *job, const gw_stretch *stretch)
{
    const int64_t end = gw_pruned_end(job->donor, stretch->partition);
    if (end <= stretch->from) return;
    const bool is_first = !gw_pruned_log_time(job->own);
    const int partitions = job->decoder->schema->partitions;
    for (int i = 0; is_first && (i < partitions || i < job->stretches.own_ends.count); i++)
        gw_pruned_note(job->own, i, 0);
    gw_pruned_note(job->own, stretch->partition, end);
    if (is_first) gw_db_set_fact(job->own, "pruned_time", gw_db_fact(job->donor, "pruned_time"));
    raise_fact(job, "pruned_time");
    raise_fact(job, "pruned_log_time");
}

static gw_status commit_stretches(graft *job, gw_error *err)
{
    const gw_stretches *stretches = &job->stretches;
    gw_positions held;
    gw_status status = gw_segments_span(job->own, NULL, &held, err);
    for (size_t i = 0; status == GW_OK && i < stretches->count; i++) {
        const gw_stretch *stretch = &stretches->all[i];
        const int partition = stretch->partition;
        status = replace_tombstones(job, stretch, err);
        if (status == GW_OK && stretch->to > stretches->own_ends.of[partition].offset)
            status = move_end(job, partition, &held.of[partition], err);
        note_pruning(job, stretch);
        if (stretch->since_ms < gw_thinned_before(job->donor)) raise_fact(job, "thinned_before");
    }
    return status;
}

static void commit_slabs(graft *job)
{
    gw_db *own = job->own;
    for (size_t i = 0; i < job->replaced.count; i++)
        gw_slab_delete(own, job->replaced.all[i].id);
    gw_slab_builder_commit(&job->builder, NULL, 0);
    copy_corrections(job);
    const gw_slab gone = gw_slabs_total(job->replaced.all, job->replaced.count),
                  made = gw_slabs_total(job->builder.made.all, job->builder.made.count);
    job->records += made.count - gone.count;
    job->fingerprint += (uint64_t)made.fingerprint - (uint64_t)gone.fingerprint;
}

static gw_status commit(graft *job, gw_error *err)
{
    gw_db *own = job->own;
    gw_db_begin_read(job->donor);
    gw_db_begin_write(own);
    const gw_leap leap = gw_leap_read(own), donors_leap = gw_leap_read(job->donor);
    commit_slabs(job);
    const gw_status status = commit_stretches(job, err);
    gw_keyframes_renew(own, job->earliest_ms > GW_TIME_MIN ? job->earliest_ms : GW_TIME_MIN,
                       GW_TIME_MAX, 0);
    gw_add_to_fact(own, job->records < 0 ? "pruned" : "records", (uint64_t)llabs(job->records));
    gw_add_to_fact(own, "rejected", (uint64_t)job->rejected);
    gw_add_to_fact(own, "fingerprint", job->fingerprint);
    gw_add_to_fact(own, "grafts", 1);
    raise_fact(job, "revision");
    raise_fact(job, "ahead_until");
    if (job->rejected) gw_db_set_fact(own, "reread_revision", 0);
    if (donors_leap.newest_ms > leap.newest_ms) gw_leap_write(own, &donors_leap, &leap);
    return gw_db_end(own, gw_db_end(job->donor, status, err), err);
}

static gw_status make_slabs(graft *job, gw_error *err)
{
    bool displaces = false;
    for (size_t i = 0; i < job->stretches.count; i++)
        displaces |= job->stretches.all[i].displaces;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && displaces && i < job->own_slabs.count; i++)
        status = rebuild_own(job, &job->own_slabs.all[i], err);
    for (size_t i = 0; status == GW_OK && i < job->offered.count; i++)
        status = carry_over(job, &job->offered.all[i], err);
    return status;
}

gw_status gw_graft(gw_db *own, gw_db *donor, gw_decoder *decoder, const gw_subset *partitions,
                   uint64_t *gained, gw_error *err)
{
    graft job = {own, donor, decoder, .earliest_ms = GW_TIME_MAX};
    gw_status status = look(&job, partitions, err);
    if (status == GW_OK && job.stretches.count > 0) {
        status = make_slabs(&job, err);
        if (status == GW_OK) status = commit(&job, err);
    }
    *gained = status == GW_OK && job.records > 0 ? (uint64_t)job.records : 0;
    gw_slabs_free(&job.offered);
    gw_slabs_free(&job.own_slabs);
    gw_slabs_free(&job.replaced);
    gw_slab_builder_free(&job.builder);
    gw_erasures_free(&job.erasures);
    free(job.stretches.all);
    return status;
}
