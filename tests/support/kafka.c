#include "support/kafka.h"

#include "base/clock.h"
#include "base/hash.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PATIENCE_MS = 60000 };

rd_kafka_t *kafka_client(rd_kafka_type_t type, const char *name, const char *value)
{
    char reason[256] = "";
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "bootstrap.servers", getenv("GEOWAKE_BROKERS"), reason, sizeof reason);
    rd_kafka_conf_set(conf, "log_level", "0", reason, sizeof reason);
    rd_kafka_conf_set(conf, "linger.ms", "0", reason, sizeof reason);
    if (name) rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR);
    rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
    cr_assert(client, "%s", reason);
    return client;
}

static rd_kafka_event_t *await(rd_kafka_queue_t *queue)
{
    rd_kafka_event_t *event = rd_kafka_queue_poll(queue, PATIENCE_MS);
    cr_assert(event, "the broker did not answer");
    cr_assert(!rd_kafka_event_error(event), "%s", rd_kafka_event_error_string(event));
    return event;
}

void kafka_send(rd_kafka_t *producer, const char *topic, int partition, gw_bytes key,
                gw_bytes value, int64_t stamp_ms)
{
    const rd_kafka_vu_t fields[] = {
        {RD_KAFKA_VTYPE_TOPIC, .u.cstr = topic},
        {RD_KAFKA_VTYPE_PARTITION, .u.i32 = partition},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {(void *)key.data, key.size}},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {(void *)value.data, value.size}},
        {RD_KAFKA_VTYPE_TIMESTAMP, .u.i64 = stamp_ms}};
    cr_assert_null(rd_kafka_produceva(producer, fields, sizeof fields / sizeof *fields));
    rd_kafka_queue_t *queue = rd_kafka_queue_get_main(producer);
    rd_kafka_event_t *report = await(queue);
    cr_assert_eq(rd_kafka_event_type(report), RD_KAFKA_EVENT_DR);
    rd_kafka_event_destroy(report);
    rd_kafka_queue_destroy(queue);
}

typedef struct {
    rd_kafka_t *client;
    rd_kafka_queue_t *queue;
} session;

static session begin(void)
{
    rd_kafka_t *client = kafka_client(RD_KAFKA_PRODUCER, NULL, NULL);
    return (session){client, rd_kafka_queue_new(client)};
}

static void end(session admin, rd_kafka_event_t *result)
{
    if (result) rd_kafka_event_destroy(result);
    rd_kafka_queue_destroy(admin.queue);
    rd_kafka_destroy(admin.client);
}

const char *kafka_setting(const char *topic, const char *name)
{
    const session admin = begin();
    rd_kafka_ConfigResource_t *resource =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    rd_kafka_DescribeConfigs(admin.client, &resource, 1, NULL, admin.queue);
    rd_kafka_ConfigResource_destroy(resource);
    rd_kafka_event_t *result = await(admin.queue);
    size_t count;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(
        rd_kafka_DescribeConfigs_result_resources(result, &count)[0], &count);
    const char *value = "";
    for (size_t i = 0; i < count; i++)
        if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), name) == 0)
            value = formatted("%s", rd_kafka_ConfigEntry_value(entries[i]));
    end(admin, result);
    return value;
}

void kafka_configure(const char *topic, const char *const *settings)
{
    const session admin = begin();
    rd_kafka_ConfigResource_t *resource =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    const char *const *setting = settings;
    do
        rd_kafka_ConfigResource_set_config(resource, setting[0], setting[1]);
    while (*(setting += 2));
    rd_kafka_AlterConfigs(admin.client, &resource, 1, NULL, admin.queue);
    rd_kafka_ConfigResource_destroy(resource);
    end(admin, await(admin.queue));
    const int64_t deadline = gw_monotonic_ms() + PATIENCE_MS;
    for (; *settings; settings += 2)
        while (strcmp(kafka_setting(topic, settings[0]), settings[1]) != 0)
            cr_assert(gw_ms_until(deadline) > 0, "%s did not take %s", topic, settings[0]);
    /* A broker shows a change before it applies it, but applies it before it shows the next. */
    kafka_create_topic(formatted("next-%016" PRIx64, gw_random()), 1);
}

