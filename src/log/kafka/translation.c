#include "log/kafka/translation.h"

#include "base/text.h"
#include "log/cluster.h"
#include "log/kafka/config.h"
#include "log/kafka/properties.h"

#include <geowake/store.h>
#include <openssl/ssl.h>
#include <stdio.h>

typedef struct {
    const char *theirs, *ours;
} renaming;

static const renaming RENAMED[] = {
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"max.request.size", "message.max.bytes"},
    {"metadata.broker.list", "bootstrap.servers"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"sasl.mechanisms", "sasl.mechanism"},
    {GW_OAUTH "client.credentials.client.id", GW_OAUTH "client.id"},
    {GW_OAUTH "client.credentials.client.secret", GW_OAUTH "client.secret"},
    {"send.buffer.bytes", "socket.send.buffer.bytes"},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
    {"ssl.keystore.key", "ssl.key.pem"},
    {"ssl.truststore.certificates", "ssl.ca.pem"},
    {"ssl.truststore.location", "ssl.ca.location"},
    {"ssl.truststore.password", "ssl.ca.password"}};

/* Those that start with `oauth.` are Strimzi's. The `ssl.` ones are for the token endpoint. */
static const renaming JAAS_OPTIONS[] = {{"username", "sasl.username"},
                                        {"password", "sasl.password"},
                                        {"keyTab", "sasl.kerberos.keytab"},
                                        {"principal", "sasl.kerberos.principal"},
                                        {"clientId", GW_OAUTH_JAAS "client.id"},
                                        {"clientSecret", GW_OAUTH_JAAS "client.secret"},
                                        {"scope", GW_OAUTH_JAAS "scope"},
                                        {"ssl.truststore.certificates", "https.ca.pem"},
                                        {"ssl.truststore.location", "https.ca.location"},
                                        {"ssl.truststore.password", "https.ca.password"},
                                        {"oauth.audience", GW_OAUTH_JAAS "audience"},
                                        {"oauth.client.id", GW_OAUTH_JAAS "client.id"},
                                        {"oauth.client.secret", GW_OAUTH_JAAS "client.secret"},
                                        {"oauth.scope", GW_OAUTH_JAAS "scope"},
                                        {"oauth.ssl.truststore.certificates", "https.ca.pem"},
                                        {"oauth.ssl.truststore.location", "https.ca.location"},
                                        {"oauth.ssl.truststore.password", "https.ca.password"},
                                        {"oauth.token.endpoint.uri", GW_OAUTH_ENDPOINT}};

static const char *const GEOWAKES[] = {
    "https.ca.location",   "https.ca.password",         "https.ca.pem",
    "replication.factor",  GW_OAUTH "client.id",        GW_OAUTH "client.secret",
    GW_OAUTH "extensions", GW_OAUTH "header.urlencode", GW_OAUTH "method",
    GW_OAUTH "scope",      GW_OAUTH_ENDPOINT,           GW_OAUTH_JAAS "*",
    "ssl.ca.password",     "ssl.keystore.location",     "ssl.keystore.password"};

/* They tune parts of Java's client, or of the programs around it, that are not here. A store's type
 * is told from its contents. */
