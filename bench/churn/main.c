/* Questions about a history that is being written and deleted from, beside the same questions at
 * rest, on the embedded log. --size counts ships. */
#include "base/clock.h"
#include "base/hash.h"
#include "common/bench.h"
#include "common/ships.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    TARGET_SIZE = 100000,
    RATE = 20000,
    UPDATES_PER_DELETE = 100,
    AGO_MS = 1000,
    QUESTIONS = 400,
    QUESTION_GAP_US = 50000,
    DELETES_PER_SHIP = 4,
    LOOKUPS = 50
};

#define BOX_DEGREES 0.1

static gw_error *const err = &ships_error;

typedef struct {
    uint64_t features, hash;
} answer;

static bool add_feature(const gw_feature *feature, void *ctx)
{
    answer *found = ctx;
    const gw_point at = gw_feature_geometry(feature).geometry.point;
    found->features++;
    found->hash += gw_hash(&at, sizeof at, 0);
    return true;
}

/* Gives the milliseconds, with those that it takes to open the view. */
static double ask(gw_type *type, const int64_t *at_ms, const gw_query *query, answer *found)
{
    gw_error failure;
    gw_view *view = NULL;
    *found = (answer){0};
    const double start = bench_wall_seconds();
    bench_require(
        gw_view_open_replay(type, &(gw_replay_options){.at_ms = at_ms}, &view, &failure) == GW_OK &&
            gw_view_query(view, query, add_feature, found, &failure) == GW_OK,
        "%s", failure.message);
    gw_view_close(view);
    return 1000 * (bench_wall_seconds() - start);
}

typedef struct {
    gw_type *type;
    workload *load;
    atomic_bool stops;
} feed;

/* A ship that is deleted comes back with its next report. */
static void *write_feed(void *ctx)
{
    feed *live = ctx;
    gw_writer *writer = NULL;
    ships_require(gw_writer_open(live->type, &writer, err));
    const double start = bench_wall_seconds();
    for (size_t written = 0; !live->stops; gw_sleep_us(1000))
        for (; (double)written < (bench_wall_seconds() - start) * RATE && !live->stops; written++) {
            const ship_report report = ships_report(live->load, live->load->count + written);
            if (written % UPDATES_PER_DELETE)
                ships_put(writer, &report);
            else
                ships_require(gw_writer_delete(writer, report.id, err));
        }
    ships_require(gw_writer_close(writer, err));
    return NULL;
}

static void measure_live_feed(const bench_options *options, gw_store *store)
{
    feed live = {ships_create(store, 1),
                 .load = workload_new(WORKLOAD_CLUSTERED, options->size, options->seed)};
    const size_t count = options->quick ? QUESTIONS / 10 : QUESTIONS;
    gw_box boxes[QUESTIONS];
    for (size_t i = 0; i < count; i++) {
        const workload_point at = workload_place(live.load);
        boxes[i] = (gw_box){at.x, at.y, at.x + BOX_DEGREES, at.y + BOX_DEGREES};
    }
    ships_fill(live.type, live.load, 10 * options->size);

    pthread_t thread;
    bench_require(pthread_create(&thread, NULL, write_feed, &live) == 0, "cannot start a thread");
    gw_sleep_us(2000L * AGO_MS);
    int64_t times[QUESTIONS];
    answer answers[QUESTIONS], again;
    double busy[QUESTIONS], resting[QUESTIONS];
    for (size_t i = 0; i < count; i++) {
        gw_sleep_us(QUESTION_GAP_US);
        times[i] = gw_now_ms() - AGO_MS;
        busy[i] = ask(live.type, &times[i], &(gw_query){.box = &boxes[i]}, &answers[i]);
    }
    live.stops = true;
    pthread_join(thread, NULL);

    ships_await_indexing(live.type, NULL);
    for (size_t i = 0; i < count; i++) {
        gw_sleep_us(QUESTION_GAP_US); /* A core that has slept is slower, so both sides sleep. */
        resting[i] = ask(live.type, &times[i], &(gw_query){.box = &boxes[i]}, &again);
        bench_require(again.features == answers[i].features && again.hash == answers[i].hash,
                      "box %zu has another answer at rest", i);
    }
    bench_report(options, &(bench_row){"a box one second ago, median", "ms", "Geowake at rest",
                                       bench_percentile(busy, count, 50),
                                       bench_percentile(resting, count, 50), .target = 1.0 / 3});
    bench_report(options, &(bench_row){"a box one second ago, p99", "ms", "Geowake at rest",
                                       bench_percentile(busy, count, 99),
                                       .peer = bench_percentile(resting, count, 99)});
    ships_require(gw_type_drop(live.type, err));
    workload_free(live.load);
}

/* The mean for ships from all over the fleet, of which only the first `present` must be found. */
static double look_up(gw_type *type, workload *load, size_t present)
{
    double sum = 0;
    for (size_t i = 0; i < LOOKUPS; i++) {
        const size_t ship = i * load->count / LOOKUPS;
        const ship_report report = ships_report(load, ship);
        answer found;
        sum += ask(type, NULL, &(gw_query){.id = report.id}, &found);
        bench_require(found.features == (ship < present), "the lookup of %s is wrong", report.id);
    }
    return sum / LOOKUPS;
}

static void measure_deletes(const bench_options *options, gw_store *store)
{
    const size_t kept = options->size, deleted = DELETES_PER_SHIP * kept;
    gw_type *type = ships_create(store, 1);
    workload *load = workload_new(WORKLOAD_CLUSTERED, kept + deleted, options->seed);
    ships_fill(type, load, load->count);
    const double before = look_up(type, load, load->count);

    gw_writer *writer = NULL;
    ships_require(gw_writer_open(type, &writer, err));
    for (size_t ship = kept; ship < load->count; ship++)
        ships_require(gw_writer_delete(writer, ships_report(load, ship).id, err));
    ships_require(gw_writer_flush(writer, err));
    const double at_once = look_up(type, load, kept);
    ships_require(gw_writer_close(writer, err));
    const double at_rest = look_up(type, load, kept);
    bench_report(options, &(bench_row){"a lookup by id, just after the deletes", "ms",
                                       "Geowake before them", at_once, before, .target = 1 / 1.3});
    bench_report(options, &(bench_row){"a lookup by id, once they are indexed", "ms",
                                       "Geowake before them", at_rest, before, .target = 1 / 1.3});
    ships_require(gw_type_drop(type, err));
    workload_free(load);
}

int main(int argc, char **argv)
{
    const bench_options options = bench_parse_options(argc, argv, TARGET_SIZE);
    gw_store *store = ships_open_store("");
    measure_live_feed(&options, store);
    measure_deletes(&options, store);
    gw_store_close(store);
    return 0;
}
