/* What links start with. A client sends its token wherever they lead, so they start with http://
 * only for a client that has itself come to this server in the clear. */
#include "base/arena.h"
#include "base/text.h"
#include "http/parts.h"

#include <strings.h>

/* nginx names itself in no header, but puts `Host` and `Connection: close` before the client's.
 * The list has the last header first. */
static bool is_opening_of_nginx(const gw_http_pair *header)
{
    return header->next && !header->next->next && strcmp(header->next->name, "Host") == 0 &&
           strcmp(header->name, "Connection") == 0 && strcmp(header->value, "close") == 0;
}

static bool is_of_a_proxy(const gw_http_pair *header)
{
    static const char *const starts[] = {"X-Forwarded-", "Forwarded", "X-Real-IP", "Via"};
    for (size_t i = 0; i < GW_COUNT_OF(starts); i++)
        if (strncasecmp(header->name, starts[i], strlen(starts[i])) == 0) return true;
    return false;
}

static bool shows_a_proxy(const gw_http_request *request)
{
    for (const gw_http_pair *header = request->headers; header; header = header->next)
        if (is_of_a_proxy(header) || (header != request->headers && is_opening_of_nginx(header)))
            return true;
    return request->is_http_1_0;
}

static bool has_own_port(const gw_server *server, const char *host)
{
    const char *port = gw_http_port_of(host), *usual = server->settings.tls_key ? ":443" : ":80";
    return strcmp(*port ? port : usual, gw_http_port_of(server->address)) == 0;
}

/* Another port may be a proxy's. On loopback it is a tunnel's or a container's, and a link to it
 * does not leave the client's machine. */
static bool names_this_server(const gw_server *server, const char *host)
{
    const char *port = gw_http_port_of(host);
    return has_own_port(server, host) ||
           (*port && gw_http_is_loopback_name((gw_text){host, (size_t)(port - host)}));
}

/* What the proxy nearest to the client says: in `header`, or else under `name` in Forwarded
 * (RFC 7239). Empty if it says nothing. */
static gw_text forwarded(const gw_http_request *request, const char *header, const char *name)
{
    const char *value = gw_http_header(request, header);
    if (value) return gw_text_trim((gw_text){value, strcspn(value, ",")});
    value = gw_http_header(request, "Forwarded");
    while (value && *value && *value != ',') {
        value += strspn(value, "; ");
        if (strncasecmp(value, name, strlen(name)) == 0) {
            value += strlen(name);
            value += *value == '"';
            return (gw_text){value, strcspn(value, "\";, ")};
        }
        value += strcspn(value, ";,");
    }
    return gw_text_of("");
}

static const char *join(const gw_http_request *request, const char *scheme, gw_text host)
{
    char *url = gw_arena_alloc(request->arena, strlen(scheme) + host.size + 1);
    if (url) memcpy(stpcpy(url, scheme), host.data, host.size);
    return url ? url : "";
}

/* A proxy that says `http` may itself stand behind one that encrypts. */
static const char *proxied_url(const gw_http_request *request)
{
    if (!request->server->settings.tls_key &&
        !gw_text_is(forwarded(request, "X-Forwarded-Proto", "proto="), "https"))
        return "";
    const gw_text host = forwarded(request, "X-Forwarded-Host", "host=");
    if (host.size) return gw_http_is_host(host) ? join(request, "https://", host) : "";
    /* With this server's port, it is the proxy's name for the server and not the client's. */
    return has_own_port(request->server, request->host)
               ? ""
               : join(request, "https://", gw_text_of(request->host));
}

const char *gw_http_base_url(const gw_http_request *request)
{
    const gw_server *server = request->server;
    const gw_text host = gw_text_of(request->host);
    if (server->settings.public_url) return server->settings.public_url;
    if (shows_a_proxy(request)) return proxied_url(request);
    if (server->settings.tls_key) return join(request, "https://", host);
    return names_this_server(server, request->host) ? join(request, "http://", host) : "";
}
