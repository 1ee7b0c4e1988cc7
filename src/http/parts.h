/* The inside of the server and of a request, which modules do not see. */
#ifndef GW_HTTP_PARTS_H
#define GW_HTTP_PARTS_H

#include "http/access_log.h"
#include "http/http.h"
#include "http/tokens.h"
#include "http/views.h"
#include "http/work.h"
#include "http/workers.h"

#include <arpa/inet.h>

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
    gw_server_options settings;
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
    gw_http_request *lasting; /* Those that have a worker or a feed. */
    size_t working;           /* How many of them have a handler yet to return. */
    gw_http_request *spare;
    size_t spare_count, spare_bytes;
};

typedef struct gw_http_pair {
    const char *name, *value;
    bool is_asked, is_read; /* Of a parameter: by its name; and with this value. */
    struct gw_http_pair *next;
} gw_http_pair;

/* Something that a worker does for a request. */
typedef void gw_http_step(gw_http_request *request);

/* What a request keeps when it is used again. */
typedef struct {
    gw_arena *arena;
    gw_buffer body;
    pthread_mutex_t mutex;
    pthread_cond_t taken;
} gw_http_equipment;

struct gw_http_request {
    gw_http_equipment own;
    gw_server *server;
    struct MHD_Connection *connection; /* Not to be used once `has_ended`. */
    gw_http_request *next, *previous;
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
    void *state;
    const gw_token *token; /* NULL on a server without tokens, and for a public route. */
    gw_share *share;
    gw_buffer upload;
    FILE *upload_file;
    size_t upload_size;
    int64_t declared_size, upload_room; /* The latter is what the share has counted. */
    int64_t started_us;

