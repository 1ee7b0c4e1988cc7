#include "history/indexer.h"

#include "history/builder.h"
#include "history/overlay.h"
#include "history/reread.h"
#include "history/walker.h"
#include "segments/reader.h"

#include <malloc.h>
#include <stdlib.h>

enum { LARGE_JOB = 100000 }; /* Changes. */

typedef struct {
    gw_db *db;
    gw_decoder *decoder;
    gw_entries changes, marks;
    gw_builder builder;
    gw_overlay_draft overlay;
    /* Of the segments taken. */
    gw_positions positions;
    int64_t last_segment;
    gw_rereading rereading;
    uint64_t records, late, future_dated, rejected, fingerprint;
} step;

static gw_status finish(step *job, gw_status status)
{
    const bool is_large = job->changes.count >= LARGE_JOB;
    gw_entries_free(&job->changes);
    gw_entries_free(&job->marks);
    gw_builder_free(&job->builder);
    gw_buffer_free(&job->overlay.rows);
    free(job->rereading.marks);
    free(job);
    if (is_large) malloc_trim(0); /* Or a server would keep the memory of its largest job. */
    return status;
}

static step *start(gw_db *db, gw_decoder *decoder, const gw_epoch *source)
{
    step *job = calloc(1, sizeof *job);
    if (!job) return NULL;
    job->db = db;
    job->decoder = decoder;
    job->builder =
        (gw_builder){.db = db, .entries = &job->changes, .source = *source, .first = *source};
    job->builder.awaits_sweeps =
        decoder->schema->wire == GW_WIRE_GEOMESA && decoder->schema->time_index >= 0;
    return job;
}

static gw_status emit_all(gw_walker *walker, gw_run *run, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < run->count; i++)
        status = gw_walker_emit(walker, i, err);
    return status;
}

/* Only a version that no newer one follows in the log can be carried on. */
static gw_status emit_unfollowed(gw_walker *walker, gw_run *run, gw_error *err)
{
    const gw_place *latest = NULL;
    gw_status status = GW_OK;
    for (size_t i = run->count; status == GW_OK && run->handover_ms == GW_NO_HANDOVER && i-- > 0;) {
        if (latest && !gw_place_before(latest, &run->versions[i].place)) continue;
        latest = &run->versions[i].place;
        status = gw_walker_emit(walker, i, err);
    }
    return status;
}

/* Reads the source epoch whole, with its overlay, or else only what it hands on. */
static gw_status read_source(step *job, bool whole, gw_error *err)
{
    const gw_epoch *source = &job->builder.source;
    gw_collector collector = {&job->changes, whole ? 0 : GW_ENTRY_CARRIED};
    gw_walker walker = {job->db, job->decoder, whole ? emit_all : emit_unfollowed,
                        .batch.sink = gw_collector_sink(&collector)};
    gw_status status = gw_walk_epoch(&walker, source, err);
    collector.flags = GW_ENTRY_OVERLAY;
    if (status == GW_OK && whole)
        status = gw_walk_overlay(
            &walker, gw_db_query(job->db, "SELECT id FROM overlay WHERE epoch = ?1", source->id),
            err);
    gw_walker_free(&walker);
    return status;
}

static gw_status take_fresh(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    step *job = ctx;
    for (size_t i = 0; i < count; i++) {
        if (updates[i].kind == GW_UPDATE_NOTHING) continue;
        job->fingerprint += gw_fingerprint(gw_bytes_text(updates[i].key), &updates[i].place);
        job->records += updates[i].kind != GW_UPDATE_LOST && updates[i].kind != GW_UPDATE_COMPACTED;
        job->future_dated += updates[i].future_dated;
        job->rejected += updates[i].kind == GW_UPDATE_REJECTED;
    }
    gw_status status = GW_OK;
    for (size_t first = 0, end = 0; status == GW_OK && first < count; first = ++end) {
        while (end < count && updates[end].kind == GW_UPDATE_CHANGE)
            end++;
        status = gw_entries_add(&job->changes, updates + first, end - first, GW_ENTRY_FRESH, err);
        if (status == GW_OK && end < count && updates[end].kind != GW_UPDATE_NOTHING)
            status = gw_entries_add(&job->marks, updates + end, 1, 0, err);
    }
    return status;
}

