/* Creating, opening, altering and dropping types. */
#include "base/clock.h"
#include "base/hash.h"
#include "base/task.h"
#include "feature/schema.h"
#include "history/upgrade.h"
#include "store/checkpoint.h"
#include "store/store.h"
#include "wire/branch.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#define SUBSET_MARK ".only_"

static void renew_types(gw_store *store)
{
    GW_LOCK_SCOPE(&store->mutex);
    for (size_t i = 0; i < store->type_count; i++) {
        gw_type *type = store->types[i];
        const gw_schema *schema = type->schema;
        if (type->dropped) continue;
        type->dropped = gw_catalog_renew(store->catalog, &schema, NULL) == GW_ERR_NOT_FOUND;
        type->schema = schema;
    }
}

gw_status gw_store_refresh(gw_store *store, int64_t timeout_ms, gw_error *err)
{
    store->refreshed_at_ms = gw_monotonic_ms();
    const gw_status status = gw_catalog_refresh(store->catalog, timeout_ms, err);
    if (status == GW_OK) renew_types(store);
    return status;
}

gw_status gw_type_check(gw_type *type, gw_error *err)
{
    if (!type) return gw_fail(err, GW_ERR_INVALID, "type is NULL");
    if (!type->dropped) return GW_OK;
    return gw_fail(err, GW_ERR_NOT_FOUND, "the type %s has been dropped",
                   gw_type_schema(type)->name);
}

gw_status gw_type_check_writable(gw_type *type, gw_error *err)
{
    const gw_status status = gw_type_check(type, err);
    if (status != GW_OK || type->source == type) return status;
    const gw_schema *layer = type->schema;
    return gw_fail(err, GW_ERR_INVALID, "%s is a layer, which is read-only: change %s instead",
                   layer->name, layer->layer_of);
}

gw_status gw_type_refresh(gw_type *type, gw_error *err)
{
    gw_status status = gw_type_check(type, err);
    if (status == GW_OK) status = gw_store_refresh(type->store, type->store->log->timeout_ms, err);
    return status == GW_OK ? gw_type_check(type, err) : status;
}

/* Each subset of partitions has a history of its own, which no other reader opens. */
static gw_file_path history_path(const gw_log *log, const char *id)
{
    if (!log->subset.is_partial) return gw_log_file(log, id);
    const uint64_t hash = gw_hash(log->subset.left_out, sizeof log->subset.left_out, 0);
    return gw_log_file(log, gw_file_path_of("%s" SUBSET_MARK "%016" PRIx64, id, hash).text);
}

gw_status gw_type_each_subset_file(gw_type *type, gw_file_fn *visit, void *ctx, gw_error *err)
{
    const gw_log *log = type->store->log;
    if (!log->is_remote) return GW_OK;
    DIR *directory = opendir(log->directory.text);
    if (!directory)
        return errno == ENOENT ? GW_OK : gw_fail_errno(err, "read", log->directory.text);
    const gw_file_path pattern =
        gw_file_path_of("%s" SUBSET_MARK "*.sqlite", gw_type_schema(type)->id);
    gw_status status = GW_OK;
    for (const struct dirent *entry; status == GW_OK && (entry = readdir(directory));)
        if (fnmatch(pattern.text, entry->d_name, 0) == 0)
            status =
                visit(gw_file_path_of("%s/%s", log->directory.text, entry->d_name).text, ctx, err);
    closedir(directory);
    return status;
}

static gw_status remove_file(const char *path, void *ctx, gw_error *err)
{
    (void)ctx;
    return gw_db_remove(path, err);
}

static gw_status remove_histories(gw_type *type, gw_error *err)
{
    const gw_status status =
        gw_db_remove(gw_log_file(type->store->log, gw_type_schema(type)->id).text, err);
    return status == GW_OK ? gw_type_each_subset_file(type, remove_file, NULL, err) : status;
}

