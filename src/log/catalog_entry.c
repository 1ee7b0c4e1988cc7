#include "log/catalog_entry.h"

#include "base/arena.h"
#include "base/json.h"
#include "base/text.h"
#include "feature/schema.h"

#include <inttypes.h>
#include <stdlib.h>

/* An entry has the lowest format that can say it, so that earlier releases read what they can. */
enum { PLAIN_FORMAT = 1, FORMAT_WITH_ID = 2, LATEST_FORMAT = 3, LONGEST_ID = 230 };

bool gw_is_topic_name(const char *name, size_t longest)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const size_t size = strlen(name);
    return size > 0 && size <= longest && name[0] != '.' && strspn(name, allowed) == size;
}

gw_status gw_topic_check_name(const char *topic, gw_error *err)
{
    if (gw_is_topic_name(topic, GW_LONGEST_TOPIC)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "\"%.*s\" is no topic name: expected 1 to %d letters, digits, '_', '-' and '.'",
                   GW_QUOTED(gw_text_of(topic)), GW_LONGEST_TOPIC);
}

static void add_member(gw_buffer *json, const char *name, const char *value)
{
    if (!value) return;
    gw_buffer_printf(json, ",\"%s\":", name);
    gw_json_add_string(json, gw_text_of(value));
}

gw_catalog_entry gw_catalog_entry_of(const gw_schema *schema)
{
    return (gw_catalog_entry){.name = schema->name,
                              .topic = schema->topic,
                              .id = schema->id,
                              .revision = schema->revision,
                              .is_listed = schema->wire == GW_WIRE_GEOMESA && !schema->attached,
                              .options = gw_schema_options(schema)};
}

static void add_layer(const gw_catalog_entry *entry, gw_buffer *value)
{
    add_member(value, "of", entry->source_id);
    add_member(value, "filter", entry->filter);
    gw_buffer_add_string(value, ",\"columns\":[");
    for (size_t i = 0; i < entry->column_count; i++)
        gw_buffer_printf(value, "%s%d", i ? "," : "", entry->columns[i]);
    gw_buffer_add_char(value, ']');
}

static void add_type(const gw_catalog_entry *entry, gw_buffer *value)
{
    const gw_type_options *options = &entry->options;
    if (options->wire == GW_WIRE_GEOMESA) add_member(value, "wire", "geomesa");
    if (entry->is_listed) gw_buffer_add_string(value, ",\"listed\":true");
    add_member(value, "spec", options->spec);
    add_member(value, "time", options->time_attribute);
    add_member(value, "crs", options->crs);
    gw_buffer_printf(value,
                     ",\"expiry_ms\":%" PRId64 ",\"retention_ms\":%" PRId64 ",\"partitions\":%d",
                     options->expiry_ms, options->retention_ms, options->partitions);
    if (options->thin_after_ms)
        gw_buffer_printf(value, ",\"thin_after_ms\":%" PRId64 ",\"keep_every_ms\":%" PRId64,
                         options->thin_after_ms, options->keep_every_ms);
    if (options->of_events) gw_buffer_add_string(value, ",\"events\":true");
}

bool gw_options_need_latest_format(const gw_type_options *options)
{
    return options->thin_after_ms || options->of_events;
}

