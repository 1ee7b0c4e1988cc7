/* Events, as GeoJSON lines on a socket. Python reads the other end, so a slow reader holds its own
 * view back and misses nothing, and waiting needs no code of ours. */
#include "native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    int socket;
    gw_type *type;
    gw_view *view;
    gw_filter *filter;
    gw_listener listener;
    gw_output *output;
    const gw_schema *output_schema;
    gw_basis basis;
    bool has_ended;
} subscription;

static gw_status send_all(gw_text text, void *ctx, gw_error *err)
{
    const subscription *s = ctx;
    while (text.size) {
        const ssize_t sent = send(s->socket, text.data, text.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            if (err) *err = (gw_error){GW_ERR_IO, "the reader of the events has left"};
            return GW_ERR_IO;
        }
        if (sent > 0) text = (gw_text){text.data + sent, text.size - (size_t)sent};
    }
    return GW_OK;
}

/* What follows the last line is the status, a space and the message, with CR for LF. */
static void on_failed(const gw_error *error, void *ctx)
{
    subscription *s = ctx;
    char line[sizeof error->message + 16];
    snprintf(line, sizeof line, "%d %s", (int)error->status, error->message);
    for (char *end; (end = strchr(line, '\n'));)
        *end = '\r';
    send_all(gw_text_of(line), s, NULL);
    s->has_ended = true;
    shutdown(s->socket, SHUT_WR);
}

static void send_event(subscription *s, const char *event, const gw_feature *feature)
{
    if (s->has_ended) return;
    gw_status status = GW_OK;
    gw_error err;
    const gw_schema *schema = feature ? gw_feature_schema(feature) : gw_type_schema(s->type);
    if (schema != s->output_schema) {
        gw_output_free(s->output);
        s->output = NULL;
        s->output_schema = schema;
        const gw_output_options options = {GW_OUTPUT_GEOJSONL, .crs = schema->crs.name,
                                           .sink = send_all, .sink_ctx = s, .basis = &s->basis};
        status = gw_output_open(schema, &options, &s->output, &err);
    }
    s->basis = gw_view_basis(s->view);
    if (status == GW_OK) status = gw_output_add_event(s->output, event, feature, &err);
    if (status == GW_OK) status = gw_output_flush(s->output, &err);
    if (status != GW_OK) on_failed(&err, s);
}

static void on_changed(const gw_feature *before, const gw_feature *after, void *ctx)
{
    (void)before;
    send_event(ctx, "changed", after);
}

static void on_removed(const gw_feature *before, gw_removal cause, void *ctx)
{
    (void)cause;
    send_event(ctx, "removed", before);
}

static void on_expired(const gw_feature *before, void *ctx)
{
    send_event(ctx, "expired", before);
}

static void on_cleared(void *ctx)
{
    send_event(ctx, "cleared", NULL);
}

static void close_subscription(void *object)
{
    subscription *s = object;
    shutdown(s->socket, SHUT_RDWR); /* Frees a listener that waits for room. */
    gw_view_close(s->view);
    gw_output_free(s->output);
    gw_filter_free(s->filter);
    close(s->socket);
    free(s);
}

static gw_status subscribe(subscription *s, const char *filter, const int64_t *since_ms,
                           gw_error *err)
{
    gw_status status = filter ? gw_filter_parse(filter, &s->filter, err) : GW_OK;
    if (status != GW_OK) return status;
    s->listener = (gw_listener){on_changed, on_removed, on_expired, on_cleared,
                                on_failed,  s->filter,  .ctx = s};
    /* The view stands just before `since`, so that what happened at that moment is heard too. */
    const int64_t before_ms = since_ms && *since_ms > GW_TIME_MIN ? *since_ms - 1 : GW_TIME_MIN;
    status = since_ms ? gw_view_open_replay(s->type, &(gw_replay_options){.at_ms = &before_ms},
                                            &s->view, err)
                      : gw_view_open_live(s->type, NULL, &s->view, err);
    return status == GW_OK ? gw_view_listen(s->view, &s->listener, err) : status;
}

PyObject *native_listen(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *handle;
    const char *filter;
    native_time since;
    int socket;
    if (!PyArg_ParseTuple(arguments, "OzO&i", &handle, &filter, native_to_time, &since, &socket))
        return NULL;
    gw_type *type = native_object(handle);
    subscription *s = type ? calloc(1, sizeof *s) : NULL;
    if (!s) return type ? PyErr_NoMemory() : NULL;
    *s = (subscription){.socket = fcntl(socket, F_DUPFD_CLOEXEC, 0), .type = type};
    if (s->socket < 0) {
        free(s);
        return PyErr_SetFromErrno(PyExc_OSError);
    }
    gw_error err;
    native_call call = native_begin(NULL);
    const gw_status status = subscribe(s, filter, since.given, &err);
    if (status != GW_OK) close_subscription(s);
    native_end(&call);
    if (status != GW_OK) return native_raise(&err);
    PyObject *basis = native_basis_of(gw_view_basis(s->view), gw_type_schema(type)->name);
    return Py_BuildValue("NN", native_wrap(s, close_subscription, handle), basis);
}

PyObject *native_follow(PyObject *module, PyObject *arguments)
{
    (void)module;
    subscription *s = native_only_argument(arguments);
    if (!s) return NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    if (gw_view_follow(s->view, &err) != GW_OK) on_failed(&err, s);
    native_end(&call);
    return Py_NewRef(Py_None);
}
