/* Feeds a movement engine from histories. It reads a bounded part of the time on every core, brings
 * each feature's fixes together, and hands the features to the cores. */
#ifndef GW_ANALYSIS_FIXES_H
#define GW_ANALYSIS_FIXES_H

#include "movement/movement.h"

/* What is read. The span, limit and basis of the query do not count. */
typedef struct {
    gw_type *type; /* NULL for the other type of encounters, if there is none. */
    gw_history_query query;
    int roles; /* Of its features. */
} gw_fix_source;

enum { GW_FIX_SOURCES = 2 };

typedef struct {
    const gw_fix_source *sources;
    gw_movement *engine;
    int64_t from_ms, to_ms;
    const gw_handles *wanted; /* NULL: all, and those that are new are added. */
    gw_handles *seen;         /* If set, it gets the features that have fixes, and no fix is put. */
    gw_basis *basis;          /* May be NULL. */
    /* May be NULL. After each part, with the share of the span that is done. */
    gw_status (*end_part)(double done, bool *goes_on, void *ctx, gw_error *err);
    void *ctx;
} gw_fix_reading;

/* Opaque: room that is used again from part to part. */
typedef struct gw_fix_reader gw_fix_reader;

/* NULL if memory has run out. */
gw_fix_reader *gw_fix_reader_new(void);
void gw_fix_reader_free(gw_fix_reader *reader);

/* Leaves out the fixes that are no later than their feature's newest. Those features that are
 * silent by the end of a part count as such, and those that are not wanted rest. */
gw_status gw_fixes_read(gw_fix_reader *reader, const gw_fix_reading *reading, gw_error *err);

#endif
