/* Square cells, counted from the origin. */
#ifndef GW_AGGREGATE_GRID_H
#define GW_AGGREGATE_GRID_H

#include "base/error.h"

#include <geowake/geometry.h>

gw_status gw_grid_check(double side, gw_error *err);

/* What lies on the edge of the CRS, such as the pole, counts in the last cell within it. */
gw_point gw_grid_cell(gw_point position, double side, const gw_crs *crs);

/* The same along one axis, whose coordinates are `numbers` over `scale` and end at `limit`. False
 * if that cannot be done quickly, as for some on an edge. */
bool gw_grid_cells(const int64_t *numbers, size_t count, double scale, double side, double limit,
                   int64_t *cells);

typedef struct {
    uint8_t wkb[96];
} gw_outline_room;

/* A polygon in `room`, cut to the extent of the CRS. */
gw_geometry gw_grid_outline(gw_point cell, double side, const gw_crs *crs, gw_outline_room *room);

#endif
