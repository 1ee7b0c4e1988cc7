#include "client.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "http/parts.h"

#include <pthread.h>
#include <unistd.h>

#define ITEMS "/collections/ships/items"
#define EXPORT "GET " ITEMS "?f=geojsonl HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define POINT_AT(xy)                                                                               \
    "{\"type\":\"Feature\",\"geometry\":{\"type\":\"Point\",\"coordinates\":[" xy "]}}"

/* More than the sockets between a server and a client can hold. */
enum { LARGE_COUNT = 2000, LARGE_NOTE = 4000 };

static size_t count_of(const char *text, const char *word)
{
    size_t count = 0;
    for (const size_t size = strlen(word); *text; text++)
        count += *text == *word && strncmp(text, word, size) == 0;
    return count;
}

static void await_response(int fd)
{
    char first;
    cr_assert_eq(read(fd, &first, 1), 1);
}

TEST_ON_BOTH_LOGS(serving, every_kind_of_route_answers)
{
    const site s = open_site((gw_server_options){0}, 30, 1);
    static const char *const reads[][2] = {
        {"/api", "\"" ITEMS "\""},
        {"/collections?at=now", "[[0,1,29,1]]"},
        {"/collections/ships/queryables", "geometry-point"},
        {"/collections/ships/feature.xsd", "gml:PointPropertyType"},
        {ITEMS "?bbox=0,0,9,9&limit=3", "\"numberMatched\":10"},
        {ITEMS "?near=5,1&limit=1", "\"id\":\"5\""},
        {ITEMS "?filter=fid='7'&crs=urn:ogc:def:crs:EPSG::4326", "[1,7]"},
        {ITEMS "/7/track", "\"points\":1"},
        {"/collections/ships/history?f=csv&bbox=7,1,7,1", "POINT (7 1)"}};
    for (size_t i = 0; i < GW_COUNT_OF(reads); i++)
        ASSERT_HOLDS(expect(&s, "GET", reads[i][0], NULL, 200), reads[i][1]);
    expect(&s, "PUT", ITEMS "/7", POINT_AT("8,9"), 204);
    ASSERT_HOLDS(expect(&s, "GET", ITEMS "/7", NULL, 200), "[8,9]");
    expect(&s, "PUT", ITEMS "/7", "{", 400);
    expect(&s, "DELETE", ITEMS "/7", NULL, 204);
    expect(&s, "GET", ITEMS "/7", NULL, 404);
    expect(&s, "POST", "/collections/ships/ingest?fixed-id=7", "lon,lat\n3,4\n", 200);
    ASSERT_HOLDS(expect(&s, "GET", ITEMS "/7", NULL, 200), "[3,4]");
    ASSERT_OK(gw_type_drop(s.type, &failure));
    expect(&s, "GET", ITEMS, NULL, 404);
    close_site(&s);
}

/* The map's feeds are private to its page. */
Test(serving, the_api_document_has_every_route)
{
    use_new_store(false);
    const site s = open_site((gw_server_options){0}, 0, 0);
    gw_arena *arena = gw_arena_new();
    gw_json *api;
    ASSERT_OK(
        gw_json_parse(gw_text_of(expect(&s, "GET", "/api", NULL, 200)), arena, &api, &failure));
    for (size_t i = 0; gw_http_modules[i]; i++)
        for (const gw_http_route *route = gw_http_modules[i]->routes; route->method; route++) {
            if (strncmp(route->path, "/map", 4) == 0) continue;
            const gw_json *path = gw_json_get(gw_json_get(api, "paths"), route->path);
            const gw_json *operation = path ? path->first : NULL;
            while (operation && !gw_text_is(operation->key, route->method))
                operation = operation->next;
            cr_expect_not_null(operation, "/api lacks %s %s", route->method, route->path);
        }
    gw_arena_free(arena);
    close_site(&s);
}

