#include "pipeline/path.h"

#include "base/arena.h"
#include "base/text.h"

typedef enum { FIELD, ID, KEY, TIME, PARTITION, OFFSET, GEOMETRY } root_kind;

static const char *const ROOTS[] = {"",           "$id",     "$key",     "$time",
                                    "$partition", "$offset", "$geometry"};

typedef struct {
    gw_text name;  /* NULL data for `[0]`. */
    int64_t index; /* Also of `.0`. */
} step;

struct gw_field_path {
    gw_text text;
    root_kind root;
    size_t hint; /* Where the field was last found. */
    gw_value result;
    bool was_found;
    const char *field;   /* That its stage makes of it. */
    gw_field_path *next; /* Of that stage. */
    size_t count;
    step steps[];
};

static bool parse_steps(gw_field_path *path)
{
    for (const char *at = path->text.data; *at;) {
        step *next = &path->steps[path->count];
        if (*at == '[' && path->count) {
            const size_t size = strspn(at + 1, "0123456789");
            if (at[size + 1] != ']' || !gw_integer_parse((gw_text){at + 1, size}, &next->index))
                return false;
            at += size + 2;
        } else {
            if (path->count && *at++ != '.') return false;
            next->name = (gw_text){at, strcspn(at, ".[")};
            if (next->name.size == 0) return false;
            if (!gw_integer_parse(next->name, &next->index)) next->index = -1;
            at += next->name.size;
        }
        path->count++;
    }
    return true;
}

gw_field_path *gw_field_path_new(gw_config config, const char *text)
{
    size_t most = 1;
    for (const char *c = text; *c; c++)
        most += *c == '.' || *c == '[';
    gw_field_path *path = gw_config_alloc(config, sizeof *path + (most + 1) * sizeof(step));
    if (!path) return NULL;
    path->text = gw_text_of(text);
    /* What is no path can still be a field's name: `speed [km/h]`. */
    if (!*text || !parse_steps(path)) {
        path->count = 1;
        path->steps[0].name = path->text;
    }
    for (size_t i = 1; i < GW_COUNT_OF(ROOTS); i++)
        if (gw_text_equals(path->steps[0].name, gw_text_of(ROOTS[i]))) path->root = (root_kind)i;
    if (text[0] == '$' && text[1] == '.')
        gw_config_fail(config, "write the path without the leading `$.`, as %s", text + 2);
    return path;
}

gw_field_path *gw_config_field_path(gw_config config)
{
    const char *text = gw_config_string(config, NULL);
    return text ? gw_field_path_new(config, text) : NULL;
}

const char *gw_field_path_text(const gw_field_path *path)
{
    return path->text.data;
}

bool gw_field_path_is_id(const gw_field_path *path)
{
    return path->root == ID;
}

bool gw_field_path_is_outside_fields(const gw_field_path *path)
{
    return path->root != FIELD && path->root != GEOMETRY;
}

int gw_field_path_attribute(const gw_field_path *path, const gw_schema *schema)
{
    for (size_t i = 0; path->root == FIELD && i < schema->attribute_count; i++)
        if (gw_text_equals(gw_text_of(schema->attributes[i].name), path->steps[0].name))
            return (int)i;
    return path->count > 1 ? gw_schema_index(schema, path->text.data) : -1;
}

static const gw_value *find_field(gw_field_path *path, const gw_message *message)
{
    for (size_t tried = 0; tried < message->count; tried++, path->hint++) {
        if (path->hint >= message->count) path->hint = 0;
        const gw_member *field = &message->fields[path->hint];
        if (gw_text_equals(field->name, path->steps[0].name)) return &field->value;
    }
    return NULL;
}

static const gw_value *find_root(gw_field_path *path, const gw_message *message)
{
    switch (path->root) {
    case FIELD: return find_field(path, message);
    case KEY:
        if (message->key_value) return message->key_value;
        /* fallthrough */
    case ID:
        if (!message->id.data) return NULL;
        path->result = (gw_value){.kind = GW_STRING, .text = message->id};
        break;
    case GEOMETRY: {
        const gw_value *own = gw_message_get(message, path->steps[0].name);
        return own || message->row ? own : gw_message_geometry(message);
    }
    case TIME: path->result = gw_time_value(message->time_ms); break;
    case PARTITION: path->result = gw_integer_value(message->partition); break;
    case OFFSET: path->result = gw_integer_value(message->offset); break;
    }
    return &path->result;
}

static const gw_value *find_item(const gw_value *list, int64_t index, gw_value *room)
{
    if (list->kind != GW_LIST) return NULL;
    for (gw_items items = list->items; gw_items_next(&items, room);)
        if (index-- == 0) return room;
    return NULL;
}

const gw_value *gw_field_path_get(gw_field_path *path, const gw_message *message)
{
    static const gw_value null;
    const gw_value *value = find_root(path, message);
    for (size_t i = 1; value && i < path->count; i++) {
        const step *next = &path->steps[i];
        value = next->name.data && value->kind != GW_LIST
                    ? gw_map_get(value, next->name, &path->result)
                    : find_item(value, next->index, &path->result);
    }
    if (!value && path->count > 1) value = gw_message_get(message, path->text);
    if (!value) return &null;
    path->was_found = true;
    return value;
}

static gw_status open_stage(gw_stage *stage, gw_error *err)
{
    return (((gw_path_stage *)stage)->arena = gw_arena_new()) ? GW_OK : gw_fail_memory(err);
}

static gw_status doubt_paths(gw_stage *stage, const gw_progress *progress, gw_error *err)
{
    enum { RECORDS_BEFORE_DOUBT = 100 };
    (void)err;
    gw_path_stage *self = (gw_path_stage *)stage;
    if (self->records < (progress->ended ? 1 : RECORDS_BEFORE_DOUBT)) return GW_OK;
    for (; self->paths; self->paths = self->paths->next) {
        const gw_field_path *path = self->paths;
        if (!path->was_found && path->root != ID)
            gw_pipeline_log(stage->pipeline, "%s%s%s: no record so far has a value at %s",
                            stage->label, path->field ? "." : "", path->field ? path->field : "",
                            path->text.data);
    }
    return GW_OK;
}

gw_path_stage gw_path_stage_of(gw_stage stage)
{
    stage.open = open_stage;
    stage.tick = doubt_paths;
    stage.is_memoryless = true;
    return (gw_path_stage){.stage = stage};
}

void gw_path_stage_add(gw_path_stage *self, gw_field_path *path, const char *field)
{
    if (!path) return;
    self->reads_bare_value |= gw_text_equals(path->steps[0].name, gw_text_of(GW_VALUE_FIELD));
    self->reads_fields |= path->root == FIELD;
    path->field = field;
    path->next = self->paths;
    self->paths = path;
}

gw_status gw_path_stage_take(gw_path_stage *self, const gw_message *message, gw_error *err)
{
    if (self->reads_fields && !self->reads_bare_value &&
        gw_message_check_object(message, err) != GW_OK)
        return GW_ERR_INVALID;
    gw_arena_reset(self->arena);
    self->records += message->kind == GW_MESSAGE_CHANGE;
    return GW_OK;
}
