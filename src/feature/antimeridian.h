/* Longitudes that run from 0 to 360. */
#ifndef GW_FEATURE_ANTIMERIDIAN_H
#define GW_FEATURE_ANTIMERIDIAN_H

#include "geo/geometry.h"

/* What AIS sends for a position that it does not have. */
enum { GW_NO_LONGITUDE = 181, GW_NO_LATITUDE = 91 };

/* Published outlines overshoot 180 by a rounding error, which does not count. */
static inline bool gw_is_past_180(double longitude)
{
    return longitude > 180 + 1e-9;
}

/* True if it does, and goes no further than 360. */
static inline bool gw_reaches_past_180(const gw_geometry *geometry)
{
    gw_box box = {.east = geometry->point.x};
    if (geometry->wkb.data && !gw_geometry_bounds(geometry, &box)) return false;
    return gw_is_past_180(box.east) && box.east <= 360;
}

/* True if an edge spans more than half the world, as one that was meant to cross 180 does. One
 * from the map's very edge is meant. */
bool gw_goes_long_way(const gw_geometry *geometry);

#define GW_LONG_WAY_NOTICE                                                                         \
    "has an edge of more than 180 degrees of longitude, which goes the long way round the world. " \
    "If it should cross longitude 180, cut it in two there, as ogr2ogr -wrapdateline does."

/* Brings the longitudes into -180 to 180. A line that then leaps from one edge of the map to the
 * other is cut there. A polygon that would is refused. The result borrows from `arena`. */
gw_status gw_wrap_longitudes(gw_geometry *geometry, gw_arena *arena, gw_error *err);

#endif
