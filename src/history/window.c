#include "history/window.h"

#include "base/task.h"
#include "base/text.h"
#include "history/marks.h"
#include "history/walker.h"
#include "segments/reader.h"

#include <stdlib.h>

enum {
    ENOUGH_ENTRIES = 16 << 10, /* A window takes no further epoch once it has this many. */
    RECALLED_AT_ONCE = 512 << 10,
    FEW_IDS = 16
};

void gw_window_free(gw_window *window)
{
    gw_entries_free(&window->entries);
    gw_tally_free(&window->tally);
}

typedef struct {
    gw_window *window;
    const gw_span *span;
    bool takes_carried; /* After pruning, the first epoch has the only copies of those. */
} span_reading;

/* Whether the id alone may let a change through, or else only its place can. */
static bool has_wanted_id(const gw_probe *probe, gw_text id)
{
    bool wanted = probe->all || probe->id_count > FEW_IDS;
    for (size_t i = 0; !wanted && i < probe->id_count; i++)
        wanted = gw_text_equals(probe->ids[i], id);
    return wanted;
}

static gw_status emit_in_span(gw_walker *walker, gw_run *run, gw_error *err)
{
    const span_reading *reading = walker->ctx;
    const gw_span *span = reading->span;
    if (span->probe->box_count == 0 && !has_wanted_id(span->probe, run->id)) return GW_OK;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < run->count; i++) {
        const gw_run_version *version = &run->versions[i];
        if ((!version->carried || reading->takes_carried) && version->time_ms >= span->from_ms &&
            version->time_ms <= reading->window->until_ms)
            status = gw_walker_emit(walker, i, err);
    }
    return status;
}

static gw_status take_in_span(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    const span_reading *reading = ctx;
    const gw_span *span = reading->span;
    gw_status status = GW_OK;
    for (const gw_update *update = updates; status == GW_OK && update < updates + count; update++) {
        if (update->time_ms < span->from_ms || update->time_ms > reading->window->until_ms)
            continue;
        const bool wanted = update->kind != GW_UPDATE_CHANGE
                                ? span->with_removals && update->kind <= GW_UPDATE_LOST
                                : has_wanted_id(span->probe, gw_bytes_text(update->key)) ||
                                      (update->summary.has_bounds &&
                                       gw_probe_meets(span->probe, &update->summary.bounds));
        if (wanted) status = gw_entries_add(&reading->window->entries, update, 1, 0, err);
    }
    return status;
}

static gw_status check_and_take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    const gw_status status = gw_task_check(err);
    return status == GW_OK ? take_in_span(updates, count, ctx, err) : status;
}

static int by_number(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static gw_status read_epoch(gw_walker *walker, const gw_epoch *epoch, const gw_probe *probe,
                            gw_error *err)
{
    gw_buffer boxes = {0};
    gw_handles blocks = {0};
    gw_status status = gw_epoch_find(walker, epoch, probe, &boxes, &blocks, err);
    if (blocks.count > 1) qsort(blocks.handles, blocks.count, sizeof *blocks.handles, by_number);
    for (size_t i = 0; status == GW_OK && i < blocks.count; i++)
        if ((i == 0 || blocks.handles[i] != blocks.handles[i - 1]) &&
            (status = gw_task_check(err)) == GW_OK)
            status = gw_walk_block(walker, epoch, blocks.handles[i], err);
    gw_buffer_free(&boxes);
    free(blocks.handles);
    return status;
}

static gw_status read_epochs(span_reading *reading, gw_walker *walker, gw_error *err)
{
    gw_window *window = reading->window;
    const gw_span *span = reading->span;
    gw_epoch epoch =
        span->from_ms > INT64_MIN ? gw_epoch_at(walker->db, span->from_ms - 1) : (gw_epoch){0};
    const gw_epoch first = gw_epoch_first(walker->db);
    if (!epoch.id) epoch = first;
    gw_status status = GW_OK;
    for (; status == GW_OK && epoch.id && (epoch.start_ms <= span->to_ms || epoch.id == first.id);
         epoch = gw_epoch_from(walker->db, epoch.ordinal + 1)) {
        /* An epoch's last instant can be the next one's first, so that instant is left out. */
        if (window->entries.count >= ENOUGH_ENTRIES && epoch.start_ms > span->from_ms + 1) {
            window->until_ms = epoch.start_ms - 1;
            break;
        }
        reading->takes_carried = epoch.id == first.id;
        if (epoch.max_ms >= span->from_ms) status = read_epoch(walker, &epoch, span->probe, err);
    }
    return status;
}

static gw_status read_recent(span_reading *reading, gw_walker *walker, gw_error *err)
{
    gw_window *window = reading->window;
    const gw_probe *probe = reading->span->probe;
    gw_positions reached;
    gw_segment_reader reader = {.positions = &reached, .until_ms = window->until_ms};
    gw_status status = gw_segments_span(walker->db, &reached, &window->ends, err);
    while (status == GW_OK && (status = gw_task_check(err)) == GW_OK &&
           (status = gw_segment_reader_next(&reader, walker->db, err)) == GW_OK &&
           reader.count > 0) {
        for (const gw_record *record = reader.records;
             status == GW_OK && record < reader.records + reader.count; record++) {
            if (record->kind == GW_RECORD_DATA && probe->box_count == 0 &&
                !has_wanted_id(probe, gw_bytes_text(record->key)))
                continue;
            gw_update update;
            status = gw_decode(walker->decoder, record, &update, err);
            if (status == GW_OK && record->kind != GW_RECORD_DATA)
                status = gw_tally_note(&window->tally, &update, err);
            if (status == GW_OK) status = take_in_span(&update, 1, reading, err);
        }
    }
    gw_segment_reader_free(&reader);
    return status;
}

gw_status gw_window_read(gw_window *window, const gw_history *history, gw_decoder *decoder,
                         const gw_span *span, gw_error *err)
{
    gw_window_free(window);
    window->until_ms = span->to_ms;
    span_reading reading = {window, span, false};
    const gw_update_sink sink = {check_and_take, &reading};
    gw_walker walker = {
        .decoder = decoder, .visit = emit_in_span, .ctx = &reading, .batch.sink = sink};
    gw_status status = gw_history_begin(history, &walker.db, err);
    gw_db *db = walker.db;
    if (status == GW_OK) status = gw_marks_tally(db, decoder, &window->tally, err);
    if (status == GW_OK) status = read_epochs(&reading, &walker, err);
    if (status == GW_OK)
        status = gw_walk_overlay(
            &walker,
            gw_db_query(db,
                        "SELECT id FROM overlay WHERE absorbed_at > ?1 AND min_time <= ?2"
                        " AND max_time >= ?1 AND NOT is_copy",
                        span->from_ms, window->until_ms),
            err);
    if (status == GW_OK && span->with_removals)
        status = gw_marks_read(
            gw_db_query(db, GW_SELECT_MARKS " AND kind IN (1, 2, 3) AND time BETWEEN ?1 AND ?2",
                        span->from_ms, window->until_ms),
            decoder, sink, err);
    if (status == GW_OK) status = read_recent(&reading, &walker, err);
    gw_walker_free(&walker);
    status = gw_history_end(history, db, status, err);

    gw_entries *entries = &window->entries;
    if (status == GW_OK) status = gw_entries_sort_by_time(entries->all, entries->count, err);
    while (entries->count > 0 && entries->all[entries->count - 1].time_ms > window->until_ms)
        entries->count--;
    return status;
}

typedef struct {
    const gw_positions *from;
    gw_positions until;
} offset_range;

static gw_status emit_in_range(gw_walker *walker, gw_run *run, gw_error *err)
{
    const offset_range *range = walker->ctx;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < run->count; i++) {
        const gw_place *place = &run->versions[i].place;
        if (!run->versions[i].carried &&
            place->offset >= range->from->of[place->partition].offset &&
            place->offset < range->until.of[place->partition].offset)
            status = gw_walker_emit(walker, i, err);
    }
    return status;
}

