#include "format/mapping.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/time.h"
#include "base/time_zone.h"
#include "feature/antimeridian.h"
#include "feature/numbers.h"
#include "geo/geometry.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const char *const gw_rule_keys[] = {"from",        "y",       "east_west",     "north_south",
                                    "time_of_day", "century", "time_zone_from"};

int gw_leading_year(gw_text text)
{
    int64_t year;
    const bool found = text.size >= 4 && gw_integer_parse((gw_text){text.data, 4}, &year);
    return found && year >= 1000 && year < 2200 ? (int)year : 0;
}

bool gw_local_zone_parse(const char *text, gw_local_zone *zone)
{
    *zone = (gw_local_zone){0};
    if (gw_zone_parse(gw_text_of(text), &zone->offset_ms)) return true;
    *zone = (gw_local_zone){.name = text};
    return gw_time_zone_exists(text);
}

/* Makes a time of what a clock showed. */
static gw_status take_zone(gw_mapping *mapping, const gw_rule *rule, const gw_value *value,
                           int64_t *time_ms, gw_error *err)
{
    gw_local_zone zone = rule->zone;
    const gw_value *own = rule->inputs[GW_FROM_ZONE];
    if (own && !gw_value_is_blank(own)) {
        const gw_text text = gw_text_trim(own->kind == GW_STRING ? own->text : gw_text_of(""));
        const char *name = gw_arena_copy(mapping->arena, text.data, text.size);
        if (!name) return gw_fail_memory(err);
        if (!gw_local_zone_parse(name, &zone))
            return gw_value_refuse(own, "is not a time zone, as -05:00 or America/New_York is",
                                   err);
    } else if (rule->needs_zone) {
        return gw_value_refuse(value, "is ambiguous without a time zone", err);
    }
    *time_ms -= zone.offset_ms;
    if (zone.name) {
        gw_instants at;
        if (!gw_time_zone_instants(zone.name, *time_ms, &at))
            return gw_fail(err, GW_ERR_IO, "cannot read the time zone %s", zone.name);
        const int64_t last_ms = mapping->last_event_ms;
        *time_ms = llabs(at.second_ms - last_ms) <= llabs(at.first_ms - last_ms) ? at.second_ms
                                                                                 : at.first_ms;
        mapping->met_clock_change |= at.was_skipped || at.first_ms != at.second_ms;
    }
    return *time_ms >= GW_TIME_MIN && *time_ms <= GW_TIME_MAX
               ? GW_OK
               : gw_value_refuse(value, "is out of range in UTC", err);
}

static bool is_spared(const gw_mapping *mapping, const gw_rule *rule)
{
    return rule->spares_literal && mapping->row && mapping->row->literal;
}

/* Such a fix would pass for the present one until its time came. */
static gw_status check_not_ahead(gw_mapping *mapping, const gw_rule *rule, const gw_value *value,
                                 gw_error *err)
{
    const int64_t due_ms = rule->result->time_ms - rule->max_ahead_ms;
    if (due_ms > mapping->now_ms) mapping->now_ms = gw_now_ms();
    if (due_ms <= mapping->now_ms || is_spared(mapping, rule)) return GW_OK;
    char span[GW_TIME_TEXT_SIZE], complaint[GW_TIME_TEXT_SIZE + 32];
    snprintf(complaint, sizeof complaint, "is more than %s ahead",
             gw_duration_format(rule->max_ahead_ms, span));
    mapping->was_ahead = true;
    return gw_value_refuse(value, complaint, err);
}

