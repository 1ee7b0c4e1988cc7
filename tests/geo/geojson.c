#include "geo/geojson.h"
#include "geo/helpers.h"

static gw_status read_json(gw_text text, gw_geometry *geometry)
{
    gw_json *json;
    ASSERT_OK(gw_json_parse(text, test_arena(), &json, &failure));
    return gw_geometry_from_json(json, test_arena(), geometry, &failure);
}

Test(geojson, goes_both_ways)
{
    static const char *const pairs[][2] = {
        {"POINT (1 2.5)", "{\"type\":\"Point\",\"coordinates\":[1,2.5]}"},
        {"POINT EMPTY", "{\"type\":\"Point\",\"coordinates\":[]}"},
        {"POINT ZM (1 2 3 4)", "{\"type\":\"Point\",\"coordinates\":[1,2,3,4]}"},
        {"MULTIPOINT Z ((1 2 3))", "{\"type\":\"MultiPoint\",\"coordinates\":[[1,2,3]]}"},
        {"MULTILINESTRING ((1 2, 3 4), EMPTY)",
         "{\"type\":\"MultiLineString\",\"coordinates\":[[[1,2],[3,4]],[]]}"},
        {"MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))",
         "{\"type\":\"MultiPolygon\",\"coordinates\":[[[[0,0],[1,0],[1,1],[0,0]]]]}"},
        {"GEOMETRYCOLLECTION (POLYGON EMPTY)", "{\"type\":\"GeometryCollection\",\"geometries\":"
                                               "[{\"type\":\"Polygon\",\"coordinates\":[]}]}"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(pairs); i++) {
        gw_geometry geometry;
        ASSERT_OK(read_json(gw_text_of(pairs[i][1]), &geometry));
        cr_assert_str_eq(to_wkt(&geometry), pairs[i][0]);
        gw_buffer json = {0};
        gw_json_add_geometry(&json, &geometry);
        cr_assert_str_eq(gw_buffer_string(&json), pairs[i][1]);
        gw_buffer_free(&json);
    }
}

Test(geojson, never_passes_m_off_as_height)
{
    const gw_geometry measured = from_wkt("POINT M (1 2 3)");
    gw_buffer json = {0};
    gw_json_add_geometry(&json, &measured);
    cr_assert_str_eq(gw_buffer_string(&json), "{\"type\":\"Point\",\"coordinates\":[1,2]}");
    gw_buffer_free(&json);
}

Test(geojson, keeps_the_dimensions_that_every_position_has)
{
    gw_geometry geometry;
    ASSERT_OK(read_json(gw_text_of("{\"type\":\"LineString\",\"coordinates\":[[1,2,3],[4,5]]}"),
                        &geometry));
    cr_assert_str_eq(to_wkt(&geometry), "LINESTRING (1 2, 4 5)");
}

Test(geojson, refuses_each_invalid_example_by_name)
{
    static const char *const pairs[][2] = {
        {"bbox_not4or6", "bbox is an array of 3, expected an array of 4 or 6"},
        {"bbox_not_list", "bbox is a string"},
        {"bbox_not_numbers", "bbox[3] is a string"},
        {"coordinates_1d", "coordinates[0] is a number (5), expected an array of positions"},
        {"coordinates_empty_position", "coordinates[0][2] is an array of 0, expected a position"},
        {"coordinates_missing", "no \"coordinates\""},
        {"coordinates_string", "coordinates[0] is a string"},
        {"depth_deep_point", "coordinates is an array of 1, expected a position"},
        {"depth_deep_polygon", "coordinates[0][0] is an array of 1, expected a position"},
        {"depth_shallow_linestring", "coordinates[0] is a number"},
        {"depth_shallow_multipolygon", "coordinates[0][0][0] is a number"},
        {"depth_shallow_polygon", "coordinates[0][0] is a number"},
        {"geometrycollection_null_geometry", "geometries[0] is null"},
        {"mislabeled_point", "expected an array of rings"},
        {"missing_type", "no \"type\""},
        {"wrong_geometry_type", "type is a string (SomeThingElse)"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(pairs); i++) {
        const char *name = formatted(
            "geojson-validity/invalid_structure/invalid_geometry_%s.geojson", pairs[i][0]);
        gw_geometry geometry;
        ASSERT_FAILS(read_json(read_file(shared_data(name)), &geometry), GW_ERR_INVALID,
                     pairs[i][1]);
    }
}
