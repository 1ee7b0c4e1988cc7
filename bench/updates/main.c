/* Updates until they are acknowledged, can be queried and are indexed in the history, and the
 * memory that they take, beside pipelined Tile38 and Redis. Those two write nothing to disk, and
 * Redis keeps only positions. */
#include "base/buffer.h"
#include "base/number.h"
#include "common/bench.h"
#include "common/resp.h"
#include "common/ships.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    UPDATES_PER_SHIP = 40,
    TARGET_SIZE = 1000000,
    PIPELINE = 1000,
    SPELT_AT_ONCE = 1000 * PIPELINE,
    CHECKS = 1000
};

static gw_error *const err = &ships_error;

/* The same reports for everyone, made beforehand. The first `load->count` place the ships. */
typedef struct {
    workload *load;
    ship_report *reports;
    size_t count;
} work;

typedef struct {
    double rate, megabytes, peak_megabytes;
} result;

static double rate_of(const work *w, double seconds)
{
    return (double)(w->count - w->load->count) / seconds / 1000;
}

static void write_through(gw_writer *writer, gw_view *view, const ship_report *reports,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        ships_put(writer, &reports[i]);
    ships_require(gw_writer_flush(writer, err));
    ships_require(gw_view_sync(view, err));
}

/* The memory of a `geowake listen` on the same data directory, once it has shown a write made after
 * it began and has indexed what the history still lacked. */
static double reader_megabytes(gw_type *type, const ship_report *last, const char *brokers)
{
    const gw_store_options store = ships_last_options();
    const bench_child reader =
        bench_start(BENCH_WORDS(GEOWAKE_PROGRAM, "listen", "ships", "--brokers", brokers,
                                "--catalog", store.catalog, "--data", store.data),
                    NULL);
    gw_writer *writer = NULL;
    ships_require(gw_writer_open(type, &writer, err));
    struct pollfd output = {fileno(reader.output), POLLIN, 0};
    do
        ships_put(writer, last);
    while (poll(&output, 1, 500) == 0);
    bench_require(fgetc(reader.output) != EOF, "geowake listen failed");
    ships_require(gw_writer_close(writer, err));
    bench_await_rest(reader.pid);
    const double bytes = bench_resident_bytes(reader.pid);
    kill(reader.pid, SIGTERM);
    bench_finish(reader);
    return bytes / 1e6;
}

static result run_geowake(const work *w, const char *brokers)
{
    const double bytes_before = bench_reset_peak();
    gw_store *store = ships_open_store(brokers);
    gw_type *type = w->reports->has_hull ? ships_create_with_hulls(store) : ships_create(store, 1);
    gw_writer *writer = NULL;
    gw_view *view = NULL;
    ships_require(gw_view_open_live(type, NULL, &view, err));
    ships_require(gw_writer_open(type, &writer, err));
    write_through(writer, view, w->reports, w->load->count);
    bench_await_rest(getpid());
    const double start = bench_wall_seconds();
    write_through(writer, view, w->reports + w->load->count, w->count - w->load->count);
    ships_require(gw_writer_close(writer, err));
    double peak_bytes;
    result measured = {.rate = rate_of(w, ships_await_indexing(type, &peak_bytes) - start)};
    measured.peak_megabytes = (peak_bytes - bytes_before) / 1e6;
    ships_check(view, w->load);
    gw_view_close(view);
    measured.megabytes = reader_megabytes(type, &w->reports[w->count - 1], brokers);
    ships_require(gw_type_drop(type, err));
    gw_store_close(store);
    return measured;
}

static void add_word(gw_buffer *command, const char *word)
{
    gw_buffer_printf(command, "$%zu\r\n%s\r\n", strlen(word), word);
}

static void add_number(gw_buffer *command, double number)
{
    static gw_buffer digits;
    digits.size = 0;
    gw_buffer_add_double(&digits, number);
    add_word(command, gw_buffer_string(&digits));
}

