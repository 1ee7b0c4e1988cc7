/* What the model does not cover: listeners, writers, slow readers, and erasing that must wait. */
#include "history/erasure.h"
#include "history/excerpt.h"
#include "history/upkeep.h"
#include "segments/appender.h"
#include "store/ships.h"
#include "store/store.h"
#include "store/writer.h"

static void erase(const char *id, const int64_t *from_ms, const int64_t *to_ms)
{
    ASSERT_OK(gw_type_erase(ships, &id, 1, from_ms, to_ms, &failure));
}

TEST_ON_BOTH_LOGS(erasures, listeners_hear_the_version_that_is_left)
{
    open_ships((gw_type_options){.time_attribute = "dtg"});
    for (int serial = 1; serial <= 4; serial++)
        put_ship("a", serial, serial * INT64_C(1000), 0);
    events();
    erase("a", &(int64_t){3000}, &(int64_t){3999});
    ASSERT_TEXT(events(), "");
    erase("a", &(int64_t){4000}, NULL);
    ASSERT_TEXT(events(), "a:4>deleted a:2 ");
    erase("a", NULL, NULL);
    ASSERT_TEXT(events(), "a:2>deleted ");
    close_ships();
}

TEST_ON_BOTH_LOGS(erasures, an_open_writer_goes_by_what_is_left)
{
    open_ships((gw_type_options){.time_attribute = "dtg"});
    put_ship("a", 1, 1000, 0);
    ASSERT_OK(gw_writer_set_label(ships_writer, "navy", &failure));
    put_ship("a", 2, 2000, 0);
    gw_writer *stranger = open_writer(ships);
    ASSERT_FAILS(gw_writer_delete(stranger, "a", &failure), GW_ERR_DENIED, "label");
    ASSERT_OK(
        gw_writer_erase(ships_writer, &(gw_erasure){gw_text_of("a"), 2000, 2000}, 1, &failure));
    ASSERT_OK(gw_writer_flush(stranger, &failure));
    ASSERT_OK(gw_writer_put(stranger, "a", (gw_value[]){gw_integer_value(3), gw_time_value(2000)},
                            2, &failure));
    ASSERT_OK(gw_writer_close(stranger, &failure));
    ASSERT_TEXT(live_state(NULL), "a=3 ");
    close_ships();
}

static void open_bare_ships(gw_type_options options)
{
    use_new_store(false);
    options.name = "ships";
    options.spec = MODEL_SPEC;
    ships_store = open_store(NULL);
    ASSERT_OK(gw_store_create_type(ships_store, &options, &ships, &failure));
}

/* With a log time of the test's choice. */
static void append(gw_record record)
{
    gw_appender *appender = NULL;
    ASSERT_OK(gw_appender_open(&ships->history.file, GW_APPEND_COPIES, &appender, &failure));
    ASSERT_OK(gw_appender_add(appender, &record, 1, record.place.log_time_ms, &failure));
    ASSERT_OK(gw_appender_flush(appender, &failure));
    gw_appender_close(appender);
}

static void append_change(const char *id, gw_place place)
{
    gw_buffer value = {0};
    const gw_value serial = gw_integer_value(place.offset);
    ASSERT_OK(gw_encode_change(ships->schema, &serial, 1, &value, &failure));
    append((gw_record){
        .place = place, .key = gw_text_bytes(gw_text_of(id)), .value = gw_buffer_bytes(&value)});
    gw_buffer_free(&value);
}

static void append_erasure_from(const char *id, int64_t from_ms, gw_place place)
{
    gw_buffer value = {0};
    uint8_t key[GW_ERASURE_KEY_SIZE];
    gw_encode_erasure(&(gw_erasure){gw_text_of(id), from_ms, INT64_MAX}, key, &value);
    append((gw_record){.place = place, .key = {key, sizeof key}, .value = gw_buffer_bytes(&value)});
    gw_buffer_free(&value);
}

static void append_erasure(const char *id, gw_place place)
{
    append_erasure_from(id, INT64_MIN, place);
}

static void append_fix(const char *id, int64_t event_ms, gw_place place)
{
    gw_buffer value = {0};
    const gw_value values[] = {gw_integer_value(place.offset), gw_time_value(event_ms)};
    ASSERT_OK(gw_encode_change(ships->schema, values, 2, &value, &failure));
    append((gw_record){
        .place = place, .key = gw_text_bytes(gw_text_of(id)), .value = gw_buffer_bytes(&value)});
    gw_buffer_free(&value);
}

static bool add_serial(const gw_feature *feature, void *sum)
{
    *(int64_t *)sum += gw_feature_get(feature, 0).integer;
    return true;
}

static int64_t sum_of_uncorrected(void)
{
    int64_t sum = 0;
    gw_groups *groups = NULL;
    ASSERT_OK(gw_type_group(ships, &(gw_history_query){0},
                            &(gw_grouping){.measures = "sum(serial)"}, &groups, &failure));
    gw_groups_each(groups, add_serial, &sum);
    gw_groups_free(groups);
    return sum;
}

