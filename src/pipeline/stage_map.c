/* Makes a record of named fields, each taken from a path, a constant or a pair of coordinates. */
#include "base/text.h"
#include "pipeline/kinds.h"
#include "pipeline/path.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    enum { FIELD, ID, TIME } target;
    gw_text name;
    gw_field_path *from, *y; /* With `y`, `from` gives x. */
    gw_value otherwise;
    gw_attribute as; /* Of kind null, the value stays as it is. */
    int64_t unit_ms; /* Of a time given as a number, if it was stated. */
    bool is_required, has_given_value;
} rule;

typedef struct {
    gw_stage stage;
    rule *rules, *id_rule;
    size_t rule_count;
    gw_path_trial trial;
    unsigned reads;
    bool keeps_others, renames;
    gw_arena *arena;
    gw_member *fields;
    size_t capacity;
} map_stage;

static gw_status make_point(const gw_value *x, const gw_value *y, gw_value *point, gw_error *err)
{
    *point = (gw_value){.kind = GW_GEOMETRY};
    const gw_status status = gw_value_as_real(x, &point->geometry.point.x, err);
    return status == GW_OK ? gw_value_as_real(y, &point->geometry.point.y, err) : status;
}

static gw_status scale_time(const gw_value *number, int64_t unit_ms, gw_value *time, gw_error *err)
{
    double count;
    const gw_status status = gw_value_as_real(number, &count, err);
    if (status != GW_OK) return status;
    const double time_ms = floor(count * (double)unit_ms + 1e-3);
    if (!(time_ms >= (double)GW_TIME_MIN && time_ms <= (double)GW_TIME_MAX))
        return gw_fail(err, GW_ERR_INVALID, "%g is no time of the years 0001 to 9999", count);
    *time = gw_time_value((int64_t)time_ms);
    return GW_OK;
}

static gw_status evaluate(const rule *each, const gw_message *message, gw_arena *arena,
                          gw_value *result, gw_error *err)
{
    const gw_value *value = each->from ? gw_field_path_get(each->from, message) : &each->otherwise;
    if (each->y) {
        const gw_value *y = gw_field_path_get(each->y, message);
        if (!gw_value_is_blank(value) || !gw_value_is_blank(y))
            return make_point(value, y, result, err);
    }
    const bool keeps_text = !each->y && each->target != TIME &&
                            (each->as.kind == GW_NULL || each->as.kind == GW_STRING);
    if (keeps_text ? value->kind == GW_NULL : gw_value_is_blank(value)) value = &each->otherwise;
    if (value->kind == GW_NULL && each->is_required)
        return gw_fail(err, GW_ERR_INVALID, "%s is missing",
                       each->from ? gw_field_path_text(each->from) : "the value");
    if (each->unit_ms && value->kind != GW_NULL)
        return scale_time(value, each->unit_ms, result, err);
    if (each->as.kind != GW_NULL) return gw_value_convert(value, &each->as, arena, result, err);
    *result = *value;
    return GW_OK;
}

