/* Reads partitions by offset, with no consumer group, and notes the offsets that it is not given.
 */
#include "base/clock.h"
#include "log/kafka/fetcher.h"
#include "log/kafka/label.h"
#include "log/kafka/log_time.h"
#include "wire/update.h"

#include <stdlib.h>

enum {
    SILENCE_MS = 100, /* Deleting a topic and making it again takes longer. */
    LAG_MS = 1000     /* So does compacting a record. */
};

typedef struct {
    bool started;
    bool after_loss;    /* Retention passed this reader; the next record says until when. */
    int64_t thinned_ms; /* When compaction was last noted, or 0. */
    int64_t backlog_end;
    uint8_t hole[GW_HOLE_VALUE_SIZE];
} partition_state;

typedef struct {
    gw_consumer consumer;
    gw_kafka_client client;
    rd_kafka_topic_t *topic;
    gw_fetcher fetcher;
    gw_positions positions;
    partition_state partitions[GW_MAX_PARTITIONS];
    enum { UNASKED, COMPACTS, KEEPS_ALL } policy;
    bool out_of_contact, batch_is_checked;
    int64_t last_stamp_ms, checked_at_ms;
    size_t record_count;
    gw_record records[2 * GW_FETCH_BATCH];
} kafka_consumer;

static const char *topic_name(const kafka_consumer *self)
{
    return rd_kafka_topic_name(self->topic);
}

static void emit(kafka_consumer *self, const gw_record *record)
{
    self->records[self->record_count++] = *record;
    gw_position_pass(&self->positions.of[record->place.partition], record);
}

/* Only a reader that is behind can meet compaction: from its start, or after a stall. */
static bool was_compacted(kafka_consumer *self, int partition, int64_t until_ms)
{
    const partition_state *state = &self->partitions[partition];
    const bool is_news = self->positions.of[partition].offset < state->backlog_end
                             ? !state->thinned_ms
                             : until_ms > state->thinned_ms && until_ms < gw_now_ms() - LAG_MS;
    if (!is_news) return false;
    if (self->policy == UNASKED)
        self->policy = gw_kafka_compacts(self->client.log, topic_name(self)) ? COMPACTS : KEEPS_ALL;
    return self->policy == COMPACTS;
}

/* Notes the offsets before `end` that were not delivered. `until_ms` is the next log time. */
static void note_hole(kafka_consumer *self, int partition, int64_t end, int64_t until_ms)
{
    partition_state *state = &self->partitions[partition];
    const int64_t last_ms = self->positions.of[partition].log_time_ms;
    gw_record note = {.kind = GW_RECORD_SKIP, .place = {end - 1, last_ms, partition}};
    if (state->after_loss) {
        note.kind = GW_RECORD_LOST;
        note.place.log_time_ms = until_ms;
    } else if (was_compacted(self, partition, until_ms)) {
        /* What replaced the missing records may have been written at any time until now. */
        note.kind = GW_RECORD_THINNED;
        note.place.log_time_ms = state->thinned_ms = gw_now_ms();
    }
    if (note.kind != GW_RECORD_SKIP) {
        gw_encode_hole(last_ms ? last_ms : INT64_MIN, state->hole);
        note.value = (gw_bytes){state->hole, sizeof state->hole};
    }
    state->after_loss = false;
    emit(self, &note);
}

static int64_t next_stamp(const kafka_consumer *self, size_t index)
{
    const rd_kafka_message_t *next =
        index + 1 < self->fetcher.count ? self->fetcher.messages[index + 1] : NULL;
    if (!next || next->err || next->partition != self->fetcher.messages[index]->partition)
        return -1;
    return rd_kafka_message_timestamp(next, NULL);
}

/* librdkafka reads on at the same offsets if the topic is made again. The sign of that is a record
 * which was written after a silence, and since the last check. */
