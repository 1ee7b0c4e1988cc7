#include "geo/distance_point.h"

#include "geo/arithmetic.h"

/* Up to here a chord and one curvature give the geodesic. */
static const double NEAR_M = 100e3;
static const double NEAR_DEGREES = 1;

/* Keep rounding from lifting a lower bound above the distance. */
static const double SAFETY = 1 - 1e-6, SAFETY_DEGREES = 1e-11;

/* Unlike fmin and fmax, these are vectorized. */
static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static double eccentricity_squared(const gw_crs *crs)
{
    return crs->flattening * (2 - crs->flattening);
}

static gw_meridian_place place_of(const gw_crs *crs, double sine, double cosine)
{
    const double e2 = eccentricity_squared(crs);
    const double normal_m = crs->semi_major_m / sqrt(1 - e2 * gw_squared(sine));
    return (gw_meridian_place){normal_m * cosine, normal_m * (1 - e2) * sine, normal_m};
}

gw_standpoint gw_standpoint_at(const gw_surface *surface, gw_point point)
{
    gw_standpoint standpoint = {.surface = surface, .point = point};
    if (!surface->crs.geographic) return standpoint;
    standpoint.sine = sin(point.y * GW_RADIANS_PER_DEGREE);
    standpoint.cosine = fabs(point.y) < 90 ? cos(point.y * GW_RADIANS_PER_DEGREE) : 0;
    standpoint.place = place_of(&surface->crs, standpoint.sine, standpoint.cosine);
    return standpoint;
}

/* Up to NEAR_DEGREES, the series is exact to the last bit. */
static double sine_of(double degrees)
{
    const double angle = degrees * GW_RADIANS_PER_DEGREE, t = gw_squared(angle);
    if (fabs(degrees) > NEAR_DEGREES) return sin(angle);
    return angle * (1 - t * (1.0 / 6 - t * (1.0 / 120 - t * (1.0 / 5040))));
}

static gw_meridian_place place_near(const gw_standpoint *from, double latitude)
{
    const double step = latitude - from->point.y;
    const double sine = sine_of(step), cosine = 1 - 2 * gw_squared(sine_of(step / 2));
    return place_of(&from->surface->crs, from->sine * cosine + from->cosine * sine,
                    fabs(latitude) < 90 ? from->cosine * cosine - from->sine * sine : 0);
}

/* The arc over the chord, with the ellipsoid's curvature half way along and in its direction:
 * (1 + e'^2 t^2) / N, where t is the part of the direction that lies along the axis. */
bool gw_standpoint_measure(const gw_standpoint *from, gw_point to, double *metres)
{
    const gw_crs *crs = &from->surface->crs;
    if (!crs->geographic || !(fabs(to.y - from->point.y) < NEAR_DEGREES)) return false;
    const gw_meridian_place a = from->place, b = place_near(from, to.y);
    const double direct = fabs(to.x - from->point.x), degrees = lesser(direct, 360 - direct);
    const double rise2 = gw_squared(a.from_equator_m - b.from_equator_m);
    const double chord2 = rise2 + gw_squared(a.from_axis_m - b.from_axis_m) +
                          4 * (a.from_axis_m * b.from_axis_m) * gw_squared(sine_of(degrees / 2));
    if (!(chord2 < gw_squared(NEAR_M))) return false;
    const double e2 = eccentricity_squared(crs);
    const double angle2 = chord2 > 0 ? gw_squared(2 * (chord2 + e2 / (1 - e2) * rise2)) /
                                           (chord2 * gw_squared(a.normal_m + b.normal_m))
                                     : 0;
    *metres = sqrt(chord2) * (1 + angle2 * (1.0 / 24 + angle2 * (3.0 / 640)));
    return true;
}

/* Exact, and unlike a comparison it leaves compilers no branch to make. */
static double positive_part(double value)
{
    return (value + fabs(value)) / 2;
}

/* Negative inside. */
static double gap(double low, double high, double from)
{
    return greater(low - from, from - high);
}

/* Both series end on a negative term, so neither is too great. */
static double least_unit_chord(double degrees)
{
    const double angle = positive_part(degrees - SAFETY_DEGREES) * GW_RADIANS_PER_DEGREE;
    return angle * (1 - gw_squared(angle) * (1.0 / 24));
}

static double least_cosine(double degrees)
{
    const double t = gw_squared(degrees * GW_RADIANS_PER_DEGREE);
    return positive_part(
        1 -
        t * (1.0 / 2 - t * (1.0 / 24 - t * (1.0 / 720 - t * (1.0 / 40320 - t * (1.0 / 3628800))))));
}

/* The haversine formula with each term at its least, on the sphere of least curvature radius. */
static void bound_chords(const gw_standpoint *from, const gw_rtree_boxes *boxes,
                         double *restrict bounds)
{
    const double x = from->point.x, y = from->point.y;
    const double cosine = from->cosine;
    const double scale = gw_squared(from->surface->least_radius_m) * SAFETY;
    for (int i = 0; i < GW_RTREE_FANOUT; i++) {
        const double direct = gap(boxes->west[i], boxes->east[i], x);
        const double around = 360 - (boxes->east[i] - boxes->west[i]) - direct;
        const double across = least_unit_chord(lesser(direct, around));
        const double along = least_unit_chord(gap(boxes->south[i], boxes->north[i], y));
        const double cosines = cosine * least_cosine(greater(-boxes->south[i], boxes->north[i]));
        bounds[i] = (gw_squared(along) + cosines * gw_squared(across)) * scale;
    }
}

void gw_standpoint_squared_bounds(const gw_standpoint *from, const gw_rtree_boxes *boxes,
                                  double *restrict bounds)
{
    if (from->surface->crs.geographic) {
        bound_chords(from, boxes, bounds);
        return;
    }
    const double x = from->point.x, y = from->point.y;
    const double scale = gw_squared(from->surface->crs.metres_per_unit) * SAFETY;
    for (int i = 0; i < GW_RTREE_FANOUT; i++)
        bounds[i] = (gw_squared(positive_part(gap(boxes->west[i], boxes->east[i], x))) +
                     gw_squared(positive_part(gap(boxes->south[i], boxes->north[i], y)))) *
                    scale;
}
