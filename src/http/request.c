/* A request's memory, its headers and its body. */
#include "base/arena.h"
#include "base/clock.h"
#include "http/parts.h"

#include <stdlib.h>
#include <strings.h>

/* Fresh memory for each response would cost more in page faults than writing it does. */
enum { MOST_SPARES = 64, MOST_SPARE_BYTES = 8 << 20, LARGEST_SPARE_BODY = 1 << 20 };

static void destroy(gw_http_request *request)
{
    gw_arena_free(request->arena);
    gw_buffer_free(&request->body);
    pthread_mutex_destroy(&request->mutex);
    pthread_cond_destroy(&request->taken);
    free(request);
}

gw_http_request *gw_http_request_new(gw_server *server)
{
    pthread_mutex_lock(&server->mutex);
    gw_http_request *request = LIST_FIRST(&server->spare);
    if (request) {
        LIST_REMOVE(request, link);
        server->spare_count--;
        server->spare_bytes -= request->body.capacity;
    }
    pthread_mutex_unlock(&server->mutex);
    if (!request && (request = malloc(sizeof *request))) {
        request->arena = gw_arena_new();
        request->body = (gw_buffer){0};
        pthread_mutex_init(&request->mutex, NULL);
        gw_cond_init(&request->taken);
    }
    if (request && !request->arena) {
        destroy(request);
        return NULL;
    }
    if (!request) return NULL;
    const size_t kept = offsetof(gw_http_request, server);
    memset((char *)request + kept, 0, sizeof *request - kept);
    request->question.arena = request->arena;
    request->server = server;
    request->share = gw_http_share_of(server, NULL);
    request->holders = 1;
    request->code = 200;
    request->started_us = gw_monotonic_us();
    return request;
}

void gw_http_hold(void *ctx)
{
    ((gw_http_request *)ctx)->holders++;
}

void gw_http_release(void *ctx)
{
    gw_http_request *request = ctx;
    if (--request->holders) return;
    gw_server *server = request->server;
    gw_views_release(&server->views, request->holds);
    gw_filter_free(request->filter);
    if (request->upload_room) gw_http_drop_upload(request);
    if (request->spool || request->spool_bytes) gw_http_drop_spool(request);
    if (request->answer_bytes)
        gw_share_count(request->share, GW_LIMIT_MEMORY, -request->answer_bytes);
    if (request->feed_bytes)
        gw_share_count(request->share, GW_LIMIT_STREAM_BYTES,
                       -request->feed_bytes - request->bulk_bytes);
    gw_buffer_free(&request->sending);
    gw_buffer_free(&request->flushed);
    gw_arena_reset(request->arena);
    gw_buffer_clear(&request->body);

    pthread_mutex_lock(&server->mutex);
    /* A worker's request may have a large arena. */
    const bool is_kept = server->spare_count < MOST_SPARES && !request->is_lasting &&
                         server->spare_bytes < MOST_SPARE_BYTES &&
                         request->body.capacity <= LARGEST_SPARE_BODY;
    if (is_kept) {
        LIST_INSERT_HEAD(&server->spare, request, link);
        server->spare_count++;
        server->spare_bytes += request->body.capacity;
    }
    pthread_mutex_unlock(&server->mutex);
    if (!is_kept) destroy(request);
}

void gw_http_free_spares(gw_server *server)
{
    for (gw_http_request *request; (request = LIST_FIRST(&server->spare));) {
        LIST_REMOVE(request, link);
        destroy(request);
    }
}

bool gw_http_is_safe(const gw_http_request *request)
{
    return !request->route->method || strcmp(request->route->method, "GET") == 0;
}

bool gw_http_is_head(const gw_http_request *request)
{
    return strcmp(request->method, "HEAD") == 0;
}

const char *gw_http_header(const gw_http_request *request, const char *name)
{
    for (const gw_http_pair *pair = request->headers; pair; pair = pair->next)
        if (strcasecmp(pair->name, name) == 0) return pair->value;
    return NULL;
}
