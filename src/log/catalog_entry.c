#include "log/catalog_entry.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/json.h"
#include "feature/schema.h"

#include <inttypes.h>

enum { FORMAT_VERSION = 1, LONGEST_TOPIC = 230 };

bool gw_is_topic_name(const char *name, size_t longest)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const size_t size = strlen(name);
    return size > 0 && size <= longest && name[0] != '.' && strspn(name, allowed) == size;
}

static void add_member(gw_buffer *json, const char *name, const char *value)
{
    if (!value) return;
    gw_buffer_printf(json, ",\"%s\":", name);
    gw_json_add_string(json, gw_text_of(value));
}

void gw_catalog_entry_write(const gw_schema *schema, bool is_first, gw_buffer *key,
                            gw_buffer *value)
{
    const gw_type_options options = gw_schema_options(schema);
    gw_buffer_printf(key, "%s/%016" PRIx64, schema->name, gw_random());
    gw_buffer_printf(value, "{\"format\":%d,\"revision\":%" PRIu32, FORMAT_VERSION,
                     schema->revision);
    if (is_first && schema->revision > 1) gw_buffer_add_string(value, ",\"first\":true");
    add_member(value, "name", schema->name);
    add_member(value, "topic", schema->topic);
    add_member(value, "spec", options.spec);
    add_member(value, "time", options.time_attribute);
    add_member(value, "crs", options.crs);
    gw_buffer_printf(value,
                     ",\"expiry_ms\":%" PRId64 ",\"retention_ms\":%" PRId64 ",\"partitions\":%d}",
                     schema->expiry_ms, schema->retention_ms, schema->partitions);
}

static const char *string_of(const gw_json *object, const char *name)
{
    const gw_json *member = gw_json_get(object, name);
    return member && member->kind == GW_JSON_STRING ? member->text.data : NULL;
}

static int64_t integer_of(const gw_json *object, const char *name)
{
    const gw_json *member = gw_json_get(object, name);
    int64_t integer;
    return member && gw_integer_parse(member->text, &integer) ? integer : 0;
}

bool gw_catalog_entry_read(gw_text key, gw_text value, gw_arena *arena, gw_catalog_entry *entry)
{
    gw_json *json = NULL;
    if (!memchr(key.data, '/', key.size) || gw_json_parse(value, arena, &json, NULL) != GW_OK)
        return false;
    const int64_t partitions = integer_of(json, "partitions");
    *entry = (gw_catalog_entry){
        .key = gw_arena_copy(arena, key.data, key.size),
        .value = gw_arena_copy(arena, value.data, value.size),
        .name = string_of(json, "name"),
        .topic = string_of(json, "topic"),
        .revision = integer_of(json, "revision"),
        .format = integer_of(json, "format"),
        .is_first = integer_of(json, "revision") == 1 || gw_json_get(json, "first"),
        .options = {.name = string_of(json, "name"),
                    .spec = string_of(json, "spec"),
                    .time_attribute = string_of(json, "time"),
                    .crs = string_of(json, "crs"),
                    .expiry_ms = integer_of(json, "expiry_ms"),
                    .retention_ms = integer_of(json, "retention_ms"),
                    .partitions = partitions == (int)partitions ? (int)partitions : -1}};
    return entry->key && entry->value && entry->name && entry->topic && entry->format > 0 &&
           gw_is_topic_name(entry->topic, LONGEST_TOPIC);
}

gw_status gw_catalog_entry_schema(gw_catalog_entry *entry, const gw_schema **schema, gw_error *err)
{
    if (entry->format > FORMAT_VERSION)
        return gw_fail(err, GW_ERR_CORRUPT,
                       "the type %s has format %" PRId64 ", from a later release", entry->name,
                       entry->format);
    gw_error reason;
    if (!entry->schema && gw_schema_new(&entry->options, entry->topic, (uint32_t)entry->revision,
                                        &entry->schema, &reason) != GW_OK)
        return gw_fail(err, reason.status == GW_ERR_NOMEM ? GW_ERR_NOMEM : GW_ERR_CORRUPT,
                       "the catalog's entry for %s: %s", entry->name, reason.message);
    *schema = entry->schema;
    return GW_OK;
}
