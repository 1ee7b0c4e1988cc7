/* The order in which a run takes the past, and the clock by which it dates edits. */
#include "fence/world.h"

TestSuite(order, .fini = close_world);

enum { HOUR_MS = 3600000 };

static void open_plain_world(int64_t expiry_ms)
{
    open_world((gw_type_options){.time_attribute = "dtg", .partitions = 3, .expiry_ms = expiry_ms},
               (gw_type_options){0});
    put_zone("F", BOX);
}

Test(order, neither_the_age_nor_the_order_of_a_file_matters)
{
    for (int hours = 3; hours <= 48; hours += 45) {
        epoch_ms = gw_now_ms() - hours * HOUR_MS;
        open_plain_world(0);
        for (int t = 4; t >= 0; t--)
            fix("a", t, t % 2 ? 0.02 : 0.005, 0.005);
        ASSERT_TEXT(past_events((gw_fence_options){0}, NULL),
                    "enter a F 0; exit a F 1; enter a F 2; exit a F 3; enter a F 4; ");
        ASSERT_TEXT(past_events((gw_fence_options){.as_arrived = true}, NULL), "enter a F 4; ");
        ASSERT_OK(gw_type_drop(ships, &failure));
        ASSERT_OK(gw_type_drop(zones, &failure));
        close_world();
    }
}

TEST_ON_BOTH_LOGS(order, a_removal_spares_what_was_written_after_it)
{
    open_plain_world(0);
    fix("a", 0, IN);
    fix("b", 1, IN);
    remove_id(ship_writer, "a");
    fix("a", 2, IN);
    ASSERT_TEXT(past_events((gw_fence_options){0}, NULL), "enter a F 0; enter b F 1; ");
    remove_id(ship_writer, NULL);
    fix("a", 3, IN);
    ASSERT_TEXT(past_events((gw_fence_options){0}, NULL),
                "enter a F 0; enter b F 1; exit b F now cleared; ");
}

TEST_ON_BOTH_LOGS(order, an_edit_is_dated_by_the_clock_of_a_recording)
{
    open_plain_world(0);
    const int64_t began_ms = gw_now_ms();
    fix("a", 0, IN);
    start_live((gw_fence_options){.from_ms = &epoch_ms});
    ASSERT_NEWS("enter a F 0; ");
    remove_id(zone_writer, "F");
    ASSERT_NEWS("exit a F then fence-removed; ");
    const int64_t left_ms = live.last.time_ms;
    put_zone("F", BOX);
    ASSERT_NEWS("enter a F then fence-edited; ");
    const int64_t entered_ms = live.last.time_ms;
    cr_assert(epoch_ms < left_ms && left_ms < entered_ms);
    cr_assert_leq(entered_ms - epoch_ms, gw_now_ms() - began_ms);
    /* The recording plays more slowly than the clock. */
    fix("a", 0.001, OUT);
    news_of(&live);
    cr_assert(live.last.kind == GW_FENCE_EXIT && live.last.time_ms == entered_ms);
}

static void write_fleet(uint64_t seed)
{
    enum { SHIPS = 12, FIXES = 1500 };
    for (int i = 0; i < FIXES; i++) {
        const char *id = formatted("%d", (int)random_below(&seed, SHIPS));
        const uint64_t choice = random_below(&seed, 100);
        const double x = random_between(&seed, -0.01, 0.02), y = random_between(&seed, 0, 0.012);
        /* With so few times, some fixes correct others. */
        const gw_value values[] = {
            gw_string_value("tug"),
            gw_time_value(epoch_ms + (int64_t)random_below(&seed, 900) * 10000),
            choice < 3 ? (gw_value){0} : gw_point_value(x, y)};
        ASSERT_OK(choice == 99 ? gw_writer_delete(ship_writer, id, &failure)
                               : gw_writer_put(ship_writer, id, values, 3, &failure));
        if (i % 400 > 0) continue;
        settle_writer(ship_writer);
        index_history(ships);
    }
    settle_writer(ship_writer);
}

