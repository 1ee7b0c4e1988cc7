/* The source that reads a type, for a stage that needs its records in one order. */
#ifndef GW_PIPELINE_SOURCE_TYPE_H
#define GW_PIPELINE_SOURCE_TYPE_H

#include "pipeline/reading.h"

#include <geowake/cursor.h>

typedef struct {
    gw_stage *stage;
    gw_cursor_order order; /* It may be filled in until the stage is open. */
    /* Takes what no message stands for: the type beside, losses and sweeps. If `takes_all`, it also
     * takes the rest but for erasures, and so spares the making of messages. */
    gw_cursor_fn take;
    bool takes_all;
    /* For an order with a `merged` type: takes its messages, which pass no earlier stage. */
    gw_status (*push_merged)(gw_stage *, const gw_message *, gw_error *);
    gw_cursor_track_fn take_track; /* May be set between polls. */
    /* May be NULL. If it is false of the type, the source reads as if it had no ordering. */
    bool (*suits)(const gw_stage *, const gw_schema *);

    /* Set by the source. */
    const gw_cursor_progress *progress;
    gw_cursor_progress before; /* As the last poll began. */
    bool has_polled;
} gw_ordering;

gw_source *gw_type_source_new(gw_config config, const char *type, gw_reading reading);

/* `ordering` must last as long as the source. */
void gw_type_source_order(gw_source *source, gw_ordering *ordering);

/* For a job that is built in C. */
typedef struct {
    gw_cursor_start_at start_at;
    bool is_held; /* It reads nothing for now. */
    bool has_started, has_resumed;
    gw_cursor_progress progress; /* A copy, which outlasts the source. */
} gw_type_reader;

/* It passes over records that cannot be decoded. */
void gw_type_source_lend(gw_source *source, gw_type_reader *reader);

#endif
