#include "log/kafka/keystore.h"

#include "base/files.h"
#include "base/varint.h"

#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/sha.h>

enum { MAX_FILE_SIZE = 16 << 20, DER_SEQUENCE = 0x30, JKS_KEY = 1, JKS_CERTIFICATE = 2 };

#define JKS_MAGIC "\xfe\xed\xfe\xed"
#define WRONG_PASSWORD "is its password right?"
#define DAMAGED "it is damaged, or is not PEM, PKCS#12 or JKS"

/* Each reader returns NULL, or else why it failed. */
typedef struct {
    gw_bytes file;
    const char *password, *key_password;
    gw_keystore *store;
} reading;

static void move_pem(BIO *pem, bool is_written, gw_buffer *to)
{
    char *data = NULL;
    const long size = is_written ? BIO_get_mem_data(pem, &data) : 0;
    gw_buffer_add(to, data, (size_t)size);
    to->failed |= !is_written;
    BIO_free(pem);
}

/* These two free what they are given. */
static bool take_key(reading *self, EVP_PKEY *key)
{
    if (!key) return false;
    BIO *pem = BIO_new(BIO_s_mem());
    move_pem(pem, pem && PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL),
             &self->store->key);
    EVP_PKEY_free(key);
    return true;
}

static bool take_certificate(reading *self, X509 *certificate, bool is_in_chain)
{
    if (!certificate) return false;
    gw_buffer *all = &self->store->certificates;
    const size_t start = all->size;
    BIO *pem = BIO_new(BIO_s_mem());
    move_pem(pem, pem && PEM_write_bio_X509(pem, certificate), all);
    if (is_in_chain && !all->failed)
        gw_buffer_add(&self->store->chain, all->data + start, all->size - start);
    X509_free(certificate);
    return true;
}

/* PEM_read_bio_PrivateKey leaks in OpenSSL 3.0 when it is called with the old ciphers. */
static EVP_PKEY *first_private_key(BIO *text, const char *password)
{
    EVP_PKEY *key = NULL;
    OSSL_DECODER_CTX *decoder = OSSL_DECODER_CTX_new_for_pkey(
        &key, "PEM", NULL, NULL, OSSL_KEYMGMT_SELECT_PRIVATE_KEY, NULL, NULL);
    if (decoder &&
        OSSL_DECODER_CTX_set_passphrase(decoder, (const uint8_t *)password, strlen(password)))
        for (int at = -1; !key && BIO_tell(text) > at;) {
            at = BIO_tell(text);
            OSSL_DECODER_from_bio(decoder, text);
        }
    OSSL_DECODER_CTX_free(decoder);
    return key;
}

static const char *read_pem(reading *self)
{
    BIO *text = BIO_new_mem_buf(self->file.data, (int)self->file.size);
    if (!text) return DAMAGED;
    const bool has_key = take_key(self, first_private_key(text, self->key_password));
    (void)BIO_reset(text);
    while (take_certificate(self, PEM_read_bio_X509(text, NULL, NULL, ""), true))
        continue;
    BIO_free(text);
    if (!has_key && strstr((const char *)self->file.data, "ENCRYPTED")) return WRONG_PASSWORD;
    return has_key || self->store->certificates.size ? NULL : DAMAGED;
}

static const char *read_pkcs12(reading *self)
{
    const uint8_t *at = self->file.data;
    PKCS12 *file = d2i_PKCS12(NULL, &at, (long)self->file.size);
    if (!file) return DAMAGED;
    EVP_PKEY *key = NULL;
    X509 *own = NULL;
    STACK_OF(X509) *others = NULL;
    /* Java's own `cacerts` has no password, and takes any. */
    const bool is_open =
        PKCS12_parse(file, self->password, &key, &own, &others) ||
        (!PKCS12_mac_present(file) && PKCS12_parse(file, NULL, &key, &own, &others));
    PKCS12_free(file);
    if (!is_open) return WRONG_PASSWORD;
    take_key(self, key);
    const bool has_own = take_certificate(self, own, true);
    while (take_certificate(self, sk_X509_shift(others), has_own))
        continue;
    sk_X509_free(others);
    return NULL;
}

