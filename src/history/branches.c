#include "history/branches.h"

#include "segments/appender.h"

static void insert_branch(gw_db *db, int64_t partition, int64_t end, int64_t next)
{
    gw_db_run(db,
              "REPLACE INTO facts VALUES (printf('branch %d %d', ?1, ?2), json_array(?1, ?2, ?3))",
              partition, end, next);
}

/* Each row has the three numbers of insert_branch. */
static gw_rows *query_branches(gw_db *db)
{
    return gw_db_prepare(db,
                         "SELECT value ->> 0, value ->> 1, value ->> 2 FROM facts"
                         " WHERE name GLOB 'branch *' ORDER BY 2",
                         NULL, 0);
}

gw_status gw_branch_begin(gw_db *db, int64_t end, const gw_record *records, size_t count,
                          gw_error *err)
{
    insert_branch(db, records->place.partition, end, records->place.offset);
    return gw_segments_append(db, records, count, err);
}

void gw_branches_cross(gw_db *db, gw_positions *positions)
{
    gw_rows *rows = query_branches(db);
    while (gw_rows_next(rows)) {
        int64_t *offset =
            &positions->of[(uint64_t)gw_rows_number(rows, 0) % GW_MAX_PARTITIONS].offset;
        if (*offset >= gw_rows_number(rows, 1) && *offset < gw_rows_number(rows, 2))
            *offset = gw_rows_number(rows, 2);
    }
}

uint64_t gw_branches_hash(gw_db *db, int partition, int64_t end)
{
    uint64_t hash = 0;
    for (gw_rows *rows = query_branches(db); gw_rows_next(rows);) {
        const int64_t step[] = {gw_rows_number(rows, 1), gw_rows_number(rows, 2)};
        if (gw_rows_number(rows, 0) == partition && step[0] < end)
            hash = gw_hash(step, sizeof step, hash);
    }
    return hash;
}

void gw_branches_copy(gw_db *from, gw_db *to, int partition, int last_branch)
{
    for (gw_rows *rows = query_branches(from); gw_rows_next(rows);)
        if (gw_rows_number(rows, 0) == partition)
            insert_branch(to, partition, gw_rows_number(rows, 1), gw_rows_number(rows, 2));
    gw_rows *rows = gw_losses_query(from);
    gw_loss loss;
    for (int branch; gw_loss_next(rows, &loss, &branch);)
        if (loss.partition == partition && branch <= last_branch) gw_loss_insert(to, &loss, branch);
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
