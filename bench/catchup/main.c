/* A new live view catching up from a real broker, beside a consumer that only counts the records.
 */
#include "base/hash.h"
#include "common/bench.h"
#include "common/child.h"
#include "common/workload.h"

#include <geowake/geowake.h>

#include <inttypes.h>
#include <librdkafka/rdkafka.h>
#include <math.h>
#include <stdlib.h>

enum { UPDATES_PER_FEATURE = 10, BATCH = 1000, RUNS = 3 };

static gw_error err;
static const char *brokers;
static char catalog[32];

static void require(gw_status status)
{
    bench_require(status == GW_OK, "%s", err.message);
}

/* Each store is a machine of its own, with no history yet. */
static gw_store *open_store(void)
{
    gw_store *store = NULL;
    const gw_file_path data = bench_folder("catchup", NULL);
    require(gw_store_open(&(gw_store_options){brokers, "", catalog, data.text, .timeout_ms = 0},
                          &store, &err));
    return store;
}

static void fill(gw_type *type, workload *load, size_t records)
{
    gw_writer *writer = NULL;
    require(gw_writer_open(type, &writer, &err));
    for (size_t i = 0; i < records; i++) {
        const workload_move move =
            i < load->count ? (workload_move){load->points[i], (uint32_t)i} : workload_step(load);
        char id[16];
        snprintf(id, sizeof id, "%" PRIu32, 200000000 + move.id);
        const gw_value values[] = {
            gw_time_value(gw_now_ms()), gw_real_value((double)(i % 300) / 10),
            gw_integer_value((int64_t)(i % 360)), gw_point_value(move.to.x, move.to.y)};
        require(gw_writer_put(writer, id, values, 4, &err));
    }
    require(gw_writer_close(writer, &err));
}

/* With the large queue that spares this librdkafka its stalls. */
static double time_bare_consumer(const gw_schema *schema, size_t records)
{
    const char *const settings[] = {"bootstrap.servers",
                                    brokers,
                                    "queued.min.messages",
                                    "1000000",
                                    "queued.max.messages.kbytes",
                                    "262144",
                                    "fetch.queue.backoff.ms",
                                    "10",
                                    "fetch.wait.max.ms",
                                    "100",
                                    "socket.nagle.disable",
                                    "true",
                                    "log_level",
                                    "0",
                                    "auto.commit.enable",
                                    "false",
                                    "enable.auto.offset.store",
                                    "false",
                                    NULL};
    const double start = bench_wall_seconds();
    char reason[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (const char *const *setting = settings; *setting; setting += 2)
        rd_kafka_conf_set(conf, setting[0], setting[1], reason, sizeof reason);
    rd_kafka_t *client = rd_kafka_new(RD_KAFKA_CONSUMER, conf, reason, sizeof reason);
    bench_require(client, "%s", reason);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, schema->topic, NULL);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client);
    const struct rd_kafka_metadata *metadata = NULL;
    bench_require(!rd_kafka_metadata(client, 0, topic, &metadata, 30000), "no metadata");
    rd_kafka_metadata_destroy(metadata);
    for (int i = 0; i < schema->partitions; i++)
        rd_kafka_consume_start_queue(topic, i, 0, queue);
    for (size_t left = records; left > 0;) {
        rd_kafka_message_t *messages[BATCH];
        const ssize_t count =
            rd_kafka_consume_batch_queue(queue, 30000, messages, left < BATCH ? left : BATCH);
        bench_require(count > 0, "the bare consumer lacks %zu records", left);
        for (ssize_t i = 0; i < count; i++) {
            left -= !messages[i]->err;
            rd_kafka_message_destroy(messages[i]);
        }
    }
    const double seconds = bench_wall_seconds() - start;
    for (int i = 0; i < schema->partitions; i++)
        rd_kafka_consume_stop(topic, i);
    rd_kafka_queue_destroy(queue);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(client);
    return seconds;
}

static bool check_position(const gw_feature *feature, void *ctx)
{
    const workload *load = ctx;
    const workload_point *wanted =
        &load->points[strtol(gw_feature_id(feature), NULL, 10) - 200000000];
    const gw_point found = gw_feature_geometry(feature).geometry.point;
    bench_require(found.x == wanted->x && found.y == wanted->y, "%s is misplaced",
                  gw_feature_id(feature));
    return true;
}

/* Until the view answers, its R-tree built. */
static double time_live_view(const char *name, workload *load, bool without_history)
{
    const double start = bench_wall_seconds();
    gw_store *store = open_store();
    gw_type *type = NULL;
    gw_view *view = NULL;
    require(gw_store_open_type(store, name, &type, &err));
    require(gw_view_open_live(type, &(gw_live_options){.without_history = without_history}, &view,
                              &err));
    const double seconds = bench_wall_seconds() - start;
    uint64_t count = 0;
    require(gw_view_count(view, &(gw_query){.box = &(gw_box){-180, -90, 180, 90}}, &count, &err));
    bench_require(count == load->count, "the view has %" PRIu64 " features", count);
    require(gw_view_query(view, NULL, check_position, load, &err));
    gw_view_close(view);
    gw_store_close(store);
    return seconds;
}

static void compare(const bench_options *options, int partitions)
{
    const size_t records = options->size * UPDATES_PER_FEATURE;
    workload *load = workload_new(WORKLOAD_CLUSTERED, options->size, options->seed);
    gw_store *store = open_store();
    gw_type *type = NULL;
    const gw_type_options ships = {"ships", "dtg:Date,speed:Double,heading:Integer,*geom:Point",
                                   .partitions = partitions};
    require(gw_store_create_type(store, &ships, &type, &err));
    fill(type, load, records);
    double bare = INFINITY, live[2] = {INFINITY, INFINITY};
    for (int run = 0; run < RUNS; run++) {
        bare = fmin(bare, time_bare_consumer(gw_type_schema(type), records));
        for (int with_history = 0; with_history < 2; with_history++)
            live[with_history] =
                fmin(live[with_history], time_live_view(ships.name, load, !with_history));
    }
    for (int with_history = 0; with_history < 2; with_history++) {
        char name[80];
        snprintf(name, sizeof name, "catch up, %d partition%s%s", partitions,
                 partitions > 1 ? "s" : "", with_history ? ", keeping history" : "");
        bench_report(options,
                     &(bench_row){name, "records/s", "bare librdkafka",
                                  (double)records / live[with_history], (double)records / bare,
                                  true, with_history ? 0.33 : 0.5});
    }
    require(gw_type_drop(type, &err));
    gw_store_close(store);
    workload_free(load);
}

int main(int argc, char **argv)
{
    const bench_options options = bench_parse_options(argc, argv, 1000000);
    brokers = getenv("GEOWAKE_TEST_BROKERS");
    bench_require(brokers && *brokers,
                  "GEOWAKE_TEST_BROKERS is not set; `tools/dev bench` sets it");
    snprintf(catalog, sizeof catalog, "bench-%016" PRIx64, gw_random());
    compare(&options, 1);
    compare(&options, 6);
    return 0;
}
