/* On Kafka, a commit is one of its transactions.
 *
 * SQLite cannot commit several files as one. So the file that gets the most is committed first,
 * and that commit also stores the records of the others, which follow. Each file notes the number
 * of the writer's last commit, by which a take-over finds those that a crash has left behind. */
#include "log/transaction.h"

#include "base/clock.h"
#include "base/text.h"
#include "feature/value_bytes.h"
#include "log/cluster.h"
#include "log/kafka/sender.h"
#include "segments/appender.h"
#include "wire/update.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* A transaction hides other writers' records too. This leaves room for one to take twice as
     * long as the last, and still be open for only 200 ms. */
    USUAL_COMMIT_MS = 100,
    SMALLEST_FULL_SIZE = 1 << 20,
    LARGEST_FULL_SIZE = 16 << 20,
    SHOWING_MS = 2000
};

typedef struct part part;
struct part {
    gw_producer holder;
    gw_transaction *transaction;
    part *next;
    char topic[NAME_MAX];
    gw_buffer held;
    gw_writer_counts counts;
    gw_producer *producer; /* These two are for Kafka. */
    gw_positions written;
    gw_db *db; /* The rest is for the embedded log. */
    gw_appender *appender;
    int64_t number; /* Of the last commit that the file has. */
    gw_buffer rest; /* The other topics of that commit and their records, until they have them. */
};

struct gw_transaction {
    gw_log *log;
    part *parts;
    size_t full_size;
    gw_kafka_sender *sender; /* NULL on the embedded log, and if `is_refused`. */
    bool is_refused;

    char number_fact[2 * NAME_MAX], rest_fact[2 * NAME_MAX];
};

static gw_status hold(gw_producer *holder, const gw_record *record, int64_t event_time_ms,
                      gw_error *err)
{
    part *self = (part *)holder;
    if (self->transaction->is_refused)
        return self->producer->produce(self->producer, record, event_time_ms, err);
    const gw_status status = self->producer ? gw_kafka_try(self->producer, record, err) : GW_OK;
    if (status != GW_OK) return status;
    gw_buffer *held = &self->held;
    gw_buffer_add_varint(held, (uint64_t)record->place.partition);
    gw_buffer_add_varint(held, record->geomesa_header);
    gw_put_integer(held, event_time_ms);
    gw_put_nullable(held, record->key.data, record->key.size);
    gw_put_nullable(held, record->value.data, record->value.size);
    gw_put_nullable(held, record->label, record->label ? strlen(record->label) + 1 : 0);
    self->counts.taken++;
    return gw_buffer_status(held, err);
}

static gw_status send_held(part *self, gw_bytes held, gw_error *err)
{
    gw_status status = GW_OK;
    for (gw_unread in = gw_unread_of(held); status == GW_OK && in.at != in.end;) {
        const uint64_t partition = gw_take_varint(&in);
        gw_record record = {.place.partition = (int32_t)partition};
        record.geomesa_header = (uint8_t)gw_take_varint(&in);
        const int64_t event_time_ms = gw_take_integer(&in);
        record.key = gw_take_nullable(&in);
        record.value = gw_take_nullable(&in);
        record.label = (const char *)gw_take_nullable(&in).data;
        if (in.failed || partition >= GW_MAX_PARTITIONS)
            return gw_fail(err, GW_ERR_CORRUPT, "the records kept for %s are damaged", self->topic);
        status = self->producer
                     ? self->producer->produce(self->producer, &record, event_time_ms, err)
                     : gw_appender_add(self->appender, &record, 1, event_time_ms, err);
    }
    /* The topic's limit has been lowered. The next take-over learns that. */
    return status == GW_ERR_INVALID ? err->status = GW_ERR_UNAVAILABLE : status;
}

static gw_status flush_holder(gw_producer *holder, const gw_positions **written, gw_error *err)
{
    part *self = (part *)holder;
    if (self->transaction->is_refused) return self->producer->flush(self->producer, written, err);
    if (written && self->producer) *written = &self->written;
    return GW_OK;
}

