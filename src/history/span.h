/* Every version in a span of time, from the slabs and the segments, in no order. */
#ifndef GW_HISTORY_SPAN_H
#define GW_HISTORY_SPAN_H

#include "history/scan.h"
#include "wire/tally.h"

typedef struct {
    int64_t from_ms, to_ms;  /* Of the records' time, both included. */
    const gw_probe *probe;   /* May let other changes through too. */
    bool with_removals;      /* Deletes, clears and holes as well as changes. */
    bool is_corrected;       /* Corrected versions are left out. */
    const int64_t *known_ms; /* If set, so is what has a later log time. */
    gw_lane_fn *visit;       /* If set, sees each block of changes first. */
    void *ctx;
} gw_span;

/* Within a transaction. It adds the holes that the segments tell of to `tally`, which comes from
 * gw_tombstones_tally, and sets `ends`. `sink` may have no function if there are no removals to
 * take. */
gw_status gw_span_scan(gw_db *db, gw_decoder *decoder, const gw_span *span, gw_tally *tally,
                       gw_positions *ends, gw_update_sink sink, gw_error *err);

#endif