static gw_status read_time(gw_mapping *mapping, gw_rule *rule, const gw_value *value, gw_error *err)
{
    const gw_value *clock = rule->inputs[GW_FROM_CLOCK], *century = rule->inputs[GW_FROM_CENTURY];
    const bool may_repeat =
        value->kind == GW_STRING && !clock && !century && !rule->inputs[GW_FROM_ZONE];
    gw_value *time = rule->result;
    time->kind = rule->as.kind;
    if (may_repeat && gw_last_time_is(&rule->last_time, value->text)) {
        time->time_ms = rule->last_time_ms;
        return GW_OK;
    }
    gw_spelling spelling = rule->spelling;
    gw_value near = century ? *century : (gw_value){0};
    gw_status status = gw_value_cast(&near, GW_STRING, mapping->arena, err);
    if (near.kind == GW_STRING && gw_leading_year(near.text))
        spelling.first_year = gw_leading_year(near.text) - 50;
    bool has_zone = true;
    if (status == GW_OK)
        status = gw_value_read_time(value, clock, &spelling, &time->time_ms, &has_zone, err);
    if (status == GW_OK && !has_zone) status = take_zone(mapping, rule, value, &time->time_ms, err);
    if (status == GW_OK && rule->max_ahead_ms) status = check_not_ahead(mapping, rule, value, err);
    if (status == GW_OK && rule->is_event_time) mapping->last_event_ms = time->time_ms;
    if (status == GW_OK && may_repeat) {
        gw_last_time_set(&rule->last_time, value->text);
        rule->last_time_ms = time->time_ms;
    }
    /* With `NA` for its event time, a feature would be dated now, and hide its true reports. */
    if (status != GW_ERR_INVALID || !gw_value_is_blank(value) ||
        (rule->is_event_time && value->kind == GW_STRING && gw_text_trim(value->text).size))
        return status;
    time->kind = GW_NULL;
    return GW_OK;
}

/* NaN if it is blank. */
static inline gw_status read_coordinate(const gw_rule *rule, gw_rule_input axis, const gw_crs *crs,
                                        double *number, gw_error *err)
{
    const gw_value *value = rule->inputs[axis];
    if (value->kind == GW_STRING && gw_real_parse(value->text, number)) return GW_OK;
    *number = value->kind == GW_DOUBLE ? value->real : NAN;
    if (value->kind == GW_DOUBLE || gw_value_is_blank(value)) return GW_OK;
    if (value->kind != GW_STRING) return gw_value_as_real(value, number, err);
    const gw_text text = gw_text_trim(value->text);
    if (!gw_coordinate_parse(text, number))
        return (!crs || crs->geographic) && gw_degrees_parse(text, axis == GW_FROM, number)
                   ? GW_OK
                   : gw_fail(err, GW_ERR_INVALID, "'%.*s' in '%s' is not a number", GW_QUOTED(text),
                             rule->paths[axis]);
    /* No longitude or latitude has thousands. */
    if (!rule->spelling.decimal_comma && !(crs && crs->geographic) && text.size > 4 &&
        text.data[text.size - 4] == ',')
        return gw_fail(err, GW_ERR_INVALID, "the comma in '%.*s' may mark thousands or decimals",
                       GW_QUOTED(text));
    return GW_OK;
}

static void take_hemisphere(const gw_value *value, const char *negative, double *degrees)
{
    if (value && value->kind == GW_STRING && *degrees > 0 &&
        gw_text_is(gw_text_trim(value->text), negative))
        *degrees = -*degrees;
}

static gw_status read_point(const gw_rule *rule, const gw_crs *crs, gw_error *err)
{
    gw_point point;
    gw_status status = read_coordinate(rule, GW_FROM, crs, &point.x, err);
    if (status == GW_OK) status = read_coordinate(rule, GW_FROM_Y, crs, &point.y, err);
    if (status != GW_OK) return status;
    if (rule->divisor) point.x /= rule->divisor, point.y /= rule->divisor;
    take_hemisphere(rule->inputs[GW_FROM_EAST_WEST], "W", &point.x);
    take_hemisphere(rule->inputs[GW_FROM_NORTH_SOUTH], "S", &point.y);
    rule->result->kind = isnan(point.x) || isnan(point.y) ? GW_NULL : GW_GEOMETRY;
    rule->result->geometry = (gw_geometry){.point = point};
    if (isnan(point.x) == isnan(point.y) || rule->on_null == GW_NULL_SKIPS) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s is missing", rule->paths[isnan(point.y) != 0]);
}

static gw_status read_pair(const gw_rule *rule, const gw_value *value, gw_error *err)
{
    double pair[2];
    gw_axis_order order;
    *rule->result = (gw_value){0};
    if (gw_value_is_blank(value)) return GW_OK;
    if (value->kind != GW_STRING || !gw_pair_parse(value->text, pair, &order))
        return gw_value_refuse(value, "is not two coordinates", err);
    const bool lat_first = (order ? order : rule->axis_order) == GW_LAT_LON;
    *rule->result = (gw_value){GW_GEOMETRY, .geometry.point = {pair[lat_first], pair[!lat_first]}};
    return GW_OK;
}

