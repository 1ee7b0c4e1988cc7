#include "client.h"

#include "common/bench.h"

#include <sys/socket.h>

static size_t keep(const char *data, size_t size, size_t count, void *body)
{
    gw_buffer_add(body, data, size * count);
    return size * count;
}

static int has_given_up(void *ctx, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                        curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const client *c = ctx;
    return c->gives_up && *c->gives_up;
}

void client_open(client *c, const bench_server *server, const char *token)
{
    *c = (client){.server = server, .curl = curl_easy_init()};
    bench_require(c->curl != NULL, "out of memory");
    curl_easy_setopt(c->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(c->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(c->curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(c->curl, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(c->curl, CURLOPT_WRITEFUNCTION, keep);
    curl_easy_setopt(c->curl, CURLOPT_WRITEDATA, &c->body);
    curl_easy_setopt(c->curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(c->curl, CURLOPT_XFERINFOFUNCTION, has_given_up);
    curl_easy_setopt(c->curl, CURLOPT_XFERINFODATA, c);
}

void client_close(client *c)
{
    curl_easy_cleanup(c->curl);
    gw_buffer_free(&c->body);
}

long client_ask(client *c, const char *method, const char *path, const char *body)
{
    char url[1024];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/collections/%s", c->server->port, path);
    curl_easy_setopt(c->curl, CURLOPT_URL, strncmp(path, "http:", 5) == 0 ? path : url);
    curl_easy_setopt(c->curl, CURLOPT_HTTPGET, 1L);
    if (body) curl_easy_setopt(c->curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(c->curl, CURLOPT_CUSTOMREQUEST, method);
    gw_buffer_clear(&c->body);
    long code = 0;
    if (curl_easy_perform(c->curl) == CURLE_OK)
        curl_easy_getinfo(c->curl, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

bool client_next_page(client *c, gw_buffer *url)
{
    const char *next = strstr(gw_buffer_string(&c->body), "\"next\"");
    gw_buffer_clear(url);
    if (next) next = strstr(next, "http://");
    if (next) gw_buffer_add(url, next, strcspn(next, "\""));
    return next != NULL;
}

int send_get(const bench_server *server, const char *token, const char *path)
{
    const int socket = bench_server_dial(server);
    gw_buffer text = {0};
    gw_buffer_printf(&text,
                     "GET /collections/%s HTTP/1.1\r\nAuthorization: Bearer %s\r\n"
                     "Host: localhost\r\n\r\n",
                     path, token);
    bench_require(send(socket, text.data, text.size, MSG_NOSIGNAL) == (ssize_t)text.size,
                  "cannot send a request");
    gw_buffer_free(&text);
    return socket;
}
