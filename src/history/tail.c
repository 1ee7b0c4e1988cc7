#include "history/tail.h"

#include "history/scan.h"
#include "history/tombstones.h"
#include "segments/reader.h"
#include "wire/branch.h"

typedef struct {
    int partition;
    int64_t from;
    int64_t since_ms; /* The log time of a record before the tail. */
    bool only_deletes;
    gw_update_sink sink;
} tail;

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    tail *job = ctx;
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++) {
        if (update->place.partition != job->partition ||
            (job->only_deletes &&
             (update->kind != GW_UPDATE_DELETE || update->place.log_time_ms < job->since_ms)))
            continue;
        if (gw_kafka_offset(update->place.offset) >= job->from)
            status = job->sink.take(update, 1, job->sink.ctx, err);
        else if (update->kind == GW_UPDATE_CHANGE && update->place.log_time_ms > job->since_ms)
            job->since_ms = update->place.log_time_ms;
    }
    return status;
}

static gw_status choose_own(gw_lane *lane, gw_error *err)
{
    const int partition = ((const tail *)lane->scan->ctx)->partition;
    gw_block *block = lane->block;
    const gw_status status = gw_block_read(block, GW_COLUMN_PARTITION, err);
    if (status == GW_OK)
        gw_block_choose_between(block, gw_block_numbers(block, GW_COLUMN_PARTITION), partition,
                                partition);
    return status;
}

static gw_status read_segments(const gw_history_scan *scan, int partition, gw_error *err)
{
    gw_positions reached;
    const gw_status status = gw_segments_span(scan->db, &reached, NULL, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < GW_MAX_PARTITIONS; i++)
        if (i != partition) reached.of[i].offset = INT64_MAX;
    return gw_segments_decode(scan->db, &reached, INT64_MAX, scan->decoder, scan->sink, err);
}

static gw_status read_changes(gw_history_scan *scan, const tail *job, gw_error *err)
{
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_slabs_query(&slabs, scan->db, GW_SELECT_SLABS " AND stage < ?1 ORDER BY max_log_time DESC",
                   GW_SLAB_REMNANT);
    gw_status status = gw_reach_revision(scan->db, scan->decoder, err);
    for (size_t i = 0;
         status == GW_OK && i < slabs.count && slabs.all[i].max_log_ms >= job->since_ms; i++)
        status = gw_history_scan_run(scan, &slabs.all[i], 1, err);
    return status;
}

static gw_status read_tail(const gw_history *history, gw_decoder *decoder, tail *job, gw_error *err)
{
    gw_history_scan scan = gw_history_scan_of_all(NULL, decoder);
    scan.visit = choose_own;
    scan.ctx = job;
    scan.sink = (gw_update_sink){take, job};
    scan.keeps_to_thread = true;
    gw_status status = gw_history_begin(history, &scan.db, err);
    if (status == GW_OK) status = read_segments(&scan, job->partition, err);
    if (status == GW_OK && !job->only_deletes) status = read_changes(&scan, job, err);
    if (status == GW_OK)
        status = gw_tombstones_read(
            gw_db_query(scan.db, GW_SELECT_TOMBSTONES " WHERE partition = ?1 AND time >= ?2",
                        job->partition, job->since_ms),
            decoder, scan.sink, err);
    gw_history_scan_free(&scan);
    return gw_history_end(history, scan.db, status, err);
}

gw_status gw_history_tail(const gw_history *history, gw_decoder *decoder, int partition,
                          int64_t from, gw_update_sink sink, gw_error *err)
{
    return read_tail(history, decoder, &(tail){partition, from, INT64_MIN, false, sink}, err);
}

gw_status gw_history_deletes(const gw_history *history, gw_decoder *decoder, int partition,
                             int64_t since_ms, gw_update_sink sink, gw_error *err)
{
    return read_tail(history, decoder, &(tail){partition, 0, since_ms, true, sink}, err);
}