static gw_status upgrade_history(void *ctx, gw_db *db, gw_error *err)
{
    gw_type *type = ctx;
    if (type->has_upgraded) return GW_OK;
    gw_decoder decoder = gw_type_decoder(type, false);
    const gw_status status =
        gw_history_upgrade(&type->history, db, &decoder, &type->store->notifier, err);
    if (status == GW_OK) type->has_upgraded = true;
    return status;
}

static gw_type *add_type(gw_store *store, const gw_schema *schema, gw_type *source)
{
    const gw_file_path path = history_path(store->log, schema->id);
    if (!GW_RESERVE(store->types, store->type_capacity, store->type_count + 1)) return NULL;
    gw_type *type = calloc(1, sizeof *type + strlen(path.text) + 1);
    if (!type) return NULL;
    memcpy(type->path, path.text, strlen(path.text) + 1);
    type->store = store;
    type->source = source ? source : type;
    type->schema = schema;
    type->history =
        (gw_history){store->log->connections,
                     {type->path, store->log->is_remote, .timeout_ms = store->log->timeout_ms},
                     upgrade_history,
                     type};
    gw_maintenance_init(&type->maintenance);
    pthread_mutex_init(&type->mutex, NULL);
    return store->types[store->type_count++] = type;
}

static gw_type *find_or_add(gw_store *store, const gw_schema *schema, gw_type *source)
{
    GW_LOCK_SCOPE(&store->mutex);
    for (size_t i = 0; i < store->type_count; i++)
        if (!store->types[i]->dropped &&
            strcmp(gw_type_schema(store->types[i])->id, schema->id) == 0)
            return store->types[i];
    return add_type(store, schema, source);
}

gw_status gw_store_type_of(gw_store *store, const gw_schema *schema, gw_type **type, gw_error *err)
{
    const gw_schema *source = schema;
    const gw_status status =
        schema->layer_of ? gw_catalog_source(store->catalog, schema, &source, err) : GW_OK;
    if (status != GW_OK) return status;
    gw_type *found = find_or_add(store, source, NULL);
    if (found && source != schema) found = find_or_add(store, schema, found);
    if (type) *type = found;
    return found ? GW_OK : gw_fail_memory(err);
}

gw_status gw_type_shared(gw_type *type, gw_type **shared, gw_error *err)
{
    *shared = type;
    gw_store *lender = type->store->lender;
    return lender ? gw_store_type_of(lender, type->schema, shared, err) : GW_OK;
}

gw_status gw_store_create_type(gw_store *store, const gw_type_options *options, gw_type **type,
                               gw_error *err)
{
    if (!store || !options)
        return gw_fail(err, GW_ERR_INVALID, "create: %s is NULL", store ? "options" : "store");
    const gw_schema *schema;
    const gw_status status = gw_catalog_create(store->catalog, options, NULL, &schema, err);
    return status == GW_OK ? gw_store_type_of(store, schema, type, err) : status;
}

gw_status gw_store_attach_type(gw_store *store, const gw_type_options *options, const char *topic,
                               gw_type **type, gw_error *err)
{
    if (!store || !options)
        return gw_fail(err, GW_ERR_INVALID, "attach: %s is NULL", store ? "options" : "store");
    const gw_schema *schema = NULL;
    const gw_status status = gw_catalog_attach(store->catalog, options, topic, &schema, err);
    return status == GW_OK ? gw_store_type_of(store, schema, type, err) : status;
}

/* Whether `existing` is `wanted`, or what appending and widening attributes can make of it. */
static bool has_grown_from(const gw_schema *existing, const gw_schema *wanted)
{
    bool fits =
        existing->attribute_count >= wanted->attribute_count &&
        existing->time_index == wanted->time_index &&
        (wanted->geometry_index < 0 || existing->geometry_index == wanted->geometry_index) &&
        strcmp(existing->crs.name, wanted->crs.name) == 0;
    for (size_t i = 0; fits && i < wanted->attribute_count; i++) {
        const gw_attribute *now = &existing->attributes[i], *before = &wanted->attributes[i];
        fits = strcmp(now->name, before->name) == 0 && gw_attribute_holds(now, before);
    }
    return fits;
}

