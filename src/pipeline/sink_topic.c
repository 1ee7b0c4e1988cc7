/* JSON or GeoJSON to a Kafka topic, with the id as the key and any label as a header. */
#include "log/transaction.h"
#include "pipeline/connection.h"
#include "pipeline/encoder.h"
#include "pipeline/kinds.h"
#include "wire/update.h"

typedef struct {
    gw_sink sink;
    gw_connection connection;
    gw_topic_options options; /* For a topic that is missing. */
    gw_topic_rules rules;
    gw_producer *producer;
    gw_encoder encoder;
    gw_buffer value;
} topic_sink;

static gw_status open_topic(gw_sink *sink, gw_store *store, gw_error *err)
{
    (void)store;
    topic_sink *self = (topic_sink *)sink;
    gw_status status = gw_connection_open(&self->connection, sink->pipeline, err);
    if (status != GW_OK) return status;
    gw_log *cluster = self->connection.cluster;
    const char *topic = self->connection.topic;
    status = gw_cluster_learn_rules(cluster, topic, &self->rules, err);
    if (status == GW_ERR_NOT_FOUND) {
        status = cluster->create_topic(cluster, topic, &self->options, err);
        if (status == GW_OK || status == GW_ERR_EXISTS)
            status = gw_cluster_learn_rules(cluster, topic, &self->rules, err);
    }
    if (status != GW_OK) return status;
    gw_transaction *transaction = gw_pipeline_transaction(sink->pipeline);
    return transaction && gw_transaction_reaches(transaction, cluster, topic)
               ? gw_transaction_producer(transaction, topic, &self->producer, err)
               : cluster->open_producer(cluster, topic, &self->producer, err);
}

/* One record that the broker refuses would fail its whole batch, at every retry. */
static gw_status check_record(const topic_sink *self, const gw_record *record, gw_error *err)
{
    if (record->key.data || !self->rules.needs_keys) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s is compacted, so a record needs an id as its key",
                   self->connection.topic);
}

static gw_status write_record(gw_sink *sink, const gw_message *message, gw_error *err)
{
    topic_sink *self = (topic_sink *)sink;
    const bool is_text = message->kind == GW_MESSAGE_TEXT;
    gw_buffer_clear(&self->value);
    gw_status status =
        is_text ? GW_OK : gw_encode_message(&self->encoder, message, &self->value, err);
    const gw_text key = message->topic_key.data                   ? message->topic_key
                        : message->id_is_key && message->key.data ? message->key
                                                                  : message->id;
    const gw_text value = is_text ? message->payload : gw_buffer_text(&self->value);
    gw_record record = {.key = {(const uint8_t *)key.data, key.size},
                        .value = {(const uint8_t *)value.data, value.size},
                        .label = gw_pipeline_output_label(sink->pipeline)};
    if (status == GW_OK) status = check_record(self, &record, err);

    const int count = self->rules.partitions;
    const bool is_for_all = is_text && message->partition == GW_ALL_PARTITIONS;
    int first = 0;
    if (!is_for_all && key.data)
        first = gw_partition_of(record.key, count);
    else if (message->partition > 0)
        first = message->partition % count;
    for (int i = first; status == GW_OK && i < (is_for_all ? count : first + 1); i++) {
        record.place.partition = i;
        status = self->producer->produce(self->producer, &record, INT64_MAX, err);
    }
    return status;
}

static gw_status flush_topic(gw_sink *sink, gw_error *err)
{
    gw_producer *producer = ((topic_sink *)sink)->producer;
    return producer->flush(producer, NULL, err);
}

static void close_topic(gw_sink *sink)
{
    topic_sink *self = (topic_sink *)sink;
    if (self->producer) self->producer->close(self->producer);
    gw_connection_close(&self->connection);
    gw_encoder_free(&self->encoder);
    gw_buffer_free(&self->value);
}

gw_sink *gw_topic_sink_new(gw_config config, const char *topic)
{
    topic_sink *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->sink = (gw_sink){.open = open_topic,
                           .write = write_record,
                           .flush = flush_topic,
                           .close = close_topic,
                           .label = gw_config_name(config)};
    self->connection.topic = topic;
    self->options.partitions = 1;
    return &self->sink;
}

gw_sink *gw_topic_sink_read(gw_config config)
{
    gw_config_allow(config, "topic format partitions retention " GW_CONNECTION_FIELDS);
    topic_sink *self = (topic_sink *)gw_topic_sink_new(config, NULL);
    if (!self) return NULL;
    self->connection = gw_connection_read(config, "topic");
    self->encoder = gw_encoder_read(config);
    self->options.partitions =
        (int)gw_config_integer(gw_config_get(config, "partitions"), 1, GW_MAX_PARTITIONS, 1);
    self->options.retention_ms = gw_config_duration(gw_config_get(config, "retention"), 0, 0);
    return &self->sink;
}
