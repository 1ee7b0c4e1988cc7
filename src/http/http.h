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
#include "http/access_log.h"
#include "http/views.h"
#include "http/workers.h"

#include <geowake/query.h>
#include <geowake/server.h>
#include <geowake/serving.h>

#include <arpa/inet.h>

#define GW_JSON_TYPE "application/json"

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
    bool takes_file; /* The body goes to `upload_file`, under the limit for bulk ingest. */
    bool is_vital;   /* It starts without waiting for a turn or for memory. */
    bool is_quiet;   /* Only its failures go to the access log. */
    int topics;  /* The query options that it takes, and that the OpenAPI document lists for it. */
    int variant; /* For a handler that serves several routes. */
} gw_http_route;

/* The topics of all that chooses among a state's features; and of gw_results_choose. */
enum {
    GW_HTTP_CHOICE = GW_TOPIC_FILTER | GW_TOPIC_IDS | GW_TOPIC_BOX | GW_TOPIC_NEAR,
    GW_HTTP_FORM = GW_TOPIC_COLUMNS | GW_TOPIC_CRS
};

/* All but `routes` may be NULL. */
typedef struct {
    const gw_http_route *routes;
    size_t state_size; /* Its state starts as so many zeros. */
    /* Before the server listens. If it fails, `stop` and `close` are still called. */
    gw_status (*open)(gw_server *server, void *state, gw_error *err);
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

enum { GW_HTTP_CODES = 600, GW_HTTP_MOST_MISSED = 32 };

extern const gw_http_module *const gw_http_modules[]; /* NULL ends it. */

/* Upper bounds of the histogram of response times. The last count is for all that is slower. */
enum { GW_HTTP_TIME_BUCKETS = 8 };
extern const int64_t gw_http_bucket_us[GW_HTTP_TIME_BUCKETS];

typedef struct {
    _Atomic uint64_t by_code[GW_HTTP_CODES], by_time[GW_HTTP_TIME_BUCKETS + 1];
    _Atomic uint64_t total_us, sent_bytes, abandoned;
    _Atomic int64_t connections;
} gw_http_counts;

struct gw_server {
    gw_store *store;
    gw_server_options settings; /* With every default filled in. */
    gw_notifier notifier;
    gw_arena *arena;
    char address[INET6_ADDRSTRLEN + 20];
    gw_tokens tokens;
    gw_buffer certificate, key;
    struct MHD_Daemon *daemon;
    gw_shares shares;
    int64_t machine_memory;  /* 0 unless the budget follows it. */
    int64_t least_uncounted; /* Resident bytes outside the budget, since malloc was trimmed. */
    gw_workers workers;
    gw_views views;
    gw_access_log log;
    gw_http_counts counts;
    void **states; /* Of the modules that are open. */
    size_t state_count;
    pthread_t tender;
    pthread_t watcher;
    bool has_tender, has_watcher;
    int hangups; /* An epoll of the sockets whose requests are to stop with their clients. */
    _Atomic bool is_stopping, has_drained;

    pthread_mutex_t mutex; /* Guards the rest. Take it before a request's. */
    pthread_cond_t changed, stopping;
    LIST_HEAD(, gw_http_request) lasting; /* Those that have a worker or a feed. */
    size_t working;                       /* How many of them have a handler yet to return. */
    LIST_HEAD(, gw_http_request) spare;
    size_t spare_count, spare_bytes;
};

typedef struct gw_http_pair {
    const char *name, *value;
    bool is_asked, is_read; /* Of a parameter: by its name; and with this value. */
    struct gw_http_pair *next;
} gw_http_pair;

/* Something that a worker does for a request. */
typedef void gw_http_step(gw_http_request *request);

/* A handler reads what was asked. The rest of its response goes through the calls below. */
struct gw_http_request {
    /* It keeps these when it is used again. */
    gw_arena *arena;
    gw_buffer body;
    pthread_mutex_t mutex;
    pthread_cond_t taken;

    gw_server *server;
    struct MHD_Connection *connection; /* Not to be used once `has_ended`. */
    LIST_ENTRY(gw_http_request) link;  /* Among the lasting, or the spare. */
    gw_work_item job;
    gw_work work;
    _Atomic size_t holders;
    int watches; /* How often the watcher has seen it. Guarded by the server's mutex. */

    /* What was asked. */
    const char *method, *raw_path, *host;
    bool is_http_1_0;
    char client[INET6_ADDRSTRLEN];
    gw_http_pair *headers, *parameters, *path_values;
    const gw_http_route *route;
    void *state;           /* Of the route's module. */
    const gw_token *token; /* NULL on a server without tokens, and for a public route. */
    gw_share *share;
    gw_buffer upload;
    FILE *upload_file; /* NULL if the body is empty. */
    size_t upload_size;
    int64_t declared_size, upload_room; /* The latter is what the share has counted. */
    int64_t started_us;

    /* The handler's own. */
    gw_question question; /* The query options that have been read. */
    int read_topics;
    gw_filter *filter;
    const gw_schema *searched; /* Its attributes are parameters too. */
    bool takes_null;           /* As for items: null meets every `bbox` and `datetime`. */
    int64_t now_ms;            /* 0 until a time is read. */
    const char *missed[GW_HTTP_MOST_MISSED]; /* Parameters that were looked for, and are absent. */
    size_t missed_count;
    gw_view_hold *holds;
    gw_basis basis;
    bool is_on_network, is_deferred;
    int code, failure_code;
    const char *content_type;
    gw_http_pair *response_headers;
    gw_bytes lent; /* In place of the body: bytes that outlast the request. */
    FILE *spool;   /* Has the whole body. */
    int64_t spool_bytes;
    int64_t answer_bytes, feed_bytes, bulk_bytes; /* The memory that the share counts for them. */
    gw_http_feed feed;
    bool has_flushed, is_streamed;

    /* The network thread's own. */
    bool is_answered, is_lasting, is_last_piece, awaits_room, closes;
    bool is_dry; /* The last pull on a worker gave nothing. */
    int socket;
    int sent_code;
    int64_t answer_us; /* Until the response began. */
    gw_buffer sending;
    size_t sending_at;
    uint64_t sent_bytes;

    /* Guarded by the mutex. */
    gw_http_step *step;
    gw_buffer flushed;
    int64_t stalled_at_ms; /* Since when its worker waits for the client; otherwise 0. */
    bool is_working, is_suspended, is_woken, is_cut, is_watched, has_ended;
};

/* Metrics. */

/* The `# HELP` and `# TYPE` lines. A name with `_total` is a counter's, and any other a gauge's. */
void gw_metric_begin(gw_buffer *text, const char *name, const char *help);

/* One sample. `label` may be NULL. */
void gw_metric_add(gw_buffer *text, const char *name, const char *label, const char *label_value,
                   double value);

/* Both, for a metric with no label. */
void gw_metric_single(gw_buffer *text, const char *name, const char *help, double value);

/* The request. Names and values are decoded, valid UTF-8, and NULL if absent. */

bool gw_http_is_head(const gw_http_request *request);
const char *gw_http_path_value(const gw_http_request *request, const char *name);
const char *gw_http_parameter(gw_http_request *request, const char *name);
const char *gw_http_header(const gw_http_request *request, const char *name);

/* `http://localhost:8080`, as the client knows the server. Empty if a proxy hides that, so that
 * links start at the root. */
const char *gw_http_base_url(const gw_http_request *request);

/* Appends the parameters in the order given, encoded again, but for the one called `without`, which
 * may be NULL: `?a=1&b=2`. False if there are none. */
bool gw_http_add_parameters(const gw_http_request *request, const char *without, gw_buffer *url);

/* For a long handler that has no task: waits for its turn on a core. Call it every few
 * milliseconds. */
void gw_http_pace(gw_http_request *request);

/* Appends to a temporary file, which it makes if `*file` is NULL, once the share has room. Give
 * `*counted` back to GW_LIMIT_FILE_BYTES when the file is closed. On a worker only. */
gw_status gw_http_write_scratch(gw_http_request *request, gw_text piece, FILE **file,
                                int64_t *counted, gw_error *err);

/* Keeps the request's memory, filter and views past the end of its response. Release it from any
 * thread, at the latest in the module's `close`. `ctx` is the request. */
void gw_http_hold(void *ctx);
void gw_http_release(void *ctx);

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

typedef enum {
    /* The live view; or, with `at`, `log-time`, `read-behind` or a KafkaLogTime in `filter`, a
     * replay view. Others share it: never step it. */
    GW_HTTP_WHOLE,
    GW_HTTP_NEWEST,   /* The same, but live even if that has only the newest events of its type. */
    GW_HTTP_LIVE,     /* Every request gets the same one, until it fails or its type is dropped. */
    GW_HTTP_UNQUERIED /* That too, for its schema and its counts of records. */
} gw_http_view_use;

gw_status gw_http_view(gw_http_request *request, const char *name, gw_http_view_use use,
                       gw_view **view, gw_error *err);

/* What the answer rests on, which its headers will say. The request's views count by themselves:
 * give this to a history's query. */
gw_basis *gw_http_basis(gw_http_request *request);

/* Those parameters. All is zero for the live view. */
gw_status gw_http_moment(gw_http_request *request, gw_replay_options *moment, gw_error *err);

/* Visits the types that the token may read, in name order. */
gw_status gw_http_each_type(gw_http_request *request, gw_type_fn visit, void *ctx, gw_error *err);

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

/* `content_type` is a constant, or NULL with no body. Gives the body. */
gw_buffer *gw_http_respond(gw_http_request *request, int code, const char *content_type);
void gw_http_add_header(gw_http_request *request, const char *name, const char *value);

/* Before an item or a member of JSON: a comma, unless it is the first. */
void gw_json_separate(gw_buffer *json);

/* As an array. */
void gw_json_add_numbers(gw_buffer *json, const double *numbers, size_t count);

/* As gw_json_add_after. A message may quote what is not UTF-8, or be cut within a character. */
void gw_json_add_message(gw_buffer *json, const char *before, const char *message);

/* Responds with problem JSON, and leaves its object open. */
gw_buffer *gw_http_begin_problem(gw_http_request *request, int code, const char *detail);

/* Call it as the body grows: it sends what there is once that is worth it, and then waits while the
 * client is behind. It fails if the client has gone, and defers on the network thread. */
gw_status gw_http_flush_if_full(gw_http_request *request, gw_error *err);

/* A gw_sink_fn whose context is the request: adds to the body, then gw_http_flush_if_full. */
gw_status gw_http_sink(gw_text piece, void *ctx, gw_error *err);

/* A failure with a code of the caller's choice. Return what it returns. */
gw_status gw_http_fail(gw_http_request *request, int code, gw_error *err, const char *format, ...)
    GW_PRINTF(4);

/* On the network thread: return this failure, and the handler starts again on a worker. */
gw_status gw_http_defer(gw_http_request *request, gw_error *err);

/* Before a feed is made: waits until the share has the memory for one more. */
gw_status gw_http_prepare_feed(gw_http_request *request, gw_error *err);

/* What the handler has put in the body is sent first. Shutdown ends the response. */
void gw_http_continue(gw_http_request *request, gw_http_feed feed);

/* Of the request, from any thread and with any lock. It never waits, and is not lost in a `pull`.
 */
void gw_http_wake(void *ctx);

#endif