    /* The handler's own. */
    gw_question question;
    int read_topics;
    gw_filter *filter;
    const gw_schema *searched; /* Its attributes are parameters too. */
    bool takes_null;
    int64_t now_ms;                          /* 0 until a time is read. */
    const char *missed[GW_HTTP_MOST_MISSED]; /* Parameters that were looked for, and are absent. */
    size_t missed_count;
    gw_view_hold *holds;
    gw_basis basis;
    bool is_on_network, is_deferred;
    int code, failure_code;
    const char *content_type;
    gw_http_pair *response_headers;
    gw_bytes lent;
    FILE *spool; /* Has the whole body. */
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

/* request.c and parameters.c */

/* NULL if memory has run out. */
gw_http_request *gw_http_request_new(gw_server *server);
void gw_http_free_spares(gw_server *server);

/* Whether it changes nothing, and so may be stopped or run again. */
bool gw_http_is_safe(const gw_http_request *request);

/* Puts the pair first in the list, without copying its text. False if either text is NULL. */
bool gw_http_pair_add(gw_http_request *request, gw_http_pair **list, const char *name,
                      const char *value);

/* Undoes percent-encoding, into the arena. */
gw_status gw_http_decode(gw_http_request *request, gw_text encoded, const char **decoded,
                         gw_error *err);

/* `name` is the parameter's, for a message. */
gw_status gw_http_parse_time(gw_http_request *request, const char *name, gw_text text,
                             int64_t *time_ms, gw_error *err);

/* Reads the options of these topics. `schema` may be NULL. */
gw_status gw_http_read_topics(gw_http_request *request, int topics, const gw_schema *schema,
                              gw_error *err);

/* router.c */

/* Checks who asks, and finds the route. A failure is the answer. */
gw_status gw_http_admit(gw_http_request *request, gw_error *err);

/* Runs the handler, and turns its failure into the response, unless `is_deferred` says that it is
 * to be run again. */
void gw_http_run(gw_http_request *request);

/* guard.c */

gw_status gw_http_check_site(gw_http_request *request, gw_error *err);
gw_status gw_http_authenticate(gw_http_request *request, gw_error *err);
const char *gw_http_challenge(const gw_http_request *request);
gw_status gw_http_require(gw_http_request *request, gw_http_access access, const char *type,
                          gw_error *err);

/* Fails if one of the list, which may be NULL, is not what a browser could send as its Origin. */
gw_status gw_http_check_origins(const char *list, gw_error *err);

/* The Origin header, if it names another site that is allowed; otherwise NULL. */
const char *gw_http_allowed_origin(const gw_http_request *request);

/* basis.c */

void gw_http_rest_on(gw_http_request *request, const gw_view_hold *hold);

/* Call it once, just before the response begins. */
void gw_http_add_basis_headers(gw_http_request *request);

/* response.c */

/* As a JSON string. A message may quote what is not UTF-8, or be cut within a character. */
void gw_http_add_message(gw_buffer *body, const char *message);

void gw_http_answer_problem(gw_http_request *request, const gw_error *problem);

/* Once the handler has succeeded: completes the body, and counts what the request keeps. */
gw_status gw_http_finish_body(gw_http_request *request, gw_error *err);

/* Closes the temporary file of the body, if there is one. */
void gw_http_drop_spool(gw_http_request *request);

/* Whether the client has gone, or the server has given up on the request. */
bool gw_http_is_abandoned(gw_http_request *request);

/* upload.c */

/* Fails if the body could never have that size. */
gw_status gw_http_check_upload(gw_http_request *request, int64_t size, gw_error *err);

/* Takes room for the declared size from the share. The first never waits; the second is for work.
 */
bool gw_http_take_upload_room(gw_http_request *request);
gw_status gw_http_await_upload_room(gw_http_request *request, gw_error *err);

/* `upload_size` includes the piece. */
gw_status gw_http_keep_upload(gw_http_request *request, gw_text piece, gw_error *err);

/* About how much memory its handler will need. */
int64_t gw_http_upload_cost(const gw_http_request *request);

void gw_http_drop_upload(gw_http_request *request);

/* budget.c */

/* Makes a share for each token, and sets the capacities. */
gw_status gw_http_open_shares(gw_server *server, gw_error *err);

/* Requests without a token have a share between them. */
gw_share *gw_http_share_of(gw_server *server, const gw_token *token);

/* Gives freed memory back to the system, and has the default budget follow the live views. */
void gw_http_tend_budget(gw_server *server);

/* watcher.c */

/* Starts the thread that stops the work of clients that have gone, and takes back from stalled
 * ones what others wait for. It ends once `has_drained` is set. */
bool gw_http_start_watcher(gw_server *server);

/* With the request's mutex held, while its socket is still open. */
void gw_http_unwatch(gw_http_request *request);

/* daemon.c: all that calls libmicrohttpd. */

/* Loads it, before any other of these is called. */
gw_status gw_http_load(gw_error *err);

/* Takes over the listening socket. */
gw_status gw_http_start(gw_server *server, int socket, gw_error *err);
void gw_http_stop(gw_server *server);

const char *gw_http_reason(int code);

/* Call it with the request's mutex held. */
void gw_http_resume(gw_http_request *request);

/* exchange.c: the life of a request that outlasts a call on the network thread. */

/* Before each job. False if the server is stopping. */
bool gw_http_enlist(gw_http_request *request);

gw_http_step gw_http_handle, gw_http_make_room, gw_http_pull;

/* Has a worker take the step of a request that is enlisted and suspended, and then resume it. */
void gw_http_start_step(gw_http_request *request);

/* Stops its work, and breaks its response off. With the server's mutex held. */
void gw_http_cut(gw_http_request *request);

/* The response has ended, well or not. */
void gw_http_end(gw_http_request *request);

/* Ends the feeds, and returns once no handler runs and no connection is suspended. */
void gw_http_drain(gw_server *server);

/* socket.c */

/* Listens, and fills in the server's address. */
gw_status gw_http_listen(gw_server *server, int *socket, gw_error *err);
bool gw_http_is_loopback_name(gw_text host);

/* Whether it is spelt as a host with an optional port, and so is safe in a URL and in JSON. */
bool gw_http_is_host(gw_text host);

#endif
