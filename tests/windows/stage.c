/* When windows close, and what is saved of them. */
#include "rig.h"

#include "pipeline/window/stage.h"

#include <inttypes.h>

#define TENS "\"assigner\":\"tumbling\",\"size\":10,\"aggregates\":{\"n\":\"count\"},"
#define EVERYTHING                                                                                 \
    BY_TIME                                                                                        \
    "\"assigner\":\"sliding\",\"size\":10,\"slide\":4,\"key\":\"$id\",\"grid\":1,"                 \
    "\"position\":[\"v\",\"v\"],\"aggregates\":{\"n\":\"count\",\"s\":\"sum(v)\",\"w\":"           \
    "\"sum(w)\",\"lo\":\"min(v)\",\"f\":\"first(o)\",\"l\":\"last(o)\",\"d\":\"distance\"}"

Test(windows, the_slowest_partition_sets_the_watermark_until_it_is_idle)
{
    rig r;
    start(&r, TENS BY_TIME "\"idle\":5", 2);
    cr_assert(r.window->spans_partitions);
    push(&r, 0, "a", 1);
    ASSERT_TEXT(push(&r, 0, "a", 25), "");
    ASSERT_TEXT(push(&r, 1, "b", 11), "");
    ASSERT_TEXT(push(&r, 1, "b", 12), "all@10=1 ");
    after(&r, 0);
    ASSERT_TEXT(after(&r, 60), "");
    r.progress->of[1].caught_up = true;
    ASSERT_TEXT(after(&r, 0), "all@20=2 ");
    push(&r, 1, "b", 19);
    cr_assert_eq(r.window->pipeline->info.late, 1);
    ASSERT_TEXT(push(&r, 0, "a", 40), "");
    after(&r, 0);
    ASSERT_TEXT(after(&r, 4), "");
    ASSERT_TEXT(after(&r, 1), "all@30=1 ");
    finish(&r);
}

Test(windows, an_idle_partition_closes_its_own_windows_with_the_others_or_the_clock)
{
    rig r;
    start(&r, TENS BY_TIME "\"key\":\"$id\"", 3);
    cr_assert_not(r.window->spans_partitions);
    r.progress->of[2].assigned = false;
    r.progress->of[1].caught_up = true;
    push(&r, 1, "b", 1);
    push(&r, 0, "a", 1);
    ASSERT_TEXT(push(&r, 0, "a", 12), "a@10=1 ");
    ASSERT_TEXT(after(&r, 0), "");
    ASSERT_TEXT(after(&r, 5), "b@10=1 ");
    r.progress->of[0].caught_up = true;
    ASSERT_TEXT(after(&r, 9), "");
    ASSERT_TEXT(after(&r, 1), "a@20=1 ");
    finish(&r);
}

Test(windows, the_backlog_after_a_pause_is_not_late)
{
    const char *const keys[] = {"\"key\":\"$id\"", "\"key\":\"$partition\""};
    for (size_t i = 0; i < GW_COUNT_OF(keys); i++) {
        rig r;
        start(&r, formatted(TENS BY_TIME "%s", keys[i]), 2);
        r.progress->of[0].caught_up = r.progress->of[1].caught_up = true;
        push(&r, 0, "0", 1);
        push(&r, 1, "1", 1);
        after(&r, 0);
        ASSERT_TEXT(after(&r, 3600), "0@10=1 1@10=1 ");
        push(&r, 0, "0", 11);
        push(&r, 0, "0", 500);
        after(&r, 1);
        push(&r, 1, "1", 11);
        cr_assert_eq(r.window->pipeline->info.late, 0);
        ASSERT_HOLDS(push(&r, 1, "1", 500), "1@20=1 ");
        push(&r, 1, "1", 2);
        cr_assert_eq(r.window->pipeline->info.late, 1);
        finish(&r);
    }
}

Test(windows, a_sparse_feed_lets_an_empty_partition_fall_idle)
{
    rig r;
    start(&r, TENS BY_TIME "\"idle\":5", 2);
    r.progress->of[0].caught_up = r.progress->of[1].caught_up = true;
    for (int second = 0; second < 12; second += 4) {
        push(&r, 0, "a", second);
        after(&r, 0);
        ASSERT_TEXT(after(&r, 4), "");
    }
    push(&r, 0, "a", 12);
    ASSERT_TEXT(after(&r, 2), "all@10=3 ");
    finish(&r);
}

