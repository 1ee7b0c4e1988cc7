/* A type's history: one SQLite file of segments, and of the slabs that they are indexed into.
 * docs/architecture.md explains how the parts fit. */
#ifndef GW_HISTORY_HISTORY_H
#define GW_HISTORY_HISTORY_H

#include "segments/connections.h"

typedef struct {
    gw_connections *connections;
    gw_db_options file;
    /* Runs on each connection before its use, so that nothing meets the epochs of an earlier
     * release. May be NULL. */
    gw_status (*upgrade)(void *ctx, gw_db *db, gw_error *err);
    void *ctx;
} gw_history;

static inline gw_status gw_history_connect(const gw_history *history, gw_db **db, gw_error *err)
{
    gw_status status = gw_connections_take(history->connections, &history->file, db, err);
    if (status == GW_OK && history->upgrade) status = history->upgrade(history->ctx, *db, err);
    if (status == GW_OK) return GW_OK;
    gw_connections_return(history->connections, *db);
    *db = NULL;
    return status;
}

/* Connects, and begins to read. End it with gw_history_end, also after a failure. */
static inline gw_status gw_history_begin(const gw_history *history, gw_db **db, gw_error *err)
{
    const gw_status status = gw_history_connect(history, db, err);
    if (status == GW_OK) gw_db_begin_read(*db);
    return status;
}

static inline gw_status gw_history_end(const gw_history *history, gw_db *db, gw_status status,
                                       gw_error *err)
{
    if (db) status = gw_db_end(db, status, err);
    gw_connections_return(history->connections, db);
    return status;
}

#endif
