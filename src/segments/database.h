/* A connection to a SQLite file in the format of schemas/store.sql, for one thread at a time.
 *
 * Statements run between a begin and gw_db_end. The first failure is kept: later statements do
 * nothing and give no rows, and gw_db_end rolls back and returns it. */
#ifndef GW_SEGMENTS_DATABASE_H
#define GW_SEGMENTS_DATABASE_H

#include "base/files.h"
#include "segments/blob.h"
#include "segments/lock.h"

typedef struct gw_db gw_db;
typedef struct gw_rows gw_rows;

typedef struct {
    const char *path;
    bool create;        /* Otherwise a missing file is GW_ERR_NOT_FOUND. */
    int64_t timeout_ms; /* The longest wait for another writer. */
    bool stays_small; /* If it is created, then with small pages: most of its tables stay empty. */
} gw_db_options;

/* Upgrades a file of format 1, which no other program may have open. */
gw_status gw_db_open(const gw_db_options *options, gw_db **db, gw_error *err);

/* Only to read and copy. The file keeps its format, and may lie on read-only media. */
gw_status gw_db_open_source(const char *path, int64_t timeout_ms, gw_db **db, gw_error *err);

/* Whether gw_db_open would upgrade that source. */
bool gw_db_is_old(const gw_db *db);

void gw_db_close(gw_db *db);

/* Where the holder of the file's indexer lock may keep a copy of another file. */
gw_file_path gw_db_draft_path(const char *path);

/* Removes the file and its companions, that copy among them, if they exist. */
gw_status gw_db_remove(const char *path, gw_error *err);

/* Writes a consistent copy in the current format, with no free pages, while others go on writing.
 */
gw_status gw_db_copy(gw_db *db, const char *destination, gw_error *err);

/* Gives the free pages, and the write-ahead log if no reader needs it, back to the system. */
gw_status gw_db_shrink(gw_db *db, gw_error *err);

/* Writes every page anew. Nothing else leaves no trace of deleted rows: SQLite reuses pages without
 * clearing them. The old pages are gone once the write-ahead log has been emptied. It also removes
 * a copy that was left at gw_db_draft_path. */
gw_status gw_db_rewrite(gw_db *db, gw_error *err);

/* Longer than gw_db_rewrite takes; 0 for a small file. */
int64_t gw_db_rewrite_ms(const gw_db *db);

/* It waits so long for readers that still need the log. */
gw_status gw_db_empty_log(gw_db *db, int wait_ms, bool *is_empty, gw_error *err);

/* Of the file and its write-ahead log. */
uint64_t gw_db_size(const gw_db *db);

/* Whether the file was removed or replaced since it was opened. */
bool gw_db_is_stale(gw_db *db);

const char *gw_db_path(const gw_db *db);
gw_lock *gw_db_lock(gw_db *db);
gw_blob_codec *gw_db_codec(gw_db *db);

void gw_db_begin_read(gw_db *db);
void gw_db_begin_write(gw_db *db);

/* The kept failure, which comes first since it may be the cause of `status`; or else `status`. */
gw_status gw_db_status(gw_db *db, gw_status status, gw_error *err);

/* Where a call that has just read a row may keep a failure of its own, as for a statement. */
gw_error *gw_rows_failure(gw_rows *rows);

/* Keeps a failure, as for a statement, when rows make no sense. */
void gw_db_note_damage(gw_db *db, const char *what);

/* Commits, durably, if gw_db_status is GW_OK, and otherwise rolls back. */
gw_status gw_db_end(gw_db *db, gw_status status, gw_error *err);

/* Whether the commit that has just failed may yet be recovered after a crash. */
bool gw_db_is_in_doubt(const gw_db *db);

/* `sql` is a literal: statements are cached by its address. `numbers` are bound from ?1 on. */
gw_rows *gw_db_prepare(gw_db *db, const char *sql, const int64_t *numbers, size_t count);

#define GW_NUMBERS(...)                                                                            \
    (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
#define gw_db_query(db, sql, ...) gw_db_prepare((db), (sql), GW_NUMBERS(__VA_ARGS__))

/* Binds ?`index`, NULL data as null. The bytes must last until the rows are read. */
gw_rows *gw_rows_with(gw_rows *rows, int index, gw_bytes bytes);

bool gw_rows_next(gw_rows *rows);
int64_t gw_rows_number(gw_rows *rows, int column);
gw_bytes gw_rows_bytes(gw_rows *rows, int column); /* Until the next row. */

/* Runs the statement to its end, and gives the first column of its last row, or 0. */
int64_t gw_rows_run(gw_rows *rows);

#define gw_db_run(db, sql, ...) gw_rows_run(gw_db_query((db), (sql), __VA_ARGS__))

static inline int64_t gw_db_run_plain(gw_db *db, const char *sql)
{
    return gw_rows_run(gw_db_prepare(db, sql, NULL, 0));
}

/* Makes the tables and indexes that the file lacks. */
void gw_db_complete_schema(gw_db *db);

int64_t gw_db_fact(gw_db *db, const char *name);
void gw_db_set_fact(gw_db *db, const char *name, int64_t value);

/* For a fact that is bytes. They last until the next statement, and are NULL if there is none. */
gw_bytes gw_db_fact_bytes(gw_db *db, const char *name);
void gw_db_set_fact_bytes(gw_db *db, const char *name, gw_bytes value);

#endif
