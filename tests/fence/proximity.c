/* Meetings along legs, in the engine alone. Places are metres on a floor plan unless a test says
 * otherwise, and times are seconds. */
#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "feature/value_bytes.h"
#include "fence/engine.h"
#include "fence/world.h"
#include "geo/surface.h"

#include <math.h>

enum { FLEET = 8, SECONDS = 12000, MOST_EVENTS = 4000 };

static gw_schema *schema;
static gw_fence_engine *engine;
static gw_fence_engine_options options;
static gw_buffer brief, whole, state;
static gw_fence_event heard[MOST_EVENTS];
static char pairs[MOST_EVENTS][2];
static size_t heard_count;
static int64_t now_ms;

static gw_status hear(const gw_fence_event *e, void *ctx, gw_error *err)
{
    (void)ctx;
    const char *other = e->fence ? e->fence : "~", *kind = gw_fence_kind_name(e->kind);
    gw_buffer_printf(&whole, "%s %s %s %s %d %ld %ld %ld %a %a %g\n", e->id, kind, e->feature,
                     other, e->reason, (long)e->time_ms, (long)e->detected_ms, (long)e->duration_ms,
                     e->position.x, e->position.y, e->carried->kind ? e->carried->real : -1);
    if (*e->feature > *other) return GW_OK;
    gw_buffer_printf(&brief, "%s %g", kind, (double)e->time_ms / 1000);
    if (e->reason) gw_buffer_printf(&brief, " %s", gw_fence_reason_name(e->reason));
    gw_buffer_printf(&brief, " at %.0f; ", (double)e->detected_ms / 1000);
    cr_assert_lt(heard_count, MOST_EVENTS);
    pairs[heard_count][0] = *e->feature;
    pairs[heard_count][1] = *other;
    heard[heard_count++] = *e;
    return gw_buffer_status(&brief, err);
}

static void end(void)
{
    gw_fence_engine_free(engine);
    gw_schema_free(schema);
    gw_buffer_free(&brief);
    gw_buffer_free(&whole);
    gw_buffer_free(&state);
    engine = NULL;
    schema = NULL;
    heard_count = 0;
    now_ms = 0;
}

TestSuite(proximity, .fini = end);

static void begin_in(const char *crs, gw_fence_engine_options given)
{
    static const int serial = 1;
    end();
    const gw_type_options type = {"things", "*geom:Geometry,serial:Double", .crs = crs};
    ASSERT_OK(gw_schema_of_results(&type, &schema, &failure));
    options = given;
    options.features = schema;
    options.emit = hear;
    options.carried = &serial;
    options.carried_count = 1;
    ASSERT_OK(gw_fence_engine_new(&options, &engine, &failure));
}

static void begin(gw_fence_rules rules)
{
    begin_in("local", (gw_fence_engine_options){.rules = rules});
}

static void pack(double x, double y, double serial, gw_buffer *packed)
{
    const gw_value values[] = {gw_point_value(x, y), gw_real_value(serial)};
    ASSERT_OK(gw_attributes_pack(schema, values, 2, packed, &failure));
}

static void put(const char *id, int64_t seconds, double x, double y)
{
    GW_SCOPED(gw_buffer_free) gw_buffer packed = {0};
    pack(x, y, (double)seconds, &packed);
    if (seconds * 1000 > now_ms) now_ms = seconds * 1000;
    const gw_feature feature = {schema, id, packed.data, .time_ms = seconds * 1000};
    ASSERT_OK(
        gw_fence_engine_put(engine, &feature, &(gw_fence_origin){.arrival_ms = now_ms}, &failure));
}

static const char *news_by(int64_t seconds)
{
    ASSERT_OK(gw_fence_engine_advance(engine, seconds * 1000, &failure));
    ASSERT_OK(gw_fence_engine_flush(engine, &failure));
    const char *news = formatted("%s", gw_buffer_string(&brief));
    gw_buffer_clear(&brief);
    return news;
}

static void save(void)
{
    gw_buffer_clear(&state);
    ASSERT_OK(gw_fence_engine_flush(engine, &failure));
    ASSERT_OK(gw_fence_engine_save(engine, -1, &state, &failure));
}

static void restart(void)
{
    gw_fence_engine_free(engine);
    ASSERT_OK(gw_fence_engine_new(&options, &engine, &failure));
    gw_fence_engine_pause(engine);
    ASSERT_OK(gw_fence_engine_restore(engine, -1, gw_buffer_bytes(&state), &failure));
    ASSERT_OK(gw_fence_engine_resume(engine, now_ms, &failure));
}

