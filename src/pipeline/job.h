/* A pipeline that is built in C and stepped on the caller's thread. */
#ifndef GW_PIPELINE_JOB_H
#define GW_PIPELINE_JOB_H

#include "pipeline/stage.h"

/* Sets the source, and adds stages and sinks. It runs again after each outage. `config` has no
 * JSON, but takes gw_config_alloc and gw_config_fail. */
typedef void gw_pipeline_builder(gw_config config, void *ctx);

/* `name` and `ctx` must outlast the pipeline. */
gw_status gw_pipeline_new(const char *name, gw_pipeline_builder *build, void *ctx,
                          gw_pipeline **pipeline, gw_error *err);
void gw_pipeline_free(gw_pipeline *pipeline);

/* A failure of either of these two ends the run. None of the three takes a NULL `err`. */
gw_status gw_pipeline_open(gw_pipeline *pipeline, gw_store *store, gw_error *err);

/* Moves a batch along, or waits up to `timeout_ms`: for records, as a standby, or in an outage. */
gw_status gw_pipeline_step(gw_pipeline *pipeline, int timeout_ms, bool *has_ended, gw_error *err);

/* Takes a last checkpoint and gives up the partitions, unless the run has ended. */
gw_status gw_pipeline_close(gw_pipeline *pipeline, gw_error *err);

/* Between steps: empties the stages, flushes the sinks and saves the place. */
gw_status gw_pipeline_checkpoint(gw_pipeline *pipeline, gw_error *err);

#endif
