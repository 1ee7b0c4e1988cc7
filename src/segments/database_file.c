/* What works on the file as a whole: copying, replacing, shrinking and removing it. */
#include "segments/database_parts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { UPGRADE_WAIT_MS = 3000, LARGE_FILE_SIZE = 64 << 20, SLOW_BYTES_PER_MS = 20000 };

#define UPGRADE_SUFFIX "-upgrade"

uint64_t gw_db_file_size(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? (uint64_t)info.st_size : 0;
}

int64_t gw_db_rewrite_ms(const gw_db *db)
{
    const uint64_t size = gw_db_file_size(db->path.text);
    return size < LARGE_FILE_SIZE ? 0 : (int64_t)(size / SLOW_BYTES_PER_MS);
}

static gw_status remove_files(const char *path, const char *const *suffixes, size_t count,
                              gw_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const gw_file_path file = gw_file_path_of("%s%s", path, suffixes[i]);
        if (unlink(file.text) != 0 && errno != ENOENT)
            return gw_fail_errno(err, "remove", file.text);
    }
    return GW_OK;
}

static gw_status remove_upgrade(const char *path, gw_error *err)
{
    static const char *const suffixes[] = {UPGRADE_SUFFIX "-journal", UPGRADE_SUFFIX};
    return remove_files(path, suffixes, GW_COUNT_OF(suffixes), err);
}

static gw_status remove_database(const char *path, gw_error *err)
{
    static const char *const suffixes[] = {"", "-journal", "-wal", "-shm", "-lock", "-indexer"};
    const gw_status status = remove_upgrade(path, err);
    return status == GW_OK ? remove_files(path, suffixes, GW_COUNT_OF(suffixes), err) : status;
}

gw_file_path gw_db_draft_path(const char *path)
{
    return gw_file_path_of("%s-draft", path);
}

gw_status gw_db_remove(const char *path, gw_error *err)
{
    const gw_status status = remove_database(gw_db_draft_path(path).text, err);
    return status == GW_OK ? remove_database(path, err) : status;
}

/* An upgrade by the administrator must not take the file from its owner. */
static gw_status create_like(const char *path, const char *model, gw_error *err)
{
    struct stat info;
    if (stat(model, &info) != 0) return gw_fail_errno(err, "read", model);
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return gw_fail_errno(err, "create", path);
    const bool is_alike = (fchown(file, info.st_uid, info.st_gid) == 0 ||
                           fchown(file, (uid_t)-1, info.st_gid) == 0 || errno == EPERM) &&
                          fchmod(file, info.st_mode & ACCESSPERMS) == 0;
    const gw_status status = is_alike ? GW_OK : gw_fail_errno(err, "create", path);
    close(file);
    return status;
}

/* Pages need room for their checksums, so a copy takes the file's place. No other connection may be
 * open meanwhile: it would mix the old file with the new one's write-ahead log. */
gw_status gw_db_replace_by_copy(gw_db *db, gw_error *err)
{
    sqlite3_busy_timeout(db->connection,
                         db->timeout_ms < UPGRADE_WAIT_MS ? (int)db->timeout_ms : UPGRADE_WAIT_MS);
    gw_db_execute(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA wal_checkpoint(TRUNCATE)");
    if (sqlite3_errcode(db->connection) == SQLITE_BUSY)
        gw_error_set(&db->failure, GW_ERR_UNAVAILABLE,
                     "another program has it open: stop those of earlier releases first");
    sqlite3_file *log = NULL;
    sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    if (log && log->pMethods) gw_db_check(db, log->pMethods->xSync(log, SQLITE_SYNC_NORMAL));
    gw_status status = gw_db_end(db, GW_OK, err);

    const char *path = sqlite3_db_filename(db->connection, "main"); /* With links resolved. */
    const gw_file_path copy = gw_file_path_of("%s" UPGRADE_SUFFIX, path);
    if (status == GW_OK) status = remove_upgrade(path, err);
    if (status == GW_OK) status = create_like(copy.text, path, err);
    if (status == GW_OK) status = gw_db_copy(db, copy.text, err);
    if (status == GW_OK && rename(copy.text, path) != 0)
        status = gw_fail_errno(err, "replace", path);
    if (status == GW_OK) return gw_sync_entry(path, err);
    remove_upgrade(path, NULL);
    return status;
}

gw_status gw_db_copy(gw_db *db, const char *destination, gw_error *err)
{
    gw_db_check(db, gw_checked_reserve(db->connection));
    gw_rows_run(gw_rows_with_name(gw_db_prepare(db, "VACUUM INTO ?2", NULL, 0), destination));
    gw_status status = gw_db_end(db, GW_OK, err);
    if (status == GW_OK) status = gw_db_finish_copy(destination, err);
    if (status != GW_OK && status != GW_ERR_CORRUPT)
        gw_error_prefix(err, "cannot copy to %s", destination);
    return status;
}

gw_status gw_db_shrink(gw_db *db, gw_error *err)
{
    /* A little at a time, so that writers get their turns. */
    for (int64_t left = 1; left > 0;) {
        gw_db_begin_write(db);
        gw_db_execute(db, "PRAGMA incremental_vacuum(2000)");
        left = gw_db_run_plain(db, "PRAGMA freelist_count");
        const gw_status status = gw_db_end(db, GW_OK, err);
        if (status != GW_OK) return status;
    }
    return gw_db_empty_log(db, 0, &(bool){false}, err);
}

gw_status gw_db_rewrite(gw_db *db, gw_error *err)
{
    const gw_status status = remove_database(gw_db_draft_path(db->path.text).text, err);
    if (status != GW_OK) return status;
    /* Trying would fill the disk for everyone else. */
    struct statvfs disk;
    const uint64_t size = gw_db_size(db);
    if (statvfs(db->path.text, &disk) == 0 && disk.f_blocks > 0 &&
        (uint64_t)disk.f_bavail * disk.f_frsize < size)
        return gw_fail(err, GW_ERR_IO,
                       "%s: writing it anew takes %" PRIu64 " free bytes on its disk",
                       db->path.text, size);
    gw_db_take_lock(db);
    gw_db_execute(db, "VACUUM");
    return gw_db_end(db, GW_OK, err);
}

gw_status gw_db_empty_log(gw_db *db, int wait_ms, bool *is_empty, gw_error *err)
{
    gw_db_take_lock(db);
    const int64_t timeout_ms = gw_db_run_plain(db, "PRAGMA busy_timeout");
    sqlite3_busy_timeout(db->connection, wait_ms);
    *is_empty = !gw_db_run_plain(db, "PRAGMA wal_checkpoint(TRUNCATE)");
    sqlite3_busy_timeout(db->connection, (int)timeout_ms);
    return gw_db_end(db, GW_OK, err);
}

uint64_t gw_db_size(const gw_db *db)
{
    return gw_db_file_size(db->path.text) +
           gw_db_file_size(gw_file_path_of("%s-wal", db->path.text).text);
}
