/* Acts on the test broker as other programs would, with librdkafka alone. */
#ifndef TESTS_SUPPORT_KAFKA_H
#define TESTS_SUPPORT_KAFKA_H

#include "support/support.h"

#include <librdkafka/rdkafka.h>

/* A client of the broker in GEOWAKE_BROKERS, with one more setting unless `name` is NULL. */
rd_kafka_t *kafka_client(rd_kafka_type_t type, const char *name, const char *value);

/* Waits until it is acknowledged. A `stamp_ms` of 0 is now; NULL data is null. */
void kafka_send(rd_kafka_t *producer, const char *topic, int partition, gw_bytes key,
                gw_bytes value, int64_t stamp_ms);

/* Names and values in turn, ending in NULL. These become the topic's only overrides. */
void kafka_configure(const char *topic, const char *const *settings);
const char *kafka_setting(const char *topic, const char *name);

/* Zero if the broker knows no such topic. */
int kafka_partitions(const char *topic);

/* These and kafka_configure return once the change is in force on the broker. */
void kafka_create_topic(const char *topic, int partitions);
void kafka_create_topic_with(const char *topic, int partitions, const char *name,
                             const char *value);
void kafka_delete_topic(const char *topic);
void kafka_grow_topic(const char *topic, int partitions);

/* Does what retention does, at once: removes the partition's records before `offset` (-1: all). */
void kafka_delete_records(const char *topic, int partition, int64_t offset);

#endif
