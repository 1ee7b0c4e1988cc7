/* The thread that looks after lasting requests. libmicrohttpd does not watch the socket of one that
 * is suspended, so it would learn that the client has gone only by writing to it. */
#include "base/clock.h"
#include "http/parts.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
    WATCH_EVERY_US = 25000,
    /* Most requests end sooner. So they cost no system call, and are answered also if their client
     * has closed only its sending side. */
    WATCHED_AFTER = 4,
    HANGUPS_AT_ONCE = 256,
    LONGEST_STALL_MS = 2000 /* Of a client that others are waiting for. */
};

void gw_http_unwatch(gw_http_request *request)
{
    epoll_ctl(request->server->hangups, EPOLL_CTL_DEL, request->socket, NULL);
}

/* The functions from here to `shed_stalled` need the server's mutex, which keeps requests alive. */

/* The newest come first. */
static void watch_newcomers(gw_server *server)
{
    for (gw_http_request *request = LIST_FIRST(&server->lasting);
         request && request->watches < WATCHED_AFTER; request = LIST_NEXT(request, link)) {
        if (++request->watches < WATCHED_AFTER) continue;
        struct epoll_event hangup = {EPOLLRDHUP | EPOLLONESHOT, {.ptr = request}};
        pthread_mutex_lock(&request->mutex);
        request->is_watched = !request->has_ended && epoll_ctl(server->hangups, EPOLL_CTL_ADD,
                                                               request->socket, &hangup) == 0;
        pthread_mutex_unlock(&request->mutex);
    }
}

/* A write that has come whole is carried out, whether or not its client waits for the answer. */
static bool needs_client(gw_http_request *request)
{
    GW_LOCK_SCOPE(&request->mutex);
    return gw_http_is_safe(request) || (request->step == gw_http_make_room && request->is_working);
}

static void cut_abandoned(gw_server *server)
{
    struct epoll_event hangups[HANGUPS_AT_ONCE];
    const int count = epoll_wait(server->hangups, hangups, HANGUPS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        if (!needs_client(hangups[i].data.ptr)) continue;
        gw_http_cut(hangups[i].data.ptr);
        server->counts.abandoned++;
    }
}

/* With the request's mutex. A worker that is stalled leaves its holds alone. */
static bool is_in_the_way(const gw_http_request *request, int64_t latest_ms)
{
    const gw_share *share = request->share;
    return request->stalled_at_ms && request->stalled_at_ms < latest_ms && !request->is_cut &&
           (gw_share_must_yield(share, GW_LIMIT_WORKERS) ||
            gw_share_must_yield(share, GW_LIMIT_MEMORY) ||
            (gw_views_hold_replay(request->holds) && gw_share_must_yield(share, GW_LIMIT_REPLAYS)));
}

/* One at a time, since one may be enough. */
static void shed_stalled(gw_server *server)
{
    const _Atomic int64_t *waiting = server->shares.waiting;
    if (!waiting[GW_LIMIT_WORKERS] && !waiting[GW_LIMIT_MEMORY] && !waiting[GW_LIMIT_REPLAYS])
        return;
    const int64_t latest_ms = gw_monotonic_ms() - LONGEST_STALL_MS;
    for (gw_http_request *request = LIST_FIRST(&server->lasting); request;
         request = LIST_NEXT(request, link)) {
        pthread_mutex_lock(&request->mutex);
        const bool is_shed = is_in_the_way(request, latest_ms);
        pthread_mutex_unlock(&request->mutex);
        if (!is_shed) continue;
        gw_http_cut(request);
        return;
    }
}

static void *watch(void *argument)
{
    gw_server *server = argument;
    for (; !server->has_drained; gw_sleep_us(WATCH_EVERY_US)) {
        if (server->shares.waiting[GW_LIMIT_MEMORY]) gw_views_shed(&server->views);
        gw_work_tend(&server->shares);
        pthread_mutex_lock(&server->mutex);
        watch_newcomers(server);
        cut_abandoned(server);
        shed_stalled(server);
        pthread_mutex_unlock(&server->mutex);
    }
    return NULL;
}

bool gw_http_start_watcher(gw_server *server)
{
    server->hangups = epoll_create1(EPOLL_CLOEXEC);
    if (server->hangups < 0) return false;
    server->has_watcher = gw_thread_start(&server->watcher, watch, server);
    if (!server->has_watcher) close(server->hangups);
    return server->has_watcher;
}
