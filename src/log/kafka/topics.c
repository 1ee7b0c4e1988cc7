/* The settings that Geowake gives its topics, as far as a cluster allows, and those that it finds.
 */
#include "base/clock.h"
#include "log/cluster.h"
#include "log/kafka/admin.h"

#include <stdio.h>

enum { RETRY_US = 5000, SILENT_MS = 3000, MOST_ASKED_BROKERS = 8 };

#define MIN_IN_SYNC "min.insync.replicas"

static gw_status describe(gw_kafka_log *log, const char *topic, gw_buffer *settings, gw_error *err)
{
    return gw_kafka_admin_describe(log, topic, GW_ANY_BROKER, log->log.timeout_ms, settings, err);
}

typedef struct {
    int replicas, fewest_in_sync, broker_count;
    int32_t brokers[MOST_ASKED_BROKERS];
} placement;

/* Zero if the cluster does not say. */
static placement placement_of(gw_kafka_log *log, const char *topic, int64_t timeout_ms)
{
    placement found = {0};
    rd_kafka_topic_t *handle = rd_kafka_topic_new(log->control.handle, topic, NULL);
    const struct rd_kafka_metadata *metadata = NULL;
    if (handle && !rd_kafka_metadata(log->control.handle, 0, handle, &metadata, (int)timeout_ms)) {
        for (int i = 0; metadata->topic_cnt && i < metadata->topics->partition_cnt; i++) {
            const struct rd_kafka_metadata_partition *partition = &metadata->topics->partitions[i];
            found.replicas = partition->replica_cnt;
            if (i == 0 || partition->isr_cnt < found.fewest_in_sync)
                found.fewest_in_sync = partition->isr_cnt;
        }
        for (int i = 0; i < metadata->broker_cnt && i < MOST_ASKED_BROKERS; i++)
            found.brokers[found.broker_count++] = metadata->brokers[i].id;
        rd_kafka_metadata_destroy(metadata);
    }
    if (handle) rd_kafka_topic_destroy(handle);
    return found;
}

/* Each broker hears of a change in its own time, and the next request may go to any. So this waits
 * a little for them to know whether the topic `exists`, and the `value` of the setting `name` if
 * there is one. */
static void await_spread(gw_kafka_log *log, const char *topic, bool exists, const char *name,
                         const char *value)
{
    const placement place = placement_of(log, topic, gw_kafka_request_timeout(log));
    const int64_t deadline_ms = gw_monotonic_ms() + gw_kafka_request_timeout(log);
    for (int i = 0, left_ms; i < place.broker_count && (left_ms = gw_ms_until(deadline_ms));) {
        gw_buffer settings = {0};
        const gw_status status =
            gw_kafka_admin_describe(log, topic, place.brokers[i],
                                    left_ms < SILENT_MS ? left_ms : SILENT_MS, &settings, NULL);
        const char *known = name ? gw_kafka_config_get(&settings, name) : NULL;
        if (status == (exists ? GW_ERR_NOT_FOUND : GW_OK) || (known && strcmp(known, value) != 0))
            gw_sleep_us(RETRY_US);
        else
            i++;
        gw_buffer_free(&settings);
    }
}

/* A broker that still had the topic would take the records of a new one of that name, and lose
 * them. */
gw_status gw_kafka_delete_topic(gw_log *base, const char *topic, gw_error *err)
{
    gw_kafka_log *log = (gw_kafka_log *)base;
    const gw_status status = gw_kafka_admin_delete(log, topic, err);
    if (status == GW_OK) await_spread(log, topic, false, NULL, NULL);
    return status;
}

static gw_status change(gw_kafka_log *log, const char *topic, const char *action, const char *name,
                        const char *value, gw_error *err)
{
    const gw_status status = gw_kafka_admin_alter(log, topic, action, name, value, err);
    if (status == GW_OK) await_spread(log, topic, true, name, value);
    return status;
}

