/* Clients of the server, each with the name of its token. */
#ifndef BENCH_FAIRNESS_CLIENT_H
#define BENCH_FAIRNESS_CLIENT_H

#include "common/server.h"

#include <curl/curl.h>

#define GREEDY "greedy-0123456789"
#define MODEST "modest-0123456789"

typedef struct {
    const bench_server *server;
    CURL *curl;
    const _Atomic bool *gives_up; /* May be NULL. */
    gw_buffer body;
} client;

void client_open(client *c, const bench_server *server, const char *token);
void client_close(client *c);

/* `path` follows `/collections/`, or is a whole URL; `body` may be NULL. Gives the status, or 0 if
 * no whole answer came. */
long client_ask(client *c, const char *method, const char *path, const char *body);

/* Puts the last answer's link to its next page in `url`. False if it has none. */
bool client_next_page(client *c, gw_buffer *url);

/* Sends a GET on a socket of its own, and leaves the reading to the caller. */
int send_get(const bench_server *server, const char *token, const char *path);

#endif
