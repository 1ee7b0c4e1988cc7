/* JSON trees, and writing. */
#include "base/json.h"

#include "base/arena.h"
#include "base/text.h"

gw_status gw_json_build(gw_json_kind kind, gw_text text, void *builder, gw_error *err)
{
    gw_json_builder *tree = builder;
    if (kind == GW_JSON_END) {
        tree->previous = tree->open;
        tree->open = tree->open->parent;
        return GW_OK;
    }
    text.data = text.size ? gw_arena_copy(tree->arena, text.data, text.size) : "";
    if (!text.data) return gw_fail_memory(err);
    if (kind == GW_JSON_KEY) {
        tree->key = text;
        return GW_OK;
    }
    gw_json *node = gw_arena_alloc(tree->arena, sizeof *node), *parent = tree->open;
    if (!node) return gw_fail_memory(err);
    node->kind = kind;
    node->key = parent && parent->kind == GW_JSON_OBJECT ? tree->key : (gw_text){"", 0};
    node->text = text;
    node->parent = parent;
    if (!parent)
        tree->root = node;
    else if (parent->count++ == 0)
        parent->first = node;
    else
        tree->previous->next = node;
    tree->previous = node;
    if (kind == GW_JSON_ARRAY || kind == GW_JSON_OBJECT) tree->open = node;
    return GW_OK;
}

static gw_status build_one(gw_json_kind kind, gw_text text, void *builder, gw_error *err)
{
    const gw_json_builder *tree = builder;
    if (tree->root && !tree->open)
        return gw_fail(err, GW_ERR_INVALID, "invalid JSON: more follows the end of the document");
    return gw_json_build(kind, text, builder, err);
}

/* Names the place of the last character of `read`. */
static void prefix_place(gw_error *err, gw_text read)
{
    size_t line = 1, column = 0;
    for (size_t i = 0; i < read.size; i++) {
        if (i > 0 && read.data[i - 1] == '\n') line++, column = 0;
        column += (read.data[i] & 0xc0) != 0x80;
    }
    gw_error_prefix(err, "line %zu, column %zu", line, column ? column : 1);
}

gw_status gw_json_parse(gw_text text, gw_arena *arena, gw_json **root, gw_error *err)
{
    gw_json_builder tree = {.arena = arena};
    gw_json_stream *stream = gw_json_stream_new(build_one, &tree);
    if (!stream) return gw_fail_memory(err);
    gw_status status = gw_json_stream_feed(stream, text, err);
    if (status == GW_OK)
        status = gw_json_stream_finish(stream, err);
    else if (gw_json_stream_consumed(stream) < text.size)
        text.size = gw_json_stream_consumed(stream);
    gw_json_stream_free(stream);
    if (status == GW_OK && !tree.root)
        status = gw_fail(err, GW_ERR_INVALID, "invalid JSON: the text is empty");
    if (status == GW_ERR_INVALID) prefix_place(err, text);
    if (status == GW_OK) *root = tree.root;
    return status;
}

gw_status gw_json_parse_lenient(gw_text text, gw_arena *arena, gw_json **root, gw_error *err)
{
    text = gw_without_bom(text);
    char *copy = gw_arena_copy(arena, text.data, text.size);
    if (!copy) return gw_fail_memory(err);
    /* A trailing comma becomes a space, so that errors keep their place. */
    char *last = NULL, before_last = 0;
    bool in_string = false;
    for (char *c = copy; c < copy + text.size; c++) {
        if (in_string) {
            in_string = *c != '"';
            c += *c == '\\';
        } else if (!gw_is_space(*c)) {
            if ((*c == ']' || *c == '}') && last && *last == ',' && !strchr("[{", before_last))
                *last = ' ';
            in_string = *c == '"';
            if (last) before_last = *last;
            last = c;
        }
    }
    return gw_json_parse((gw_text){copy, text.size}, arena, root, err);
}

const gw_json *gw_json_get(const gw_json *object, const char *key)
{
    if (!object || object->kind != GW_JSON_OBJECT) return NULL;
    const gw_text wanted = gw_text_of(key);
    const gw_json *member = object->first;
    while (member && !gw_text_equals(member->key, wanted))
        member = member->next;
    return member;
}

void gw_json_add_string(gw_buffer *buffer, gw_text text)
{
    gw_buffer_add_char(buffer, '"');
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && text.data[plain] != '"' && text.data[plain] != '\\' &&
               !gw_control_size(text, plain))
            plain++;
        gw_buffer_add(buffer, text.data, plain);
        if (plain == text.size) break;
        size_t used = plain + gw_control_size(text, plain);
        if (used > plain) {
            gw_buffer_add_control(buffer, (uint8_t)text.data[used - 1]);
        } else {
            gw_buffer_add_char(buffer, '\\');
            gw_buffer_add_char(buffer, text.data[used++]);
        }
        text = (gw_text){text.data + used, text.size - used};
    }
    gw_buffer_add_char(buffer, '"');
}

void gw_json_add_after(gw_buffer *buffer, const char *before, const char *string)
{
    gw_buffer_add_string(buffer, before);
    gw_json_add_string(buffer, gw_text_of(string));
}

void gw_json_add(gw_buffer *buffer, const gw_json *json)
{
    const bool object = json->kind == GW_JSON_OBJECT;
    switch (json->kind) {
    case GW_JSON_FALSE: gw_buffer_add_string(buffer, "false"); break;
    case GW_JSON_TRUE: gw_buffer_add_string(buffer, "true"); break;
    case GW_JSON_NUMBER: gw_buffer_add(buffer, json->text.data, json->text.size); break;
    case GW_JSON_STRING: gw_json_add_string(buffer, json->text); break;
    case GW_JSON_ARRAY:
    case GW_JSON_OBJECT:
        gw_buffer_add_char(buffer, object ? '{' : '[');
        for (const gw_json *child = json->first; child; child = child->next) {
            if (object) {
                gw_json_add_string(buffer, child->key);
                gw_buffer_add_char(buffer, ':');
            }
            gw_json_add(buffer, child);
            if (child->next) gw_buffer_add_char(buffer, ',');
        }
        gw_buffer_add_char(buffer, object ? '}' : ']');
        break;
    default: gw_buffer_add_string(buffer, "null");
    }
}
