#include "rig.h"

#include "store/store.h"

#include <inttypes.h>

static gw_status catch_result(gw_stage *stage, const gw_message *message, gw_error *err)
{
    rig *r = (rig *)stage;
    if (message->kind == GW_MESSAGE_ERASURE) return GW_OK;
    const gw_value *metres = gw_message_get(message, gw_text_of("m"));
    if (metres) r->metres += metres->real;
    if (r->keeps_whole)
        gw_json_add_fields(&r->results, message->fields, message->count);
    else
        gw_buffer_printf(&r->results, "%.*s@%" PRId64 "=%" PRId64 "%s ", (int)message->id.size,
                         message->id.data, (message->time_ms + 1 - START_MS) / 1000,
                         gw_message_get(message, gw_text_of("n"))->integer,
                         metres ? formatted(":%g", metres->real) : "");
    return gw_buffer_status(&r->results, err);
}

void start(rig *r, const char *window, int partitions)
{
    const char *json = formatted("{\"name\":\"w\",\"source\":{\"type\":\"t\"},\"sinks\":{\"file\":"
                                 "\"-\"},\"stages\":{\"window\":{%s}}}",
                                 window);
    *r = (rig){0};
    ASSERT_OK(gw_pipelines_parse(gw_text_of(json), "w.json", &r->pipelines, &failure));
    gw_pipeline *pipeline = r->pipelines.items[0];
    static gw_store silent; /* The pipeline's log goes to its store. */
    pipeline->store = &silent;
    r->catcher = (gw_stage){.push = catch_result, .pipeline = pipeline};
    r->window = pipeline->parts.stages;
    r->window->next = &r->catcher;
    r->progress = &pipeline->progress;
    r->progress->now_ms = START_MS * 2;
    r->progress->partition_count = partitions;
    for (int i = 0; i < partitions; i++)
        r->progress->of[i].assigned = true;
    ASSERT_OK(r->window->open(r->window, &failure));
}

void finish(rig *r)
{
    gw_pipelines_free(&r->pipelines);
    gw_json_values_free(&r->reader);
    gw_buffer_free(&r->results);
}

static const char *taken(rig *r)
{
    const char *results = formatted("%s", gw_buffer_string(&r->results));
    gw_buffer_clear(&r->results);
    return results;
}

const char *push_with(rig *r, int partition, const char *id, int second, const char *more)
{
    const int64_t time_ms = START_MS + second * INT64_C(1000);
    gw_message message = {.id = gw_text_of(id),
                          .log_time_ms = r->progress->now_ms,
                          .partition = partition,
                          .ancestor = {gw_id_hash(gw_text_of(id)), time_ms}};
    const char *json = formatted("{\"t\":%" PRId64 "%s}", time_ms, more);
    ASSERT_OK(gw_json_read_fields(&r->reader, gw_text_of(json), &message.fields, &message.count,
                                  &failure));
    ASSERT_OK(r->window->push(r->window, &message, &failure));
    return taken(r);
}

const char *push(rig *r, int partition, const char *id, int second)
{
    return push_with(r, partition, id, second, "");
}

const char *after(rig *r, int seconds)
{
    r->progress->now_ms += seconds * 1000;
    ASSERT_OK(r->window->tick(r->window, r->progress, &failure));
    return taken(r);
}

const char *at_the_end(rig *r)
{
    r->progress->ended = true;
    const char *results = after(r, 0);
    r->progress->ended = false;
    return results;
}

void save_into(const rig *r, gw_buffer *state)
{
    gw_buffer_clear(state);
    ASSERT_OK(r->window->save(r->window, 0, state, &failure));
}
