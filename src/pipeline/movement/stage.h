/* The stages trips, stops, distance, visits and encounters. */
#ifndef GW_PIPELINE_MOVEMENT_STAGE_H
#define GW_PIPELINE_MOVEMENT_STAGE_H

#include "movement/movement.h"
#include "pipeline/stage.h"

#include <geowake/movement.h>

/* As the command, and the stage, is called. */
const char *gw_movement_stage_name(gw_question_kind kind);

/* The field's own name says which. */
gw_stage *gw_movement_stage_read(gw_config config);

/* After a type source. It borrows its arguments. `lateness_ms` may be NULL. */
gw_stage *gw_movement_stage_new(gw_config config, const gw_question *question,
                                const int64_t *lateness_ms, gw_movement_counts *counts);

/* NULL, or why the question cannot be followed. */
const char *gw_movement_stage_fault(const gw_question *question);

/* Gives a row the id that it has in the pipeline's output. `fields` has room for all its values. */
gw_message gw_movement_message(const gw_pipeline *pipeline, const gw_feature *row,
                               gw_member *fields, char id[static GW_ROW_ID_SIZE]);

bool gw_is_movement_stage(gw_text kind);

/* Appends saved state without what is erased. False if it is damaged. */
bool gw_movement_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out);

#endif
