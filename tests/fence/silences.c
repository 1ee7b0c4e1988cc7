/* What fences make of the gaps between fixes, and what exits and alerts tell. */
#include "fence/world.h"
#include "leg/cadence.h"

TestSuite(silences, .fini = close_world);

#define WEST -0.01, 0.005

enum { MINUTE_MS = 60000, HOUR = 3600 };

static const char *past(gw_fence_options options)
{
    return past_events(options, NULL);
}

Test(silences, nothing_is_crossed_during_one)
{
    open_usual_world((gw_fence_rules){0});
    put_zone("W", "LINESTRING (0.011 -1, 0.011 1)");
    fix("a", 0, WEST);
    fix("a", 60, WEST);
    fix("a", 60 + 83 * 60, OUT);
    ASSERT_NEWS("");
    ASSERT_TEXT(past((gw_fence_options){.max_gap_ms = 83 * MINUTE_MS}),
                "cross a F 1720-3380; cross a W 3546 left-to-right; ");
    fix("a", 5100, WEST);
    ASSERT_NEWS("cross a W 5058 right-to-left; cross a F 5060-5080; ");
    ASSERT_TEXT(past((gw_fence_options){.max_gap_ms = 59999}), "");
    fix("a", 20000, IN);
    ASSERT_NEWS("enter a F 20000; ");
}

Test(silences, a_crossing_that_is_held_can_be_undone_during_one)
{
    open_usual_world((gw_fence_rules){.margin_m = 50});
    put_zone("W", "LINESTRING (1 0, 1 2)");
    for (const char *const *id = (const char *const[]){"back", "on", NULL}; *id; id++) {
        fix(*id, 0, 0.9999, 1);
        fix(*id, 10, 1.0001, 1);
        fix(*id, 5000, **id == 'b' ? 0.9 : 1.1, 1);
    }
    ASSERT_NEWS("cross on W 5 left-to-right; ");
}

Test(silences, a_dwell_waits_until_the_feature_is_heard_again)
{
    const gw_fence_rules rules = {.dwell_ms = 30 * MINUTE_MS};
    open_usual_world(rules);
    for (const char *id = "abc"; *id; id++)
        fix((char[]){*id, 0}, 0, IN);
    fix("a", HOUR, IN);
    fix("b", HOUR, OUT);
    ASSERT_NEWS("enter a F 0; enter b F 0; enter c F 0; dwell a F 1800; exit b F 3600; ");
    cr_assert_eq(live.last.duration_ms, 60 * MINUTE_MS);
    assert_history_agrees(rules);
    const int64_t from_ms = epoch_ms + 60 * MINUTE_MS;
    ASSERT_TEXT(past((gw_fence_options){.rules = rules, .from_ms = &from_ms}),
                "dwell a F 1800; exit b F 3600; ");
    ASSERT_HOLDS(past((gw_fence_options){.rules = rules, .max_gap_ms = 30 * MINUTE_MS}), "dwell c");
}

Test(silences, one_is_an_event_that_ends_no_visit)
{
    const gw_fence_options options = {.name = "one", .silences = true, .max_gap_ms = 100};
    open_world((gw_type_options){.time_attribute = "dtg"}, (gw_type_options){0});
    put_zone("F", BOX);
    fix("a", 0, IN);
    start_live(options);
    while (live.last.kind != GW_FENCE_SILENCE)
        next_news();
    cr_assert(live.last.time_ms == epoch_ms && live.last.detected_ms == epoch_ms + 101);
    cr_assert(!live.last.fence && live.last.position.x == 0.005);
    stop_run(&live);
    start_live(options);
    ASSERT_NEWS("");
    fix("a", 60, OUT);
    ASSERT_HOLDS(news_of(&live), "exit a F 60; ");
    ASSERT_TEXT(past((gw_fence_options){.silences = true, .max_gap_ms = 100}),
                "enter a F 0; silence a - 0; exit a F 60; silence a - 60; ");
}

Test(silences, a_visit_that_began_before_the_run_has_no_duration)
{
    open_world((gw_type_options){.time_attribute = "dtg"}, (gw_type_options){0});
    put_zone("F", BOX);
    fix("a", 0, IN);
    start_live((gw_fence_options){.name = "one"});
    ASSERT_NEWS("enter a F 0 started; ");
    stop_run(&live);
    start_live((gw_fence_options){.name = "one"});
    fix("a", 60, OUT);
    ASSERT_NEWS("exit a F 60; ");
    cr_assert_eq(live.last.duration_ms, -1);
}

/* The feature changes its pace now and then, and each leg would cross the fence. */
Test(silences, they_follow_the_cadence_through_restarts_and_spans)
{
    static const int64_t paces_ms[] = {20000, 170000, 400000, 3600000, 40000000};
    const gw_fence_options options = {.name = "one"};
    open_world((gw_type_options){.time_attribute = "dtg"}, (gw_type_options){0});
    put_zone("F", BOX);
    start_live(options);
    fix("a", 0, WEST);
    uint64_t seed = 3;
    gw_cadence cadence = {0};
    int64_t time_ms = 0, pace_ms = 0;
    int silences = 0;
    for (int i = 0; i < 80; i++) {
        if (i % 8 == 0) pace_ms = paces_ms[i / 8 % GW_COUNT_OF(paces_ms)];
        const int64_t interval_ms = pace_ms * (random_below(&seed, 3) ? 1 : 6);
        const bool is_silence = gw_is_silence(&cadence, 0, interval_ms);
        gw_cadence_add(&cadence, interval_ms);
        silences += is_silence;
        time_ms += interval_ms;
        fix("a", (double)time_ms / 1000, i % 2 ? -0.01 : 0.02, 0.005);
        cr_assert_eq(!*news_of(&live), is_silence, "leg %d", i);
        if (i % 7) continue;
        const int64_t from_ms = epoch_ms + time_ms;
        cr_assert_eq(!*past((gw_fence_options){.from_ms = &from_ms}), is_silence, "leg %d", i);
        stop_run(&live);
        start_live(options);
    }
    cr_assert(silences > 10 && silences < 60);
}
