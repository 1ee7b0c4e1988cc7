/* Gives each record to a user's function, and emits what it returns: nothing, a record, or a list
 * of them. Records go in batches, so their origins are kept until the results come. */
#include "base/arena.h"
#include "base/number.h"
#include "base/text.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"
#include "pipeline/script.h"

#include <stdlib.h>

enum { BATCH = 256, BATCH_SIZE = 1 << 20, FIRST_PAUSE_MS = 250, LAST_PAUSE_MS = 32000 };

typedef struct {
    gw_text arguments;
    gw_status status;
    gw_text result; /* Or the message of its failure. */
} call;

enum { KEEPS_IDS = 1, GIVES_IDS = 2 };

typedef struct {
    gw_stage stage;
    gw_script *script;
    uint8_t habits;            /* What it has done to ids, in this run or earlier ones. */
    gw_message waiting[BATCH]; /* With no fields. */
    call calls[BATCH];
    size_t count, size, received;
    gw_arena *arena; /* For the batch. */
    gw_buffer line;
    gw_json_values results, keys;
    gw_member *fields;
    size_t capacity;
} script_stage;

static gw_status take_member(script_stage *self, gw_text name, const gw_value *value,
                             gw_message *made, gw_error *err)
{
    if (gw_text_equals(name, gw_text_of("$id"))) {
        made->id_is_key = false;
        return gw_value_as_id(value, self->arena, &made->id, err);
    }
    if (gw_text_equals(name, gw_text_of("$time")))
        return gw_value_as_time(value, &made->time_ms, err);
    gw_member *field = &self->fields[made->count++];
    *field = (gw_member){name, *value};
    if (!gw_value_is_geojson(value)) return GW_OK;
    field->value.kind = GW_GEOMETRY;
    return gw_value_as_geometry(value, self->arena, &field->value.geometry, err);
}

static gw_status emit_record(script_stage *self, const gw_message *origin, const gw_value *record,
                             gw_error *err)
{
    if (record->kind != GW_MAP)
        return gw_fail(err, GW_ERR_INVALID, "expected an object, a list of objects, or null");
    gw_items items = record->items;
    if (!GW_RESERVE(self->fields, self->capacity, items.count / 2 + 1)) return gw_fail_memory(err);
    gw_message made = *origin;
    made.fields = self->fields;
    for (gw_value name, value; gw_items_next(&items, &name) && gw_items_next(&items, &value);) {
        const gw_status status = take_member(self, name.text, &value, &made, err);
        if (status == GW_OK) continue;
        gw_error_prefix(err, "%.*s", GW_QUOTED(name.text));
        return status;
    }
    const bool is_renamed = !gw_text_equals(made.id, origin->id);
    if (is_renamed) made.topic_key = (gw_text){0};
    self->habits |= is_renamed ? GIVES_IDS : KEEPS_IDS;
    return gw_emit(&self->stage, &made, err);
}

static bool keep(script_stage *self, gw_text *text)
{
    self->size += text->size;
    return !text->data || (text->data = gw_arena_copy(self->arena, text->data, text->size));
}

/* The later calls of the batch are under way. Their results wait, so that none is made twice. */
static gw_status receive_rest(script_stage *self, gw_error *err)
{
    for (gw_error cause; self->received < self->count; self->received++) {
        call *later = &self->calls[self->received];
        later->status = gw_script_receive(self->script, &later->result, &cause);
        if (later->status != GW_OK) later->result = gw_text_of(cause.message);
        if (!keep(self, &later->result)) return gw_fail_memory(err);
    }
    return GW_OK;
}

/* After about a minute, it is an outage of the whole pipeline. */
static gw_status call_again(script_stage *self, const call *own, gw_text *result, gw_error *err)
{
    gw_pipeline *pipeline = self->stage.pipeline;
    if (receive_rest(self, err) != GW_OK) return GW_ERR_NOMEM;
    gw_status status = GW_ERR_UNAVAILABLE;
    for (int pause_ms = FIRST_PAUSE_MS; status == GW_ERR_UNAVAILABLE; pause_ms *= 2) {
        gw_error_prefix(err, "the script asks to be tried again");
        gw_pipeline_raise(pipeline, self->stage.label, "%s", err->message);
        if (pause_ms > LAST_PAUSE_MS || !gw_pipeline_pause(pipeline, pause_ms)) return status;
        status = gw_script_call(self->script, own->arguments, result, err);
    }
    return status;
}

static gw_status receive(script_stage *self, size_t index, gw_text *result, gw_error *err)
{
    const call *own = &self->calls[index];
    gw_status status = own->status;
    *result = own->result;
    if (index == self->received)
        self->received++, status = gw_script_receive(self->script, result, err);
    else if (status != GW_OK)
        gw_error_set(err, status, "%s", result->data);
    return status == GW_ERR_UNAVAILABLE ? call_again(self, own, result, err) : status;
}

static gw_status emit_result(script_stage *self, gw_message *origin, gw_error *err)
{
    gw_text line;
    gw_value result = {0}, key;
    gw_status status = receive(self, (size_t)(origin - self->waiting), &line, err);
    if (status == GW_OK) status = gw_json_read_value(&self->results, line, &result, err);
    if (status != GW_OK) return status;
    if (origin->key_value)
        origin->key_value =
            gw_json_read_value(&self->keys, origin->key, &key, NULL) == GW_OK ? &key : NULL;
    gw_items records = result.kind == GW_LIST
                           ? result.items
                           : (gw_items){.count = result.kind != GW_NULL, .values = &result};
    if (records.count == 0) gw_pipeline_count_filtered(self->stage.pipeline);
    for (gw_value record; status == GW_OK && gw_items_next(&records, &record);)
        status = gw_pipeline_settle(self->stage.pipeline, self->stage.label, origin,
                                    emit_record(self, origin, &record, err), err);
    origin->key_value = NULL;
    return status;
}

