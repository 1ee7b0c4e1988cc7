#include "history/branches.h"

#include "segments/appender.h"

gw_status gw_branch_begin(gw_db *db, int64_t end, const gw_record *records, size_t count,
                          gw_error *err)
{
    gw_db_run(db,
              "REPLACE INTO facts VALUES (printf('branch %d %d', ?1, ?2), json_array(?1, ?2, ?3))",
              records->place.partition, end, records->place.offset);
    return gw_segments_append(db, records, count, err);
}

void gw_branches_cross(gw_db *db, gw_positions *positions)
{
    gw_rows *rows = gw_db_prepare(db,
                                  "SELECT value ->> 0, value ->> 1, value ->> 2 FROM facts"
                                  " WHERE name GLOB 'branch *' ORDER BY 2",
                                  NULL, 0);
    while (gw_rows_next(rows)) {
        int64_t *offset =
            &positions->of[(uint64_t)gw_rows_number(rows, 0) % GW_MAX_PARTITIONS].offset;
        if (*offset >= gw_rows_number(rows, 1) && *offset < gw_rows_number(rows, 2))
            *offset = gw_rows_number(rows, 2);
    }
}

void gw_loss_insert(gw_db *db, const gw_loss *loss, int branch)
{
    gw_db_run(db,
              "INSERT OR IGNORE INTO facts"
              " VALUES (printf('loss %d %d %d', ?1, ?2, ?3), json_array(?1, ?2, ?3, ?4, ?5))",
              loss->partition, branch, loss->first_offset, loss->last_offset, loss->found_ms);
}

gw_rows *gw_losses_query(gw_db *db)
{
    return gw_db_prepare(db,
                         "SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4"
                         " FROM facts WHERE name GLOB 'loss *' ORDER BY 5, 1",
                         NULL, 0);
}

bool gw_loss_next(gw_rows *rows, gw_loss *loss, int *branch)
{
    if (!gw_rows_next(rows)) return false;
    *branch = (int)gw_rows_number(rows, 1);
    *loss = (gw_loss){(int)((uint64_t)gw_rows_number(rows, 0) % GW_MAX_PARTITIONS),
                      gw_rows_number(rows, 2), gw_rows_number(rows, 3), gw_rows_number(rows, 4)};
    return true;
}
