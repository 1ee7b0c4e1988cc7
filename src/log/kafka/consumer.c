/* Reads partitions by offset, with no consumer group, and notes the offsets that it is not given.
 */
#include "base/clock.h"
#include "log/kafka/compaction.h"
#include "log/kafka/fetcher.h"
#include "log/kafka/label.h"
#include "log/kafka/log_time.h"
#include "wire/branch.h"
#include "wire/update.h"

#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SILENCE_MS = 100, /* Deleting a topic and making it again takes longer. */
    LAG_MS = 1000,    /* So does compacting a record. */
    /* How long a delete is taken to outlast a reader of a backlog, if the broker will not say. */
    ASSUMED_KEEPING_MS = 60000,
    NO_BROKER = -1
};

typedef struct {
    bool started;
    bool after_loss;         /* Retention passed this reader; the next record says until when. */
    bool has_warned;         /* Of hidden deletes, in the last poll. */
    int32_t broker;          /* That gave the last record. */
    int64_t compacted_ms;    /* When compaction was last noted, or 0. */
    int64_t deletes_seen_ms; /* It had missed no delete by then; 0 if that is not known. */
    int64_t backlog_end;
    uint8_t hole[GW_HOLE_VALUE_SIZE];
} partition_state;

/* What follows a broker's timestamp in the batch. It holds for the messages before `until`. */
typedef struct {
    size_t until;
    int64_t stamp_ms;
    bool is_last;
} sequel;

