/* Seeded histories of fixes, late fixes, removals and fence edits. */
#include "fence/world.h"

TestSuite(random, .fini = close_world);

enum { SHIPS = 6, ZONES = 4, STEPS = 250 };

static void put_random_zone(uint64_t *seed)
{
    const char *id = formatted("%d", (int)random_below(seed, ZONES));
    const double x = random_between(seed, 0, 0.02), y = random_between(seed, 0, 0.02);
    const char *triangle =
        formatted("POLYGON ((%f %f, %f %f, %f %f, %f %f))", x, y, x + 0.02, y, x, y + 0.02, x, y);
    switch (random_below(seed, 6)) {
    case 0: put_wkt(zones, id, formatted("POINT (%f %f)", x, y), "radius", "900m"); break;
    case 1: put_zone(id, formatted("LINESTRING (%f 0, 0.015 0.015, %f 0.03)", x, y)); break;
    case 2: put_wkt(zones, id, triangle, "filter", "kind = 'tug'"); break;
    case 3: remove_id(zone_writer, id); break;
    default: put_zone(id, triangle);
    }
}

static void act(uint64_t *seed, int step)
{
    const char *id = formatted("%d", (int)random_below(seed, SHIPS));
    const uint64_t choice = random_below(seed, 100);
    const double seconds = step * 100 - (choice % 8 ? 0 : (double)random_below(seed, 2000));
    const double x = random_between(seed, 0, 0.03), y = random_between(seed, 0, 0.03);
    if (choice < 12)
        put_random_zone(seed);
    else if (choice < 16)
        remove_id(ship_writer, choice == 12 ? NULL : id);
    else
        put_kind(id, choice % 5 ? "tug" : "ferry", seconds, x, y);
}

/* Reads the live run's events in the order in which they came. */
static void assert_visits_are_whole(void)
{
    bool inside[SHIPS][SHIPS] = {0};
    int enters = 0;
    for (const char *line = gw_buffer_string(&live.whole); *line; line = strchr(line, '\n') + 1) {
        bool *is_in = &inside[line[0] - '0'][line[2] - '0'];
        const bool is_enter = strncmp(line + 4, "enter", 5) == 0;
        const bool is_exit = strncmp(line + 4, "exit", 4) == 0;
        cr_assert_eq(*is_in, is_exit || strncmp(line + 4, "dwell", 5) == 0, "%.80s", line);
        *is_in ^= is_enter || is_exit;
        enters += is_enter;
    }
    cr_assert_gt(enters, 5);
    cr_assert_arr_eq(inside, ((bool[SHIPS][SHIPS]){0}), sizeof inside);
}

/* No hold or dwell can run out by the clock while the test runs. */
static void try_history(uint64_t seed, gw_fence_rules rules)
{
    set_context(formatted("seed %d", (int)seed));
    const bool is_proximity = rules.radius_m > 0;
    const gw_fence_options options = {.rules = rules, .follow = true, .name = "random"};
    epoch_ms = gw_now_ms() - STEPS * 100000;
    open_world((gw_type_options){.time_attribute = "dtg", .partitions = 3},
               (gw_type_options){.partitions = 2});
    set_slab_size(ships, 40);
    ASSERT_OK(try_run(&live, options, is_proximity));
    for (int step = 0; step < STEPS; step++) {
        act(&seed, step);
        const uint64_t choice = random_below(&seed, 60);
        if (choice < 10) ASSERT_OK(gw_fence_run_poll(live.run, 0, &(bool){false}, &failure));
        if (choice == 10) index_history(ships);
        if (choice > 1) continue;
        stop_run(&live);
        ASSERT_OK(try_run(&live, options, is_proximity));
    }
    remove_id(ship_writer, NULL);
    assert_history_agrees(rules);
    assert_visits_are_whole();
}

TEST_ON_BOTH_LOGS(random, plain)
{
    try_history(1, (gw_fence_rules){0});
}

TEST_ON_BOTH_LOGS(random, with_a_margin_and_a_dwell)
{
    try_history(2, (gw_fence_rules){.margin_m = 200, .dwell_ms = 750000});
}

TEST_ON_BOTH_LOGS(random, with_a_hold)
{
    try_history(3, (gw_fence_rules){.hold_ms = 350000, .dwell_ms = 950000});
}

TEST_ON_BOTH_LOGS(random, proximity)
{
    try_history(4, (gw_fence_rules){.radius_m = 1200, .margin_m = 100, .hold_ms = 150000});
}

Test(random, spans_add_up_to_the_whole)
{
    uint64_t seed = 5;
    open_world((gw_type_options){.time_attribute = "dtg", .partitions = 2}, (gw_type_options){0});
    set_slab_size(ships, 30);
    put_zone("F", "POLYGON ((0 0, 0.02 0, 0 0.02, 0 0))");
    for (int i = 0; i < STEPS; i++) {
        const double hours = random_between(&seed, 0, 200), x = random_between(&seed, -0.01, 0.02);
        fix(i % 2 ? "a" : "d", hours * 3600, x, random_between(&seed, 0, 0.02));
    }
    index_history(ships);
    gw_fence_options options = {.rules = {.hold_ms = 1800000, .dwell_ms = 7200000},
                                .silences = true};
    const char *whole, *part;
    past_events(options, &whole);
    ASSERT_HOLDS(whole, "dwell");
    for (int64_t from_ms = epoch_ms, to_ms; from_ms < epoch_ms + 210 * 3600000;
         from_ms = to_ms + 1) {
        to_ms = from_ms + (int64_t)random_below(&seed, 40 * 3600000);
        options.from_ms = &from_ms;
        options.to_ms = &to_ms;
        past_events(options, &part);
        gw_buffer_add_string(&live.whole, part);
    }
    ASSERT_TEXT(all_events(&live), whole);
}
