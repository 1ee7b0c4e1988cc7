/* The user's Kafka settings, from a Java or librdkafka properties file. */
#ifndef GW_LOG_KAFKA_CONFIG_H
#define GW_LOG_KAFKA_CONFIG_H

#include "base/buffer.h"

#include <librdkafka/rdkafka.h>

/* Appends each setting to `settings` as librdkafka's name and its value, both NUL-terminated.
 * No message quotes a value, which may be a secret. */
gw_status gw_kafka_config_read(const char *path, const gw_notifier *notifier, gw_buffer *settings,
                               gw_error *err);

void gw_kafka_config_add(gw_buffer *settings, const char *name, gw_text value);

/* The last value given for `name`, or NULL. */
const char *gw_kafka_config_get(const gw_buffer *settings, const char *name);

void gw_kafka_config_apply(const gw_buffer *settings, rd_kafka_conf_t *conf);

#endif
