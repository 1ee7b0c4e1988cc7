/* The map page's files, and the floor plan that lies under it. */
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "geo/geometry.h"
#include "http/http.h"

#include <inttypes.h>

enum { MOST_FLOOR_PLAN_BYTES = 64 << 20 };

#ifdef __APPLE__
#define CONSTANTS "__TEXT,__const"
#else
#define CONSTANTS ".rodata"
#endif

/* As C arrays, these megabytes would take seconds to compile. */
#define PAGE_FILE(symbol, name, path)                                                              \
    __asm__(".pushsection " CONSTANTS "\n" #symbol ": .incbin \"" path "\"\n" #symbol              \
            "_end: .byte 0\n.popsection");                                                         \
    extern const uint8_t symbol##_start[] __asm__(#symbol) __attribute__((visibility("hidden")));  \
    extern const uint8_t symbol##_end[] __asm__(#symbol "_end")                                    \
        __attribute__((visibility("hidden")));
#include "page_files.inc"
#undef PAGE_FILE

static const struct {
    const char *name;
    const uint8_t *start, *end;
} files[] = {
#define PAGE_FILE(symbol, name, path) {name, symbol##_start, symbol##_end},
#include "page_files.inc" // NOLINT(readability-duplicate-include): expanded in two ways.
};

/* `name` is like `vendor/ol.js`. The data is NULL if there is no such file. */
static gw_bytes page_file(const char *name)
{
    for (size_t i = 0; i < GW_COUNT_OF(files); i++)
        if (strcmp(files[i].name, name) == 0)
            return (gw_bytes){files[i].start, (uintptr_t)files[i].end - (uintptr_t)files[i].start};
    return (gw_bytes){0};
}

typedef struct {
    gw_buffer policy, floor_plan;
} page_state;

/* NULL if the name's ending is none of these. */
static const char *media_type(const char *name)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".md", "text/plain; charset=utf-8"},
                                           {".txt", "text/plain; charset=utf-8"},
                                           {".json", "application/json"},
                                           {".svg", "image/svg+xml"},
                                           {".png", "image/png"},
                                           {".jpg", "image/jpeg"},
                                           {".jpeg", "image/jpeg"},
                                           {".webp", "image/webp"}};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < GW_COUNT_OF(types); i++)
        if (gw_text_is(gw_text_of(ending), types[i][0])) return types[i][1];
    return NULL;
}

/* A browser asks each time, so a new release shows at once, but is sent only what has changed. */
static void send_file(gw_http_request *request, const char *name, gw_bytes file, const char *policy)
{
    char tag[24];
    snprintf(tag, sizeof tag, "\"%016" PRIx64 "\"", gw_hash(file.data, file.size, 0));
    gw_http_add_header(request, "ETag", tag);
    gw_http_add_header(request, "Cache-Control", "private, no-cache");
    gw_http_add_header(request, "Content-Security-Policy", policy);
    const char *held = gw_http_header(request, "If-None-Match");
    if (held && strstr(held, tag)) {
        gw_http_respond(request, 304, NULL);
        return;
    }
    gw_http_respond(request, 200, media_type(name));
    request->lent = file;
}

static gw_status get_page_file(gw_http_request *request, gw_error *err)
{
    const page_state *state = request->state;
    const char *name = gw_http_path_value(request, "name");
    if (!name) name = "index.html";
    const gw_bytes file = page_file(name);
    if (!file.data) return gw_fail(err, GW_ERR_NOT_FOUND, "the map page has no such file");
    send_file(request, name, file, (const char *)state->policy.data);
    return GW_OK;
}

static gw_status get_floor_plan(gw_http_request *request, gw_error *err)
{
    const page_state *state = request->state;
    const char *path = request->server->settings.floor_plan;
    const gw_status status = gw_http_require_reader(request, err);
    if (status != GW_OK) return status;
    if (!path) return gw_fail(err, GW_ERR_NOT_FOUND, "the server has no floor plan");
    /* An SVG file can hold scripts. */
    send_file(request, path, gw_buffer_bytes(&state->floor_plan), "sandbox; default-src 'none'");
    return GW_OK;
}

