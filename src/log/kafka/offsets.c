/* Asking the brokers where a topic's partitions begin and end. */
#include "base/clock.h"
#include "log/kafka/kafka.h"

enum { RETRY_US = 10000, FIRST_TURN_MS = 500, LONGEST_TURN_MS = 4000 };

/* librdkafka waits out a whole timeout for a broker that has died, so requests are made in turns.
 */
static int take_turn(int *turn_ms, int64_t deadline_ms)
{
    *turn_ms = !*turn_ms ? FIRST_TURN_MS : *turn_ms < LONGEST_TURN_MS ? 2 * *turn_ms : *turn_ms;
    const int left_ms = gw_ms_until(deadline_ms);
    return left_ms < *turn_ms ? left_ms : *turn_ms;
}

gw_status gw_kafka_partition_count(gw_kafka_client *client, const char *topic, int64_t deadline_ms,
                                   int *count, gw_error *err)
{
    /* Brokers that answer get the whole timeout to elect a leader, but silent ones do not. */
    const int64_t silent_ms = gw_monotonic_ms() + gw_kafka_request_timeout(client->log);
    if (deadline_ms > silent_ms) deadline_ms = silent_ms;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client->handle, topic, NULL);
    rd_kafka_resp_err_t code = handle ? RD_KAFKA_RESP_ERR_NO_ERROR : rd_kafka_last_error();
    *count = 0;
    for (int turn_ms = 0; handle;) {
        const struct rd_kafka_metadata *metadata = NULL;
        code = rd_kafka_metadata(client->handle, 0, handle, &metadata,
                                 take_turn(&turn_ms, deadline_ms));
        if (!code) {
            code = metadata->topic_cnt ? metadata->topics->err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
            if (!code) *count = metadata->topics->partition_cnt;
            rd_kafka_metadata_destroy(metadata);
        }
        const bool passing = code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE ||
                             code == RD_KAFKA_RESP_ERR__TRANSPORT ||
                             code == RD_KAFKA_RESP_ERR__TIMED_OUT;
        if (!passing || gw_ms_until(deadline_ms) == 0) break;
        gw_sleep_us(RETRY_US);
    }
    if (handle) rd_kafka_topic_destroy(handle);
    rd_kafka_poll(client->handle, 0);
    if (code) return gw_kafka_fail(client, "find the topic", topic, code, NULL, err);
    if (*count <= GW_MAX_PARTITIONS) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "the topic %s has %d partitions; the limit is %d", topic,
                   *count, GW_MAX_PARTITIONS);
}

static rd_kafka_resp_err_t ask_offsets(rd_kafka_t *handle, const char *topic, int timeout_ms,
                                       gw_positions *offsets)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(offsets->count);
    for (int i = 0; i < offsets->count; i++)
        rd_kafka_topic_partition_list_add(list, topic, i)->offset = offsets->of[i].offset;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(handle, list, timeout_ms);
    for (int i = 0; i < list->cnt && !code; i++)
        code = list->elems[i].err;
    for (int i = 0; i < list->cnt && !code; i++)
        offsets->of[list->elems[i].partition].offset = list->elems[i].offset;
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

/* A new topic, or one whose leader is changing, fails for a moment. */
gw_status gw_kafka_find_offsets(gw_kafka_client *client, const char *topic, int64_t deadline_ms,
                                gw_positions *offsets, gw_error *err)
{
    for (int turn_ms = 0;;) {
        const rd_kafka_resp_err_t code =
            ask_offsets(client->handle, topic, take_turn(&turn_ms, deadline_ms), offsets);
        if (!code) return GW_OK;
        if (gw_ms_until(deadline_ms) == 0 || code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
            return gw_kafka_fail(client, "read the offsets of", topic, code, NULL, err);
        gw_sleep_us(RETRY_US);
        int count;
        const gw_status status = gw_kafka_partition_count(client, topic, deadline_ms, &count, err);
        if (status != GW_OK) return status;
    }
}

static gw_status find_ends(gw_kafka_client *client, const char *topic, int64_t timeout_ms,
                           gw_positions *ends, gw_error *err)
{
    gw_kafka_log *log = client->log;
    memset(ends, 0, sizeof *ends);
    gw_status status = gw_kafka_reach(log, err);
    const int64_t deadline = gw_monotonic_ms() + timeout_ms;
    int count = 0;
    if (status == GW_OK) status = gw_kafka_partition_count(client, topic, deadline, &count, err);
    if (status != GW_OK) return status;
    for (ends->count = 0; ends->count < count; ends->count++)
        ends->of[ends->count].offset = RD_KAFKA_OFFSET_END;
    return gw_kafka_find_offsets(client, topic, deadline, ends, err);
}

gw_status gw_kafka_ends(gw_log *log, const char *topic, int64_t timeout_ms, gw_positions *ends,
                        gw_error *err)
{
    return find_ends(&((gw_kafka_log *)log)->control, topic, timeout_ms, ends, err);
}

/* librdkafka takes the isolation level from the client, and not from the request. */
gw_status gw_kafka_uncommitted_ends(gw_log *base, const char *topic, int64_t timeout_ms,
                                    gw_positions *ends, gw_error *err)
{
    static const char *const fixed[] = {"isolation.level", "read_uncommitted", NULL};
    gw_kafka_log *log = (gw_kafka_log *)base;
    gw_status status = GW_OK;
    pthread_mutex_lock(&log->mutex);
    if (!log->uncommitted.handle)
        status = gw_kafka_client_open(&log->uncommitted, log, RD_KAFKA_CONSUMER,
                                      rd_kafka_conf_new(), NULL, fixed, err);
    pthread_mutex_unlock(&log->mutex);
    return status == GW_OK ? find_ends(&log->uncommitted, topic, timeout_ms, ends, err) : status;
}

gw_status gw_kafka_written_ends(gw_log *base, const char *topic, int64_t timeout_ms,
                                gw_positions *ends, gw_error *err)
{
    const gw_status status = gw_kafka_uncommitted_ends(base, topic, timeout_ms, ends, err);
    if (status == GW_OK) gw_subset_mask(&base->subset, 0, ends);
    return status;
}
