#include "log/kafka/tls.h"

#include "base/files.h"
#include "log/kafka/keystore.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void set(rd_kafka_conf_t *conf, const char *name, const char *value)
{
    char reason[512];
    rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
}

/* librdkafka takes only PEM, as a file or a folder. */
static gw_status apply_trust(const gw_buffer *settings, rd_kafka_conf_t *conf, gw_error *err)
{
    const char *path = gw_kafka_config_get(settings, "ssl.ca.location");
    const char *more = gw_kafka_config_get(settings, "ssl.ca.pem");
    set(conf, "ssl.ca.location", path); /* It would take an empty name for a file's. */
    struct stat info;
    if (!path || strcmp(path, "probe") == 0 || (stat(path, &info) == 0 && S_ISDIR(info.st_mode)))
        return GW_OK;
    gw_keystore store = {0};
    gw_status status =
        gw_truststore_read(path, gw_kafka_config_get(settings, "ssl.ca.password"), &store, err);
    if (status == GW_OK && store.certificates.size) {
        gw_buffer_add_string(&store.certificates, more ? more : "");
        set(conf, "ssl.ca.location", NULL);
        set(conf, "ssl.ca.pem", gw_buffer_string(&store.certificates));
        status = gw_buffer_status(&store.certificates, err);
    }
    gw_keystore_free(&store);
    if (status != GW_OK) gw_error_prefix(err, "the trust store");
    return status;
}

/* Before 2.8, librdkafka sends the intermediate certificates only of a PEM file. */
static gw_status apply_chain(gw_text chain, rd_kafka_conf_t *conf, int *file, gw_error *err)
{
    *file = memfd_create("certificates", MFD_CLOEXEC);
    if (*file < 0 || write(*file, chain.data, chain.size) != (ssize_t)chain.size)
        return gw_fail_errno(err, "hold", "the client certificate");
    set(conf, "ssl.certificate.pem", NULL);
    set(conf, "ssl.certificate.location", gw_file_path_of("/proc/self/fd/%d", *file).text);
    return GW_OK;
}

static gw_status apply_identity(const gw_buffer *settings, rd_kafka_conf_t *conf, int *chain_file,
                                gw_error *err)
{
    const char *path = gw_kafka_config_get(settings, "ssl.keystore.location");
    const char *chain = gw_kafka_config_get(settings, "ssl.certificate.pem");
    if (!path) return chain ? apply_chain(gw_text_of(chain), conf, chain_file, err) : GW_OK;
    gw_keystore store = {0};
    gw_status status =
        gw_keystore_read(path, gw_kafka_config_get(settings, "ssl.keystore.password"),
                         gw_kafka_config_get(settings, "ssl.key.password"), &store, err);
    if (status == GW_OK) {
        set(conf, "ssl.key.location", NULL);
        set(conf, "ssl.key.pem", gw_buffer_string(&store.key));
        status = apply_chain(gw_buffer_text(&store.chain), conf, chain_file, err);
    } else {
        gw_error_prefix(err, "the client certificate");
    }
    gw_keystore_free(&store);
    return status;
}

gw_status gw_kafka_tls_apply(const gw_buffer *settings, rd_kafka_conf_t *conf, int *chain_file,
                             gw_error *err)
{
    *chain_file = -1;
    if (!gw_kafka_config_says(settings, "security.protocol", "SSL")) return GW_OK;
    const gw_status status = apply_trust(settings, conf, err);
    return status == GW_OK ? apply_identity(settings, conf, chain_file, err) : status;
}
