#include "history/tail.h"

#include "history/marks.h"
#include "history/walker.h"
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

static gw_status emit_own(gw_walker *walker, gw_run *run, gw_error *err)
{
    const tail *job = walker->ctx;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < run->count; i++)
        if (!run->versions[i].carried && run->versions[i].place.partition == job->partition)
            status = gw_walker_emit(walker, i, err);
    return status;
}

static gw_status read_segments(gw_walker *walker, int partition, gw_error *err)
{
    gw_positions reached;
    const gw_status status = gw_segments_span(walker->db, &reached, NULL, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < GW_MAX_PARTITIONS; i++)
        if (i != partition) reached.of[i].offset = INT64_MAX;
    return gw_segments_decode(walker->db, &reached, INT64_MAX, walker->decoder, walker->batch.sink,
                              err);
}

static gw_status read_changes(gw_walker *walker, const tail *job, gw_error *err)
{
    gw_db *db = walker->db;
    gw_status status = GW_OK;
    gw_rows *epochs = gw_db_prepare(db, "SELECT * FROM epochs ORDER BY max_log_time DESC", NULL, 0);
    for (gw_epoch epoch; status == GW_OK && (epoch = gw_epoch_next(epochs)).id &&
                         epoch.max_log_ms >= job->since_ms;)
        status = gw_walk_epoch(walker, &epoch, err);
    if (status != GW_OK) return status;
    return gw_walk_overlay(
        walker,
        gw_db_query(db, "SELECT id FROM overlay WHERE max_log_time >= ?1 AND NOT is_copy",
                    job->since_ms),
        err);
}

static gw_status read_tail(const gw_history *history, gw_decoder *decoder, tail *job, gw_error *err)
{
    gw_walker walker = {
        .decoder = decoder, .visit = emit_own, .ctx = job, .batch.sink = {take, job}};
    gw_status status = gw_history_begin(history, &walker.db, err);
    if (status == GW_OK) status = read_segments(&walker, job->partition, err);
    if (status == GW_OK && !job->only_deletes) status = read_changes(&walker, job, err);
    if (status == GW_OK)
        status = gw_marks_read(gw_db_query(walker.db,
                                           GW_SELECT_MARKS " AND m.partition = ?1 AND time >= ?2",
                                           job->partition, job->since_ms),
                               decoder, walker.batch.sink, err);
    gw_walker_free(&walker);
    return gw_history_end(history, walker.db, status, err);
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
