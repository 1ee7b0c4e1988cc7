#include "geo/surface.h"

#include "geo/arithmetic.h"

/* An edge this short bends so little that the distance along it has one minimum. */
static const double PIECE_DEGREES = 1;

/* Keeps rounding from lifting a lower bound above the distance. */
static const double SAFETY = 1 - 1e-7;

gw_status gw_surface_init(gw_surface *surface, const gw_crs *crs, gw_error *err)
{
    const gw_status status = crs->geographic ? gw_proj_load(err) : GW_OK;
    *surface = status == GW_OK ? (gw_surface){.crs = *crs} : (gw_surface){0};
    if (!surface->crs.geographic) return status;
    gw_geodesic.init(&surface->ellipsoid, crs->semi_major_m, crs->flattening);
    surface->least_radius_m = crs->semi_major_m * gw_squared(1 - crs->flattening);
    surface->greatest_radius_m = crs->semi_major_m / (1 - crs->flattening);
    return GW_OK;
}

gw_point gw_edge_along(const gw_edge *edge, double fraction)
{
    if (fraction == 1) return edge->to;
    return (gw_point){edge->from.x + (edge->to.x - edge->from.x) * fraction,
                      edge->from.y + (edge->to.y - edge->from.y) * fraction};
}

static bool is_point(const gw_edge *edge)
{
    return edge->from.x == edge->to.x && edge->from.y == edge->to.y;
}

/* The shortest way from one point to another, with its azimuth at each end, in degrees. */
typedef struct {
    double metres, leaving, arriving;
} course;

static course course_between(const gw_surface *s, gw_point a, gw_point b)
{
    course c;
    gw_geodesic.inverse(&s->ellipsoid, gw_clamp(a.y, -90, 90), a.x, gw_clamp(b.y, -90, 90), b.x,
                        &c.metres, &c.leaving, &c.arriving);
    return c;
}

double gw_surface_between_points(const gw_surface *surface, gw_point a, gw_point b)
{
    if (surface->crs.geographic) return course_between(surface, a, b).metres;
    return hypot(a.x - b.x, a.y - b.y) * surface->crs.metres_per_unit;
}

static double gap(double low_a, double high_a, double low_b, double high_b)
{
    return low_b > high_a ? low_b - high_a : low_a > high_b ? low_a - high_b : 0;
}

static double least_cosine(const gw_box *box)
{
    const double latitude = -box->south > box->north ? -box->south : box->north;
    return latitude < 90 ? cos(latitude * GW_RADIANS_PER_DEGREE) : 0;
}

/* The haversine formula with each term at its least: exact for two points. */
static double least_angle(const gw_box *a, const gw_box *b)
{
    const double dy = gap(a->south, a->north, b->south, b->north) * GW_RADIANS_PER_DEGREE;
    const double direct = gap(a->west, a->east, b->west, b->east);
    if (direct == 0) return dy;
    const double around = 360 - (a->east - a->west) - (b->east - b->west) - direct;
    const double dx = gw_clamp(around, 0, direct) * GW_RADIANS_PER_DEGREE;
    const double haversine =
        gw_squared(sin(dy / 2)) + least_cosine(a) * least_cosine(b) * gw_squared(sin(dx / 2));
    return 2 * asin(sqrt(gw_clamp(haversine, 0, 1)));
}

bool gw_surface_points_within(const gw_surface *surface, gw_point a, gw_point b, double metres)
{
    if (surface->crs.geographic) {
        const gw_box box_a = gw_box_of_point(a), box_b = gw_box_of_point(b);
        const double angle = least_angle(&box_a, &box_b);
        if (angle * surface->least_radius_m * SAFETY > metres + 1e-6) return false;
        if (angle * surface->greatest_radius_m < metres * SAFETY - 1e-6) return true;
    }
    return gw_surface_between_points(surface, a, b) <= metres;
}

/* Nothing in the box is farther than this from its centre. */
static double radius_m(const gw_surface *s, const gw_box *box)
{
    return sqrt(gw_squared(box->east - box->west) + gw_squared(box->north - box->south)) / 2 *
           GW_RADIANS_PER_DEGREE * s->greatest_radius_m;
}

double gw_surface_bound(const gw_surface *surface, const gw_box *a, const gw_box *b)
{
    if (!surface->crs.geographic)
        return sqrt(gw_squared(gap(a->west, a->east, b->west, b->east)) +
                    gw_squared(gap(a->south, a->north, b->south, b->north))) *
               surface->crs.metres_per_unit * SAFETY;
    const double bound = least_angle(a, b) * surface->least_radius_m * SAFETY;
    if (bound < 100e3) return bound < 1e-6 ? 0 : bound - 1e-6;
    /* That is up to 1% short, which from far away takes in a whole city. For small boxes the
     * triangle inequality does better, at the price of a geodesic. */
    const double radii = radius_m(surface, a) + radius_m(surface, b);
    if (radii > bound / 100) return bound;
    return fmax(bound,
                course_between(surface, gw_box_centre(a), gw_box_centre(b)).metres - radii - 1e-6);
}

