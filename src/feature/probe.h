#ifndef GW_FEATURE_PROBE_H
#define GW_FEATURE_PROBE_H

#include "geo/geometry.h"
#include "geo/rtree.h"

/* Which features to collect: all, or the nearest, or else the union of the ids and the boxes. */
typedef struct {
    bool all;
    const gw_text *ids;
    size_t id_count;
    const gw_box *boxes; /* Each with west <= east. */
    size_t box_count;
    bool with_placeless; /* Beside the boxes: the features that have no bounds. */
    size_t nearest;      /* If not 0: this many, by `bounds`, which are in square metres. */
    gw_rtree_bounds_fn bounds;
    const void *bound_ctx;
    /* For a history: the boxes that hold whatever lies within that distance. */
    size_t (*boxes_within)(double metres, gw_box boxes[2], const void *bound_ctx);
    bool with_hidden; /* The stand-ins for hidden versions too, for copying a state. */
} gw_probe;

static inline bool gw_probe_meets(const gw_probe *probe, const gw_box *box)
{
    for (size_t i = 0; i < probe->box_count; i++)
        if (gw_box_meets(&probe->boxes[i], box)) return true;
    return false;
}

/* Whether it wants any features besides its ids. */
static inline bool gw_probe_goes_by_place(const gw_probe *probe)
{
    return probe->box_count > 0 || probe->with_placeless;
}

/* Whether it wants a feature for its `bounds`, which are NULL if it has none. */
static inline bool gw_probe_finds(const gw_probe *probe, const gw_box *bounds)
{
    return bounds ? gw_probe_meets(probe, bounds) : probe->with_placeless;
}

#endif
