/* Creating, altering and dropping types. */
#include "base/hash.h"
#include "feature/schema.h"
#include "log/catalog_parts.h"
#include "wire/update.h"

#include <inttypes.h>

static gw_status refresh(gw_catalog *catalog, gw_error *err)
{
    return gw_catalog_refresh(catalog, catalog->log->timeout_ms, err);
}

/* Writes a record for each of the NUL-terminated keys, and reads the catalog again. */
static gw_status write_records(gw_catalog *catalog, const gw_buffer *keys, gw_bytes value,
                               gw_error *err)
{
    gw_log *log = catalog->log;
    gw_producer *producer = NULL;
    gw_status status = gw_buffer_status(keys, err);
    if (status == GW_OK) status = log->open_producer(log, catalog->topic, &producer, err);
    if (status != GW_OK) return status;
    for (size_t at = 0; status == GW_OK && at < keys->size;) {
        const gw_record record = {.key = gw_text_bytes(gw_text_of((const char *)keys->data + at)),
                                  .value = value};
        status = producer->produce(producer, &record, INT64_MAX, err);
        at += record.key.size + 1;
    }
    if (status == GW_OK) status = producer->flush(producer, NULL, err);
    producer->close(producer);
    return status == GW_OK ? refresh(catalog, err) : status;
}

static bool came_first(gw_catalog *catalog, const gw_schema *schema, bool is_first, const char *key)
{
    bool first = false;
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; i < catalog->count; i++) {
        const gw_catalog_entry *entry = catalog->entries[i];
        const bool is_rival = is_first ? entry->is_first
                                       : entry->revision == schema->revision &&
                                             strcmp(entry->topic, schema->topic) == 0;
        if (entry->removed || !is_rival || strcmp(entry->name, schema->name) != 0) continue;
        first = strcmp(entry->key, key) == 0;
        break;
    }
    pthread_mutex_unlock(&catalog->mutex);
    return first;
}

/* GW_ERR_EXISTS, with the claim withdrawn, if another process made that revision first. */
static gw_status claim_revision(gw_catalog *catalog, const gw_schema *schema, bool is_first,
                                gw_error *err)
{
    gw_buffer key = {0}, value = {0};
    gw_catalog_entry_write(schema, is_first, &key, &value);
    gw_buffer_add_char(&key, 0);
    gw_status status = gw_buffer_status(&value, err);
    if (status == GW_OK) status = write_records(catalog, &key, gw_buffer_bytes(&value), err);
    if (status == GW_OK && !came_first(catalog, schema, is_first, gw_buffer_text(&key).data)) {
        write_records(catalog, &key, (gw_bytes){0}, NULL);
        status = gw_fail(err, GW_ERR_EXISTS, "the type %s exists already", schema->name);
    }
    gw_buffer_free(&key);
    gw_buffer_free(&value);
    return status;
}

/* Any other topic would sooner or later forget the types. */
static gw_status make_catalog(gw_catalog *catalog, gw_error *err)
{
    gw_log *log = catalog->log;
    gw_positions ends;
    gw_status status = log->ends(log, catalog->topic, log->timeout_ms, &ends, err);
    if (status == GW_ERR_NOT_FOUND || (status == GW_OK && ends.count == 0))
        status = log->create_topic(log, catalog->topic,
                                   &(gw_topic_options){.partitions = 1, .compacted = true}, err);
    else if (status == GW_OK)
        status = GW_ERR_EXISTS;
    if (status == GW_ERR_EXISTS) status = log->check_compacted(log, catalog->topic, err);
    if (status == GW_ERR_INVALID) gw_error_prefix(err, "%s cannot be a catalog", catalog->topic);
    return status;
}

static gw_status add_type(gw_catalog *catalog, const gw_schema *schema, const gw_origin *origin,
                          gw_error *err)
{
    gw_log *log = catalog->log;
    const gw_schema *existing;
    gw_status status = refresh(catalog, err);
    if (status == GW_OK &&
        gw_catalog_find(catalog, schema->name, &existing, NULL) != GW_ERR_NOT_FOUND)
        return gw_fail(err, GW_ERR_EXISTS, "the type %s exists already", schema->name);
    if (status == GW_OK) status = make_catalog(catalog, err);
    const gw_topic_options topic = {.partitions = schema->partitions,
                                    .retention_ms = schema->retention_ms};
    if (status == GW_OK)
        status = origin ? origin->make_topic(schema, origin->ctx, err)
                        : log->create_topic(log, schema->topic, &topic, err);
    if (status != GW_OK) return status;
    status = claim_revision(catalog, schema, true, err);
    if (status == GW_ERR_EXISTS) log->delete_topic(log, schema->topic, NULL);
    return status;
}

gw_status gw_catalog_create(gw_catalog *catalog, const gw_type_options *options,
                            const gw_origin *origin, const gw_schema **schema, gw_error *err)
{
    /* A new topic for each creation: nothing of a dropped namesake can reach this type. */
    const gw_file_path topic =
        gw_file_path_of("%s-%s-%08" PRIx32, catalog->topic, options->name ? options->name : "",
                        (uint32_t)gw_random());
    gw_schema *first = NULL;
    gw_status status =
        gw_schema_new(options, topic.text, origin ? origin->revision : 1, &first, err);
    if (status == GW_OK) status = add_type(catalog, first, origin, err);
    *schema = first;
    if (status == GW_OK) status = gw_catalog_renew(catalog, schema, err);
    if (status != GW_OK) *schema = NULL;
    gw_schema_free(first);
    return status;
}

gw_status gw_catalog_alter(gw_catalog *catalog, const gw_schema *schema,
                           const gw_alteration *alteration, gw_error *err)
{
    gw_status status;
    do {
        gw_schema *next = NULL;
        status = refresh(catalog, err);
        if (status == GW_OK) status = gw_catalog_renew(catalog, &schema, err);
        if (status == GW_OK) status = gw_schema_alter(schema, alteration, &next, err);
        if (status == GW_OK && alteration->retention_ms)
            status =
                catalog->log->set_retention(catalog->log, next->topic, next->retention_ms, err);
        if (status == GW_OK) status = claim_revision(catalog, next, false, err);
        gw_schema_free(next);
    } while (status == GW_ERR_EXISTS && gw_catalog_renew(catalog, &schema, NULL) == GW_OK);
    return status == GW_OK || status == GW_ERR_EXISTS ? gw_catalog_renew(catalog, &schema, err)
                                                      : status;
}

/* The topic goes first, so that a drop that is cut short can be repeated. */
gw_status gw_catalog_drop(gw_catalog *catalog, const gw_schema *schema, gw_error *err)
{
    gw_status status = refresh(catalog, err);
    if (status == GW_OK) status = gw_catalog_renew(catalog, &schema, err);
    if (status != GW_OK) return status;
    status = catalog->log->delete_topic(catalog->log, schema->topic, err);
    if (status != GW_OK && status != GW_ERR_NOT_FOUND) return status;

    /* Newest first, so that no claim that lost is left to win. */
    gw_buffer keys = {0};
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = catalog->count; i-- > 0;) {
        const gw_catalog_entry *entry = catalog->entries[i];
        if (!entry->removed && strcmp(entry->name, schema->name) == 0)
            gw_buffer_add(&keys, entry->key, strlen(entry->key) + 1);
    }
    pthread_mutex_unlock(&catalog->mutex);
    status = write_records(catalog, &keys, (gw_bytes){0}, err);
    gw_buffer_free(&keys);
    return status;
}
