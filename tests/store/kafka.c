/* What only Kafka, and other programs on it, can do to a type. */
#include "support/kafka.h"

#include "base/clock.h"
#include "store/ships.h"
#include "store/store.h"

#include "wire/update.h"

#include <stdlib.h>

static void start(void)
{
    use_new_store(true);
}

TestSuite(kafka, .init = start, .fini = close_ships);

static const char *topic(void)
{
    return gw_type_schema(ships)->topic;
}

static void send_ship(rd_kafka_t *producer, const char *id, uint8_t serial, int64_t stamp_ms)
{
    const uint8_t value[] = {0x93, 1, 1, 0x91, serial};
    kafka_send(producer, topic(), 0, gw_text_bytes(gw_text_of(id)), (gw_bytes){value, sizeof value},
               stamp_ms);
}

static void assert_everywhere(const char *expected, const char *new_machine)
{
    ASSERT_TEXT(live_state(NULL), expected);
    restart_ships(NULL);
    ASSERT_TEXT(state_of(live_ships, NULL), expected);
    restart_ships(new_machine);
    ASSERT_TEXT(state_of(live_ships, NULL), expected);
    ASSERT_TEXT(replayed(ships, NULL, NULL), expected);
    cr_assert_eq(gw_view_describe(live_ships).earliest_ms, GW_TIME_MIN);
}

Test(kafka, transactions_neither_stall_a_view_nor_leak_aborted_records)
{
    open_ships((gw_type_options){0});
    rd_kafka_t *producer = kafka_client(RD_KAFKA_PRODUCER, "transactional.id", topic());
    cr_assert(!rd_kafka_init_transactions(producer, 60000) &&
              !rd_kafka_begin_transaction(producer));
    send_ship(producer, "a", 1, 0);
    send_ship(producer, "b", 2, 0);
    send_ship(producer, "c", 3, 0);
    cr_assert_null(rd_kafka_commit_transaction(producer, 60000));
    /* The commit's marker is written a moment later: a second transaction waits for it. */
    cr_assert_null(rd_kafka_begin_transaction(producer));
    send_ship(producer, "x", 9, 0);
    assert_everywhere("a=1 b=2 c=3 ", "second");

    /* The open transaction hides this write, so a sync has to wait for its offset. */
    put_ship("d", 4, 0, 0);
    cr_assert_null(rd_kafka_abort_transaction(producer, 60000));
    assert_everywhere("a=1 b=2 c=3 d=4 ", "third");
    rd_kafka_destroy(producer);
    ASSERT_OK(gw_type_verify(ships, NULL, NULL, NULL, &failure));
}

/* A busy broker may take longer to make the topics. */
static void open_impatient_ships(gw_type_options options)
{
    open_ships(options);
    setenv("GEOWAKE_TIMEOUT", "5s", 1);
    restart_ships(NULL);
}

Test(kafka, a_view_that_cannot_catch_up_says_so)
{
    open_impatient_ships((gw_type_options){0});
    rd_kafka_t *producer = kafka_client(RD_KAFKA_PRODUCER, "transactional.id", topic());
    cr_assert(!rd_kafka_init_transactions(producer, 60000) &&
              !rd_kafka_begin_transaction(producer));
    send_ship(producer, "x", 9, 0);
    put_ship("a", 1, 0, 0);
    ASSERT_FAILS(gw_view_sync(live_ships, &failure), GW_ERR_UNAVAILABLE,
                 "partition 0 has stood at offset 0 of 2");
    /* Nor does another process take the history for whole. */
    ASSERT_EXITS(RUN("geowake", "query", "ships"), 0,
                 "an open transaction hides the newest records");
    gw_db *db = NULL;
    ASSERT_OK(gw_history_begin(&ships->history, &db, &failure));
    cr_assert_lt(gw_db_fact(db, "whole_until"), gw_writer_count(ships_writer).log_time_ms);
    ASSERT_OK(gw_history_end(&ships->history, db, GW_OK, &failure));
    cr_assert_null(rd_kafka_abort_transaction(producer, 60000));
    rd_kafka_destroy(producer);
}

static _Atomic bool has_given_up;

static void *keep_other_partition_busy(void *argument)
{
    (void)argument;
    gw_writer *writer = NULL;
    gw_writer_open(ships, &writer, NULL);
    for (; !has_given_up; gw_sleep_us(5000))
        gw_writer_put(writer, "d", NULL, 0, NULL);
    gw_writer_close(writer, NULL);
    return NULL;
}