Test(proximity, a_pass_between_fixes_is_a_meeting_once_both_legs_are_known)
{
    /* Degrees in a metre at the equator, and a place on the antimeridian. */
    const gw_point units[] = {{1, 1}, {1 / 111319.491, 1 / 110574.276}};
    for (int i = 0; i < 2; i++) {
        const gw_point unit = units[i];
        const double west = i ? 180 : 0, east = -west;
        begin_in(i ? NULL : "local", (gw_fence_engine_options){.rules.radius_m = 50});
        put("a", 0, west - 500 * unit.x, 0);
        put("b", 10, east + 400 * unit.x, 30 * unit.y);
        put("b", 90, west - 400 * unit.x, 30 * unit.y);
        ASSERT_TEXT(news_by(99), "");
        put("a", 100, east + 500 * unit.x, 0);
        ASSERT_TEXT(news_by(100), "enter 48 at 100; exit 52 at 100; ");
        cr_assert_float_eq(heard[0].position.x, west - 20 * unit.x, 0.01 * unit.x);
        cr_assert(heard[0].duration_ms == -1 && heard[1].duration_ms == 4000);
    }
}

Test(proximity, those_that_follow_each_other_do_not_meet)
{
    begin((gw_fence_rules){.radius_m = 500});
    for (int t = 0; t < 1200; t += 120) {
        put("a", t, 20.0 * t, 0);
        put("b", t + 60, 20.0 * (t + 60) - 1224, 0);
    }
    ASSERT_TEXT(news_by(9000), "");
}

Test(proximity, nobody_meets_a_feature_during_its_silence)
{
    const int64_t year = 365 * 86400;
    begin((gw_fence_rules){.radius_m = 500});
    put("a", 0, 0, 0);
    put("a", 60, 0, 0);
    put("b", year, 1, 0);
    put("b", year + 60, 1, 0);
    put("a", year + 120, 0, 0);
    ASSERT_TEXT(news_by(2 * year), "");
}

static void keep_company(int64_t from, int64_t to)
{
    for (int64_t t = from; t <= to; t += 60) {
        put("a", t, 1234.5, 0);
        put("b", t + 10, 1240, 0);
    }
}

Test(proximity, a_silence_ends_a_meeting_and_its_dwell)
{
    const gw_fence_rules rules = {.radius_m = 50, .dwell_ms = 600000};
    begin_in("local", (gw_fence_engine_options){.rules = rules, .tells_silences = true});
    keep_company(0, 120);
    ASSERT_TEXT(news_by(1020), "enter 10 at 70; ");
    ASSERT_TEXT(news_by(1100),
                "exit 120 silent at 1020; silence 120 at 1020; silence 130 at 1030; ");
    keep_company(2000, 2660);
    ASSERT_TEXT(news_by(2700), "enter 2010 at 2070; dwell 2610 at 2660; ");

    begin_in("local", (gw_fence_engine_options){.rules = rules, .max_gap_ms = 3600000});
    keep_company(0, 120);
    keep_company(2000, 2000);
    ASSERT_TEXT(news_by(9000), "enter 10 at 70; dwell 610 at 2010; exit 2000 silent at 5600; ");
}

Test(proximity, a_meeting_goes_on_to_the_last_fix_of_one_that_is_silent_already)
{
    begin((gw_fence_rules){.radius_m = 50});
    put("b", 0, 0, 0);
    put("b", 3600, 0, 0);
    put("a", 4000, 1, 0);
    put("a", 4060, 1, 0);
    ASSERT_TEXT(news_by(7000), "");
    put("b", 7200, 0, 0);
    ASSERT_TEXT(news_by(7200), "enter 4000 at 7200; exit 4060 silent at 7200; ");
}

/* One goes to and fro at a metre a second, and the other stands at 0. */
static const char *shuttle(gw_fence_rules rules)
{
    static const int places[] = {100, 45, 55, 0, 55, 40, 200};
    begin(rules);
    for (int i = 0, t = 0; i < (int)GW_COUNT_OF(places); i++) {
        t += i ? abs(places[i] - places[i - 1]) : 0;
        put("a", t, places[i], 0);
        put("b", t, 0, 0);
    }
    return news_by(400);
}