static const char *const NEEDLESS[] = {"auto.commit.interval.ms",
                                       "auto.include.jmx.reporter",
                                       "basic.auth.*",
                                       "bearer.auth.*",
                                       "bootstrap.controllers",
                                       "client.dns.lookup",
                                       "compression.gzip.level",
                                       "compression.lz4.level",
                                       "compression.zstd.level",
                                       "default.api.timeout.ms",
                                       "exclude.internal.topics",
                                       "group.protocol",
                                       "group.remote.assignor",
                                       "internal.leave.group.on.close",
                                       "internal.throw.on.fetch.stable.offset.unsupported",
                                       "key.deserializer",
                                       "key.serializer",
                                       "max.block.ms",
                                       "max.in.flight",
                                       "max.in.flight.requests.per.connection",
                                       "max.poll.records",
                                       "metadata.max.idle.ms",
                                       "metric.reporters",
                                       "metrics.*",
                                       "partition.assignment.strategy",
                                       "partitioner.adaptive.partitioning.enable",
                                       "partitioner.availability.timeout.ms",
                                       "sasl.kerberos.ticket.*",
                                       "sasl.login.connect.timeout.ms",
                                       "sasl.login.read.timeout.ms",
                                       "sasl.login.refresh.*",
                                       "sasl.login.retry.*",
                                       "sasl.oauthbearer.assertion.algorithm",
                                       "sasl.oauthbearer.assertion.claim.*",
                                       "sasl.oauthbearer.clock.skew.seconds",
                                       "sasl.oauthbearer.expected.*",
                                       "sasl.oauthbearer.jwks.*",
                                       "sasl.oauthbearer.jwt.validator.class",

                                       "sasl.oauthbearer.scope.claim.name",
                                       "sasl.oauthbearer.sub.claim.name",
                                       "schema.registry.*",
                                       "security.providers",
                                       "share.*",
                                       "socket.connection.setup.timeout.max.ms",
                                       "ssl.keymanager.algorithm",
                                       "ssl.keystore.type",
                                       "ssl.protocol",
                                       "ssl.provider",
                                       "ssl.secure.random.implementation",
                                       "ssl.trustmanager.algorithm",
                                       "ssl.truststore.type",
                                       "transaction.*",
                                       "value.deserializer",
                                       "value.serializer"};

/* Java has them all, and librdkafka only in its later versions. */
static const char *const IF_KNOWN[] = {"connections.max.idle.ms", "enable.metrics.push",
                                       "metadata.recovery.*", "retry.backoff.max.ms",
                                       "socket.connection.setup.timeout.ms"};

/* A setting, and the words of which its value must hold one, unless it is empty. */
typedef struct {
    const char *name, *words[3];
} demand;

/* Geowake must decide these itself to keep its promises. */
static const demand DECIDED[] = {{"acks", {"all", "-1"}},
                                 {"allow.auto.create.topics", {"false"}},
                                 {"auto.commit.enable", {"false"}},
                                 {"auto.offset.reset", {0}},
                                 {"delivery.report.only.error", {"false"}},
                                 {"enable.auto.commit", {"false"}},
                                 {"enable.idempotence", {"true"}},
                                 {"enable.partition.eof", {"true"}},
                                 {"group.id", {0}},
                                 {"interceptor.classes", {0}},
                                 {"isolation.level", {"read_committed"}},
                                 {"message.send.max.retries", {"2147483647"}},
                                 {"partitioner", {"murmur2"}},
                                 {"partitioner.class", {"internals.DefaultPartitioner"}},
                                 {"partitioner.ignore.keys", {"false"}},
                                 {"queue.buffering.backpressure.threshold", {0}},
                                 {"queuing.strategy", {"fifo"}},
                                 {"request.required.acks", {"all", "-1"}},
                                 {"retries", {"2147483647"}},
                                 {"ssl.enabled.protocols", {"TLSv1.2"}},
                                 {"transactional.id", {0}}};

#define JAVA_CODE "Geowake cannot run Java classes"
#define OTHER_GRANT "a token is fetched with a client id and secret, or read from a file"

/* Without what these ask for, a login would fail for no clear reason. */
static const struct {
    demand demand;
    const char *why_not;
} LIMITED[] = {
    {{"config.providers", {0}}, JAVA_CODE ", so put the values themselves in the settings"},
    {{"sasl.client.callback.handler.class", {"org.apache.kafka."}}, JAVA_CODE},
    {{"sasl.login.callback.handler.class",
      {"OAuthBearerLoginCallbackHandler", "JaasClientOauthLoginCallbackHandler"}},
     JAVA_CODE "; " OTHER_GRANT},
    {{"sasl.login.class", {"org.apache.kafka."}}, JAVA_CODE},
    {{GW_OAUTH "assertion.*", {0}}, OTHER_GRANT},
    {{GW_OAUTH "grant.type", {"client_credentials"}}, OTHER_GRANT},
    {{GW_OAUTH "jwt.retriever.class",
      {"DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever"}},
     OTHER_GRANT},
    {{GW_OAUTH "metadata.authentication.type", {"none"}}, OTHER_GRANT},
    {{"ssl.engine.factory.class", {"DefaultSslEngineFactory"}}, JAVA_CODE}};

typedef struct {
    const char *name;
    int64_t least, most;
} range;

