#include "feature/convert.h"

#include "base/arena.h"
#include "base/number.h"
#include "base/text.h"
#include "base/time.h"
#include "feature/numbers.h"
#include "feature/value_text.h"

#include <math.h>

enum { DAY_MS = 86400000 };

static const gw_spelling UNSTATED;

gw_status gw_value_refuse(const gw_value *value, const char *complaint, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    if (value->kind == GW_NULL) gw_buffer_add_string(&text, "null");
    if (err) gw_buffer_add_value(&text, value);
    return gw_fail(err, GW_ERR_INVALID, "'%.*s' %s", GW_QUOTED(gw_buffer_text(&text)), complaint);
}

bool gw_text_says_missing(gw_text text)
{
    static const char *const words[] = {"na", "n/a", "#n/a", "null", "none", "nan", "\\n", "-"};
    for (size_t i = 0; text.size <= 4 && i < GW_COUNT_OF(words); i++)
        if (gw_text_is(text, words[i])) return true;
    return false;
}

bool gw_value_is_blank(const gw_value *value)
{
    if (value->kind != GW_STRING) return value->kind == GW_NULL;
    const gw_text text = gw_text_trim(value->text);
    return text.size == 0 || gw_text_says_missing(text);
}

/* Frees the buffer. */
static gw_status keep(gw_buffer *buffer, gw_arena *arena, gw_text *text, gw_error *err)
{
    *text = (gw_text){buffer->failed ? NULL : gw_arena_copy(arena, buffer->data, buffer->size),
                      buffer->size};
    gw_buffer_free(buffer);
    return text->data ? GW_OK : gw_fail_memory(err);
}

static gw_status spell(const gw_value *value, gw_arena *arena, gw_text *text, gw_error *err)
{
    gw_buffer buffer = {0};
    gw_buffer_add_value(&buffer, value);
    return keep(&buffer, arena, text, err);
}

gw_status gw_value_of_json(const gw_json *json, gw_arena *arena, gw_value *value, gw_error *err)
{
    *value = (gw_value){json->kind == GW_JSON_NULL ? GW_NULL : GW_STRING, .text = json->text};
    if (!value->kind || json->kind == GW_JSON_STRING || json->kind == GW_JSON_NUMBER) return GW_OK;
    gw_buffer buffer = {0};
    gw_json_add(&buffer, json);
    return keep(&buffer, arena, &value->text, err);
}

gw_status gw_value_open_json(const gw_json *json, gw_arena *arena, gw_value *value, gw_error *err)
{
    const bool is_map = json->kind == GW_JSON_OBJECT;
    const size_t count = json->count * (is_map ? 2 : 1);
    gw_value *item = gw_arena_alloc(arena, count * sizeof *item);
    *value = (gw_value){is_map ? GW_MAP : GW_LIST, .items = {.count = count, .values = item}};
    gw_status status = item ? GW_OK : gw_fail_memory(err);
    for (const gw_json *child = json->first; child && status == GW_OK; child = child->next) {
        if (is_map) *item++ = (gw_value){GW_STRING, .text = child->key};
        status = gw_value_of_json(child, arena, item++, err);
    }
    return status;
}

/* Beyond 2^53, the text that it came from may have spelt another. */
static bool is_whole(double real)
{
    return fabs(real) < 0x1p53 && real == trunc(real);
}

gw_status gw_value_as_real(const gw_value *value, double *real, gw_error *err)
{
    if (gw_kind_is_real(value->kind))
        *real = value->real;
    else if (gw_kind_is_whole(value->kind))
        *real = (double)value->integer;
    else if (value->kind != GW_STRING || !gw_cell_real_parse(gw_text_trim(value->text), real))
        return gw_value_refuse(value, "is not a number", err);
    return GW_OK;
}

