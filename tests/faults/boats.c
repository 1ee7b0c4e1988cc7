#include "faults/boats.h"

#include "faults/disk.h"

#include "feature/value_text.h"

enum { LATE_TICK = 7 };

static const int64_t START_MS = 1600000000000;

static gw_store *store;
gw_type *boats;
const char *answers[TICKS][QUESTIONS];

int64_t time_of(int tick)
{
    return START_MS + (int64_t)tick * TICK_MS;
}

void write_ticks(int first, int count, int64_t delay_ms)
{
    gw_writer *writer = open_writer(boats);
    for (int i = first * BOATS; i < (first + count) * BOATS; i++) {
        const int tick = i / BOATS, boat = i % BOATS;
        const gw_value values[] = {gw_integer_value(i + delay_ms),
                                   gw_time_value(time_of(tick) + delay_ms),
                                   gw_point_value(boat, tick * 1e-3)};
        ASSERT_OK(gw_writer_put(writer, formatted("%d", boat), values, 3, &failure));
    }
    ASSERT_OK(gw_writer_delete(writer, formatted("%d", 1 + first), &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
}

/* Features and groups alike have three attributes. */
static bool add_feature(const gw_feature *feature, void *text)
{
    gw_buffer_add_string(text, gw_feature_id(feature));
    for (int i = 0; i < 3; i++) {
        const gw_value value = gw_feature_get(feature, i);
        gw_buffer_add_char(text, ' ');
        gw_buffer_add_value(text, &value);
    }
    gw_buffer_add_char(text, '\n');
    return true;
}

static gw_status ask_history(const gw_history_query *query, question what, gw_buffer *text)
{
    if (what < COUNT) return gw_type_history(boats, query, add_feature, text, &failure);
    const gw_grouping counting = {.measures = "count,count(n),count(fid)"},
                      grouping = {.measures = "sum(n)", .grid = 10};
    gw_groups *groups = NULL;
    const gw_status status =
        gw_type_group(boats, query, what == COUNT ? &counting : &grouping, &groups, &failure);
    if (groups) gw_groups_each(groups, add_feature, text);
    gw_groups_free(groups);
    return status;
}

const char *ask(int tick, question what)
{
    const int64_t from_ms = time_of(tick), at_ms = from_ms + TICK_MS / 2;
    const char *id = what == BY_ID || what == TRACK ? "42" : NULL;
    const gw_box *box = what == BY_BOX ? &(gw_box){40, -1, 45, 1} : NULL;
    gw_buffer text = {0};
    gw_view *view = NULL;
    gw_status status =
        what >= VERSIONS
            ? ask_history(&(gw_history_query){&from_ms, &at_ms, .id = id}, what, &text)
            : gw_view_open_replay(boats, &(gw_replay_options){.at_ms = &at_ms}, &view, &failure);
    if (view)
        status = gw_view_query(view, &(gw_query){.id = id, .box = box, .sort = "fid"}, add_feature,
                               &text, &failure);
    gw_view_close(view);
    cr_assert(status == GW_OK || text.size == 0, "features came before the error");
    const char *answer = status == GW_OK ? formatted("%s", gw_buffer_string(&text)) : NULL;
    gw_buffer_free(&text);
    return answer;
}

/* Some changes come late, and the last stage is still in segments. */
void start_boats(void)
{
    use_test_disk((disk_options){0});
    use_new_store(false);
    store = open_store(NULL);
    const gw_type_options options = {.name = "boats",
                                     .spec = "n:Integer,dtg:Date,*geom:Point",
                                     .time_attribute = "dtg",
                                     .partitions = 2};
    ASSERT_OK(gw_store_create_type(store, &options, &boats, &failure));
    set_slab_size(boats, TICKS_PER_STAGE * BOATS);
    for (int stage = 0; stage < STAGES - 1; stage++) {
        write_ticks(stage * TICKS_PER_STAGE, TICKS_PER_STAGE, 0);
        if (stage == STAGES - 2) write_ticks(LATE_TICK, 1, 1);
        index_history(boats);
    }
    set_slab_size(boats, 1000000);
    write_ticks(TICKS - TICKS_PER_STAGE, TICKS_PER_STAGE, 0);
    for (int i = 0; i < TICKS * QUESTIONS; i++) {
        const char *answer = answers[i / QUESTIONS][i % QUESTIONS] =
            ask(i / QUESTIONS, (question)(i % QUESTIONS));
        cr_assert(answer && *answer, "%s", failure.message);
    }
    ASSERT_OK(gw_type_verify(boats, NULL, NULL, NULL, &failure));
}

gw_status open_boats(void)
{
    store = open_store(NULL);
    return gw_store_open_type(store, "boats", &boats, &failure);
}

void close_boats(void)
{
    gw_store_close(store);
    store = NULL;
}
