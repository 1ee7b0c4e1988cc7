/* Creating, altering and dropping types. */
#include "base/hash.h"
#include "feature/schema.h"
#include "geomesa/catalog.h"
#include "log/catalog_parts.h"
#include "wire/update.h"

#include <inttypes.h>

static gw_status refresh(gw_catalog *catalog, gw_error *err)
{
    return gw_catalog_refresh(catalog, catalog->log->timeout_ms, err);
}

gw_status gw_catalog_write(gw_catalog *catalog, const char *topic, const gw_buffer *keys,
                           gw_bytes value, gw_error *err)
{
    gw_log *log = catalog->log;
    gw_producer *producer = NULL;
    gw_status status = gw_buffer_status(keys, err);
    if (status == GW_OK) status = log->open_producer(log, topic, &producer, err);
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

static bool came_first(gw_catalog *catalog, const gw_catalog_entry *claim, const char *key)
{
    bool first = false;
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; i < catalog->count; i++) {
        const gw_catalog_entry *entry = catalog->entries[i];
        const bool is_rival = claim->is_first ? entry->is_first
                                              : entry->revision == claim->revision &&
                                                    strcmp(entry->id, claim->id) == 0;
        if (!is_rival || strcmp(entry->name, claim->name) != 0 ||
            !gw_catalog_entry_stands(catalog, entry))
            continue;
        first = strcmp(entry->key, key) == 0;
        break;
    }
    pthread_mutex_unlock(&catalog->mutex);
    return first;
}

static gw_status fail_exists(const char *name, gw_error *err)
{
    return gw_fail(err, GW_ERR_EXISTS, "the type %s exists already", name);
}

/* Under a new key, which is left in `key`. */
static gw_status write_entry(gw_catalog *catalog, const char *topic, const gw_catalog_entry *entry,
                             gw_buffer *key, gw_error *err)
{
    gw_buffer value = {0};
    gw_buffer_printf(key, "%s/%016" PRIx64, entry->name, gw_random());
    gw_buffer_add_char(key, 0);
    gw_catalog_entry_write(entry, &value);
    gw_status status = gw_buffer_status(&value, err);
    if (status == GW_OK)
        status = gw_catalog_write(catalog, topic, key, gw_buffer_bytes(&value), err);
    gw_buffer_free(&value);
    return status;
}

/* GW_ERR_EXISTS, with the claim withdrawn, if another process made that revision first. */
static gw_status claim(gw_catalog *catalog, const gw_catalog_entry *entry, gw_error *err)
{
    const char *topic = gw_catalog_home(catalog);
    gw_buffer key = {0};
    gw_status status = write_entry(catalog, topic, entry, &key, err);
    if (status == GW_OK && !came_first(catalog, entry, gw_buffer_text(&key).data)) {
        gw_catalog_write(catalog, topic, &key, (gw_bytes){0}, NULL);
        status = fail_exists(entry->name, err);
    }
    gw_buffer_free(&key);
    return status;
}

static gw_status claim_revision(gw_catalog *catalog, const gw_schema *schema, gw_error *err)
{
    const gw_catalog_entry entry = gw_catalog_entry_of(schema);
    return claim(catalog, &entry, err);
}

gw_status gw_catalog_note_labels(gw_catalog *catalog, const gw_schema *schema, gw_label_note note,
                                 gw_error *err)
{
    const gw_catalog_entry entry = {
        .name = schema->name, .topic = schema->topic, .labels = note, .noted_ms = gw_now_ms()};
    gw_buffer key = {0};
    const gw_status status = write_entry(catalog, gw_catalog_home(catalog), &entry, &key, err);
    gw_buffer_free(&key);
    return status;
}

/* Any other topic would sooner or later forget the types. */
gw_status gw_catalog_prepare(gw_catalog *catalog, const char *topic, gw_error *err)
{
    gw_log *log = catalog->log;
    gw_positions ends;
    gw_status status = log->ends(log, topic, log->timeout_ms, &ends, err);
    if (status == GW_ERR_NOT_FOUND || (status == GW_OK && ends.count == 0))
        status = log->create_topic(
            log, topic,
            &(gw_topic_options){.partitions = 1, .compacted = true, .stays_small = true}, err);
    else if (status == GW_OK)
        status = GW_ERR_EXISTS;
    if (status == GW_ERR_EXISTS) status = log->check_compacted(log, topic, err);
    if (status == GW_ERR_INVALID) gw_error_prefix(err, "%s cannot be a catalog", topic);
    return status;
}

