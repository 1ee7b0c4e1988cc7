#include "common/stop.h"
#include "geowake/commands.h"
#include "geowake/following.h"
#include "geowake/readers.h"

#include <geowake/fence.h>

#include <inttypes.h>

typedef struct {
    const char *fences, *into, *name, *carry;
    optional_integer hold, dwell, from, to, backfill, max_gap;
    optional_distance margin, radius, near;
    bool follow, fences_of_the_time, as_arrived, fresh, silences;
    gw_output_options output_options;

    gw_store *store;
    gw_fence_run *run;
    follower follower;
} job;

static gw_status print_event(const gw_fence_event *event, void *ctx, gw_error *err)
{
    job *j = ctx;
    const gw_feature *feature = gw_fence_run_feature(j->run, event);
    return feature ? follower_print(&j->follower, feature, err)
                   : fail(err, GW_ERR_NOMEM, "out of memory");
}

static gw_status flush_events(void *ctx, gw_error *err)
{
    return follower_flush(&((job *)ctx)->follower, err);
}

static gw_status open_run(job *j, const char *type_name, gw_error *err)
{
    const gw_fence_rules rules = {j->hold.value, j->dwell.value, j->margin.metres,
                                  j->near.given ? j->near.metres : j->radius.metres};
    gw_fence_options options = {.rules = rules,
                                .from_ms = if_given(&j->from),
                                .to_ms = if_given(&j->to),
                                .follow = j->follow,
                                .fences_of_the_time = j->fences_of_the_time,
                                .backfill_ms = if_given(&j->backfill),
                                .name = j->name,
                                .fresh = j->fresh,
                                .into = j->into,
                                .event = j->into ? NULL : print_event,
                                .flush = flush_events,
                                .ctx = j,
                                .as_arrived = j->as_arrived,
                                .max_gap_ms = j->max_gap.value,
                                .silences = j->silences,
                                .carry = j->carry,
                                .saves = true};
    gw_type *type;
    gw_status status = gw_store_open_type(j->store, type_name, &type, err);
    if (status == GW_OK && j->fences)
        status = gw_store_open_type(j->store, j->fences, &options.fences, err);
    if (status == GW_OK) status = gw_fence_run_open(type, &options, &j->run, err);
    if (status != GW_OK || j->into) return status;
    if (!j->follow) j->output_options.basis = gw_fence_run_basis(j->run);
    return gw_output_open(gw_fence_run_schema(j->run), &j->output_options, &j->follower.output,
                          err);
}

static gw_status poll_run(void *ctx, int wait_ms, bool *caught_up, bool *is_resumed, gw_error *err)
{
    job *j = ctx;
    const gw_status status = gw_fence_run_poll(j->run, wait_ms, caught_up, err);
    *is_resumed = gw_fence_run_count(j->run).resumed;
    return status;
}

static gw_status run_job(job *j, const char *type_name, gw_error *err)
{
    j->follower = (follower){poll_run, j, .follows = j->follow};
    gw_status status = open_run(j, type_name, err);
    if (status == GW_OK) status = follower_run(&j->follower, type_name, err);
    const gw_fence_counts counts = j->run ? gw_fence_run_count(j->run) : (gw_fence_counts){0};
    if (status == GW_OK) gw_fence_run_explain(j->run, say_sentence, NULL);
    const gw_status closed = gw_fence_run_close(j->run, status == GW_OK ? err : NULL);
    if (status == GW_OK && closed == GW_OK && j->into)
        say("Found %" PRIu64 " event%s, and wrote %" PRIu64 " to %s.", counts.events,
            counts.events == 1 ? "" : "s", counts.events - counts.already_stored, j->into);
    return status == GW_OK ? closed : status;
}

static void check_usage(const char *command, const job *j)
{
    check_span(command, &j->from, &j->to);
    check_format(command, j->output_options.format, j->follow, j->into);
    const char *fault = NULL;
    const bool has_places = j->fences || j->near.given;
    if (j->fences && j->near.given)
        fault = "give either --fences TYPE or --near DIST";
    else if (!has_places && !j->silences)
        fault = "give --fences TYPE, --near DIST or --silences";
    else if (!has_places && (j->radius.given || j->hold.given || j->margin.given || j->dwell.given))
        fault = "--radius, --hold, --margin and --dwell do not apply to silences: add --fences "
                "TYPE, or set how long a silence is with --max-gap";
    else if (j->max_gap.given && j->max_gap.value == 0)
        fault = "--max-gap takes a duration above 0";
    else if (j->near.given && (j->radius.given || j->near.metres == 0))
        fault = "--near takes a distance above 0, and no --radius";
    else if (j->follow && j->to.given)
        fault = "--follow has no end, so it takes no --to";
    else if (!j->follow && (j->name || j->fresh))
        fault = "--name and --fresh are for a run with --follow";
    if (fault) exit_wrong_usage(command, "%s", fault);
}

int run_fence(int argc, char **argv)
{
    job j = {0};
    const option options[] = {
        {"fences", "TYPE", read_text, &j.fences, "the type whose features are the fences"},
        {"near", "DIST", read_distance, &j.near, "instead, when features come this close together"},
        {"radius", "DIST", read_distance, &j.radius, "fences reach this far around their geometry"},
        {"hold", "DURATION", read_duration, &j.hold, "an enter or exit must last this long"},
        {"margin", "DIST", read_distance, &j.margin, "an exit must go this far past the fence"},
        {"dwell", "DURATION", read_duration, &j.dwell, "report a visit that lasts this long"},
        {"max-gap", "DURATION", read_duration, &j.max_gap,
         "a longer gap is a silence; default by how often each reports"},
        {"silences", NULL, read_flag, &j.silences, "report a feature that falls silent"},
        {"carry", "A,B", read_text, &j.carry, "copy these attributes of the feature to its events"},
        {"from", "TIME", read_time, &j.from, "default the beginning; with --follow, now"},
        {"to", "TIME", read_time, &j.to, "default now"},
        {"as-arrived", NULL, read_flag, &j.as_arrived,
         "take the past as a live run saw it, not in order of time"},
        {"fences-of-the-time", NULL, read_flag, &j.fences_of_the_time,
         "the same, and with the fences as they were"},
        {"backfill", "DURATION", read_duration, &j.backfill,
         "sort only the past fixes that were written this long after their time"},
        {"follow", NULL, read_flag, &j.follow, "go on live, and after a restart where it stopped"},
        {"name", "NAME", read_text, &j.name, "tells such a run from others like it"},
        {"fresh", NULL, read_flag, &j.fresh, "forget where it stopped"},
        {"into", "TYPE", read_text, &j.into, "write the events to this type; do not print them"},
        {"columns", "A,B", read_text, &j.output_options.columns, "only these attributes"},
        format_option(&j.output_options.format),
        {0},
    };
    const usage how = {
        "geowake fence",
        "TYPE",
        1,
        1,
        "Reports when the features of TYPE enter, leave, cross or dwell in fences, which are the\n"
        "features of another type: areas, circles (points with a radius) and tripwires (lines).\n"
        "A fence's own attributes radius, hold, margin, dwell, filter and direction apply to it.",
        "geowake fence buses --fences districts --hold 30s --follow --into visits",
        options};
    const command_line line = parse_command_line(&how, argc, argv);
    check_usage(how.command, &j);
    if (j.follow) catch_stop_signals();
    gw_error err;
    gw_status status = gw_store_open(&line.store, &j.store, &err);
    if (status == GW_OK) status = run_job(&j, line.arguments[0], &err);
    gw_store_close(j.store);
    return j.follower.reader_left ? 0 : exit_status(status, &err);
}
