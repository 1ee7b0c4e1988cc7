/* The inside of a window stage. */
#ifndef GW_PIPELINE_WINDOW_STAGE_H
#define GW_PIPELINE_WINDOW_STAGE_H

#include "fence/locator.h"
#include "pipeline/source_type.h"
#include "pipeline/window/columns.h"
#include "pipeline/window/state.h"

typedef struct {
    gw_stage stage;
    gw_window_plan plan;
    gw_window_clock clock;
    gw_window_columns columns;
    gw_ordering ordering; /* For what a type holds at the first start. */
    /* One for each partition, or only the first if keys span partitions. NULL until needed. */
    gw_window_state *states[GW_MAX_PARTITIONS];
    gw_type *fences;
    gw_locator *locator;
    bool has_warned_of_future;
    gw_odometer *odometer; /* For a distance. It has no CRS before the first fix. */
    gw_window_tally tally;
    int64_t tallied_ms; /* When that was last logged. */

    /* For the record being added. */
    gw_arena *arena;
    gw_value *inputs;       /* One for each aggregate. */
    gw_window_lane **lanes; /* One for each of its groups. */
    size_t lane_capacity;
    gw_buffer key, record, call, answers;

    /* For the result being emitted. */
    gw_arena *result_arena;
    gw_json_values reader;
    gw_buffer id;
    const gw_window_state *closing;
    int closing_partition;
} gw_window_stage;

/* Adds a record to those of its windows that are open. GW_ERR_INVALID leaves them as they were. */
gw_status gw_window_add(gw_window_stage *window, gw_window_state *state, const gw_message *message,
                        int64_t time_ms, gw_error *err);

/* Readies the odometer, if there is one, for positions in that CRS. */
gw_status gw_window_measure_in(gw_window_stage *window, const gw_crs *crs, gw_error *err);

/* A gw_window_result_fn whose context is the stage. */
gw_status gw_window_emit(gw_bucket span, const gw_window_group *group, void *ctx, gw_error *err);

#endif
