#include "geomesa/catalog.h"

#include "base/json.h"
#include "base/text.h"
#include "feature/spec.h"

#include <endian.h>

#define FORM_KEY "geomesa.geowake.serialization"

static const char escaped_tilde[] = "%U+007E";

void gw_geomesa_add_key(gw_buffer *out, const char *type, const char *entry)
{
    for (; *type; type++) {
        if (*type == '~')
            gw_buffer_add_string(out, escaped_tilde);
        else
            gw_buffer_add_char(out, *type);
    }
    gw_buffer_printf(out, "~%s", entry);
}

bool gw_geomesa_split_key(gw_text key, gw_buffer *type, gw_text *entry)
{
    const char *tilde = key.size ? memchr(key.data, '~', key.size) : NULL;
    if (!tilde) return false;
    *entry = (gw_text){tilde + 1, key.size - (size_t)(tilde + 1 - key.data)};
    const size_t escape_size = sizeof escaped_tilde - 1;
    for (const char *at = key.data; at < tilde;) {
        const bool escaped =
            (size_t)(tilde - at) >= escape_size && memcmp(at, escaped_tilde, escape_size) == 0;
        gw_buffer_add(type, escaped ? tilde : at, 1);
        at += escaped ? escape_size : 1;
    }
    return true;
}

void gw_geomesa_add_created(gw_buffer *out, int64_t time_ms)
{
    char text[GW_TIME_TEXT_SIZE];
    const size_t size = strlen(gw_time_format(time_ms, text));
    gw_buffer_printf(out, "%.*s%s", (int)size - 1, text, time_ms % 1000 ? "Z" : ".000Z");
}

/* Finds a value, still escaped, in user data in its plain form: `key='value',key='value'`. */
static bool find_entry(const char *user_data, const char *key, gw_text *value)
{
    for (const char *at = user_data; at && *at;) {
        const gw_text name = {at, strcspn(at, "=")};
        value->data = at += name.size + 2;
        for (; *at != '\''; at++)
            at += *at == '\\';
        value->size = (size_t)(at - value->data);
        if (!key || gw_text_equals(name, gw_text_of(key))) return true;
        at += 1 + (at[1] == ',');
    }
    return false;
}

/* The escapes are those of JSON, and one more for the single quote. */
static gw_status unescape(gw_text escaped, gw_arena *arena, gw_buffer *value, gw_error *err)
{
    gw_buffer json = {0};
    gw_buffer_add_char(&json, '"');
    for (size_t i = 0; i < escaped.size; i++) {
        if (escaped.data[i] == '\\' && escaped.data[++i] != '\'') gw_buffer_add_char(&json, '\\');
        gw_buffer_add_char(&json, escaped.data[i]);
    }
    gw_buffer_add_char(&json, '"');
    gw_json *string = NULL;
    gw_status status = gw_buffer_status(&json, err);
    if (status == GW_OK) status = gw_json_parse(gw_buffer_text(&json), arena, &string, err);
    if (status == GW_OK) gw_buffer_add(value, string->text.data, string->text.size);
    gw_buffer_free(&json);
    return status == GW_OK ? gw_buffer_status(value, err) : status;
}

/* The user data in its plain form, or NULL if there is none. */
static gw_status parse_user_data(const char *text, gw_arena *arena, const char **user_data,
                                 gw_error *err)
{
    if (!arena) return gw_fail_memory(err);
    gw_spec spec;
    const gw_status status = gw_spec_parse(text, arena, &spec, err);
    *user_data = spec.user_data;
    gw_spec_free(&spec);
    return status;
}

gw_status gw_geomesa_user_data(const char *spec, const char *key, gw_buffer *value, gw_error *err)
{
    gw_arena *arena = gw_arena_new();
    const char *user_data;
    gw_text escaped;
    gw_status status = parse_user_data(spec, arena, &user_data, err);
    if (status == GW_OK)
        status =
            find_entry(user_data, key, &escaped)
                ? unescape(escaped, arena, value, err)
                : gw_fail(err, GW_ERR_NOT_FOUND, "the spec has no %s", key ? key : "user data");
    gw_arena_free(arena);
    return status;
}

bool gw_geomesa_has_user_data(const char *spec, const char *key)
{
    gw_buffer value = {0};
    const bool found = gw_geomesa_user_data(spec, key, &value, NULL) == GW_OK;
    gw_buffer_free(&value);
    return found;
}

gw_status gw_geomesa_form_of(const char *spec, gw_geomesa_form *form, gw_error *err)
{
    gw_buffer value = {0};
    gw_status status = gw_geomesa_user_data(spec, FORM_KEY, &value, err);
    const gw_text name = gw_buffer_text(&value);
    *form = gw_text_is(name, "avro")          ? GW_GEOMESA_AVRO
            : gw_text_is(name, "avro-native") ? GW_GEOMESA_AVRO_NATIVE
                                              : GW_GEOMESA_KRYO;
    if (status == GW_OK && *form == GW_GEOMESA_KRYO && !gw_text_is(name, "kryo"))
        status =
            gw_fail(err, GW_ERR_INVALID, FORM_KEY " is '%.*s', expected kryo, avro or avro-native",
                    GW_QUOTED(name));
    gw_buffer_free(&value);
    return status == GW_ERR_NOT_FOUND ? GW_OK : status;
}

