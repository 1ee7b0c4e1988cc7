/* Keeps the records that match a CQL filter. A filter is compiled for a schema, and JSON has none;
 * so one is made of the fields that the filter names, for each mix of kinds that they turn out to
 * have. */
#include "base/arena.h"
#include "base/time.h"
#include "feature/packed.h"
#include "feature/value_text.h"
#include "filter/order.h"
#include "filter/place.h"
#include "filter/predicate.h"
#include "filter/tree.h"
#include "pipeline/kinds.h"
#include "pipeline/path.h"

#include <math.h>
#include <stdlib.h>

enum { SHAPES_KEPT = 32, MAX_NAMES = 256 };

typedef struct {
    gw_schema schema;
    gw_attribute attributes[MAX_NAMES];
    const gw_attribute *by_name[MAX_NAMES];
    gw_predicate *predicate;
    gw_error error; /* If there is no predicate. */
} shape;

typedef struct {
    const char *name;
    gw_field_path *path;
    bool wants_number;
} named_field;

typedef struct {
    gw_path_stage base;
    gw_filter *filter;
    named_field fields[MAX_NAMES]; /* In strcmp order. */
    size_t count;
    gw_crs wgs84;
    bool tells_hidden;

    const gw_schema *schema; /* Of the features that come straight from a type. */
    gw_predicate *predicate;

    shape *shapes[SHAPES_KEPT];
    size_t shapes_made;
    gw_value values[MAX_NAMES];
    gw_buffer packed;
} filter_stage;

static gw_kind kind_of_items(const gw_value *list)
{
    gw_items items = list->kind == GW_LIST ? list->items : (gw_items){0};
    gw_kind kind = GW_NULL;
    for (gw_value item; kind != GW_DOUBLE && gw_items_next(&items, &item);)
        if (kind == GW_NULL || (kind == GW_LONG && item.kind == GW_DOUBLE)) kind = item.kind;
    return kind;
}

static bool suits(const filter_stage *self, const shape *each, const gw_crs *crs)
{
    for (size_t i = 0; i < self->count; i++)
        if (each->attributes[i].kind != self->values[i].kind ||
            each->attributes[i].item_kind != kind_of_items(&self->values[i]))
            return false;
    return strcmp(each->schema.crs.name, crs->name) == 0;
}

/* NULL if memory has run out. */
static shape *find_shape(filter_stage *self, const gw_crs *crs)
{
    for (size_t i = 0; i < SHAPES_KEPT && self->shapes[i]; i++)
        if (suits(self, self->shapes[i], crs)) return self->shapes[i];
    shape **slot = &self->shapes[self->shapes_made % SHAPES_KEPT];
    if (!*slot && !(*slot = calloc(1, sizeof **slot))) return NULL;
    self->shapes_made++;
    shape *made = *slot;
    gw_predicate_free(made->predicate);
    for (size_t i = 0; i < self->count; i++) {
        made->attributes[i] = (gw_attribute){.name = self->fields[i].name,
                                             .type_name = "",
                                             .options = "",
                                             .kind = self->values[i].kind,
                                             .item_kind = kind_of_items(&self->values[i])};
        made->by_name[i] = &made->attributes[i];
    }
    made->schema = (gw_schema){.name = "the record",
                               .attributes = made->attributes,
                               .attribute_count = self->count,
                               .geometry_index = -1,
                               .time_index = -1,
                               .crs = *crs,
                               .by_name = made->by_name};
    (void)gw_predicate_compile(self->filter, &made->schema, NULL, &made->predicate, &made->error);
    gw_filter_error_unname(&made->error);
    return made;
}

/* Blank text is null, and text that spells no number stays, for the filter to refuse. */
static void read_number(gw_text text, gw_value *value)
{
    if (!gw_number_parse(text, value) && text.size == 0) *value = (gw_value){0};
}

/* An object is a geometry, or else its JSON. With `sees_times`, ISO 8601 text is a time. */
static gw_status gather(filter_stage *self, const gw_message *message, bool sees_times,
                        gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < self->count; i++) {
        const gw_value *found = gw_field_path_get(self->fields[i].path, message);
        gw_value *value = &self->values[i];
        *value = *found;
        int64_t time_ms;
        if (found->kind == GW_NULL && message->id.data && strcmp(self->fields[i].name, "fid") == 0)
            *value = (gw_value){.kind = GW_STRING, .text = message->id};
        else if (found->kind == GW_STRING && self->fields[i].wants_number)
            read_number(gw_text_trim(found->text), value);
        else if (sees_times && found->kind == GW_STRING && gw_time_parse_iso(found->text, &time_ms))
            *value = gw_time_value(time_ms);
        else if (found->kind == GW_MAP &&
                 gw_value_cast(value, GW_GEOMETRY, self->base.arena, NULL) != GW_OK)
            status = gw_value_cast(value, GW_STRING, self->base.arena, err);
    }
    return status;
}

static gw_status test_record(filter_stage *self, const gw_message *message, bool *matches,
                             gw_error *err)
{
    if (gw_path_stage_take(&self->base, message, err) != GW_OK) return GW_ERR_INVALID;
    const shape *found = NULL;
    for (int tries = 0; tries < 2 && !(found && found->predicate); tries++) {
        const gw_status status = gather(self, message, tries == 0, err);
        if (status != GW_OK) return status;
        found = find_shape(self, message->crs ? message->crs : &self->wgs84);
        if (!found) return gw_fail_memory(err);
    }
    if (!found->predicate) return gw_error_copy(err, &found->error);
    gw_buffer_clear(&self->packed);
    const gw_status status =
        gw_attributes_pack(&found->schema, self->values, self->count, &self->packed, err);
    if (status != GW_OK) return status;
    const gw_feature feature = {
        .schema = &found->schema,
        .id = gw_arena_copy(self->base.arena, message->id.data, message->id.size),
        .packed = self->packed.data,
        .time_ms = message->time_ms,
        .log_time_ms = message->log_time_ms,
        .distance_m = NAN};
    return feature.id ? gw_predicate_test(found->predicate, &feature, matches, err)
                      : gw_fail_memory(err);
}

