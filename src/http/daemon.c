/* The network threads: all that calls libmicrohttpd. */
#include "base/arena.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/late_library.h"
#include "http/parts.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_NETWORK_THREADS = 8,
    CONNECTION_MEMORY = 32 << 10, /* Holds the URL and the headers. */
    /* So much of a refused body is still read, or its sender might never see the answer. */
    MOST_DISCARDED = 4 << 20,
    LARGEST_IDLE_BUFFER = 16 << 10,
    SPOOL_PIECE = 32 << 10
};

// clang-format off
#define MHD_FUNCTIONS(X) \
    X(add_response_header) X(create_response_from_buffer) X(create_response_from_callback) \
    X(destroy_response) X(get_connection_info) X(get_connection_values_n) \
    X(get_reason_phrase_for) X(queue_response) X(resume_connection) X(start_daemon) \
    X(stop_daemon) X(suspend_connection)
// clang-format on
#define POINTER(name) __typeof__(MHD_##name) *(name);
#define FUNCTION(name) {"MHD_" #name, &mhd.name},

static struct {
    MHD_FUNCTIONS(POINTER)
} mhd;

gw_status gw_http_load(gw_error *err)
{
    static const gw_late_function functions[] = {MHD_FUNCTIONS(FUNCTION)};
    static gw_late_library library = {GW_MHD_PATH, functions, .count = GW_COUNT_OF(functions)};
    return gw_late_library_load(&library, err);
}

const char *gw_http_reason(int code)
{
    return mhd.get_reason_phrase_for((unsigned)code);
}

static void suspend(gw_http_request *request)
{
    request->is_suspended = true;
    mhd.suspend_connection(request->connection);
}

void gw_http_resume(gw_http_request *request)
{
    if (request->is_suspended) mhd.resume_connection(request->connection);
    request->is_suspended = false;
}

/* False if the server is stopping. */
static bool hand_to_worker(gw_http_request *request, gw_http_step *step)
{
    if (!request->is_lasting)
        request->socket =
            mhd.get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                ->connect_fd;
    if (!gw_http_enlist(request)) return false;
    pthread_mutex_lock(&request->mutex);
    request->step = step;
    request->is_working = true;
    suspend(request);
    pthread_mutex_unlock(&request->mutex);
    gw_http_start_step(request);
    return true;
}

static void swap(gw_buffer *a, gw_buffer *b)
{
    const gw_buffer kept = *a;
    *a = *b;
    *b = kept;
}

typedef enum { FILLED, SUSPENDED, FINISHED, CUT, FOR_WORKER } refill_result;

/* With the mutex held, which it lets go of while it pulls. */
static refill_result refill_from_feed(gw_http_request *request)
{
    while (request->feed.pull && !request->is_last_piece && !request->server->is_stopping) {
        const bool has_news = request->is_woken || !request->is_dry;
        request->is_woken = false;
        if (request->feed.is_slow(request->feed.ctx)) return has_news ? FOR_WORKER : SUSPENDED;
        request->is_dry = false;
        pthread_mutex_unlock(&request->mutex);
        request->is_last_piece = !request->feed.pull(request->feed.ctx, &request->sending);
        pthread_mutex_lock(&request->mutex);
        if (request->sending.failed || request->is_cut) return CUT;
        if (request->sending.size) return FILLED;
        if (request->is_woken || request->is_last_piece) continue;
        if (request->sending.capacity > LARGEST_IDLE_BUFFER) gw_buffer_free(&request->sending);
        gw_buffer_free(&request->flushed);
        gw_buffer_free(&request->body);
        return SUSPENDED;
    }
    return FINISHED;
}

static refill_result refill(gw_http_request *request)
{
    gw_buffer_clear(&request->sending);
    request->sending_at = 0;
    refill_result result = FILLED;
    pthread_mutex_lock(&request->mutex);
    if (request->is_cut || (!request->is_working && request->body.failed)) {
        result = CUT;
    } else if (request->flushed.size) {
        swap(&request->sending, &request->flushed);
        pthread_cond_signal(&request->taken);
    } else if (request->is_working) {
        result = SUSPENDED;
    } else if (request->body.size) {
        swap(&request->sending, &request->body);
    } else {
        result = refill_from_feed(request);
    }
    if (result == SUSPENDED) suspend(request);
    pthread_mutex_unlock(&request->mutex);
    if (result != FOR_WORKER) return result;
    return hand_to_worker(request, gw_http_pull) ? SUSPENDED : FINISHED;
}

