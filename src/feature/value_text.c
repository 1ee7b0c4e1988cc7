#include "feature/value_text.h"

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "base/time.h"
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

bool gw_number_parse(gw_text text, gw_value *number)
{
    gw_value read = {.kind = GW_LONG};
    if (!gw_integer_parse(text, &read.integer)) read.kind = GW_DOUBLE;
    if (read.kind == GW_DOUBLE && !gw_real_parse(text, &read.real)) return false;
    *number = read;
    return true;
}

bool gw_uuid_parse(gw_text text, uint8_t uuid[16])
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

bool gw_base64_parse(gw_text text, uint8_t *out, gw_bytes *bytes)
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
