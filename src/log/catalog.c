/* The types that the catalog's entries give. */
#include "base/arena.h"
#include "base/text.h"
#include "feature/schema.h"
#include "log/catalog_parts.h"

#include <stdio.h>
#include <stdlib.h>

enum { PARTITIONS_TIMEOUT_MS = 1000 };

gw_status gw_catalog_check_name(const char *topic, gw_error *err)
{
    if (gw_is_topic_name(topic, GW_LONGEST_CATALOG)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "catalog \"%.*s\": expected 1 to %d letters, digits, '_', '-' and '.'",
                   GW_QUOTED(gw_text_of(topic)), GW_LONGEST_CATALOG);
}

gw_catalog *gw_catalog_new(gw_log *log, const char *topic)
{
    gw_catalog *catalog = calloc(1, sizeof *catalog);
    if (!catalog || !(catalog->arena = gw_arena_new())) {
        free(catalog);
        return NULL;
    }
    catalog->log = log;
    snprintf(catalog->topic, sizeof catalog->topic, "%s", topic);
    snprintf(catalog->annex, sizeof catalog->annex, "%s" GW_ANNEX_SUFFIX, topic);
    pthread_mutex_init(&catalog->reading, NULL);
    pthread_mutex_init(&catalog->mutex, NULL);
    pthread_cond_init(&catalog->refreshed, NULL);
    return catalog;
}

void gw_catalog_free(gw_catalog *catalog)
{
    if (!catalog) return;
    for (size_t i = 0; i < catalog->count; i++)
        gw_catalog_entry_release(catalog->entries[i]);
    gw_geomesa_types_free(&catalog->geomesa_types);
    free((void *)catalog->entries);
    free((void *)catalog->types);
    gw_arena_free(catalog->arena);
    free(catalog);
}

static gw_status take_record(gw_catalog *catalog, gw_text key, gw_text value, gw_error *err)
{
    for (size_t i = 0; !value.data && i < catalog->count; i++)
        if (gw_text_equals(gw_text_of(catalog->entries[i]->key), key))
            catalog->entries[i]->removed = true;
    if (!key.data || !value.data) return GW_OK;
    gw_catalog_entry entry;
    const gw_status status = gw_catalog_entry_read(key, value, catalog->arena, &entry);
    if (status != GW_OK) return status == GW_ERR_NOMEM ? gw_fail_memory(err) : GW_OK;
    entry.order = catalog->count;
    if (!GW_RESERVE(catalog->entries, catalog->capacity, catalog->count + 1) ||
        !GW_RESERVE(catalog->types, catalog->type_capacity, catalog->count + 1) ||
        !(catalog->entries[catalog->count] = gw_arena_copy(catalog->arena, &entry, sizeof entry)))
        return gw_fail_memory(err);
    catalog->count++;
    return GW_OK;
}

static int by_name_and_order(const void *left, const void *right)
{
    const gw_catalog_entry *a = *(gw_catalog_entry *const *)left,
                           *b = *(gw_catalog_entry *const *)right;
    const int order = strcmp(a->name, b->name);
    if (order) return order;
    /* Each reader would find another order between the two kinds. */
    if (a->is_listed != b->is_listed) return a->is_listed ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

bool gw_catalog_entry_stands(const gw_catalog *catalog, const gw_catalog_entry *entry)
{
    bool stands = !entry->source_id;
    for (size_t i = 0; !stands && i < catalog->count; i++)
        stands = !catalog->entries[i]->removed && catalog->entries[i]->revision > 0 &&
                 strcmp(catalog->entries[i]->id, entry->source_id) == 0;
    return stands && !entry->removed;
}

static void choose_revisions(gw_catalog *catalog)
{
    gw_catalog_entry **types = catalog->types;
    size_t held = 0, chosen = 0;
    for (size_t i = 0; i < catalog->count; i++)
        if (gw_catalog_entry_stands(catalog, catalog->entries[i]))
            types[held++] = catalog->entries[i];
    if (held) qsort((void *)types, held, sizeof *types, by_name_and_order);
    for (size_t i = 0; i < held; i++) {
        const gw_catalog_entry *last = chosen ? types[chosen - 1] : NULL;
        if (!last || strcmp(last->name, types[i]->name) != 0) {
            if (types[i]->is_first) types[chosen++] = types[i];
        } else if (types[i]->revision == last->revision + 1 &&
                   strcmp(types[i]->id, last->id) == 0) {
            types[chosen - 1] = types[i];
        }
    }
    catalog->type_count = chosen;
}

gw_status gw_catalog_take(gw_catalog *catalog, gw_buffer *records, bool afresh, gw_error *err)
{
    const char *at = gw_buffer_string(records);
    if (!at) return gw_fail_memory(err);
    gw_status status = GW_OK;
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; afresh && i < catalog->count; i++)
        catalog->entries[i]->removed = true;
    for (const char *end = at + records->size;
         status == GW_OK && at < end && at + strlen(at) < end;) {
        const gw_text key = gw_text_of(at), value = gw_text_of(at + key.size + 1);
        status = take_record(catalog, key, value.size ? value : (gw_text){0}, err);
        at = value.data + value.size + 1;
    }
    choose_revisions(catalog);
    pthread_mutex_unlock(&catalog->mutex);
    return status;
}

