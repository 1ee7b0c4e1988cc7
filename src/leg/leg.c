#include "leg/leg.h"

#include "geo/transform.h"

gw_status gw_fix_point(const gw_value *geometry, const gw_crs *from, const gw_crs *to,
                       gw_point *point, gw_error *err)
{
    const gw_status status =
        geometry->kind == GW_GEOMETRY && gw_geometry_centre(&geometry->geometry, from, point)
            ? gw_transform_point(from, to, point, err)
            : GW_ERR_INVALID;
    if (status != GW_OK) point->x = NAN;
    return status == GW_ERR_INVALID ? GW_OK : status;
}

gw_point gw_point_between(const gw_crs *crs, gw_point from, gw_point to, double fraction)
{
    if (fraction == 1) return to;
    const double x = from.x + gw_step_east(crs, from.x, to.x) * fraction;
    return (gw_point){crs->geographic && fabs(x) > 180 ? x - copysign(360, x) : x,
                      from.y + (to.y - from.y) * fraction};
}

gw_point gw_position_at(const gw_crs *crs, const gw_fix *from, const gw_fix *to, int64_t time_ms)
{
    if (time_ms == to->time_ms) return to->point;
    return gw_point_between(crs, from->point, to->point,
                            (double)(time_ms - from->time_ms) /
                                (double)(to->time_ms - from->time_ms));
}

gw_way gw_way_between(const gw_crs *crs, gw_point from, gw_point to)
{
    if (!crs->geographic || fabs(to.x - from.x) <= 180) return (gw_way){{{from, to}}, 1, 1};
    const double rim = copysign(180, from.x), length = to.x + 2 * rim - from.x;
    const double split = length != 0 ? (rim - from.x) / length : 0;
    const double y = split == 1 ? to.y : from.y + (to.y - from.y) * split;
    return (gw_way){{{from, {rim, y}}, {{-rim, y}, to}}, 2, split};
}
