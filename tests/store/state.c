/* Small histories that other systems have got wrong. */
#include "base/clock.h"
#include "store/ships.h"
#include "store/store.h"

TestSuite(state, .fini = close_ships);

#define AT(time_ms) replayed(ships, &(int64_t){time_ms}, NULL)
#define KNOWN(time_ms) replayed(ships, NULL, &(int64_t){time_ms})

static const double IN = 0.005, OUT = 0.02;
static const gw_box FENCE = {0, 0, 0.01, 0.01};

/* Writes to the log as no writer would. */
static void write_record(int partition, gw_bytes key, gw_bytes value)
{
    gw_log *log = ships_store->log;
    gw_producer *producer = NULL;
    ASSERT_OK(log->open_producer(log, gw_type_schema(ships)->topic, &producer, &failure));
    const gw_record record = {.place.partition = partition, .key = key, .value = value};
    ASSERT_OK(producer->produce(producer, &record, INT64_MAX, &failure));
    ASSERT_OK(producer->flush(producer, NULL, &failure));
    producer->close(producer);
}

TEST_ON_BOTH_LOGS(state, partitions_end_at_different_times)
{
    open_ships((gw_type_options){.time_attribute = "dtg", .partitions = 2});
    cr_assert_neq(gw_partition_of(gw_text_bytes(gw_text_of("a")), 2),
                  gw_partition_of(gw_text_bytes(gw_text_of("d")), 2));
    put_ship("a", 1, 10000, IN);
    put_ship("d", 2, 50000, IN);
    ASSERT_TEXT(AT(9999), "");
    ASSERT_TEXT(AT(30000), "a=1 ");
    ASSERT_TEXT(AT(99000), "a=1 d=2 ");
    ASSERT_TEXT(AT(3600000), "a=1 d=2 ");
}

TEST_ON_BOTH_LOGS(state, a_bad_record_is_skipped_counted_and_reported)
{
    open_ships((gw_type_options){0});
    put_ship("a", 1, 0, IN);
    write_record(0, gw_text_bytes(gw_text_of("x")), gw_text_bytes(gw_text_of("{oops")));
    put_ship("b", 2, 0, IN);
    ASSERT_TEXT(live_state(NULL), "a=1 b=2 ");
    const char *notice =
        "ships: skipped the record at partition 0, offset 1: the value is not a Geowake record\n";
    ASSERT_TEXT(notices(), notice);
    cr_assert_eq(gw_view_describe(live_ships).rejected, 1);
    close_ships();
    ships_store = open_store(NULL);
    index_history(open_type(ships_store, "ships"));
    restart_ships(NULL);
    ASSERT_TEXT(notices(), formatted("%s%s", notice, notice));
    cr_assert_eq(gw_view_describe(live_ships).rejected, 1);
    ASSERT_OK(gw_type_verify(ships, NULL, NULL, NULL, &failure));
}

TEST_ON_BOTH_LOGS(state, a_clear_on_six_partitions_is_one_notice)
{
    open_ships((gw_type_options){.partitions = 6});
    const char *expected = "";
    for (int i = 0; i < 110; i++) {
        if (i == 100) ASSERT_OK(gw_writer_clear(ships_writer, &failure));
        ASSERT_OK(gw_writer_put(ships_writer, formatted("%d", i), (gw_value[]){gw_integer_value(i)},
                                1, &failure));
        if (i >= 100) expected = formatted("%s%d=%d ", expected, i, i);
    }
    ASSERT_TEXT(live_state(NULL), expected);
    const char *heard = events(), *notice = strstr(heard, "cleared");
    cr_assert(notice && !strstr(notice + 1, "cleared") && !strstr(notice, "gone"), "%s", heard);
    for (int i = 0; i < 100; i++)
        ASSERT_HOLDS(heard, formatted("%d:%d>gone", i, i));
    restart_ships(NULL);
    ASSERT_TEXT(live_state(NULL), expected);
    ASSERT_TEXT(events(), "");
}

TEST_ON_BOTH_LOGS(state, a_clear_cut_short_is_reported_until_repeated)
{
    open_ships((gw_type_options){.partitions = 2});
    put_ship("a", 1, 0, IN);
    put_ship("d", 2, 0, IN);
    events();
    gw_buffer clear = {0};
    gw_encode_clear(7, 2, &clear);
    write_record(gw_partition_of(gw_text_bytes(gw_text_of("a")), 2), GW_CLEAR_KEY,
                 gw_buffer_bytes(&clear));
    gw_buffer_free(&clear);
    ASSERT_TEXT(events(), "a:1>gone ");
    gw_type_info info;
    for (int indexed = 0; indexed < 2; indexed++) {
        ASSERT_OK(gw_type_status(ships, &info, &failure));
        cr_assert_eq(info.log.unfinished_clears, 1);
        index_history(ships);
    }
    ASSERT_OK(gw_writer_clear(ships_writer, &failure));
    ASSERT_TEXT(events(), "d:2>gone cleared ");
    ASSERT_OK(gw_type_status(ships, &info, &failure));
    cr_assert_eq(info.log.unfinished_clears, 0);
}