static void add_field(gw_buffer *fields, const char *field)
{
    gw_buffer_add(fields, field, strlen(field) + 1);
}

void gw_catalog_dump(gw_catalog *catalog, gw_buffer *records)
{
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; i < catalog->count; i++) {
        if (catalog->entries[i]->removed) continue;
        add_field(records, catalog->entries[i]->key);
        add_field(records, catalog->entries[i]->value);
    }
    pthread_mutex_unlock(&catalog->mutex);
}

const char *gw_catalog_topic(const gw_catalog *catalog)
{
    return catalog->topic;
}

static int name_against_entry(const void *name, const void *entry)
{
    return strcmp(name, (*(gw_catalog_entry *const *)entry)->name);
}

static gw_catalog_entry *find_entry(const gw_catalog *catalog, const char *name)
{
    if (catalog->type_count == 0) return NULL;
    gw_catalog_entry **found =
        (gw_catalog_entry **)bsearch(name, (const void *)catalog->types, catalog->type_count,
                                     sizeof *catalog->types, name_against_entry);
    return found ? *found : NULL;
}

static gw_status fail_unknown(const gw_catalog *catalog, const char *name, gw_error *err)
{
    gw_suggestion suggestion = {.wanted = gw_text_of(name)};
    for (size_t i = 0; i < catalog->type_count; i++)
        gw_suggestion_offer(&suggestion, catalog->types[i]->name);
    if (suggestion.best)
        return gw_fail(err, GW_ERR_NOT_FOUND, "unknown type \"%.*s\"; did you mean %s?",
                       GW_QUOTED(suggestion.wanted), suggestion.best);
    return gw_fail(
        err, GW_ERR_NOT_FOUND, "unknown type \"%.*s\": it is not in the catalog %s %s %s",
        GW_QUOTED(suggestion.wanted), catalog->topic, catalog->log->is_remote ? "on" : "in",
        catalog->log->is_remote ? "Kafka" : catalog->log->directory.text);
}

static gw_catalog_entry *find_by_id(const gw_catalog *catalog, const char *id, const char *name)
{
    gw_catalog_entry *named = name ? find_entry(catalog, name) : NULL;
    if (named && strcmp(named->id, id) == 0) return named;
    for (size_t i = 0; i < catalog->type_count; i++)
        if (strcmp(catalog->types[i]->id, id) == 0) return catalog->types[i];
    return NULL;
}

/* GeoMesa's entries do not say. The mutex is let go meanwhile. */
static int count_partitions(gw_catalog *catalog, const char *topic)
{
    gw_log *log = catalog->log;
    gw_positions ends;
    pthread_mutex_unlock(&catalog->mutex);
    const gw_status status = log->ends(log, topic, PARTITIONS_TIMEOUT_MS, &ends, NULL);
    pthread_mutex_lock(&catalog->mutex);
    return status == GW_OK ? ends.count : 1;
}

static gw_status fail_dropped(const char *name, gw_error *err)
{
    return gw_fail(err, GW_ERR_NOT_FOUND, "the type %s has been dropped", name);
}

