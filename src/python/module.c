#include "native.h"

#include <stdlib.h>
#include <unistd.h>

static const char HANDLE[] = "geowake.handle";

typedef struct {
    void *object;
    void (*close)(void *);
    PyObject *parent;
    pid_t process; /* The only one that can use it, or 0. */
} handle;

static bool is_inherited(const handle *held)
{
    return held->process && held->process != getpid();
}

static void close_without_gil(void *object, void (*close)(void *))
{
    if (!close) return;
    native_call call = native_begin(NULL);
    close(object);
    native_end(&call);
}

static void destroy(PyObject *capsule)
{
    handle *held = PyCapsule_GetPointer(capsule, HANDLE);
    if (!is_inherited(held)) close_without_gil(held->object, held->close);
    Py_XDECREF(held->parent);
    free(held);
}

static PyObject *wrap(void *object, void (*close)(void *), PyObject *parent, pid_t process)
{
    handle *held = malloc(sizeof *held);
    PyObject *capsule = held ? PyCapsule_New(held, HANDLE, destroy) : PyErr_NoMemory();
    if (held && capsule) {
        *held = (handle){object, close, Py_XNewRef(parent), process};
        return capsule;
    }
    free(held);
    close_without_gil(object, close);
    return NULL;
}

PyObject *native_wrap(void *object, void (*close)(void *), PyObject *parent)
{
    return wrap(object, close, parent, getpid());
}

PyObject *native_wrap_memory(void *object, void (*close)(void *))
{
    return wrap(object, close, NULL, 0);
}

void *native_object(PyObject *capsule)
{
    const handle *held = PyCapsule_GetPointer(capsule, HANDLE);
    if (!held || !is_inherited(held)) return held ? held->object : NULL;
    return native_raise(&(gw_error){GW_ERR_INVALID,
                                    "the store was opened before a fork: start processes by "
                                    "\"spawn\", and open a store in each"});
}

void *native_only_argument(PyObject *arguments)
{
    PyObject *capsule;
    return PyArg_ParseTuple(arguments, "O", &capsule) ? native_object(capsule) : NULL;
}

PyObject *native_raise(const gw_error *err)
{
    if (PyErr_Occurred()) return NULL;
    PyObject *errors = PyImport_ImportModule("geowake.errors");
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "_of", "iy", err->status, err->message) : NULL;
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    return NULL;
}

static int parse(PyObject *object, gw_status (*read)(const char *, int64_t *, gw_error *),
                 int64_t *ms)
{
    const char *text = NULL;
    gw_error err;
    if (!PyArg_Parse(object, "z", &text)) return false;
    if (!text || read(text, ms, &err) == GW_OK) return true;
    native_raise(&err);
    return false;
}

int native_to_time(PyObject *text, void *time)
{
    native_time *parsed = time;
    parsed->given = text == Py_None ? NULL : &parsed->ms;
    return parse(text, gw_time_parse, &parsed->ms);
}

int native_to_duration(PyObject *text, void *duration_ms)
{
    return parse(text, gw_duration_parse, duration_ms);
}

int native_to_given_duration(PyObject *text, void *time)
{
    native_time *parsed = time;
    *parsed = (native_time){.given = text == Py_None ? NULL : &parsed->ms};
    return native_to_duration(text, &parsed->ms);
}

int native_to_limit(PyObject *text, void *time)
{
    if (!PyUnicode_Check(text) || PyUnicode_CompareWithASCIIString(text, "never") != 0)
        return native_to_given_duration(text, time);
    native_time *parsed = time;
    *parsed = (native_time){.given = &parsed->ms};
    return true;
}

int native_to_distance(PyObject *object, void *metres)
{
    const char *text = NULL;
    gw_error err;
    if (!PyArg_Parse(object, "z", &text)) return false;
    if (!text || gw_distance_parse(text, metres, &err) == GW_OK) return true;
    native_raise(&err);
    return false;
}

const char **native_split(const char *joined, size_t size, size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < size; i++)
        *count += !joined[i];
    const char **texts = (const char **)PyMem_Calloc(*count + 1, sizeof *texts);
    if (!texts) PyErr_NoMemory();
    for (size_t i = 0; texts && i < *count; joined += strlen(joined) + 1)
        texts[i++] = joined;
    return texts;
}

#define METHOD(name)                                                                               \
    {                                                                                              \
#name, native_##name, METH_VARARGS, NULL                                                   \
    }

static PyMethodDef methods[] = {METHOD(open_store),
                                METHOD(take_notices),
                                METHOD(type_names),
                                METHOD(open_type),
                                METHOD(create_type),
                                METHOD(describe),
                                METHOD(drop),
                                METHOD(write),
                                METHOD(remove),
                                METHOD(erase),
                                METHOD(open_view),
                                METHOD(sync),
                                METHOD(ask),
                                METHOD(options),
                                METHOD(rows),
                                METHOD(export),
                                METHOD(subscribe),
                                METHOD(read_events),
                                METHOD(follow),
                                METHOD(basis),
                                METHOD(alter),
                                METHOD(create_layer),
                                METHOD(ingest),
                                METHOD(fence),
                                METHOD(movement),
                                METHOD(export_history),
                                METHOD(head),
                                METHOD(start_pipelines),
                                METHOD(stop_pipelines),
                                METHOD(await_pipelines),
                                METHOD(describe_pipelines),
                                METHOD(monitor),
                                METHOD(write_topic),
                                {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "geowake._native", .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "version", gw_version()) != 0)
        Py_CLEAR(module);
    return module;
}