size_t gw_surface_widen(const gw_surface *surface, const gw_box *box, double metres,
                        gw_box boxes[2])
{
    const gw_box extent = gw_crs_extent(&surface->crs);
    const bool geographic = surface->crs.geographic;
    const double unit_m =
        geographic ? surface->least_radius_m * GW_RADIANS_PER_DEGREE : surface->crs.metres_per_unit;
    const double dy = metres / unit_m / SAFETY + 1e-9;
    gw_box wide = {box->west - dy, box->south - dy, box->east + dy, box->north + dy};
    if (geographic) {
        const bool has_pole = wide.south <= -90 || wide.north >= 90;
        const double dx = has_pole
                              ? 180
                              : asin(fmin(1, sin(dy * GW_RADIANS_PER_DEGREE) / least_cosine(box))) /
                                    GW_RADIANS_PER_DEGREE;
        wide.west = box->west - dx;
        wide.east = box->east + dx;
        if (wide.east - wide.west >= 360) {
            wide.west = -180;
            wide.east = 180;
        }
        if (wide.west < -180) wide.west += 360;
        if (wide.east > 180) wide.east -= 360;
    }
    wide = (gw_box){fmax(wide.west, extent.west), fmax(wide.south, extent.south),
                    fmin(wide.east, extent.east), fmin(wide.north, extent.north)};
    return gw_box_split(&wide, boxes);
}

static double planar_to_edge(const gw_surface *s, gw_point point, const gw_edge *edge)
{
    const double dx = edge->to.x - edge->from.x, dy = edge->to.y - edge->from.y;
    const double length = dx * dx + dy * dy;
    const double ahead = (point.x - edge->from.x) * dx + (point.y - edge->from.y) * dy;
    return gw_surface_between_points(
        s, point, gw_edge_along(edge, length > 0 ? gw_clamp(ahead / length, 0, 1) : 0));
}

/* A course from somewhere on a piece, and how half the square of its length changes as its start
 * moves along the piece. That is nearly linear, so its zero is found in a few steps. */
typedef struct {
    double fraction, slope;
    course course;
} sample;

static course shortest_course(const gw_surface *s, const gw_edge *piece, const gw_edge *target);

static sample sample_at(const gw_surface *s, const gw_edge *piece, double fraction,
                        const gw_edge *target)
{
    const gw_point start = gw_edge_along(piece, fraction);
    course c;
    if (is_point(target)) {
        c = course_between(s, start, target->from);
    } else {
        const course back = shortest_course(s, target, &(gw_edge){start, start});
        c = (course){back.metres, back.arriving + 180, back.leaving + 180};
    }
    const double latitude = start.y * GW_RADIANS_PER_DEGREE,
                 azimuth = c.leaving * GW_RADIANS_PER_DEGREE;
    const double eccentricity2 = s->crs.flattening * (2 - s->crs.flattening);
    /* The meridian's radius of curvature, over the prime vertical's. */
    const double ratio = (1 - eccentricity2) / (1 - eccentricity2 * gw_squared(sin(latitude)));
    const double east = (piece->to.x - piece->from.x) * cos(latitude);
    const double north = (piece->to.y - piece->from.y) * ratio;
    return (sample){fraction, -c.metres * (east * sin(azimuth) + north * cos(azimuth)), c};
}

/* Regula falsi, Illinois variant, on the slope. */
static course shortest_course(const gw_surface *s, const gw_edge *piece, const gw_edge *target)
{
    sample low = sample_at(s, piece, 0, target);
    if (is_point(piece)) return low.course;
    sample high = sample_at(s, piece, 1, target);
    course best = low.course.metres <= high.course.metres ? low.course : high.course;
    double previous = -1;
    for (int step = 0, side = 0; step < 40 && low.slope < 0 && high.slope > 0; step++) {
        const double fraction =
            low.fraction + (high.fraction - low.fraction) * low.slope / (low.slope - high.slope);
        if (fabs(fraction - previous) < 1e-9) break;
        previous = fraction;
        const sample middle = sample_at(s, piece, fraction, target);
        if (middle.course.metres < best.metres) best = middle.course;
        if (middle.slope < 0) {
            if (side < 0) high.slope /= 2;
            low = middle;
            side = -1;
        } else {
            if (side > 0) low.slope /= 2;
            high = middle;
            side = 1;
        }
    }
    return best;
}

static double between_pieces(const gw_surface *s, const gw_edge *a, const gw_edge *b)
{
    double least = shortest_course(s, a, b).metres;
    if (is_point(a) || is_point(b)) return least;
    /* Pieces that bend towards each other have a minimum at each end. */
    least = fmin(least, shortest_course(s, a, &(gw_edge){b->from, b->from}).metres);
    return fmin(least, shortest_course(s, a, &(gw_edge){b->to, b->to}).metres);
}

static double span(const gw_edge *edge)
{
    return fmax(fabs(edge->to.x - edge->from.x), fabs(edge->to.y - edge->from.y));
}

double gw_surface_between_edges(const gw_surface *surface, const gw_edge *a, const gw_edge *b,
                                double least)
{
    if (!surface->crs.geographic) {
        least = fmin(least, planar_to_edge(surface, a->from, b));
        least = fmin(least, planar_to_edge(surface, a->to, b));
        least = fmin(least, planar_to_edge(surface, b->from, a));
        return fmin(least, planar_to_edge(surface, b->to, a));
    }
    const gw_edge *longer = span(a) >= span(b) ? a : b, *other = longer == a ? b : a;
    if (span(longer) <= PIECE_DEGREES) return fmin(least, between_pieces(surface, a, b));

    const gw_point middle = gw_edge_along(longer, 0.5);
    const gw_edge halves[] = {{longer->from, middle}, {middle, longer->to}};
    const gw_box boxes[] = {gw_edge_box(&halves[0]), gw_edge_box(&halves[1]), gw_edge_box(other)};
    const double bounds[] = {gw_surface_bound(surface, &boxes[0], &boxes[2]),
                             gw_surface_bound(surface, &boxes[1], &boxes[2])};
    for (int turn = 0, i = bounds[1] < bounds[0]; turn < 2; turn++, i = !i)
        if (bounds[i] < least) least = gw_surface_between_edges(surface, &halves[i], other, least);
    return least;
}