Test(serving, a_large_answer_comes_whole)
{
    use_new_store(false);
    const site s = open_site((gw_server_options){0}, 600, LARGE_NOTE);
    static const char *const paths[] = {ITEMS, ITEMS "?bbox=0,0,99,9", ITEMS "?near=0,0",
                                        ITEMS "?f=geojsonl", "/collections/ships/history"};
    for (size_t i = 0; i < GW_COUNT_OF(paths); i++) {
        cr_assert_eq(count_of(expect(&s, "GET", paths[i], NULL, 200), "\"Feature\""), 600);
        expect(&s, "HEAD", paths[i], NULL, 200);
    }
    close_site(&s);
}

Test(serving, stalled_clients_delay_nobody)
{
    use_new_store(false);
    const site s =
        open_site((gw_server_options){.idle_timeout_ms = 3600000}, LARGE_COUNT, LARGE_NOTE);
    int stalled[20];
    for (size_t i = 0; i < GW_COUNT_OF(stalled); i++) {
        stalled[i] = send_raw(&s, EXPORT);
        await_response(stalled[i]);
    }
    expect(&s, "POST", "/collections/ships/clear", NULL, 204);
    ASSERT_HOLDS(expect(&s, "GET", ITEMS, NULL, 200), "\"numberMatched\":0");
    for (size_t i = 1; i < GW_COUNT_OF(stalled); i++)
        close(stalled[i]);
    /* The last does not keep the server from closing. */
    close_site(&s);
    close(stalled[0]);
}

Test(serving, stalled_clients_give_up_their_replays)
{
    use_new_store(false);
    const site s =
        open_site((gw_server_options){.idle_timeout_ms = 3600000, .query_timeout_ms = 100000},
                  LARGE_COUNT, LARGE_NOTE);
    int stalled[GW_MOST_REPLAYS];
    for (int i = 0; i < GW_MOST_REPLAYS; i++) {
        stalled[i] =
            send_raw(&s, formatted("GET " ITEMS
                                   "?f=geojsonl&at=%d-01-01 HTTP/1.1\r\nHost: localhost\r\n\r\n",
                                   2900 + i));
        await_response(stalled[i]);
    }
    ASSERT_HOLDS(expect(&s, "GET", ITEMS "/7?at=now", NULL, 200), "[7,1]");
    for (int i = 0; i < GW_MOST_REPLAYS; i++)
        close(stalled[i]);
    close_site(&s);
}

typedef struct {
    const site *site;
    gw_work work;
    gw_status status;
} asker;

static void *ask_for_moment(void *argument)
{
    asker *a = argument;
    gw_server *server = a->site->server;
    gw_shared_view *shared = NULL;
    gw_work_begin(&a->work, server->shares.each, 0, 0);
    gw_task_enter(&a->work.task);
    a->status = gw_views_replay(&server->views, server->shares.each, a->site->store, a->site->type,
                                &(gw_replay_options){0}, 3600000, &shared, NULL);
    if (shared) gw_views_release(&server->views, &(gw_view_hold){.shared = shared});
    gw_work_end(&a->work);
    return NULL;
}

static void await_count(const _Atomic int64_t *count, int64_t value)
{
    for (const int64_t deadline_ms = gw_monotonic_ms() + 120000; *count != value; gw_sleep_us(1000))
        cr_assert(gw_ms_until(deadline_ms), "a count never came to %d", (int)value);
}

Test(serving, opening_a_past_moment_stops_with_the_last_who_waits_for_it)
{
    use_new_store(false);
    const site s = open_site((gw_server_options){.max_memory_bytes = 64 << 20}, 10, 1);
    gw_shares *shares = &s.server->shares;
    gw_share_count(shares->each, GW_LIMIT_MEMORY, 64 << 20); /* So that the opening cannot end. */
    asker a = {.site = &s};
    pthread_t thread;
    cr_assert(gw_thread_start(&thread, ask_for_moment, &a));
    await_count(&shares->waiting[GW_LIMIT_MEMORY], 1);
    gw_work_stop(&a.work, shares->each);
    pthread_join(thread, NULL);
    cr_assert_eq(a.status, GW_ERR_UNAVAILABLE);
    await_count(&shares->held[GW_LIMIT_REPLAYS], 0);
    close_site(&s);
}

