/* The cursor, as a program uses it. Fences test its order among partitions and types. */
#include "base/buffer.h"
#include "base/clock.h"
#include "support/stores.h"

#include <geowake/cursor.h>

static gw_store *store;
static gw_type *type;
static gw_writer *writer;
static gw_buffer heard;

static void close_all(void)
{
    gw_buffer_free(&heard);
    gw_writer_close(writer, NULL);
    gw_store_close(store);
}

TestSuite(cursor, .fini = close_all);

static void open_all(void)
{
    store = open_store("data");
    const gw_type_options options = {"things", "dtg:Date,*geom:Point", .time_attribute = "dtg",
                                     .partitions = 1};
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    writer = open_writer(type);
}

static void put(const char *id, int64_t time_ms, const char *label)
{
    const gw_value values[] = {gw_time_value(time_ms), gw_point_value(1, 2)};
    ASSERT_OK(gw_writer_set_label(writer, label, &failure));
    ASSERT_OK(gw_writer_put(writer, id, values, 2, &failure));
    ASSERT_OK(gw_writer_flush(writer, &failure));
}

static gw_status hear(const gw_cursor_update *updates, size_t count, void *ctx, gw_error *err)
{
    (void)ctx;
    for (const gw_cursor_update *u = updates; u < updates + count; u++) {
        gw_buffer_printf(&heard, "%c%s", u->is_initial ? '=' : "+-?"[u->kind], u -> id.data);
        gw_buffer_printf(&heard, "%d ", u->feature ? (int)gw_feature_time(u->feature) : 0);
    }
    return gw_buffer_status(&heard, err);
}

/* Goes on from `place` unless that is empty, and saves there. */
static const char *read_all(gw_cursor_start_at start_at, const gw_cursor_order *order,
                            gw_buffer *place)
{
    const gw_cursor_options options = {hear, .start_at = start_at, .order = order};
    gw_cursor *cursor = NULL;
    gw_buffer_clear(&heard);
    ASSERT_OK(gw_cursor_open(type, &options, &cursor, &failure));
    if (place && place->size)
        ASSERT_OK(gw_cursor_restore(cursor, 0, gw_buffer_bytes(place), &failure));
    ASSERT_OK(gw_cursor_start(cursor, &failure));
    while (!gw_cursor_describe(cursor)->caught_up)
        ASSERT_OK(gw_cursor_poll(cursor, 10, &failure));
    gw_bytes saved;
    ASSERT_OK(gw_cursor_save(cursor, 0, &saved, NULL, &failure));
    if (place) gw_buffer_clear(place);
    if (place) gw_buffer_add(place, saved.data, saved.size);
    gw_cursor_close(cursor);
    return formatted("%s", gw_buffer_string(&heard));
}

TEST_ON_BOTH_LOGS(cursor, starts_where_it_is_asked_and_goes_on_from_its_place)
{
    open_all();
    put("a", 2, NULL);
    put("a", 1, NULL);
    gw_buffer place = {0};
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, NULL, NULL), "+a2 +a1 ");
    ASSERT_TEXT(read_all(GW_CURSOR_AT_END, NULL, NULL), "");
    ASSERT_TEXT(read_all(GW_CURSOR_AT_STATE, NULL, NULL), "=a2 ");
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, &(gw_cursor_order){0}, &place), "+a1 +a2 ");
    put("a", 4, NULL);
    put("a", 3, NULL);
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, &(gw_cursor_order){0}, &place), "+a4 +a3 ");
    gw_buffer_free(&place);
}

TEST_ON_BOTH_LOGS(cursor, can_order_its_backlog_alone)
{
    const gw_cursor_order order = {.only_backlog = true};
    open_all();
    put("a", 2, NULL);
    put("a", 1, NULL);
    GW_SCOPED(gw_buffer_free) gw_buffer place = {0};
    GW_SCOPED(gw_buffer_free) gw_buffer plain = {0};
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, &order, &place), "+a1 +a2 ");
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, NULL, &plain), "+a2 +a1 ");
    put("a", 4, NULL);
    put("a", 3, NULL);
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, NULL, &place), "+a4 +a3 ");
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, &order, &plain), "+a4 +a3 ");
    cr_assert_eq(place.size, plain.size);
}

static gw_status count_slowly(const gw_cursor_update *updates, size_t count, void *seen,
                              gw_error *err)
{
    (void)err;
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(updates[i].offset, (*(int64_t *)seen)++);
    gw_sleep_us(30000);
    return GW_OK;
}