gw_status gw_store_ensure_type(gw_store *store, const gw_type_options *options, gw_type **type,
                               gw_error *err)
{
    gw_status status = gw_store_create_type(store, options, type, err);
    if (status != GW_ERR_EXISTS) return status;
    const gw_schema *existing = NULL;
    gw_schema *wanted = NULL;
    if (gw_catalog_find(store->catalog, options->name, &existing, NULL) == GW_ERR_NOT_FOUND)
        return status;
    status = gw_catalog_find(store->catalog, options->name, &existing, err);
    if (status == GW_OK) status = gw_schema_new(options, existing->topic, 1, &wanted, err);
    if (status == GW_OK && !has_grown_from(existing, wanted))
        status = gw_fail(err, GW_ERR_EXISTS,
                         "the type %s exists with other attributes, event time or CRS: %s",
                         existing->name, existing->spec);
    gw_schema_free(wanted);
    renew_types(store);
    return status == GW_OK ? gw_store_type_of(store, existing, type, err) : status;
}

gw_status gw_store_open_type(gw_store *store, const char *name, gw_type **type, gw_error *err)
{
    if (!store || !name || !type) return gw_fail(err, GW_ERR_INVALID, "open: an argument is NULL");
    gw_status status = store->log->is_remote ? gw_task_rest(err) : GW_OK;
    if (status != GW_OK) return status;
    gw_error outage;
    const gw_schema *schema = NULL;
    status = outage.status = gw_store_refresh(store, store->log->timeout_ms, &outage);
    if (status != GW_OK && status != GW_ERR_UNAVAILABLE) return gw_error_copy(err, &outage);
    /* With the brokers down, a type that this machine knows still has its history. */
    status = gw_catalog_find(store->catalog, name, &schema, err);
    if (status != GW_OK) return outage.status != GW_OK ? gw_error_copy(err, &outage) : status;
    return gw_store_type_of(store, schema, type, err);
}

gw_status gw_store_each_type(gw_store *store, gw_type_fn visit, void *ctx, gw_error *err)
{
    if (!store || !visit)
        return gw_fail(err, GW_ERR_INVALID, "types: %s is NULL", store ? "visit" : "store");
    const gw_status status = gw_store_refresh(store, store->log->timeout_ms, err);
    return status == GW_OK ? gw_store_each_known_type(store, visit, ctx, err) : status;
}

gw_status gw_store_each_known_type(gw_store *store, gw_type_fn visit, void *ctx, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer names = {0};
    gw_catalog_list(store->catalog, &names);
    gw_status status = gw_buffer_status(&names, err);
    for (size_t at = 0; status == GW_OK && at < names.size;) {
        const char *name = (const char *)names.data + at;
        at += strlen(name) + 1;
        const gw_schema *schema;
        gw_type *type;
        gw_error trouble;
        /* One that is dropped or unreadable does not hide the others. */
        if (gw_catalog_find(store->catalog, name, &schema, &trouble) != GW_OK) {
            if (trouble.status != GW_ERR_NOT_FOUND)
                gw_notify(&store->notifier, "%s", trouble.message);
            continue;
        }
        status = gw_store_type_of(store, schema, &type, err);
        if (status == GW_OK && !visit(type, ctx)) break;
    }
    return status;
}

const gw_schema *gw_type_schema(gw_type *type)
{
    return type->schema;
}

gw_status gw_type_alter(gw_type *type, const gw_alteration *alteration, gw_error *err)
{
    if (!alteration) return gw_fail(err, GW_ERR_INVALID, "alter: alteration is NULL");
    gw_status status = gw_type_check_writable(type, err);
    if (status != GW_OK) return status;
    status = gw_catalog_alter(type->store->catalog, type->schema, alteration, err);
    renew_types(type->store);
    const bool may_remove = alteration->retention_ms || alteration->thin_after_ms ||
                            alteration->keep_every_ms || alteration->of_events;
    if (status == GW_OK && may_remove) gw_maintenance_finish(type, 0, true);
    return status;
}

