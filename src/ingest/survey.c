#include "ingest/survey.h"

#include "base/hash.h"
#include "base/time.h"
#include "feature/antimeridian.h"
#include "feature/degrees.h"
#include "feature/value_text.h"
#include "geo/geometry.h"

#include <math.h>

static const int64_t START_OF_1969_MS = -365 * INT64_C(86400000);

typedef struct {
    gw_survey *survey;
    const gw_row *row;
    const gw_cell *cell;
    gw_column_survey *column;
    /* The longitude that showed that the row has a position, so that it is read only once. */
    const gw_cell *read_cell;
    unsigned read_class;
    double read_number;
} sighting;

static bool is_attribute(const gw_schema *schema, int index, gw_text name)
{
    return index >= 0 && gw_name_match(name, schema->attributes[index].name);
}

/* `230724` fits either half of a pattern, so the names say which it is. */
static void choose_half(const gw_survey *survey, gw_column_survey *column)
{
    const int *ranks = column->ranks;
    const bool is_date =
        survey->typed[GW_ROLE_TIME] ? ranks[GW_ROLE_TIME] : gw_name_is_date(column->name);
    const bool is_clock = survey->typed[GW_ROLE_CLOCK]
                              ? ranks[GW_ROLE_CLOCK]
                              : !is_date && gw_name_rank(column->name, GW_ROLE_TIME);
    column->half = is_clock ? GW_CLOCK_HALF : is_date ? GW_DATE_HALF : GW_NO_HALF;
}

static void start_column(const gw_survey *survey, uint32_t index, gw_column_survey *column)
{
    const gw_text name = column->name = survey->names->names[index];
    for (gw_role role = 0; role < GW_ROLE_COUNT; role++)
        column->ranks[role] = survey->typed[role] ? gw_name_match(name, survey->typed[role])
                                                  : gw_name_rank(name, role);
    column->zone = gw_name_zone(name);
    const char *id = survey->typed[GW_ROLE_ID];
    if (index == GW_OWN_ID && id && strcmp(id, "id") == 0) column->ranks[GW_ROLE_ID] = 1;

    const gw_schema *schema = survey->schema;
    for (size_t i = 0; schema && i < schema->attribute_count; i++) {
        const gw_kind kind = schema->attributes[i].kind;
        const bool is_time = gw_kind_is_time(kind);
        if (!(is_time || kind == GW_FLOAT) || !is_attribute(schema, (int)i, name)) continue;
        column->is_float |= !is_time;
        column->may_be_time |= is_time;
    }
    if (schema && !survey->typed[GW_ROLE_TIME] && is_attribute(schema, schema->time_index, name))
        column->ranks[GW_ROLE_TIME] = GW_RANK_OF_TYPE;
    if (schema && !survey->typed[GW_ROLE_GEOMETRY] &&
        is_attribute(schema, schema->geometry_index, name))
        column->ranks[GW_ROLE_GEOMETRY] = GW_RANK_OF_TYPE;
    if (survey->names->declared[index].is_position && !survey->typed[GW_ROLE_GEOMETRY])
        column->ranks[GW_ROLE_GEOMETRY] = GW_RANK_OF_TYPE + 1;
    column->may_be_time |= column->ranks[GW_ROLE_TIME] > 0;
    column->may_be_pair =
        survey->typed[GW_ROLE_GEOMETRY]
            ? column->ranks[GW_ROLE_GEOMETRY] > 0
            : gw_name_is_pair(name) || column->ranks[GW_ROLE_GEOMETRY] == GW_RANK_OF_TYPE;
    column->is_axis = column->ranks[GW_ROLE_LON] || column->ranks[GW_ROLE_LAT];
    if (survey->spelling.pattern) choose_half(survey, column);
    if (column->is_axis) column->divisor = gw_name_divisor(name);

    const unsigned given = survey->spelling.given;
    const unsigned group = given & GW_DATE_READINGS ? GW_DATE_READINGS : GW_NUMBER_READINGS;
    column->time.readings = GW_DATE_READINGS | GW_NUMBER_READINGS;
    if (given) column->time.readings &= ~group | given;
}

