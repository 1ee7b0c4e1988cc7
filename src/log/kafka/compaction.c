#include "log/kafka/compaction.h"

#include "base/clock.h"

/* Each transaction leaves a hole, so after the first few only one larger than any is looked into.
 */
enum { FIRST_HOLES = 32, MOST_BATCHES = 32, WAKING_MS = 100, WAIT_US = 200 };

void gw_compaction_close(gw_compaction *self)
{
    if (self->queue) rd_kafka_queue_destroy(self->queue);
    if (self->topic) rd_kafka_topic_destroy(self->topic);
    gw_kafka_client_close(&self->client);
}

static void ask(gw_compaction *self, gw_log *log, const char *topic)
{
    char value[32];
    self->keeps_deletes_ms = -1;
    self->policy = gw_kafka_topic_setting(log, topic, "cleanup.policy", value, NULL) != GW_OK
                       ? GW_POLICY_WITHHELD
                   : strstr(value, "compact") ? GW_POLICY_COMPACTS
                                              : GW_POLICY_KEEPS;
    if (self->policy == GW_POLICY_COMPACTS &&
        gw_kafka_topic_setting(log, topic, "delete.retention.ms", value, NULL) == GW_OK)
        gw_integer_parse(gw_text_of(value), &self->keeps_deletes_ms);
}

/* It is given aborted records too, and fetches one batch only when it has none. */
static gw_status open_probe(gw_compaction *self, gw_kafka_log *log, const char *topic,
                            gw_error *err)
{
    static const char *const fixed[] = {"isolation.level",
                                        "read_uncommitted",
                                        "fetch.message.max.bytes",
                                        "1",
                                        "queued.min.messages",
                                        "1",
                                        "fetch.wait.max.ms",
                                        "10",
                                        "fetch.queue.backoff.ms",
                                        "10",
                                        "enable.partition.eof",
                                        "true",
                                        "auto.offset.reset",
                                        "error",
                                        "auto.commit.enable",
                                        "false",
                                        NULL};
    const gw_status status = gw_kafka_client_open(&self->client, log, RD_KAFKA_CONSUMER,
                                                  rd_kafka_conf_new(), NULL, fixed, err);
    if (status != GW_OK) return status;
    self->topic = rd_kafka_topic_new(self->client.handle, topic, NULL);
    self->queue = rd_kafka_queue_new(self->client.handle);
    return gw_kafka_partition_count(
        &self->client, topic, gw_monotonic_ms() + gw_kafka_request_timeout(log), &(int){0}, err);
}

static int64_t position_of(gw_compaction *self, int partition)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, rd_kafka_topic_name(self->topic), partition);
    rd_kafka_position(self->client.handle, list);
    const int64_t position = list->elems->offset;
    rd_kafka_topic_partition_list_destroy(list);
    return position;
}

/* Moves `*offset` past what the batch there has, if anything. librdkafka hands no marker on, but
 * its position passes one; and a marker is a batch of its own. */
static gw_status pass_batch(gw_compaction *self, int partition, int64_t *offset, gw_error *err)
{
    const int64_t start = *offset;
    const int64_t deadline_ms = gw_monotonic_ms() + gw_kafka_request_timeout(self->client.log);
    rd_kafka_consume_start_queue(self->topic, partition, start, self->queue);
    bool is_answered = false;
    while (!is_answered && gw_ms_until(deadline_ms) > 0) {
        /* Once its queue has been full, librdkafka sleeps for a second unless it is asked
         * something. */
        if (rd_kafka_queue_length(self->queue) == 0)
            rd_kafka_query_watermark_offsets(self->client.handle, rd_kafka_topic_name(self->topic),
                                             partition, &(int64_t){0}, &(int64_t){0}, WAKING_MS);
        gw_sleep_us(WAIT_US);
        size_t queued = rd_kafka_queue_length(self->queue);
        if (queued == 0) continue;
        for (; queued > 0; queued--) {
            rd_kafka_message_t *message = rd_kafka_consume_queue(self->queue, 0);
            if (!message) break;
            is_answered = true;
            *offset += !message->err && message->offset == *offset;
            rd_kafka_message_destroy(message);
        }
        const int64_t position = position_of(self, partition);
        if (is_answered || position <= start) continue;
        is_answered = true;
        *offset += position == start + 1;
    }
    rd_kafka_consume_stop(self->topic, partition);
    if (is_answered) return GW_OK;
    return gw_kafka_fail(&self->client, "read", rd_kafka_topic_name(self->topic),
                         RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, err);
}

gw_status gw_compaction_learn(gw_compaction *self, gw_kafka_log *log, const char *topic,
                              int partition, int64_t from, int64_t until, gw_error *err)
{
    if (self->policy == GW_POLICY_UNASKED) ask(self, &log->log, topic);
    if (self->policy != GW_POLICY_WITHHELD ||
        (self->holes_probed >= FIRST_HOLES && until - from <= self->largest_probed))
        return GW_OK;
    self->holes_probed++;
    if (until - from > self->largest_probed) self->largest_probed = until - from;
    gw_status status = self->queue ? GW_OK : open_probe(self, log, topic, err);
    /* The next batch may come just as a marker is passed, and hide it: so one miss is no proof. */
    int misses = 0;
    for (int i = 0; status == GW_OK && from < until && misses < 2 && i < MOST_BATCHES; i++) {
        const int64_t before = from;
        status = pass_batch(self, partition, &from, err);
        misses = from == before ? misses + 1 : 0;
    }
    if (status == GW_OK && misses == 2) self->policy = GW_POLICY_COMPACTS;
    return status;
}
