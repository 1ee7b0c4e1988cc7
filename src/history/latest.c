#include "history/latest.h"

#include "history/marks.h"
#include "history/walker.h"
#include "segments/reader.h"

#include <stdlib.h>

typedef struct {
    const gw_text *id;
    bool takes_carried; /* After pruning, the first epoch has the only copies of those. */
} search;

static gw_status read_clears(gw_latest *latest, gw_db *db, gw_error *err)
{
    return gw_marks_read(gw_db_prepare(db, GW_SELECT_MARKS " AND kind IN (2, 3)", NULL, 0),
                         latest->decoder, latest->sink, err);
}

gw_status gw_latest_read_recent(gw_latest *latest, gw_positions *ends, gw_error *err)
{
    gw_db *db = NULL;
    gw_positions reached;
    gw_status status = gw_history_begin(latest->history, &db, err);
    if (status == GW_OK) status = read_clears(latest, db, err);
    if (status == GW_OK) status = gw_segments_span(db, &reached, ends, err);
    if (status == GW_OK)
        status = gw_segments_decode(db, &reached, INT64_MAX, latest->decoder, latest->sink, err);
    if (status == GW_OK) latest->blocks = gw_db_run_plain(db, "SELECT sum(blocks) FROM epochs");
    return gw_history_end(latest->history, db, status, err);
}

static gw_status emit_run(gw_walker *walker, gw_run *run, gw_error *err)
{
    const search *wanted = walker->ctx;
    if (wanted->id && !gw_text_equals(*wanted->id, run->id)) return GW_OK;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < run->count; i++)
        if (!run->versions[i].carried || wanted->takes_carried)
            status = gw_walker_emit(walker, i, err);
    return status;
}

static gw_status read_blocks_of(gw_latest *latest, gw_walker *walker, const gw_epoch *epoch,
                                gw_text id, gw_error *err)
{
    gw_handles blocks = {0};
    gw_status status = gw_epoch_find_id(walker, epoch, id, &blocks, err);
    for (size_t i = 0; status == GW_OK && i < blocks.count; i++)
        status = gw_walk_block(walker, epoch, blocks.handles[i], err);
    latest->blocks_read += 1 + (int64_t)blocks.count;
    free(blocks.handles);
    return status;
}

static gw_status read_changes(gw_latest *latest, gw_db *db, const gw_text *id, gw_error *err)
{
    search wanted = {id, true};
    gw_walker walker = {db, latest->decoder, emit_run, &wanted, .batch.sink = latest->sink};
    gw_status status =
        gw_walk_overlay(&walker, gw_db_prepare(db, "SELECT id FROM overlay", NULL, 0), err);
    latest->blocks_read += 1 + gw_db_run_plain(db, "SELECT count(*) FROM overlay");
    for (gw_epoch epoch = gw_epoch_first(db); status == GW_OK && epoch.id;
         epoch = gw_epoch_from(db, epoch.ordinal + 1)) {
        status = id ? read_blocks_of(latest, &walker, &epoch, *id, err)
                    : gw_walk_epoch(&walker, &epoch, err);
        wanted.takes_carried = false;
    }
    gw_walker_free(&walker);
    return status;
}

static gw_rows *select_deletes(gw_db *db, const gw_text *id)
{
    if (!id) return gw_db_prepare(db, GW_SELECT_MARKS " AND kind = 1", NULL, 0);
    return gw_rows_with(gw_db_prepare(db,
                                      GW_SELECT_MARKS
                                      " AND m.id IN (SELECT id FROM marks INDEXED BY deletes_by_id"
                                      " WHERE kind = 1 AND key = ?1)",
                                      NULL, 0),
                        1, gw_text_bytes(*id));
}

gw_status gw_latest_read_indexed(gw_latest *latest, const gw_text *id, gw_error *err)
{
    gw_db *db = NULL;
    gw_status status = gw_history_begin(latest->history, &db, err);
    if (status == GW_OK) status = read_clears(latest, db, err);
    if (status == GW_OK)
        status = gw_marks_read(select_deletes(db, id), latest->decoder, latest->sink, err);
    if (status == GW_OK) status = read_changes(latest, db, id, err);
    return gw_history_end(latest->history, db, status, err);
}