/* librdkafka's ranges, where Java's are wider. Java's -1 and librdkafka's 0 both mean "unset". */
static const range RANGES[] = {{"batch.size", 1, INT32_MAX},
                               {"connections.max.idle.ms", 0, INT32_MAX},
                               {"fetch.max.bytes", 1000, 2000000000},
                               {"fetch.min.bytes", 1, 100000000},
                               {"fetch.wait.max.ms", 0, 300000},
                               {"linger.ms", 0, 900000},
                               {"max.partition.fetch.bytes", 1, 1000000000},
                               {"max.poll.interval.ms", 1, 86400000},
                               {"message.max.bytes", 1000, 1000000000},
                               {"metadata.max.age.ms", 1000, 86400000},
                               {"reconnect.backoff.max.ms", 0, 3600000},
                               {"reconnect.backoff.ms", 0, 3600000},
                               {"request.timeout.ms", 1, 900000},
                               {"retry.backoff.max.ms", 1, 300000},
                               {"retry.backoff.ms", 1, 300000},
                               {"socket.connection.setup.timeout.ms", 1000, INT32_MAX},
                               {"socket.receive.buffer.bytes", 0, 100000000},
                               {"socket.send.buffer.bytes", 0, 100000000}};

bool gw_kafka_name_matches(const char *name, const char *pattern)
{
    const size_t size = strcspn(pattern, "*");
    return strncmp(name, pattern, size) == 0 && (pattern[size] || !name[size]);
}

static bool is_among(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (gw_kafka_name_matches(name, patterns[i])) return true;
    return false;
}

bool gw_kafka_setting_is_geowakes(const char *name)
{
    return is_among(name, GEOWAKES, GW_COUNT_OF(GEOWAKES));
}

static const char *renamed(const char *name, const renaming *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, table[i].theirs) == 0) return table[i].ours;
    return NULL;
}

static bool meets(const demand *wanted, const char *value)
{
    for (size_t i = 0; i < GW_COUNT_OF(wanted->words) && wanted->words[i]; i++)
        if (strcasestr(value, wanted->words[i])) return true;
    return !*value;
}

static const demand *decided(const char *name)
{
    for (size_t i = 0; i < GW_COUNT_OF(DECIDED); i++)
        if (strcmp(name, DECIDED[i].name) == 0) return &DECIDED[i];
    return NULL;
}

static gw_status add_checked(gw_buffer *settings, const char *name, const char *value,
                             gw_error *err)
{
    rd_kafka_conf_t *trial = rd_kafka_conf_new();
    char reason[512];
    const rd_kafka_conf_res_t result =
        gw_kafka_setting_is_geowakes(name)
            ? RD_KAFKA_CONF_OK
            : rd_kafka_conf_set(trial, name, value, reason, sizeof reason);
    rd_kafka_conf_destroy(trial);
    if (result == RD_KAFKA_CONF_UNKNOWN && is_among(name, IF_KNOWN, GW_COUNT_OF(IF_KNOWN)))
        return GW_OK;
    /* A line that is no setting may be a stray secret, so only a likely name is quoted. */
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return gw_fail(err, GW_ERR_INVALID, "librdkafka %s has no setting %s",
                       rd_kafka_version_str(), strchr(name, '.') && *value ? name : "of that name");
    if (result != RD_KAFKA_CONF_OK)
        return gw_fail(err, GW_ERR_INVALID, "librdkafka does not take that value for %s", name);
    gw_kafka_config_add(settings, name, gw_text_of(value));
    return GW_OK;
}

static const range *range_of(const char *name)
{
    for (size_t i = 0; i < GW_COUNT_OF(RANGES); i++)
        if (strcmp(name, RANGES[i].name) == 0) return &RANGES[i];
    return NULL;
}

static int64_t kept_within(const range *allowed, int64_t number)
{
    if (number >= -1 && number < allowed->least) return allowed->least;
    return number > allowed->most ? allowed->most : number;
}

static gw_status add_number(gw_buffer *settings, const char *name, int64_t number, gw_error *err)
{
    return add_checked(settings, name, gw_kafka_config_text(number).text, err);
}

static gw_status add_and_free(gw_buffer *settings, const char *name, gw_buffer *value,
                              gw_error *err)
{
    const char *text = gw_buffer_string(value);
    gw_status status = gw_buffer_status(value, err);
    if (text && *text) status = add_checked(settings, name, text, err);
    gw_buffer_free(value);
    return status;
}