static gw_status take_signs(const gw_rule *rule, gw_point *point, gw_error *err)
{
    for (gw_rule_input axis = GW_FROM; axis <= GW_FROM_Y; axis++) {
        double *degrees = axis == GW_FROM ? &point->x : &point->y;
        if (*degrees * rule->signs[axis] < 0)
            return gw_fail(err, GW_ERR_INVALID, "the sign of %g is unlike the others in '%s'",
                           *degrees, rule->paths[axis]);
        if (rule->signs[axis] && *degrees > 0) *degrees = -*degrees;
    }
    if (rule->signs[GW_FROM] > 0 && point->x < -180 && point->x >= -360) point->x += 360;
    return GW_OK;
}

/* It may prove to be no position. */
static gw_status read_degrees(gw_mapping *mapping, const gw_rule *rule, gw_error *err)
{
    gw_geometry *geometry = &rule->result->geometry;
    const bool to_360 = rule->longitudes == GW_LONGITUDES_TO_360;
    if (rule->is_ais && !geometry->wkb.data &&
        (geometry->point.y == GW_NO_LATITUDE ||
         (geometry->point.x == GW_NO_LONGITUDE && !to_360))) {
        rule->result->kind = GW_NULL;
        return GW_OK;
    }
    if (rule->null_island && !geometry->wkb.data && geometry->point.x == 0 &&
        geometry->point.y == 0 && !is_spared(mapping, rule)) {
        mapping->zeros++;
        rule->result->kind = GW_NULL;
        return GW_OK;
    }
    gw_status status = GW_OK;
    if (rule->signs[GW_FROM] | rule->signs[GW_FROM_Y])
        status = take_signs(rule, &geometry->point, err);
    if (status != GW_OK || !rule->longitudes || !gw_reaches_past_180(geometry)) return status;
    if (!to_360) return gw_geometry_check(geometry, &(gw_crs){.geographic = true}, err);
    status = gw_wrap_longitudes(geometry, mapping->arena, err);
    mapping->wrapped += status == GW_OK;
    return status;
}

static gw_status place(gw_mapping *mapping, const gw_rule *rule, const gw_crs *crs, gw_error *err)
{
    gw_geometry *geometry = &rule->result->geometry;
    const bool moves = mapping->to.name[0];
    const gw_crs *own = crs;
    gw_status status = moves && geometry->wkb.data
                           ? gw_geometry_take_crs(geometry, mapping->arena, &own, err)
                           : GW_OK;
    if (!mapping->from.name[0]) crs = own;
    if (status == GW_OK && (!crs || crs->geographic)) status = read_degrees(mapping, rule, err);
    if (status != GW_OK || !moves || !rule->result->kind) return status;
    status = gw_geometry_place(geometry, crs, &mapping->to, mapping->arena, err);
    return status == GW_OK ? gw_geometry_check(geometry, &mapping->to, err) : status;
}

/* The row's number and a hash of what it holds: loading a file again replaces its features, and
 * loading another never does. */
static gw_status number_row(const gw_mapping *mapping, const gw_rule *rule, gw_error *err)
{
    const gw_row *row = mapping->row;
    uint64_t hash = 0;
    for (size_t i = 0; i < row->count; i++) /* A sum, which the order of columns does not change. */
        if (row->cells[i].text.size)
            hash += gw_hash(row->cells[i].text.data, row->cells[i].text.size, 0);
    const gw_value *position = rule > mapping->rules ? mapping->rules->result : NULL;
    if (position && position->kind == GW_GEOMETRY) {
        const gw_geometry *geometry = &position->geometry;
        hash = geometry->wkb.data ? gw_hash(geometry->wkb.data, geometry->wkb.size, hash)
                                  : gw_hash(&geometry->point, sizeof geometry->point, hash);
    }
    char id[40];
    snprintf(id, sizeof id, "%" PRIu64 "-%010" PRIx64, row->number, hash >> 24);
    *rule->result = gw_string_value(gw_arena_string(mapping->arena, id));
    return rule->result->kind ? GW_OK : gw_fail_memory(err);
}

