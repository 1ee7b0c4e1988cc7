/* Small histories that other systems have got wrong. Each runs live, and then over the past. */
#include "fence/world.h"

#include <math.h>

TestSuite(cases, .fini = close_world);

static const gw_fence_rules PLAIN = {0};

TEST_ON_BOTH_LOGS(cases, a_cross_between_two_fixes_has_interpolated_times)
{
    open_usual_world(PLAIN);
    fix("a", 0, -0.01, 0.005);
    fix("a", 90, OUT);
    ASSERT_NEWS("cross a F 30-60; ");
    cr_assert_float_eq(live.last.position.x, 0, 1e-12);
    cr_assert_eq(live.last.detected_ms, epoch_ms + 90000);
    assert_history_agrees(PLAIN);
}

TEST_ON_BOTH_LOGS(cases, a_step_over_the_antimeridian_takes_the_short_way)
{
    open_usual_world(PLAIN);
    fix("a", 0, 179.99, 0.005);
    fix("a", 100, -179.99, 0.005);
    ASSERT_NEWS("");
    put_zone("D", "MULTIPOLYGON (((179.995 0, 180 0, 180 1, 179.995 1, 179.995 0)),"
                  " ((-180 0, -179.998 0, -179.998 1, -180 1, -180 0)))");
    put_wkt(zones, "C", "POINT (180 0.005)", "radius", "556.597m");
    fix("a", 200, 179.99, 0.005);
    ASSERT_NEWS("cross a C 125-175; cross a D 140-175; ");
    assert_history_agrees(PLAIN);
}

TEST_ON_BOTH_LOGS(cases, a_filter_chooses_the_features_of_a_fence)
{
    open_usual_world(PLAIN);
    put_wkt(zones, "F", BOX, "filter", "kind = 'ferry'");
    put_kind("a", "ferry", 0, -0.01, 0.005);
    put_kind("b", "tug", 0, -0.01, 0.005);
    put_kind("a", "ferry", 90, OUT);
    put_kind("b", "tug", 90, OUT);
    ASSERT_NEWS("cross a F 30-60; ");
    put_kind("b", "tug", 100, IN);
    put_kind("b", "ferry", 110, IN);
    put_kind("b", "tug", 120, IN);
    put_kind("b", "ferry", 130, OUT);
    ASSERT_NEWS("enter b F 110; exit b F 120 filtered; ");
    assert_history_agrees(PLAIN);
}

TEST_ON_BOTH_LOGS(cases, a_delete_and_a_clear_give_one_exit_each)
{
    open_usual_world(PLAIN);
    fix("a", 0, IN);
    fix("b", 0, OUT);
    remove_id(ship_writer, "a");
    remove_id(ship_writer, "b");
    ASSERT_NEWS("enter a F 0; exit a F now deleted; ");
    fix("a", 0, IN);
    fix("b", 0, OUT);
    remove_id(ship_writer, NULL);
    ASSERT_NEWS("enter a F 0; exit a F now cleared; ");
    fix("a", 0, IN);
    ASSERT_NEWS("enter a F 0; ");
    assert_history_agrees(PLAIN);
}

TEST_ON_BOTH_LOGS(cases, an_expiry_gives_one_exit_and_no_late_fix_undoes_it)
{
    open_world((gw_type_options){.time_attribute = "dtg", .expiry_ms = 300}, (gw_type_options){0});
    put_zone("F", BOX);
    start_live((gw_fence_options){0});
    fix("b", 10, OUT);
    fix("a", 10, IN);
    while (!strstr(all_events(&live), "expired"))
        next_news();
    cr_assert_eq(live.last.time_ms, epoch_ms + 10300);
    assert_history_agrees(PLAIN);
    ASSERT_TEXT(past_events((gw_fence_options){0}, NULL), "enter a F 10; exit a F 10.3 expired; ");
    fix("a", 9, IN);
    ASSERT_NEWS("");
}

