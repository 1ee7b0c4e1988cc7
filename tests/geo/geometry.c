#include "geo/geometry.h"
#include "base/arena.h"
#include "base/text.h"
#include "geo/helpers.h"
#include "geo/wkb.h"

#include <math.h>

static const char *const PLAIN[] = {
    "POINT (180 90)",
    "POINT (0.1 -1e-7)",
    "POINT EMPTY",
    "POINT Z (1 2 3)",
    "POINT M (1 2 4)",
    "POINT ZM EMPTY",
    "LINESTRING EMPTY",
    "LINESTRING ZM (1 2 3 4, 5 6 7 8)",
    "POLYGON EMPTY",
    "POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 8 1, 8 4, 5 1))",
    "MULTIPOINT ((1 2), EMPTY, (3 4))",
    "MULTILINESTRING M ((1 2 3, 4 5 6), EMPTY)",
    "MULTIPOLYGON (EMPTY, ((0 0, 1 0, 1 1, 0 0)))",
    "GEOMETRYCOLLECTION EMPTY",
    "GEOMETRYCOLLECTION (POINT Z (1 2 3), GEOMETRYCOLLECTION (LINESTRING (1 2, 3 4)))",
};

static gw_geometry from_hex(const char *hex)
{
    const size_t size = strlen(hex) / 2;
    uint8_t *bytes = gw_arena_alloc(test_arena(), size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(gw_hex_digit(hex[2 * i]) * 16 + gw_hex_digit(hex[2 * i + 1]));
    return (gw_geometry){.wkb = {bytes, size}};
}

static gw_status keep(gw_point *point, void *ctx, gw_error *err)
{
    (void)point, (void)ctx, (void)err;
    return GW_OK;
}

Test(wkt, is_written_as_it_was_read_and_survives_mapping)
{
    for (size_t i = 0; i < GW_COUNT_OF(PLAIN); i++) {
        gw_geometry geometry = from_wkt(PLAIN[i]);
        cr_assert_str_eq(to_wkt(&geometry), PLAIN[i]);
        ASSERT_OK(gw_geometry_map(&geometry, keep, NULL, test_arena(), &geometry, &failure));
        cr_assert_str_eq(to_wkt(&geometry), PLAIN[i]);
    }
    cr_assert_null(from_wkt("POINT (1 2)").wkb.data);
}

Test(wkt, takes_the_usual_variations)
{
    static const char *const pairs[][2] = {
        {" point(+1.0\t.5e1)\n", "POINT (1 5)"},
        {"POINT (1 2 3)", "POINT Z (1 2 3)"},
        {"POINT (1 2 3 4)", "POINT ZM (1 2 3 4)"},
        {"POINTM(1 2 3)", "POINT M (1 2 3)"},
        {"MultiPoint(1 2,3 4)", "MULTIPOINT ((1 2), (3 4))"},
        {"MULTIPOINT (EMPTY, 1 2 3)", "MULTIPOINT Z (EMPTY, (1 2 3))"},
        {"POLYGON (EMPTY)", "POLYGON EMPTY"},
        {"SRID=4326;POINT(1 2)", "POINT (1 2)"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(pairs); i++) {
        const gw_geometry geometry = from_wkt(pairs[i][0]);
        cr_assert_str_eq(to_wkt(&geometry), pairs[i][1]);
    }
}

Test(wkt, errors_name_the_cause_and_place)
{
    static const char *const pairs[][2] = {
        {"", "the text ends"},
        {"CIRCLE (1 2)", "at character 1, found 'CIRCLE'"},
        {"POINT (1, 2)", "expected a number at character 9"},
        {"POINT (NaN 2)", "found 'NaN'"},
        {"POINT (1e999 2)", "found '1e999'"},
        {"POINT (1 2) x", "expected the end at character 13"},
        {"POINT Z (1 2)", "expected a number"},
        {"LINESTRING (1 2, 3 4 5)", "expected ',' or ')'"},
        {"LINESTRING (1 2)", "at least 2"},
        {"POLYGON ((0 0, 1 1, 0 0))", "3 positions"},
        {"POLYGON ((0 0, 1 0, 1 1, 0 1))", "not closed"},
        {"SRID=x;POINT (1 2)", "EPSG code"},
    };
    gw_geometry geometry;
    for (size_t i = 0; i < GW_COUNT_OF(pairs); i++)
        ASSERT_FAILS(gw_geometry_parse(gw_text_of(pairs[i][0]), test_arena(), &geometry, &failure),
                     GW_ERR_INVALID, pairs[i][1]);
}

Test(geometry, refuses_deep_nesting)
{
    gw_buffer wkt = {0}, wkb = {0};
    for (int i = 0; i < 100000; i++) {
        gw_buffer_add_string(&wkt, "GEOMETRYCOLLECTION (");
        gw_wkb_add_head(&wkb, GW_GEOMETRYCOLLECTION, false, false);
        gw_wkb_add_count(&wkb, 1);
    }
    gw_geometry geometry;
    ASSERT_FAILS(gw_geometry_parse(gw_buffer_text(&wkt), test_arena(), &geometry, &failure),
                 GW_ERR_INVALID, "nested more than 32");
    ASSERT_FAILS(gw_wkb_finish(&wkb, test_arena(), &geometry, &failure), GW_ERR_INVALID,
                 "nested more than 32");
    gw_buffer_free(&wkt);
    gw_buffer_free(&wkb);
}

Test(wkb, reads_both_byte_orders_and_both_dialects)
{
    static const char *const pairs[][2] = {
        {"00000000013ff00000000000004000000000000000", "POINT (1 2)"},
        {"01e9030000000000000000f03f00000000000000400000000000000840", "POINT Z (1 2 3)"},
        {"0101000060e6100000000000000000f03f00000000000000400000000000000840", "POINT M (1 2 3)"},
        {"01040000000100000000000000013ff00000000000004000000000000000", "MULTIPOINT ((1 2))"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(pairs); i++) {
        const gw_geometry geometry = from_hex(pairs[i][0]);
        ASSERT_OK(gw_geometry_check(&geometry, crs_named(NULL), &failure));
        cr_assert_str_eq(to_wkt(&geometry), pairs[i][1]);
    }
    cr_assert_eq(gw_geometry_of_wkb(from_hex(pairs[0][0]).wkb).point.y, 2);
}

Test(wkb, refuses_damage)
{
    static const char *const pairs[][2] = {
        {"010800000000000000", "unknown type"},
        {"0102000000ffffffff", "cut short"},
        {"01020000000000000000", "1 bytes follow"},
        {"010400000001000000010200000000000000", "a MultiPoint holds a LineString"},
        {"0101000000000000000000f87f0000000000000040", "x is NaN"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(pairs); i++) {
        const gw_geometry geometry = from_hex(pairs[i][0]);
        ASSERT_FAILS(gw_geometry_check(&geometry, NULL, &failure), GW_ERR_INVALID, pairs[i][1]);
    }
    for (size_t i = 0; i < GW_COUNT_OF(PLAIN); i++)
        for (gw_geometry cut = from_wkt(PLAIN[i]); cut.wkb.size-- > 0;)
            ASSERT_FAILS(gw_geometry_check(&cut, NULL, &failure), GW_ERR_INVALID, "cut short");
}

static gw_status check(const char *wkt, const char *crs)
{
    const gw_geometry geometry = from_wkt(wkt);
    return gw_geometry_check(&geometry, crs_named(crs), &failure);
}

Test(geometry, coordinates_must_suit_the_crs)
{
    ASSERT_OK(check("POINT (180 90)", NULL));
    ASSERT_OK(check("POINT (250 40)", "local"));
    ASSERT_OK(check("LINESTRING (0 0, 180.00000000000006 0)", NULL));
    ASSERT_FAILS(check("POINT (181 91)", NULL), GW_ERR_INVALID, "longitude is 181");
    ASSERT_FAILS(check("LINESTRING (0 0, 0 -90.1)", NULL), GW_ERR_INVALID, "latitude is -90.1");
    ASSERT_FAILS(check("POINT (0 1e16)", "local"), GW_ERR_INVALID, "y is 1e+16");
    ASSERT_FAILS(check("SRID=3857;POINT (1 2)", NULL), GW_ERR_INVALID, "SRID is 3857");
    ASSERT_FAILS(gw_geometry_check(&(gw_geometry){.point = {0, NAN}}, NULL, &failure),
                 GW_ERR_INVALID, "NaN");
}

Test(geometry, only_a_geographic_box_may_wrap)
{
    const gw_box wrapped = {178, -45, -178, 45};
    ASSERT_OK(gw_box_check(&wrapped, crs_named(NULL), &failure));
    ASSERT_FAILS(gw_box_check(&wrapped, crs_named("local"), &failure), GW_ERR_INVALID,
                 "west (178)");
    ASSERT_FAILS(gw_box_check(&(gw_box){0, 0, 1, 91}, crs_named(NULL), &failure), GW_ERR_INVALID,
                 "north is 91, expected -90 to 90");
    ASSERT_FAILS(gw_box_check(&(gw_box){0, 2, 1, 1}, crs_named(NULL), &failure), GW_ERR_INVALID,
                 "south (2)");
}

Test(geometry, bounds_skip_empty_members)
{
    gw_geometry geometry =
        from_wkt("GEOMETRYCOLLECTION (POINT EMPTY, LINESTRING Z (3 -2 9, 1 4 9))");
    gw_box bounds;
    cr_assert(gw_geometry_bounds(&geometry, &bounds));
    cr_assert(bounds.west == 1 && bounds.south == -2 && bounds.east == 3 && bounds.north == 4);
    geometry = from_wkt("MULTIPOINT (EMPTY)");
    cr_assert_not(gw_geometry_bounds(&geometry, &bounds));
}

Test(geometry, the_centre_of_a_shape_that_is_cut_at_the_antimeridian_lies_there)
{
    static const struct {
        const char *wkt, *crs;
        gw_point centre;
    } cases[] = {
        {"POINT (-180 1)", NULL, {-180, 1}},
        {"MULTIPOINT (179 10, -179 12)", NULL, {180, 11}},
        {"MULTILINESTRING ((178 0, 180 1), (-180 1, -170 4))", NULL, {-176, 2}},
        {"MULTIPOINT (179 10, -179 12)", "local", {0, 11}},
        {"LINESTRING (-179 0, 179 0)", NULL, {0, 0}},
        {"MULTIPOINT (-80 0, 90 0)", NULL, {5, 0}},
        {"MULTIPOINT (400 0, 600 0)", "local", {500, 0}},
    };
    gw_point centre;
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        const gw_geometry geometry = from_wkt(cases[i].wkt);
        cr_assert(gw_geometry_centre(&geometry, crs_named(cases[i].crs), &centre));
        cr_expect(centre.x == cases[i].centre.x && centre.y == cases[i].centre.y, "%s: %g %g",
                  cases[i].wkt, centre.x, centre.y);
    }
    const gw_geometry empty = from_wkt("MULTIPOINT (EMPTY)");
    cr_assert_not(gw_geometry_centre(&empty, crs_named(NULL), &centre));
}
