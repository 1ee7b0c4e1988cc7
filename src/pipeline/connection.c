#include "pipeline/connection.h"

#include "base/text.h"
#include "pipeline/engine.h"
#include "store/store.h"

enum { LONGEST_TOPIC = 249 };

static const char *read_topic(gw_config config)
{
    const char *topic = gw_config_string(config, "");
    bool is_legal = strlen(topic) <= LONGEST_TOPIC;
    for (const char *c = topic; *c; c++)
        is_legal &= gw_is_letter(*c) || gw_is_digit(*c) || strchr("._-", *c);
    if (!is_legal)
        gw_config_fail(config, "a topic's name has 1 to %d letters, digits, `.`, `_` or `-`",
                       LONGEST_TOPIC);
    return topic;
}

/* Moves the bytes to the definition's memory, with a NUL after them. */
static gw_bytes keep(gw_config config, gw_buffer *buffer)
{
    if (buffer->failed) (void)gw_fail_memory(&config.definition->error);
    uint8_t *copy = buffer->size ? gw_config_alloc(config, buffer->size + 1) : NULL;
    const gw_bytes kept = {copy ? memcpy(copy, buffer->data, buffer->size) : NULL,
                           copy ? buffer->size : 0};
    gw_buffer_free(buffer);
    return kept;
}

static const char *read_brokers(gw_config list)
{
    gw_buffer brokers = {0};
    const bool is_object = list.json && list.json->kind == GW_JSON_OBJECT;
    for (gw_config each = gw_config_first(list); each.json && !is_object;
         each = gw_config_next(each)) {
        const gw_text text = gw_text_trim(gw_text_of(gw_config_string(each, "")));
        if (text.size)
            gw_buffer_printf(&brokers, "%s%.*s", brokers.size ? "," : "", (int)text.size,
                             text.data);
    }
    if (list.json && !brokers.size) gw_config_fail(list, "expected HOST:PORT, or a list of them");
    return (const char *)keep(list, &brokers).data;
}

static void set(gw_buffer *settings, gw_config config, const char *name, const char *value)
{
    gw_error cause;
    if (value && gw_config_ok(config) &&
        gw_cluster_setting_add(settings, name, value, &cause) != GW_OK)
        gw_config_refuse(config, &cause);
}

static void set_secret(gw_buffer *settings, gw_config config, const char *name)
{
    if (config.json) set(settings, config, name, gw_config_secret(config));
}

static void read_extensions(gw_config object, gw_buffer *settings)
{
    if (!object.json) return;
    if (object.json->kind != GW_JSON_OBJECT)
        gw_config_fail(object, "expected an object of names and values");
    gw_buffer list = {0};
    for (gw_config each = gw_config_first(object); each.json && gw_config_ok(object);
         each = gw_config_next(each)) {
        const char *value = gw_config_secret(each);
        if (value) gw_oauth_extension_add(&list, each.key, value);
    }
    set(settings, object, "sasl.oauthbearer.extensions", (const char *)keep(object, &list).data);
}

static void read_oauth(gw_config oauth, gw_buffer *settings)
{
    gw_config_allow(oauth, "token_endpoint client_id client_secret scope extensions trust");
    set(settings, oauth, "sasl.mechanism", "OAUTHBEARER");
    set_secret(settings, gw_config_need(oauth, "token_endpoint"),
               "sasl.oauthbearer.token.endpoint.url");
    set_secret(settings, gw_config_get(oauth, "client_id"), "sasl.oauthbearer.client.id");
    set_secret(settings, gw_config_get(oauth, "client_secret"), "sasl.oauthbearer.client.secret");
    set_secret(settings, gw_config_get(oauth, "scope"), "sasl.oauthbearer.scope");
    read_extensions(gw_config_get(oauth, "extensions"), settings);
    const gw_config trust = gw_config_get(oauth, "trust");
    set(settings, trust, "https.ca.location", gw_config_readable_file(trust));
}