TEST_ON_BOTH_LOGS(cases, editing_a_fence_does_not_wait_for_a_fix)
{
    open_usual_world(PLAIN);
    fix("a", 0, IN);
    ASSERT_NEWS("enter a F 0; ");
    put_zone("F", "POLYGON ((0 0, 0.002 0, 0.002 0.002, 0 0.002, 0 0))");
    ASSERT_NEWS("exit a F then fence-edited; ");
    put_zone("F", BOX);
    put_wkt(zones, "F", BOX, "name", "Harbour");
    ASSERT_NEWS("enter a F then fence-edited; ");
    remove_id(zone_writer, "F");
    ASSERT_NEWS("exit a F then fence-removed; ");
    assert_history_agrees(PLAIN);
    ASSERT_TEXT(past_events((gw_fence_options){0}, NULL), "");
}

TEST_ON_BOTH_LOGS(cases, a_hold_dates_the_enter_from_its_first_fix)
{
    const gw_fence_rules rules = {.hold_ms = 10000};
    open_usual_world(rules);
    fix("a", 0, OUT);
    fix("a", 1, IN);
    fix("a", 2, OUT);
    for (int t = 3; t <= 20; t++)
        fix("a", t, IN);
    ASSERT_NEWS("enter a F 3; ");
    cr_assert_eq(live.last.detected_ms, epoch_ms + 13000);
    fix("a", 21, OUT);
    fix("a", 22, IN);
    fix("a", 30, OUT);
    fix("a", 40, OUT);
    ASSERT_NEWS("exit a F 30; ");
    assert_history_agrees(rules);
    int64_t t_ms = epoch_ms + 12999;
    ASSERT_TEXT(past_events((gw_fence_options){.rules = rules, .to_ms = &t_ms}, NULL), "");
    t_ms++;
    ASSERT_TEXT(
        past_events((gw_fence_options){.rules = rules, .from_ms = &t_ms, .to_ms = &t_ms}, NULL),
        "enter a F 3; ");
}

TEST_ON_BOTH_LOGS(cases, a_late_fix_raises_nothing)
{
    epoch_ms = gw_now_ms() - 3600000;
    open_usual_world(PLAIN);
    fix("a", 10, IN);
    fix("a", 30, OUT);
    fix("a", 20, IN);
    fix("a", 50, OUT);
    fix("a", 40, IN);
    ASSERT_NEWS("enter a F 10; exit a F 30; ");
    cr_assert_eq(gw_fence_run_count(live.run).late, 2);
    assert_history_agrees(PLAIN);
    ASSERT_TEXT(past_events((gw_fence_options){.backfill_ms = &(int64_t){0}}, NULL),
                "enter a F 10; exit a F 30; enter a F 40; exit a F 50; ");
}

TEST_ON_BOTH_LOGS(cases, a_circle_is_measured_on_the_ellipsoid)
{
    open_usual_world(PLAIN);
    const char *centre = "POINT (-0.8838196 52.7563395)";
    put_wkt(zones, "200", centre, "radius", "200");
    put_wkt(zones, "125.3", centre, "radius", "125.3m");
    put_wkt(zones, "125.5", centre, "radius", "0.1255 km");
    fix("a", 0, -0.8856761, 52.7563759);
    ASSERT_NEWS("enter a 125.5 0; enter a 200 0; ");
}

TEST_ON_BOTH_LOGS(cases, time_alone_ends_a_hold_and_makes_a_dwell)
{
    const gw_fence_rules rules = {.hold_ms = 100, .dwell_ms = 300};
    open_usual_world(rules);
    fix("a", 0, IN);
    while (live.last.kind != GW_FENCE_DWELL)
        next_news();
    assert_history_agrees(rules);
    ASSERT_TEXT(past_events((gw_fence_options){.rules = rules}, NULL),
                "enter a F 0; dwell a F 0.3; ");
}

