#include "log/transaction.h"
#include "store/store.h"
#include "store/writer.h"
#include "support/stores.h"

#include <stdlib.h>

typedef struct {
    gw_transaction *transaction;
    gw_type *types[2];
    gw_writer *writers[2];
} job;

static const char *const NAMES[] = {"large", "small"};

static const char *writer_name(const char *ending)
{
    return formatted("%s-%s", getenv("GEOWAKE_CATALOG"), ending);
}

static job take_over(const char *ending)
{
    gw_store *store = open_store(NULL);
    job made = {0};
    ASSERT_OK(gw_transaction_new(store->log, &made.transaction, &failure));
    for (int i = 0; i < 2; i++) {
        const gw_type_options options = {.name = NAMES[i], .spec = "n:Integer", .partitions = 2};
        ASSERT_OK(gw_store_ensure_type(store, &options, &made.types[i], &failure));
        ASSERT_OK(gw_writer_open_in(made.types[i], made.transaction, &made.writers[i], &failure));
    }
    ASSERT_OK(gw_transaction_take_over(made.transaction, writer_name(ending), &failure));
    return made;
}

static void put_round(job *self, int round)
{
    const gw_value value = gw_integer_value(round);
    ASSERT_OK(gw_writer_put(self->writers[0], "a", &value, 1, &failure));
    ASSERT_OK(gw_writer_put(self->writers[0], "b", &value, 1, &failure));
    ASSERT_OK(gw_writer_put(self->writers[1], "c", &value, 1, &failure));
}

static void end(job *self)
{
    gw_store *store = self->types[0]->store;
    for (int i = 0; i < 2; i++)
        gw_writer_close(self->writers[i], NULL);
    gw_transaction_free(self->transaction);
    gw_store_close(store);
}

static void assert_versions(const char *large, const char *small)
{
    ASSERT_TEXT(GEOWAKE("history", "large", "--count"), large);
    ASSERT_TEXT(GEOWAKE("history", "small", "--count"), small);
}

TEST_ON_BOTH_LOGS(transaction, shows_only_what_was_committed)
{
    job first = take_over("a");
    put_round(&first, 1);
    ASSERT_OK(gw_transaction_commit(first.transaction, &failure));
    cr_assert(!gw_writer_is_holding(first.writers[0]));
    put_round(&first, 2);
    ASSERT_OK(gw_writer_flush(first.writers[0], &failure));
    cr_assert(gw_writer_is_holding(first.writers[0]));
    end(&first);
    assert_versions("2\n", "1\n");
}

TEST_ON_BOTH_LOGS(transaction, a_held_label_is_kept_by_the_next_version)
{
    setenv("GEOWAKE_AUTHS", "navy", 1);
    job only = take_over("a");
    ASSERT_OK(gw_writer_set_label(only.writers[0], "navy", &failure));
    put_round(&only, 1);
    ASSERT_OK(gw_writer_flush(only.writers[0], &failure));
    ASSERT_OK(gw_writer_set_label(only.writers[0], NULL, &failure));
    put_round(&only, 2);
    ASSERT_OK(gw_transaction_commit(only.transaction, &failure));
    end(&only);
    unsetenv("GEOWAKE_AUTHS");
    assert_versions("0\n", "2\n");
}

Test(transaction, a_writer_that_was_replaced_commits_nothing)
{
    use_new_store(true);
    job replaced = take_over("a"), other = take_over("b"), successor = take_over("a");
    ASSERT_OK(gw_transaction_fence(successor.transaction, writer_name("b"), &failure));
    job *const all[] = {&replaced, &other, &successor};
    for (int i = 0; i < 3; i++) {
        put_round(all[i], i);
        const gw_status status = gw_transaction_commit(all[i]->transaction, &failure);
        cr_assert(i == 2 ? status == GW_OK
                         : status == GW_ERR_UNAVAILABLE || status == GW_ERR_UNCERTAIN);
        end(all[i]);
    }
    assert_versions("2\n", "1\n");
}

Test(transaction, a_take_over_completes_a_commit_that_reached_one_file)
{
    use_new_store(false);
    job cut_off = take_over("a");
    const gw_file_path path =
        gw_log_file(cut_off.types[1]->store->log, gw_type_schema(cut_off.types[1])->topic);
    gw_db *db = NULL;
    ASSERT_OK(gw_db_open(&(gw_db_options){path.text, false, 60000, false}, &db, &failure));
    gw_db_begin_write(db);
    gw_db_run_plain(db, "CREATE TRIGGER jam BEFORE INSERT ON segments "
                        "BEGIN SELECT RAISE(FAIL, 'jammed'); END");
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    put_round(&cut_off, 1);
    cr_assert_neq(gw_transaction_commit(cut_off.transaction, &failure), GW_OK);
    end(&cut_off);
    assert_versions("2\n", "0\n");
    gw_db_begin_write(db);
    gw_db_run_plain(db, "DROP TRIGGER jam");
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    gw_db_close(db);

    for (int i = 0; i < 2; i++) {
        job next = take_over("a");
        end(&next);
        assert_versions("2\n", "1\n");
    }
}
