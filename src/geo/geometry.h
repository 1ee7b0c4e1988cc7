/* Geometry as WKB, without GEOS. Every function but gw_geometry_check expects checked input. */
#ifndef GW_GEO_GEOMETRY_H
#define GW_GEO_GEOMETRY_H

#include "base/buffer.h"

#include <geowake/geometry.h>

enum { GW_GEOMETRY_MAX_DEPTH = 32 };

/* Accepts ISO or extended WKB of either byte order, whole and with nothing after it, whose
 * coordinates are finite and in range for `crs` (any range if NULL), whose lines have two points
 * and whose rings are closed. Empty and self-intersecting geometries pass. */
gw_status gw_geometry_check(const gw_geometry *geometry, const gw_crs *crs, gw_error *err);

/* Edges finite, in range and in order for `crs`. */
gw_status gw_box_check(const gw_box *box, const gw_crs *crs, gw_error *err);

/* The planar bounds, with west <= east. False for an empty geometry. */
bool gw_geometry_bounds(const gw_geometry *geometry, gw_box *bounds);

/* As a spec writes it: `Point`, `MultiPolygon`, `Geometry`. */
const char *gw_geometry_type_name(gw_geometry_type type);

/* `POINT (180 90)`, with numbers that read back the same. */
void gw_buffer_add_wkt(gw_buffer *buffer, const gw_geometry *geometry);

#endif