static size_t next_number(gw_unread *rest, size_t size)
{
    const gw_bytes digits = gw_take_bytes(rest, size);
    size_t number = 0;
    for (size_t i = 0; i < digits.size; i++)
        number = number << 8 | digits.data[i];
    return number;
}

/* SHA-1 of the password in UTF-16, a salt and the data: JKS's checksum, and its cipher too. */
static bool jks_digest(const char *password, const char *salt, gw_bytes data,
                       uint8_t digest[SHA_DIGEST_LENGTH])
{
    int size = 0;
    uint8_t *wide = OPENSSL_utf82uni(password, -1, NULL, &size); /* It ends in a wide NUL. */
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    const bool done = wide && hash && EVP_DigestInit(hash, EVP_sha1()) &&
                      EVP_DigestUpdate(hash, wide, (size_t)size - 2) &&
                      EVP_DigestUpdate(hash, salt, strlen(salt)) &&
                      EVP_DigestUpdate(hash, data.data, data.size) &&
                      EVP_DigestFinal(hash, digest, NULL);
    EVP_MD_CTX_free(hash);
    OPENSSL_free(wide);
    return done;
}

/* A seed, the key masked with the digests that follow from the seed, and a checksum. */
static EVP_PKEY *unmask_jks_key(gw_bytes masked, const char *password)
{
    uint8_t mask[SHA_DIGEST_LENGTH];
    if (masked.size <= 2 * sizeof mask) return NULL;
    memcpy(mask, masked.data, sizeof mask);
    const size_t size = masked.size - 2 * sizeof mask;
    uint8_t *plain = OPENSSL_malloc(size);
    bool done = plain != NULL;
    for (size_t i = 0; done && i < size; i++) {
        if (i % sizeof mask == 0)
            done = jks_digest(password, "", (gw_bytes){mask, sizeof mask}, mask);
        plain[i] = masked.data[sizeof mask + i] ^ mask[i % sizeof mask];
    }
    done = done && jks_digest(password, "", (gw_bytes){plain, size}, mask) &&
           memcmp(mask, masked.data + sizeof mask + size, sizeof mask) == 0;
    EVP_PKEY *key = done ? d2i_AutoPrivateKey(NULL, &(const uint8_t *){plain}, (long)size) : NULL;
    OPENSSL_clear_free(plain, size);
    return key;
}

static bool take_jks_key(reading *self, gw_bytes entry)
{
    X509_SIG *wrapper = entry.size ? d2i_X509_SIG(NULL, &entry.data, (long)entry.size) : NULL;
    if (!wrapper) return false;
    const ASN1_OCTET_STRING *masked = NULL;
    X509_SIG_get0(wrapper, NULL, &masked);
    EVP_PKEY *key = unmask_jks_key(
        (gw_bytes){ASN1_STRING_get0_data(masked), (size_t)ASN1_STRING_length(masked)},
        self->key_password);
    X509_SIG_free(wrapper);
    return take_key(self, key);
}

/* Like Java, it reads the certificates without a password too. A key that stays shut is left out.
 */
static const char *read_jks(reading *self)
{
    gw_unread rest = gw_unread_of(self->file);
    gw_take_bytes(&rest, strlen(JKS_MAGIC));
    if (next_number(&rest, 4) != 2) return DAMAGED; /* The version. */
    for (size_t entries = next_number(&rest, 4); entries > 0; entries--) {
        const size_t kind = next_number(&rest, 4);
        if (kind != JKS_KEY && kind != JKS_CERTIFICATE) return DAMAGED;
        gw_take_bytes(&rest, next_number(&rest, 2) + sizeof(int64_t)); /* A name and a date. */
        const gw_bytes key =
            kind == JKS_KEY ? gw_take_bytes(&rest, next_number(&rest, 4)) : (gw_bytes){0};
        const bool is_chain = !self->store->key.size && take_jks_key(self, key);
        for (size_t count = kind == JKS_KEY ? next_number(&rest, 4) : 1; count > 0; count--) {
            gw_take_bytes(&rest, next_number(&rest, 2)); /* "X.509" */
            gw_bytes der = gw_take_bytes(&rest, next_number(&rest, 4));
            if (!der.size ||
                !take_certificate(self, d2i_X509(NULL, &der.data, (long)der.size), is_chain))
                return DAMAGED;
        }
    }
    if (rest.failed || rest.end - rest.at != SHA_DIGEST_LENGTH) return DAMAGED;
    uint8_t digest[SHA_DIGEST_LENGTH];
    const gw_bytes body = {self->file.data, self->file.size - sizeof digest};
    const bool is_sound =
        !self->password || (jks_digest(self->password, "Mighty Aphrodite", body, digest) &&
                            memcmp(digest, rest.at, sizeof digest) == 0);
    return is_sound ? NULL : WRONG_PASSWORD;
}