/* There is always TLS, so that no password or token travels in the clear. */
static void read_security(gw_config security, gw_buffer *settings)
{
    static const char *const MECHANISMS[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"};
    if (!security.json) return;
    gw_config_allow(security,
                    "username password mechanism oauth trust certificate certificate_password");
    const gw_config mechanism = gw_config_get(security, "mechanism");
    const gw_config oauth = gw_config_get(security, "oauth");
    const bool has_user = mechanism.json || gw_config_get(security, "username").json ||
                          gw_config_get(security, "password").json;
    set(settings, security, "security.protocol", has_user || oauth.json ? "SASL_SSL" : "SSL");
    set(settings, security, "ssl.endpoint.identification.algorithm", "https");
    if (has_user && oauth.json)
        gw_config_fail(oauth, "takes the place of username, password and mechanism");
    if (oauth.json) read_oauth(oauth, settings);
    if (has_user) {
        set(settings, mechanism, "sasl.mechanism",
            MECHANISMS[gw_config_choice(mechanism, "PLAIN|SCRAM-SHA-256|SCRAM-SHA-512", 0)]);
        set_secret(settings, gw_config_need(security, "username"), "sasl.username");
        set_secret(settings, gw_config_need(security, "password"), "sasl.password");
    }
    const gw_config trust = gw_config_get(security, "trust");
    set(settings, trust, "ssl.ca.location", gw_config_readable_file(trust));
    const gw_config unlock = gw_config_get(security, "certificate_password");
    if (!unlock.json && !gw_config_get(security, "certificate").json) return;
    const gw_config certificate = gw_config_need(security, "certificate");
    set(settings, certificate, "ssl.keystore.location", gw_config_readable_file(certificate));
    set(settings, unlock, "ssl.keystore.password", unlock.json ? gw_config_secret(unlock) : "");
}

static void read_settings(gw_config object, gw_buffer *settings)
{
    if (object.json && object.json->kind != GW_JSON_OBJECT)
        gw_config_fail(object, "expected an object of Kafka settings");
    for (gw_config each = gw_config_first(object); each.json && gw_config_ok(object);
         each = gw_config_next(each)) {
        if (strcmp(each.key, "bootstrap.servers") == 0 ||
            strcmp(each.key, "metadata.broker.list") == 0)
            gw_config_fail(each, "give it as brokers, beside kafka");
        const gw_json_kind kind = each.json->kind;
        set(settings, each, each.key,
            kind == GW_JSON_NUMBER  ? each.json->text.data
            : kind == GW_JSON_TRUE  ? "true"
            : kind == GW_JSON_FALSE ? "false"
                                    : gw_config_secret(each));
    }
}

gw_connection gw_connection_read(gw_config config, const char *name)
{
    gw_connection connection = {.topic = read_topic(gw_config_need(config, name))};
    connection.brokers = read_brokers(gw_config_get(config, "brokers"));
    connection.kafka_config = gw_config_readable_file(gw_config_get(config, "kafka_config"));
    gw_buffer settings = {0};
    read_security(gw_config_get(config, "security"), &settings);
    read_settings(gw_config_get(config, "kafka"), &settings);
    connection.settings = keep(config, &settings);
    return connection;
}

gw_status gw_connection_open(gw_connection *connection, gw_pipeline *pipeline, gw_error *err)
{
    gw_store *store = pipeline->store;
    if (!connection->brokers && !connection->kafka_config && !store->log->is_remote)
        return gw_fail(err, GW_ERR_INVALID, "the topic %s needs Kafka, and no brokers were given",
                       connection->topic);
    const gw_log_options options = {.brokers = connection->brokers,
                                    .kafka_config = connection->kafka_config,
                                    .timeout_ms = store->log->timeout_ms,
                                    .notifier = &store->notifier};
    return gw_cluster_open(store->log, &options, connection->settings, &connection->cluster, err);
}

void gw_connection_close(gw_connection *connection)
{
    if (connection->cluster) connection->cluster->close(connection->cluster);
}
