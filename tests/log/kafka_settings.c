#include "log/kafka/config.h"
#include "log/kafka/log_time.h"
#include "support/stores.h"

#include <stdlib.h>

static gw_buffer settings;

static gw_status read_settings(const char *contents)
{
    gw_buffer_clear(&settings);
    return gw_kafka_config_read(scratch_file("client.properties", contents), NULL, &settings,
                                &failure);
}

Test(kafka_settings, reads_a_java_file)
{
    ASSERT_OK(read_settings(
        "\xef\xbb\xbf# A comment \\\r\n"
        "bootstrap.servers = a:1,\\\r\n   b:2  \r\n\r\n"
        "max.request.size: 2000000\n"
        "buffer.memory 33554432\n"
        "key.serializer=x\nacks=0\nssl.keystore.type=pkcs12\n"
        "ssl.endpoint.identification.algorithm=\n"
        "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\n"
        "  username='password=me' password = \"p w\\\\\";d\";"));
    ASSERT_TEXT(gw_kafka_config_get(&settings, "bootstrap.servers"), "a:1,b:2");
    ASSERT_TEXT(gw_kafka_config_get(&settings, "message.max.bytes"), "2000000");
    ASSERT_TEXT(gw_kafka_config_get(&settings, "queue.buffering.max.kbytes"), "32768");
    ASSERT_TEXT(gw_kafka_config_get(&settings, "ssl.endpoint.identification.algorithm"), "none");
    ASSERT_TEXT(gw_kafka_config_get(&settings, "sasl.username"), "password=me");
    ASSERT_TEXT(gw_kafka_config_get(&settings, "sasl.password"), "p w\";d");
    cr_assert_null(gw_kafka_config_get(&settings, "acks"));
}

Test(kafka_settings, takes_escapes_and_separators_as_java_does)
{
    static const char *const cases[][2] = {
        {"sasl.password=a\\=b\\:c\\ d\\\\e\\#", "a=b:c d\\e#"},
        {"sasl.password\t\f: =a", "=a"},
        {"sasl.pass\\\n\tword a:b", "a:b"},
        {"sasl\\.password=a\\tb\\rc\\fd\\ne", "a\tb\rc\fd\ne"},
        {"sasl.password=\\u00e9\\u20AC\\uD83D\\uDE00", "é€😀"},
        {"sasl.password=\xe9\\\xe8", "éè"},
        {"sasl.password=é", "é"},
        {"! x\rsasl.password=a\\\r  #b\rclient.id=c", "a#b"},
        {"sasl.password=a\\\\\nclient.id=b", "a\\"},
        {"sasl.password=a\\\n\nclient.id=b", "a"},
        {"sasl.password=first\nsasl.password=a\\", "a"},
        {"sasl.jaas.config=m required /* password=\"no\" */ username=u\\n// password=x\\n"
         "password=\"a//b /*c\";",
         "a//b /*c"}};
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_OK(read_settings(cases[i][0]));
        ASSERT_TEXT(gw_kafka_config_get(&settings, "sasl.password"), cases[i][1]);
    }
}

Test(kafka_settings, takes_the_standard_names_of_ciphers)
{
    ASSERT_OK(read_settings("ssl.cipher.suites=TLS_AES_128_GCM_SHA256, "
                            "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"));
    ASSERT_TEXT(gw_kafka_config_get(&settings, "ssl.cipher.suites"),
                "ECDHE-RSA-AES256-GCM-SHA384:");
}

Test(kafka_settings, names_the_line_and_never_the_value)
{
    static const char *const cases[][2] = {
        {"\nsasl.pasword=hunter2", "line 2: librdkafka"},
        {"hunter2.", "line 1: librdkafka"},
        {"security.protocol=hunter2", "value for security.protocol"},
        {"sasl.jaas.config=x required password=hunter2;", "username"},
        {"sasl.jaas.config=x required password=\"hunter2;", "lacks a closing quote"},
        {"a\\\n  b\r\n\r\rsasl.password=hunter2", "line 1: librdkafka"},
        {"client.id=a\\\n  b\r\n\r\rsasl.password=hunter2\\users", "line 5: a \\u names no"},
        {"sasl.password=hunter2\\ud83d", "a \\u names no"},
        {"ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nhunter2", "line 1: expected PEM"},
        {"replication.factor=0", "from 1 to 32767"},
        {"fetch.max.bytes=hunter2", "value for fetch.max.bytes"},
        {"sasl.mechanism=AWS_MSK_IAM", "MSK's IAM authentication is not supported"},
        {"sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;", "MSK's IAM"},
        {"sasl.login.callback.handler.class=software.amazon.msk.auth.iam."
         "IAMOAuthBearerLoginCallbackHandler",
         "MSK's IAM"},
        {"sasl.login.callback.handler.class=com.example.hunter2", "cannot run Java classes"},
        {"sasl.oauthbearer.jwt.retriever.class=JwtBearerJwtRetriever", "client id and secret"},
        {"config.providers=file", "put the values themselves"}};
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        ASSERT_FAILS(read_settings(cases[i][0]), GW_ERR_INVALID, cases[i][1]);
        cr_assert_null(strstr(failure.message, "hunter2"));
    }
}

Test(kafka_settings, brokers_in_the_file_win)
{
    use_new_store(true);
    const char *file =
        scratch_file("client.properties", formatted("bootstrap.servers=%s\n", store_brokers()));
    gw_store *store = NULL;
    ASSERT_OK(
        gw_store_open(&(gw_store_options){.brokers = "", .kafka_config = file}, &store, &failure));
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(store, &(gw_type_options){.name = "t", .spec = "n:Integer"},
                                   &type, &failure));
    gw_store_close(store);
    store = open_store("elsewhere");
    open_type(store, "t");
    gw_store_close(store);
}

Test(log_time, never_falls_and_is_not_dragged_ahead)
{
    const int64_t hour = 3600000, now = 100 * hour;
    cr_assert_eq(gw_log_time_of(5 * hour, 6 * hour, -1, now), 6 * hour);
    cr_assert_eq(gw_log_time_of(now + 1000, 6 * hour, -1, now), now + 1000);
    cr_assert_eq(gw_log_time_of(now + hour, 6 * hour, -1, now), 6 * hour);
    cr_assert_eq(gw_log_time_of(now + hour, 0, -1, now), now);
    cr_assert_eq(gw_log_time_of(now + hour, 0, 7 * hour, now), 7 * hour);
    /* Read long after the wrong time has come to pass. */
    cr_assert_eq(gw_log_time_of(9 * hour, 6 * hour, 7 * hour, now), 7 * hour);
    /* A pause, and then a record from a slow clock. */
    cr_assert_eq(gw_log_time_of(9 * hour, 6 * hour, 2 * hour, now), 9 * hour);
}
