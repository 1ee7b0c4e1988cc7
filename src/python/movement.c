/* A movement run, which follows a type or writes one. */
#include "run.h"

#include "analysis/question.h"

#include <geowake/movement.h>

static gw_status poll_run(void *run, int wait_ms, bool *caught_up, gw_error *err)
{
    return gw_movement_run_poll(run, wait_ms, caught_up, err);
}

static gw_status run_on(gw_type *type, const gw_question *question, gw_movement_run_options options,
                        native_run *base, gw_movement_counts *counts, gw_error *err)
{
    options.follow = native_run_follows(base);
    options.row = options.into ? NULL : native_run_print;
    options.flush = options.follow ? native_run_flush : NULL;
    options.ctx = base;
    gw_movement_run *run;
    gw_status status = gw_movement_run_open(type, question, &options, &run, err);
    if (status != GW_OK) return status;
    const gw_output_options output = {.columns = question->of[GW_OPTION_COLUMNS].text,
                                      .crs = question->of[GW_OPTION_CRS].text};
    if (options.row)
        status = native_run_open_output(base, gw_movement_run_schema(run), output, err);
    /* The past alone is one poll. */
    if (!options.follow) native_watch(&base->call);
    if (status == GW_OK) status = native_run_poll(base, poll_run, run, err);
    gw_task_enter(NULL);
    *counts = *gw_movement_run_counts(run);
    const gw_status closed = gw_movement_run_close(run, status == GW_OK ? err : NULL);
    return status == GW_OK ? closed : status;
}

PyObject *native_movement(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *flag, *handle;
    const char *name, *settings;
    Py_ssize_t size;
    int kind, fresh;
    native_time lateness;
    native_run run = {0};
    gw_movement_run_options options = {0};
    if (!PyArg_ParseTuple(arguments, "OOOsis#zzpO&", &flag, &handle, &run.deliver, &name, &kind,
                          &settings, &size, &options.into, &options.name, &fresh,
                          native_to_given_duration, &lateness))
        return NULL;
    const native_store *store = native_object(handle);
    if (!store) return NULL;
    options.fresh = fresh;
    options.lateness_ms = lateness.given;

    gw_error err;
    gw_type *type = NULL;
    gw_question *question = NULL;
    gw_movement_counts counts = {0};
    run.call = native_begin(flag);
    gw_status status = gw_store_open_type(store->store, name, &type, &err);
    if (status == GW_OK) status = native_question(kind, settings, (size_t)size, &question, &err);
    if (status == GW_OK) status = run_on(type, question, options, &run, &counts, &err);
    native_run_free(&run);
    gw_question_free(question);
    native_end(&run.call);
    if (status != GW_OK) return native_raise(&err);
    PyObject *left_out = PyList_New(0);
    if (left_out) gw_left_out_explain(&counts.left_out, native_add_sentence, left_out);
    return Py_BuildValue("KsNN", (unsigned long long)counts.rows, "",
                         native_basis_of(counts.basis, name), left_out);
}
