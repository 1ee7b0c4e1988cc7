/* Pipelines that run on the library's threads. */
#include "native.h"

#include "base/clock.h"

static void close_pipelines(void *pipelines)
{
    gw_pipelines_free(pipelines);
    free(pipelines);
}

/* Each text is a path after `@`, or else JSON. All are checked before any pipeline starts. */
static gw_status start(gw_store *store, const char *const *texts, size_t count,
                       gw_pipelines *pipelines, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = *texts[i] == '@'
                     ? gw_pipelines_load(texts[i] + 1, pipelines, err)
                     : gw_pipelines_parse(gw_text_of(texts[i]), "definition", pipelines, err);
    for (size_t i = 0; status == GW_OK && i < pipelines->count; i++)
        status = gw_pipeline_start(pipelines->items[i], store, err);
    return status;
}

PyObject *native_start_pipelines(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    const char *joined;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "Oy#", &handle, &joined, &size)) return NULL;
    native_store *store = native_object(handle);
    size_t count;
    const char **texts = store ? native_split(joined, (size_t)size, &count) : NULL;
    if (!texts) return NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    gw_pipelines *pipelines = calloc(1, sizeof *pipelines);
    const gw_status status =
        pipelines ? start(store->store, texts, count, pipelines, &err) : gw_fail_memory(&err);
    if (status != GW_OK) close_pipelines(pipelines);
    native_end(&call);
    PyMem_Free((void *)texts);
    return status == GW_OK ? native_wrap(pipelines, close_pipelines, handle) : native_raise(&err);
}

PyObject *native_stop_pipelines(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const gw_pipelines *pipelines = native_only_argument(arguments);
    if (!pipelines) return NULL;
    for (size_t i = 0; i < pipelines->count; i++)
        gw_pipeline_stop(pipelines->items[i]);
    return Py_NewRef(Py_None);
}

PyObject *native_await_pipelines(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    int wait_ms;
    if (!PyArg_ParseTuple(arguments, "Oi", &handle, &wait_ms)) return NULL;
    const gw_pipelines *pipelines = native_object(handle);
    if (!pipelines) return NULL;
    native_call call = native_begin(NULL);
    const int64_t deadline_ms = gw_monotonic_ms() + wait_ms;
    bool have_ended = true;
    for (size_t i = 0; have_ended && i < pipelines->count; i++)
        have_ended = gw_pipeline_wait(pipelines->items[i], gw_ms_until(deadline_ms));
    native_end(&call);
    return PyBool_FromLong(have_ended);
}

/* Takes both. Gives the list, or NULL if either is or memory has run out. */
static PyObject *appended(PyObject *list, PyObject *item)
{
    if (!item || PyList_Append(list, item) != 0) Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

static PyObject *faults_of(gw_pipeline *pipeline)
{
    PyObject *list = PyList_New(0);
    gw_pipeline_fault fault;
    for (size_t i = 0; list && gw_pipeline_get_fault(pipeline, i, &fault); i++)
        list = appended(list,
                        Py_BuildValue("yyLN", fault.name, fault.message, (long long)fault.since_ms,
                                      PyBool_FromLong(fault.is_loss)));
    return list;
}

static PyObject *status_of(gw_pipeline *pipeline)
{
    typedef unsigned long long count;
    const gw_pipeline_info info = gw_pipeline_describe(pipeline);
    return Py_BuildValue("ss(KKKKKKi)LL(iy)N", info.name, gw_pipeline_state_name(info.state),
                         (count)info.read, (count)info.written, (count)info.filtered,
                         (count)info.failed, (count)info.late, (count)info.checkpoints,
                         info.partitions, (long long)info.started_ms, (long long)info.last_read_ms,
                         (int)info.error.status, info.error.message, faults_of(pipeline));
}

PyObject *native_describe_pipelines(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const gw_pipelines *pipelines = native_only_argument(arguments);
    PyObject *list = pipelines ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < pipelines->count; i++)
        list = appended(list, status_of(pipelines->items[i]));
    return list;
}
