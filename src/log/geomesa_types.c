#include "log/geomesa_types.h"

#include "base/hash.h"
#include "geomesa/catalog.h"
#include "log/catalog_entry.h"
#include "wire/update.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TOPIC_IN_ID = 128 };

typedef struct gw_listed {
    gw_buffer name, spec, topic; /* With no spec, there is no such type. */
    gw_buffer created;           /* Tells the type from an earlier one with the same topic. */
    int64_t revision;            /* Goes by offset, which compaction leaves as it is. */
    gw_buffer told;
} listed;

void gw_geomesa_types_free(gw_geomesa_types *geomesa_types)
{
    for (size_t i = 0; i < geomesa_types->count; i++) {
        listed *type = &geomesa_types->types[i];
        gw_buffer_free(&type->name);
        gw_buffer_free(&type->spec);
        gw_buffer_free(&type->topic);
        gw_buffer_free(&type->created);
        gw_buffer_free(&type->told);
    }
    free(geomesa_types->types);
    *geomesa_types = (gw_geomesa_types){0};
}

static bool same(const gw_buffer *a, const gw_buffer *b)
{
    return gw_text_equals(gw_buffer_text(a), gw_buffer_text(b));
}

/* Keeps a NUL after the text. False if memory has run out. */
static bool set(gw_buffer *buffer, gw_bytes text)
{
    gw_buffer_clear(buffer);
    if (text.data) gw_buffer_add(buffer, text.data, text.size);
    return gw_buffer_string(buffer) != NULL;
}

static listed *find_or_add(gw_geomesa_types *geomesa_types, const gw_buffer *name)
{
    for (size_t i = 0; i < geomesa_types->count; i++)
        if (same(&geomesa_types->types[i].name, name)) return &geomesa_types->types[i];
    if (!GW_RESERVE(geomesa_types->types, geomesa_types->capacity, geomesa_types->count + 1))
        return NULL;
    listed *added = &geomesa_types->types[geomesa_types->count++];
    *added = (listed){0};
    return set(&added->name, gw_buffer_bytes(name)) ? added : NULL;
}

/* NULL if the spec has no such user data. */
static const char *user_data(const listed *type, const char *key, gw_buffer *value)
{
    gw_buffer_clear(value);
    return gw_geomesa_user_data(gw_buffer_text(&type->spec).data, key, value, NULL) == GW_OK
               ? gw_buffer_string(value)
               : NULL;
}

/* A rename moves the entries one at a time, so the date may still be under the old name. */
static bool set_spec(const gw_geomesa_types *geomesa_types, listed *type, const gw_record *record)
{
    type->revision = record->place.offset + 1;
    if (!set(&type->spec, record->value)) return false;
    if (type->spec.size == 0) return set(&type->created, (gw_bytes){0});
    user_data(type, GW_GEOMESA_TOPIC_KEY, &type->topic);
    for (size_t i = 0; type->created.size == 0 && i < geomesa_types->count; i++) {
        const listed *other = &geomesa_types->types[i];
        if (other != type && other->spec.size && same(&other->topic, &type->topic))
            set(&type->created, gw_buffer_bytes(&other->created));
    }
    return gw_buffer_string(&type->topic) && !type->created.failed;
}

gw_status gw_geomesa_types_take(gw_geomesa_types *geomesa_types, const gw_record *record,
                                bool *taken, gw_error *err)
{
    gw_buffer name = {0};
    gw_text entry;
    *taken = record->key.data && gw_geomesa_split_key(gw_bytes_text(record->key), &name, &entry);
    listed *type = *taken && !name.failed ? find_or_add(geomesa_types, &name) : NULL;
    gw_buffer_free(&name);
    if (!*taken) return GW_OK;
    geomesa_types->has_news = true;
    bool done = type != NULL;
    if (done && gw_text_is(entry, GW_GEOMESA_SPEC_ENTRY))
        done = set_spec(geomesa_types, type, record);
    /* The type keeps its date for as long as it has its spec. */
    if (done && gw_text_is(entry, GW_GEOMESA_CREATED_ENTRY) &&
        (record->value.data || !type->spec.size))
        done = set(&type->created, record->value);
    return done ? GW_OK : gw_fail_memory(err);
}

