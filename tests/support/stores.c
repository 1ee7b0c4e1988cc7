#include "support/stores.h"

#include "base/clock.h"
#include "feature/value_text.h"
#include "history/turn.h"
#include "history/upkeep.h"
#include "store/store.h"

static pthread_mutex_t notices_mutex = PTHREAD_MUTEX_INITIALIZER;
static gw_buffer heard;

void remember_notice(const char *message, void *ctx)
{
    (void)ctx;
    pthread_mutex_lock(&notices_mutex);
    gw_buffer_printf(&heard, "%s\n", message);
    pthread_mutex_unlock(&notices_mutex);
}

const char *notices(void)
{
    pthread_mutex_lock(&notices_mutex);
    const char *text = formatted("%s", gw_buffer_string(&heard));
    pthread_mutex_unlock(&notices_mutex);
    return text;
}

gw_store *open_store(const char *machine)
{
    gw_store *store = NULL;
    const gw_store_options options = {.data = machine ? scratch_path(machine) : NULL,
                                      .notice = remember_notice};
    ASSERT_OK(gw_store_open(&options, &store, &failure));
    return store;
}

gw_type *open_type(gw_store *store, const char *name)
{
    gw_type *type = NULL;
    ASSERT_OK(gw_store_open_type(store, name, &type, &failure));
    return type;
}

gw_writer *open_writer(gw_type *type)
{
    gw_writer *writer = NULL;
    ASSERT_OK(gw_writer_open(type, &writer, &failure));
    return writer;
}

void set_slab_size(gw_type *type, int64_t changes)
{
    gw_db *db = NULL;
    ASSERT_OK(gw_history_connect(&type->history, &db, &failure));
    gw_db_begin_write(db);
    gw_db_set_fact(db, "slab_size", changes);
    ASSERT_OK(gw_history_end(&type->history, db, GW_OK, &failure));
}

void hold_indexer(gw_type *type, gw_lock *lock)
{
    ASSERT_OK(gw_history_open_lock(&type->history, lock, &failure));
    ASSERT_OK(gw_lock_take(lock, 60000, &failure));
}

void index_history(gw_type *type)
{
    gw_decoder decoder = gw_type_decoder(type, false);
    gw_upkeep upkeep = {.finishing = true, .waits = true, .all_segments = true};
    ASSERT_OK(gw_history_upkeep(&type->history, &decoder, &upkeep, &failure));
}

static bool add_feature(const gw_feature *feature, void *text)
{
    const gw_value value = gw_feature_get(feature, 0);
    gw_buffer_printf(text, "%s=", gw_feature_id(feature));
    gw_buffer_add_value(text, &value);
    gw_buffer_add_char(text, ' ');
    return true;
}

const char *state_of(gw_view *view, const gw_query *query)
{
    gw_query sorted = query ? *query : (gw_query){0};
    if (!sorted.near) sorted.sort = "fid";
    gw_buffer text = {0};
    ASSERT_OK(gw_view_query(view, &sorted, add_feature, &text, &failure));
    const char *kept = formatted("%s", gw_buffer_string(&text));
    gw_buffer_free(&text);
    return kept;
}

const char *replayed(gw_type *type, const int64_t *at_ms, const int64_t *log_time_ms)
{
    gw_view *view = NULL;
    ASSERT_OK(
        gw_view_open_replay(type, &(gw_replay_options){at_ms, log_time_ms, 0}, &view, &failure));
    const char *state = state_of(view, NULL);
    gw_view_close(view);
    return state;
}

void wait_past(int64_t time_ms)
{
    while (gw_now_ms() <= time_ms)
        gw_sleep_us(500);
}
