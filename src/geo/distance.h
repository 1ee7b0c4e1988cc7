/* Metres between the nearest points of two geometries: along the ellipsoid in a geographic CRS,
 * otherwise on the plane. Edges are straight lines in x and y, as for a shape, so geometries that
 * intersect are 0 apart. An empty geometry is infinitely far from everything. */
#ifndef GW_GEO_DISTANCE_H
#define GW_GEO_DISTANCE_H

#include "geo/rtree.h"

/* Measures from one geometry. For one thread at a time. */
typedef struct gw_ruler gw_ruler;

/* Checks `origin` against `crs`, and keeps neither. What it measures to must be in `crs` too. */
gw_status gw_ruler_new(const gw_geometry *origin, const gw_crs *crs, gw_ruler **ruler,
                       gw_error *err);
void gw_ruler_free(gw_ruler *ruler);

gw_status gw_ruler_measure(gw_ruler *ruler, const gw_geometry *geometry, double *metres,
                           gw_error *err);

/* Whether the distance is at most `metres`. Quicker than measuring it. */
gw_status gw_ruler_within(gw_ruler *ruler, const gw_geometry *geometry, double metres, bool *within,
                          gw_error *err);

/* Finite boxes, each with west <= east, that cover everything within `metres` of the origin.
 * Returns how many: none for an empty origin, two over the antimeridian. */
size_t gw_ruler_boxes(const gw_ruler *ruler, double metres, gw_box boxes[2]);

/* No more than the distance to anything in `box` (west <= east). */
double gw_ruler_bound(const gw_box *box, const void *ruler);

/* The squares of such bounds, for a node's boxes. Many times quicker from a point. */
void gw_ruler_squared_bounds(const gw_ruler *ruler, const gw_rtree_boxes *boxes,
                             double *restrict bounds);

#endif