static gw_status check_free(gw_catalog *catalog, const char *name, gw_error *err)
{
    if (!name) return gw_fail(err, GW_ERR_INVALID, "a type needs a name");
    const gw_schema *existing;
    const gw_status status = refresh(catalog, err);
    return status != GW_OK || gw_catalog_find(catalog, name, &existing, NULL) == GW_ERR_NOT_FOUND
               ? status
               : fail_exists(name, err);
}

static gw_status make_room(gw_catalog *catalog, const char *name, gw_error *err)
{
    const gw_status status = check_free(catalog, name, err);
    return status == GW_OK ? gw_catalog_prepare(catalog, gw_catalog_home(catalog), err) : status;
}

static gw_status add_type(gw_catalog *catalog, const gw_schema *schema, const gw_origin *origin,
                          gw_error *err)
{
    gw_log *log = catalog->log;
    gw_status status = make_room(catalog, schema->name, err);
    const gw_topic_options topic = {.partitions = schema->partitions,
                                    .retention_ms = schema->retention_ms};
    if (status == GW_OK && !schema->attached)
        status = origin ? origin->make_topic(schema, origin->ctx, err)
                        : log->create_topic(log, schema->topic, &topic, err);
    if (status != GW_OK) return status;
    gw_catalog_entry entry = gw_catalog_entry_of(schema);
    entry.is_first = true;
    if (!origin && !schema->attached) entry.labels = GW_LABELS_NONE;
    status = claim(catalog, &entry, err);
    if (status == GW_ERR_EXISTS && !schema->attached) log->delete_topic(log, schema->topic, NULL);
    return status;
}

/* A new one for each creation: nothing of a dropped namesake can reach this type. */
static gw_file_path new_id(const gw_catalog *catalog, const char *name)
{
    return gw_file_path_of("%s-%s-%08" PRIx32, catalog->topic, name ? name : "",
                           (uint32_t)gw_random());
}

static gw_status create(gw_catalog *catalog, const gw_type_options *options,
                        const gw_identity *identity, const gw_origin *origin,
                        const gw_schema **schema, gw_error *err)
{
    gw_schema *first = NULL;
    gw_status status = gw_schema_with_identity(options, identity, &first, err);
    if (status == GW_OK && first->attached) status = gw_geomesa_types_check(first, err);
    if (status == GW_OK) status = add_type(catalog, first, origin, err);
    *schema = first;
    if (status == GW_OK) status = gw_catalog_renew(catalog, schema, err);
    if (status != GW_OK) *schema = NULL;
    gw_schema_free(first);
    return status;
}

static gw_status need_kafka(const gw_catalog *catalog, gw_error *err)
{
    if (catalog->log->is_remote) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "a GeoMesa topic is in Kafka, but no brokers were given");
}

gw_status gw_catalog_create(gw_catalog *catalog, const gw_type_options *options,
                            const gw_origin *origin, const gw_schema **schema, gw_error *err)
{
    const gw_file_path topic = new_id(catalog, options->name);
    const gw_identity identity = {.topic = topic.text, .revision = origin ? origin->revision : 1};
    if (options->wire != GW_WIRE_GEOMESA)
        return create(catalog, options, &identity, origin, schema, err);
    gw_status status = need_kafka(catalog, err);
    if (status == GW_OK) status = check_free(catalog, options->name, err);
    if (status == GW_OK) status = gw_geomesa_types_create(catalog, options, err);
    return status == GW_OK ? gw_catalog_find(catalog, options->name, schema, err) : status;
}

