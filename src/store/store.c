/* Opening and closing a store. */
#include "store/store.h"

#include "history/chunk_cache.h"
#include "store/roster.h"
#include "store/stand_in.h"

#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT_MS = 30000, LONGEST_TIMEOUT_MS = 24 * 3600 * 1000 };

const char *gw_version(void)
{
    return GW_VERSION;
}

/* NULL if neither gives a value. */
static const char *setting(const char *given, const char *variable)
{
    const char *value = given ? given : getenv(variable);
    return value && *value ? value : NULL;
}

static gw_status choose_data(const char *given, gw_file_path *data, gw_error *err)
{
    const char *chosen = setting(given, "GEOWAKE_DATA"), *xdg = setting(NULL, "XDG_DATA_HOME"),
               *home = setting(NULL, "HOME");
    /* Made absolute, so that a later change of directory does not lead to another store. */
    char here[PATH_MAX];
    if (given && !chosen) return gw_fail(err, GW_ERR_INVALID, "the data directory's name is empty");
    if (chosen && gw_refuse_url(chosen, err) != GW_OK) return GW_ERR_INVALID;
    if (chosen && chosen[0] != '/' && !getcwd(here, sizeof here))
        return gw_fail_errno(err, "find", "the current directory");
    if (chosen)
        *data = chosen[0] == '/' ? gw_file_path_of("%s", chosen)
                                 : gw_file_path_of("%s/%s", here, chosen);
    else if (xdg && xdg[0] == '/')
        *data = gw_file_path_of("%s/geowake", xdg);
    else if (home)
        *data = gw_file_path_of("%s/.local/share/geowake", home);
    else
        return gw_fail(err, GW_ERR_INVALID, "no data directory: HOME is not set, nor GEOWAKE_DATA");
    return GW_OK;
}

static gw_status choose_timeout(int64_t *timeout_ms, gw_error *err)
{
    const char *text = setting(NULL, "GEOWAKE_TIMEOUT");
    if (*timeout_ms == 0 && text && gw_duration_parse(text, timeout_ms, err) != GW_OK) {
        gw_error_prefix(err, "GEOWAKE_TIMEOUT");
        return GW_ERR_INVALID;
    }
    if (*timeout_ms == 0) *timeout_ms = DEFAULT_TIMEOUT_MS;
    if (*timeout_ms > 0 && *timeout_ms <= LONGEST_TIMEOUT_MS) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "the timeout must be from 1ms to 1d");
}

static char *without_blanks(const char *text)
{
    char *copy = calloc(strlen(text) + 1, 1);
    for (char *end = copy; copy && *text; text++)
        if (strchr("0123456789,-", *text)) *end++ = *text;
    return copy;
}

static gw_status choose_replication(int64_t *factor, gw_error *err)
{
    const char *text = *factor ? NULL : setting(NULL, "GEOWAKE_REPLICATION_FACTOR");
    if (text && !gw_integer_parse(gw_text_of(text), factor)) *factor = -1;
    if (*factor >= (text ? 1 : 0) && *factor <= GW_MAX_REPLICATION_FACTOR) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s must be from 1 to %d",
                   text ? "GEOWAKE_REPLICATION_FACTOR" : "the replication factor",
                   GW_MAX_REPLICATION_FACTOR);
}

static gw_status open_log(gw_store *store, const gw_store_options *options, gw_error *err)
{
    const char *catalog = setting(options->catalog, "GEOWAKE_CATALOG");
    if (!catalog) catalog = GW_DEFAULT_CATALOG;
    gw_log_options log = {.brokers = setting(options->brokers, "GEOWAKE_BROKERS"),
                          .kafka_config = setting(options->kafka_config, "GEOWAKE_KAFKA_CONFIG"),
                          .data = store->data.text,
                          .timeout_ms = options->timeout_ms,
                          .replication_factor = options->replication_factor,
                          .notifier = &store->notifier,
                          .connections = &store->connections};
    gw_subset subset;
    gw_status status = gw_subset_parse(options->only_partitions, &subset, err);
    if (status == GW_OK && subset.is_partial && !log.brokers && !log.kafka_config)
        status =
            gw_fail(err, GW_ERR_INVALID,
                    "reading only some partitions needs Kafka: the embedded log is one history");
    if (status == GW_OK) status = gw_catalog_check_name(catalog, err);
    if (status == GW_OK) status = choose_data(options->data, &store->data, err);
    if (status == GW_OK) status = choose_timeout(&log.timeout_ms, err);
    if (status == GW_OK) status = choose_replication(&log.replication_factor, err);
    if (status == GW_OK && options->spares_old_files)
        status = gw_stand_in_make(store->data.text, log.timeout_ms, &store->stand_in, err);
    if (status == GW_OK && *store->stand_in.text) {
        log.data = store->stand_in.text;
        gw_notify(&store->notifier,
                  "%s is of an earlier release, and stays so: its copy in %s is used",
                  store->data.text, log.data);
    }
    if (status == GW_OK)
        status = (log.brokers || log.kafka_config ? gw_log_open_kafka
                                                  : gw_log_open_embedded)(&log, &store->log, err);
    if (status != GW_OK) return status;
    store->log->subset = subset;
    if (subset.is_partial && !(store->only_partitions = without_blanks(options->only_partitions)))
        return gw_fail_memory(err);
    store->catalog = gw_catalog_new(store->log, catalog);
    return store->catalog ? GW_OK : gw_fail_memory(err);
}

