/* The catalog. */
#include "base/clock.h"
#include "store/ships.h"

#include <stdatomic.h>

TestSuite(types, .fini = close_ships);

TEST_ON_BOTH_LOGS(types, can_be_used_the_moment_they_are_made)
{
    ships_store = open_store(NULL);
    for (int i = 0; i < 20; i++) {
        const gw_type_options options = {formatted("t%d", i), MODEL_SPEC, .partitions = 6};
        ASSERT_OK(gw_store_create_type(ships_store, &options, &ships, &failure));
        gw_writer *writer = open_writer(ships);
        ASSERT_OK(gw_writer_put(writer, formatted("%d", i), (gw_value[]){gw_integer_value(i)}, 1,
                                &failure));
        ASSERT_OK(gw_writer_close(writer, &failure));
        ASSERT_TEXT(replayed(ships, NULL, NULL), formatted("%d=%d ", i, i));
    }
}

TEST_ON_BOTH_LOGS(types, unknown_and_taken_names_are_named)
{
    gw_store *store = open_store(NULL);
    gw_type *type = NULL;
    ASSERT_FAILS(gw_store_open_type(store, "ships", &type, &failure), GW_ERR_NOT_FOUND,
                 "unknown type \"ships\"");
    open_ships((gw_type_options){0});
    ASSERT_FAILS(gw_store_open_type(store, "Ships", &type, &failure), GW_ERR_NOT_FOUND,
                 "did you mean ships?");
    const gw_type_options same = {.name = "ships", .spec = MODEL_SPEC},
                          other = {.name = "ships", .spec = "n:Long"};
    ASSERT_FAILS(gw_store_create_type(store, &same, &type, &failure), GW_ERR_EXISTS,
                 "exists already");
    ASSERT_FAILS(gw_store_ensure_type(store, &other, &type, &failure), GW_ERR_EXISTS,
                 "other attributes");
    ASSERT_OK(gw_store_ensure_type(store, &same, &type, &failure));
    cr_assert_eq(type, open_type(store, "ships"));
    ASSERT_OK(gw_type_alter(type, &(gw_alteration){.add = "flag:String", .widen = "serial:Long"},
                            &failure));
    ASSERT_OK(gw_store_ensure_type(store, &same, &type, &failure));
    gw_store_close(store);
}

enum { RIVALS = 4 };

typedef struct {
    gw_store *store;
    gw_type *type;
    const char *attribute;
    gw_status created, altered;
} rival;

static void *create_and_alter(void *argument)
{
    rival *self = argument;
    self->created = gw_store_create_type(
        self->store, &(gw_type_options){.name = "t", .spec = "n:Long"}, NULL, NULL);
    self->altered = gw_store_open_type(self->store, "t", &self->type, NULL);
    if (self->altered == GW_OK)
        self->altered = gw_type_alter(self->type, &(gw_alteration){.add = self->attribute}, NULL);
    return NULL;
}

TEST_ON_BOTH_LOGS(types, of_racing_creators_one_wins_and_no_alteration_is_lost)
{
    rival rivals[RIVALS];
    pthread_t threads[RIVALS];
    for (int i = 0; i < RIVALS; i++)
        rivals[i] = (rival){open_store(NULL), .attribute = formatted("a%d:String", i)};
    for (int i = 0; i < RIVALS; i++)
        cr_assert(gw_thread_start(&threads[i], create_and_alter, &rivals[i]));
    int winners = 0;
    for (int i = 0; i < RIVALS; i++) {
        pthread_join(threads[i], NULL);
        winners += rivals[i].created == GW_OK;
        cr_assert(rivals[i].created == GW_OK || rivals[i].created == GW_ERR_EXISTS, "status %d",
                  rivals[i].created);
        cr_assert_eq(rivals[i].altered, GW_OK);
        gw_store_close(rivals[i].store);
    }
    cr_assert_eq(winners, 1);
    ships_store = open_store(NULL);
    cr_assert_eq(gw_type_schema(open_type(ships_store, "t"))->attribute_count, 1 + RIVALS);
}

static bool describe(const gw_feature *feature, void *text)
{
    const gw_value serial = gw_feature_get(feature, 0), flag = gw_feature_get(feature, 3);
    gw_buffer_printf(text, "%s %.1f %.*s;", gw_feature_id(feature),
                     serial.kind == GW_DOUBLE ? serial.real : -1,
                     flag.kind == GW_NULL ? 4 : (int)flag.text.size,
                     flag.kind == GW_NULL ? "null" : flag.text.data);
    return true;
}

