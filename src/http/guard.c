/* Who may ask what: other web sites, tokens and their permissions. */
#include "base/arena.h"
#include "base/text.h"
#include "http/parts.h"

#include <strings.h>

/* What follows `://`, up to any path. */
static gw_text authority_of(const char *url)
{
    const char *start = strstr(url, "://");
    start = start ? start + 3 : "";
    return (gw_text){start, strcspn(start, "/")};
}

static bool is_public_host(const gw_server *server, const char *host)
{
    const char *url = server->settings.public_url;
    return url && gw_text_is(authority_of(url), host);
}

/* A foreign page can point its own name at loopback, but cannot choose the Host header. With
 * tokens any name will do, as that page has none. */
static gw_status check_host(gw_http_request *request, gw_error *err)
{
    const gw_server *server = request->server;
    const char *host = gw_http_header(request, "Host");
    if (!host) host = authority_of(server->address).data;
    if (!gw_http_is_host(gw_text_of(host)))
        return gw_fail(err, GW_ERR_INVALID, "the Host header is malformed");
    request->host = host;
    const size_t size = (size_t)(gw_http_port_of(host) - host);
    if (server->tokens.count || gw_http_is_loopback_name((gw_text){host, size}) ||
        is_public_host(server, host))
        return GW_OK;
    return gw_http_fail(request, 403, err,
                        "without tokens, this server answers only to localhost, not to %.100s",
                        host);
}

/* Takes the first from a list with commas. A browser leaves out the slash and a default port. */
static gw_text take_origin(const char **list)
{
    const size_t size = strcspn(*list, ",");
    gw_text origin = gw_text_trim((gw_text){*list, size});
    *list += size + ((*list)[size] != 0);
    origin.size -= origin.size && origin.data[origin.size - 1] == '/';
    const char *port = strncasecmp(origin.data, "https:", 6) == 0 ? ":443" : ":80";
    const size_t digits = strlen(port);
    if (origin.size > digits && memcmp(origin.data + origin.size - digits, port, digits) == 0)
        origin.size -= digits;
    return origin;
}

gw_status gw_http_check_origins(const char *list, gw_error *err)
{
    while (list && *list) {
        const gw_text origin = take_origin(&list);
        const char *mark = memmem(origin.data, origin.size, "://", 3);
        const size_t rest = mark ? origin.size - (size_t)(mark + 3 - origin.data) : 0;
        if (origin.size && (!rest || strcspn(mark + 3, "/*?# ") < rest))
            return gw_fail(err, GW_ERR_INVALID,
                           "'%.*s' is not an origin: name each in full and with no path, as in "
                           "https://example.org",
                           GW_QUOTED(origin));
    }
    return GW_OK;
}

const char *gw_http_allowed_origin(const gw_http_request *request)
{
    const char *list = request->server->settings.allowed_origins;
    const char *origin = list ? gw_http_header(request, "Origin") : NULL;
    while (origin && *list) {
        const gw_text allowed = take_origin(&list);
        if (allowed.size && gw_text_is(allowed, origin)) return origin;
    }
    return NULL;
}

static bool header_is(const gw_http_request *request, const char *name, const char *value)
{
    const char *actual = gw_http_header(request, name);
    return actual && strcmp(actual, value) == 0;
}

/* A browser sends no Origin for an image or a script, but says whose page asks for it. A link
 * that a person follows is fine: its page cannot see what comes. */
static bool is_foreign(const gw_http_request *request)
{
    const char *origin = gw_http_header(request, "Origin");
    if (!origin)
        return (header_is(request, "Sec-Fetch-Site", "cross-site") ||
                header_is(request, "Sec-Fetch-Site", "same-site")) &&
               !header_is(request, "Sec-Fetch-Dest", "document");
    const char *site = authority_of(origin).data;
    return strcasecmp(site, request->host) != 0 && !is_public_host(request->server, site) &&
           !gw_http_allowed_origin(request);
}

gw_status gw_http_check_site(gw_http_request *request, gw_error *err)
{
    const gw_status status = check_host(request, err);
    if (status != GW_OK || !is_foreign(request)) return status;
    return gw_http_fail(request, 403, err,
                        "pages of other sites may not call this server, unless `allow-origin` "
                        "names them");
}

