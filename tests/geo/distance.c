#include "geo/distance.h"
#include "geo/geometry.h"
#include "geo/helpers.h"
#include "geo/wkb.h"

#include <geodesic.h>
#include <math.h>

/* Also holds the quick test, the bound and the boxes against the measured distance. */
static double measure(const gw_geometry *from, const gw_geometry *to, const gw_crs *crs)
{
    gw_ruler *ruler;
    double metres;
    ASSERT_OK(gw_ruler_new(from, crs, &ruler, &failure));
    ASSERT_OK(gw_ruler_measure(ruler, to, &metres, &failure));
    gw_box bounds, boxes[2];
    bool within, within_less;
    ASSERT_OK(gw_ruler_within(ruler, to, metres, &within, &failure));
    ASSERT_OK(gw_ruler_within(ruler, to, metres - 1e-4, &within_less, &failure));
    bool consistent = within == (bool)isfinite(metres) && !within_less;
    if (isfinite(metres) && gw_geometry_bounds(to, &bounds)) {
        bool covered = false;
        for (size_t i = gw_ruler_boxes(ruler, metres, boxes); i-- > 0;)
            covered |= gw_box_meets(&boxes[i], &bounds);
        consistent &= covered && gw_ruler_bound(&bounds, ruler) <= metres;
    }
    if (!consistent) cr_assert_fail("%s to %s: %.17g", to_wkt(from), to_wkt(to), metres);
    gw_ruler_free(ruler);
    return metres;
}

Test(distance, gives_known_values_in_both_directions)
{
    static const struct {
        const char *crs, *a, *b;
        double metres, tolerance;
    } cases[] = {
        {NULL, "POINT (2.350987 48.856667)", "POINT (37.630866 55.752256)", 2494557, 0.5},
        {NULL, "POINT (-0.8838196 52.7563395)", "POINT (-0.8856761 52.7563759)", 125.4, 0.05},
        {NULL, "POINT (0 89.9)", "POINT (180 89.9)", 22338.8, 0.05},
        {NULL, "POINT (0 90)", "POINT (120 90)", 0, 1e-6},
        {NULL, "POINT (180 5)", "POINT (-180 5)", 0, 1e-6},
        {NULL, "POINT (0 0)", "POINT (180 0)", 20003931.459, 0.001},
        /* A degree of the equator, of the meridian there, and of the meridian at the pole. */
        {NULL, "POINT (179.5 0)", "LINESTRING (-179.5 -30, -179.5 40)", 111319.491, 0.001},
        {NULL, "POINT (12.34 1)", "LINESTRING (-180 0, 180 0)", 110574.389, 0.001},
        {NULL, "LINESTRING (-9 1, 9.5 1)", "LINESTRING (-3.3 0, 3 0)", 110574.389, 0.001},
        {NULL, "POINT (7 90)", "POLYGON ((-170 80, 170 80, 170 89, -170 89, -170 80))", 111693.865,
         0.001},
        {NULL, "POINT (0 60)", "LINESTRING (-90 60, 90 60)", 0, 0},
        {NULL, "LINESTRING (1 1, 2 1)", "POLYGON ((0 0, 9 0, 0 9, 0 0))", 0, 0},
        {NULL, "POINT (0 0)", "GEOMETRYCOLLECTION (POINT EMPTY, POINT (1 0))", 111319.491, 0.001},
        {"local", "POINT (250 40)", "POINT (253 44)", 5, 0},
        {"local", "POINT (4 5)", "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (2 2, 8 2, 8 8, 2 8, 2 2))",
         2, 0},
        {"2263", "LINESTRING (0 0, 9000 0)", "LINESTRING (50 3937, 60 5000)", 1200, 1e-9},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        const gw_geometry a = from_wkt(cases[i].a), b = from_wkt(cases[i].b);
        const gw_crs *crs = crs_named(cases[i].crs);
        const double there = measure(&a, &b, crs), back = measure(&b, &a, crs);
        cr_expect_leq(fabs(there - cases[i].metres), cases[i].tolerance, "%zu: %.4f", i, there);
        cr_expect_leq(fabs(back - cases[i].metres), cases[i].tolerance, "%zu: %.4f", i, back);
    }
}

Test(distance, an_empty_geometry_is_near_nothing)
{
    const gw_geometry empty = from_wkt("POINT EMPTY"), point = from_wkt("POINT (1 1)");
    cr_assert(isinf(measure(&empty, &point, crs_named(NULL))));
    cr_assert(isinf(measure(&point, &empty, crs_named(NULL))));
}