Test(serving, silent_and_stalled_clients_are_dropped)
{
    use_new_store(false);
    const site s = open_site((gw_server_options){.idle_timeout_ms = 2000}, LARGE_COUNT, LARGE_NOTE);
    const int clients[] = {
        send_raw(&s, ""), send_raw(&s, "GET / HT"),
        send_raw(&s, "POST " ITEMS " HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"),
        send_raw(&s, EXPORT)};
    await_response(clients[3]);
    await_metric(&s, "\ngeowake_http_connections 1\n");
    for (size_t i = 0; i < GW_COUNT_OF(clients); i++)
        close(clients[i]);
    close_site(&s);
}

enum { SHIPS = 200, ROUNDS = 6 };

typedef struct {
    const site *site;
    const char *path; /* NULL for the one that writes. */
    pthread_t thread;
    size_t seen, failures;
} visitor;

static void read_pages(visitor *v)
{
    char url[1024];
    snprintf(url, sizeof url, "%s", v->path);
    while (url[0]) {
        answer page = ask(v->site, "GET", url, NULL);
        const char *text = gw_buffer_string(&page.body), *next = strstr(text, "\"next\"");
        v->failures += page.code != 200;
        v->seen += count_of(text, "\"Feature\"");
        next = next ? strstr(next, "http://") : "";
        snprintf(url, sizeof url, "%.*s", (int)strcspn(next, "\""), next);
        gw_buffer_free(&page.body);
    }
}

static void *visit(void *argument)
{
    visitor *v = argument;
    for (int round = 0; v->path && round < ROUNDS; round++)
        read_pages(v);
    for (int i = 0; !v->path && i < SHIPS; i += 4) {
        char path[64];
        snprintf(path, sizeof path, ITEMS "/%d", i);
        answer written = ask(v->site, "PUT", path, POINT_AT("50,2"));
        v->failures += written.code != 204;
        gw_buffer_free(&written.body);
    }
    return NULL;
}

static gw_status count_lines(gw_text lines, void *count, gw_error *err)
{
    (void)err;
    for (size_t i = 0; i < lines.size; i++)
        *(size_t *)count += lines.data[i] == '\n';
    return GW_OK;
}

Test(serving, readers_page_side_by_side_while_one_writes)
{
    use_new_store(false);
    size_t logged = 0;
    const site s = open_site(
        (gw_server_options){.max_page = 50, .access_log = count_lines, .access_log_ctx = &logged},
        SHIPS, 1);
    visitor visitors[] = {{&s, .path = NULL},
                          {&s, .path = ITEMS},
                          {&s, .path = ITEMS "?bbox=0,0,99,9"},
                          {&s, .path = ITEMS "?near=0,0&within=20000km"},
                          {&s, .path = ITEMS "?at=now"},
                          {&s, .path = ITEMS "?at=2999-01-01"},
                          {&s, .path = ITEMS "?at=2999-01-01&sortby=note"}};
    for (size_t i = 0; i < GW_COUNT_OF(visitors); i++)
        cr_assert_eq(pthread_create(&visitors[i].thread, NULL, visit, &visitors[i]), 0);
    for (size_t i = 0; i < GW_COUNT_OF(visitors); i++) {
        pthread_join(visitors[i].thread, NULL);
        cr_assert_eq(visitors[i].failures, 0);
        cr_assert_eq(visitors[i].seen, i ? SHIPS * ROUNDS : 0);
    }
    close_site(&s);
    cr_assert_eq(logged, SHIPS / 4 + (GW_COUNT_OF(visitors) - 1) * ROUNDS * SHIPS / 50);
}
