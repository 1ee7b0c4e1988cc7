/* What a producer asks about its topic. */
#ifndef GW_LOG_KAFKA_TOPICS_H
#define GW_LOG_KAFKA_TOPICS_H

#include "log/kafka/kafka.h"

/* Whether a partition with three replicas or more has under two in sync. */
bool gw_kafka_lacks_replicas(gw_kafka_log *log, const char *topic);

#endif
