/* What a handler says, and how a long body passes from its worker to the network thread. */
#include "base/arena.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "filter/amend.h"
#include "http/parts.h"

#include <geowake/output.h>

#include <stdarg.h>

/* A body that stays under the first is sent whole, so that a late failure still gets its code. */
enum { LARGEST_WHOLE_BODY = 1 << 20, PIECE_SIZE = 128 << 10 };

enum {
    LARGEST_UNCOUNTED_BODY = 64 << 10,
    FEED_BYTES = 32 << 10 /* For the piece that is being sent. */
};

gw_buffer *gw_http_respond(gw_http_request *request, int code, const char *content_type)
{
    if (!request->is_streamed) {
        request->code = code;
        request->content_type = content_type;
    }
    return &request->body;
}

void gw_http_add_header(gw_http_request *request, const char *name, const char *value)
{
    gw_arena *arena = request->arena;
    if (!request->is_streamed &&
        !gw_http_pair_add(request, &request->response_headers, gw_arena_string(arena, name),
                          value ? gw_arena_string(arena, value) : NULL))
        request->body.failed = true;
}

void gw_http_add_basis_headers(gw_http_request *request)
{
    const gw_basis *basis = gw_http_basis(request);
    char time[GW_TIME_TEXT_SIZE];
    if (basis->partial) gw_http_add_header(request, "Geowake-Partial", "true");
    if (basis->stale)
        gw_http_add_header(request, "Geowake-As-Of", gw_time_format(basis->as_of_ms, time));
    if (basis->thinned)
        gw_http_add_header(request, "Geowake-Thinned-Before",
                           gw_time_format(basis->thinned_before_ms, time));
    if (basis->newest_only)
        gw_http_add_header(request, "Geowake-Events-From",
                           gw_time_format(basis->events_from_ms, time));
    if (basis->partitions) gw_http_add_header(request, "Geowake-Partitions", basis->partitions);
}

bool gw_http_is_abandoned(gw_http_request *request)
{
    GW_LOCK_SCOPE(&request->mutex);
    return request->has_ended || request->is_cut;
}

gw_status gw_http_write_scratch(gw_http_request *request, gw_text piece, FILE **file,
                                int64_t *counted, gw_error *err)
{
    const int64_t size = (int64_t)piece.size;
    gw_status status =
        gw_share_check_size(request->share, GW_LIMIT_FILE_BYTES, *counted + size, err);
    if (status == GW_OK) status = gw_work_take(&request->work, GW_LIMIT_FILE_BYTES, size, err);
    if (status != GW_OK) return status;
    *counted += size;
    if (!*file) status = gw_scratch_file(file, err);
    return status == GW_OK ? gw_file_sink(piece, *file, err) : status;
}

/* In HTTP/1.0, a body of no stated length ends where the connection does, so that nobody could tell
 * a cut one from a whole one. That is how nginx asks, unless it is told otherwise. */
static gw_status spool(gw_http_request *request, gw_error *err)
{
    const gw_text piece = gw_buffer_text(&request->body);
    request->body.size = 0;
    return gw_http_write_scratch(request, piece, &request->spool, &request->spool_bytes, err);
}

void gw_http_drop_spool(gw_http_request *request)
{
    if (request->spool) fclose(request->spool);
    request->spool = NULL;
    gw_share_recount(request->share, GW_LIMIT_FILE_BYTES, &request->spool_bytes, 0);
}

/* Sends the headers and the body so far, and waits while the client is behind. In HTTP/1.0 nothing
 * is sent before the body is whole. */
static gw_status flush(gw_http_request *request, gw_error *err)
{
    if (request->is_on_network) return gw_http_defer(request, err);
    const bool spools = request->is_http_1_0 && !gw_http_is_head(request);
    if (!spools && !request->is_streamed) gw_http_add_basis_headers(request);
    if (request->body.failed) return gw_fail_memory(err);
    request->has_flushed = true;
    if (spools) return spool(request, err);
    request->work.is_repeatable = false;
    const int64_t since_ms = gw_monotonic_ms();
    pthread_mutex_lock(&request->mutex);
    request->stalled_at_ms = since_ms;
    if (request->flushed.size) gw_task_rest(NULL);
    while (request->flushed.size && !request->has_ended && !request->is_cut)
        pthread_cond_wait(&request->taken, &request->mutex);
    request->stalled_at_ms = 0;
    const bool is_heard = !request->has_ended && !request->is_cut;
    if (is_heard) {
        const gw_buffer empty = request->flushed;
        request->flushed = request->body;
        request->body = empty;
        if (!request->is_streamed) request->is_streamed = true;
        gw_http_resume(request);
    }
    pthread_mutex_unlock(&request->mutex);
    /* Waiting for the client is not the query's time. */
    const int64_t waited_ms = gw_monotonic_ms() - since_ms;
    if (request->filter) gw_filter_extend_time(request->filter, waited_ms);
    if (request->work.deadline_ms) request->work.deadline_ms += waited_ms;
    return is_heard ? GW_OK : gw_fail(err, GW_ERR_UNAVAILABLE, "the connection has ended");
}

gw_status gw_http_flush_if_full(gw_http_request *request, gw_error *err)
{
    const size_t full = request->has_flushed ? PIECE_SIZE : LARGEST_WHOLE_BODY;
    return request->body.size < full ? gw_buffer_status(&request->body, err) : flush(request, err);
}