/* So many corrections in a row are stored as one range. */
Test(erasures, a_fix_that_was_ahead_counts_again_once_its_correction_is_erased)
{
    enum { SHIPS = 40, SUM = SHIPS * (3 * SHIPS - 1) / 2 };
    open_bare_ships((gw_type_options){.time_attribute = "dtg"});
    const int64_t start_ms = gw_now_ms() - 10000, event_ms = start_ms + 500;
    gw_lock indexer = {0};
    hold_indexer(ships, &indexer);
    for (int i = 0; i < 2 * SHIPS; i++)
        append_fix(model_id(i % SHIPS), event_ms, (gw_place){i, start_ms + i / SHIPS * 2000L, 0});
    gw_lock_close(&indexer);
    index_history(ships);
    cr_assert_eq(sum_of_uncorrected(), SUM);

    hold_indexer(ships, &indexer);
    for (int i = 0; i < 2; i++)
        append_erasure_from(model_id(7 + i), event_ms, (gw_place){80 + i, start_ms + 3000, 0});
    append_fix(model_id(8), event_ms, (gw_place){82, start_ms + 3000, 0});
    const int64_t expected = SUM - 47 + 7 - 48 + 82;
    cr_assert_eq(sum_of_uncorrected(), expected);
    gw_lock_close(&indexer);
    index_history(ships);
    cr_assert_not(gw_history_awaits_erasing(&ships->history));
    cr_assert_eq(sum_of_uncorrected(), expected);
    gw_store_close(ships_store);
}

Test(erasures, a_slow_reader_tells_them_from_what_the_retention_has_pruned)
{
    open_bare_ships((gw_type_options){.retention_ms = 10000, .partitions = 2});
    const int64_t start_ms = gw_now_ms() - 1000000;
    append_change("kept", (gw_place){0, start_ms, 0});
    append_change("pruned", (gw_place){1, start_ms, 0});
    for (int i = 0; i < 8; i++) {
        append_change("busy", (gw_place){i, start_ms + i * INT64_C(30000), 1});
        index_history(ships);
    }
    const int64_t late_ms = start_ms + 240000;
    append_change("gone", (gw_place){2, late_ms, 0});
    append_erasure("gone", (gw_place){3, late_ms, 0});
    append_erasure("pruned", (gw_place){4, late_ms, 0});
    index_history(ships);
    ASSERT_TEXT(replayed(ships, NULL, NULL), "busy=7 kept=0 ");
    ASSERT_OK(gw_type_verify(ships, NULL, NULL, NULL, &failure));

    gw_decoder decoder = gw_type_decoder(ships, false);
    gw_excerpt excerpt = {0};
    gw_positions from = {2, {{.offset = 2, .log_time_ms = start_ms}, {.offset = 8}}};
    ASSERT_OK(gw_excerpt_recall(&excerpt, &ships->history, &decoder, &from, &failure));
    cr_assert(excerpt.entries.count == 2 && excerpt.ends.of[0].offset == 5);
    from.of[0].offset = 1;
    ASSERT_FAILS(gw_excerpt_recall(&excerpt, &ships->history, &decoder, &from, &failure),
                 GW_ERR_GONE, "retention");
    gw_excerpt_free(&excerpt);
    gw_store_close(ships_store);
}

Test(erasures, a_reader_of_the_old_pages_holds_one_up_and_the_next_finishes_it)
{
    open_bare_ships((gw_type_options){0});
    append_change("a", (gw_place){0, gw_now_ms(), 0});
    append_erasure("a", (gw_place){1, gw_now_ms(), 0});
    gw_db *reader = NULL;
    ASSERT_OK(gw_history_begin(&ships->history, &reader, &failure));
    cr_assert_eq(gw_erasing_left(reader), GW_ERASING_VERSIONS);
    gw_history hasty = ships->history;
    hasty.file.timeout_ms = 1;
    gw_decoder decoder = gw_type_decoder(ships, false);
    ASSERT_FAILS(gw_history_erase(&hasty, &decoder, &failure), GW_ERR_UNAVAILABLE,
                 "a reader still needs");
    ASSERT_OK(gw_history_end(&ships->history, reader, GW_OK, &failure));
    cr_assert(gw_history_awaits_erasing(&ships->history));
    ASSERT_TEXT(replayed(ships, NULL, NULL), "");
    cr_assert(!gw_history_awaits_erasing(&ships->history));
    gw_store_close(ships_store);
}

/* What an earlier release leaves: no note, and a mark of a rejected record or a segment. */
Test(erasures, those_that_an_earlier_release_has_stored_are_adopted)
{
    open_bare_ships((gw_type_options){0});
    const int64_t now_ms = gw_now_ms();
    const char *const ids[] = {"indexed", "recent"};
    gw_db *db = NULL;
    ASSERT_OK(gw_history_connect(&ships->history, &db, &failure));
    for (int64_t i = 0; i < 2; i++) {
        append_change(ids[i], (gw_place){2 * i, now_ms, 0});
        append_erasure(ids[i], (gw_place){2 * i + 1, now_ms, 0});
        gw_db_begin_write(db);
        gw_db_run_plain(db, "DELETE FROM facts WHERE name LIKE 'erasure %'");
        gw_db_set_fact(db, "rejected",
                       gw_db_run_plain(db, "UPDATE marks SET kind = 5 RETURNING 1"));
        ASSERT_OK(gw_db_end(db, GW_OK, &failure));
        if (i == 0) index_history(ships);
    }
    gw_db_begin_write(db);
    ASSERT_OK(gw_history_end(&ships->history, db, gw_erasures_adopt(db, &failure), &failure));
    gw_type_info info;
    ASSERT_OK(gw_type_status(ships, &info, &failure));
    cr_assert(info.features == 0 && info.log.rejected == 0);
    ASSERT_OK(gw_type_verify(ships, NULL, NULL, NULL, &failure));
    gw_store_close(ships_store);
}
