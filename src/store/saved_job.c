#include "store/saved_job.h"

#include "base/clock.h"
#include "wire/branch.h"

#include <dirent.h>
#include <sys/file.h>

enum { TURN_MS = 50, PATIENCE_MS = 10000 };

gw_status gw_lock_share(gw_lock *lock, gw_error *err)
{
    while (flock(lock->file, LOCK_SH) != 0)
        if (errno != EINTR) return gw_fail_errno(err, "lock", lock->path);
    return GW_OK;
}

typedef struct {
    gw_type *type;
    gw_saved_erase_fn *erase;
    const gw_erased *erased;
    gw_positions ends;
    gw_buffer file, cleaned;
} cleaning;

static gw_status inspect(cleaning *job, const char *path, bool *is_clean, gw_error *err)
{
    gw_buffer_clear(&job->file);
    gw_buffer_clear(&job->cleaned);
    *is_clean = true;
    const gw_status status = gw_file_read(path, SIZE_MAX / 2, &job->file, err);
    if (status != GW_OK) return status == GW_ERR_NOT_FOUND ? GW_OK : status;
    gw_positions reached = {0};
    const gw_bytes file = gw_buffer_bytes(&job->file);
    const gw_saved_kind kind = job->erase(file, job->type, job->erased, &reached, &job->cleaned);
    if (kind == GW_SAVED_UNKNOWN)
        gw_notify(&job->type->store->notifier,
                  "%s is damaged or of another release: if its job reads %s, run that job once to "
                  "erase from it too",
                  path, gw_type_schema(job->type)->name);
    reached = gw_positions_in_kafka(&reached);
    *is_clean = kind != GW_SAVED_OF_TYPE || gw_positions_reached(&reached, &job->ends) ||
                gw_bytes_equal(file, gw_buffer_bytes(&job->cleaned));
    return gw_buffer_status(&job->cleaned, err);
}

/* The lock is taken only if there is work, since a job that starts meanwhile has to wait. */
static gw_status clean(cleaning *job, const char *lock_path, const char *path, gw_error *err)
{
    const int64_t deadline_ms = gw_monotonic_ms() + PATIENCE_MS;
    bool is_clean = false;
    gw_status status = inspect(job, path, &is_clean, err);
    if (status != GW_OK || (is_clean && !gw_file_has_drafts(path))) return status;
    gw_lock lock = {0};
    status = gw_lock_open(&lock, lock_path, err);
    bool is_stopped = false;
    while (status == GW_OK && !is_stopped) {
        is_stopped = gw_lock_take(&lock, TURN_MS, NULL) == GW_OK;
        status = inspect(job, path, &is_clean, err);
        if (is_clean || gw_ms_until(deadline_ms) == 0) break;
    }
    if (is_stopped) gw_file_remove_drafts(path);
    if (status == GW_OK && !is_clean && is_stopped)
        status = gw_file_replace(path, gw_buffer_bytes(&job->cleaned), err);
    else if (status == GW_OK && !is_clean)
        gw_notify(&job->type->store->notifier,
                  "%s belongs to a running job, which erases from it once it has read that far",
                  path);
    gw_lock_close(&lock);
    return status;
}

gw_status gw_saved_jobs_erase(gw_type *type, const char *folder, gw_saved_erase_fn *erase,
                              const gw_erased *erased, const gw_positions *ends, gw_error *err)
{
    DIR *directory = opendir(folder);
    if (!directory) return errno == ENOENT ? GW_OK : gw_fail_errno(err, "read", folder);
    cleaning job = {type, erase, erased, .ends = gw_positions_in_kafka(ends)};
    gw_status status = GW_OK;
    for (const struct dirent *entry; status == GW_OK && (entry = readdir(directory));) {
        const char *name = entry->d_name, *suffix = strrchr(name, '.');
        if (!suffix || strcmp(suffix, GW_LOCK_SUFFIX) != 0) continue;
        const gw_file_path lock = gw_file_path_of("%s/%s", folder, name);
        const gw_file_path file = gw_file_path_of("%s/%.*s", folder, (int)(suffix - name), name);
        status = clean(&job, lock.text, gw_file_path_of("%s" GW_NEXT_SUFFIX, file.text).text, err);
        if (status == GW_OK) status = clean(&job, lock.text, file.text, err);
    }
    closedir(directory);
    gw_buffer_free(&job.file);
    gw_buffer_free(&job.cleaned);
    return status;
}