/* The client may take long to read its answer. */
static gw_status count_answer(gw_http_request *request, gw_error *err)
{
    /* A streamed body goes round in three buffers, one of which held its first part. */
    const int64_t bytes =
        (int64_t)request->body.capacity + (request->is_streamed ? 2 * LARGEST_WHOLE_BODY : 0);
    if (!request->is_on_network)
        gw_share_count(request->share, GW_LIMIT_MEMORY, bytes);
    else if (!gw_share_take(request->share, GW_LIMIT_MEMORY, bytes))
        return gw_http_defer(request, err);
    request->answer_bytes = bytes;
    return GW_OK;
}

gw_status gw_http_finish_body(gw_http_request *request, gw_error *err)
{
    if (request->body.failed) return gw_fail_memory(err);
    if (request->spool) {
        const gw_status status = spool(request, err);
        gw_buffer_free(&request->body);
        return status;
    }
    const bool is_large = request->body.size > LARGEST_UNCOUNTED_BODY || request->is_streamed;
    return is_large ? count_answer(request, err) : GW_OK;
}

gw_status gw_http_sink(gw_text piece, void *ctx, gw_error *err)
{
    gw_http_request *request = ctx;
    gw_buffer_add(&request->body, piece.data, piece.size);
    return gw_http_flush_if_full(request, err);
}

gw_status gw_http_fail(gw_http_request *request, int code, gw_error *err, const char *format, ...)
{
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    request->failure_code = code;
    return gw_fail(err, code < 500 ? GW_ERR_INVALID : GW_ERR_UNAVAILABLE, "%s", message);
}

gw_status gw_http_defer(gw_http_request *request, gw_error *err)
{
    request->is_deferred = request->is_on_network;
    return gw_fail(err, GW_ERR_UNAVAILABLE, "this takes a worker");
}

gw_status gw_http_prepare_feed(gw_http_request *request, gw_error *err)
{
    const int64_t bytes = FEED_BYTES + gw_task_memory() - GW_THREAD_BYTES;
    gw_status status = gw_share_check_size(request->share, GW_LIMIT_STREAM_BYTES, bytes, err);
    if (status == GW_OK) status = gw_work_take(&request->work, GW_LIMIT_STREAM_BYTES, bytes, err);
    if (status != GW_OK) return status;
    request->feed_bytes = bytes;
    request->work.is_repeatable = false;
    return gw_task_rest(err);
}

void gw_http_continue(gw_http_request *request, gw_http_feed feed)
{
    gw_share_recount(request->share, GW_LIMIT_STREAM_BYTES, &request->feed_bytes,
                     FEED_BYTES + gw_task_memory() - GW_THREAD_BYTES);
    GW_LOCK_SCOPE(&request->mutex);
    request->feed = feed;
}

void gw_http_wake(void *ctx)
{
    gw_http_request *request = ctx;
    GW_LOCK_SCOPE(&request->mutex);
    request->is_woken = true;
    if (!request->is_working) gw_http_resume(request);
}

static int code_of(gw_status status)
{
    switch (status) {
    case GW_ERR_INVALID: return 400;
    case GW_ERR_DENIED: return 403;
    case GW_ERR_NOT_FOUND: return 404;
    case GW_ERR_EXISTS: return 409;
    case GW_ERR_GONE: return 410;
    case GW_ERR_UNAVAILABLE: return 503;
    case GW_ERR_UNCERTAIN: return 504;
    default: return 500;
    }
}

void gw_json_separate(gw_buffer *json)
{
    if (json->size && !strchr("[{", json->data[json->size - 1])) gw_buffer_add_char(json, ',');
}

void gw_json_add_numbers(gw_buffer *json, const double *numbers, size_t count)
{
    gw_buffer_add_char(json, '[');
    for (size_t i = 0; i < count; i++) {
        gw_json_separate(json);
        gw_buffer_add_double(json, numbers[i]);
    }
    gw_buffer_add_char(json, ']');
}

void gw_json_add_message(gw_buffer *json, const char *before, const char *message)
{
    char mended[sizeof(gw_error)];
    const size_t size = strnlen(message, sizeof mended);
    memcpy(mended, message, size);
    for (size_t at = 0; at < size;) {
        size_t width = 1;
        while (at + width <= size && width <= 4 && !gw_utf8_valid((gw_text){mended + at, width}))
            width++;
        if (at + width > size || width > 4) mended[at] = '?', width = 1;
        at += width;
    }
    gw_buffer_add_string(json, before);
    gw_json_add_string(json, (gw_text){mended, size});
}

gw_buffer *gw_http_begin_problem(gw_http_request *request, int code, const char *detail)
{
    gw_buffer *body = gw_http_respond(request, code, "application/problem+json");
    gw_buffer_printf(body, "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%d",
                     gw_http_reason(code), code);
    gw_json_add_message(body, ",\"detail\":", detail);
    return body;
}

void gw_http_answer_problem(gw_http_request *request, const gw_error *problem)
{
    const int code = request->failure_code ? request->failure_code : code_of(problem->status);
    if (code == 500) gw_notify(&request->server->notifier, "%s", problem->message);
    if (code == 401) gw_http_add_header(request, "WWW-Authenticate", gw_http_challenge(request));
    gw_buffer *body = gw_http_begin_problem(request, code, problem->message);
    gw_json_add_basis(body, gw_http_basis(request));
    gw_buffer_add_string(body, "}\n");
    gw_http_add_basis_headers(request);
}
