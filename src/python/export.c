/* A type's history as a folder of GeoParquet. */
#include "native.h"

PyObject *native_export_history(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *flag, *handle;
    const char *directory;
    native_time from, to;
    if (!PyArg_ParseTuple(arguments, "OOyO&O&", &flag, &handle, &directory, native_to_time, &from,
                          native_to_time, &to))
        return NULL;
    gw_type *type = native_object(handle);
    if (!type) return NULL;
    gw_error err;
    gw_export_report done;
    native_call call = native_begin(flag);
    native_watch(&call);
    const gw_status status =
        gw_type_export(type, directory, &(gw_export_options){from.given, to.given}, &done, &err);
    native_end(&call);
    if (status != GW_OK) return native_raise(&err);
    typedef unsigned long long count;
    return Py_BuildValue(
        "(KKKKKKK)N", (count)done.rows, (count)done.days_written, (count)done.days_unchanged,
        (count)done.days_removed, (count)done.days_kept, (count)done.rows_erased,
        (count)done.files_converted, native_basis_of(done.basis, gw_type_schema(type)->name));
}