static gw_status make_id(const gw_mapping *mapping, const gw_rule *rule, gw_error *err)
{
    gw_value *id = rule->result;
    if (id->kind == GW_NULL)
        return rule->numbers_rows && mapping->row ? number_row(mapping, rule, err) : GW_OK;
    const gw_text text = id->kind == GW_STRING ? id->text : (gw_text){0};
    if (text.size > 3 && gw_is_digit(text.data[0]) && memchr(text.data, '+', text.size) &&
        memmem(text.data, text.size, "E+", 2) && !rule->is_own_id &&
        gw_coordinate_parse(text, &(double){0}))
        return gw_fail(err, GW_ERR_INVALID,
                       "a spreadsheet has rounded '%.*s', so it may stand for several ids",
                       GW_QUOTED(text));
    gw_text spelt = text;
    const gw_status status = text.size ? GW_OK : gw_value_as_id(id, mapping->arena, &spelt, err);
    if (status != GW_OK) return status;
    id->kind = GW_STRING;
    id->text = spelt;
    if (spelt.size <= GW_MAX_ID_SIZE && !memchr(spelt.data, 0, spelt.size)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "an id must be text of 1 to %d bytes, with no NUL",
                   GW_MAX_ID_SIZE);
}

static inline gw_status read_value(gw_mapping *mapping, gw_rule *rule, const gw_value *value,
                                   gw_error *err)
{
    const gw_kind kind = rule->as.kind;
    if (value->kind == GW_NULL || kind == GW_NULL) {
        *rule->result = *value;
    } else if (gw_kind_is_time(kind)) {
        return read_time(mapping, rule, value, err);
    } else if (rule->axis_order) {
        return read_pair(rule, value, err);
    } else {
        return gw_value_read(value, &rule->as, &rule->spelling, mapping->arena, rule->result, err);
    }
    return GW_OK;
}

/* Most rules only pass a value on. */
static inline bool copy_plain(const gw_rule *rule, const gw_value *value)
{
    if (value->kind == GW_NULL || value->kind >= GW_LIST ||
        (rule->as.kind && rule->as.kind != value->kind) || rule->inputs[GW_FROM_CLOCK] ||
        rule->max_ahead_ms)
        return false;
    rule->result->kind = value->kind;
    rule->result->text = value->text; /* No scalar is larger. */
    return true;
}

static bool is_nothing(const gw_rule *rule)
{
    const gw_value *value = rule->result;
    if (value->kind != GW_GEOMETRY) return value->kind == GW_NULL;
    return rule->on_null == GW_NULL_SKIPS && value->geometry.wkb.data &&
           !gw_geometry_bounds(&value->geometry, &(gw_box){0});
}

gw_status gw_mapping_apply(gw_mapping *mapping, size_t first, size_t end, const gw_rule **stopper,
                           gw_error *err)
{
    const gw_crs *crs = mapping->from.name[0]        ? &mapping->from
                        : mapping->stated            ? mapping->stated
                        : mapping->otherwise.name[0] ? &mapping->otherwise
                                                     : NULL;
    for (gw_rule *rule = mapping->rules + first; rule < mapping->rules + end; rule++) {
        const gw_value *from = rule->inputs[GW_FROM] ? rule->inputs[GW_FROM] : &rule->otherwise;
        const bool is_point = rule->inputs[GW_FROM] && rule->inputs[GW_FROM_Y];
        if (!is_point && !rule->is_id && copy_plain(rule, from)) continue;
        gw_status status =
            is_point ? read_point(rule, crs, err) : read_value(mapping, rule, from, err);
        if (status == GW_OK && rule->otherwise.kind && !rule->result->kind)
            status = read_value(mapping, rule, &rule->otherwise, err);
        if (status == GW_OK && rule->result->kind == GW_GEOMETRY)
            status = place(mapping, rule, crs, err);
        if (status == GW_OK && rule->is_id) status = make_id(mapping, rule, err);
        if (status == GW_OK && (!rule->on_null || !is_nothing(rule) || is_spared(mapping, rule)))
            continue;
        *stopper = rule;
        if (status != GW_OK || rule->on_null == GW_NULL_SKIPS) return status;
        return gw_fail(err, GW_ERR_INVALID, "%s is missing",
                       rule->paths[GW_FROM] ? rule->paths[GW_FROM] : "the value");
    }
    *stopper = NULL;
    return GW_OK;
}