static ssize_t read_spool(void *ctx, uint64_t position, char *out, size_t room)
{
    gw_http_request *request = ctx;
    const ssize_t size = pread(fileno(request->spool), out, room, (off_t)position);
    if (size <= 0) return MHD_CONTENT_READER_END_WITH_ERROR;
    request->sent_bytes = position + (uint64_t)size;
    return size;
}

static ssize_t read_stream(void *ctx, uint64_t position, char *out, size_t room)
{
    (void)position;
    gw_http_request *request = ctx;
    switch (request->sending_at < request->sending.size ? FILLED : refill(request)) {
    case FOR_WORKER:
    case SUSPENDED: return 0;
    case FINISHED: return MHD_CONTENT_READER_END_OF_STREAM;
    case CUT: return MHD_CONTENT_READER_END_WITH_ERROR;
    case FILLED: break;
    }
    const size_t left = request->sending.size - request->sending_at;
    const size_t size = left < room ? left : room;
    memcpy(out, request->sending.data + request->sending_at, size);
    request->sending_at += size;
    request->sent_bytes += size;
    return (ssize_t)size;
}

static bool add_headers(const gw_http_request *request, struct MHD_Response *response)
{
    const char *origin = gw_http_allowed_origin(request);
    const char *const common[][2] = {
        {"Content-Type", request->content_type},
        {"X-Content-Type-Options", "nosniff"},
        {"Vary", request->server->settings.allowed_origins ? "Origin" : NULL},
        {"Access-Control-Allow-Origin", origin},
        {"Access-Control-Expose-Headers", origin ? "*" : NULL},
        {"Connection", request->server->is_stopping || request->closes ? "close" : NULL}};
    bool is_whole = true;
    for (size_t i = 0; i < GW_COUNT_OF(common); i++)
        if (common[i][1]) is_whole &= mhd.add_response_header(response, common[i][0], common[i][1]);
    for (const gw_http_pair *pair = request->response_headers; pair; pair = pair->next)
        is_whole &= mhd.add_response_header(response, pair->name, pair->value);
    return is_whole;
}

static enum MHD_Result send_response(gw_http_request *request)
{
    pthread_mutex_lock(&request->mutex);
    const bool is_streamed = request->is_streamed || request->feed.pull;
    const bool is_unanswered = request->is_cut && !is_streamed;
    pthread_mutex_unlock(&request->mutex);
    if (is_unanswered) return MHD_NO;
    struct MHD_Response *response = NULL;
    if (is_streamed) {
        response =
            mhd.create_response_from_callback(MHD_SIZE_UNKNOWN, 4096, read_stream, request, NULL);
    } else if (request->spool) {
        response = mhd.create_response_from_callback((uint64_t)request->spool_bytes, SPOOL_PIECE,
                                                     read_spool, request, NULL);
    } else {
        const gw_bytes body = request->lent.data ? request->lent : gw_buffer_bytes(&request->body);
        response =
            mhd.create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_PERSISTENT);
        request->sent_bytes = gw_http_is_head(request) ? 0 : body.size;
    }
    if (!response) return MHD_NO;
    request->sent_code = request->code;
    request->answer_us = gw_monotonic_us() - request->started_us;
    const enum MHD_Result result =
        add_headers(request, response)
            ? mhd.queue_response(request->connection, (unsigned)request->code, response)
            : MHD_NO;
    mhd.destroy_response(response);
    return result;
}

static void refuse(gw_http_request *request, const gw_error *problem)
{
    gw_http_answer_problem(request, problem);
    request->is_answered = true;
}

typedef struct {
    gw_http_request *request;
    gw_error problem;
} reading;

