/* Opening and closing the server. */
#include "base/arena.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/fit.h"
#include "http/parts.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    TEND_EVERY_MS = 250,
    MAX_PEM_SIZE = 1 << 20,
    MOST_CONNECTIONS = 1000000,
    LONGEST_TIMEOUT_MS = 24 * 3600 * 1000
};

static gw_status choose_public_url(gw_server *server, gw_error *err)
{
    const char *url = server->settings.public_url;
    size_t size = strlen(url);
    bool is_plain = strncmp(url, "http://", 7) == 0 || strncmp(url, "https://", 8) == 0;
    for (size_t i = 0; i < size; i++)
        is_plain &= url[i] > ' ' && url[i] < 0x7f && !strchr("\"\\?#<>", url[i]);
    if (!is_plain)
        return gw_fail(err, GW_ERR_INVALID,
                       "the public URL must be like https://example.org/geowake");
    size -= url[size - 1] == '/';
    server->settings.public_url = gw_arena_copy(server->arena, url, size);
    return server->settings.public_url ? GW_OK : gw_fail_memory(err);
}

static gw_status settle(gw_server *server, gw_error *err)
{
    gw_server_options *s = &server->settings;
    if (!s->listen) s->listen = GW_DEFAULT_LISTEN;
    if (!s->max_connections) s->max_connections = 4096;
    if (!s->max_body_bytes) s->max_body_bytes = 16 << 20;
    if (!s->max_ingest_bytes) s->max_ingest_bytes = 1 << 30;
    if (!s->max_page) s->max_page = 10000;
    if (!s->query_timeout_ms) s->query_timeout_ms = 30000;
    if (!s->idle_timeout_ms) s->idle_timeout_ms = 30000;
    if (s->query_timeout_ms < 0 || s->query_timeout_ms > LONGEST_TIMEOUT_MS ||
        s->idle_timeout_ms < 0 || s->idle_timeout_ms > LONGEST_TIMEOUT_MS)
        return gw_fail(err, GW_ERR_INVALID, "a timeout must be from 1ms to 1d");
    if (s->max_connections > MOST_CONNECTIONS || s->max_page > INT32_MAX)
        return gw_fail(err, GW_ERR_INVALID, "at most %d connections, and %d features on a page",
                       MOST_CONNECTIONS, INT32_MAX);
    if (!s->tls_key != !s->tls_certificate)
        return gw_fail(err, GW_ERR_INVALID, "TLS needs both a certificate and its key");
    const gw_status status = gw_http_check_origins(s->allowed_origins, err);
    return status == GW_OK && s->public_url ? choose_public_url(server, err) : status;
}

static gw_status read_pem(const char *path, gw_buffer *pem, gw_error *err)
{
    const gw_status status = path ? gw_file_read(path, MAX_PEM_SIZE, pem, err) : GW_OK;
    return status != GW_OK || gw_buffer_string(pem) ? status : gw_fail_memory(err);
}

static gw_status open_modules(gw_server *server, gw_error *err)
{
    size_t count = 0;
    while (gw_http_modules[count])
        count++;
    server->states = (void **)gw_arena_alloc(server->arena, count * sizeof *server->states);
    if (!server->states) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        const gw_http_module *module = gw_http_modules[i];
        server->states[i] = gw_arena_alloc(server->arena, module->state_size);
        if (!server->states[i]) return gw_fail_memory(err);
        server->state_count++;
        if (module->open) status = module->open(server, server->states[i], err);
    }
    return status;
}

static void *tend(void *argument)
{
    gw_server *server = argument;
    while (!server->is_stopping) {
        gw_views_tend(&server->views, &server->is_stopping);
        gw_http_tend_budget(server);
        for (size_t i = 0; i < server->state_count; i++)
            if (gw_http_modules[i]->tend) gw_http_modules[i]->tend(server->states[i]);
        pthread_mutex_lock(&server->mutex);
        if (!server->is_stopping)
            gw_cond_wait_until(&server->stopping, &server->mutex,
                               gw_monotonic_ms() + TEND_EVERY_MS);
        pthread_mutex_unlock(&server->mutex);
    }
    return NULL;
}

