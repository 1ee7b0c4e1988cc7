/* Object views. Each answer is worked out from the live views that the request's token sees, so a
 * feature that is hidden from it shows neither as an object nor in a relation. */
#include "http/pipelines/pipelines.h"

#include "base/text.h"
#include "pipeline/objects/state.h"

static bool has_role(const gw_http_request *request, const gw_object_view *view)
{
    for (size_t i = 0; i < view->role_count; i++)
        if (gw_text_is(gw_text_of(view->roles[i]), "Any") ||
            gw_http_has_role(request, view->roles[i]))
            return true;
    return false;
}

gw_status gw_http_list_object_views(gw_http_request *request, gw_error *err)
{
    const gw_status status = gw_http_require_reader(request, err);
    if (status != GW_OK) return status;
    const gw_hosted *hosted = request->state;
    gw_buffer *out = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_buffer_add_string(out, "{\"views\":[");
    for (size_t i = 0; i < hosted->view_count; i++) {
        if (!has_role(request, &hosted->views[i])) continue;
        gw_json_separate(out);
        gw_json_add_string(out, gw_text_of(hosted->views[i].name));
    }
    gw_buffer_add_string(out, "]}");
    return gw_http_refuse_unread(request, err);
}

typedef struct {
    gw_objects *objects;
    gw_object_input *input;
    gw_error failure;
} loading;

static bool load_feature(const gw_feature *feature, void *ctx)
{
    loading *load = ctx;
    return gw_objects_put(load->objects, load->input, gw_feature_id(feature), feature,
                          &load->failure) == GW_OK;
}

static gw_status load_objects(gw_http_request *request, gw_objects *objects, gw_error *err)
{
    gw_status status = GW_OK;
    for (loading load = {objects, .input = gw_objects_inputs(objects)};
         load.input && status == GW_OK; load.input = load.input->next) {
        gw_view *live = NULL;
        status =
            gw_http_view(request, gw_type_schema(load.input->type)->name, GW_HTTP_LIVE, &live, err);
        if (status == GW_OK) status = gw_view_query(live, NULL, load_feature, &load, err);
        if (status == GW_OK) status = gw_error_copy(err, &load.failure);
    }
    return status;
}

static gw_status write_objects(gw_http_request *request, const gw_object_view *view,
                               const gw_objects *objects, gw_error *err)
{
    gw_buffer *out = gw_http_respond(request, 200, GW_JSON_TYPE);
    gw_json_add_after(out, "{\"view\":", view->name);
    gw_json_add_after(out, ",\"cell\":", view->cell);
    gw_buffer_add_string(out, ",\"objects\":[");
    const char *separator = "";
    for (const gw_object_input *input = gw_objects_inputs(objects); input; input = input->next) {
        for (size_t i = 0; i < input->objects.count; i++) {
            if (!gw_object_is_shown(view, input->objects.objects[i])) continue;
            gw_buffer_add_string(out, separator);
            gw_json_add_object(out, view, input->objects.objects[i]);
            separator = ",";
            const gw_status status = gw_http_flush_if_full(request, err);
            if (status != GW_OK) return status;
        }
    }
    gw_buffer_add_string(out, "]}");
    return GW_OK;
}

gw_status gw_http_show_object_view(gw_http_request *request, gw_error *err)
{
    gw_status status = gw_http_require_reader(request, err);
    if (status != GW_OK) return status;
    const gw_hosted *hosted = request->state;
    const char *name = gw_http_path_value(request, "name");
    const gw_object_view *view = NULL;
    for (size_t i = 0; !view && i < hosted->view_count; i++)
        if (strcmp(hosted->views[i].name, name) == 0) view = &hosted->views[i];
    if (!view) return gw_fail(err, GW_ERR_NOT_FOUND, "there is no view '%s'", name);
    if (!has_role(request, view))
        return gw_http_fail(request, 403, err, "the token has none of the roles of '%s'", name);
    gw_objects *objects = NULL;
    status = gw_http_refuse_unread(request, err);
    if (status != GW_OK) return status;
    status = gw_objects_new(view, gw_http_store(request), (gw_fence_reporter){0}, &objects, err);
    /* The reason names types and attributes, which this token may have no right to know. */
    if (status == GW_ERR_INVALID || status == GW_ERR_NOT_FOUND)
        return gw_fail(err, GW_ERR_UNAVAILABLE,
                       "'%s' does not fit the store's types: see /pipelines or the server's log",
                       name);
    if (status == GW_OK) status = load_objects(request, objects, err);
    if (status == GW_OK) status = write_objects(request, view, objects, err);
    gw_objects_free(objects);
    return status;
}
