/* Metres between points that follow each other, in a few nanoseconds. It agrees with
 * gw_surface_between_points to a part in ten million. Threads may share it. */
#ifndef GW_GEO_ODOMETER_H
#define GW_GEO_ODOMETER_H

#include "geo/surface.h"

enum { GW_BANDS_PER_DEGREE = 4, GW_BANDS = 180 * GW_BANDS_PER_DEGREE + 1 };

/* Metres in a degree, as polynomials in the fraction of a band of latitude. */
typedef struct {
    double east[3], north[3];
} gw_band;

typedef struct {
    gw_surface surface;
    double longest_unit_m; /* No unit of x or y is longer anywhere. */
    gw_band bands[GW_BANDS];
} gw_odometer;

gw_status gw_odometer_init(gw_odometer *odometer, const gw_crs *crs, gw_error *err);

/* The error of a flat map grows with the square of this. */
#define GW_FLAT_DEGREES 0.05

static inline double gw_band_place(double latitude)
{
    return (latitude + 90) * GW_BANDS_PER_DEGREE;
}

static inline int gw_band_number(double place)
{
    return place > 0 ? place < GW_BANDS ? (int)place : GW_BANDS - 1 : 0;
}

static inline gw_point gw_band_scale(const gw_band *band, double part)
{
    return (gw_point){band->east[0] + part * (band->east[1] + part * band->east[2]),
                      band->north[0] + part * (band->north[1] + part * band->north[2])};
}

/* Metres in a unit of x and in one of y. */
static inline gw_point gw_odometer_scale(const gw_odometer *odometer, double y)
{
    const gw_crs *crs = &odometer->surface.crs;
    if (!crs->geographic) return (gw_point){crs->metres_per_unit, crs->metres_per_unit};
    const int number = gw_band_number(gw_band_place(y));
    return gw_band_scale(&odometer->bands[number], gw_band_place(y) - number);
}

static inline double gw_flat_length(double dx, double dy, gw_point scale)
{
    return sqrt(dx * scale.x * (dx * scale.x) + dy * scale.y * (dy * scale.y));
}

double gw_odometer_far(const gw_odometer *odometer, gw_point a, gw_point b);

static inline double gw_odometer_between(const gw_odometer *odometer, gw_point a, gw_point b)
{
    const double dx = b.x - a.x, dy = b.y - a.y;
    if (odometer->surface.crs.geographic && fabs(dx) + fabs(dy) > GW_FLAT_DEGREES)
        return gw_odometer_far(odometer, a, b);
    return gw_flat_length(dx, dy, gw_odometer_scale(odometer, (a.y + b.y) / 2));
}

/* Most points that are well within the distance need no measuring. */
static inline bool gw_odometer_is_within(const gw_odometer *odometer, gw_point a, gw_point b,
                                         double metres)
{
    return (fabs(b.x - a.x) + fabs(b.y - a.y)) * odometer->longest_unit_m < metres ||
           gw_odometer_between(odometer, a, b) <= metres;
}

/* As gw_odometer_between, to the last bit, for `count` steps along one point more. It takes several
 * at a time. */
void gw_odometer_along(const gw_odometer *odometer, const double *xs, const double *ys,
                       size_t count, double *restrict metres);

#endif
