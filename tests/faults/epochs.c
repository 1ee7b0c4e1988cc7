/* The epochs of an earlier release become slabs, whatever happens meanwhile. tests/fixtures checks
 * the answers of an upgrade that nothing disturbs. */
#include "faults/disk.h"
#include "faults/files.h"
#include "fixtures/write.h"

#include "history/upgrade.h"
#include "store/store.h"

#include <glob.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>

enum { OPENERS = 4 };

static const char name[] = "boats";
static gw_store *store;
static gw_type *type;

static void lay_pruned(void)
{
    use_new_store(false);
    unsetenv("GEOWAKE_CATALOG");
    copy_store(SOURCE_DIR "/tests/fixtures/format-1-pruned/data", getenv("GEOWAKE_DATA"));
}

/* As an earlier release might have left the type's file. Gives the first number of the last row. */
static int64_t tamper(const char *sql)
{
    glob_t files;
    cr_assert(glob(formatted("%s/embedded/*-%s-*.sqlite", getenv("GEOWAKE_DATA"), name), 0, NULL,
                   &files) == 0);
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;
    cr_assert(sqlite3_open(files.gl_pathv[0], &db) == SQLITE_OK &&
                  sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK,
              "%s", sqlite3_errmsg(db));
    int64_t number = 0;
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW)
        number = sqlite3_column_int64(statement, 0);
    cr_assert(code == SQLITE_DONE && (sqlite3_stmt_readonly(statement) || sqlite3_changes(db) > 0));
    sqlite3_finalize(statement);
    sqlite3_close(db);
    globfree(&files);
    return number;
}

static gw_status open_and_upgrade(void)
{
    const gw_store_options options = {.notice = remember_notice, .authorizations = "x"};
    gw_status status = gw_store_open(&options, &store, &failure);
    if (status == GW_OK) status = gw_store_open_type(store, name, &type, &failure);
    return status == GW_OK ? gw_type_status(type, &(gw_type_info){0}, &failure) : status;
}

static bool add_version(const gw_feature *feature, void *text)
{
    gw_buffer_printf(text, "%s@%lld ", gw_feature_id(feature), (long long)gw_feature_time(feature));
    return true;
}

static const char *versions(void)
{
    gw_buffer text = {0};
    ASSERT_OK(gw_type_history(type, NULL, add_version, &text, &failure));
    const char *kept = formatted("%s", gw_buffer_string(&text));
    gw_buffer_free(&text);
    return kept;
}

static const char *contents(void)
{
    ASSERT_OK(open_and_upgrade());
    uint64_t records = 0;
    ASSERT_OK(gw_type_verify(type, NULL, NULL, &records, &failure));
    cr_assert_eq(ask_history(type, "SELECT count(*) FROM sqlite_master WHERE name = 'parts'"), 0);
    const char *text = formatted("%d %s%s", (int)records, versions(), replayed(type, NULL, NULL));
    gw_store_close(store);
    return text;
}

static const char *usual_contents(void)
{
    use_test_disk((disk_options){0});
    lay_pruned();
    return contents();
}

static void upgrade_until(int step)
{
    die_at_step(step);
    CHILD_OK(open_and_upgrade());
}

Test(epochs, survive_kills_and_power_cuts)
{
    const char *expected = usual_contents();
    uint64_t seed = 1;
    int deaths = 0;
    for (int step = 0, status = -1; status != 0; step += 1 + (int)random_below(&seed, 24)) {
        lay_pruned();
        set_context(formatted("step %d", step));
        status = finish_child(start_child(upgrade_until, step));
        cr_assert(status == 0 || status == 128 + SIGKILL);
        restore_power(getenv("GEOWAKE_DATA"));
        ASSERT_TEXT(contents(), expected);
        deaths += status != 0;
    }
    cr_assert_gt(deaths, 50);
}

Test(epochs, wait_for_room_on_a_full_disk)
{
    const char *expected = usual_contents();
    int failures = 0;
    for (int64_t room = 0, has_failed = true; has_failed; room += 7, failures++) {
        lay_pruned();
        leave_room(room);
        has_failed = open_and_upgrade() != GW_OK;
        if (has_failed) ASSERT_FAILS(failure.status, GW_ERR_IO, "the disk is full");
        gw_store_close(store);
        leave_room(AMPLE_ROOM);
        ASSERT_TEXT(contents(), expected);
    }
    cr_assert_gt(failures, 20);
}

static void upgrade_and_verify(int unused)
{
    (void)unused;
    CHILD_OK(open_and_upgrade());
    CHILD_OK(gw_type_verify(type, NULL, NULL, NULL, &failure));
    gw_store_close(store);
}

Test(epochs, several_processes_may_meet_them)
{
    const char *expected = usual_contents();
    for (int round = 0; round < 5; round++) {
        lay_pruned();
        pid_t openers[OPENERS];
        for (int i = 0; i < OPENERS; i++)
            openers[i] = start_child(upgrade_and_verify, 0);
        for (int i = 0; i < OPENERS; i++)
            cr_assert_eq(finish_child(openers[i]), 0);
        ASSERT_TEXT(contents(), expected);
    }
}

