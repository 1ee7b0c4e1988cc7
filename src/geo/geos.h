/* What a shape asks of GEOS. GEOS sees only flat, two-dimensional geometry without empty members,
 * built here from checked input: it crashes on much else. */
#ifndef GW_GEO_GEOS_H
#define GW_GEO_GEOS_H

#include "geo/shape.h"

typedef struct gw_geos gw_geos;

gw_status gw_geos_prepare(const gw_geometry *geometry, gw_geos **geos, gw_error *err);
void gw_geos_free(gw_geos *geos);

/* Whether `geometry RELATION prepared` holds. Neither is empty, and it is not GW_DISJOINT. */
gw_status gw_geos_test(gw_geos *geos, gw_relation relation, const gw_geometry *geometry,
                       bool *holds, gw_error *err);

/* The DE-9IM matrix of (geometry, prepared). */
gw_status gw_geos_relate(gw_geos *geos, const gw_geometry *geometry, char matrix[9], gw_error *err);

#endif
