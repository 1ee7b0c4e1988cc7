/* The planner, the R-tree and the search for the nearest, against testing every feature. */
#include "filter/predicate.h"
#include "geo/distance.h"
#include "geo/shape.h"
#include "geo/transform.h"
#include "query/fixture.h"

#include <math.h>
#include <stdlib.h>

TestSuite(random, .fini = close_fixture);

enum { FEATURES = 1200, QUERIES = 150 };

typedef struct {
    const char *crs, *query_crs;
    gw_point centre;
    double spread, spread_m;
    uint64_t seed;
} world;

static gw_point random_point(world *w, gw_point centre, double spread)
{
    const gw_point point = {centre.x + random_between(&w->seed, -spread, spread),
                            centre.y + random_between(&w->seed, -spread, spread)};
    if (w->crs) return point;
    return (gw_point){remainder(point.x, 360), fmax(-90, fmin(90, point.y))};
}

static gw_point random_place(world *w)
{
    /* Near a pole, every longitude is close by. */
    const bool polar = !w->crs && fabs(w->centre.y) > 80;
    const double x = polar ? random_between(&w->seed, -180, 180) : w->centre.x;
    return random_point(w, (gw_point){x, w->centre.y}, w->spread);
}

static gw_point in_query_crs(const world *w, gw_point point)
{
    gw_crs from, to;
    if (!w->query_crs) return point;
    ASSERT_OK(gw_crs_parse(w->crs, &from, &failure));
    ASSERT_OK(gw_crs_parse(w->query_crs, &to, &failure));
    ASSERT_OK(gw_transform_point(&from, &to, &point, &failure));
    return point;
}

static const char *random_wkt(world *w, double size, bool for_query)
{
    const gw_point first = random_place(w);
    const char *p[3];
    for (int i = 0; i < 3; i++) {
        gw_point point = random_point(w, first, w->spread * size);
        if (for_query) point = in_query_crs(w, point);
        p[i] = formatted("%.17g %.17g", point.x, point.y);
    }
    switch (random_below(&w->seed, for_query ? 4 : 12)) {
    case 0: return formatted("LINESTRING (%s, %s, %s)", p[0], p[1], p[2]);
    case 1:
    case 2: return formatted("POLYGON ((%s, %s, %s, %s))", p[0], p[1], p[2], p[0]);
    default: return formatted("POINT (%s)", p[0]);
    }
}

static gw_box random_box(world *w)
{
    const gw_point a = in_query_crs(w, random_place(w)), b = in_query_crs(w, random_place(w));
    const bool wraps = !w->crs && !w->query_crs && a.x > b.x;
    return (gw_box){wraps ? a.x : fmin(a.x, b.x), fmin(a.y, b.y), wraps ? b.x : fmax(a.x, b.x),
                    fmax(a.y, b.y)};
}

static const char *random_id(world *w)
{
    return formatted("%04d", (int)random_below(&w->seed, FEATURES));
}

static const char *random_filter(world *w, int depth)
{
    static const char *const relations[] = {"INTERSECTS", "DISJOINT", "WITHIN", "CROSSES"};
    const uint64_t kind = random_below(&w->seed, depth ? 9 : 5);
    const int number = (int)random_below(&w->seed, 100);
    if (kind == 0) return formatted("n < %d", number * number / 100);
    if (kind == 1) return formatted("IN ('%s', '%04d')", random_id(w), number);
    if (kind == 2) return formatted("%s(geom, %s)", relations[number % 4], random_wkt(w, 1, true));
    if (kind == 3)
        return formatted("DWITHIN(geom, %s, %f, meters)", random_wkt(w, 0.1, true),
                         w->spread_m * number / 200);
    if (kind == 4) {
        const gw_box b = random_box(w);
        return formatted("BBOX(geom, %.17g, %.17g, %.17g, %.17g)", b.west, b.south, b.east,
                         b.north);
    }
    const char *first = random_filter(w, depth - 1);
    if (kind == 5) return formatted("NOT (%s)", first);
    return formatted("(%s) %s (%s)", first, kind == 6 ? "AND" : "OR", random_filter(w, depth - 1));
}

typedef struct {
    int id;
    double rank, distance_m;
} match;

typedef struct {
    const gw_query *query;
    gw_predicate *predicate;
    gw_shape *box;
    gw_ruler *ruler;
    match matches[FEATURES];
    size_t count;
} full_scan;

static bool test_feature(const gw_feature *feature, void *ctx)
{
    full_scan *scan = ctx;
    const gw_query *q = scan->query;
    const gw_value n = gw_feature_get(feature, 0), value = gw_feature_geometry(feature);
    match found = {.id = (int)strtol(gw_feature_id(feature), NULL, 10)};
    if (q->sort) found.rank = n.kind == GW_NULL ? 1 : -(double)n.integer;
    bool holds = (!q->id || strcmp(q->id, gw_feature_id(feature)) == 0) &&
                 (value.kind != GW_NULL || !(q->box || q->near));
    gw_status status = GW_OK;
    if (holds && q->filter) status = gw_predicate_test(scan->predicate, feature, &holds, &failure);
    if (holds && q->box)
        status = gw_shape_test(scan->box, GW_INTERSECTS, &value.geometry, &holds, &failure);
    if (holds && q->near)
        status = gw_ruler_measure(scan->ruler, &value.geometry, &found.distance_m, &failure);
    if (status != GW_OK) cr_assert_fail("%s", failure.message);
    if (holds && (!q->within_m || found.distance_m <= *q->within_m))
        scan->matches[scan->count++] = found;
    return true;
}

