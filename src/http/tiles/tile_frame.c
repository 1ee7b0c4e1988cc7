#include "http/tiles/tile_frame.h"

#include "geo/arithmetic.h"

static const double EQUATOR_M = 2 * M_PI * 6378137;
static const double LAST_LATITUDE = 89.9;

gw_tile_frame gw_tile_frame_of(int zoom, int64_t column, int64_t row, bool is_local)
{
    return (gw_tile_frame){ldexp(GW_TILE_EXTENT, zoom),
                           {(double)column * GW_TILE_EXTENT, (double)row * GW_TILE_EXTENT},
                           is_local};
}

gw_point gw_tile_project(const gw_tile_frame *frame, gw_point point)
{
    gw_point turns = {point.x / EQUATOR_M, point.y / EQUATOR_M};
    if (!frame->is_local) {
        const double latitude =
            fabs(point.y) < LAST_LATITUDE ? point.y : copysign(LAST_LATITUDE, point.y);
        const double sine = sin(latitude * GW_RADIANS_PER_DEGREE);
        turns = (gw_point){point.x / 360, log((1 + sine) / (1 - sine)) / (4 * M_PI)};
    }
    return (gw_point){(0.5 + turns.x) * frame->world - frame->corner.x,
                      (0.5 - turns.y) * frame->world - frame->corner.y};
}

static gw_point unproject(const gw_tile_frame *frame, gw_point units)
{
    const gw_point turns = {(units.x + frame->corner.x) / frame->world - 0.5,
                            0.5 - (units.y + frame->corner.y) / frame->world};
    if (frame->is_local) return (gw_point){turns.x * EQUATOR_M, turns.y * EQUATOR_M};
    return (gw_point){fmax(-180, fmin(180, turns.x * 360)),
                      atan(sinh(2 * M_PI * turns.y)) / GW_RADIANS_PER_DEGREE};
}

gw_box gw_tile_box(const gw_tile_frame *frame)
{
    const double low = -GW_TILE_MARGIN, high = GW_TILE_EXTENT + GW_TILE_MARGIN;
    const gw_point south_west = unproject(frame, (gw_point){low, high});
    const gw_point north_east = unproject(frame, (gw_point){high, low});
    return (gw_box){south_west.x, south_west.y, north_east.x, north_east.y};
}
