/* Queues each record for a webhook. The queue is saved with each checkpoint, so a receiver that is
 * slow or down holds up no other sink until the queue is full. */
#include "base/clock.h"
#include "base/text.h"
#include "feature/value_bytes.h"
#include "pipeline/encoder.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"
#include "pipeline/poster.h"
#include "wire/branch.h"
#include "wire/update.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_TIMEOUT_MS = 10000,
    DEFAULT_RETRIES = 5,
    MAX_RETRIES = 1000,
    MAX_BATCH = 10000,
    FULL_QUEUE_SIZE = 32 << 20,
    LOOK_MS = 100
};

typedef struct {
    gw_sink sink;
    gw_poster poster;
    int64_t retries;
    gw_encoder encoder;
    gw_buffer body, identity;
    gw_long_hash last_identity;
    uint64_t repeats;    /* Of that, in a row. */
    size_t size_at_save; /* Of the queue. */
} webhook_sink;

static void put_text(gw_buffer *out, gw_text text)
{
    gw_put_nullable(out, text.data, text.size);
}

static void put_post(gw_buffer *out, const gw_post *post)
{
    gw_buffer_add(out, post->key.data, GW_POST_KEY_SIZE);
    put_text(out, post->body);
    put_text(out, post->source_key);
    put_text(out, post->payload);
    gw_put_integer(out, post->offset);
    gw_buffer_add_varint(out, post->ancestor.id_hash);
    gw_put_integer(out, post->ancestor.time_ms);
}

static gw_post take_post(gw_unread *in)
{
    gw_post post = {.key = gw_bytes_text(gw_take_bytes(in, GW_POST_KEY_SIZE))};
    post.body = gw_bytes_text(gw_take_nullable(in));
    post.source_key = gw_bytes_text(gw_take_nullable(in));
    post.payload = gw_bytes_text(gw_take_nullable(in));
    post.offset = gw_take_integer(in);
    post.ancestor.id_hash = gw_take_varint(in);
    post.ancestor.time_ms = gw_take_integer(in);
    return post;
}

static gw_status enqueue(webhook_sink *self, gw_post post, gw_error *err)
{
    gw_text *const texts[] = {&post.key, &post.body, &post.source_key, &post.payload};
    post.size = sizeof post;
    for (size_t i = 0; i < GW_COUNT_OF(texts); i++)
        post.size += texts[i]->size;
    gw_post *copy = malloc(post.size);
    if (!copy) return gw_fail_memory(err);
    char *room = (char *)(copy + 1);
    for (size_t i = 0; i < GW_COUNT_OF(texts); room += texts[i++]->size)
        if (texts[i]->data) texts[i]->data = memcpy(room, texts[i]->data, texts[i]->size);
    post.label = gw_pipeline_output_label(self->sink.pipeline);
    *copy = post;
    pthread_mutex_lock(&self->poster.mutex);
    gw_posts_add(&self->poster.waiting, copy);
    pthread_mutex_unlock(&self->poster.mutex);
    return GW_OK;
}

static bool is_erased(const gw_post *post, const gw_erased *erased)
{
    const gw_ancestor *ancestor = &post->ancestor;
    return gw_erased_meets(erased, ancestor->id_hash, ancestor->time_ms, ancestor->time_ms);
}

/* Those that are erased; or with NULL, those of the partition. */
static void drop(webhook_sink *self, const gw_erased *erased, int partition)
{
    pthread_mutex_lock(&self->poster.mutex);
    gw_posts *const queues[] = {&self->poster.refused, &self->poster.waiting};
    for (size_t i = 0; i < GW_COUNT_OF(queues); i++) {
        gw_posts kept = {0};
        for (gw_post *post; (post = gw_posts_take(queues[i]));)
            if (erased ? is_erased(post, erased)
                       : partition == GW_ALL_PARTITIONS || post->partition == partition)
                free(post);
            else
                gw_posts_add(&kept, post);
        *queues[i] = kept;
    }
    pthread_mutex_unlock(&self->poster.mutex);
}