gw_status gw_value_as_id(const gw_value *value, gw_arena *arena, gw_text *id, gw_error *err)
{
    if (value->kind == GW_NULL || (value->kind == GW_STRING && value->text.size == 0))
        return gw_value_refuse(value, "is not an id", err);
    /* In JSON, and in a data frame with a gap, 5.0 and 5 are one number. */
    if (gw_kind_is_real(value->kind) && is_whole(value->real))
        return spell(&(gw_value){GW_LONG, .integer = (int64_t)value->real}, arena, id, err);
    if (value->kind != GW_STRING) return spell(value, arena, id, err);
    *id = value->text;
    return GW_OK;
}

static bool read_integer(const gw_value *value, const gw_spelling *spelling, int64_t *integer)
{
    double real = gw_kind_is_real(value->kind) ? value->real : NAN;
    if (gw_kind_is_whole(value->kind)) {
        *integer = value->integer;
        return true;
    }
    if (value->kind == GW_STRING) {
        const unsigned class = gw_number_read(value->text, &real);
        const unsigned decimals = spelling->decimal_comma ? GW_IS_COMMA : GW_IS_WHOLE | GW_IS_REAL;
        if (!(class & (GW_IS_INTEGER | decimals)))
            return ((class & GW_IS_ANY_INTEGER) || spelling->leading_zeros) &&
                   gw_cell_integer_parse(value->text, integer);
    }
    *integer = is_whole(real) ? (int64_t)real : 0;
    return is_whole(real);
}

static bool read_real(const gw_value *value, const gw_spelling *spelling, double *real)
{
    if (value->kind != GW_STRING)
        return gw_value_as_real(value, real, NULL) == GW_OK &&
               (gw_kind_is_real(value->kind) ||
                (*real < 0x1p63 && (int64_t)*real == value->integer));
    const gw_text text = value->text;
    if (spelling->decimal_comma && memchr(text.data, '.', text.size)) return false;
    if (spelling->decimal_comma && gw_comma_parse(text, real)) return true;
    if (gw_cell_real_parse(text, real))
        return spelling->leading_zeros || gw_is_quantity(text, *real);
    *real = gw_text_is(text, "NaN") ? NAN : text.data[0] == '-' ? -INFINITY : INFINITY;
    return isnan(*real) || gw_text_is(text, "Infinity") || gw_text_is(text, "-Infinity");
}

static bool read_float(const gw_value *value, const gw_spelling *spelling, double *real)
{
    if (!read_real(value, spelling, real)) return false;
    float single = (float)*real;
    if (value->kind == GW_STRING) gw_float_parse(value->text, &single); /* It rounds only once. */
    const bool fits = isfinite(single) == isfinite(*real);
    *real = single;
    return fits;
}

static bool read_boolean(const gw_value *value, bool *boolean)
{
    int64_t bit = -1;
    if (value->kind == GW_STRING && gw_is_letter(value->text.data[0]))
        bit = gw_text_is(value->text, "true") ? 1 : gw_text_is(value->text, "false") ? 0 : -1;
    else if (!read_integer(value, &UNSTATED, &bit))
        return false;
    *boolean = bit == 1;
    return bit == 0 || bit == 1;
}

/* Empty unless it is text or a number. */
static gw_text text_or_digits(const gw_value *value, gw_buffer *digits)
{
    if (value->kind == GW_STRING) return value->text;
    if (gw_kind_is_number(value->kind)) gw_buffer_add_value(digits, value);
    return gw_buffer_text(digits);
}

static bool read_stamp(gw_text text, const gw_time_spelling *spelling, bool is_date,
                       gw_stamp *stamp)
{
    return (is_date && gw_half_parse(text, spelling->pattern, false, stamp)) ||
           gw_stamp_read(text, spelling, stamp) ||
           gw_half_parse(text, spelling->pattern, false, stamp);
}

