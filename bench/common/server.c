#include "common/server.h"

#include "common/bench.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>

bench_server bench_server_start(const char *data, const char *const *options)
{
    const char *words[32] = {GEOWAKE_PROGRAM, "serve",       "--brokers=",   "--data", data,
                             "--listen",      "127.0.0.1:0", "--access-log", "none"};
    for (const char **word = words; *options; word++)
        if (!*word) *word = *options++;
    bench_server server = {.child = bench_start(words, NULL)};
    char address[64];
    bench_require(fgets(address, sizeof address, server.child.output), "the server did not start");
    server.port = (int)strtol(strrchr(address, ':') + 1, NULL, 10);
    return server;
}

void bench_server_stop(bench_server server)
{
    kill(server.child.pid, SIGTERM);
    bench_require(bench_finish(server.child), "the server failed");
}

int bench_server_dial(const bench_server *server)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(server->port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bench_require(made >= 0 &&
                      connect(made, (const struct sockaddr *)&address, sizeof address) == 0,
                  "cannot connect to the server: %s", strerror(errno));
    return made;
}
