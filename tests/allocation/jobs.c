#include "allocation/trial.h"

#include <geowake/pipeline.h>

static const char *definition;

/* Under a new name, it starts from the beginning. Run again, it goes on from its saved place. */
static void define_job(gw_store *store)
{
    static int jobs;
    clear_type(store, "fast");
    definition = formatted(
        "{\"name\": \"job%d\", \"source\": {\"type\": \"ships\", \"consumer_timeout\": 1},"
        " \"stages\": [{\"filter\": \"sog > 9\"},"
        "  {\"map\": {\"$id\": \"$id\", \"speed\": \"sog\", \"geom\": \"geom\"}}],"
        " \"sinks\": {\"type\": \"fast\", \"spec\": \"speed:Double,*geom:Point\"}}",
        ++jobs);
}

static gw_status run_job(gw_store *store, FILE *answer)
{
    (void)answer;
    gw_pipelines jobs = {0};
    gw_status status = gw_pipelines_parse(gw_text_of(definition), "job.json", &jobs, &failure);
    if (status == GW_OK) status = gw_pipeline_start(jobs.items[0], store, &failure);
    if (status == GW_OK) {
        gw_pipeline_wait(jobs.items[0], -1);
        const gw_pipeline_info info = gw_pipeline_describe(jobs.items[0]);
        cr_assert_eq(info.failed, 0, "a good record was refused: %s", info.last_rejection.message);
        failure = info.error;
        if (info.state != GW_PIPELINE_FINISHED) status = failure.status;
    }
    gw_pipelines_free(&jobs);
    return status;
}

static gw_status print_fast(gw_store *store, FILE *answer)
{
    return print_type(store, "fast", answer);
}

Test(jobs, a_pipeline)
{
    make_fleet(false);
    run_trials((trial){.prepare = define_job, .work = run_job, .read_back = print_fast});
}

static gw_status print_event(const gw_fence_event *event, void *answer, gw_error *err)
{
    (void)err;
    fprintf(answer, "%s %s\n", gw_fence_kind_name(event->kind), event->feature);
    return GW_OK;
}

static gw_fence_options options;

static gw_status run_fences(gw_store *store, FILE *answer)
{
    gw_type *ships;
    options.event = print_event;
    options.ctx = answer;
    TRY(gw_store_open_type(store, "ships", &ships, &failure));
    if (options.rules.radius_m == 0)
        TRY(gw_store_open_type(store, "ports", &options.fences, &failure));
    gw_fence_run *run;
    TRY(gw_fence_run_open(ships, &options, &run, &failure));
    gw_status status = GW_OK;
    for (bool caught_up = false; status == GW_OK && !caught_up;)
        status = gw_fence_run_poll(run, 0, &caught_up, &failure);
    const gw_status closing = gw_fence_run_close(run, status == GW_OK ? &failure : NULL);
    return status == GW_OK ? closing : status;
}

Test(jobs, a_fence_run)
{
    make_fleet(false);
    options = (gw_fence_options){.rules.dwell_ms = 60000};
    run_trials((trial){.work = run_fences});
}

Test(jobs, a_run_for_proximity)
{
    make_fleet(false);
    options = (gw_fence_options){.rules.radius_m = 200000, .silences = true, .carry = "sog"};
    run_trials((trial){.work = run_fences});
}

Test(jobs, a_fence_run_that_looks_back)
{
    make_fleet(false);
    const int64_t hour_ms = 3600000, from_ms = 5 * hour_ms;
    options = (gw_fence_options){.from_ms = &from_ms, .max_gap_ms = 5 * hour_ms, .silences = true};
    run_trials((trial){.work = run_fences});
}
