/* Queries while the view is being written to. */
#include "base/clock.h"
#include "store/ships.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { FLEET = 300, LAPS = 150, READERS = 3 };

TestSuite(threads, .fini = close_ships);

static _Atomic bool finished;
static _Atomic int faults, queries;

/* The whole fleet is written in order in each lap, so any one moment has at most two laps in it. */
typedef struct {
    int count, lap_of[FLEET];
    bool dawdles;
} sighting;

static double position_of(int id, int lap)
{
    return (id * 7919 + lap * (id % 5 ? 1 : 104729)) % 3600 / 10.0 - 180;
}

static bool see(const gw_feature *feature, void *ctx)
{
    sighting *seen = ctx;
    if (seen->dawdles && seen->count == 0) gw_sleep_us(20000);
    const int id = (int)strtol(gw_feature_id(feature), NULL, 10),
              lap = (int)gw_feature_get(feature, 0).integer;
    faults += seen->lap_of[id] != 0 ||
              gw_feature_geometry(feature).geometry.point.x != position_of(id, lap);
    seen->lap_of[id] = lap;
    seen->count++;
    return true;
}

static void *read_until_finished(void *argument)
{
    (void)argument;
    const gw_query forms[] = {
        {0}, {.box = &(gw_box){10, -90, 9.99, 90}}, {.near = &(gw_point){0, 0}}};
    for (int turn; !finished && (turn = queries++) >= 0; gw_sleep_us(200)) {
        sighting seen = {.dawdles = turn % 7 == 0};
        faults += gw_view_query(live_ships, &forms[turn % 3], see, &seen, NULL) != GW_OK;
        faults += seen.count != FLEET || seen.lap_of[0] - seen.lap_of[FLEET - 1] > 1;
        for (int id = 1; id < FLEET; id++)
            faults += seen.lap_of[id] > seen.lap_of[id - 1];
    }
    return NULL;
}

static void write_lap(int lap)
{
    for (int id = 0; id < FLEET; id++) {
        const gw_value values[] = {
            gw_integer_value(lap), {0}, gw_point_value(position_of(id, lap), id % 80)};
        char name[16];
        snprintf(name, sizeof name, "%d", id);
        ASSERT_OK(gw_writer_put(ships_writer, name, values, 3, &failure));
    }
}

static void query_from_listener(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before, (void)ctx;
    uint64_t count = 0;
    faults +=
        gw_view_count(live_ships, &(gw_query){.id = gw_feature_id(after)}, &count, NULL) != GW_OK ||
        count != 1;
    faults += gw_view_sync(live_ships, NULL) != GW_ERR_INVALID;
}

TEST_ON_BOTH_LOGS(threads, each_query_sees_one_moment)
{
    open_ships((gw_type_options){0});
    set_slab_size(ships, 4000);
    write_lap(1);
    events();
    const gw_listener listener = {.changed = query_from_listener};
    ASSERT_OK(gw_view_listen(live_ships, &listener, &failure));
    pthread_t readers[READERS];
    for (int i = 0; i < READERS; i++)
        cr_assert(gw_thread_start(&readers[i], read_until_finished, NULL));
    for (int lap = 2; lap <= LAPS; lap++) {
        write_lap(lap);
        for (const int before = queries; queries == before;)
            gw_sleep_us(100);
    }
    ASSERT_TEXT(live_state(&(gw_query){.id = "299"}), formatted("299=%d ", LAPS));
    finished = true;
    for (int i = 0; i < READERS; i++)
        pthread_join(readers[i], NULL);
    gw_view_unlisten(live_ships, &listener);
    cr_assert_eq(faults, 0);
    ASSERT_TEXT(replayed(ships, NULL, NULL), live_state(NULL));
}

static bool write_while_visiting(const gw_feature *feature, void *ctx)
{
    for (int lap = 2; ((sighting *)ctx)->count == 0 && lap < 20; lap++) {
        write_lap(lap);
        ASSERT_TEXT(live_state(&(gw_query){.id = "0"}), formatted("0=%d ", lap));
    }
    return see(feature, ctx);
}

Test(threads, a_reader_that_stands_still_stalls_nobody_and_keeps_its_moment)
{
    use_new_store(false);
    open_ships((gw_type_options){0});
    write_lap(1);
    events();
    sighting seen = {0};
    ASSERT_OK(gw_view_query(live_ships, NULL, write_while_visiting, &seen, &failure));
    for (int id = 0; id < FLEET; id++)
        cr_assert_eq(seen.lap_of[id], 1);
    cr_assert_eq(faults, 0);
}

/* Enough for counting, and for encoding and reading an epoch, to be shared with a second thread. */
Test(threads, large_jobs_that_are_shared_lose_nothing)
{
    enum { COUNT = 60001 };
    use_new_store(false);
    ships_store = open_store(NULL);
    ASSERT_OK(gw_store_create_type(ships_store, &(gw_type_options){.name = "t", .spec = MODEL_SPEC},
                                   &ships, &failure));
    gw_writer *writer = open_writer(ships);
    for (int i = 0; i < COUNT; i++) {
        const gw_value values[] = {gw_integer_value(i % 3), {0}, gw_point_value(i % 170, i % 80)};
        ASSERT_OK(gw_writer_put(writer, formatted("%d", i), values, 3, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    index_history(ships);
    ASSERT_OK(gw_type_verify(ships, NULL, NULL, NULL, &failure));
    gw_filter *filter = NULL;
    uint64_t count = 0;
    ASSERT_OK(gw_filter_parse("serial = 0", &filter, &failure));
    ASSERT_OK(gw_view_open_replay(ships, NULL, &live_ships, &failure));
    ASSERT_TEXT(state_of(live_ships, &(gw_query){.id = "59999"}), "59999=2 ");
    ASSERT_OK(gw_view_count(live_ships, &(gw_query){.filter = filter}, &count, &failure));
    gw_filter_free(filter);
    cr_assert_eq(count, COUNT / 3 + 1);
}
