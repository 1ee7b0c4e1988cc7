#include "segments/connections.h"

#include "base/task.h"

enum { CONNECTION_BYTES = 5 << 19 }; /* SQLite's cache of pages, and zstd's tables. */

static gw_db *remove_at(gw_connections *connections, size_t index)
{
    gw_db *db = connections->idle[index];
    for (connections->count--; index < connections->count; index++)
        connections->idle[index] = connections->idle[index + 1];
    return db;
}

gw_status gw_connections_take(gw_connections *connections, const gw_db_options *options, gw_db **db,
                              gw_error *err)
{
    *db = NULL;
    pthread_mutex_lock(&connections->mutex);
    for (size_t i = connections->count; !*db && i-- > 0;)
        if (strcmp(gw_db_path(connections->idle[i]), options->path) == 0)
            *db = remove_at(connections, i);
    pthread_mutex_unlock(&connections->mutex);
    gw_status status = GW_OK;
    if (!*db || gw_db_is_stale(*db)) {
        gw_db_close(*db);
        status = gw_db_open(options, db, err);
    }
    if (*db) gw_task_count(CONNECTION_BYTES);
    return status;
}

void gw_connections_return(gw_connections *connections, gw_db *db)
{
    if (!db) return;
    gw_task_count(-CONNECTION_BYTES);
    if (gw_db_status(db, GW_OK, NULL) != GW_OK) {
        gw_db_close(db);
        return;
    }
    pthread_mutex_lock(&connections->mutex);
    gw_db *oldest = connections->count == GW_IDLE_CONNECTIONS ? remove_at(connections, 0) : NULL;
    connections->idle[connections->count++] = db;
    pthread_mutex_unlock(&connections->mutex);
    gw_db_close(oldest);
}

void gw_connections_close(gw_connections *connections)
{
    pthread_mutex_lock(&connections->mutex);
    while (connections->count > 0)
        gw_db_close(connections->idle[--connections->count]);
    pthread_mutex_unlock(&connections->mutex);
}
