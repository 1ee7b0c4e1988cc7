/* Single steps of indexing, on records with chosen log times. */
#include "filter/amend.h"
#include "history/indexer.h"
#include "history/pruning.h"
#include "history/upkeep.h"
#include "segments/appender.h"
#include "store/model.h"
#include "store/store.h"

#include <inttypes.h>

#define EVENT_MS INT64_C(1600000000000)
#define LOG_MS INT64_C(1700000000000)
#define EVER INT64_MAX

static gw_store *store;
static gw_type *type;
static gw_db *db;
static gw_lock indexer; /* So that no step is taken but the test's. */
static gw_appender *appender;
static int64_t serial; /* Of the next record, and also its offset. */

static void create(int64_t retention_ms)
{
    use_new_store(false);
    store = open_store(NULL);
    const gw_type_options options = {"ships", MODEL_SPEC, "dtg", .retention_ms = retention_ms};
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    ASSERT_OK(gw_history_connect(&type->history, &db, &failure));
    hold_indexer(type, &indexer);
    ASSERT_OK(gw_appender_open(&type->history.file, GW_APPEND_COPIES, &appender, &failure));
}

static void verify_and_close(void)
{
    gw_appender_close(appender);
    gw_lock_close(&indexer);
    gw_connections_return(type->history.connections, db);
    ASSERT_OK(gw_type_verify(type, NULL, NULL, NULL, &failure));
    gw_store_close(store);
}

static void append(int id, gw_bytes value, int64_t log_time_ms)
{
    char key[16];
    snprintf(key, sizeof key, "%d", id);
    const gw_record record = {.place = {serial++, LOG_MS + log_time_ms, 0},
                              .key = gw_text_bytes(gw_text_of(key)),
                              .value = value};
    if (gw_appender_add(appender, &record, 1, EVENT_MS, &failure) != GW_OK)
        cr_assert_fail("%s", failure.message);
}

/* The times count from EVENT_MS and LOG_MS. */
static void put(int id, int64_t time_ms, int64_t log_time_ms)
{
    const gw_value values[] = {gw_integer_value(serial), gw_time_value(EVENT_MS + time_ms),
                               gw_point_value(id % 100, (double)(time_ms % 80))};
    gw_buffer value = {0};
    if (gw_encode_change(type->schema, values, 3, &value, &failure) != GW_OK)
        cr_assert_fail("%s", failure.message);
    append(id, gw_buffer_bytes(&value), log_time_ms);
    gw_buffer_free(&value);
}

static void seal(void)
{
    gw_decoder decoder = gw_type_decoder(type, false);
    ASSERT_OK(gw_appender_flush(appender, &failure));
    ASSERT_OK(gw_index_segments(db, &decoder, &(gw_index_request){.count = serial}, &failure));
}

static int64_t ask(const char *sql)
{
    gw_db_begin_read(db);
    const int64_t answer = gw_db_run_plain(db, sql);
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    return answer;
}

static void merge_where(const char *condition)
{
    gw_slabs slabs = {0};
    gw_decoder decoder = gw_type_decoder(type, false);
    gw_db_begin_read(db);
    gw_slabs_query(&slabs, db, formatted(GW_SELECT_SLABS " AND %s", condition), 0);
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    ASSERT_OK(gw_index_rewrite(db, &decoder,
                               &(gw_rewrite){.slabs = slabs.all, .count = slabs.count}, &failure));
    gw_slabs_free(&slabs);
}

static bool describe_group(const gw_feature *group, void *text)
{
    *(const char **)text =
        formatted("%" PRId64 " from %" PRId64 " to %" PRId64, gw_feature_get(group, 0).integer,
                  gw_feature_get(group, 1).integer, gw_feature_get(group, 2).integer);
    return true;
}

