/* `geowake serve` on the embedded log, on a free port of loopback. */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

#include "common/child.h"

typedef struct {
    bench_child child;
    int port;
} bench_server;

/* `options` end with NULL. */
bench_server bench_server_start(const char *data, const char *const *options);
void bench_server_stop(bench_server server);

/* A socket to it. */
int bench_server_dial(const bench_server *server);

#endif
