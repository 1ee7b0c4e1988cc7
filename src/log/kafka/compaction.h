/* Tells the holes that compaction leaves in a topic from those of transactions. */
#ifndef GW_LOG_KAFKA_COMPACTION_H
#define GW_LOG_KAFKA_COMPACTION_H

#include "log/kafka/kafka.h"

/* Zero is a topic of which nothing is known. */
typedef struct {
    enum { GW_POLICY_UNASKED, GW_POLICY_WITHHELD, GW_POLICY_KEEPS, GW_POLICY_COMPACTS } policy;
    int64_t keeps_deletes_ms; /* Its delete.retention.ms; -1 if the broker will not say. */
    /* For a topic whose settings are withheld. */
    int holes_probed;
    int64_t largest_probed;
    gw_kafka_client client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
} gw_compaction;

/* Learns, if need be, whether the topic compacts, for a reader that was not given the offsets from
 * `from` to before `until`. */
gw_status gw_compaction_learn(gw_compaction *self, gw_kafka_log *log, const char *topic,
                              int partition, int64_t from, int64_t until, gw_error *err);

void gw_compaction_close(gw_compaction *self);

#endif
