/* A leg joins two fixes of a feature: at an even pace, straight in the CRS, the short way round. */
#ifndef GW_LEG_LEG_H
#define GW_LEG_LEG_H

#include "geo/geometry.h"

#include <geowake/value.h>

typedef struct {
    int64_t time_ms;
    gw_point point;
} gw_fix;

/* Where a version with this geometry counts as a fix, in the CRS `to`. Its x is NaN if there is no
 * geometry, or it has no place there. */
gw_status gw_fix_point(const gw_value *geometry, const gw_crs *from, const gw_crs *to,
                       gw_point *point, gw_error *err);

typedef struct {
    gw_fix from, to; /* The same for a feature's first fix, which counts as ending a silence. */
    double metres;
    int64_t known_ms; /* The time in the feed at which all this was certain. */
    uint32_t spikes;  /* That were dropped from between its ends. */
    bool is_silence, is_stopped;
} gw_leg;

static inline int64_t earlier_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t later_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t gw_leg_duration(const gw_leg *leg)
{
    return leg->to.time_ms - leg->from.time_ms;
}

/* How far x changes from `a` to `b`. */
static inline double gw_step_east(const gw_crs *crs, double a, double b)
{
    const double step = b - a;
    return !crs->geographic || fabs(step) <= 180 ? step : step - copysign(360, step);
}

gw_point gw_point_between(const gw_crs *crs, gw_point from, gw_point to, double fraction);

/* The time must lie between theirs, or on one. */
gw_point gw_position_at(const gw_crs *crs, const gw_fix *from, const gw_fix *to, int64_t time_ms);

/* The way from one point to another as edges: two if it crosses the antimeridian. */
typedef struct {
    gw_edge edges[2];
    size_t count;
    double split; /* The fraction of the whole at which the first ends. */
} gw_way;

gw_way gw_way_between(const gw_crs *crs, gw_point from, gw_point to);

/* From a fraction of one edge to one of the whole. */
static inline double gw_way_fraction(const gw_way *way, size_t edge, double fraction)
{
    return edge == 0       ? fraction * way->split
           : fraction == 1 ? 1
                           : way->split + fraction * (1 - way->split);
}

#endif
