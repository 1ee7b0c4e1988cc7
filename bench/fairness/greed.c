#include "greed.h"

#include "base/clock.h"
#include "common/bench.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HISTORY_CLIENTS = 32,
    LISTING_CLIENTS = 4,
    MOMENTS = 32,
    STREAMS = 100,
    TERMS = 400,
    ROWS = 5000,
    SIP_BYTES = 64 << 10,
    PAUSE_US = 100000
};

struct greed {
    const bench_server *server;
    _Atomic bool is_over;
    _Atomic size_t answered;
    pthread_t threads[HISTORY_CLIENTS + LISTING_CLIENTS + 2];
    size_t thread_count;
};

static void open_greedy(greed *g, client *c)
{
    client_open(c, g->server, GREEDY);
    c->gives_up = &g->is_over;
}

static void *ask_histories(void *argument)
{
    greed *g = argument;
    client c;
    open_greedy(g, &c);
    while (!g->is_over)
        g->answered += client_ask(&c, "GET", "fleet/history?limit=1", NULL) == 200;
    client_close(&c);
    return NULL;
}

static void *open_listings(void *argument)
{
    greed *g = argument;
    client c;
    gw_buffer url = {0};
    open_greedy(g, &c);
    /* Small ones are soon very many; a large one takes a long sort and a large file. */
    for (size_t i = 1; !g->is_over; i++) {
        const char *path =
            i % 100 ? "cars/items?sortby=speed&limit=10" : "fleet/items?sortby=speed";
        if (client_ask(&c, "GET", path, NULL) == 200 && client_next_page(&c, &url))
            g->answered += client_ask(&c, "GET", gw_buffer_string(&url), NULL) == 200;
    }
    gw_buffer_free(&url);
    client_close(&c);
    return NULL;
}

static void close_all(const int *sockets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        close(sockets[i]);
}

static void *sip_moments(void *argument)
{
    greed *g = argument;
    int sockets[MOMENTS];
    for (int i = 0; i < MOMENTS; i++) {
        char path[64];
        snprintf(path, sizeof path, "fleet/items?f=geojsonl&at=%d-01-01", 2900 + i);
        sockets[i] = send_get(g->server, GREEDY, path);
    }
    static char sip[SIP_BYTES];
    for (; !g->is_over; gw_sleep_us(PAUSE_US))
        for (size_t i = 0; i < MOMENTS; i++)
            recv(sockets[i], sip, sizeof sip, MSG_DONTWAIT);
    close_all(sockets, MOMENTS);
    return NULL;
}

static int open_slow_stream(const greed *g, size_t number)
{
    gw_buffer path = {0};
    gw_buffer_add_string(&path, "noise/stream?filter=");
    for (int i = 0; i < TERMS; i++)
        gw_buffer_printf(&path, "%sname+LIKE+'%%25%zux%d%%25'", i ? "+OR+" : "", number, i);
    const int socket = send_get(g->server, GREEDY, gw_buffer_string(&path));
    gw_buffer_free(&path);
    return socket;
}

static void *churn_streams(void *argument)
{
    greed *g = argument;
    client c;
    gw_buffer rows = {0};
    open_greedy(g, &c);
    gw_buffer_add_string(&rows, "id,name,speed,lon,lat\n");
    for (int i = 0; i < ROWS; i++)
        gw_buffer_printf(&rows, "%d,a vehicle with the number %d,1,2,3\n", i, i);
    for (size_t opened = 0; !g->is_over;) {
        int sockets[STREAMS];
        for (size_t i = 0; i < STREAMS; i++)
            sockets[i] = open_slow_stream(g, opened++);
        client_ask(&c, "POST", "noise/ingest?id=id", gw_buffer_string(&rows));
        for (int i = 0; i < 20 && !g->is_over; i++)
            gw_sleep_us(PAUSE_US);
        close_all(sockets, STREAMS);
        client_ask(&c, "POST", "noise/ingest?id=id", gw_buffer_string(&rows));
    }
    gw_buffer_free(&rows);
    client_close(&c);
    return NULL;
}

static void start(greed *g, void *(*run)(void *), size_t count)
{
    while (count--)
        bench_require(gw_thread_start(&g->threads[g->thread_count++], run, g),
                      "cannot start a thread");
}

greed *greed_start(const bench_server *server, int kinds)
{
    greed *g = bench_array(1, sizeof *g);
    g->server = server;
    if (kinds & HISTORIES) start(g, ask_histories, HISTORY_CLIENTS);
    if (kinds & SLOW_MOMENTS) start(g, sip_moments, 1);
    if (kinds & SLOW_FILTERS) start(g, churn_streams, 1);
    if (kinds & LISTINGS) start(g, open_listings, LISTING_CLIENTS);
    return g;
}

size_t greed_stop(greed *g)
{
    g->is_over = true;
    for (size_t i = 0; i < g->thread_count; i++)
        pthread_join(g->threads[i], NULL);
    const size_t answered = g->answered;
    free(g);
    return answered;
}
