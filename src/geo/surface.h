/* Metres between points, edges and boxes, on an ellipsoid or a plane. */
#ifndef GW_GEO_SURFACE_H
#define GW_GEO_SURFACE_H

#include "geo/geometry.h"

#include <geodesic.h>

typedef struct {
    gw_crs crs;
    struct geod_geodesic ellipsoid;
    /* The ellipsoid's least and greatest radius of curvature. A distance on it lies between these
     * times the angle that the same coordinates span on a sphere. */
    double least_radius_m, greatest_radius_m;
} gw_surface;

typedef struct {
    __typeof__(geod_init) *init;
    __typeof__(geod_inverse) *inverse;
    __typeof__(geod_gendirect) *gendirect;
} gw_geodesic_functions;

/* These are PROJ's, and can be called once it has been loaded. */
extern gw_geodesic_functions gw_geodesic;
gw_status gw_proj_load(gw_error *err);

/* Fails only if PROJ cannot be loaded, and then leaves the surface without a CRS. */
gw_status gw_surface_init(gw_surface *surface, const gw_crs *crs, gw_error *err);

gw_point gw_edge_along(const gw_edge *edge, double fraction);

double gw_surface_between_points(const gw_surface *surface, gw_point a, gw_point b);
bool gw_surface_points_within(const gw_surface *surface, gw_point a, gw_point b, double metres);

/* The distance between edges that do not cross, or `least` if that is less. */
double gw_surface_between_edges(const gw_surface *surface, const gw_edge *a, const gw_edge *b,
                                double least);

/* No more than the distance from anything in one box to anything in the other. */
double gw_surface_bound(const gw_surface *surface, const gw_box *a, const gw_box *b);

/* As gw_ruler_boxes. */
size_t gw_surface_widen(const gw_surface *surface, const gw_box *box, double metres,
                        gw_box boxes[2]);

#endif
