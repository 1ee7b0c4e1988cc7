/* Views, the tables that answers come in, and what they rest on. */
#include "native.h"

#include "base/basis.h"

#include <stdlib.h>

static const char STREAM[] = "arrow_array_stream";

static void close_view(void *view)
{
    gw_view_close(view);
}

PyObject *native_open_view(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    int is_live, all_events, is_just_before = false;
    native_time at, log_time;
    gw_replay_options options = {0};
    if (!PyArg_ParseTuple(arguments, "OppO&O&O&|p", &handle, &is_live, &all_events, native_to_time,
                          &at, native_to_time, &log_time, native_to_duration,
                          &options.read_behind_ms, &is_just_before))
        return NULL;
    gw_type *type = native_object(handle);
    if (!type) return NULL;
    if (is_just_before && at.given && at.ms > GW_TIME_MIN) at.ms--;
    options.at_ms = at.given;
    options.log_time_ms = log_time.given;
    gw_view *view = NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    const gw_status status =
        is_live ? gw_view_open_live(type, &(gw_live_options){.all_events = all_events}, &view, &err)
                : gw_view_open_replay(type, &options, &view, &err);
    native_end(&call);
    return status == GW_OK ? native_wrap(view, close_view, handle) : native_raise(&err);
}

static PyObject *move_view(PyObject *arguments, gw_status (*move)(gw_view *, gw_error *))
{
    gw_view *view = native_only_argument(arguments);
    if (!view) return NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    return native_finish(&call, move(view, &err), &err);
}

PyObject *native_sync(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return move_view(arguments, gw_view_sync);
}

PyObject *native_follow(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return move_view(arguments, gw_view_follow);
}

static PyObject *time_if(bool applies, int64_t time_ms)
{
    return applies ? PyLong_FromLongLong(time_ms) : Py_NewRef(Py_None);
}

PyObject *native_basis_of(gw_basis basis, const char *type_name)
{
    if (gw_basis_is_whole(&basis)) return Py_NewRef(Py_None);
    GW_SCOPED(gw_buffer_free) gw_buffer texts = {0};
    gw_basis_explain(&basis, type_name, native_add_text, &texts);
    PyObject *sentences = native_list_of(&texts);
    if (!sentences) return NULL;
    return Py_BuildValue("NNzNNN", PyBool_FromLong(basis.partial),
                         time_if(basis.stale, basis.as_of_ms), basis.partitions,
                         time_if(basis.thinned, basis.thinned_before_ms),
                         time_if(basis.newest_only, basis.events_from_ms), sentences);
}

PyObject *native_basis(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    gw_view *view = native_only_argument(arguments);
    return view ? native_basis_of(gw_view_basis(view), gw_view_schema(view)->name) : NULL;
}

static void close_table(void *table)
{
    gw_table_free(table);
}

PyObject *native_wrap_table(gw_table *table)
{
    return native_wrap_memory(table, close_table);
}

PyObject *native_take_results(native_results *results, gw_status status, const gw_error *err)
{
    gw_table *table = status == GW_OK ? results->table : NULL;
    if (table) results->table = NULL;
    native_results_free(results);
    return table ? native_wrap_table(table) : native_raise(err);
}

PyObject *native_rows(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const gw_table *table = native_only_argument(arguments);
    return table ? PyLong_FromUnsignedLongLong(gw_table_rows(table)) : NULL;
}

static void free_stream(struct ArrowArrayStream *stream)
{
    if (stream->release) stream->release(stream);
    free(stream);
}

static void destroy_stream(PyObject *capsule)
{
    free_stream(PyCapsule_GetPointer(capsule, STREAM));
}

PyObject *native_export(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    gw_table *table = native_only_argument(arguments);
    if (!table) return NULL;
    struct ArrowArrayStream *stream = calloc(1, sizeof *stream);
    if (!stream) return PyErr_NoMemory();
    gw_error err;
    PyObject *capsule = gw_table_export(table, stream, &err) == GW_OK
                            ? PyCapsule_New(stream, STREAM, destroy_stream)
                            : native_raise(&err);
    if (!capsule) free_stream(stream);
    return capsule;
}
