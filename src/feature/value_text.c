#include "feature/value_text.h"

#include "base/arena.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "base/time.h"
#include "feature/schema.h"
#include "geo/geometry.h"

#include <math.h>

static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static const char uuid_pattern[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

static void add_real(gw_buffer *buffer, const gw_value *value)
{
    size_t i = buffer->size;
    if (value->kind == GW_FLOAT)
        gw_buffer_add_float(buffer, (float)value->real);
    else
        gw_buffer_add_double(buffer, value->real);
    while (i < buffer->size && (buffer->data[i] == '-' || gw_is_digit((char)buffer->data[i])))
        i++;
    if (i == buffer->size) gw_buffer_add_string(buffer, ".0");
}

static void add_uuid(gw_buffer *buffer, const uint8_t uuid[16])
{
    size_t digit = 0;
    for (const char *place = uuid_pattern; *place; place++) {
        const char *hex = &"0123456789abcdef"[uuid[digit / 2] >> (digit % 2 ? 0 : 4) & 15];
        gw_buffer_add(buffer, *place == '-' ? place : hex, 1);
        digit += *place != '-';
    }
}

static void add_base64(gw_buffer *buffer, gw_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i += 3) {
        const size_t count = bytes.size - i < 3 ? bytes.size - i : 3;
        uint32_t bits = 0;
        for (size_t j = 0; j < count; j++)
            bits |= (uint32_t)bytes.data[i + j] << (16 - 8 * j);
        char group[] = "====";
        for (size_t j = 0; j <= count; j++)
            group[j] = base64[bits >> (18 - 6 * j) & 63];
        gw_buffer_add(buffer, group, 4);
    }
}

static void add_json_string(gw_buffer *buffer, const gw_value *value)
{
    if (value->kind == GW_STRING) {
        gw_json_add_string(buffer, value->text);
        return;
    }
    gw_buffer_add_char(buffer, '"');
    gw_buffer_add_value(buffer, value);
    gw_buffer_add_char(buffer, '"');
}

static void add_items(gw_buffer *buffer, gw_items items, bool map)
{
    gw_buffer_add_char(buffer, map ? '{' : '[');
    gw_value item;
    for (size_t i = 0; gw_items_next(&items, &item); i++) {
        const bool key = map && i % 2 == 0;
        if (i > 0) gw_buffer_add_char(buffer, map && !key ? ':' : ',');
        (key ? add_json_string : gw_json_add_value)(buffer, &item);
    }
    gw_buffer_add_char(buffer, map ? '}' : ']');
}

void gw_buffer_add_value(gw_buffer *buffer, const gw_value *value)
{
    char time[GW_TIME_TEXT_SIZE];
    switch (value->kind) {
    case GW_NULL: break;
    case GW_STRING: gw_buffer_add(buffer, value->text.data, value->text.size); break;
    case GW_INTEGER:
    case GW_LONG: gw_buffer_add_integer(buffer, value->integer); break;
    case GW_FLOAT:
    case GW_DOUBLE: add_real(buffer, value); break;
    case GW_BOOLEAN: gw_buffer_add_string(buffer, value->boolean ? "true" : "false"); break;
    case GW_DATE:
    case GW_TIMESTAMP: gw_buffer_add_string(buffer, gw_time_format(value->time_ms, time)); break;
    case GW_UUID: add_uuid(buffer, value->uuid); break;
    case GW_BYTES: add_base64(buffer, value->bytes); break;
    case GW_LIST:
    case GW_MAP: add_items(buffer, value->items, value->kind == GW_MAP); break;
    case GW_GEOMETRY: gw_buffer_add_wkt(buffer, &value->geometry); break;
    }
}

void gw_buffer_add_printable_value(gw_buffer *buffer, const gw_value *value)
{
    /* Strings inside lists and maps are JSON, which has escaped them already. */
    if (value->kind == GW_STRING)
        gw_buffer_add_printable(buffer, value->text);
    else
        gw_buffer_add_value(buffer, value);
}

void gw_json_add_value(gw_buffer *buffer, const gw_value *value)
{
    const gw_kind kind = value->kind;
    if (kind == GW_NULL)
        gw_buffer_add_string(buffer, "null");
    else if (kind == GW_INTEGER || kind == GW_LONG || kind == GW_BOOLEAN || kind == GW_LIST ||
             kind == GW_MAP || ((kind == GW_FLOAT || kind == GW_DOUBLE) && isfinite(value->real)))
        gw_buffer_add_value(buffer, value);
    else
        add_json_string(buffer, value);
}

static bool parse_real(gw_text text, gw_value *value)
{
    float single;
    if (value->kind == GW_DOUBLE && gw_real_parse(text, &value->real)) return true;
    if (value->kind == GW_FLOAT && gw_float_parse(text, &single))
        value->real = single;
    else if (gw_text_is(text, "NaN"))
        value->real = NAN;
    else if (gw_text_is(text, "Infinity") || gw_text_is(text, "-Infinity"))
        value->real = text.data[0] == '-' ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}

static bool parse_uuid(gw_text text, uint8_t uuid[16])
{
    if (text.size != sizeof uuid_pattern - 1) return false;
    memset(uuid, 0, 16);
    for (size_t i = 0, digit = 0; i < text.size; i++) {
        const int nibble = gw_hex_digit(text.data[i]);
        if (uuid_pattern[i] == '-' ? text.data[i] != '-' : nibble < 0) return false;
        if (nibble < 0) continue;
        uuid[digit / 2] |= (uint8_t)(nibble << (digit % 2 ? 0 : 4));
        digit++;
    }
    return true;
}

