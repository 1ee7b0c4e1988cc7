/* Queues each record for a webhook. The queue is the sink's own place: its head, which the poster
 * has, and its tail are saved with each checkpoint, and what lies between them is in spills. */
#include "base/clock.h"
#include "base/hash.h"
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
    END_SIZE = 4 << 20, /* Of the head, the tail, and a spill. */
    TAIL_MARK = 1,      /* In place of a spill's id: the saved records after it are the tail's. */
    LOOK_MS = 100
};

typedef struct {
    uint64_t id_hash;
    int64_t from_ms, to_ms;
} erasure;

typedef struct {
    gw_sink sink;
    gw_poster poster;
    int64_t retries;
    gw_encoder encoder;
    gw_buffer body, identity;
    gw_long_hash last_identity;
    uint64_t repeats; /* Of that, in a row. */
    gw_posts spilled, tail;
    bool may_spill;      /* Otherwise the source holds what does not fit, and waits. */
    gw_buffer erasures;  /* Those that the spills have yet to meet. */
    size_t size_at_save; /* Of the queue. */
} webhook_sink;

static void put_text(gw_buffer *out, gw_text text)
{
    gw_put_nullable(out, text.data, text.size);
}

static void put_post(gw_buffer *out, const gw_post *post)
{
    gw_buffer_add_varint(out, post->spill);
    if (post->spill) return;
    gw_buffer_add(out, post->key.data, GW_POST_KEY_SIZE);
    put_text(out, post->body);
    put_text(out, post->source_key);
    put_text(out, post->payload);
    gw_put_integer(out, post->partition);
    gw_put_integer(out, post->offset);
    gw_buffer_add_varint(out, post->ancestor.id_hash);
    gw_put_integer(out, post->ancestor.time_ms);
}

static gw_post take_post(gw_unread *in)
{
    gw_post post = {.spill = gw_take_varint(in)};
    if (post.spill) return post;
    post.key = gw_bytes_text(gw_take_bytes(in, GW_POST_KEY_SIZE));
    post.body = gw_bytes_text(gw_take_nullable(in));
    post.source_key = gw_bytes_text(gw_take_nullable(in));
    post.payload = gw_bytes_text(gw_take_nullable(in));
    post.partition = (int)gw_take_integer(in);
    post.offset = gw_take_integer(in);
    post.ancestor.id_hash = gw_take_varint(in);
    post.ancestor.time_ms = gw_take_integer(in);
    return post;
}

static gw_status add_copy(gw_posts *posts, gw_post post, gw_error *err)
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
    *copy = post;
    gw_posts_add(posts, copy);
    return GW_OK;
}

/* Records go to `head` up to the mark. They take their holder and label from `like`. */
static gw_status take_posts(webhook_sink *self, gw_bytes saved, const gw_post *like, gw_posts *head,
                            gw_error *err)
{
    gw_status status = GW_OK;
    for (gw_unread in = gw_unread_of(saved); status == GW_OK && in.at != in.end;) {
        gw_post post = take_post(&in);
        post.holder = like->holder;
        post.label = like->label;
        if (in.failed) return gw_fail(err, GW_ERR_CORRUPT, "a webhook's saved queue is damaged");
        if (post.spill == TAIL_MARK)
            head = &self->tail;
        else
            status = add_copy(post.spill ? &self->spilled : head, post, err);
    }
    return status;
}

static bool is_erased(const gw_post *post, const gw_erased *erased)
{
    const gw_ancestor *ancestor = &post->ancestor;
    return gw_erased_meets(erased, ancestor->id_hash, ancestor->time_ms, ancestor->time_ms);
}

/* Those that are erased; or with NULL, those of the holder. */
static void drop_from(gw_posts *posts, const erasure *erased, int holder)
{
    gw_posts kept = {0};
    for (gw_post *post; (post = gw_posts_take(posts));)
        if (erased ? is_erased(post, &(gw_erased){&erased->id_hash, 1, erased->from_ms,
                                                  .to_ms = erased->to_ms})
                   : holder == GW_ALL_PARTITIONS || post->holder == holder)
            free(post);
        else
            gw_posts_add(&kept, post);
    *posts = kept;
}

static void drop(webhook_sink *self, const erasure *erased, int holder)
{
    GW_LOCK_SCOPE(&self->poster.mutex);
    gw_posts *const queues[] = {&self->poster.refused, &self->poster.waiting, &self->spilled,
                                &self->tail};
    for (size_t i = 0; i < GW_COUNT_OF(queues); i++)
        drop_from(queues[i], erased, holder);
}

/* Takes the first record out of `posts`, with as many more of its holder as a spill takes. */
static gw_status spill(webhook_sink *self, gw_posts *posts, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer bytes = {0};
    gw_post mark = {.holder = posts->first->holder};
    gw_posts kept = {0};
    for (gw_post *post; (post = gw_posts_take(posts));) {
        if (post->holder != mark.holder || (posts == &self->tail && bytes.size >= END_SIZE)) {
            gw_posts_add(&kept, post);
            continue;
        }
        put_post(&bytes, post);
        if (post->label) mark.label = post->label;
        free(post);
    }
    *posts = kept;
    const gw_status status =
        gw_spill_write(&self->sink, mark.holder, &bytes, mark.label, &mark.spill, err);
    return status == GW_OK ? add_copy(&self->spilled, mark, err) : status;
}

