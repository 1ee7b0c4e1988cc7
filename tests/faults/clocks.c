/* A machine's clock was a year ahead along with its broker's, as when they are one machine.
 * libfaketime cannot move librdkafka's waits, so the history is given what it would have read. */
#include "faults/broker.h"
#include "faults/checker.h"

#include "base/clock.h"
#include "segments/appender.h"
#include "store/catch_up.h"
#include "support/stores.h"

static const int64_t DAY_MS = 86400000;
static gw_store *store;
static gw_type *boats;

static void start(void)
{
    share_broker();
    use_new_store(true);
    store = open_store(NULL);
    const gw_type_options options = {
        .name = "boats", .spec = "n:Integer,*geom:Point", .retention_ms = DAY_MS};
    ASSERT_OK(gw_store_create_type(store, &options, &boats, &failure));
}

static void finish(void)
{
    ASSERT_OK(gw_type_verify(boats, NULL, NULL, NULL, &failure));
    gw_store_close(store);
}

TestSuite(clocks, .init = start, .fini = finish);

static void put(const char *id, int n)
{
    gw_writer *writer = open_writer(boats);
    ASSERT_OK(gw_writer_put(writer, id, (gw_value[]){gw_integer_value(n)}, 1, &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
}

/* Writes a record, and copies it as if it had those timestamps. */
static void put_at(const char *id, int n, int64_t time_ms)
{
    put(id, n);
    gw_positions held;
    ASSERT_OK(gw_history_ends(boats, &held, &failure));
    gw_buffer value = {0};
    ASSERT_OK(gw_encode_change(gw_type_schema(boats), (gw_value[]){gw_integer_value(n)}, 1, &value,
                               &failure));
    const gw_record record = {.place = {held.of[0].offset, time_ms, 0},
                              .stamp_ms = time_ms,
                              .key = gw_text_bytes(gw_text_of(id)),
                              .value = gw_buffer_bytes(&value)};
    gw_appender *appender = NULL;
    ASSERT_OK(gw_appender_open(&boats->history.file, GW_APPEND_COPIES, &appender, &failure));
    ASSERT_OK(gw_appender_add(appender, &record, 1, time_ms, &failure));
    gw_appender_close(appender);
    gw_buffer_free(&value);
}

static const char *state_now(void)
{
    const int64_t soon_ms = gw_now_ms() + 1000;
    return replayed(boats, &soon_ms, NULL);
}

Test(clocks, copies_from_the_future_take_the_time_of_the_next_record)
{
    put("a", 0);
    cr_assert_str_eq(state_now(), "a=0 ");
    put_at("b", 1, gw_now_ms() + 365 * DAY_MS);
    put_at("c", 1, gw_now_ms() + 365 * DAY_MS);
    gw_view *live = open_live(boats, NULL);
    put("b", 2);
    ASSERT_OK(gw_view_sync(live, &failure));
    cr_assert_str_eq(state_of(live, NULL), "a=0 b=2 c=1 ");
    cr_assert_leq(gw_view_describe(live).log_time_ms, gw_now_ms());
    gw_view_close(live);
    cr_assert_str_eq(state_now(), "a=0 b=2 c=1 ");
}

/* All that it has read lies in the future, so it is the present that is wrong. */
Test(clocks, copies_keep_their_times_when_both_clocks_go_back)
{
    const int64_t then_ms = gw_now_ms() + 365 * DAY_MS;
    put_at("a", 0, then_ms - DAY_MS);
    put_at("b", 1, then_ms);
    put("b", 2);
    cr_assert_str_eq(replayed(boats, NULL, NULL), "a=0 b=2 ");
    cr_assert_str_eq(replayed(boats, &(int64_t){then_ms - 1}, NULL), "a=0 ");
}
