/* The calls between the server's own files, on a request's way from its socket and back. */
#ifndef GW_HTTP_PARTS_H
#define GW_HTTP_PARTS_H

#include "http/http.h"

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

/* response.c */

/* Call it once, just before the response begins. */
void gw_http_add_basis_headers(gw_http_request *request);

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

/* They take room from the share. The first never waits; the second is for work. */
bool gw_http_take_upload_room(gw_http_request *request, int64_t size);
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

/* With its colon; empty if there is none. */
const char *gw_http_port_of(const char *host);

/* Whether it is spelt as a host with an optional port, and so is safe in a URL and in JSON. */
bool gw_http_is_host(gw_text host);

#endif
