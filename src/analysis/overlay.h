/* A view's features with more columns: where each was between its fixes, and which zones hold it.
 */
#ifndef GW_ANALYSIS_OVERLAY_H
#define GW_ANALYSIS_OVERLAY_H

#include "analysis/past.h"
#include "view/selection.h"

/* Zero is closed. */
typedef struct {
    gw_scope scope; /* What to query. */
    gw_schema *schema;
    gw_left_out left_out;
} gw_overlay;

typedef struct {
    gw_view *view;
    gw_query chosen; /* Other features are left out. */
    const gw_past_run
        *positions;    /* All but the callback. NULL: features stay at their last fixes. */
    gw_locator *zones; /* May be NULL. */
} gw_overlay_options;

/* Close it after a failure too. */
gw_status gw_overlay_open(gw_overlay *overlay, const gw_overlay_options *options, gw_error *err);
void gw_overlay_close(gw_overlay *overlay);

#endif
