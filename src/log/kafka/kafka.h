/* What the parts of the Kafka log share. */
#ifndef GW_LOG_KAFKA_KAFKA_H
#define GW_LOG_KAFKA_KAFKA_H

#include "log/kafka/oauth.h"
#include "log/log.h"

#include <pthread.h>

typedef struct gw_kafka_log gw_kafka_log;

/* A librdkafka handle, with the last thing that went wrong on it. */
typedef struct {
    gw_kafka_log *log;
    rd_kafka_t *handle;
    pthread_mutex_t mutex; /* Guards the rest. */
    char trouble[500];
    bool all_down, refused;
} gw_kafka_client;

struct gw_kafka_log {
    gw_log log;
    gw_buffer settings;
    const char *brokers;
    const gw_notifier *notifier;
    gw_oauth *oauth;         /* NULL unless the brokers want a token. */
    gw_kafka_client control; /* For offsets, metadata and administration. */

    pthread_mutex_t mutex; /* Guards the rest. */
    gw_error outage;       /* Until the brokers have first answered. */
    int64_t retry_at_ms;
    char cluster[NAME_MAX];
    gw_kafka_client uncommitted; /* Sees past open transactions. Opened when first needed. */
};

/* Settings are names and values in turn, ending in NULL: the user's file may override `defaults`,
 * but not `fixed`. The opaque pointer of every callback is `client`. Takes `conf` over. */
gw_status gw_kafka_client_open(gw_kafka_client *client, gw_kafka_log *log, rd_kafka_type_t type,
                               rd_kafka_conf_t *conf, const char *const *defaults,
                               const char *const *fixed, gw_error *err);
void gw_kafka_client_close(gw_kafka_client *client);

/* "Kafka at BROKERS: cannot ACTION TOPIC: why". A missing topic gives GW_ERR_NOT_FOUND. */
gw_status gw_kafka_fail(gw_kafka_client *client, const char *action, const char *topic,
                        rd_kafka_resp_err_t code, const char *detail, gw_error *err);

/* True, once, if every broker has gone down or refused the client since the last call. */
bool gw_kafka_client_lost_contact(gw_kafka_client *client);

/* Fails at once if the brokers have never answered and were tried a moment ago. */
gw_status gw_kafka_reach(gw_kafka_log *log, gw_error *err);

/* How long a request may take: an unreachable broker is to be reported within seconds. */
static inline int64_t gw_kafka_request_timeout(const gw_kafka_log *log)
{
    return log->log.timeout_ms < 8000 ? log->log.timeout_ms : 8000;
}

gw_status gw_kafka_partition_count(gw_kafka_client *client, const char *topic, int64_t deadline_ms,
                                   int *count, gw_error *err);

/* Replaces each offset, which is a time or RD_KAFKA_OFFSET_BEGINNING or _END, with the first
 * offset at or after it, or -1 if there is none. */
gw_status gw_kafka_find_offsets(gw_kafka_client *client, const char *topic, int64_t deadline_ms,
                                gw_positions *offsets, gw_error *err);

gw_status gw_kafka_ends(gw_log *log, const char *topic, int64_t timeout_ms, gw_positions *ends,
                        gw_error *err);
gw_status gw_kafka_written_ends(gw_log *base, const char *topic, int64_t timeout_ms,
                                gw_positions *ends, gw_error *err);
/* The same, whatever the subset. */
gw_status gw_kafka_uncommitted_ends(gw_log *base, const char *topic, int64_t timeout_ms,
                                    gw_positions *ends, gw_error *err);
gw_status gw_kafka_check_positions(gw_log *base, const char *topic, const gw_positions *positions,
                                   const gw_positions *ends, bool rereads, gw_changed *changed,
                                   gw_error *err);

gw_status gw_kafka_create_topic(gw_log *base, const char *topic, const gw_topic_options *options,
                                gw_error *err);
gw_status gw_kafka_delete_topic(gw_log *base, const char *topic, gw_error *err);
gw_status gw_kafka_set_retention(gw_log *log, const char *topic, int64_t retention_ms,
                                 gw_error *err);
gw_status gw_kafka_check_compacted(gw_log *log, const char *topic, gw_error *err);

/* Empty if the topic has no such setting. */
gw_status gw_kafka_topic_setting(gw_log *log, const char *topic, const char *name, char value[32],
                                 gw_error *err);

/* Whether a partition with three replicas or more has under two in sync. */
bool gw_kafka_lacks_replicas(gw_kafka_log *log, const char *topic);

/* What Kafka adds to a record that is alone in its batch, at most. */
enum { GW_KAFKA_FRAMING = 128 };

typedef struct {
    int64_t size;
    bool is_topics; /* Otherwise it is the client's own. */
} gw_size_limit;

/* Of a batch. It is the client's own also if the account may not read the topic's settings. */
gw_size_limit gw_kafka_size_limit(gw_kafka_log *log, const char *topic);

gw_status gw_kafka_open_producer(gw_log *base, const char *topic, gw_producer **producer,
                                 gw_error *err);
gw_status gw_kafka_open_consumer(gw_log *log, const char *topic, const gw_positions *from,
                                 gw_consumer **consumer, gw_error *err);

#endif
