/* JSON into values. Members gather on a stack, and those of an inner array or object move to the
 * arena when it ends; so a flat record is never copied. */
#include "base/arena.h"
#include "base/digits.h"
#include "pipeline/message.h"

#include <stdlib.h>

static bool keep(gw_json_values *reader, gw_text *text)
{
    if ((uintptr_t)text->data - (uintptr_t)reader->text.data < reader->text.size) return true;
    text->data = gw_arena_copy(reader->arena, text->data, text->size);
    return text->data;
}

static gw_status read_number(gw_json_values *reader, gw_text text, gw_value *value, gw_error *err)
{
    enum { DIGITS_THAT_MAY_OVERFLOW = 19 };
    gw_digits scanned = {0};
    value->kind = GW_DOUBLE;
    if (gw_digits_scan(text, &scanned) && scanned.has_point &&
        gw_digits_to_double(text, &scanned, &value->real))
        return GW_OK;
    value->kind = GW_LONG;
    if (gw_integer_parse(text, &value->integer)) return GW_OK;
    size_t digits = text.size >= DIGITS_THAT_MAY_OVERFLOW;
    while (digits && digits < text.size && gw_is_digit(text.data[digits]))
        digits++;
    if (digits == text.size) {
        *value = (gw_value){.kind = GW_STRING, .text = text};
        return keep(reader, &value->text) ? GW_OK : gw_fail_memory(err);
    }
    value->kind = GW_DOUBLE;
    if (gw_real_parse(text, &value->real)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "the number %.*s is too large", GW_QUOTED(text));
}

/* Makes the members above `index` the items of the one at it. */
static gw_status gather(gw_json_values *reader, size_t index, gw_error *err)
{
    gw_value *container = &reader->stack[index].value;
    const bool is_map = container->kind == GW_MAP;
    const size_t count = (reader->count - index - 1) * (is_map ? 2 : 1);
    gw_value *item = gw_arena_alloc(reader->arena, count * sizeof *item);
    if (!item) return gw_fail_memory(err);
    container->items = (gw_items){.count = count, .values = item};
    for (size_t i = index + 1; i < reader->count; i++) {
        if (is_map) *item++ = (gw_value){.kind = GW_STRING, .text = reader->stack[i].name};
        *item++ = reader->stack[i].value;
    }
    reader->count = index + 1;
    return GW_OK;
}

/* `open` is one more than the index of the innermost open container, whose count meanwhile holds
 * the `open` from before it. */
static gw_status on_token(gw_json_kind kind, gw_text text, void *ctx, gw_error *err)
{
    gw_json_values *reader = ctx;
    if (kind == GW_JSON_KEY) {
        reader->key = text;
        return keep(reader, &reader->key) ? GW_OK : gw_fail_memory(err);
    }
    if (kind == GW_JSON_END) {
        const size_t index = reader->open - 1;
        reader->open = reader->stack[index].value.items.count;
        return index ? gather(reader, index, err) : GW_OK;
    }
    if (reader->count && !reader->open)
        return gw_fail(err, GW_ERR_INVALID, "invalid JSON: more follows the end of the document");
    if (!GW_RESERVE(reader->stack, reader->capacity, reader->count + 1)) return gw_fail_memory(err);
    gw_member *member = &reader->stack[reader->count++];
    member->name = reader->key;
    gw_value *value = &member->value;
    switch (kind) {
    case GW_JSON_NUMBER: return read_number(reader, text, value, err);
    case GW_JSON_STRING:
        value->kind = GW_STRING;
        value->text = text;
        return keep(reader, &value->text) ? GW_OK : gw_fail_memory(err);
    case GW_JSON_ARRAY:
    case GW_JSON_OBJECT:
        value->kind = kind == GW_JSON_ARRAY ? GW_LIST : GW_MAP;
        value->items.count = reader->open;
        reader->open = reader->count;
        return GW_OK;
    case GW_JSON_NULL: *value = (gw_value){0}; return GW_OK;
    default: *value = gw_boolean_value(kind == GW_JSON_TRUE); return GW_OK;
    }
}

static gw_status parse(gw_json_values *reader, gw_text text, gw_error *err)
{
    if (!reader->arena) reader->arena = gw_arena_new();
    if (!reader->stream) reader->stream = gw_json_stream_new(on_token, reader);
    if (!reader->arena || !reader->stream) return gw_fail_memory(err);
    gw_arena_reset(reader->arena);
    reader->text = text;
    reader->count = reader->open = 0;
    gw_status status = gw_json_stream_feed(reader->stream, text, err);
    if (status == GW_OK) status = gw_json_stream_finish(reader->stream, err);
    if (status == GW_OK && !reader->count)
        status = gw_fail(err, GW_ERR_INVALID, "invalid JSON: the text is empty");
    if (status != GW_OK) {
        gw_json_stream_free(reader->stream);
        reader->stream = NULL;
    }
    return status;
}

static gw_status gather_root(gw_json_values *reader, gw_error *err)
{
    const gw_kind kind = reader->stack[0].value.kind;
    return kind == GW_LIST || kind == GW_MAP ? gather(reader, 0, err) : GW_OK;
}

gw_status gw_json_read_value(gw_json_values *reader, gw_text text, gw_value *value, gw_error *err)
{
    gw_status status = parse(reader, text, err);
    if (status == GW_OK) status = gather_root(reader, err);
    if (status == GW_OK) *value = reader->stack[0].value;
    return status;
}

gw_status gw_json_read_record(gw_json_values *reader, gw_text text, gw_message *message,
                              gw_error *err)
{
    const gw_status status = parse(reader, text, err);
    if (status != GW_OK) return status;
    const bool is_object = reader->stack[0].value.kind == GW_MAP;
    reader->stack[0].name = gw_text_of(GW_VALUE_FIELD);
    message->fields = reader->stack + is_object;
    message->count = is_object ? reader->count - 1 : 1;
    return is_object ? GW_OK : gather_root(reader, err);
}

gw_status gw_json_read_fields(gw_json_values *reader, gw_text text, const gw_member **fields,
                              size_t *count, gw_error *err)
{
    gw_message record;
    const gw_status status = gw_json_read_record(reader, text, &record, err);
    if (status != GW_OK) return status;
    if (record.fields == reader->stack)
        return gw_fail(err, GW_ERR_INVALID, "expected a JSON object, not %.*s", GW_QUOTED(text));
    *fields = record.fields;
    *count = record.count;
    return GW_OK;
}

void gw_json_values_free(gw_json_values *reader)
{
    gw_json_stream_free(reader->stream);
    gw_arena_free(reader->arena);
    free(reader->stack);
    *reader = (gw_json_values){0};
}
