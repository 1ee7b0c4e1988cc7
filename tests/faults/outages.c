/* The broker stops, dies or stands still. */
#include "faults/broker.h"
#include "faults/checker.h"

#include "base/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Atomic bool *enough;

static void be_writer(int lane)
{
    gw_type *fleet = open_fleet(NULL);
    gw_writer *writer = NULL;
    CHILD_OK(gw_writer_open(fleet, &writer, &failure));
    for (; !*enough; gw_sleep_us(10000))
        CHILD_OK(write_round(fleet, writer, lane));
    CHILD_OK(gw_writer_close(writer, &failure));
    close_fleet(fleet);
}

static void await_writes(void)
{
    for (int lane = 0; lane < 2; lane++) {
        const int settled = ledger[lane].settled;
        AWAIT(ledger[lane].settled >= settled + 5 * ROUND);
    }
}

Test(broker, writers_and_a_view_ride_out_a_pause_a_restart_and_a_kill)
{
    own_broker();
    start_fleet(true, 0);
    setenv("GEOWAKE_TIMEOUT", "2m", 1);
    enough = shared_memory(sizeof *enough);
    const pid_t writers[] = {start_child(be_writer, 0), start_child(be_writer, 1)};
    gw_type *fleet = open_fleet(NULL);
    gw_view *live = open_live(fleet, NULL);

    await_writes();
    signal_broker(SIGSTOP);
    gw_sleep_us(1500000);
    signal_broker(SIGCONT);
    await_writes();
    stop_broker();
    AWAIT(strstr(notices(), "still trying"));
    start_broker();
    await_writes();
    signal_broker(SIGKILL);
    start_broker();
    await_writes();

    *enough = true;
    for (int i = 0; i < 2; i++)
        cr_assert_eq(finish_child(writers[i]), 0);
    ASSERT_SOUND(fault_in_view(fleet, live));
    ASSERT_SOUND(fault_in_history(fleet));
    gw_view_close(live);
    close_fleet(fleet);
}

static gw_type *open_impatient_fleet(void)
{
    setenv("GEOWAKE_TIMEOUT", "4s", 1);
    gw_type *fleet = open_fleet(NULL);
    unsetenv("GEOWAKE_TIMEOUT");
    return fleet;
}

Test(broker, a_write_that_times_out_in_a_pause_has_an_unknown_outcome)
{
    own_broker();
    start_fleet(true, 0);
    gw_type *fleet = open_fleet(NULL), *impatient = open_impatient_fleet();
    gw_view *live = open_live(fleet, NULL);
    gw_writer *writer = open_writer(impatient);
    ASSERT_OK(write_round(impatient, writer, 0));

    signal_broker(SIGSTOP);
    ASSERT_FAILS(write_round(impatient, writer, 0), GW_ERR_UNCERTAIN,
                 "the outcome is unknown: 100 record(s) may or may not be in the log");
    const gw_writer_counts counts = gw_writer_count(writer);
    cr_assert(counts.acknowledged == ROUND && counts.uncertain == ROUND && counts.failed == 0);
    signal_broker(SIGCONT);
    ASSERT_FAILS(gw_writer_close(writer, &failure), GW_ERR_UNCERTAIN, "the outcome is unknown");

    /* The broker finds the request in its socket, so to call it failed would have been wrong. */
    AWAIT(gw_view_describe(live).records > ROUND);
    ASSERT_OK(write_rounds(fleet, 1, 3));
    ASSERT_SOUND(fault_in_view(fleet, live));
    ASSERT_SOUND(fault_in_history(fleet));
    gw_view_close(live);
    close_fleet(impatient);
    close_fleet(fleet);
}