static gw_writer_counts count_held(gw_producer *holder)
{
    return ((part *)holder)->counts;
}

static void close_holder(gw_producer *holder)
{
    (void)holder;
}

static void empty(part *self)
{
    if (self->held.capacity > 2 * (size_t)LARGEST_FULL_SIZE) gw_buffer_free(&self->held);
    gw_buffer_clear(&self->held);
    self->counts.acknowledged = self->counts.taken;
}

static part *find_part(const gw_transaction *self, gw_text topic)
{
    part *found = self->parts;
    while (found && !gw_text_equals(gw_text_of(found->topic), topic))
        found = found->next;
    return found;
}

bool gw_transaction_reaches(const gw_transaction *transaction, const gw_log *cluster,
                            const char *topic)
{
    const gw_kafka_log *own = (const gw_kafka_log *)transaction->log;
    const gw_kafka_log *other = (const gw_kafka_log *)cluster;
    if (!transaction->log->is_remote || strcmp(own->cluster, other->cluster) != 0) return false;
    if (gw_kafka_config_is_within(&own->settings, &other->settings) &&
        gw_kafka_config_is_within(&other->settings, &own->settings))
        return true;
    gw_notify(own->notifier,
              "%s has Kafka settings of its own, so some records may be written to it again after "
              "a crash",
              topic);
    return false;
}

gw_status gw_transaction_producer(gw_transaction *transaction, const char *topic,
                                  gw_producer **producer, gw_error *err)
{
    part *found = find_part(transaction, gw_text_of(topic));
    if (!found) {
        if (!(found = malloc(sizeof *found))) return gw_fail_memory(err);
        *found = (part){.holder = {hold, flush_holder, count_held, close_holder},
                        .transaction = transaction,
                        .next = transaction->parts};
        snprintf(found->topic, sizeof found->topic, "%s", topic);
        transaction->parts = found;
    }
    *producer = &found->holder;
    return GW_OK;
}

/* Names what the other files know of this one's last commit. */
static gw_file_path witness_fact(const part *of)
{
    return gw_file_path_of("%s %s", of->transaction->number_fact, of->topic);
}

static void note_commit(gw_db *db, void *ctx)
{
    const part *self = ctx;
    gw_db_set_fact(db, self->transaction->number_fact, self->number);
    gw_db_set_fact_bytes(db, self->transaction->rest_fact,
                         gw_text_bytes(gw_buffer_text(&self->rest)));
    for (const part *each = self->transaction->parts; each; each = each->next)
        if (each != self)
            gw_db_set_fact(db, witness_fact(each).text,
                           each->held.size ? self->number : each->number);
}

static gw_status append(part *self, int64_t number, gw_bytes held, gw_error *err)
{
    self->number = number;
    gw_appender_hold(self->appender, note_commit, self);
    const gw_status status = send_held(self, held, err);
    return status == GW_OK ? gw_appender_flush(self->appender, err) : status;
}

/* Brings the other files up to this one's last commit. */
static gw_status send_rest(part *self, gw_error *err)
{
    gw_status status = GW_OK;
    for (gw_unread in = gw_unread_of(gw_buffer_bytes(&self->rest));
         status == GW_OK && !in.failed && in.at != in.end;) {
        part *other = find_part(self->transaction, gw_bytes_text(gw_take_sized(&in)));
        const gw_bytes held = gw_take_sized(&in);
        if (other && other->number < self->number) status = append(other, self->number, held, err);
    }
    if (status != GW_OK || !self->rest.size) return status;
    /* The copies must not outlast an erasure. */
    gw_buffer_clear(&self->rest);
    gw_db_begin_write(self->db);
    gw_db_run_plain(self->db, "PRAGMA secure_delete = ON");
    note_commit(self->db, self);
    return gw_db_end(self->db, GW_OK, err);
}

