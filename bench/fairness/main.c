/* How long one token's small requests take while another does its worst, against their time at
 * rest; and how far the server's resident memory grows meanwhile, against its budget. */
#include "greed.h"

#include "base/clock.h"
#include "common/bench.h"
#include "common/workload.h"

#include <geowake/writer.h>

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BUDGET_MIB = 512, CARS = 2000, MOST_SAMPLES = 1 << 16, PAUSE_US = 1000, MOST_SLOWDOWN = 5 };

static gw_error err;

static void require_ok(gw_status status)
{
    bench_require(status == GW_OK, "%s", err.message);
}

static void make_type(gw_store *store, const char *name, size_t count, uint64_t seed)
{
    const gw_type_options options = {.name = name, .spec = "name:String,speed:Double,*geom:Point"};
    gw_type *type = NULL;
    gw_writer *writer = NULL;
    require_ok(gw_store_create_type(store, &options, &type, &err));
    require_ok(gw_writer_open(type, &writer, &err));
    workload *load = workload_new(WORKLOAD_UNIFORM, count, seed);
    for (size_t i = 0; i < count; i++) {
        char id[24];
        snprintf(id, sizeof id, "%zu", i);
        const gw_value values[] = {gw_string_value(id), gw_real_value(erand48(load->random)),
                                   gw_point_value(load->points[i].x, load->points[i].y)};
        require_ok(gw_writer_put(writer, id, values, GW_COUNT_OF(values), &err));
    }
    workload_free(load);
    require_ok(gw_writer_close(writer, &err));
}

static bench_server start_server(const char *folder, const bench_options *options)
{
    gw_store *store = NULL;
    require_ok(gw_store_open(&(gw_store_options){.brokers = "", .data = folder}, &store, &err));
    make_type(store, "fleet", options->size, options->seed);
    make_type(store, "cars", CARS, options->seed);
    make_type(store, "noise", 1, options->seed);
    make_type(store, "beacon", 1, options->seed);
    gw_store_close(store);
    static const char tokens[] =
        "{\"tokens\": [{\"token\": \"" GREEDY "\", \"read\": [\"*\"], \"write\": [\"noise\"]},"
        "{\"token\": \"" MODEST "\", \"read\": [\"*\"], \"write\": [\"beacon\"]}]}";
    const gw_file_path path = gw_file_path_of("%s/tokens.json", folder);
    require_ok(
        gw_file_replace(path.text, (gw_bytes){(const uint8_t *)tokens, strlen(tokens)}, &err));
    char budget[16];
    snprintf(budget, sizeof budget, "%dMiB", BUDGET_MIB);
    return bench_server_start(folder, BENCH_WORDS("--tokens", path.text, "--max-memory", budget));
}

typedef struct {
    client http;
    gw_buffer next_page;
    int stream;
} modest_client;

static void require_answer(modest_client *m, const char *method, const char *path, const char *body)
{
    const long code = client_ask(&m->http, method, path, body);
    bench_require(code / 100 == 2, "%s gave %ld: %s", path, code, gw_buffer_string(&m->http.body));
}

static void ask_box(modest_client *m)
{
    require_answer(m, "GET", "fleet/items?bbox=10,10,11,11", NULL);
}

static void ask_moment(modest_client *m)
{
    require_answer(m, "GET", "cars/items?bbox=0,0,20,20&at=now", NULL);
}

static void ask_next_page(modest_client *m)
{
    const char *first = "cars/items?sortby=speed&limit=5";
    require_answer(m, "GET", m->next_page.size ? gw_buffer_string(&m->next_page) : first, NULL);
    client_next_page(&m->http, &m->next_page);
}

static void await_event(const modest_client *m, const char *name)
{
    char text[4096];
    ssize_t size;
    do {
        size = recv(m->stream, text, sizeof text, 0);
        bench_require(size > 0, "the stream has ended");
    } while (!memmem(text, (size_t)size, name, strlen(name)));
}

static void write_and_hear(modest_client *m)
{
    require_answer(
        m, "PUT", "beacon/items/0",
        "{\"type\":\"Feature\",\"geometry\":{\"type\":\"Point\",\"coordinates\":[1,2]}}");
    await_event(m, "event: change");
}