/* Older tools encrypt with RC2 or DES. Those are loaded apart from the program's own OpenSSL. */
static const char *read_with_old_ciphers(const char *(*read)(reading *), reading *self)
{
    OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();
    if (!library) return "out of memory";
    OSSL_PROVIDER *providers[] = {OSSL_PROVIDER_load(library, "default"),
                                  OSSL_PROVIDER_load(library, "legacy")};
    OSSL_LIB_CTX *usual = OSSL_LIB_CTX_set0_default(library);
    gw_keystore_free(self->store);
    const char *trouble = read(self);
    OSSL_LIB_CTX_set0_default(usual);
    for (size_t i = 0; i < GW_COUNT_OF(providers); i++)
        if (providers[i]) OSSL_PROVIDER_unload(providers[i]);
    OSSL_LIB_CTX_free(library);
    return trouble;
}

static gw_status read_store(const char *path, bool reads_pem, reading *self, gw_error *err)
{
    gw_buffer file = {0};
    gw_status status = gw_file_read(path, MAX_FILE_SIZE, &file, err);
    const char *text = status == GW_OK ? gw_buffer_string(&file) : NULL;
    const char *trouble = status == GW_ERR_NOT_FOUND ? "there is no such file" : NULL;
    if (text) {
        self->file = gw_buffer_bytes(&file);
        const bool is_der = text[0] == DER_SEQUENCE && (uint8_t)text[1] >= 0x80;
        const char *(*read)(reading *) = strncmp(text, JKS_MAGIC, strlen(JKS_MAGIC)) == 0 ? read_jks
                                         : is_der ? read_pkcs12
                                                  : read_pem;
        if (read != read_pem || reads_pem) trouble = read(self);
        if (trouble) trouble = read_with_old_ciphers(read, self);
        /* librdkafka would report them as its own. */
        ERR_clear_error();
    }
    const gw_keystore *store = self->store;
    if (file.failed || store->key.failed || store->chain.failed || store->certificates.failed)
        status = gw_fail_memory(err);
    gw_buffer_free(&file);
    return trouble ? gw_fail(err, GW_ERR_INVALID, "cannot open %s: %s", path, trouble) : status;
}

gw_status gw_keystore_read(const char *path, const char *password, const char *key_password,
                           gw_keystore *store, gw_error *err)
{
    if (!key_password) key_password = password ? password : "";
    reading self = {.password = password, .key_password = key_password, .store = store};
    const gw_status status = read_store(path, true, &self, err);
    if (status != GW_OK || (store->key.size && store->chain.size)) return status;
    return gw_fail(err, GW_ERR_INVALID,
                   "cannot open a key and its certificate in %s: has it both, and " WRONG_PASSWORD,
                   path);
}

gw_status gw_truststore_read(const char *path, const char *password, gw_keystore *store,
                             gw_error *err)
{
    reading self = {.password = password, .key_password = "", .store = store};
    return read_store(path, false, &self, err);
}

void gw_keystore_free(gw_keystore *store)
{
    if (store->key.data) OPENSSL_cleanse(store->key.data, store->key.size);
    gw_buffer_free(&store->key);
    gw_buffer_free(&store->chain);
    gw_buffer_free(&store->certificates);
}