static int by_rank(const void *first, const void *second)
{
    const match *a = first, *b = second;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    if (a->distance_m != b->distance_m) return a->distance_m < b->distance_m ? -1 : 1;
    return a->id - b->id;
}

static const char *ids_by_full_scan(const gw_query *q)
{
    static full_scan scan;
    scan = (full_scan){.query = q};
    const gw_schema *schema = gw_view_schema(current_view());
    gw_crs crs = schema->crs;
    if (q->crs) ASSERT_OK(gw_crs_parse(q->crs, &crs, &failure));
    if (q->filter)
        ASSERT_OK(gw_predicate_compile(q->filter, schema, &crs, &scan.predicate, &failure));
    if (q->box) ASSERT_OK(gw_shape_of_box(q->box, &crs, &schema->crs, &scan.box, &failure));
    if (q->near) {
        gw_geometry origin = {.point = *q->near};
        ASSERT_OK(gw_transform_point(&crs, &schema->crs, &origin.point, &failure));
        ASSERT_OK(gw_ruler_new(&origin, &schema->crs, &scan.ruler, &failure));
    }
    ASSERT_OK(gw_view_query(current_view(), NULL, test_feature, &scan, &failure));
    gw_predicate_free(scan.predicate);
    gw_shape_free(scan.box);
    gw_ruler_free(scan.ruler);

    qsort(scan.matches, scan.count, sizeof *scan.matches, by_rank);
    static char ids[5 * FEATURES + 1];
    *ids = 0;
    for (size_t i = 0; i < scan.count && (!q->limit || i < q->limit); i++)
        snprintf(ids + 5 * i, sizeof ids - 5 * i, " %04d", scan.matches[i].id);
    return ids + (*ids != 0);
}

static bool one_in(world *w, uint64_t n)
{
    return random_below(&w->seed, n) == 0;
}

static void compare_queries(world w)
{
    create_type((gw_type_options){.spec = "n:Int,geom:Geometry", .crs = w.crs});
    /* The second round moves half of the features. */
    for (int i = 0; i < FEATURES * 3 / 2; i++) {
        const char *n = one_in(&w, 10) ? "" : formatted("%d", (int)random_below(&w.seed, 100));
        const char *wkt = one_in(&w, 50) ? "" : random_wkt(&w, 0.03, false);
        put(formatted("%04d", i % FEATURES), formatted("%s|%s", n, wkt));
        if (i == FEATURES) current_view();
    }
    int answered = 0;
    for (int round = 0; round < QUERIES; round++) {
        const gw_box box = random_box(&w);
        const bool from_afar = !w.query_crs && one_in(&w, 4);
        const gw_point near =
            in_query_crs(&w, random_point(&w, w.centre, w.spread * (from_afar ? 50 : 1)));
        const double within_m = random_between(&w.seed, 0, w.spread_m);
        const char *filter = random_filter(&w, 2);
        gw_query q = {.crs = w.query_crs};
        if (one_in(&w, 20)) q.id = random_id(&w);
        if (one_in(&w, 3)) q.box = &box;
        if (one_in(&w, 2)) q.filter = filter_of(filter);
        if (one_in(&w, 2)) q.near = &near;
        if (q.near && one_in(&w, 3)) q.within_m = &within_m;
        if (one_in(&w, 5)) q.sort = "-n";
        if ((q.near || q.sort) && !one_in(&w, 5)) q.limit = 1 + random_below(&w.seed, 25);
        /* A new replay has yet to read its features. */
        if (round >= QUERIES - 20) replay((gw_replay_options){0});
        const char *found = ids_of(q), *wanted = ids_by_full_scan(&q);
        cr_assert_str_eq(found, wanted, "round %d, %s: found %.200s, expected %.200s", round,
                         q.filter ? filter : "no filter", found, wanted);
        answered += *found != 0;
    }
    cr_assert_gt(answered, QUERIES / 2);
}

Test(random, over_the_globe)
{
    compare_queries((world){.spread = 170, .spread_m = 9e6, .seed = 1});
}

Test(random, at_the_pole)
{
    compare_queries((world){.centre = {0, 88.2}, .spread = 2, .spread_m = 3e5, .seed = 2});
}

Test(random, over_the_antimeridian)
{
    compare_queries((world){.centre = {180, -17}, .spread = 1, .spread_m = 1e5, .seed = 3});
}

Test(random, on_a_floor_plan)
{
    compare_queries((world){"local", NULL, {250, 40}, 100, 100, 4});
}

Test(random, in_feet_asked_in_degrees)
{
    compare_queries((world){"EPSG:2263", "EPSG:4326", {1e6, 2e5}, 5e4, 15e3, 5});
}
