#ifndef GW_PIPELINE_WINDOW_H
#define GW_PIPELINE_WINDOW_H

#include "pipeline/stage.h"

gw_stage *gw_window_stage_read(gw_config config);

/* Appends a stage's saved state without what is erased. False if it is damaged. */
bool gw_window_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out);

#endif
