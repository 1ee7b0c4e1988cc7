/* Bringing back a type from its history file alone. */
#include "history/outline.h"
#include "store/definition.h"
#include "store/job_backup.h"
#include "store/store.h"

#include <geowake/history.h>

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>

typedef struct {
    gw_store *store;
    gw_db *source;
} restoration;

static gw_status read_definition(const restoration *job, gw_arena *arena, gw_catalog_entry *entry,
                                 gw_error *err)
{
    gw_db *db = job->source;
    gw_db_begin_read(db);
    return gw_db_end(db,
                     !job->store->log->is_remote && gw_db_fact(db, "is_subset")
                         ? gw_fail(err, GW_ERR_INVALID,
                                   "%s holds only some partitions, and would pass for a whole type",
                                   gw_db_path(db))
                         : gw_definition_read(db, arena, entry, err),
                     err);
}

/* A copy of Kafka has rows only for the partitions that had records, and offsets without any. */
static gw_status make_into_log(const gw_history *history, const gw_schema *schema, gw_error *err)
{
    gw_db *db = NULL;
    const gw_status status = gw_history_connect(history, &db, err);
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    gw_outline_fill_partitions(db, schema->partitions);
    gw_db_set_fact(db, "restored", 1);
    gw_db_set_fact(db, "defined_revision", 0);
    return gw_history_end(history, db, GW_OK, err);
}

static gw_status copy_records(const gw_schema *schema, void *ctx, gw_error *err)
{
    const restoration *job = ctx;
    gw_log *log = job->store->log;
    const gw_file_path path = gw_log_file(log, schema->topic);
    const gw_history copy = {log->connections, .file = {path.text, .timeout_ms = log->timeout_ms}};
    gw_status status = gw_db_copy(job->source, path.text, err);
    if (status == GW_OK) status = make_into_log(&copy, schema, err);
    if (status == GW_OK)
        status = gw_jobs_restore(job->store, gw_db_path(job->source), schema->topic, err);
    if (status != GW_OK) log->delete_topic(log, schema->topic, NULL);
    return status;
}

static gw_status create(restoration *job, gw_catalog_entry *entry, gw_type **type, gw_error *err)
{
    gw_type_options *options = &entry->options;
    options->retention_ms = options->thin_after_ms = options->keep_every_ms = 0;
    options->wire = GW_WIRE_GEOWAKE;
    const gw_schema *schema = NULL;
    const gw_status status =
        gw_catalog_create(job->store->catalog, options,
                          &(gw_origin){(uint32_t)entry->revision, copy_records, job}, &schema, err);
    return status == GW_OK ? gw_store_open_type(job->store, schema->name, type, err) : status;
}

static gw_status adopt(const restoration *job, const char *name, gw_type **type, gw_error *err)
{
    uint64_t records = 0;
    gw_status status = gw_store_open_type(job->store, name, type, err);
    if (status == GW_ERR_NOT_FOUND)
        return gw_fail(
            err, GW_ERR_INVALID,
            "the catalog has no type %s: are the name, the catalog and the brokers right? "
            "Kafka would give a dropped type's records new log times, so for a whole history "
            "of one, restore to the embedded log, without brokers",
            name);
    if (status == GW_OK) status = gw_type_adopt(*type, gw_db_path(job->source), &records, err);
    if (status == GW_OK)
        gw_notify(&job->store->notifier, "%s: the history has gained %" PRIu64 " record%s", name,
                  records, records == 1 ? "" : "s");
    return status;
}

gw_status gw_store_restore(gw_store *store, const char *file, const char *name, gw_type **type,
                           gw_error *err)
{
    if (!store || !file || !type)
        return gw_fail(err, GW_ERR_INVALID, "restore: an argument is NULL");
    gw_arena *arena = gw_arena_new();
    if (!arena) return gw_fail_memory(err);
    restoration job = {.store = store};
    gw_catalog_entry entry = {0};
    gw_status status = gw_db_open_source(file, store->log->timeout_ms, &job.source, err);
    if (status == GW_OK) status = read_definition(&job, arena, &entry, err);
    if (name) entry.options.name = name;
    if (status == GW_OK)
        status = store->log->is_remote ? adopt(&job, entry.options.name, type, err)
                                       : create(&job, &entry, type, err);
    gw_db_close(job.source);
    gw_arena_free(arena);
    return status;
}

/* A type's file is named CATALOG-TYPE-SUFFIX.sqlite; that of a subset has more before .sqlite. */
static bool is_stray(gw_store *store, const char *file)
{
    const char *catalog = gw_catalog_topic(store->catalog), *suffix = strrchr(file, '-');
    const size_t skipped = strlen(catalog) + 1;
    if (strncmp(file, catalog, skipped - 1) != 0 || file[skipped - 1] != '-' ||
        suffix < file + skipped || fnmatch("-????????.*", suffix, 0) != 0 ||
        fnmatch("*.sqlite", suffix, 0) != 0)
        return false;
    return !gw_catalog_has_id(store->catalog,
                              gw_file_path_of("%.*s", (int)(suffix + 9 - file), file).text);
}

gw_status gw_store_each_stray(gw_store *store, gw_notice_fn path, void *ctx, gw_error *err)
{
    if (!store || !path) return gw_fail(err, GW_ERR_INVALID, "strays: an argument is NULL");
    const gw_status status = gw_store_refresh(store, store->log->timeout_ms, err);
    if (status != GW_OK) return status;
    const gw_file_path original = gw_store_original_of(store, store->log->directory.text);
    const char *folder = original.text;
    DIR *directory = opendir(folder);
    if (!directory) return errno == ENOENT ? GW_OK : gw_fail_errno(err, "read", folder);
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (is_stray(store, entry->d_name))
            path(gw_file_path_of("%s/%s", folder, entry->d_name).text, ctx);
    closedir(directory);
    return GW_OK;
}
