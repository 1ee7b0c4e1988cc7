#include "pipeline/run.h"

#include "pipeline/engine.h"

#include <inttypes.h>

enum { CHECKPOINT_MS = 1000, OPENING_STEP_MS = 50 };

typedef struct {
    gw_sink sink;
    gw_run *run;
} caller_sink;

gw_status gw_run_claim(gw_run *run, const char *kind, gw_type *beside, const char *name,
                       gw_error *err)
{
    const char *type = gw_type_schema(run->type)->name;
    snprintf(run->name, sizeof run->name, "%s %.100s", kind, type);
    if (!name) return GW_OK;
    const gw_status status = gw_bookmark_claim(&run->bookmark, run->type, beside, name, err);
    snprintf(run->name, sizeof run->name, "%s %.100s %08" PRIx32, kind, type,
             (uint32_t)run->bookmark.identity);
    return status;
}

gw_status gw_run_check_into(gw_type *read, gw_type *into, gw_error *err)
{
    return read && strcmp(gw_type_schema(read)->topic, gw_type_schema(into)->topic) == 0
               ? gw_fail(err, GW_ERR_INVALID, "events cannot go into %s, which the run reads",
                         gw_type_schema(into)->name)
               : GW_OK;
}

/* The engine would take some statuses for a bad record, and others for an outage. */
static gw_status end_unless_ok(gw_run *run, gw_status status, gw_error *err)
{
    if (status == GW_OK) return GW_OK;
    run->failure = *err;
    run->failure.status = status;
    return err->status = GW_ERR_IO;
}

static gw_status call_back(gw_sink *sink, const gw_message *message, gw_error *err)
{
    gw_run *run = ((caller_sink *)sink)->run;
    strcpy(err->message, "a callback of the run failed");
    return end_unless_ok(run, run->take(message, sink->pipeline->build_ctx, err), err);
}

/* The place must not be saved past an event that the type has refused. */
static gw_status flush_caller(gw_sink *sink, gw_error *err)
{
    gw_run *run = ((caller_sink *)sink)->run;
    strcpy(err->message, "a callback of the run failed");
    gw_status status = gw_error_copy(err, &sink->pipeline->info.last_rejection);
    if (status == GW_OK && run->flush) status = run->flush(run->flush_ctx, err);
    return end_unless_ok(run, status, err);
}

static bool saves(const gw_run *run)
{
    return run->bookmark.path.text[0];
}

gw_source *gw_run_add_source(gw_run *run, gw_config config)
{
    gw_source *source = gw_type_source_new(config, gw_type_schema(run->type)->name,
                                           (gw_reading){.commits = saves(run)});
    gw_pipeline_set_source(config.definition->pipeline, source);
    if (!source) return NULL;
    gw_type_source_lend(source, &run->reader);
    if (!saves(run)) source->save = NULL, source->restore = NULL, source->start = NULL;
    return source;
}

void gw_run_add_sinks(gw_run *run, gw_config config, const gw_type_options *into)
{
    gw_pipeline *job = config.definition->pipeline;
    if (into->name) gw_pipeline_add_sink(job, gw_type_sink_new(config, into, &run->already_stored));
    caller_sink *caller = gw_config_alloc(config, sizeof *caller);
    if (!caller) return;
    *caller = (caller_sink){{.write = call_back, .flush = flush_caller, .kind = "caller"}, run};
    gw_pipeline_add_sink(job, &caller->sink);
    /* After an outage it goes on from its own checkpoint. */
    gw_pipeline_set_saving(job, (gw_saving){.interval_ms = saves(run) ? CHECKPOINT_MS : 0,
                                            .starts_afresh = run->fresh && !run->reader.has_started,
                                            .is_local = !into->name});
}

/* The job may need some steps to learn whether it is to read, or to stand by. */
gw_status gw_run_start(gw_run *run, gw_pipeline_builder *build, void *ctx, gw_error *err)
{
    gw_status status = gw_pipeline_new(run->name, build, ctx, &run->job, err);
    if (status == GW_OK) status = gw_pipeline_open(run->job, gw_type_store(run->type), err);
    run->reader.is_held = true;
    while (status == GW_OK && gw_pipeline_describe(run->job).state == GW_PIPELINE_STARTING)
        status = gw_pipeline_step(run->job, OPENING_STEP_MS, &(bool){false}, err);
    run->reader.is_held = false;
    return status;
}

gw_status gw_run_poll(gw_run *run, int wait_ms, bool *caught_up, gw_error *err)
{
    *caught_up = run->reader.progress.caught_up = false;
    gw_error failure;
    if (run->failure.status == GW_OK &&
        gw_pipeline_step(run->job, wait_ms > 0 ? wait_ms : 0, caught_up, &failure) != GW_OK &&
        run->failure.status == GW_OK)
        run->failure = failure;
    *caught_up = run->failure.status == GW_OK && (*caught_up || run->reader.progress.caught_up);
    return gw_error_copy(err, &run->failure);
}

gw_status gw_run_stop(gw_run *run, gw_error *err)
{
    gw_error failure;
    if (gw_pipeline_close(run->job, &failure) != GW_OK && run->failure.status == GW_OK)
        run->failure = failure;
    return gw_error_copy(err, &run->failure);
}

void gw_run_free(gw_run *run)
{
    gw_pipeline_free(run->job);
    gw_bookmark_release(&run->bookmark);
}
