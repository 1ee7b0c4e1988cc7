#include "history/outline.h"

#include "wire/update.h"

uint64_t gw_outline_unindexed(gw_db *db)
{
    return (uint64_t)gw_db_run_plain(db, "SELECT sum(count) FROM segments");
}

uint64_t gw_outline_slab_count(gw_db *db)
{
    return (uint64_t)gw_db_run_plain(db, "SELECT count(*) FROM slabs WHERE keyframe = 0");
}

gw_status gw_outline_whole_slabs(gw_db *db, gw_slabs *slabs, gw_error *err)
{
    gw_slabs_query(slabs, db, GW_SELECT_SLABS " AND stage < ?1", GW_SLAB_REMNANT);
    return gw_db_status(db, GW_OK, err);
}

void gw_outline_segments(gw_db *db, gw_buffer *outlines)
{
    gw_rows *rows = gw_db_query(db,
                                "SELECT id, iif(min_time < ?, first_log_time, min_time), count"
                                " FROM segments ORDER BY id",
                                GW_TIME_MIN);
    while (gw_rows_next(rows)) {
        const gw_segment_outline outline = {gw_rows_number(rows, 0), gw_rows_number(rows, 1),
                                            gw_rows_number(rows, 2)};
        gw_buffer_add(outlines, &outline, sizeof outline);
    }
}

void gw_outline_gaps(gw_db *db, int64_t before_ms[GW_MAX_PARTITIONS])
{
    gw_rows *rows = gw_db_query(
        db, "SELECT partition, max(time) FROM marks WHERE kind IN (?1, ?2) GROUP BY partition",
        GW_UPDATE_LOST, GW_UPDATE_COMPACTED);
    while (gw_rows_next(rows))
        before_ms[(uint64_t)gw_rows_number(rows, 0) % GW_MAX_PARTITIONS] = gw_rows_number(rows, 1);
}

bool gw_outline_has_only_others(gw_db *db, const gw_subset *own)
{
    bool has_others = false;
    gw_rows *rows = gw_db_prepare(db, "SELECT partition FROM partitions", NULL, 0);
    for (; gw_rows_next(rows); has_others = true)
        if (gw_subset_has(own, (int)((uint64_t)gw_rows_number(rows, 0) % GW_MAX_PARTITIONS)))
            return false;
    return has_others;
}

void gw_outline_fill_partitions(gw_db *db, int count)
{
    const int64_t last =
        gw_db_run(db, "SELECT max(?1, ifnull(max(partition), 0)) FROM partitions", count - 1);
    for (int64_t i = 0; i <= last && i < GW_MAX_PARTITIONS; i++)
        gw_db_run(db, "INSERT OR IGNORE INTO partitions (partition) VALUES (?1)", i);
}
