/* What indexing makes of different kinds of data. */
#include "history/slab.h"
#include "store/model.h"
#include "store/store.h"

#include <inttypes.h>

#define START_MS INT64_C(1600000000000)
#define SLABS " FROM slabs WHERE keyframe = 0"

static gw_store *store;
static gw_type *type;
static gw_writer *writer;
static int serial;

/* A size of 0 leaves the slabs as they are for users. */
static void create(int64_t slab_size, int64_t expiry_ms)
{
    use_new_store(false);
    store = open_store(NULL);
    const gw_type_options options = {"ships", MODEL_SPEC, "dtg", .expiry_ms = expiry_ms};
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    if (slab_size) set_slab_size(type, slab_size);
    writer = open_writer(type);
}

static void close_all(void)
{
    ASSERT_OK(gw_type_verify(type, NULL, NULL, NULL, &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(store);
}

static void put(int id, int64_t time_ms)
{
    const gw_value values[] = {gw_integer_value(serial++),
                               time_ms == NO_EVENT_TIME ? (gw_value){0} : gw_time_value(time_ms),
                               gw_point_value(id % 100, id % 7)};
    char text[16];
    snprintf(text, sizeof text, "%d", id);
    if (gw_writer_put(writer, text, values, 3, &failure) != GW_OK)
        cr_assert_fail("%s", failure.message);
}

static int64_t ask(const char *sql)
{
    gw_db *db = NULL;
    ASSERT_OK(gw_history_begin(&type->history, &db, &failure));
    const int64_t answer = gw_db_run_plain(db, sql);
    ASSERT_OK(gw_history_end(&type->history, db, GW_OK, &failure));
    return answer;
}

/* Indexing gives way to the writer's own, so it is repeated until nothing is left to do. */
static void seal(void)
{
    ASSERT_OK(gw_writer_flush(writer, &failure));
    do
        index_history(type);
    while (ask("SELECT count(*) FROM segments") ||
           ask(formatted("SELECT count(*)" SLABS " AND stage = %d", GW_SLAB_CLOSED)));
}

/* One report a second, from each id in turn. */
static void report(int count, int ids)
{
    for (; count > 0; count--)
        put(serial % ids, START_MS + serial * INT64_C(1000));
    seal();
}

/* With tiny slabs the rule for keyframes is looser, so these two have the usual ones. */
enum { WORTH_A_KEYFRAME = 25000 };

Test(slabs, of_ids_that_never_repeat_hold_each_version_once)
{
    create(0, 0);
    for (int i = 0; i < 2; i++) {
        report(WORTH_A_KEYFRAME, INT32_MAX);
        /* They would otherwise stay open until they had half a million versions. */
        gw_db *db = NULL;
        ASSERT_OK(gw_history_connect(&type->history, &db, &failure));
        gw_db_begin_write(db);
        gw_db_run(db, "UPDATE slabs SET stage = ?1 WHERE stage < ?1", GW_SLAB_CLOSED);
        ASSERT_OK(gw_history_end(&type->history, db, GW_OK, &failure));
        seal();
    }
    cr_assert_eq(ask("SELECT count(*) FROM keyframes"), 0);
    cr_assert_eq(ask("SELECT sum(count) FROM slabs"), serial);
    close_all();
}

Test(slabs, of_a_fleet_get_keyframes_of_its_size)
{
    enum { FLEET = 100 };
    create(0, 0);
    /* So many close a slab, however the writer's own indexing cuts them up. */
    for (int i = 0; i < 5; i++)
        report(WORTH_A_KEYFRAME, FLEET);
    const int64_t keyframes = ask("SELECT count(*) FROM keyframes");
    cr_assert_gt(keyframes, 0);
    cr_assert_eq(ask("SELECT sum(count) FROM slabs WHERE keyframe > 0"), keyframes * FLEET);
    cr_assert_eq(ask("SELECT sum(count)" SLABS), serial);
    close_all();
}

/* A null event time stands for the log time, which is years after the others. */
Test(slabs, are_not_stretched_by_a_few_stray_times)
{
    enum { ROUNDS = 6, EACH = 600 };
    create(0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        put(1, round);
        put(2, NO_EVENT_TIME);
        report(EACH, 50);
    }
    const int64_t end_ms = START_MS + serial * INT64_C(1000);
    cr_assert_eq(ask(formatted("SELECT sum(count)" SLABS " AND min_time >= %" PRId64
                               " AND max_time <= %" PRId64,
                               START_MS, end_ms)),
                 ROUNDS * EACH);
    cr_assert_eq(ask("SELECT sum(count)" SLABS), serial);
    close_all();
}

Test(slabs, of_many_small_seals_are_merged_into_few)
{
    enum { SEALS = 40 };
    create(0, 0);
    for (int i = 0; i < SEALS; i++) {
        report(5, 20);
        cr_assert_leq(ask("SELECT count(*) FROM slabs"), 8, "after seal %d", i);
    }
    cr_assert_eq(ask("SELECT sum(count) FROM slabs"), serial);
    /* They are not merged again at every seal. */
    cr_assert_lt(ask("SELECT max(id) FROM slabs"), SEALS * 3 / 2);
    close_all();
}

enum { LISTED = 2000 };

typedef struct {
    int64_t times[LISTED];
    int count, last, faults;
} listing;

static bool list_version(const gw_feature *feature, void *ctx)
{
    listing *list = ctx;
    const int next = (int)gw_feature_get(feature, 0).integer;
    const int64_t time_ms = list->times[next], last_ms = list->times[list->last];
    list->faults +=
        gw_feature_time(feature) != time_ms ||
        (list->count++ > 0 && (time_ms < last_ms || (time_ms == last_ms && next <= list->last)));
    list->last = next;
    return true;
}

/* A window holds about one slab's worth. Bursts overfill some, and one instant alone has more. */
Test(slabs, are_listed_whole_and_in_order_through_many_windows)
{
    static listing list;
    uint64_t seed = 1;
    create(40, 0);
    while (serial < LISTED) {
        const uint64_t kind = random_below(&seed, 10);
        const int64_t time_ms = START_MS + (int64_t)(kind == 0  ? 77777
                                                     : kind < 5 ? 200000 + random_below(&seed, 90)
                                                                : random_below(&seed, 500000));
        list.times[serial] = time_ms;
        put((int)random_below(&seed, 200), time_ms);
        if (serial % 290 == 0) seal();
    }
    ASSERT_OK(gw_writer_flush(writer, &failure));
    ASSERT_OK(gw_type_history(type, NULL, list_version, &list, &failure));
    cr_assert_eq(list.count, LISTED);
    cr_assert_eq(list.faults, 0);

    const int64_t from_ms = 77777 + START_MS, to_ms = 200050 + START_MS;
    int expected = 0;
    for (int i = 0; i < LISTED; i++)
        expected += list.times[i] >= from_ms && list.times[i] <= to_ms;
    list.count = 0;
    ASSERT_OK(gw_type_history(type, &(gw_history_query){.from_ms = &from_ms, .to_ms = &to_ms},
                              list_version, &list, &failure));
    cr_assert_eq(list.count, expected);
    cr_assert_eq(list.faults, 0);
    close_all();
}

/* Most ids had expired by the file's end, so no keyframe has them. */
Test(slabs, count_as_late_an_old_file_that_is_loaded_again_despite_an_expiry)
{
    enum { IDS = 60, EACH = 10 };
    create(100, 5000);
    for (int load = 0; load < 2; load++) {
        for (int i = 0; i < IDS * EACH; i++)
            put(i / EACH, START_MS + i * INT64_C(1000));
        seal();
        gw_type_info info;
        ASSERT_OK(gw_type_status(type, &info, &failure));
        /* Each id's last version only repeats its time. */
        cr_assert_eq(info.log.late, (uint64_t)load * IDS * (EACH - 1), "%" PRIu64, info.log.late);
    }
    cr_assert_gt(ask("SELECT count(*) FROM keyframes"), 0);
    close_all();
}
