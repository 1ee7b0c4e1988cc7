#include "leg/stretch.h"

#include "geo/arithmetic.h"

static const double MOST_SAG_M = 0.01;

/* Features that move less than this against each other keep their distance. */
static const double STILL_M = 0.001;

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static double squared_gap(const gw_stretch *stretch, double fraction)
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += gw_squared(stretch->apart[i] + stretch->change[i] * fraction);
    return sum;
}

static int64_t time_at(const gw_stretch *stretch, double fraction)
{
    return stretch->from_ms + llround((double)(stretch->to_ms - stretch->from_ms) * fraction);
}

/* The first two terms of 2 R sin(arc / 2 R). */
static double chord_of(double arc_m, double radius_m)
{
    if (radius_m == 0) return arc_m;
    return arc_m < radius_m / 10 ? arc_m * (1 - gw_squared(arc_m / radius_m) / 24)
                                 : 2 * radius_m * sin(fmin(arc_m / (2 * radius_m), M_PI / 2));
}

bool gw_stretch_within(const gw_stretch *stretch, double metres, gw_contact *contact)
{
    const double reach2 = gw_squared(chord_of(metres, stretch->radius_m));
    const double pace2 = dot(stretch->change, stretch->change);
    const double middle = pace2 > 0 ? -dot(stretch->apart, stretch->change) / pace2 : 0;
    const double closest = gw_clamp(middle, 0, 1), closest2 = squared_gap(stretch, closest);
    if (closest2 > reach2) return false;
    const double half =
        pace2 > 0 ? sqrt(fmax(reach2 - squared_gap(stretch, middle), 0) / pace2) : 0;
    const double first =
        squared_gap(stretch, 0) <= reach2 ? 0 : gw_clamp(middle - half, 0, closest);
    const double last = squared_gap(stretch, 1) <= reach2 ? 1 : gw_clamp(middle + half, closest, 1);
    *contact = (gw_contact){time_at(stretch, first), time_at(stretch, last),
                            time_at(stretch, pace2 > gw_squared(STILL_M) ? closest : first),
                            sqrt(closest2)};
    return true;
}

static void place_in_space(const gw_crs *crs, gw_point point, double place[3])
{
    const double e2 = crs->flattening * (2 - crs->flattening);
    const double x = point.x * GW_RADIANS_PER_DEGREE, y = point.y * GW_RADIANS_PER_DEGREE;
    const double sine = sin(y), normal_m = crs->semi_major_m / sqrt(1 - e2 * sine * sine);
    const double from_axis_m = normal_m * cos(y);
    place[0] = from_axis_m * cos(x);
    place[1] = from_axis_m * sin(x);
    place[2] = normal_m * (1 - e2) * sine;
}

static void measure(const gw_stretcher *stretcher, int64_t time_ms, double apart[3])
{
    const gw_crs *crs = stretcher->crs;
    double places[2][3] = {{0}};
    for (int i = 0; i < 2; i++) {
        const gw_point point =
            gw_position_at(crs, stretcher->ends[i][0], stretcher->ends[i][1], time_ms);
        if (crs->geographic) {
            place_in_space(crs, point, places[i]);
        } else {
            places[i][0] = point.x * crs->metres_per_unit;
            places[i][1] = point.y * crs->metres_per_unit;
        }
    }
    for (int i = 0; i < 3; i++)
        apart[i] = places[1][i] - places[0][i];
}

/* No less than how far that part of a leg lies from its chord. */
static double sag_m(const gw_crs *crs, const gw_fix *from, const gw_fix *to, int64_t part_ms)
{
    const double scale =
        GW_RADIANS_PER_DEGREE * (double)part_ms / (double)(to->time_ms - from->time_ms);
    const double east = fabs(gw_step_east(crs, from->point.x, to->point.x)) * scale;
    const double north = fabs(to->point.y - from->point.y) * scale;
    const double latitude =
        from->point.y * to->point.y > 0 ? fmin(fabs(from->point.y), fabs(to->point.y)) : 0;
    const double most_cosine = fmin(1, (90 - latitude) * GW_RADIANS_PER_DEGREE);
    return crs->semi_major_m * (east * east * most_cosine + 2 * east * north + north * north) / 8;
}

gw_stretcher gw_stretcher_of(const gw_crs *crs, const gw_fix *from, const gw_fix *to,
                             const gw_fix *other_from, const gw_fix *other_to)
{
    const int64_t from_ms =
        from->time_ms > other_from->time_ms ? from->time_ms : other_from->time_ms;
    const int64_t to_ms = to->time_ms < other_to->time_ms ? to->time_ms : other_to->time_ms;
    const int64_t shared_ms = to_ms - from_ms;
    gw_stretcher made = {crs, {{from, to}, {other_from, other_to}}, from_ms, to_ms, .count = 1};
    if (!crs->geographic) return made;
    const double sag =
        sag_m(crs, from, to, shared_ms) + sag_m(crs, other_from, other_to, shared_ms);
    made.count = (int64_t)fmin(1 + sqrt(sag / MOST_SAG_M), (double)shared_ms);
    made.last.radius_m = crs->semi_major_m * (1 - crs->flattening / 3);
    return made;
}

const gw_stretch *gw_stretcher_next(gw_stretcher *stretcher)
{
    if (stretcher->done == stretcher->count) return NULL;
    gw_stretch *stretch = &stretcher->last;
    const int64_t shared_ms = stretcher->to_ms - stretcher->from_ms;
    stretch->from_ms = stretcher->done ? stretch->to_ms : stretcher->from_ms;
    stretch->to_ms =
        stretcher->from_ms + (int64_t)((__int128)shared_ms * ++stretcher->done / stretcher->count);
    measure(stretcher, stretch->from_ms, stretch->apart);
    measure(stretcher, stretch->to_ms, stretch->change);
    for (int i = 0; i < 3; i++)
        stretch->change[i] -= stretch->apart[i];
    return stretch;
}