Test(cases, a_margin_keeps_jitter_inside)
{
    const gw_fence_rules rules = {.margin_m = 100, .dwell_ms = 60000};
    open_usual_world(rules);
    fix("a", 0, 0.0101, 0.005);
    fix("a", 10, 0.0099, 0.005);
    fix("a", 20, 0.01089, 0.005); /* 99 m outside. */
    fix("a", 30, 0.0099, 0.005);
    fix("a", 80, 0.0101, 0.005);
    fix("a", 90, 0.01091, 0.005);
    ASSERT_NEWS("enter a F 10; dwell a F 70; exit a F 90; ");
    assert_history_agrees(rules);
}

Test(cases, a_tripwire_tells_the_direction)
{
    open_usual_world(PLAIN);
    put_zone("W", "LINESTRING (1 0, 1 1, 1 2)");
    put_wkt(zones, "E", "LINESTRING (1 0, 1 2)", "direction", "Left-To-Right");
    fix("a", 0, 0.5, 1);
    fix("a", 10, 1.5, 1);
    ASSERT_NEWS("cross a E 5 left-to-right; cross a W 5 left-to-right; ");
    fix("a", 20, 1, 1.5);
    fix("a", 30, 1.5, 1.5);
    ASSERT_NEWS("");
    fix("a", 40, 1, 1.5);
    fix("a", 50, 0.5, 1.5);
    ASSERT_NEWS("cross a W 40 right-to-left; ");
    fix("a", 60, 1, 1.5);
    fix("a", 70, 0.5, 1.5);
    fix("a", 80, 0.5, 3);
    fix("a", 90, 1.5, 3);
    ASSERT_NEWS("");
    assert_history_agrees(PLAIN);
}

Test(cases, a_margin_keeps_jitter_off_a_tripwire)
{
    open_usual_world((gw_fence_rules){.margin_m = 50});
    put_zone("W", "LINESTRING (1 0, 1 2)");
    fix("a", 0, 0.99, 1);
    for (int t = 1; t <= 6; t++)
        fix("a", 10 * t, t % 2 ? 0.9999 : 1.0001, 1);
    ASSERT_NEWS("");
    fix("a", 70, 1.01, 1);
    ASSERT_NEWS("cross a W 55 left-to-right; ");
}

TEST_ON_BOTH_LOGS(cases, features_come_near_each_other)
{
    open_world((gw_type_options){.time_attribute = "dtg", .partitions = 3}, (gw_type_options){0});
    const gw_fence_rules rules = {.radius_m = 500};
    ASSERT_OK(try_run(&live, (gw_fence_options){.rules = rules, .follow = true}, true));
    /* The radius is 0.00449 degrees. */
    fix("a", 0, 179.999, 0);
    fix("b", 0, -179.991, 0);
    fix("b", 10, 179.999, 0);
    ASSERT_NEWS("");
    fix("a", 20, 179.999, 0);
    ASSERT_NEWS("enter b a 5.508; enter a b 5.508; ");
    remove_id(ship_writer, "b");
    ASSERT_NEWS("exit b a 10 deleted; exit a b 10 deleted; ");
    assert_history_agrees(rules);
}

Test(cases, a_fix_without_a_position_is_no_exit)
{
    open_usual_world(PLAIN);
    fix("b", 0, NAN, NAN);
    fix("a", 0, IN);
    fix("a", 10, NAN, NAN);
    fix("a", 20, IN);
    ASSERT_NEWS("enter a F 0; ");
}

Test(cases, lines_and_areas_move_too)
{
    open_usual_world(PLAIN);
    put_wkt(ships, "a", "LINESTRING (-1 0.005, 1 0.005)", "dtg", "2020-06-30T00:00:01Z");
    put_wkt(ships, "a", "POLYGON ((-1 -1, 1 -1, 1 1, -1 1, -1 -1))", "dtg", "2020-06-30T00:00:02Z");
    put_wkt(ships, "a", "LINESTRING (-1 0.5, 0.5 0.5, 0.5 -1)", "dtg", "2020-06-30T00:00:03Z");
    put_wkt(zones, "C", "POINT (0 0.501)", "radius", "200m");
    ASSERT_NEWS("enter a F 1; exit a F 3; enter a C then fence-edited; ");
}