static gw_status check_topic(kafka_consumer *self, int64_t stamp_ms, gw_error *err)
{
    const bool follows_silence = stamp_ms - SILENCE_MS > self->last_stamp_ms;
    self->last_stamp_ms = stamp_ms;
    if (!follows_silence || stamp_ms < self->checked_at_ms || self->batch_is_checked) return GW_OK;
    self->checked_at_ms = gw_now_ms();
    self->batch_is_checked = true;
    return gw_kafka_check_positions(&self->client.log->log, topic_name(self), &self->positions,
                                    &self->positions, err);
}

static gw_status take_record(kafka_consumer *self, size_t index, gw_error *err)
{
    const rd_kafka_message_t *message = self->fetcher.messages[index];
    const gw_position *position = &self->positions.of[message->partition];
    if (message->offset < position->offset) return GW_OK;
    rd_kafka_timestamp_type_t type;
    const int64_t stamp_ms = rd_kafka_message_timestamp(message, &type);
    const gw_status status = check_topic(self, stamp_ms, err);
    if (status != GW_OK) return status;
    int64_t log_time_ms = stamp_ms > position->log_time_ms ? stamp_ms : position->log_time_ms;
    if (type != RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME)
        log_time_ms =
            gw_log_time_of(stamp_ms, position->log_time_ms, next_stamp(self, index), gw_now_ms());
    if (message->offset > position->offset)
        note_hole(self, message->partition, message->offset, log_time_ms);
    emit(self,
         &(gw_record){.place = {message->offset, log_time_ms, message->partition},
                      .stamp_ms = stamp_ms,
                      .key = {message->key, message->key_len},
                      .value = {message->payload, message->len},
                      .label = self->consumer.reads_labels ? gw_kafka_label_of(message) : NULL});
    return GW_OK;
}

static gw_status start(kafka_consumer *self, int partition, int64_t offset, gw_error *err)
{
    partition_state *state = &self->partitions[partition];
    if (state->started) rd_kafka_consume_stop(self->topic, partition);
    state->started =
        rd_kafka_consume_start_queue(self->topic, partition, offset, self->fetcher.queue) == 0;
    if (state->started) return GW_OK;
    return gw_kafka_fail(&self->client, "read", topic_name(self), rd_kafka_last_error(), NULL, err);
}

/* Starts the partitions from `first` to `last` where they are, or else where the topic now begins.
 */
static gw_status resume(kafka_consumer *self, int first, int last, gw_error *err)
{
    gw_kafka_log *log = self->client.log;
    gw_positions lows = {.count = self->positions.count};
    for (int i = 0; i < lows.count; i++)
        lows.of[i].offset = RD_KAFKA_OFFSET_BEGINNING;
    gw_status status = gw_kafka_find_offsets(&log->control, topic_name(self),
                                             gw_monotonic_ms() + log->log.timeout_ms, &lows, err);
    for (int i = first; status == GW_OK && i <= last; i++) {
        const int64_t offset = self->positions.of[i].offset;
        if (offset == GW_NOT_READ) continue;
        self->partitions[i].after_loss = lows.of[i].offset > offset;
        status = start(self, i, lows.of[i].offset > offset ? lows.of[i].offset : offset, err);
    }
    return status;
}

static gw_status take_event(kafka_consumer *self, const rd_kafka_message_t *event, gw_error *err)
{
    switch (event->err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        if (event->offset > self->positions.of[event->partition].offset)
            note_hole(self, event->partition, event->offset, gw_now_ms());
        return GW_OK;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE: {
        gw_log *log = &self->client.log->log;
        gw_positions ends;
        gw_status status = gw_kafka_ends(log, topic_name(self), log->timeout_ms, &ends, err);
        if (status == GW_OK)
            status = gw_kafka_check_positions(log, topic_name(self), &self->positions, &ends, err);
        return status == GW_OK ? resume(self, event->partition, event->partition, err) : status;
    }
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
        return gw_kafka_fail(&self->client, "read", topic_name(self), event->err,
                             rd_kafka_message_errstr(event), err);
    default: return GW_OK; /* librdkafka tries again; whoever waits has a deadline. */
    }
}

