#include "geo/transform.h"
#include "geo/geometry.h"
#include "geo/helpers.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

Test(crs, wgs84_and_local_need_no_database)
{
    setenv("PROJ_DATA", scratch_path("nowhere"), 1);
    static const char *const names[] = {NULL,
                                        "4326",
                                        " epsg:4326 ",
                                        "WGS84",
                                        "OGC:CRS84",
                                        "urn:ogc:def:crs:OGC:1.3:CRS84",
                                        "http://www.opengis.net/def/crs/EPSG/0/4326"};
    for (size_t i = 0; i < GW_COUNT_OF(names); i++)
        cr_assert_str_eq(crs_named(names[i])->name, "EPSG:4326");
    cr_assert_eq(crs_named("LOCAL")->metres_per_unit, 1);
    gw_crs crs;
    ASSERT_FAILS(gw_crs_parse("3857", &crs, &failure), GW_ERR_IO, "proj.db");
}

Test(crs, knows_units_and_ellipsoids)
{
    cr_assert_str_eq(crs_named("urn:ogc:def:crs:EPSG::32632")->name, "EPSG:32632");
    cr_assert_float_eq(crs_named("2263")->metres_per_unit, 1200.0 / 3937, 1e-12);
    cr_assert_eq(crs_named("7415")->metres_per_unit, 1, "a projection with a height");
    const gw_crs *nad27 = crs_named("EPSG:4267");
    cr_assert(nad27->geographic);
    cr_assert_float_eq(nad27->semi_major_m, 6378206.4, 1e-6);
    cr_assert_float_eq(1 / nad27->flattening, 294.9786982, 1e-6);
}

Test(crs, refuses_what_it_cannot_use)
{
    gw_crs crs;
    ASSERT_FAILS(gw_crs_parse("EPSG:1", &crs, &failure), GW_ERR_INVALID, "unknown CRS EPSG:1");
    ASSERT_FAILS(gw_crs_parse("ESRI:3857", &crs, &failure), GW_ERR_INVALID, "'ESRI:3857'");
    ASSERT_FAILS(gw_crs_parse("4978", &crs, &failure), GW_ERR_INVALID, "neither");
    ASSERT_FAILS(gw_crs_parse("4807", &crs, &failure), GW_ERR_INVALID, "degrees");
    ASSERT_FAILS(gw_transform_check(crs_named("local"), crs_named(NULL), &failure), GW_ERR_INVALID,
                 "no place on Earth");
}

Test(transform, takes_longitude_first_and_keeps_z)
{
    gw_geometry line = from_wkt("LINESTRING Z (9 0 7, 9 0 8)");
    ASSERT_OK(gw_transform_geometry(crs_named(NULL), crs_named("32632"), &line, test_arena(), &line,
                                    &failure));
    gw_box bounds;
    gw_geometry_bounds(&line, &bounds);
    cr_assert_float_eq(bounds.west, 500000, 1e-6);
    cr_assert_float_eq(bounds.south, 0, 1e-6);
    cr_assert_not_null(strstr(to_wkt(&line), " 8)"));
    ASSERT_FAILS(
        gw_transform_point(crs_named(NULL), crs_named("32632"), &(gw_point){99, 0}, &failure),
        GW_ERR_INVALID, "(99 0) in EPSG:4326 has no place in EPSG:32632");
}

static void *project_through_many_zones(void *northing)
{
    gw_crs wgs84, zone;
    gw_crs_parse(NULL, &wgs84, NULL);
    for (int i = 0; i < 20; i++) {
        char code[] = {'3', '2', '6', '3', (char)('0' + i % 10), 0};
        gw_point point = {-3 + 6 * (i % 10), 45};
        if (gw_crs_parse(code, &zone, NULL) == GW_OK &&
            gw_transform_point(&wgs84, &zone, &point, NULL) == GW_OK)
            *(double *)northing += point.y / 20;
    }
    return NULL;
}

Test(transform, works_on_other_threads_with_more_systems_than_it_caches)
{
    double northing = 0;
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, project_through_many_zones, &northing), 0);
    pthread_join(thread, NULL);
    cr_assert_float_eq(northing, 4982950.4, 0.01);
}

Test(transform, a_cover_holds_all_of_its_box)
{
    static const struct {
        const char *from, *to;
        gw_box box;
    } cases[] = {
        {"4326", "32618", {-80, 30, -70, 50}},    {"4326", "32618", {-180, -90, 180, 90}},
        {"4326", "3413", {-180, 70, 180, 90}},    {"3413", "4326", {-1e5, -2e5, 3e5, 1.1e5}},
        {"32660", "4326", {6e5, -1e5, 9e5, 1e5}}, {"2263", "3857", {9e5, 1e5, 1e6, 3e5}},
        {"4326", "3857", {170, 80, 180, 90}},
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        const gw_crs *from = crs_named(cases[i].from), *to = crs_named(cases[i].to);
        const gw_box *box = &cases[i].box;
        gw_box cover;
        ASSERT_OK(gw_transform_box(from, to, box, &cover, &failure));
        int moved = 0;
        for (int n = 0; n < 2000; n++) {
            gw_point point = {random_between(&seed, box->west, box->east),
                              random_between(&seed, box->south, box->north)};
            if (gw_transform_point(from, to, &point, NULL) != GW_OK) continue;
            const gw_box place = gw_box_of_point(point);
            moved++;
            if (!gw_box_covers(&cover, &place))
                cr_assert_fail("case %zu: %g %g", i, point.x, point.y);
        }
        cr_assert_gt(moved, 1000);
        if (i == 0) cr_assert_lt(cover.east - cover.west, 1.2e6);
    }
}
