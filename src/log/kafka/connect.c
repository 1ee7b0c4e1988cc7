/* Opening the Kafka log, and finding out which cluster it is. */
#include "base/clock.h"
#include "base/hash.h"
#include "log/cluster.h"
#include "log/kafka/kafka.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { RETRY_AFTER_MS = 1000 };

static gw_status fail_to_connect(gw_kafka_log *log, rd_kafka_resp_err_t code, gw_error *err)
{
    const char *detail = code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE
                             ? "that port serves no clients (is it a controller's?)"
                             : NULL;
    rd_kafka_poll(log->control.handle, 0);
    return gw_kafka_fail(&log->control, "connect", NULL, code, detail, err);
}

/* Asks in ever longer turns, so that a refused connection is noticed early. Any topic will do: with
 * none, librdkafka would ask for all of the cluster's. */
static rd_kafka_resp_err_t await_answer(gw_kafka_client *client, int64_t deadline_ms)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client->handle, GW_DEFAULT_CATALOG, NULL);
    rd_kafka_resp_err_t code;
    for (int64_t turn_ms = 250;; turn_ms *= 2) {
        const struct rd_kafka_metadata *metadata = NULL;
        const int64_t turn_end_ms = gw_monotonic_ms() + turn_ms;
        const int wait_ms = gw_ms_until(turn_end_ms < deadline_ms ? turn_end_ms : deadline_ms);
        code = rd_kafka_metadata(client->handle, 0, topic, &metadata, wait_ms);
        if (!code) rd_kafka_metadata_destroy(metadata);
        const bool may_pass =
            code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT;
        if (!may_pass || gw_kafka_client_lost_contact(client) || turn_end_ms >= deadline_ms) break;
        gw_sleep_us(gw_ms_until(turn_end_ms) * INT64_C(1000));
    }
    if (topic) rd_kafka_topic_destroy(topic);
    return code;
}