/* How many versions count as known at a log time, and the range of their serials. */
static const char *standing(int64_t known_ms, const gw_box *box)
{
    gw_filter *filter = NULL;
    gw_groups *groups = NULL;
    const char *text = "";
    ASSERT_OK(gw_filter_parse("INCLUDE", &filter, &failure));
    if (known_ms != EVER) gw_filter_require_known_at(filter, LOG_MS + known_ms);
    ASSERT_OK(gw_type_group(type, &(gw_history_query){.box = box, .filter = filter},
                            &(gw_grouping){.measures = "count,min(serial),max(serial)"}, &groups,
                            &failure));
    gw_groups_each(groups, describe_group, (void *)&text);
    gw_groups_free(groups);
    gw_filter_free(filter);
    return text;
}

Test(index_steps, a_merge_around_a_correction_keeps_the_time_of_that)
{
    create(0);
    for (int64_t log_time_ms = 0; log_time_ms <= 20; log_time_ms += 10) {
        put(1, 0, log_time_ms);
        seal();
    }
    static const char *const merges[] = {"id <> 2", "true"};
    for (int64_t i = 0; i < 2; i++) {
        merge_where(merges[i]);
        cr_assert_eq(ask("SELECT count(*) FROM slabs"), 2 - i);
        ASSERT_TEXT(standing(5, NULL), "1 from 0 to 0");
        ASSERT_TEXT(standing(15, NULL), "1 from 1 to 1");
        ASSERT_TEXT(standing(20, NULL), "1 from 2 to 2");
    }
    cr_assert_eq(ask("SELECT count(*) FROM corrections"), 0);
    verify_and_close();
}

Test(index_steps, a_stuck_clock_leaves_one_correction_between_each_two_slabs)
{
    enum { SEALS = 10, EACH = 300 };
    create(0);
    for (int i = 0; i < SEALS; i++) {
        for (int j = 0; j < EACH; j++)
            put(1, 0, serial);
        seal();
    }
    cr_assert_eq(ask("SELECT count(*) FROM corrections"), SEALS - 1);
    ASSERT_TEXT(standing(EACH - 1, NULL), "1 from 299 to 299");
    ASSERT_TEXT(standing(EACH, NULL), "1 from 300 to 300");
    ASSERT_TEXT(standing(EVER, NULL), "1 from 2999 to 2999");
    verify_and_close();
}

static void load(int count, int64_t log_time_ms)
{
    for (int i = 0; i < count; i++)
        put(i % 20, i / 20, log_time_ms + i / 1000);
    seal();
}

/* The first load is corrected a thousand versions at a time, and its last ten by themselves. */
Test(index_steps, loading_a_file_again_takes_a_row_for_each_range)
{
    create(0);
    /* As in a file from before that table. */
    gw_db_begin_write(db);
    gw_db_run_plain(db, "DROP TABLE corrected_ranges");
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    load(3010, 0);
    ASSERT_TEXT(standing(EVER, NULL), "3010 from 0 to 3009");
    load(3010, 10);
    cr_assert_eq(ask("SELECT count(*) FROM corrected_ranges"), 3);
    load(3010, 20);
    cr_assert_eq(ask("SELECT count(*) FROM corrected_ranges"), 6);
    cr_assert_eq(ask("SELECT count(*) FROM corrections"), 20);
    for (int merges = 0; merges < 2; merges++) {
        ASSERT_TEXT(standing(9, NULL), "3010 from 0 to 3009");
        ASSERT_TEXT(standing(10, NULL), "3010 from 1000 to 4009");
        ASSERT_TEXT(standing(12, NULL), "3010 from 3000 to 6009");
        ASSERT_TEXT(standing(21, NULL), "3010 from 5010 to 8019");
        ASSERT_TEXT(standing(EVER, &(gw_box){4.5, -1, 5.5, 81}), "151 from 6025 to 9025");
        merge_where("true");
    }
    verify_and_close();
}

