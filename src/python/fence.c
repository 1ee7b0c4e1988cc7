/* A fence run. Its events go into a table, to Python as they come, or into a type. */
#include "run.h"

typedef struct {
    native_run base; /* First, since the run's callbacks share one context. */
    native_store *store;
    gw_fence_options options;
    gw_output_options output;
    gw_fence_run *run;
    gw_table *table; /* NULL with `into`, or if it follows. */
    gw_basis basis;
    gw_buffer notices;
    bool has_max_gap;
} fencing;

static gw_status add_event(const gw_fence_event *event, void *ctx, gw_error *err)
{
    fencing *job = ctx;
    const gw_feature *feature = gw_fence_run_feature(job->run, event);
    if (!feature) return gw_fail_memory(err);
    if (!job->table) return native_run_print(feature, &job->base, err);
    return gw_table_visit(feature, job->table) ? GW_OK : gw_table_finish(job->table, err);
}

static gw_status open_run(fencing *job, const char *name, const char *fences, gw_error *err)
{
    gw_fence_options *options = &job->options;
    if (options->from_ms && options->to_ms && *options->from_ms > *options->to_ms)
        return gw_fail(err, GW_ERR_INVALID, "start is after end");
    if (job->has_max_gap && options->max_gap_ms <= 0)
        return gw_fail(err, GW_ERR_INVALID, "max_gap must be above 0");
    options->event = options->into ? NULL : add_event;
    options->follow = options->saves = native_run_follows(&job->base);
    options->flush = options->follow ? native_run_flush : NULL;
    options->ctx = job;
    gw_type *type;
    gw_status status = gw_store_open_type(job->store->store, name, &type, err);
    if (status == GW_OK && fences)
        status = gw_store_open_type(job->store->store, fences, &options->fences, err);
    if (status == GW_OK) status = gw_fence_run_open(type, options, &job->run, err);
    if (status != GW_OK || options->into) return status;
    if (options->follow)
        return native_run_open_output(&job->base, gw_fence_run_schema(job->run), job->output, err);
    job->output.basis = gw_fence_run_basis(job->run);
    return gw_table_open(gw_fence_run_schema(job->run), &job->output, &job->table, err);
}

static gw_status poll_run(void *run, int wait_ms, bool *caught_up, gw_error *err)
{
    return gw_fence_run_poll(run, wait_ms, caught_up, err);
}

static gw_status find_events(fencing *job, gw_error *err)
{
    const gw_status status = native_run_poll(&job->base, poll_run, job->run, err);
    if (status != GW_OK) return status;
    job->basis = *gw_fence_run_basis(job->run);
    gw_fence_run_explain(job->run, native_add_text, &job->notices);
    return job->table ? gw_table_finish(job->table, err) : GW_OK;
}

PyObject *native_fence(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *flag, *store;
    const char *name, *fences;
    fencing job = {0};
    gw_fence_options *options = &job.options;
    gw_fence_rules *rules = &options->rules;
    native_time from, to, backfill, max_gap;
    int fresh, as_arrived, fences_of_the_time, silences;
    if (!PyArg_ParseTuple(
            arguments, "OOOszzzpO&O&O&O&O&O&O&ppzO&pz", &flag, &store, &job.base.deliver, &name,
            &fences, &options->into, &options->name, &fresh, native_to_distance, &rules->radius_m,
            native_to_distance, &rules->margin_m, native_to_duration, &rules->hold_ms,
            native_to_duration, &rules->dwell_ms, native_to_time, &from, native_to_time, &to,
            native_to_given_duration, &backfill, &as_arrived, &fences_of_the_time,
            &job.output.columns, native_to_given_duration, &max_gap, &silences, &options->carry))
        return NULL;
    if (!(job.store = native_object(store))) return NULL;
    options->from_ms = from.given;
    options->to_ms = to.given;
    options->backfill_ms = backfill.given;
    options->fresh = fresh;
    options->as_arrived = as_arrived;
    options->fences_of_the_time = fences_of_the_time;
    options->max_gap_ms = max_gap.given ? *max_gap.given : 0;
    job.has_max_gap = max_gap.given != NULL;
    options->silences = silences;

    gw_error err;
    job.base.call = native_begin(flag);
    /* Opening a run with a start tries its span. */
    if (!native_run_follows(&job.base)) native_watch(&job.base.call);
    gw_status status = open_run(&job, name, fences, &err);
    gw_task_enter(NULL);
    if (status == GW_OK) status = find_events(&job, &err);
    /* Before the table is freed, as closing a run that was stopped may still give events. */
    const gw_status closed = gw_fence_run_close(job.run, status == GW_OK ? &err : NULL);
    native_run_free(&job.base);
    native_end(&job.base.call);
    GW_SCOPED(gw_buffer_free) gw_buffer notices = job.notices;
    if (status != GW_OK || closed != GW_OK) {
        gw_table_free(job.table);
        return native_raise(&err);
    }
    return Py_BuildValue("NsNN", job.table ? native_wrap_table(job.table) : Py_NewRef(Py_None),
                         "geom", native_basis_of(job.basis, name), native_list_of(&notices));
}
