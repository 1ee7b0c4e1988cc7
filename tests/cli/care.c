#include "base/clock.h"
#include "cli/helpers.h"
#include "store/store.h"
#include "support/stores.h"

#include <stdlib.h>
#include <unistd.h>

static long number_after(const char *text, const char *words)
{
    return strtol(word_after(text, words), NULL, 10);
}

/* Version `n` of a type `n:Long`, for one of seven features. */
static void put_numbered(gw_writer *writer, int64_t n)
{
    const gw_value value = gw_integer_value(n);
    ASSERT_OK(gw_writer_put(writer, (char[]){(char)('a' + n % 7), 0}, &value, 1, &failure));
}

static gw_type *make_numbered_type(gw_store *store, int64_t count)
{
    GEOWAKE("create", "t", "--spec", "n:Long");
    gw_type *type = open_type(store, "t");
    gw_writer *writer = open_writer(type);
    for (int64_t n = 0; n < count; n++)
        put_numbered(writer, n);
    ASSERT_OK(gw_writer_close(writer, &failure));
    return type;
}

TEST_ON_BOTH_LOGS(care, status_describes_the_history_and_verify_finds_damage)
{
    gw_store *store = open_store(NULL);
    gw_type *type = make_numbered_type(store, 20);
    GEOWAKE("create", "u", "--spec", "n:Long");
    const char *status = GEOWAKE("status", "t");
    cr_assert(number_after(status, "lag:") == (store->log->is_remote ? 20 : 0));
    cr_assert(number_after(status, "unindexed:") == 20 && number_after(status, "epochs:") == 0);
    cr_assert(number_after(status, "history bytes:") >= (long)read_file(type->path).size);

    index_history(type);
    status = GEOWAKE("status", "t");
    cr_assert(number_after(status, "lag:") == 0 && number_after(status, "unindexed:") == 0 &&
              number_after(status, "epochs:") == 1);
    ASSERT_TEXT(GEOWAKE("verify"), "t: ok, 20 records checked\nu: ok, 0 records checked\n");

    gw_db *db = NULL;
    ASSERT_OK(gw_history_connect(&type->history, &db, &failure));
    gw_db_begin_write(db);
    gw_db_run_plain(db, "UPDATE chunks SET data = zeroblob(length(data))");
    ASSERT_OK(gw_history_end(&type->history, db, GW_OK, &failure));
    gw_store_close(store);
    ASSERT_TEXT(ASSERT_EXITS(RUN("geowake", "verify"), 1, "damaged"), "u: ok, 0 records checked\n");
    ASSERT_EXITS(RUN("geowake", "backup", scratch_path("copy")), 1, "t fails verification");
    ASSERT_TEXT(ASSERT_EXITS(RUN("geowake", "history", "t"), 1, "damaged"), "");
}

/* Checks that the history has the versions from 0 on, once each and in order, and counts them. */
static long count_numbered(void)
{
    long count = 0;
    for (const char *row = GEOWAKE("history", "t"); (row = strchr(row, '\n')) && *++row; count++)
        cr_assert(strtol(row + 2, NULL, 10) == count, "row %ld is %.20s", count, row);
    return count;
}

TEST_ON_BOTH_LOGS(care, a_backup_under_a_writer_is_a_data_directory)
{
    const int64_t before = 1000;
    gw_store *store = open_store(NULL);
    const bool on_kafka = store->log->is_remote;
    gw_type *type = make_numbered_type(store, before);
    set_slab_size(type, 200);
    gw_writer *writer = open_writer(type);
    const char *copy = scratch_path("copy");
    const process backup = START("geowake", "backup", copy);
    int64_t written = before;
    for (; read_file(backup.err_path).size == 0; gw_sleep_us(200))
        put_numbered(writer, written++);
    ASSERT_EXITS(finish_process(backup), 0, "Backed up");
    put_numbered(writer, written++);
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(store);
    ASSERT_EXITS(RUN("geowake", "backup", copy), 1, "exists");
    cr_assert(count_numbered() == written);

    setenv("GEOWAKE_DATA", copy, 1);
    const long held = number_after(GEOWAKE("verify"), "t: ok,");
    cr_assert(held >= before && held < written);
    /* With Kafka, the copy goes on from the topic. */
    const long next = count_numbered();
    cr_assert(next == (on_kafka ? written : held));
    GEOWAKE("put", "t", "a", formatted("n=%ld", next));
    cr_assert(count_numbered() == next + 1);
    GEOWAKE("verify", "t");
}

Test(care, a_backup_of_nothing_fails_and_leaves_nothing)
{
    ASSERT_EXITS(RUN("geowake", "backup", scratch_path("copy")), 1, "nothing to back up");
    cr_assert(access(scratch_path("copy"), F_OK) != 0);
}

Test(care, the_history_answers_while_kafka_cannot_be_reached)
{
    use_new_store(true);
    gw_store *store = open_store(NULL);
    make_numbered_type(store, 10);
    gw_store_close(store);
    const char *last = word_after(GEOWAKE("status", "t"), "newest record:");

    /* The broker speaks no TLS, so this cuts one client off and leaves the other tests be. */
    setenv("GEOWAKE_KAFKA_CONFIG", scratch_file("tls.properties", "security.protocol=ssl\n"), 1);
    setenv("GEOWAKE_TIMEOUT", "300ms", 1);
    ASSERT_TEXT(ASSERT_EXITS(RUN("geowake", "query", "t", "--at", last, "--count"), 0,
                             "this machine's history"),
                "7\n");
    ASSERT_TEXT(GEOWAKE("history", "t", "--to", last, "--count"), "10\n");
    ASSERT_TEXT(GEOWAKE("track", "t", "a", "--to", last, "--count"), "2\n");
    cr_assert(occurrences(GEOWAKE("listen", "t", "--from", "-1h", "--to", last), "CHANGED") == 10);
    ASSERT_TEXT(GEOWAKE("verify", "t"), "t: ok, 10 records checked\n");
    ASSERT_HOLDS(GEOWAKE("describe", "t"), "n:Long");
    const char *until = word_after(GEOWAKE("status", "t"), "Kafka unread after:");
    ASSERT_EXITS(RUN("geowake", "query", "t"), 1, until);
    ASSERT_EXITS(RUN("geowake", "history", "t"), 1, until);
}
