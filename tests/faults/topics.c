/* Others change a type's topic: retention, compaction, new partitions, deletion. */
#include "faults/broker.h"
#include "faults/checker.h"

#include "base/clock.h"
#include "store/catch_up.h"
#include "support/kafka.h"
#include "wire/update.h"

#include <signal.h>

static gw_store *store;
static gw_type *boats;
static const char *topic;

static void start(void)
{
    share_broker();
    use_new_store(true);
    store = open_store(NULL);
    const gw_type_options options = {.name = "boats", .spec = "n:Integer,*geom:Point"};
    ASSERT_OK(gw_store_create_type(store, &options, &boats, &failure));
    topic = formatted("%s", gw_type_schema(boats)->topic);
}

static void finish(void)
{
    if (boats) ASSERT_OK(gw_type_verify(boats, NULL, NULL, NULL, &failure));
    gw_store_close(store);
}

TestSuite(topics, .init = start, .fini = finish);

/* Gives each id of a list the value `n`. Returns a time after these writes and before the next. */
static int64_t put(const char *ids, int n)
{
    gw_writer *writer = open_writer(boats);
    const gw_value values[] = {gw_integer_value(n), gw_point_value(1, 2)};
    for (size_t size; (size = strcspn(ids, " ")) > 0; ids += size + (ids[size] == ' '))
        ASSERT_OK(gw_writer_put(writer, formatted("%.*s", (int)size, ids), values, 2, &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
    const int64_t now_ms = gw_now_ms();
    wait_past(now_ms);
    return now_ms;
}

static const char *at(int64_t time_ms)
{
    return replayed(boats, &time_ms, NULL);
}

static void assert_gone(gw_type *type, int64_t time_ms)
{
    gw_view *view = NULL;
    ASSERT_FAILS(
        gw_view_open_replay(type, &(gw_replay_options){.at_ms = &time_ms}, &view, &failure),
        GW_ERR_GONE, "the earliest time held");
}

static void assert_present(const char *state, bool partial)
{
    cr_assert_str_eq(replayed(boats, NULL, NULL), state);
    gw_view *live = open_live(boats, NULL);
    cr_assert_str_eq(state_of(live, NULL), state);
    cr_assert_eq(gw_view_describe(live).partial, partial);
    gw_view_close(live);
}

/* Reads the topic from its start, and stays until the history has it all. */
static void listen_from_start(int64_t end_offset)
{
    gw_view *live = open_live(boats, &(gw_live_options){.listen_from_start = true});
    AWAIT(offsets_held(boats) == end_offset);
    gw_view_close(live);
}

Test(topics, the_history_answers_for_times_that_the_topic_has_dropped)
{
    const int64_t first_ms = put("a b", 1), second_ms = put("b c", 2);
    cr_assert_str_eq(at(second_ms), "a=1 b=2 c=2 ");
    kafka_delete_records(topic, 0, -1);
    put("c", 3);
    listen_from_start(5);
    for (int indexed = 0; indexed < 2; indexed++, index_history(boats)) {
        cr_assert_str_eq(at(first_ms), "a=1 b=1 ");
        assert_present("a=1 b=2 c=3 ", false);
    }
    gw_store *elsewhere = open_store("new machine");
    assert_gone(open_type(elsewhere, "boats"), first_ms);
    gw_store_close(elsewhere);
}

static void pass_the_stored_offset(bool then_from_start)
{
    put("a b", 1);
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_replay(boats, NULL, &view, &failure));
    const int64_t last_read_ms = gw_view_describe(view).log_time_ms;
    gw_view_close(view);
    const int64_t lost_ms = put("b c", 2);
    put("d", 3);
    kafka_delete_records(topic, 0, 4);
    if (then_from_start) listen_from_start(5);
    for (int indexed = 0; indexed < 2; indexed++, index_history(boats)) {
        assert_present("d=3 ", true);
        assert_gone(boats, lost_ms);
        cr_assert_str_eq(at(last_read_ms), "a=1 b=1 ");
    }
}

Test(topics, retention_passes_a_closed_history)
{
    pass_the_stored_offset(false);
}

Test(topics, a_reader_from_the_start_makes_the_hole_no_wider)
{
    pass_the_stored_offset(true);
}

/* Stops a follower in its own process, since the client library would go on fetching in this one.
 */
static process stopped_follower(void)
{
    put("a", 1);
    process follower = START("geowake", "listen", "boats");
    AWAIT(put("b", 1) && strstr(read_file(follower.out_path).data, "fid:b"));
    gw_positions ends;
    ASSERT_OK(gw_type_ends(boats, 60000, &ends, &failure));
    AWAIT(offsets_held(boats) == ends.of[0].offset);
    cr_assert(kill(follower.pid, SIGSTOP) == 0);
    gw_sleep_us(500000); /* The broker answers the fetch that was under way. */
    return follower;
}

Test(topics, retention_passes_a_running_view)
{
    process follower = stopped_follower();
    const int64_t lost_ms = put("b c", 2);
    kafka_delete_records(topic, 0, -1);
    put("d", 3);
    cr_assert(kill(follower.pid, SIGCONT) == 0);
    wait_for_out(&follower, "fid:d");
    cr_assert(kill(follower.pid, SIGTERM) == 0);
    const char *heard = ASSERT_EXITS(finish_process(follower), 0, "Kafka dropped records");
    cr_assert(strstr(heard, "Delete for filter: [ a ]") && !strstr(heard, "fid:c"), "%s", heard);
    assert_present("d=3 ", true);
    assert_gone(boats, lost_ms);
}

static uint64_t records_in_topic(void)
{
    gw_view *live = open_live(boats, &(gw_live_options){.without_history = true});
    const uint64_t records = gw_view_describe(live).records;
    gw_view_close(live);
    return records;
}

static void allow_compaction(void)
{
    kafka_configure(topic, WORDS("cleanup.policy", "compact", "segment.ms", "100",
                                 "min.cleanable.dirty.ratio", "0.01"));
}

/* Only a segment that has rolled is compacted, so this writes on. Gives how many it wrote. */
static int await_compaction(int ids)
{
    int fillers = 0;
    AWAIT(put(formatted("Z%d", fillers++), 0) && (int)records_in_topic() <= ids + fillers);
    return fillers;
}

static void compact_behind_the_history(bool then_from_start)
{
    allow_compaction();
    const int64_t held_ms = put("a b c", 1);
    put("a b", 2);
    cr_assert_str_eq(at(held_ms), "a=1 b=1 c=1 ");
    const int64_t compacted_ms = put("a", 3);
    put("a", 4);
    const int fillers = await_compaction(3);
    if (then_from_start) listen_from_start(7 + fillers);

    const char *present = replayed(boats, NULL, NULL);
    cr_assert(strstr(present, " a=4 b=2 c=1 "), "%s", present);
    for (int indexed = 0; indexed < 2; indexed++, index_history(boats)) {
        assert_present(present, false);
        assert_gone(boats, compacted_ms);
        cr_assert_str_eq(at(held_ms), "a=1 b=1 c=1 ");
    }
}

Test(topics, compaction_keeps_the_present_and_names_what_is_gone)
{
    compact_behind_the_history(false);
}

Test(topics, a_reader_from_the_start_does_not_hide_compaction)
{
    compact_behind_the_history(true);
}

Test(topics, compaction_passes_a_running_view)
{
    allow_compaction();
    process follower = stopped_follower();
    const int64_t compacted_ms = put("c", 2), replaced_ms = put("c", 3);
    await_compaction(3);
    wait_past(replaced_ms + 1000);
    cr_assert(kill(follower.pid, SIGCONT) == 0);
    wait_for_out(&follower, "fid:c | n:3");
    cr_assert(kill(follower.pid, SIGTERM) == 0);
    ASSERT_EXITS(finish_process(follower), 0, "");
    assert_gone(boats, compacted_ms);
}

/* The new topic is longer than the old, so that its offsets alone give nothing away. */
static void recreate_topic(void)
{
    kafka_delete_topic(topic);
    kafka_create_topic_with(topic, 1, "message.timestamp.type", "LogAppendTime");
    gw_store *elsewhere = open_store("new machine");
    gw_writer *writer = open_writer(open_type(elsewhere, "boats"));
    for (int i = 0; i < 1000; i++)
        ASSERT_OK(gw_writer_put(writer, "impostor", NULL, 0, &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(elsewhere);
}

static void assert_history_stops_at(int64_t offsets)
{
    gw_view *view = NULL;
    ASSERT_FAILS(gw_view_open_replay(boats, NULL, &view, &failure), GW_ERR_GONE, "made again");
    ASSERT_FAILS(gw_view_open_live(boats, NULL, &view, &failure), GW_ERR_GONE, "made again");
    cr_assert_eq(offsets_held(boats), offsets);
}

Test(topics, a_closed_history_does_not_continue_in_a_recreated_topic)
{
    const int64_t held_ms = put("a b", 1);
    cr_assert_str_eq(at(held_ms), "a=1 b=1 ");
    recreate_topic();
    assert_history_stops_at(2);
    cr_assert_str_eq(at(held_ms), "a=1 b=1 ");

    /* Nor does a view that reads the new topic from its start add to it. */
    gw_view *live = NULL;
    ASSERT_FAILS(
        gw_view_open_live(boats, &(gw_live_options){.listen_from_start = true}, &live, &failure),
        GW_ERR_GONE, "made again");
    assert_history_stops_at(2);
}

Test(topics, a_running_view_does_not_continue_in_a_recreated_topic)
{
    process follower = stopped_follower();
    const int64_t offsets = offsets_held(boats);
    recreate_topic();
    cr_assert(kill(follower.pid, SIGCONT) == 0);
    AWAIT(strstr(read_file(follower.err_path).data, topic) ||
          strstr(read_file(follower.out_path).data, "impostor"));
    cr_assert(!strstr(read_file(follower.out_path).data, "impostor"));
    ASSERT_EXITS(finish_process(follower), 1, topic);
    assert_history_stops_at(offsets);
}

static void note_failure(const gw_error *error, void *status)
{
    *(_Atomic gw_status *)status = error->status;
}

Test(topics, a_view_fails_when_its_topic_is_deleted)
{
    const int64_t held_ms = put("a b", 1);
    cr_assert_str_eq(at(held_ms), "a=1 b=1 ");
    _Atomic gw_status status = GW_OK;
    const gw_listener listener = {.failed = note_failure, .ctx = (void *)&status};
    gw_view *live = open_live(boats, &(gw_live_options){.listener = &listener});
    kafka_delete_topic(topic);
    AWAIT(status == GW_ERR_NOT_FOUND);
    uint64_t count;
    ASSERT_FAILS(gw_view_count(live, NULL, &count, &failure), GW_ERR_NOT_FOUND, topic);
    gw_view_close(live);
    cr_assert_str_eq(at(held_ms), "a=1 b=1 ");
}

Test(topics, added_partitions_are_read_and_cleared_but_no_id_moves)
{
    put("a b c d e f", 1);
    gw_view *live = open_live(boats, NULL);
    kafka_grow_topic(topic, 3);
    put("a b c d e f", 2);
    gw_buffer value = {0};
    const gw_value seven = gw_integer_value(7);
    ASSERT_OK(gw_encode_change(gw_type_schema(boats), &seven, 1, &value, &failure));
    rd_kafka_t *stranger = kafka_client(RD_KAFKA_PRODUCER, NULL, NULL);
    kafka_send(stranger, topic, 2, gw_text_bytes(gw_text_of("z")), gw_buffer_bytes(&value), 0);
    rd_kafka_destroy(stranger);
    gw_buffer_free(&value);

    /* The view finds the partition by itself. */
    const char *state = "a=2 b=2 c=2 d=2 e=2 f=2 z=7 ";
    AWAIT(strcmp(state_of(live, NULL), state) == 0);
    assert_present(state, false);
    gw_positions ends;
    ASSERT_OK(gw_history_ends(boats, &ends, &failure));
    cr_assert(ends.of[0].offset == 12 && ends.of[1].offset == 0 && ends.of[2].offset == 1);

    gw_writer *writer = open_writer(boats);
    ASSERT_OK(gw_writer_clear(writer, &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
    ASSERT_OK(gw_view_sync(live, &failure));
    cr_assert_str_eq(state_of(live, NULL), "");
    cr_assert_eq(gw_view_describe(live).unfinished_clears, 0);
    gw_view_close(live);
    assert_present("", false);
}
