/* Which tracks of one name are one feature. Nothing is in two places at once, so those whose times
 * overlap are not. */
#ifndef GW_FORMAT_TRACK_NAMES_H
#define GW_FORMAT_TRACK_NAMES_H

#include "base/text_set.h"

/* Zero for a track with no times. */
typedef struct {
    int64_t first_ms, last_ms;
    bool has_times;
    uint32_t copy;    /* 1 for the feature that has the name itself. 0 until it is known. */
    uint32_t earlier; /* The last span before it with its name, or GW_NO_NUMBER. */
} gw_track_span;

/* Zero is empty. */
typedef struct {
    gw_text_set names;
    uint32_t *latest; /* The last span of each name. */
    gw_track_span *spans;
    size_t latest_capacity, span_count, span_capacity;
} gw_track_names;

/* Leaves it empty. */
void gw_track_names_free(gw_track_names *tracks);

/* The copy of the name that has no track at the times of `span`. */
uint32_t gw_track_names_choose(const gw_track_names *tracks, gw_text name,
                               const gw_track_span *span);

gw_status gw_track_names_add(gw_track_names *tracks, gw_text name, gw_track_span span,
                             gw_error *err);

#endif
