#include "log/kafka/trail.h"

#include "log/scan.h"
#include "wire/branch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEVEL_BITS = 3, FIRST_REACH = 16 };

void gw_trail_pass(gw_trail *trail, const gw_record *record, bool is_last)
{
    const int64_t offset = record->place.offset, before = trail->read.offset - 1;
    gw_record printed = *record;
    const bool begins_span = before < 0 || offset >> LEVEL_BITS != before >> LEVEL_BITS;
    printed.print = is_last || begins_span ? gw_print_of(record) : 0;
    for (int level = 0; begins_span && level < GW_TRAIL_LEVELS; level++) {
        const int bits = (level + 1) * LEVEL_BITS;
        if (before >= 0 && offset >> bits == before >> bits) break;
        trail->marks[level + GW_TRAIL_LEVELS * (offset >> bits & 1)] = printed.print;
    }
    gw_position_pass(&trail->read, &printed);
}

void gw_trail_write(const gw_trail *trail, int64_t offset, char text[GW_TRAIL_TEXT_SIZE])
{
    int size = snprintf(text, GW_TRAIL_TEXT_SIZE, "%" PRIx64 " %" PRIx64 " %" PRIx64,
                        (uint64_t)offset, (uint64_t)trail->read.stamp_ms, trail->read.print);
    for (int i = 0; i < GW_TRAIL_MARKS; i++)
        size += snprintf(text + size, (size_t)(GW_TRAIL_TEXT_SIZE - size), " %" PRIx64,
                         trail->marks[i]);
}

gw_trail gw_trail_parse(const char *text, int64_t offset)
{
    char *rest = NULL;
    if (strtoull(text, &rest, 16) != (uint64_t)offset) return (gw_trail){0};
    const uint64_t stamp_ms = strtoull(rest, &rest, 16);
    gw_trail trail = {.read = {.offset = offset, .print = strtoull(rest, &rest, 16)}};
    for (int i = 0; i < GW_TRAIL_MARKS; i++)
        trail.marks[i] = strtoull(rest, &rest, 16);
    if (stamp_ms < INT64_MAX) trail.read.stamp_ms = (int64_t)stamp_ms;
    return trail.read.print ? trail : (gw_trail){0};
}

typedef struct {
    gw_scan scan;
    gw_trail *trails; /* Of partitions from `first` on. */
    int first;
} trail_scan;

static gw_status pass_records(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    (void)err;
    trail_scan *job = ctx;
    for (const gw_record *record = records; record < records + count; record++) {
        const int partition = record->place.partition;
        if (record->kind == GW_RECORD_DATA &&
            record->place.offset < job->scan.until.of[partition].offset)
            gw_trail_pass(&job->trails[partition - job->first], record, true);
    }
    return GW_OK;
}

static gw_status run(trail_scan *job, gw_log *log, const char *topic, gw_error *err)
{
    job->scan.topic = topic;
    job->scan.timeout_ms = log->timeout_ms;
    job->scan.visit = pass_records;
    job->scan.ctx = job;
    return gw_scan_run(&job->scan, log, err);
}

gw_status gw_trails_begin(gw_trail *trails, gw_log *log, const char *topic,
                          const gw_positions *positions, const gw_positions *ends, gw_error *err)
{
    trail_scan job = {.trails = trails};
    for (int i = 0; i < positions->count; i++) {
        const int64_t offset = positions->of[i].offset;
        if (!trails[i].read.print && offset > 0 && offset <= ends->of[i].offset)
            gw_scan_include(&job.scan, i, offset > FIRST_REACH ? offset - FIRST_REACH : 0, offset);
    }
    return run(&job, log, topic, err);
}

static int64_t offset_of(uint64_t mark, int64_t reader)
{
    return gw_position_last_record(&(gw_position){.offset = reader, .print = mark});
}

gw_status gw_trail_retrace(gw_trail *trail, gw_log *log, const char *topic, int partition,
                           int64_t end, int64_t *offset, gw_error *err)
{
    gw_trail kept = *trail;
    for (;;) {
        uint64_t latest = 0;
        for (int i = 0; i < GW_TRAIL_MARKS; i++) {
            if (offset_of(kept.marks[i], *offset) >= end) kept.marks[i] = 0;
            if (offset_of(kept.marks[i], *offset) > offset_of(latest, *offset))
                latest = kept.marks[i];
        }
        gw_trail found = {0};
        trail_scan job = {.trails = &found, .first = partition};
        end = offset_of(latest, *offset);
        if (latest) gw_scan_include(&job.scan, partition, end, end + 1);
        const gw_status status = run(&job, log, topic, err);
        if (status != GW_OK) return status;
        if (found.read.print != latest) continue;
        kept.read = found.read;
        *trail = kept;
        *offset = found.read.offset;
        return GW_OK;
    }
}
