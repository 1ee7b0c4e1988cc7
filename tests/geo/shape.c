#include "geo/shape.h"
#include "geo/geojson.h"
#include "geo/geometry.h"
#include "geo/helpers.h"

#define SQUARE "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"

static gw_shape *shape_of(const gw_geometry *geometry)
{
    gw_shape *shape;
    const gw_crs *crs = crs_named(NULL);
    ASSERT_OK(gw_shape_of_geometry(geometry, crs, crs, &shape, &failure));
    return shape;
}

/* The relations that hold, in the order of gw_relation. */
static const char *relations(gw_shape *shape, const gw_geometry *geometry)
{
    static const char *const names[] = {"intersects", "disjoint", "equals",   "touches", "crosses",
                                        "overlaps",   "within",   "contains", "covered", "covers"};
    const char *found = "";
    for (int relation = GW_INTERSECTS; relation <= GW_COVERS; relation++) {
        bool holds;
        ASSERT_OK(gw_shape_test(shape, (gw_relation)relation, geometry, &holds, &failure));
        if (holds) found = formatted("%s%s%s", found, *found ? " " : "", names[relation]);
    }
    return found;
}

static void expect(gw_shape *shape, const char *wkt, const char *wanted)
{
    const gw_geometry geometry = from_wkt(wkt);
    const char *found = relations(shape, &geometry);
    cr_expect_str_eq(found, wanted, "%s: found '%s', expected '%s'", wkt, found, wanted);
}

