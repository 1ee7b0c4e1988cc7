/* Any bytes as a properties file, with JAAS entries, and as a JKS key store or trust store. */
#include "base/text.h"
#include "log/kafka/keystore.h"
#include "log/kafka/properties.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PASSWORD "changeit" /* Of the stored inputs. */

static gw_status check_option(const char *name, const char *value, void *ctx, gw_error *err)
{
    (void)ctx, (void)err;
    if (!gw_utf8_valid(gw_text_of(name)) || !gw_utf8_valid(gw_text_of(value))) abort();
    return GW_OK;
}

static gw_status check_property(const char *name, const char *value, void *ctx, gw_error *err)
{
    gw_jaas_read(value, check_option, ctx, err);
    return check_option(name, value, ctx, err);
}

static void read_stores(const char *path)
{
    gw_error err;
    gw_keystore store = {0};
    if (gw_keystore_read(path, PASSWORD, NULL, &store, &err) == GW_OK &&
        (!store.key.size || !store.chain.size || store.chain.size > store.certificates.size))
        abort();
    gw_keystore_free(&store);
    gw_truststore_read(path, NULL, &store, &err);
    gw_keystore_free(&store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = memfd_create("settings", 0);
    if (file < 0 || write(file, data, size) != (ssize_t)size) abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    gw_properties_read(path, check_property, NULL, &(gw_error){0});
    /* Only JKS is read here. PEM and PKCS#12 go to OpenSSL, and can ask for any amount of work. */
    if (size > 0 && data[0] == 0xfe) read_stores(path);
    close(file);
    return 0;
}