/* Unless it was restored from Kafka, the embedded log has a record at every offset, so the search
 * ends once all are found. */
static gw_status find_range(gw_walker *walker, offset_range *range, gw_entries *found,
                            gw_error *err)
{
    gw_db *db = walker->db;
    size_t wanted = 0;
    int64_t since_ms = INT64_MAX;
    gw_status status = gw_segments_span(db, &range->until, NULL, err);
    for (int i = 0; status == GW_OK && i < range->until.count; i++) {
        const gw_position *from = &range->from->of[i];
        int64_t *until = &range->until.of[i].offset;
        if (*until <= from->offset) continue;
        if (*until - from->offset > RECALLED_AT_ONCE / range->until.count)
            *until = from->offset + RECALLED_AT_ONCE / range->until.count;
        wanted += (size_t)(*until - from->offset);
        if (from->log_time_ms < since_ms) since_ms = from->log_time_ms;
        status = gw_marks_read(gw_db_query(db,
                                           GW_SELECT_MARKS
                                           " AND m.partition = ?1 AND offset >= ?2 AND offset < ?3",
                                           i, from->offset, *until),
                               walker->decoder, walker->batch.sink, err);
    }
    if (status == GW_OK)
        status = gw_walk_overlay(
            walker,
            gw_db_query(db, "SELECT id FROM overlay WHERE max_log_time >= ?1 AND NOT is_copy",
                        since_ms),
            err);
    gw_rows *epochs = gw_db_query(
        db, "SELECT * FROM epochs WHERE max_log_time >= ?1 ORDER BY min_log_time", since_ms);
    for (gw_epoch epoch;
         status == GW_OK && found->count < wanted && (epoch = gw_epoch_next(epochs)).id;)
        status = gw_walk_epoch(walker, &epoch, err);
    if (status != GW_OK || found->count == wanted || gw_db_fact(db, "pruned") == 0) return status;
    return gw_fail(err, GW_ERR_GONE,
                   "the reader of %s fell behind its retention, and missed records",
                   walker->decoder->schema->name);
}

gw_status gw_window_recall(gw_window *window, const gw_history *history, gw_decoder *decoder,
                           const gw_positions *positions, gw_error *err)
{
    gw_window_free(window);
    offset_range range = {.from = positions};
    gw_collector collector = {&window->entries, 0};
    gw_walker walker = {.decoder = decoder,
                        .visit = emit_in_range,
                        .ctx = &range,
                        .batch.sink = gw_collector_sink(&collector)};
    gw_status status = gw_history_begin(history, &walker.db, err);
    if (status == GW_OK) status = find_range(&walker, &range, &window->entries, err);
    gw_walker_free(&walker);
    gw_entries_sort_by_log(window->entries.all, window->entries.count);
    window->ends = range.until;
    return gw_history_end(history, walker.db, status, err);
}
