/* A view holds only each feature's current version. When that is erased, the history has the one
 * that shows in its place. */
#ifndef GW_STORE_UNCOVERED_H
#define GW_STORE_UNCOVERED_H

#include "base/text_set.h"
#include "history/snapshot.h"

#include <geowake/view.h>

/* Zero is empty. */
typedef struct {
    gw_text_set ids;
    int64_t *before_ms; /* By id: what may show again is older than this. */
    size_t capacity;
} gw_uncovered;

void gw_uncovered_free(gw_uncovered *uncovered);

gw_status gw_view_note_erasure(gw_view *view, const gw_erasure *erasure, gw_error *err);

/* Gives the features noted so far the versions that they have at `moment`, or if that is NULL at
 * present. The rest is as for gw_view_adopt. After a failure they stay noted. */
gw_status gw_view_uncover(gw_view *view, const gw_moment *moment, const gw_positions *until,
                          bool heard, gw_error *err);

#endif