gw_status gw_kafka_set_retention(gw_log *log, const char *topic, int64_t retention_ms,
                                 gw_error *err)
{
    return change((gw_kafka_log *)log, topic, "set the retention of", "retention.ms",
                  gw_kafka_config_text(retention_ms ? retention_ms : -1).text, err);
}

static gw_status await_ready(gw_kafka_log *log, const char *topic, gw_error *err)
{
    await_spread(log, topic, true, NULL, NULL);
    const int64_t deadline = gw_monotonic_ms() + log->log.timeout_ms;
    for (;;) {
        gw_positions ends;
        const gw_status status = gw_kafka_ends(&log->log, topic, gw_ms_until(deadline), &ends, err);
        if (status != GW_ERR_NOT_FOUND || gw_ms_until(deadline) == 0) return status;
        gw_sleep_us(RETRY_US);
    }
}

/* A cluster does not say what its policy allows, so this asks for less and less. It never gives up
 * a type's retention by time, since the cluster's own would lose records unasked. */
static gw_status create_as_allowed(gw_kafka_log *log, const char *topic,
                                   const gw_topic_options *options, bool *is_unbounded,
                                   gw_error *err)
{
    /* The last leaves it to the cluster. */
    static const int64_t SIZES[] = {GW_KAFKA_MAX_RECORD, 10 << 20, 8 << 20, 4 << 20, 2 << 20, 0};
    const gw_number_text retention =
        gw_kafka_config_text(options->retention_ms ? options->retention_ms : -1);
    /* The retention of a compacted topic is that of the records which have been replaced. */
    const bool is_hurried = options->compacted && options->retention_ms;
    gw_status status = GW_ERR_INVALID;
    for (size_t i = 0; status == GW_ERR_INVALID && i < 2 * GW_COUNT_OF(SIZES); i++) {
        *is_unbounded = i < GW_COUNT_OF(SIZES);
        const int64_t size = SIZES[i % GW_COUNT_OF(SIZES)];
        const gw_number_text size_text = gw_kafka_config_text(size);
        const char *const settings[] = {"message.timestamp.type",
                                        "LogAppendTime",
                                        "cleanup.policy",
                                        options->compacted ? "compact" : "delete",
                                        "retention.ms",
                                        *is_unbounded || !options->compacted ? retention.text
                                                                             : NULL,
                                        "retention.bytes",
                                        *is_unbounded ? "-1" : NULL,
                                        "max.compaction.lag.ms",
                                        *is_unbounded && is_hurried ? retention.text : NULL,
                                        "max.message.bytes",
                                        size ? size_text.text : NULL,
                                        NULL};
        status = gw_kafka_admin_create(log, topic, options->partitions, settings, err);
    }
    if (status != GW_ERR_INVALID || options->retention_ms || !err ||
        !strstr(err->message, "retention.ms"))
        return status;
    return gw_fail(err, status, "%s; without a retention, Geowake asks to keep records for ever",
                   err->message);
}

/* By Kafka's default a leader that has lost its followers acknowledges writes alone, and they die
 * with it. With two replicas that is left so, since the loss of either would stop all writes. */
static void require_two_copies(gw_kafka_log *log, const char *topic)
{
    const placement place = placement_of(log, topic, gw_kafka_request_timeout(log));
    if (place.replicas == 1 && place.broker_count > 1 &&
        gw_kafka_config_number(&log->settings, "replication.factor", -1) == -1)
        gw_notify(log->notifier,
                  "the topic %s is on one broker only, by the cluster's default: set a replication "
                  "factor for new topics to outlive a broker",
                  topic);
    if (place.replicas < 3) return;
    gw_buffer settings = {0};
    gw_error trouble;
    gw_status status = describe(log, topic, &settings, &trouble);
    if (status == GW_OK && gw_kafka_config_number(&settings, MIN_IN_SYNC, 2) < 2)
        status = change(log, topic, "set " MIN_IN_SYNC " of", MIN_IN_SYNC, "2", &trouble);
    if (status != GW_OK)
        gw_notify(log->notifier,
                  "%s; unless its " MIN_IN_SYNC
                  " is 2 or more, a single broker may acknowledge a write",
                  trouble.message);
    gw_buffer_free(&settings);
}

