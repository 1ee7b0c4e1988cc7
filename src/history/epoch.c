#include "history/epoch.h"

#include "base/hash.h"

enum { COLUMNS = sizeof(gw_epoch) / sizeof(int64_t) };

enum {
    CHANGES_PER_FEATURE = 6,
    LEAST_CHANGES = 32 << 10,
    MOST_CHANGES = 2 << 20, /* These two bound the memory that building an epoch takes. */
    MOST_BYTES = 128 << 20
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "boxes and directories are stored as is");

gw_epoch gw_epoch_next(gw_rows *rows)
{
    int64_t columns[COLUMNS] = {0};
    const bool found = gw_rows_next(rows);
    for (int i = 0; found && i < COLUMNS; i++)
        columns[i] = gw_rows_number(rows, i);
    gw_epoch epoch;
    memcpy(&epoch, columns, sizeof epoch);
    return epoch;
}

gw_epoch gw_epoch_at(gw_db *db, int64_t time_ms)
{
    return gw_epoch_next(gw_db_query(db,
                                     "SELECT * FROM epochs WHERE start_time <= ?1"
                                     " ORDER BY start_time DESC, ordinal DESC LIMIT 1",
                                     time_ms));
}

gw_epoch gw_epoch_from(gw_db *db, int64_t ordinal)
{
    const gw_epoch epoch = gw_epoch_next(gw_db_query(
        db, "SELECT * FROM epochs WHERE ordinal >= ?1 ORDER BY ordinal LIMIT 1", ordinal));
    /* A walk from epoch to epoch, or over its parts, would never end. */
    if (!epoch.id || (epoch.ordinal >= ordinal && epoch.ordinal < INT64_MAX &&
                      (uint64_t)(epoch.blocks | epoch.buckets) < GW_PARTS_PER_EPOCH))
        return epoch;
    gw_db_note_damage(db, "its list of epochs is garbled");
    return (gw_epoch){0};
}

void gw_epoch_insert(gw_db *db, const gw_epoch *epoch)
{
    int64_t columns[COLUMNS];
    memcpy(columns, epoch, sizeof columns);
    gw_rows_run(gw_db_prepare(db, "INSERT INTO epochs VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                              columns, COLUMNS));
}

void gw_epoch_delete(gw_db *db, const gw_epoch *epoch)
{
    gw_db_run(db, "DELETE FROM epochs WHERE id = ?1", epoch->id);
    gw_db_run(db, "DELETE FROM overlay WHERE epoch = ?1", epoch->id);
    gw_db_run(db, "DELETE FROM parts WHERE id >= ?1 AND id < ?2", gw_part_id(epoch, 0),
              gw_part_id(epoch, GW_PARTS_PER_EPOCH));
}

uint32_t gw_directory_hash(gw_text id)
{
    return (uint32_t)gw_hash(id.data, id.size, 0);
}

int64_t gw_epoch_target(gw_db *db, int64_t features, int64_t carried, int64_t bytes_per_change)
{
    int64_t target = gw_db_fact(db, "epoch_size");
    if (target > 0) return target;
    target = features * CHANGES_PER_FEATURE;
    if (target < LEAST_CHANGES) target = LEAST_CHANGES;
    if (target > MOST_CHANGES) target = MOST_CHANGES;
    if (target * bytes_per_change > MOST_BYTES) target = 1 + MOST_BYTES / bytes_per_change;
    /* Otherwise a type that only gains features would store them over and over. */
    return target > carried ? target : carried;
}