Test(kafka, a_busy_partition_does_not_hide_a_stuck_one)
{
    open_impatient_ships((gw_type_options){.partitions = 2});
    cr_assert_eq(gw_partition_of(gw_text_bytes(gw_text_of("a")), 2), 0);
    rd_kafka_t *producer = kafka_client(RD_KAFKA_PRODUCER, "transactional.id", topic());
    cr_assert(!rd_kafka_init_transactions(producer, 60000) &&
              !rd_kafka_begin_transaction(producer));
    send_ship(producer, "x", 9, 0);
    put_ship("a", 1, 0, 0);
    pthread_t thread;
    cr_assert(gw_thread_start(&thread, keep_other_partition_busy, NULL));
    ASSERT_FAILS(gw_view_sync(live_ships, &failure), GW_ERR_UNAVAILABLE, "partition 0 has stood");
    has_given_up = true;
    pthread_join(thread, NULL);
    cr_assert_null(rd_kafka_abort_transaction(producer, 60000));
    rd_kafka_destroy(producer);
}

Test(kafka, altering_the_retention_keeps_the_topics_other_settings)
{
    open_ships((gw_type_options){0});
    ASSERT_TEXT(kafka_setting(topic(), "retention.ms"), "-1");
    ASSERT_TEXT(kafka_setting(topic(), "message.timestamp.type"), "LogAppendTime");
    ASSERT_TEXT(kafka_setting(getenv("GEOWAKE_CATALOG"), "cleanup.policy"), "compact");
    kafka_configure(topic(),
                    WORDS("segment.ms", "12345678", "message.timestamp.type", "LogAppendTime"));
    ASSERT_OK(
        gw_type_alter(ships, &(gw_alteration){.retention_ms = &(int64_t){7200000}}, &failure));
    ASSERT_TEXT(kafka_setting(topic(), "retention.ms"), "7200000");
    ASSERT_TEXT(kafka_setting(topic(), "message.timestamp.type"), "LogAppendTime");
    ASSERT_TEXT(kafka_setting(topic(), "segment.ms"), "12345678");
}

Test(kafka, producers_timestamps_never_fall_or_drag_later_ones)
{
    open_ships((gw_type_options){0});
    kafka_configure(topic(), WORDS("message.timestamp.type", "CreateTime", "retention.ms", "-1"));
    rd_kafka_t *producer = kafka_client(RD_KAFKA_PRODUCER, NULL, NULL);
    const int64_t start_ms = gw_now_ms() - 10000;
    send_ship(producer, "a", 1, start_ms);
    send_ship(producer, "a", 2, start_ms - 5000);
    send_ship(producer, "b", 3, start_ms + 1800000);
    send_ship(producer, "b", 4, start_ms + 1000);
    send_ship(producer, "c", 5, start_ms + 2000);
    rd_kafka_destroy(producer);
    assert_everywhere("a=2 b=4 c=5 ", "second");
    ASSERT_TEXT(replayed(ships, &(int64_t){start_ms - 1}, NULL), "");
    ASSERT_TEXT(replayed(ships, &(int64_t){start_ms + 1500}, NULL), "a=2 b=4 ");
}

Test(kafka, a_history_that_begins_in_mid_log_says_so)
{
    open_ships((gw_type_options){0});
    const int64_t first_ms = put_ship("a", 1, 0, 0);
    wait_past(first_ms);
    const int64_t second_ms = put_ship("b", 2, 0, 0);
    ASSERT_TEXT(live_state(NULL), "a=1 b=2 ");
    kafka_delete_records(topic(), 0, 1);
    restart_ships(NULL);
    ASSERT_TEXT(replayed(ships, &first_ms, NULL), "a=1 ");
    cr_assert_not(gw_view_describe(live_ships).partial);

    restart_ships("newcomer");
    ASSERT_TEXT(live_state(NULL), "b=2 ");
    cr_assert(gw_view_describe(live_ships).partial);
    gw_view *view = NULL;
    char earliest[GW_TIME_TEXT_SIZE];
    ASSERT_FAILS(
        gw_view_open_replay(ships, &(gw_replay_options){.at_ms = &first_ms}, &view, &failure),
        GW_ERR_GONE,
        formatted("the earliest time held is %s", gw_time_format(second_ms, earliest)));
    ASSERT_OK(
        gw_view_open_replay(ships, &(gw_replay_options){.at_ms = &second_ms}, &view, &failure));
    cr_assert(gw_view_describe(view).partial);
    gw_view_close(view);
}

Test(kafka, a_topic_that_would_forget_is_refused_as_a_catalog)
{
    kafka_create_topic(getenv("GEOWAKE_CATALOG"), 1);
    ships_store = open_store(NULL);
    ASSERT_FAILS(gw_store_create_type(ships_store,
                                      &(gw_type_options){.name = "t", .spec = "n:Long"}, &ships,
                                      &failure),
                 GW_ERR_INVALID, "cleanup.policy=delete");
}

Test(kafka, the_test_brokers_controller_port_is_refused_by_name)
{
    const char *port = strrchr(store_brokers(), ':') + 1;
    const gw_store_options options = {.brokers =
                                          formatted("127.0.0.1:%ld", strtol(port, NULL, 10) + 1)};
    ASSERT_FAILS(gw_store_open(&options, &ships_store, &failure), GW_ERR_UNAVAILABLE, "controller");
}
