/* What the files that make up database.h share: its statements, its opening and its copying. */
#ifndef GW_SEGMENTS_DATABASE_PARTS_H
#define GW_SEGMENTS_DATABASE_PARTS_H

#include "segments/checked_file.h"
#include "segments/database.h"

/* A file from before the checksums is upgraded by a copy. A later one only gets the new number. */
enum { GW_FIRST_CHECKED_FORMAT = 2, GW_FILE_FORMAT = 3 };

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

/* Keeps the failure that an SQLite result stands for. False if it is one. */
bool gw_db_check(gw_db *db, int code);

/* Any number of statements, which are not cached. */
void gw_db_execute(gw_db *db, const char *sql);

/* Until gw_db_end. */
void gw_db_take_lock(gw_db *db);

/* Binds ?2. */
gw_rows *gw_rows_with_name(gw_rows *rows, const char *name);

/* Before a write, so that no earlier release takes what it cannot read for damage. */
void gw_db_raise_format(gw_db *db);

/* Marks a new copy as one of the current format, and syncs it. */
gw_status gw_db_finish_copy(const char *path, gw_error *err);

/* Puts a copy in the current format in the place of the file. The caller holds its lock. */
gw_status gw_db_replace_by_copy(gw_db *db, gw_error *err);

/* 0 if there is no such file. */
uint64_t gw_db_file_size(const char *path);

#endif
