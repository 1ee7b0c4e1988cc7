#include "aggregate/grid.h"

#include "aggregate/reals.h"
#include "base/machine.h"
#include "geo/geometry.h"
#include "geo/wkb.h"

#include <math.h>

gw_status gw_grid_check(double side, gw_error *err)
{
    if (side >= 1e-7 && isfinite(side)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "expected a cell's side in the units of the coordinates, at least 1e-7, such as "
                   "0.01");
}

static double cell_of(double coordinate, double side, double limit)
{
    return coordinate >= limit ? ceil(limit / side) - 1 : floor(fmax(coordinate, -limit) / side);
}

gw_point gw_grid_cell(gw_point position, double side, const gw_crs *crs)
{
    const gw_box extent = gw_crs_extent(crs);
    return (gw_point){cell_of(position.x, side, extent.east),
                      cell_of(position.y, side, extent.north)};
}

GW_VECTORISED static bool find_cells(const int64_t *restrict numbers, size_t count, double scale,
                                     double side, double limit, int64_t *restrict cells)
{
    const gw_shifted shift = GW_SHIFT;
    uint64_t unfit = 0;
    for (size_t i = 0; i < count; i++) {
        const double coordinate = gw_real_of_small(numbers[i], &unfit) / scale;
        const double cell = coordinate / side, nearest = (cell + shift.real) - shift.real;
        cells[i] = (int64_t)((gw_shifted){cell + shift.real}.bits - shift.bits -
                             (uint64_t)(nearest > cell));
        unfit |= (uint64_t)(fabs(coordinate) >= limit) | (uint64_t)(fabs(cell) > 0x1p50);
    }
    return !unfit;
}

bool gw_grid_cells(const int64_t *numbers, size_t count, double scale, double side, double limit,
                   int64_t *cells)
{
    return find_cells(numbers, count, scale, side, limit, cells);
}

static double edge_of(double cell, double side, double limit)
{
    /* Dividing gives 0.3 for the third cell of 0.1, where multiplying would not. */
    const double per_unit = 1 / side;
    const double edge = per_unit == round(per_unit) ? cell / per_unit : cell * side;
    return fmax(-limit, fmin(limit, edge));
}

gw_geometry gw_grid_outline(gw_point cell, double side, const gw_crs *crs, gw_outline_room *room)
{
    const gw_box extent = gw_crs_extent(crs);
    const double west = edge_of(cell.x, side, extent.east),
                 east = edge_of(cell.x + 1, side, extent.east);
    const double south = edge_of(cell.y, side, extent.north),
                 north = edge_of(cell.y + 1, side, extent.north);
    const gw_point ring[] = {
        {west, south}, {east, south}, {east, north}, {west, north}, {west, south}};
    gw_buffer wkb = {room->wkb, .capacity = sizeof room->wkb}; /* It never has to grow. */
    gw_wkb_add_head(&wkb, GW_POLYGON, false, false);
    gw_wkb_add_count(&wkb, 1);
    gw_wkb_add_count(&wkb, GW_COUNT_OF(ring));
    for (size_t i = 0; i < GW_COUNT_OF(ring); i++)
        gw_wkb_add_point(&wkb, ring[i]);
    return (gw_geometry){.wkb = gw_buffer_bytes(&wkb)};
}
