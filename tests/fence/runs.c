/* Starting, stopping and restarting runs, and what they may see. */
#include "fence/locator.h"
#include "fence/world.h"
#include "store/store.h"

#include <glob.h>

TestSuite(runs, .fini = close_world);

TEST_ON_BOTH_LOGS(runs, a_restart_loses_nothing_and_repeats_nothing)
{
    const gw_fence_options options = {.name = "one"};
    open_world((gw_type_options){.time_attribute = "dtg", .partitions = 2}, (gw_type_options){0});
    put_zone("F", BOX);
    fix("a", 0, OUT);
    fix("a", 1, IN);
    fix("b", 0, OUT);
    start_live(options);
    ASSERT_NEWS("enter a F 1 started; ");
    stop_run(&live);

    fix("b", 10, IN);
    remove_id(zone_writer, "F");
    fix("b", 20, OUT);
    put_zone("F", BOX);
    index_history(ships);
    start_live(options);
    cr_assert(gw_fence_run_count(live.run).resumed);
    ASSERT_NEWS("enter b F 10; exit b F then fence-removed; exit a F then fence-removed; "
                "enter a F then fence-edited; ");
    stop_run(&live);
    start_live(options);
    ASSERT_NEWS("");
    ASSERT_FAILS(try_run(&(listening){0}, (gw_fence_options){.name = "one", .follow = true}, false),
                 GW_ERR_EXISTS, "already going");
    stop_run(&live);
    start_live((gw_fence_options){.name = "one", .fresh = true});
    ASSERT_NEWS("enter a F 1 started; ");
}

TEST_ON_BOTH_LOGS(runs, the_past_runs_into_the_present)
{
    open_world((gw_type_options){.time_attribute = "dtg"}, (gw_type_options){0});
    fix("a", 30, IN);
    fix("a", 20, OUT);
    fix("a", 10, IN);
    put_zone("F", BOX);
    const int64_t from_ms = epoch_ms + 15000;
    start_live((gw_fence_options){.from_ms = &from_ms});
    ASSERT_NEWS("exit a F 20; enter a F 30; ");
    fix("a", 40, OUT);
    fix("b", 0, IN);
    ASSERT_NEWS("exit a F 40; enter b F 0; ");
}

static bool count_one(const gw_feature *feature, void *count)
{
    (void)feature;
    return ++*(int *)count;
}

static int count_versions(gw_store *seen_by, const char *name)
{
    int count = 0;
    ASSERT_OK(gw_type_history(open_type(seen_by, name), NULL, count_one, &count, &failure));
    return count;
}

TEST_ON_BOTH_LOGS(runs, a_type_gets_each_event_once)
{
    open_usual_world((gw_fence_rules){0});
    fix("a", 0, IN);
    fix("a", 10, OUT);
    past_events((gw_fence_options){.into = "visits"}, NULL);
    fix("a", 20, IN);
    past_events((gw_fence_options){.into = "visits"}, NULL);
    cr_assert_eq(count_versions(store, "visits"), 3);
    ASSERT_FAILS(try_run(&(listening){0}, (gw_fence_options){.into = "ships"}, false),
                 GW_ERR_EXISTS, "ships");
}

Test(runs, labels_hide_features_and_their_events)
{
    open_usual_world((gw_fence_rules){0});
    fix("a", 0, IN);
    ASSERT_OK(gw_writer_set_label(ship_writer, "navy", &failure));
    fix("a", 10, IN);
    fix("b", 10, IN);
    ASSERT_NEWS("enter a F 0; exit a F 10 filtered; ");

    gw_store *navy = NULL;
    gw_fence_run *run = NULL;
    ASSERT_OK(gw_store_open_for(store, "navy,night shift", &navy, &failure));
    const gw_fence_options options = {.fences = open_type(navy, "zones"), .into = "visits"};
    ASSERT_OK(gw_fence_run_open(open_type(navy, "ships"), &options, &run, &failure));
    for (bool done = false; !done;)
        ASSERT_OK(gw_fence_run_poll(run, 0, &done, &failure));
    ASSERT_OK(gw_fence_run_close(run, &failure));
    cr_assert_eq(count_versions(navy, "visits"), 2);
    cr_assert_eq(count_versions(store, "visits"), 0);
    gw_store_close(navy);
}