gw_status gw_kafka_create_topic(gw_log *base, const char *topic, const gw_topic_options *options,
                                gw_error *err)
{
    gw_kafka_log *log = (gw_kafka_log *)base;
    bool is_unbounded;
    const gw_status status = create_as_allowed(log, topic, options, &is_unbounded, err);
    if (status != GW_OK && status != GW_ERR_EXISTS) return status;
    const gw_status ready = await_ready(log, topic, err);
    if (ready != GW_OK || status != GW_OK) return ready == GW_OK ? status : ready;
    if (!is_unbounded && !options->compacted)
        gw_notify(log->notifier,
                  "Kafka's own retention.bytes holds for %s, as it refused to keep any amount",
                  topic);
    require_two_copies(log, topic);
    return GW_OK;
}

gw_status gw_kafka_topic_setting(gw_log *log, const char *topic, const char *name, char value[32],
                                 gw_error *err)
{
    gw_buffer settings = {0};
    const gw_status status = describe((gw_kafka_log *)log, topic, &settings, err);
    const char *found = gw_kafka_config_get(&settings, name);
    snprintf(value, 32, "%s", found ? found : "");
    gw_buffer_free(&settings);
    return status;
}

gw_status gw_kafka_check_compacted(gw_log *log, const char *topic, gw_error *err)
{
    char policy[32];
    const gw_status status = gw_kafka_topic_setting(log, topic, "cleanup.policy", policy, err);
    if (status != GW_OK || strcmp(policy, "compact") == 0) return status;
    return gw_fail(err, GW_ERR_INVALID, "the topic %s has cleanup.policy=%s, not compact", topic,
                   policy);
}

/* False also if the broker will not say. */
static bool compacts(gw_kafka_log *log, const char *topic)
{
    char policy[32];
    return gw_kafka_topic_setting(&log->log, topic, "cleanup.policy", policy, NULL) == GW_OK &&
           strstr(policy, "compact");
}

bool gw_kafka_lacks_replicas(gw_kafka_log *log, const char *topic)
{
    enum { BRIEF_MS = 500 };
    const placement place = placement_of(log, topic, BRIEF_MS);
    return place.replicas > 2 && place.fewest_in_sync < 2;
}

/* It leaves half of a request's time to the caller, whose own request will find an outage. */
gw_size_limit gw_kafka_size_limit(gw_kafka_log *log, const char *topic)
{
    gw_buffer settings = {0};
    (void)gw_kafka_admin_describe(log, topic, GW_ANY_BROKER, gw_kafka_request_timeout(log) / 2,
                                  &settings, NULL);
    const int64_t topics = gw_kafka_config_number(&settings, "max.message.bytes", INT64_MAX);
    gw_buffer_free(&settings);
    const int64_t own =
        gw_kafka_config_number(&log->settings, "message.max.bytes", GW_KAFKA_MAX_RECORD);
    return (gw_size_limit){topics <= own ? topics : own, .is_topics = topics <= own};
}

gw_status gw_cluster_learn_rules(gw_log *cluster, const char *topic, gw_topic_rules *rules,
                                 gw_error *err)
{
    gw_kafka_log *log = (gw_kafka_log *)cluster;
    *rules = (gw_topic_rules){0};
    const gw_status status = gw_kafka_partition_count(
        &log->control, topic, gw_monotonic_ms() + gw_kafka_request_timeout(log), &rules->partitions,
        err);
    if (status == GW_OK) rules->needs_keys = compacts(log, topic);
    return status;
}

size_t gw_cluster_max_record_size(gw_log *cluster, const char *topic)
{
    const int64_t limit = gw_kafka_size_limit((gw_kafka_log *)cluster, topic).size;
    return limit > GW_KAFKA_FRAMING ? (size_t)(limit - GW_KAFKA_FRAMING) : 0;
}
