/* A geometry as a tree of edges, which tests points and steps with no allocation and without GEOS.
 * It agrees with geo/shape.h: edges are straight in x and y and belong to the area, a polygon that
 * crosses itself holds what an odd number of its edges enclose, and a collection is a union. */
#ifndef GW_FENCE_AREA_H
#define GW_FENCE_AREA_H

#include "base/pool.h"
#include "geo/geometry.h"
#include "geo/surface.h"

/* A few edges in a row, of one path. A lone point is an edge with equal ends. */
typedef struct {
    uint32_t first, edges; /* `first` is an index into the points. */
    uint32_t polygon;      /* Counts from 1; 0 for a point or a line. */
} gw_chain;

/* One allocation. A binary tree halves the chains at each level, with its boxes depth first. */
typedef struct {
    size_t capacity;
    gw_point *points;
    gw_chain *chains;
    uint32_t chain_count;
    bool has_polygon, has_line;
    gw_box boxes[]; /* The first covers all. */
} gw_area;

/* Makes `*area` (NULL at first) that of a checked geometry that is not empty,
 * and reuses its memory if it can. False if memory has run out. */
bool gw_area_trace(gw_pool *pool, gw_area **area, const gw_geometry *geometry);
void gw_area_free(gw_pool *pool, gw_area *area);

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

/* All that lies within `metres` of an area. */
typedef struct {
    const gw_area *area;
    const gw_surface *surface;
    double metres;
} gw_zone;

bool gw_zone_holds(const gw_zone *zone, gw_point point);
bool gw_zone_meets(const gw_zone *zone, const gw_area *other);

/* Fractions of a step. It is empty while `first` > `last`. */
typedef struct {
    double first, last;
} gw_passage;

/* Where a step that begins and ends outside the zone first and last touches it. */
gw_passage gw_zone_passage(const gw_zone *zone, const gw_edge *step);

/* Appends to `spans` a gw_passage for each part of the step that lies in the zone, in order. A
 * touch is a part of no length. `cuts` is room to work in. */
void gw_zone_spans(const gw_zone *zone, const gw_edge *step, gw_buffer *cuts, gw_buffer *spans);

typedef void (*gw_crossing_fn)(double fraction, bool to_left, void *ctx);

/* Each place where the step passes from one side of a line to the other, in no order. A point on
 * the line always counts to the same side, so that no crossing is counted twice. */
void gw_area_each_crossing(const gw_area *area, const gw_edge *step, gw_crossing_fn visit,
                           void *ctx);

#endif
