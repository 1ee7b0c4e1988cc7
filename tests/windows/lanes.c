/* Distances and sessions, whose groups close their windows one by one. */
#include "rig.h"

#include "leg/tracker.h"
#include "pipeline/window/window.h"

#include <stdlib.h>

#define ON_A_PLANE "\"crs\":\"local\",\"position\":[\"x\",\"y\"],"
#define AGGREGATES "\"aggregates\":{\"n\":\"count\",\"m\":\"distance\"}"
#define MEASURED BY_TIME ON_A_PLANE AGGREGATES
#define BY_ID "\"key\":\"$id\","
#define HUNDREDS "\"assigner\":\"tumbling\",\"size\":100,"
#define SESSIONS "\"assigner\":\"session\",\"gap\":10,"
#define COUNTED BY_TIME "\"aggregates\":{\"n\":\"count\"}"

static const char *fix(rig *r, const char *id, int second, double x)
{
    return push_with(r, 0, id, second, formatted(",\"x\":%.17g,\"y\":0", x));
}

static void restore_from(rig *r, const gw_buffer *state)
{
    ASSERT_OK(r->window->restore(r->window, 0, gw_buffer_bytes(state), &failure));
}

static void restart(rig *r)
{
    gw_buffer state = {0};
    save_into(r, &state);
    restore_from(r, &state);
    gw_buffer_free(&state);
}

Test(distances, a_leg_is_split_among_the_windows_that_it_passes_through)
{
    rig r;
    start(&r, HUNDREDS BY_ID MEASURED, 1);
    fix(&r, "a", 70, 0);
    ASSERT_TEXT(fix(&r, "a", 310, 2400), "");
    ASSERT_TEXT(fix(&r, "a", 313, 2400), "a@100=1:300 a@200=0:1000 a@300=0:1000 ");
    ASSERT_TEXT(at_the_end(&r), "a@400=2:100 ");
    finish(&r);
}

Test(distances, a_segment_starts_after_a_silence_also_across_a_restart)
{
    static const char marked[] = ",\"x\":%d,\"y\":0,\"segment_start\":true";
    rig r;
    start(&r, HUNDREDS BY_ID MEASURED, 1);
    for (int i = 0; i < 4; i++)
        fix(&r, "a", 10 * i, 100 * i);
    fix(&r, "a", 40, 5000); /* It would be a spike, if a leg led back from it. */
    push_with(&r, 0, "a", 50, formatted(marked, 500));
    restart(&r);
    fix(&r, "a", 60, 600);
    push_with(&r, 0, "a", 70, formatted(marked, 700));
    fix(&r, "a", 70, 700); /* A correction, with no mark. */
    restart(&r);
    ASSERT_TEXT(at_the_end(&r), "a@100=9:5200 ");
    finish(&r);
}

Test(distances, a_silent_feature_holds_only_its_own_group_and_only_until_it_is_silent)
{
    rig r;
    start(&r, HUNDREDS BY_ID MEASURED, 1);
    fix(&r, "a", 0, 0);
    fix(&r, "a", 60, 600);
    fix(&r, "b", 90, 0);
    fix(&r, "b", 110, 20);
    ASSERT_TEXT(fix(&r, "c", 113, 0), "b@100=1:10 ");
    ASSERT_TEXT(fix(&r, "d", 962, 0), "");
    ASSERT_TEXT(fix(&r, "d", 963, 0), "a@100=2:600 ");
    fix(&r, "a", 1260, 1500);
    ASSERT_HOLDS(at_the_end(&r), "a@1300=1:0 ");
    cr_assert_eq(r.metres, 620);
    finish(&r);
}

Test(distances, max_gap_says_what_a_silence_is)
{
    rig r;
    start(&r, HUNDREDS "\"max_gap\":30," MEASURED, 1);
    fix(&r, "a", 0, 0);
    fix(&r, "a", 30, 5);
    fix(&r, "a", 61, 50);
    ASSERT_TEXT(fix(&r, "b", 102, 0), "all@100=3:5 ");
    finish(&r);
}

Test(distances, a_window_waits_to_learn_whether_a_fix_is_a_spike)
{
    const double ends[][3] = {{5000, 500, 600}, {5000, 5100, 5200}};
    const char *const results[] = {"all@100=4:350 all@200=3:250 ",
                                   "all@100=4:2650 all@200=3:2550 "};
    for (size_t i = 0; i < GW_COUNT_OF(ends); i++) {
        rig r;
        start(&r, HUNDREDS MEASURED, 1);
        for (int j = 0; j < 6; j++)
            ASSERT_TEXT(fix(&r, "a", 65 + 10 * j, j < 4 ? 100 * j : ends[i][j - 4]), "");
        const char *first = fix(&r, "a", 125, ends[i][2]);
        ASSERT_TEXT(formatted("%s%s", first, at_the_end(&r)), results[i]);
        finish(&r);
    }
}