/* `out` has room for text.size bytes. The padding may be left out. */
static bool parse_base64(gw_text text, uint8_t *out, gw_bytes *bytes)
{
    for (int i = 0; i < 2 && text.size > 1 && text.data[text.size - 1] == '='; i++)
        text.size--;
    *bytes = (gw_bytes){out, 0};
    uint32_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = text.data[i] ? strchr(base64, text.data[i]) : NULL;
        if (!digit) return false;
        bits = bits << 6 | (uint32_t)(digit - base64);
        if (i % 4) out[bytes->size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return text.size % 4 != 1;
}

static gw_status refuse(gw_text text, const char *expected, gw_error *err)
{
    return gw_fail(err, GW_ERR_INVALID, "'%.*s' is not %s", GW_QUOTED(text), expected);
}

static gw_status parse_time(gw_text text, gw_arena *arena, int64_t *time_ms, gw_error *err)
{
    int64_t number;
    if (gw_time_parse_iso(text, time_ms)) return GW_OK;
    if (!gw_integer_parse(text, &number))
        return refuse(text, "a time: expected a real date as in 2020-06-30T00:10:00Z", err);
    const char *digits = gw_arena_copy(arena, text.data, text.size);
    return digits ? gw_time_parse(digits, time_ms, err) : gw_fail_memory(err);
}

/* Any kind but a list or map. */
static gw_status parse_simple(gw_kind kind, gw_text text, gw_arena *arena, gw_value *value,
                              gw_error *err)
{
    if (kind != GW_STRING) text = gw_text_trim(text);
    value->kind = text.size == 0 && kind != GW_STRING && kind != GW_BYTES ? GW_NULL : kind;
    switch (value->kind) {
    case GW_STRING:
        value->text = text;
        return gw_utf8_valid(text) ? GW_OK : gw_fail(err, GW_ERR_INVALID, "the text is not UTF-8");
    case GW_INTEGER:
        return gw_integer_parse(text, &value->integer) && value->integer >= INT32_MIN &&
                       value->integer <= INT32_MAX
                   ? GW_OK
                   : refuse(text, "an Integer (a whole number of 32 bits)", err);
    case GW_LONG:
        return gw_integer_parse(text, &value->integer)
                   ? GW_OK
                   : refuse(text, "a Long (a whole number of 64 bits)", err);
    case GW_FLOAT:
    case GW_DOUBLE:
        return parse_real(text, value)
                   ? GW_OK
                   : refuse(text, kind == GW_FLOAT ? "a Float" : "a Double", err);
    case GW_BOOLEAN:
        value->boolean = gw_text_is(text, "true");
        return value->boolean || gw_text_is(text, "false") ? GW_OK
                                                           : refuse(text, "true or false", err);
    case GW_DATE:
    case GW_TIMESTAMP: return parse_time(text, arena, &value->time_ms, err);
    case GW_UUID: return parse_uuid(text, value->uuid) ? GW_OK : refuse(text, "a UUID", err);
    case GW_BYTES: {
        uint8_t *room = gw_arena_alloc(arena, text.size);
        if (!room) return gw_fail_memory(err);
        return parse_base64(text, room, &value->bytes) ? GW_OK : refuse(text, "base64", err);
    }
    case GW_GEOMETRY: return gw_geometry_parse(text, arena, &value->geometry, err);
    default: return GW_OK;
    }
}

static gw_status parse_item(gw_kind kind, const gw_json *json, gw_arena *arena, gw_value *item,
                            gw_error *err)
{
    switch (json->kind) {
    case GW_JSON_NULL: return GW_OK;
    case GW_JSON_TRUE: return parse_simple(kind, gw_text_of("true"), arena, item, err);
    case GW_JSON_FALSE: return parse_simple(kind, gw_text_of("false"), arena, item, err);
    case GW_JSON_NUMBER:
    case GW_JSON_STRING: return parse_simple(kind, json->text, arena, item, err);
    default:
        return gw_fail(err, GW_ERR_INVALID, "expected %s, found an array or object",
                       gw_kind_name(kind));
    }
}

static gw_status parse_items(const gw_attribute *attribute, gw_text text, gw_arena *arena,
                             gw_value *value, gw_error *err)
{
    if (gw_text_trim(text).size == 0) return GW_OK;
    const bool map = attribute->kind == GW_MAP;
    if (gw_text_trim(text).data[0] != (map ? '{' : '['))
        return refuse(text, map ? "a JSON object" : "a JSON array", err);
    gw_json *json;
    gw_status status = gw_json_parse(text, arena, &json, err);
    if (status != GW_OK) return status;
    const size_t count = json->count * (map ? 2 : 1);
    gw_value *item = gw_arena_alloc(arena, count * sizeof *item);
    if (!item) return gw_fail_memory(err);
    *value = (gw_value){.kind = attribute->kind, .items = {.count = count, .values = item}};
    size_t place = 0;
    for (const gw_json *child = json->first; child && status == GW_OK; child = child->next) {
        place++;
        if (map) status = parse_simple(attribute->key_kind, child->key, arena, item++, err);
        if (status == GW_OK) status = parse_item(attribute->item_kind, child, arena, item++, err);
    }
    if (status != GW_OK) gw_error_prefix(err, "item %zu", place);
    return status;
}

gw_status gw_value_parse(const gw_attribute *attribute, gw_text text, gw_arena *arena,
                         gw_value *value, gw_error *err)
{
    if (!attribute || !arena || !value)
        return gw_fail(err, GW_ERR_INVALID, "value: attribute, arena or value is NULL");
    *value = (gw_value){0};
    const gw_status status = attribute->kind == GW_LIST || attribute->kind == GW_MAP
                                 ? parse_items(attribute, text, arena, value, err)
                                 : parse_simple(attribute->kind, text, arena, value, err);
    if (status != GW_OK && attribute->name) gw_error_prefix(err, "%s", attribute->name);
    return status;
}
