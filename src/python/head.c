/* A table's first rows as text, so that showing one needs no other package. */
#include "native.h"

#include "feature/value_text.h"

static void add_cell(gw_buffer *cells, const gw_value *value)
{
    gw_buffer_add_printable_value(cells, value);
    gw_buffer_add_char(cells, 0);
}

static gw_status add_rows(native_reader *reader, uint64_t count, gw_buffer *cells, gw_error *err)
{
    const gw_frame *frame = &reader->frame;
    for (size_t i = 0; i < frame->column_count; i++) {
        const gw_value name = gw_string_value(frame->columns[i].source.name);
        add_cell(cells, &name);
    }
    while (reader->row.number < count && native_reader_next(reader)) {
        for (size_t i = 0; i < frame->column_count; i++) {
            gw_value value;
            const gw_status status = native_reader_value(reader, i, &value, err);
            if (status != GW_OK) return status;
            add_cell(cells, &value);
        }
    }
    return GW_OK;
}

PyObject *native_head(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    unsigned count;
    if (!PyArg_ParseTuple(arguments, "OI", &handle, &count)) return NULL;
    gw_table *table = native_object(handle);
    if (!table) return NULL;
    struct ArrowArrayStream stream;
    gw_error err;
    if (gw_table_export(table, &stream, &err) != GW_OK) return native_raise(&err);
    GW_SCOPED(native_reader_free) native_reader reader;
    GW_SCOPED(gw_buffer_free) gw_buffer cells = {0};
    gw_status status = native_reader_open(&stream, &reader, &err);
    stream.release(&stream);
    if (status == GW_OK) status = add_rows(&reader, count, &cells, &err);
    if (status != GW_OK) return native_raise(&err);
    return Py_BuildValue("nN", (Py_ssize_t)reader.frame.column_count, native_list_of(&cells));
}
