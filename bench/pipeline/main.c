/* A mapping connector and a window on a real broker, beside a consumer that only parses the JSON.
 * Each is timed from its first record, since joining a group takes a time that the broker sets. */
#include "feed.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/time.h"
#include "common/bench.h"
#include "common/child.h"
#include "common/kafka.h"
#include "common/ships.h"
#include "store/store.h"

#include <geowake/pipeline.h>
#include <geowake/query.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { RUNS = 3, BATCH = 1000, WINDOW_S = 60, NUMBERS_PER_FIX = 4, FEATURE_SIZE = 36 };

static gw_store *store;
static char topic[48];
static gw_file_path folder;
static size_t seconds, records;

typedef struct {
    double wall, cpu;
} cost;

static cost cost_now(void)
{
    return (cost){bench_wall_seconds(), bench_cpu_seconds()};
}

static void keep_least(cost *least, cost start, cost end)
{
    *least =
        (cost){fmin(least->wall, end.wall - start.wall), fmin(least->cpu, end.cpu - start.cpu)};
}

/* It converts nothing, which is as little as parsing can be. */
static gw_status count_number(gw_json_kind kind, gw_text text, void *count, gw_error *err)
{
    (void)text, (void)err;
    *(size_t *)count += kind == GW_JSON_NUMBER;
    return GW_OK;
}

/* About as many bytes as the connector writes, though it maps and encodes nothing. */
static void relay(const bare_client *out, const rd_kafka_message_t *message)
{
    while (rd_kafka_produce(out->topic, message->partition, RD_KAFKA_MSG_F_COPY, message->payload,
                            FEATURE_SIZE, message->key, message->key_len, NULL) != 0) {
        bench_require(rd_kafka_last_error() == RD_KAFKA_RESP_ERR__QUEUE_FULL, "cannot relay: %s",
                      rd_kafka_err2str(rd_kafka_last_error()));
        rd_kafka_poll(out->client, 1);
    }
}

/* `out` may be NULL. */
static void time_bare(const bare_client *out, cost *least)
{
    size_t numbers = 0;
    gw_json_stream *parser = gw_json_stream_new(count_number, &numbers);
    const bare_client bare = bare_consumer_open(topic, FEED_PARTITIONS);
    cost start = {0};
    for (size_t left = records; left > 0;) {
        rd_kafka_message_t *batch[BATCH];
        const ssize_t count =
            rd_kafka_consume_batch_queue(bare.queue, 30000, batch, left < BATCH ? left : BATCH);
        bench_require(count > 0, "the bare consumer lacks %zu records", left);
        if (left == records) start = cost_now();
        for (ssize_t i = 0; i < count; i++, left--) {
            const gw_text json = {batch[i]->payload, batch[i]->len};
            bench_require(!batch[i]->err && gw_json_stream_feed(parser, json, NULL) == GW_OK,
                          "a record is no JSON");
            if (out) relay(out, batch[i]);
            rd_kafka_message_destroy(batch[i]);
        }
    }
    bench_require(!out || !rd_kafka_flush(out->client, 60000), "the relay did not finish");
    keep_least(least, start, cost_now());
    bench_require(numbers == records * NUMBERS_PER_FIX, "%zu numbers were read", numbers);
    bare_client_close(bare);
    gw_json_stream_free(parser);
}

static void time_relay(cost *least)
{
    char copy[sizeof topic + 8];
    snprintf(copy, sizeof copy, "%s-copy", topic);
    gw_log *log = store->log;
    ships_require(log->create_topic(log, copy, &(gw_topic_options){.partitions = FEED_PARTITIONS},
                                    &ships_error));
    const bare_client out = bare_producer_open(copy);
    time_bare(&out, least);
    bare_client_close(out);
    gw_positions ends;
    ships_require(log->ends(log, copy, log->timeout_ms, &ends, &ships_error));
    bench_require(gw_positions_short_of(&(gw_positions){0}, &ends) == (int64_t)records,
                  "the relay lost records");
    ships_require(log->delete_topic(log, copy, &ships_error));
}

