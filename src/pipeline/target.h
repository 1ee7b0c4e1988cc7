/* What the sinks that write to a type share. */
#ifndef GW_PIPELINE_TARGET_H
#define GW_PIPELINE_TARGET_H

#include "pipeline/stage.h"

#include <geowake/writer.h>

#define GW_TARGET_FIELDS "spec time crs expire retention partitions"

typedef struct {
    gw_sink sink;
    gw_type_options options; /* With a spec, the type is created if need be. */
    gw_type *type;
    gw_writer *writer;
    const char *named; /* The label that the definition gives each feature, or NULL. */
    const char *label; /* The output's, when the writer was last given one. */
    gw_arena *arena;   /* For one message. */
} gw_target;

/* `name` is the field of `sink` that names the type. */
gw_type_options gw_target_read(gw_config sink, const char *name);

/* These three are a sink's callbacks. */
gw_status gw_target_open(gw_sink *sink, gw_store *store, gw_error *err);
gw_status gw_target_flush(gw_sink *sink, gw_error *err);
void gw_target_close(gw_sink *sink);

/* `label` is from gw_pipeline_output_label. With NULL, and none `named`, the feature keeps its own.
 */
gw_status gw_target_put(gw_target *target, const char *id, const gw_value *values, size_t count,
                        const char *label, gw_error *err);
gw_status gw_target_delete(gw_target *target, const char *id, const char *label, gw_error *err);

/* Deletes the features that a clear has removed from the type `source`, or says why they stay. */
gw_status gw_target_follow_clear(gw_target *target, const char *source, const gw_message *clear,
                                 gw_error *err);

/* The id with a NUL after it, in the arena. */
gw_status gw_target_id(gw_target *target, gw_text id, const char **string, gw_error *err);

#endif
