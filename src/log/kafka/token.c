#include "log/kafka/token.h"

#include "base/arena.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "base/web_client.h"
#include "log/kafka/config.h"
#include "log/kafka/keystore.h"
#include "wire/update.h"

#include <geowake/schema.h>

enum { MAX_ANSWER_SIZE = 1 << 20, USUAL_LIFE_S = 300, LONGEST_LIFE_S = 365 * 24 * 3600 };

const char *gw_oauth_setting(const gw_buffer *settings, const char *ending)
{
    char name[64];
    snprintf(name, sizeof name, GW_OAUTH "%s", ending);
    const char *value = gw_kafka_config_get(settings, name);
    snprintf(name, sizeof name, GW_OAUTH_JAAS "%s", ending);
    return value ? value : gw_kafka_config_get(settings, name);
}

static bool has_scheme(const char *url, const char *scheme)
{
    return strncasecmp(url, scheme, strlen(scheme)) == 0;
}

/* The caller frees it with gw_curl.free. NULL if the URL is malformed. */
static char *part_of(const char *url, CURLUPart which)
{
    CURLU *parsed = gw_curl.url();
    char *part = NULL;
    if (parsed && gw_curl.url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        gw_curl.url_get(parsed, which, &part, CURLU_URLDECODE);
    gw_curl.url_cleanup(parsed);
    return part;
}

gw_status gw_oauth_check_settings(const gw_buffer *settings, gw_error *err)
{
    const char *url = gw_kafka_config_get(settings, GW_OAUTH_ENDPOINT);
    if (!url) return gw_fail(err, GW_ERR_INVALID, "OAUTHBEARER needs " GW_OAUTH_ENDPOINT);
    const gw_status status = gw_curl_load(err);
    if (status != GW_OK) return status;
    char *path = part_of(url, CURLUPART_PATH);
    const bool is_url = path != NULL;
    gw_curl.free(path);
    if (is_url && has_scheme(url, "file:")) return GW_OK;
    if (!is_url || !(has_scheme(url, "https://") || has_scheme(url, "http://")))
        return gw_fail(
            err, GW_ERR_INVALID,
            "the token endpoint must be a URL that starts with https://, http:// or file:");
    if (gw_oauth_setting(settings, "client.id") && gw_oauth_setting(settings, "client.secret"))
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "OAUTHBEARER needs a client id and secret: clientId and clientSecret in "
                   "sasl.jaas.config, or " GW_OAUTH "client.id and " GW_OAUTH "client.secret");
}

/* Some endpoints quote their numbers. 0 if there is none. */
static double number_in(const gw_json *object, const char *key)
{
    const gw_json *member = gw_json_get(object, key);
    double number = 0;
    return member && gw_real_parse(member->text, &number) ? number : 0;
}

/* The `exp` claim, or 0: a token need not be a JWT. */
static double claimed_expiry_s(const char *token, gw_arena *arena)
{
    const char *dot = strchr(token, '.');
    const size_t size = dot ? strcspn(dot + 1, ".") : 0;
    char *encoded = size ? gw_arena_copy(arena, dot + 1, size) : NULL;
    if (!encoded) return 0;
    for (char *c = encoded; (c = strpbrk(c, "-_"));)
        *c = *c == '-' ? '+' : '/';
    gw_value decoded;
    gw_json *claims = NULL;
    if (gw_value_parse(&(gw_attribute){.name = "", .kind = GW_BYTES}, gw_text_of(encoded), arena,
                       &decoded, NULL) != GW_OK ||
        gw_json_parse(gw_bytes_text(decoded.bytes), arena, &claims, NULL) != GW_OK)
        return 0;
    return number_in(claims, "exp");
}

/* `life_s` is what the endpoint said, or 0. A claim that is past may be this machine's clock, so
 * the broker is left to judge. */