Test(distances, a_leg_counts_in_the_cell_where_it_began)
{
    rig r;
    start(&r, HUNDREDS "\"grid\":1000," MEASURED, 1);
    fix(&r, "a", 90, 900);
    fix(&r, "a", 110, 1100);
    ASSERT_TEXT(at_the_end(&r), "0/0@100=1:100 0/0@200=0:100 1/0@200=1:0 ");
    finish(&r);
}

Test(distances, a_correction_wins_and_a_fix_that_the_legs_have_passed_is_counted_late)
{
    rig r;
    start(&r, HUNDREDS MEASURED, 1);
    fix(&r, "a", 0, 0);
    fix(&r, "a", 10, 90);
    fix(&r, "a", 10, 10);
    fix(&r, "a", 20, 20);
    fix(&r, "a", 10, 10);
    cr_assert_eq(r.window->pipeline->info.late, 0);
    fix(&r, "a", 5, 70);
    cr_assert_eq(r.window->pipeline->info.late, 1);
    ASSERT_TEXT(at_the_end(&r), "all@100=6:20 ");
    finish(&r);
}

Test(distances, a_leg_that_outlasts_a_pause_of_the_feed_counts_in_the_next_open_window)
{
    rig r;
    start(&r, HUNDREDS MEASURED, 1);
    r.progress->of[0].caught_up = true;
    fix(&r, "a", 50, 0);
    after(&r, 0);
    ASSERT_TEXT(after(&r, 800), "");
    ASSERT_TEXT(after(&r, 200), "all@100=1:0 ");
    restart(&r);
    fix(&r, "a", 250, 200);
    ASSERT_TEXT(at_the_end(&r), "all@200=0:150 all@300=1:50 ");
    finish(&r);
}

Test(distances, a_feature_that_has_long_been_silent_is_forgotten)
{
    rig r;
    gw_buffer state = {0};
    start(&r, HUNDREDS BY_ID MEASURED, 1);
    for (int i = 0; i < 100; i++)
        fix(&r, formatted("%d", i), 0, 0);
    fix(&r, "a", 31 * 86400, 0);
    after(&r, 0);
    save_into(&r, &state);
    cr_assert_lt(state.size, 200);
    gw_buffer_free(&state);
    finish(&r);
}

Test(distances, a_feature_that_reports_hourly_is_known_after_months)
{
    rig r;
    start(&r, "\"assigner\":\"tumbling\",\"size\":\"1d\"," MEASURED, 1);
    const int hours[] = {0, 1, 2, 3000, 3001};
    for (size_t i = 0; i < GW_COUNT_OF(hours); i++) {
        fix(&r, "a", hours[i] * 3600, hours[i]);
        after(&r, 0);
    }
    at_the_end(&r);
    cr_assert_float_eq(r.metres, 2, 1e-9);
    finish(&r);
}

Test(distances, a_leg_through_too_many_windows_fails_before_it_takes_the_memory)
{
    rig r;
    start(&r, "\"assigner\":\"tumbling\",\"size\":1,\"max_gap\":\"3660d\"," MEASURED, 1);
    fix(&r, "a", 0, 0);
    fix(&r, "a", 100000000, 5);
    r.progress->ended = true;
    ASSERT_FAILS(r.window->tick(r.window, r.progress, &failure), GW_ERR_NOMEM, "raise \"memory\"");
    finish(&r);
}

enum { FEATURES = 4, STEPS = 240 };

/* Features that report in turn, with pauses and spikes, and not quite in order of time. Gives the
 * sum of their tracks. */