static void watch_contact(kafka_consumer *self)
{
    if (self->fetcher.count > 0) {
        if (self->out_of_contact)
            gw_notify(self->client.log->notifier, "reading %s again", topic_name(self));
        self->out_of_contact = false;
    } else if (gw_kafka_client_lost_contact(&self->client) && !self->out_of_contact) {
        self->out_of_contact = true;
        gw_error trouble;
        gw_kafka_fail(&self->client, "read", topic_name(self), RD_KAFKA_RESP_ERR__TRANSPORT, NULL,
                      &trouble);
        gw_notify(self->client.log->notifier, "%s; still trying", trouble.message);
    }
}

static gw_status poll_records(gw_consumer *consumer, int timeout_ms, const gw_record **records,
                              size_t *count, gw_error *err)
{
    kafka_consumer *self = (kafka_consumer *)consumer;
    self->record_count = 0;
    gw_fetcher_fetch(&self->fetcher, &self->client, topic_name(self), self->positions.count,
                     timeout_ms);
    watch_contact(self);
    self->batch_is_checked = false;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < self->fetcher.count; i++) {
        const int partition = self->fetcher.messages[i]->partition;
        if (partition < 0 || partition >= self->positions.count) continue;
        if (self->fetcher.messages[i]->err)
            status = take_event(self, self->fetcher.messages[i], err);
        else
            status = take_record(self, i, err);
    }
    *records = self->records;
    *count = status == GW_OK ? self->record_count : 0;
    return status;
}

static void close_consumer(gw_consumer *consumer)
{
    kafka_consumer *self = (kafka_consumer *)consumer;
    gw_fetcher_release(&self->fetcher);
    for (int i = 0; i < self->positions.count; i++)
        if (self->partitions[i].started) rd_kafka_consume_stop(self->topic, i);
    if (self->fetcher.queue) rd_kafka_queue_destroy(self->fetcher.queue);
    if (self->topic) rd_kafka_topic_destroy(self->topic);
    gw_kafka_client_close(&self->client);
    free(self);
}

static gw_status connect_consumer(kafka_consumer *self, gw_kafka_log *log, const char *topic,
                                  gw_error *err)
{
    static const char *const defaults[] = {GW_FETCH_SETTINGS, NULL};
    static const char *const fixed[] = {"enable.partition.eof",
                                        "true",
                                        "auto.offset.reset",
                                        "error",
                                        "auto.commit.enable",
                                        "false",
                                        "enable.auto.offset.store",
                                        "false",
                                        NULL};
    gw_positions ends;
    gw_status status = gw_kafka_ends(&log->log, topic, log->log.timeout_ms, &ends, err);
    if (status == GW_OK)
        status = gw_kafka_client_open(&self->client, log, RD_KAFKA_CONSUMER, rd_kafka_conf_new(),
                                      defaults, fixed, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < ends.count; i++)
        self->partitions[i].backlog_end = ends.of[i].offset;
    self->topic = rd_kafka_topic_new(self->client.handle, topic, NULL);
    self->fetcher.queue = rd_kafka_queue_new(self->client.handle);
    /* Without the metadata, the first fetch would wait half a second. */
    int count;
    return gw_kafka_partition_count(&self->client, topic,
                                    gw_monotonic_ms() + gw_kafka_request_timeout(log), &count, err);
}

gw_status gw_kafka_open_consumer(gw_log *log, const char *topic, const gw_positions *from,
                                 gw_consumer **consumer, gw_error *err)
{
    kafka_consumer *opened = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->consumer = (gw_consumer){.poll = poll_records, .close = close_consumer};
    opened->positions = *from;
    opened->checked_at_ms = gw_now_ms();
    gw_status status = connect_consumer(opened, (gw_kafka_log *)log, topic, err);
    if (status == GW_OK) status = resume(opened, 0, from->count - 1, err);
    if (status == GW_OK)
        *consumer = &opened->consumer;
    else
        close_consumer(&opened->consumer);
    return status;
}
