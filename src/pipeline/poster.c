#include "pipeline/poster.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_PAUSE_MS = 250, LONGEST_PAUSE_MS = 60000, FULL_BODY_SIZE = 1 << 20 };

typedef struct {
    gw_buffer body;
    size_t count;
    gw_long_hash key;
    char header[sizeof "Idempotency-Key: " + GW_POST_KEY_SIZE];
} request;

void gw_posts_add(gw_posts *posts, gw_post *post)
{
    post->next = NULL;
    *(posts->first ? &posts->last->next : &posts->first) = post;
    posts->last = post;
    posts->size += post->size;
}

gw_post *gw_posts_take(gw_posts *posts)
{
    gw_post *post = posts->first;
    if (!post) return NULL;
    posts->first = post->next;
    posts->size -= post->size;
    return post;
}

void gw_posts_free(gw_posts *posts)
{
    while (posts->first)
        free(gw_posts_take(posts));
}

/* A repeat may fall into another batch, so each record of one has its key beside it. */
static void compose(const gw_poster *self, size_t most, request *next)
{
    gw_buffer *body = &next->body;
    gw_buffer_clear(body);
    next->count = next->key.low = 0;
    gw_post *first = self->waiting.first;
    for (gw_post *post = first; post && next->count < most; post = post->next, next->count++) {
        if (next->count && body->size + post->body.size > FULL_BODY_SIZE) break;
        post->is_in_flight = true;
        if (self->batch)
            gw_buffer_printf(body, "%c{\"key\":\"%.*s\",\"record\":", next->count ? ',' : '[',
                             GW_POST_KEY_SIZE, post->key.data);
        gw_buffer_add(body, post->body.data, post->body.size);
        if (self->batch) gw_buffer_add_char(body, '}');
        next->key = gw_hash_long(post->key.data, post->key.size, next->key.low);
    }
    if (self->batch) gw_buffer_add_char(body, ']');
    if (next->count == 1)
        snprintf(next->header, sizeof next->header, "Idempotency-Key: %.*s", GW_POST_KEY_SIZE,
                 first->key.data);
    else
        snprintf(next->header, sizeof next->header, "Idempotency-Key: %016" PRIx64 "%016" PRIx64,
                 next->key.high, next->key.low);
}

/* Gives the HTTP status, or 0. */
static long perform(const gw_poster *self, request *next, gw_error *err)
{
    const struct curl_slist headers = {next->header, self->headers};
    gw_curl.easy_setopt(self->client, CURLOPT_HTTPHEADER, &headers);
    gw_curl.easy_setopt(self->client, CURLOPT_POSTFIELDS, next->body.data);
    gw_curl.easy_setopt(self->client, CURLOPT_POSTFIELDSIZE, (long)next->body.size);
    const CURLcode code =
        next->body.failed ? CURLE_OUT_OF_MEMORY : gw_curl.easy_perform(self->client);
    long answer = 0;
    if (code) {
        gw_error_set(err, GW_ERR_UNAVAILABLE, "cannot post to the webhook: %s",
                     gw_curl.easy_strerror(code));
        return 0;
    }
    gw_curl.easy_getinfo(self->client, CURLINFO_RESPONSE_CODE, &answer);
    gw_error_set(err, GW_ERR_UNAVAILABLE, "the webhook answered with HTTP status %ld", answer);
    return answer;
}

/* Those that were erased or handed over meanwhile have left the queue already. */
static void settle(gw_poster *self, long refusal)
{
    while (self->waiting.first && self->waiting.first->is_in_flight) {
        gw_post *post = gw_posts_take(&self->waiting);
        post->answer = refusal;
        if (refusal)
            gw_posts_add(&self->refused, post);
        else
            free(post);
    }
}

static void keep_waiting(const gw_poster *self)
{
    for (gw_post *post = self->waiting.first; post && post->is_in_flight; post = post->next)
        post->is_in_flight = false;
}

static void pause_after_failure(gw_poster *self)
{
    int64_t pause_ms = (int64_t)FIRST_PAUSE_MS << (self->failures < 10 ? self->failures - 1 : 9);
    curl_off_t asked_s = 0;
    gw_curl.easy_getinfo(self->client, CURLINFO_RETRY_AFTER, &asked_s);
    if (asked_s > pause_ms / 1000)
        pause_ms = asked_s < LONGEST_PAUSE_MS ? asked_s * 1000 : LONGEST_PAUSE_MS;
    const int64_t until_ms =
        gw_monotonic_ms() + (pause_ms < LONGEST_PAUSE_MS ? pause_ms : LONGEST_PAUSE_MS);
    while (!self->is_stopping && gw_cond_wait_until(&self->changed, &self->mutex, until_ms))
        continue;
}

/* Any other answer would meet every record, and must not send them all to the dead letters. */
static bool blames_record(long answer)
{
    return answer == 400 || answer == 409 || answer == 413 || answer == 422;
}

static void *run(void *argument)
{
    gw_poster *self = argument;
    request next = {0};
    const size_t batch = self->batch ? self->batch : 1;
    size_t most = batch;
    int64_t failing_since_ms = 0;
    pthread_mutex_lock(&self->mutex);
    while (!self->is_stopping) {
        if (!self->waiting.first) {
            self->failures = failing_since_ms = 0; /* What failed was erased, or handed over. */
            pthread_cond_wait(&self->changed, &self->mutex);
            continue;
        }
        compose(self, most, &next);
        pthread_mutex_unlock(&self->mutex);
        gw_error failure;
        const long answer = perform(self, &next, &failure);
        pthread_mutex_lock(&self->mutex);

        if (!failing_since_ms) failing_since_ms = gw_monotonic_ms();
        const bool is_taken = answer >= 200 && answer < 300;
        const bool is_refused =
            !is_taken && (blames_record(answer) ||
                          (answer && gw_monotonic_ms() - failing_since_ms >= self->give_up_ms));
        /* Halving a batch finds the record that is at fault. */
        if (is_taken || (is_refused && next.count == 1)) {
            settle(self, is_taken ? 0 : answer);
            failing_since_ms = 0;
        }
        keep_waiting(self);
        if (is_refused) most = (next.count + 1) / 2;
        if (is_taken) most = 2 * most < batch ? 2 * most : batch;
        self->failures = is_taken || is_refused ? 0 : self->failures + 1;
        self->failure = failure;
        pthread_cond_broadcast(&self->changed);
        if (self->failures) pause_after_failure(self);
    }
    pthread_mutex_unlock(&self->mutex);
    gw_buffer_free(&next.body);
    return NULL;
}

static size_t discard(const char *data, size_t size, size_t count, void *ctx)
{
    (void)data, (void)ctx;
    return size * count;
}

gw_status gw_poster_start(gw_poster *poster, gw_error *err)
{
    if (!(poster->client = gw_web_client_new(&poster->web))) return gw_fail_memory(err);
    gw_curl.easy_setopt(poster->client, CURLOPT_WRITEFUNCTION, discard);
    poster->is_running = gw_thread_start(&poster->thread, run, poster);
    return poster->is_running ? GW_OK : gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
}

void gw_poster_stop(gw_poster *poster)
{
    gw_cond_raise(&poster->changed, &poster->mutex, &poster->is_stopping);
    if (poster->is_running) pthread_join(poster->thread, NULL);
    if (poster->client) gw_curl.easy_cleanup(poster->client);
    poster->is_running = false;
    poster->client = NULL;
}