/* Copies, since a worker can outlast the connection. */
static enum MHD_Result take_value(void *ctx, enum MHD_ValueKind kind, const char *name,
                                  size_t name_size, const char *value, size_t value_size)
{
    reading *r = ctx;
    gw_http_request *request = r->request;
    gw_status status = GW_OK;
    if (kind == MHD_HEADER_KIND) {
        name = gw_arena_copy(request->arena, name, name_size);
        value = gw_arena_copy(request->arena, value, value_size);
    } else if (name_size) {
        status = gw_http_decode(request, (gw_text){name, name_size}, &name, &r->problem);
        if (status == GW_OK)
            status = gw_http_decode(request, (gw_text){value, value_size}, &value, &r->problem);
    } else {
        return MHD_YES;
    }
    gw_http_pair **list = kind == MHD_HEADER_KIND ? &request->headers : &request->parameters;
    if (status == GW_OK && !gw_http_pair_add(request, list, name, value))
        status = gw_fail_memory(&r->problem);
    return status == GW_OK ? MHD_YES : MHD_NO;
}

static void name_client(gw_http_request *request)
{
    const struct sockaddr *address =
        mhd.get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    const void *number = address->sa_family == AF_INET6
                             ? (const void *)&((const struct sockaddr_in6 *)address)->sin6_addr
                             : (const void *)&((const struct sockaddr_in *)address)->sin_addr;
    inet_ntop(address->sa_family, number, request->client, sizeof request->client);
}

