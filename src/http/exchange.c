/* Requests that outlast a call on the network thread. Of the worker and the connection, whichever
 * is done last frees the request. */
#include "base/clock.h"
#include "http/parts.h"

enum {
    GRACE_MS = 5000, /* How long shutdown lets responses go on. */
    PULLS_AT_ONCE = 12,
    BULK_BYTES = 512 << 10 /* For so many pieces being made, and as many being sent. */
};

bool gw_http_enlist(gw_http_request *request)
{
    gw_server *server = request->server;
    GW_LOCK_SCOPE(&server->mutex);
    if (server->is_stopping) return false;
    server->working++;
    if (!request->is_lasting) LIST_INSERT_HEAD(&server->lasting, request, link);
    return request->is_lasting = true;
}

static void dispose(void *ctx)
{
    gw_http_request *request = ctx;
    gw_server *server = request->server;
    if (request->feed.ended) request->feed.ended(request->feed.ctx);
    if (request->is_lasting) {
        pthread_mutex_lock(&server->mutex);
        LIST_REMOVE(request, link);
        pthread_cond_broadcast(&server->changed);
        pthread_mutex_unlock(&server->mutex);
    }
    gw_http_release(request);
}

static void begin_work(gw_http_request *request, int64_t memory)
{
    gw_work_begin(&request->work, request->share, memory,
                  request->server->settings.query_timeout_ms);
}

void gw_http_handle(gw_http_request *request)
{
    do {
        begin_work(request, GW_THREAD_BYTES);
        request->work.is_repeatable = true;
        gw_task_enter(&request->work.task);
        gw_http_run(request);
        gw_task_enter(NULL);
        gw_work_end(&request->work);
    } while (request->is_deferred);
    gw_http_drop_upload(request);
}

void gw_http_make_room(gw_http_request *request)
{
    gw_error problem;
    begin_work(request, 0);
    request->is_answered = gw_http_await_upload_room(request, &problem) != GW_OK;
    gw_work_end(&request->work);
    if (request->is_answered) gw_http_answer_problem(request, &problem);
}

/* Whether the feed has more to pull at once. */
static bool pull_piece(gw_http_request *request, gw_buffer *piece)
{
    gw_buffer_clear(piece);
    request->is_last_piece = !request->feed.pull(request->feed.ctx, piece);
    gw_buffer_add(&request->body, piece->data, piece->size);
    request->body.failed |= piece->failed;
    return piece->size && !request->is_last_piece && request->feed.is_slow(request->feed.ctx);
}

/* Passing a piece between threads costs more than making it, so a long feed is pulled in bulk while
 * its share has the memory. */
static bool takes_bulk(gw_http_request *request)
{
    if (!request->bulk_bytes &&
        gw_share_has_room(request->share, GW_LIMIT_STREAM_BYTES, 16 * BULK_BYTES))
        gw_share_recount(request->share, GW_LIMIT_STREAM_BYTES, &request->bulk_bytes, BULK_BYTES);
    return request->bulk_bytes > 0;
}

/* The work is not the thread's task, since a feed may take locks that others need. */
void gw_http_pull(gw_http_request *request)
{
    gw_task *task = &request->work.task;
    GW_SCOPED(gw_buffer_free) gw_buffer piece = {0};
    begin_work(request, 0);
    for (int i = 0; i < PULLS_AT_ONCE && task->check(task, NULL) == GW_OK; i++)
        if (!pull_piece(request, &piece) || !takes_bulk(request)) break;
    gw_work_end(&request->work);
    request->is_dry = !request->body.size;
    if (!request->feed.is_slow(request->feed.ctx))
        gw_share_recount(request->share, GW_LIMIT_STREAM_BYTES, &request->bulk_bytes, 0);
}

void gw_http_pace(gw_http_request *request)
{
    request->work.task.check(&request->work.task, NULL);
}

static void work(void *ctx)
{
    gw_http_request *request = ctx;
    gw_server *server = request->server;
    if (!gw_http_is_abandoned(request)) request->step(request);
    pthread_mutex_lock(&request->mutex);
    request->is_working = false;
    const bool has_ended = request->has_ended;
    gw_http_resume(request);
    pthread_mutex_unlock(&request->mutex);
    if (has_ended) dispose(request);

    pthread_mutex_lock(&server->mutex);
    server->working--;
    pthread_cond_broadcast(&server->changed);
    pthread_mutex_unlock(&server->mutex);
}

void gw_http_start_step(gw_http_request *request)
{
    gw_workers_submit(&request->server->workers, &request->job,
                      (gw_work_item){.run = work, .ctx = request, .share = request->share});
}

static void record(const gw_http_request *request)
{
    gw_server *server = request->server;
    gw_http_counts *counts = &server->counts;
    const gw_access access = {.client = request->client,
                              .user = request->token ? request->token->name : NULL,
                              .method = request->method,
                              .path = request->raw_path,
                              .code = request->sent_code,
                              .bytes = request->sent_bytes,
                              .duration_us = gw_monotonic_us() - request->started_us};
    size_t bucket = 0;
    while (bucket < GW_HTTP_TIME_BUCKETS && request->answer_us > gw_http_bucket_us[bucket])
        bucket++;
    counts->by_code[access.code]++;
    counts->by_time[bucket]++;
    counts->total_us += (uint64_t)request->answer_us;
    counts->sent_bytes += access.bytes;
    if (access.code >= 400 || !request->route->is_quiet) gw_access_log_add(&server->log, &access);
}

void gw_http_end(gw_http_request *request)
{
    if (request->sent_code) record(request);
    pthread_mutex_lock(&request->mutex);
    request->has_ended = true;
    request->is_suspended = false;
    if (request->is_watched) gw_http_unwatch(request);
    const bool is_working = request->is_working;
    if (is_working) gw_work_stop(&request->work, request->share);
    pthread_cond_signal(&request->taken);
    pthread_mutex_unlock(&request->mutex);
    if (is_working) return;
    if (request->feed.ended)
        gw_workers_submit(&request->server->workers, &request->job,
                          (gw_work_item){.run = dispose, .ctx = request});
    else
        dispose(request);
}

void gw_http_cut(gw_http_request *request)
{
    pthread_mutex_lock(&request->mutex);
    request->is_cut = true;
    gw_work_stop(&request->work, request->share);
    pthread_cond_signal(&request->taken);
    if (!request->is_working) gw_http_resume(request);
    pthread_mutex_unlock(&request->mutex);
    gw_workers_hasten(&request->server->workers, &request->job);
}

void gw_http_drain(gw_server *server)
{
    const int64_t deadline_ms = gw_monotonic_ms() + GRACE_MS;
    GW_LOCK_SCOPE(&server->mutex);
    for (gw_http_request *request = LIST_FIRST(&server->lasting); request;
         request = LIST_NEXT(request, link))
        gw_http_wake(request);
    while (!LIST_EMPTY(&server->lasting) &&
           gw_cond_wait_until(&server->changed, &server->mutex, deadline_ms))
        continue;
    for (gw_http_request *request = LIST_FIRST(&server->lasting); request;
         request = LIST_NEXT(request, link))
        gw_http_cut(request);
    while (server->working)
        pthread_cond_wait(&server->changed, &server->mutex);
}
