/* Reprojection, from any thread: each keeps the PROJ transforms that it used last. Between equal
 * systems nothing changes and PROJ is not called. `local` converts to no other. */
#ifndef GW_GEO_TRANSFORM_H
#define GW_GEO_TRANSFORM_H

#include "base/buffer.h"

#include <geowake/geometry.h>

static inline bool gw_crs_equals(const gw_crs *a, const gw_crs *b)
{
    return strcmp(a->name, b->name) == 0;
}

/* Fails if there is no way between the two, so that a caller can say so before it has a point. */
gw_status gw_transform_check(const gw_crs *from, const gw_crs *to, gw_error *err);

/* Fails with GW_ERR_INVALID for a point that has no place in `to`. */
gw_status gw_transform_point(const gw_crs *from, const gw_crs *to, gw_point *point, gw_error *err);

/* Moves each vertex, and keeps Z and M. `moved` borrows from `arena`, and may be `geometry`. */
gw_status gw_transform_geometry(const gw_crs *from, const gw_crs *to, const gw_geometry *geometry,
                                gw_arena *arena, gw_geometry *moved, gw_error *err);

/* Exchanges x and y. The geometry then borrows from `arena`. */
gw_status gw_geometry_swap_axes(gw_geometry *geometry, gw_arena *arena, gw_error *err);

/* Turns rings round, so that in x and y shells run counterclockwise and holes clockwise; or the
 * opposite if `is_mirrored`. If any is turned, the geometry then borrows from `arena`. */
gw_status gw_geometry_wind(gw_geometry *geometry, bool is_mirrored, gw_arena *arena, gw_error *err);

/* Whether what is counterclockwise on the ground is clockwise in x and y, as with Krovak's. */
gw_status gw_crs_is_mirrored(const gw_crs *crs, bool *is_mirrored, gw_error *err);

/* Whether the official order of its axes is latitude or northing first. */
gw_status gw_crs_is_north_first(const gw_crs *crs, bool *is_north_first, gw_error *err);

/* Appends its definition in PROJJSON, or `null` for `local`. */
gw_status gw_buffer_add_projjson(gw_buffer *json, const gw_crs *crs, gw_error *err);

/* A finite box in `to` that covers all of `box`, with room to spare. Both have west <= east. */
gw_status gw_transform_box(const gw_crs *from, const gw_crs *to, const gw_box *box, gw_box *cover,
                           gw_error *err);

#endif