Test(runs, a_damaged_place_is_refused)
{
    open_world((gw_type_options){0}, (gw_type_options){0});
    start_live((gw_fence_options){.name = "one"});
    stop_run(&live);
    glob_t found;
    cr_assert_eq(
        glob(formatted("%s/embedded/jobs/*/*-????????????????", store->data.text), 0, NULL, &found),
        0);
    FILE *file = fopen(found.gl_pathv[0], "a");
    globfree(&found);
    cr_assert(file && fputc(0, file) == 0 && fclose(file) == 0);
    ASSERT_FAILS(try_run(&live, (gw_fence_options){.name = "one", .follow = true}, false),
                 GW_ERR_CORRUPT, "start the run fresh");
    start_live((gw_fence_options){.name = "one", .fresh = true});
}

TEST_ON_BOTH_LOGS(runs, dropping_the_fences_ends_the_run)
{
    open_usual_world((gw_fence_rules){0});
    ASSERT_NEWS("");
    ASSERT_OK(gw_type_drop(zones, &failure));
    ASSERT_FAILS(gw_fence_run_poll(live.run, 0, &(bool){false}, &failure), GW_ERR_NOT_FOUND,
                 "zones has been dropped");
}

Test(runs, bad_options_are_refused)
{
    open_world((gw_type_options){.crs = "local"}, (gw_type_options){0});
    const int64_t early = 1, late = 2;
    ASSERT_FAILS(try_run(&live, (gw_fence_options){0}, false), GW_ERR_INVALID, "local");
    ASSERT_FAILS(try_run(&live, (gw_fence_options){0}, true), GW_ERR_INVALID, "a radius");
    ASSERT_FAILS(try_run(&live, (gw_fence_options){.rules.hold_ms = -1}, false), GW_ERR_INVALID,
                 "negative");
    ASSERT_FAILS(try_run(&live,
                         (gw_fence_options){.rules.radius_m = 1, .from_ms = &late, .to_ms = &early},
                         true),
                 GW_ERR_INVALID, "ends before it begins");
    ASSERT_FAILS(try_run(&live,
                         (gw_fence_options){.rules.radius_m = 1, .follow = true, .to_ms = &late},
                         true),
                 GW_ERR_INVALID, "has no end");
}

/* Users keep ids, to tell an event that they have already had. */
Test(runs, ids_stay_the_same_in_every_release)
{
    open_usual_world((gw_fence_rules){0});
    fix("a", 0, IN);
    ASSERT_NEWS("enter a F 0; ");
    ASSERT_TEXT(live.last.id, "3c627b51412aa8e879d5114f8e0460ca");
}

Test(runs, a_locator_follows_the_fences)
{
    open_usual_world((gw_fence_rules){0});
    put_wkt(zones, "C", "POINT (0.005 0.005)", "radius", "10m");
    gw_locator *locator = NULL;
    const gw_zone_name *ids;
    size_t count;
    ASSERT_OK(gw_locator_open(zones, &gw_type_schema(ships)->crs, (gw_fence_reporter){0}, &locator,
                              &failure));
    ASSERT_OK(gw_locator_find(locator, (gw_point){IN}, NULL, &ids, &count, &failure));
    cr_assert(count == 2 && strcmp(ids[0].id, "C") == 0 && strcmp(ids[1].id, "F") == 0);
    remove_id(zone_writer, "C");
    for (bool changed = false; !changed; wait_past(gw_now_ms()))
        ASSERT_OK(gw_locator_refresh(locator, &changed, &failure));
    ASSERT_OK(gw_locator_find(locator, (gw_point){IN}, NULL, &ids, &count, &failure));
    cr_assert(count == 1 && strcmp(ids[0].id, "F") == 0);
    gw_locator_close(locator);
}
