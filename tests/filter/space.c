/* Spatial relations and distances. */
#include "table.h"

#define SQUARE "POLYGON((0 0, 4 0, 4 4, 0 4, 0 0))"

static void fill(void)
{
    TABLE("*geom:Geometry,home:Point", "i|POINT (1 1)|POINT (1 1.001)", "t|POINT (4 2)|POINT (4 2)",
          "x|LINESTRING (2 2, 6 2)|POINT (9 9)", "o|POLYGON ((2 2, 6 2, 6 6, 2 6, 2 2))",
          ("e|" SQUARE), "c|POLYGON ((-1 -1, 5 -1, 5 5, -1 5, -1 -1))|POINT (0 0)", "d|POINT (9 9)",
          "0|POINT EMPTY", "n");
}

TestSuite(space, .init = fill, .fini = table_free);

Test(space, relations_in_both_languages_and_both_orders)
{
    static const char *const relations[][3] = {
        {"INTERSECTS", "INTERSECTS", "itxoec"},
        {"DISJOINT", "DISJOINT", "d0"},
        {"EQUALS", "EQUALS", "e"},
        {"TOUCHES", "TOUCHES", "t"},
        {"CROSSES", "CROSSES", "x"},
        {"OVERLAPS", "OVERLAPS", "o"},
        {"WITHIN", "CONTAINS", "ie"},
        {"CONTAINS", "WITHIN", "ec"},
    };
    static const char *const squares[] = {SQUARE, ("'" SQUARE "'"), "BBOX(0, 0, 4, 4)",
                                          "BBOX(0, 0, -9, 4, 4, 9)", "ENVELOPE(0, 4, 4, 0)"};
    for (size_t i = 0; i < GW_COUNT_OF(relations); i++) {
        for (size_t j = 0; j < GW_COUNT_OF(squares); j++) {
            expect_ids(formatted("%s(geom, %s)", relations[i][0], squares[j]), relations[i][2]);
            expect_ids(formatted("s_%s(%s, geom)", relations[i][1], squares[j]), relations[i][2]);
        }
    }
}

Test(space, other_spellings)
{
    expect_ids("BBOX(geom, 8, 8, 10, 10)", "d");
    expect_ids("BBOX(geom, 8, 8, 10, 10, 'EPSG:4326')", "d");
    expect_ids("BBOX(geom, ENVELOPE(8, 10, 10, 8))", "d");
    expect_ids("BBOX(home, 8, 8, 10, 10)", "x");
    expect_ids("NOT BBOX(geom, 0, 0, 8, 8)", "d0");
    expect_ids("geom = POINT Z (9 9 1)", "d");
    expect_ids("EQUALS(geom, POINT EMPTY)", "0");
    expect_ids("RELATE(geom, " SQUARE ", T*F**F***)", "ie");
    expect_ids("RELATE(" SQUARE ", geom, 'T*F**F***')", "ec");
    expect_ids("RELATE(geom, " SQUARE ", FF0FFF212)", "d");
    expect_ids("geometryType(geom) = 'LineString' OR getX(geom) - getY(geom) = 2", "tx");
    expect_ids("fid = 'n' AND CONTAINS(BBOX(170, 0, -170, 5), POINT(-175 1))", "n");
}

Test(space, attribute_against_attribute)
{
    expect_ids("INTERSECTS(geom, home)", "tc");
    expect_ids("DISJOINT(geom, home)", "ix");
    expect_ids("WITHIN(home, geom) AND CONTAINS(geom, home)", "tc");
    expect_ids("DWITHIN(geom, home, 111, meters)", "itc");
    expect_ids("BEYOND(geom, home, 110, meters)", "ix");
}

Test(space, boxes_cross_the_antimeridian)
{
    TABLE("geom:Point", "a|POINT (179 0)", "b|POINT (-179 0)", "c|POINT (0 0)");
    expect_ids("BBOX(geom, 178, -45, -178, 45)", "ab");
    expect_ids("S_WITHIN(geom, BBOX(178, -45, -178, 45))", "ab");
    expect_ids("DWITHIN(geom, POINT(180 0), 112, kilometers)", "ab");
}