Test(index_steps, pruning_takes_the_corrected_ranges_of_what_goes)
{
    create(0);
    load(1000, 0);
    load(1000, 10);
    for (int again = 0; again < 2; again++) {
        for (int i = 0; i < 100; i++)
            put(i, 500, 20 + again);
        seal();
    }
    cr_assert_eq(ask("SELECT count(*) FROM corrected_ranges"), 2);
    gw_decoder decoder = gw_type_decoder(type, false);
    ASSERT_OK(gw_index_prune(db, &decoder, LOG_MS + 15, &failure));
    cr_assert_eq(ask("SELECT sum(first_offset) FROM corrected_ranges"), 2000);
    cr_assert_eq(ask("SELECT count(*) FROM corrected_ranges"), 1);
    verify_and_close();
}

/* There are far more corrections than a query for one id or box lists ahead. */
Test(index_steps, a_file_that_is_loaded_twice_counts_once)
{
    enum { IDS = 20, TIMES = 200 };
    create(0);
    for (int load = 0; load < 2; load++) {
        for (int i = 0; i < IDS * TIMES; i++)
            put(i % IDS, i / IDS, load);
        seal();
    }
    const gw_box three_ids = {4.5, -1, 7.5, 81};
    ASSERT_TEXT(standing(0, &three_ids), "600 from 5 to 3987");
    ASSERT_TEXT(standing(EVER, &three_ids), "600 from 4005 to 7987");
    ASSERT_TEXT(standing(EVER, NULL), "4000 from 4000 to 7999");
    gw_track *track = NULL;
    ASSERT_OK(gw_type_track(type, &(gw_history_query){.id = "7"}, &track, &failure));
    const int points = gw_schema_index(gw_track_schema(track), "points");
    cr_assert_eq(gw_feature_get(gw_track_feature(track), points).integer, TIMES);
    gw_track_free(track);
    verify_and_close();
}

/* A query packs 128K unindexed changes at a time. */
Test(index_steps, a_long_unindexed_tail_has_corrections_between_its_pieces)
{
    enum { FIRST = 128 << 10, AGAIN = 1000 };
    create(0);
    for (int i = 0; i < FIRST; i++)
        put(i % 50, i, 0);
    ASSERT_OK(gw_appender_flush(appender, &failure));
    for (int i = 0; i < AGAIN; i++)
        put(i % 50, i, 1);
    ASSERT_OK(gw_appender_flush(appender, &failure));
    ASSERT_TEXT(standing(EVER, NULL),
                formatted("%d from %d to %d", FIRST, AGAIN, FIRST + AGAIN - 1));
    cr_assert_eq(ask("SELECT count(*) FROM slabs"), 0);
    verify_and_close();
}

Test(index_steps, the_retention_removes_rejected_records_though_there_is_no_change)
{
    create(GW_CLOCK_TOLERANCE_MS + 3000); /* It counts from that long after the newest record. */
    for (int i = 0; i < 5; i++)
        append(i, gw_text_bytes(gw_text_of("no record")), i < 3 ? 0 : 5000);
    seal();
    cr_assert_eq(ask("SELECT count(*) FROM marks"), 5);
    gw_lock_release(&indexer);
    index_history(type);
    cr_assert_eq(ask("SELECT count(*) FROM marks"), 2);
    cr_assert_eq(ask("SELECT min(time) FROM marks"), LOG_MS + 5000);
    verify_and_close();
}

Test(index_steps, what_a_dead_builder_left_goes_at_a_seal_that_makes_no_slab)
{
    create(0);
    put(1, 0, 0);
    seal();
    gw_db_begin_write(db);
    gw_db_run(db, "INSERT INTO chunks VALUES (?1, x'01'), (?2, x'02')", gw_chunk_id(2, 0),
              gw_chunk_id(4, GW_CHUNK_SIZE));
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    append(1, (gw_bytes){0}, 1);
    seal();
    cr_assert_eq(ask("SELECT count(*) FROM slabs"), 1);
    cr_assert_eq(ask("SELECT count(*) FROM chunks"), 1);
    verify_and_close();
}
