#include "pipeline/objects/monitor.h"

#include "base/arena.h"

#define PREFIX "ObjectView__"

typedef struct {
    gw_sink sink;
    gw_sink *output;
    const char *stream;
    bool pretty;
    gw_arena *arena;
    gw_buffer text;
} monitor;

static void add_line_break(gw_buffer *out, int depth)
{
    gw_buffer_printf(out, "\n%*s", 2 * depth, "");
}

static void add_pretty(gw_buffer *out, const gw_json *json, int depth)
{
    if (!json->first) {
        gw_json_add(out, json);
        return;
    }
    const bool is_object = json->kind == GW_JSON_OBJECT;
    gw_buffer_add_char(out, is_object ? '{' : '[');
    for (const gw_json *child = json->first; child; child = child->next) {
        add_line_break(out, depth + 1);
        if (is_object) {
            gw_json_add_string(out, child->key);
            gw_buffer_add_string(out, ": ");
        }
        add_pretty(out, child, depth + 1);
        if (child->next) gw_buffer_add_char(out, ',');
    }
    add_line_break(out, depth);
    gw_buffer_add_char(out, is_object ? '}' : ']');
}

static gw_status write_message(gw_sink *sink, const gw_message *message, gw_error *err)
{
    monitor *m = (monitor *)sink;
    gw_buffer *text = &m->text;
    gw_buffer_clear(text);
    gw_arena_reset(m->arena);
    gw_json_add_after(text, "{\"stream\":", m->stream);
    const gw_text value = message->payload.data ? message->payload : gw_text_of("null");
    gw_buffer_printf(text, ",\"key\":%.*s,\"value\":%.*s}", (int)message->id.size, message->id.data,
                     (int)value.size, value.data);
    gw_status status = gw_buffer_status(text, err);
    gw_json *json = NULL;
    if (status == GW_OK && m->pretty &&
        (status = gw_json_parse(gw_buffer_text(text), m->arena, &json, err)) == GW_OK) {
        gw_buffer_clear(text);
        add_pretty(text, json, 0);
        status = gw_buffer_status(text, err);
    }
    const gw_message line = {.kind = GW_MESSAGE_TEXT, .payload = gw_buffer_text(text)};
    return status == GW_OK ? m->output->write(m->output, &line, err) : status;
}

static gw_status open_monitor(gw_sink *sink, gw_store *store, gw_error *err)
{
    monitor *m = (monitor *)sink;
    m->arena = gw_arena_new();
    m->output->pipeline = sink->pipeline;
    return m->arena ? m->output->open(m->output, store, err) : gw_fail_memory(err);
}

static gw_status flush(gw_sink *sink, gw_error *err)
{
    gw_sink *output = ((monitor *)sink)->output;
    return output->flush(output, err);
}

static void close_monitor(gw_sink *sink)
{
    monitor *m = (monitor *)sink;
    m->output->close(m->output);
    gw_arena_free(m->arena);
    gw_buffer_free(&m->text);
}

gw_sink *gw_object_monitor_new(gw_config config, const char *topic, bool pretty)
{
    monitor *m = gw_config_alloc(config, sizeof *m);
    char *stream = gw_config_alloc(config, sizeof PREFIX + strlen(topic));
    gw_sink *output = m && stream ? gw_standard_output_sink_new(config) : NULL;
    if (!output) return NULL;
    stpcpy(stpcpy(stream, PREFIX), topic);
    const gw_sink sink = {open_monitor, write_message, flush, flush, .close = close_monitor};
    *m = (monitor){sink, output, stream, .pretty = pretty};
    return &m->sink;
}