Test(cases, fences_may_be_in_another_crs)
{
    open_world((gw_type_options){.time_attribute = "dtg"}, (gw_type_options){.crs = "EPSG:32631"});
    /* The zone's central meridian, 3 degrees east, is at x = 500,000. */
    put_zone("U", "POLYGON ((499000 0, 501000 0, 501000 2000, 499000 2000, 499000 0))");
    start_live((gw_fence_options){0});
    fix("far", 0, -177, 0.005);
    fix("a", 0, 3, 0.005);
    fix("a", 10, 3.02, 0.005);
    fix("a", 20, 2.98, 0.005);
    ASSERT_NEWS("enter a U 0; exit a U 10; cross a U 12.753-17.247; ");
    cr_assert_float_eq(live.last.position.x, 3.008987, 1e-6);
}

Test(cases, a_floor_plan_is_in_metres)
{
    open_world((gw_type_options){.time_attribute = "dtg", .crs = "local"},
               (gw_type_options){.crs = "local"});
    put_wkt(zones, "C", "POINT (250 40)", "radius", "5m");
    put_wkt(zones, "L", "LINESTRING (0 0, 0 100)", "radius", "10");
    start_live((gw_fence_options){0});
    fix("a", 0, -100, 43);
    fix("a", 400, 300, 43);
    fix("a", 410, 253, 44);
    ASSERT_NEWS("cross a L 90-110; cross a C 346-354; enter a C 410; ");
}

Test(cases, a_fence_may_have_its_own_rules)
{
    open_world((gw_type_options){.time_attribute = "dtg"},
               (gw_type_options){.spec = "HOLD:String,Dwell:Integer,*geom:Polygon"});
    put_wkt(zones, "H", BOX, "HOLD", "1m");
    put_wkt(zones, "D", BOX, "Dwell", "20");
    start_live((gw_fence_options){0});
    fix("a", 0, IN);
    fix("a", 30, OUT);
    ASSERT_NEWS("enter a D 0; dwell a D 20; exit a D 30; ");
}

Test(cases, a_fence_that_makes_no_sense_is_reported_and_holds_nothing)
{
    open_usual_world(PLAIN);
    fix("a", 0, IN);
    put_zone("P", "POINT (0.005 0.005)");
    put_wkt(zones, "R", BOX, "radius", "5 parsecs");
    put_wkt(zones, "Q", BOX, "filter", "knid = 'tug'");
    put_wkt(zones, "W", "LINESTRING (0 0, 1 1)", "direction", "up");
    put_wkt(zones, "F", BOX, "filter", "kind = ");
    ASSERT_NEWS("enter a F 0; exit a F then fence-edited; ");
    ASSERT_HOLDS(notices(), "fence P is not used: a point needs a radius");
    ASSERT_HOLDS(notices(), "fence R is not used: radius: ");
    ASSERT_HOLDS(notices(), "fence Q is not used: filter, column ");
    ASSERT_HOLDS(notices(), "fence W is not used: direction: expected left-to-right");
    ASSERT_HOLDS(notices(), "fence F is not used: filter, column ");
}

TEST_ON_BOTH_LOGS(cases, a_fence_that_expires_lets_its_features_out)
{
    open_world((gw_type_options){.time_attribute = "dtg"}, (gw_type_options){.expiry_ms = 300});
    start_live((gw_fence_options){0});
    fix("a", 0, IN);
    put_zone("F", BOX);
    while (live.last.kind != GW_FENCE_EXIT)
        next_news();
    cr_assert_eq(live.last.reason, GW_FENCE_REMOVED);
    assert_history_agrees(PLAIN);
}
