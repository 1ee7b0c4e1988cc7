/* A job that a caller steps: a type's source, its stages, and sinks for a type and for the caller.
 * Fence runs and movement runs are such jobs. */
#ifndef GW_PIPELINE_RUN_H
#define GW_PIPELINE_RUN_H

#include "pipeline/job.h"
#include "pipeline/old_bookmark.h"
#include "pipeline/source_type.h"

/* Set the first five and the reader's `start_at`, and leave the rest zero. */
typedef struct {
    gw_type *type;
    /* Any failure of these ends the run. `take` gets the builder's context, and `flush` this one.
     */
    gw_status (*take)(const gw_message *message, void *ctx, gw_error *err);
    gw_status (*flush)(void *ctx, gw_error *err); /* May be NULL. */
    void *flush_ctx;
    bool fresh;

    gw_type_reader reader;
    char name[200];
    gw_bookmark bookmark;
    gw_pipeline *job;
    uint64_t already_stored; /* The events that the type had. */
    gw_error failure;
} gw_run;

/* Names it after `kind`. Unless `name` is NULL, it will save its place. `beside` may be NULL. */
gw_status gw_run_claim(gw_run *run, const char *kind, gw_type *beside, const char *name,
                       gw_error *err);

/* Fails if the run would write to `into` what it reads from `read`, which may be NULL. */
gw_status gw_run_check_into(gw_type *read, gw_type *into, gw_error *err);

/* For the builder, before and after it adds the stages. The first gives NULL after an error. `into`
 * has no name if there is no such type. */
gw_source *gw_run_add_source(gw_run *run, gw_config config);
void gw_run_add_sinks(gw_run *run, gw_config config, const gw_type_options *into);

gw_status gw_run_start(gw_run *run, gw_pipeline_builder *build, void *ctx, gw_error *err);

/* As gw_fence_run_poll. */
gw_status gw_run_poll(gw_run *run, int wait_ms, bool *caught_up, gw_error *err);

/* Flushes and saves. */
gw_status gw_run_stop(gw_run *run, gw_error *err);
void gw_run_free(gw_run *run);

#endif