static gw_status keep_token(gw_text text, double life_s, gw_arena *arena, gw_oauth_token *token,
                            gw_error *err)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] <= ' ' || text.data[i] > '~') text.size = 0;
    if (text.size == 0) return gw_fail(err, GW_ERR_UNAVAILABLE, "what it gave is no token");
    gw_buffer_add(&token->text, text.data, text.size);
    const char *string = gw_buffer_string(&token->text);
    if (!string) return gw_fail_memory(err);
    const int64_t now_ms = gw_now_ms();
    const double claimed_s = claimed_expiry_s(string, arena) - (double)now_ms / 1000;
    if (claimed_s > 0 && !(life_s > 0 && life_s < claimed_s)) life_s = claimed_s;
    if (!(life_s > 0)) life_s = USUAL_LIFE_S;
    token->expires_at_ms =
        now_ms + (int64_t)(1000 * (life_s < LONGEST_LIFE_S ? life_s : LONGEST_LIFE_S));
    return GW_OK;
}

/* An endpoint may repeat what it was sent, so only the codes of RFC 6749 are passed on. */
static const char *refusal_in(const gw_json *answer)
{
    static const char *const CODES[] = {
        "invalid_request", "invalid_client",         "invalid_grant", "unauthorized_client",
        "invalid_scope",   "unsupported_grant_type", "access_denied"};
    const gw_json *code = gw_json_get(answer, "error");
    for (size_t i = 0; code && i < GW_COUNT_OF(CODES); i++)
        if (gw_text_is(code->text, CODES[i])) return CODES[i];
    return NULL;
}

static gw_status read_answer(long http_status, gw_text body, gw_arena *arena, gw_oauth_token *token,
                             gw_error *err)
{
    gw_json *answer = NULL;
    if (gw_json_parse(body, arena, &answer, NULL) != GW_OK) answer = NULL;
    const char *refusal = refusal_in(answer);
    if (http_status / 100 != 2)
        return gw_fail(err, GW_ERR_UNAVAILABLE, "it %s with HTTP status %ld%s%s",
                       refusal || http_status == 401 ? "refused the client" : "answered",
                       http_status, refusal ? ", " : "", refusal ? refusal : "");
    const gw_json *text = gw_json_get(answer, "access_token");
    if (!text || text->kind != GW_JSON_STRING)
        return gw_fail(err, GW_ERR_UNAVAILABLE, "its answer has no access_token");
    return keep_token(text->text, number_in(answer, "expires_in"), arena, token, err);
}

static size_t gather(const char *data, size_t size, size_t count, void *ctx)
{
    gw_buffer *answer = ctx;
    gw_buffer_add(answer, data, size * count);
    return answer->failed || answer->size > MAX_ANSWER_SIZE ? 0 : size * count;
}

static int watch(void *is_cancelled, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return *(_Atomic bool *)is_cancelled;
}

static void add_escaped(gw_buffer *text, const char *before, const char *value)
{
    if (!value) return;
    char *escaped = gw_curl.easy_escape(NULL, value, 0);
    if (escaped) gw_buffer_printf(text, "%s%s", before, escaped);
    text->failed |= !escaped;
    gw_curl.free(escaped);
}

/* RFC 6749 wants the id and secret escaped, but Kafka's clients do that only if they are told to.
 */
static bool set_request(CURL *client, const gw_buffer *settings)
{
    const char *id = gw_oauth_setting(settings, "client.id");
    const char *secret = gw_oauth_setting(settings, "client.secret");
    const char *escapes = gw_oauth_setting(settings, "header.urlencode");
    gw_buffer login = {0}, form = {0};
    if (escapes && gw_text_is(gw_text_of(escapes), "true")) {
        add_escaped(&login, "", id);
        add_escaped(&login, ":", secret);
    } else {
        gw_buffer_printf(&login, "%s:%s", id, secret);
    }
    gw_buffer_add_string(&form, "grant_type=client_credentials");
    add_escaped(&form, "&scope=", gw_oauth_setting(settings, "scope"));
    add_escaped(&form, "&audience=", gw_oauth_setting(settings, "audience"));
    const bool is_set =
        !login.failed && !form.failed &&
        !gw_curl.easy_setopt(client, CURLOPT_USERPWD, gw_buffer_string(&login)) &&
        !gw_curl.easy_setopt(client, CURLOPT_COPYPOSTFIELDS, gw_buffer_string(&form));
    gw_buffer_free(&login);
    gw_buffer_free(&form);
    return is_set;
}

