#include "common/stop.h"
#include "geowake/commands.h"
#include "geowake/readers.h"

#include <geowake/server.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <strings.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MOST_PIPELINE_FILES = 256 };

typedef struct {
    const char *paths[MOST_PIPELINE_FILES];
    size_t count;
} file_list;

static gw_status read_another_file(const char *text, void *target, gw_error *err)
{
    file_list *files = target;
    if (files->count == MOST_PIPELINE_FILES)
        return fail(err, GW_ERR_INVALID, "at most %d files", MOST_PIPELINE_FILES);
    files->paths[files->count++] = text;
    return GW_OK;
}

static gw_status read_size(const char *text, void *target, gw_error *err)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    const size_t digits = strspn(text, "0123456789");
    int64_t count;
    if (gw_integer_parse((gw_text){text, digits}, &count) && count > 0)
        for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
            if (strcasecmp(text[digits] ? text + digits : "B", units[i]) != 0) continue;
            if (!__builtin_mul_overflow(count, 1 << 10 * i, (size_t *)target)) return GW_OK;
        }
    return fail(err, GW_ERR_INVALID, "'%s' is not a size: expected bytes, or as in 16MiB", text);
}

static gw_status read_timeout(const char *text, void *target, gw_error *err)
{
    const gw_status status = gw_duration_parse(text, target, err);
    return status != GW_OK || *(int64_t *)target ? status
                                                 : fail(err, GW_ERR_INVALID, "must be more than 0");
}

/* Each connection takes one. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static gw_status open_access_log(const char *path, FILE **file, gw_error *err)
{
    *file = path ? NULL : stderr;
    if (!path || strcmp(path, "none") == 0) return GW_OK;
    *file = fopen(path, "ae");
    if (*file) return GW_OK;
    return fail(err, GW_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}

/* The stream stays, since the server is writing to it. A failure leaves the old file in use. */
static void reopen_access_log(const char *path, FILE *log)
{
    gw_error err;
    FILE *fresh = NULL;
    if (open_access_log(path, &fresh, &err) != GW_OK) say("%s", err.message);
    if (!fresh || fresh == stderr) return;
    flockfile(log);
    dup3(fileno(fresh), fileno(log), O_CLOEXEC);
    funlockfile(log);
    fclose(fresh);
}

static gw_status serve(const gw_store_options *store_options, const gw_server_options *options,
                       const char *log_path, gw_error *err)
{
    gw_store *store = NULL;
    gw_server *server = NULL;
    signal(SIGHUP, SIG_IGN);
    gw_status status = gw_store_open(store_options, &store, err);
    catch_server_signals();
    if (status == GW_OK) status = gw_server_open(store, options, &server, err);
    if (status == GW_OK) {
        puts(gw_server_address(server));
        fflush(stdout);
        say("The map is at %s/map. Ctrl-C stops the server.", gw_server_address(server));
    }
    while (status == GW_OK && !stop_requested()) {
        if (take_hangup()) reopen_access_log(log_path, options->access_log_ctx);
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    gw_server_close(server);
    gw_store_close(store);
    return status;
}

int run_serve(int argc, char **argv)
{
    gw_server_options s = {0};
    optional_integer connections = {0}, page = {0};
    optional_box bounds = {0};
    file_list pipelines = {0};
    const char *log_path = NULL;
    const option options[] = {
        {"listen", "HOST:PORT", read_text, &s.listen, "default " GW_DEFAULT_LISTEN "; port 0: any"},
        {"tokens", "FILE", read_text, &s.tokens_file, "who may read and write which types"},
        {"tls-cert", "FILE", read_text, &s.tls_certificate, "serve HTTPS with this certificate"},
        {"tls-key", "FILE", read_text, &s.tls_key, "and this key, both PEM"},
        {"public-url", "URL", read_text, &s.public_url, "behind a proxy: what links start with"},
        {"allow-origin", "A,B", read_text, &s.allowed_origins, "other sites whose pages may call"},
        {"access-log", "FILE", read_text, &log_path, "or none; default standard error"},
        {"max-connections", "N", read_count, &connections, "default 4096"},
        {"max-body", "SIZE", read_size, &s.max_body_bytes, "of a request; default 16MiB"},
        {"max-ingest", "SIZE", read_size, &s.max_ingest_bytes, "of a bulk ingest; default 1GiB"},
        {"max-memory", "SIZE", read_size, &s.max_memory_bytes,
         "for all requests; default half of what is free"},
        {"max-temporary", "SIZE", read_size, &s.max_temporary_bytes,
         "of files in TMPDIR; default half of what is free"},
        {"max-page", "N", read_count, &page, "features on a page; default 10000"},
        {"query-timeout", "DURATION", read_timeout, &s.query_timeout_ms, "default 30s"},
        {"idle-timeout", "DURATION", read_timeout, &s.idle_timeout_ms,
         "drop a client that is silent or stalled; default 30s"},
        {"tiles", "URL", read_text, &s.tiles_url, "the map's background, with {z}, {x} and {y}"},
        {"tiles-credit", "TEXT", read_text, &s.tiles_credit, "whom the map credits for it"},
        {"floor-plan", "FILE", read_text, &s.floor_plan, "an image for the map's background"},
        {"floor-plan-bounds", "W,S,E,N", read_box, &bounds, "where its edges lie"},
        {"run", "FILE.json", read_another_file, &pipelines, "run these pipelines too" MAY_REPEAT},
        only_partitions_option(),
        {0},
    };
    const usage how = {"geowake serve",
                       "",
                       0,
                       0,
                       "Publishes every type through OGC API Features, with a map and a time "
                       "slider.\nPrints its address, and runs until it is stopped.",
                       "geowake serve --listen 0.0.0.0:8080 --tokens tokens.json",
                       options};
    const command_line line = parse_command_line(&how, argc, argv);
    s.floor_plan_bounds = bounds.given ? &bounds.value : NULL;
    s.max_connections = (size_t)connections.value;
    s.max_page = (size_t)page.value;
    s.pipeline_files = pipelines.paths;
    s.pipeline_file_count = pipelines.count;
    s.notice = line.store.notice;
    s.notice_ctx = line.store.notice_ctx;

    allow_many_files();
    gw_error err;
    FILE *log = NULL;
    gw_status status = open_access_log(log_path, &log, &err);
    s.access_log = log ? gw_file_sink : NULL;
    s.access_log_ctx = log;
    if (status == GW_OK) status = serve(&line.store, &s, log_path, &err);
    if (log && log != stderr) fclose(log);
    return exit_status(status, &err);
}
