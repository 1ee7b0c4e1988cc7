#include "base/clock.h"
#include "geomesa/codec.h"
#include "log/cluster.h"
#include "log/kafka/outbox.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* An idempotent librdkafka sends a partition's records only when those before are acknowledged,
 * and its thread spins until then. So behind a long queue, records wait in the outbox instead. */
enum { LONG_QUEUE = 1024, MOST_GATHERED = 32768, MOST_GATHERED_BYTES = 4 << 20 };
enum { GATHERED_PER_LOOK = 32 };

/* librdkafka's default, and a size that hardly any topic refuses. */
enum { USUAL_BATCH_SIZE = 1000000, SMALL_RECORD_SIZE = 32 << 10 };

/* The caller's own calls empty the outbox. The sweeper does it when they pause. */
typedef struct {
    gw_producer producer;
    gw_kafka_client client;
    rd_kafka_topic_t *topic;
    gw_writer_counts counts;
    gw_positions written;
    rd_kafka_resp_err_t first_failure;
    bool is_diagnosed, lacks_replicas;
    int64_t polled_at_ms;
    gw_size_limit limit;
    int64_t proven_size; /* A larger record is sent alone. */
    gw_outbox outbox;
    pthread_mutex_t mutex; /* Guards all else, and is held while delivery reports are served. */
    pthread_cond_t wake;
    pthread_t sweeper;
    bool has_sweeper, closing;
} kafka_producer;

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client)
{
    (void)handle;
    kafka_producer *self = (kafka_producer *)((char *)client - offsetof(kafka_producer, client));
    if (message->err) {
        /* A record that was sent may have arrived, whatever the client remembers of it. */
        const bool uncertain =
            rd_kafka_message_status(message) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED ||
            message->err == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
        ++*(uncertain ? &self->counts.uncertain : &self->counts.failed);
        if (!self->first_failure) self->first_failure = message->err;
        return;
    }
    self->counts.acknowledged++;
    const int64_t log_time_ms = rd_kafka_message_timestamp(message, NULL);
    if (log_time_ms > self->counts.log_time_ms) self->counts.log_time_ms = log_time_ms;
    if (message->partition >= self->written.count) self->written.count = message->partition + 1;
    if (message->offset >= 0) self->written.of[message->partition].offset = message->offset + 1;
}

