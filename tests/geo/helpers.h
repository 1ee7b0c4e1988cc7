#ifndef TESTS_GEO_HELPERS_H
#define TESTS_GEO_HELPERS_H

#include "support/support.h"

#include <geowake/geometry.h>

/* What these return lasts until the test ends. */
gw_arena *test_arena(void);
const gw_crs *crs_named(const char *name);
gw_geometry from_wkt(const char *wkt);
const char *to_wkt(const gw_geometry *geometry);

#endif