static double drive(rig *r, uint64_t seed, int64_t max_gap_ms, bool restarts, gw_buffer *results)
{
    static gw_odometer odometer;
    gw_crs crs;
    ASSERT_OK(gw_crs_parse("local", &crs, &failure));
    ASSERT_OK(gw_odometer_init(&odometer, &crs, &failure));
    const gw_leg_rules rules = {&odometer, .max_gap_ms = max_gap_ms};
    gw_tracker trackers[FEATURES] = {0};
    double metres = 0;
    gw_leg legs[2];
    for (int step = 0, second = 0; step < STEPS; step++) {
        second += random_below(&seed, 40) ? 3 + (int)random_below(&seed, 20) : 800;
        const size_t id = random_below(&seed, FEATURES);
        const double x = second + random_between(&seed, 0, random_below(&seed, 12) ? 30 : 90000);
        const gw_fix next = {START_MS + second * INT64_C(1000), {x, 0}};
        gw_buffer_add_string(results, fix(r, formatted("%zu", id), second, x));
        for (size_t i = gw_tracker_put(&trackers[id], &rules, &next, 1, legs); i-- > 0;)
            metres += legs[i].is_silence ? 0 : legs[i].metres;
        gw_buffer_add_string(results, fix(r, "parked", second - 2, 0));
        if (restarts) restart(r);
    }
    for (size_t id = 0; id < FEATURES; id++)
        if (gw_tracker_release(&trackers[id], &rules, legs) && !legs->is_silence)
            metres += legs->metres;
    gw_buffer_add_string(results, at_the_end(r));
    return metres;
}

Test(distances, any_windows_add_up_to_the_tracks_and_restarts_change_nothing)
{
    const struct {
        const char *window;
        int64_t overlap, max_gap_ms;
    } cases[] = {
        {"\"assigner\":\"tumbling\",\"size\":7," BY_ID, 1, 0},
        {"\"assigner\":\"tumbling\",\"size\":\"1h\",\"time_zone\":\"Asia/Kathmandu\",", 1, 0},
        {HUNDREDS "\"grid\":500,", 1, 0},
        {"\"assigner\":\"sliding\",\"size\":90,\"slide\":30," BY_ID, 3, 0},
        {"\"assigner\":\"session\",\"gap\":60," BY_ID, 1, 60000},
        {SESSIONS "\"max_gap\":200,\"grid\":500,", 1, 200000}};
    for (size_t i = 0; i < GW_COUNT_OF(cases) * (size_t)seed_count(2); i++) {
        const size_t at = i % GW_COUNT_OF(cases);
        gw_buffer results[2] = {0};
        for (int restarts = 0; restarts < 2; restarts++) {
            rig r;
            start(&r, formatted("%s" MEASURED, cases[at].window), 1);
            const double metres = drive(&r, i, cases[at].max_gap_ms, restarts, &results[restarts]);
            cr_assert_gt(metres, 1000);
            cr_assert_float_eq(r.metres / (double)cases[at].overlap, metres, 1e-6, "case %zu", i);
            cr_assert_eq(r.window->pipeline->info.late, 0);
            finish(&r);
        }
        ASSERT_TEXT(gw_buffer_string(&results[1]), gw_buffer_string(&results[0]));
        gw_buffer_free(&results[0]);
        gw_buffer_free(&results[1]);
    }
}

static bool has_bytes(const gw_buffer *state, const void *bytes, size_t size)
{
    return memmem(state->data, state->size, bytes, size) != NULL;
}

static bool has_x(const gw_buffer *state, double x)
{
    return has_bytes(state, &x, sizeof x);
}

static void erase_saved(gw_buffer *state, const gw_erasure *erasure)
{
    const gw_erased erased = {&(uint64_t){gw_id_hash(erasure->id)}, 1, erasure->from_ms,
                              .to_ms = erasure->to_ms};
    gw_buffer kept = {0};
    cr_assert(gw_window_state_erase(gw_buffer_bytes(state), &erased, &kept));
    gw_buffer_free(state);
    *state = kept;
}

/* In the running stage, or in what it has saved. Leaves the outcome in both. */
static void erase(rig *r, const gw_erasure *erasure, bool is_running, gw_buffer *state)
{
    const gw_message message = {GW_MESSAGE_ERASURE, .erasure = erasure};
    if (is_running) ASSERT_OK(r->window->push(r->window, &message, &failure));
    save_into(r, state);
    if (is_running) return;
    erase_saved(state, erasure);
    restore_from(r, state);
}