static gw_status report(kafka_producer *self, gw_error *err)
{
    if (!self->first_failure) return GW_OK;
    char fatal[400];
    const bool is_fatal = rd_kafka_fatal_error(self->client.handle, fatal, sizeof fatal);
    const char *topic = rd_kafka_topic_name(self->topic), *detail = is_fatal ? fatal : NULL;
    /* When replicas are lacking, librdkafka tries again until time is up, and reports only that. */
    if (!self->is_diagnosed && self->first_failure == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT)
        self->lacks_replicas = gw_kafka_lacks_replicas(self->client.log, topic);
    self->is_diagnosed = true;
    if (self->lacks_replicas) detail = "too few of its replicas are in sync (min.insync.replicas)";
    if (self->first_failure == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        detail =
            "a batch was over its max.message.bytes; a new writer keeps within that if it may read "
            "the topic's settings, or if the Kafka setting max.request.size says the same";
    const gw_status status =
        gw_kafka_fail(&self->client, "write to", topic, self->first_failure, detail, err);
    if (self->counts.uncertain == 0) return status;
    if (!err) return GW_ERR_UNCERTAIN;
    return gw_fail(err, GW_ERR_UNCERTAIN,
                   "%s; the outcome is unknown: %" PRIu64 " record(s) may or may not be in the log",
                   err->message, self->counts.uncertain);
}

static bool has_header(const gw_record *record)
{
    return record->geomesa_header || record->label;
}

static rd_kafka_resp_err_t enqueue(kafka_producer *self, const gw_record *record)
{
    void *value = (void *)record->value.data;
    const bool is_labelled = record->label != NULL;
    const char *header = is_labelled ? GW_LABEL_HEADER : GW_GEOMESA_HEADER;
    const void *content = is_labelled ? (const void *)record->label : &record->geomesa_header;
    const size_t size = is_labelled ? strlen(record->label) : 1;
    if (has_header(record))
        return rd_kafka_producev(self->client.handle, RD_KAFKA_V_RKT(self->topic),
                                 RD_KAFKA_V_PARTITION(record->place.partition),
                                 RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                                 RD_KAFKA_V_KEY(record->key.data, record->key.size),
                                 RD_KAFKA_V_VALUE(value, record->value.size),
                                 RD_KAFKA_V_HEADER(header, content, size), RD_KAFKA_V_END);
    return rd_kafka_produce(self->topic, record->place.partition, RD_KAFKA_MSG_F_COPY, value,
                            record->value.size, record->key.data, record->key.size, NULL) == 0
               ? RD_KAFKA_RESP_ERR_NO_ERROR
               : rd_kafka_last_error();
}

static void await_deliveries(kafka_producer *self)
{
    const int64_t deadline = gw_monotonic_ms() + self->client.log->log.timeout_ms;
    if (!rd_kafka_flush(self->client.handle, gw_ms_until(deadline))) return;
    /* Requests in flight can outlast the message timeout. */
    if (!self->first_failure) self->first_failure = RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
    rd_kafka_purge(self->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_flush(self->client.handle, 1000);
    gw_writer_counts *counts = &self->counts;
    counts->uncertain = counts->taken - counts->acknowledged - self->outbox.count;
    counts->failed = 0;
}

/* Nothing follows a record that failed. */
static void hand_over(kafka_producer *self)
{
    if (self->outbox.count)
        gw_outbox_hand_over(&self->outbox, self->client.handle, self->topic, &self->first_failure,
                            &self->counts.failed);
}

static void empty_outbox(kafka_producer *self)
{
    if (self->outbox.count) await_deliveries(self);
    hand_over(self);
}

static uint64_t unanswered(const kafka_producer *self)
{
    const gw_writer_counts *counts = &self->counts;
    return counts->taken - counts->acknowledged - counts->failed - counts->uncertain;
}

static void serve_each_ms(kafka_producer *self)
{
    const int64_t now_ms = gw_monotonic_ms();
    if (now_ms == self->polled_at_ms) return;
    self->polled_at_ms = now_ms;
    rd_kafka_poll(self->client.handle, 0);
    if (unanswered(self) == self->outbox.count) hand_over(self);
}

static void *sweep(void *argument)
{
    enum { PAUSE_MS = 2 };
    kafka_producer *self = argument;
    pthread_mutex_lock(&self->mutex);
    while (!self->closing) {
        if (self->outbox.count)
            gw_cond_wait_until(&self->wake, &self->mutex, gw_monotonic_ms() + PAUSE_MS);
        else
            pthread_cond_wait(&self->wake, &self->mutex);
        serve_each_ms(self);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static gw_status gather(kafka_producer *self, const gw_record *record, gw_error *err)
{
    if (self->outbox.count >= MOST_GATHERED || self->outbox.size >= MOST_GATHERED_BYTES)
        empty_outbox(self);
    if (self->first_failure) return report(self, err);
    if (!self->has_sweeper) self->has_sweeper = gw_thread_start(&self->sweeper, sweep, self);
    if (!self->has_sweeper || !gw_outbox_add(&self->outbox, record)) return gw_fail_memory(err);
    if (self->outbox.count == 1) pthread_cond_signal(&self->wake);
    self->counts.taken++;
    return GW_OK;
}

static gw_status send_now(kafka_producer *self, const gw_record *record, gw_error *err)
{
    hand_over(self);
    while (!self->first_failure) {
        const rd_kafka_resp_err_t code = enqueue(self, record);
        if (!code) {
            self->counts.taken++;
            return GW_OK;
        }
        if (!gw_kafka_await_room(self->client.handle, code)) self->first_failure = code;
    }
    return report(self, err);
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t framed_size(const gw_record *record)
{
    const size_t label_size = gw_label_header_size(record->label);
    return (int64_t)(record->key.size + record->value.size + label_size) + GW_KAFKA_FRAMING;
}

static void learn_limit(kafka_producer *self)
{
    self->limit = gw_kafka_size_limit(self->client.log, rd_kafka_topic_name(self->topic));
    self->proven_size = smaller(self->proven_size, self->limit.size);
}

static gw_status refuse_size(gw_size_limit limit, const char *topic, int64_t size, gw_error *err)
{
    if (size <= limit.size)
        return gw_fail(err, GW_ERR_INVALID,
                       "the record takes %" PRId64
                       " bytes in Kafka, over the limit of the topic %s (max.message.bytes)",
                       size, topic);
    return gw_fail(err, GW_ERR_INVALID,
                   "the record takes %" PRId64 " bytes in Kafka, over the limit of %" PRId64
                   " for the topic %s (%s)",
                   size, limit.size, topic,
                   limit.is_topics ? "max.message.bytes" : "the Kafka setting max.request.size");
}

gw_status gw_cluster_check_size(gw_log *cluster, const char *topic, size_t size, gw_error *err)
{
    const gw_size_limit limit = gw_kafka_size_limit((gw_kafka_log *)cluster, topic);
    const int64_t framed = (int64_t)size + GW_KAFKA_FRAMING;
    return framed > limit.size ? refuse_size(limit, topic, framed, err) : GW_OK;
}

/* The topic's limit may be hidden from this account, or have changed. If the broker refuses a
 * record that was sent by itself, no other has failed, and the producer can go on. */
static gw_status send_alone(kafka_producer *self, const gw_record *record, int64_t size,
                            gw_error *err)
{
    const char *topic = rd_kafka_topic_name(self->topic);
    if (size > self->limit.size) learn_limit(self);
    if (size > self->limit.size) return refuse_size(self->limit, topic, size, err);
    empty_outbox(self);
    await_deliveries(self);
    const gw_writer_counts before = self->counts;
    const gw_status status = send_now(self, record, err);
    if (status != GW_OK) return status;
    await_deliveries(self);
    if (self->first_failure == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
        self->first_failure = RD_KAFKA_RESP_ERR_NO_ERROR;
        self->counts = before;
        learn_limit(self);
        return refuse_size(self->limit, topic, size, err);
    }
    self->proven_size = smaller(size, USUAL_BATCH_SIZE);
    return GW_OK;
}

static gw_status produce(gw_producer *producer, const gw_record *record, int64_t event_time_ms,
                         gw_error *err)
{
    (void)event_time_ms; /* Never the Kafka timestamp, which retention goes by. */
    kafka_producer *self = (kafka_producer *)producer;
    pthread_mutex_lock(&self->mutex);
    /* Reading the clock costs more than gathering a record, and the sweeper watches the outbox. */
    if (self->outbox.count % GATHERED_PER_LOOK == 0) serve_each_ms(self);
    /* librdkafka takes no headers in a batch. */
    const bool waits =
        !has_header(record) && (self->outbox.count || unanswered(self) >= LONG_QUEUE);
    const int64_t size = framed_size(record);
    const gw_status status = size > self->proven_size
                                 ? send_alone(self, record, size, err)
                                 : (waits ? gather : send_now)(self, record, err);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

static gw_status flush(gw_producer *producer, const gw_positions **written, gw_error *err)
{
    kafka_producer *self = (kafka_producer *)producer;
    pthread_mutex_lock(&self->mutex);
    empty_outbox(self);
    await_deliveries(self);
    if (written) *written = &self->written;
    const gw_status status = report(self, err);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

static gw_writer_counts count_records(gw_producer *producer)
{
    kafka_producer *self = (kafka_producer *)producer;
    pthread_mutex_lock(&self->mutex);
    rd_kafka_poll(self->client.handle, 0);
    const gw_writer_counts counts = self->counts;
    pthread_mutex_unlock(&self->mutex);
    return counts;
}

static void close_producer(gw_producer *producer)
{
    kafka_producer *self = (kafka_producer *)producer;
    gw_cond_raise(&self->wake, &self->mutex, &self->closing);
    if (self->has_sweeper) pthread_join(self->sweeper, NULL);
    if (self->topic) rd_kafka_topic_destroy(self->topic);
    gw_kafka_client_close(&self->client);
    gw_outbox_free(&self->outbox);
    free(self);
}

gw_status gw_kafka_open_producer(gw_log *base, const char *topic, gw_producer **producer,
                                 gw_error *err)
{
    gw_kafka_log *log = (gw_kafka_log *)base;
    gw_status status = gw_kafka_reach(log, err);
    if (status != GW_OK) return status;
    kafka_producer *opened = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->producer = (gw_producer){produce, flush, count_records, close_producer};
    pthread_mutex_init(&opened->mutex, NULL);
    gw_cond_init(&opened->wake);

    char timeout[24];
    snprintf(timeout, sizeof timeout, "%d", gw_ms_until(gw_monotonic_ms() + base->timeout_ms) + 2);
    const char *const defaults[] = {
        "linger.ms", "1", "message.timeout.ms", timeout, "queue.buffering.max.kbytes",
        "65536",     NULL};
    const int64_t deadline_ms = gw_monotonic_ms() + gw_kafka_request_timeout(log);
    opened->limit = gw_kafka_size_limit(log, topic);
    opened->proven_size = smaller(opened->limit.size, SMALL_RECORD_SIZE);
    const gw_number_text batch_size = gw_kafka_config_text(
        smaller(opened->limit.size,
                gw_kafka_config_number(&log->settings, "batch.size", USUAL_BATCH_SIZE)));
    const char *const fixed[] = {"enable.idempotence", "true", "batch.size", batch_size.text, NULL};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    status =
        gw_kafka_client_open(&opened->client, log, RD_KAFKA_PRODUCER, conf, defaults, fixed, err);
    if (status == GW_OK) {
        opened->topic = rd_kafka_topic_new(opened->client.handle, topic, NULL);
        /* Fetching the metadata now spares the first write a long wait. */
        int count;
        status = gw_kafka_partition_count(&opened->client, topic, deadline_ms, &count, err);
    }
    if (status == GW_OK)
        *producer = &opened->producer;
    else
        close_producer(&opened->producer);
    return status;
}