TEST_ON_BOTH_LOGS(types, a_running_view_follows_another_stores_alteration)
{
    open_ships((gw_type_options){0});
    put_ship("a", 1, 0, 0);
    gw_store *other = open_store(NULL);
    gw_type *type = open_type(other, "ships");
    gw_writer *writer = open_writer(type);
    ASSERT_OK(gw_type_alter(type, &(gw_alteration){.add = "flag:String", .widen = "serial:Double"},
                            &failure));
    ASSERT_OK(gw_writer_put(writer, "b",
                            (gw_value[]){gw_real_value(2.5), {0}, {0}, gw_string_value("NL")}, 4,
                            &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(other);
    uint64_t count = 0;
    for (const int64_t deadline = gw_monotonic_ms() + 60000; count < 2 && gw_ms_until(deadline);
         gw_sleep_us(1000))
        ASSERT_OK(gw_view_count(live_ships, NULL, &count, &failure));
    gw_buffer text = {0};
    ASSERT_OK(gw_view_query(live_ships, &(gw_query){.sort = "fid"}, describe, &text, &failure));
    ASSERT_TEXT(gw_buffer_string(&text), "a 1.0 null;b 2.5 NL;");
    gw_buffer_free(&text);
}

static void on_failed(const gw_error *error, void *status)
{
    *(_Atomic gw_status *)status = error->status;
}

TEST_ON_BOTH_LOGS(types, a_namesake_gets_nothing_of_a_dropped_type)
{
    open_ships((gw_type_options){0});
    const int64_t written_ms = put_ship("a", 1, 0, 0);
    _Atomic gw_status stopped = GW_OK;
    const gw_listener listener = {.failed = on_failed, .ctx = (void *)&stopped};
    ASSERT_OK(gw_view_listen(live_ships, &listener, &failure));
    gw_store *other = open_store(NULL);
    gw_type *type = open_type(other, "ships");
    ASSERT_OK(gw_type_drop(type, &failure));
    ASSERT_OK(gw_store_create_type(other, &(gw_type_options){.name = "ships", .spec = MODEL_SPEC},
                                   &type, &failure));
    for (const int64_t deadline = gw_monotonic_ms() + 60000;
         stopped == GW_OK && gw_ms_until(deadline);)
        gw_sleep_us(1000);
    cr_assert_eq(stopped, GW_ERR_NOT_FOUND);
    ASSERT_FAILS(gw_view_sync(live_ships, &failure), GW_ERR_NOT_FOUND, "ships has been dropped");
    ASSERT_FAILS(gw_view_count(live_ships, NULL, &(uint64_t){0}, &failure), GW_ERR_NOT_FOUND,
                 "ships");
    ASSERT_FAILS(gw_writer_put(ships_writer, "b", NULL, 0, &failure), GW_ERR_NOT_FOUND, "dropped");
    ASSERT_FAILS(gw_writer_close(ships_writer, &failure), GW_ERR_NOT_FOUND, "dropped");
    ships_writer = NULL;
    ASSERT_TEXT(replayed(type, &written_ms, NULL), "");
    gw_store_close(other);
    gw_view_unlisten(live_ships, &listener);
}

TEST_ON_BOTH_LOGS(types, take_features_up_to_the_size_limit)
{
    ships_store = open_store(NULL);
    ASSERT_OK(gw_store_create_type(ships_store,
                                   &(gw_type_options){.name = "t", .spec = "n:Integer,b:Bytes"},
                                   &ships, &failure));
    ships_writer = open_writer(ships);
    static uint8_t large[GW_MAX_FEATURE_SIZE];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (uint8_t)random_next(&seed);
    gw_value values[] = {gw_integer_value(1), {GW_BYTES, .bytes = {large, sizeof large}}};
    ASSERT_FAILS(gw_writer_put(ships_writer, "a", values, 2, &failure), GW_ERR_INVALID,
                 "the limit is 16777216");
    ASSERT_FAILS(gw_writer_put(ships_writer, "", values, 1, &failure), GW_ERR_INVALID,
                 "id is empty");
    ASSERT_FAILS(gw_writer_delete(ships_writer, "\xff", &failure), GW_ERR_INVALID, "UTF-8");
    values[1].bytes.size -= 16;
    ASSERT_OK(gw_writer_put(ships_writer, "a", values, 2, &failure));
    ASSERT_OK(gw_writer_flush(ships_writer, &failure));
    ASSERT_TEXT(replayed(ships, NULL, NULL), "a=1 ");
    index_history(ships);
    ASSERT_TEXT(replayed(ships, NULL, NULL), "a=1 ");
}