Test(space, distances_are_geodesic)
{
    TABLE("geom:Point", "p|POINT (2.350987 48.856667)", "q|POINT (-0.8856761 52.7563759)");
    expect_ids("DWITHIN(geom, POINT(37.630866 55.752256), 2500, kilometers) AND IN ('p')", "p");
    expect_ids("DWITHIN(geom, POINT(37.630866 55.752256), 2490, kilometers) AND IN ('p')", "");
    /* q is 125.4 m away. */
    static const char *const distances[][2] = {
        {"126, meters", "125, meters"},
        {"412, feet", "411, feet"},
        {"0.078, statute miles", "0.0779, statute miles"},
        {"0.068, nautical miles", "0.0677, 'nautical miles'"},
        {"'200m'", "'0.1km'"},
    };
    const char *centre = "POINT(-0.8838196 52.7563395)";
    for (size_t i = 0; i < GW_COUNT_OF(distances); i++) {
        expect_ids(formatted("DWITHIN(geom, %s, %s)", centre, distances[i][0]), "q");
        expect_ids(formatted("BEYOND(%s, geom, %s)", centre, distances[i][0]), "p");
        expect_ids(formatted("DWITHIN(geom, %s, %s)", centre, distances[i][1]), "");
    }
}

Test(space, a_polygon_may_cross_itself)
{
    TABLE("geom:Point", "a|POINT (0.5 1)", "b|POINT (1 0.2)", "c|POINT (1.5 1)");
    expect_ids("WITHIN(geom, POLYGON((0 0, 2 2, 2 0, 0 2, 0 0)))", "ac");
}

Test(space, literals_in_another_crs)
{
    /* Web Mercator has (1 1) at (111319.5 111325.1). */
    TABLE("geom:Point", "a|POINT (1 1)", "b|POINT (2 1)");
    expect_ids("BBOX(geom, 111000, 111000, 112000, 112000, 'EPSG:3857')", "a");
    expect_ids("DWITHIN(geom, SRID=3857;POINT(111319 111325), 2, meters)", "a");
    expect_ids("DWITHIN(geom, 'SRID=3857;POINT(111319 111325)', 2m)", "a");
    expect_ids("BEYOND(geom, 'srid=3857;POINT(111319 111325)', 1.5 km)", "b");
    expect_ids("INTERSECTS(geom, 'SRID=3857;POLYGON((0 0, 3e5 0, 0 3e5, 0 0))')", "a");
    cr_expect_str_eq(matching_in("EPSG:3857", "BBOX(geom, 111000, 111000, 112000, 112000)"), "a");
    cr_expect_str_eq(matching_in("EPSG:3857", "BBOX(geom, 1.5, 0, 3, 3, 'EPSG:4326')"), "b");
}

Test(space, refusals)
{
    expect_refusal("BBOX(geom, 0, 0, 4)", "as in BBOX(geom, west, south, east, north)");
    expect_refusal("BBOX(geom, 40, -100, 50, -90)", "south");
    expect_refusal("BBOX(geom, 0, 0, 1, 1, 'EPSG:nope')", "nope");
    expect_refusal("INTERSECTS(geom, POINT(10 95))", "95");
    expect_refusal("INTERSECTS(geom, POLYGON((0 0, 1 0, 1 1, 0 1)))", "ring");
    expect_refusal("INTERSECTS(geom, 5)", "expected a geometry, but this is a number");
    expect_refusal("INTERSECTS(geom)", "INTERSECTS takes 2 arguments, not 1");
    expect_refusal("DWITHIN(geom, home, 5)", "expected a unit");
    expect_refusal("DWITHIN(geom, home, 5, degrees)", "expected a unit");
    expect_refusal("DWITHIN(geom, home, -5, meters)", "distance of 0 or more");
    expect_refusal("RELATE(geom, home, TTTTTTTTTTTTTTTT)", "DE-9IM");
    expect_refusal("geom < home", "geom is a geometry, which cannot be compared");
}

Test(space, distances_to_boxes)
{
    TABLE("geom:Point", "a|POINT (179.5 0)", "b|POINT (-179.5 0)", "c|POINT (0 1.001)");
    expect_ids("DWITHIN(geom, BBOX(179, -1, -179, 1), 1m)", "ab");
    expect_ids("DWITHIN(geom, BBOX(0, 0, 0, 1), 111m)", "c");
    expect_ids("DWITHIN(geom, BBOX(0, 1, 0, 1), 110m)", "");
}

Test(space, postgis_names_suggest_only_their_twins)
{
    TABLE("geom:Point", "a|POINT (1 1)");
    expect_refusal("ST_DWithin(geom, geom, 5)", "did you mean DWITHIN?");
    expect_refusal("INTERSECTS(geom, ST_MakeEnvelope(0, 0, 1, 1))",
                   "no function ST_MakeEnvelope\n");
}
