/* The types and views that a request names. */
#include "base/arena.h"
#include "http/parts.h"
#include "http/search.h"

/* After this, the types that are already known have to do. */
enum { CATALOG_PATIENCE_MS = 2000 };

gw_store *gw_http_store(const gw_http_request *request)
{
    return request->token ? request->token->store : request->server->store;
}

static gw_status check_name(gw_http_request *request, const char **name, gw_error *err)
{
    if (!*name) *name = gw_http_path_value(request, "type");
    return gw_http_require(request, GW_HTTP_READ, *name, err);
}

gw_status gw_http_type(gw_http_request *request, const char *name, gw_type **type, gw_error *err)
{
    const gw_status status = check_name(request, &name, err);
    if (status != GW_OK) return status;
    gw_views *views = &request->server->views;
    gw_shared_view *live = gw_views_find_live(views, gw_http_store(request), name);
    if (live) {
        *type = live->type;
        gw_views_release(views, &(gw_view_hold){.shared = live});
        return GW_OK;
    }
    return request->is_on_network ? gw_http_defer(request, err)
                                  : gw_http_open_type(request, name, type, err);
}

void gw_http_refresh_types(gw_http_request *request)
{
    gw_task_rest(NULL);
    if (!request->server->views.is_cut_off)
        gw_store_refresh(gw_http_store(request), CATALOG_PATIENCE_MS, NULL);
}

gw_status gw_http_open_type(gw_http_request *request, const char *name, gw_type **type,
                            gw_error *err)
{
    gw_task_rest(NULL);
    const gw_status status = gw_store_open_type(gw_http_store(request), name, type, err);
    if (status == GW_OK) gw_basis_include(&request->basis, gw_type_basis(*type));
    /* The store's own message may suggest a type that the token is not to know of. */
    if (status != GW_ERR_NOT_FOUND || !request->token) return status;
    return gw_fail(err, status, "there is no type %.200s", name);
}

/* With `moment` NULL, the live view. On success it is the first of the request's holds. */
static gw_status hold_view(gw_http_request *request, const char *name,
                           const gw_replay_options *moment, gw_error *err)
{
    gw_status status = check_name(request, &name, err);
    if (status != GW_OK) return status;
    gw_views *views = &request->server->views;
    gw_store *store = gw_http_store(request);
    gw_view_hold *hold = gw_arena_alloc(request->arena, sizeof *hold);
    if (!hold) return gw_fail_memory(err);
    if (!moment) hold->shared = gw_views_find_live(views, store, name);
    if (!hold->shared) {
        if (request->is_on_network) return gw_http_defer(request, err);
        gw_type *type = NULL;
        status = gw_http_type(request, name, &type, err);
        if (status != GW_OK) return status;
        status =
            moment ? gw_views_replay(views, request->share, store, type, moment,
                                     request->server->settings.query_timeout_ms, &hold->shared, err)
                   : gw_views_live(views, store, type, &hold->shared, err);
    }
    if (!hold->shared) return status;
    hold->next = request->holds;
    request->holds = hold;
    hold->is_read = status == GW_OK;
    return status;
}

/* Every response says what it rests on: that of each view or history which its request read. */
static void rest_on(gw_http_request *request, const gw_view_hold *hold)
{
    gw_basis basis = gw_view_basis(hold->shared->view);
    basis.newest_only &= !hold->is_unqueried;
    gw_basis_include(&request->basis, basis);
}

gw_basis *gw_http_basis(gw_http_request *request)
{
    for (const gw_view_hold *hold = request->holds; hold; hold = hold->next)
        if (hold->is_read) rest_on(request, hold);
    return &request->basis;
}

gw_status gw_http_moment(gw_http_request *request, gw_replay_options *moment, gw_error *err)
{
    gw_status status = gw_http_read_topics(request, GW_TOPIC_MOMENT, NULL, err);
    if (status == GW_OK) status = gw_http_parse_filter(request, err);
    return status == GW_OK ? gw_question_moment(&request->question, request->filter, moment, err)
                           : status;
}

