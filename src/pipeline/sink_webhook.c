/* Posts each record to a URL, in order. No message quotes the URL, which often holds a token. */
#include "base/text.h"
#include "base/web_client.h"
#include "pipeline/encoder.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"

enum {
    DEFAULT_TIMEOUT_MS = 10000,
    DEFAULT_RETRIES = 5,
    MAX_RETRIES = 1000,
    FIRST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 60000
};

typedef struct {
    gw_sink sink;
    const char *url, *trust;
    struct curl_slist *headers;
    int64_t timeout_ms, retries;
    CURL *client;
    gw_encoder encoder;
    gw_buffer body;
} webhook_sink;

static size_t discard(const char *data, size_t size, size_t count, void *ctx)
{
    (void)data, (void)ctx;
    return size * count;
}

static gw_status open_webhook(gw_sink *sink, gw_store *store, gw_error *err)
{
    (void)store;
    webhook_sink *self = (webhook_sink *)sink;
    const gw_status status = gw_curl_load(err);
    if (status != GW_OK) return status;
    self->client = gw_web_client_new(
        &(gw_web_options){self->url, self->timeout_ms, .trust_file = self->trust});
    if (!self->client) return gw_fail_memory(err);
    curl_easy_setopt(self->client, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(self->client, CURLOPT_WRITEFUNCTION, discard);
    return GW_OK;
}

/* GW_ERR_INVALID blames the record, and GW_ERR_UNAVAILABLE the moment. Any other failure would meet
 * every record, and must not send them all to the dead letters. */
static gw_status post(webhook_sink *self, gw_error *err)
{
    const CURLcode code = curl_easy_perform(self->client);
    if (code) {
        const bool is_lasting =
            code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
        return gw_fail(err, is_lasting ? GW_ERR_IO : GW_ERR_UNAVAILABLE,
                       "cannot post to the webhook: %s", curl_easy_strerror(code));
    }
    long answer = 0;
    curl_easy_getinfo(self->client, CURLINFO_RESPONSE_CODE, &answer);
    if (answer >= 200 && answer < 300) return GW_OK;
    gw_status status = GW_ERR_IO;
    if (answer == 400 || answer == 409 || answer == 413 || answer == 422) status = GW_ERR_INVALID;
    if (answer == 408 || answer == 425 || answer == 429 || answer >= 500)
        status = GW_ERR_UNAVAILABLE;
    return gw_fail(err, status, "the webhook answered with HTTP status %ld", answer);
}

static gw_status write_record(gw_sink *sink, const gw_message *message, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    gw_buffer_clear(&self->body);
    gw_status status = gw_encode_message(&self->encoder, message, &self->body, err);
    if (status != GW_OK || self->body.size == 0) return status;
    curl_easy_setopt(self->client, CURLOPT_POSTFIELDS, self->body.data);
    curl_easy_setopt(self->client, CURLOPT_POSTFIELDSIZE, (long)self->body.size);
    status = post(self, err);
    int64_t pause_ms = FIRST_PAUSE_MS;
    for (int64_t tried = 0; status == GW_ERR_UNAVAILABLE && tried < self->retries; tried++) {
        curl_off_t asked_s = 0;
        curl_easy_getinfo(self->client, CURLINFO_RETRY_AFTER, &asked_s);
        if (asked_s > pause_ms / 1000)
            pause_ms = asked_s < LONGEST_PAUSE_MS ? asked_s * 1000 : LONGEST_PAUSE_MS;
        if (pause_ms > LONGEST_PAUSE_MS) pause_ms = LONGEST_PAUSE_MS;
        if (tried == 0) gw_pipeline_log(sink->pipeline, "%s; trying again", err->message);
        if (!gw_pipeline_pause(sink->pipeline, pause_ms)) break;
        pause_ms *= 2;
        status = post(self, err);
    }
    return status;
}

static void close_webhook(gw_sink *sink)
{
    webhook_sink *self = (webhook_sink *)sink;
    if (self->client) curl_easy_cleanup(self->client);
    curl_slist_free_all(self->headers);
    gw_encoder_free(&self->encoder);
    gw_buffer_free(&self->body);
}

static const char *read_url(gw_config config)
{
    const char *url = gw_config_secret(config);
    if (!url) return NULL;
    CURLU *parsed = curl_url();
    if ((strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0) || !parsed ||
        curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
        gw_config_fail(config, "expected a URL that starts with http:// or https://");
    curl_url_cleanup(parsed);
    return url;
}

static void add_header(webhook_sink *self, gw_config config, const char *name, const char *value)
{
    gw_buffer line = {0};
    gw_buffer_printf(&line, "%s: %s", name, value);
    const char *text = gw_buffer_string(&line);
    struct curl_slist *headers = text ? curl_slist_append(self->headers, text) : NULL;
    if (headers)
        self->headers = headers;
    else
        (void)gw_fail_memory(&config.definition->error);
    gw_buffer_free(&line);
}

static void read_headers(gw_config object, webhook_sink *self)
{
    if (object.json && object.json->kind != GW_JSON_OBJECT)
        gw_config_fail(object, "expected an object of names and values");
    bool has_type = false;
    for (gw_config each = gw_config_first(object); each.json && gw_config_ok(object);
         each = gw_config_next(each)) {
        const char *value = gw_config_secret(each);
        if (!*each.key || strpbrk(each.key, ": \t\r\n"))
            gw_config_fail(each, "is no header's name");
        if (value && strpbrk(value, "\r\n")) gw_config_fail(each, "must be one line");
        if (value) add_header(self, each, each.key, value);
        has_type |= gw_text_is(each.json->key, "Content-Type");
    }
    if (!has_type)
        add_header(self, object, "Content-Type",
                   self->encoder.as_geojson ? "application/geo+json" : "application/json");
}

gw_sink *gw_webhook_sink_read(gw_config config)
{
    gw_config_allow(config, "webhook format headers timeout retries trust");
    webhook_sink *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->sink = (gw_sink){.open = open_webhook, .write = write_record, .close = close_webhook};
    self->url = read_url(gw_config_need(config, "webhook"));
    self->trust = gw_config_readable_file(gw_config_get(config, "trust"));
    self->encoder = gw_encoder_read(config);
    read_headers(gw_config_get(config, "headers"), self);
    const gw_config timeout = gw_config_get(config, "timeout");
    self->timeout_ms = gw_config_duration(timeout, 0, DEFAULT_TIMEOUT_MS);
    if (self->timeout_ms == 0) gw_config_fail(timeout, "must be above zero");
    self->retries =
        gw_config_integer(gw_config_get(config, "retries"), 0, MAX_RETRIES, DEFAULT_RETRIES);
    return &self->sink;
}
