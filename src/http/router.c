/* Finding a request's route, and running it. */
#include "base/arena.h"
#include "http/parts.h"
#include "http/search.h"

#define MODULE(name) extern const gw_http_module name;
#include "http_modules.inc"
#undef MODULE

const gw_http_module *const gw_http_modules[] = {
#define MODULE(name) &(name),
#include "http_modules.inc" /* NOLINT(readability-duplicate-include): it is a list. */
    NULL};

/* How much of `path` the placeholder at `pattern` stands for. */
static size_t value_size(const char *pattern, const char *path)
{
    return strchr(pattern, '}')[-1] == '.' ? strlen(path) : strcspn(path, "/");
}

/* The path is still encoded, so a `/` in a value separates nothing. */
static bool matches(const char *pattern, const char *path)
{
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++) return false;
            continue;
        }
        const size_t size = value_size(pattern, path);
        if (!size) return false;
        path += size;
        pattern = strchr(pattern, '}') + 1;
    }
    return !*path || strcmp(path, "/") == 0;
}

static gw_status read_path_values(gw_http_request *request, gw_error *err)
{
    const char *path = request->raw_path;
    for (const char *pattern = request->route->path; *pattern; pattern++) {
        const size_t size = *pattern == '{' ? value_size(pattern, path) : 1;
        if (*pattern == '{') {
            const char *name =
                gw_arena_copy(request->arena, pattern + 1, strcspn(pattern + 1, ".}"));
            const char *value;
            const gw_status status = gw_http_decode(request, (gw_text){path, size}, &value, err);
            if (status != GW_OK) return status;
            if (!gw_http_pair_add(request, &request->path_values, name, value))
                return gw_fail_memory(err);
            pattern = strchr(pattern, '}');
        }
        path += size;
    }
    return GW_OK;
}

/* With `method` NULL, any will do. */
static bool find_route(gw_http_request *request, const char *method)
{
    for (size_t i = 0; gw_http_modules[i]; i++)
        for (const gw_http_route *route = gw_http_modules[i]->routes; route->method; route++) {
            if (!matches(route->path, request->raw_path) ||
                (method && strcmp(method, route->method) != 0))
                continue;
            request->route = route;
            request->state = request->server->states[i];
            return true;
        }
    return false;
}

typedef enum { EVERY_METHOD, PERMITTED, PERMITTED_READS } method_choice;

static bool is_chosen(const gw_http_request *request, method_choice choice)
{
    const gw_http_access access = request->route->access;
    return choice == EVERY_METHOD ||
           ((choice == PERMITTED || (access != GW_HTTP_WRITE && access != GW_HTTP_MANAGE)) &&
            gw_http_may(request, access, gw_http_path_value(request, "type")));
}

static void add_methods(gw_http_request *request, const char *header, method_choice choice)
{
    static const char *const methods[] = {"GET", "POST", "PUT", "PATCH", "DELETE"};
    char list[64], *end = list;
    for (size_t i = 0; i < GW_COUNT_OF(methods); i++)
        if (find_route(request, methods[i]) && is_chosen(request, choice))
            end = stpcpy(stpcpy(end, methods[i]), i ? ", " : ", HEAD, ");
    stpcpy(end, "OPTIONS");
    gw_http_add_header(request, header, list);
}

/* QGIS offers editing if this lists the methods for it. */
static gw_status answer_options(gw_http_request *request, gw_error *err)
{
    (void)err;
    if (gw_http_allowed_origin(request)) {
        add_methods(request, "Access-Control-Allow-Methods", EVERY_METHOD);
        gw_http_add_header(request, "Access-Control-Allow-Headers",
                           "Authorization, Content-Type, Content-Crs, Last-Event-ID");
    }
    gw_type *type = NULL;
    if (gw_http_path_value(request, "type")) gw_http_type(request, NULL, &type, NULL);
    const bool is_read_only = gw_http_check_writable(request, type, NULL) != GW_OK;
    add_methods(request, "Allow", is_read_only ? PERMITTED_READS : PERMITTED);
    return GW_OK;
}

