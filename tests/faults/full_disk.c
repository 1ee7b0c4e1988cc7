/* The disk fills up, and later has room again. */
#include "faults/broker.h"
#include "faults/checker.h"
#include "faults/disk.h"

#include "base/clock.h"

#include <signal.h>
#include <sys/resource.h>

static gw_type *fleet;

static void start(bool kafka)
{
    if (kafka) share_broker();
    use_test_disk((disk_options){0});
    start_fleet(kafka, 0);
    fleet = open_fleet(NULL);
}

static void finish(gw_view *live)
{
    ASSERT_SOUND(fault_in_view(fleet, live));
    ASSERT_SOUND(fault_in_history(fleet));
    gw_view_close(live);
    close_fleet(fleet);
}

Test(full_disk, a_writer_fails_clearly_and_the_next_goes_on)
{
    start(false);
    gw_view *live = open_live(fleet, NULL);
    uint64_t seed = 1;
    for (int turn = 0; turn < REPEATS(20, 5); turn++) {
        gw_writer *writer = open_writer(fleet);
        ASSERT_OK(write_round(fleet, writer, 0));
        leave_room((int64_t)random_below(&seed, 100));
        gw_status status;
        while ((status = write_round(fleet, writer, 0)) == GW_OK)
            continue;
        ASSERT_FAILS(status, GW_ERR_IO, ".sqlite: the disk is full");
        ASSERT_SOUND(fault_in_history(fleet));
        ASSERT_SOUND(fault_in_view(fleet, live));

        /* A later record must not overtake those that failed. */
        leave_room(AMPLE_ROOM);
        ASSERT_FAILS(write_round(fleet, writer, 0), GW_ERR_IO, "the disk is full");
        ASSERT_FAILS(gw_writer_close(writer, &failure), GW_ERR_IO, "the disk is full");
    }
    ASSERT_OK(write_rounds(fleet, 0, 1));
    finish(live);
}

Test(full_disk, indexing_may_run_out_of_room_at_any_write)
{
    start(false);
    gw_writer *writer = open_writer(fleet);
    int failures = 0;
    for (int64_t writes = 0; writes < 200; writes += 7) {
        for (int i = 0; i < 2; i++)
            ASSERT_OK(write_round(fleet, writer, 0));
        leave_room(writes);
        const gw_status status = tidy(fleet);
        if (status != GW_OK) ASSERT_FAILS(status, GW_ERR_IO, "the disk is full");
        failures += status != GW_OK;
        ASSERT_SOUND(fault_in_history(fleet));
        leave_room(AMPLE_ROOM);
    }
    cr_assert(failures > 1);
    ASSERT_OK(gw_writer_close(writer, &failure));
    ASSERT_OK(tidy(fleet));
    gw_type_info info;
    ASSERT_OK(gw_type_status(fleet, &info, &failure));
    cr_assert_eq(info.unindexed, 0);
    finish(open_live(fleet, NULL));
}

Test(full_disk, a_closed_store_still_opens_and_answers)
{
    start(false);
    ASSERT_OK(write_rounds(fleet, 0, 10));
    close_fleet(fleet);
    leave_room(0);
    ASSERT_SOUND(fault_in_store(NULL));
}

static void fail_a_sync_and_die(int unused)
{
    (void)unused;
    use_test_disk((disk_options){0});
    fleet = open_fleet(NULL);
    gw_writer *writer = NULL;
    CHILD_OK(gw_writer_open(fleet, &writer, &failure));
    CHILD_OK(write_round(fleet, writer, 0));
    fail_syncs(true);
    if (write_round(fleet, writer, 0) == GW_ERR_UNCERTAIN &&
        strstr(failure.message, "the outcome is unknown"))
        raise(SIGKILL);
}

/* The commit is whole in the write-ahead log, where recovery finds it. */
Test(full_disk, a_failed_sync_leaves_the_outcome_unknown)
{
    start_fleet(false, 0);
    const int status = finish_child(start_child(fail_a_sync_and_die, 0));
    ASSERT_SOUND(fault_in_store(NULL));
    cr_assert_eq(status, 128 + SIGKILL);
}

Test(full_disk, a_program_names_the_file_and_the_cause)
{
    GEOWAKE("create", "boats", "--spec", "name:String,*geom:Point");
    GEOWAKE("put", "boats", "a", "POINT (1 2)");
    struct rlimit usual;
    cr_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    cr_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max}) == 0);
    const process refused = START("geowake", "put", "boats", "b", "POINT (1 2)");
    cr_assert(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    ASSERT_EXITS(finish_process(refused), 1, ".sqlite: File too large");
    GEOWAKE("put", "boats", "c", "POINT (1 2)");
    cr_assert_str_eq(GEOWAKE("query", "boats", "--count"), "2\n");
    GEOWAKE("verify", "boats");
}

static int times_noticed(const char *words)
{
    int count = 0;
    for (const char *at = notices(); (at = strstr(at, words)); at++)
        count++;
    return count;
}

Test(broker, a_follower_goes_on_over_a_full_disk_and_then_fills_the_gap)
{
    start(true);
    gw_view *live = open_live(fleet, NULL);
    gw_writer *writer = open_writer(fleet);
    for (int turn = 1; turn <= 2; turn++) {
        leave_room(0);
        ASSERT_OK(write_round(fleet, writer, 0));
        AWAIT(times_noticed("the disk is full; the view goes on") == turn);
        ASSERT_OK(write_round(fleet, writer, 0));
        ASSERT_OK(gw_view_sync(live, &failure));
        cr_assert_eq((int64_t)gw_view_describe(live).records, records_written());
        cr_assert(offsets_held(fleet) <= records_written() - 2 * ROUND);

        /* The first time with records still coming, the second without. */
        leave_room(AMPLE_ROOM);
        AWAIT((turn == 2 || write_round(fleet, writer, 0) == GW_OK) &&
              times_noticed("the history has caught up") == turn);
        ASSERT_OK(write_round(fleet, writer, 0));
        AWAIT(offsets_held(fleet) == records_written());
        ASSERT_SOUND(fault_in_history(fleet));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    finish(live);
}

Test(broker, a_follower_starts_on_a_full_disk)
{
    start(true);
    ASSERT_OK(write_rounds(fleet, 0, 3));
    close_fleet(fleet);
    fleet = open_fleet("new machine");
    leave_room(0);
    gw_view *live = open_live(fleet, NULL);
    cr_assert_eq((int64_t)gw_view_describe(live).records, records_written());
    cr_assert_eq(times_noticed("the disk is full; the view goes on"), 1);
    leave_room(AMPLE_ROOM);
    AWAIT(offsets_held(fleet) == records_written());
    finish(live);
}

Test(broker, on_a_full_disk_the_history_answers_for_the_times_that_it_holds)
{
    start(true);
    ASSERT_OK(write_rounds(fleet, 0, 3));
    const int64_t then_ms = gw_now_ms();
    wait_past(then_ms);
    const char *then = replayed(fleet, NULL, &then_ms);
    ASSERT_OK(write_rounds(fleet, 0, 3));
    leave_room(0);
    cr_assert_str_eq(replayed(fleet, NULL, &then_ms), then);
    gw_view *present = NULL;
    ASSERT_FAILS(gw_view_open_replay(fleet, NULL, &present, &failure), GW_ERR_IO,
                 "the disk is full; this machine's history answers for times until");
    leave_room(AMPLE_ROOM);
    finish(open_live(fleet, NULL));
}