static gw_status test_feature(filter_stage *self, const gw_feature *feature, bool *matches,
                              gw_error *err)
{
    if (feature->schema != self->schema) {
        gw_predicate_free(self->predicate);
        self->schema = feature->schema;
        if (gw_predicate_compile(self->filter, self->schema, NULL, &self->predicate, err) !=
            GW_OK) {
            /* The fault is not this feature's, so the pipeline must not go on. */
            gw_filter_error_unname(err);
            gw_error_prefix(err, "%s", self->base.stage.label);
            return err->status = GW_ERR_NOT_FOUND;
        }
    }
    return gw_predicate_test(self->predicate, feature, matches, err);
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    filter_stage *self = (filter_stage *)stage;
    bool matches = true;
    const gw_status status = message->kind != GW_MESSAGE_CHANGE ? GW_OK
                             : message->feature
                                 ? test_feature(self, message->feature, &matches, err)
                                 : test_record(self, message, &matches, err);
    if (status != GW_OK) return status;
    if (matches) return gw_emit(stage, message, err);
    if (!self->tells_hidden) {
        gw_pipeline_count_filtered(stage->pipeline);
        return GW_OK;
    }
    gw_message hidden = *message;
    hidden.kind = GW_MESSAGE_DELETE;
    hidden.is_hidden = true;
    return gw_emit(stage, &hidden, err);
}

void gw_filter_stage_tell_hidden(gw_stage *stage)
{
    ((filter_stage *)stage)->tells_hidden = true;
}

static void close_filter(gw_stage *stage)
{
    filter_stage *self = (filter_stage *)stage;
    for (size_t i = 0; i < SHAPES_KEPT && self->shapes[i]; i++) {
        gw_predicate_free(self->shapes[i]->predicate);
        free(self->shapes[i]);
    }
    gw_predicate_free(self->predicate);
    gw_filter_free(self->filter);
    gw_buffer_free(&self->packed);
    gw_arena_free(self->base.arena);
}

static void add_field(filter_stage *self, const char *name, bool wants_number, gw_config config)
{
    named_field *at = self->fields, *end = at + self->count;
    while (at < end && strcmp(at->name, name) < 0)
        at++;
    if (at < end && strcmp(at->name, name) == 0) {
        at->wants_number |= wants_number;
    } else if (self->count == MAX_NAMES) {
        gw_config_fail(config, "it names more than %d fields", MAX_NAMES);
    } else {
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        *at = (named_field){name, gw_field_path_new(config, name), wants_number};
        self->count++;
        if (strcmp(name, "fid") != 0) gw_path_stage_add(&self->base, at->path, NULL);
    }
}

static bool holds_number(const gw_node *node)
{
    if (node->kind == GW_NODE_ARRAY) return node->first && holds_number(node->first);
    return gw_node_is_literal(node, GW_LONG) || gw_node_is_literal(node, GW_DOUBLE);
}

/* A field wants a number if it stands beside one: `kmh > 5`, `route IN (1, 2)`, `kmh / 1.852`. */
static void find_fields(filter_stage *self, const gw_node *node, bool is_beside_number,
                        gw_config config)
{
    if (node->kind == GW_NODE_PROPERTY) add_field(self, node->name.data, is_beside_number, config);
    if (node->kind == GW_NODE_EXISTS)
        gw_config_fail(config, "write IS NOT NULL in place of EXISTS");
    const bool is_operator = node->kind == GW_NODE_COMPARE || node->kind == GW_NODE_BETWEEN ||
                             node->kind == GW_NODE_IN ||
                             (node->kind == GW_NODE_FUNCTION && !gw_is_letter(node->name.data[0]));
    bool has_number = is_operator && node->kind == GW_NODE_FUNCTION;
    for (const gw_node *child = node->first; child; child = child->next)
        has_number |= is_operator && holds_number(child);
    for (const gw_node *child = node->first; child; child = child->next)
        find_fields(self, child, has_number, config);
}

/* With every field null, on the globe and on a plane, what is still wrong is wrong for any record.
 */
static void check(filter_stage *self, gw_config config)
{
    gw_crs plane;
    gw_error *error = &config.definition->error;
    if (gw_crs_parse(NULL, &self->wgs84, error) != GW_OK ||
        gw_crs_parse("local", &plane, error) != GW_OK)
        return;
    const shape *on_globe = find_shape(self, &self->wgs84), *on_plane = find_shape(self, &plane);
    if (on_globe && on_plane && !on_globe->predicate && !on_plane->predicate)
        gw_config_refuse(config, &on_globe->error);
}

gw_stage *gw_filter_stage_read(gw_config config)
{
    filter_stage *self = gw_config_alloc(config, sizeof *self);
    if (!self || !(self->filter = gw_config_filter(config))) return NULL;
    self->base = gw_path_stage_of((gw_stage){.push = push, .close = close_filter});
    if (gw_filter_log_time(self->filter))
        gw_config_fail(config, GW_LOG_TIME_ATTRIBUTE " is for replays, not pipelines");
    find_fields(self, self->filter->root, false, config);
    if (gw_config_ok(config)) check(self, config);
    return &self->base.stage;
}
