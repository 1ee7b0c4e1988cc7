/* The address that the server listens on. */
#include "base/files.h"
#include "base/text.h"
#include "http/parts.h"

#include <netdb.h>
#include <unistd.h>

bool gw_http_is_loopback_name(gw_text host)
{
    if (gw_text_is(host, "localhost") || gw_text_is(host, "[::1]")) return true;
    char dotted[INET_ADDRSTRLEN] = "";
    if (host.size < sizeof dotted) memcpy(dotted, host.data, host.size);
    struct in_addr address;
    return inet_pton(AF_INET, dotted, &address) == 1 && ntohl(address.s_addr) >> 24 == 127;
}

bool gw_http_is_host(gw_text host)
{
    for (size_t i = 0; i < host.size; i++)
        if (!gw_is_letter(host.data[i]) && !gw_is_digit(host.data[i]) &&
            !strchr(".-_:[]", host.data[i]))
            return false;
    return host.size > 0;
}

const char *gw_http_port_of(const char *host)
{
    const char *colon = strrchr(host, ':');
    return colon && !strchr(colon, ']') ? colon : host + strlen(host);
}

static gw_status resolve(const char *listen, struct addrinfo **found, gw_error *err)
{
    const char *colon = strrchr(listen, ':');
    const bool is_bracketed = colon && listen[0] == '[' && colon[-1] == ']';
    char host[256];
    int64_t port;
    if (!colon || colon == listen || colon - listen >= (ptrdiff_t)sizeof host ||
        !gw_integer_parse(gw_text_of(colon + 1), &port) || port < 0 || port > UINT16_MAX)
        return gw_fail(err, GW_ERR_INVALID, "cannot listen on '%s': expected HOST:PORT, as in %s",
                       listen, GW_DEFAULT_LISTEN);
    snprintf(host, sizeof host, "%.*s", (int)(colon - listen) - 2 * is_bracketed,
             listen + is_bracketed);
    /* Clients that are given `localhost` all try this one. */
    const char *name = strcmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int code = getaddrinfo(name, colon + 1, &hints, found);
    if (code == 0) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "cannot listen on %s: %s", listen, gai_strerror(code));
}

typedef struct {
    char host[INET6_ADDRSTRLEN + 2], port[8];
} address_name;

static address_name name_of(const struct sockaddr *address, socklen_t size)
{
    address_name name = {"", ""};
    char host[INET6_ADDRSTRLEN] = "";
    getnameinfo(address, size, host, sizeof host, name.port, sizeof name.port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(name.host, sizeof name.host, strchr(host, ':') ? "[%s]" : "%s", host);
    return name;
}

static gw_status bind_to(gw_server *server, const struct addrinfo *place, int *fd, gw_error *err)
{
    const int on = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    *fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(*fd, place->ai_addr, place->ai_addrlen) != 0 || listen(*fd, SOMAXCONN) != 0 ||
        getsockname(*fd, (struct sockaddr *)&bound, &size) != 0) {
        const gw_status status = gw_fail_errno(err, "listen on", server->settings.listen);
        if (*fd >= 0) close(*fd);
        return status;
    }
    const address_name name = name_of((struct sockaddr *)&bound, size);
    snprintf(server->address, sizeof server->address, "%s://%s:%s",
             server->settings.tls_key ? "https" : "http", name.host, name.port);
    return GW_OK;
}

gw_status gw_http_listen(gw_server *server, int *socket, gw_error *err)
{
    struct addrinfo *found;
    gw_status status = resolve(server->settings.listen, &found, err);
    if (status != GW_OK) return status;
    const address_name name = name_of(found->ai_addr, found->ai_addrlen);
    if (server->tokens.count || gw_http_is_loopback_name(gw_text_of(name.host)))
        status = bind_to(server, found, socket, err);
    else
        status = gw_fail(err, GW_ERR_INVALID,
                         "other machines could reach %s, so it needs tokens: give `tokens=FILE`",
                         server->settings.listen);
    freeaddrinfo(found);
    return status;
}
