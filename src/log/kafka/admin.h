/* Administrative requests about one topic. Its settings are lists as in config.h. What the
 * cluster's rules forbid is GW_ERR_INVALID. */
#ifndef GW_LOG_KAFKA_ADMIN_H
#define GW_LOG_KAFKA_ADMIN_H

#include "log/kafka/kafka.h"

enum { GW_ANY_BROKER = -1 };

/* `settings` are names and values in turn, ending in NULL; one whose value is NULL is left out. */
gw_status gw_kafka_admin_create(gw_kafka_log *log, const char *topic, int partitions,
                                const char *const *settings, gw_error *err);

gw_status gw_kafka_admin_delete(gw_kafka_log *log, const char *topic, gw_error *err);

/* Appends the settings that are in force, as `broker` knows them. */
gw_status gw_kafka_admin_describe(gw_kafka_log *log, const char *topic, int32_t broker,
                                  int64_t timeout_ms, gw_buffer *settings, gw_error *err);

/* Changes one setting, and keeps the others. `action` is for the error. */
gw_status gw_kafka_admin_alter(gw_kafka_log *log, const char *topic, const char *action,
                               const char *name, const char *value, gw_error *err);

#endif