/* The token is the password; or the user name, if the password is empty. */
static gw_text secret_of_basic(gw_http_request *request, const char *encoded)
{
    gw_value login;
    if (gw_value_parse(&(gw_attribute){.kind = GW_BYTES}, gw_text_of(encoded), request->arena,
                       &login, NULL) != GW_OK)
        return gw_text_of("");
    const char *user = (const char *)login.bytes.data, *end = user + login.bytes.size;
    const char *colon = memchr(user, ':', login.bytes.size);
    if (!colon) return gw_text_of("");
    return colon + 1 < end ? (gw_text){colon + 1, (size_t)(end - colon - 1)}
                           : (gw_text){user, (size_t)(colon - user)};
}

static bool is_bearer(const char *authorization)
{
    return authorization && strncasecmp(authorization, "Bearer ", 7) == 0;
}

/* Basic makes a browser ask its user, which a page that asks by itself does not want. */
const char *gw_http_challenge(const gw_http_request *request)
{
    return is_bearer(gw_http_header(request, "Authorization")) ||
                   gw_http_header(request, "X-Requested-With")
               ? "Bearer realm=\"Geowake\""
               : "Basic realm=\"Geowake\"";
}

/* A browser adds a Basic login that was given elsewhere on the site to the map's requests too, and
 * the map could neither show it nor end it. */
static bool is_of_the_map(const gw_http_request *request)
{
    return header_is(request, "X-Requested-With", "geowake-map");
}

gw_status gw_http_authenticate(gw_http_request *request, gw_error *err)
{
    const gw_tokens *tokens = &request->server->tokens;
    if (!tokens->count) return GW_OK;
    const char *given = gw_http_header(request, "Authorization");
    if (is_bearer(given))
        request->token = gw_tokens_find(tokens, gw_text_trim(gw_text_of(given + 7)));
    else if (given && strncasecmp(given, "Basic ", 6) == 0 && !is_of_the_map(request))
        request->token = gw_tokens_find(tokens, secret_of_basic(request, given + 6));
    if (request->token) return GW_OK;
    return gw_http_fail(request, 401, err, "%s: send one as a Bearer token, or as the password",
                        given ? "the token is unknown" : "a token is needed");
}

bool gw_http_may(const gw_http_request *request, gw_http_access access, const char *type)
{
    const gw_token *token = request->token;
    if (access == GW_HTTP_PUBLIC || !request->server->tokens.count) return true;
    if (!token) return false;
    if (access == GW_HTTP_WRITE) return gw_token_list_has(token->write, type ? type : "*");
    if (access == GW_HTTP_MANAGE) return gw_token_list_has(token->manage, type ? type : "*");
    return !type || gw_token_list_has(token->read, type);
}

bool gw_http_has_role(const gw_http_request *request, const char *role)
{
    return !request->server->tokens.count ||
           (request->token && gw_token_list_has(request->token->roles, role));
}

static bool note_type(gw_type *type, void *is_found)
{
    (void)type;
    *(bool *)is_found = true;
    return false;
}

gw_status gw_http_require_reader(gw_http_request *request, gw_error *err)
{
    bool is_reader = gw_http_may(request, GW_HTTP_READ, "*");
    const gw_status status =
        is_reader ? GW_OK : gw_http_each_type(request, note_type, &is_reader, err);
    if (status != GW_OK || is_reader) return status;
    return gw_http_fail(request, 403, err, "this token may read no type");
}

gw_status gw_http_require(gw_http_request *request, gw_http_access access, const char *type,
                          gw_error *err)
{
    if (gw_http_may(request, access, type)) return GW_OK;
    if (!type) type = "every type";
    if (access == GW_HTTP_MANAGE)
        return gw_http_fail(request, 403, err,
                            "this token may not make, alter or clear %s: it lacks the right manage",
                            type);
    return gw_http_fail(request, 403, err, "this token may not %s %s",
                        access == GW_HTTP_WRITE ? "write" : "read", type);
}