/* Leaves the zone to the caller. NULL, or what is wrong with it. */
static const char *read_stamped_time(gw_stamp *stamp, const gw_spelling *spelling, int64_t *time_ms)
{
    static const char UNLIKE[] = "is not a time as this field writes them";
    if (stamp->short_year && !spelling->first_year) return "has a year of no known century";
    if (stamp->readings && !(stamp->readings &= ~spelling->ruled_out)) return UNLIKE;
    /* From 2030 on, some seconds since 1970 also spell a date with an hour, which nobody writes. */
    if (stamp->readings & GW_EPOCH_S) stamp->readings = GW_EPOCH_S;
    switch (gw_stamp_time(stamp, stamp->readings, spelling->first_year, time_ms)) {
    case GW_STAMP_OK: return NULL;
    case GW_STAMP_AMBIGUOUS: return "is ambiguous without a time format";
    default: return UNLIKE;
    }
}

static gw_status add_clock(const gw_value *clock, const char *pattern, int64_t *time_ms,
                           bool *has_zone, gw_error *err)
{
    gw_stamp of_day;
    GW_SCOPED(gw_buffer_free) gw_buffer digits = {0};
    const gw_text text = text_or_digits(clock, &digits);
    if (digits.failed) return gw_fail_memory(err);
    if (!gw_clock_parse(text, &of_day) && !gw_half_parse(text, pattern, true, &of_day))
        return gw_value_refuse(clock, "is not a time of day", err);
    *has_zone = of_day.has_zone || (*has_zone && *time_ms % DAY_MS != 0);
    *time_ms += of_day.ms;
    return GW_OK;
}

gw_status gw_value_read_time(const gw_value *value, const gw_value *clock,
                             const gw_spelling *spelling, int64_t *time_ms, bool *has_zone,
                             gw_error *err)
{
    gw_stamp stamp = {0};
    *has_zone = true;
    const char *fault = NULL;
    if (gw_kind_is_time(value->kind)) {
        *time_ms = value->time_ms;
        stamp.has_clock = *time_ms % DAY_MS != 0;
    } else {
        GW_SCOPED(gw_buffer_free) gw_buffer digits = {0};
        fault = read_stamp(text_or_digits(value, &digits), &spelling->time, clock, &stamp)
                    ? read_stamped_time(&stamp, spelling, time_ms)
                : gw_value_as_real(value, &(double){0}, NULL) == GW_OK
                    ? "is not a time: the size of the number does not tell its unit"
                    : "is not a time";
        *has_zone = !gw_stamp_lacks_zone(&stamp, stamp.readings);
        if (digits.failed) return gw_fail_memory(err);
    }
    if (!fault && clock && stamp.has_clock) fault = "has a time of day already";
    if (fault) return gw_value_refuse(value, fault, err);
    return clock ? add_clock(clock, spelling->time.pattern, time_ms, has_zone, err) : GW_OK;
}

gw_status gw_value_as_time(const gw_value *value, int64_t *time_ms, gw_error *err)
{
    /* The two usual spellings need no stamp. */
    if (value->kind == GW_STRING && gw_time_parse_iso(value->text, time_ms)) return GW_OK;
    if (value->kind != GW_LONG || value->integer < 1000000000000 || value->integer > 9999999999999)
        return gw_value_read_time(value, NULL, &UNSTATED, time_ms, &(bool){0}, err);
    *time_ms = value->integer;
    return GW_OK;
}

static gw_status read_items(gw_value value, const gw_attribute *attribute,
                            const gw_spelling *spelling, gw_arena *arena, gw_value *read,
                            gw_error *err)
{
    const bool is_map = attribute->kind == GW_MAP;
    gw_status status = GW_OK;
    if (value.kind == GW_STRING && value.text.data[0] == (is_map ? '{' : '[')) {
        gw_json *json;
        status = gw_json_parse(value.text, arena, &json, err);
        if (status == GW_OK) status = gw_value_open_json(json, arena, &value, err);
    }
    if (status != GW_OK) return status;
    if (value.kind != attribute->kind)
        return gw_value_refuse(&value, is_map ? "is not a JSON object" : "is not a JSON array",
                               err);
    gw_value *items = gw_arena_alloc(arena, value.items.count * sizeof *items), item;
    if (!items) return gw_fail_memory(err);
    read->items = (gw_items){.count = value.items.count, .values = items};
    for (size_t i = 0; status == GW_OK && gw_items_next(&value.items, &item); i++) {
        const gw_attribute each = {.kind = is_map && i % 2 == 0 ? attribute->key_kind
                                                                : attribute->item_kind};
        status = gw_value_read(&item, &each, spelling, arena, &items[i], err);
        if (status != GW_OK) gw_error_prefix(err, "item %zu", i / (is_map ? 2 : 1) + 1);
    }
    return status;
}