Test(windows, a_record_with_no_id_is_refused_if_partitions_keep_their_own_ids)
{
    rig r;
    start(&r, TENS BY_TIME "\"key\":\"$id\"", 2);
    cr_assert_eq(r.window->push(r.window, &(gw_message){0}, &failure), GW_ERR_INVALID);
    ASSERT_HOLDS(failure.message, "no Kafka key");
    finish(&r);
}

Test(windows, processing_time_goes_by_the_clock)
{
    rig r;
    start(&r,
          "\"assigner\":\"tumbling\",\"size\":\"3660d\",\"type\":\"processing_time\","
          "\"aggregates\":{\"n\":\"count\"}",
          1);
    r.progress->now_ms = gw_now_ms();
    push(&r, 0, "a", 0);
    push(&r, 0, "a", -1000000);
    ASSERT_TEXT(after(&r, 0), "");
    r.progress->now_ms += INT64_C(3660) * 24 * 3600 * 1000;
    ASSERT_HOLDS(after(&r, 0), "=2 ");
    finish(&r);
}

static const char *push_random(rig *r, uint64_t seed, int second)
{
    const double real = random_between(&seed, 0, 2);
    const int lag = (int)random_below(&seed, 14), id = (int)random_below(&seed, 3);
    r->keeps_whole = true;
    return push_with(r, 0, formatted("%d", id), second - lag,
                     formatted(",\"v\":%.17g,\"w\":%" PRId64 ",\"o\":{\"a\":[%d,\"x\",true,null]}",
                               real, (int64_t)random_next(&seed), second));
}

Test(windows, a_restart_after_each_record_changes_nothing)
{
    rig steady, restarted;
    gw_buffer state = {0};
    start(&steady, EVERYTHING, 1);
    size_t compared = 0;
    for (int i = 0; i < 300; i++) {
        start(&restarted, EVERYTHING, 1);
        ASSERT_OK(
            restarted.window->restore(restarted.window, 0, gw_buffer_bytes(&state), &failure));
        const char *results = push_random(&steady, (uint64_t)i, i / 4);
        ASSERT_TEXT(push_random(&restarted, (uint64_t)i, i / 4), results);
        compared += *results != 0;
        save_into(&restarted, &state);
        finish(&restarted);
    }
    cr_assert_gt(compared, 10);
    gw_buffer_free(&state);
    finish(&steady);
}

Test(windows, a_partition_that_is_taken_away_is_forgotten)
{
    rig r;
    start(&r, TENS BY_TIME "\"key\":\"$id\"", 2);
    push(&r, 0, "a", 1);
    push(&r, 1, "b", 1);
    ASSERT_OK(r.window->restore(r.window, 1, (gw_bytes){0}, &failure));
    r.progress->ended = true;
    ASSERT_TEXT(after(&r, 0), "a@10=1 ");
    finish(&r);
}

Test(windows, damaged_or_foreign_state_is_refused)
{
    rig r, other;
    gw_buffer state = {0};
    start(&r, EVERYTHING, 1);
    for (int i = 0; i < 6; i++)
        push_random(&r, (uint64_t)i, 0);
    save_into(&r, &state);
    start(&other, TENS BY_TIME "\"key\":\"$id\"", 1);
    ASSERT_FAILS(other.window->restore(other.window, 0, gw_buffer_bytes(&state), &failure),
                 GW_ERR_CORRUPT, "another size");
    r.progress->ended = true;
    for (size_t i = 1; i < state.size; i++) {
        ASSERT_FAILS(r.window->restore(r.window, 0, (gw_bytes){state.data, i}, &failure),
                     GW_ERR_CORRUPT, "the saved windows");
        /* A flip inside a value cannot be noticed, but must do no harm. */
        state.data[i] ^= 0x49;
        if (r.window->restore(r.window, 0, gw_buffer_bytes(&state), NULL) == GW_OK)
            r.window->tick(r.window, r.progress, &failure);
        state.data[i] ^= 0x49;
    }
    gw_buffer_free(&state);
    finish(&other);
    finish(&r);
}

Test(windows, in_a_backlog_an_empty_partition_holds_no_window_open)
{
    rig r;
    start(&r, "\"assigner\":\"tumbling\",\"size\":10," BY_TIME "\"aggregates\":{\"n\":\"count\"}",
          2);
    ((gw_window_stage *)r.window)->ordering.before.is_in_backlog = true;
    push(&r, 0, "a", 1);
    push(&r, 0, "a", 11);
    ASSERT_TEXT(after(&r, 0), "");
    push(&r, 0, "a", 12);
    ASSERT_TEXT(after(&r, 0), "all@10=1 ");
    finish(&r);
}
