#include "store/ships.h"

#include <pthread.h>

gw_store *ships_store;
gw_type *ships;
gw_writer *ships_writer;
gw_view *live_ships;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static gw_buffer heard;

static void hear(const gw_feature *before, const gw_feature *after, const char *what)
{
    pthread_mutex_lock(&mutex);
    if (before || after) gw_buffer_printf(&heard, "%s:", gw_feature_id(before ? before : after));
    if (before) gw_buffer_printf(&heard, "%d>", (int)gw_feature_get(before, 0).integer);
    if (after) gw_buffer_printf(&heard, "%d", (int)gw_feature_get(after, 0).integer);
    gw_buffer_printf(&heard, "%s ", what);
    pthread_mutex_unlock(&mutex);
}

static void on_changed(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)ctx;
    hear(before, after, "");
}

static void on_removed(const gw_feature *before, gw_removal cause, void *ctx)
{
    (void)ctx;
    hear(before, NULL,
         cause == GW_REMOVED_BY_DELETE  ? "deleted"
         : cause == GW_REMOVED_BY_CLEAR ? "gone"
                                        : "lost");
}

static void on_expired(const gw_feature *before, void *ctx)
{
    (void)ctx;
    hear(before, NULL, "expired");
}

static void on_cleared(void *ctx)
{
    (void)ctx;
    hear(NULL, NULL, "cleared");
}

static void attach(void)
{
    static const gw_listener listener = {
        .changed = on_changed, .removed = on_removed, .expired = on_expired, .cleared = on_cleared};
    ships = open_type(ships_store, "ships");
    ships_writer = open_writer(ships);
    ASSERT_OK(
        gw_view_open_live(ships, &(gw_live_options){.listener = &listener}, &live_ships, &failure));
}

void open_ships(gw_type_options options)
{
    options.name = "ships";
    options.spec = MODEL_SPEC;
    ships_store = open_store(NULL);
    ASSERT_OK(gw_store_create_type(ships_store, &options, &ships, &failure));
    attach();
}

void close_ships(void)
{
    gw_view_close(live_ships);
    ASSERT_OK(gw_writer_close(ships_writer, &failure));
    gw_store_close(ships_store);
    live_ships = NULL;
    ships_writer = NULL;
    ships_store = NULL;
}

void restart_ships(const char *machine)
{
    close_ships();
    ships_store = open_store(machine);
    attach();
}

int64_t put_ship(const char *id, int serial, int64_t event_time_ms, double x)
{
    const gw_value values[] = {gw_integer_value(serial),
                               event_time_ms == NO_EVENT_TIME ? (gw_value){0}
                                                              : gw_time_value(event_time_ms),
                               gw_point_value(x, 0.005)};
    ASSERT_OK(gw_writer_put(ships_writer, id, values, 3, &failure));
    ASSERT_OK(gw_writer_flush(ships_writer, &failure));
    return gw_writer_count(ships_writer).log_time_ms;
}

const char *live_state(const gw_query *query)
{
    ASSERT_OK(gw_writer_flush(ships_writer, &failure));
    ASSERT_OK(gw_view_sync(live_ships, &failure));
    return state_of(live_ships, query);
}

const char *events(void)
{
    live_state(NULL);
    pthread_mutex_lock(&mutex);
    const char *text = formatted("%s", gw_buffer_string(&heard));
    gw_buffer_clear(&heard);
    pthread_mutex_unlock(&mutex);
    return text;
}
