/* A run over a short span looks back for each feature, and gives what a run over everything does.
 */
#include "fence/world.h"

#include <math.h>
#include <stdlib.h>

TestSuite(lookback, .fini = close_world);

enum { SHIPS = 12, HOURS = 60, HOUR_MS = 3600000, SPANS = 16 };

/* Each has a pace of its own, lies still for hours, and is silent for hours. */
static void sail(uint64_t *seed, int ship)
{
    const char *id = formatted("%d", ship);
    const double step_s = (double[]){150, 400, 1300, 4000}[ship % 4];
    double x = random_between(seed, 0, 0.03), y = random_between(seed, 0, 0.03), reach = 0;
    for (double s = random_between(seed, 0, 20 * 3600); s < HOURS * 3600;) {
        const uint64_t choice = random_below(seed, 200);
        if (choice < 14) reach = (double[]){0, 0, 0.001, 0.008}[choice % 4];
        x = fmin(0.03, fmax(0, x + random_between(seed, -reach, reach)));
        y = fmin(0.03, fmax(0, y + random_between(seed, -reach, reach)));
        const gw_value values[] = {gw_string_value(choice % 50 ? "tug" : "ferry"),
                                   gw_time_value(epoch_ms + (int64_t)s * 1000),
                                   choice % 40 == 39 ? (gw_value){0} : gw_point_value(x, y)};
        ASSERT_OK(gw_writer_put(ship_writer, id, values, 3, &failure));
        s += step_s * random_between(seed, 0.5, 1.5) +
             (choice > 196 ? random_between(seed, 0, 40000) : 0);
    }
}

static const char *detected_between(const char *lines, int64_t from_ms, int64_t to_ms)
{
    GW_SCOPED(gw_buffer_free) gw_buffer kept = {0};
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        const char *field = lines;
        for (int i = 0; i < 8; i++)
            field = strchr(field, ' ') + 1;
        const int64_t detected_ms = strtoll(field, NULL, 10);
        if (detected_ms >= from_ms && detected_ms <= to_ms)
            gw_buffer_add(&kept, lines, (size_t)(end - lines) + 1);
    }
    return formatted("%s", gw_buffer_string(&kept));
}

/* Gives how many fixes it has read. */
static uint64_t run_over(gw_fence_options options, const char **events)
{
    ASSERT_OK(try_run(&live, options, false));
    gw_buffer_clear(&live.whole);
    news_of(&live);
    *events = all_events(&live);
    const uint64_t fixes = gw_fence_run_count(live.run).fixes;
    stop_run(&live);
    return fixes;
}

static void compare_spans(uint64_t seed, gw_fence_options options, int64_t expiry_ms)
{
    set_context(formatted("seed %d", (int)seed));
    open_world((gw_type_options){.time_attribute = "dtg", .partitions = 2, .expiry_ms = expiry_ms},
               (gw_type_options){0});
    set_slab_size(ships, 500);
    put_zone("F", "POLYGON ((0 0, 0.03 0, 0 0.03, 0 0))");
    put_wkt(zones, "C", "POINT (0.02 0.02)", "radius", "700m");
    put_zone("W", "LINESTRING (0.01 -1, 0.015 0.015, 0.01 1)");
    if (seed % 2) put_wkt(zones, "T", BOX, "filter", "kind = 'tug'");
    const bool hides = seed % 5 == 0;
    for (int ship = 0; ship < SHIPS; ship++)
        sail(&seed, ship);
    for (int ship = 0; ship < SHIPS; ship += 2)
        remove_id(ship_writer, formatted("%d", ship));
    index_history(ships);
    if (hides)
        ASSERT_OK(gw_type_create_layer(
            ships, &(gw_layer_options){.name = "tugs", .filter = "kind = 'tug'"}, &ships,
            &failure));

    const char *whole, *part;
    const uint64_t all_fixes = run_over(options, &whole);
    ASSERT_HOLDS(whole, "exit");
    uint64_t fixes = 0;
    for (int i = 0; i < SPANS; i++) {
        const bool is_last = i == SPANS - 1;
        const int64_t from_ms =
            epoch_ms + (is_last ? (int64_t)HOURS * HOUR_MS
                                : (int64_t)random_below(&seed, (uint64_t)(HOURS + 4) * HOUR_MS));
        const int64_t to_ms =
            is_last ? INT64_MAX : from_ms + (int64_t)random_below(&seed, (uint64_t)2 * HOUR_MS);
        options.from_ms = &from_ms;
        options.to_ms = is_last ? NULL : &to_ms;
        fixes += run_over(options, &part);
        ASSERT_TEXT(part, detected_between(whole, from_ms, to_ms));
    }
    /* To read each span's whole past would come to half. */
    cr_assert_lt(fixes, all_fixes * SPANS / 3);
}

Test(lookback, plain)
{
    compare_spans(2, (gw_fence_options){0}, 0);
}

Test(lookback, with_holds_and_margins)
{
    compare_spans(4, (gw_fence_options){.rules = {.hold_ms = 900000, .margin_m = 300}}, 0);
}

Test(lookback, with_dwells_and_silences)
{
    compare_spans(3, (gw_fence_options){.rules.dwell_ms = 5000000, .silences = true}, 0);
}

Test(lookback, with_every_rule_a_fixed_gap_and_an_expiry)
{
    const gw_fence_options options = {.rules = {3000000, 2000000, .margin_m = 200},
                                      .max_gap_ms = 3000000};
    compare_spans(6, options, 20000000);
}

Test(lookback, in_a_layer_that_hides_versions)
{
    compare_spans(5, (gw_fence_options){.rules = {.dwell_ms = 9000000, .margin_m = 100}}, 0);
}