/* Java takes PEM on one line, as continued lines leave it. OpenSSL needs the line ends. */
static gw_status add_pem(gw_buffer *settings, const char *name, const char *value, gw_error *err)
{
    enum { DASHES = 5, LINE_SIZE = 64 };
    /* The headers of an old encrypted key have theirs, or are past saving. */
    if (strstr(value, "Proc-Type:")) return add_checked(settings, name, value, err);
    gw_buffer pem = {0};
    for (const char *at = value, *body, *end, *after;
         (at = strstr(at, "-----BEGIN ")) && (body = strstr(at + DASHES, "-----")) &&
         (end = strstr(body + DASHES, "-----END ")) && (after = strstr(end + DASHES, "-----"));
         at = after + DASHES) {
        gw_buffer_add(&pem, at, (size_t)(body + DASHES - at));
        size_t count = 0;
        for (const char *c = body + DASHES; c < end; c++) {
            if (gw_is_space(*c)) continue;
            if (count++ % LINE_SIZE == 0) gw_buffer_add_char(&pem, '\n');
            gw_buffer_add_char(&pem, *c);
        }
        gw_buffer_printf(&pem, "\n%.*s\n", (int)(after + DASHES - end), end);
    }
    if (pem.size || pem.failed || !*value) return add_and_free(settings, name, &pem, err);
    return gw_fail(err, GW_ERR_INVALID,
                   "expected PEM, from -----BEGIN to -----END; in a file, each of its lines but "
                   "the last ends in a backslash");
}

/* Java has the standard's names. Those of TLS 1.3, without a WITH, librdkafka cannot choose. */
static gw_status add_ciphers(gw_buffer *settings, const char *name, const char *value,
                             gw_error *err)
{
    if (strncmp(value, "TLS_", 4) != 0) return add_checked(settings, name, value, err);
    gw_buffer ciphers = {0};
    for (const char *at = value; *(at += strspn(at, ",: ")); at += strcspn(at, ",: ")) {
        char standard[80];
        snprintf(standard, sizeof standard, "%.*s", (int)strcspn(at, ",: "), at);
        if (strstr(standard, "_WITH_"))
            gw_buffer_printf(&ciphers, "%s:", OPENSSL_cipher_name(standard));
    }
    return add_and_free(settings, name, &ciphers, err);
}

static gw_status add_translated(gw_buffer *settings, const char *name, const char *value,
                                gw_error *err)
{
    int64_t number = 0;
    const bool is_number = gw_integer_parse(gw_text_of(value), &number);
    if (strcmp(name, "replication.factor") == 0 && number != -1 &&
        (number < 1 || number > GW_MAX_REPLICATION_FACTOR))
        return gw_fail(err, GW_ERR_INVALID, "the replication factor must be from 1 to %d",
                       GW_MAX_REPLICATION_FACTOR);
    if (is_number && strcmp(name, "buffer.memory") == 0)
        return add_number(settings, "queue.buffering.max.kbytes", number < 1024 ? 1 : number / 1024,
                          err);
    const range *allowed = is_number ? range_of(name) : NULL;
    if (allowed) return add_number(settings, name, kept_within(allowed, number), err);
    if (strcmp(name, "ssl.cipher.suites") == 0) return add_ciphers(settings, name, value, err);
    const char *ending = strrchr(name, '.');
    if (ending && strcmp(ending, ".pem") == 0) return add_pem(settings, name, value, err);
    /* Java names only the program. librdkafka wants a whole command, and has one. */
    if (strcmp(name, "sasl.kerberos.kinit.cmd") == 0 &&
        gw_text_is(gw_text_of(value), "/usr/bin/kinit"))
        return GW_OK;
    if (strcmp(name, "ssl.endpoint.identification.algorithm") == 0 && !*value) value = "none";
    return add_checked(settings, name, value, err);
}

typedef struct {
    gw_buffer *settings, extensions;
    bool has_username, has_password;
} jaas_entry;

