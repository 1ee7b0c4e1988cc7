#include "log/kafka/kafka.h"
#include "log/kafka/tls.h"

#include <stdio.h>
#include <unistd.h>

enum { FIRST_WITH_WORKING_SCRAM = 0x020601ff, RECONNECT_MS = 3000 };

/* What librdkafka's and OpenSSL's words mean to a user, to go before them. */
static const char *explain(const gw_kafka_log *log, const char *reason)
{
    if (strstr(reason, "SCRAM") && strstr(reason, "invalid credentials") &&
        rd_kafka_version() < FIRST_WITH_WORKING_SCRAM)
        return "this librdkafka is too old for the SCRAM of Kafka 4, which refuses it even with "
               "the "
               "right password; use 2.6.1 or later: ";
    if (strstr(reason, "SASL authentication error"))
        return log->oauth ? "the broker refused the token: "
                          : "the broker refused the user name or password: ";
    if (strstr(reason, "certificate verify failed"))
        return "the broker's certificate is not trusted, has expired, or is for another host: ";
    if (strstr(reason, "ssl.key.pem failed") || strstr(reason, "ssl.key.location failed"))
        return "cannot open the client certificate's key; is its password right? ";
    if (strstr(reason, "alert") && (strstr(reason, "certificate") || strstr(reason, "unknown ca")))
        return "the broker wants a client certificate that it trusts: ";
    return "";
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle;
    gw_kafka_client *client = opaque;
    pthread_mutex_lock(&client->mutex);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        client->all_down = true;
    else
        snprintf(client->trouble, sizeof client->trouble, "%s%s", explain(client->log, reason),
                 reason);
    client->refused |= code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
    pthread_mutex_unlock(&client->mutex);
}

/* A library does not write to standard error; what matters arrives as an error. */
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *line)
{
    const gw_kafka_client *client = rd_kafka_opaque(handle);
    const bool skips_records = level <= 4 && strcmp(facility, "OFFSET") == 0;
    if (level == 7 || skips_records)
        gw_notify(client->log->notifier, "librdkafka %s: %s", facility, line);
}

/* A setting that this librdkafka lacks is left out. */
static void set_all(rd_kafka_conf_t *conf, const char *const *settings)
{
    char reason[512];
    for (; settings && *settings; settings += 2)
        rd_kafka_conf_set(conf, settings[0], settings[1], reason, sizeof reason);
}

gw_status gw_kafka_client_open(gw_kafka_client *client, gw_kafka_log *log, rd_kafka_type_t type,
                               rd_kafka_conf_t *conf, const char *const *defaults,
                               const char *const *fixed, gw_error *err)
{
    static const char *const common[] = {"client.id",
                                         "geowake",
                                         "socket.nagle.disable",
                                         "true",
                                         "reconnect.backoff.max.ms",
                                         "1000",
                                         "allow.auto.create.topics",
                                         "false",
                                         NULL};
    *client = (gw_kafka_client){.log = log};
    pthread_mutex_init(&client->mutex, NULL);
    const gw_number_text largest = gw_kafka_config_text(GW_KAFKA_MAX_RECORD);
    set_all(conf, common);
    set_all(conf, (const char *const[]){"message.max.bytes", largest.text, NULL});
    set_all(conf, defaults);
    gw_kafka_config_apply(&log->settings, conf);
    set_all(conf, fixed);
    gw_kafka_config_reconcile(&log->settings, type, conf);
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_log_cb(conf, on_log);

    char reason[512];
    int chain_file;
    gw_status status = gw_kafka_tls_apply(&log->settings, conf, &chain_file, err);
    if (status == GW_OK && !(client->handle = rd_kafka_new(type, conf, reason, sizeof reason)))
        status = rd_kafka_last_error() == RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE
                     ? gw_fail(err, GW_ERR_NOMEM, "Kafka: %s", reason)
                     : gw_fail(err, GW_ERR_INVALID, "Kafka settings: %s%s", explain(log, reason),
                               reason);
    if (chain_file >= 0) close(chain_file);
    if (status == GW_OK)
        status = gw_oauth_join(log->oauth, client->handle, err);
    else
        rd_kafka_conf_destroy(conf);
    if (status != GW_OK) gw_kafka_client_close(client);
    return status;
}

void gw_kafka_client_close(gw_kafka_client *client)
{
    if (!client->handle) return;
    gw_oauth_leave(client->log->oauth, client->handle);
    rd_kafka_destroy(client->handle);
    client->handle = NULL;
}

static bool reconnects(gw_kafka_client *client)
{
    const struct rd_kafka_metadata *metadata = NULL;
    if (gw_oauth_check(client->log->oauth, NULL) != GW_OK ||
        rd_kafka_metadata(client->handle, 0, NULL, &metadata, RECONNECT_MS))
        return false;
    rd_kafka_metadata_destroy(metadata);
    return true;
}

/* A broker hangs up on a client whose token has expired, and takes it back with the next. */
bool gw_kafka_client_lost_contact(gw_kafka_client *client)
{
    rd_kafka_poll(client->handle, 0);
    pthread_mutex_lock(&client->mutex);
    const bool lost = client->all_down || client->refused;
    const bool may_be_expiry =
        client->log->oauth && !client->refused && strstr(client->trouble, "in state UP");
    client->all_down = client->refused = false;
    pthread_mutex_unlock(&client->mutex);
    return lost && !(may_be_expiry && reconnects(client));
}

gw_status gw_kafka_fail(gw_kafka_client *client, const char *action, const char *topic,
                        rd_kafka_resp_err_t code, const char *detail, gw_error *err)
{
    const gw_status status = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
                                     code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
                                     code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION
                                 ? GW_ERR_NOT_FOUND
                             : code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ? GW_ERR_EXISTS
                                                                              : GW_ERR_UNAVAILABLE;
    /* The client's own codes, which are negative, say only that time ran out. */
    const bool is_local = status == GW_ERR_UNAVAILABLE && code < RD_KAFKA_RESP_ERR_UNKNOWN;
    gw_error no_token;
    if (is_local && gw_oauth_check(client->log->oauth, &no_token) != GW_OK)
        detail = no_token.message;
    pthread_mutex_lock(&client->mutex);
    if (!detail) detail = is_local && client->trouble[0] ? client->trouble : rd_kafka_err2str(code);
    gw_error_set(err, status, "Kafka at %s: cannot %s%s%s: %s", client->log->brokers, action,
                 topic ? " " : "", topic ? topic : "", detail);
    pthread_mutex_unlock(&client->mutex);
    return status;
}
