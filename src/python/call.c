/* Calls that run without the GIL, and their ending early. */
#include "native.h"

#include "base/clock.h"

/* Looking takes the GIL, which a busy thread hands over only after some milliseconds. */
enum { MS_BETWEEN_SIGNALS = 50 };

native_call native_begin(PyObject *flag)
{
    const bool has_flag = flag && PyByteArray_Check(flag) && PyByteArray_Size(flag) > 0;
    const char *address = has_flag ? PyByteArray_AsString(flag) : NULL;
    return (native_call){.outer_task = gw_task_enter(NULL),
                         .flag = address,
                         .thread = PyEval_SaveThread(),
                         .signals_due_ms = gw_monotonic_ms() + MS_BETWEEN_SIGNALS};
}

void native_end(native_call *call)
{
    gw_task_enter(call->outer_task);
    PyEval_RestoreThread(call->thread);
}

PyObject *native_finish(native_call *call, gw_status status, const gw_error *err)
{
    native_end(call);
    return status == GW_OK ? Py_NewRef(Py_None) : native_raise(err);
}

bool native_should_stop(native_call *call)
{
    if (call->flag && __atomic_load_n(call->flag, __ATOMIC_RELAXED)) call->is_stopped = true;
    if (call->flag || call->is_stopped || gw_ms_until(call->signals_due_ms) > 0)
        return call->is_stopped;
    PyEval_RestoreThread(call->thread);
    call->is_stopped = PyErr_CheckSignals() != 0;
    call->thread = PyEval_SaveThread();
    call->signals_due_ms = gw_monotonic_ms() + MS_BETWEEN_SIGNALS;
    return call->is_stopped;
}

static gw_status check(gw_task *task, gw_error *err)
{
    return native_should_stop((native_call *)task) ? gw_fail(err, GW_ERR_UNAVAILABLE, "stopped")
                                                   : GW_OK;
}

static gw_status rest(gw_task *task, gw_error *err)
{
    native_call *call = (native_call *)task;
    if (!call->flag && !call->is_stopped) {
        PyEval_RestoreThread(call->thread);
        PyErr_SetNone(PyExc_BlockingIOError);
        call->thread = PyEval_SaveThread();
        call->is_stopped = true;
    }
    return check(task, err);
}

static bool may_spread(gw_task *task)
{
    return !((native_call *)task)->is_stopped;
}

void native_watch(native_call *call)
{
    call->task.check = check;
    call->task.rest = rest;
    call->task.may_spread = may_spread;
    gw_task_enter(&call->task);
}