static gw_status open_client(const gw_buffer *settings, int64_t timeout_ms, CURL **client,
                             gw_error *err)
{
    gw_web_options options = {.url = gw_kafka_config_get(settings, GW_OAUTH_ENDPOINT),
                              .timeout_ms = timeout_ms,
                              .trust_file = gw_kafka_config_get(settings, "https.ca.location"),
                              .trust_pem = gw_kafka_config_get(settings, "https.ca.pem")};
    if (options.trust_file && strcmp(options.trust_file, "probe") == 0) options.trust_file = NULL;
    gw_keystore trust = {0};
    gw_status status = GW_OK;
    if (options.trust_file)
        status = gw_truststore_read(
            options.trust_file, gw_kafka_config_get(settings, "https.ca.password"), &trust, err);
    if (trust.certificates.size) options.trust_pem = gw_buffer_string(&trust.certificates);
    if (status == GW_OK) *client = gw_web_client_new(&options);
    gw_keystore_free(&trust);
    return status != GW_OK || (*client && set_request(*client, settings)) ? status
                                                                          : gw_fail_memory(err);
}

static gw_status post(CURL *client, _Atomic bool *is_cancelled, gw_buffer *answer,
                      long *http_status, gw_error *err)
{
    struct curl_slist *headers = gw_curl.slist_append(NULL, "Accept: application/json");
    gw_curl.easy_setopt(client, CURLOPT_HTTPHEADER, headers);
    gw_curl.easy_setopt(client, CURLOPT_WRITEFUNCTION, gather);
    gw_curl.easy_setopt(client, CURLOPT_WRITEDATA, answer);
    gw_curl.easy_setopt(client, CURLOPT_XFERINFOFUNCTION, watch);
    gw_curl.easy_setopt(client, CURLOPT_XFERINFODATA, (void *)is_cancelled);
    gw_curl.easy_setopt(client, CURLOPT_NOPROGRESS, 0L);
    const CURLcode code = gw_curl.easy_perform(client);
    gw_curl.slist_free_all(headers);
    gw_curl.easy_getinfo(client, CURLINFO_RESPONSE_CODE, http_status);
    if (!code) return GW_OK;
    return gw_fail(err, GW_ERR_UNAVAILABLE, "%s",
                   answer->size > MAX_ANSWER_SIZE ? "its answer is over the limit of 1 MiB"
                   : code == CURLE_PEER_FAILED_VERIFICATION
                       ? "its certificate is not trusted, has expired, or is for another host"
                   : code == CURLE_OPERATION_TIMEDOUT ? "it did not answer in time"
                   : code == CURLE_COULDNT_CONNECT    ? "it takes no connections"
                                                      : gw_curl.easy_strerror(code));
}

gw_status gw_oauth_fetch(const gw_buffer *settings, int64_t timeout_ms, _Atomic bool *is_cancelled,
                         gw_oauth_token *token, gw_error *err)
{
    const char *url = gw_kafka_config_get(settings, GW_OAUTH_ENDPOINT);
    const bool is_file = has_scheme(url, "file:");
    char *place = part_of(url, is_file ? CURLUPART_PATH : CURLUPART_HOST);
    gw_arena *arena = gw_arena_new();
    gw_buffer answer = {0};
    CURL *client = NULL;
    long http_status = 0;
    gw_status status = place && arena ? GW_OK : gw_fail_memory(err);
    if (status == GW_OK && is_file) {
        status = gw_file_read(place, MAX_ANSWER_SIZE, &answer, err);
        if (status == GW_OK)
            status = keep_token(gw_text_trim(gw_buffer_text(&answer)), 0, arena, token, err);
    } else if (status == GW_OK) {
        status = open_client(settings, timeout_ms, &client, err);
        if (status == GW_OK) status = post(client, is_cancelled, &answer, &http_status, err);
        if (status == GW_OK)
            status = read_answer(http_status, gw_buffer_text(&answer), arena, token, err);
    }
    if (status != GW_OK && place)
        gw_error_prefix(err, "cannot get a token from %s%s", is_file ? "" : "the endpoint at ",
                        place);
    gw_curl.easy_cleanup(client);
    gw_buffer_free(&answer);
    gw_arena_free(arena);
    gw_curl.free(place);
    return status;
}