/* It is made of where the record came from, since a stage may add what differs at each repeat. But
 * a file has no times, and another may have the same line numbers. */
static void make_key(webhook_sink *self, const gw_message *message, char key[GW_POST_KEY_SIZE + 1])
{
    const gw_pipeline *pipeline = self->sink.pipeline;
    gw_buffer *identity = &self->identity;
    gw_buffer_clear(identity);
    put_text(identity, gw_text_of(pipeline->info.name));
    put_text(identity, gw_text_of(self->sink.label));
    gw_buffer_add_varint(identity, message->origin_hash);
    if (!message->origin_hash) {
        gw_put_integer(identity, message->partition);
        gw_put_integer(identity, message->offset < 0 ? -1 : gw_kafka_offset(message->offset));
        if (message->offset < 0 || pipeline->parts.source->has_lines)
            put_text(identity, gw_buffer_text(&self->body));
        else
            gw_put_integer(identity, message->log_time_ms);
    }
    gw_long_hash hash = gw_hash_long(identity->data, identity->size, 0);
    /* A script may make several records of one. */
    self->repeats = memcmp(&hash, &self->last_identity, sizeof hash) ? 0 : self->repeats + 1;
    self->last_identity = hash;
    if (self->repeats) hash = gw_hash_long(identity->data, identity->size, self->repeats);
    snprintf(key, GW_POST_KEY_SIZE + 1, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
}

static void report(webhook_sink *self)
{
    const gw_poster *poster = &self->poster;
    gw_pipeline *pipeline = self->sink.pipeline;
    const gw_post *post = poster->waiting.first;
    if (!poster->failures || !post) {
        gw_pipeline_clear(pipeline, self->sink.label);
        return;
    }
    char place[80] = "";
    if (post->offset >= 0 && !pipeline->parts.source->has_lines)
        snprintf(place, sizeof place, " from partition %d, offset %" PRId64, post->partition,
                 gw_kafka_offset(post->offset));
    gw_pipeline_raise(pipeline, self->sink.label, "%s; trying again%s%s", poster->failure.message,
                      place,
                      poster->waiting.size < FULL_QUEUE_SIZE
                          ? ""
                          : ". The queue is full, so the other sinks wait too");
}

/* Until the queue is below that size, or the pipeline stops. If no checkpoint will hold what is
 * left, a stop cannot end the wait, but the last retry does. */
static gw_status await_queue(webhook_sink *self, size_t size, bool is_kept, gw_error *err)
{
    gw_poster *poster = &self->poster;
    const gw_pipeline *pipeline = self->sink.pipeline;
    gw_status status = GW_OK;
    pthread_mutex_lock(&poster->mutex);
    /* Records that are read together are to make one batch. */
    if (size != FULL_QUEUE_SIZE || poster->waiting.size >= size)
        pthread_cond_broadcast(&poster->changed);
    for (report(self); poster->waiting.size >= size; report(self)) {
        if (is_kept && pipeline->stopping) break;
        if (!is_kept && poster->failures > (pipeline->stopping ? 0 : self->retries)) {
            status = gw_error_copy(err, &poster->failure);
            break;
        }
        gw_cond_wait_until(&poster->changed, &poster->mutex, gw_monotonic_ms() + LOOK_MS);
    }
    pthread_mutex_unlock(&poster->mutex);
    return status;
}

/* GW_OK, and NULL, if none has been refused. */
static gw_status take_refused(webhook_sink *self, gw_post **post, gw_error *err)
{
    pthread_mutex_lock(&self->poster.mutex);
    *post = gw_posts_take(&self->poster.refused);
    if (self->poster.waiting.size != self->size_at_save) self->sink.pipeline->has_news = true;
    pthread_mutex_unlock(&self->poster.mutex);
    return *post ? gw_fail(err, GW_ERR_INVALID, "the webhook answered with HTTP status %ld",
                           (*post)->answer)
                 : GW_OK;
}

static gw_status write_record(gw_sink *sink, const gw_message *message, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    const gw_parts *parts = &sink->pipeline->parts;
    if (message->kind == GW_MESSAGE_ERASURE) {
        const gw_erasure *erasure = message->erasure;
        const uint64_t id_hash = gw_id_hash(erasure->id);
        drop(self, &(gw_erased){&id_hash, 1, erasure->from_ms, erasure->to_ms}, 0);
        return GW_OK;
    }
    gw_buffer_clear(&self->body);
    gw_status status = gw_encode_message(&self->encoder, message, &self->body, err);
    if (status != GW_OK || self->body.size == 0) return status;
    char key[GW_POST_KEY_SIZE + 1];
    make_key(self, message, key);
    const gw_post post = {.key = gw_text_of(key),
                          .body = gw_buffer_text(&self->body),
                          .source_key = message->key.data ? message->key : message->id,
                          .payload = parts->dead_letters ? message->payload : (gw_text){0},
                          .partition = message->partition > 0 ? message->partition : 0,
                          .offset = message->offset,
                          .ancestor = message->ancestor};
    status = self->identity.failed ? gw_fail_memory(err) : enqueue(self, post, err);
    if (status != GW_OK) return status;
    if (sink != parts->dead_letters)
        return await_queue(self, FULL_QUEUE_SIZE, parts->source->commits, err);
    /* A letter that is refused has nowhere to go later. */
    gw_post *refused = NULL;
    status = await_queue(self, 1, false, err);
    if (status == GW_OK) status = take_refused(self, &refused, err);
    free(refused);
    return status;
}

static gw_status reject_refused(gw_sink *sink, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    gw_status status = await_queue(self, SIZE_MAX, true, err);
    for (gw_post *post; status == GW_OK && take_refused(self, &post, err) != GW_OK; free(post)) {
        const gw_message message = {.key = post->source_key,
                                    .payload = post->payload.data ? post->payload : post->body,
                                    .partition = post->partition,
                                    .offset = post->offset,
                                    .ancestor = post->ancestor};
        gw_pipeline_admits(sink->pipeline, gw_text_of(post->label ? post->label : ""));
        status = gw_pipeline_settle(sink->pipeline, sink->label, &message, GW_ERR_INVALID, err);
    }
    return status;
}

static gw_status flush_webhook(gw_sink *sink, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    const gw_pipeline *pipeline = sink->pipeline;
    const bool is_kept = pipeline->parts.source->commits;
    const gw_status status =
        !is_kept || pipeline->progress.ended ? await_queue(self, 1, is_kept, err) : GW_OK;
    if (status != GW_OK) return status;
    /* So that the next run does not repeat the request that is on its way. */
    if (is_kept && gw_pipeline_is_last_flush(pipeline)) gw_poster_stop(&self->poster);
    return reject_refused(sink, err);
}

static gw_status save_queue(gw_sink *sink, int partition, gw_buffer *state, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    pthread_mutex_lock(&self->poster.mutex);
    const gw_post *const firsts[] = {self->poster.refused.first, self->poster.waiting.first};
    for (size_t i = 0; i < GW_COUNT_OF(firsts); i++)
        for (const gw_post *post = firsts[i]; post; post = post->next) {
            if (post->partition != partition) continue;
            put_post(state, post);
            if (post->label) gw_pipeline_admits(sink->pipeline, gw_text_of(post->label));
        }
    self->size_at_save = self->poster.waiting.size;
    pthread_mutex_unlock(&self->poster.mutex);
    return gw_buffer_status(state, err);
}

static gw_status restore_queue(gw_sink *sink, int partition, gw_bytes state, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    drop(self, NULL, partition);
    self->last_identity = (gw_long_hash){0};
    gw_status status = GW_OK;
    for (gw_unread in = gw_unread_of(state); status == GW_OK && in.at != in.end;) {
        gw_post post = take_post(&in);
        post.partition = partition;
        status = in.failed ? gw_fail(err, GW_ERR_CORRUPT, "a webhook's saved queue is damaged")
                           : enqueue(self, post, err);
    }
    return status;
}

bool gw_webhook_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out)
{
    gw_unread in = gw_unread_of(state);
    while (!in.failed && in.at != in.end) {
        const gw_post post = take_post(&in);
        if (!in.failed && !is_erased(&post, erased)) put_post(out, &post);
    }
    return !in.failed;
}

