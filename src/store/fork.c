#include "store/fork.h"

#include "history/tail.h"
#include "log/scan.h"
#include "wire/branch.h"
#include "wire/transcoder.h"

#include <stdlib.h>

enum { FIRST_REACH = 4096, REACH_GROWTH = 8 };

typedef struct {
    int64_t offset;
    uint64_t hash;
} held_record;

typedef struct {
    const gw_position *read;
    bool is_history;
    gw_decoder decoder;
    gw_transcoder transcoder;
    held_record *held;
    size_t held_count, held_capacity;
    gw_scan scan;
    int64_t low;       /* Where the topic begins, if the scan has met that. */
    int64_t first_new; /* Or the end of the scan. */
    bool has_old;
} search;

/* A transcoded record is held as the revision of its day encoded it, so its bytes may differ. */
static uint64_t hash_of(const search *job, const gw_update *update)
{
    gw_bytes content = update->value;
    if (gw_dialect_of(job->decoder.schema).is_transcoded)
        content = update->kind == GW_UPDATE_CHANGE && update->summary.has_bounds
                      ? (gw_bytes){(const uint8_t *)&update->summary.bounds, sizeof(gw_box)}
                      : (gw_bytes){0};
    return gw_record_hash(update->key, content, 0);
}

static gw_status hold(const gw_update *update, size_t count, void *ctx, gw_error *err)
{
    (void)count;
    search *job = ctx;
    if (!gw_update_is_record(update)) return GW_OK;
    if (!GW_RESERVE(job->held, job->held_capacity, job->held_count + 1)) return gw_fail_memory(err);
    job->held[job->held_count++] =
        (held_record){gw_kafka_offset(update->place.offset), hash_of(job, update)};
    return GW_OK;
}

static int by_offset(const void *left, const void *right)
{
    const held_record *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int by_offset_and_hash(const void *left, const void *right)
{
    const held_record *a = left, *b = right;
    return a->offset != b->offset ? by_offset(a, b) : (a->hash > b->hash) - (a->hash < b->hash);
}

/* A timestamp from a clock that was far ahead would make all later ones look old. */
static bool has_new_stamp(const gw_position *read, int64_t stamp_ms)
{
    const bool is_spike = read->stamp_ms - GW_CLOCK_TOLERANCE_MS > read->log_time_ms;
    return is_spike && stamp_ms > read->log_time_ms &&
           stamp_ms <= gw_now_ms() + GW_CLOCK_TOLERANCE_MS;
}

static gw_status judge(search *job, const gw_record *record, bool *is_new, gw_error *err)
{
    const gw_position *read = job->read;
    held_record seen = {record->place.offset, 0};
    *is_new = read->stamp_ms > 0 && record->stamp_ms > read->stamp_ms;
    if (*is_new) return GW_OK;
    if (!job->held_count || !bsearch(&seen, job->held, job->held_count, sizeof seen, by_offset)) {
        *is_new = has_new_stamp(read, record->stamp_ms);
        return GW_OK;
    }
    const bool is_disowned = gw_position_disowns(read, record);
    gw_update update;
    gw_status status = gw_transcode(&job->transcoder, &job->decoder, &record, 1, err);
    if (status == GW_OK) status = gw_decode(&job->decoder, record, &update, err);
    if (status != GW_OK) return status;
    seen.hash = hash_of(job, &update);
    *is_new =
        is_disowned || !bsearch(&seen, job->held, job->held_count, sizeof seen, by_offset_and_hash);
    return GW_OK;
}

static gw_status compare(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    search *job = ctx;
    for (const gw_record *record = records;
         record < records + count && record->place.offset < job->first_new; record++) {
        if (record->kind == GW_RECORD_LOST) job->low = record->place.offset + 1;
        if (record->kind != GW_RECORD_DATA) continue;
        bool is_new = false;
        const gw_status status = judge(job, record, &is_new, err);
        if (status != GW_OK) return status;
        job->has_old |= !is_new;
        if (is_new)
            job->scan.until.of[record->place.partition].offset = job->first_new =
                record->place.offset;
    }
    return GW_OK;
}

static gw_status search_from(search *job, gw_type *type, int partition, int64_t from, gw_error *err)
{
    job->held_count = 0;
    const gw_status status = job->is_history
                                 ? gw_history_tail(&type->history, &job->decoder, partition, from,
                                                   (gw_update_sink){hold, job}, err)
                                 : GW_OK;
    if (job->held_count) qsort(job->held, job->held_count, sizeof *job->held, by_offset_and_hash);
    gw_scan_include(&job->scan, partition, from, job->first_new);
    return status == GW_OK ? gw_scan_run(&job->scan, type->store->log, err) : status;
}

gw_status gw_fork_find(gw_type *type, int partition, const gw_position *read, bool is_history,
                       int64_t end, int64_t *fork, gw_error *err)
{
    search job = {.read = read,
                  .is_history = is_history,
                  .decoder = gw_type_decoder(type, false),
                  .scan = {.topic = gw_type_schema(type)->topic,
                           .timeout_ms = type->store->log->timeout_ms,
                           .visit = compare,
                           .ctx = &job},
                  .first_new = read->offset < end ? read->offset : end};
    gw_status status = GW_OK;
    for (int64_t from = job.first_new, reach = FIRST_REACH;
         status == GW_OK && from > 0 && !job.has_old && !job.low; reach *= REACH_GROWTH) {
        from = from > reach ? from - reach : 0;
        status = search_from(&job, type, partition, from, err);
    }
    *fork = job.has_old || job.low ? job.first_new : 0;
    gw_transcoder_free(&job.transcoder);
    free(job.held);
    return status;
}
