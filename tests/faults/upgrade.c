/* A file of format 1 is upgraded as it is opened, whatever happens meanwhile. */
#include "faults/disk.h"
#include "faults/files.h"

#include "base/files.h"
#include "segments/database.h"

#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define OLD_FILE                                                                                   \
    SOURCE_DIR "/tests/fixtures/format-1/data/embedded/geowake-catalog-ships-068660eb.sqlite"

enum { FORMAT_AT = 63, OPENERS = 6, NOBODY = 65534 };

static const char *path;

static void start(void)
{
    path = scratch_path("old.sqlite");
    lay_file(path, read_file(OLD_FILE));
}

TestSuite(upgrade, .init = start);

static gw_status open_file(gw_db **db, int64_t timeout_ms)
{
    return gw_db_open(&(gw_db_options){path, false, .timeout_ms = timeout_ms}, db, &failure);
}

/* As an earlier release would. */
static sqlite3 *open_and_write(void)
{
    sqlite3 *old = NULL;
    sqlite3_open(path, &old);
    if (sqlite3_exec(old, "INSERT INTO facts VALUES ('count', 1)", NULL, NULL, NULL) != SQLITE_OK)
        child_passes(sqlite3_errmsg(old));
    return old;
}

static void assert_upgraded(int64_t count)
{
    gw_db *db = NULL;
    ASSERT_OK(open_file(&db, 60000));
    gw_db_begin_read(db);
    cr_assert_eq(gw_db_run_plain(db, "SELECT user_version = 3 AND journal_mode = 'wal' AND"
                                     " auto_vacuum = 2 AND integrity_check = 'ok' FROM"
                                     " pragma_user_version, pragma_journal_mode,"
                                     " pragma_auto_vacuum, pragma_integrity_check"),
                 1);
    cr_assert_gt(gw_db_fact(db, "records"), 0);
    cr_assert_eq(gw_db_fact(db, "count"), count);
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    gw_db_close(db);
    cr_assert(access(formatted("%s-upgrade", path), F_OK) != 0);
    flip_bit(path, (size_t)1000 * 8);
    ASSERT_FAILS(open_file(&db, 60000), GW_ERR_CORRUPT, "page 1 fails its checksum");
}

static void assert_unchanged(void)
{
    const gw_text old = read_file(OLD_FILE), now = read_file(path);
    cr_assert(old.size == now.size && memcmp(old.data, now.data, old.size) == 0);
    cr_assert(access(formatted("%s-upgrade", path), F_OK) != 0);
}

static void write_and_die(int unused)
{
    (void)unused;
    open_and_write();
    raise(SIGKILL);
}

static void open_until(int step)
{
    die_at_step(step);
    gw_db *db = NULL;
    CHILD_OK(open_file(&db, 60000));
}

Test(upgrade, survives_kills_and_power_cuts)
{
    use_test_disk((disk_options){0});
    int step = 0;
    /* So each step is struck by one of the three kinds of death, or by two. */
    for (int status = -1; status != 0; step += 2) {
        start();
        cr_assert_eq(finish_child(start_child(write_and_die, 0)), 128 + SIGKILL);
        status = finish_child(start_child(open_until, step));
        cr_assert(status == 0 || status == 128 + SIGKILL);
        restore_power(scratch_path(""));
        set_context(formatted("step %d", step));
        assert_upgraded(1);
    }
    cr_assert_gt(step, 60);
}

static void open_and_count(int unused)
{
    (void)unused;
    gw_db *db = NULL;
    CHILD_OK(open_file(&db, 60000));
    gw_db_begin_write(db);
    gw_db_set_fact(db, "count", gw_db_fact(db, "count") + 1);
    CHILD_OK(gw_db_end(db, GW_OK, &failure));
    gw_db_close(db);
}

Test(upgrade, several_processes_may_open_at_once)
{
    for (int round = 0; round < 10; round++) {
        start();
        pid_t openers[OPENERS];
        for (int i = 0; i < OPENERS; i++)
            openers[i] = start_child(open_and_count, 0);
        for (int i = 0; i < OPENERS; i++)
            cr_assert_eq(finish_child(openers[i]), 0);
        assert_upgraded(OPENERS);
    }
}

Test(upgrade, a_full_disk_leaves_the_file_as_it_was)
{
    use_test_disk((disk_options){0});
    gw_db *db = NULL;
    int64_t room = 0;
    for (gw_status status; leave_room(++room), (status = open_file(&db, 60000)) != GW_OK;) {
        ASSERT_FAILS(status, GW_ERR_IO, "the disk is full");
        ASSERT_HOLDS(failure.message, formatted("cannot upgrade %s to format 3", path));
        assert_unchanged();
    }
    cr_assert_gt(room, 20);
    leave_room(AMPLE_ROOM);
    gw_db_close(db);
    assert_upgraded(0);
}

Test(upgrade, waits_until_an_earlier_release_has_stopped)
{
    sqlite3 *old = open_and_write();
    gw_db *db = NULL;
    ASSERT_FAILS(open_file(&db, 10), GW_ERR_UNAVAILABLE, "stop those of earlier releases");
    cr_assert_eq(
        sqlite3_exec(old, "UPDATE facts SET value = 2 WHERE name = 'count'", NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(old);
    assert_upgraded(2);
}

Test(upgrade, keeps_a_link_and_the_rights)
{
    const char *target = path;
    path = scratch_path("link.sqlite");
    struct stat before, after;
    cr_assert(symlink(target, path) == 0 && chmod(target, 0640) == 0 &&
              (geteuid() != 0 || chown(target, NOBODY, NOBODY) == 0) && stat(target, &before) == 0);
    assert_upgraded(0);
    cr_assert(stat(target, &after) == 0 && read_file(target).data[FORMAT_AT] == 3);
    cr_assert(after.st_mode == before.st_mode && after.st_uid == before.st_uid &&
              after.st_gid == before.st_gid);
}

Test(upgrade, restore_leaves_an_old_backup_as_it_is)
{
    use_new_store(false);
    GEOWAKE("restore", path);
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count"), "2\n");
    GEOWAKE("verify");
    assert_unchanged();
}

static void copy_without_rights(int unused)
{
    (void)unused;
    if (chdir(scratch_path("")) != 0 || (geteuid() == 0 && setuid(NOBODY) != 0))
        child_passes("cannot give up the right to write");
    gw_db *db = NULL;
    CHILD_OK(gw_db_open_source("disc?/old.sqlite", 60000, &db, &failure));
    CHILD_OK(gw_db_copy(db, "copy.sqlite", &failure));
    gw_db_close(db);
}

Test(upgrade, a_source_may_lie_on_read_only_media)
{
    const char *disc = scratch_path("disc?");
    cr_assert(chmod(scratch_path(""), 0777) == 0 && mkdir(disc, 0755) == 0 &&
              rename(path, scratch_path("disc?/old.sqlite")) == 0 && chmod(disc, 0555) == 0);
    const int status = finish_child(start_child(copy_without_rights, 0));
    cr_assert(chmod(disc, 0755) == 0 && status == 0);
    path = scratch_path("copy.sqlite");
    assert_upgraded(0);
}
