/* The readers of the engine's own sources, stages and sinks. */
#ifndef GW_PIPELINE_KINDS_H
#define GW_PIPELINE_KINDS_H

#include "pipeline/stage.h"

/* These take the whole object. */
typedef gw_source *gw_source_reader(gw_config config);
typedef gw_sink *gw_sink_reader(gw_config config);

/* This takes the value of the object's one field. */
typedef gw_stage *gw_stage_reader(gw_config config);

gw_source_reader gw_file_source_read, gw_type_source_read, gw_topic_source_read,
    gw_monitor_source_read;
gw_stage_reader gw_filter_stage_read, gw_map_stage_read, gw_script_stage_read, gw_fence_stage_read;
gw_sink_reader gw_file_sink_read, gw_type_sink_read, gw_subjects_sink_read, gw_topic_sink_read,
    gw_webhook_sink_read;

/* Makes a filter stage pass on each record that does not match as a delete that `is_hidden`, and
 * keeps its fields. */
void gw_filter_stage_tell_hidden(gw_stage *stage);

/* Appends a webhook's saved queue without what is erased. False if it is damaged. */
bool gw_webhook_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out);

#endif