static void add_hull(gw_buffer *command, workload_point at)
{
    static gw_buffer json;
    json.size = 0;
    gw_buffer_add_string(&json, "{\"type\":\"Polygon\",\"coordinates\":[[");
    for (int i = 0; i < HULL_CORNERS; i++) {
        const gw_point corner = ships_hull_corner(at, i);
        gw_buffer_printf(&json, "%s[%.17g,%.17g]", i ? "," : "", corner.x, corner.y);
    }
    gw_buffer_add_string(&json, "]]}");
    add_word(command, "OBJECT");
    add_word(command, gw_buffer_string(&json));
}

static void add_tile38_set(gw_buffer *command, const ship_report *report)
{
    gw_buffer_printf(command, "*%d\r\n$3\r\nSET\r\n$5\r\nships\r\n", report->has_hull ? 14 : 15);
    add_word(command, report->id);
    const char *const names[] = {"dtg", "speed", "heading"};
    const double values[] = {(double)report->time_ms, report->speed, report->heading};
    for (size_t i = 0; i < GW_COUNT_OF(names); i++) {
        add_word(command, "FIELD");
        add_word(command, names[i]);
        add_number(command, values[i]);
    }
    if (report->has_hull) {
        add_hull(command, report->at);
        return;
    }
    add_word(command, "POINT");
    add_number(command, report->at.y);
    add_number(command, report->at.x);
}

static void add_redis_geoadd(gw_buffer *command, const ship_report *report)
{
    gw_buffer_add_string(command, "*5\r\n$6\r\nGEOADD\r\n$5\r\nships\r\n");
    add_number(command, report->at.x);
    add_number(command, report->at.y);
    add_word(command, report->id);
}

/* The commands are spelt out before the clock starts, and one pipeline is always in flight. */
static double send_some(redisContext *connection, resp_kind kind, const ship_report *reports,
                        size_t count)
{
    const size_t batches = (count + PIPELINE - 1) / PIPELINE;
    gw_buffer *commands = bench_array(batches, sizeof *commands);
    for (size_t i = 0; i < count; i++)
        (kind == RESP_TILE38 ? add_tile38_set : add_redis_geoadd)(&commands[i / PIPELINE],
                                                                  &reports[i]);
    const double start = bench_wall_seconds();
    for (size_t i = 0; i < batches; i++) {
        redisAppendFormattedCommand(connection, (const char *)commands[i].data, commands[i].size);
        for (int done = 0; !done;)
            bench_require(redisBufferWrite(connection, &done) == REDIS_OK, "%s",
                          connection->errstr);
        gw_buffer_free(&commands[i]);
        if (i > 0) resp_drain(connection, PIPELINE);
    }
    resp_drain(connection, count - (batches - 1) * PIPELINE);
    free(commands);
    return bench_wall_seconds() - start;
}

/* Gives the seconds that the peer took. */
static double send_reports(redisContext *connection, resp_kind kind, const ship_report *reports,
                           size_t count)
{
    double seconds = 0;
    for (size_t sent = 0; sent < count; sent += SPELT_AT_ONCE)
        seconds += send_some(connection, kind, reports + sent,
                             count - sent < SPELT_AT_ONCE ? count - sent : SPELT_AT_ONCE);
    return seconds;
}

/* Redis rounds a position to under a metre, and Tile38 gives the middle of a hull. */
static void check_peer(redisContext *connection, resp_kind kind, const work *w)
{
    const workload *load = w->load;
    const double near = w->reports->has_hull ? 1e-3 : 1e-5;
    const bool is_tile38 = kind == RESP_TILE38;
    for (size_t ship = 0; ship < load->count; ship += load->count / CHECKS + 1) {
        redisAppendCommand(connection, is_tile38 ? "GET ships %d POINT" : "GEOPOS ships %d",
                           (int)(SHIPS_FIRST_ID + ship));
        redisReply *reply = resp_reply(connection);
        const redisReply *pair = is_tile38 || !reply->elements ? reply : reply->element[0];
        bench_require(
            pair->elements == 2 &&
                fabs(strtod(pair->element[is_tile38]->str, NULL) - load->points[ship].x) < near &&
                fabs(strtod(pair->element[!is_tile38]->str, NULL) - load->points[ship].y) < near,
            "the peer has misplaced ship %zu", ship);
        freeReplyObject(reply);
    }
}

