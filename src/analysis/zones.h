/* The zones that a question names. */
#ifndef GW_ANALYSIS_ZONES_H
#define GW_ANALYSIS_ZONES_H

#include "fence/locator.h"

#include <geowake/query.h>

/* `crs` is that of the points. The store's notice function hears of zones that cannot be used. */
gw_status gw_zones_open(gw_type *zones, const gw_crs *crs, gw_locator **locator, gw_error *err);

/* Includes what they rest on. With `basis` NULL, the store's notice function hears of it. */
void gw_zones_rest_on(gw_type *zones, const gw_locator *locator, gw_basis *basis);

#endif