Test(cursor, a_slow_reader_can_stop_within_its_backlog)
{
    enum { COUNT = 1000 };
    open_all();
    for (int i = 0; i < COUNT; i++) {
        const gw_value values[] = {gw_time_value(i / 7), gw_point_value(1, 2)};
        ASSERT_OK(gw_writer_put(writer, formatted("%d", i), values, 2, &failure));
    }
    ASSERT_OK(gw_writer_flush(writer, &failure));
    gw_bytes place = {0};
    gw_cursor *cursor = NULL;
    for (int64_t seen = 0; seen < COUNT;) {
        const int64_t before = seen;
        const gw_cursor_options options = {count_slowly, &seen, .order = &(gw_cursor_order){0}};
        gw_cursor *earlier = cursor;
        ASSERT_OK(gw_cursor_open(type, &options, &cursor, &failure));
        if (earlier) ASSERT_OK(gw_cursor_restore(cursor, 0, place, &failure));
        gw_cursor_close(earlier);
        ASSERT_OK(gw_cursor_start(cursor, &failure));
        ASSERT_OK(gw_cursor_poll(cursor, 0, &failure));
        cr_assert(seen > before && seen < before + COUNT / 2);
        ASSERT_OK(gw_cursor_save(cursor, 0, &place, NULL, &failure));
    }
    gw_cursor_close(cursor);
}

Test(cursor, tells_of_no_id_that_was_never_in_sight)
{
    open_all();
    put("a", 1, NULL);
    put("spy", 2, "navy");
    put("a", 3, "navy");
    gw_store *navy = NULL;
    ASSERT_OK(gw_store_open_for(store, "navy", &navy, &failure));
    gw_writer *officer = open_writer(open_type(navy, "things"));
    ASSERT_OK(gw_writer_delete(officer, "spy", &failure));
    ASSERT_OK(gw_writer_close(officer, &failure));
    gw_store_close(navy);
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, NULL, NULL), "+a1 ?a0 ");
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, &(gw_cursor_order){0}, NULL), "+a1 ?a0 ");
}

Test(cursor, refuses_a_damaged_place_and_calls_out_of_turn)
{
    open_all();
    gw_cursor *cursor = NULL;
    ASSERT_FAILS(gw_cursor_open(type, &(gw_cursor_options){0}, &cursor, &failure), GW_ERR_INVALID,
                 "take");
    ASSERT_OK(gw_cursor_open(type, &(gw_cursor_options){.take = hear}, &cursor, &failure));
    ASSERT_FAILS(gw_cursor_poll(cursor, 0, &failure), GW_ERR_INVALID, "started");
    ASSERT_FAILS(gw_cursor_restore(cursor, 0, (gw_bytes){(const uint8_t *)"\1", 1}, &failure),
                 GW_ERR_CORRUPT, "damaged");
    ASSERT_OK(gw_cursor_restore(cursor, 0, (gw_bytes){(const uint8_t *)"\7\0\0\0\0", 5}, &failure));
    ASSERT_FAILS(gw_cursor_start(cursor, &failure), GW_ERR_CORRUPT, "beyond the end of things");
    gw_cursor_close(cursor);
}

Test(cursor, gives_some_features_early_and_ends_where_another_does)
{
    use_new_store(false);
    open_all();
    for (int64_t time_ms = 1; time_ms <= 5; time_ms++)
        for (const char *id = "abc"; *id; id++)
            put(formatted("%c", *id), time_ms, NULL);
    gw_cursor_order order = {.from_ms = &(int64_t){5}, .warm_up_ms = 2, .ends = true};
    gw_cursor *first = NULL;
    ASSERT_OK(gw_cursor_open(type, &(gw_cursor_options){hear, .order = &order}, &first, &failure));
    ASSERT_OK(gw_cursor_start(first, &failure));
    put("a", 6, NULL);
    const gw_text ids[] = {gw_text_of("c"), gw_text_of("a")};
    order.early = (gw_cursor_early){ids, (int64_t[]){INT64_MIN, 4}, 2, .others_from_ms = 5};
    order.like = first;
    ASSERT_TEXT(read_all(GW_CURSOR_AT_FIRST, &order, NULL), "=c2 +c3 +a4 +c4 +a5 +b5 +c5 ");
    gw_cursor_close(first);
}
