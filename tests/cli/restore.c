/* Recovering from mistakes and disasters. */
#include "cli/helpers.h"
#include "support/stores.h"

#include <stdlib.h>
#include <unistd.h>

static const char *stray_file(process verified)
{
    ASSERT_HOLDS(verified.err, "belongs to no type");
    return word_after(verified.err, "");
}

static void write_ships(void)
{
    GEOWAKE("create", "ships", "--spec", "n:Integer,*geom:Point", "--partitions", "3");
    GEOWAKE("put", "ships", "a", "POINT (1 1)", "n=1");
    GEOWAKE("alter", "ships", "--add", "flag:String");
    GEOWAKE("put", "ships", "a", "POINT (2 2)", "n=2", "flag=NL");
}

TEST_ON_BOTH_LOGS(restore, a_backups_file_alone_undoes_a_drop)
{
    write_ships();
    const char *past = GEOWAKE("history", "ships"), *present = GEOWAKE("query", "ships");
    const char *backup = scratch_path("backup");
    GEOWAKE("backup", backup);
    GEOWAKE("drop", "ships");
    if (!*store_brokers())
        cr_assert_eq(unlink(formatted("%s/embedded/%s.sqlite", backup, getenv("GEOWAKE_CATALOG"))),
                     0);
    const process verified = RUN("geowake", "verify", "--data", backup);
    ASSERT_EXITS(verified, 1, "nothing to verify");
    if (*store_brokers())
        ASSERT_EXITS(RUN("geowake", "restore", stray_file(verified)), 1,
                     "restore to the embedded log");

    use_new_store(false);
    GEOWAKE("restore", stray_file(verified));
    ASSERT_EXITS(RUN("geowake", "restore", stray_file(verified)), 1, "exists already");
    GEOWAKE("restore", stray_file(verified), "again");
    ASSERT_TEXT(GEOWAKE("history", "ships"), past);
    ASSERT_TEXT(GEOWAKE("query", "again"), present);
    GEOWAKE("alter", "ships", "--add", "more:Long");
    GEOWAKE("put", "ships", "b", "POINT (3 3)", "more=3");
    GEOWAKE("clear", "again");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count"), "2\n");
    ASSERT_TEXT(GEOWAKE("verify"), "again: ok, 5 records checked\nships: ok, 3 records checked\n");
}

Test(restore, needs_a_history_file)
{
    ASSERT_EXITS(RUN("geowake", "restore", scratch_path("none")), 1, "there is no file");
    ASSERT_EXITS(RUN("geowake", "restore", scratch_file("notes", "A file of another kind.\n")), 1,
                 "not a database");
    ASSERT_EXITS(RUN("geowake", "verify", "--data", scratch_path("typo")), 1, "nothing to verify");
}

Test(restore, a_shorter_retention_is_confirmed_and_keeps_the_last_version)
{
    write_ships();
    wait_past(gw_now_ms() + 2);
    ASSERT_EXITS(run_on_terminal(WORDS("geowake", "alter", "ships", "--retention", "1ms"), "n\n"),
                 1, "not altered");
    ASSERT_TEXT(GEOWAKE("history", "ships", "--count"), "2\n");
    ASSERT_EXITS(run_on_terminal(WORDS("geowake", "alter", "ships", "--retention", "1ms"), "y\n"),
                 0, "Altered");
    const char *track = ASSERT_EXITS(RUN("geowake", "track", "ships", "a"), 0, "are gone");
    cr_assert(strstr(track, "POINT (2 2)") && !strstr(track, "POINT (1 1)"), "%s", track);
}
