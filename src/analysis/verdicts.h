/* What the zones' filters make of past fixes. The fixes themselves are read from a few columns, so
 * this is a second reading, of whole versions. */
#ifndef GW_ANALYSIS_VERDICTS_H
#define GW_ANALYSIS_VERDICTS_H

#include "analysis/fixes.h"

/* Notes them for the fixes that those features have in the span, before these are put. */
gw_status gw_verdicts_read(gw_movement *engine, const gw_fix_source *source,
                           const gw_handles *features, int64_t from_ms, int64_t to_ms,
                           gw_error *err);

#endif
