#include "log/kafka/oauth.h"

#include "base/clock.h"
#include "base/text.h"
#include "log/kafka/token.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SHORTEST_PAUSE_MS = 250, LONGEST_PAUSE_MS = 10000, MAX_EXTENSIONS = 64 };

struct gw_oauth {
    const gw_buffer *settings;
    const gw_notifier *notifier;
    int64_t timeout_ms, due_at_ms, pause_ms;
    char *extension_text;
    const char *extensions[2 * MAX_EXTENSIONS]; /* Names and values in turn. */
    size_t extension_words;
    gw_background renewer;

    pthread_mutex_t mutex; /* Guards the rest. */
    gw_oauth_token token;
    gw_error trouble; /* Of the last try. */
    rd_kafka_t **handles;
    size_t handle_count, handle_capacity;
};

/* Cuts at the first `stop` that no backslash guards, and returns what follows. */
static char *cut(char *text, char stop)
{
    char *kept = text;
    for (; *text && *text != stop; text++) {
        text += *text == '\\' && text[1];
        *kept++ = *text;
    }
    char *rest = text + (*text != 0);
    *kept = 0;
    return rest;
}

/* By the rules of RFC 7628. librdkafka's own complaint would quote the value. */
static bool is_extension(const char *name, const char *value)
{
    for (const char *c = name; *c; c++)
        if (!gw_is_letter(*c)) return false;
    for (const char *c = value; *c; c++)
        if (*c < ' ' || *c > '~') return false;
    return *name && strcmp(name, "auth") != 0;
}

static gw_status read_extensions(gw_oauth *self, gw_error *err)
{
    const char *list = gw_oauth_setting(self->settings, "extensions");
    char *rest = self->extension_text = strdup(list ? list : "");
    if (!rest) return gw_fail_memory(err);
    while (*(rest += strspn(rest, " ,"))) {
        char *name = rest;
        rest = cut(rest, ',');
        char *value = strchr(name, '=');
        if (value) *value++ = 0;
        if (!value || !is_extension(name, value) ||
            self->extension_words == GW_COUNT_OF(self->extensions))
            return gw_fail(err, GW_ERR_INVALID,
                           "OAUTHBEARER takes up to %d extensions, each with a name of letters "
                           "other than `auth`, and a value in ASCII",
                           MAX_EXTENSIONS);
        self->extensions[self->extension_words++] = name;
        self->extensions[self->extension_words++] = value;
    }
    return GW_OK;
}

/* The client refuses only a token that has expired, and then waits for the next. */
static void hand_token(gw_oauth *self, rd_kafka_t *handle)
{
    char reason[512];
    if (self->token.text.size)
        rd_kafka_oauthbearer_set_token(handle, (const char *)self->token.text.data,
                                       self->token.expires_at_ms, "geowake", self->extensions,
                                       self->extension_words, reason, sizeof reason);
}

/* The next try is after four fifths of the token's life, or after ever longer pauses. */
static void renew(gw_oauth *self)
{
    gw_oauth_token token = {0};
    gw_error trouble = {0};
    trouble.status = gw_oauth_fetch(self->settings, self->timeout_ms, &self->renewer.is_stopping,
                                    &token, &trouble);
    const bool is_renewed = trouble.status == GW_OK;
    self->pause_ms = is_renewed ? SHORTEST_PAUSE_MS : MIN(2 * self->pause_ms, LONGEST_PAUSE_MS);
    const int64_t now_ms = gw_now_ms(), rest_ms = (token.expires_at_ms - now_ms) / 5 * 4;
    self->due_at_ms = now_ms + (rest_ms > self->pause_ms ? rest_ms : self->pause_ms);

    pthread_mutex_lock(&self->mutex);
    const bool is_news = self->token.text.size && is_renewed != (self->trouble.status == GW_OK);
    self->trouble = trouble;
    gw_buffer_free(is_renewed ? &self->token.text : &token.text);
    if (is_renewed) self->token = token;
    for (size_t i = 0; is_renewed && i < self->handle_count; i++)
        hand_token(self, self->handles[i]);
    pthread_mutex_unlock(&self->mutex);
    if (!is_news || self->renewer.is_stopping) return;
    if (is_renewed)
        gw_inform(self->notifier, "got a token for Kafka again");
    else
        gw_notify(self->notifier, "%s; still trying", trouble.message);
}

/* Tokens expire by the wall clock, which goes on while the machine sleeps. */
static void *keep_renewing(void *argument)
{
    gw_oauth *self = argument;
    for (int64_t wait_ms = 0; gw_background_rest(&self->renewer, gw_monotonic_ms() + wait_ms);) {
        if (gw_now_ms() >= self->due_at_ms) renew(self);
        wait_ms = self->due_at_ms - gw_now_ms();
        wait_ms = MAX(0, MIN(wait_ms, LONGEST_PAUSE_MS));
    }
    return NULL;
}

gw_status gw_oauth_open(const gw_buffer *settings, const gw_notifier *notifier, int64_t timeout_ms,
                        gw_oauth **oauth, gw_error *err)
{
    if (!gw_kafka_config_says(settings, "security.protocol", "SASL") ||
        !gw_kafka_config_says(settings, "sasl.mechanism", "OAUTHBEARER") ||
        gw_kafka_config_has_own_grant(settings))
        return GW_OK;
    gw_status status = gw_oauth_check_settings(settings, err);
    if (status != GW_OK) return status;
    gw_oauth *self = *oauth = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    self->settings = settings;
    self->notifier = notifier;
    self->timeout_ms = timeout_ms;
    self->pause_ms = SHORTEST_PAUSE_MS;
    pthread_mutex_init(&self->mutex, NULL);
    status = read_extensions(self, err);
    if (status != GW_OK) return status;
    renew(self);
    return gw_background_start(&self->renewer, keep_renewing, self, err);
}

void gw_oauth_close(gw_oauth *oauth)
{
    if (!oauth) return;
    gw_background_stop(&oauth->renewer);
    gw_buffer_free(&oauth->token.text);
    free(oauth->extension_text);
    free((void *)oauth->handles);
    free(oauth);
}

gw_status gw_oauth_check(gw_oauth *oauth, gw_error *err)
{
    if (!oauth) return GW_OK;
    GW_LOCK_SCOPE(&oauth->mutex);
    return oauth->token.expires_at_ms > gw_now_ms() ? GW_OK : gw_error_copy(err, &oauth->trouble);
}

gw_status gw_oauth_join(gw_oauth *oauth, rd_kafka_t *handle, gw_error *err)
{
    if (!oauth) return GW_OK;
    GW_LOCK_SCOPE(&oauth->mutex);
    if (!GW_RESERVE(oauth->handles, oauth->handle_capacity, oauth->handle_count + 1))
        return gw_fail_memory(err);
    oauth->handles[oauth->handle_count++] = handle;
    hand_token(oauth, handle);
    return GW_OK;
}

void gw_oauth_leave(gw_oauth *oauth, rd_kafka_t *handle)
{
    if (!oauth) return;
    GW_LOCK_SCOPE(&oauth->mutex);
    for (size_t i = oauth->handle_count; i-- > 0;)
        if (oauth->handles[i] == handle) oauth->handles[i] = oauth->handles[--oauth->handle_count];
}
