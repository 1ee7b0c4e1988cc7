#include "history/sources.h"

#include "base/sort.h"

#include <stdlib.h>

typedef struct {
    int64_t id, time_ms, seen, tombstones_seen, count;
} keyframe;

/* One is of no use if it has versions that were not yet known, or lacks some that are wanted though
 * they had expired. */
static keyframe find_keyframe(gw_db *db, gw_moment moment, const keyframe *later)
{
    gw_rows *rows = gw_db_query(db,
                                "SELECT id, time, seen, marks_seen, count FROM keyframes"
                                " WHERE time <= ?1 AND seen > ?2 AND log_time <= ?3 AND floor <= ?4"
                                " ORDER BY time DESC LIMIT 1",
                                later->time_ms, later->seen, moment.known_ms, moment.oldest_ms);
    if (!gw_rows_next(rows)) return (keyframe){.time_ms = INT64_MIN, .seen = -1};
    return (keyframe){gw_rows_number(rows, 0), gw_rows_number(rows, 1), gw_rows_number(rows, 2),
                      gw_rows_number(rows, 3), gw_rows_number(rows, 4)};
}

static bool covers(const keyframe *frame, const gw_slab *slab)
{
    return !slab->keyframe && slab->max_ms <= frame->time_ms && slab->generation <= frame->seen;
}

static void add_keyframe(gw_sources *sources, gw_db *db, gw_moment moment, const keyframe *frame)
{
    size_t kept = 0;
    for (size_t i = 0; i < sources->slabs.count; i++)
        if (!covers(frame, &sources->slabs.all[i]))
            sources->slabs.all[kept++] = sources->slabs.all[i];
    sources->slabs.count = kept;
    sources->deletes_from_ms = frame->time_ms;
    if (frame->tombstones_seen < sources->tombstones_seen)
        sources->tombstones_seen = frame->tombstones_seen;
    gw_slabs_query(&sources->slabs, db,
                   "SELECT * FROM slabs WHERE keyframe = ?1 AND max_time >= ?2", frame->id,
                   moment.oldest_ms);
}

static int64_t count_covered(const gw_slabs *slabs, const keyframe *frame)
{
    int64_t count = 0;
    for (size_t i = 0; i < slabs->count; i++)
        count += covers(frame, &slabs->all[i]) ? slabs->all[i].count : 0;
    return count;
}

static int by_reach(const void *left, const void *right)
{
    const gw_slab *a = left, *b = right;
    if (a->max_ms != b->max_ms) return a->max_ms < b->max_ms ? 1 : -1;
    return (a->keyframe > b->keyframe) - (a->keyframe < b->keyframe);
}

void gw_slabs_sort_by_reach(gw_slabs *slabs)
{
    if (slabs->count > 1) qsort(slabs->all, slabs->count, sizeof *slabs->all, by_reach);
}

gw_sources gw_sources_find(gw_db *db, gw_moment moment)
{
    keyframe frame = find_keyframe(db, moment, &(keyframe){.time_ms = moment.at_ms, .seen = -1});
    gw_sources sources = {
        .keyframe_ms = frame.time_ms, .deletes_from_ms = INT64_MAX, .tombstones_seen = INT64_MAX};
    gw_slabs *slabs = &sources.slabs;
    gw_slabs_query(slabs, db,
                   "SELECT * FROM slabs WHERE id IN (SELECT id FROM slabs WHERE keyframe = 0"
                   " AND max_time > ?1 AND max_time >= ?4 AND min_time <= ?3 UNION ALL"
                   " SELECT id FROM slabs INDEXED BY slabs_by_generation WHERE keyframe = 0"
                   " AND generation > ?2 AND max_time <= ?1 AND max_time >= ?4)"
                   " AND min_log_time <= ?5",
                   frame.time_ms, frame.seen, moment.at_ms, moment.oldest_ms, moment.known_ms);
    if (frame.id) add_keyframe(&sources, db, moment, &frame);
    /* Old data that was loaded after this keyframe has keyframes of its own. */
    while (frame.id &&
           count_covered(slabs, &(keyframe){.time_ms = frame.time_ms, .seen = INT64_MAX})) {
        frame = find_keyframe(db, moment, &frame);
        if (count_covered(slabs, &frame) > frame.count) add_keyframe(&sources, db, moment, &frame);
    }
    for (size_t i = 0; i < slabs->count; i++)
        if (!slabs->all[i].keyframe && slabs->all[i].min_log_ms < sources.deletes_from_ms)
            sources.deletes_from_ms = slabs->all[i].min_log_ms;
    gw_slabs_sort_by_reach(slabs);
    return sources;
}

gw_history_scan gw_history_scan_of_moment(gw_db *db, gw_decoder *decoder, gw_moment moment,
                                          const gw_removals *removals)
{
    gw_history_scan scan = gw_history_scan_of_all(db, decoder);
    scan.from_ms = moment.oldest_ms;
    scan.to_ms = moment.at_ms;
    scan.known_ms = moment.known_ms;
    scan.removals = removals;
    return scan;
}

/* The more ids there are, the closer together their least hashes lie. */
gw_status gw_slabs_count_ids(const gw_slabs *slabs, gw_db *db, int64_t *ids, gw_error *err)
{
    gw_slab_reader reader = {.db = db};
    uint64_t least[2 * GW_SKETCH_SIZE];
    size_t kept = 0;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < slabs->count; i++) {
        const uint32_t *hashes;
        size_t count, total = kept;
        status =
            gw_slab_report(db, &slabs->all[i],
                           gw_slab_read_sketch(&reader, &slabs->all[i], &hashes, &count, err), err);
        for (size_t j = 0; j < count && j < GW_SKETCH_SIZE; j++)
            least[total++] = hashes[j];
        if (!gw_sort_numbers(least, total, 0)) status = gw_fail_memory(err);
        kept = 0;
        for (size_t j = 0; j < total && kept < GW_SKETCH_SIZE; j++)
            if (kept == 0 || least[j] != least[kept - 1]) least[kept++] = least[j];
    }
    gw_slab_reader_free(&reader);
    *ids = (int64_t)(kept < GW_SKETCH_SIZE ? kept : ((kept - 1) << 32) / (least[kept - 1] + 1));
    return status;
}
