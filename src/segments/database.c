#include "segments/database.h"

#include "base/files.h"
#include "segments/checked_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { FORMAT_VERSION = 2, UPGRADE_WAIT_MS = 3000, MOST_REPLACEMENTS = 5 };

enum { LARGE_FILE_SIZE = 64 << 20, SLOW_BYTES_PER_MS = 20000 };

#define UPGRADE_SUFFIX "-upgrade"

static const char DDL[] = {
#include "store_sql.inc"
    0};

struct gw_rows {
    gw_db *db;
    const char *sql;
    sqlite3_stmt *statement;
    gw_rows *next;
};

/* Every write and checkpoint holds `lock`: before SQLite 3.51.3, a commit that races another
 * connection's checkpoint can damage the file. */
struct gw_db {
    sqlite3 *connection;
    gw_page_damage *damage; /* The connection's. */
    gw_file_path path;
    int64_t timeout_ms, format;
    gw_lock lock;
    bool locked, in_doubt;
    gw_error failure;
    gw_blob_codec codec;
    gw_rows *statements; /* In the order of their first use. */
};

static bool check(gw_db *db, int code)
{
    /* An integrity check gives a row in place of the error. A commit stands though its checkpoint
     * has met damage. */
    if (code == SQLITE_OK || code == SQLITE_DONE) return true;
    if (db->damage && *db->damage->text) {
        gw_db_note_damage(db, db->damage->text);
        return false;
    }
    if (code == SQLITE_ROW) return true;
    if (db->failure.status != GW_OK) return false;
    code &= 0xff;
    const gw_status status = code == SQLITE_NOMEM                              ? GW_ERR_NOMEM
                             : code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? GW_ERR_CORRUPT
                                                                               : GW_ERR_IO;
    const int cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db->connection) : 0;
    const char *reason = code == SQLITE_FULL ? "the disk is full"
                         : cause             ? strerror(cause)
                                             : sqlite3_errmsg(db->connection);
    gw_error_set(&db->failure, status, "%s: %s", db->path.text, reason);
    return false;
}

