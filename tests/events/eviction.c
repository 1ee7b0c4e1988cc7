/* What a live view of a type of events holds. */
#include "support/stores.h"

#include <stdlib.h>

static gw_store *store;
static gw_type *visits;
static gw_writer *writer;
static gw_view *view;
static struct {
    int changed, expired, evicted;
} heard;

static void on_changed(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before, (void)after, (void)ctx;
    heard.changed++;
}

static void on_expired(const gw_feature *before, void *ctx)
{
    (void)before, (void)ctx;
    heard.expired++;
}

static void on_evicted(const gw_feature *before, void *ctx)
{
    (void)before, (void)ctx;
    heard.evicted++;
}

static void open_visits(gw_type_options options)
{
    static const gw_listener listener = {
        .changed = on_changed, .expired = on_expired, .evicted = on_evicted};
    options.name = "visits";
    options.spec = "note:String,time:Date";
    options.time_attribute = "time";
    options.of_events = true;
    use_new_store(false);
    store = open_store(NULL);
    ASSERT_OK(gw_store_create_type(store, &options, &visits, &failure));
    writer = open_writer(visits);
    ASSERT_OK(
        gw_view_open_live(visits, &(gw_live_options){.listener = &listener}, &view, &failure));
}

static void close_visits(void)
{
    gw_view_close(view);
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(store);
}

TestSuite(eviction, .fini = close_visits);

static void put(int number, int64_t time_ms, const char *note)
{
    char id[16];
    snprintf(id, sizeof id, "%d", number);
    const gw_value values[] = {gw_string_value(note), gw_time_value(time_ms)};
    ASSERT_OK(gw_writer_put(writer, id, values, 2, &failure));
}

static uint64_t held_by(gw_view *live)
{
    uint64_t count;
    ASSERT_OK(gw_writer_flush(writer, &failure));
    ASSERT_OK(gw_view_sync(live, &failure));
    ASSERT_OK(gw_view_count(live, NULL, &count, &failure));
    return count;
}

Test(eviction, a_view_holds_just_the_events_from_the_time_that_it_names)
{
    enum { COUNT = GW_MAX_LIVE_EVENTS + 20000 };
    static int64_t times[COUNT];
    uint64_t seed = 1;
    open_visits((gw_type_options){.partitions = 3});
    for (int i = 0; i < COUNT; i++)
        put(i, times[i] = (int64_t)random_below(&seed, COUNT / 4), "");
    const uint64_t held = held_by(view);
    const gw_basis basis = gw_view_basis(view);
    uint64_t newer = 0, next = 0;
    for (int i = 0; i < COUNT; i++) {
        newer += times[i] >= basis.events_from_ms;
        next += times[i] == basis.events_from_ms - 1;
    }
    cr_assert(basis.newest_only);
    cr_assert_eq(held, newer);
    cr_assert(held <= GW_MAX_LIVE_EVENTS && held + next > GW_MAX_LIVE_EVENTS);
    cr_assert_eq(heard.changed, COUNT);
    cr_assert_eq((uint64_t)heard.evicted, COUNT - held);
    cr_assert_eq(heard.expired, 0);

    gw_view *later;
    ASSERT_OK(gw_view_open_live(visits, NULL, &later, &failure));
    cr_assert_eq(held_by(later), held);
    cr_assert_eq(gw_view_basis(later).events_from_ms, basis.events_from_ms);
    gw_view_close(later);
}

/* Few of these fill a view. */
static void put_large(int count, int64_t first_ms)
{
    enum { SIZE = GW_MAX_LIVE_EVENT_BYTES / 8 };
    char *note = calloc(SIZE + 1, 1);
    memset(note, 'x', SIZE);
    for (int i = 0; i < count; i++)
        put(i, first_ms + i, note);
    free(note);
}

Test(eviction, large_events_count_by_their_bytes_and_a_clear_makes_the_view_whole)
{
    open_visits((gw_type_options){.partitions = 2});
    put_large(10, 0);
    cr_assert_eq(held_by(view), 7);
    cr_assert_eq(gw_view_basis(view).events_from_ms, 3);

    gw_view *followed;
    ASSERT_OK(gw_view_open_replay(visits, &(gw_replay_options){.at_ms = &(int64_t){5}}, &followed,
                                  &failure));
    ASSERT_OK(gw_view_follow(followed, &failure));
    cr_assert_eq(held_by(followed), 7);
    gw_view_close(followed);

    ASSERT_OK(gw_writer_clear(writer, &failure));
    cr_assert_eq(held_by(view), 0);
    put(0, 0, "again");
    cr_assert_eq(held_by(view), 1);
    cr_assert_not(gw_view_basis(view).newest_only);
}

Test(eviction, events_that_have_expired_anyway_are_not_missed)
{
    open_visits((gw_type_options){0});
    put_large(9, 0);
    cr_assert_eq(held_by(view), 7);
    ASSERT_OK(gw_type_alter(visits, &(gw_alteration){.expiry_ms = &(int64_t){60000}}, &failure));
    cr_assert_eq(held_by(view), 0);
    cr_assert_not(gw_view_basis(view).newest_only);
    ASSERT_OK(gw_type_alter(visits, &(gw_alteration){.expiry_ms = &(int64_t){0}}, &failure));
    cr_assert_eq(held_by(view), 7);
    cr_assert(gw_view_basis(view).newest_only);
}