TEST_ON_BOTH_LOGS(state, of_equal_times_the_later_in_the_log_shows)
{
    open_ships((gw_type_options){0});
    for (int i = 0; i < 1000; i++)
        ASSERT_OK(gw_writer_put(ships_writer, "a", (gw_value[]){gw_integer_value(i)}, 1, &failure));
    ASSERT_TEXT(live_state(NULL), "a=999 ");
    ASSERT_TEXT(KNOWN(gw_writer_count(ships_writer).log_time_ms), "a=999 ");
}

TEST_ON_BOTH_LOGS(state, a_late_fix_enters_history_only)
{
    open_ships((gw_type_options){.time_attribute = "dtg"});
    put_ship("a", 10, 10000, IN);
    const int64_t before_ms = put_ship("a", 30, 30000, OUT);
    wait_past(before_ms);
    put_ship("a", 20, 20000, IN);
    ASSERT_TEXT(events(), "a:10 a:10>30 ");
    ASSERT_TEXT(live_state(&(gw_query){.box = &FENCE}), "");
    ASSERT_TEXT(AT(25000), "a=20 ");
    ASSERT_TEXT(replayed(ships, &(int64_t){25000}, &before_ms), "a=10 ");
    cr_assert_eq(gw_view_describe(live_ships).late, 1);

    ASSERT_OK(gw_writer_delete(ships_writer, "a", &failure));
    put_ship("a", 5, 5000, IN);
    ASSERT_TEXT(events(), "a:30>deleted a:5 ");
    ASSERT_TEXT(AT(40000), "a=30 ");
}

TEST_ON_BOTH_LOGS(state, a_bad_clock_cannot_pin_a_feature)
{
    open_ships((gw_type_options){.time_attribute = "dtg"});
    put_ship("a", 1, gw_now_ms(), IN);
    wait_past(put_ship("a", 2, gw_now_ms() + INT64_C(5) * 365 * 86400000, IN));
    put_ship("a", 3, gw_now_ms(), OUT);
    ASSERT_TEXT(live_state(NULL), "a=3 ");
    cr_assert_eq(gw_view_describe(live_ships).future_dated, 1);
}

static void assert_absent(gw_view *view)
{
    uint64_t count = 1;
    ASSERT_OK(gw_view_count(view, NULL, &count, &failure));
    cr_assert_eq(count, 0);
    ASSERT_TEXT(state_of(view, &(gw_query){.id = "a"}), "");
    ASSERT_TEXT(state_of(view, &(gw_query){.box = &(gw_box){-1, -1, 1, 1}}), "");
    ASSERT_TEXT(state_of(view, &(gw_query){.near = &(gw_point){0, 0}, .limit = 1}), "");
}

TEST_ON_BOTH_LOGS(state, expiry_counts_from_the_last_fix)
{
    open_ships((gw_type_options){.time_attribute = "dtg", .expiry_ms = 10000});
    put_ship("a", 0, 0, IN);
    put_ship("a", 8, 8000, OUT);
    restart_ships(NULL);
    assert_absent(live_ships);
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_replay(ships, &(gw_replay_options){.at_ms = &(int64_t){12000}}, &view,
                                  &failure));
    ASSERT_TEXT(state_of(view, &(gw_query){.box = &FENCE}), "");
    ASSERT_TEXT(state_of(view, NULL), "a=8 ");
    ASSERT_OK(gw_view_step(view, 18000, &failure));
    ASSERT_TEXT(state_of(view, NULL), "a=8 ");
    ASSERT_OK(gw_view_step(view, 19000, &failure));
    assert_absent(view);
    ASSERT_FAILS(gw_view_step(view, 18000, &failure), GW_ERR_INVALID, "only forward");
    gw_view_close(view);
    ASSERT_TEXT(AT(18001), "");
}

TEST_ON_BOTH_LOGS(state, live_expiry_goes_by_the_clock_and_can_be_altered)
{
    const int64_t hour_ms = 3600000;
    open_ships((gw_type_options){.time_attribute = "dtg", .expiry_ms = hour_ms});
    /* The first write takes longest. */
    ASSERT_OK(gw_writer_delete(ships_writer, "none", &failure));
    ASSERT_TEXT(live_state(NULL), "");
    put_ship("a", 1, gw_now_ms() - hour_ms + 3000, IN);
    const char *heard = "";
    for (const int64_t deadline = gw_monotonic_ms() + 60000;
         !strstr(heard, "expired") && gw_ms_until(deadline); gw_sleep_us(20000))
        heard = formatted("%s%s", heard, events());
    ASSERT_TEXT(heard, "a:1 a:1>expired ");
    assert_absent(live_ships);

    ASSERT_OK(gw_type_alter(ships, &(gw_alteration){.expiry_ms = &(int64_t){0}}, &failure));
    ASSERT_TEXT(events(), "a:1 ");
    ASSERT_TEXT(live_state(&(gw_query){.box = &FENCE}), "a=1 ");
    ASSERT_OK(gw_type_alter(ships, &(gw_alteration){.expiry_ms = &(int64_t){1000}}, &failure));
    ASSERT_TEXT(events(), "a:1>expired ");
}