static gw_status refuse_number(const gw_value *value, const char *complaint, gw_error *err)
{
    int64_t integer;
    const bool is_code = value->kind == GW_STRING && !gw_number_class(value->text) &&
                         gw_cell_integer_parse(value->text, &integer);
    return gw_value_refuse(value, is_code ? "would lose its leading 0 or + as a number" : complaint,
                           err);
}

/* For a value of another kind, whose text is trimmed and not empty. */
static gw_status read_other(const gw_value *value, const gw_attribute *attribute,
                            const gw_spelling *spelling, gw_arena *arena, gw_value *read,
                            gw_error *err)
{
    const bool is_text = value->kind == GW_STRING;
    switch (read->kind = attribute->kind) {
    case GW_INTEGER:
        if (read_integer(value, spelling, &read->integer) &&
            read->integer == (int32_t)read->integer)
            return GW_OK;
        return refuse_number(value, "is not an Integer (a whole number of 32 bits)", err);
    case GW_LONG:
        if (read_integer(value, spelling, &read->integer)) return GW_OK;
        return refuse_number(value, "is not a Long (a whole number of 64 bits)", err);
    case GW_FLOAT:
        if (read_float(value, spelling, &read->real)) return GW_OK;
        return refuse_number(value, "is not a Float", err);
    case GW_DOUBLE:
        if (read_real(value, spelling, &read->real)) return GW_OK;
        return refuse_number(value, "is not a Double", err);
    case GW_BOOLEAN:
        if (read_boolean(value, &read->boolean)) return GW_OK;
        return gw_value_refuse(value, "is not true or false", err);
    case GW_UUID:
        if (is_text && gw_uuid_parse(value->text, read->uuid)) return GW_OK;
        return gw_value_refuse(value, "is not a UUID", err);
    case GW_BYTES: {
        uint8_t *room = gw_arena_alloc(arena, is_text ? value->text.size : 0);
        if (!room) return gw_fail_memory(err);
        if (is_text && gw_base64_parse(value->text, room, &read->bytes)) return GW_OK;
        return gw_value_refuse(value, "is not base64", err);
    }
    case GW_DATE:
    case GW_TIMESTAMP:
        return spelling == &UNSTATED
                   ? gw_value_as_time(value, &read->time_ms, err)
                   : gw_value_read_time(value, NULL, spelling, &read->time_ms, &(bool){0}, err);
    case GW_LIST:
    case GW_MAP: return read_items(*value, attribute, spelling, arena, read, err);
    case GW_GEOMETRY: return gw_value_as_geometry(value, arena, &read->geometry, err);
    default: return spell(value, arena, &read->text, err);
    }
}

/* As gw_value_read, but no word is null. */
static inline gw_status read_given(const gw_value *value, const gw_attribute *attribute,
                                   const gw_spelling *spelling, gw_arena *arena, gw_value *read,
                                   gw_error *err)
{
    const gw_kind kind = attribute->kind;
    if (value->kind == GW_NULL || (value->kind == kind && kind != GW_LIST && kind != GW_MAP)) {
        *read = *value;
        return GW_OK;
    }
    if (value->kind != GW_STRING) return read_other(value, attribute, spelling, arena, read, err);
    gw_value text = {GW_STRING, .text = value->text};
    if (!text.text.size || text.text.data[0] <= ' ' || text.text.data[text.text.size - 1] <= ' ')
        text.text = gw_text_trim(text.text);
    if (text.text.size || kind == GW_BYTES)
        return read_other(&text, attribute, spelling, arena, read, err);
    *read = (gw_value){0};
    return GW_OK;
}

