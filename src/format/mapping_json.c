/* Writes a mapping as pipeline/stage_map.c reads it. */
#include "format/mapping.h"

#include "feature/value_text.h"

#include <stdio.h>
#include <stdlib.h>

static void add_key(gw_buffer *json, const char *key)
{
    const bool is_first = json->size && json->data[json->size - 1] == '{';
    gw_buffer_printf(json, "%s\"%s\": ", is_first ? "" : ", ", key);
}

/* Adds nothing for NULL. */
static void add_text(gw_buffer *json, const char *key, const char *text)
{
    if (!text) return;
    add_key(json, key);
    gw_json_add_string(json, gw_text_of(text));
}

static void add_flag(gw_buffer *json, const char *key, bool is_set)
{
    if (is_set) add_key(json, key), gw_buffer_add_string(json, "true");
}

static void add_times(gw_buffer *json, const gw_rule *rule)
{
    const gw_spelling *spelling = &rule->spelling;
    const gw_time_spelling *time = &spelling->time;
    add_text(json, "time_format",
             time->pattern || !time->given ? time->pattern : gw_reading_name(time->given));
    const unsigned narrowed = (spelling->ruled_out & GW_DATE_READINGS ? GW_DATE_READINGS : 0) |
                              (spelling->ruled_out & GW_NUMBER_READINGS ? GW_NUMBER_READINGS : 0);
    const unsigned only = narrowed & ~spelling->ruled_out;
    if (only) add_key(json, "only");
    for (unsigned left = only; left; left &= left - 1)
        gw_buffer_printf(json, "%s\"%s\"%s", left == only ? "[" : "", gw_reading_name(left),
                         left & (left - 1) ? ", " : "]");
    if (spelling->first_year)
        add_key(json, "first_year"), gw_buffer_printf(json, "%d", spelling->first_year);
    char offset[24], span[GW_TIME_TEXT_SIZE];
    if (rule->max_ahead_ms)
        add_text(json, "max_ahead", gw_duration_format(rule->max_ahead_ms, span));
    const int minutes = abs(rule->zone.offset_ms) / 60000;
    snprintf(offset, sizeof offset, "%c%02d:%02d", rule->zone.offset_ms < 0 ? '-' : '+',
             minutes / 60, minutes % 60);
    add_text(json, "time_zone", rule->needs_zone ? "required" : minutes ? offset : rule->zone.name);
}

/* A sink makes the other kinds, of what they are given. */
static const char *name_of_kind(gw_kind kind)
{
    if (kind == GW_FLOAT || kind == GW_TIMESTAMP) kind = kind == GW_FLOAT ? GW_DOUBLE : GW_DATE;
    return (kind > GW_STRING && kind <= GW_DATE) || kind == GW_GEOMETRY ? gw_kind_name(kind) : NULL;
}

static void add_rule(gw_buffer *json, const gw_rule *rule)
{
    static const char *const SIGNS[] = {"negative", NULL, "positive"};
    static const char *const LONGITUDES[] = {NULL, "signed", "to-360"};
    const bool is_point = rule->paths[GW_FROM_Y];
    const char *as = is_point ? NULL : name_of_kind(rule->as.kind);
    if (!as && !is_point && !rule->numbers_rows && rule->paths[GW_FROM]) {
        gw_json_add_string(json, gw_text_of(rule->paths[GW_FROM]));
        return;
    }
    gw_buffer_add_char(json, '{');
    for (int i = 0; i < GW_RULE_INPUTS; i++)
        add_text(json, is_point && !i ? "x" : gw_rule_keys[i], rule->paths[i]);
    if (rule->otherwise.kind) add_key(json, "value"), gw_json_add_value(json, &rule->otherwise);
    add_text(json, "as", as);
    add_flag(json, "event_time", rule->is_event_time);
    add_times(json, rule);
    add_flag(json, "decimal_comma", rule->spelling.decimal_comma);
    if (rule->divisor) add_key(json, "divide_by"), gw_buffer_printf(json, "%d", rule->divisor);
    add_text(json, "axis_order", gw_axis_order_name(rule->axis_order));
    add_text(json, "west", SIGNS[rule->signs[GW_FROM] + 1]);
    add_text(json, "south", SIGNS[rule->signs[GW_FROM_Y] + 1]);
    add_text(json, "longitudes", LONGITUDES[rule->longitudes]);
    add_flag(json, "ais", rule->is_ais);
    add_flag(json, "null_island", rule->null_island);
    add_flag(json, "number_rows", rule->numbers_rows);
    add_flag(json, "required", rule->on_null == GW_NULL_REJECTS && !rule->is_id);
    add_flag(json, "skip", rule->on_null == GW_NULL_SKIPS);
    add_flag(json, "except_in_results", rule->spares_literal);
    gw_buffer_add_char(json, '}');
}

void gw_json_add_mapping(gw_buffer *json, const gw_mapping *mapping)
{
    gw_buffer_add_string(json, "{\n    \"$crs\": {");
    if (mapping->from.name[0])
        add_text(json, "from", mapping->from.name);
    else
        add_text(json, "default", mapping->otherwise.name);
    add_text(json, "to", mapping->to.name);
    gw_buffer_add_char(json, '}');
    for (const gw_rule *rule = mapping->rules; rule < mapping->rules + mapping->count; rule++) {
        gw_json_add_after(json, ",\n    ", rule->as.name);
        gw_buffer_add_string(json, ": ");
        add_rule(json, rule);
    }
    gw_buffer_add_string(json, "\n  }");
}
