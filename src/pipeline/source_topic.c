/* A Kafka topic, read as a member of a consumer group. */
#include "pipeline/connection.h"
#include "pipeline/kinds.h"
#include "pipeline/owner.h"
#include "pipeline/payload.h"
#include "pipeline/reading.h"

typedef struct {
    gw_source source;
    gw_connection connection;
    gw_reading reading;
    gw_payloads payloads;
    gw_membership membership;
    gw_positions positions;
} topic_source;

static gw_status open_topic(gw_source *source, gw_error *err)
{
    topic_source *self = (topic_source *)source;
    gw_pipeline *pipeline = source->pipeline;
    gw_group_options *options = &self->membership.options;
    if (!options->group) options->group = pipeline->info.name;
    options->is_exclusive = pipeline->parts.spans_partitions;
    pipeline->parts.membership = &self->membership;
    const gw_status status = gw_connection_open(&self->connection, pipeline, err);
    self->membership.cluster = self->connection.cluster;
    if (status != GW_OK) return status;
    return gw_reading_open(&self->reading, self->connection.cluster, options->topic, err);
}

static gw_status save_position(gw_source *source, int partition, gw_buffer *position,
                               int64_t *offset, gw_error *err)
{
    const gw_membership *membership = &((topic_source *)source)->membership;
    gw_group_save(membership->group, partition, position);
    *offset = membership->news->partitions[partition].offset;
    return gw_buffer_status(position, err);
}

static gw_status restore_position(gw_source *source, int partition, gw_bytes position,
                                  gw_error *err)
{
    (void)err;
    gw_group_restore(((topic_source *)source)->membership.group, partition, position);
    return GW_OK;
}

static gw_status take_records(topic_source *self, const gw_group_news *news, gw_error *err)
{
    const int64_t now_ms = gw_now_ms();
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < news->count; i++) {
        const gw_record *record = &news->records[i];
        if (!gw_pipeline_admits(self->source.pipeline, gw_record_label(record))) {
            status = gw_pipeline_reject_hidden(self->source.pipeline, &record->place, err);
            continue;
        }
        const bool has_time = record->stamp_ms >= 0 && record->stamp_ms <= GW_TIME_MAX;
        gw_message message = {.time_ms = has_time ? record->stamp_ms : now_ms,
                              .partition = record->place.partition,
                              .offset = record->place.offset,
                              .key = {(const char *)record->key.data, record->key.size},
                              .payload = {(const char *)record->value.data, record->value.size}};
        message.log_time_ms = message.time_ms;
        status = gw_payloads_take(&self->payloads, self->source.pipeline, &message, err);
    }
    return status;
}

static gw_status poll_topic(gw_source *source, int timeout_ms, gw_progress *progress, gw_error *err)
{
    topic_source *self = (topic_source *)source;
    const gw_status status = gw_owner_poll_group(
        source->pipeline->owner, gw_reading_wait_ms(&self->reading, timeout_ms), err);
    if (status != GW_OK) return status;
    const gw_group_news *news = self->membership.news;
    self->positions.count = progress->partition_count;
    for (int i = 0; i < progress->partition_count; i++) {
        if (news->partitions[i].has_lost) gw_pipeline_lose(source->pipeline, i);
        news->partitions[i].has_lost = false;
        progress->of[i].caught_up = news->partitions[i].caught_up;
        self->positions.of[i].offset = news->partitions[i].offset;
    }
    gw_reading_note_time(&self->reading, &self->positions, 0, progress);
    gw_reading_note(&self->reading,
                    news->kind == GW_GROUP_RECORDS && news->is_settled && !news->count, progress);
    return take_records(self, news, err);
}

static void close_topic(gw_source *source)
{
    topic_source *self = (topic_source *)source;
    gw_horizon_close(self->reading.horizon);
    gw_connection_close(&self->connection);
    gw_payloads_free(&self->payloads);
}

gw_source *gw_topic_source_read(gw_config config)
{
    gw_config_allow(config, "topic group " GW_CONNECTION_FIELDS " " GW_READING_FIELDS
                            " " GW_PAYLOAD_FIELDS);
    topic_source *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->source = (gw_source){.open = open_topic,
                               .poll = poll_topic,
                               .close = close_topic,
                               .save = save_position,
                               .restore = restore_position};
    self->connection = gw_connection_read(config, "topic");
    self->reading = gw_reading_read(config);
    self->source.commits = self->reading.commits;
    self->source.topic = self->connection.topic;
    self->membership.options = (gw_group_options){.topic = self->connection.topic,
                                                  .from_latest = self->reading.from_latest};
    if (gw_config_get(config, "group").json)
        self->membership.options.group = gw_config_string(gw_config_need(config, "group"), NULL);
    gw_payloads_read(config, &self->payloads);
    config.definition->ids_keep_partition = true;
    return &self->source;
}
