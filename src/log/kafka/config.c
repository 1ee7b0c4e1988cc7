#include "log/kafka/config.h"

#include "base/text.h"
#include "log/kafka/translation.h"

#include <inttypes.h>
#include <stdio.h>

void gw_kafka_config_add(gw_buffer *settings, const char *name, gw_text value)
{
    gw_buffer_add(settings, name, strlen(name) + 1);
    gw_buffer_add(settings, value.data, strnlen(value.data, value.size));
    gw_buffer_add_char(settings, 0);
}

static bool next_setting(const gw_buffer *settings, size_t *at, const char **name,
                         const char **value)
{
    if (*at >= settings->size || settings->failed) return false;
    *name = (const char *)settings->data + *at;
    *value = *name + strlen(*name) + 1;
    *at += (size_t)(*value - *name) + strlen(*value) + 1;
    return true;
}

const char *gw_kafka_config_get(const gw_buffer *settings, const char *name)
{
    const char *found = NULL, *each, *value;
    for (size_t at = 0; next_setting(settings, &at, &each, &value);)
        if (strcmp(each, name) == 0) found = *value ? value : NULL;
    return found;
}

int64_t gw_kafka_config_number(const gw_buffer *settings, const char *name, int64_t otherwise)
{
    const char *value = gw_kafka_config_get(settings, name);
    int64_t number;
    return value && gw_integer_parse(gw_text_of(value), &number) ? number : otherwise;
}

gw_number_text gw_kafka_config_text(int64_t number)
{
    gw_number_text made;
    snprintf(made.text, sizeof made.text, "%" PRId64, number);
    return made;
}

bool gw_kafka_config_says(const gw_buffer *settings, const char *name, const char *word)
{
    const char *value = gw_kafka_config_get(settings, name);
    return value && strcasestr(value, word);
}

bool gw_kafka_config_has_own_grant(const gw_buffer *settings)
{
    static const char identity[] = GW_OAUTH "metadata.authentication.type";
    return gw_kafka_config_says(settings, "enable.sasl.oauthbearer.unsecure.jwt", "true") ||
           gw_kafka_config_says(settings, GW_OAUTH "grant.type", "jwt-bearer") ||
           (gw_kafka_config_get(settings, identity) &&
            !gw_kafka_config_says(settings, identity, "none"));
}

void gw_kafka_config_inherit(gw_buffer *settings, const gw_buffer *inherited, gw_bytes own)
{
    const gw_buffer later = {.data = (uint8_t *)own.data, .size = own.size};
    const bool has_endpoint = gw_kafka_config_get(&later, GW_OAUTH_ENDPOINT) != NULL;
    const char *name, *value;
    for (size_t at = 0; next_setting(inherited, &at, &name, &value);)
        if (!has_endpoint || !gw_kafka_name_matches(name, GW_OAUTH "*"))
            gw_kafka_config_add(settings, name, gw_text_of(value));
}

bool gw_kafka_config_is_within(const gw_buffer *settings, const gw_buffer *other)
{
    const char *name, *value;
    for (size_t at = 0; next_setting(settings, &at, &name, &value);) {
        const char *own = gw_kafka_config_get(settings, name);
        const char *others = gw_kafka_config_get(other, name);
        if (strcmp(name, "bootstrap.servers") != 0 && strcmp(name, "replication.factor") != 0 &&
            strcmp(own ? own : "", others ? others : "") != 0)
            return false;
    }
    return true;
}

void gw_kafka_config_apply(const gw_buffer *settings, rd_kafka_conf_t *conf)
{
    const char *name, *value;
    char reason[512];
    const bool has_own_grant = gw_kafka_config_has_own_grant(settings);
    for (size_t at = 0; next_setting(settings, &at, &name, &value);)
        if (!gw_kafka_setting_is_geowakes(name) ||
            (has_own_grant && !gw_kafka_name_matches(name, "ssl.*")))
            rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
}

static int64_t number_of(const rd_kafka_conf_t *conf, const char *name)
{
    char text[32] = "";
    int64_t number = 0;
    rd_kafka_conf_get(conf, name, text, &(size_t){sizeof text});
    gw_integer_parse((gw_text){text, strcspn(text, ".")}, &number);
    return number;
}

static void keep_within(rd_kafka_conf_t *conf, const char *name, int64_t least, int64_t most)
{
    const int64_t number = number_of(conf, name);
    if (number >= least && number <= most) return;
    const int64_t kept = number < least && least < most ? least : most;
    char reason[512];
    rd_kafka_conf_set(conf, name, gw_kafka_config_text(kept).text, reason, sizeof reason);
}

static void at_least(rd_kafka_conf_t *conf, const char *name, int64_t least)
{
    keep_within(conf, name, least, INT32_MAX);
}

static void at_most(rd_kafka_conf_t *conf, const char *name, int64_t most)
{
    keep_within(conf, name, INT32_MIN, most);
}

void gw_kafka_config_reconcile(const gw_buffer *settings, rd_kafka_type_t type,
                               rd_kafka_conf_t *conf)
{
    at_least(conf, "reconnect.backoff.max.ms", number_of(conf, "reconnect.backoff.ms"));
    at_least(conf, "retry.backoff.max.ms", number_of(conf, "retry.backoff.ms"));
    /* Java asks again at that age; librdkafka only forgets. */
    at_most(conf, "topic.metadata.refresh.interval.ms", number_of(conf, "metadata.max.age.ms"));
    if (type == RD_KAFKA_PRODUCER) {
        at_least(conf, "queue.buffering.max.kbytes",
                 number_of(conf, "message.max.bytes") / 1024 + 1);
        const int64_t timeout_ms = number_of(conf, "message.timeout.ms");
        if (timeout_ms) at_most(conf, "linger.ms", timeout_ms / 2);
        return;
    }
    /* However little a fetch asks for, the broker gives at least one whole batch. */
    const int64_t fetch_size = number_of(conf, "fetch.max.bytes");
    at_most(conf, "message.max.bytes", fetch_size);
    at_least(conf, "receive.message.max.bytes", fetch_size + GW_KAFKA_MAX_RECORD);
    if (!gw_kafka_config_get(settings, "session.timeout.ms"))
        at_least(conf, "session.timeout.ms", 3 * number_of(conf, "heartbeat.interval.ms"));
    at_least(conf, "max.poll.interval.ms", number_of(conf, "session.timeout.ms"));
}
