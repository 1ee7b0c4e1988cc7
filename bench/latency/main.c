/* From a write to its listener through a real broker, at a steady rate, beside a bare producer and
 * consumer with the same settings. */
#include "base/clock.h"
#include "common/bench.h"
#include "common/kafka.h"
#include "common/ships.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    RATE = 10000,
    WARM_UP = RATE,
    SHIPS = 100000,
    ROUNDS = 7,
    VALUE_SIZE = 45,
    WAIT_SECONDS = 60
};

static gw_error *const err = &ships_error;

/* One partition keeps the order, so the nth arrival is the nth write. */
typedef struct {
    double *seconds; /* When each was written; once it has arrived, how long that took. */
    size_t count;
    atomic_size_t written, arrived;
    bare_client consumer;
} trial;

static void note_arrival(trial *t)
{
    const size_t index = t->arrived;
    bench_require(index < t->written, "a record arrived that was not written");
    t->seconds[index] = bench_wall_seconds() - t->seconds[index];
    t->arrived++;
}

static void await_turn(trial *t, double start)
{
    const double early = start + (double)t->written / RATE - bench_wall_seconds();
    if (early > 0) gw_sleep_us((int64_t)(early * 1e6));
    t->seconds[t->written] = bench_wall_seconds();
    t->written++;
}

static double p99_ms(trial *t)
{
    const double deadline = bench_wall_seconds() + WAIT_SECONDS;
    while (t->arrived < t->count) {
        bench_require(bench_wall_seconds() < deadline, "%zu records were lost",
                      t->count - t->arrived);
        gw_sleep_us(1000);
    }
    return 1000 * bench_percentile(t->seconds + WARM_UP, t->count - WARM_UP, 99);
}

static void on_changed(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before, (void)after;
    note_arrival(ctx);
}

static double time_geowake(gw_type *type, workload *load, trial *t)
{
    const gw_listener listener = {.changed = on_changed, .ctx = t};
    gw_view *view = NULL;
    gw_writer *writer = NULL;
    ships_require(gw_view_open_live(type, &(gw_live_options){.listener = &listener}, &view, err));
    ships_require(gw_writer_open(type, &writer, err));
    for (const double start = bench_wall_seconds(); t->written < t->count;) {
        const ship_report report = ships_report(load, t->written);
        await_turn(t, start);
        ships_put(writer, &report);
    }
    ships_require(gw_writer_close(writer, err));
    const double result = p99_ms(t);
    gw_view_close(view);
    return result;
}

static void *consume(void *ctx)
{
    trial *t = ctx;
    while (t->arrived < t->count) {
        rd_kafka_message_t *message = rd_kafka_consume_queue(t->consumer.queue, 100);
        if (message && !message->err) note_arrival(t);
        if (message) rd_kafka_message_destroy(message);
    }
    return NULL;
}

static double time_bare(gw_type *type, workload *load, trial *t)
{
    const bare_client producer = bare_producer_open(gw_type_schema(type)->topic);
    t->consumer = bare_consumer_open(gw_type_schema(type)->topic, 1);
    pthread_t thread;
    bench_require(pthread_create(&thread, NULL, consume, t) == 0, "cannot start a thread");
    for (const double start = bench_wall_seconds(); t->written < t->count;) {
        const ship_report report = ships_report(load, t->written);
        char value[VALUE_SIZE] = {0};
        memcpy(value, &report.at, sizeof report.at);
        await_turn(t, start);
        bench_require(rd_kafka_produce(producer.topic, 0, RD_KAFKA_MSG_F_COPY, value, sizeof value,
                                       report.id, strlen(report.id), NULL) == 0,
                      "the bare producer refused a record");
    }
    const double result = p99_ms(t);
    pthread_join(thread, NULL);
    bare_client_close(producer);
    bare_client_close(t->consumer);
    return result;
}

int main(int argc, char **argv)
{
    const bench_options options = bench_parse_options(argc, argv, (size_t)3 * RATE);
    const int rounds = options.quick ? 1 : ROUNDS;
    gw_store *store = ships_open_store(ships_brokers());
    double results[2][ROUNDS];
    for (int turn = 0; turn < 2 * rounds; turn++) {
        workload *load = workload_new(WORKLOAD_CLUSTERED, SHIPS, options.seed);
        gw_type *type = ships_create(store, 1);
        trial t = {.count = WARM_UP + options.size};
        t.seconds = bench_array(t.count, sizeof *t.seconds);
        results[turn % 2][turn / 2] = (turn % 2 ? time_geowake : time_bare)(type, load, &t);
        ships_require(gw_type_drop(type, err));
        free(t.seconds);
        workload_free(load);
    }
    gw_store_close(store);
    bench_report(&options,
                 &(bench_row){"write to listener, p99", "ms", "bare librdkafka",
                              bench_percentile(results[1], (size_t)rounds, 50),
                              bench_percentile(results[0], (size_t)rounds, 50), .target = 1 / 1.5});
    return 0;
}
