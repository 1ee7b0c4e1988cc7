#include "common/postgres.h"

#include "base/clock.h"
#include "common/bench.h"
#include "common/child.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>

/* PostgreSQL refuses to run as root. */
#define USER "postgres"
#define PORT "5432" /* Only names the socket. */

enum { START_SECONDS = 60 };

static bench_child server;
static gw_file_path folder;

/* Debian keeps the server's programs off the PATH. */
static gw_file_path program(const char *name)
{
    glob_t found;
    if (glob(gw_file_path_of("/usr/lib/postgresql/*/bin/%s", name).text, 0, NULL, &found) != 0)
        return gw_file_path_of("%s", name);
    const gw_file_path newest = gw_file_path_of("%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return newest;
}

static PGconn *try_to_connect(void)
{
    /* These would send libpq to another server, whatever the host. */
    unsetenv("PGHOSTADDR");
    unsetenv("PGSERVICE");
    return PQconnectdbParams(BENCH_WORDS("host", "port", "user", "dbname"),
                             BENCH_WORDS(folder.text, PORT, USER, "postgres"), 0);
}

static void start(void)
{
    folder = bench_folder("postgres", USER);
    const bench_child maker =
        bench_start(BENCH_WORDS(program("initdb").text, "--pgdata", folder.text, "--username", USER,
                                "--auth=trust", "--no-locale", "--encoding=UTF8", "--no-sync"),
                    USER);
    bench_require(bench_finish(maker), "initdb failed: is PostgreSQL installed?");
    server = bench_start(BENCH_WORDS(program("postgres").text, "-D", folder.text, "-k", folder.text,
                                     "-p", PORT, "--listen_addresses=", "--log_min_messages=panic",
                                     "--shared_buffers=2GB", "--work_mem=256MB",
                                     "--maintenance_work_mem=1GB", "--random_page_cost=1.1",
                                     "--wal_level=minimal", "--max_wal_senders=0",
                                     "--max_wal_size=8GB", "--jit=off"),
                         USER);
    atexit(postgres_stop);
}

PGconn *postgres_connect(void)
{
    const bool is_new = !server.pid;
    if (is_new) start();
    const double deadline = bench_wall_seconds() + START_SECONDS;
    PGconn *connection;
    while (PQstatus(connection = try_to_connect()) != CONNECTION_OK) {
        bench_require(is_new && bench_wall_seconds() < deadline, "%s", PQerrorMessage(connection));
        PQfinish(connection);
        gw_sleep_us(50000);
    }
    if (is_new) postgres_run(connection, "CREATE EXTENSION postgis");
    return connection;
}

void postgres_stop(void)
{
    if (!server.pid) return;
    kill(server.pid, SIGQUIT);
    bench_finish(server);
    server = (bench_child){0};
}

PGresult *postgres_check(PGconn *connection, PGresult *result)
{
    const ExecStatusType status = PQresultStatus(result);
    bench_require(status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE, "PostgreSQL: %s",
                  PQerrorMessage(connection));
    return result;
}

void postgres_run(PGconn *connection, const char *sql)
{
    PQclear(postgres_check(connection, PQexec(connection, sql)));
}
