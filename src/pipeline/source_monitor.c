/* A sample of a topic's records, for a set time. It joins no group, so it disturbs no reader. */
#include "base/clock.h"
#include "pipeline/connection.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"

enum { DEFAULT_DURATION_MS = 10000 };

typedef struct {
    gw_source source;
    gw_connection connection;
    int partition;
    bool from_earliest;
    int64_t duration_ms, ends_at_ms, left;
    gw_consumer *consumer;
    gw_json_values keys, values;
} monitor_source;

static gw_status open_monitor(gw_source *source, gw_error *err)
{
    monitor_source *self = (monitor_source *)source;
    gw_status status = gw_connection_open(&self->connection, source->pipeline, err);
    gw_log *cluster = self->connection.cluster;
    const char *topic = self->connection.topic;
    gw_positions from;
    if (status == GW_OK) status = cluster->ends(cluster, topic, cluster->timeout_ms, &from, err);
    if (status != GW_OK) return status;
    if (self->partition >= from.count)
        return gw_fail(err, GW_ERR_INVALID, "%s has no partition %d: the last is %d", topic,
                       self->partition, from.count - 1);
    if (self->partition != GW_ALL_PARTITIONS) from.count = self->partition + 1;
    for (int i = 0; self->from_earliest && i < from.count; i++)
        if (self->partition == GW_ALL_PARTITIONS || self->partition == i) from.of[i].offset = 0;
    status = cluster->open_consumer(cluster, topic, &from, &self->consumer, err);
    if (status != GW_OK) return status;
    self->consumer->reads_labels = true;
    char duration[GW_TIME_TEXT_SIZE];
    gw_pipeline_inform(source->pipeline, "sampling %s for %s", topic,
                       gw_duration_format(self->duration_ms, duration));
    self->ends_at_ms = gw_monotonic_ms() + self->duration_ms;
    return GW_OK;
}

/* JSON stays JSON. */
static gw_member describe(gw_json_values *reader, gw_bytes bytes, const char *name,
                          const char *binary_name)
{
    const gw_text text = {(const char *)bytes.data, bytes.size};
    gw_value value;
    if (!text.size || gw_json_read_value(reader, text, &value, NULL) != GW_OK ||
        (value.kind != GW_MAP && value.kind != GW_LIST))
        value = gw_value_of_payload(text);
    return (gw_member){gw_text_of(value.kind == GW_BYTES ? binary_name : name), value};
}

static gw_status take_record(monitor_source *self, const gw_record *record, gw_error *err)
{
    self->left--;
    if (!gw_pipeline_admits(self->source.pipeline, gw_record_label(record)))
        return gw_pipeline_reject_hidden(self->source.pipeline, &record->place, err);
    const bool has_time = record->stamp_ms >= 0 && record->stamp_ms <= GW_TIME_MAX;
    const gw_member fields[] = {
        {gw_text_of("partition"), gw_integer_value(record->place.partition)},
        {gw_text_of("offset"), gw_integer_value(record->place.offset)},
        {gw_text_of("time"), has_time ? gw_time_value(record->stamp_ms) : (gw_value){0}},
        describe(&self->keys, record->key, "key", "key_base64"),
        describe(&self->values, record->value, "value", "value_base64")};
    const gw_message message = {.fields = fields,
                                .count = GW_COUNT_OF(fields),
                                .time_ms = record->place.log_time_ms,
                                .log_time_ms = record->place.log_time_ms,
                                .partition = record->place.partition,
                                .offset = record->place.offset};
    return gw_pipeline_take(self->source.pipeline, &message, err);
}

static gw_status poll_monitor(gw_source *source, int timeout_ms, gw_progress *progress,
                              gw_error *err)
{
    monitor_source *self = (monitor_source *)source;
    const int left_ms = gw_ms_until(self->ends_at_ms);
    const gw_record *records = NULL;
    size_t count = 0;
    gw_status status = self->consumer->poll(
        self->consumer, left_ms < timeout_ms ? left_ms : timeout_ms, &records, &count, err);
    for (size_t i = 0; status == GW_OK && i < count && self->left; i++) {
        const int partition = records[i].place.partition;
        if (records[i].kind != GW_RECORD_DATA ||
            (self->partition != GW_ALL_PARTITIONS && self->partition != partition))
            continue;
        if (partition >= progress->partition_count) progress->partition_count = partition + 1;
        progress->of[partition].assigned = true;
        status = take_record(self, &records[i], err);
    }
    for (int i = 0; i < progress->partition_count; i++)
        progress->of[i].caught_up = count == 0;
    progress->ended = left_ms == 0 || self->left == 0;
    return status;
}

static void close_monitor(gw_source *source)
{
    monitor_source *self = (monitor_source *)source;
    if (self->consumer) self->consumer->close(self->consumer);
    gw_connection_close(&self->connection);
    gw_json_values_free(&self->keys);
    gw_json_values_free(&self->values);
}

gw_source *gw_monitor_source_read(gw_config config)
{
    gw_config_allow(config,
                    "monitor partition duration limit initial_position " GW_CONNECTION_FIELDS);
    monitor_source *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->source = (gw_source){
        .open = open_monitor, .poll = poll_monitor, .close = close_monitor, .is_sample = true};
    self->connection = gw_connection_read(config, "monitor");
    self->partition = (int)gw_config_integer(gw_config_get(config, "partition"), 0,
                                             GW_MAX_PARTITIONS - 1, GW_ALL_PARTITIONS);
    self->duration_ms =
        gw_config_duration(gw_config_get(config, "duration"), 1, DEFAULT_DURATION_MS);
    self->left = gw_config_integer(gw_config_get(config, "limit"), 1, INT64_MAX, INT64_MAX);
    self->from_earliest =
        gw_config_choice(gw_config_get(config, "initial_position"), "latest|earliest", 0);
    return &self->source;
}
