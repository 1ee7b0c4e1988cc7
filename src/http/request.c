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
    gw_arena_free(request->own.arena);
    gw_buffer_free(&request->own.body);
    pthread_mutex_destroy(&request->own.mutex);
    pthread_cond_destroy(&request->own.taken);
    free(request);
}

gw_http_request *gw_http_request_new(gw_server *server)
{
    pthread_mutex_lock(&server->mutex);
    gw_http_request *request = server->spare;
    if (request) {
        server->spare = request->next;
        server->spare_count--;
        server->spare_bytes -= request->own.body.capacity;
    }
    pthread_mutex_unlock(&server->mutex);
    if (!request && (request = malloc(sizeof *request))) {
        request->own = (gw_http_equipment){.arena = gw_arena_new()};
        pthread_mutex_init(&request->own.mutex, NULL);
        gw_cond_init(&request->own.taken);
    }
    if (request && !request->own.arena) {
        destroy(request);
        return NULL;
    }
    if (!request) return NULL;
    memset((char *)request + sizeof request->own, 0, sizeof *request - sizeof request->own);
    request->server = server;
    request->share = gw_http_share_of(server, NULL);
    request->holders = 1;
    request->code = 200;
    request->started_us = gw_monotonic_us();
    return request;
}

void gw_http_hold(gw_http_request *request)
{
    request->holders++;
}

void gw_http_release(gw_http_request *request)
{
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
    gw_arena_reset(request->own.arena);
    gw_buffer_clear(&request->own.body);

    pthread_mutex_lock(&server->mutex);
    /* A worker's request may have a large arena. */
    const bool is_kept = server->spare_count < MOST_SPARES && !request->is_lasting &&
                         server->spare_bytes < MOST_SPARE_BYTES &&
                         request->own.body.capacity <= LARGEST_SPARE_BODY;
    if (is_kept) {
        request->next = server->spare;
        server->spare = request;
        server->spare_count++;
        server->spare_bytes += request->own.body.capacity;
    }
    pthread_mutex_unlock(&server->mutex);
    if (!is_kept) destroy(request);
}

void gw_http_free_spares(gw_server *server)
{
    while (server->spare) {
        gw_http_request *request = server->spare;
        server->spare = request->next;
        destroy(request);
    }
}

gw_server *gw_http_server(const gw_http_request *request)
{
    return request->server;
}

void *gw_http_state(const gw_http_request *request)
{
    return request->state;
}

gw_arena *gw_http_arena(gw_http_request *request)
{
    return request->own.arena;
}

gw_share *gw_http_share(const gw_http_request *request)
{
    return request->share;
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

gw_text gw_http_upload(const gw_http_request *request)
{
    return gw_buffer_text(&request->upload);
}

FILE *gw_http_upload_file(const gw_http_request *request)
{
    return request->upload_file;
}
