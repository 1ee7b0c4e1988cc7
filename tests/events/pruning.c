/* Where the retention cuts a type of events. */
#include "history/pruning.h"
#include "base/clock.h"
#include "store/store.h"
#include "support/stores.h"

static void count_expiry(const gw_feature *before, void *count)
{
    (void)before;
    ++*(_Atomic int *)count;
}

/* Their event times run backwards. Gives a log time after theirs, and before any later one. */
static int64_t write_events(gw_type *type, int first, int end)
{
    gw_writer *writer = open_writer(type);
    for (int i = first; i < end; i++)
        ASSERT_OK(gw_writer_put(writer, formatted("%02d", i),
                                (gw_value[]){gw_integer_value(i), gw_time_value(-i)}, 2, &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
    const int64_t after_ms = gw_now_ms() + 1;
    wait_past(after_ms);
    return after_ms;
}

static void prune(gw_type *type, int64_t cut_ms)
{
    gw_db *db;
    gw_lock lock = {0};
    gw_decoder decoder = gw_type_decoder(type, false);
    ASSERT_OK(gw_history_connect(&type->history, &db, &failure));
    ASSERT_OK(gw_lock_open(&lock, formatted("%s-indexer", type->path), &failure));
    ASSERT_OK(gw_lock_take(&lock, 60000, &failure));
    ASSERT_OK(gw_index_prune_events(db, &decoder, cut_ms, &failure));
    gw_lock_release(&lock);
    gw_lock_close(&lock);
    gw_connections_return(type->history.connections, db);
}

TEST_ON_BOTH_LOGS(pruning, just_the_events_written_before_the_cut_leave_the_history_and_live_views)
{
    gw_store *store = open_store(NULL);
    gw_type *type;
    const gw_type_options options = {"visits", "serial:Integer,time:Date", "time", .partitions = 2,
                                     .of_events = true};
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    write_events(type, 0, 20);
    replayed(type, NULL, NULL);
    index_history(type);
    const int64_t cut_ms = write_events(type, 20, 22);
    write_events(type, 22, 24);
    replayed(type, NULL, NULL);
    index_history(type);

    _Atomic int expired = 0;
    gw_view *view;
    const gw_listener listener = {.expired = count_expiry, .ctx = &expired};
    ASSERT_OK(gw_view_open_live(type, &(gw_live_options){.listener = &listener}, &view, &failure));
    prune(type, cut_ms);
    ASSERT_TEXT(replayed(type, NULL, NULL), "22=22 23=23 ");
    ASSERT_OK(gw_type_verify(type, NULL, NULL, NULL, &failure));
    const int64_t deadline_ms = gw_monotonic_ms() + 60000;
    while (expired < 22 && gw_ms_until(deadline_ms) > 0)
        gw_sleep_us(5000);
    cr_assert_eq(expired, 22);
    ASSERT_TEXT(state_of(view, NULL), "22=22 23=23 ");
    gw_view_close(view);
    gw_store_close(store);
}