void gw_catalog_entry_write(const gw_catalog_entry *entry, gw_buffer *value)
{
    const bool is_plain = !entry->source_id && entry->options.wire == GW_WIRE_GEOWAKE;
    const int format = gw_options_need_latest_format(&entry->options) ? LATEST_FORMAT
                       : is_plain                                     ? PLAIN_FORMAT
                                                                      : FORMAT_WITH_ID;
    gw_buffer_printf(value, "{\"format\":%d,\"revision\":%" PRId64, format, entry->revision);
    if (entry->is_first && entry->revision > 1) gw_buffer_add_string(value, ",\"first\":true");
    add_member(value, "name", entry->name);
    add_member(value, "topic", entry->topic);
    if (!is_plain) add_member(value, "id", entry->id);
    if (entry->revision > 0) (entry->source_id ? add_layer : add_type)(entry, value);
    if (entry->labels != GW_LABELS_UNKNOWN)
        gw_buffer_printf(value, ",\"labels\":\"%s\"",
                         entry->labels == GW_LABELS_SOME ? "some" : "none");
    if (entry->noted_ms) gw_buffer_printf(value, ",\"noted_ms\":%" PRId64, entry->noted_ms);
    gw_buffer_add_char(value, '}');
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

static gw_label_note labels_of(const gw_json *object)
{
    const char *note = string_of(object, "labels");
    return !note ? GW_LABELS_UNKNOWN : strcmp(note, "none") == 0 ? GW_LABELS_NONE : GW_LABELS_SOME;
}

static gw_status read_columns(const gw_json *list, gw_arena *arena, gw_catalog_entry *entry)
{
    if (!list) return GW_OK;
    int *columns = gw_arena_alloc(arena, (list->count + 1) * sizeof *columns);
    entry->columns = columns;
    for (const gw_json *item = list->first; columns && item; item = item->next) {
        int64_t index;
        if (!gw_integer_parse(item->text, &index) || index < 0 || index >= GW_MAX_ATTRIBUTES)
            return GW_ERR_INVALID;
        columns[entry->column_count++] = (int)index;
    }
    return columns ? GW_OK : GW_ERR_NOMEM;
}

gw_status gw_catalog_entry_read(gw_text key, gw_text value, gw_arena *arena,
                                gw_catalog_entry *entry)
{
    gw_json *json = NULL;
    const gw_status status =
        memchr(key.data, '/', key.size) ? gw_json_parse(value, arena, &json, NULL) : GW_ERR_INVALID;
    if (status != GW_OK) return status;
    const int64_t partitions = integer_of(json, "partitions");
    *entry = (gw_catalog_entry){
        .key = gw_arena_copy(arena, key.data, key.size),
        .value = gw_arena_copy(arena, value.data, value.size),
        .name = string_of(json, "name"),
        .topic = string_of(json, "topic"),
        .id = string_of(json, gw_json_get(json, "id") ? "id" : "topic"),
        .is_listed = gw_json_get(json, "listed") != NULL,
        .source_id = string_of(json, "of"),
        .filter = string_of(json, "filter"),
        .revision = integer_of(json, "revision"),
        .format = integer_of(json, "format"),
        .is_first = integer_of(json, "revision") == 1 || gw_json_get(json, "first"),
        .labels = labels_of(json),
        .noted_ms = integer_of(json, "noted_ms"),
        .options = {.name = string_of(json, "name"),
                    .spec = string_of(json, "spec"),
                    .time_attribute = string_of(json, "time"),
                    .crs = string_of(json, "crs"),
                    .expiry_ms = integer_of(json, "expiry_ms"),
                    .retention_ms = integer_of(json, "retention_ms"),
                    .partitions = partitions == (int)partitions ? (int)partitions : -1,
                    .wire = gw_json_get(json, "wire") ? GW_WIRE_GEOMESA : GW_WIRE_GEOWAKE,
                    .thin_after_ms = integer_of(json, "thin_after_ms"),
                    .keep_every_ms = integer_of(json, "keep_every_ms"),
                    .of_events = gw_json_get(json, "events") != NULL}};
    if (!entry->key || !entry->value) return GW_ERR_NOMEM;
    const bool is_ours = entry->name && entry->topic && entry->id && entry->format > 0 &&
                         gw_is_topic_name(entry->id, LONGEST_ID);
    return is_ours ? read_columns(gw_json_get(json, "columns"), arena, entry) : GW_ERR_INVALID;
}

static gw_status make_layer(const gw_catalog_entry *entry, const gw_schema *source,
                            gw_schema **schema, gw_error *err)
{
    gw_type_options options = gw_schema_options(source);
    gw_buffer spec = {0};
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < entry->column_count; i++) {
        const int index = entry->columns[i];
        const gw_attribute *column =
            (size_t)index < source->attribute_count ? &source->attributes[index] : NULL;
        if (column)
            gw_buffer_printf(&spec, "%s%s%s:%s%s", i ? "," : "",
                             index == source->geometry_index ? "*" : "", column->name,
                             column->type_name, column->options);
        else
            status =
                gw_fail(err, GW_ERR_INVALID, "%s has no attribute %d", source->name, index + 1);
    }
    options.name = entry->name;
    if (entry->column_count) options.spec = gw_buffer_string(&spec);
    const gw_identity identity = {source->topic, entry->id,    source->revision,
                                  false,         source->name, entry->filter};
    if (status == GW_OK) status = gw_buffer_status(&spec, err);
    if (status == GW_OK) status = gw_schema_with_identity(&options, &identity, schema, err);
    gw_buffer_free(&spec);
    return status;
}

gw_status gw_catalog_entry_check(const gw_catalog_entry *layer, const gw_schema *source,
                                 gw_error *err)
{
    gw_schema *schema = NULL;
    const gw_status status = make_layer(layer, source, &schema, err);
    gw_schema_free(schema);
    return status;
}

static gw_status project(gw_catalog_entry *entry, const gw_schema *source, const gw_schema **schema,
                         gw_error *err)
{
    gw_projection *known = entry->projections;
    while (known && known->source != source)
        known = known->next;
    if (!known) {
        known = malloc(sizeof *known);
        const gw_status status =
            known ? make_layer(entry, source, &known->schema, err) : gw_fail_memory(err);
        if (status != GW_OK) {
            free(known);
            return status;
        }
        known->source = source;
        known->next = entry->projections;
        entry->projections = known;
    }
    *schema = known->schema;
    return GW_OK;
}

static gw_status make_type(gw_catalog_entry *entry, const gw_schema **schema, gw_error *err)
{
    const gw_identity identity = {.topic = entry->topic,
                                  .id = entry->id,
                                  .revision = (uint32_t)entry->revision,
                                  .attached =
                                      entry->options.wire == GW_WIRE_GEOMESA && !entry->is_listed};
    const gw_status status =
        entry->schema ? GW_OK
                      : gw_schema_with_identity(&entry->options, &identity, &entry->schema, err);
    if (status != GW_OK) return status;
    *schema = entry->schema;
    return gw_topic_check_name(entry->topic, err);
}

gw_status gw_catalog_entry_schema(gw_catalog_entry *entry, const gw_schema *source,
                                  const gw_schema **schema, gw_error *err)
{
    if (entry->format > LATEST_FORMAT)
        return gw_fail(err, GW_ERR_CORRUPT,
                       "the type %s has format %" PRId64 ", from a later release", entry->name,
                       entry->format);
    gw_error reason;
    if ((source ? project(entry, source, schema, &reason) : make_type(entry, schema, &reason)) ==
        GW_OK)
        return GW_OK;
    return gw_fail(err, reason.status == GW_ERR_NOMEM ? GW_ERR_NOMEM : GW_ERR_CORRUPT,
                   "the catalog's entry for %s: %s", entry->name, reason.message);
}

void gw_catalog_entry_release(gw_catalog_entry *entry)
{
    gw_schema_free(entry->schema);
    while (entry->projections) {
        gw_projection *first = entry->projections;
        entry->projections = first->next;
        gw_schema_free(first->schema);
        free(first);
    }
}