static gw_status ask_cluster(gw_kafka_log *log, char cluster[NAME_MAX], gw_error *err)
{
    rd_kafka_t *handle = log->control.handle;
    const int64_t deadline = gw_monotonic_ms() + gw_kafka_request_timeout(log);
    const rd_kafka_resp_err_t code = gw_oauth_check(log->oauth, NULL) == GW_OK
                                         ? await_answer(&log->control, deadline)
                                         : RD_KAFKA_RESP_ERR__AUTHENTICATION;
    if (code) return fail_to_connect(log, code, err);
    char *id = rd_kafka_clusterid(handle, gw_ms_until(deadline));
    if (!id) return gw_fail(err, GW_ERR_UNAVAILABLE, "Kafka at %s has no cluster id", log->brokers);
    snprintf(cluster, NAME_MAX, "%s", id);
    rd_kafka_mem_free(handle, id);
    /* It names a directory. */
    for (char *c = cluster; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-') *c = '_';
    return GW_OK;
}

gw_status gw_kafka_reach(gw_kafka_log *log, gw_error *err)
{
    pthread_mutex_lock(&log->mutex);
    if (log->outage.status != GW_OK && gw_ms_until(log->retry_at_ms) == 0) {
        char cluster[NAME_MAX];
        gw_kafka_client_lost_contact(&log->control); /* Old news. */
        log->outage.status = ask_cluster(log, cluster, &log->outage);
        if (log->outage.status == GW_OK && strcmp(cluster, log->cluster) != 0)
            gw_error_set(&log->outage, GW_ERR_UNAVAILABLE,
                         "Kafka at %s is now another cluster: open the store again", log->brokers);
        log->retry_at_ms = gw_monotonic_ms() + RETRY_AFTER_MS;
    }
    const gw_status status = gw_error_copy(err, &log->outage);
    pthread_mutex_unlock(&log->mutex);
    return status;
}

/* A small file remembers the cluster behind each list of brokers, for when they are down. */
static gw_status find_directory(gw_kafka_log *log, const char *data, gw_error *err)
{
    gw_buffer known = {0};
    if (gw_file_read(log->log.cluster_file.text, NAME_MAX - 1, &known, NULL) == GW_OK &&
        gw_buffer_string(&known))
        memcpy(log->cluster, known.data, known.size + 1);
    gw_buffer_free(&known);

    char cluster[NAME_MAX];
    const bool reached = ask_cluster(log, cluster, &log->outage) == GW_OK;
    log->retry_at_ms = gw_monotonic_ms() + RETRY_AFTER_MS;
    if (!reached && !log->cluster[0]) return gw_error_copy(err, &log->outage);
    const bool is_new = reached && strcmp(cluster, log->cluster) != 0;
    if (is_new && log->cluster[0])
        gw_notify(log->notifier,
                  "Kafka at %s is now another cluster; the histories of the earlier one are in "
                  "%s/kafka/%s, and `geowake restore` reads them",
                  log->brokers, data, log->cluster);
    if (is_new) memcpy(log->cluster, cluster, sizeof cluster);
    log->log.directory = gw_file_path_of("%s/kafka/%s", data, log->cluster);
    const gw_status status = gw_log_make_directory(data, log->log.directory.text, err);
    if (status != GW_OK || !is_new) return status;
    return gw_file_replace(log->log.cluster_file.text,
                           (gw_bytes){(const uint8_t *)cluster, strlen(cluster)}, err);
}

/* A consumer, so that the offsets it is told stop short of open transactions. */
static gw_status open_control(gw_kafka_log *log, gw_error *err)
{
    const gw_status status = gw_oauth_open(&log->settings, log->notifier,
                                           gw_kafka_request_timeout(log), &log->oauth, err);
    if (status != GW_OK) return status;
    return gw_kafka_client_open(&log->control, log, RD_KAFKA_CONSUMER, rd_kafka_conf_new(), NULL,
                                NULL, err);
}

static gw_status connect_to_brokers(gw_kafka_log *log, const char *data, gw_error *err)
{
    log->log.cluster_file = gw_file_path_of("%s/kafka/brokers-%016" PRIx64, data,
                                            gw_hash(log->brokers, strlen(log->brokers), 0));
    const gw_status status = open_control(log, err);
    return status == GW_OK ? find_directory(log, data, err) : status;
}

static void close_log(gw_log *base)
{
    gw_kafka_log *log = (gw_kafka_log *)base;
    gw_kafka_client_close(&log->control);
    gw_kafka_client_close(&log->uncommitted);
    gw_oauth_close(log->oauth);
    gw_buffer_free(&log->settings);
    free(log);
}

static gw_status read_settings(gw_kafka_log *log, const gw_log_options *options, gw_bytes more,
                               gw_error *err)
{
    if (options->brokers)
        gw_kafka_config_add(&log->settings, "bootstrap.servers", gw_text_of(options->brokers));
    gw_status status = GW_OK;
    if (options->kafka_config)
        status = gw_kafka_config_read(options->kafka_config, log->notifier, &log->settings, err);
    gw_buffer_add(&log->settings, more.data, more.size);
    const gw_number_text replicas = gw_kafka_config_text(options->replication_factor);
    if (options->replication_factor)
        gw_kafka_config_add(&log->settings, "replication.factor", gw_text_of(replicas.text));
    if (status == GW_OK) status = gw_buffer_status(&log->settings, err);
    log->brokers = gw_kafka_config_get(&log->settings, "bootstrap.servers");
    if (status != GW_OK || log->brokers) return status;
    return gw_fail(err, GW_ERR_INVALID, "%s has no bootstrap.servers, and no brokers were given",
                   options->kafka_config);
}

static gw_kafka_log *new_log(const gw_log_options *options)
{
    gw_kafka_log *opened = calloc(1, sizeof *opened);
    if (!opened) return NULL;
    opened->log = (gw_log){.create_topic = gw_kafka_create_topic,
                           .delete_topic = gw_kafka_delete_topic,
                           .set_retention = gw_kafka_set_retention,
                           .check_compacted = gw_kafka_check_compacted,
                           .ends = gw_kafka_ends,
                           .written_ends = gw_kafka_written_ends,
                           .check_positions = gw_kafka_check_positions,
                           .open_producer = gw_kafka_open_producer,
                           .open_consumer = gw_kafka_open_consumer,
                           .close = close_log,
                           .connections = options->connections,
                           .is_remote = true,
                           .timeout_ms = options->timeout_ms};
    opened->notifier = options->notifier;
    pthread_mutex_init(&opened->mutex, NULL);
    return opened;
}

gw_status gw_cluster_open(const gw_log *own, const gw_log_options *options, gw_bytes settings,
                          gw_log **cluster, gw_error *err)
{
    gw_kafka_log *opened = new_log(options);
    if (!opened) return gw_fail_memory(err);
    if (!options->brokers && !options->kafka_config)
        gw_kafka_config_inherit(&opened->settings, &((const gw_kafka_log *)own)->settings,
                                settings);
    gw_status status = read_settings(opened, options, settings, err);
    if (status == GW_OK) status = open_control(opened, err);
    if (status == GW_OK) status = ask_cluster(opened, opened->cluster, err);
    if (status == GW_OK)
        *cluster = &opened->log;
    else
        close_log(&opened->log);
    return status;
}

gw_status gw_log_open_kafka(const gw_log_options *options, gw_log **log, gw_error *err)
{
    gw_kafka_log *opened = new_log(options);
    if (!opened) return gw_fail_memory(err);
    gw_status status = read_settings(opened, options, (gw_bytes){0}, err);
    if (status == GW_OK) status = connect_to_brokers(opened, options->data, err);
    if (status == GW_OK)
        *log = &opened->log;
    else
        close_log(&opened->log);
    return status;
}
