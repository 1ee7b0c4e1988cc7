/* A subscription's changes, as GeoJSON lines. */
#include "native.h"

#include <stdlib.h>

/* The view waits for a slow reader, so a longer queue would gain nothing. */
enum { QUEUE_BYTES = 256 << 10 };

typedef struct {
    gw_filter *filter;
    gw_subscription *subscription;
    gw_output *output;
    const gw_schema *output_schema;
    gw_basis basis;
    gw_buffer lines;
    gw_error failure; /* It is raised once the lines before it have been taken. */
} events;

gw_status native_keep_text(gw_text text, void *buffer, gw_error *err)
{
    gw_buffer_add(buffer, text.data, text.size);
    return gw_buffer_status(buffer, err);
}

static gw_status add_line(const gw_news *news, void *ctx, gw_error *err)
{
    static const char *const names[GW_NEWS_BEHIND + 1] = {[GW_NEWS_CHANGED] = "changed",
                                                          [GW_NEWS_REMOVED] = "removed",
                                                          [GW_NEWS_EXPIRED] = "expired",
                                                          [GW_NEWS_CLEARED] = "cleared"};
    if (!names[news->kind]) return GW_OK;
    events *e = ctx;
    gw_view *view = gw_subscription_view(e->subscription);
    const gw_feature *feature = news->after ? news->after : news->before;
    const gw_schema *schema = feature ? gw_feature_schema(feature) : gw_view_schema(view);
    gw_status status = GW_OK;
    if (schema != e->output_schema) {
        gw_output_free(e->output);
        e->output = NULL;
        e->output_schema = schema;
        const gw_output_options options = {GW_OUTPUT_GEOJSONL, .crs = schema->crs.name,
                                           .sink = native_keep_text, .sink_ctx = &e->lines,
                                           .basis = &e->basis};
        status = gw_output_open(schema, &options, &e->output, err);
    }
    e->basis = gw_view_basis(view);
    if (status == GW_OK) status = gw_output_add_event(e->output, names[news->kind], feature, err);
    return status == GW_OK ? gw_output_flush(e->output, err) : status;
}

static void close_events(void *object)
{
    events *e = object;
    gw_subscription_close(e->subscription);
    gw_output_free(e->output);
    gw_filter_free(e->filter);
    gw_buffer_free(&e->lines);
    free(e);
}

PyObject *native_subscribe(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    const char *filter;
    if (!PyArg_ParseTuple(arguments, "Oz", &handle, &filter)) return NULL;
    gw_view *view = native_object(handle);
    events *e = view ? calloc(1, sizeof *e) : NULL;
    if (!e) return view ? PyErr_NoMemory() : NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    gw_status status = filter ? gw_filter_parse(filter, &e->filter, &err) : GW_OK;
    const gw_subscription_options options = {
        .changes_only = true, .queue_bytes = QUEUE_BYTES, .holds_view_back = true};
    if (status == GW_OK)
        status = gw_view_subscribe(view, &(gw_query){.filter = e->filter}, &options,
                                   &e->subscription, &err);
    if (status != GW_OK) close_events(e);
    native_end(&call);
    return status == GW_OK ? native_wrap(e, close_events, handle) : native_raise(&err);
}

PyObject *native_read_events(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    int wait_ms;
    events *e = PyArg_ParseTuple(arguments, "Oi", &handle, &wait_ms) ? native_object(handle) : NULL;
    if (!e) return NULL;
    native_call call = native_begin(NULL);
    gw_buffer_clear(&e->lines);
    if (e->failure.status == GW_OK)
        gw_subscription_read(e->subscription, wait_ms, add_line, e, &e->failure);
    native_end(&call);
    if (e->failure.status != GW_OK && !e->lines.size) return native_raise(&e->failure);
    return PyBytes_FromStringAndSize(gw_buffer_text(&e->lines).data, (Py_ssize_t)e->lines.size);
}