static void open_busy_world(int64_t expiry_ms, uint64_t seed)
{
    open_plain_world(expiry_ms);
    put_zone("W", "LINESTRING (0.012 -1, 0.012 1)");
    set_slab_size(ships, 30);
    write_fleet(seed);
}

/* A filter needs whole features, so the run then takes no tracks. */
Test(order, tracks_give_the_events_that_whole_features_do)
{
    const gw_fence_options options[] = {
        {0},
        {.rules = {.hold_ms = 25000, .dwell_ms = 65000, .margin_m = 100},
         .max_gap_ms = 150000,
         .silences = true}};
    const char *by_tracks[2], *whole;
    open_busy_world(200000, 1);
    past_events(options[0], &by_tracks[0]);
    past_events(options[1], &by_tracks[1]);
    ASSERT_HOLDS(by_tracks[1], "dwell");
    ASSERT_HOLDS(by_tracks[1], "expired");
    ASSERT_HOLDS(by_tracks[1], "silence");
    put_wkt(zones, "far", "POLYGON ((9 9, 10 9, 10 10, 9 9))", "filter", "kind = 'tug'");
    past_events(options[0], &whole);
    ASSERT_TEXT(by_tracks[0], whole);
    past_events(options[1], &whole);
    ASSERT_TEXT(by_tracks[1], whole);
}

static gw_status check_order(const gw_fence_event *event, void *last_ms, gw_error *err)
{
    (void)err;
    cr_assert_geq(event->detected_ms, *(int64_t *)last_ms);
    *(int64_t *)last_ms = event->detected_ms;
    return GW_OK;
}

Test(order, the_past_comes_in_the_order_in_which_it_was_detected)
{
    open_busy_world(0, 2);
    int64_t last_ms = 0;
    gw_fence_run *run = NULL;
    const gw_fence_options options = {
        zones, {.hold_ms = 25000}, .event = check_order, .ctx = &last_ms};
    ASSERT_OK(gw_fence_run_open(ships, &options, &run, &failure));
    for (bool done = false; !done;)
        ASSERT_OK(gw_fence_run_poll(run, 0, &done, &failure));
    cr_assert_gt(gw_fence_run_count(run).events, 100);
    ASSERT_OK(gw_fence_run_close(run, &failure));
}

Test(order, a_run_goes_on_within_its_backlog)
{
    gw_fence_options options = {.rules.margin_m = 100};
    open_busy_world(0, 3);
    const char *whole;
    options.from_ms = &epoch_ms;
    past_events(options, &whole);
    options.name = "stopped";
    int starts = 0;
    for (bool caught_up = false; !caught_up; starts++) {
        start_live(options);
        for (int i = 0; i < 1 + starts / 8 && !caught_up; i++)
            ASSERT_OK(gw_fence_run_poll(live.run, 0, &caught_up, &failure));
        stop_run(&live);
    }
    cr_assert_gt(starts, 2);
    ASSERT_TEXT(all_events(&live), whole);
}

static gw_status refuse(const gw_fence_event *event, void *ctx, gw_error *err)
{
    (void)event, (void)ctx;
    return gw_fail(err, GW_ERR_INVALID, "not wanted");
}

Test(order, a_failure_of_the_callback_ends_the_run_as_it_is)
{
    open_plain_world(0);
    fix("a", 0, IN);
    gw_fence_run *run = NULL;
    ASSERT_OK(
        gw_fence_run_open(ships, &(gw_fence_options){zones, .event = refuse}, &run, &failure));
    ASSERT_FAILS(gw_fence_run_poll(run, 0, &(bool){false}, &failure), GW_ERR_INVALID, "not wanted");
    ASSERT_FAILS(gw_fence_run_close(run, &failure), GW_ERR_INVALID, "not wanted");
}
