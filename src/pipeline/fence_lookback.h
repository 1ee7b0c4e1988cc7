/* Finds how far before its span a fence run must read each feature, to give the events of a run
 * from the beginning. It tries the span with ever longer looks back, each for only those features
 * that the one before has left in doubt. */
#ifndef GW_PIPELINE_FENCE_LOOKBACK_H
#define GW_PIPELINE_FENCE_LOOKBACK_H

#include "fence/engine.h"
#include "pipeline/source_type.h"

/* What the run's order borrows. Zero is empty. */
typedef struct {
    gw_cursor *first;
    gw_text_set early; /* Those that need more than the first look. */
    gw_text *ids;
    int64_t *from_ms;
} gw_lookback;

/* `trial` leads to a stage whose `engine` is new, and whose events go nowhere. `order` is the
 * run's, which goes by time and ends; it is left alone if looking back would save nothing. */
gw_status gw_lookback_find(gw_lookback *lookback, gw_type *type, gw_ordering *trial,
                           gw_fence_engine *engine, gw_cursor_order *order, gw_error *err);

void gw_lookback_free(gw_lookback *lookback);

#endif