/* Like Java's modules, it passes over the options that it does not know. */
static gw_status add_jaas_option(const char *name, const char *value, void *ctx, gw_error *err)
{
    jaas_entry *entry = ctx;
    entry->has_username |= strcmp(name, "username") == 0;
    entry->has_password |= strcmp(name, "password") == 0;
    const char *extension = gw_kafka_name_matches(name, "extension_*") ? strchr(name, '_')
                            : gw_kafka_name_matches(name, "oauth.sasl.extension.*")
                                ? strrchr(name, '.')
                                : NULL;
    if (extension) gw_oauth_extension_add(&entry->extensions, extension + 1, value);
    const char *ours = renamed(name, JAAS_OPTIONS, GW_COUNT_OF(JAAS_OPTIONS));
    return ours ? add_translated(entry->settings, ours, value, err) : GW_OK;
}

void gw_oauth_extension_add(gw_buffer *extensions, const char *name, const char *value)
{
    gw_buffer_printf(extensions, "%s%s=", extensions->size ? "," : "", name);
    for (const char *c = value; *c; c++) {
        if (*c == ',' || *c == '\\') gw_buffer_add_char(extensions, '\\');
        gw_buffer_add_char(extensions, *c);
    }
}

static gw_status add_jaas(gw_buffer *settings, const char *value, gw_error *err)
{
    jaas_entry entry = {.settings = settings};
    gw_status status = gw_jaas_read(value, add_jaas_option, &entry, err);
    const bool needs_user =
        *value && !strstr(value, "OAuthBearerLoginModule") && !strstr(value, "Krb5LoginModule");
    if (status == GW_OK && needs_user && !(entry.has_username && entry.has_password))
        status = gw_fail(err, GW_ERR_INVALID, "sasl.jaas.config needs a username and a password");
    if (status == GW_OK)
        return add_and_free(settings, GW_OAUTH_JAAS "extensions", &entry.extensions, err);
    gw_buffer_free(&entry.extensions);
    return status;
}

static bool asks_for_msk_iam(const char *name, const char *value)
{
    return gw_kafka_name_matches(name, "sasl.*") && (gw_text_is(gw_text_of(value), "AWS_MSK_IAM") ||
                                                     strstr(value, "software.amazon.msk.auth.iam"));
}

gw_status gw_cluster_setting_add(gw_buffer *settings, const char *name, const char *value,
                                 gw_error *err)
{
    if (asks_for_msk_iam(name, value))
        return gw_fail(err, GW_ERR_INVALID,
                       "Amazon MSK's IAM authentication is not supported: use SCRAM or a client "
                       "certificate");
    /* Later versions of librdkafka have grants of their own. */
    const char *ours = renamed(name, RENAMED, GW_COUNT_OF(RENAMED));
    if (!ours && gw_kafka_name_matches(name, GW_OAUTH "*") &&
        add_checked(settings, name, value, NULL) == GW_OK)
        return GW_OK;
    if (is_among(name, NEEDLESS, GW_COUNT_OF(NEEDLESS))) return GW_OK;
    const demand *own = decided(name);
    if (own && meets(own, value)) return GW_OK;
    if (own) return gw_fail(err, GW_ERR_INVALID, "this does not apply to Geowake");
    for (size_t i = 0; i < GW_COUNT_OF(LIMITED); i++) {
        if (!gw_kafka_name_matches(name, LIMITED[i].demand.name)) continue;
        if (meets(&LIMITED[i].demand, value)) return GW_OK;
        return gw_fail(err, GW_ERR_INVALID, "%s is not supported: %s", name, LIMITED[i].why_not);
    }
    if (strcmp(name, "sasl.jaas.config") == 0) return add_jaas(settings, value, err);
    return add_translated(settings, ours ? ours : name, value, err);
}

typedef struct {
    gw_buffer *settings;
    const gw_notifier *notifier;
} file_reader;

/* A file is shared with other programs, so what is meant for them is no error. */
static gw_status add_property(const char *name, const char *value, void *ctx, gw_error *err)
{
    const file_reader *reader = ctx;
    const demand *own = decided(name);
    if (!own || meets(own, value))
        return gw_cluster_setting_add(reader->settings, name, value, err);
    gw_notify(reader->notifier, "the Kafka setting %s does not apply to Geowake, and is ignored",
              name);
    return GW_OK;
}

gw_status gw_kafka_config_read(const char *path, const gw_notifier *notifier, gw_buffer *settings,
                               gw_error *err)
{
    return gw_properties_read(path, add_property, &(file_reader){settings, notifier}, err);
}