/* A connection counts for the last token that it has carried. */
static gw_status assign_share(gw_http_request *request, gw_error *err)
{
    gw_server *server = request->server;
    if (server->shares.count == 1 || !request->token) return GW_OK;
    gw_share *share = request->share = gw_http_share_of(server, request->token);
    gw_share_note_active(share, request->started_us);
    gw_share **holder =
        (gw_share **)mhd
            .get_connection_info(request->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
            ->socket_context;
    if (!holder) return gw_fail_memory(err);
    if (*holder == share) return GW_OK;
    if (*holder) gw_share_count(*holder, GW_LIMIT_CONNECTIONS, -1);
    request->closes = !gw_share_take(share, GW_LIMIT_CONNECTIONS, 1);
    *holder = request->closes ? NULL : share;
    return request->closes ? gw_share_refuse(share, GW_LIMIT_CONNECTIONS, err) : GW_OK;
}

/* For a request that was refused at its headers. An answer before the body has come closes the
 * connection. */
static enum MHD_Result turn_away(gw_http_request *request)
{
    return request->declared_size > MOST_DISCARDED || gw_http_header(request, "Expect")
               ? send_response(request)
               : MHD_YES;
}

static void refuse_while_stopping(gw_http_request *request)
{
    refuse(request, &(gw_error){GW_ERR_UNAVAILABLE, "the server is stopping"});
}

static enum MHD_Result begin(gw_http_request *request, const char *method, const char *path)
{
    request->method = gw_arena_string(request->arena, method);
    request->raw_path = gw_arena_string(request->arena, path);
    if (!request->method || !request->raw_path) return MHD_NO;
    if (request->server->log.sink) name_client(request);
    reading r;
    r.request = request;
    r.problem.status = GW_OK;
    mhd.get_connection_values_n(request->connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND,
                                take_value, &r);
    const char *length = gw_http_header(request, "Content-Length");
    if (length && !gw_integer_parse(gw_text_of(length), &request->declared_size))
        request->declared_size = INT64_MAX;
    gw_status status =
        r.problem.status == GW_OK ? gw_http_admit(request, &r.problem) : r.problem.status;
    /* Also if the token may not do what it asks. */
    if (assign_share(request, &r.problem) != GW_OK)
        status = r.problem.status, request->failure_code = 0;
    if (status == GW_OK && !length) return MHD_YES;
    if (status == GW_OK) status = gw_http_check_upload(request, request->declared_size, &r.problem);
    if (status != GW_OK) {
        refuse(request, &r.problem);
        return turn_away(request);
    }
    if (gw_http_take_upload_room(request, request->declared_size)) return MHD_YES;
    request->awaits_room = true;
    if (hand_to_worker(request, gw_http_make_room)) return MHD_YES;
    request->awaits_room = false;
    refuse_while_stopping(request);
    return turn_away(request);
}

static enum MHD_Result take_upload(gw_http_request *request, gw_text piece)
{
    request->upload_size += piece.size;
    if (request->is_answered) return request->upload_size <= MOST_DISCARDED ? MHD_YES : MHD_NO;
    gw_error problem;
    if (gw_http_keep_upload(request, piece, &problem) != GW_OK) {
        gw_http_drop_upload(request);
        refuse(request, &problem);
        request->upload_size = 0;
    }
    return MHD_YES;
}

static void run_quickly(gw_http_request *request)
{
    /* The thread's own clock costs a system call, but counts no time that others have taken. */
    const bool is_timed = gw_shares_are_contended(&request->server->shares, request->started_us);
    const int64_t since_us = is_timed ? gw_clock_us(CLOCK_THREAD_CPUTIME_ID) : 0;
    request->is_on_network = true;
    gw_http_run(request);
    request->is_on_network = false;
    if (is_timed)
        gw_share_note_slow(request->share, gw_clock_us(CLOCK_THREAD_CPUTIME_ID) - since_us,
                           request->started_us);
}

static enum MHD_Result answer(gw_http_request *request)
{
    if (request->is_answered) return send_response(request);
    request->is_answered = true;
    if (request->route->is_quick && gw_share_may_hurry(request->share, request->started_us)) {
        run_quickly(request);
        if (!request->is_deferred) return send_response(request);
    }
    if (hand_to_worker(request, gw_http_handle)) return MHD_YES;
    refuse_while_stopping(request);
    return send_response(request);
}

/* Called for the headers, for each piece of a body, at its end, and again once resumed. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **slot)
{
    gw_http_request *request = *slot;
    if (!request) {
        *slot = request = gw_http_request_new(server);
        if (!request) return MHD_NO;
        request->connection = connection;
        request->is_http_1_0 = strcmp(version, MHD_HTTP_VERSION_1_0) == 0;
        return begin(request, method, path);
    }
    const gw_text piece = {upload, *upload_size};
    *upload_size = 0;
    if (request->awaits_room) {
        request->awaits_room = false;
        if (!piece.size) return request->is_answered ? turn_away(request) : MHD_YES;
    }
    return piece.size ? take_upload(request, piece) : answer(request);
}

static void on_end(void *server, struct MHD_Connection *connection, void **slot,
                   enum MHD_RequestTerminationCode reason)
{
    (void)server, (void)connection, (void)reason;
    if (*slot) gw_http_end(*slot);
    *slot = NULL;
}

static void on_connection(void *ctx, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    (void)connection;
    gw_server *server = ctx;
    const bool has_started = event == MHD_CONNECTION_NOTIFY_STARTED;
    server->counts.connections += has_started ? 1 : -1;
    gw_share **holder = (gw_share **)*slot;
    if (server->shares.count == 1) {
        gw_share_count(server->shares.each, GW_LIMIT_CONNECTIONS, has_started ? 1 : -1);
    } else if (has_started) {
        *slot = calloc(1, sizeof *holder);
    } else {
        if (holder && *holder) gw_share_count(*holder, GW_LIMIT_CONNECTIONS, -1);
        free((void *)holder);
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the library sets the signature. */
static size_t leave_encoded(void *ctx, struct MHD_Connection *connection, char *text)
{
    (void)ctx, (void)connection;
    return strlen(text);
}

gw_status gw_http_start(gw_server *server, int socket, gw_error *err)
{
    const gw_server_options *settings = &server->settings;
    long threads = sysconf(_SC_NPROCESSORS_ONLN);
    if (threads > MOST_NETWORK_THREADS) threads = MOST_NETWORK_THREADS;
    if ((size_t)threads > settings->max_connections) threads = 1;
    const struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, socket, NULL},
        {MHD_OPTION_THREAD_POOL_SIZE, threads > 1 ? threads : 0, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)settings->max_connections, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, (settings->idle_timeout_ms + 999) / 1000, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_end, server},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_encoded, NULL},
        {settings->tls_key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, server->key.data},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL}};
    const unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME |
                           (settings->tls_key ? MHD_USE_TLS : 0);
    server->daemon = mhd.start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY,
                                      options, MHD_OPTION_END);
    if (server->daemon) return GW_OK;
    if (!settings->tls_key) return gw_fail_errno(err, "serve on", server->address);
    return gw_fail(err, GW_ERR_INVALID,
                   "%s and %s are not a PEM certificate and its unencrypted key",
                   settings->tls_certificate, settings->tls_key);
}

void gw_http_stop(gw_server *server)
{
    mhd.stop_daemon(server->daemon);
}
