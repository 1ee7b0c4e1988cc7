#include "format/track_names.h"

#include <stdlib.h>

enum { SPANS_COMPARED = 4096 };

void gw_track_names_free(gw_track_names *tracks)
{
    gw_text_set_free(&tracks->names);
    free(tracks->latest);
    free(tracks->spans);
    *tracks = (gw_track_names){0};
}

/* One track may begin with the fix that ends another. */
static bool overlaps(const gw_track_span *a, const gw_track_span *b)
{
    return a->first_ms == b->first_ms || (a->first_ms < b->last_ms && b->first_ms < a->last_ms);
}

uint32_t gw_track_names_choose(const gw_track_names *tracks, gw_text name,
                               const gw_track_span *span)
{
    const uint32_t number = gw_text_set_find(&tracks->names, name);
    uint32_t copy = 1, at = number == GW_NO_NUMBER ? number : tracks->latest[number];
    for (int i = 0; i < SPANS_COMPARED && at != GW_NO_NUMBER; i++) {
        const gw_track_span *other = &tracks->spans[at];
        if (other->copy >= copy && overlaps(span, other)) copy = other->copy + 1;
        at = other->earlier;
    }
    return copy;
}

gw_status gw_track_names_add(gw_track_names *tracks, gw_text name, gw_track_span span,
                             gw_error *err)
{
    const size_t known = tracks->names.count;
    if (!GW_RESERVE(tracks->latest, tracks->latest_capacity, known + 1) ||
        !GW_RESERVE(tracks->spans, tracks->span_capacity, tracks->span_count + 1))
        return gw_fail_memory(err);
    const uint32_t number = gw_text_set_add(&tracks->names, name);
    if (number == GW_NO_NUMBER) return gw_fail_memory(err);
    span.earlier = number < known ? tracks->latest[number] : GW_NO_NUMBER;
    tracks->latest[number] = (uint32_t)tracks->span_count;
    tracks->spans[tracks->span_count++] = span;
    return GW_OK;
}
