/* Excerpts in log order. */
#include "history/excerpt.h"
#include "history/pruning.h"
#include "history/thinning.h"
#include "history/tombstones.h"
#include "segments/reader.h"

enum { RECALLED_AT_ONCE = 512 << 10, RECALLED_BYTES = 64 << 20 };

typedef struct {
    const gw_positions *from;
    gw_positions until;
    size_t count;
    int64_t since_ms; /* No record in it has an earlier log time. */
    /* By partition: the log time of a record that was met after it, or 0. */
    _Atomic int64_t beyond_ms[GW_MAX_PARTITIONS];
} offset_range;

static gw_status choose_in_range(gw_lane *lane, gw_error *err)
{
    offset_range *range = lane->scan->ctx;
    gw_block *block = lane->block;
    const gw_status status = gw_block_read_places(block, err);
    for (size_t row = 0; status == GW_OK && row < block->rows; row++) {
        const gw_place place = gw_block_place(block, row);
        const bool is_beyond = gw_place_at_or_after(&place, &range->until);
        block->chosen[row] &= gw_place_at_or_after(&place, range->from) && !is_beyond;
        if (is_beyond && !range->beyond_ms[place.partition])
            range->beyond_ms[place.partition] = place.log_time_ms;
    }
    return status;
}

static gw_status read_tombstones(gw_history_scan *scan, offset_range *range, gw_error *err)
{
    const int64_t most =
        gw_db_run(scan->db, "SELECT min(?1, ?2 / (ifnull(max(size / count), 0) + 1)) FROM slabs",
                  RECALLED_AT_ONCE, RECALLED_BYTES);
    gw_status status = gw_segments_span(scan->db, &range->until, NULL, err);
    const int64_t share = most / (range->until.count ? range->until.count : 1) + 1;
    for (int i = 0; status == GW_OK && i < range->until.count; i++) {
        const gw_position *from = &range->from->of[i];
        int64_t *until = &range->until.of[i].offset;
        if (*until <= from->offset) continue;
        if (*until - from->offset > share) *until = from->offset + share;
        range->count += (size_t)(*until - from->offset);
        if (from->log_time_ms < range->since_ms) range->since_ms = from->log_time_ms;
        gw_rows *rows = gw_db_query(
            scan->db, GW_SELECT_TOMBSTONES " WHERE partition = ?1 AND offset >= ?2 AND offset < ?3",
            i, from->offset, *until);
        status = gw_tombstones_read(rows, scan->decoder, scan->sink, err);
    }
    return status;
}

static bool lies_beyond(const offset_range *range, const gw_slab *slab)
{
    for (int i = 0; i < range->until.count; i++)
        if (range->from->of[i].offset < range->until.of[i].offset &&
            (!range->beyond_ms[i] || range->beyond_ms[i] >= slab->min_log_ms))
            return false;
    return true;
}

/* Unless it is thinned, the log has a record at nearly every offset, and all are soon found. */
static gw_status find_range(gw_history_scan *scan, offset_range *range, const gw_entries *found,
                            gw_error *err)
{
    gw_db *db = scan->db;
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_status status = gw_reach_revision(db, scan->decoder, err);
    if (status == GW_OK) status = read_tombstones(scan, range, err);
    gw_slabs_query(&slabs, db, GW_SELECT_SLABS " AND max_log_time >= ?1 ORDER BY min_log_time",
                   range->since_ms);
    for (size_t i = 0; status == GW_OK && found->count < range->count && i < slabs.count &&
                       !lies_beyond(range, &slabs.all[i]);
         i++)
        status = gw_history_scan_run(scan, &slabs.all[i], 1, err);
    bool is_pruned = false;
    for (int i = 0; found->count < range->count && i < range->until.count; i++)
        is_pruned |= range->from->of[i].offset < range->until.of[i].offset &&
                     gw_pruning_has_passed(db, i, &range->from->of[i]);
    if (status != GW_OK || !is_pruned) return status;
    return gw_fail(err, GW_ERR_GONE,
                   "the reader of %s fell behind its retention, and missed records",
                   scan->decoder->schema->name);
}

/* The record at the end of a range may be gone, and a later log time than that of the last which
 * was found would make the next range miss slabs. */
static void set_ends(gw_excerpt *excerpt, const offset_range *range)
{
    excerpt->ends = *range->from;
    for (size_t i = 0; i < excerpt->entries.count; i++)
        gw_positions_pass(&excerpt->ends,
                          &(gw_record){.place = gw_entry_place(&excerpt->entries.all[i])});
    if (range->until.count > excerpt->ends.count) excerpt->ends.count = range->until.count;
    for (int i = 0; i < range->until.count; i++)
        if (range->until.of[i].offset > excerpt->ends.of[i].offset)
            excerpt->ends.of[i].offset = range->until.of[i].offset;
}

gw_status gw_excerpt_recall(gw_excerpt *excerpt, const gw_history *history, gw_decoder *decoder,
                            const gw_positions *positions, gw_error *err)
{
    gw_excerpt_free(excerpt);
    offset_range range = {.from = positions, .since_ms = INT64_MAX};
    gw_history_scan scan = gw_history_scan_of_all(NULL, decoder);
    scan.visit = choose_in_range;
    scan.ctx = &range;
    gw_erasures erasures = {0};
    scan.erasures = &erasures;
    scan.sink = gw_entries_sink(&excerpt->entries);
    gw_status status = gw_history_begin(history, &scan.db, err);
    if (status == GW_OK) status = gw_erasures_read(&erasures, scan.db, err);
    if (status == GW_OK) status = find_range(&scan, &range, &excerpt->entries, err);
    gw_history_scan_free(&scan);
    gw_erasures_free(&erasures);
    if (status == GW_OK && excerpt->entries.count < range.count &&
        range.since_ms < gw_thinned_before(scan.db))
        excerpt->tally.thinned_before_ms = gw_thinned_before(scan.db);
    status = gw_history_end(history, scan.db, status, err);
    if (status == GW_OK)
        status = gw_entries_sort_by_log(excerpt->entries.all, excerpt->entries.count, err);
    if (status == GW_OK) set_ends(excerpt, &range);
    return status;
}
