/* The fence stage, for other parts of jobs. */
#ifndef GW_PIPELINE_STAGE_FENCE_H
#define GW_PIPELINE_STAGE_FENCE_H

#include "fence/engine.h"
#include "pipeline/stage.h"

#include <geowake/fence.h>

/* Shows each fence that cannot be used as a fault of the job, named TYPE/ID. */
gw_fence_reporter gw_pipeline_fence_reporter(gw_pipeline *pipeline);

/* Kept by the stage. */
typedef struct {
    gw_fence_counts counts;
    const gw_fence_event *event; /* That the message at hand was made of. */
    gw_proximity_counts left_out;
} gw_fence_report;

/* The first stage after a type source. It takes the options' fences, rules and past, and borrows
 * both arguments. */
gw_stage *gw_fence_stage_new(gw_config config, const gw_fence_options *options,
                             gw_fence_report *report);

#endif
