/* Stores and their types. */
#include "native.h"

#include "base/clock.h"

#include <stdlib.h>

/* If nobody takes them, later ones are dropped. */
enum { KEPT_NOTICES = 100 };

void native_notice(const char *message, void *ctx)
{
    native_store *store = ctx;
    GW_LOCK_SCOPE(&store->mutex);
    if (store->notice_count++ < KEPT_NOTICES) native_add_text(message, &store->notices);
}

static void close_store(void *object)
{
    native_store *store = object;
    gw_store_close(store->store);
    gw_buffer_free(&store->notices);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

PyObject *native_open_store(PyObject *Py_UNUSED(module), PyObject *arguments)
{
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

void native_add_text(const char *text, void *buffer)
{
    if (gw_notice_is_routine()) gw_buffer_add_char(buffer, '\1'); /* For `_calls.log`. */
    gw_buffer_add(buffer, text, strlen(text) + 1);
}

PyObject *native_list_of(const gw_buffer *texts)
{
    const gw_text all = gw_buffer_text(texts);
    PyObject *list = texts->failed ? PyErr_NoMemory() : PyList_New(0);
    for (const char *text = all.data; list && text < all.data + all.size;
         text += strlen(text) + 1) {
        PyObject *item = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
        if (!item || PyList_Append(list, item) != 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

PyObject *native_take_notices(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    native_store *store = native_only_argument(arguments);
    if (!store) return NULL;
    pthread_mutex_lock(&store->mutex);
    GW_SCOPED(gw_buffer_free) gw_buffer notices = store->notices;
    store->notices = (gw_buffer){0};
    store->notice_count = 0;
    pthread_mutex_unlock(&store->mutex);
    return native_list_of(&notices);
}

static bool add_name(gw_type *type, void *names)
{
    native_add_text(gw_type_schema(type)->name, names);
    return true;
}

PyObject *native_type_names(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    native_store *store = native_only_argument(arguments);
    if (!store) return NULL;
    GW_SCOPED(gw_buffer_free) gw_buffer names = {0};
    gw_error err;
    native_call call = native_begin(NULL);
    const gw_status status = gw_store_each_type(store->store, add_name, &names, &err);
    native_end(&call);
    return status == GW_OK ? native_list_of(&names) : native_raise(&err);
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

PyObject *native_open_type(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *flag, *store;
    gw_type_options options = {0};
    if (!PyArg_ParseTuple(arguments, "OOs", &flag, &store, &options.name)) return NULL;
    return get_type(flag, store, &options);
}

PyObject *native_create_type(PyObject *Py_UNUSED(module), PyObject *arguments)
{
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

PyObject *native_describe(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    gw_type *type = native_only_argument(arguments);
    if (!type) return NULL;
    const gw_schema *schema = gw_type_schema(type);
    return Py_BuildValue("ss", schema->spec, schema->crs.name);
}

PyObject *native_drop(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    gw_type *type = native_only_argument(arguments);
    if (!type) return NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    return native_finish(&call, gw_type_drop(type, &err), &err);
}

PyObject *native_alter(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle, *events;
    gw_alteration change = {0};
    native_time expiry, retention, thin_after, keep_every;
    if (!PyArg_ParseTuple(arguments, "OzzO&O&O&O&O", &handle, &change.add, &change.widen,
                          native_to_limit, &expiry, native_to_limit, &retention, native_to_limit,
                          &thin_after, native_to_limit, &keep_every, &events))
        return NULL;
    gw_type *type = native_object(handle);
    if (!type) return NULL;
    const bool of_events = events == Py_True;
    change.expiry_ms = expiry.given;
    change.retention_ms = retention.given;
    change.thin_after_ms = thin_after.given;
    change.keep_every_ms = keep_every.given;
    change.of_events = events == Py_None ? NULL : &of_events;
    gw_error err;
    native_call call = native_begin(NULL);
    return native_finish(&call, gw_type_alter(type, &change, &err), &err);
}

PyObject *native_create_layer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    gw_layer_options options = {0};
    const char *joined;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "Oszs#", &handle, &options.name, &options.filter, &joined,
                          &size))
        return NULL;
    gw_type *type = native_object(handle);
    const char **columns = type ? native_split(joined, (size_t)size, &options.column_count) : NULL;
    if (!columns) return NULL;
    options.columns = columns;
    gw_error err;
    native_call call = native_begin(NULL);
    PyObject *result = native_finish(&call, gw_type_create_layer(type, &options, NULL, &err), &err);
    PyMem_Free((void *)columns);
    return result;
}
