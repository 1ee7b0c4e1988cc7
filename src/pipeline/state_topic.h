/* A group's saved states, in a compacted topic. Each is written under keys of its own, and counts
 * once the note that names it is committed with an offset. So position and state change as one,
 * and a member that the group has dropped can replace neither. */
#ifndef GW_PIPELINE_STATE_TOPIC_H
#define GW_PIPELINE_STATE_TOPIC_H

#include "log/cluster.h"
#include "pipeline/engine.h"

typedef struct {
    gw_log *cluster;
    char name[GW_STATE_NAME_SIZE + 20];
    gw_producer *producer;
    size_t piece_size;
    int64_t end; /* Where the states since the last flush begin, or -1. */
} gw_state_topic;

/* Creates it if need be. */
gw_status gw_state_topic_open(gw_state_topic *states, gw_log *cluster,
                              const gw_group_options *group, const char *longest_label,
                              gw_error *err);
void gw_state_topic_close(gw_state_topic *states);

/* Queues the state, and replaces the note with one that names it, unless it does so already. */
gw_status gw_state_topic_write(gw_state_topic *states, gw_bytes state, const char *label,
                               char note[GW_GROUP_NOTE_SIZE], gw_error *err);
gw_status gw_state_topic_flush(gw_state_topic *states, gw_error *err);

/* Both do nothing for a note that names no state. */
gw_status gw_state_topic_read(gw_state_topic *states, const char *note, gw_buffer *state,
                              gw_error *err);
gw_status gw_state_topic_forget(gw_state_topic *states, const char *note, gw_error *err);

#endif
