/* The options that make a question about movement a job. */
#ifndef TOOLS_GEOWAKE_MOVEMENT_JOB_H
#define TOOLS_GEOWAKE_MOVEMENT_JOB_H

#include "common/options.h"

#include <geowake/movement.h>

/* Zero is none given. */
typedef struct {
    gw_movement_run_options options;
    optional_integer lateness;
    gw_output_options output;
} movement_job;

/* Adds them at `next`, and gives the place after them. */
option *add_job_options(movement_job *job, option *next);

bool is_job(const movement_job *job);

/* Gives the exit status. */
int run_movement_job(movement_job *job, const gw_question *question, const command_line *line);

#endif
