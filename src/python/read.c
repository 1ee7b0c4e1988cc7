/* Views, queries and the history, with results as tables. */
#include "native.h"

#include <stdlib.h>

static const char STREAM[] = "arrow_array_stream";

enum { ROWS_BETWEEN_CHECKS = 1 << 15 };

static void close_view(void *view)
{
    gw_view_close(view);
}

static gw_status open_replay(gw_type *type, gw_replay_options options, const char *text,
                             gw_view **view, gw_error *err)
{
    gw_filter *filter;
    gw_status status = native_filter(text, &filter, err);
    if (filter && !options.log_time_ms) options.log_time_ms = gw_filter_log_time(filter);
    if (status == GW_OK) status = gw_view_open_replay(type, &options, view, err);
    gw_filter_free(filter);
    return status;
}

PyObject *native_open_view(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *handle;
    int is_live;
    native_time at, log_time;
    gw_replay_options options = {0};
    const char *filter;
    if (!PyArg_ParseTuple(arguments, "OpO&O&O&z", &handle, &is_live, native_to_time, &at,
                          native_to_time, &log_time, native_to_duration, &options.read_behind_ms,
                          &filter))
        return NULL;
    gw_type *type = native_object(handle);
    if (!type) return NULL;
    options.at_ms = at.given;
    options.log_time_ms = log_time.given;
    gw_view *view = NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    const gw_status status = is_live ? gw_view_open_live(type, NULL, &view, &err)
                                     : open_replay(type, options, filter, &view, &err);
    native_end(&call);
    return status == GW_OK ? native_wrap(view, close_view, handle) : native_raise(&err);
}

PyObject *native_sync(PyObject *module, PyObject *arguments)
{
    (void)module;
    gw_view *view = native_only_argument(arguments);
    if (!view) return NULL;
    gw_error err;
    native_call call = native_begin(NULL);
    const gw_status status = gw_view_sync(view, &err);
    native_end(&call);
    return status == GW_OK ? Py_NewRef(Py_None) : native_raise(&err);
}

/* Up to four numbers, or None. */
typedef struct {
    double values[4];
    bool given;
} numbers;

static int to_box(PyObject *object, void *out)
{
    numbers *box = out;
    double *edge = box->values;
    box->given = object != Py_None;
    return !box->given || PyArg_Parse(object, "(dddd);bbox is west, south, east, north", edge,
                                      edge + 1, edge + 2, edge + 3);
}

static int to_point(PyObject *object, void *out)
{
    numbers *point = out;
    point->given = object != Py_None;
    return !point->given ||
           PyArg_Parse(object, "(dd);near is x, y", point->values, point->values + 1);
}

static gw_box box_of(const numbers *box)
{
    return (gw_box){box->values[0], box->values[1], box->values[2], box->values[3]};
}

/* One NUL-terminated id after another. With NULL data, any id will do. */
typedef struct {
    const char *data;
    Py_ssize_t size;
} id_list;

static const char *next_id(id_list ids, const char *id)
{
    id = id ? id + strlen(id) + 1 : ids.data;
    return id && id < ids.data + ids.size ? id : NULL;
}

typedef struct {
    native_call call;
    const char *type_name;
    gw_table *table;
    gw_filter *filter;
    gw_basis basis;
    gw_error err;
} reading;

/* Makes the job's filter, and sets `only_id` if there is just one. */
static gw_status choose_features(reading *job, const char *filter, id_list ids,
                                 const char **only_id)
{
    size_t count = 0;
    for (const char *id = NULL; (id = next_id(ids, id));)
        count++;
    if (count == 1) *only_id = ids.data;
    if (count == 1 || !ids.data) return native_filter(filter, &job->filter, &job->err);
    gw_text *texts = calloc(count + 1, sizeof *texts), *next = texts;
    if (!texts) return (job->err = (gw_error){GW_ERR_NOMEM, "out of memory"}).status;
    for (const char *id = NULL; (id = next_id(ids, id));)
        *next++ = gw_text_of(id);
    const gw_status status = gw_filter_of_ids(texts, count, filter, &job->filter, &job->err);
    free(texts);
    return status;
}

static bool add_row(const gw_feature *feature, void *ctx)
{
    reading *job = ctx;
    return gw_table_visit(feature, job->table) &&
           (gw_table_rows(job->table) % ROWS_BETWEEN_CHECKS || !native_should_stop(&job->call));
}

static void close_table(void *table)
{
    gw_table_free(table);
}

/* Gives the table, or `count` if there is none; and the basis. */
static PyObject *finish(reading *job, gw_status status, uint64_t count)
{
    if (status == GW_OK && job->table) status = gw_table_finish(job->table, &job->err);
    gw_filter_free(job->filter);
    native_end(&job->call);
    if (status == GW_OK && !job->call.is_stopped)
        return Py_BuildValue("NN",
                             job->table ? native_wrap_memory(job->table, close_table)
                                        : PyLong_FromUnsignedLongLong(count),
                             native_basis_of(job->basis, job->type_name));
    gw_table_free(job->table);
    return native_raise(status == GW_OK ? &(gw_error){GW_ERR_UNAVAILABLE, "stopped"} : &job->err);
}