Test(broker, records_that_were_held_back_in_a_pause_are_counted_as_failed)
{
    enum { COUNT = 5000 };
    own_broker();
    start_fleet(true, 0);
    gw_type *fleet = open_impatient_fleet();
    gw_writer *writer = open_writer(fleet);
    signal_broker(SIGSTOP);
    for (int i = 0; i < COUNT; i++)
        ASSERT_OK(gw_writer_delete(writer, "a", &failure));
    const gw_status status = gw_writer_flush(writer, &failure);
    signal_broker(SIGCONT);
    ASSERT_FAILS(status, GW_ERR_UNCERTAIN, "1024 record(s) may or may not be in the log");
    const gw_writer_counts counts = gw_writer_count(writer);
    cr_assert(counts.taken == COUNT && counts.uncertain + counts.failed == COUNT);
    gw_writer_close(writer, NULL);
    close_fleet(fleet);
}

static void hold_back(const gw_feature *before, const gw_feature *after, void *is_holding)
{
    (void)before, (void)after;
    *(_Atomic int *)is_holding |= 1;
    while (*(_Atomic int *)is_holding == 1)
        gw_sleep_us(1000);
}

/* A record that follows a silence makes the view ask the broker whether the topic is the same. */
Test(broker, a_view_outlasts_a_request_that_fails)
{
    own_broker();
    start_fleet(true, 0);
    gw_type *fleet = open_fleet(NULL), *impatient = open_impatient_fleet();
    _Atomic int is_holding = 0;
    const gw_listener listener = {.changed = hold_back, .ctx = (void *)&is_holding};
    gw_view *live = open_live(impatient, &(gw_live_options){.listener = &listener});
    ASSERT_OK(write_rounds(fleet, 0, 1));
    AWAIT(atomic_load(&is_holding));
    gw_sleep_us(300000);
    ASSERT_OK(write_rounds(fleet, 0, 1));
    gw_sleep_us(1000000); /* The view's client fetches them meanwhile. */

    signal_broker(SIGSTOP);
    is_holding = 2;
    AWAIT(strstr(notices(), "still trying"));
    signal_broker(SIGCONT);
    AWAIT((int64_t)gw_view_describe(live).records == records_written());
    ASSERT_SOUND(fault_in_view(fleet, live));
    ASSERT_SOUND(fault_in_history(fleet));
    gw_view_close(live);
    close_fleet(impatient);
    close_fleet(fleet);
}

Test(broker, the_history_answers_while_the_broker_is_down)
{
    own_broker();
    start_fleet(true, 0);
    gw_type *fleet = open_impatient_fleet();
    ASSERT_OK(write_rounds(fleet, 0, 5));
    const int64_t then_ms = gw_now_ms();
    wait_past(then_ms);
    ASSERT_OK(write_rounds(fleet, 0, 5));
    const char *then = replayed(fleet, NULL, &then_ms);
    cr_assert(*then);
    gw_view *live = open_live(fleet, NULL), *present = NULL;
    const char *last = state_of(live, NULL);

    stop_broker();
    cr_assert_str_eq(state_of(live, NULL), last);
    ASSERT_FAILS(gw_view_sync(live, &failure), GW_ERR_UNAVAILABLE, "Kafka at");
    gw_type *newcomer = open_impatient_fleet();
    cr_assert_str_eq(replayed(newcomer, NULL, &then_ms), then);
    cr_assert(strstr(notices(), "answering from this machine's history"));
    ASSERT_FAILS(gw_view_open_replay(newcomer, NULL, &present, &failure), GW_ERR_UNAVAILABLE,
                 "this machine's history answers for times until");
    ASSERT_OK(gw_type_verify(newcomer, NULL, NULL, NULL, &failure));

    start_broker();
    gw_type *patient = open_fleet(NULL);
    AWAIT(gw_view_sync(live, NULL) == GW_OK);
    ASSERT_OK(write_rounds(patient, 0, 1));
    AWAIT((int64_t)gw_view_describe(live).records == records_written());
    ASSERT_SOUND(fault_in_view(patient, live));
    ASSERT_SOUND(fault_in_history(newcomer));
    gw_view_close(live);
    close_fleet(patient);
    close_fleet(newcomer);
    close_fleet(fleet);
}
