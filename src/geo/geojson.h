/* GeoJSON geometry objects (RFC 7946). */
#ifndef GW_GEO_GEOJSON_H
#define GW_GEO_GEOJSON_H

#include "base/json.h"

#include <geowake/geometry.h>

/* Reads an object with `type` and `coordinates` or `geometries`; an error names the member at
 * fault. The result borrows from `arena`, and is checked but for the range of its coordinates.
 * A third number is Z and a fourth is M, kept if every position has one. */
gw_status gw_geometry_from_json(const gw_json *json, gw_arena *arena, gw_geometry *geometry,
                                gw_error *err);

/* Rings keep their direction. M is written only beside Z, as GeoJSON has no other place for it. */
void gw_json_add_geometry(gw_buffer *buffer, const gw_geometry *geometry);

/* The members of a Feature that follow its `type`, up to the brace that opens its properties. An id
 * with NULL data is left out, and `geometry` may be NULL. */
void gw_json_open_feature(gw_buffer *buffer, gw_text id, const gw_geometry *geometry);

#endif
