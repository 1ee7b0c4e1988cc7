/* run: pipelines, until they end or a signal comes. */
#include "geowake/run.h"

#include "common/stop.h"

#include <inttypes.h>

enum { WAIT_MS = 50 };

static void await_all(const gw_pipelines *pipelines)
{
    for (size_t i = 0; i < pipelines->count; i++) {
        while (!gw_pipeline_wait(pipelines->items[i], WAIT_MS))
            for (size_t j = 0; stop_requested() && j < pipelines->count; j++)
                gw_pipeline_stop(pipelines->items[j]);
    }
}

static void summarize(gw_pipeline *pipeline, const gw_pipeline_info *info)
{
    if (info->state == GW_PIPELINE_INACTIVE) say("%s: inactive", info->name);
    if (info->state == GW_PIPELINE_INACTIVE || (info->state == GW_PIPELINE_FAILED && !info->read))
        return;
    say("%s: %s; %" PRIu64 " read, %" PRIu64 " written, %" PRIu64 " filtered, %" PRIu64
        " failed, %" PRIu64 " late",
        info->name, gw_pipeline_state_name(info->state), info->read, info->written, info->filtered,
        info->failed, info->late);
    gw_pipeline_fault fault;
    for (size_t i = 0; gw_pipeline_get_fault(pipeline, i, &fault); i++)
        say("%s: fault: %s: %s", info->name, fault.name, fault.message);
}

int run_to_the_end(gw_pipelines *pipelines, const gw_store_options *options)
{
    gw_error err;
    gw_store *store = NULL;
    gw_status status = gw_store_open(options, &store, &err);
    catch_stop_signals();
    for (size_t i = 0; status == GW_OK && i < pipelines->count; i++)
        status = gw_pipeline_start(pipelines->items[i], store, &err);
    if (status == GW_OK) await_all(pipelines);
    bool has_failed = false;
    for (size_t i = 0; status == GW_OK && i < pipelines->count; i++) {
        const gw_pipeline_info info = gw_pipeline_describe(pipelines->items[i]);
        summarize(pipelines->items[i], &info);
        has_failed |= info.state == GW_PIPELINE_FAILED || info.has_lost_records;
    }
    gw_pipelines_free(pipelines);
    gw_store_close(store);
    return has_failed ? 1 : exit_status(status, &err);
}

int run_pipelines(int argc, char **argv)
{
    bool only_checks = false;
    const option options[] = {
        {"check", NULL, read_flag, &only_checks, "check the files, and run nothing"}, {0}};
    const usage how = {
        .command = "geowake run",
        .arguments = "FILE.json...",
        .least = 1,
        .most = ANY_NUMBER,
        .about = "Runs the pipelines that the files define, until their sources end or it is\n"
                 "interrupted. It then delivers what it has read, and saves its position.",
        .example = "geowake run connector.json windows.json",
        .options = options};
    const command_line line = parse_command_line(&how, argc, argv);
    gw_pipelines pipelines = {0};
    int failed = 0;
    for (int i = 0; i < line.count; i++) {
        gw_error err;
        const gw_status status = gw_pipelines_load(line.arguments[i], &pipelines, &err);
        if (status == GW_OK && only_checks) printf("%s: ok\n", line.arguments[i]);
        failed |= exit_status(status, &err);
    }
    if (!failed && !only_checks) return run_to_the_end(&pipelines, &line.store);
    gw_pipelines_free(&pipelines);
    return failed;
}
