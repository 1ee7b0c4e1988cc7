/* Changes, deletes, clears and erasures. */
#include "native.h"

typedef struct {
    native_call call;
    native_store *store;
} writing;

static void pass_on_notice(const char *message, void *ctx)
{
    native_notice(message, ((writing *)ctx)->store);
}

static bool should_stop(void *ctx)
{
    return native_should_stop(&((writing *)ctx)->call);
}

PyObject *native_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *store, *capsule, *flag;
    writing job;
    gw_arrow_options options = {.notice = pass_on_notice, .should_stop = should_stop, .ctx = &job};
    if (!PyArg_ParseTuple(arguments, "OOOszzzzzzz", &flag, &store, &capsule, &options.type.name,
                          &options.id, &options.time, &options.geometry, &options.lon, &options.lat,
                          &options.crs, &options.label))
        return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    job.store = stream ? native_object(store) : NULL;
    if (!job.store) return NULL;
    uint64_t written = 0;
    gw_error err;
    job.call = native_begin(flag);
    const gw_status status = gw_arrow_write(job.store->store, stream, &options, &written, &err);
    native_end(&job.call);
    return status == GW_OK ? PyLong_FromUnsignedLongLong(written) : native_raise(&err);
}

/* `ids` is one NUL-terminated string after another; NULL for a clear. */
static gw_status remove_features(gw_type *type, const char *ids, size_t size, gw_error *err)
{
    gw_writer *writer = NULL;
    gw_status status = gw_writer_open(type, &writer, err);
    if (status == GW_OK && !ids) status = gw_writer_clear(writer, err);
    for (size_t at = 0; status == GW_OK && ids && at < size; at += strlen(ids + at) + 1)
        status = gw_writer_delete(writer, ids + at, err);
    const gw_status closed = gw_writer_close(writer, status == GW_OK ? err : NULL);
    return status == GW_OK ? closed : status;
}

PyObject *native_remove(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    const char *ids;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "Oz#", &handle, &ids, &size)) return NULL;
    gw_type *type = native_object(handle);
    if (!type) return NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    return native_finish(&call, remove_features(type, ids, (size_t)size, &err), &err);
}

PyObject *native_erase(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    const char *joined; /* As for remove_features. */
    Py_ssize_t size;
    native_time from, to;
    if (!PyArg_ParseTuple(arguments, "Os#O&O&", &handle, &joined, &size, native_to_time, &from,
                          native_to_time, &to))
        return NULL;
    gw_type *type = native_object(handle);
    if (!type) return NULL;
    size_t count;
    const char **ids = native_split(joined, (size_t)size, &count);
    if (!ids) return NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    const gw_status status = gw_type_erase(type, ids, count, from.given, to.given, &err);
    native_end(&call);
    PyMem_Free((void *)ids);
    return status == GW_OK ? Py_NewRef(Py_None) : native_raise(&err);
}
