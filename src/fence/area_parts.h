/* The inside of an area, shared by area.c and zone.c. */
#ifndef GW_FENCE_AREA_PARTS_H
#define GW_FENCE_AREA_PARTS_H

#include "fence/area.h"
#include "geo/geometry.h"

/* A few edges in a row, of one path. A lone point is an edge with equal ends. */
typedef struct {
    uint32_t first, edges; /* `first` is an index into the points. */
    uint32_t polygon;      /* Counts from 1; 0 for a point or a line. */
} gw_chain;

/* One allocation. A binary tree halves the chains at each level, with its boxes depth first. */
struct gw_area {
    size_t capacity;
    gw_point *points;
    gw_chain *chains;
    uint32_t chain_count;
    bool has_polygon, has_line;
    gw_box boxes[];
};

/* Return true to stop. */
typedef bool (*gw_chain_fn)(const gw_point *points, const gw_chain *chain, void *ctx);

/* Visits the chains whose boxes meet `box`, in order. True if it was stopped. */
bool gw_area_search(const gw_area *area, const gw_box *box, gw_chain_fn visit, void *ctx);

bool gw_area_holds(const gw_area *area, gw_point point);

/* Positive if `point` is to the left of the line from `a` to `b`; zero if it is on it. */
static inline double gw_side(gw_point a, gw_point b, gw_point point)
{
    return (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x);
}

#endif