static gw_status open_webhook(gw_sink *sink, gw_store *store, gw_error *err)
{
    (void)store;
    return gw_poster_start(&((webhook_sink *)sink)->poster, err);
}

static void close_webhook(gw_sink *sink)
{
    webhook_sink *self = (webhook_sink *)sink;
    gw_poster_stop(&self->poster);
    drop(self, NULL, GW_ALL_PARTITIONS);
    if (self->poster.headers) gw_curl.slist_free_all(self->poster.headers);
    gw_encoder_free(&self->encoder);
    gw_buffer_free(&self->body);
    gw_buffer_free(&self->identity);
}

static const char *read_url(gw_config config)
{
    const char *url = gw_config_secret(config);
    if (!url || !gw_config_ok(config) || gw_curl_load(&config.definition->error) != GW_OK)
        return NULL;
    CURLU *parsed = gw_curl.url();
    if ((strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0) || !parsed ||
        gw_curl.url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
        gw_config_fail(config, "expected a URL that starts with http:// or https://");
    gw_curl.url_cleanup(parsed);
    return url;
}

static void add_header(webhook_sink *self, gw_config config, const char *name, const char *value)
{
    if (!gw_config_ok(config)) return;
    gw_buffer line = {0};
    gw_buffer_printf(&line, "%s: %s", name, value);
    const char *text = gw_buffer_string(&line);
    struct curl_slist *headers = text ? gw_curl.slist_append(self->poster.headers, text) : NULL;
    if (headers)
        self->poster.headers = headers;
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
        if (gw_text_is(each.json->key, "Idempotency-Key"))
            gw_config_fail(each, "is set for each request");
        if (value && strpbrk(value, "\r\n")) gw_config_fail(each, "must be one line");
        if (value) add_header(self, each, each.key, value);
        has_type |= gw_text_is(each.json->key, "Content-Type");
    }
    if (!has_type)
        add_header(self, object, "Content-Type",
                   self->encoder.as_geojson && !self->poster.batch ? "application/geo+json"
                                                                   : "application/json");
}

