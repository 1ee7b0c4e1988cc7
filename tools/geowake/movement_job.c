#include "geowake/movement_job.h"

#include "common/stop.h"
#include "geowake/commands.h"
#include "geowake/following.h"

#include <inttypes.h>

option *add_job_options(movement_job *job, option *next)
{
    gw_movement_run_options *o = &job->options;
    *next++ = (option){"follow", NULL, read_flag, &o->follow,
                       "go on live, and after a restart where it stopped"};
    *next++ = (option){"lateness", "DURATION", read_duration, &job->lateness,
                       "how long a live fix waits for earlier ones; default 30s"};
    *next++ = (option){"name", "NAME", read_text, &o->name, "tells such a run from others like it"};
    *next++ = (option){"fresh", NULL, read_flag, &o->fresh, "forget where it stopped"};
    *next++ = (option){"into", "TYPE", read_text, &o->into,
                       "write the rows to this type; do not print them"};
    return next;
}

bool is_job(const movement_job *job)
{
    const gw_movement_run_options *o = &job->options;
    return o->follow || o->into || o->name || o->fresh || job->lateness.given;
}

static gw_status print_row(const gw_feature *row, void *f, gw_error *err)
{
    return follower_print(f, row, err);
}

static gw_status poll_run(void *run, int wait_ms, bool *caught_up, bool *is_resumed, gw_error *err)
{
    const gw_status status = gw_movement_run_poll(run, wait_ms, caught_up, err);
    *is_resumed = gw_movement_run_counts(run)->resumed;
    return status;
}

typedef struct {
    movement_job *job;
    const gw_question *question;
    follower follower;
} running;

static gw_status run_on_type(gw_type *type, void *ctx, gw_error *err)
{
    running *r = ctx;
    follower *f = &r->follower;
    gw_movement_run_options options = r->job->options;
    options.lateness_ms = if_given(&r->job->lateness);
    options.row = options.into ? NULL : print_row;
    options.flush = follower_flush;
    options.ctx = f;
    gw_movement_run *run;
    gw_status status = gw_movement_run_open(type, r->question, &options, &run, err);
    if (status != GW_OK) return status;
    *f = (follower){poll_run, run, .follows = options.follow};
    r->job->output.without_id = true;
    if (!options.into)
        status = gw_output_open(gw_movement_run_schema(run), &r->job->output, &f->output, err);
    if (status == GW_OK) status = follower_run(f, gw_type_schema(type)->name, err);
    const gw_movement_counts counts = *gw_movement_run_counts(run);
    const gw_status closed = gw_movement_run_close(run, status == GW_OK ? err : NULL);
    if (f->reader_left) return GW_OK;
    if (status != GW_OK || closed != GW_OK) return status == GW_OK ? closed : status;
    if (options.into)
        say("Wrote %" PRIu64 " row%s to %s.", counts.rows, counts.rows == 1 ? "" : "s",
            options.into);
    say_left_out(&counts.left_out);
    if (!options.follow) say_basis(counts.basis, type);
    return GW_OK;
}

int run_movement_job(movement_job *job, const gw_question *question, const command_line *line)
{
    if (job->options.follow) catch_stop_signals();
    return act_on_types(line, run_on_type, &(running){job, question, .follower.run = NULL});
}
