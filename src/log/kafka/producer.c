#include "base/clock.h"
#include "geomesa/codec.h"
#include "log/cluster.h"
#include "log/kafka/outbox.h"
#include "log/kafka/sender.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* An idempotent librdkafka sends a partition's records only when those before are acknowledged,
 * and its thread spins until then. So behind a long queue, records wait in the outbox instead. */
enum { LONG_QUEUE = 1024, MOST_GATHERED = 32768, MOST_GATHERED_BYTES = 4 << 20 };
enum { GATHERED_PER_LOOK = 32 };

/* librdkafka's default, and a size that hardly any topic refuses. */
enum { USUAL_BATCH_SIZE = 1000000, SMALL_RECORD_SIZE = 32 << 10 };

/* Of a transaction. The second is the most that brokers usually allow. */
enum { SHORTEST_TIMEOUT_MS = 10000, LONGEST_TIMEOUT_MS = 900000 };

struct gw_kafka_sender {
    gw_kafka_client client;
    pthread_mutex_t
        mutex;       /* Guards its producers, and is held while delivery reports are served. */
    gw_file_path id; /* Empty if it has no transactions, and so belongs to its one producer. */
};

/* The caller's own calls empty the outbox. The drainer does it when they pause. */
typedef struct {
    gw_producer producer;
    gw_kafka_sender *sender;
    rd_kafka_topic_t *topic;
    gw_writer_counts counts;
    gw_positions written;
    rd_kafka_resp_err_t first_failure;
    bool is_diagnosed, lacks_replicas;
    int64_t polled_at_ms;
    gw_size_limit limit;
    int64_t proven_size; /* A larger record is sent alone. */
    int64_t tried_size;  /* With transactions: the broker has taken one so large. */
    gw_outbox outbox;
    pthread_cond_t wake;
    pthread_t drainer;
    bool has_drainer, closing;
} kafka_producer;

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client)
{
    (void)handle, (void)client;
    kafka_producer *self = rd_kafka_topic_opaque(message->rkt);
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
    const bool is_fatal = rd_kafka_fatal_error(self->sender->client.handle, fatal, sizeof fatal);
    const char *topic = rd_kafka_topic_name(self->topic), *detail = is_fatal ? fatal : NULL;
    /* When replicas are lacking, librdkafka tries again until time is up, and reports only that. */
    if (!self->is_diagnosed && self->first_failure == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT)
        self->lacks_replicas = gw_kafka_lacks_replicas(self->sender->client.log, topic);
    self->is_diagnosed = true;
    if (self->lacks_replicas) detail = "too few of its replicas are in sync (min.insync.replicas)";
    if (self->first_failure == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        detail =
            "a batch was over its max.message.bytes; a new writer keeps within that if it may read "
            "the topic's settings, or if the Kafka setting max.request.size says the same";
    const gw_status status =
        gw_kafka_fail(&self->sender->client, "write to", topic, self->first_failure, detail, err);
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
        return rd_kafka_producev(self->sender->client.handle, RD_KAFKA_V_RKT(self->topic),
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
    const int64_t deadline = gw_monotonic_ms() + self->sender->client.log->log.timeout_ms;
    if (!rd_kafka_flush(self->sender->client.handle, gw_ms_until(deadline))) return;
    /* Requests in flight can outlast the message timeout. */
    if (!self->first_failure) self->first_failure = RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
    rd_kafka_purge(self->sender->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_flush(self->sender->client.handle, 1000);
    gw_writer_counts *counts = &self->counts;
    counts->uncertain = counts->taken - counts->acknowledged - self->outbox.count;
    counts->failed = 0;
}

/* Nothing follows a record that failed. */
static void hand_over(kafka_producer *self)
{
    if (self->outbox.count)
        gw_outbox_hand_over(&self->outbox, self->sender->client.handle, self->topic,
                            &self->first_failure, &self->counts.failed);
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
    rd_kafka_poll(self->sender->client.handle, 0);
    if (unanswered(self) == self->outbox.count) hand_over(self);
}

static void *keep_draining(void *argument)
{
    enum { PAUSE_MS = 2 };
    kafka_producer *self = argument;
    pthread_mutex_lock(&self->sender->mutex);
    while (!self->closing) {
        if (self->outbox.count)
            gw_cond_wait_until(&self->wake, &self->sender->mutex, gw_monotonic_ms() + PAUSE_MS);
        else
            pthread_cond_wait(&self->wake, &self->sender->mutex);
        serve_each_ms(self);
    }
    pthread_mutex_unlock(&self->sender->mutex);
    return NULL;
}

static gw_status gather(kafka_producer *self, const gw_record *record, gw_error *err)
{
    if (self->outbox.count >= MOST_GATHERED || self->outbox.size >= MOST_GATHERED_BYTES)
        empty_outbox(self);
    if (self->first_failure) return report(self, err);
    if (!self->has_drainer)
        self->has_drainer = gw_thread_start(&self->drainer, keep_draining, self);
    if (!self->has_drainer || !gw_outbox_add(&self->outbox, record)) return gw_fail_memory(err);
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
        if (!gw_kafka_await_room(self->sender->client.handle, code)) self->first_failure = code;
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
    self->limit = gw_kafka_size_limit(self->sender->client.log, rd_kafka_topic_name(self->topic));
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
    pthread_mutex_lock(&self->sender->mutex);
    /* Reading the clock costs more than gathering a record, and the drainer watches the outbox. */
    if (self->outbox.count % GATHERED_PER_LOOK == 0) serve_each_ms(self);
    /* librdkafka takes no headers in a batch. */
    const bool waits =
        !has_header(record) && (self->outbox.count || unanswered(self) >= LONG_QUEUE);
    const int64_t size = framed_size(record);
    const gw_status status = size > self->proven_size
                                 ? send_alone(self, record, size, err)
                                 : (waits ? gather : send_now)(self, record, err);
    pthread_mutex_unlock(&self->sender->mutex);
    return status;
}

static gw_status flush(gw_producer *producer, const gw_positions **written, gw_error *err)
{
    kafka_producer *self = (kafka_producer *)producer;
    pthread_mutex_lock(&self->sender->mutex);
    empty_outbox(self);
    await_deliveries(self);
    if (written) *written = &self->written;
    const gw_status status = report(self, err);
    pthread_mutex_unlock(&self->sender->mutex);
    return status;
}

static gw_writer_counts count_records(gw_producer *producer)
{
    kafka_producer *self = (kafka_producer *)producer;
    pthread_mutex_lock(&self->sender->mutex);
    rd_kafka_poll(self->sender->client.handle, 0);
    const gw_writer_counts counts = self->counts;
    pthread_mutex_unlock(&self->sender->mutex);
    return counts;
}

void gw_kafka_sender_close(gw_kafka_sender *sender)
{
    if (sender) gw_kafka_client_close(&sender->client);
    free(sender);
}

static void close_producer(gw_producer *producer)
{
    kafka_producer *self = (kafka_producer *)producer;
    gw_cond_raise(&self->wake, &self->sender->mutex, &self->closing);
    if (self->has_drainer) pthread_join(self->drainer, NULL);
    if (self->topic) rd_kafka_topic_destroy(self->topic);
    if (!*self->sender->id.text) gw_kafka_sender_close(self->sender);
    gw_outbox_free(&self->outbox);
    free(self);
}

/* With no transactions if `id` is NULL. */
static gw_status open_sender(gw_kafka_log *log, const char *id, int64_t largest_batch,
                             gw_kafka_sender **sender, gw_error *err)
{
    if (!(*sender = calloc(1, sizeof **sender))) return gw_fail_memory(err);
    pthread_mutex_init(&(*sender)->mutex, NULL);
    (*sender)->id = gw_file_path_of("%s", id ? id : "");
    const gw_number_text timeout =
        gw_kafka_config_text(gw_ms_until(gw_monotonic_ms() + log->log.timeout_ms) + INT64_C(2));
    const char *const defaults[] = {
        "linger.ms", "1", "message.timeout.ms", timeout.text, "queue.buffering.max.kbytes",
        "65536",     NULL};
    const gw_number_text batch_size = gw_kafka_config_text(smaller(
        largest_batch, gw_kafka_config_number(&log->settings, "batch.size", USUAL_BATCH_SIZE)));
    /* A process that dies in a transaction hides other writers' records for so long, and their
     * readers must outlast that. */
    const int64_t third_ms = smaller(log->log.timeout_ms / 3, LONGEST_TIMEOUT_MS);
    const gw_number_text open_ms =
        gw_kafka_config_text(third_ms > SHORTEST_TIMEOUT_MS ? third_ms : SHORTEST_TIMEOUT_MS);
    const char *const fixed[] = {"enable.idempotence",
                                 "true",
                                 "batch.size",
                                 batch_size.text,
                                 id ? "transactional.id" : NULL,
                                 id,
                                 "transaction.timeout.ms",
                                 open_ms.text,
                                 "message.timeout.ms",
                                 open_ms.text,
                                 "socket.timeout.ms",
                                 "10000",
                                 NULL};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    return gw_kafka_client_open(&(*sender)->client, log, RD_KAFKA_PRODUCER, conf, defaults, fixed,
                                err);
}

/* Opens a sender of its own if `sender` is NULL. */
static gw_status open_producer(gw_kafka_log *log, gw_kafka_sender *sender, const char *topic,
                               gw_producer **producer, gw_error *err)
{
    kafka_producer *opened = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->producer = (gw_producer){produce, flush, count_records, close_producer};
    gw_cond_init(&opened->wake);
    const int64_t deadline_ms = gw_monotonic_ms() + gw_kafka_request_timeout(log);
    opened->limit = gw_kafka_size_limit(log, topic);
    opened->proven_size = smaller(opened->limit.size, SMALL_RECORD_SIZE);
    gw_status status = sender ? GW_OK : open_sender(log, NULL, opened->limit.size, &sender, err);
    opened->sender = sender;
    if (status == GW_OK) {
        rd_kafka_topic_conf_t *conf = rd_kafka_default_topic_conf_dup(sender->client.handle);
        rd_kafka_topic_conf_set_opaque(conf, opened);
        opened->topic = rd_kafka_topic_new(sender->client.handle, topic, conf);
        /* Fetching the metadata now spares the first write a long wait. */
        status = gw_kafka_partition_count(&sender->client, topic, deadline_ms, &(int){0}, err);
    }
    if (status == GW_OK)
        *producer = &opened->producer;
    else if (sender)
        close_producer(&opened->producer);
    else
        free(opened);
    return status;
}

gw_status gw_kafka_open_producer(gw_log *base, const char *topic, gw_producer **producer,
                                 gw_error *err)
{
    const gw_status status = gw_kafka_reach((gw_kafka_log *)base, err);
    return status == GW_OK ? open_producer((gw_kafka_log *)base, NULL, topic, producer, err)
                           : status;
}

gw_status gw_kafka_sender_producer(gw_kafka_sender *sender, const char *topic,
                                   gw_producer **producer, gw_error *err)
{
    return open_producer(sender->client.log, sender, topic, producer, err);
}

/* Takes `failure` over, which may be NULL. */
static gw_status check_step(gw_kafka_sender *sender, const char *action, const char *id,
                            rd_kafka_error_t *failure, gw_error *err)
{
    if (!failure) return GW_OK;
    const rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    gw_kafka_fail(&sender->client, action, id, code, rd_kafka_error_string(failure), err);
    rd_kafka_error_destroy(failure);
    const bool is_refused =
        id && (code == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED ||
               code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED ||
               code == RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT ||
               code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE);
    return err->status = is_refused ? GW_ERR_DENIED : GW_ERR_UNAVAILABLE;
}

/* Brokers make that topic when they are first asked, unless they are too few for its replicas. */
static bool lacks_transaction_log(gw_kafka_log *log)
{
    return gw_kafka_partition_count(&log->control, "__transaction_state",
                                    gw_monotonic_ms() + gw_kafka_request_timeout(log), &(int){0},
                                    NULL) == GW_ERR_NOT_FOUND;
}

gw_status gw_kafka_sender_open(gw_log *log, const char *id, size_t batch_size,
                               gw_kafka_sender **sender, gw_error *err)
{
    gw_kafka_sender *opened = NULL;
    gw_status status = open_sender((gw_kafka_log *)log, id, (int64_t)batch_size, &opened, err);
    if (status == GW_OK) {
        const int timeout_ms = (int)gw_kafka_request_timeout(opened->client.log);
        status = check_step(opened, "use the transactional id", id,
                            rd_kafka_init_transactions(opened->client.handle, timeout_ms), err);
    }
    if (status == GW_ERR_UNAVAILABLE && lacks_transaction_log(opened->client.log))
        status = gw_fail(err, GW_ERR_DENIED,
                         "Kafka at %s has no log of transactions (is "
                         "transaction.state.log.replication.factor more than its brokers?)",
                         opened->client.log->brokers);
    if (status == GW_OK)
        *sender = opened;
    else
        gw_kafka_sender_close(opened);
    return status;
}

gw_status gw_kafka_begin(gw_kafka_sender *sender, gw_error *err)
{
    return check_step(sender, "begin a transaction", NULL,
                      rd_kafka_begin_transaction(sender->client.handle), err);
}

gw_status gw_kafka_end(gw_kafka_sender *sender, gw_status status, gw_error *err)
{
    rd_kafka_t *handle = sender->client.handle;
    const int timeout_ms = (int)gw_kafka_request_timeout(sender->client.log);
    pthread_mutex_lock(&sender->mutex);
    if (status == GW_OK)
        status = check_step(sender, "commit a transaction", NULL,
                            rd_kafka_commit_transaction(handle, timeout_ms), err);
    if (status != GW_OK) rd_kafka_error_destroy(rd_kafka_abort_transaction(handle, timeout_ms));
    pthread_mutex_unlock(&sender->mutex);
    return status;
}

/* If the topic's limit is hidden, only the broker can tell. It is asked in a transaction that is
 * then aborted, by another client: in librdkafka 2.0 a refusal fails the next transaction too. */
gw_status gw_kafka_try(gw_producer *producer, const gw_record *record, gw_error *err)
{
    kafka_producer *self = (kafka_producer *)producer;
    const int64_t size = framed_size(record);
    if (size <= self->proven_size || size <= self->tried_size) return GW_OK;
    gw_kafka_log *log = self->sender->client.log;
    const char *topic = rd_kafka_topic_name(self->topic);
    if (size > self->limit.size) learn_limit(self);
    if (size > self->limit.size) return refuse_size(self->limit, topic, size, err);
    if (self->limit.is_topics) return GW_OK;
    gw_kafka_sender *sender = NULL;
    gw_producer *trial = NULL;
    gw_status status =
        gw_kafka_sender_open(&log->log, gw_file_path_of("%s-trial", self->sender->id.text).text,
                             INT32_MAX, &sender, err);
    if (status == GW_OK) status = open_producer(log, sender, topic, &trial, err);
    if (status == GW_OK) status = gw_kafka_begin(sender, err);
    if (status == GW_OK) status = produce(trial, record, INT64_MAX, err);
    if (status == GW_OK) status = flush(trial, NULL, err);
    if (status == GW_OK) self->tried_size = size;
    if (trial) {
        gw_kafka_end(sender, GW_ERR_INVALID, err);
        close_producer(trial);
    }
    gw_kafka_sender_close(sender);
    return status;
}
