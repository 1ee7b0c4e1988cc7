#include "geo/odometer.h"

#include "geo/arithmetic.h"
#include "geo/distance_point.h"

static gw_point scale_at(const gw_crs *crs, double band)
{
    const double latitude = (band / GW_BANDS_PER_DEGREE - 90) * GW_RADIANS_PER_DEGREE;
    const double eccentricity2 = crs->flattening * (2 - crs->flattening);
    const double bulge = 1 - eccentricity2 * gw_squared(sin(latitude));
    const double across = crs->semi_major_m / sqrt(bulge) * GW_RADIANS_PER_DEGREE;
    return (gw_point){across * cos(latitude), across * (1 - eccentricity2) / bulge};
}

static void fit(double first, double middle, double last, double terms[3])
{
    terms[0] = first;
    terms[1] = 4 * middle - 3 * first - last;
    terms[2] = 2 * (first + last) - 4 * middle;
}

gw_status gw_odometer_init(gw_odometer *odometer, const gw_crs *crs, gw_error *err)
{
    gw_point first = scale_at(crs, 0);
    for (int i = 0; crs->geographic && i < GW_BANDS; i++) {
        const gw_point middle = scale_at(crs, i + 0.5), last = scale_at(crs, i + 1);
        fit(first.x, middle.x, last.x, odometer->bands[i].east);
        fit(first.y, middle.y, last.y, odometer->bands[i].north);
        first = last;
    }
    return gw_surface_init(&odometer->surface, crs, err);
}

double gw_odometer_far(const gw_odometer *odometer, gw_point a, gw_point b)
{
    const gw_standpoint from = gw_standpoint_at(&odometer->surface, a);
    double metres;
    return gw_standpoint_measure(&from, b, &metres)
               ? metres
               : gw_surface_between_points(&odometer->surface, a, b);
}
