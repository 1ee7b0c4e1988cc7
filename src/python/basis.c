/* What an answer rests on, as basis.py takes it. */
#include "native.h"

static void append_sentence(const char *sentence, void *ctx)
{
    PyObject **list = ctx, *text = *list ? PyUnicode_FromString(sentence) : NULL;
    if (!text || PyList_Append(*list, text) != 0) Py_CLEAR(*list);
    Py_XDECREF(text);
}

PyObject *native_basis_of(gw_basis basis, const char *type_name)
{
    PyObject *sentences = PyList_New(0);
    gw_basis_explain(&basis, type_name, append_sentence, (void *)&sentences);
    if (!sentences) return NULL;
    return Py_BuildValue("NNzN", PyBool_FromLong(basis.partial),
                         basis.stale ? PyLong_FromLongLong(basis.as_of_ms) : Py_NewRef(Py_None),
                         basis.partitions, sentences);
}

PyObject *native_basis(PyObject *module, PyObject *arguments)
{
    (void)module;
    gw_view *view = native_only_argument(arguments);
    return view ? native_basis_of(gw_view_basis(view), gw_view_schema(view)->name) : NULL;
}
