/* A few idle connections, since opening one takes longer than a small query. Thread-safe. */
#ifndef GW_SEGMENTS_CONNECTIONS_H
#define GW_SEGMENTS_CONNECTIONS_H

#include "segments/database.h"

#include <pthread.h>

enum { GW_IDLE_CONNECTIONS = 8 };

/* Start with {.mutex = PTHREAD_MUTEX_INITIALIZER}. */
typedef struct {
    pthread_mutex_t mutex;
    gw_db *idle[GW_IDLE_CONNECTIONS]; /* The most recently used is last. */
    size_t count;
} gw_connections;

gw_status gw_connections_take(gw_connections *connections, const gw_db_options *options, gw_db **db,
                              gw_error *err);

/* `db` may be NULL. */
void gw_connections_return(gw_connections *connections, gw_db *db);

/* Closes the idle ones. */
void gw_connections_close(gw_connections *connections);

#endif