Test(epochs, what_a_dead_indexer_left_is_dropped)
{
    const char *expected = usual_contents();
    lay_pruned();
    tamper("INSERT INTO marks SELECT NULL, 1, partition, indexed_offset, log_time, 1,"
           " CAST('f2' AS BLOB), NULL FROM partitions");
    tamper("INSERT INTO parts SELECT id + (100 << 24), data FROM parts");
    ASSERT_TEXT(contents(), expected);
}

Test(epochs, an_upgrade_prunes_nothing)
{
    const char *expected = usual_contents();
    lay_pruned();
    store = open_store(NULL);
    type = open_type(store, name);
    gw_schema strict = *gw_type_schema(type);
    strict.retention_ms = 1;
    gw_db *db = NULL;
    ASSERT_OK(gw_db_open(&type->history.file, &db, &failure));
    ASSERT_OK(
        gw_history_upgrade(&type->history, db, &(gw_decoder){.schema = &strict}, NULL, &failure));
    cr_assert_eq(gw_db_run_plain(db, "PRAGMA freelist_count"), 0);
    gw_db_close(db);
    gw_store_close(store);
    ASSERT_TEXT(contents(), expected);
}

#define SECOND_EPOCH "FROM epochs ORDER BY ordinal LIMIT 1 OFFSET 1"

/* The span is gone. The state after it is whole, since the next epoch had copies. */
static void assert_loss_is_contained(const char *damage, const char *first_time,
                                     const char *last_time)
{
    lay_pruned();
    const int64_t from_ms = tamper(first_time), to_ms = tamper(last_time);
    const int64_t before_ms = from_ms - 1, after_ms = to_ms + 1;
    ASSERT_OK(open_and_upgrade());
    const char *before = replayed(type, &before_ms, NULL), *after = replayed(type, &after_ms, NULL);
    const char *present = replayed(type, NULL, NULL);
    gw_store_close(store);

    lay_pruned();
    tamper(damage);
    ASSERT_OK(open_and_upgrade());
    char from[GW_TIME_TEXT_SIZE], to[GW_TIME_TEXT_SIZE];
    const char *words = formatted("lacks versions of the span from %s to %s",
                                  gw_time_format(from_ms, from), gw_time_format(to_ms, to));
    ASSERT_HOLDS(notices(), words);
    ASSERT_FAILS(gw_type_verify(type, NULL, NULL, NULL, &failure), GW_ERR_CORRUPT, words);
    cr_assert(!strstr(failure.message, "more faults"), "%s", failure.message);
    gw_view *view = NULL;
    ASSERT_FAILS(gw_view_open_replay(type, &(gw_replay_options){.at_ms = &to_ms}, &view, &failure),
                 GW_ERR_GONE, "are gone");
    ASSERT_FAILS(gw_type_history(type, &(gw_history_query){&from_ms, .to_ms = &from_ms},
                                 add_version, &(gw_buffer){0}, &failure),
                 GW_ERR_GONE, "are gone");
    ASSERT_TEXT(replayed(type, &before_ms, NULL), before);
    ASSERT_TEXT(replayed(type, &after_ms, NULL), after);
    ASSERT_TEXT(replayed(type, NULL, NULL), present);
    gw_store_close(store);
}

Test(epochs, a_damaged_block_costs_only_its_span)
{
    assert_loss_is_contained("UPDATE parts SET data = substr(data, 1, length(data) - 1)"
                             " WHERE id = (SELECT (id << 24) + 1 " SECOND_EPOCH ")",
                             "SELECT start_time " SECOND_EPOCH, "SELECT max_time " SECOND_EPOCH);
}

Test(epochs, so_does_a_missing_block)
{
    assert_loss_is_contained("DELETE FROM parts WHERE id = (SELECT (id << 24) + 1 " SECOND_EPOCH
                             ")",
                             "SELECT start_time " SECOND_EPOCH, "SELECT max_time " SECOND_EPOCH);
}

#define LATE_ROW "FROM overlay WHERE NOT is_copy ORDER BY min_time DESC LIMIT 1"

Test(epochs, and_a_damaged_row_of_the_overlay)
{
    assert_loss_is_contained("UPDATE overlay SET data = x'00' WHERE id = (SELECT id " LATE_ROW ")",
                             "SELECT min_time " LATE_ROW, "SELECT absorbed_at " LATE_ROW);
}

Test(epochs, damage_to_their_boxes_and_directories_costs_nothing)
{
    const char *expected = usual_contents();
    lay_pruned();
    tamper("UPDATE parts SET data = x'00' WHERE id % (1 << 24) NOT BETWEEN 1 AND"
           " (SELECT blocks FROM epochs WHERE epochs.id = parts.id >> 24)");
    ASSERT_TEXT(contents(), expected);
}
