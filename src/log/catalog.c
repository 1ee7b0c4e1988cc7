/* Reading the catalog. */
#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "feature/schema.h"
#include "log/catalog_parts.h"
#include "wire/update.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_COPY_SIZE = 1 << 30 };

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
    pthread_mutex_init(&catalog->reading, NULL);
    pthread_mutex_init(&catalog->mutex, NULL);
    return catalog;
}

void gw_catalog_free(gw_catalog *catalog)
{
    if (!catalog) return;
    for (size_t i = 0; i < catalog->count; i++)
        gw_schema_free(catalog->entries[i]->schema);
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
    gw_catalog_entry entry;
    if (!key.data || !value.data || !gw_catalog_entry_read(key, value, catalog->arena, &entry))
        return GW_OK;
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
    return order ? order : a->order < b->order ? -1 : 1;
}

static void choose_revisions(gw_catalog *catalog)
{
    gw_catalog_entry **types = catalog->types;
    size_t held = 0, chosen = 0;
    for (size_t i = 0; i < catalog->count; i++)
        if (!catalog->entries[i]->removed) types[held++] = catalog->entries[i];
    if (held) qsort((void *)types, held, sizeof *types, by_name_and_order);
    for (size_t i = 0; i < held; i++) {
        const gw_catalog_entry *last = chosen ? types[chosen - 1] : NULL;
        if (!last || strcmp(last->name, types[i]->name) != 0) {
            if (types[i]->is_first) types[chosen++] = types[i];
        } else if (types[i]->revision == last->revision + 1 &&
                   strcmp(types[i]->topic, last->topic) == 0) {
            types[chosen - 1] = types[i];
        }
    }
    catalog->type_count = chosen;
}

/* Takes in records that are kept as a key and a value, each with a NUL after it. An empty value is
 * a removal. They are taken all at once, so that nobody sees the catalog half read. */
static gw_status take_records(gw_catalog *catalog, gw_buffer *records, bool afresh, gw_error *err)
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

static void keep_field(gw_buffer *records, gw_bytes field)
{
    if (field.size)
        gw_buffer_add(records, field.data, strnlen((const char *)field.data, field.size));
    gw_buffer_add_char(records, 0);
}

static gw_status read_until(gw_catalog *catalog, gw_position *position, int64_t end,
                            int64_t timeout_ms, gw_buffer *records, gw_error *err)
{
    gw_log *log = catalog->log;
    gw_consumer *consumer = NULL;
    gw_status status =
        log->open_consumer(log, catalog->topic, &(gw_positions){1, {*position}}, &consumer, err);
    int64_t deadline = gw_monotonic_ms() + timeout_ms;
    while (status == GW_OK && position->offset < end) {
        const gw_record *batch;
        size_t count;
        status = consumer->poll(consumer, 100, &batch, &count, err);
        for (size_t i = 0; i < count; i++) {
            gw_position_pass(position, &batch[i]);
            keep_field(records, batch[i].key);
            keep_field(records, batch[i].value);
        }
        if (count > 0) deadline = gw_monotonic_ms() + timeout_ms;
        if (status == GW_OK && gw_ms_until(deadline) == 0)
            status = gw_fail(err, GW_ERR_UNAVAILABLE, "timed out reading the catalog %s",
                             catalog->topic);
    }
    if (consumer) consumer->close(consumer);
    return status;
}

const char *gw_catalog_topic(const gw_catalog *catalog)
{
    return catalog->topic;
}

gw_file_path gw_catalog_file(const gw_catalog *catalog)
{
    if (!catalog->log->is_remote) return gw_log_file(catalog->log, catalog->topic);
    return gw_file_path_of("%s/%s.catalog", catalog->log->directory.text, catalog->topic);
}