static gw_status read_segments(step *job, const gw_index_request *request, gw_error *err)
{
    gw_positions reached;
    gw_segment_reader reader = {.positions = &reached, .until_ms = INT64_MAX};
    gw_status status = gw_segments_span(job->db, &reached, NULL, err);
    job->positions = reached;
    int64_t count = 0, size = 0, first_ms = request->extends ? request->last.min_log_ms : INT64_MAX;
    while (status == GW_OK && count < request->count && size < request->size) {
        status = gw_segment_reader_next(&reader, job->db, err);
        const int64_t log_time_ms = reader.count ? reader.records->place.log_time_ms : 0;
        if (reader.count && log_time_ms < first_ms) first_ms = log_time_ms;
        if (reader.count && count > 0 && request->span_ms &&
            log_time_ms - first_ms > request->span_ms)
            break;
        job->last_segment = reader.segment_id;
        if (reader.count == 0) break;
        status = gw_decode_all(job->decoder, reader.records, reader.count,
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
    const gw_status status = gw_reread(&job->rereading, job->db, job->decoder, request,
                                       (gw_update_sink){take_fresh, job}, err);
    /* They were counted once, as rejected. */
    job->rejected -= job->records;
    job->records = 0;
    job->fingerprint -= job->rereading.fingerprint;
    return status;
}

/* Counts as a live view would. An id's fresh entries come last, in log order. */
static void count_late(step *job, const gw_removals *removals, const gw_entry *entries,
                       size_t count)
{
    const gw_entry *current = entries;
    for (const gw_entry *entry = entries + 1; entry < entries + count; entry++) {
        gw_place places[] = {gw_entry_place(current), gw_entry_place(entry)};
        const bool in_order = gw_place_before(&places[0], &places[1]);
        const gw_entry *earlier = in_order ? current : entry, *later = in_order ? entry : current;
        const bool is_late = later->time_ms < earlier->time_ms &&
                             !gw_removals_separate(removals, job->db, job->changes.ids[entry->id],
                                                   &places[!in_order], &places[in_order]);
        job->late += is_late && later == entry && entry->flags & GW_ENTRY_FRESH;
        current = is_late ? earlier : later;
    }
}

static gw_status sort_changes(step *job, gw_error *err)
{
    gw_entries *changes = &job->changes;
    gw_status status = gw_entries_group(changes, err);
    if (status != GW_OK) return status;
    gw_db_begin_read(job->db);
    gw_removals_open(&job->builder.removals, job->db, INT64_MAX);
    for (size_t id = 0; status == GW_OK && id < changes->id_count; id++) {
        gw_entry *first = &changes->all[changes->starts[id]];
        const size_t count = changes->starts[id + 1] - changes->starts[id];
        count_late(job, &job->builder.removals, first, count);
        status = gw_entries_sort_by_time(first, count, err);
    }
    return gw_db_end(job->db, status, err);
}

typedef struct {
    int64_t id, start_ms;
    const gw_entry **changes;
    size_t count, capacity;
} destination;

static size_t destination_of(const destination *epochs, size_t count, int64_t time_ms)
{
    size_t low = 0;
    for (size_t half; (half = count / 2) > 0; count -= half)
        if (epochs[low + half].start_ms <= time_ms) low += half;
    return low;
}

static gw_status list_earlier_epochs(step *job, destination **epochs, size_t *count, gw_error *err)
{
    size_t capacity = 0;
    gw_db_begin_read(job->db);
    gw_rows *rows = gw_db_query(
        job->db, "SELECT id, start_time FROM epochs WHERE ordinal < ?1 ORDER BY ordinal",
        job->builder.first.ordinal);
    while (gw_rows_next(rows)) {
        if (!GW_RESERVE(*epochs, capacity, *count + 1))
            return gw_db_end(job->db, gw_fail_memory(err), err);
        (*epochs)[(*count)++] =
            (destination){.id = gw_rows_number(rows, 0), .start_ms = gw_rows_number(rows, 1)};
    }
    return gw_db_end(job->db, GW_OK, err);
}

/* A change from before the new epoch goes to the overlay of its own, and is carried into the new
 * one at once: so the present never needs the overlay. */
static gw_status set_aside_late(step *job, gw_error *err)
{
    const int64_t start_ms = job->builder.first.start_ms;
    destination *epochs = NULL;
    size_t count = 0;
    gw_status status = list_earlier_epochs(job, &epochs, &count, err);
    gw_entry *const all = job->changes.all, *const end = all + job->changes.count;
    for (const gw_entry *entry = all; status == GW_OK && count > 0 && entry < end; entry++) {
        if (entry->time_ms >= start_ms || !(entry->flags & GW_ENTRY_FRESH)) continue;
        destination *epoch = &epochs[destination_of(epochs, count, entry->time_ms)];
        if (GW_RESERVE(epoch->changes, epoch->capacity, epoch->count + 1))
            epoch->changes[epoch->count++] = entry;
        else
            status = gw_fail_memory(err);
    }
    for (size_t i = 0; i < count; i++) {
        gw_overlay_add(&job->overlay, job->db, &job->changes, epochs[i].changes, epochs[i].count,
                       epochs[i].id, false, start_ms);
        for (size_t j = 0; j < epochs[i].count; j++)
            all[epochs[i].changes[j] - all].flags |= GW_ENTRY_CARRIED;
        free((void *)epochs[i].changes);
    }
    free(epochs);
    return status;
}

static void add_to_fact(gw_db *db, const char *name, uint64_t amount)
{
    gw_db_set_fact(db, name, (int64_t)((uint64_t)gw_db_fact(db, name) + amount));
}

static void retire_segments(step *job)
{
    gw_db *db = job->db;
    gw_db_run(db, "DELETE FROM segments WHERE id <= ?1", job->last_segment);
    for (size_t i = 0; i < job->rereading.count; i++)
        gw_db_run(db, "DELETE FROM marks WHERE id = ?1", job->rereading.marks[i]);
    for (int i = 0; i < job->positions.count; i++)
        gw_db_run(
            db,
            "UPDATE partitions SET indexed_offset = ?2, indexed_log_time = ?3 WHERE partition = ?1",
            i, job->positions.of[i].offset, job->positions.of[i].log_time_ms);
    add_to_fact(db, "records", job->records);
    add_to_fact(db, "late", job->late);
    add_to_fact(db, "future_dated", job->future_dated);
    add_to_fact(db, "rejected", job->rejected);
    add_to_fact(db, "fingerprint", job->fingerprint);
    if (job->decoder->schema->revision > gw_db_fact(db, "revision"))
        gw_db_set_fact(db, "revision", job->decoder->schema->revision);
}

gw_status gw_index_segments(gw_db *db, gw_decoder *decoder, const gw_index_request *request,
                            gw_error *err)
{
    const gw_epoch *last = &request->last;
    step *job = start(db, decoder, last);
    if (!job) return gw_fail_memory(err);
    job->builder.expiry_ms = decoder->schema->expiry_ms;
    if (!last->id)
        job->builder.source = job->builder.first =
            (gw_epoch){.start_ms = INT64_MIN, .floor_ms = INT64_MIN};
    else if (!request->extends)
        job->builder.first = gw_epoch_after(last, decoder->schema->expiry_ms);

    gw_db_begin_read(db);
    const int64_t held = request->extends ? last->count + last->carried : last->features;
    gw_status status =
        gw_entries_reserve(&job->changes, (size_t)(held + request->count + 16384), err);
    if (status == GW_OK) status = read_source(job, request->extends, err);
    if (status == GW_OK) status = read_fresh(job, request, err);
    status = gw_db_end(db, status, err);
    if (request->reread_after && job->rereading.count == 0) return finish(job, status);

    /* The marks go in first, since they decide what is carried. */
    if (status == GW_OK && job->marks.count > 0) {
        gw_db_begin_write(db);
        gw_marks_insert(db, &job->marks, job->builder.source.start_ms);
        status = gw_db_end(db, GW_OK, err);
    }
    if (status == GW_OK) status = sort_changes(job, err);
    if (status == GW_OK) status = set_aside_late(job, err);
    if (status == GW_OK) status = gw_builder_run(&job->builder, err);
    if (status != GW_OK) return finish(job, status);

    gw_db_begin_write(db);
    gw_builder_commit(&job->builder, request->extends ? last : NULL);
    retire_segments(job);
    return finish(job, gw_db_end(db, gw_overlay_insert(&job->overlay, db, err), err));
}

gw_status gw_index_overlay(gw_db *db, gw_decoder *decoder, const gw_epoch *epoch, gw_error *err)
{
    step *job = start(db, decoder, epoch);
    if (!job) return gw_fail_memory(err);
    gw_db_begin_read(db);
    const gw_epoch next = gw_epoch_from(db, epoch->ordinal + 1);
    const int64_t absorbed_ms =
        gw_db_run(db, "SELECT max(absorbed_at) FROM overlay WHERE epoch = ?1", epoch->id);
    const int64_t waiting =
        gw_db_run(db, "SELECT sum(count) FROM overlay WHERE epoch = ?1", epoch->id);
    gw_status status = gw_entries_reserve(
        &job->changes, (size_t)(epoch->count + epoch->carried + waiting + GW_UPDATE_BATCH), err);
    if (status == GW_OK) status = read_source(job, true, err);
    status = gw_db_end(db, status, err);
    if (status == GW_OK) status = sort_changes(job, err);
    if (status == GW_OK) status = gw_builder_run(&job->builder, err);
    if (status == GW_OK && next.id && next.start_ms < absorbed_ms) {
        status = gw_builder_find_news(&job->builder, next.start_ms, err);
        gw_overlay_add(&job->overlay, db, &job->changes, job->builder.contents.versions,
                       job->builder.contents.version_count, next.id, true, absorbed_ms);
    }
    if (status != GW_OK) return finish(job, status);

    gw_db_begin_write(db);
    gw_builder_commit(&job->builder, epoch);
    return finish(job, gw_db_end(db, gw_overlay_insert(&job->overlay, db, err), err));
}

gw_status gw_prune_epoch(gw_db *db, const gw_epoch *first, gw_error *err)
{
    gw_db_begin_write(db);
    gw_epoch_delete(db, first);
    uint64_t fingerprint = (uint64_t)first->fingerprint, count = (uint64_t)first->count;
    /* A delete can go once every epoch has taken account of it, and no change before it is left. */
    gw_rows *rows = gw_db_prepare(
        db,
        "DELETE FROM marks WHERE kind IN (1, 5) AND id <= (SELECT min(marks_seen) FROM epochs)"
        " AND time < (SELECT min(min(start_time), min(min_log_time)) FROM epochs)"
        " AND offset < (SELECT indexed_offset FROM partitions p WHERE p.partition = "
        "marks.partition)"
        " RETURNING offset, time, partition, key",
        NULL, 0);
    for (; gw_rows_next(rows); count++)
        fingerprint += gw_fingerprint(gw_bytes_text(gw_rows_bytes(rows, 3)),
                                      &(gw_place){gw_rows_number(rows, 0), gw_rows_number(rows, 1),
                                                  (int32_t)gw_rows_number(rows, 2)});
    add_to_fact(db, "fingerprint", 0 - fingerprint);
    add_to_fact(db, "pruned", count);
    return gw_db_end(db, GW_OK, err);
}