static bool is_renamed(const gw_geomesa_types *geomesa_types, const listed *type)
{
    for (const listed *other = geomesa_types->types;
         other < geomesa_types->types + geomesa_types->count; other++)
        if (other->revision > type->revision && other->spec.size && type->topic.size &&
            same(&other->topic, &type->topic) && same(&other->created, &type->created))
            return true;
    return false;
}

static int64_t duration_of(const listed *type, const char *key, gw_buffer *scratch)
{
    int64_t duration_ms;
    const char *text = user_data(type, key, scratch);
    return text && gw_integer_parse(gw_text_of(text), &duration_ms) ? duration_ms : 0;
}

static void write_entry(const listed *type, const char *catalog, gw_buffer *value)
{
    gw_buffer scratch = {0}, id = {0};
    const gw_text topic = gw_buffer_text(&type->topic), created = gw_buffer_text(&type->created);
    gw_catalog_entry entry = {
        .name = gw_buffer_text(&type->name).data,
        .topic = topic.data,
        .revision = type->revision,
        .is_first = true,
        .is_listed = true,
        .options = {.spec = gw_buffer_text(&type->spec).data,
                    .expiry_ms = duration_of(type, GW_EXPIRY_KEY, &scratch),
                    .retention_ms = duration_of(type, GW_RETENTION_KEY, &scratch),
                    .wire = GW_WIRE_GEOMESA}};
    const bool has_event_time = user_data(type, GW_EVENT_TIME_KEY, &scratch) &&
                                gw_text_is(gw_buffer_text(&scratch), "true");
    if (has_event_time)
        entry.options.time_attribute = user_data(type, GW_DEFAULT_DATE_KEY, &scratch);
    /* A history is ordered by one clock, so the other needs a new one. */
    const uint64_t seed = gw_hash(topic.data, topic.size, has_event_time);
    gw_buffer_printf(&id, "%s-%.*s-%08" PRIx32, catalog, TOPIC_IN_ID,
                     gw_is_topic_name(topic.data, GW_LONGEST_TOPIC) ? topic.data : "",
                     (uint32_t)gw_hash(created.data, created.size, seed));
    entry.id = gw_buffer_string(&id);
    gw_catalog_entry_write(&entry, value);
    value->failed |= id.failed || scratch.failed;
    gw_buffer_free(&scratch);
    gw_buffer_free(&id);
}

static void add_record(gw_buffer *records, const listed *type, gw_text value)
{
    gw_buffer_printf(records, "%s/geomesa", gw_buffer_text(&type->name).data);
    gw_buffer_add_char(records, 0);
    gw_buffer_add(records, value.data, value.size);
    gw_buffer_add_char(records, 0);
}

gw_status gw_geomesa_types_tell(gw_geomesa_types *geomesa_types, const char *catalog,
                                gw_buffer *records, gw_error *err)
{
    gw_buffer value = {0};
    for (size_t i = 0; geomesa_types->has_news && !records->failed && i < geomesa_types->count;
         i++) {
        listed *type = &geomesa_types->types[i];
        gw_buffer_clear(&value);
        if (type->spec.size && !is_renamed(geomesa_types, type)) write_entry(type, catalog, &value);
        records->failed |= value.failed;
        if (same(&value, &type->told)) continue;
        if (type->told.size) add_record(records, type, gw_text_of(""));
        if (value.size) add_record(records, type, gw_buffer_text(&value));
        records->failed |= !set(&type->told, gw_buffer_bytes(&value));
    }
    geomesa_types->has_news = false;
    gw_buffer_free(&value);
    return gw_buffer_status(records, err);
}
