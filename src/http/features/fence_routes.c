/* The fence events of the past: a run that ends, on the request's own thread. */
#include "http/results.h"

#include "base/clock.h"

#include <geowake/fence.h>

typedef struct {
    gw_results results;
    gw_fence_run *run;
} fencing;

/* The run may learn more of that as it reads. */
static void rest_on_run(const fencing *job)
{
    gw_basis_include(&job->results.request->basis, *gw_fence_run_basis(job->run));
}

static gw_status send_event(const gw_fence_event *event, void *ctx, gw_error *err)
{
    const fencing *job = ctx;
    if (!job->results.output) return GW_OK; /* Closing a run that was stopped may give events. */
    const gw_feature *feature = gw_fence_run_feature(job->run, event);
    const gw_status status = feature ? gw_task_check(err) : gw_fail_memory(err);
    return status == GW_OK ? gw_output_add(job->results.output, feature, err) : status;
}

static gw_status read_options(gw_http_request *request, gw_fence_options *options, gw_error *err)
{
    const gw_question *question = &request->question;
    const gw_setting *of = question->of;
    const char *fences = of[GW_OPTION_FENCES].text, *near = of[GW_OPTION_PROXIMITY].text;
    if (near && (fences || of[GW_OPTION_RADIUS].text))
        return gw_fail(err, GW_ERR_INVALID, "near cannot go with fences or radius");
    if (!near && !fences && (!of[GW_OPTION_SILENCES].integer || of[GW_OPTION_RADIUS].text))
        return gw_fail(err, GW_ERR_INVALID,
                       "give either fences, a type, or near, a distance such as 500m; or only "
                       "silences=true, with no radius");
    *options = (gw_fence_options){.rules = {of[GW_OPTION_HOLD].integer, of[GW_OPTION_DWELL].integer,
                                            of[GW_OPTION_MARGIN].real,
                                            of[near ? GW_OPTION_PROXIMITY : GW_OPTION_RADIUS].real},
                                  .from_ms = gw_question_integer(question, GW_OPTION_FROM),
                                  .to_ms = gw_question_integer(question, GW_OPTION_TO),
                                  .fences_of_the_time = of[GW_OPTION_FENCES_OF_THE_TIME].integer,
                                  .backfill_ms = gw_question_integer(question, GW_OPTION_BACKFILL),
                                  .as_arrived = of[GW_OPTION_AS_ARRIVED].integer,
                                  .max_gap_ms = of[GW_OPTION_MAX_GAP].integer,
                                  .silences = of[GW_OPTION_SILENCES].integer,
                                  .carry = of[GW_OPTION_CARRY].text};
    if (options->from_ms && options->to_ms && *options->to_ms < *options->from_ms)
        return gw_fail(err, GW_ERR_INVALID, "to is before from");
    return fences ? gw_http_type(request, fences, &options->fences, err) : GW_OK;
}

static gw_status send_events(fencing *job, gw_error *err)
{
    rest_on_run(job);
    gw_status status = gw_results_open(gw_fence_run_schema(job->run), &job->results, err);
    for (bool has_ended = false; status == GW_OK && !has_ended;) {
        status = gw_task_check(err);
        if (status == GW_OK) status = gw_fence_run_poll(job->run, 0, &has_ended, err);
        rest_on_run(job);
    }
    return status;
}

static gw_status get_fence(gw_http_request *request, gw_error *err)
{
    fencing job = {.results = {.request = request}};
    gw_fence_options options;
    gw_type *type = NULL;
    gw_status status = gw_http_type(request, NULL, &type, err);
    /* With no schema, since no parameter here tests an attribute. */
    if (status == GW_OK) status = gw_http_read_options(request, NULL, err);
    if (status == GW_OK) status = gw_results_choose(gw_type_schema(type), &job.results, err);
    if (status == GW_OK) status = gw_http_refuse_unread(request, err);
    if (status == GW_OK) status = read_options(request, &options, err);
    if (status != GW_OK) return status;
    options.event = send_event;
    options.ctx = &job;
    request->work.deadline_ms = gw_monotonic_ms() + request->server->settings.query_timeout_ms;
    status = gw_fence_run_open(type, &options, &job.run, err);
    if (status == GW_OK) status = send_events(&job, err);
    request->work.deadline_ms = 0;
    /* The run has ended or failed by now, and the output borrows its schema. */
    if (status == GW_OK) status = gw_output_finish(job.results.output, err);
    gw_output_free(job.results.output);
    job.results.output = NULL;
    gw_fence_run_close(job.run, NULL);
    return status;
}

const gw_http_module gw_http_fence_routes = {
    .routes = (const gw_http_route[]){{"GET", "/collections/{type}/fence", get_fence,
                                       .topics = GW_TOPIC_SPAN | GW_TOPIC_FENCES | GW_HTTP_FORM},
                                      {0}}};