static gw_status commit_files(gw_transaction *self, gw_error *err)
{
    part *largest = self->parts;
    if (!largest) return GW_OK;
    int64_t number = 0;
    for (part *each = self->parts; each; each = each->next) {
        if (each->held.size > largest->held.size) largest = each;
        if (each->number >= number) number = each->number + 1;
    }
    for (const part *each = self->parts; each; each = each->next) {
        if (each == largest || !each->held.size) continue;
        gw_put_sized(&largest->rest, each->topic, strlen(each->topic));
        gw_put_sized(&largest->rest, each->held.data, each->held.size);
    }
    gw_status status = gw_buffer_status(&largest->rest, err);
    if (status == GW_OK) status = append(largest, number, gw_buffer_bytes(&largest->held), err);
    return status == GW_OK ? send_rest(largest, err) : status;
}

static gw_status open_file(part *self, gw_error *err)
{
    const gw_transaction *transaction = self->transaction;
    const gw_log *log = transaction->log;
    const gw_file_path path = gw_log_file(log, self->topic);
    const gw_db_options file = {.path = path.text, .timeout_ms = log->timeout_ms};
    gw_status status = gw_appender_open(&file, GW_APPEND_NEW, &self->appender, err);
    if (status == GW_OK) status = gw_db_open(&file, &self->db, err);
    if (status != GW_OK) return status;
    gw_db *db = self->db;
    gw_db_begin_read(db);
    self->number = gw_db_fact(db, transaction->number_fact);
    const gw_bytes rest = gw_db_fact_bytes(db, transaction->rest_fact);
    gw_buffer_add(&self->rest, rest.data, rest.size);
    return gw_db_end(db, gw_buffer_status(&self->rest, err), err);
}

static gw_status take_over_files(gw_transaction *self, const char *writer, gw_error *err)
{
    snprintf(self->number_fact, sizeof self->number_fact, "commit %s", writer);
    snprintf(self->rest_fact, sizeof self->rest_fact, "rest %s", writer);
    gw_status status = GW_OK;
    for (part *each = self->parts; each && status == GW_OK; each = each->next)
        status = open_file(each, err);
    for (part *each = self->parts; each && status == GW_OK; each = each->next)
        status = send_rest(each, err);
    return status;
}

static gw_status commit_on_kafka(gw_transaction *self, gw_error *err)
{
    gw_status status = self->sender ? gw_kafka_begin(self->sender, err) : GW_OK;
    for (part *each = self->parts; each && status == GW_OK; each = each->next)
        status = send_held(each, gw_buffer_bytes(&each->held), err);
    for (part *each = self->parts; each && status == GW_OK; each = each->next) {
        const gw_positions *written = NULL;
        status = each->producer->flush(each->producer, &written, err);
        if (status == GW_OK) gw_positions_extend(&each->written, written);
    }
    return self->sender ? gw_kafka_end(self->sender, status, err) : status;
}

static gw_status take_over_on_kafka(gw_transaction *self, const char *writer, gw_error *err)
{
    gw_log *log = self->log;
    size_t batch_size = INT32_MAX;
    for (const part *each = self->parts; each; each = each->next) {
        const size_t size = gw_cluster_max_record_size(log, each->topic);
        if (size < batch_size) batch_size = size;
    }
    gw_status status = self->is_refused
                           ? GW_OK
                           : gw_kafka_sender_open(log, writer, batch_size, &self->sender, err);
    if (status == GW_ERR_DENIED) {
        gw_notify(((gw_kafka_log *)log)->notifier,
                  "%s; without transactions, some output may be written again after a crash",
                  err->message);
        self->is_refused = true;
        status = GW_OK;
    }
    for (part *each = self->parts; each && status == GW_OK; each = each->next)
        status = self->sender
                     ? gw_kafka_sender_producer(self->sender, each->topic, &each->producer, err)
                     : log->open_producer(log, each->topic, &each->producer, err);
    return status;
}

static void let_go(gw_transaction *self)
{
    for (part *each = self->parts; each; each = each->next) {
        if (each->producer) each->producer->close(each->producer);
        gw_appender_close(each->appender);
        gw_db_close(each->db);
        gw_buffer_free(&each->rest);
        each->producer = NULL;
        each->appender = NULL;
        each->db = NULL;
        empty(each);
    }
    gw_kafka_sender_close(self->sender);
    self->sender = NULL;
}