Test(shape, answers_every_relation)
{
    static const char *const cases[][3] = {
        {"POINT (1 1)", SQUARE, "intersects within covered"},
        {"POINT (0 1)", SQUARE, "intersects touches covered"},
        {"POINT (5 1)", SQUARE, "disjoint"},
        {"POINT Z (1 1 9)", "POINT (1 1)", "intersects equals within contains covered covers"},
        {"POINT (0 0)", "LINESTRING (0 0, 1 1)", "intersects touches covered"},
        {"LINESTRING (-1 1, 5 1)", SQUARE, "intersects crosses"},
        {"POLYGON ((2 2, 6 2, 6 6, 2 2))", SQUARE, "intersects overlaps"},
        {SQUARE, "LINESTRING (1 1, 2 2)", "intersects contains covers"},
        {"POINT EMPTY", SQUARE, "disjoint"},
        {SQUARE, "GEOMETRYCOLLECTION (POINT EMPTY)", "disjoint"},
        {"LINESTRING (1 1, 1 1)", SQUARE, "intersects within covered"},
        {"POINT (1 1)", "POLYGON ((0 0, 2 2, 2 2, 0 0))", "intersects within covered"},
        /* A bow tie, on either side. */
        {"POINT (0.5 2)", "POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))", "intersects within covered"},
        {"POINT (2 0.5)", "POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))", "disjoint"},
        {"POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))", SQUARE, "intersects within covered"},
        /* A hole outside its shell is an island, on either side. */
        {"POINT (8 6)", "POLYGON ((0 0, 4 0, 4 4, 0 0), (5 5, 9 5, 9 9, 5 5))",
         "intersects within covered"},
        {"POLYGON ((0 0, 4 0, 4 4, 0 0), (5 5, 9 5, 9 9, 5 5))", "POINT (8 6)",
         "intersects contains covers"},
        /* Members that overlap. */
        {"POINT (3 3)", "MULTIPOLYGON (((0 0, 4 0, 4 4, 0 4, 0 0)), ((2 2, 6 2, 6 6, 2 6, 2 2)))",
         "intersects within covered"},
        {"LINESTRING (1 1, 5 5)",
         "GEOMETRYCOLLECTION (" SQUARE ", POLYGON ((2 2, 6 2, 6 6, 2 6, 2 2)), POINT (9 9), "
         "LINESTRING (1 2, -3 2), POINT EMPTY)",
         "intersects within covered"},
        {"GEOMETRYCOLLECTION (POINT (1 1), LINESTRING (0 2, 1 3))", "LINESTRING (0 0, 2 2)",
         "intersects crosses"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        const gw_geometry geometry = from_wkt(cases[i][1]);
        gw_shape *shape = shape_of(&geometry);
        expect(shape, cases[i][0], cases[i][2]);
        gw_shape_free(shape);
    }
}

Test(shape, a_box_can_cross_the_antimeridian_or_be_flat)
{
    const gw_crs *crs = crs_named(NULL);
    gw_shape *shape;
    ASSERT_OK(gw_shape_of_box(&(gw_box){178, -45, -178, 45}, crs, crs, &shape, &failure));
    expect(shape, "POINT (-179 0)", "intersects within covered");
    expect(shape, "MULTIPOINT (179 0, -179 0)", "intersects within covered");
    expect(shape, "LINESTRING (170 0, -170 0)", "disjoint");
    gw_shape_free(shape);
    ASSERT_OK(gw_shape_of_box(&(gw_box){0, 1, 4, 1}, crs, crs, &shape, &failure));
    expect(shape, "POINT (2 1)", "intersects within covered");
    expect(shape, "LINESTRING (2 0, 2 2)", "intersects crosses");
    gw_shape_free(shape);
}

Test(shape, edges_are_straight_in_the_crs_they_were_given_in)
{
    gw_shape *shape;
    const gw_box around_pole = {-1e5, -1e5, 1e5, 1e5};
    ASSERT_OK(gw_shape_of_box(&around_pole, crs_named("3413"), crs_named(NULL), &shape, &failure));
    expect(shape, "POINT (-180 89.5)", "intersects within covered");
    expect(shape, "POINT (0 88.8)", "intersects within covered");
    expect(shape, "POINT (45 88.8)", "disjoint");
    expect(shape, "POINT (0 -90)", "disjoint");
    gw_shape_free(shape);
}

Test(shape, queens_touches_itself_and_still_works)
{
    gw_json *file;
    ASSERT_OK(gw_json_parse(read_file(shared_data("geofences/nyc_boroughs.geojson")), test_arena(),
                            &file, &failure));
    const gw_geometry airport = from_wkt("POINT (-73.78 40.645)");
    int holding = 0;
    for (const gw_json *feature = gw_json_get(file, "features")->first; feature;
         feature = feature->next) {
        gw_geometry borough;
        ASSERT_OK(gw_geometry_from_json(gw_json_get(feature, "geometry"), test_arena(), &borough,
                                        &failure));
        gw_shape *shape = shape_of(&borough);
        if (strcmp(relations(shape, &airport), "intersects within covered") == 0) {
            holding++;
            bool equal;
            ASSERT_OK(gw_shape_test(shape, GW_EQUALS, &borough, &equal, &failure));
            cr_assert(equal);
        }
        gw_shape_free(shape);
    }
    cr_assert_eq(holding, 1);
}

static bool relates(gw_shape *shape, const char *pattern, bool shape_first, const gw_geometry *g)
{
    bool holds;
    ASSERT_OK(gw_shape_relate(shape, gw_text_of(pattern), shape_first, g, &holds, &failure));
    return holds;
}

Test(shape, relate_takes_only_whole_patterns)
{
    const gw_geometry square = from_wkt(SQUARE), point = from_wkt("POINT (1 1)");
    gw_shape *shape = shape_of(&square);
    cr_assert(relates(shape, "0ffFFF212", false, &point));
    cr_assert(relates(shape, "0F2FF1FFt", true, &point));
    cr_assert_not(relates(shape, "1********", false, &point));
    bool holds;
    ASSERT_FAILS(
        gw_shape_relate(shape, gw_text_of("TTTTTTTTTTTT"), false, &point, &holds, &failure),
        GW_ERR_INVALID, "DE-9IM");
    ASSERT_FAILS(gw_relate_pattern_check(gw_text_of("T*F**F**3"), &failure), GW_ERR_INVALID,
                 "9 of");
    gw_shape_free(shape);
}

/* On a small grid, so that vertices and edges often coincide. */
static const char *random_positions(uint64_t *seed, int count)
{
    const char *position =
        formatted("%d %d", (int)random_below(seed, 5), (int)random_below(seed, 5));
    return count == 1 ? position : formatted("%s, %s", position, random_positions(seed, count - 1));
}

static gw_geometry random_geometry(uint64_t *seed)
{
    const char *first = random_positions(seed, 1), *rest = random_positions(seed, 2);
    switch (random_below(seed, 5)) {
    case 0: return from_wkt(formatted("POINT (%s)", first));
    case 1: return from_wkt(formatted("MULTIPOINT (%s)", rest));
    case 2: return from_wkt(formatted("LINESTRING (%s)", rest));
    default: return from_wkt(formatted("POLYGON ((%s, %s, %s))", first, rest, first));
    }
}

Test(shape, short_cuts_agree_with_the_matrix)
{
    static const struct {
        gw_relation relation;
        const char *patterns[5];
    } definitions[] = {
        {GW_DISJOINT, {"FF*FF****"}},
        {GW_EQUALS, {"T*F**FFF*"}},
        {GW_TOUCHES, {"FT*******", "F**T*****", "F***T****"}},
        {GW_WITHIN, {"T*F**F***"}},
        {GW_COVERED_BY, {"T*F**F***", "*TF**F***", "**FT*F***", "**F*TF***"}},
    };
    const gw_crs *crs = crs_named(NULL);
    uint64_t seed = 7;
    for (int round = 0; round < 1500; round++) {
        const gw_geometry geometry = random_geometry(&seed), other = random_geometry(&seed);
        gw_box box;
        gw_geometry_bounds(&other, &box);
        gw_shape *shape;
        ASSERT_OK(round % 2 ? gw_shape_of_box(&box, crs, crs, &shape, &failure)
                            : gw_shape_of_geometry(&other, crs, crs, &shape, &failure));
        for (size_t i = 0; i < 2 * GW_COUNT_OF(definitions); i++) {
            const bool swapped = i % 2;
            const gw_relation relation = definitions[i / 2].relation;
            bool wanted = false, holds;
            for (const char *const *pattern = definitions[i / 2].patterns; *pattern; pattern++)
                wanted |= relates(shape, *pattern, swapped, &geometry);
            ASSERT_OK(gw_shape_test(shape, swapped ? gw_relation_converse(relation) : relation,
                                    &geometry, &holds, &failure));
            if (holds != wanted)
                cr_assert_fail("round %d, test %zu: %s, %s", round, i, to_wkt(&geometry),
                               to_wkt(&other));
        }
        gw_shape_free(shape);
    }
}