static gw_status new_store(gw_notifier notifier, const char *authorizations, gw_store **store,
                           gw_error *err)
{
    gw_store *made = *store = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->notifier = notifier;
    pthread_mutex_init(&made->connections.mutex, NULL);
    pthread_mutex_init(&made->mutex, NULL);
    made->authorizations = strdup(authorizations ? authorizations : "");
    return made->authorizations ? GW_OK : gw_fail_memory(err);
}

static gw_status close_if_failed(gw_store **store, gw_status status)
{
    if (status == GW_OK) return GW_OK;
    gw_store_close(*store);
    *store = NULL;
    return status;
}

gw_status gw_store_open(const gw_store_options *options, gw_store **store, gw_error *err)
{
    if (!store) return gw_fail(err, GW_ERR_INVALID, "open: store is NULL");
    static const gw_store_options defaults;
    if (!options) options = &defaults;
    gw_status status = new_store((gw_notifier){options->notice, options->notice_ctx},
                                 setting(options->authorizations, "GEOWAKE_AUTHS"), store, err);
    if (status == GW_OK) status = open_log(*store, options, err);
    return close_if_failed(store, status);
}

gw_status gw_store_open_for(gw_store *store, const char *authorizations, gw_store **other,
                            gw_error *err)
{
    if (!store || !other)
        return gw_fail(err, GW_ERR_INVALID, "open: %s is NULL", store ? "other" : "store");
    const gw_status status = new_store(store->notifier, authorizations, other, err);
    if (status != GW_OK) return close_if_failed(other, status);
    (*other)->data = store->data;
    (*other)->log = store->log;
    (*other)->catalog = store->catalog;
    (*other)->only_partitions = store->only_partitions;
    (*other)->lender = store->lender ? store->lender : store;
    (*other)->must_hold_labels = store->must_hold_labels;
    return GW_OK;
}

gw_file_path gw_store_original_of(const gw_store *store, const char *path)
{
    const gw_file_path *stand_in = &(store->lender ? store->lender : store)->stand_in;
    return gw_file_path_of("%s%s", *stand_in->text ? store->data.text : "",
                           path + strlen(stand_in->text));
}

gw_store *gw_type_store(const gw_type *type)
{
    return type->store;
}

gw_status gw_store_check_whole(const gw_store *store, const char *user, gw_error *err)
{
    if (!store->log->subset.is_partial) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s needs every partition, and only some are being read",
                   user);
}

void gw_store_close(gw_store *store)
{
    if (!store) return;
    for (size_t i = 0; i < store->type_count; i++)
        gw_roster_free(store->types[i]->roster);
    for (size_t i = 0; i < store->type_count; i++)
        free(store->types[i]);
    free((void *)store->types);
    if (!store->lender) free(store->only_partitions);
    if (!store->lender) gw_catalog_free(store->catalog);
    if (!store->lender && store->log) store->log->close(store->log);
    gw_connections_close(&store->connections);
    if (!store->lender) gw_chunk_cache_empty();
    if (*store->stand_in.text) gw_remove_tree(store->stand_in.text);
    free(store->authorizations);
    free(store);
}

const char *gw_store_authorizations(const gw_store *store)
{
    return store->authorizations;
}

void gw_store_restrict_labels(gw_store *store)
{
    store->must_hold_labels = true;
}
