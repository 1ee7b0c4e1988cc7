/* Geometry as WKB, without GEOS. Every function but gw_geometry_check expects checked input. */
#ifndef GW_GEO_GEOMETRY_H
#define GW_GEO_GEOMETRY_H

#include "base/buffer.h"

#include <geowake/geometry.h>

#include <math.h>

enum { GW_GEOMETRY_MAX_DEPTH = 32 };

/* No coordinate on a plane is farther from 0, so that products of them never overflow. */
#define GW_PLANE_LIMIT 1e15

/* Accepts ISO or extended WKB of either byte order, whole and with nothing after it, whose
 * coordinates are finite and in range for `crs` (any range if NULL), whose lines have two points
 * and whose rings are closed. Empty and self-intersecting geometries pass. */
gw_status gw_geometry_check(const gw_geometry *geometry, const gw_crs *crs, gw_error *err);

/* Edges finite, in range and in order for `crs`. */
gw_status gw_box_check(const gw_box *box, const gw_crs *crs, gw_error *err);

/* The planar bounds, with west <= east. False for an empty geometry. */
bool gw_geometry_bounds(const gw_geometry *geometry, gw_box *bounds);

/* Bounds that go the shorter way round the world. Start with GW_NO_EXTENT. */
typedef struct {
    gw_box box;
    double west, east; /* With longitudes from 0 to 360. */
} gw_extent;

#define GW_NO_BOUNDS ((gw_box){INFINITY, INFINITY, -INFINITY, -INFINITY})
#define GW_NO_EXTENT ((gw_extent){GW_NO_BOUNDS, INFINITY, -INFINITY})

void gw_extent_add(gw_extent *extent, const gw_geometry *geometry);

/* False if it is empty. Across the antimeridian, the box's east is past 180. */
bool gw_extent_box(const gw_extent *extent, const gw_crs *crs, gw_box *box);

/* The box of one geometry's extent. */
bool gw_geometry_extent(const gw_geometry *geometry, const gw_crs *crs, gw_box *box);

/* Where a geometry counts as lying: at the centre of its extent. False if it is empty. */
bool gw_geometry_centre(const gw_geometry *geometry, const gw_crs *crs, gw_point *centre);

/* Makes boxes with west <= east of one that may cross the antimeridian. Returns how many. */
size_t gw_box_split(const gw_box *box, gw_box halves[2]);

/* Every coordinate that is in range for `crs`. */
gw_box gw_crs_extent(const gw_crs *crs);

/* The rest take boxes with west <= east. */
static inline gw_box gw_box_of_point(gw_point point)
{
    return (gw_box){point.x, point.y, point.x, point.y};
}

static inline gw_point gw_box_centre(const gw_box *box)
{
    return (gw_point){(box->west + box->east) / 2, (box->south + box->north) / 2};
}

static inline bool gw_box_meets(const gw_box *a, const gw_box *b)
{
    return a->west <= b->east && b->west <= a->east && a->south <= b->north && b->south <= a->north;
}

static inline bool gw_box_covers(const gw_box *outer, const gw_box *inner)
{
    return outer->west <= inner->west && inner->east <= outer->east &&
           outer->south <= inner->south && inner->north <= outer->north;
}

static inline void gw_box_include(gw_box *box, const gw_box *other)
{
    if (other->west < box->west) box->west = other->west;
    if (other->south < box->south) box->south = other->south;
    if (other->east > box->east) box->east = other->east;
    if (other->north > box->north) box->north = other->north;
}

/* Straight in x and y. A point has equal ends. */
typedef struct {
    gw_point from, to;
} gw_edge;

gw_box gw_edge_box(const gw_edge *edge);

/* As a spec writes it: `Point`, `MultiPolygon`, `Geometry`. */
const char *gw_geometry_type_name(gw_geometry_type type);

/* `POINT (180 90)`, with numbers that read back the same. */
void gw_buffer_add_wkt(gw_buffer *buffer, const gw_geometry *geometry);

#endif
