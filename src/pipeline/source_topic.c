/* A Kafka topic, read as a member of a consumer group. */
#include "pipeline/connection.h"
#include "pipeline/kinds.h"
#include "pipeline/payload.h"
#include "pipeline/reading.h"
#include "pipeline/state_topic.h"

#include <stdlib.h>

typedef struct {
    gw_source source;
    gw_connection connection;
    gw_reading reading;
    gw_payloads payloads;
    gw_group_options options;
    gw_group *group;
    const gw_group_news *news;
    gw_positions positions;
    gw_state_topic states; /* Open if a stage has state. */
    gw_buffer state;
    char (*committed)[GW_GROUP_NOTE_SIZE]; /* Each partition's note, as the group has it. */
} topic_source;

static gw_status open_topic(gw_source *source, gw_error *err)
{
    topic_source *self = (topic_source *)source;
    const gw_pipeline *pipeline = source->pipeline;
    if (!self->options.group) self->options.group = pipeline->info.name;
    self->options.is_exclusive = pipeline->parts.spans_partitions;
    gw_status status = gw_connection_open(&self->connection, source->pipeline, err);
    gw_log *cluster = self->connection.cluster;
    if (status == GW_OK)
        status = gw_reading_open(&self->reading, cluster, self->options.topic, err);
    if (status == GW_OK) status = gw_group_join(cluster, &self->options, &self->group, err);
    if (status != GW_OK || !pipeline->parts.has_state) return status;
    self->committed = calloc(GW_MAX_PARTITIONS, sizeof *self->committed);
    if (!self->committed) return gw_fail_memory(err);
    return gw_state_topic_open(&self->states, cluster, &self->options,
                               gw_pipeline_strictest_label(pipeline), err);
}

static gw_status write_states(topic_source *self, gw_error *err)
{
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < self->news->partition_count; i++) {
        gw_group_partition *partition = &self->news->partitions[i];
        if (!partition->assigned) continue;
        gw_buffer_clear(&self->state);
        status = gw_pipeline_save(self->source.pipeline, i, &self->state, err);
        if (status == GW_OK)
            status = gw_state_topic_write(&self->states, gw_buffer_bytes(&self->state),
                                          gw_pipeline_visibility(self->source.pipeline),
                                          partition->note, err);
    }
    return status == GW_OK ? gw_state_topic_flush(&self->states, err) : status;
}

/* Only a state that a later commit has surely replaced may go. */
static gw_status forget_old_states(topic_source *self, bool accepted, gw_error *err)
{
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < self->news->partition_count; i++) {
        gw_group_partition *partition = &self->news->partitions[i];
        if (!partition->assigned || strcmp(partition->note, self->committed[i]) == 0) continue;
        /* A refusal may answer the repeat of a commit that was taken, so both are then kept. */
        if (accepted) status = gw_state_topic_forget(&self->states, self->committed[i], err);
        memcpy(self->committed[i], partition->note, GW_GROUP_NOTE_SIZE);
    }
    return status == GW_OK ? gw_state_topic_flush(&self->states, err) : status;
}

static gw_status commit(gw_source *source, gw_error *err)
{
    topic_source *self = (topic_source *)source;
    if (!self->reading.commits || !self->news) return GW_OK;
    bool accepted = false;
    gw_status status = self->committed ? write_states(self, err) : GW_OK;
    if (status == GW_OK) status = gw_group_commit(self->group, &accepted, err);
    source->pipeline->has_news |= !accepted;
    return status == GW_OK && self->committed ? forget_old_states(self, accepted, err) : status;
}

