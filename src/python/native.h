/* The extension module `geowake._native`: the public C API, with its objects as capsules. Each call
 * runs without the GIL. _native.pyi gives the signatures. */
#ifndef GW_PYTHON_NATIVE_H
#define GW_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "base/buffer.h"
#include "base/task.h"
#include "rows.h"

#include <geowake/geowake.h>

typedef PyObject *native_fn(PyObject *module, PyObject *arguments);

native_fn native_open_store, native_take_notices, native_type_names, native_open_type;
native_fn native_create_type, native_describe, native_drop;
native_fn native_write, native_remove, native_erase;
native_fn native_open_view, native_sync, native_ask, native_options, native_rows, native_export;
native_fn native_subscribe, native_read_events, native_follow, native_basis;
native_fn native_alter, native_create_layer, native_ingest, native_fence, native_head;
native_fn native_start_pipelines, native_stop_pipelines, native_await_pipelines;
native_fn native_describe_pipelines, native_monitor, native_write_topic;
native_fn native_movement, native_export_history;

PyObject *native_basis_of(gw_basis basis, const char *type_name);

/* A gw_notice_fn that gathers texts in a gw_buffer, without the GIL; and the list of those. */
void native_add_text(const char *text, void *buffer);
PyObject *native_list_of(const gw_buffer *texts);

/* A gw_notice_fn that appends to a list, with the GIL. */
void native_add_sentence(const char *sentence, void *list);

/* A gw_sink_fn that appends to a gw_buffer. */
gw_status native_keep_text(gw_text text, void *buffer, gw_error *err);

/* `settings` are names and values in turn, each with a NUL after it. Free the question after a
 * failure too. */
gw_status native_question(int kind, const char *settings, size_t size, gw_question **question,
                          gw_error *err);

/* The strings in `joined`, each of which ends with a NUL. Free the array with PyMem_Free. NULL
 * with an exception set. */
const char **native_split(const char *joined, size_t size, size_t *count);

/* Takes `object`, and keeps `parent` (which may be NULL) alive until it has been closed. */
PyObject *native_wrap(void *object, void (*close)(void *), PyObject *parent);

/* The same for what has no threads, files or sockets, and so still works after a fork. */
PyObject *native_wrap_memory(void *object, void (*close)(void *));

PyObject *native_wrap_table(gw_table *table);

/* Frees the results. Gives their finished table, or raises if `status` is a failure. */
PyObject *native_take_results(native_results *results, gw_status status, const gw_error *err);

/* The object in a capsule; and that in a call's only argument. NULL with an exception set. */
void *native_object(PyObject *capsule);
void *native_only_argument(PyObject *arguments);

/* Raises the library's message, unless an exception is already set. Returns NULL. */
PyObject *native_raise(const gw_error *err);

/* A store, and the notices that wait to be taken. Its threads never touch Python. */
typedef struct {
    gw_store *store;
    pthread_mutex_t mutex;
    gw_buffer notices;
    size_t notice_count;
} native_store;

void native_notice(const char *message, void *ctx);

/* Lets a long call end early: once `flag`, a bytearray, is set by another thread; or, if it is
 * None, on Ctrl-C. */
typedef struct {
    gw_task task;
    gw_task *outer_task; /* That of the call which a signal's handler has interrupted. */
    const char *flag;
    PyThreadState *thread;
    int64_t signals_due_ms;
    _Atomic bool is_stopped;
} native_call;

/* These release the GIL, and take it back. */
native_call native_begin(PyObject *flag);
void native_end(native_call *call);

/* Ends the call, and gives None or raises. */
PyObject *native_finish(native_call *call, gw_status status, const gw_error *err);

/* Has the library's own loops ask whether the call should stop. Ctrl-C could not end a wait, so a
 * call without a flag stops before one, with BlockingIOError. */
void native_watch(native_call *call);

bool native_should_stop(native_call *call);

/* A time or duration that may be absent. `given` points at `ms`, or is NULL. */
typedef struct {
    int64_t ms;
    const int64_t *given;
} native_time;

/* These are "O&" converters, and take None. */
int native_to_time(PyObject *text, void *time);
int native_to_duration(PyObject *text, void *duration_ms);
int native_to_given_duration(PyObject *text, void *time);
int native_to_limit(PyObject *text, void *time); /* The same, and `never` is 0. */
int native_to_distance(PyObject *object, void *metres);

#endif