Test(proximity, a_hold_and_a_margin_keep_jitter_out)
{
    ASSERT_TEXT(shuttle((gw_fence_rules){.radius_m = 50}),
                "enter 50 at 55; exit 60 at 65; enter 70 at 120; exit 170 at 175; "
                "enter 180 at 190; exit 200 at 350; ");
    ASSERT_TEXT(shuttle((gw_fence_rules){.radius_m = 50, .hold_ms = 20000, .dwell_ms = 105000}),
                "enter 70 at 120; dwell 175 at 190; exit 200 at 350; ");
    ASSERT_TEXT(shuttle((gw_fence_rules){.radius_m = 50, .margin_m = 10}),
                "enter 50 at 55; exit 210 at 350; ");
}

Test(proximity, a_spike_meets_nobody)
{
    static const double places[] = {0, 100, 200, 300, 5000, 500, 600};
    begin((gw_fence_rules){.radius_m = 50});
    for (int i = 0; i < (int)GW_COUNT_OF(places); i++) {
        put("a", 10 * i, places[i], 0);
        put("b", 10 * i, 5000, 0);
    }
    ASSERT_TEXT(news_by(9000), "");
}

static bool state_holds(double real)
{
    return memmem(state.data, state.size, &real, sizeof real) != NULL;
}

/* The last fix stays, and the run goes on from there. */
Test(proximity, an_erasure_reaches_the_legs_and_the_meetings)
{
    const gw_erasure erasure = {gw_text_of("a"), 0, 60000};
    const uint64_t id_hash = gw_id_hash(erasure.id);
    for (int is_running = 0; is_running < 2; is_running++) {
        begin((gw_fence_rules){.radius_m = 50});
        keep_company(0, 60);
        put("a", 120, 1230, 0);
        ASSERT_TEXT(news_by(120), "enter 10 at 70; ");
        save();
        cr_assert(state_holds(1234.5));
        if (is_running) {
            ASSERT_OK(gw_fence_engine_erase(engine, &erasure,
                                            &(gw_fence_origin){.arrival_ms = now_ms}, &failure));
            save();
        } else {
            gw_buffer rest = {0};
            cr_assert(gw_fence_state_erase(gw_buffer_bytes(&state),
                                           &(gw_erased){&id_hash, 1, 0, .to_ms = 60000}, &rest));
            gw_buffer_free(&state);
            state = rest;
        }
        cr_assert(!state_holds(1234.5) && state_holds(1240));
        restart();
        ASSERT_TEXT(news_by(120), "exit 70 deleted at 120; ");
        cr_assert(isnan(heard[1].position.x));
        keep_company(180, 180);
        ASSERT_TEXT(news_by(190), "enter 120 started at 190; ");
    }
}

/* Version 1 kept a meeting as a visit of each feature to the other. */
Test(proximity, a_meeting_that_an_earlier_release_saved_gets_its_exit)
{
    begin((gw_fence_rules){.radius_m = 50});
    GW_SCOPED(gw_buffer_free) gw_buffer packed = {0};
    pack(1235, 0, 0, &packed);
    gw_buffer_add_varint(&state, 1);
    for (int i = 0; i < 2; i++) {
        gw_put_sized(&state, i ? "b" : "a", 1);
        gw_put_sized(&state, packed.data, packed.size);
        gw_buffer_add(&state, (uint8_t[6]){4}, 6); /* Placed, at time 0. */
        gw_put_sized(&state, i ? "a" : "b", 2);
        gw_buffer_add(&state, (uint8_t[13]){0, 0, 1}, 13); /* Inside, and no more visits. */
    }
    restart();
    keep_company(60, 60);
    ASSERT_TEXT(news_by(70), "exit 0 fence-removed at 0; enter 0 started at 70; ");
}

Test(proximity, state_that_is_cut_short_does_no_harm)
{
    begin((gw_fence_rules){.radius_m = 50});
    keep_company(0, 120);
    save();
    gw_fence_engine_pause(engine);
    for (size_t size = 4; size < state.size; size++)
        ASSERT_FAILS(gw_fence_engine_restore(engine, -1, (gw_bytes){state.data, size}, &failure),
                     GW_ERR_CORRUPT, "damaged");
}

Test(proximity, old_legs_are_dropped_though_a_clock_is_wrong)
{
    begin((gw_fence_rules){.radius_m = 50});
    for (int t = 0; t < 200000; t += 60) {
        put("a", 9000000 + t, 0, 0);
        put("b", t, 0, 0);
    }
    save();
    cr_assert_lt(state.size, 600 * 30);
    cr_assert_gt(gw_fence_engine_count(engine).left_out.lagging, 2000);
}

