#include "log/kafka/admin.h"

#include "base/clock.h"

enum { PATIENCE_MS = 500, RETRY_US = 100000 };

/* One administrative request, from its options to its result. */
typedef struct request request;
struct request {
    gw_kafka_log *log;
    const char *action, *topic;
    int64_t timeout_ms;
    int32_t broker;
    void *subject; /* What `send` passes to librdkafka. */
    void (*send)(rd_kafka_t *, request *);
    rd_kafka_queue_t *queue;
    rd_kafka_AdminOptions_t *options;
    rd_kafka_event_t *result;
};

static request request_for(gw_kafka_log *log, const char *action, const char *topic,
                           void (*send)(rd_kafka_t *, request *), void *subject)
{
    return (request){log, action, topic, log->log.timeout_ms, GW_ANY_BROKER, subject, .send = send};
}

static gw_status check(request *call, rd_kafka_resp_err_t code, const char *detail, gw_error *err)
{
    if (!code) return GW_OK;
    const gw_status status = gw_kafka_fail(&call->log->control, call->action, call->topic, code,
                                           detail && *detail ? detail : NULL, err);
    if (code != RD_KAFKA_RESP_ERR_POLICY_VIOLATION && code != RD_KAFKA_RESP_ERR_INVALID_CONFIG &&
        code != RD_KAFKA_RESP_ERR_INVALID_REQUEST)
        return status;
    if (err) err->status = GW_ERR_INVALID;
    return GW_ERR_INVALID;
}

static gw_status end(request *call, gw_status status)
{
    if (call->result) rd_kafka_event_destroy(call->result);
    if (call->options) rd_kafka_AdminOptions_destroy(call->options);
    if (call->queue) rd_kafka_queue_destroy(call->queue);
    return status;
}

/* librdkafka answers by the request's timeout, with an error if need be. It waits for the broker
 * that the last metadata named, so that is renewed in case the broker has died. */
static void send_and_await(request *call, int timeout_ms)
{
    gw_kafka_client *control = &call->log->control;
    char reason[256];
    rd_kafka_AdminOptions_set_request_timeout(call->options, timeout_ms, reason, sizeof reason);
    rd_kafka_AdminOptions_set_operation_timeout(call->options, timeout_ms, reason, sizeof reason);
    if (call->broker != GW_ANY_BROKER)
        rd_kafka_AdminOptions_set_broker(call->options, call->broker, reason, sizeof reason);
    call->send(control->handle, call);
    while (!(call->result = rd_kafka_queue_poll(call->queue, PATIENCE_MS)))
        gw_kafka_partition_count(control, call->topic, gw_monotonic_ms() + PATIENCE_MS, &(int){0},
                                 NULL);
}

/* A broker drops the connection at the first request after a login has expired, so that is tried
 * again. */
static gw_status perform(request *call, gw_error *err)
{
    const gw_status status = gw_kafka_reach(call->log, err);
    if (status != GW_OK) return status;
    call->queue = rd_kafka_queue_new(call->log->control.handle);
    call->options = rd_kafka_AdminOptions_new(call->log->control.handle, RD_KAFKA_ADMIN_OP_ANY);
    for (const int64_t deadline_ms = gw_monotonic_ms() + call->timeout_ms;; gw_sleep_us(RETRY_US)) {
        send_and_await(call, gw_ms_until(deadline_ms));
        const rd_kafka_resp_err_t code = rd_kafka_event_error(call->result);
        if (code != RD_KAFKA_RESP_ERR__TRANSPORT || gw_ms_until(deadline_ms) < PATIENCE_MS)
            return check(call, code, rd_kafka_event_error_string(call->result), err);
        rd_kafka_event_destroy(call->result);
    }
}

static gw_status
perform_on_topic(request *call,
                 const rd_kafka_topic_result_t **(*topics_of)(const rd_kafka_event_t *, size_t *),
                 gw_error *err)
{
    const gw_status status = perform(call, err);
    if (status != GW_OK) return status;
    size_t count;
    const rd_kafka_topic_result_t *topic = topics_of(call->result, &count)[0];
    return check(call, rd_kafka_topic_result_error(topic),
                 rd_kafka_topic_result_error_string(topic), err);
}

/* Destroys the subject. `config` lasts until the request is ended. */
static gw_status perform_on_config(
    request *call,
    const rd_kafka_ConfigResource_t **(*resources_of)(const rd_kafka_event_t *, size_t *),
    const rd_kafka_ConfigResource_t **config, gw_error *err)
{
    const gw_status status = perform(call, err);
    rd_kafka_ConfigResource_destroy(call->subject);
    if (status != GW_OK) return status;
    size_t count;
    *config = resources_of(call->result, &count)[0];
    return check(call, rd_kafka_ConfigResource_error(*config),
                 rd_kafka_ConfigResource_error_string(*config), err);
}