Test(distances, an_erasure_takes_the_last_fix_a_suspect_and_those_that_wait)
{
    const char *const windows[] = {HUNDREDS, "\"assigner\":\"session\",\"gap\":100,"};
    const double xs[] = {1, 2, 3, 4.25, 5000.5, 7.75};
    for (int i = 0; i < 4; i++) {
        rig r;
        gw_buffer state = {0};
        start(&r, formatted("%s" BY_ID MEASURED, windows[i / 2]), 1);
        fix(&r, "bob", 0, 0);
        for (int j = 0; j < 6; j++)
            fix(&r, "eve", 10 * j, xs[j]);
        fix(&r, "bob", 50, 9);
        save_into(&r, &state);
        cr_assert(has_x(&state, xs[3]) && has_x(&state, xs[4]) && has_x(&state, xs[5]));
        const gw_erasure all = {.id = gw_text_of("eve"), .from_ms = INT64_MIN, .to_ms = INT64_MAX};
        erase(&r, &all, i % 2, &state);
        cr_assert_not(has_x(&state, xs[3]) || has_x(&state, xs[4]) || has_x(&state, xs[5]));
        cr_assert_not(has_bytes(&state, "eve", 3));
        ASSERT_TEXT(at_the_end(&r), i / 2 ? "bob@150=2:9 " : "bob@100=2:9 ");
        gw_buffer_free(&state);
        finish(&r);
    }
}

Test(distances, no_leg_leads_from_a_fix_that_was_erased_after_its_window_closed)
{
    for (int is_running = 0; is_running < 2; is_running++) {
        rig r;
        gw_buffer state = {0};
        start(&r, HUNDREDS BY_ID MEASURED, 1);
        fix(&r, "eve", 50, 4.25);
        ASSERT_TEXT(at_the_end(&r), "eve@100=1:0 ");
        const gw_erasure past = {.id = gw_text_of("eve"), .from_ms = 0, .to_ms = START_MS + 60000};
        erase(&r, &past, is_running, &state);
        cr_assert_not(has_x(&state, 4.25));
        fix(&r, "eve", 110, 10);
        fix(&r, "eve", 120, 11);
        ASSERT_TEXT(at_the_end(&r), "eve@200=2:1 ");
        gw_buffer_free(&state);
        finish(&r);
    }
}

static gw_buffer from_hex(const char *hex)
{
    gw_buffer bytes = {0};
    for (; *hex; hex += 2)
        gw_buffer_add_char(&bytes, (char)strtol((char[]){hex[0], hex[1], 0}, NULL, 16));
    return bytes;
}

/* Saved when panes held fixes: eve at 10:7, and a at 10:0, 50:40 and 101:91. */
static const char OLD_DISTANCE[] =
    "0202000787e4d7faed9784d19f010190aa80f7905d00f08a80f7905d04056c6f63616c028080f4f6905d02050103"
    "65766501000200030101610200040003e88681b4e7dbfdc8b50101904e010000000000001c400000000000000000"
    "9f9cd9f4e1d68ce3e60102904e02000000000000000000000000000000009f9cd9f4e1d68ce3e60103d086030200"
    "0000000000444000000000000000000204e88681b4e7dbfdc8b501a09cf5f6905d9f9cd9f4e1d68ce3e601a09cf5"
    "f6905d9f9cd9f4e1d68ce3e601a08dfaf6905d02e88681b4e7dbfdc8b50101a09cf5f6905da09cf5f6905d009f9c"
    "d9f4e1d68ce3e60102a09cf5f6905da08dfaf6905d01c09a80f7905d010301016101000200019f9cd9f4e1d68ce3"
    "e60104e807010000000000c056400000000000000000029f9cd9f4e1d68ce3e60190aa80f7905d019f9cd9f4e1d6"
    "8ce3e6010190aa80f7905d90aa80f7905d00";
static const char OLD_COUNT[] =
    "020100cdfbdeaaf9fab9fe290190aa80f7905d00f08a80f7905d0409455053473a34333236028080f4f6905d0205"
    "01036576650100020301016102000400020402e88681b4e7dbfdc8b50101a09cf5f6905da09cf5f6905d009f9cd9"
    "f4e1d68ce3e60102a09cf5f6905da08dfaf6905d01c09a80f7905d01030101610100020002019f9cd9f4e1d68ce3"
    "e6010190aa80f7905d90aa80f7905d00";

Test(distances, windows_that_were_saved_with_their_fixes_go_on_and_can_be_erased_from)
{
    for (int erases = 0; erases < 2; erases++) {
        rig r;
        gw_buffer state = from_hex(OLD_DISTANCE);
        const gw_erasure all = {.id = gw_text_of("eve"), .from_ms = INT64_MIN, .to_ms = INT64_MAX};
        if (erases) erase_saved(&state, &all);
        cr_assert_eq(has_x(&state, 7), !erases);
        start(&r, HUNDREDS BY_ID MEASURED, 1);
        restore_from(&r, &state);
        ASSERT_TEXT(fix(&r, "a", 110, 100), "a@100=2:90 ");
        ASSERT_TEXT(at_the_end(&r), erases ? "a@200=2:10 " : "eve@100=1:0 a@200=2:10 ");
        gw_buffer_free(&state);
        finish(&r);
    }
}

