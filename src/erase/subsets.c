/* A file does not say which partitions its reader chose, so it cannot be brought up to date here.
 * It is only told of the erasures, which its reader meets again when it gets that far. */
#include "erase/subsets.h"

#include "history/upgrade.h"
#include "history/upkeep.h"
#include "log/scan.h"
#include "segments/erasures.h"
#include "segments/reader.h"
#include "wire/branch.h"

typedef struct {
    gw_type *type;
    const gw_positions *since;
    gw_db *db;         /* The file at hand, */
    gw_positions held; /* and where it ends. */
} cleaning;

static gw_status note_batch(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    const cleaning *job = ctx;
    gw_db_begin_write(job->db);
    for (size_t i = 0; i < count; i++) {
        gw_record record = records[i];
        const int branch = gw_branch_of(job->held.of[record.place.partition].offset);
        record.place.offset = gw_offset_on(branch, record.place.offset);
        gw_erasure_note(job->db, &record);
    }
    return gw_db_end(job->db, GW_OK, err);
}

static gw_status note_erasures(cleaning *job, gw_error *err)
{
    gw_log *log = job->type->store->log;
    gw_positions ends;
    gw_db_begin_read(job->db);
    gw_status status = gw_db_end(job->db, gw_segments_span(job->db, NULL, &job->held, err), err);
    if (status == GW_OK) status = gw_type_ends(job->type, log->timeout_ms, &ends, err);
    if (status != GW_OK) return status;
    gw_scan scan = {gw_type_schema(job->type)->topic, .timeout_ms = log->timeout_ms,
                    .visit = note_batch, .ctx = job};
    for (int i = 0; i < ends.count; i++)
        if (job->held.of[i].offset > 0)
            gw_scan_include(&scan, i, gw_kafka_offset(job->since->of[i].offset),
                            gw_kafka_offset(ends.of[i].offset));
    return gw_scan_run(&scan, log, err);
}

static gw_status clean(const char *path, void *ctx, gw_error *err)
{
    cleaning *job = ctx;
    gw_type *type = job->type;
    gw_history history = {type->history.connections, .file = type->history.file};
    history.file.path = path;
    gw_decoder decoder = gw_type_decoder(type, false);
    gw_status status = gw_history_connect(&history, &job->db, err);
    if (status == GW_OK)
        status = gw_history_upgrade(&history, job->db, &decoder, &type->store->notifier, err);
    if (status == GW_OK) status = note_erasures(job, err);
    gw_connections_return(history.connections, job->db);
    return status == GW_OK ? gw_history_erase(&history, &decoder, err) : status;
}

gw_status gw_subsets_erase(gw_type *type, const gw_positions *since, gw_error *err)
{
    return gw_type_each_subset_file(type, clean, &(cleaning){type, .since = since}, err);
}
