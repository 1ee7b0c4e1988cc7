/* Key stores and trust stores, in the forms that Java reads: PEM, PKCS#12 and JKS. */
#ifndef GW_LOG_KAFKA_KEYSTORE_H
#define GW_LOG_KAFKA_KEYSTORE_H

#include "base/buffer.h"

/* As PEM. Zero is empty. */
typedef struct {
    gw_buffer key;          /* The first private key, not encrypted. */
    gw_buffer chain;        /* That key's certificate, and then its authorities'. */
    gw_buffer certificates; /* All of them. */
} gw_keystore;

/* Tells the form from the contents. Either password may be NULL; that of the key defaults to that
 * of the store. Free `store` also after a failure. */
gw_status gw_keystore_read(const char *path, const char *password, const char *key_password,
                           gw_keystore *store, gw_error *err);

/* Leaves `store` empty if `path` is no PKCS#12 or JKS file, since OpenSSL takes the others itself.
 */
gw_status gw_truststore_read(const char *path, const char *password, gw_keystore *store,
                             gw_error *err);

void gw_keystore_free(gw_keystore *store);

#endif