/* Gives the records of a spill, but for those that have been erased since. */
static gw_status read_spill(webhook_sink *self, const gw_post *mark, gw_posts *posts,
                            bool *has_changed, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer room = {0};
    gw_bytes saved;
    gw_status status = gw_spill_read(&self->sink, mark->spill, &room, &saved, err);
    if (status == GW_OK) status = take_posts(self, saved, mark, posts, err);
    const size_t size = posts->size;
    for (size_t at = 0; at < self->erasures.size; at += sizeof(erasure)) {
        erasure erased;
        drop_from(posts, memcpy(&erased, self->erasures.data + at, sizeof erased), 0);
    }
    *has_changed = posts->size != size;
    if (status != GW_ERR_CORRUPT) return status;
    gw_error_prefix(err, "%s: a part of its queue is left out", self->sink.label);
    gw_pipeline_log(self->sink.pipeline, "%s", err->message);
    gw_faults_note_loss(self->sink.pipeline, err->message);
    return GW_OK;
}

static gw_status erase_from_spills(webhook_sink *self, gw_error *err)
{
    GW_SCOPED(gw_posts_free) gw_posts marks = self->spilled;
    self->spilled = (gw_posts){0};
    gw_status status = GW_OK;
    for (const gw_post *mark = marks.first; mark && status == GW_OK; mark = mark->next) {
        GW_SCOPED(gw_posts_free) gw_posts posts = {0};
        bool has_changed = false;
        status = read_spill(self, mark, &posts, &has_changed, err);
        if (status == GW_OK && posts.first)
            status = has_changed ? spill(self, &posts, err) : add_copy(&self->spilled, *mark, err);
    }
    gw_buffer_clear(&self->erasures);
    return status;
}

/* Until the head has `most` bytes. False if it has. */
static bool hand_over(webhook_sink *self, gw_posts *posts, size_t most)
{
    gw_poster *poster = &self->poster;
    GW_LOCK_SCOPE(&poster->mutex);
    if (posts->first) pthread_cond_broadcast(&poster->changed);
    while (posts->first && poster->waiting.size < most)
        gw_posts_add(&poster->waiting, gw_posts_take(posts));
    return poster->waiting.size < END_SIZE;
}

/* Fills the head, and spills what is too much for the tail. */
static gw_status move_up(webhook_sink *self, gw_error *err)
{
    gw_pipeline *pipeline = self->sink.pipeline;
    gw_status status = gw_buffer_status(&self->erasures, err);
    if (status == GW_OK && self->erasures.size && pipeline->parts.source->commits)
        status = erase_from_spills(self, err);
    GW_SCOPED(gw_posts_free) gw_posts posts = {0};
    while (status == GW_OK && hand_over(self, &posts, SIZE_MAX) && self->spilled.first) {
        status = read_spill(self, self->spilled.first, &posts, &(bool){false}, err);
        free(gw_posts_take(&self->spilled));
        pipeline->has_news = true;
    }
    if (status == GW_OK && !self->spilled.first) hand_over(self, &self->tail, END_SIZE);
    while (status == GW_OK && self->may_spill && self->tail.size >= END_SIZE)
        status = spill(self, &self->tail, err);
    return status;
}

/* It is made of where the record came from, since a stage may add what differs at each repeat. But
 * a file has no times, and another may have the same line numbers. */
static void make_key(webhook_sink *self, const gw_message *message, char key[GW_POST_KEY_SIZE + 1])
{
    const gw_pipeline *pipeline = self->sink.pipeline;
    gw_buffer *identity = &self->identity;
    gw_buffer_clear(identity);
    put_text(identity, gw_text_of(pipeline->info.name));
    gw_buffer_add_varint(identity, self->sink.identity);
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
    gw_pipeline_raise(pipeline, self->sink.label, "%s; trying again%s", poster->failure.message,
                      place);
}

/* With the mutex held. */
static size_t queue_size(const webhook_sink *self)
{
    return self->poster.waiting.size + self->spilled.size + self->tail.size;
}

/* Until the tail has room, or all is delivered; or the pipeline stops. If no checkpoint will hold
 * what is left, a stop cannot end the wait, but the last retry does. */
static gw_status await_queue(webhook_sink *self, bool wants_all, gw_error *err)
{
    gw_poster *poster = &self->poster;
    const gw_pipeline *pipeline = self->sink.pipeline;
    const bool is_kept =
        pipeline->parts.source->commits && &self->sink != pipeline->parts.dead_letters;
    for (;;) {
        const gw_status status = move_up(self, err);
        if (status != GW_OK) return status;
        GW_LOCK_SCOPE(&poster->mutex);
        report(self);
        if ((wants_all ? !queue_size(self) : self->tail.size < END_SIZE) ||
            (is_kept && pipeline->stopping))
            return GW_OK;
        if (!is_kept && poster->failures > (pipeline->stopping ? 0 : self->retries))
            return gw_error_copy(err, &poster->failure);
        if (poster->waiting.first)
            gw_cond_wait_until(&poster->changed, &poster->mutex, gw_monotonic_ms() + LOOK_MS);
    }
}