static gw_status drain(gw_stage *stage, const gw_progress *progress, gw_error *err)
{
    (void)progress;
    script_stage *self = (script_stage *)stage;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < self->count; i++)
        status = gw_pipeline_settle(stage->pipeline, stage->label, &self->waiting[i],
                                    emit_result(self, &self->waiting[i], err), err);
    if (status == GW_OK && self->count) gw_pipeline_clear(stage->pipeline, stage->label);
    self->count = self->size = self->received = 0;
    gw_arena_reset(self->arena);
    return status;
}

/* True if the record is bytes, which go as a list of numbers. */
static bool add_record(gw_buffer *line, const gw_message *message)
{
    const gw_value *whole =
        message->count == 1 ? gw_message_get(message, gw_text_of(GW_VALUE_FIELD)) : NULL;
    if (!whole || whole->kind != GW_BYTES) {
        if (whole)
            gw_json_add_field_value(line, whole);
        else
            gw_json_add_fields(line, message->fields, message->count);
        return false;
    }
    gw_buffer_add_char(line, '[');
    for (size_t i = 0; i < whole->bytes.size; i++) {
        if (i) gw_buffer_add_char(line, ',');
        gw_buffer_add_integer(line, whole->bytes.data[i]);
    }
    gw_buffer_add_char(line, ']');
    return true;
}

static void add_context(gw_buffer *line, const gw_message *message, bool is_binary)
{
    const gw_value id = gw_value_of_payload(message->id);
    const gw_member context[] = {{gw_text_of("id"), id},
                                 {gw_text_of("key"), message->key_value ? *message->key_value : id},
                                 {gw_text_of("time"), gw_integer_value(message->time_ms)},
                                 {gw_text_of("partition"), gw_integer_value(message->partition)},
                                 {gw_text_of("offset"), gw_integer_value(message->offset)},
                                 {gw_text_of("binary"), gw_boolean_value(is_binary)}};
    gw_buffer_add_char(line, ',');
    gw_json_add_fields(line, context, GW_COUNT_OF(context));
    gw_buffer_add_char(line, ']');
}

/* The script is not asked, so a delete holds only for the records whose ids it keeps. */
static gw_status pass_by(script_stage *self, const gw_message *message, gw_error *err)
{
    gw_status status = drain(&self->stage, NULL, err);
    gw_message passed = *message;
    passed.is_renamed |= self->habits & GIVES_IDS;
    if (status == GW_OK && message->kind == GW_MESSAGE_DELETE &&
        self->habits == (KEEPS_IDS | GIVES_IDS))
        status = gw_emit(&self->stage, message, err);
    return status == GW_OK ? gw_emit(&self->stage, &passed, err) : status;
}

static gw_status save(gw_stage *stage, int partition, gw_buffer *state, gw_error *err)
{
    (void)partition;
    const uint8_t habits = ((script_stage *)stage)->habits;
    if (habits & GIVES_IDS) gw_buffer_add(state, &habits, 1);
    return gw_buffer_status(state, err);
}

static gw_status restore(gw_stage *stage, int partition, gw_bytes state, gw_error *err)
{
    (void)partition, (void)err;
    if (state.size) ((script_stage *)stage)->habits |= *state.data;
    return GW_OK;
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    script_stage *self = (script_stage *)stage;
    if (message->kind != GW_MESSAGE_CHANGE) return pass_by(self, message, err);
    const bool has_context = !gw_script_is_command(self->script);
    gw_buffer *line = &self->line;
    gw_buffer_clear(line);
    if (has_context) gw_buffer_add_char(line, '[');
    const bool is_binary = add_record(line, message);
    gw_message *origin = &self->waiting[self->count];
    *origin = *message;
    origin->fields = NULL;
    origin->count = 0;
    origin->feature = NULL;
    origin->row = NULL;
    if (!origin->payload.data)
        origin->payload = (gw_text){(char *)line->data + has_context, line->size - has_context};
    if (line->failed || !keep(self, &origin->payload) || !keep(self, &origin->key) ||
        !keep(self, &origin->id) || !keep(self, &origin->topic_key))
        return gw_fail_memory(err);
    if (has_context) add_context(line, message, is_binary);
    self->calls[self->count] = (call){.arguments = gw_buffer_text(line)};
    if (line->failed || !keep(self, &self->calls[self->count].arguments))
        return gw_fail_memory(err);
    gw_script_send(self->script, gw_buffer_text(line));
    return ++self->count == BATCH || self->size > BATCH_SIZE ? drain(stage, NULL, err) : GW_OK;
}

static gw_status open_script(gw_stage *stage, gw_error *err)
{
    script_stage *self = (script_stage *)stage;
    return (self->arena = gw_arena_new()) ? gw_script_open(self->script, err) : gw_fail_memory(err);
}

static void close_script(gw_stage *stage)
{
    script_stage *self = (script_stage *)stage;
    gw_script_close(self->script);
    gw_arena_free(self->arena);
    gw_buffer_free(&self->line);
    gw_json_values_free(&self->results);
    gw_json_values_free(&self->keys);
    free(self->fields);
}

gw_stage *gw_script_stage_read(gw_config config)
{
    gw_script *script = gw_config_script(config, "transform");
    script_stage *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->stage = (gw_stage){.push = push,
                             .open = open_script,
                             .tick = drain,
                             .save = save,
                             .restore = restore,
                             .close = close_script};
    self->script = script;
    config.definition->ids_keep_partition = config.definition->ids_never_repeat =
        config.definition->gives_events = false;
    return &self->stage;
}
