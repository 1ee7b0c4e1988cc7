/* The checker finds each kind of fault that is planted for it. */
#include "faults/checker.h"

#include "store/store.h"

static gw_type *fleet;
static gw_writer *writer;

static void start(void)
{
    start_fleet(false, 0);
    fleet = open_fleet(NULL);
    writer = open_writer(fleet);
    for (int i = 0; i < 10; i++)
        ASSERT_OK(write_round(fleet, writer, 0));
    ASSERT_OK(tidy(fleet));
    ASSERT_SOUND(fault_in_store(NULL));
}

static void finish(void)
{
    gw_writer_close(writer, NULL);
    close_fleet(fleet);
}

TestSuite(planted, .init = start, .fini = finish);

/* Writes up to the next line of that kind, and enters it as stored without writing it. */
static int withhold(bool is_delete)
{
    for (;;) {
        const int number = enter_line(0);
        ledger->lines[number].fate = STORED;
        if (ledger->lines[number].is_delete == is_delete) return number;
        ASSERT_OK(write_line(writer, 0, number));
    }
}

static void expect_fault(const char *words)
{
    ASSERT_OK(gw_writer_flush(writer, &failure));
    for (int i = 0; i < 2; i++)
        ASSERT_OK(write_round(fleet, writer, 0));
    const char *fault = fault_in_store(NULL);
    cr_assert(fault && strstr(fault, words), "found \"%s\", not \"%s\"", fault ? fault : "", words);
}

Test(planted, a_lost_change)
{
    expect_fault(formatted("record %d of lane 0 is lost", withhold(false)));
}

Test(planted, a_lost_delete)
{
    withhold(true);
    expect_fault("a delete before");
}

Test(planted, a_doubled_change)
{
    const int number = withhold(false);
    for (int i = 0; i < 2; i++)
        ASSERT_OK(write_line(writer, 0, number));
    expect_fault(formatted("record %d of lane 0 is doubled", number));
}

Test(planted, a_doubled_delete)
{
    const int number = withhold(true);
    for (int i = 0; i < 2; i++)
        ASSERT_OK(write_line(writer, 0, number));
    expect_fault("is doubled");
}

Test(planted, changes_out_of_order)
{
    const int number = withhold(false);
    for (int i = 0; i < IDS / 2; i++)
        ASSERT_OK(write_line(writer, 0, enter_line(0)));
    ASSERT_OK(write_line(writer, 0, number));
    expect_fault("out of order");
}

Test(planted, a_refused_change_that_is_stored)
{
    const int number = withhold(false);
    ledger->lines[number].fate = REFUSED;
    ASSERT_OK(write_line(writer, 0, number));
    expect_fault("was refused, yet is stored");
}

Test(planted, a_file_that_fails_verification)
{
    gw_db *db = NULL;
    ASSERT_OK(gw_history_connect(&fleet->history, &db, &failure));
    gw_db_begin_write(db);
    gw_db_set_fact(db, "fingerprint", 1);
    ASSERT_OK(gw_history_end(&fleet->history, db, GW_OK, &failure));
    expect_fault("is damaged");
}

Test(planted, a_view_that_stands_still)
{
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_replay(fleet, NULL, &view, &failure));
    ASSERT_SOUND(fault_in_view(fleet, view));
    ASSERT_OK(write_round(fleet, writer, 0));
    cr_assert(fault_in_view(fleet, view));
    gw_view_close(view);
}