static void send_create(rd_kafka_t *handle, request *call)
{
    rd_kafka_CreateTopics(handle, &(rd_kafka_NewTopic_t *){call->subject}, 1, call->options,
                          call->queue);
}

gw_status gw_kafka_admin_create(gw_kafka_log *log, const char *topic, int partitions,
                                const char *const *settings, gw_error *err)
{
    const int replicas = (int)gw_kafka_config_number(&log->settings, "replication.factor", -1);
    char reason[256];
    rd_kafka_NewTopic_t *wanted =
        rd_kafka_NewTopic_new(topic, partitions, replicas, reason, sizeof reason);
    if (!wanted) return gw_fail(err, GW_ERR_INVALID, "topic %s: %s", topic, reason);
    for (; *settings; settings += 2)
        if (settings[1]) rd_kafka_NewTopic_set_config(wanted, settings[0], settings[1]);
    request call = request_for(log, "create the topic", topic, send_create, wanted);
    const gw_status status = perform_on_topic(&call, rd_kafka_CreateTopics_result_topics, err);
    rd_kafka_NewTopic_destroy(wanted);
    return end(&call, status);
}

static void send_delete(rd_kafka_t *handle, request *call)
{
    rd_kafka_DeleteTopics(handle, &(rd_kafka_DeleteTopic_t *){call->subject}, 1, call->options,
                          call->queue);
}

gw_status gw_kafka_admin_delete(gw_kafka_log *log, const char *topic, gw_error *err)
{
    request call =
        request_for(log, "delete the topic", topic, send_delete, rd_kafka_DeleteTopic_new(topic));
    const gw_status status = perform_on_topic(&call, rd_kafka_DeleteTopics_result_topics, err);
    rd_kafka_DeleteTopic_destroy(call.subject);
    return end(&call, status);
}

static void send_describe(rd_kafka_t *handle, request *call)
{
    rd_kafka_DescribeConfigs(handle, &(rd_kafka_ConfigResource_t *){call->subject}, 1,
                             call->options, call->queue);
}

static request request_to_describe(gw_kafka_log *log, const char *topic)
{
    return request_for(log, "read the settings of", topic, send_describe,
                       rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic));
}

/* The entries last until the request is ended. */
static gw_status describe(request *call, const rd_kafka_ConfigEntry_t ***entries, size_t *count,
                          gw_error *err)
{
    *count = 0;
    const rd_kafka_ConfigResource_t *config = NULL;
    const gw_status status =
        perform_on_config(call, rd_kafka_DescribeConfigs_result_resources, &config, err);
    if (status == GW_OK) *entries = rd_kafka_ConfigResource_configs(config, count);
    return status;
}

gw_status gw_kafka_admin_describe(gw_kafka_log *log, const char *topic, int32_t broker,
                                  int64_t timeout_ms, gw_buffer *settings, gw_error *err)
{
    request call = request_to_describe(log, topic);
    call.broker = broker;
    call.timeout_ms = timeout_ms;
    const rd_kafka_ConfigEntry_t **entries = NULL;
    size_t count;
    const gw_status status = describe(&call, &entries, &count, err);
    for (size_t i = 0; i < count; i++) {
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (value)
            gw_kafka_config_add(settings, rd_kafka_ConfigEntry_name(entries[i]), gw_text_of(value));
    }
    return end(&call, status == GW_OK ? gw_buffer_status(settings, err) : status);
}

static void send_alter(rd_kafka_t *handle, request *call)
{
    rd_kafka_AlterConfigs(handle, &(rd_kafka_ConfigResource_t *){call->subject}, 1, call->options,
                          call->queue);
}

/* AlterConfigs resets what it does not name, so every override is sent again. Not those that a
 * provider made read-only: it would refuse them. */
gw_status gw_kafka_admin_alter(gw_kafka_log *log, const char *topic, const char *action,
                               const char *name, const char *value, gw_error *err)
{
    request current = request_to_describe(log, topic);
    const rd_kafka_ConfigEntry_t **entries = NULL;
    size_t count;
    gw_status status = describe(&current, &entries, &count, err);
    if (status != GW_OK) return end(&current, status);

    rd_kafka_ConfigResource_t *wanted = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    for (size_t i = 0; i < count; i++) {
        const char *other = rd_kafka_ConfigEntry_name(entries[i]);
        if (rd_kafka_ConfigEntry_source(entries[i]) ==
                RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG &&
            rd_kafka_ConfigEntry_is_read_only(entries[i]) != 1 && strcmp(other, name) != 0)
            rd_kafka_ConfigResource_set_config(wanted, other,
                                               rd_kafka_ConfigEntry_value(entries[i]));
    }
    rd_kafka_ConfigResource_set_config(wanted, name, value);
    request call = request_for(log, action, topic, send_alter, wanted);
    const rd_kafka_ConfigResource_t *config;
    status = perform_on_config(&call, rd_kafka_AlterConfigs_result_resources, &config, err);
    return end(&current, end(&call, status));
}