static const struct {
    const char *name;
    void (*run)(modest_client *m);
} probes[] = {{"a box", ask_box},
              {"at=now", ask_moment},
              {"a next page", ask_next_page},
              {"a write's event", write_and_hear}};

enum { PROBES = GW_COUNT_OF(probes) };

typedef struct {
    double p99_ms[PROBES], most_bytes;
} measures;

static measures measure(modest_client *m, double seconds)
{
    static double samples[PROBES][MOST_SAMPLES];
    measures seen = {0};
    size_t count = 0;
    for (const double end = bench_wall_seconds() + seconds;
         count < MOST_SAMPLES && bench_wall_seconds() < end; count++)
        for (size_t i = 0; i < PROBES; i++) {
            gw_sleep_us(PAUSE_US);
            const double start = bench_wall_seconds();
            probes[i].run(m);
            samples[i][count] = (bench_wall_seconds() - start) * 1000;
        }
    for (size_t i = 0; i < PROBES; i++)
        seen.p99_ms[i] = bench_percentile(samples[i], count, 99);
    seen.most_bytes = bench_peak_bytes(m->http.server->child.pid);
    return seen;
}

/* Has the system forget the most that the process has held so far. */
static void reset_peak(pid_t pid)
{
    FILE *file = fopen(gw_file_path_of("/proc/%d/clear_refs", pid).text, "we");
    bench_require(file && fputs("5", file) >= 0 && fclose(file) == 0, "cannot reset the peak");
}

static void report(const bench_options *options, const char *greed_name, const char *what,
                   bench_row row)
{
    char name[128];
    snprintf(name, sizeof name, "%s: %s", greed_name, what);
    row.name = name;
    bench_report(options, &row);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int kinds;
    } greeds[] = {{"histories", HISTORIES},
                  {"slow past moments", SLOW_MOMENTS},
                  {"slow filters", SLOW_FILTERS},
                  {"sorted listings", LISTINGS},
                  {"all at once", HISTORIES | SLOW_MOMENTS | SLOW_FILTERS | LISTINGS}};
    const bench_options options = bench_parse_options(argc, argv, 500000);
    const double seconds = options.quick ? 1 : 12;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    const gw_file_path folder = bench_folder("fairness", NULL);
    const bench_server server = start_server(folder.text, &options);
    modest_client m = {.stream = send_get(&server, MODEST, "beacon/stream")};
    client_open(&m.http, &server, MODEST);
    await_event(&m, "event: ready");
    measure(&m, 1);
    const measures rest = measure(&m, seconds);
    const double rest_bytes = bench_resident_bytes(server.child.pid);

    for (size_t i = 0; i < GW_COUNT_OF(greeds); i++) {
        const char *name = greeds[i].name;
        reset_peak(server.child.pid);
        greed *g = greed_start(&server, greeds[i].kinds);
        const measures seen = measure(&m, seconds);
        const size_t answered = greed_stop(g);
        for (size_t k = 0; k < PROBES; k++)
            report(&options, name, probes[k].name,
                   (bench_row){.unit = "ms",
                               .peer_name = "p99 at rest",
                               .ours = seen.p99_ms[k],
                               .peer = rest.p99_ms[k],
                               .target = 1.0 / MOST_SLOWDOWN});
        report(&options, name, "memory added",
               (bench_row){.unit = "MiB",
                           .peer_name = "the budget",
                           .ours = (seen.most_bytes - rest_bytes) / (1 << 20),
                           .peer = BUDGET_MIB,
                           .target = 1});
        if (greeds[i].kinds & (HISTORIES | LISTINGS))
            report(&options, name, "the greedy one's answers",
                   (bench_row){.unit = "/s",
                               .peer_name = "",
                               .ours = (double)answered / seconds,
                               .peer = NAN});
    }
    close(m.stream);
    client_close(&m.http);
    gw_buffer_free(&m.next_page);
    bench_server_stop(server);
    bench_folder_remove(folder.text);
    return 0;
}
