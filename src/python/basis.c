/* What an answer rests on, as basis.py takes it. */
#include "native.h"

#include "base/basis.h"

static PyObject *time_if(bool applies, int64_t time_ms)
{
    return applies ? PyLong_FromLongLong(time_ms) : Py_NewRef(Py_None);
}

PyObject *native_basis_of(gw_basis basis, const char *type_name)
{
    if (gw_basis_is_whole(&basis)) return Py_NewRef(Py_None);
    PyObject *sentences = PyList_New(0);
    gw_basis_explain(&basis, type_name, native_append_text, (void *)&sentences);
    if (!sentences) return NULL;
    return Py_BuildValue("NNzNNN", PyBool_FromLong(basis.partial),
                         time_if(basis.stale, basis.as_of_ms), basis.partitions,
                         time_if(basis.thinned, basis.thinned_before_ms),
                         time_if(basis.newest_only, basis.events_from_ms), sentences);
}

PyObject *native_basis(PyObject *module, PyObject *arguments)
{
    (void)module;
    gw_view *view = native_only_argument(arguments);
    return view ? native_basis_of(gw_view_basis(view), gw_view_schema(view)->name) : NULL;
}