void gw_survey_catch_up(gw_survey *survey)
{
    for (; survey->count < survey->names->count; survey->count++)
        start_column(survey, survey->count, &survey->columns[survey->count]);
}

static void note_text(gw_example *example, const sighting *at, gw_text text)
{
    size_t size = text.size < sizeof example->text ? text.size : sizeof example->text - 1;
    while (size && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    *example = (gw_example){.input = at->survey->input, .line = at->row->line};
    memcpy(example->text, text.data, size);
}

static inline void note_first(gw_example *example, const sighting *at)
{
    if (!example->input) note_text(example, at, at->cell->text);
}

static void add_stamp(const sighting *at, const gw_stamp *stamp)
{
    gw_time_survey *time = &at->column->time;
    at->survey->last[at->cell->column].time.size = 0;
    time->count++;
    time->has_clock |= stamp->has_clock;
    time->finer |= stamp->finer;
    if (gw_stamp_lacks_zone(stamp, time->readings)) note_first(&time->zoneless, at);
    if (stamp->short_year) note_first(&time->short_year, at);
    int64_t time_ms = 0;
    const gw_stamp_result result = gw_stamp_time(stamp, time->readings, 2000, &time_ms);
    time->has_old_year |= result != GW_STAMP_UNREAL && time_ms < START_OF_1969_MS;
    if (!stamp->readings) return;
    if (result == GW_STAMP_AMBIGUOUS) note_first(&time->ambiguous, at);

    const unsigned group = stamp->has_date ? GW_DATE_READINGS : GW_NUMBER_READINGS;
    if (!(time->readings & stamp->readings)) {
        if (!(at->survey->spelling.given & group)) note_first(&time->contrary, at);
    } else if (time->readings & group & ~stamp->readings) {
        time->readings &= ~group | stamp->readings;
        if (!time->contrary.input) note_text(&time->decisive, at, at->cell->text);
    }
}

static inline void add_place(const sighting *at, bool outside)
{
    gw_place_survey *place = &at->column->place;
    place->count++;
    place->outside += outside;
    if (outside) note_first(&place->first_outside, at);
    place->inputs += place->last_input != at->survey->input;
    place->last_input = at->survey->input;
}

static inline void add_longitudes(gw_place_survey *place, double west, double east)
{
    place->has_west |= west < 0;
    if (west == GW_NO_LONGITUDE && east == GW_NO_LONGITUDE) return;
    place->near_180 |= east >= 170 && west <= 190;
    place->past_180 |= gw_is_past_180(east) && east <= 360;
}

/* There is no land so near to 0,0. */
static bool is_near_zero(double degrees)
{
    return fabs(degrees) <= 4;
}

/* For what is no plain number. Under a name such as `x`, `5N` may be anything. */
static bool read_degrees(const gw_survey *survey, const gw_cell *cell, double *degrees)
{
    const int *ranks = survey->columns[cell->column].ranks;
    const gw_role axis = ranks[GW_ROLE_LON] ? GW_ROLE_LON : GW_ROLE_LAT;
    return (survey->typed[axis] || ranks[axis] >= GW_RANK_DEGREES_WORD) &&
           gw_degrees_parse(cell->text, axis == GW_ROLE_LON, degrees);
}

static void add_nearness(gw_place_survey *place, double x, double y)
{
    const bool is_zero = x == 0 && y == 0, is_near = is_near_zero(x) && is_near_zero(y);
    place->at_zero |= is_zero;
    place->near_zero |= is_near && !is_zero;
    place->far_from_zero |= !is_near && !isnan(x);
}

/* The row's value in the likeliest column, or NaN. */
static double longitude_of(const sighting *at)
{
    const gw_cell *best = NULL;
    int best_rank = 0;
    for (size_t i = 0; i < at->row->count; i++) {
        const gw_cell *cell = &at->row->cells[i];
        const int rank = at->survey->columns[cell->column].ranks[GW_ROLE_LON];
        if (rank > best_rank && cell->kind != GW_CELL_NULL) best = cell, best_rank = rank;
    }
    if (!best) return NAN;
    double number = at->read_number;
    if (best != at->read_cell) gw_number_read(best->text, &number);
    if (isnan(number)) read_degrees(at->survey, best, &number);
    const int divisor = at->survey->columns[best->column].divisor;
    return divisor ? number / divisor : number;
}

static void add_coordinate(const sighting *at, double number)
{
    gw_place_survey *place = &at->column->place;
    const bool is_lon = at->column->ranks[GW_ROLE_LON];
    if (at->column->divisor && number != trunc(number)) at->column->divisor = 0;
    if (at->column->divisor) number /= at->column->divisor;
    if (number != 0 && fabs(number) <= (is_lon ? 360 : 90) && number != GW_NO_LONGITUDE)
        note_first(number > 0 ? &place->positive : &place->negative, at);
    if (is_lon) {
        add_place(at, number < -180 || number > 360);
        add_longitudes(place, number, number);
    } else {
        add_place(at, fabs(number) > 90 && number != GW_NO_LATITUDE);
        if (!is_near_zero(number))
            place->far_from_zero |= number != GW_NO_LATITUDE;
        else if (!place->near_zero)
            add_nearness(place, longitude_of(at), number);
    }
}

static bool starts_with(gw_text text, const char *word)
{
    const size_t size = strlen(word);
    return text.size > size && gw_text_is((gw_text){text.data, size}, word);
}

static bool looks_like_geometry(const gw_cell *cell)
{
    const gw_text text = cell->text;
    if (text.size < sizeof "POINT(1 2)" - 1) return cell->kind == GW_CELL_GEOMETRY;
    const char last = text.data[text.size - 1];
    if (last == '}') return text.data[0] == '{' && memmem(text.data, text.size, "\"coord", 6);
    if (last != ')' && !gw_text_is((gw_text){text.data + text.size - 6, 6}, " EMPTY")) return false;
    for (gw_geometry_type type = GW_POINT; type <= GW_GEOMETRYCOLLECTION; type++)
        if (starts_with(text, gw_geometry_type_name(type))) return true;
    return starts_with(text, "SRID=");
}

static void add_shape(const sighting *at, gw_geometry geometry)
{
    gw_place_survey *place = &at->column->place;
    gw_box box = {0};
    const bool has_bounds = gw_geometry_bounds(&geometry, &box);
    const bool is_nowhere = !geometry.wkb.data && geometry.point.y == GW_NO_LATITUDE;
    if (!geometry.wkb.data && !is_nowhere && !at->row->literal)
        add_nearness(place, geometry.point.x, geometry.point.y);
    if (has_bounds) add_longitudes(place, box.west, box.east);
    add_place(at, has_bounds && !is_nowhere && !gw_stated_srid(&geometry) &&
                      (gw_is_past_180(-box.west) || box.east > 360 ||
                       gw_is_past_180(2 * fmax(box.north, -box.south))));
    if (box.east - box.west > 180 && !place->long_way.input && gw_goes_long_way(&geometry))
        note_first(&place->long_way, at);
    unsigned types = 1U << gw_geometry_type_of(&geometry);
    if (types == 1U << GW_LINESTRING && box.west < 180 && gw_is_past_180(box.east))
        types |= place->outside ? 0 : 1U << GW_MULTILINESTRING; /* It is cut in two. */
    at->survey->changed |= (types & ~place->types) != 0;
    place->types |= types;
}

static void add_geometry(const sighting *at)
{
    gw_survey *survey = at->survey;
    gw_place_survey *place = &at->column->place;
    gw_geometry geometry;
    const gw_value text = {GW_STRING, .text = at->cell->text};
    const gw_status status =
        at->cell->kind == GW_CELL_GEOMETRY
            ? gw_json_as_geometry(at->cell->json, survey->arena, &geometry, NULL)
            : gw_value_as_geometry(&text, survey->arena, &geometry, NULL);
    survey->lacks_memory |= status == GW_ERR_NOMEM;
    if (status != GW_OK) {
        place->has_other_text = true;
        return;
    }
    if (at->cell->kind != GW_CELL_GEOMETRY && !at->column->ranks[GW_ROLE_GEOMETRY]) {
        gw_buffer_clear(&survey->scratch);
        gw_buffer_add_wkt(&survey->scratch, &geometry);
        place->has_other_text |= !gw_text_equals(gw_buffer_text(&survey->scratch), at->cell->text);
    }
    add_shape(at, geometry);
}

static bool is_nonfinite(gw_text text)
{
    return gw_text_equals(text, gw_text_of("NaN")) ||
           gw_text_equals(text, gw_text_of("Infinity")) ||
           gw_text_equals(text, gw_text_of("-Infinity"));
}

static bool is_time_as_in_results(gw_text text)
{
    int64_t time_ms;
    char again[GW_TIME_TEXT_SIZE];
    return gw_time_parse_iso(text, &time_ms) &&
           gw_text_equals(text, gw_text_of(gw_time_format(time_ms, again)));
}

static unsigned item_class(const gw_json *item)
{
    switch (item->kind) {
    case GW_JSON_NULL: return 0;
    case GW_JSON_FALSE:
    case GW_JSON_TRUE: return GW_IS_BOOLEAN;
    case GW_JSON_NUMBER:
        return gw_number_class(item->text) ? gw_number_class(item->text) : GW_IS_LIST;
    case GW_JSON_STRING:
        if (is_nonfinite(item->text)) return GW_IS_NONFINITE;
        return is_time_as_in_results(item->text) ? GW_IS_TIME : GW_IS_TEXT;
    default: return GW_IS_LIST; /* No list can hold it. */
    }
}

static unsigned nested_class(const sighting *at, const gw_json *json)
{
    for (const gw_json *item = json->first; item; item = item->next)
        at->column->items_seen |= item_class(item);
    return json->kind == GW_JSON_ARRAY ? GW_IS_LIST : GW_IS_MAP;
}

/* CSV results hold lists and maps as JSON, with no spaces. */
static unsigned quoted_class(const sighting *at)
{
    const gw_text text = at->cell->text;
    gw_buffer *again = &at->survey->scratch;
    gw_json *json;
    if (text.size == 0 || (text.data[0] != '[' && text.data[0] != '{') ||
        gw_json_parse(text, at->survey->arena, &json, NULL) != GW_OK)
        return GW_IS_TEXT;
    gw_buffer_clear(again);
    gw_json_add(again, json);
    return gw_text_equals(gw_buffer_text(again), text) ? nested_class(at, json) : GW_IS_TEXT;
}

/* For what is no number. */
static unsigned other_class(const sighting *at)
{
    const gw_cell *cell = at->cell;
    const gw_text text = cell->text;
    const bool literal = at->row->literal, is_string = cell->kind == GW_CELL_STRING;
    if (cell->kind == GW_CELL_NESTED) return nested_class(at, cell->json);
    gw_stamp stamp;
    const bool may_be_time = !literal || !is_string || (cell->json && is_time_as_in_results(text));
    if (!at->column->may_be_time && may_be_time && gw_stamp_parse(text, NULL, &stamp)) {
        add_stamp(at, &stamp);
        return GW_IS_TIME;
    }
    /* Hashes are hexadecimal too, so for WKB the column's name must say so. */
    if (looks_like_geometry(cell) || (at->column->ranks[GW_ROLE_GEOMETRY] &&
                                      !(literal && is_string) && gw_hex_wkb_of(text).size)) {
        add_geometry(at);
        return GW_IS_GEOMETRY;
    }
    if (literal && !cell->json && text.size &&
        (is_string || text.data[0] == '[' || text.data[0] == '{'))
        return quoted_class(at);
    if (literal && !is_string && gw_uuid_parse(text, (uint8_t[16]){0})) return GW_IS_UUID;
    if (is_nonfinite(text)) return GW_IS_NONFINITE;
    if (!is_string && (gw_text_is(text, "true") || gw_text_is(text, "false"))) return GW_IS_BOOLEAN;
    if (!(literal && is_string) && (text.size == 0 || gw_text_says_missing(text)))
        return GW_IS_MISSING;
    if (!gw_clock_parse(text, &stamp)) return GW_IS_TEXT;
    if (!stamp.has_zone) note_first(&at->column->time.zoneless, at);
    return GW_IS_CLOCK;
}

static void add_comma(const sighting *at)
{
    gw_column_survey *column = at->column;
    const char separator = at->survey->separator;
    if (!column->proves_comma && (separator == ';' || separator == '\t') &&
        !(column->seen & (GW_IS_WHOLE | GW_IS_REAL)) && !gw_comma_may_group(at->cell->text))
        column->proves_comma = at->survey->changed = true;
}

static unsigned half_class(const sighting *at)
{
    const bool is_clock = at->column->half == GW_CLOCK_HALF;
    gw_stamp stamp;
    if (!gw_half_parse(at->cell->text, at->survey->spelling.pattern, is_clock, &stamp)) return 0;
    if (!is_clock) add_stamp(at, &stamp);
    if (is_clock && !stamp.has_zone) note_first(&at->column->time.zoneless, at);
    return is_clock ? GW_IS_CLOCK : GW_IS_TIME;
}

/* For what may be more than a number. */
static unsigned uncertain_class(const sighting *at, unsigned number)
{
    const gw_cell *cell = at->cell;
    gw_column_survey *column = at->column;
    if (column->is_float && !column->outgrows_float && !gw_fits_float(cell->text))
        column->outgrows_float = at->survey->changed = true;
    gw_stamp stamp;
    const bool quoted_by_us = at->row->literal && cell->kind == GW_CELL_STRING && !cell->json &&
                              !at->survey->typed[GW_ROLE_TIME] && !at->survey->schema;
    const unsigned half = column->half ? half_class(at) : 0;
    if (half) return half;
    if (column->may_be_time && !quoted_by_us &&
        gw_stamp_read(cell->text, &at->survey->spelling, &stamp)) {
        add_stamp(at, &stamp);
        if (stamp.has_date && stamp.has_clock) column->half = GW_NO_HALF;
        if (!number && !stamp.number.size) return GW_IS_TIME;
    }
    return number ? number : other_class(at);
}

static inline unsigned cell_class(const sighting *at)
{
    const gw_cell *cell = at->cell;
    gw_column_survey *column = at->column;
    const bool is_plain = cell->kind == GW_CELL_PLAIN;
    gw_last_time *last = &at->survey->last[cell->column].time;
    unsigned *last_class = &at->survey->last[cell->column].class, number = 0;
    if (column->is_axis) {
        double real = at->read_number;
        number = cell == at->read_cell ? at->read_class : gw_number_read(cell->text, &real);
        if (isnan(real) && read_degrees(at->survey, cell, &real)) column->place.is_spelt = true;
        if (!isnan(real)) add_coordinate(at, real);
        if (!is_plain) number = 0;
    } else if (is_plain) {
        if (gw_last_time_is(last, cell->text)) {
            column->time.count++;
            return *last_class;
        }
        number = gw_number_class(cell->text);
    }
    if (number && !(column->is_float | column->may_be_time | column->half)) return number;
    const uint64_t times = column->time.count;
    const unsigned class = uncertain_class(at, number);
    if (is_plain && column->time.count > times && (number || class == GW_IS_TIME)) {
        gw_last_time_set(last, cell->text);
        *last_class = class;
    }
    return class;
}

static bool is_pair(const gw_cell *cell)
{
    double pair[2];
    return gw_pair_parse(cell->text, pair, &(gw_axis_order){0});
}

static bool may_have_position(sighting *at)
{
    const gw_cell *cells = at->row->cells, *end = cells + at->row->count;
    const gw_column_survey *columns = at->survey->columns;
    for (const gw_cell *cell = cells; cell < end; cell++) {
        if (cell->kind == GW_CELL_NULL || !columns[cell->column].ranks[GW_ROLE_LON]) continue;
        at->read_cell = cell;
        at->read_class = gw_number_read(cell->text, &at->read_number);
        if (!isnan(at->read_number) || read_degrees(at->survey, cell, &(double){0})) return true;
    }
    for (const gw_cell *cell = cells; cell < end; cell++) {
        const gw_column_survey *column = &columns[cell->column];
        if (cell->kind == GW_CELL_NULL) continue;
        if (column->may_be_pair && is_pair(cell)) return true;
        if (!column->ranks[GW_ROLE_LON] &&
            (column->ranks[GW_ROLE_GEOMETRY] || looks_like_geometry(cell)))
            return true;
    }
    return false;
}

static bool fits_integer(gw_text text)
{
    double real;
    return gw_coordinate_parse(text, &real) && real == trunc(real) && fabs(real) <= INT32_MAX;
}

static void count_text(gw_column_survey *column)
{
    column->is_text = ++column->texts >= GW_ENOUGH_TEXTS && !column->may_be_time &&
                      !column->is_axis && !column->ranks[GW_ROLE_GEOMETRY] && !column->place.count;
}

static void add_pair(const sighting *at)
{
    double pair[2];
    gw_axis_order order;
    /* A row that has a longitude of its own needs none. */
    if (at->read_cell && !isnan(at->read_number) && !at->survey->typed[GW_ROLE_GEOMETRY]) return;
    if (!gw_pair_parse(at->cell->text, pair, &order)) return;
    const bool is_wide[2] = {fabs(pair[0]) > 90, fabs(pair[1]) > 90};
    if (!order && is_wide[0] != is_wide[1] && fabs(pair[is_wide[1]]) <= 360)
        order = is_wide[0] ? GW_LON_LAT : GW_LAT_LON;
    at->column->pairs[order]++;
    add_nearness(&at->column->place, pair[0], pair[1]);
}

static void add_zone(const sighting *at)
{
    const gw_text text = at->cell->text;
    int offset_ms;
    if (at->column->time.other_zone.input || !text.size || gw_text_says_missing(text) ||
        gw_text_is(text, "0") || gw_text_is(text, "Etc/UTC") ||
        (gw_zone_parse(text, &offset_ms) && !offset_ms))
        return;
    note_first(&at->column->time.other_zone, at);
}

static inline __attribute__((always_inline)) void add_cell(const sighting *at)
{
    gw_column_survey *column = at->column;
    column->filled++;
    if (column->ranks[GW_ROLE_ZONE]) add_zone(at);
    if (column->may_be_pair) add_pair(at);
    if (column->is_text) return;
    const unsigned items_before = column->items_seen, class = cell_class(at);
    if (class == GW_IS_TEXT) count_text(column);
    if (class == GW_IS_COMMA) add_comma(at);
    if (class == GW_IS_MISSING) column->blanks++;
    if ((class & (GW_IS_REAL | GW_IS_COMMA)) && !column->outgrows_integer &&
        !fits_integer(at->cell->text))
        column->outgrows_integer = at->survey->changed = true;
    if ((column->seen & class) && column->items_seen == items_before) return;
    note_first(&column->first, at);
    if (class == GW_IS_TEXT) column->first_text.input = NULL; /* A comma may prove decimal. */
    if (class == GW_IS_TEXT || class == GW_IS_COMMA) note_first(&column->first_text, at);
    column->seen |= class;
    at->survey->changed = true;
}

static void add_sample(gw_survey *survey, uint64_t row, uint32_t column, const void *data,
                       size_t size)
{
    if (row < GW_SAMPLE_ROWS && column < GW_SAMPLE_COLUMNS)
        survey->samples[column][row] = (uint32_t)gw_hash(data, size, 0) | 1;
}

/* What has no text is taken to differ from row to row. */
static void sample_row(gw_survey *survey, const gw_row *row)
{
    for (const gw_cell *cell = row->cells; cell < row->cells + row->count; cell++)
        if (cell->kind > GW_CELL_STRING)
            add_sample(survey, survey->rows - 1, cell->column, &survey->rows, sizeof survey->rows);
        else if (cell->kind != GW_CELL_NULL)
            add_sample(survey, survey->rows - 1, cell->column, cell->text.data, cell->text.size);
}

static void sample_value(gw_survey *survey, uint64_t row, uint32_t column, const gw_value *value)
{
    gw_buffer_clear(&survey->scratch);
    gw_buffer_add_value(&survey->scratch, value);
    const gw_text text = gw_buffer_text(&survey->scratch);
    add_sample(survey, row, column, text.data, text.size);
}

gw_status gw_survey_row(gw_survey *survey, const char *input, const gw_row *row, gw_error *err)
{
    survey->rows++;
    gw_survey_catch_up(survey);
    sighting at = {.survey = survey, .row = row};
    if (row->fault || !(row->literal || survey->placeless || may_have_position(&at))) return GW_OK;
    if (survey->rows <= GW_SAMPLE_ROWS) sample_row(survey, row);
    survey->counted++;
    survey->literal += row->literal;
    survey->inputs += survey->input != input;
    survey->input = input;
    gw_arena_reset(survey->arena);
    for (const gw_cell *cell = row->cells, *end = cell + row->count; cell < end; cell++) {
        gw_column_survey *column = &survey->columns[cell->column];
        column->listed = true;
        if (cell->kind == GW_CELL_NULL) continue;
        at.cell = cell, at.column = column;
        add_cell(&at);
    }
    return survey->lacks_memory ? gw_fail_memory(err) : gw_buffer_status(&survey->scratch, err);
}

void gw_survey_units(gw_survey *survey, const gw_row *row)
{
    gw_survey_catch_up(survey);
    for (const gw_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        if (cell->kind == GW_CELL_NULL) continue;
        gw_column_survey *column = &survey->columns[cell->column];
        const gw_stated_zone unit = gw_name_zone(cell->text), before = column->zone;
        if (!unit.kind || (!column->unit_zones && before.kind == GW_STATED_ZONE_FIXED)) continue;
        if (!column->unit_zones) column->zone = unit;
        column->unit_zones +=
            unit.kind == column->zone.kind && unit.local.offset_ms == column->zone.local.offset_ms;
    }
}

gw_status gw_survey_value(gw_survey *survey, const char *input, uint64_t line, uint32_t column,
                          const gw_value *value, gw_error *err)
{
    gw_cell cell = {.text = gw_text_of(""), .column = column, .kind = GW_CELL_PLAIN};
    const sighting at = {survey, &(gw_row){.line = line}, &cell,
                         .column = &survey->columns[column]};
    const bool is_number = gw_kind_is_number(value->kind);
    survey->input = input;
    gw_arena_reset(survey->arena);
    if (line < GW_SAMPLE_ROWS) sample_value(survey, line, column, value);
    if (survey->scratch.failed) return gw_fail_memory(err);
    if (value->kind == GW_STRING ||
        (is_number && (at.column->may_be_time || at.column->ranks[GW_ROLE_ZONE]))) {
        gw_value text = *value;
        const gw_status status = gw_value_cast(&text, GW_STRING, survey->arena, err);
        cell.text = text.text;
        if (status == GW_OK) add_cell(&at);
        return status;
    }
    at.column->filled++;
    double number;
    if (is_number && at.column->is_axis && gw_value_as_real(value, &number, NULL) == GW_OK)
        add_coordinate(&at, number);
    if (value->kind != GW_GEOMETRY) return GW_OK;
    at.column->seen |= GW_IS_GEOMETRY;
    add_shape(&at, value->geometry);
    return GW_OK;
}