/* As when a file is loaded into two partitions: a day of one feature, and then that of the other.
 */
Test(proximity, a_batch_that_runs_ahead_of_another_loses_no_meeting)
{
    begin((gw_fence_rules){.radius_m = 50});
    now_ms = 9000000000;
    for (int side = 0; side < 2; side++)
        for (int t = 0; t < 86400; t += 60, now_ms++)
            put(side ? "b" : "a", t, side && t != 600 ? 100 : 0, 0);
    ASSERT_TEXT(news_by(9000010), "enter 570 at 86340; exit 630 at 86340; ");
    cr_assert_eq(gw_fence_engine_count(engine).left_out.lagging, 0);
}

static gw_point truth[FLEET][SECONDS]; /* NaN where it has no leg. */

/* Steps are too short for spikes, and every long gap is a silence. With `breaks`, the engine is
 * flushed or restarted here and there. */
static void drive_fleet(gw_fence_rules rules, uint64_t breaks)
{
    begin_in("local", (gw_fence_engine_options){.rules = rules, .tells_silences = true});
    uint64_t seed = 7;
    int last[FLEET], next[FLEET];
    for (int i = 0; i < FLEET; i++)
        last[i] = -1000, next[i] = 40 * i;
    for (int t = 0; t < SECONDS; t++) {
        for (int i = 0; i < FLEET; i++) {
            gw_point *track = truth[i];
            track[t] = (gw_point){NAN, NAN};
            if (t != next[i]) continue;
            track[t].x = random_between(&seed, 0, 70);
            track[t].y = random_between(&seed, 0, 70);
            for (int u = last[i] + 1; t - last[i] <= 900 && u < t; u++)
                track[u] = gw_edge_along(&(gw_edge){track[last[i]], track[t]},
                                         (double)(u - last[i]) / (t - last[i]));
            put((char[]){(char)('a' + i), 0}, t, track[t].x, track[t].y);
            last[i] = t;
            next[i] = t + (random_below(&seed, 60) ? 2 + (int)random_below(&seed, 170) : 1500);
            const uint64_t choice = breaks ? random_below(&breaks, 20) : 19;
            if (choice < 10) ASSERT_OK(gw_fence_engine_flush(engine, &failure));
            if (choice == 0) save(), restart();
        }
    }
    news_by(2 * SECONDS);
}

static void assert_pair_agrees_with_the_truth(int a, int b, double radius_m)
{
    size_t next = 0;
    bool is_in = false;
    for (int t = 0; t < SECONDS; t++) {
        bool changes = false;
        for (; next < heard_count; next++) {
            if (pairs[next][0] != 'a' + a || pairs[next][1] != 'a' + b) continue;
            if (heard[next].time_ms > t * 1000L) break;
            cr_assert_eq(heard[next].kind, is_in ? GW_FENCE_EXIT : GW_FENCE_ENTER);
            is_in = !is_in;
            changes |= heard[next].time_ms == t * 1000L;
        }
        const double apart = hypot(truth[a][t].x - truth[b][t].x, truth[a][t].y - truth[b][t].y);
        /* Legs that share only an instant are no meeting. */
        const bool is_lone = t == 0 || t == SECONDS - 1 ||
                             isnan(truth[a][t - 1].x + truth[b][t - 1].x) ||
                             isnan(truth[a][t + 1].x + truth[b][t + 1].x);
        if (!changes && !is_lone && is_in != (apart <= radius_m))
            cr_assert_fail("%d and %d are %g m apart at %d", a, b, apart, t);
    }
}

Test(proximity, a_fleet_agrees_with_its_positions_second_by_second)
{
    drive_fleet((gw_fence_rules){.radius_m = 15}, 0);
    cr_assert_gt(heard_count, 500);
    for (int a = 0; a < FLEET; a++)
        for (int b = a + 1; b < FLEET; b++)
            assert_pair_agrees_with_the_truth(a, b, 15);
}

Test(proximity, neither_batches_nor_restarts_change_an_event)
{
    const gw_fence_rules rules[] = {{.radius_m = 15}, {30000, 120000, 5, 20}};
    for (size_t i = 0; i < GW_COUNT_OF(rules); i++) {
        drive_fleet(rules[i], 0);
        const char *expected = formatted("%s", gw_buffer_string(&whole));
        ASSERT_HOLDS(expected, i ? "dwell" : "silence");
        drive_fleet(rules[i], 1 + i);
        ASSERT_TEXT(gw_buffer_string(&whole), expected);
    }
}