typedef struct {
    gw_consumer consumer;
    gw_kafka_client client;
    rd_kafka_topic_t *topic;
    gw_fetcher fetcher;
    gw_compaction compaction;
    gw_positions positions;
    partition_state partitions[GW_MAX_PARTITIONS];
    _Atomic bool is_in_doubt; /* What comes next may not follow what has come. */
    bool out_of_contact, batch_is_checked, has_warned;
    int64_t last_stamp_ms, checked_at_ms;
    int64_t now_ms, drained_at_ms; /* The second is monotonic, and 0 while there is a backlog. */
    sequel sequel;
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

/* Compaction keeps a delete for a while, from no earlier than it removes what the delete follows.
 */
static bool may_miss_deletes(const kafka_consumer *self, int partition, bool in_backlog)
{
    const partition_state *state = &self->partitions[partition];
    const gw_position *position = &self->positions.of[partition];
    const int64_t kept_ms = self->compaction.keeps_deletes_ms;
    const int64_t safe_ms = kept_ms < 0 && in_backlog ? ASSUMED_KEEPING_MS
                            : kept_ms > LAG_MS        ? kept_ms
                                                      : LAG_MS;
    return position->log_time_ms > 0 && self->now_ms - state->deletes_seen_ms >= safe_ms &&
           self->now_ms - position->log_time_ms + GW_CLOCK_TOLERANCE_MS >= kept_ms;
}

/* Only a reader that is behind can meet compaction: from its start, or after a stall. */
static gw_status note_compaction(kafka_consumer *self, int64_t until_ms, gw_record *note,
                                 gw_error *err)
{
    const int partition = note->place.partition;
    partition_state *state = &self->partitions[partition];
    const int64_t offset = self->positions.of[partition].offset;
    const bool in_backlog = offset < state->backlog_end;
    if (self->consumer.ignores_compaction || (!in_backlog && until_ms >= self->now_ms - LAG_MS))
        return GW_OK;
    const gw_status status =
        gw_compaction_learn(&self->compaction, self->client.log, topic_name(self), partition,
                            offset, note->place.offset + 1, err);
    if (status != GW_OK || self->compaction.policy != GW_POLICY_COMPACTS) return status;
    note->hides_deletes = !state->has_warned && may_miss_deletes(self, partition, in_backlog);
    self->has_warned |= state->has_warned |= note->hides_deletes;
    if (!note->hides_deletes &&
        (in_backlog ? state->compacted_ms : until_ms <= state->compacted_ms))
        return GW_OK;
    /* What replaced the missing records may have been written at any time until now. */
    note->kind = GW_RECORD_COMPACTED;
    note->place.log_time_ms = state->compacted_ms = self->now_ms;
    return GW_OK;
}

/* The reader has dealt with the last poll's warnings, however long that took. */
static void settle_warnings(kafka_consumer *self)
{
    for (int i = 0; self->has_warned && i < self->positions.count; i++) {
        if (self->partitions[i].has_warned) self->partitions[i].deletes_seen_ms = gw_now_ms();
        self->partitions[i].has_warned = false;
    }
    self->has_warned = false;
}

/* Notes the offsets before `end` that were not delivered. `until_ms` is the next log time. */
static gw_status note_hole(kafka_consumer *self, int partition, int64_t end, int64_t until_ms,
                           gw_error *err)
{
    partition_state *state = &self->partitions[partition];
    const int64_t last_ms = self->positions.of[partition].log_time_ms;
    gw_record note = {.kind = GW_RECORD_SKIP, .place = {end - 1, last_ms, partition}};
    gw_status status = GW_OK;
    if (state->after_loss) {
        note.kind = GW_RECORD_LOST;
        note.place.log_time_ms = until_ms;
    } else {
        status = note_compaction(self, until_ms, &note, err);
    }
    if (note.kind != GW_RECORD_SKIP) {
        gw_encode_hole(last_ms ? last_ms : INT64_MIN, state->hole);
        note.value = (gw_bytes){state->hole, sizeof state->hole};
    }
    state->after_loss = false;
    emit(self, &note);
    return status;
}

/* Whether the next message is a record of the same partition. */
static bool is_followed(const kafka_consumer *self, size_t index)
{
    rd_kafka_message_t *const *message = &self->fetcher.messages[index];
    return index + 1 < self->fetcher.count && !message[1]->err &&
           message[1]->partition == message[0]->partition;
}

static int64_t stamp_at(const kafka_consumer *self, size_t index)
{
    return rd_kafka_message_timestamp(self->fetcher.messages[index], NULL);
}

/* A broker stamps all the records of one write alike, so the next that counts is another write's.
 */
static sequel find_sequel(const kafka_consumer *self, size_t index, int64_t stamp_ms)
{
    for (; is_followed(self, index); index++) {
        const int64_t next_ms = stamp_at(self, index + 1);
        if (next_ms != stamp_ms && next_ms - GW_CLOCK_TOLERANCE_MS <= self->now_ms)
            return (sequel){index + 1, next_ms, false};
    }
    const rd_kafka_message_t *last = self->fetcher.messages[index];
    return (sequel){index + 1, -1,
                    last->offset + 1 >= self->partitions[last->partition].backlog_end};
}

static int64_t log_time_at(kafka_consumer *self, size_t index, int64_t stamp_ms,
                           rd_kafka_timestamp_type_t type)
{
    const int64_t previous_ms =
        self->positions.of[self->fetcher.messages[index]->partition].log_time_ms;
    if (type != RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME)
        return gw_log_time_of(stamp_ms, previous_ms,
                              is_followed(self, index) ? stamp_at(self, index + 1) : -1,
                              self->now_ms);
    if (stamp_ms - GW_CLOCK_TOLERANCE_MS <= previous_ms &&
        stamp_ms - GW_CLOCK_TOLERANCE_MS <= self->now_ms)
        return stamp_ms > previous_ms ? stamp_ms : previous_ms;
    if (index >= self->sequel.until) self->sequel = find_sequel(self, index, stamp_ms);
    return gw_log_time_of_appended(stamp_ms, previous_ms, self->sequel.stamp_ms,
                                   self->sequel.is_last, self->now_ms);
}

static gw_status fail_changed(const kafka_consumer *self, gw_error *err)
{
    return gw_fail(err, GW_ERR_GONE,
                   "the topic %s no longer holds what was read: it was cut back, or made again",
                   topic_name(self));
}

static gw_status check_positions(kafka_consumer *self, const gw_positions *ends, gw_error *err)
{
    gw_changed changed;
    const gw_status status = gw_kafka_check_positions(&self->client.log->log, topic_name(self),
                                                      &self->positions, ends, false, &changed, err);
    return status == GW_OK && changed.any ? fail_changed(self, err) : status;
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
    return check_positions(self, &self->positions, err);
}

static gw_status take_record(kafka_consumer *self, size_t index, gw_error *err)
{
    const rd_kafka_message_t *message = self->fetcher.messages[index];
    partition_state *state = &self->partitions[message->partition];
    const gw_position *position = &self->positions.of[message->partition];
    /* A new leader may lack the end of what the old one gave. */
    const int32_t broker = rd_kafka_message_broker_id(message);
    if (broker != state->broker && state->broker != NO_BROKER) {
        self->is_in_doubt = true;
        return GW_OK;
    }
    state->broker = broker;
    rd_kafka_timestamp_type_t type;
    gw_record record = {.place = {.offset = message->offset, .partition = message->partition},
                        .stamp_ms = rd_kafka_message_timestamp(message, &type),
                        .key = {message->key, message->key_len},
                        .value = {message->payload, message->len}};
    if (message->offset < position->offset)
        return gw_position_disowns(position, &record) ? fail_changed(self, err) : GW_OK;
    gw_status status = check_topic(self, record.stamp_ms, err);
    record.place.log_time_ms = log_time_at(self, index, record.stamp_ms, type);
    if (status == GW_OK && message->offset > position->offset)
        status =
            note_hole(self, message->partition, message->offset, record.place.log_time_ms, err);
    if (self->consumer.reads_labels) record.label = gw_kafka_label_of(message);
    emit(self, &record);
    return status;
}

/* It reads its last record once more, if the topic reaches back so far, to see that it is the same.
 */
static gw_status start(kafka_consumer *self, int partition, int64_t low, gw_error *err)
{
    partition_state *state = &self->partitions[partition];
    const gw_position *position = &self->positions.of[partition];
    if (position->offset == GW_NOT_READ) return GW_OK;
    const int64_t last = gw_position_last_record(position);
    const int64_t offset = last >= 0 ? last : position->offset;
    if (state->started) rd_kafka_consume_stop(self->topic, partition);
    state->after_loss = low > position->offset;
    state->broker = NO_BROKER;
    state->started =
        rd_kafka_consume_start_queue(self->topic, partition, low > offset ? low : offset,
                                     self->fetcher.queue) == 0;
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
    for (int i = first; status == GW_OK && i <= last; i++)
        status = start(self, i, lows.of[i].offset, err);
    return status;
}

/* It asks the brokers nothing, as they may be down: they will say if a start is out of range. */
static gw_status restart(kafka_consumer *self, gw_error *err)
{
    self->is_in_doubt = false;
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < self->positions.count; i++)
        status = start(self, i, 0, err);
    return status;
}