/* Until its output is acknowledged and its position saved. */
static void time_pipeline(gw_store *into, const char *stage, const char *sink, cost *least)
{
    gw_buffer json = {0};
    gw_buffer_printf(&json,
                     "{\"name\":\"bench-%016" PRIx64 "\",\"source\":{\"topic\":\"%s\","
                     "\"brokers\":\"%s\",\"consumer_timeout\":1},\"stages\":%s,\"sinks\":%s}",
                     gw_random(), topic, ships_brokers(), stage, sink);
    gw_pipelines pipelines = {0};
    ships_require(gw_pipelines_parse(gw_buffer_text(&json),
                                     gw_file_path_of("%s/-", folder.text).text, &pipelines,
                                     &ships_error));
    gw_pipeline *pipeline = pipelines.items[0];
    ships_require(gw_pipeline_start(pipeline, into, &ships_error));
    cost start = cost_now();
    while (!gw_pipeline_wait(pipeline, 2) && !gw_pipeline_describe(pipeline).read)
        start = cost_now();
    gw_pipeline_wait(pipeline, -1);
    keep_least(least, start, cost_now());
    const gw_pipeline_info info = gw_pipeline_describe(pipeline);
    bench_require(info.state == GW_PIPELINE_FINISHED, "%s", info.error.message);
    bench_require(info.read == records && !info.failed && !info.late,
                  "%" PRIu64 " records were read; %s", info.read, info.last_rejection.message);
    gw_pipelines_free(&pipelines);
    gw_buffer_free(&json);
}

static bool check_vehicle(const gw_feature *feature, void *count)
{
    const feed_fix fix = feed_fix_of(strtoul(gw_feature_id(feature), NULL, 10), seconds - 1);
    gw_value found[4];
    gw_feature_get_all(feature, found, 4);
    bench_require(found[0].time_ms == fix.time_ms && found[1].real == fix.speed &&
                      found[2].integer == fix.heading &&
                      found[3].geometry.point.x == fix.position.x &&
                      found[3].geometry.point.y == fix.position.y,
                  "vehicle %s is wrong", gw_feature_id(feature));
    ++*(size_t *)count;
    return true;
}

static void time_mapping(gw_store *into, cost *least)
{
    gw_type *type = NULL;
    const gw_type_options options = {"fleet", "dtg:Date,speed:Double,heading:Integer,*geom:Point",
                                     "dtg", .partitions = FEED_PARTITIONS};
    ships_require(gw_store_create_type(into, &options, &type, &ships_error));
    time_pipeline(into,
                  "{\"map\":{\"$id\":\"vehicle\",\"dtg\":\"time\",\"speed\":\"speed\",\"heading\":"
                  "\"heading\",\"geom\":{\"x\":\"gps.lon\",\"y\":\"gps.lat\"}}}",
                  "{\"type\":\"fleet\"}", least);
    gw_view *view = NULL;
    size_t count = 0;
    ships_require(
        gw_view_open_live(type, &(gw_live_options){.without_history = true}, &view, &ships_error));
    ships_require(gw_view_query(view, NULL, check_vehicle, &count, &ships_error));
    bench_require(count == FEED_VEHICLES && gw_view_describe(view).records == records,
                  "the type has %zu vehicles, or not every fix", count);
    gw_view_close(view);
    ships_require(gw_type_drop(type, &ships_error));
}

static double number_of(const gw_json *result, const char *name)
{
    const gw_json *member = gw_json_get(result, name);
    double number = 0;
    bench_require(member && gw_real_parse(member->text, &number), "a result lacks %s", name);
    return number;
}

