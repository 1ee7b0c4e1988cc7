#include "geo/odometer.h"

#include "base/machine.h"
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
    odometer->longest_unit_m = 1.001 * (crs->geographic ? first.y : crs->metres_per_unit);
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

/* It gives -1 for the steps that are long, or in another band than the first, and counts them. */
GW_VECTORISED static size_t measure_flat(const gw_odometer *odometer, const double *xs,
                                         const double *ys, size_t count, double *restrict metres)
{
    const gw_crs *crs = &odometer->surface.crs;
    const int number = gw_band_number(gw_band_place((ys[0] + ys[1]) / 2));
    size_t left = 0;
    const gw_band band = crs->geographic
                             ? odometer->bands[number]
                             : (gw_band){{crs->metres_per_unit}, {crs->metres_per_unit}};
    const double most_part = crs->geographic ? 1 : INFINITY,
                 least_part = crs->geographic ? 0 : -INFINITY;
    const double most_step = crs->geographic ? GW_FLAT_DEGREES : INFINITY;
    for (size_t i = 0; i < count; i++) {
        const double dx = xs[i + 1] - xs[i], dy = ys[i + 1] - ys[i];
        const double part = gw_band_place((ys[i] + ys[i + 1]) / 2) - number;
        const double length = gw_flat_length(dx, dy, gw_band_scale(&band, part));
        const bool fits =
            (part >= least_part) & (part < most_part) & (fabs(dx) + fabs(dy) <= most_step);
        metres[i] = fits ? length : -1;
        left += !fits;
    }
    return left;
}

void gw_odometer_along(const gw_odometer *odometer, const double *xs, const double *ys,
                       size_t count, double *restrict metres)
{
    for (size_t i = 0, left = count ? measure_flat(odometer, xs, ys, count, metres) : 0; left;
         i++) {
        if (metres[i] >= 0) continue;
        metres[i] = gw_odometer_between(odometer, (gw_point){xs[i], ys[i]},
                                        (gw_point){xs[i + 1], ys[i + 1]});
        left--;
    }
}