static gw_status take_partitions(topic_source *self, gw_progress *progress, gw_error *err)
{
    gw_pipeline *pipeline = self->source.pipeline;
    progress->partition_count = self->news->partition_count;
    int count = 0;
    for (int i = 0; i < progress->partition_count; i++)
        count += progress->of[i].assigned = self->news->partitions[i].assigned;
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < progress->partition_count; i++) {
        gw_group_partition *partition = &self->news->partitions[i];
        if (!self->committed) partition->note[0] = 0; /* Its state would fall behind the offset. */
        if (!partition->assigned || !self->committed) continue;
        memcpy(self->committed[i], partition->note, GW_GROUP_NOTE_SIZE);
        gw_buffer_clear(&self->state);
        status = gw_state_topic_read(&self->states, partition->note, &self->state, err);
        if (status == GW_OK)
            status = gw_pipeline_restore(pipeline, i, gw_buffer_bytes(&self->state), err);
    }
    if (status != GW_OK) return status;
    pipeline->info.state = count ? GW_PIPELINE_RUNNING : GW_PIPELINE_STANDBY;
    gw_pipeline_log(pipeline, "connected to %s; reading %d of its %d partition(s)%s",
                    self->options.topic, count, progress->partition_count,
                    count || !self->options.is_exclusive
                        ? ""
                        : ", as a stage's key spans them and cannot be shared");
    return GW_OK;
}

static gw_status give_up_partitions(topic_source *self, gw_progress *progress, gw_error *err)
{
    gw_status status = gw_pipeline_checkpoint(self->source.pipeline, err);
    for (int i = 0; status == GW_OK && i < progress->partition_count; i++) {
        if (!progress->of[i].assigned) continue;
        progress->of[i].assigned = self->news->partitions[i].assigned = false;
        status = gw_pipeline_restore(self->source.pipeline, i, (gw_bytes){0}, err);
    }
    return status;
}

static gw_status take_records(topic_source *self, gw_error *err)
{
    const int64_t now_ms = gw_now_ms();
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < self->news->count; i++) {
        const gw_record *record = &self->news->records[i];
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
    const gw_status status = gw_group_poll(
        self->group, gw_reading_wait_ms(&self->reading, timeout_ms), &self->news, err);
    if (status != GW_OK) return status;
    const gw_group_news *news = self->news;
    self->positions.count = progress->partition_count;
    for (int i = 0; i < progress->partition_count; i++) {
        progress->of[i].caught_up = news->partitions[i].caught_up;
        self->positions.of[i].offset = news->partitions[i].offset;
    }
    gw_reading_note_time(&self->reading, &self->positions, 0, progress);
    gw_reading_note(&self->reading,
                    news->kind == GW_GROUP_RECORDS && news->is_settled && !news->count, progress);
    switch (news->kind) {
    case GW_GROUP_ASSIGNED: return take_partitions(self, progress, err);
    case GW_GROUP_REVOKING: return give_up_partitions(self, progress, err);
    default: return take_records(self, err);
    }
}

static void close_topic(gw_source *source)
{
    topic_source *self = (topic_source *)source;
    gw_horizon_close(self->reading.horizon);
    gw_group_leave(self->group);
    gw_state_topic_close(&self->states);
    gw_connection_close(&self->connection);
    gw_payloads_free(&self->payloads);
    gw_buffer_free(&self->state);
    free(self->committed);
}

gw_source *gw_topic_source_read(gw_config config)
{
    gw_config_allow(config, "topic group " GW_CONNECTION_FIELDS " " GW_READING_FIELDS
                            " " GW_PAYLOAD_FIELDS);
    topic_source *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->source = (gw_source){.open = open_topic,
                               .poll = poll_topic,
                               .commit = commit,
                               .resumes = true,
                               .close = close_topic};
    self->connection = gw_connection_read(config, "topic");
    self->reading = gw_reading_read(config);
    self->source.commits = self->reading.commits;
    self->options = (gw_group_options){.topic = self->connection.topic,
                                       .from_latest = self->reading.from_latest,
                                       .commits = self->reading.commits};
    if (gw_config_get(config, "group").json)
        self->options.group = gw_config_string(gw_config_need(config, "group"), NULL);
    gw_payloads_read(config, &self->payloads);
    config.definition->ids_keep_partition = true;
    return &self->source;
}
