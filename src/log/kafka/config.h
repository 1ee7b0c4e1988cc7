/* The user's Kafka settings, in Java's words or librdkafka's. They are kept as names and values in
 * turn, each NUL-terminated, under librdkafka's names where it has them. No message quotes a value,
 * which may be a secret. */
#ifndef GW_LOG_KAFKA_CONFIG_H
#define GW_LOG_KAFKA_CONFIG_H

#include "base/buffer.h"

#include <librdkafka/rdkafka.h>

/* Room for the largest feature, its id and Kafka's framing. */
enum { GW_KAFKA_MAX_RECORD = 17000000 };

#define GW_OAUTH "sasl.oauthbearer."
#define GW_OAUTH_ENDPOINT GW_OAUTH "token.endpoint.url"
/* Before the options of a JAAS entry, which count only where no setting says the same. */
#define GW_OAUTH_JAAS GW_OAUTH "jaas."

/* Appends the settings of a properties file. */
gw_status gw_kafka_config_read(const char *path, const gw_notifier *notifier, gw_buffer *settings,
                               gw_error *err);

void gw_kafka_config_add(gw_buffer *settings, const char *name, gw_text value);

/* Whether the setting's value holds `word`, in any case. */
bool gw_kafka_config_says(const gw_buffer *settings, const char *name, const char *word);

/* Whether the settings ask for a kind of token that only librdkafka can get. */
bool gw_kafka_config_has_own_grant(const gw_buffer *settings);

/* Appends `inherited`, but not the secrets for its token endpoint if `own` names another. */
void gw_kafka_config_inherit(gw_buffer *settings, const gw_buffer *inherited, gw_bytes own);

/* The last value given for `name`. NULL if there is none, or it is empty. */
const char *gw_kafka_config_get(const gw_buffer *settings, const char *name);

int64_t gw_kafka_config_number(const gw_buffer *settings, const char *name, int64_t otherwise);

typedef struct {
    char text[24];
} gw_number_text;

/* A number as the value of a setting. */
gw_number_text gw_kafka_config_text(int64_t number);

/* Sets those that librdkafka acts on. */
void gw_kafka_config_apply(const gw_buffer *settings, rd_kafka_conf_t *conf);

/* Makes the sizes and times that librdkafka holds against each other agree. */
void gw_kafka_config_reconcile(const gw_buffer *settings, rd_kafka_type_t type,
                               rd_kafka_conf_t *conf);

/* Whether `other` has them all, but for the brokers' addresses and the replicas of new topics. */
bool gw_kafka_config_is_within(const gw_buffer *settings, const gw_buffer *other);

#endif
