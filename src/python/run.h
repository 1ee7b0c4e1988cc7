/* What fence runs and movement runs share. One that follows hands its rows to Python as GeoJSON
 * lines, and saves its place only past those that were taken. */
#ifndef GW_PYTHON_RUN_H
#define GW_PYTHON_RUN_H

#include "native.h"

typedef struct {
    native_call call;
    PyObject *deliver; /* As in _native.pyi. None unless it follows. */
    gw_output *output; /* NULL unless it hands over rows. */
    gw_buffer lines;
    bool is_open, caught_up, is_refused;
} native_run;

static inline bool native_run_follows(const native_run *run)
{
    return run->deliver != Py_None;
}

/* The output borrows the schema, until native_run_free. */
gw_status native_run_open_output(native_run *run, const gw_schema *schema,
                                 gw_output_options options, gw_error *err);

/* The callbacks of a run that follows. Their context is the native_run. */
gw_status native_run_print(const gw_feature *row, void *run, gw_error *err);
gw_status native_run_flush(void *ctx, gw_error *err);

/* Until it has caught up; or if it follows, until it is stopped. */
gw_status native_run_poll(native_run *run,
                          gw_status (*poll)(void *ctx, int wait_ms, bool *caught_up, gw_error *),
                          void *ctx, gw_error *err);

void native_run_free(native_run *run);

#endif
