/* A client for Kafka's transactions, which the producers of several topics share. */
#ifndef GW_LOG_KAFKA_SENDER_H
#define GW_LOG_KAFKA_SENDER_H

#include "log/kafka/kafka.h"

typedef struct gw_kafka_sender gw_kafka_sender;

/* Fences the last holder of the transactional id. GW_ERR_DENIED if the account may not have it, or
 * the cluster has no transactions. `batch_size` must suit every topic. */
gw_status gw_kafka_sender_open(gw_log *log, const char *id, size_t batch_size,
                               gw_kafka_sender **sender, gw_error *err);

/* After its producers. Takes NULL. */
void gw_kafka_sender_close(gw_kafka_sender *sender);

/* It takes records only between a begin and an end. */
gw_status gw_kafka_sender_producer(gw_kafka_sender *sender, const char *topic,
                                   gw_producer **producer, gw_error *err);

gw_status gw_kafka_begin(gw_kafka_sender *sender, gw_error *err);

/* Commits if `status` is GW_OK, and otherwise aborts and returns it. */
gw_status gw_kafka_end(gw_kafka_sender *sender, gw_status status, gw_error *err);

/* Between transactions: GW_ERR_INVALID if the record is too large, and so would fail one. */
gw_status gw_kafka_try(gw_producer *producer, const gw_record *record, gw_error *err);

#endif