static gw_point random_near(uint64_t *seed, gw_point centre, double spread)
{
    return (gw_point){remainder(centre.x + random_between(seed, -spread, spread), 360),
                      fmax(-90, fmin(90, centre.y + random_between(seed, -spread, spread)))};
}

static double between_fractions(const gw_point ends[4], double s, double t)
{
    static struct geod_geodesic earth;
    if (earth.a == 0) geod_init(&earth, 6378137, 1 / 298.257223563);
    double metres;
    geod_inverse(&earth, fmax(-90, fmin(90, ends[0].y + (ends[1].y - ends[0].y) * s)),
                 ends[0].x + (ends[1].x - ends[0].x) * s,
                 fmax(-90, fmin(90, ends[2].y + (ends[3].y - ends[2].y) * t)),
                 ends[2].x + (ends[3].x - ends[2].x) * t, &metres, NULL, NULL);
    return metres;
}

/* Densifies both edges, and again around the closest pair. It can only overestimate. */
static double reference(const gw_point ends[4], int steps_a, int steps_b)
{
    double least = INFINITY, best_s = 0.5, best_t = 0.5, reach = 0.5;
    for (int round = 0; round < 14; round++) {
        const double s0 = best_s, t0 = best_t;
        for (int i = -steps_a; i <= steps_a; i++)
            for (int j = -steps_b; j <= steps_b; j++) {
                const double s = fmax(0, fmin(1, s0 + reach * i / fmax(steps_a, 1)));
                const double t = fmax(0, fmin(1, t0 + reach * j / steps_b));
                const double metres = between_fractions(ends, s, t);
                if (metres < least) least = metres, best_s = s, best_t = t;
            }
        reach /= 4;
    }
    return least;
}

static gw_geometry line_between(gw_point a, gw_point b)
{
    return from_wkt(formatted("LINESTRING (%.17g %.17g, %.17g %.17g)", a.x, a.y, b.x, b.y));
}

Test(distance, equals_that_between_densified_edges)
{
    static const gw_point places[] = {{10, 50}, {180, -20}, {0, 89}, {-60, -90}};
    static const double spreads[] = {0.001, 0.5, 8, 150};
    const gw_crs *crs = crs_named(NULL);
    uint64_t seed = 3;
    int close = 0;
    const int rounds = 320;
    for (int round = 0; round < rounds; round++) {
        gw_point ends[4];
        for (int i = 0; i < 4; i++)
            ends[i] = random_near(&seed, places[round % 4], spreads[round / 4 % 4]);
        const bool from_point = round % 5;
        if (from_point) ends[1] = ends[0];
        const gw_geometry a =
            from_point ? (gw_geometry){.point = ends[0]} : line_between(ends[0], ends[1]);
        const gw_geometry b = line_between(ends[2], ends[3]);
        const double metres = measure(&a, &b, crs);
        const double wanted = from_point ? reference(ends, 0, 30) : reference(ends, 10, 10);
        cr_assert_leq(metres, wanted + 1e-3, "%s to %s: %.4f, not %.4f", to_wkt(&a), to_wkt(&b),
                      metres, wanted);
        /* Where lines meet at a slant, the reference can stall short of the minimum. */
        if (from_point) cr_assert_geq(metres, wanted - 0.01, "%s to %s", to_wkt(&a), to_wkt(&b));
        close += metres > wanted - 0.01;
    }
    cr_assert_gt(close, rounds * 9 / 10);
}

Test(distance, between_many_parts_is_the_least_between_any_two)
{
    enum { PARTS = 40 };
    uint64_t seed = 5;
    for (int round = 0; round < 8; round++) {
        const gw_crs *crs = crs_named(round % 2 ? "local" : NULL);
        gw_geometry parts[2][PARTS], wholes[2];
        for (int side = 0; side < 2; side++) {
            const char *list = "POINT EMPTY";
            for (int i = 0; i < PARTS; i++) {
                const gw_point start =
                    random_near(&seed, (gw_point){175 - 20 * side, 10 * round}, 9);
                const gw_point end = {start.x * 0.999, start.y + 0.1};
                parts[side][i] = i % 4 ? (gw_geometry){.point = start} : line_between(start, end);
                list = formatted("%s, %s", list, to_wkt(&parts[side][i]));
            }
            wholes[side] = from_wkt(formatted("GEOMETRYCOLLECTION (%s)", list));
        }
        double least = INFINITY;
        for (int i = 0; i < PARTS * PARTS; i++)
            least = fmin(least, measure(&parts[0][i / PARTS], &parts[1][i % PARTS], crs));
        cr_assert_float_eq(measure(&wholes[0], &wholes[1], crs), least, 1e-6);
    }
}