static void check_window(const gw_json *result)
{
    int64_t start_ms = 0;
    gw_time_parse_iso(gw_json_get(result, "window_start")->text, &start_ms);
    const size_t vehicle = (size_t)number_of(result, "key");
    const size_t first = (size_t)(start_ms - FEED_START_MS) / 1000;
    double count = 0, sum = 0, top = 0;
    for (size_t second = first; second < first + WINDOW_S && second < seconds; second++) {
        const double speed = feed_fix_of(vehicle, second).speed;
        count++, sum += speed, top = fmax(top, speed);
    }
    bench_require(number_of(result, "n") == count && number_of(result, "top") == top &&
                      fabs(number_of(result, "mean") - sum / count) < 1e-12,
                  "the window of vehicle %zu at second %zu is wrong", vehicle, first);
}

static void time_window(cost *least)
{
    time_pipeline(
        store,
        "{\"window\":{\"assigner\":\"tumbling\",\"size\":60,\"type\":\"event_time\","
        "\"watermark_column\":\"time\",\"allowed_lateness\":5,\"key\":\"$id\","
        "\"aggregates\":{\"n\":\"count\",\"mean\":\"mean(speed)\",\"top\":\"max(speed)\"}}}",
        "{\"file\":\"windows\"}", least);
    const gw_file_path path = gw_file_path_of("%s/windows", folder.text);
    FILE *file = fopen(path.text, "r");
    gw_arena *arena = gw_arena_new();
    bench_require(file && arena, "cannot read %s", path.text);
    size_t count = 0;
    for (char line[512]; fgets(line, sizeof line, file); count++) {
        gw_json *result = NULL;
        gw_arena_reset(arena);
        ships_require(gw_json_parse(gw_text_of(line), arena, &result, &ships_error));
        check_window(result);
    }
    bench_require(count == (seconds + WINDOW_S - 1) / WINDOW_S * FEED_VEHICLES,
                  "there are %zu results", count);
    gw_arena_free(arena);
    fclose(file);
    remove(path.text);
}

static void report(const bench_options *options, const char *name, cost ours, const char *peer,
                   cost theirs, double target)
{
    const double count = (double)records;
    bench_report(options, &(bench_row){name, "records/s", peer, count / ours.wall,
                                       count / theirs.wall, true, target});
    bench_report(options, &(bench_row){name, "records/CPU s", peer, count / ours.cpu,
                                       count / theirs.cpu, true, 0});
}

int main(int argc, char **argv)
{
    const bench_options options = bench_parse_options(argc, argv, 3000000);
    seconds = (options.size + FEED_VEHICLES - 1) / FEED_VEHICLES;
    records = seconds * FEED_VEHICLES;
    snprintf(topic, sizeof topic, "bench-%016" PRIx64, gw_random());
    folder = bench_folder("pipeline", NULL);
    store = ships_open_store(ships_brokers());
    gw_store *embedded = ships_open_store("");
    gw_log *log = store->log;
    ships_require(log->create_topic(log, topic, &(gw_topic_options){.partitions = FEED_PARTITIONS},
                                    &ships_error));
    feed_write(topic, seconds);

    cost bare = {INFINITY, INFINITY}, relayed = bare, mapping = bare, local = bare, window = bare;
    for (int run = 0; run < (options.quick ? 1 : RUNS); run++) {
        time_bare(NULL, &bare);
        time_relay(&relayed);
        time_mapping(store, &mapping);
        time_mapping(embedded, &local);
        time_window(&window);
    }
    const char *peer = "bare librdkafka + our JSON reader",
               *to_kafka = "mapping connector, to a type on Kafka";
    report(&options, to_kafka, mapping, peer, bare, 0.5);
    report(&options, to_kafka, mapping, "bare librdkafka + our JSON reader + producer", relayed, 0);
    report(&options, "mapping connector, to an embedded type", local, peer, bare, 0.5);
    report(&options, "tumbling window by key", window, peer, bare, 0.5);
    ships_require(log->delete_topic(log, topic, &ships_error));
    gw_store_close(embedded);
    gw_store_close(store);
    return 0;
}
