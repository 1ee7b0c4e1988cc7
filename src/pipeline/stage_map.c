/* A mapping as a stage: its JSON, and its inputs and results as the fields of messages. */
#include "feature/value_text.h"
#include "format/mapping.h"
#include "pipeline/kinds.h"
#include "pipeline/path.h"
#include "pipeline/payload.h"

#include <stdlib.h>

typedef struct {
    gw_field_path *paths[GW_RULE_INPUTS];
    int path_count; /* Up to the last that is given. */
    gw_text name;
    gw_value result;
} field_rule;

typedef struct {
    gw_path_stage base;
    gw_mapping mapping;
    field_rule *rules;
    int id_rule; /* Or -1. */
    bool keeps_others, renames;
    gw_member *fields;
    size_t capacity;
} map_stage;

/* `*stopper` is the rule that skips the record, or NULL. */
static gw_status apply(map_stage *self, size_t first, size_t end, const gw_message *message,
                       gw_message *mapped, const gw_rule **stopper, gw_error *err)
{
    gw_mapping *mapping = &self->mapping;
    for (size_t i = first; i < end; i++)
        for (int input = 0; input < self->rules[i].path_count; input++)
            if (self->rules[i].paths[input])
                mapping->rules[i].inputs[input] =
                    gw_field_path_get(self->rules[i].paths[input], message);
    mapping->arena = self->base.arena;
    mapping->row = message->row;
    mapping->stated = message->crs;
    const gw_status status = gw_mapping_apply(mapping, first, end, stopper, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", (*stopper)->as.name);
    for (size_t i = first; !*stopper && i < end; i++) {
        field_rule *each = &self->rules[i];
        if (mapping->rules[i].is_id) mapped->id = each->result.text;
        if (mapping->rules[i].is_event_time && each->result.kind)
            mapped->time_ms = each->result.time_ms;
        if (each->name.data[0] != '$')
            self->fields[mapped->count++] = (gw_member){each->name, each->result};
    }
    return status;
}

static void keep_others(map_stage *self, const gw_message *message, gw_message *mapped)
{
    const gw_message made = *mapped;
    for (size_t i = 0; i < message->count; i++)
        if (!gw_message_get(&made, message->fields[i].name))
            self->fields[mapped->count++] = message->fields[i];
}

static gw_status push(gw_stage *stage, const gw_message *message, gw_error *err)
{
    map_stage *self = (map_stage *)stage;
    const bool is_change = message->kind == GW_MESSAGE_CHANGE;
    /* A delete has no fields to take its new id from, and its old one may be another's. */
    const gw_field_path *id = message->kind == GW_MESSAGE_DELETE && self->id_rule >= 0
                                  ? self->rules[self->id_rule].paths[GW_FROM]
                                  : NULL;
    if (!is_change && !(id && gw_field_path_is_outside_fields(id))) {
        gw_message passed = *message;
        passed.is_renamed |= self->renames;
        return gw_emit(stage, &passed, err);
    }
    if (!GW_RESERVE(self->fields, self->capacity, self->mapping.count + message->count + 1))
        return gw_fail_memory(err);
    gw_message mapped = *message;
    mapped.fields = self->fields;
    mapped.count = 0;
    mapped.feature = NULL;
    mapped.row = NULL;
    mapped.id_is_key &= self->id_rule < 0;
    if (self->renames) mapped.topic_key = (gw_text){0};
    if (self->mapping.to.name[0]) mapped.crs = &self->mapping.to;
    gw_status status = gw_path_stage_take(&self->base, message, err);
    const size_t first = is_change ? 0 : (size_t)self->id_rule;
    const gw_rule *skipper = NULL;
    if (status == GW_OK)
        status = apply(self, first, is_change ? self->mapping.count : first + 1, message, &mapped,
                       &skipper, err);
    if (status != GW_OK) return status;
    if (skipper) {
        gw_pipeline_count_filtered(stage->pipeline);
        return GW_OK;
    }
    if (self->keeps_others) keep_others(self, message, &mapped);
    return gw_emit(stage, &mapped, err);
}

static void close_map(gw_stage *stage)
{
    map_stage *self = (map_stage *)stage;
    gw_arena_free(self->base.arena);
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
    if (!gw_number_parse(json->text, &value))
        gw_config_fail(config, "expected text, a number, true or false");
    return value;
}

static bool read_flag(gw_config rule, const char *key)
{
    return gw_config_boolean(gw_config_get(rule, key), false);
}

static void read_readings(gw_config only, gw_spelling *spelling)
{
    unsigned allowed = 0;
    for (gw_config each = gw_config_first(only); each.json; each = gw_config_next(each))
        allowed |= 1U << gw_config_choice(
                       each, "dmy|mdy|ymd|epoch-s|epoch-ms|epoch-us|epoch-ns|compact|excel", 0);
    if (allowed & GW_DATE_READINGS) spelling->ruled_out |= GW_DATE_READINGS & ~allowed;
    if (allowed & GW_NUMBER_READINGS) spelling->ruled_out |= GW_NUMBER_READINGS & ~allowed;
}

static void read_times(gw_config config, gw_rule *rule)
{
    static const char *const KEYS[] = {"unit",           "time_format", "time_of_day", "time_zone",
                                       "century",        "first_year",  "only",        "event_time",
                                       "time_zone_from", "max_ahead"};
    static const char *const UNITS[] = {NULL, "epoch-s", "epoch-ms"};
    for (size_t i = 0; i < GW_COUNT_OF(KEYS) && rule->as.kind != GW_DATE; i++)
        if (gw_config_get(config, KEYS[i]).json)
            gw_config_fail(gw_config_get(config, KEYS[i]), "is for a time: add \"as\": \"Date\"");
    gw_spelling *spelling = &rule->spelling;
    const gw_config format = gw_config_get(config, "time_format");
    const char *unit = UNITS[1 + gw_config_choice(gw_config_get(config, "unit"), "s|ms", -1)];
    gw_error cause;
    if (gw_time_spelling_parse(gw_config_string(format, unit), &spelling->time, &cause) != GW_OK)
        gw_config_refuse(format, &cause);
    read_readings(gw_config_get(config, "only"), spelling);
    spelling->first_year = (int)gw_config_integer(
        gw_config_get(config, "first_year"), 100, 9900,
        gw_config_get(config, "century").json ? 0 : gw_pattern_first_year(spelling->time.pattern));
    const gw_config zone = gw_config_get(config, "time_zone");
    const char *name = gw_config_string(zone, "UTC");
    rule->needs_zone = gw_text_is(gw_text_of(name), "required");
    if (!rule->needs_zone && !gw_local_zone_parse(name, &rule->zone))
        gw_config_fail(zone, "expected UTC, an offset such as -05:00, a name such as "
                             "America/New_York, or required");
    rule->max_ahead_ms = gw_config_duration(gw_config_get(config, "max_ahead"), 0, 0);
    rule->is_event_time |= read_flag(config, "event_time");
}

static int read_sign(gw_config rule, const char *key)
{
    static const int SIGNS[] = {0, 1, -1};
    return SIGNS[1 + gw_config_choice(gw_config_get(rule, key), "positive|negative", -1)];
}

static void read_options(gw_config config, gw_rule *rule, field_rule *each)
{
    static const gw_kind KINDS[] = {GW_STRING,  GW_INTEGER, GW_LONG,    GW_DOUBLE,
                                    GW_BOOLEAN, GW_DATE,    GW_GEOMETRY};
    const bool is_point = gw_config_get(config, "x").json || gw_config_get(config, "y").json;
    rule->numbers_rows = rule->is_id && read_flag(config, "number_rows");
    if (gw_config_get(config, "value").json) {
        gw_config_allow(config, "value as");
    } else if (is_point) {
        gw_config_allow(config, "x y east_west north_south west south longitudes ais decimal_comma "
                                "divide_by null_island required skip");
        gw_config_need(config, "x");
        gw_config_need(config, "y");
    } else {
        gw_config_allow(
            config,
            "from as default axis_order max_ahead required skip except_in_results number_rows "
            "decimal_comma leading_zeros unit time_format only time_of_day "
            "time_zone time_zone_from century first_year event_time longitudes "
            "ais null_island value x y");
        if (!rule->numbers_rows) gw_config_need(config, "from");
    }
    for (int i = 0; i < GW_RULE_INPUTS; i++)
        each->paths[i] =
            gw_config_field_path(gw_config_get(config, is_point && !i ? "x" : gw_rule_keys[i]));
    rule->otherwise = read_constant(
        gw_config_get(config, gw_config_get(config, "value").json ? "value" : "default"));
    const int as = gw_config_choice(gw_config_get(config, "as"),
                                    "String|Integer|Long|Double|Boolean|Date|Geometry", -1);
    if (as >= 0 && !rule->is_event_time) rule->as.kind = KINDS[as];
    read_times(config, rule);
    if (read_flag(config, "required")) rule->on_null = GW_NULL_REJECTS;
    if (read_flag(config, "skip")) rule->on_null = GW_NULL_SKIPS;
    rule->spares_literal = !rule->is_id && read_flag(config, "except_in_results");
    rule->spelling.decimal_comma = read_flag(config, "decimal_comma");
    rule->spelling.leading_zeros = read_flag(config, "leading_zeros");
    rule->longitudes =
        1 + gw_config_choice(gw_config_get(config, "longitudes"), "signed|to-360", -1);
    rule->is_ais = read_flag(config, "ais");
    rule->null_island = read_flag(config, "null_island");
    rule->divisor = (int)gw_config_integer(gw_config_get(config, "divide_by"), 1, INT32_MAX, 0);
    const gw_config order = gw_config_get(config, "axis_order");
    rule->axis_order = 1 + gw_config_choice(order, "lon-lat|lat-lon", -1);
    if (order.json && rule->as.kind != GW_GEOMETRY)
        gw_config_fail(order, "is for a position: add \"as\": \"Geometry\"");
    rule->signs[GW_FROM] = read_sign(config, "west");
    rule->signs[GW_FROM_Y] = read_sign(config, "south");
}

static void read_rule(gw_config config, map_stage *self)
{
    field_rule *each = &self->rules[self->mapping.count];
    gw_rule *rule = &self->mapping.rules[self->mapping.count];
    each->name = config.json->key;
    *rule = (gw_rule){.as.name = each->name.data,
                      .result = &each->result,
                      .is_id = strcmp(config.key, "$id") == 0,
                      .is_event_time = strcmp(config.key, "$time") == 0};
    if (rule->is_id) self->id_rule = (int)self->mapping.count;
    self->mapping.count++;
    if (rule->is_event_time) rule->as.kind = GW_DATE;
    if (rule->is_id || rule->is_event_time)
        rule->on_null = GW_NULL_REJECTS;
    else if (config.key[0] == '$')
        gw_config_fail(config, "of the names with $, only $id, $time and $crs can be set");
    if (config.json->kind == GW_JSON_OBJECT)
        read_options(config, rule, each);
    else
        each->paths[GW_FROM] = gw_config_field_path(
            gw_config_need((gw_config){config.definition, config.parent, NULL, ""}, config.key));
    for (int i = 0; i < GW_RULE_INPUTS; i++) {
        if (!each->paths[i]) continue;
        each->path_count = i + 1;
        rule->paths[i] = gw_field_path_text(each->paths[i]);
        gw_path_stage_add(&self->base, each->paths[i], each->name.data);
    }
    const gw_field_path *from = each->paths[GW_FROM];
    rule->is_own_id = !from || gw_field_path_is_outside_fields(from);
    self->renames |= rule->is_id && !(from && gw_field_path_is_id(from));
    if (self->renames)
        config.definition->ids_keep_partition = config.definition->ids_never_repeat =
            config.definition->gives_events = false;
}

static void read_systems(gw_config config, gw_mapping *mapping)
{
    gw_config_allow(config, "from default to");
    gw_config_need(config, "to");
    gw_config_crs(gw_config_get(config, "from"), &mapping->from);
    gw_config_crs(gw_config_get(config, "to"), &mapping->to);
    mapping->otherwise = mapping->to;
    gw_config_crs(gw_config_get(config, "default"), &mapping->otherwise);
}

gw_stage *gw_map_stage_read(gw_config config)
{
    const size_t count = config.json->count;
    if (config.json->kind != GW_JSON_OBJECT || count == 0 || count > GW_MAX_ATTRIBUTES)
        gw_config_fail(config,
                       "expected an object of 1 to %d fields, such as {\"speed\": \"gps.kmh\"}",
                       GW_MAX_ATTRIBUTES);
    map_stage *self = gw_config_alloc(config, sizeof *self);
    field_rule *fields = gw_config_alloc(config, count * sizeof *fields);
    gw_rule *rules = gw_config_alloc(config, count * sizeof *rules);
    if (!self || !fields || !rules) return NULL;
    self->base = gw_path_stage_of((gw_stage){.push = push, .close = close_map});
    self->rules = fields;
    self->mapping.rules = rules;
    self->id_rule = -1;
    for (gw_config each = gw_config_first(config); each.json; each = gw_config_next(each)) {
        if (gw_json_get(config.json, each.key) != each.json) gw_config_fail(each, "is given twice");
        if (strcmp(each.key, "*") == 0)
            self->keeps_others = gw_config_boolean(each, false);
        else if (strcmp(each.key, "$crs") == 0)
            read_systems(each, &self->mapping);
        else
            read_rule(each, self);
    }
    if (self->keeps_others && self->mapping.to.name[0])
        gw_config_fail(config, "$crs would not convert what * keeps: name each field");
    return &self->base.stage;
}