static gw_status apply(map_stage *self, rule *each, const gw_message *message, gw_message *mapped,
                       gw_error *err)
{
    gw_member *field = &self->fields[mapped->count];
    gw_status status = evaluate(each, message, self->arena, &field->value, err);
    if (status == GW_OK && each->target == ID)
        status = gw_value_as_id(&field->value, self->arena, &mapped->id, err);
    if (status == GW_OK && each->target == TIME)
        status = gw_value_as_time(&field->value, &mapped->time_ms, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", each->name.data);
    each->has_given_value |= status != GW_OK || field->value.kind != GW_NULL;
    field->name = each->name;
    mapped->count += each->target == FIELD;
    return status;
}

static void keep_others(map_stage *self, const gw_message *message, gw_message *mapped)
{
    const gw_message made = *mapped;
    for (size_t i = 0; i < message->count; i++)
        if (!gw_message_get(&made, message->fields[i].name))
            self->fields[mapped->count++] = message->fields[i];
}

static void doubt_paths(const map_stage *self)
{
    for (const rule *each = self->rules; each < self->rules + self->rule_count; each++)
        if (each->from && !each->has_given_value)
            gw_pipeline_log(self->stage.pipeline, "%s.%s: no record so far has a value at %s",
                            self->stage.label, each->name.data, gw_field_path_text(each->from));
}

static gw_status tick(gw_stage *stage, const gw_progress *progress, gw_error *err)
{
    (void)err;
    map_stage *self = (map_stage *)stage;
    if (gw_path_trial_ends(&self->trial, progress->ended)) doubt_paths(self);
    return GW_OK;
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    map_stage *self = (map_stage *)stage;
    const bool is_change = message->kind == GW_MESSAGE_CHANGE;
    const bool is_delete = message->kind == GW_MESSAGE_DELETE;
    /* A delete has no fields to take its new id from, and its old one may be another's. */
    if (!is_change && !(is_delete && self->id_rule && self->id_rule->from &&
                        gw_field_path_is_outside_fields(self->id_rule->from))) {
        gw_message passed = *message;
        passed.is_renamed |= self->renames;
        return gw_emit(stage, &passed, err);
    }
    if (!GW_RESERVE(self->fields, self->capacity, self->rule_count + message->count + 1))
        return gw_fail_memory(err);
    gw_arena_reset(self->arena);
    gw_message mapped = *message;
    mapped.fields = self->fields;
    mapped.count = 0;
    mapped.feature = NULL;
    mapped.id_is_key &= !self->id_rule;
    if (self->renames) mapped.topic_key = (gw_text){0};
    gw_status status =
        self->reads == GW_READS_FIELDS ? gw_message_check_object(message, err) : GW_OK;
    for (rule *each = self->rules; status == GW_OK && each < self->rules + self->rule_count; each++)
        if (is_change || each->target == ID) status = apply(self, each, message, &mapped, err);
    if (status != GW_OK) return status;
    self->trial.records += is_change;
    if (self->keeps_others) keep_others(self, message, &mapped);
    return gw_emit(stage, &mapped, err);
}

static gw_status open_map(gw_stage *stage, gw_error *err)
{
    return (((map_stage *)stage)->arena = gw_arena_new()) ? GW_OK : gw_fail_memory(err);
}

static void close_map(gw_stage *stage)
{
    map_stage *self = (map_stage *)stage;
    gw_arena_free(self->arena);
    free(self->fields);
}

static gw_value read_constant(gw_config config)
{
    gw_value value = {0};
    const gw_json *json = config.json;
    if (!json) return value;
    if (json->kind == GW_JSON_STRING) return (gw_value){.kind = GW_STRING, .text = json->text};
    if (json->kind == GW_JSON_TRUE || json->kind == GW_JSON_FALSE)
        return gw_boolean_value(json->kind == GW_JSON_TRUE);
    if (gw_integer_parse(json->text, &value.integer)) return gw_integer_value(value.integer);
    if (gw_real_parse(json->text, &value.real)) return gw_real_value(value.real);
    gw_config_fail(config, "expected text, a number, true or false");
    return value;
}

static void read_options(gw_config config, rule *each)
{
    static const gw_kind KINDS[] = {GW_NULL,   GW_STRING,  GW_INTEGER, GW_LONG,
                                    GW_DOUBLE, GW_BOOLEAN, GW_DATE,    GW_GEOMETRY};
    static const int64_t UNITS_MS[] = {0, 1000, 1};
    if (gw_config_get(config, "value").json) {
        gw_config_allow(config, "value as");
        each->otherwise = read_constant(gw_config_get(config, "value"));
    } else if (gw_config_get(config, "x").json || gw_config_get(config, "y").json) {
        gw_config_allow(config, "x y required");
        each->from = gw_config_field_path(gw_config_need(config, "x"));
        each->y = gw_config_field_path(gw_config_need(config, "y"));
    } else {
        gw_config_allow(config, "from as unit default required value x y");
        each->from = gw_config_field_path(gw_config_need(config, "from"));
        each->otherwise = read_constant(gw_config_get(config, "default"));
    }
    each->as.kind =
        KINDS[1 + gw_config_choice(gw_config_get(config, "as"),
                                   "String|Integer|Long|Double|Boolean|Date|Geometry", -1)];
    const gw_config unit = gw_config_get(config, "unit");
    each->unit_ms = UNITS_MS[1 + gw_config_choice(unit, "s|ms", -1)];
    if (unit.json && each->as.kind != GW_DATE && each->target != TIME)
        gw_config_fail(unit, "is for a time: add \"as\": \"Date\"");
    each->is_required |= gw_config_boolean(gw_config_get(config, "required"), false);
}

static void read_rule(gw_config config, map_stage *self)
{
    rule *each = &self->rules[self->rule_count++];
    each->name = config.json->key;
    if (strcmp(config.key, "$id") == 0)
        (self->id_rule = each)->target = ID;
    else if (strcmp(config.key, "$time") == 0)
        each->target = TIME;
    else if (config.key[0] == '$')
        gw_config_fail(config, "of the names with $, only $id and $time can be set");
    each->is_required = each->target != FIELD;
    if (config.json->kind == GW_JSON_OBJECT)
        read_options(config, each);
    else
        each->from = gw_config_field_path(
            gw_config_need((gw_config){config.definition, config.parent, NULL, ""}, config.key));
    self->reads |= gw_field_path_reads(each->from) | gw_field_path_reads(each->y);
    self->renames |= each->target == ID && !(each->from && gw_field_path_is_id(each->from));
    if (self->renames)
        config.definition->ids_keep_partition = config.definition->ids_never_repeat = false;
}

gw_stage *gw_map_stage_read(gw_config config)
{
    const size_t count = config.json->count;
    if (config.json->kind != GW_JSON_OBJECT || count == 0 || count > GW_MAX_ATTRIBUTES)
        gw_config_fail(config,
                       "expected an object of 1 to %d fields, such as {\"speed\": \"gps.kmh\"}",
                       GW_MAX_ATTRIBUTES);
    map_stage *self = gw_config_alloc(config, sizeof *self);
    rule *rules = gw_config_alloc(config, count * sizeof *rules);
    if (!self || !rules) return NULL;
    self->stage = (gw_stage){
        .push = push, .open = open_map, .tick = tick, .close = close_map, .is_memoryless = true};
    self->rules = rules;
    for (gw_config each = gw_config_first(config); each.json; each = gw_config_next(each)) {
        if (gw_json_get(config.json, each.key) != each.json) gw_config_fail(each, "is given twice");
        if (strcmp(each.key, "*") == 0)
            self->keeps_others = gw_config_boolean(each, false);
        else
            read_rule(each, self);
    }
    return &self->stage;
}