gw_status gw_value_read(const gw_value *value, const gw_attribute *attribute,
                        const gw_spelling *spelling, gw_arena *arena, gw_value *read, gw_error *err)
{
    const gw_status status = read_given(value, attribute, spelling, arena, read, err);
    if (status != GW_ERR_INVALID || !gw_value_is_blank(value)) return status;
    *read = (gw_value){0};
    return GW_OK;
}

gw_status gw_value_convert(const gw_value *value, const gw_attribute *attribute, gw_arena *arena,
                           gw_value *converted, gw_error *err)
{
    return gw_value_read(value, attribute, &UNSTATED, arena, converted, err);
}

gw_status gw_value_cast(gw_value *value, gw_kind kind, gw_arena *arena, gw_error *err)
{
    gw_value cast;
    const gw_status status =
        gw_value_convert(value, &(gw_attribute){.kind = kind}, arena, &cast, err);
    if (status == GW_OK) *value = cast;
    return status;
}

gw_status gw_value_fit(const gw_value *value, const gw_schema *schema, int index, const gw_crs *crs,
                       gw_arena *arena, gw_value *fitted, gw_error *err)
{
    const gw_attribute *attribute = &schema->attributes[index];
    /* Nearly every value is of its kind already, and nearly every geometry a point in its place. */
    if (value->kind == attribute->kind &&
        (value->kind < GW_LIST || (value->kind == GW_GEOMETRY && !crs &&
                                   !value->geometry.wkb.data && value->geometry.point.x <= 180))) {
        *fitted = *value;
        return GW_OK;
    }
    /* With `NA` for its event time, a feature would be dated now, and hide its true reports. */
    gw_status status = index == schema->time_index
                           ? read_given(value, attribute, &UNSTATED, arena, fitted, err)
                           : gw_value_read(value, attribute, &UNSTATED, arena, fitted, err);
    if (status == GW_OK && fitted->kind == GW_GEOMETRY) {
        if (!crs) crs = &schema->crs;
        status = gw_geometry_take_crs(&fitted->geometry, arena, &crs, err);
        if (status == GW_OK)
            status = gw_geometry_place(&fitted->geometry, crs, &schema->crs, arena, err);
    }
    if (status != GW_OK) gw_error_prefix(err, "%s", attribute->name);
    return status;
}

gw_status gw_schema_parse_value(const gw_schema *schema, int index, gw_text text, gw_arena *arena,
                                gw_value *value, gw_error *err)
{
    if (!schema || !arena || !value || index < 0 || (size_t)index >= schema->attribute_count)
        return gw_fail(err, GW_ERR_INVALID, "value: expected an attribute, an arena and a value");
    return gw_value_fit(&(gw_value){GW_STRING, .text = text}, schema, index, NULL, arena, value,
                        err);
}

gw_status gw_value_parse(const gw_attribute *attribute, gw_text text, gw_arena *arena,
                         gw_value *value, gw_error *err)
{
    static const gw_spelling AS_IN_QUERIES = {.time.given = GW_EPOCH_MS, .leading_zeros = true};
    if (!attribute || !arena || !value)
        return gw_fail(err, GW_ERR_INVALID, "value: attribute, arena or value is NULL");
    gw_status status = gw_utf8_valid(text)
                           ? read_given(&(gw_value){GW_STRING, .text = text}, attribute,
                                        &AS_IN_QUERIES, arena, value, err)
                           : gw_fail(err, GW_ERR_INVALID, "the text is not UTF-8");
    /* Its digits may spell a date or seconds as well. */
    if (status == GW_OK && gw_kind_is_time(value->kind) &&
        gw_real_parse(gw_text_trim(text), &(double){0})) {
        const char *digits = gw_arena_copy(arena, text.data, text.size);
        status = digits ? gw_time_parse(digits, &value->time_ms, err) : gw_fail_memory(err);
    }
    if (status != GW_OK && attribute->name) gw_error_prefix(err, "%s", attribute->name);
    return status;
}