PyObject *native_query(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *flag, *handle;
    int only_count;
    const char *filter, *within;
    numbers bbox = {0}, near = {0};
    Py_ssize_t limit;
    gw_query query = {0};
    gw_output_options output = {0};
    id_list ids;
    if (!PyArg_ParseTuple(arguments, "OOpzz#O&O&zzznz", &flag, &handle, &only_count, &filter,
                          &ids.data, &ids.size, to_box, &bbox, to_point, &near, &within, &query.crs,
                          &query.sort, &limit, &output.columns))
        return NULL;
    gw_view *view = native_object(handle);
    if (!view) return NULL;
    const gw_box box = box_of(&bbox);
    const gw_point point = {near.values[0], near.values[1]};
    double metres = 0;
    query.box = bbox.given ? &box : NULL;
    query.near = near.given ? &point : NULL;
    query.within_m = within ? &metres : NULL;
    query.limit = (size_t)limit;
    output.crs = query.crs;
    output.with_distance = near.given;

    reading job = {native_begin(flag), gw_view_schema(view)->name, .basis = gw_view_basis(view)};
    output.basis = &job.basis;
    uint64_t count = 0;
    gw_status status = choose_features(&job, filter, ids, &query.id);
    query.filter = job.filter;
    if (status == GW_OK && within) status = gw_distance_parse(within, &metres, &job.err);
    if (status == GW_OK)
        status = only_count ? gw_view_count(view, &query, &count, &job.err)
                            : gw_table_open(gw_view_schema(view), &output, &job.table, &job.err);
    if (status == GW_OK && job.table) status = gw_view_query(view, &query, add_row, &job, &job.err);
    return finish(&job, status, count);
}

/* The table borrows the first track's schema until it is finished. */
static gw_status read_lines(reading *job, gw_type *type, gw_history_query query, id_list ids,
                            const gw_output_options *output)
{
    gw_track *first = NULL;
    gw_status status = GW_OK;
    for (query.id = NULL; status == GW_OK && (query.id = next_id(ids, query.id));) {
        gw_track *track = NULL;
        status = gw_type_track(type, &query, &track, &job->err);
        if (status == GW_OK && !first)
            status = gw_table_open(gw_track_schema(first = track), output, &job->table, &job->err);
        if (status == GW_OK && gw_track_feature(track)) add_row(gw_track_feature(track), job);
        if (track != first) gw_track_free(track);
    }
    if (status == GW_OK && job->table) status = gw_table_finish(job->table, &job->err);
    gw_track_free(first);
    return status;
}

PyObject *native_history(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *flag, *handle;
    int as_line;
    const char *filter;
    native_time from, to;
    numbers bbox = {0};
    Py_ssize_t limit;
    gw_history_query query = {0};
    gw_output_options output = {0};
    id_list ids;
    if (!PyArg_ParseTuple(arguments, "OOpzz#O&O&O&znz", &flag, &handle, &as_line, &filter,
                          &ids.data, &ids.size, native_to_time, &from, native_to_time, &to, to_box,
                          &bbox, &query.crs, &limit, &output.columns))
        return NULL;
    gw_type *type = native_object(handle);
    if (!type) return NULL;
    const gw_box box = box_of(&bbox);
    query.from_ms = from.given;
    query.to_ms = to.given;
    query.box = bbox.given ? &box : NULL;
    query.limit = (size_t)limit;
    output.crs = query.crs;
    output.with_time = !as_line;

    reading job = {native_begin(flag), .type_name = gw_type_schema(type)->name};
    output.basis = query.basis = &job.basis;
    if (as_line) return finish(&job, read_lines(&job, type, query, ids, &output), 0);
    gw_status status = choose_features(&job, filter, ids, &query.id);
    query.filter = job.filter;
    if (status == GW_OK)
        status = gw_table_open(gw_type_schema(type), &output, &job.table, &job.err);
    if (status == GW_OK) status = gw_type_history(type, &query, add_row, &job, &job.err);
    return finish(&job, status, 0);
}

PyObject *native_rows(PyObject *module, PyObject *arguments)
{
    (void)module;
    const gw_table *table = native_only_argument(arguments);
    return table ? PyLong_FromUnsignedLongLong(gw_table_rows(table)) : NULL;
}

static void free_stream(struct ArrowArrayStream *stream)
{
    if (stream->release) stream->release(stream);
    free(stream);
}

static void destroy_stream(PyObject *capsule)
{
    free_stream(PyCapsule_GetPointer(capsule, STREAM));
}

PyObject *native_export(PyObject *module, PyObject *arguments)
{
    (void)module;
    gw_table *table = native_only_argument(arguments);
    if (!table) return NULL;
    struct ArrowArrayStream *stream = calloc(1, sizeof *stream);
    if (!stream) return PyErr_NoMemory();
    gw_error err;
    PyObject *capsule = gw_table_export(table, stream, &err) == GW_OK
                            ? PyCapsule_New(stream, STREAM, destroy_stream)
                            : native_raise(&err);
    if (!capsule) free_stream(stream);
    return capsule;
}
