/* What a module of the server sees: its routes, the request, and the response.
 *
 * A file src/http/NAME_routes.c defines `const gw_http_module gw_http_NAME_routes`, and the build
 * finds it. Its paths go in schemas/openapi.json.
 *
 * A few network threads move all the bytes, and must never wait. So a handler runs on a
 * worker thread, where it may, unless its route says that it is quick.
 *
 * On a worker, the handler of a GET has a task (base/task.h), so its queries take turns and stop
 * with its client. Until it has flushed, it may fail for lack of memory and be run again. Any other
 * handler waits for its memory beforehand, and is then run once and to its end. */
#ifndef GW_HTTP_HTTP_H
#define GW_HTTP_HTTP_H

#include "analysis/question.h"
#include "base/basis.h"
#include "http/shares.h"

#include <geowake/query.h>
#include <geowake/server.h>
#include <geowake/serving.h>

/* It lasts, with all that it lends, until the response has ended. */
typedef struct gw_http_request gw_http_request;

/* A failure is answered as problem JSON, with a code that suits the status (GW_ERR_INVALID: 400,
 * _NOT_FOUND: 404, _GONE: 410, _UNAVAILABLE: 503). After a flush it cuts the response short. */
typedef gw_status gw_http_handler(gw_http_request *request, gw_error *err);

typedef enum {
    GW_HTTP_READ,   /* A valid token, which may read the path's {type} if it has one. */
    GW_HTTP_WRITE,  /* A token that may write the path's {type}; without one, every type. */
    GW_HTTP_MANAGE, /* The same, for making, altering and clearing it. */
    GW_HTTP_PUBLIC  /* No token. */
} gw_http_access;

typedef struct {
    const char *method; /* GET also serves HEAD. NULL ends a list. */
    /* `/collections/{type}/tiles/{z}/{x}/{y}`. A last `{name...}` takes the rest of the path. */
    const char *path;
    gw_http_handler *handle;
    gw_http_access access;
    /* `handle` is first tried on the network thread, where it must not wait or work for long: see
     * gw_http_defer. */
    bool is_quick;
    bool takes_file; /* The body goes to gw_http_upload_file, under the limit for bulk ingest. */
    bool is_vital;   /* It starts without waiting for a turn or for memory. */
    bool is_quiet;   /* Only its failures go to the access log. */
    int topics; /* The query options that it takes, and that the OpenAPI document lists for it. */
} gw_http_route;

/* The topics of all that chooses among a state's features; and of gw_results_choose. */
enum {
    GW_HTTP_CHOICE = GW_TOPIC_FILTER | GW_TOPIC_IDS | GW_TOPIC_BOX | GW_TOPIC_NEAR,
    GW_HTTP_FORM = GW_TOPIC_COLUMNS | GW_TOPIC_CRS
};

/* All but `routes` may be NULL. */
typedef struct {
    const gw_http_route *routes;
    /* Before the server listens. If it fails, neither `stop` nor `close` is called. */
    gw_status (*open)(gw_server *server, void **state, gw_error *err);
    /* Shutdown begins: release any handler that waits on the module. Requests may still come. */
    void (*stop)(void *state);
    /* Every request has ended. The views are still open. */
    void (*close)(void *state);
    /* Appends Prometheus text, on a worker thread. `request` tells what its token may see. */
    void (*add_metrics)(void *state, gw_http_request *request, gw_buffer *text);
    /* Must not wait. It adds the faults that leave the server of use. Anyone may read its error. */
    gw_status (*check_ready)(void *state, size_t *faults, gw_error *err);
    /* A few times a second, between `open` and `close`, on a thread where it may wait. */
    void (*tend)(void *state);
} gw_http_module;

/* The server. */

/* With every default filled in. */
const gw_server_options *gw_server_settings(const gw_server *server);
gw_store *gw_server_store(const gw_server *server);

/* What the module's `open` made. */
void *gw_server_state(const gw_server *server, const gw_http_module *module);

/* The `# HELP` and `# TYPE` lines. `kind` is `counter` or `gauge`. */
void gw_metric_begin(gw_buffer *text, const char *name, const char *kind, const char *help);

/* One sample. `label` may be NULL. */
void gw_metric_add(gw_buffer *text, const char *name, const char *label, const char *label_value,
                   double value);

