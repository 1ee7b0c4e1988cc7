#include "base/hash.h"
#include "history/verify.h"
#include "log/embedded.h"
#include "store/catch_up.h"
#include "store/job_backup.h"

#include <geowake/history.h>

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    gw_store *store;
    gw_file_path root;
    gw_status status;
    size_t copied;
    gw_lock pause; /* While it is open, jobs wait, and only the types that they write are copied. */
    gw_error *err;
} backup;

/* Where a file of the data directory goes in the copy. */
static gw_file_path twin_of(const backup *job, const char *path)
{
    return gw_file_path_of("%s%s", job->root.text,
                           gw_store_original_of(job->store, path).text +
                               strlen(job->store->data.text));
}

/* A backup of damage would take the place of a good one. */
static gw_status verify_copy(gw_type *type, const char *path, gw_error *err)
{
    gw_connections connections = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    const gw_history copy = {&connections,
                             .file = {.path = path, .timeout_ms = type->history.file.timeout_ms}};
    gw_decoder decoder = gw_type_decoder(type, false);
    const gw_status status =
        gw_history_verify(&copy, &decoder, !type->store->log->is_remote, NULL, &(uint64_t){0}, err);
    gw_connections_close(&connections);
    if (status == GW_ERR_CORRUPT)
        gw_error_prefix(err, "no backup was made, as %s fails verification", decoder.schema->name);
    return status;
}

static bool copy_type(gw_type *type, void *ctx)
{
    backup *job = ctx;
    type = type->source;
    const gw_file_path twin = twin_of(job, type->path);
    if (access(twin.text, F_OK) == 0) return true;
    if (job->pause.path && !gw_embedded_has_transactions(job->store->log, type->schema->topic))
        return true;
    gw_db *db = NULL;
    job->status = gw_type_catch_up(type, INT64_MIN, NULL, job->err);
    gw_history_note_definition(type);
    if (job->status == GW_OK) job->status = gw_history_connect(&type->history, &db, job->err);
    if (job->status == GW_OK) job->status = gw_db_copy(db, twin.text, job->err);
    gw_connections_return(type->history.connections, db);
    if (job->status == GW_OK) job->status = verify_copy(type, twin.text, job->err);
    job->copied += job->status == GW_OK;
    if (job->status != GW_OK && gw_type_refresh(type, NULL) == GW_ERR_NOT_FOUND)
        job->status = GW_OK;
    return job->status == GW_OK;
}

static gw_status copy_file(backup *job, const char *path)
{
    return gw_file_copy(path, twin_of(job, path).text, job->err);
}

static gw_status copy_catalog(backup *job)
{
    gw_log *log = job->store->log;
    const gw_file_path path = gw_catalog_file(job->store->catalog);
    if (log->is_remote) {
        const gw_status status = copy_file(job, path.text);
        return status == GW_OK ? copy_file(job, log->cluster_file.text) : status;
    }
    gw_db *db = NULL;
    gw_status status = gw_db_open(&(gw_db_options){path.text, false, .timeout_ms = log->timeout_ms},
                                  &db, job->err);
    if (status == GW_OK) status = gw_db_copy(db, twin_of(job, path.text).text, job->err);
    gw_db_close(db);
    return status;
}

/* A job's place and its output are of one moment, and its source is of that or a later one. */
static gw_status copy_jobs(backup *job)
{
    gw_store *store = job->store;
    const gw_file_path directory = twin_of(job, store->log->directory.text);
    gw_status status = gw_log_make_directory(job->root.text, directory.text, job->err);
    if (status == GW_OK) status = gw_jobs_back_up(store, directory.text, &job->pause, job->err);
    if (status == GW_OK && job->pause.path)
        status = gw_store_refresh(store, store->log->timeout_ms, job->err);
    if (status == GW_OK && job->pause.path)
        status = gw_store_each_known_type(store, copy_type, job, job->err);
    gw_lock_close(&job->pause);
    return status == GW_OK ? job->status : status;
}

/* The catalog is copied after the records, so that it has every revision that they name; and again
 * if types were made meanwhile. */
static gw_status copy_store(backup *job)
{
    gw_store *store = job->store;
    gw_status status = copy_jobs(job);
    for (size_t listed = 0; status == GW_OK;) {
        status = gw_store_refresh(store, store->log->timeout_ms, job->err);
        if (status == GW_OK || status == GW_ERR_UNAVAILABLE)
            status = gw_store_each_known_type(store, copy_type, job, job->err);
        if (status == GW_OK) status = job->status;
        if (status == GW_OK && job->copied == 0)
            return gw_fail(job->err, GW_ERR_NOT_FOUND,
                           "there is nothing to back up: the catalog has no types");
        if (status != GW_OK || listed == job->copied) break;
        listed = job->copied;
        status = copy_catalog(job);
    }
    return status;
}

gw_status gw_store_backup(gw_store *store, const char *directory, gw_error *err)
{
    if (!store || !directory || !*directory)
        return gw_fail(err, GW_ERR_INVALID, "backup: no store or no directory");
    if (access(directory, F_OK) == 0)
        return gw_fail(err, GW_ERR_EXISTS, "%s exists: a backup needs a new directory", directory);
    int size = (int)strnlen(directory, PATH_MAX);
    while (directory[size - 1] == '/')
        size--;
    backup job = {
        store,
        gw_file_path_of("%.*s.unfinished-%08" PRIx32, size, directory, (uint32_t)gw_random()),
        .err = err};
    gw_status status = copy_store(&job);
    if (status == GW_OK && rename(job.root.text, directory) != 0)
        status = gw_fail_errno(err, "make", directory);
    if (status == GW_OK) return gw_sync_entry(directory, err);
    gw_remove_tree(job.root.text);
    return status;
}