/* `partitions` is 0 unless an earlier revision has told. */
static gw_status schema_of(gw_catalog *catalog, gw_catalog_entry *entry, int partitions,
                           const gw_schema **schema, gw_error *err)
{
    gw_catalog_entry *type = entry->source_id ? find_by_id(catalog, entry->source_id, NULL) : entry;
    if (!type || type->source_id) return fail_dropped(entry->name, err);
    if (type->is_listed && !type->schema) {
        const int count = partitions ? partitions : count_partitions(catalog, type->topic);
        type->options.partitions = count;
    }
    const gw_schema *found = NULL;
    gw_status status = gw_catalog_entry_schema(type, NULL, &found, err);
    if (status == GW_OK && type != entry)
        status = gw_catalog_entry_schema(entry, found, &found, err);
    if (status == GW_OK) *schema = found;
    return status;
}

gw_status gw_catalog_find(gw_catalog *catalog, const char *name, const gw_schema **schema,
                          gw_error *err)
{
    pthread_mutex_lock(&catalog->mutex);
    gw_catalog_entry *entry = find_entry(catalog, name);
    const gw_status status =
        entry ? schema_of(catalog, entry, 0, schema, err) : fail_unknown(catalog, name, err);
    pthread_mutex_unlock(&catalog->mutex);
    return status;
}

gw_status gw_catalog_renew(gw_catalog *catalog, const gw_schema **schema, gw_error *err)
{
    pthread_mutex_lock(&catalog->mutex);
    gw_catalog_entry *entry = find_by_id(catalog, (*schema)->id, (*schema)->name);
    const gw_status status = entry ? schema_of(catalog, entry, (*schema)->partitions, schema, err)
                                   : fail_dropped((*schema)->name, err);
    pthread_mutex_unlock(&catalog->mutex);
    return status;
}

gw_status gw_catalog_source(gw_catalog *catalog, const gw_schema *layer, const gw_schema **source,
                            gw_error *err)
{
    pthread_mutex_lock(&catalog->mutex);
    const gw_catalog_entry *entry = find_by_id(catalog, layer->id, layer->name);
    gw_catalog_entry *type =
        entry && entry->source_id ? find_by_id(catalog, entry->source_id, layer->layer_of) : NULL;
    const gw_status status = type ? schema_of(catalog, type, layer->partitions, source, err)
                                  : fail_dropped(layer->name, err);
    pthread_mutex_unlock(&catalog->mutex);
    return status;
}

gw_status gw_catalog_project(gw_catalog *catalog, const gw_schema *source, const gw_schema **layer,
                             gw_error *err)
{
    pthread_mutex_lock(&catalog->mutex);
    gw_catalog_entry *entry = find_by_id(catalog, (*layer)->id, (*layer)->name);
    const gw_status status = entry ? gw_catalog_entry_schema(entry, source, layer, err)
                                   : fail_dropped((*layer)->name, err);
    pthread_mutex_unlock(&catalog->mutex);
    return status;
}

bool gw_catalog_has_id(gw_catalog *catalog, const char *id)
{
    pthread_mutex_lock(&catalog->mutex);
    const bool found = find_by_id(catalog, id, NULL) != NULL;
    pthread_mutex_unlock(&catalog->mutex);
    return found;
}

gw_label_note gw_catalog_label_note(gw_catalog *catalog, const char *id, int64_t *noted_ms)
{
    gw_label_note note = GW_LABELS_UNKNOWN;
    *noted_ms = 0;
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; i < catalog->count; i++) {
        const gw_catalog_entry *entry = catalog->entries[i];
        if (entry->labels <= note || entry->removed || strcmp(entry->id, id) != 0) continue;
        note = entry->labels;
        *noted_ms = entry->noted_ms;
    }
    pthread_mutex_unlock(&catalog->mutex);
    return note;
}

void gw_catalog_list(gw_catalog *catalog, gw_buffer *names)
{
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; i < catalog->type_count; i++)
        add_field(names, catalog->types[i]->name);
    pthread_mutex_unlock(&catalog->mutex);
}