gw_status gw_geomesa_uses_murmur3(const char *spec, bool *murmur3, gw_error *err)
{
    gw_buffer value = {0};
    const gw_status status = gw_geomesa_user_data(spec, GW_PARTITIONING_KEY, &value, err);
    *murmur3 = !gw_text_is(gw_buffer_text(&value), "default");
    gw_buffer_free(&value);
    return status == GW_ERR_NOT_FOUND ? GW_OK : status;
}

static uint32_t rotated(uint32_t word, int bits)
{
    return word << bits | word >> (32 - bits);
}

/* MurmurHash3 (x86, 32 bits) with the seed that Scala gives arrays. */
int gw_geomesa_murmur3_partition(gw_bytes key, int partitions)
{
    uint32_t hash = 0x3c074a61;
    for (size_t done = 0; done < key.size; done += 4) {
        const bool whole = key.size - done >= 4;
        uint32_t word = 0;
        memcpy(&word, key.data + done, whole ? 4 : key.size - done);
        hash ^= rotated(le32toh(word) * 0xcc9e2d51, 15) * 0x1b873593;
        if (whole) hash = rotated(hash, 13) * 5 + 0xe6546b64;
    }
    hash ^= (uint32_t)key.size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    hash ^= hash >> 16;
    return (int)((hash >> 31 ? 0 - hash : hash) % (uint32_t)partitions);
}

static gw_status check_type(const gw_schema *schema, gw_error *err)
{
    static const char *const keywords[] = {"after",
                                           "and",
                                           "before",
                                           "beyond",
                                           "contains",
                                           "crosses",
                                           "disjoint",
                                           "does-not-exist",
                                           "during",
                                           "dwithin",
                                           "equals",
                                           "exclude",
                                           "exists",
                                           "false",
                                           "geometrycollection",
                                           "id",
                                           "include",
                                           "intersects",
                                           "is",
                                           "like",
                                           "linestring",
                                           "multilinestring",
                                           "multipoint",
                                           "multipolygon",
                                           "not",
                                           "null",
                                           "or",
                                           "overlaps",
                                           "point",
                                           "polygon",
                                           "relate",
                                           "touches",
                                           "true",
                                           "within"};
    if (strcmp(schema->crs.name, "EPSG:4326") != 0)
        return gw_fail(err, GW_ERR_INVALID, "a GeoMesa type is in EPSG:4326, not in %s",
                       schema->crs.name);
    for (size_t i = 0; i < schema->attribute_count; i++)
        for (size_t j = 0; j < GW_COUNT_OF(keywords); j++)
            if (gw_text_is(gw_text_of(schema->attributes[i].name), keywords[j]))
                return gw_fail(err, GW_ERR_INVALID,
                               "GeoMesa takes no attribute called %s, which is a word of CQL",
                               schema->attributes[i].name);
    gw_geomesa_form form;
    return gw_geomesa_form_of(schema->spec, &form, err);
}

/* The event time, or else the first date. NULL if there is none. */
static const char *default_date(const gw_schema *schema)
{
    if (schema->time_index >= 0) return schema->attributes[schema->time_index].name;
    for (size_t i = 0; i < schema->attribute_count; i++)
        if (schema->attributes[i].kind == GW_DATE || schema->attributes[i].kind == GW_TIMESTAMP)
            return schema->attributes[i].name;
    return NULL;
}

gw_status gw_geomesa_add_spec(gw_buffer *out, const gw_schema *schema, const char *topic,
                              gw_error *err)
{
    const bool mixed = schema->geometry_index >= 0 &&
                       schema->attributes[schema->geometry_index].geometry_type == GW_ANY_GEOMETRY;
    const char *const entries[][2] = {{GW_DEFAULT_DATE_KEY, default_date(schema)},
                                      {GW_PARTITIONING_KEY, "default"},
                                      {GW_GEOMESA_TOPIC_KEY, topic},
                                      {"geomesa.mixed.geometries", mixed ? "true" : NULL}};
    gw_arena *arena = gw_arena_new();
    const char *given = NULL;
    gw_text found;
    gw_status status = check_type(schema, err);
    if (status == GW_OK) status = parse_user_data(schema->spec, arena, &given, err);
    /* A type that has a topic already keeps its partitioner, even the unnamed one. */
    const bool is_new = !find_entry(given, GW_GEOMESA_TOPIC_KEY, &found);
    gw_buffer text = {0};
    gw_buffer_add_string(&text, schema->spec);
    char separator = given ? ',' : ';';
    for (size_t i = 0; i < GW_COUNT_OF(entries); i++) {
        const char *key = entries[i][0], *value = entries[i][1];
        if (!value || find_entry(given, key, &found)) continue;
        if (!is_new && strcmp(key, GW_PARTITIONING_KEY) == 0) continue;
        gw_buffer_printf(&text, "%c%s=", separator, key);
        gw_json_add_string(&text, gw_text_of(value));
        separator = ',';
    }
    gw_spec spec = {0};
    if (status == GW_OK && !gw_buffer_string(&text)) status = gw_fail_memory(err);
    if (status == GW_OK) status = gw_spec_parse(gw_buffer_string(&text), arena, &spec, err);
    if (status == GW_OK) gw_buffer_add_spec(out, &spec);
    gw_spec_free(&spec);
    gw_buffer_free(&text);
    gw_arena_free(arena);
    return status == GW_OK ? gw_buffer_status(out, err) : status;
}
