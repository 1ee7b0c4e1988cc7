#include "geowake/following.h"

#include "common/report.h"
#include "common/stop.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { WAIT_MS = 100 };

static gw_status noting_failure(follower *f, gw_status status)
{
    f->output_failed |= status != GW_OK;
    f->reader_left |= f->follows && status == GW_ERR_IO && errno == EPIPE;
    return status;
}

gw_status follower_print(follower *f, const gw_feature *row, gw_error *err)
{
    return noting_failure(f, gw_output_add(f->output, row, err));
}

gw_status follower_flush(void *ctx, gw_error *err)
{
    follower *f = ctx;
    /* So that the run does not save its place past events that were never printed. */
    if (f->output_failed) return fail(err, GW_ERR_IO, "cannot write the events");
    return f->output && f->follows ? noting_failure(f, gw_output_flush(f->output, err)) : GW_OK;
}

static gw_status follow(follower *f, const char *type_name, gw_error *err)
{
    gw_status status = GW_OK;
    bool was_resumed = false;
    for (bool is_ready = false, caught_up, is_resumed; status == GW_OK && !stop_requested();) {
        status = f->poll(f->run, WAIT_MS, &caught_up, &is_resumed, err);
        /* One that stands by learns it only when it takes over. */
        if (is_resumed && !was_resumed)
            say("Going on from where this run stopped. To begin again, add --fresh.");
        was_resumed = is_resumed;
        if (status == GW_OK) status = follower_flush(f, err);
        if (status == GW_OK && caught_up && !is_ready)
            say("Following %s. Press Ctrl-C to stop.", type_name);
        is_ready |= caught_up;
        /* Asking for no event still reports a closed pipe, even while there is nothing to write. */
        if (f->output && poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0) {
            f->reader_left = true;
            break;
        }
    }
    if (status == GW_ERR_NOT_FOUND && strstr(err->message, "has been dropped"))
        say("A type that is made again under the same name is another type. Start the run again to "
            "use it.");
    return status;
}

gw_status follower_run(follower *f, const char *type_name, gw_error *err)
{
    gw_status status = f->follows ? follow(f, type_name, err) : GW_OK;
    for (bool done = f->follows; status == GW_OK && !done;)
        status = f->poll(f->run, 0, &done, &(bool){false}, err);
    if (status == GW_OK && f->output) status = noting_failure(f, gw_output_finish(f->output, err));
    /* The output borrows the run's schema. */
    gw_output_free(f->output);
    f->output = NULL;
    return status;
}