static result run_peer(const bench_options *options, const work *w, resp_kind kind)
{
    if (options->alone || (kind == RESP_TILE38 && !resp_has_tile38()))
        return (result){NAN, NAN, NAN};
    const resp_server server = resp_start(kind);
    redisContext *connection = resp_connect(server);
    const size_t ships = w->load->count;
    send_reports(connection, kind, w->reports, ships);
    result measured = {
        .rate = rate_of(w, send_reports(connection, kind, w->reports + ships, w->count - ships))};
    check_peer(connection, kind, w);
    /* Tile38 at its smallest: after it has collected its garbage and given the memory back. */
    if (kind == RESP_TILE38) freeReplyObject(redisCommand(connection, "GC"));
    measured.megabytes = bench_resident_bytes(server.child.pid) / 1e6;
    measured.peak_megabytes = bench_peak_bytes(server.child.pid) / 1e6;
    redisFree(connection);
    resp_stop(server);
    return measured;
}

static void compare(const bench_options *options, size_t size, size_t updates,
                    workload_spread spread, bool has_hulls)
{
    work w = {workload_new(spread, size, options->seed), .count = size + updates};
    w.reports = bench_array(w.count, sizeof *w.reports);
    for (size_t i = 0; i < w.count; i++) {
        w.reports[i] = ships_report(w.load, i);
        w.reports[i].has_hull = has_hulls;
    }
    const result tile38 = run_peer(options, &w, RESP_TILE38);
    /* Redis takes only points, and none near the poles. */
    const bool skips_redis = has_hulls || spread == WORKLOAD_UNIFORM;
    const result redis = skips_redis ? (result){0} : run_peer(options, &w, RESP_REDIS);
    for (int on_kafka = 0; on_kafka < 2; on_kafka++) {
        const result ours = run_geowake(&w, on_kafka ? ships_brokers() : "");
        char work_name[48];
        snprintf(work_name, sizeof work_name, "%zu %s %s, %s", size, workload_spread_name(spread),
                 has_hulls ? "polygons" : "points", on_kafka ? "Kafka" : "embedded");
        const bench_row rows[] = {
            {"memory", "MB", "Tile38", ours.megabytes, tile38.megabytes, false, 2},
            {"peak", "MB", "Tile38", ours.peak_megabytes, tile38.peak_megabytes, false, 2},
            {"SET", "k/s", "Tile38", ours.rate, tile38.rate, true, on_kafka ? 15 : 30},
            {"GEOADD", "k/s", "Redis", ours.rate, redis.rate, true, 4}};
        for (size_t i = 0; i < GW_COUNT_OF(rows) - skips_redis; i++) {
            char name[64];
            bench_row row = rows[i];
            snprintf(name, sizeof name, "%s: %s", work_name, row.name);
            row.name = name;
            if (size < TARGET_SIZE) row.target = 0;
            bench_report(options, &row);
        }
    }
    free(w.reports);
    workload_free(w.load);
}

int main(int argc, char **argv)
{
    enum { POINTS, UNIFORM, POLYGONS, FEW };
    const bench_options options = bench_parse_parts(
        argc, argv, TARGET_SIZE, BENCH_WORDS("points", "uniform", "polygons", "few"));
    const size_t size = options.size, tenth = (size + 9) / 10, thousandth = (size + 999) / 1000;
    const size_t updates = size * (options.quick ? 10 : UPDATES_PER_SHIP);
    if (bench_has_part(&options, POINTS))
        compare(&options, size, updates, WORKLOAD_CLUSTERED, false);
    if (options.quick && !options.parts) return 0;
    if (bench_has_part(&options, UNIFORM))
        compare(&options, tenth, 2 * size, WORKLOAD_UNIFORM, false);
    if (bench_has_part(&options, POLYGONS))
        compare(&options, tenth, 2 * size, WORKLOAD_CLUSTERED, true);
    if (bench_has_part(&options, FEW))
        compare(&options, thousandth, 2 * size, WORKLOAD_CLUSTERED, false);
    return 0;
}
