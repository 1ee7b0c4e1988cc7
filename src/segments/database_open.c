/* Opening and closing, and the file's format. */
#include "segments/database_parts.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_REPLACEMENTS = 5 };

static const char DDL[] = {
#include "store_sql.inc"
    0};

void gw_db_complete_schema(gw_db *db)
{
    gw_db_execute(db, DDL);
}

/* `db->format` stays as it is, since the transaction may yet fail. */
static void stamp_format(gw_db *db)
{
    char sql[40];
    snprintf(sql, sizeof sql, "PRAGMA user_version = %d", GW_FILE_FORMAT);
    gw_db_execute(db, sql);
}

void gw_db_raise_format(gw_db *db)
{
    if (db->format < GW_FILE_FORMAT) db->format = gw_db_run_plain(db, "PRAGMA user_version");
    if (db->format < GW_FILE_FORMAT) stamp_format(db);
}

static gw_status check_format(gw_db *db, const gw_db_options *options, gw_error *err)
{
    const bool create = options->create;
    db->format = gw_db_run_plain(db, "PRAGMA user_version");
    if (db->format == 0 && create) {
        gw_db_take_lock(db);
        db->format = gw_db_run_plain(db, "PRAGMA user_version");
    }
    if (db->format == 0 && create) {
        if (options->stays_small) gw_db_execute(db, "PRAGMA page_size = 1024");
        gw_db_check(db, gw_checked_reserve(db->connection));
        gw_db_execute(
            db, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
        gw_db_complete_schema(db);
        stamp_format(db);
        db->format = GW_FILE_FORMAT;
        return gw_sync_entry(db->path.text, err);
    }
    if (db->format == 0) return gw_fail(err, GW_ERR_NOT_FOUND, "%s is empty", db->path.text);
    if (gw_db_run_plain(db, "PRAGMA application_id") != GW_APPLICATION_ID)
        return gw_fail(err, GW_ERR_CORRUPT, "%s is not a Geowake file", db->path.text);
    if (db->format > GW_FILE_FORMAT)
        return gw_fail(err, GW_ERR_CORRUPT,
                       "%s has format %" PRId64 ", from a later release; this one reads %d",
                       db->path.text, db->format, GW_FILE_FORMAT);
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
    gw_db_check(db,
                gw_checked_open(name, flags | SQLITE_OPEN_NOMUTEX, &db->connection, &db->damage));
    if (db->failure.status != GW_OK) return gw_db_status(db, GW_OK, err);
    sqlite3_busy_timeout(db->connection, db->timeout_ms < INT_MAX ? (int)db->timeout_ms : INT_MAX);
    /* The log's index keeps its room, without which a full disk could not even be read. */
    sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    return GW_OK;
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
        if (status == GW_OK && db->connection) status = gw_db_replace_by_copy(db, err);
        disconnect(db, false);
        gw_lock_release(&db->lock);
    }
    if (status != GW_OK)
        gw_error_prefix(err, "cannot upgrade %s to format %d", db->path.text, GW_FILE_FORMAT);
    return status;
}

static gw_status connect_to_current(gw_db *db, const gw_db_options *options, gw_error *err)
{
    for (int tries = 0; tries < MOST_REPLACEMENTS; tries++) {
        gw_status status =
            connect_to(db, db->path.text,
                       SQLITE_OPEN_READWRITE | (options->create ? SQLITE_OPEN_CREATE : 0), err);
        if (status != GW_OK) return status;
        /* Debian's default of zeroing freed pages would write every segment twice. */
        gw_db_execute(db, "PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
                          "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432");
        status = gw_db_end(db, check_format(db, options, err), err);
        if (status == GW_OK ? !gw_db_is_old(db) : !gw_db_is_stale(db)) return status;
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
    if (status == GW_OK) status = connect_to_current(*db, options, err);
    return close_if_failed(db, status);
}

/* SQLite cannot make a write-ahead log on read-only media, and needs none for a file at rest. */
static bool is_frozen(const char *path)
{
    gw_file_path copy = gw_file_path_of("%s", path);
    return access(dirname(copy.text), W_OK) != 0 &&
           gw_db_file_size(gw_file_path_of("%s-wal", path).text) == 0 &&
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
    gw_status status = new_db(&(gw_db_options){path, false, .timeout_ms = timeout_ms}, db, err);
    if (status == GW_OK && uri.failed) status = gw_fail_memory(err);
    if (status == GW_OK)
        status = connect_to(*db, name, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err);
    if (status == GW_OK) status = gw_db_end(*db, check_format(*db, &(gw_db_options){0}, err), err);
    gw_buffer_free(&uri);
    return close_if_failed(db, status);
}

bool gw_db_is_old(const gw_db *db)
{
    return db->format < GW_FIRST_CHECKED_FORMAT;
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

gw_status gw_db_finish_copy(const char *path, gw_error *err)
{
    gw_db *copy = NULL;
    gw_status status = new_db(&(gw_db_options){path, false, .timeout_ms = 0}, &copy, err);
    if (status == GW_OK) status = connect_to(copy, path, SQLITE_OPEN_READWRITE, err);
    if (status == GW_OK) {
        gw_db_execute(copy, "PRAGMA synchronous = FULL");
        stamp_format(copy);
        gw_db_execute(copy, "PRAGMA journal_mode = WAL");
        status = gw_db_end(copy, GW_OK, err);
    }
    gw_db_close(copy);
    return status == GW_OK ? gw_sync_entry(path, err) : status;
}
