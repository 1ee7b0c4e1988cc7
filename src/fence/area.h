/* A geometry as a tree of edges, which tests points and steps with no allocation and without GEOS.
 * It agrees with geo/shape.h: edges are straight in x and y and belong to the area, a polygon that
 * crosses itself holds what an odd number of its edges enclose, and a collection is a union. */
#ifndef GW_FENCE_AREA_H
#define GW_FENCE_AREA_H

#include "base/pool.h"
#include "geo/surface.h"

typedef struct gw_area gw_area;

/* Makes `*area` (NULL at first) that of a checked geometry that is not empty,
 * and reuses its memory if it can. False if memory has run out. */
bool gw_area_trace(gw_pool *pool, gw_area **area, const gw_geometry *geometry);
void gw_area_free(gw_pool *pool, gw_area *area);

size_t gw_area_size(const gw_area *area);
const gw_box *gw_area_bounds(const gw_area *area);
bool gw_area_has_polygon(const gw_area *area);
bool gw_area_has_line(const gw_area *area);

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

typedef void (*gw_crossing_fn)(double fraction, bool to_left, void *ctx);

/* Each place where the step passes from one side of a line to the other, in no order. A point on
 * the line always counts to the same side, so that no crossing is counted twice. */
void gw_area_each_crossing(const gw_area *area, const gw_edge *step, gw_crossing_fn visit,
                           void *ctx);

#endif
