/* Transactions and statements. */
#include "segments/database_parts.h"

#include <stdlib.h>

bool gw_db_check(gw_db *db, int code)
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

void gw_db_execute(gw_db *db, const char *sql)
{
    if (db->failure.status == GW_OK)
        gw_db_check(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
}

bool gw_db_is_stale(gw_db *db)
{
    int moved = 0;
    sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

void gw_db_take_lock(gw_db *db)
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
    gw_db_take_lock(db);
    gw_db_run_plain(db, "BEGIN IMMEDIATE");
    gw_db_raise_format(db);
}

gw_status gw_db_status(gw_db *db, gw_status status, gw_error *err)
{
    return db->failure.status != GW_OK ? gw_error_copy(err, &db->failure) : status;
}

gw_error *gw_rows_failure(gw_rows *rows)
{
    return &rows->db->failure;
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
    /* Even that needs memory. No later statement may join what is left, and so commit it. */
    if (!sqlite3_get_autocommit(db->connection)) db->failure.status = gw_fail_memory(&db->failure);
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
    if (gw_db_check(db, sqlite3_prepare_v2(db->connection, sql, -1, &rows->statement, NULL)))
        return rows;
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
        gw_db_check(rows->db, sqlite3_bind_blob64(rows->statement, index, bytes.data, bytes.size,
                                                  SQLITE_STATIC));
    return rows;
}

bool gw_rows_next(gw_rows *rows)
{
    if (!rows || rows->db->failure.status != GW_OK) return false;
    const int code = sqlite3_step(rows->statement);
    return gw_db_check(rows->db, code) && code == SQLITE_ROW;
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
    if (sqlite3_errcode(rows->db->connection) == SQLITE_NOMEM) gw_db_check(rows->db, SQLITE_NOMEM);
    return (gw_bytes){(const uint8_t *)"", 0};
}

int64_t gw_rows_run(gw_rows *rows)
{
    int64_t result = 0;
    while (gw_rows_next(rows))
        result = gw_rows_number(rows, 0);
    return result;
}

gw_rows *gw_rows_with_name(gw_rows *rows, const char *name)
{
    if (rows) sqlite3_bind_text(rows->statement, 2, name, -1, SQLITE_STATIC);
    return rows;
}

static gw_rows *select_fact(gw_db *db, const char *name)
{
    return gw_rows_with_name(gw_db_prepare(db, "SELECT value FROM facts WHERE name = ?2", NULL, 0),
                             name);
}

int64_t gw_db_fact(gw_db *db, const char *name)
{
    return gw_rows_run(select_fact(db, name));
}

void gw_db_set_fact(gw_db *db, const char *name, int64_t value)
{
    gw_rows_run(
        gw_rows_with_name(gw_db_query(db, "REPLACE INTO facts VALUES (?2, ?1)", value), name));
}

gw_bytes gw_db_fact_bytes(gw_db *db, const char *name)
{
    gw_rows *rows = select_fact(db, name);
    return gw_rows_next(rows) ? gw_rows_bytes(rows, 0) : (gw_bytes){0};
}

void gw_db_set_fact_bytes(gw_db *db, const char *name, gw_bytes value)
{
    gw_rows *rows = gw_db_prepare(db, "REPLACE INTO facts VALUES (?2, ?1)", NULL, 0);
    gw_rows_run(gw_rows_with_name(gw_rows_with(rows, 1, value), name));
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