gw_status gw_catalog_attach(gw_catalog *catalog, const gw_type_options *options, const char *topic,
                            const gw_schema **schema, gw_error *err)
{
    gw_log *log = catalog->log;
    gw_buffer named = {0};
    gw_positions ends;
    gw_status status = need_kafka(catalog, err);
    if (status == GW_OK && !options->spec)
        status = gw_fail(err, GW_ERR_INVALID, "a type needs a spec");
    if (status == GW_OK && !topic) {
        status = gw_geomesa_user_data(options->spec, GW_GEOMESA_TOPIC_KEY, &named, err);
        topic = gw_buffer_string(&named);
    }
    if (status == GW_ERR_NOT_FOUND || (status == GW_OK && !topic))
        status = gw_fail(err, GW_ERR_INVALID,
                         "no topic was given, and the spec has no " GW_GEOMESA_TOPIC_KEY);
    if (status == GW_OK) status = gw_topic_check_name(topic, err);
    if (status == GW_OK) status = log->ends(log, topic, log->timeout_ms, &ends, err);
    if (status == GW_OK) {
        gw_type_options attached = *options;
        attached.wire = GW_WIRE_GEOMESA;
        attached.partitions = ends.count;
        const gw_file_path id = new_id(catalog, options->name);
        status =
            create(catalog, &attached,
                   &(gw_identity){.topic = topic, .id = id.text, .revision = 1, .attached = true},
                   NULL, schema, err);
    }
    gw_buffer_free(&named);
    return status;
}

gw_status gw_catalog_add_layer(gw_catalog *catalog, const gw_schema *source, gw_catalog_entry layer,
                               const gw_schema **schema, gw_error *err)
{
    const gw_file_path id = new_id(catalog, layer.name);
    layer.id = id.text;
    layer.topic = source->topic;
    layer.source_id = source->id;
    layer.revision = 1;
    layer.is_first = true;
    gw_status status = gw_catalog_entry_check(&layer, source, err);
    if (status == GW_OK) status = make_room(catalog, layer.name, err);
    if (status == GW_OK) status = claim(catalog, &layer, err);
    return status == GW_OK ? gw_catalog_find(catalog, layer.name, schema, err) : status;
}

static bool is_listed(const gw_schema *schema)
{
    return !schema->layer_of && gw_catalog_entry_of(schema).is_listed;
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
        if (status == GW_OK && next->wire == GW_WIRE_GEOMESA)
            status = gw_geomesa_types_check(next, err);
        if (status == GW_OK && alteration->retention_ms && !next->attached)
            status =
                catalog->log->set_retention(catalog->log, next->topic, next->retention_ms, err);
        if (status == GW_OK)
            status = is_listed(next) ? gw_geomesa_types_alter(catalog, next, err)
                                     : claim_revision(catalog, next, err);
        gw_schema_free(next);
    } while (status == GW_ERR_EXISTS && gw_catalog_renew(catalog, &schema, NULL) == GW_OK);
    return status == GW_OK || status == GW_ERR_EXISTS ? gw_catalog_renew(catalog, &schema, err)
                                                      : status;
}

/* Those of the type's layers too. Newest first, so that no claim that lost is left to win. */
static gw_status remove_entries(gw_catalog *catalog, const gw_schema *schema, gw_error *err)
{
    gw_buffer keys = {0};
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = catalog->count; i-- > 0;) {
        const gw_catalog_entry *entry = catalog->entries[i];
        const bool is_its = strcmp(entry->name, schema->name) == 0 ||
                            (entry->source_id && strcmp(entry->source_id, schema->id) == 0);
        if (is_its && !entry->removed && !entry->is_listed)
            gw_buffer_add(&keys, entry->key, strlen(entry->key) + 1);
    }
    pthread_mutex_unlock(&catalog->mutex);
    const gw_status status =
        keys.size ? gw_catalog_write(catalog, gw_catalog_home(catalog), &keys, (gw_bytes){0}, err)
                  : gw_buffer_status(&keys, err);
    gw_buffer_free(&keys);
    return status;
}

/* The topic goes first, so that a drop that is cut short can be repeated. */
gw_status gw_catalog_drop(gw_catalog *catalog, const gw_schema *schema, gw_error *err)
{
    gw_status status = refresh(catalog, err);
    if (status == GW_OK) status = gw_catalog_renew(catalog, &schema, err);
    if (status != GW_OK) return status;
    if (!schema->attached && !schema->layer_of)
        status = catalog->log->delete_topic(catalog->log, schema->topic, err);
    if (status != GW_OK && status != GW_ERR_NOT_FOUND) return status;
    status = remove_entries(catalog, schema, err);
    return status == GW_OK && is_listed(schema) ? gw_geomesa_types_remove(catalog, schema, err)
                                                : status;
}