static int64_t read_duration(gw_config config, int64_t otherwise)
{
    const int64_t duration_ms = gw_config_duration(config, 0, otherwise);
    if (duration_ms == 0) gw_config_fail(config, "must be above zero");
    return duration_ms;
}

gw_sink *gw_webhook_sink_read(gw_config config)
{
    gw_config_allow(config, "webhook format headers timeout retries trust batch give_up_after");
    webhook_sink *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->sink = (gw_sink){.open = open_webhook,
                           .write = write_record,
                           .send = reject_refused,
                           .flush = flush_webhook,
                           .close = close_webhook,
                           .save = save_queue,
                           .restore = restore_queue};
    gw_poster *poster = &self->poster;
    pthread_mutex_init(&poster->mutex, NULL);
    gw_cond_init(&poster->changed);
    poster->web.url = read_url(gw_config_need(config, "webhook"));
    poster->web.trust_file = gw_config_readable_file(gw_config_get(config, "trust"));
    poster->web.timeout_ms = read_duration(gw_config_get(config, "timeout"), DEFAULT_TIMEOUT_MS);
    poster->give_up_ms = read_duration(gw_config_get(config, "give_up_after"), INT64_MAX);
    poster->batch = (size_t)gw_config_integer(gw_config_get(config, "batch"), 1, MAX_BATCH, 0);
    self->encoder = gw_encoder_read(config);
    read_headers(gw_config_get(config, "headers"), self);
    self->retries =
        gw_config_integer(gw_config_get(config, "retries"), 0, MAX_RETRIES, DEFAULT_RETRIES);
    return &self->sink;
}
