/* Whether a topic still holds what a reader has read. This librdkafka may know neither topic ids
 * nor leader epochs, so the records themselves must tell. */
#include "base/clock.h"
#include "log/kafka/kafka.h"
#include "log/scan.h"
#include "wire/branch.h"

typedef struct {
    const gw_positions *read;
    gw_changed *changed;
    bool is_judged[GW_MAX_PARTITIONS];
    bool stops_at_first;
    gw_scan scan;
} comparison;

static gw_status compare(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    (void)err;
    comparison *job = ctx;
    for (const gw_record *record = records; record < records + count; record++) {
        const int partition = record->place.partition;
        const gw_position *read = &job->read->of[partition];
        if (record->kind != GW_RECORD_DATA || record->place.offset >= read->offset ||
            job->scan.until.of[partition].offset == GW_NOT_READ)
            continue;
        job->changed->any |= job->changed->of[partition] = gw_position_disowns(read, record);
        job->is_judged[partition] = true;
        if (job->changed->of[partition] || job->stops_at_first)
            job->scan.until.of[partition].offset = GW_NOT_READ;
    }
    return GW_OK;
}

/* Judges each partition that is still in doubt by its records from `starts` on. */
static gw_status compare_from(comparison *job, gw_log *log, const char *topic,
                              const gw_positions *starts, const gw_positions *ends, gw_error *err)
{
    job->scan =
        (gw_scan){.topic = topic, .timeout_ms = log->timeout_ms, .visit = compare, .ctx = job};
    for (int i = 0; i < starts->count; i++) {
        const int64_t start = starts->of[i].offset, read = job->read->of[i].offset;
        const int64_t until = read < ends->of[i].offset ? read : ends->of[i].offset;
        if (!job->is_judged[i] && start >= 0 && start < until)
            gw_scan_include(&job->scan, i, start, until);
    }
    return gw_scan_run(&job->scan, log, err);
}

/* An open transaction can hold the ends back, but not the written ones. A partition may also have
 * grown again since `ends` were taken, so they are renewed. */
static gw_status find_shortened(comparison *job, gw_log *log, const char *topic, gw_positions *ends,
                                gw_error *err)
{
    gw_positions written;
    const gw_status status = gw_kafka_uncommitted_ends(log, topic, log->timeout_ms, &written, err);
    for (int i = 0; status == GW_OK && i < job->read->count; i++)
        if (written.of[i].offset < job->read->of[i].offset)
            job->changed->any = job->changed->of[i] = job->is_judged[i] = true;
    return status == GW_OK ? log->ends(log, topic, log->timeout_ms, ends, err) : status;
}

gw_status gw_kafka_check_positions(gw_log *base, const char *topic, const gw_positions *positions,
                                   const gw_positions *known_ends, bool rereads,
                                   gw_changed *changed, gw_error *err)
{
    gw_kafka_log *log = (gw_kafka_log *)base;
    *changed = (gw_changed){0};
    comparison job = {.read = positions, .changed = changed};
    gw_positions ends = *known_ends, newer = {.count = ends.count}, last = {.count = ends.count};
    for (int i = 0; i < newer.count; i++)
        newer.of[i].offset = positions->of[i].stamp_ms + 1;
    gw_status status = gw_positions_reached(&ends, positions)
                           ? GW_OK
                           : find_shortened(&job, base, topic, &ends, err);
    if (status == GW_OK)
        status = gw_kafka_find_offsets(&log->control, topic, gw_monotonic_ms() + base->timeout_ms,
                                       &newer, err);
    /* What is newer than all that was read, and lies before it, may be a transaction's marker. */
    for (int i = 0; i < last.count; i++) {
        last.of[i].offset = gw_position_last_record(&positions->of[i]);
        if (newer.of[i].offset > last.of[i].offset) newer.of[i].offset = -1;
        if (!rereads && newer.of[i].offset < 0) last.of[i].offset = -1;
    }
    if (status == GW_OK) status = compare_from(&job, base, topic, &last, &ends, err);
    /* Compaction may have taken the last record. */
    job.stops_at_first = true;
    return status == GW_OK ? compare_from(&job, base, topic, &newer, &ends, err) : status;
}