/* A page cannot make its browser forget a Basic login, but can put another in its place. The
 * browser does so once that one, `logged-out:none`, has answered this challenge. */
static gw_status replace_login(gw_http_request *request, gw_error *err)
{
    const char *given = gw_http_header(request, "Authorization");
    if (!given || strcmp(given, "Basic bG9nZ2VkLW91dDpub25l") != 0)
        return gw_http_fail(request, 401, err, "this path takes only the login that ends another");
    gw_http_respond(request, 204, NULL);
    return GW_OK;
}

/* Adds the tile server to the places that images may come from. Anyone can read the policy, so
 * with tokens it names only the scheme: the host may be private, or hold a key. */
static gw_status allow_tiles(gw_buffer *policy, const gw_server_options *options, gw_error *err)
{
    const char *url = options->tiles_url;
    const size_t scheme = strncmp(url, "https://", 8) == 0 ? 8 : strncmp(url, "http://", 7) ? 0 : 7;
    const size_t origin = scheme + strspn(url + scheme, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                                        "abcdefghijklmnopqrstuvwxyz0123456789.-:");
    const bool has_y = strstr(url, "{y}") || strstr(url, "{-y}");
    if (!scheme || url[origin] != '/' || !strstr(url, "{z}") || !strstr(url, "{x}") || !has_y)
        return gw_fail(err, GW_ERR_INVALID,
                       "the tile URL must name one host, and be like "
                       "https://tiles.example.org/{z}/{x}/{y}.png");
    gw_buffer_printf(policy, " %.*s", (int)(options->tokens_file ? scheme - strlen("//") : origin),
                     url);
    return GW_OK;
}

static gw_status read_floor_plan(const gw_server_options *options, gw_buffer *image, gw_error *err)
{
    const gw_box *box = options->floor_plan_bounds;
    const char *type = media_type(options->floor_plan);
    if (!type || strncmp(type, "image/", strlen("image/")) != 0)
        return gw_fail(err, GW_ERR_INVALID, "the floor plan %s is no .png, .jpg, .webp or .svg",
                       options->floor_plan);
    const gw_box plane = {-GW_PLANE_LIMIT, -GW_PLANE_LIMIT, GW_PLANE_LIMIT, GW_PLANE_LIMIT};
    if (!box || !(box->west < box->east && box->south < box->north && gw_box_covers(&plane, box)))
        return gw_fail(err, GW_ERR_INVALID,
                       "the floor plan needs its bounds: west, south, east and north, in metres");
    return gw_file_read(options->floor_plan, MOST_FLOOR_PLAN_BYTES, image, err);
}

static void close_page(void *opened)
{
    page_state *state = opened;
    gw_buffer_free(&state->policy);
    gw_buffer_free(&state->floor_plan);
}

static gw_status open_page(gw_server *server, void *opened, gw_error *err)
{
    const gw_server_options *options = &server->settings;
    page_state *state = opened;
    gw_buffer_add_string(&state->policy, "default-src 'none'; script-src 'self'; style-src 'self'; "
                                         "connect-src 'self'; worker-src blob:; base-uri 'none'; "
                                         "form-action 'none'; frame-ancestors 'none'; "
                                         "img-src 'self' blob:");
    gw_status status = options->tiles_url ? allow_tiles(&state->policy, options, err) : GW_OK;
    if (status == GW_OK && !gw_buffer_string(&state->policy)) status = gw_fail_memory(err);
    if (status == GW_OK && options->floor_plan)
        status = read_floor_plan(options, &state->floor_plan, err);
    return status;
}

const gw_http_module gw_http_page_routes = {
    .routes =
        (const gw_http_route[]){
            {"GET", "/map", get_page_file, .access = GW_HTTP_PUBLIC},
            {"GET", "/map/files/{name...}", get_page_file, .access = GW_HTTP_PUBLIC,
             .is_quiet = true},
            {"GET", "/map/floor-plan", get_floor_plan, .access = GW_HTTP_READ},
            {"POST", "/map/log-out", replace_login, .access = GW_HTTP_PUBLIC},
            {0},
        },
    .state_size = sizeof(page_state),
    .open = open_page,
    .close = close_page,
};
