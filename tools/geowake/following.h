/* What the commands that run a job share: its output, and the loop that follows. */
#ifndef TOOLS_GEOWAKE_FOLLOWING_H
#define TOOLS_GEOWAKE_FOLLOWING_H

#include <geowake/output.h>

/* Set the first three. */
typedef struct {
    gw_status (*poll)(void *run, int wait_ms, bool *caught_up, bool *is_resumed, gw_error *err);
    void *run;
    bool follows;
    gw_output *output; /* NULL with --into. */
    bool output_failed, reader_left;
} follower;

gw_status follower_print(follower *f, const gw_feature *row, gw_error *err);

/* For a run's `flush`, with the follower as its context. */
gw_status follower_flush(void *ctx, gw_error *err);

/* Polls the run to its end, or until a stop is asked for. Then it finishes and frees the output. */
gw_status follower_run(follower *f, const char *type_name, gw_error *err);

#endif