gw_status gw_type_drop(gw_type *type, gw_error *err)
{
    gw_status status = gw_type_check(type, err);
    if (status != GW_OK) return status;
    status = gw_catalog_drop(type->store->catalog, type->schema, err);
    renew_types(type->store);
    gw_connections_close(type->store->log->connections);
    if (status != GW_OK || type->source != type) return status;
    /* Other types may be attached to the same topic, which stays. */
    if (!gw_type_schema(type)->attached)
        gw_checkpoints_drop(type->store, gw_type_schema(type)->topic);
    return remove_histories(type, err);
}

static gw_status refresh_schema(void *ctx, const gw_schema **schema, gw_error *err)
{
    gw_type *type = ctx;
    const gw_status status = type->schema == *schema ? gw_type_refresh(type, err) : GW_OK;
    *schema = type->schema;
    return status;
}

gw_decoder gw_type_decoder(gw_type *type, bool reports)
{
    return (gw_decoder){type->schema,
                        refresh_schema,
                        type,
                        reports ? &type->store->notifier : NULL,
                        0,
                        &type->store->log->subset};
}

void gw_type_note_written(gw_type *type, const gw_positions *written)
{
    GW_LOCK_SCOPE(&type->mutex);
    gw_positions_extend(&type->written, written);
}

/* Another writer's open transaction holds the ends back. But Kafka may also have lost the writes.
 */
static gw_status add_own_writes(gw_type *type, int64_t timeout_ms, gw_positions *ends,
                                gw_error *err)
{
    gw_log *log = type->store->log;
    pthread_mutex_lock(&type->mutex);
    gw_positions own = {0};
    if (!gw_positions_reached(ends, &type->written)) own = type->written;
    pthread_mutex_unlock(&type->mutex);
    if (own.count == 0) return GW_OK;
    gw_positions written;
    const gw_status status =
        log->written_ends(log, gw_type_schema(type)->topic, timeout_ms, &written, err);
    if (status != GW_OK) return status;
    pthread_mutex_lock(&type->mutex);
    for (int i = 0; i < own.count; i++) {
        if (own.of[i].offset <= written.of[i].offset) continue;
        if (type->written.of[i].offset == own.of[i].offset) type->written.of[i] = written.of[i];
        own.of[i] = written.of[i];
    }
    pthread_mutex_unlock(&type->mutex);
    gw_positions_extend(ends, &own);
    return GW_OK;
}

gw_status gw_type_ends(gw_type *type, int64_t timeout_ms, gw_positions *ends, gw_error *err)
{
    gw_log *log = type->store->log;
    gw_status status = gw_dialect_of(gw_type_schema(type)).clears_by_time
                           ? gw_store_check_whole(type->store, "a GeoMesa type", err)
                           : GW_OK;
    if (status == GW_OK)
        status = log->ends(log, gw_type_schema(type)->topic, timeout_ms, ends, err);
    if (status == GW_OK && log->is_remote) status = add_own_writes(type, timeout_ms, ends, err);
    if (status != GW_OK) return status;
    pthread_mutex_lock(&type->mutex);
    for (int i = 0; log->is_remote && i < ends->count; i++)
        ends->of[i].offset = gw_offset_on(type->branches[i], ends->of[i].offset);
    const bool has_grown = ends->count > type->partitions;
    if (has_grown) type->partitions = ends->count;
    pthread_mutex_unlock(&type->mutex);
    gw_subset_mask(&log->subset, 0, ends);
    if (has_grown && gw_subset_count(&log->subset, ends->count) == 0)
        gw_notify(&type->store->notifier, "%s has none of the chosen partitions: its last is %d",
                  gw_type_schema(type)->name, ends->count - 1);
    return GW_OK;
}

uint64_t gw_type_erasure_count(const gw_type *type)
{
    return type->source->erasures;
}