/* A history is of no use without its type, so a copy is kept for when the brokers are down. */
static void save_copy(gw_catalog *catalog)
{
    gw_buffer copy = {0}, old = {0};
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; i < catalog->count; i++) {
        if (catalog->entries[i]->removed) continue;
        keep_field(&copy, gw_text_bytes(gw_text_of(catalog->entries[i]->key)));
        keep_field(&copy, gw_text_bytes(gw_text_of(catalog->entries[i]->value)));
    }
    pthread_mutex_unlock(&catalog->mutex);
    gw_file_read(gw_catalog_file(catalog).text, MAX_COPY_SIZE, &old, NULL);
    /* If it cannot be written, neither can the history, which says so. */
    if (!copy.failed && !gw_text_equals(gw_buffer_text(&copy), gw_buffer_text(&old)))
        gw_file_replace(gw_catalog_file(catalog).text, gw_buffer_bytes(&copy), NULL);
    gw_buffer_free(&copy);
    gw_buffer_free(&old);
}

static gw_status read_news(gw_catalog *catalog, int64_t timeout_ms, gw_buffer *records,
                           gw_error *err)
{
    gw_positions ends;
    gw_status status = catalog->log->ends(catalog->log, catalog->topic, timeout_ms, &ends, err);
    if (status != GW_OK && status != GW_ERR_NOT_FOUND) return status;
    const int64_t end = status == GW_OK ? ends.of[0].offset : 0;
    const bool afresh = !catalog->has_read || end < catalog->position.offset;
    gw_position position = afresh ? (gw_position){0} : catalog->position;
    if (!afresh && end == position.offset) return GW_OK;

    status = end > position.offset ? read_until(catalog, &position, end, timeout_ms, records, err)
                                   : GW_OK;
    if (status == GW_OK) status = take_records(catalog, records, afresh, err);
    if (status != GW_OK) return status;
    catalog->position = position;
    catalog->has_read = true;
    /* A catalog that has vanished leaves its copy behind. */
    if (catalog->log->is_remote && end > 0) save_copy(catalog);
    return GW_OK;
}

gw_status gw_catalog_refresh(gw_catalog *catalog, int64_t timeout_ms, gw_error *err)
{
    gw_buffer records = {0};
    pthread_mutex_lock(&catalog->reading);
    const gw_status status = read_news(catalog, timeout_ms, &records, err);
    gw_buffer_clear(&records);
    if (status == GW_ERR_UNAVAILABLE && catalog->count == 0 &&
        gw_file_read(gw_catalog_file(catalog).text, MAX_COPY_SIZE, &records, NULL) == GW_OK)
        take_records(catalog, &records, true, NULL);
    pthread_mutex_unlock(&catalog->reading);
    gw_buffer_free(&records);
    return status;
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

gw_status gw_catalog_find(gw_catalog *catalog, const char *name, const gw_schema **schema,
                          gw_error *err)
{
    pthread_mutex_lock(&catalog->mutex);
    gw_catalog_entry *entry = find_entry(catalog, name);
    const gw_status status =
        entry ? gw_catalog_entry_schema(entry, schema, err) : fail_unknown(catalog, name, err);
    pthread_mutex_unlock(&catalog->mutex);
    return status;
}

gw_status gw_catalog_renew(gw_catalog *catalog, const gw_schema **schema, gw_error *err)
{
    pthread_mutex_lock(&catalog->mutex);
    gw_catalog_entry *entry = find_entry(catalog, (*schema)->name);
    const gw_status status =
        entry && strcmp(entry->topic, (*schema)->topic) == 0
            ? gw_catalog_entry_schema(entry, schema, err)
            : gw_fail(err, GW_ERR_NOT_FOUND, "the type %s has been dropped", (*schema)->name);
    pthread_mutex_unlock(&catalog->mutex);
    return status;
}

void gw_catalog_list(gw_catalog *catalog, gw_buffer *names)
{
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; i < catalog->type_count; i++)
        keep_field(names, gw_text_bytes(gw_text_of(catalog->types[i]->name)));
    pthread_mutex_unlock(&catalog->mutex);
}