gw_status gw_transaction_take_over(gw_transaction *transaction, const char *writer, gw_error *err)
{
    let_go(transaction);
    return (transaction->log->is_remote ? take_over_on_kafka : take_over_files)(transaction, writer,
                                                                                err);
}

gw_status gw_transaction_check(gw_transaction *transaction, gw_error *err)
{
    gw_status status = GW_OK;
    for (const part *self = transaction->parts; self && self->db && status == GW_OK;
         self = self->next) {
        gw_db_begin_read(self->db);
        for (const part *each = transaction->parts; each && status == GW_OK; each = each->next)
            if (gw_db_fact(self->db, witness_fact(each).text) > each->number)
                status = gw_fail(err, GW_ERR_CORRUPT,
                                 "%s lacks what this job has written to it, as if an older file "
                                 "had been put back",
                                 gw_db_path(each->db));
        status = gw_db_end(self->db, status, err);
    }
    return status;
}

gw_status gw_transaction_fence(gw_transaction *transaction, const char *writer, gw_error *err)
{
    if (!transaction->sender) return GW_OK;
    gw_kafka_sender *sender = NULL;
    const gw_status status =
        gw_kafka_sender_open(transaction->log, writer, INT32_MAX, &sender, err);
    gw_kafka_sender_close(sender);
    return status == GW_ERR_DENIED ? GW_OK : status; /* Then it has no transactions either. */
}

gw_status gw_transaction_commit(gw_transaction *transaction, gw_error *err)
{
    if (!gw_transaction_size(transaction) && !transaction->is_refused) return GW_OK;
    const bool is_full = gw_transaction_is_full(transaction);
    const int64_t began_ms = gw_monotonic_ms();
    const gw_status status =
        (transaction->log->is_remote ? commit_on_kafka : commit_files)(transaction, err);
    for (part *each = transaction->parts; each && status == GW_OK; each = each->next)
        empty(each);
    const int64_t took_ms = gw_monotonic_ms() - began_ms;
    size_t *size = &transaction->full_size;
    if (took_ms > USUAL_COMMIT_MS && *size > SMALLEST_FULL_SIZE) *size /= 2;
    if (is_full && took_ms < USUAL_COMMIT_MS / 2 && *size < LARGEST_FULL_SIZE) *size *= 2;
    return status;
}

size_t gw_transaction_size(const gw_transaction *transaction)
{
    size_t size = 0;
    for (const part *each = transaction->parts; each; each = each->next)
        size += each->held.size;
    return size;
}

bool gw_transaction_is_full(const gw_transaction *transaction)
{
    return gw_transaction_size(transaction) >= transaction->full_size;
}

gw_status gw_transaction_new(gw_log *log, gw_transaction **transaction, gw_error *err)
{
    if (!(*transaction = malloc(sizeof **transaction))) return gw_fail_memory(err);
    **transaction = (gw_transaction){.log = log, .full_size = SMALLEST_FULL_SIZE};
    return GW_OK;
}

/* Kafka confirms a commit a moment before it shows it. Whoever reads next expects to see it. */
static void await_showing(const part *self)
{
    gw_log *log = self->transaction->log;
    const int64_t deadline_ms = gw_monotonic_ms() + SHOWING_MS;
    gw_positions ends;
    while (gw_ms_until(deadline_ms) &&
           log->ends(log, self->topic, gw_ms_until(deadline_ms), &ends, NULL) == GW_OK &&
           !gw_positions_reached(&ends, &self->written))
        gw_sleep_us(2000);
}

void gw_transaction_free(gw_transaction *transaction)
{
    if (!transaction) return;
    for (const part *each = transaction->parts; each; each = each->next)
        if (each->written.count && !each->held.size) await_showing(each);
    let_go(transaction);
    for (part *each = transaction->parts, *next; each; each = next) {
        next = each->next;
        gw_buffer_free(&each->held);
        free(each);
    }
    free(transaction);
}
