#include "segments/database.h"
#include "support/support.h"

#include <fcntl.h>
#include <unistd.h>

static gw_db *open_database(int64_t timeout_ms)
{
    gw_db *db = NULL;
    ASSERT_OK(gw_db_open(&(gw_db_options){scratch_path("file"), true, .timeout_ms = timeout_ms},
                         &db, &failure));
    return db;
}

Test(database, keeps_any_number_of_statements)
{
    gw_db *db = open_database(0);
    gw_db_begin_read(db);
    gw_rows *first = gw_db_query(db, "VALUES (?1), (?2)", 7, 8);
    cr_assert(gw_rows_next(first));
    for (int i = 0; i < 300; i++)
        cr_assert_eq(gw_db_run_plain(db, formatted("SELECT %d", i)), i);
    cr_assert_eq(gw_rows_run(first), 8);
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    gw_db_close(db);
}

Test(database, tells_a_lock_that_is_held_from_one_that_fails)
{
    gw_db *holder = open_database(0), *db = open_database(1);
    gw_db_begin_write(holder);
    gw_db_begin_write(db);
    ASSERT_FAILS(gw_db_end(db, GW_OK, &failure), GW_ERR_UNAVAILABLE, "another process has held it");
    ASSERT_OK(gw_db_end(holder, GW_OK, &failure));

    const int unlockable = open(scratch_path("file-lock"), O_PATH | O_CLOEXEC);
    cr_assert_geq(dup2(unlockable, gw_db_lock(db)->file), 0);
    gw_db_begin_write(db);
    ASSERT_FAILS(gw_db_end(db, GW_OK, &failure), GW_ERR_IO, "file-lock: Bad file descriptor");
    close(unlockable);
    gw_db_close(db);
    gw_db_close(holder);
}