static gw_status take_event(kafka_consumer *self, const rd_kafka_message_t *event, gw_error *err)
{
    switch (event->err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        if (event->offset > self->positions.of[event->partition].offset)
            return note_hole(self, event->partition, event->offset, gw_now_ms(), err);
        if (event->offset == self->positions.of[event->partition].offset) return GW_OK;
        __attribute__((fallthrough));
#if RD_KAFKA_VERSION >= 0x02010000
    case RD_KAFKA_RESP_ERR__LOG_TRUNCATION:
#endif
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE: {
        gw_log *log = &self->client.log->log;
        gw_positions ends;
        gw_status status = gw_kafka_ends(log, topic_name(self), log->timeout_ms, &ends, err);
        if (status == GW_OK) status = check_positions(self, &ends, err);
        if (status != GW_OK || event->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return status;
        return resume(self, event->partition, event->partition, err);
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

/* A broker that has started again may have lost what it gave before. */
static int close_socket(int socket, void *client)
{
    ((kafka_consumer *)((char *)client - offsetof(kafka_consumer, client)))->is_in_doubt = true;
    return close(socket);
}

/* While a process stands still, its topic can be made again and refilled with no other sign. */
static void watch_for_standstill(kafka_consumer *self, int timeout_ms)
{
    const int64_t now_ms = gw_monotonic_ms();
    if (self->drained_at_ms && now_ms - self->drained_at_ms > timeout_ms + LAG_MS)
        self->is_in_doubt = true;
    self->drained_at_ms = self->fetcher.count == 0 ? now_ms : 0;
}

static void watch_contact(kafka_consumer *self)
{
    if (self->fetcher.count > 0) {
        if (self->out_of_contact)
            gw_inform(self->client.log->notifier, "reading %s again", topic_name(self));
        self->out_of_contact = false;
    } else if (gw_kafka_client_lost_contact(&self->client) && !self->out_of_contact) {
        self->out_of_contact = true;
        gw_error trouble;
        gw_kafka_fail(&self->client, "read", topic_name(self), RD_KAFKA_RESP_ERR__TRANSPORT, NULL,
                      &trouble);
        gw_notify(self->client.log->notifier, "%s; still trying", trouble.message);
    }
}

/* Only those after which a reader can stop need one. */
static void add_prints(kafka_consumer *self)
{
    const gw_record *end = self->records + self->record_count;
    for (gw_record *record = self->records; record < end; record++)
        if (record->kind == GW_RECORD_DATA &&
            (record + 1 == end || record[1].kind != GW_RECORD_DATA ||
             record[1].place.partition != record->place.partition))
            self->positions.of[record->place.partition].print = record->print = gw_print_of(record);
}

static gw_status poll_records(gw_consumer *consumer, int timeout_ms, const gw_record **records,
                              size_t *count, gw_error *err)
{
    kafka_consumer *self = (kafka_consumer *)consumer;
    self->record_count = 0;
    settle_warnings(self);
    gw_fetcher_fetch(&self->fetcher, &self->client, topic_name(self), self->positions.count,
                     timeout_ms);
    watch_contact(self);
    watch_for_standstill(self, timeout_ms);
    self->batch_is_checked = false;
    self->sequel.until = 0;
    self->now_ms = gw_now_ms();
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && !self->is_in_doubt && i < self->fetcher.count; i++) {
        const int partition = self->fetcher.messages[i]->partition;
        if (partition < 0 || partition >= self->positions.count) continue;
        if (self->fetcher.messages[i]->err)
            status = take_event(self, self->fetcher.messages[i], err);
        else
            status = take_record(self, i, err);
    }
    add_prints(self);
    if (status == GW_OK && self->is_in_doubt) status = restart(self, err);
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
    gw_compaction_close(&self->compaction);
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
    if (status != GW_OK) return status;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_closesocket_cb(conf, close_socket);
    status =
        gw_kafka_client_open(&self->client, log, RD_KAFKA_CONSUMER, conf, defaults, fixed, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < ends.count; i++) {
        self->partitions[i].backlog_end = ends.of[i].offset;
        if (self->positions.of[i].offset == 0) self->partitions[i].deletes_seen_ms = gw_now_ms();
    }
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
    opened->is_in_doubt = false;
    if (status == GW_OK) status = resume(opened, 0, from->count - 1, err);
    if (status == GW_OK)
        *consumer = &opened->consumer;
    else
        close_consumer(&opened->consumer);
    return status;
}
