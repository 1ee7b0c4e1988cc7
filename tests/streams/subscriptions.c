/* The public subscription, which streams are built on. */
#include "base/clock.h"
#include "streams/reader.h"
#include "support/support.h"

#include <geowake/subscription.h>

#include <pthread.h>

enum { PATIENCE_MS = 60000, MOVERS = 50, MOVES = 20000 };

static gw_status transcribe(const gw_news *news, void *text, gw_error *err)
{
    static const char *const kinds[] = {"feature", "ready",   "changed", "removed",
                                        "expired", "evicted", "cleared", "behind"};
    static const char *const causes[] = {":delete", ":clear", ":filter", ":gap"};
    gw_buffer_printf(text, "%s%s%s%s ", kinds[news->kind], news->id ? ":" : "",
                     news->id ? news->id : "",
                     news->kind == GW_NEWS_REMOVED ? causes[news->cause] : "");
    return gw_buffer_status(text, err);
}

static void expect(stage *s, gw_subscription *subscription, const char *expected)
{
    gw_buffer text = {0};
    settle(s);
    ASSERT_OK(gw_subscription_read(subscription, 0, transcribe, &text, &failure));
    ASSERT_TEXT(gw_buffer_string(&text), expected);
    gw_buffer_free(&text);
}

static gw_subscription *subscribe(stage *s, const gw_query *query, gw_subscription_options options)
{
    gw_subscription *subscription = NULL;
    settle(s);
    ASSERT_OK(gw_view_subscribe(s->view, query, &options, &subscription, &failure));
    return subscription;
}

Test(subscriptions, give_a_snapshot_and_then_each_way_in_and_out)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    put(&s, 1, 1, 5, 5);
    put(&s, 2, 1, 50, 5);
    const gw_query query = {.box = &(gw_box){0, 0, 10, 10}};
    gw_subscription *sub = subscribe(&s, &query, (gw_subscription_options){0});
    put(&s, 2, 2, 51, 5);
    put(&s, 2, 3, 6, 5);
    put(&s, 2, 4, 52, 5);
    expect(&s, sub, "feature:1 ready changed:2 removed:2:filter ");
    expect(&s, sub, "");
    ASSERT_OK(gw_writer_clear(s.writer, &failure));
    expect(&s, sub, "removed:1:clear cleared ");
    gw_subscription_close(sub);
    close_stage(&s);
}

Test(subscriptions, start_a_reader_that_falls_behind_again)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    gw_subscription *sub = subscribe(&s, NULL, (gw_subscription_options){.queue_bytes = 500});
    gw_subscription *bare =
        subscribe(&s, NULL, (gw_subscription_options){.changes_only = true, .queue_bytes = 1});
    expect(&s, sub, "ready ");
    for (int v = 1; v <= 100; v++)
        put(&s, 1, v, 5, 5);
    expect(&s, sub, "behind feature:1 ready ");
    expect(&s, bare, "behind ");
    ASSERT_OK(gw_writer_delete(s.writer, "1", &failure));
    expect(&s, sub, "removed:1:delete ");
    gw_subscription_close(sub);
    gw_subscription_close(bare);
    close_stage(&s);
}

Test(subscriptions, outlast_an_alteration_and_fail_after_the_last_change)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    gw_filter *filter = NULL;
    gw_subscription *sub = NULL;
    ASSERT_OK(gw_filter_parse("v > 1", &filter, &failure));
    cr_assert_eq(gw_type_subscribe(s.type, &(gw_query){.limit = 1}, NULL, &sub, &failure),
                 GW_ERR_INVALID);
    sub = subscribe(&s, &(gw_query){.filter = filter}, (gw_subscription_options){0});
    put(&s, 1, 2, 5, 5);
    settle(&s);
    ASSERT_OK(gw_type_alter(s.type, &(gw_alteration){.add = "name:String"}, &failure));
    put(&s, 1, 1, 5, 5);
    expect(&s, sub, "ready changed:1 removed:1:filter ");
    put(&s, 1, 3, 5, 5);
    settle(&s);
    ASSERT_OK(gw_type_drop(s.type, &failure));
    gw_buffer text = {0};
    gw_status status = GW_OK;
    for (int reads = 0; status == GW_OK && reads < 2; reads++)
        status = gw_subscription_read(sub, PATIENCE_MS, transcribe, &text, &failure);
    cr_assert_eq(status, GW_ERR_NOT_FOUND);
    ASSERT_TEXT(gw_buffer_string(&text), "changed:1 ");
    gw_buffer_free(&text);
    gw_subscription_close(sub);
    gw_filter_free(filter);
    close_stage(&s);
}

static void *move_all(void *s)
{
    for (int move = 0; move < MOVES; move++)
        put(s, move % MOVERS, move / MOVERS + 1, 5, 5);
    ASSERT_OK(gw_writer_flush(((stage *)s)->writer, &failure));
    return NULL;
}

typedef struct {
    int64_t v[MOVERS], sum;
    int falls;
} follower;

static gw_status follow(const gw_news *news, void *ctx, gw_error *err)
{
    follower *f = ctx;
    int64_t id = 0;
    if (news->kind == GW_NEWS_BEHIND) *f = (follower){.falls = f->falls + 1};
    if (!news->after || !gw_integer_parse(gw_text_of(news->id), &id)) return GW_OK;
    const int64_t v = gw_feature_get(news->after, 0).integer;
    if (news->kind == GW_NEWS_CHANGED && v != f->v[id] + 1)
        return gw_fail(err, GW_ERR_INVALID, "a change of %s was missed or told twice", news->id);
    f->sum += v - f->v[id];
    f->v[id] = v;
    return GW_OK;
}

Test(subscriptions, join_a_busy_view_with_no_gap_and_no_repeat)
{
    for (int holds_back = 0; holds_back <= 1; holds_back++) {
        stage s = open_stage(&gw_default_stream_limits, 0);
        pthread_t mover;
        cr_assert(gw_thread_start(&mover, move_all, &s));
        const gw_subscription_options options = {.queue_bytes = 4000,
                                                 .holds_view_back = holds_back};
        gw_subscription *sub = NULL;
        ASSERT_OK(gw_type_subscribe(s.type, NULL, &options, &sub, &failure));
        follower f = {0};
        const int64_t deadline_ms = gw_monotonic_ms() + PATIENCE_MS;
        while (f.sum < MOVES && gw_ms_until(deadline_ms) > 0)
            ASSERT_OK(gw_subscription_read(sub, PATIENCE_MS, follow, &f, &failure));
        cr_assert_eq(f.sum, MOVES);
        cr_assert(!holds_back || f.falls == 0);
        pthread_join(mover, NULL);
        gw_subscription_close(sub);
        close_stage(&s);
    }
}
