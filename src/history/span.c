#include "history/span.h"

#include "base/task.h"
#include "history/packing.h"
#include "history/reinstating.h"
#include "history/tombstones.h"
#include "segments/reader.h"

enum { FEW_IDS = 16, PACKED_AT_ONCE = 128 << 10, PACKED_SIZE = 16 << 20 };

typedef struct {
    const gw_span *span;
    gw_history_scan scan;
    gw_update_sink sink;
    gw_entries recent; /* The changes in the segments. */
    int64_t until_ms;  /* Of those: a correction may lie beyond the span. */
    gw_corrections corrections, reviewed;
    gw_erasures erasures;
    gw_slabs slabs;
    gw_buffer memories; /* A buffer for each slab that is made of those. */
} reading;

/* Whether a change with this id could be wanted, or correct one that is. */
static bool may_want(const gw_probe *probe, gw_text id)
{
    bool wanted = probe->all || gw_probe_goes_by_place(probe) || probe->id_count > FEW_IDS;
    for (size_t i = 0; !wanted && i < probe->id_count; i++)
        wanted = gw_text_equals(probe->ids[i], id);
    return wanted;
}

static gw_status take_recent(reading *job, const gw_update *update, gw_error *err)
{
    const gw_span *span = job->span;
    if (update->time_ms < span->from_ms || update->time_ms > job->until_ms) return GW_OK;
    if (update->kind != GW_UPDATE_CHANGE)
        return span->with_removals && update->time_ms <= span->to_ms &&
                       update->kind <= GW_UPDATE_LOST
                   ? job->sink.take(update, 1, job->sink.ctx, err)
                   : GW_OK;
    const gw_box *bounds = update->summary.has_bounds ? &update->summary.bounds : NULL;
    const bool is_wanted = span->probe->all || span->probe->id_count > 0 || span->is_corrected ||
                           gw_probe_finds(span->probe, bounds);
    return is_wanted ? gw_entries_add(&job->recent, update, 1, err) : GW_OK;
}

static gw_status keep_in_memory(gw_bytes bytes, void *memory, gw_error *err)
{
    gw_buffer_add(memory, bytes.data, bytes.size);
    return gw_buffer_status(memory, err);
}

/* Made into slabs, they take little memory, and need no way of their own to be chosen and grouped.
 */
static gw_status pack_recent(reading *job, gw_error *err)
{
    gw_entries *recent = &job->recent;
    gw_contents contents = {.entries = recent};
    gw_slab slab = {0};
    gw_buffer bytes = {0};
    gw_status status = gw_entries_sort_by_feature(recent, err);
    if (status == GW_OK && job->span->is_corrected)
        status = gw_corrections_find(&job->corrections, job->scan.db, job->scan.decoder,
                                     &job->slabs, recent, err);
    for (size_t id = 0; status == GW_OK && id < recent->id_count; id++)
        status = gw_contents_add(
            &contents,
            (gw_strand){recent->starts[id], recent->starts[id + 1] - recent->starts[id], false},
            err);
    if (status == GW_OK)
        status = gw_pack_slab(&contents, job->scan.decoder->schema, &slab,
                              (gw_slab_sink){keep_in_memory, &bytes}, err);
    gw_contents_free(&contents);
    gw_entries_free(recent);
    slab.memory = bytes.data;
    gw_buffer_add(&job->memories, &bytes, sizeof bytes);
    if (job->memories.failed) gw_buffer_free(&bytes);
    if (status == GW_OK) status = gw_buffer_status(&job->memories, err);
    return status == GW_OK ? gw_slabs_add(&job->slabs, &slab, err) : status;
}

static gw_status read_recent(reading *job, gw_tally *tally, gw_positions *ends, gw_error *err)
{
    gw_db *db = job->scan.db;
    gw_positions reached;
    gw_segment_reader reader = {.positions = &reached, .until_ms = job->until_ms};
    gw_status status = gw_segments_span(db, &reached, ends, err);
    while (status == GW_OK && (status = gw_task_check(err)) == GW_OK &&
           (status = gw_segment_reader_next(&reader, db, err)) == GW_OK && reader.count > 0) {
        for (const gw_record *record = reader.records;
             status == GW_OK && record < reader.records + reader.count; record++) {
            if (record->kind == GW_RECORD_DATA && !job->span->with_removals &&
                !may_want(job->span->probe, gw_bytes_text(record->key)))
                continue;
            gw_update update;
            status = gw_decode(job->scan.decoder, record, &update, err);
            if (status == GW_OK && record->kind != GW_RECORD_DATA)
                status = gw_tally_note(tally, &update, err);
            if (status == GW_OK) status = take_recent(job, &update, err);
        }
        if (status == GW_OK &&
            (job->recent.count >= PACKED_AT_ONCE || job->recent.size >= PACKED_SIZE))
            status = pack_recent(job, err);
    }
    gw_segment_reader_free(&reader);
    return status;
}

gw_status gw_span_scan(gw_db *db, gw_decoder *decoder, const gw_span *span, gw_tally *tally,
                       gw_positions *ends, gw_update_sink sink, gw_error *err)
{
    reading job = {span, gw_history_scan_of_all(db, decoder), .sink = sink,
                   .until_ms = span->to_ms};
    if (span->is_corrected && span->to_ms < GW_TIME_MAX) job.until_ms += GW_CLOCK_SKEW_MS;
    gw_history_scan *scan = &job.scan;
    scan->from_ms = span->from_ms;
    scan->to_ms = span->to_ms;
    if (span->known_ms) scan->known_ms = *span->known_ms;
    if (span->is_corrected) scan->corrections = &job.corrections;
    scan->reviewed = &job.reviewed;
    scan->probe = span->probe;
    scan->visit = span->visit;
    scan->ctx = span->ctx;
    scan->sink = sink;
    scan->uses_cache = true;
    scan->erasures = &job.erasures;
    gw_slabs_read_between(&job.slabs, db, span->from_ms, job.until_ms);
    gw_status status = gw_erasures_read(&job.erasures, db, err);
    if (status == GW_OK && span->with_removals)
        status = gw_tombstones_read(
            gw_db_query(db,
                        GW_SELECT_TOMBSTONES " WHERE kind IN (1, 2, 3) AND time BETWEEN ?1 AND ?2",
                        span->from_ms, span->to_ms),
            decoder, sink, err);
    if (status == GW_OK) status = read_recent(&job, tally, ends, err);
    if (status == GW_OK && job.recent.count > 0) status = pack_recent(&job, err);
    if (status == GW_OK && span->is_corrected)
        status = gw_reinstating_list(&job.reviewed, db, decoder, &job.slabs, &job.erasures, err);
    if (status == GW_OK) status = gw_history_scan_run(scan, job.slabs.all, job.slabs.count, err);
    gw_history_scan_free(scan);
    gw_entries_free(&job.recent);
    gw_corrections_free(&job.corrections);
    gw_corrections_free(&job.reviewed);
    gw_erasures_free(&job.erasures);
    gw_slabs_free(&job.slabs);
    for (size_t i = 0; i < job.memories.size / sizeof(gw_buffer); i++)
        gw_buffer_free((gw_buffer *)job.memories.data + i);
    gw_buffer_free(&job.memories);
    return status;
}
