#include "run.h"

enum { WAIT_MS = 50 };

gw_status native_run_open_output(native_run *run, const gw_schema *schema,
                                 gw_output_options options, gw_error *err)
{
    options.format = GW_OUTPUT_GEOJSONL;
    if (!options.crs) options.crs = schema->crs.name;
    options.sink = native_keep_text;
    options.sink_ctx = &run->lines;
    return gw_output_open(schema, &options, &run->output, err);
}

gw_status native_run_print(const gw_feature *row, void *run, gw_error *err)
{
    return gw_output_add(((native_run *)run)->output, row, err);
}

static bool deliver(native_run *run)
{
    const gw_text lines = gw_buffer_text(&run->lines);
    PyEval_RestoreThread(run->call.thread);
    PyObject *taken = PyObject_CallFunction(run->deliver, "y#O", lines.data, (Py_ssize_t)lines.size,
                                            run->caught_up ? Py_True : Py_False);
    const bool is_taken = taken == Py_True;
    Py_XDECREF(taken);
    run->call.thread = PyEval_SaveThread();
    gw_buffer_clear(&run->lines);
    return is_taken;
}

gw_status native_run_flush(void *ctx, gw_error *err)
{
    native_run *run = ctx;
    if (!run->is_open) return GW_OK;
    const gw_status status = run->output ? gw_output_flush(run->output, err) : GW_OK;
    if (status != GW_OK) return status;
    run->is_refused = run->is_refused || !deliver(run);
    return run->is_refused ? gw_fail(err, GW_ERR_IO, "the rows were not taken") : GW_OK;
}

gw_status native_run_poll(native_run *run,
                          gw_status (*poll)(void *ctx, int wait_ms, bool *caught_up, gw_error *),
                          void *ctx, gw_error *err)
{
    const bool follows = native_run_follows(run);
    /* The first delivery says that the run is open. */
    run->is_open = true;
    gw_status status = follows ? native_run_flush(run, err) : GW_OK;
    while (status == GW_OK && (follows || !run->caught_up)) {
        if (native_should_stop(&run->call))
            return follows ? GW_OK : gw_fail(err, GW_ERR_UNAVAILABLE, "stopped");
        bool caught_up = false;
        run->caught_up = false;
        status = poll(ctx, WAIT_MS, &caught_up, err);
        run->caught_up = caught_up;
        if (status == GW_OK && follows) status = native_run_flush(run, err);
    }
    return status;
}

void native_run_free(native_run *run)
{
    gw_output_free(run->output);
    gw_buffer_free(&run->lines);
}
