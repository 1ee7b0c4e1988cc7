/* Loading files, with the rejected rows as a table. */
#include "native.h"

typedef struct {
    native_call call;
    native_store *store;
    native_results rejects;
} loading;

static void pass_on_notice(const char *message, void *ctx)
{
    native_notice(message, ((loading *)ctx)->store);
}

static bool goes_on(const gw_ingest_progress *Py_UNUSED(progress), void *ctx)
{
    return !native_should_stop(&((loading *)ctx)->call);
}

static gw_status keep_rejected(const gw_rejected_row *row, void *ctx, gw_error *err)
{
    gw_value values[] = {gw_string_value(row->input),
                         gw_integer_value((int64_t)row->line),
                         gw_string_value(row->reason),
                         gw_string_value(row->detail),
                         {.kind = GW_STRING, .text = row->text}};
    return native_results_add(&((loading *)ctx)->rejects, values, err);
}

static gw_status load(loading *job, const char *const *paths, size_t count,
                      const gw_ingest_options *options, gw_ingest_report *report, gw_error *err)
{
    gw_status status = native_results_open(
        "file:String,line:Long,reason:String,detail:String,text:String", &job->rejects, err);
    if (status != GW_OK) return status;
    gw_ingest_input *inputs = calloc(count + 1, sizeof *inputs);
    if (!inputs) return gw_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        inputs[i].name = paths[i];
    status = gw_ingest(job->store->store, inputs, count, options, report, err);
    free(inputs);
    return status == GW_OK ? gw_table_finish(job->rejects.table, err) : status;
}

PyObject *native_ingest(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *flag, *store;
    const char *joined;
    Py_ssize_t size;
    int whole, forecasts;
    loading job = {0};
    gw_ingest_options o = {
        .notice = pass_on_notice, .reject = keep_rejected, .progress = goes_on, .ctx = &job};
    native_time expiry, retention;
    if (!PyArg_ParseTuple(arguments, "OOsy#zzzzzzzzzzzzzzzO&O&idppz", &flag, &store, &o.type.name,
                          &joined, &size, &o.id, &o.fixed_id, &o.time, &o.time_of_day,
                          &o.time_format, &o.time_zone, &o.century, &o.lon, &o.lat, &o.geometry,
                          &o.crs, &o.label, &o.type.crs, &o.axis_order, &o.columns, native_to_limit,
                          &expiry, native_to_limit, &retention, &o.type.partitions, &o.speed,
                          &whole, &forecasts, &o.encoding))
        return NULL;
    o.type.expiry_ms = expiry.ms;
    o.type.retention_ms = retention.ms;
    o.whole = whole;
    o.forecasts = forecasts;
    size_t count;
    const char **paths =
        (job.store = native_object(store)) ? native_split(joined, (size_t)size, &count) : NULL;
    if (!paths) return NULL;
    gw_ingest_report report = {0};
    gw_error err;
    job.call = native_begin(flag);
    const gw_status status = load(&job, paths, count, &o, &report, &err);
    native_end(&job.call);
    PyMem_Free((void *)paths);
    PyObject *rejects = native_take_results(&job.rejects, status, &err);
    if (!rejects) return NULL;
    return Py_BuildValue("KKKN", (unsigned long long)report.rows,
                         (unsigned long long)report.written, (unsigned long long)report.skipped,
                         rejects);
}