/* GW_OK, and NULL, if none has been refused. */
static gw_status take_refused(webhook_sink *self, gw_post **post, gw_error *err)
{
    GW_LOCK_SCOPE(&self->poster.mutex);
    *post = gw_posts_take(&self->poster.refused);
    if (queue_size(self) != self->size_at_save) self->sink.pipeline->has_news = true;
    return *post ? gw_fail(err, GW_ERR_INVALID, "the webhook answered with HTTP status %ld",
                           (*post)->answer)
                 : GW_OK;
}

static gw_status write_record(gw_sink *sink, const gw_message *message, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    const gw_parts *parts = &sink->pipeline->parts;
    if (message->kind == GW_MESSAGE_ERASURE) {
        const gw_erasure *given = message->erasure;
        const erasure erased = {gw_id_hash(given->id), given->from_ms, given->to_ms};
        drop(self, &erased, 0);
        if (self->spilled.first) gw_buffer_add(&self->erasures, &erased, sizeof erased);
        return GW_OK;
    }
    gw_buffer_clear(&self->body);
    gw_status status = gw_encode_message(&self->encoder, message, &self->body, err);
    if (status != GW_OK || self->body.size == 0) return status;
    char key[GW_POST_KEY_SIZE + 1];
    make_key(self, message, key);
    const int partition = message->partition > 0 ? message->partition : 0;
    const gw_post post = {.key = gw_text_of(key),
                          .body = gw_buffer_text(&self->body),
                          .source_key = message->key.data ? message->key : message->id,
                          .payload = parts->dead_letters ? message->payload : (gw_text){0},
                          .partition = partition,
                          .offset = message->offset,
                          .ancestor = message->ancestor,
                          .label = gw_pipeline_output_label(sink->pipeline),
                          .holder = parts->membership && !parts->spans_partitions ? partition : 0};
    status = self->identity.failed ? gw_fail_memory(err) : add_copy(&self->tail, post, err);
    if (status != GW_OK) return status;
    /* Records that are read together are handed over together, so that they make one batch. */
    if (sink != parts->dead_letters)
        return self->tail.size < END_SIZE ? GW_OK : await_queue(self, false, err);
    /* A letter that is refused has nowhere to go later. */
    gw_post *refused = NULL;
    status = await_queue(self, true, err);
    if (status == GW_OK) status = take_refused(self, &refused, err);
    free(refused);
    return status;
}

static gw_status reject_refused(gw_sink *sink, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    gw_status status = await_queue(self, false, err);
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
        await_queue(self, !is_kept || (pipeline->is_ending && pipeline->progress.ended), err);
    if (status != GW_OK) return status;
    /* So that the next run does not repeat the request that is on its way. */
    if (is_kept && pipeline->is_ending) gw_poster_stop(&self->poster);
    return reject_refused(sink, err);
}

static gw_status save_queue(gw_sink *sink, int partition, gw_buffer *state, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    GW_LOCK_SCOPE(&self->poster.mutex);
    const gw_posts *const queues[] = {&self->poster.refused, &self->poster.waiting, &self->spilled,
                                      &self->tail};
    for (size_t i = 0; i < GW_COUNT_OF(queues); i++) {
        bool needs_mark = queues[i] == &self->tail;
        for (const gw_post *post = queues[i]->first; post; post = post->next) {
            if (post->holder != partition) continue;
            if (needs_mark) gw_buffer_add_varint(state, TAIL_MARK);
            needs_mark = false;
            put_post(state, post);
            if (post->spill) gw_spill_keep(sink, post->spill);
            if (post->label) gw_pipeline_admits(sink->pipeline, gw_text_of(post->label));
        }
    }
    self->size_at_save = queue_size(self);
    return gw_buffer_status(state, err);
}

static gw_status restore_queue(gw_sink *sink, int partition, gw_bytes state, gw_error *err)
{
    webhook_sink *self = (webhook_sink *)sink;
    drop(self, NULL, partition);
    self->last_identity = (gw_long_hash){0};
    const gw_post like = {.holder = partition, .label = gw_pipeline_output_label(sink->pipeline)};
    GW_SCOPED(gw_posts_free) gw_posts head = {0};
    const gw_status status = take_posts(self, state, &like, &head, err);
    hand_over(self, &head, SIZE_MAX);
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
    webhook_sink *self = (webhook_sink *)sink;
    const gw_parts *parts = &sink->pipeline->parts;
    for (const gw_sink *other = parts->sinks; other && parts->source->commits; other = other->next)
        self->may_spill |= other != sink && other != parts->dead_letters;
    return gw_poster_start(&self->poster, err);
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
    gw_buffer_free(&self->erasures);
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
    /* Too few bits to give the URL away. */
    if (poster->web.url)
        self->sink.identity = (uint32_t)gw_hash(poster->web.url, strlen(poster->web.url), 0);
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
