/* `geowake serve` on the embedded log, which this process writes to durably. */
#include "geowake.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/number.h"
#include "common/bench.h"
#include "common/server.h"

#include <geowake/writer.h>

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_SIZE = 256 << 10, SETTLE_SECONDS = 60 };

static gw_file_path folder;
static gw_store *store;
static gw_type *type;
static gw_writer *writer;
static bench_server server;
static workload_move last_move;
static _Thread_local gw_error err;

static void require_ok(gw_status status)
{
    bench_require(status == GW_OK, "%s", err.message);
}

static void update(const workload_move *moves, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char id[16];
        snprintf(id, sizeof id, "%u", moves[i].id);
        const gw_point at = reported(moves[i].to);
        const gw_value point = gw_point_value(at.x, at.y);
        require_ok(gw_writer_put(writer, id, &point, 1, &err));
    }
    require_ok(gw_writer_flush(writer, &err));
    last_move = moves[count - 1];
}

static void start(const workload *load)
{
    folder = bench_folder("geowake", NULL);
    require_ok(
        gw_store_open(&(gw_store_options){.brokers = "", .data = folder.text}, &store, &err));
    require_ok(gw_store_create_type(
        store, &(gw_type_options){.name = "points", .spec = "*geom:Point"}, &type, &err));
    require_ok(gw_writer_open(type, &writer, &err));
    load_in_batches(load, update);
    server = bench_server_start(folder.text, (const char *const[]){NULL});
    geowake_settle();
}

static void stop(void)
{
    bench_server_stop(server);
    require_ok(gw_writer_close(writer, &err));
    gw_store_close(store);
    bench_folder_remove(folder.text);
}

gw_view *geowake_open_view(void)
{
    gw_view *view = NULL;
    require_ok(gw_view_open_live(type, NULL, &view, &err));
    return view;
}

double geowake_megabytes(void)
{
    return bench_resident_bytes(server.child.pid) / 1e6;
}

int geowake_dial(void)
{
    return bench_server_dial(&server);
}

void geowake_request(int socket, const char *rest, const char *version)
{
    char text[256];
    const int size = snprintf(text, sizeof text,
                              "GET /collections/points/%s HTTP/%s\r\nHost: 127.0.0.1:%d\r\n\r\n",
                              rest, version, server.port);
    bench_require(send(socket, text, (size_t)size, MSG_NOSIGNAL) == size, "cannot send a request");
}

/* Like the peers' clients, it does little but find where a reply ends. */
typedef struct {
    int socket;
    bool keeps_body;
    gw_buffer path, reply, body;
} http_client;

static void *open_client(void)
{
    http_client *client = bench_array(1, sizeof *client);
    client->socket = geowake_dial();
    return client;
}

static void close_client(void *opened)
{
    http_client *client = opened;
    close(client->socket);
    gw_buffer_free(&client->path);
    gw_buffer_free(&client->reply);
    gw_buffer_free(&client->body);
    free(client);
}

static void receive(http_client *client)
{
    uint8_t *room = gw_buffer_reserve(&client->reply, READ_SIZE + 1);
    if (!room) abort();
    const ssize_t size = recv(client->socket, room, READ_SIZE, 0);
    bench_require(size > 0, "the server hung up");
    client->reply.size += (size_t)size;
    room[size] = 0;
}

static const char *text_at(const http_client *client, size_t offset)
{
    return (const char *)client->reply.data + offset;
}

/* The offset just after the next `ending`. */
static size_t receive_until(http_client *client, size_t offset, const char *ending)
{
    while (client->reply.size <= offset || !strstr(text_at(client, offset), ending))
        receive(client);
    return (size_t)(strstr(text_at(client, offset), ending) - text_at(client, 0)) + strlen(ending);
}

static void receive_body(http_client *client, size_t offset, size_t size)
{
    while (client->reply.size < offset + size)
        receive(client);
    if (client->keeps_body) gw_buffer_add(&client->body, text_at(client, offset), size);
}

static const char *fetch(http_client *client, const char *rest)
{
    client->reply.size = client->body.size = 0;
    geowake_request(client->socket, rest, "1.1");
    size_t offset = receive_until(client, 0, "\r\n\r\n");
    bench_require(strncmp(text_at(client, 0), "HTTP/1.1 200", 12) == 0, "%s", text_at(client, 0));
    static const char header[] = "Content-Length: ";
    const char *length = memmem(text_at(client, 0), offset, header, strlen(header));
    if (length) receive_body(client, offset, strtoul(length + strlen(header), NULL, 10));
    for (size_t size = !length; size;) {
        const size_t data = receive_until(client, offset, "\r\n");
        size = strtoul(text_at(client, offset), NULL, 16);
        receive_body(client, data, size);
        offset = receive_until(client, data + size, "\r\n");
    }
    return gw_buffer_string(&client->body);
}

static double number_in(const gw_json *json)
{
    return json ? strtod(json->text.data, NULL) : NAN;
}

static void read_features(const char *text, answer *found)
{
    gw_arena *arena = gw_arena_new();
    gw_json *page = NULL;
    require_ok(gw_json_parse(gw_text_of(text), arena, &page, &err));
    for (const gw_json *f = gw_json_get(page, "features")->first; f; f = f->next) {
        const gw_json *x = gw_json_get(gw_json_get(f, "geometry"), "coordinates")->first;
        answer_add(found, (uint32_t)number_in(gw_json_get(f, "id")), number_in(x),
                   number_in(x->next),
                   number_in(gw_json_get(gw_json_get(f, "properties"), "distance")));
    }
    gw_arena_free(arena);
}

static void ask(void *opened, const question *q, answer *found)
{
    http_client *client = opened;
    const double box[] = {q->box.west, q->box.south, q->box.east, q->box.north};
    const double centre[] = {q->centre.x, q->centre.y};
    gw_buffer *path = &client->path;
    path->size = 0;
    gw_buffer_add_string(path, "items?limit=");
    gw_buffer_add_integer(path, q->nearest ? (int64_t)q->nearest : MOST_RESULTS);
    gw_buffer_add_string(path, q->nearest ? "&near" : "&bbox");
    for (size_t i = 0; i < (q->nearest ? GW_COUNT_OF(centre) : GW_COUNT_OF(box)); i++) {
        gw_buffer_add_char(path, i ? ',' : '=');
        gw_buffer_add_double(path, q->nearest ? centre[i] : box[i]);
    }
    client->keeps_body = found != NULL;
    const char *body = fetch(client, gw_buffer_string(path));
    if (found) read_features(body, found);
}

void geowake_settle(void)
{
    void *client = open_client();
    answer *found = bench_array(1, sizeof *found);
    const gw_point at = reported(last_move.to);
    const double deadline = bench_wall_seconds() + SETTLE_SECONDS;
    for (;; gw_sleep_us(1000)) {
        found->count = 0;
        ask(client, &(question){.box = {at.x, at.y, at.x, at.y}}, found);
        if (found->count && found->rows[0].id == last_move.id) break;
        bench_require(bench_wall_seconds() < deadline, "the server lacks the last update");
    }
    free(found);
    close_client(client);
}

static pid_t process(void *client)
{
    (void)client;
    return server.child.pid;
}

const contender geowake_contender = {"Geowake",    0,   0,      start, stop, update, open_client,
                                     close_client, ask, process};