/* The request. Names and values are decoded, valid UTF-8, and NULL if absent. */

gw_server *gw_http_server(const gw_http_request *request);
void *gw_http_state(const gw_http_request *request); /* Of the route's module. */
gw_arena *gw_http_arena(gw_http_request *request);
bool gw_http_is_head(const gw_http_request *request);
const char *gw_http_path_value(const gw_http_request *request, const char *name);
const char *gw_http_parameter(gw_http_request *request, const char *name);
const char *gw_http_header(const gw_http_request *request, const char *name);
gw_text gw_http_upload(const gw_http_request *request);
FILE *gw_http_upload_file(const gw_http_request *request); /* NULL if the body is empty. */

/* `http://localhost:8080`, as the client knows the server. Empty if a proxy hides that, so that
 * links start at the root. */
const char *gw_http_base_url(const gw_http_request *request);

/* The parameters in the order given, encoded again: `a=1&b=2`. NULL if memory has run out. */
const char *gw_http_parameters(gw_http_request *request);

/* Appends the same with a `?` before it, but for the one called `without`, which may be NULL.
 * False if there are none. */
bool gw_http_add_parameters(const gw_http_request *request, const char *without, gw_buffer *url);

/* That of the request's token. */
gw_share *gw_http_share(const gw_http_request *request);

/* For a long handler that has no task: waits for its turn on a core. Call it every few
 * milliseconds. */
void gw_http_pace(gw_http_request *request);

/* Appends to a temporary file, which it makes if `*file` is NULL, once the share has room. Give
 * `*counted` back to GW_LIMIT_FILE_BYTES when the file is closed. On a worker only. */
gw_status gw_http_write_scratch(gw_http_request *request, gw_text piece, FILE **file,
                                int64_t *counted, gw_error *err);

/* Keeps the request's memory, filter and views past the end of its response. Release it from any
 * thread, at the latest in the module's `close`. */
void gw_http_hold(gw_http_request *request);
void gw_http_release(gw_http_request *request);

/* The query options that have been read. */
gw_question *gw_http_question(gw_http_request *request);

/* Reads those of the route's topics, unless it has. */
gw_status gw_http_read_options(gw_http_request *request, const gw_schema *schema, gw_error *err);

/* Whether the URL has that parameter, and nothing has asked for it. */
bool gw_http_is_unasked(const gw_http_request *request, const char *name);

/* Fails if there is a parameter that nothing has asked for. */
gw_status gw_http_refuse_unread(gw_http_request *request, gw_error *err);

/* These leave the value alone if the parameter is absent. */
gw_status gw_http_integer(gw_http_request *request, const char *name, int64_t least, int64_t most,
                          int64_t *value, gw_error *err);
gw_status gw_http_duration(gw_http_request *request, const char *name, int64_t *duration_ms,
                           gw_error *err);

/* Percent-encodes all but letters, digits and `-._~:,`. */
void gw_buffer_add_url_part(gw_buffer *buffer, const char *text);

/* Permissions. A server without tokens allows everything, and every role. */

bool gw_http_may(const gw_http_request *request, gw_http_access access, const char *type);
bool gw_http_has_role(const gw_http_request *request, const char *role);

/* What belongs to the whole site, such as its floor plan, is for a token that may read some type.
 * Fails with 403 for any other. On a worker only. */
gw_status gw_http_require_reader(gw_http_request *request, gw_error *err);

/* Types and views, as the request's token sees them. Views belong to the server, and stay open
 * until the handler returns, or with a feed until the response ends. `name` NULL means the path's
 * {type}. Each checks that the token may read the type. On the network thread, they defer whatever
 * would wait. */

gw_store *gw_http_store(const gw_http_request *request);
gw_status gw_http_type(gw_http_request *request, const char *name, gw_type **type, gw_error *err);

/* Every request gets the same pointer, until the view fails or its type is dropped. */
gw_status gw_http_live_view(gw_http_request *request, const char *name, gw_view **view,
                            gw_error *err);

/* The live view; or, with `at`, `log-time`, `read-behind` or a KafkaLogTime in `filter`, a replay
 * view. Others share it: never step it. */
gw_status gw_http_view(gw_http_request *request, const char *name, gw_view **view, gw_error *err);

