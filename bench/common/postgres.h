/* A throwaway PostgreSQL cluster with PostGIS. It listens only on a socket in a private folder.
 * Commits are durable, and its memory is set as for a dedicated server. */
#ifndef BENCH_POSTGRES_H
#define BENCH_POSTGRES_H

#include <libpq-fe.h>

/* Starts the cluster if it is not running. Close the connection with PQfinish. */
PGconn *postgres_connect(void);

/* Stops the cluster, as the benchmark's exit also does. The next one starts empty. */
void postgres_stop(void);

/* Exits with the server's message if `result` tells of a failure; otherwise gives it back. */
PGresult *postgres_check(PGconn *connection, PGresult *result);

/* Runs statements, and drops their results. */
void postgres_run(PGconn *connection, const char *sql);

#endif