static gw_status start(gw_server *server, gw_error *err)
{
    const gw_server_options *settings = &server->settings;
    gw_status status = server->arena ? settle(server, err) : gw_fail_memory(err);
    if (status == GW_OK && settings->tokens_file)
        status = gw_tokens_read(settings->tokens_file, server->arena, &server->tokens, err);
    if (status == GW_OK)
        status = gw_tokens_open_stores(&server->tokens, server->store, server->arena, err);
    if (status == GW_OK) status = read_pem(settings->tls_certificate, &server->certificate, err);
    if (status == GW_OK) status = read_pem(settings->tls_key, &server->key, err);
    if (status == GW_OK) status = gw_http_open_shares(server, err);
    int socket = -1;
    if (status == GW_OK) status = gw_http_listen(server, &socket, err);
    if (status != GW_OK) return status;

    if (!gw_access_log_open(&server->log, settings->access_log, settings->access_log_ctx,
                            &server->notifier) ||
        !gw_workers_start(&server->workers) || !gw_http_start_watcher(server))
        status = gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
    if (status == GW_OK) status = open_modules(server, err);
    if (status == GW_OK && !(server->has_tender = gw_thread_start(&server->tender, tend, server)))
        status = gw_fail(err, GW_ERR_NOMEM, "cannot start a thread");
    if (status == GW_OK) return gw_http_start(server, socket, err);
    close(socket);
    return status;
}

gw_status gw_server_open(gw_store *store, const gw_server_options *options, gw_server **server,
                         gw_error *err)
{
    if (!store || !server)
        return gw_fail(err, GW_ERR_INVALID, "serve: %s is NULL", store ? "server" : "store");
    gw_server *opened = *server = calloc(1, sizeof *opened);
    if (!opened) return gw_fail_memory(err);
    opened->store = store;
    if (options) opened->settings = *options;
    opened->notifier = (gw_notifier){opened->settings.notice, opened->settings.notice_ctx};
    opened->arena = gw_arena_new();
    pthread_mutex_init(&opened->mutex, NULL);
    gw_cond_init(&opened->changed);
    gw_cond_init(&opened->stopping);
    gw_workers_init(&opened->workers);
    gw_views_init(&opened->views, store, &opened->tokens, &opened->notifier);
    gw_status status = gw_http_load(err);
    if (status == GW_OK) status = start(opened, err);
    if (status == GW_OK) return GW_OK;
    gw_server_close(opened);
    *server = NULL;
    return status;
}

void gw_server_close(gw_server *server)
{
    if (!server) return;
    pthread_mutex_lock(&server->mutex);
    server->is_stopping = true;
    pthread_cond_signal(&server->stopping);
    pthread_mutex_unlock(&server->mutex);
    for (size_t i = 0; i < server->state_count; i++)
        if (gw_http_modules[i]->stop) gw_http_modules[i]->stop(server->states[i]);
    gw_http_drain(server);
    if (server->daemon) gw_http_stop(server);
    server->has_drained = true;
    if (server->has_watcher) {
        pthread_join(server->watcher, NULL);
        close(server->hangups);
    }
    gw_workers_close(&server->workers);
    if (server->has_tender) pthread_join(server->tender, NULL);
    for (size_t i = server->state_count; i-- > 0;)
        if (gw_http_modules[i]->close) gw_http_modules[i]->close(server->states[i]);
    gw_views_close(&server->views);
    gw_tokens_close_stores(&server->tokens);
    gw_access_log_close(&server->log);
    gw_http_free_spares(server);
    gw_shares_free(&server->shares);
    gw_buffer_free(&server->certificate);
    gw_buffer_free(&server->key);
    gw_arena_free(server->arena);
    free(server);
}

const char *gw_server_address(const gw_server *server)
{
    return server->address;
}

gw_status gw_server_open_sized(size_t options_size, gw_store *store,
                               const gw_server_options *options, gw_server **server, gw_error *err)
{
    if (!GW_FIT(gw_server_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_server_open(store, options, server, err);
}