/* A replay of the present needs the log. Without it, the newest events are better than none. */
static bool needs_replay(const gw_http_request *request, gw_view *view)
{
    return gw_view_schema(view)->of_events && gw_view_basis(view).newest_only &&
           !request->server->views.is_cut_off;
}

gw_status gw_http_view(gw_http_request *request, const char *name, gw_http_view_use use,
                       gw_view **view, gw_error *err)
{
    gw_replay_options moment = {0};
    gw_status status = use == GW_HTTP_WHOLE || use == GW_HTTP_NEWEST
                           ? gw_http_moment(request, &moment, err)
                           : GW_OK;
    const bool is_replay = moment.at_ms || moment.log_time_ms || moment.read_behind_ms;
    if (status == GW_OK) status = hold_view(request, name, is_replay ? &moment : NULL, err);
    if (status == GW_OK && use == GW_HTTP_WHOLE &&
        needs_replay(request, request->holds->shared->view)) {
        request->holds->is_read = false;
        status = hold_view(request, name, &(gw_replay_options){0}, err);
    }
    if (status != GW_OK) return status;
    request->holds->is_unqueried = use == GW_HTTP_UNQUERIED;
    *view = request->holds->shared->view;
    rest_on(request, request->holds); /* The view may catch up before the answer is sent. */
    return GW_OK;
}

bool gw_http_names_moment(gw_http_request *request)
{
    return gw_http_parameter(request, "at") || gw_http_parameter(request, "log-time");
}

void gw_http_await_writes(gw_http_request *request)
{
    gw_views_sync(&request->server->views, gw_http_path_value(request, "type"));
}

gw_status gw_http_check_writable(gw_http_request *request, gw_type *type, gw_error *err)
{
    const gw_schema *schema = type ? gw_type_schema(type) : NULL;
    if (schema && schema->layer_of)
        return gw_http_fail(request, 405, err, "%s is a layer, which is read-only", schema->name);
    if (gw_http_header(request, "If-Match") || gw_http_header(request, "If-None-Match"))
        return gw_http_fail(request, 412, err,
                            "a write cannot depend on If-Match or If-None-Match");
    if (!gw_http_names_moment(request)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "the past cannot be changed: leave out at and log-time");
}

gw_status gw_http_sees(gw_http_request *request, const char *id, bool *is_seen, gw_error *err)
{
    gw_views *views = &request->server->views;
    gw_store *store = gw_http_store(request);
    gw_type *type;
    gw_shared_view *live = NULL;
    uint64_t count = 0;
    gw_status status = gw_store_open_type(store, gw_http_path_value(request, "type"), &type, err);
    if (status == GW_OK) status = gw_views_live(views, store, type, &live, err);
    if (status == GW_OK) status = gw_view_sync(live->view, err);
    if (status == GW_OK) status = gw_view_count(live->view, &(gw_query){.id = id}, &count, err);
    if (status == GW_OK && count == 0 && needs_replay(request, live->view)) {
        gw_view *present = NULL;
        status = gw_view_open_replay(type, NULL, &present, err);
        if (status == GW_OK) status = gw_view_count(present, &(gw_query){.id = id}, &count, err);
        gw_view_close(present);
    }
    if (live) gw_views_release(views, &(gw_view_hold){.shared = live});
    *is_seen = count > 0;
    return status;
}

void gw_http_release_views(gw_http_request *request)
{
    gw_views_release(&request->server->views, request->holds);
    request->holds = NULL;
}

typedef struct {
    const gw_http_request *request;
    gw_type_fn visit;
    void *ctx;
} type_visit;

static bool visit_if_readable(gw_type *type, void *ctx)
{
    const type_visit *v = ctx;
    return !gw_http_may(v->request, GW_HTTP_READ, gw_type_schema(type)->name) ||
           v->visit(type, v->ctx);
}

gw_status gw_http_each_type(gw_http_request *request, gw_type_fn visit, void *ctx, gw_error *err)
{
    if (request->is_on_network) return gw_http_defer(request, err);
    gw_http_refresh_types(request);
    return gw_store_each_known_type(gw_http_store(request), visit_if_readable,
                                    &(type_visit){request, visit, ctx}, err);
}