/* The same, but the live view even if it has only the newest events of its type. */
gw_status gw_http_newest_view(gw_http_request *request, const char *name, gw_view **view,
                              gw_error *err);

/* The live view of the path's type, for its schema and its counts of records. */
gw_status gw_http_unqueried_view(gw_http_request *request, gw_view **view, gw_error *err);

/* What the answer rests on, which its headers will say. The request's views count by themselves:
 * give this to a history's query. */
gw_basis *gw_http_basis(gw_http_request *request);

/* Those parameters. All is zero for the live view. */
gw_status gw_http_moment(gw_http_request *request, gw_replay_options *moment, gw_error *err);

/* Visits the types that the token may read, in name order. */
gw_status gw_http_each_type(gw_http_request *request, gw_type_fn visit, void *ctx, gw_error *err);

/* Of the view's features, in its own CRS; `*box` is NULL if none has a place. */
gw_status gw_http_bounds(gw_http_request *request, gw_view *view, const gw_box **box,
                         gw_error *err);

/* Reads the route's options, and OGC API's `bbox-crs`, `filter-lang`, `filter-crs`, `datetime` and
 * ATTRIBUTE=VALUE. Read your own parameters first: those are then not taken for attributes.
 * Coordinates are in WGS 84 unless the request or a `local` type says otherwise. `query` borrows
 * from the request. Its filter fails once the time limit for a query has passed. */
gw_status gw_http_query(gw_http_request *request, const gw_schema *schema, gw_query *query,
                        gw_error *err);

/* Lifts that limit, for a filter that a listener keeps. */
void gw_http_lift_time_limit(gw_http_request *request);

/* The response. It is 200 unless gw_http_respond says otherwise, and is sent when the handler
 * returns. */

/* `content_type` is a constant, or NULL with no body. */
void gw_http_respond(gw_http_request *request, int code, const char *content_type);
void gw_http_add_header(gw_http_request *request, const char *name, const char *value);
gw_buffer *gw_http_body(gw_http_request *request);

/* In place of the body: bytes that outlast the request, sent with no copy. */
void gw_http_lend_body(gw_http_request *request, gw_bytes bytes);

/* Sends the headers and the body so far, and waits while the client is behind. Fails if the client
 * has gone. On a worker only. In HTTP/1.0 nothing is sent before the body is whole. */
gw_status gw_http_flush(gw_http_request *request, gw_error *err);

/* Call it as the body grows: it flushes once that is worth it, or defers on the network thread. */
gw_status gw_http_flush_if_full(gw_http_request *request, gw_error *err);

/* A gw_sink_fn whose context is the request: adds to the body, then gw_http_flush_if_full. */
gw_status gw_http_sink(gw_text piece, void *request, gw_error *err);

/* A failure with a code of the caller's choice. Return what it returns. */
gw_status gw_http_fail(gw_http_request *request, int code, gw_error *err, const char *format, ...)
    GW_PRINTF(4);

bool gw_http_on_network_thread(const gw_http_request *request);

/* On the network thread: return this failure, and the handler starts again on a worker. */
gw_status gw_http_defer(gw_http_request *request, gw_error *err);

/* A response that goes on after its handler has returned, and holds no thread. That handler must be
 * on a worker. */
typedef struct {
    /* On a network thread, whenever the client has taken all that went before: appends what is
     * ready to `out`. If that is nothing, it is called again only after gw_http_wake. False ends
     * the response after `out`. */
    bool (*pull)(void *ctx, gw_buffer *out);
    /* Whether the next pull may take long. It is then made on a worker, in its turn. */
    bool (*is_slow)(void *ctx);
    /* Exactly once, on a worker, however the response ends, also if the handler goes on to fail.
     * Nothing may call gw_http_wake once this has returned. */
    void (*ended)(void *ctx);
    void *ctx;
} gw_http_feed;

/* Before a feed is made: waits until the share has the memory for one more. */
gw_status gw_http_prepare_feed(gw_http_request *request, gw_error *err);

/* What the handler has put in the body is sent first. Shutdown ends the response. */
void gw_http_continue(gw_http_request *request, gw_http_feed feed);

/* From any thread, holding any lock. It never waits, and a wake during `pull` is not lost. */
void gw_http_wake(gw_http_request *request);

#endif
