#include "store/vanished.h"

#include "base/arena.h"
#include "history/branches.h"
#include "history/tail.h"
#include "log/scan.h"
#include "segments/reader.h"
#include "store/rejoin.h"
#include "store/view.h"
#include "wire/transcoder.h"

#include <stdlib.h>

typedef struct {
    const gw_compacted_reader *reader;
    gw_vanished *vanished;
    gw_decoder decoder;
    gw_transcoder transcoder;
    uint64_t seed;
    uint64_t *kept; /* The hashes of the topic's keys. */
    size_t kept_count, kept_capacity;
    int64_t low; /* What lay before this has gone by retention, which deletes no feature. */
} census;

void gw_vanished_free(gw_vanished *vanished)
{
    free(vanished->deletes);
    gw_arena_free(vanished->ids);
    *vanished = (gw_vanished){0};
}

static gw_status note_keys(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    census *job = ctx;
    const gw_status status = gw_transcode(&job->transcoder, &job->decoder, &records, count, err);
    if (status != GW_OK) return status;
    if (!GW_RESERVE(job->kept, job->kept_capacity, job->kept_count + count))
        return gw_fail_memory(err);
    for (const gw_record *record = records; record < records + count; record++) {
        if (record->kind == GW_RECORD_LOST) job->low = record->place.offset + 1;
        if (record->kind == GW_RECORD_DATA)
            job->kept[job->kept_count++] = gw_hash(record->key.data, record->key.size, job->seed);
    }
    return GW_OK;
}

/* The second round finds what has replaced records during the first. */
static gw_status read_keys(census *job, gw_error *err)
{
    gw_log *log = job->reader->type->store->log;
    const int partition = job->reader->partition;
    gw_scan scan = {.topic = job->decoder.schema->topic,
                    .timeout_ms = log->timeout_ms,
                    .visit = note_keys,
                    .ctx = job};
    gw_status status = GW_OK;
    for (int round = 0; status == GW_OK && round < 2; round++) {
        gw_positions ends;
        status = log->ends(log, scan.topic, log->timeout_ms, &ends, err);
        if (status != GW_OK) break;
        gw_scan_include(&scan, partition, scan.from.of[partition].offset,
                        ends.of[partition].offset);
        status = gw_scan_run(&scan, log, err);
    }
    if (job->kept_count) qsort(job->kept, job->kept_count, sizeof *job->kept, gw_hash_order);
    return status;
}

static gw_status suspect(census *job, gw_bytes id, gw_error *err)
{
    gw_vanished *vanished = job->vanished;
    const uint64_t hash = gw_hash(id.data, id.size, job->seed);
    if (job->kept_count && bsearch(&hash, job->kept, job->kept_count, sizeof hash, gw_hash_order))
        return GW_OK;
    id.data = gw_arena_copy(vanished->ids, id.data, id.size);
    if (!id.data || !GW_RESERVE(vanished->deletes, vanished->capacity, vanished->count + 1))
        return gw_fail_memory(err);
    vanished->deletes[vanished->count++] = (gw_record){.key = id};
    return GW_OK;
}

static gw_status suspect_state(census *job, gw_state *state, gw_error *err)
{
    gw_selection all;
    gw_status status =
        gw_state_select(state, &(gw_probe){.all = true, .with_hidden = true}, &all, err);
    for (size_t i = 0; status == GW_OK && i < all.count; i++) {
        const gw_place place = gw_stored_place(all.features[i]);
        if (place.partition == job->reader->partition && gw_kafka_offset(place.offset) >= job->low)
            status = suspect(job, gw_text_bytes(gw_stored_id(all.features[i])), err);
    }
    gw_state_release(state, &all);
    return status;
}

/* A history that is ahead of the reader has removed some of its features already. */
static gw_status suspect_deleted(const gw_update *update, size_t count, void *ctx, gw_error *err)
{
    (void)count;
    return suspect(ctx, update->key, err);
}

static gw_status suspect_history(census *job, gw_error *err)
{
    const gw_compacted_reader *reader = job->reader;
    gw_view *present = NULL;
    gw_positions held;
    gw_status status = gw_view_new(reader->type, false, &present, err);
    if (status == GW_OK) {
        present->moment.oldest_ms = INT64_MIN;
        status = gw_view_load(present, true, &held, err);
    }
    if (status == GW_OK) status = suspect_state(job, present->state, err);
    gw_view_close(present);
    if (status != GW_OK || reader->state ||
        held.of[reader->partition].offset <= reader->position.offset)
        return status;
    return gw_history_deletes(&reader->type->history, &job->decoder, reader->partition,
                              reader->position.log_time_ms, (gw_update_sink){suspect_deleted, job},
                              err);
}

static int by_key(const void *left, const void *right)
{
    const gw_bytes a = ((const gw_record *)left)->key, b = ((const gw_record *)right)->key;
    return a.size != b.size ? (a.size > b.size) - (a.size < b.size) : gw_bytes_order(a, b);
}

/* They are dated at the start of the span that compaction has made unknowable. */
static gw_status place_deletes(gw_vanished *vanished, const gw_compacted_reader *reader,
                               gw_error *err)
{
    gw_record *deletes = vanished->deletes;
    qsort(deletes, vanished->count, sizeof *deletes, by_key);
    size_t count = 1;
    for (size_t i = 1; i < vanished->count; i++)
        if (by_key(&deletes[count - 1], &deletes[i]) != 0) deletes[count++] = deletes[i];
    vanished->count = count;
    int64_t end = reader->position.offset;
    const gw_status status = gw_type_branch(reader->type, reader->partition, &end, err);
    for (size_t i = 0; i < count; i++) {
        deletes[i].place = (gw_place){end - (int64_t)(count - i), reader->position.log_time_ms + 1,
                                      reader->partition};
        deletes[i].print = reader->position.print;
    }
    return status;
}

static bool store(const gw_vanished *vanished, const gw_compacted_reader *reader)
{
    const gw_history *history = &reader->type->history;
    gw_db *db = NULL;
    if (gw_history_connect(history, &db, NULL) != GW_OK) return false;
    gw_db_begin_write(db);
    gw_positions held;
    gw_status status = gw_segments_span(db, NULL, &held, NULL);
    const int64_t end = reader->position.offset;
    const bool fits = status == GW_OK && held.of[reader->partition].offset == end;
    if (fits) status = gw_branch_begin(db, end, vanished->deletes, vanished->count, NULL);
    return gw_history_end(history, db, status, NULL) == GW_OK && fits;
}

gw_status gw_vanished_find(gw_vanished *vanished, const gw_compacted_reader *reader,
                           bool *is_stored, gw_error *err)
{
    gw_vanished_free(vanished);
    census job = {.reader = reader,
                  .vanished = vanished,
                  .decoder = gw_type_decoder(reader->type, false),
                  .seed = gw_random()};
    gw_status status =
        (vanished->ids = gw_arena_new()) ? read_keys(&job, err) : gw_fail_memory(err);
    if (status == GW_OK && reader->state) status = suspect_state(&job, reader->state, err);
    bool knows_history = false;
    if (status == GW_OK && reader->asks_history) {
        const gw_status asked = suspect_history(&job, err);
        knows_history = asked == GW_OK;
        /* A live view must not depend on the history. */
        if (!reader->state) status = asked;
    }
    if (status == GW_OK && vanished->count > 0) status = place_deletes(vanished, reader, err);
    if (status != GW_OK) vanished->count = 0;
    *is_stored = knows_history && vanished->count > 0 && store(vanished, reader);
    gw_transcoder_free(&job.transcoder);
    free(job.kept);
    return status;
}