Test(distances, windows_with_no_distance_that_were_saved_then_go_on_too)
{
    rig r;
    gw_buffer old = from_hex(OLD_COUNT);
    start(&r, HUNDREDS BY_ID COUNTED, 1);
    restore_from(&r, &old);
    ASSERT_TEXT(push(&r, 0, "a", 102), "eve@100=1 a@100=2 ");
    gw_buffer_free(&old);
    finish(&r);
}

Test(sessions, one_ends_after_a_pause_that_is_longer_than_the_gap)
{
    rig r;
    start(&r, SESSIONS BY_ID COUNTED, 1);
    push(&r, 0, "a", 0);
    push(&r, 0, "b", 1);
    ASSERT_TEXT(push(&r, 0, "c", 12), "");
    ASSERT_TEXT(push(&r, 0, "a", 10), "");
    ASSERT_TEXT(push(&r, 0, "a", 21), "b@11=1 ");
    ASSERT_TEXT(push(&r, 0, "b", 18), "");
    cr_assert_eq(r.window->pipeline->info.late, 1);
    ASSERT_TEXT(at_the_end(&r), "a@20=2 c@22=1 a@31=1 ");
    finish(&r);
}

Test(sessions, a_record_that_comes_out_of_order_joins_two)
{
    rig r;
    start(&r,
          SESSIONS ON_A_PLANE "\"type\":\"event_time\",\"watermark_column\":\"t\","
                              "\"allowed_lateness\":60,\"aggregates\":{\"m\":\"distance\",\"f\":"
                              "\"first(x)\",\"l\":\"last(x)\",\"mid\":\"median(x)\"}",
          1);
    r.keeps_whole = true;
    fix(&r, "a", 25, 9);
    fix(&r, "a", 0, 1);
    fix(&r, "a", 20, 4);
    restart(&r);
    fix(&r, "a", 10, 2);
    ASSERT_TEXT(
        at_the_end(&r),
        "{\"window_start\":\"2020-09-13T12:26:40Z\",\"window_end\":\"2020-09-13T12:27:15Z\","
        "\"m\":8.0,\"f\":1,\"l\":9,\"mid\":3.0}");
    finish(&r);
}

Test(sessions, the_clock_ends_them_when_the_feed_is_idle)
{
    rig r;
    start(&r, SESSIONS COUNTED, 1);
    r.progress->of[0].caught_up = true;
    push(&r, 0, "a", 0);
    after(&r, 0);
    ASSERT_TEXT(after(&r, 17), "");
    ASSERT_TEXT(after(&r, 1), "all@10=1 ");
    finish(&r);
}

/* New York's 1 November 2020 has 25 hours. */
enum { HOUR = 3600, LONG_DAY = 4203200, DAY_AFTER = LONG_DAY + 25 * HOUR };
#define NEW_YORK "\"time_zone\":\"America/New_York\","

Test(time_zones, days_begin_at_the_zone_s_midnight)
{
    rig r;
    start(&r, "\"assigner\":\"tumbling\",\"size\":\"1d\"," NEW_YORK MEASURED, 1);
    fix(&r, "a", DAY_AFTER - 30, 0);
    fix(&r, "a", DAY_AFTER + 90, 1200);
    ASSERT_TEXT(at_the_end(&r),
                formatted("all@%d=1:300 all@%d=1:900 ", DAY_AFTER, DAY_AFTER + 24 * HOUR));
    finish(&r);
}

Test(time_zones, sliding_windows_are_whole_days_across_a_change_of_the_clocks)
{
    rig r;
    start(&r, "\"assigner\":\"sliding\",\"size\":\"5d\",\"slide\":\"1d\"," NEW_YORK COUNTED, 1);
    r.keeps_whole = true;
    push(&r, 0, "a", DAY_AFTER - 1);
    const char *results = at_the_end(&r);
    for (int day = 0; day < 5; day++)
        ASSERT_HOLDS(results,
                     formatted("\"2020-%sT04:00:00Z\",\"window_end\":\"2020-11-0%dT05:00:00Z\"",
                               day < 4 ? formatted("10-%d", 28 + day) : "11-01", day + 2));
    cr_assert_null(strstr(results, "11-07"));
    finish(&r);
}
