/* Questions, with their answers as tables. */
#include "native.h"

enum { ROWS_BETWEEN_CHECKS = 1 << 15 };

typedef struct {
    native_call call;
    gw_table *table;
    char geometry[GW_MAX_NAME_SIZE + 1]; /* The name of the table's default one. */
} reading;

static gw_status open_table(const gw_schema *schema, const gw_output_options *options, void *ctx,
                            gw_error *err)
{
    reading *job = ctx;
    if (schema->geometry_index >= 0)
        snprintf(job->geometry, sizeof job->geometry, "%s",
                 schema->attributes[schema->geometry_index].name);
    return gw_table_open(schema, options, &job->table, err);
}

static bool add_row(const gw_feature *feature, void *ctx)
{
    reading *job = ctx;
    return gw_table_visit(feature, job->table) &&
           (gw_table_rows(job->table) % ROWS_BETWEEN_CHECKS || !native_should_stop(&job->call));
}

static gw_status finish_table(void *ctx, gw_error *err)
{
    return gw_table_finish(((reading *)ctx)->table, err);
}

gw_status native_question(int kind, const char *settings, size_t size, gw_question **question,
                          gw_error *err)
{
    gw_status status = gw_question_new((gw_question_kind)kind, question, err);
    for (const char *name = settings; status == GW_OK && name < settings + size;) {
        const char *value = name + strlen(name) + 1;
        gw_error cause;
        if ((status = err->status = gw_question_set(*question, name, value, &cause)) != GW_OK)
            snprintf(err->message, sizeof err->message, "%.40s: %.700s", name, cause.message);
        name = value + strlen(value) + 1;
    }
    return status;
}

void native_add_sentence(const char *sentence, void *list)
{
    PyObject *text = PyUnicode_FromString(sentence);
    if (!text || PyList_Append(list, text) != 0) PyErr_Clear();
    Py_XDECREF(text);
}

PyObject *native_ask(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *flag, *handle;
    int kind;
    const char *name, *settings;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "OOzis#", &flag, &handle, &name, &kind, &settings, &size))
        return NULL;
    void *asked = native_object(handle);
    if (!asked) return NULL;
    reading job = {.call = native_begin(flag)};
    const gw_receiver receiver = {open_table, add_row, finish_table, &job, .table = &job.table};
    gw_question *question = NULL;
    gw_answer answer = {0};
    gw_type *type = NULL;
    gw_error err;
    /* A view's checks may hold its lock, which a signal's handler that asked it would wait for. */
    if (name) native_watch(&job.call);
    gw_status status =
        name ? gw_store_open_type(((native_store *)asked)->store, name, &type, &err) : GW_OK;
    if (status == GW_OK) status = native_question(kind, settings, (size_t)size, &question, &err);
    if (status == GW_OK)
        status = type ? gw_type_ask(type, question, &receiver, &answer, &err)
                      : gw_view_ask(asked, question, &receiver, &answer, &err);
    gw_question_free(question);
    native_end(&job.call);
    if (status != GW_OK || job.call.is_stopped) {
        gw_table_free(job.table);
        return native_raise(status == GW_OK ? &(gw_error){GW_ERR_UNAVAILABLE, "stopped"} : &err);
    }
    const gw_schema *schema = type ? gw_type_schema(type) : gw_view_schema(asked);
    PyObject *left_out = PyList_New(0);
    if (left_out) gw_left_out_explain(&answer.left_out, native_add_sentence, left_out);
    return Py_BuildValue("NsNN",
                         answer.is_count ? PyLong_FromUnsignedLongLong(answer.count)
                                         : native_wrap_table(job.table),
                         job.geometry, native_basis_of(answer.basis, schema->name), left_out);
}

PyObject *native_options(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int kind;
    PyObject *options = PyArg_ParseTuple(arguments, "i", &kind) ? PyDict_New() : NULL;
    const gw_question_option *option;
    for (size_t i = 0; options && (option = gw_question_option_at((gw_question_kind)kind, i));
         i++) {
        PyObject *about = Py_BuildValue("zs", option->placeholder, option->help);
        if (!about || PyDict_SetItemString(options, option->name, about) != 0) Py_CLEAR(options);
        Py_XDECREF(about);
    }
    return options;
}