gw_status gw_http_admit(gw_http_request *request, gw_error *err)
{
    static const gw_http_route options = {.handle = answer_options};
    gw_status status = gw_http_check_site(request, err);
    if (status != GW_OK) return status;
    const char *method = gw_http_is_head(request) ? "GET" : request->method;
    const bool has_method = find_route(request, method);
    if (!has_method && !find_route(request, NULL))
        return gw_fail(err, GW_ERR_NOT_FOUND, "nothing is at this path; /api lists the paths");
    status = read_path_values(request, err);
    if (status != GW_OK) return status;

    if (!has_method && strcmp(method, "OPTIONS") == 0) {
        request->route = &options;
        /* A browser's preflight carries no token. */
        return gw_http_header(request, "Access-Control-Request-Method")
                   ? GW_OK
                   : gw_http_authenticate(request, err);
    }
    if (!has_method) {
        add_methods(request, "Allow", EVERY_METHOD);
        return gw_http_fail(request, 405, err,
                            "this path does not take %.20s: see the header Allow", method);
    }
    const gw_http_access access = request->route->access;
    if (access == GW_HTTP_PUBLIC) return GW_OK;
    status = gw_http_authenticate(request, err);
    return status == GW_OK
               ? gw_http_require(request, access, gw_http_path_value(request, "type"), err)
               : status;
}

static void forget_response(gw_http_request *request)
{
    gw_buffer_clear(&request->body);
    gw_http_drop_spool(request);
    request->has_flushed = false;
    request->response_headers = NULL;
    request->lent = (gw_bytes){0};
    gw_http_respond(request, 200, NULL);
}

static gw_status handle_in_turn(gw_http_request *request, gw_error *err)
{
    const bool is_safe = gw_http_is_safe(request);
    if (!is_safe) gw_task_count(gw_http_upload_cost(request));
    gw_status status = request->route->is_vital ? GW_OK : gw_task_check(err);
    if (status != GW_OK) return status;
    if (is_safe) {
        status = request->route->handle(request, err);
        /* A handler may pass over a query that has failed, as it would over a broken type. */
        return status == GW_OK ? gw_task_rest(err) : status;
    }
    request->work.is_repeatable = false;
    gw_task_rest(NULL);
    gw_task *task = gw_task_enter(NULL);
    status = request->route->handle(request, err);
    gw_task_enter(task);
    return status;
}

void gw_http_run(gw_http_request *request)
{
    gw_error problem;
    problem.message[0] = 0;
    request->is_deferred = false;
    request->failure_code = 0;
    gw_status status = request->is_on_network ? request->route->handle(request, &problem)
                                              : handle_in_turn(request, &problem);
    if (status == GW_OK) gw_http_add_basis_headers(request);
    if (status == GW_OK) status = gw_http_finish_body(request, &problem);
    /* The client may be slow to take its answer, and replays are few. */
    if (!request->is_on_network && !request->feed.ended && request->holders == 1)
        gw_http_release_views(request);
    if (status == GW_OK) return;
    problem.status = status;
    if (request->is_streamed) {
        if (!gw_http_is_abandoned(request))
            gw_notify(&request->server->notifier, "a response was cut short: %s", problem.message);
        pthread_mutex_lock(&request->mutex);
        request->is_cut = true;
        pthread_mutex_unlock(&request->mutex);
        return;
    }
    forget_response(request);
    request->feed.pull = NULL;
    request->is_deferred |= request->work.fate == GW_WORK_DISPLACED;
    if (!request->is_on_network) gw_buffer_free(&request->body);
    if (!request->is_deferred) {
        if (request->failure_code == 405) add_methods(request, "Allow", PERMITTED_READS);
        gw_http_answer_problem(request, &problem);
        return;
    }
    request->basis = (gw_basis){0};
    request->question = (gw_question){.arena = request->arena};
    request->read_topics = 0;
    gw_filter_free(request->filter);
    request->filter = NULL;
    for (gw_http_pair *pair = request->parameters; pair; pair = pair->next)
        pair->is_asked = pair->is_read = false;
}
