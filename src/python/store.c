/* Stores and their types. */
#include "native.h"

#include <pthread.h>
#include <stdlib.h>

/* If nobody takes them, later ones are dropped. */
enum { KEPT_NOTICES = 100 };

struct native_store {
    gw_store *store;
    pthread_mutex_t mutex;
    char *notices[KEPT_NOTICES];
    size_t notice_count;
};

gw_store *native_store_of(native_store *store)
{
    return store->store;
}

void native_notice(const char *message, void *ctx)
{
    native_store *store = ctx;
    pthread_mutex_lock(&store->mutex);
    char *copy = store->notice_count < KEPT_NOTICES ? strdup(message) : NULL;
    if (copy) store->notices[store->notice_count++] = copy;
    pthread_mutex_unlock(&store->mutex);
}

static void close_store(void *object)
{
    native_store *store = object;
    gw_store_close(store->store);
    while (store->notice_count)
        free(store->notices[--store->notice_count]);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

PyObject *native_open_store(PyObject *module, PyObject *arguments)
{
    (void)module;
    gw_store_options options = {.notice = native_notice};
    if (!PyArg_ParseTuple(arguments, "zzzzzO&L", &options.brokers, &options.kafka_config,
                          &options.catalog, &options.data, &options.authorizations,
                          native_to_duration, &options.timeout_ms, &options.replication_factor))
        return NULL;
    native_store *store = options.notice_ctx = calloc(1, sizeof *store);
    if (!store) return PyErr_NoMemory();
    pthread_mutex_init(&store->mutex, NULL);
    gw_error err;
    native_call call = native_begin(NULL);
    const gw_status status = gw_store_open(&options, &store->store, &err);
    native_end(&call);
    if (status == GW_OK) return native_wrap(store, close_store, NULL);
    close_store(store);
    return native_raise(&err);
}

void native_append_text(const char *text, void *list_address)
{
    PyObject **list = (PyObject **)list_address;
    PyObject *item = *list ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : NULL;
    if (!item || PyList_Append(*list, item) != 0) Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyObject *native_take_notices(PyObject *module, PyObject *arguments)
{
    (void)module;
    native_store *store = native_only_argument(arguments);
    if (!store) return NULL;
    char *notices[KEPT_NOTICES];
    pthread_mutex_lock(&store->mutex);
    const size_t count = store->notice_count;
    memcpy(notices, store->notices, count * sizeof *notices);
    store->notice_count = 0;
    pthread_mutex_unlock(&store->mutex);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < count; i++) {
        native_append_text(notices[i], (void *)&list);
        free(notices[i]);
    }
    return list;
}

typedef struct {
    native_call call;
    PyObject *names;
} listing;

static bool add_name(gw_type *type, void *ctx)
{
    listing *found = ctx;
    native_end(&found->call);
    native_append_text(gw_type_schema(type)->name, (void *)&found->names);
    found->call = native_begin(NULL);
    return found->names != NULL;
}

PyObject *native_type_names(PyObject *module, PyObject *arguments)
{
    (void)module;
    native_store *store = native_only_argument(arguments);
    if (!store) return NULL;
    listing found = {.names = PyList_New(0)};
    gw_error err;
    found.call = native_begin(NULL);
    const gw_status status = gw_store_each_type(store->store, add_name, &found, &err);
    native_end(&found.call);
    if (status == GW_OK) return found.names;
    Py_XDECREF(found.names);
    return native_raise(&err);
}

static PyObject *get_type(PyObject *flag, PyObject *handle, const gw_type_options *options)
{
    native_store *store = native_object(handle);
    if (!store) return NULL;
    gw_type *type = NULL;
    gw_error err;
    native_call call = native_begin(flag);
    if (flag) native_watch(&call);
    const gw_status status = options->spec
                                 ? gw_store_create_type(store->store, options, &type, &err)
                                 : gw_store_open_type(store->store, options->name, &type, &err);
    native_end(&call);
    return status == GW_OK ? native_wrap(type, NULL, handle) : native_raise(&err);
}

PyObject *native_open_type(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *flag, *store;
    gw_type_options options = {0};
    if (!PyArg_ParseTuple(arguments, "OOs", &flag, &store, &options.name)) return NULL;
    return get_type(flag, store, &options);
}

PyObject *native_create_type(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *store;
    gw_type_options options = {0};
    int of_events = 0;
    if (!PyArg_ParseTuple(arguments, "OsszzO&O&iO&O&p", &store, &options.name, &options.spec,
                          &options.time_attribute, &options.crs, native_to_duration,
                          &options.expiry_ms, native_to_duration, &options.retention_ms,
                          &options.partitions, native_to_duration, &options.thin_after_ms,
                          native_to_duration, &options.keep_every_ms, &of_events))
        return NULL;
    options.of_events = of_events;
    return get_type(NULL, store, &options);
}

PyObject *native_describe(PyObject *module, PyObject *arguments)
{
    (void)module;
    gw_type *type = native_only_argument(arguments);
    if (!type) return NULL;
    const gw_schema *schema = gw_type_schema(type);
    return Py_BuildValue("ss", schema->spec, schema->crs.name);
}

PyObject *native_drop(PyObject *module, PyObject *arguments)
{
    (void)module;
    gw_type *type = native_only_argument(arguments);
    if (!type) return NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    const gw_status status = gw_type_drop(type, &err);
    native_end(&call);
    return status == GW_OK ? Py_NewRef(Py_None) : native_raise(&err);
}