static int count_partitions(session admin, const char *topic)
{
    rd_kafka_topic_t *handle = rd_kafka_topic_new(admin.client, topic, NULL);
    const struct rd_kafka_metadata *metadata;
    cr_assert(!rd_kafka_metadata(admin.client, 0, handle, &metadata, PATIENCE_MS));
    const int count = metadata->topics->partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    rd_kafka_topic_destroy(handle);
    return count;
}

int kafka_partitions(const char *topic)
{
    const session admin = begin();
    const int count = count_partitions(admin, topic);
    end(admin, NULL);
    return count;
}

static bool is_served(session admin, const char *topic, int partitions)
{
    if (count_partitions(admin, topic) != partitions) return false;
    int64_t low, high;
    for (int i = 0; i < partitions; i++)
        if (rd_kafka_query_watermark_offsets(admin.client, topic, i, &low, &high, PATIENCE_MS))
            return false;
    return true;
}

/* The broker shows a change after the controller has made it, and leads a partition later still. */
static void end_with_partitions(session admin, const char *topic, int partitions)
{
    rd_kafka_event_t *result = await(admin.queue);
    const int64_t deadline = gw_monotonic_ms() + PATIENCE_MS;
    for (; !is_served(admin, topic, partitions); gw_sleep_us(10000))
        cr_assert(gw_ms_until(deadline) > 0, "%s did not come to %d partitions", topic, partitions);
    end(admin, result);
}

void kafka_create_topic(const char *topic, int partitions)
{
    kafka_create_topic_with(topic, partitions, NULL, NULL);
}

void kafka_create_topic_with(const char *topic, int partitions, const char *name, const char *value)
{
    const session admin = begin();
    char reason[256];
    rd_kafka_NewTopic_t *wanted =
        rd_kafka_NewTopic_new(topic, partitions, 1, reason, sizeof reason);
    if (name) rd_kafka_NewTopic_set_config(wanted, name, value);
    rd_kafka_CreateTopics(admin.client, &wanted, 1, NULL, admin.queue);
    rd_kafka_NewTopic_destroy(wanted);
    end_with_partitions(admin, topic, partitions);
}

void kafka_delete_topic(const char *topic)
{
    const session admin = begin();
    rd_kafka_DeleteTopic_t *unwanted = rd_kafka_DeleteTopic_new(topic);
    rd_kafka_DeleteTopics(admin.client, &unwanted, 1, NULL, admin.queue);
    rd_kafka_DeleteTopic_destroy(unwanted);
    end_with_partitions(admin, topic, 0);
}

void kafka_grow_topic(const char *topic, int partitions)
{
    const session admin = begin();
    char reason[256];
    rd_kafka_NewPartitions_t *wanted =
        rd_kafka_NewPartitions_new(topic, (size_t)partitions, reason, sizeof reason);
    rd_kafka_CreatePartitions(admin.client, &wanted, 1, NULL, admin.queue);
    rd_kafka_NewPartitions_destroy(wanted);
    end_with_partitions(admin, topic, partitions);
}

void kafka_delete_records(const char *topic, int partition, int64_t offset)
{
    const session admin = begin();
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(offsets, topic, partition)->offset = offset;
    rd_kafka_DeleteRecords_t *unwanted = rd_kafka_DeleteRecords_new(offsets);
    rd_kafka_DeleteRecords(admin.client, &unwanted, 1, NULL, admin.queue);
    rd_kafka_DeleteRecords_destroy(unwanted);
    rd_kafka_topic_partition_list_destroy(offsets);
    rd_kafka_event_t *result = await(admin.queue);
    cr_assert(!rd_kafka_DeleteRecords_result_offsets(result)->elems[0].err);
    end(admin, result);
}