static void execute(gw_db *db, const char *sql)
{
    if (db->failure.status == GW_OK) check(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
}

bool gw_db_is_stale(gw_db *db)
{
    int moved = 0;
    sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

static uint64_t file_size(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? (uint64_t)info.st_size : 0;
}

int64_t gw_db_rewrite_ms(const gw_db *db)
{
    const uint64_t size = file_size(db->path.text);
    return size < LARGE_FILE_SIZE ? 0 : (int64_t)(size / SLOW_BYTES_PER_MS);
}

static void take_lock(gw_db *db)
{
    if (db->failure.status != GW_OK) return;
    db->locked = gw_lock_take(&db->lock, db->timeout_ms, &db->failure) == GW_OK;
    /* gw_db_rewrite holds the lock for as long as it takes to copy the file. */
    const int64_t more_ms = db->locked ? 0 : gw_db_rewrite_ms(db);
    if (more_ms && db->failure.status == GW_ERR_UNAVAILABLE) {
        db->failure.status = GW_OK;
        db->locked = gw_lock_take(&db->lock, more_ms, &db->failure) == GW_OK;
    }
    if (db->locked && gw_db_is_stale(db))
        gw_error_set(&db->failure, GW_ERR_NOT_FOUND, "%s has been removed", db->path.text);
}

void gw_db_begin_read(gw_db *db)
{
    gw_db_run_plain(db, "BEGIN");
}

void gw_db_begin_write(gw_db *db)
{
    take_lock(db);
    gw_db_run_plain(db, "BEGIN IMMEDIATE");
}

gw_status gw_db_status(gw_db *db, gw_status status, gw_error *err)
{
    return db->failure.status != GW_OK ? gw_error_copy(err, &db->failure) : status;
}

void gw_db_note_damage(gw_db *db, const char *what)
{
    if (db->failure.status == GW_OK)
        gw_error_set(&db->failure, GW_ERR_CORRUPT, "%s is damaged: %s", db->path.text, what);
}

gw_status gw_db_end(gw_db *db, gw_status status, gw_error *err)
{
    for (const gw_rows *rows = db->statements; rows; rows = rows->next)
        if (sqlite3_stmt_busy(rows->statement)) sqlite3_reset(rows->statement);
    const bool commits =
        gw_db_status(db, status, NULL) == GW_OK && !sqlite3_get_autocommit(db->connection);
    if (commits) gw_db_run_plain(db, "COMMIT");
    /* After any failure but that of a write, the write-ahead log may hold the whole commit. */
    const int code = sqlite3_extended_errcode(db->connection);
    db->in_doubt =
        commits && db->failure.status != GW_OK && code != SQLITE_FULL && code != SQLITE_IOERR_WRITE;
    status = gw_db_status(db, status, err);
    db->failure.status = GW_OK;
    if (!sqlite3_get_autocommit(db->connection))
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    *db->damage->text = 0;
    if (db->locked) gw_lock_release(&db->lock);
    db->locked = false;
    return status;
}

bool gw_db_is_in_doubt(const gw_db *db)
{
    return db->in_doubt;
}

static gw_rows *new_statement(gw_db *db, const char *sql)
{
    gw_rows *rows = malloc(sizeof *rows);
    if (!rows) {
        db->failure.status = gw_fail_memory(&db->failure);
        return NULL;
    }
    *rows = (gw_rows){.db = db, .sql = sql};
    if (check(db, sqlite3_prepare_v2(db->connection, sql, -1, &rows->statement, NULL))) return rows;
    free(rows);
    return NULL;
}

gw_rows *gw_db_prepare(gw_db *db, const char *sql, const int64_t *numbers, size_t count)
{
    if (db->failure.status != GW_OK) return NULL;
    gw_rows **link = &db->statements;
    while (*link && (*link)->sql != sql)
        link = &(*link)->next;
    if (!*link) *link = new_statement(db, sql);
    gw_rows *rows = *link;
    if (!rows) return NULL;
    sqlite3_reset(rows->statement);
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_int64(rows->statement, (int)i + 1, numbers[i]);
    return rows;
}

gw_rows *gw_rows_with(gw_rows *rows, int index, gw_bytes bytes)
{
    if (rows)
        check(rows->db,
              sqlite3_bind_blob64(rows->statement, index, bytes.data, bytes.size, SQLITE_STATIC));
    return rows;
}

bool gw_rows_next(gw_rows *rows)
{
    if (!rows || rows->db->failure.status != GW_OK) return false;
    const int code = sqlite3_step(rows->statement);
    return check(rows->db, code) && code == SQLITE_ROW;
}

int64_t gw_rows_number(gw_rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

gw_bytes gw_rows_bytes(gw_rows *rows, int column)
{
    if (sqlite3_column_type(rows->statement, column) == SQLITE_NULL) return (gw_bytes){0};
    const uint8_t *data = sqlite3_column_blob(rows->statement, column);
    if (data) return (gw_bytes){data, (size_t)sqlite3_column_bytes(rows->statement, column)};
    /* SQLite gives NULL both for no bytes and for no memory. */
    if (sqlite3_errcode(rows->db->connection) == SQLITE_NOMEM) check(rows->db, SQLITE_NOMEM);
    return (gw_bytes){(const uint8_t *)"", 0};
}

int64_t gw_rows_run(gw_rows *rows)
{
    int64_t result = 0;
    while (gw_rows_next(rows))
        result = gw_rows_number(rows, 0);
    return result;
}

static gw_rows *with_name(gw_rows *rows, const char *name)
{
    if (rows) sqlite3_bind_text(rows->statement, 2, name, -1, SQLITE_STATIC);
    return rows;
}

int64_t gw_db_fact(gw_db *db, const char *name)
{
    return gw_rows_run(
        with_name(gw_db_prepare(db, "SELECT value FROM facts WHERE name = ?2", NULL, 0), name));
}

void gw_db_set_fact(gw_db *db, const char *name, int64_t value)
{
    gw_rows_run(with_name(gw_db_query(db, "REPLACE INTO facts VALUES (?2, ?1)", value), name));
}

void gw_db_complete_schema(gw_db *db)
{
    execute(db, DDL);
}

static void stamp_format(gw_db *db)
{
    char sql[40];
    snprintf(sql, sizeof sql, "PRAGMA user_version = %d", FORMAT_VERSION);
    execute(db, sql);
    db->format = FORMAT_VERSION;
}

static gw_status check_format(gw_db *db, bool create, gw_error *err)
{
    db->format = gw_db_run_plain(db, "PRAGMA user_version");
    if (db->format == 0 && create) {
        take_lock(db);
        db->format = gw_db_run_plain(db, "PRAGMA user_version");
    }
    if (db->format == 0 && create) {
        check(db, gw_checked_reserve(db->connection));
        execute(db, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
        gw_db_complete_schema(db);
        stamp_format(db);
        return gw_sync_entry(db->path.text, err);
    }
    if (db->format == 0) return gw_fail(err, GW_ERR_NOT_FOUND, "%s is empty", db->path.text);
    if (gw_db_run_plain(db, "PRAGMA application_id") != GW_APPLICATION_ID)
        return gw_fail(err, GW_ERR_CORRUPT, "%s is not a Geowake file", db->path.text);
    if (db->format > FORMAT_VERSION)
        return gw_fail(err, GW_ERR_CORRUPT,
                       "%s has format %" PRId64 ", from a later release; this one reads %d",
                       db->path.text, db->format, FORMAT_VERSION);
    return GW_OK;
}

/* A checkpoint needs the lock. */
static void disconnect(gw_db *db, bool may_checkpoint)
{
    while (db->statements) {
        gw_rows *rows = db->statements;
        db->statements = rows->next;
        sqlite3_finalize(rows->statement);
        free(rows);
    }
    if (db->connection && !may_checkpoint)
        sqlite3_db_config(db->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(db->connection);
    db->connection = NULL;
    db->damage = NULL;
}

static gw_status connect_to(gw_db *db, const char *name, int flags, gw_error *err)
{
    check(db, gw_checked_open(name, flags | SQLITE_OPEN_NOMUTEX, &db->connection, &db->damage));
    if (db->failure.status != GW_OK) return gw_db_status(db, GW_OK, err);
    sqlite3_busy_timeout(db->connection, db->timeout_ms < INT_MAX ? (int)db->timeout_ms : INT_MAX);
    /* The log's index keeps its room, without which a full disk could not even be read. */
    sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    return GW_OK;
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

gw_status gw_db_remove(const char *path, gw_error *err)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-lock", "-indexer"};
    const gw_status status = remove_upgrade(path, err);
    return status == GW_OK ? remove_files(path, suffixes, GW_COUNT_OF(suffixes), err) : status;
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
static gw_status replace_by_copy(gw_db *db, gw_error *err)
{
    sqlite3_busy_timeout(db->connection,
                         db->timeout_ms < UPGRADE_WAIT_MS ? (int)db->timeout_ms : UPGRADE_WAIT_MS);
    execute(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA wal_checkpoint(TRUNCATE)");
    if (sqlite3_errcode(db->connection) == SQLITE_BUSY)
        gw_error_set(&db->failure, GW_ERR_UNAVAILABLE,
                     "another program has it open: stop those of earlier releases first");
    sqlite3_file *log = NULL;
    sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    if (log && log->pMethods) check(db, log->pMethods->xSync(log, SQLITE_SYNC_NORMAL));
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

/* Leaves `db` without a connection. */
static gw_status upgrade(gw_db *db, gw_error *err)
{
    struct stat old, now;
    const bool is_old = stat(db->path.text, &old) == 0 && !gw_db_is_stale(db);
    disconnect(db, false);
    if (!is_old) return GW_OK;
    gw_status status = gw_lock_take(&db->lock, db->timeout_ms, err);
    if (status == GW_OK) {
        /* Another process may have been quicker. */
        if (stat(db->path.text, &now) == 0 && now.st_ino == old.st_ino)
            status = connect_to(db, db->path.text, SQLITE_OPEN_READWRITE, err);
        if (status == GW_OK && db->connection) status = replace_by_copy(db, err);
        disconnect(db, false);
        gw_lock_release(&db->lock);
    }
    if (status != GW_OK)
        gw_error_prefix(err, "cannot upgrade %s to format %d", db->path.text, FORMAT_VERSION);
    return status;
}

static gw_status connect_to_current(gw_db *db, bool create, gw_error *err)
{
    for (int tries = 0; tries < MOST_REPLACEMENTS; tries++) {
        gw_status status = connect_to(
            db, db->path.text, SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), err);
        if (status != GW_OK) return status;
        /* Debian's default of zeroing freed pages would write every segment twice. */
        execute(db, "PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
                    "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432");
        status = gw_db_end(db, check_format(db, create, err), err);
        if (status == GW_OK ? db->format == FORMAT_VERSION : !gw_db_is_stale(db)) return status;
        status = upgrade(db, err);
        if (status != GW_OK) return status;
        if (access(db->path.text, F_OK) != 0)
            return gw_fail(err, GW_ERR_NOT_FOUND, "%s has been removed", db->path.text);
    }
    return gw_fail(err, GW_ERR_IO, "%s is replaced each time it is opened", db->path.text);
}

static gw_status new_db(const gw_db_options *options, gw_db **db, gw_error *err)
{
    *db = NULL;
    if (!options->create && access(options->path, F_OK) != 0)
        return errno == ENOENT
                   ? gw_fail(err, GW_ERR_NOT_FOUND, "there is no file %s", options->path)
                   : gw_fail_errno(err, "open", options->path);
    *db = calloc(1, sizeof **db);
    if (!*db) return gw_fail_memory(err);
    (*db)->path = gw_file_path_of("%s", options->path);
    (*db)->timeout_ms = options->timeout_ms;
    return GW_OK;
}

static gw_status close_if_failed(gw_db **db, gw_status status)
{
    if (status == GW_OK) return GW_OK;
    gw_db_close(*db);
    *db = NULL;
    return status;
}

gw_status gw_db_open(const gw_db_options *options, gw_db **db, gw_error *err)
{
    gw_status status = new_db(options, db, err);
    if (status == GW_OK)
        status = gw_lock_open(&(*db)->lock, gw_file_path_of("%s-lock", options->path).text, err);
    if (status == GW_OK) status = connect_to_current(*db, options->create, err);
    return close_if_failed(db, status);
}

/* SQLite cannot make a write-ahead log on read-only media, and needs none for a file at rest. */
static bool is_frozen(const char *path)
{
    gw_file_path copy = gw_file_path_of("%s", path);
    return access(dirname(copy.text), W_OK) != 0 &&
           file_size(gw_file_path_of("%s-wal", path).text) == 0 &&
           access(gw_file_path_of("%s-shm", path).text, F_OK) != 0;
}

gw_status gw_db_open_source(const char *path, int64_t timeout_ms, gw_db **db, gw_error *err)
{
    gw_buffer uri = {0};
    gw_buffer_add_string(&uri, "file:");
    for (const char *at = path; *at; at++)
        gw_buffer_printf(&uri, "%%%02x", (uint8_t)*at);
    if (is_frozen(path)) gw_buffer_add_string(&uri, "?immutable=1");
    const char *name = gw_buffer_string(&uri);
    gw_status status = new_db(&(gw_db_options){path, false, timeout_ms}, db, err);
    if (status == GW_OK && uri.failed) status = gw_fail_memory(err);
    if (status == GW_OK)
        status = connect_to(*db, name, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err);
    if (status == GW_OK) status = gw_db_end(*db, check_format(*db, false, err), err);
    gw_buffer_free(&uri);
    return close_if_failed(db, status);
}

void gw_db_close(gw_db *db)
{
    if (!db) return;
    /* If another holds the lock, it is not the last to close, and need not checkpoint. */
    const bool locked =
        db->connection && db->lock.path && gw_lock_take(&db->lock, 0, NULL) == GW_OK;
    disconnect(db, locked);
    if (locked) gw_lock_release(&db->lock); /* A forked child may share the file. */
    gw_lock_close(&db->lock);
    gw_blob_codec_free(&db->codec);
    free(db);
}

/* The last write also syncs the copy. */
static gw_status finish_copy(const char *path, gw_error *err)
{
    gw_db *copy = NULL;
    gw_status status = new_db(&(gw_db_options){path, false, 0}, &copy, err);
    if (status == GW_OK) status = connect_to(copy, path, SQLITE_OPEN_READWRITE, err);
    if (status == GW_OK) {
        execute(copy, "PRAGMA synchronous = FULL");
        stamp_format(copy);
        execute(copy, "PRAGMA journal_mode = WAL");
        status = gw_db_end(copy, GW_OK, err);
    }
    gw_db_close(copy);
    return status == GW_OK ? gw_sync_entry(path, err) : status;
}

gw_status gw_db_copy(gw_db *db, const char *destination, gw_error *err)
{
    check(db, gw_checked_reserve(db->connection));
    gw_rows_run(with_name(gw_db_prepare(db, "VACUUM INTO ?2", NULL, 0), destination));
    gw_status status = gw_db_end(db, GW_OK, err);
    if (status == GW_OK) status = finish_copy(destination, err);
    if (status != GW_OK) gw_error_prefix(err, "cannot copy to %s", destination);
    return status;
}

gw_status gw_db_shrink(gw_db *db, gw_error *err)
{
    /* A little at a time, so that writers get their turns. */
    for (int64_t left = 1; left > 0;) {
        gw_db_begin_write(db);
        execute(db, "PRAGMA incremental_vacuum(2000)");
        left = gw_db_run_plain(db, "PRAGMA freelist_count");
        const gw_status status = gw_db_end(db, GW_OK, err);
        if (status != GW_OK) return status;
    }
    return gw_db_empty_log(db, 0, &(bool){false}, err);
}

gw_status gw_db_rewrite(gw_db *db, gw_error *err)
{
    /* Trying would fill the disk for everyone else. */
    struct statvfs disk;
    const uint64_t size = gw_db_size(db);
    if (statvfs(db->path.text, &disk) == 0 && disk.f_blocks > 0 &&
        (uint64_t)disk.f_bavail * disk.f_frsize < size)
        return gw_fail(err, GW_ERR_IO,
                       "%s: writing it anew takes %" PRIu64 " free bytes on its disk",
                       db->path.text, size);
    take_lock(db);
    execute(db, "VACUUM");
    return gw_db_end(db, GW_OK, err);
}

gw_status gw_db_empty_log(gw_db *db, int wait_ms, bool *is_empty, gw_error *err)
{
    take_lock(db);
    const int64_t timeout_ms = gw_db_run_plain(db, "PRAGMA busy_timeout");
    sqlite3_busy_timeout(db->connection, wait_ms);
    *is_empty = !gw_db_run_plain(db, "PRAGMA wal_checkpoint(TRUNCATE)");
    sqlite3_busy_timeout(db->connection, (int)timeout_ms);
    return gw_db_end(db, GW_OK, err);
}

uint64_t gw_db_size(const gw_db *db)
{
    return file_size(db->path.text) + file_size(gw_file_path_of("%s-wal", db->path.text).text);
}

const char *gw_db_path(const gw_db *db)
{
    return db->path.text;
}

gw_lock *gw_db_lock(gw_db *db)
{
    return &db->lock;
}

gw_blob_codec *gw_db_codec(gw_db *db)
{
    return &db->codec;
}
