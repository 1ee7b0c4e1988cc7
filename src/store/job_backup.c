#include "store/job_backup.h"

#include "base/hash.h"
#include "store/checkpoint.h"
#include "store/saved_job.h"

#include <dirent.h>
#include <libgen.h>
#include <unistd.h>

#define DATABASE_SUFFIX ".sqlite"

static gw_status copy_file(const char *from, const char *to, int64_t timeout_ms, gw_error *err)
{
    const char *suffix = strchr(strrchr(from, '/'), '.');
    if (!suffix || strcmp(suffix, GW_NEXT_SUFFIX) == 0 || strcmp(suffix, GW_LOCK_SUFFIX) == 0)
        return gw_file_copy(from, to, err);
    if (strcmp(suffix, DATABASE_SUFFIX) != 0) return GW_OK;
    gw_db *db = NULL;
    gw_status status = gw_db_open_source(from, timeout_ms, &db, err);
    if (status == GW_OK) status = gw_db_copy(db, to, err);
    gw_db_close(db);
    return status;
}

/* Goes `depth` folders down. */
static gw_status copy_tree(const char *from, const char *to, int depth, int64_t timeout_ms,
                           gw_error *err)
{
    if (depth == 0) return copy_file(from, to, timeout_ms, err);
    DIR *directory = opendir(from);
    if (!directory)
        return errno == ENOENT || errno == ENOTDIR ? GW_OK : gw_fail_errno(err, "read", from);
    gw_status status = gw_make_directories(to, 0777, err);
    for (const struct dirent *entry; status == GW_OK && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            status = copy_tree(gw_file_path_of("%s/%s", from, entry->d_name).text,
                               gw_file_path_of("%s/%s", to, entry->d_name).text, depth - 1,
                               timeout_ms, err);
    closedir(directory);
    return status;
}

/* It is the same checkpoint by another writer, so it counts only if Kafka has none as late. */
static gw_status bring_home(const gw_store *store, const gw_checkpoint *saved,
                            const char *directory, gw_error *err)
{
    const gw_file_path file = gw_shelf_file(directory, saved->job.text);
    if (access(gw_file_path_of("%s" DATABASE_SUFFIX, file.text).text, F_OK) == 0) return GW_OK;
    gw_checkpoint copy = *saved;
    copy.writer = gw_random();
    gw_buffer state = {0};
    gw_shelf shelf = {0};
    gw_lock lock = {0};
    gw_status status = gw_checkpoint_read_state(saved, &state, &(gw_unread){0}, err);
    if (status == GW_OK) status = gw_shelf_open_lock(directory, saved->job.text, &lock, err);
    if (status == GW_OK) status = gw_shelf_open_local(store, directory, copy.job.text, &shelf, err);
    if (status == GW_OK) status = gw_checkpoint_store(&copy, &shelf, gw_buffer_bytes(&state), err);
    gw_shelf_close(&shelf);
    gw_lock_close(&lock);
    gw_buffer_free(&state);
    return status;
}

/* A backup works while the brokers are down, and with no rights to the jobs' topic. */
static gw_status copy_from_kafka(gw_store *store, const char *directory, gw_error *err)
{
    gw_shelf shelf = gw_shelf_of_store(store);
    gw_checkpoints found = {0};
    gw_error cause;
    gw_status status = gw_checkpoints_read(&shelf, "", &found, &cause);
    for (size_t i = 0; status == GW_OK && i < found.count; i++)
        if (gw_checkpoints_best(&found, found.items[i].job.text, 0) == &found.items[i])
            status = bring_home(store, &found.items[i], directory, &cause);
    gw_checkpoints_free(&found);
    gw_connections_close(store->log->connections);
    if (status == GW_OK) return GW_OK;
    if (status != GW_ERR_UNAVAILABLE && status != GW_ERR_CORRUPT) return gw_error_copy(err, &cause);
    gw_notify(&store->notifier, "the backup may lack the places of jobs: %s", cause.message);
    return GW_OK;
}

gw_status gw_jobs_back_up(gw_store *store, const char *directory, gw_lock *pause, gw_error *err)
{
    const gw_log *log = store->log;
    const gw_file_path own = gw_store_original_of(store, log->directory.text);
    const gw_file_path lock = gw_shelf_file(own.text, GW_PAUSE_LOCK);
    gw_status status = GW_OK;
    if (access(lock.text, W_OK) == 0) status = gw_lock_open(pause, lock.text, err);
    if (pause->path) status = gw_lock_take(pause, log->timeout_ms, err);
    if (status == GW_OK)
        status = copy_tree(gw_shelf_file(own.text, "").text, gw_shelf_file(directory, "").text, 2,
                           log->timeout_ms, err);
    if (status != GW_OK || !log->is_remote) return status;
    gw_lock_close(pause);
    return copy_from_kafka(store, directory, err);
}

gw_status gw_jobs_restore(gw_store *store, const char *file, const char *topic, gw_error *err)
{
    gw_file_path folder = gw_file_path_of("%s", file), name = folder;
    char *suffix = strrchr(name.text, '.');
    if (!suffix || strcmp(suffix, DATABASE_SUFFIX) != 0) return GW_OK;
    *suffix = 0;
    return copy_tree(
        gw_shelf_file(dirname(folder.text), gw_job_name_of(basename(name.text), NULL).text).text,
        gw_shelf_file(store->log->directory.text, gw_job_name_of(topic, NULL).text).text, 1,
        store->log->timeout_ms, err);
}
