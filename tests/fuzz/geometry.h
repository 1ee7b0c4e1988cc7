/* What the WKT and WKB fuzzers ask of a geometry that was accepted. */
#ifndef TESTS_FUZZ_GEOMETRY_H
#define TESTS_FUZZ_GEOMETRY_H

#include "geo/distance.h"
#include "geo/geojson.h"
#include "geo/geometry.h"
#include "geo/shape.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition)
{
    if (!condition) abort();
}

static inline void require_round_trips(const gw_geometry *geometry, gw_arena *arena)
{
    gw_buffer first = {0}, second = {0};
    gw_geometry again;
    gw_buffer_add_wkt(&first, geometry);
    require(gw_geometry_parse(gw_buffer_text(&first), arena, &again, NULL) == GW_OK);
    gw_buffer_add_wkt(&second, &again);
    require(strcmp(gw_buffer_string(&first), gw_buffer_string(&second)) == 0);

    gw_json *json;
    gw_buffer_clear(&first);
    gw_json_add_geometry(&first, geometry);
    require(gw_json_parse(gw_buffer_text(&first), arena, &json, NULL) == GW_OK);
    require(gw_geometry_from_json(json, arena, &again, NULL) == GW_OK);
    gw_buffer_free(&first);
    gw_buffer_free(&second);
}

/* GEOS may refuse a pair, but must not crash on it. */
static inline void compare(const gw_geometry *a, const gw_geometry *b, const gw_crs *crs)
{
    gw_shape *shape;
    gw_ruler *ruler;
    require(gw_shape_of_geometry(a, crs, crs, &shape, NULL) == GW_OK);
    require(gw_ruler_new(a, crs, &ruler, NULL) == GW_OK);
    bool holds;
    for (int relation = GW_INTERSECTS; relation <= GW_COVERS; relation++)
        gw_shape_test(shape, (gw_relation)relation, b, &holds, NULL);
    gw_shape_relate(shape, gw_text_of("T********"), false, b, &holds, NULL);
    double metres;
    if (gw_ruler_measure(ruler, b, &metres, NULL) == GW_OK) require(metres >= 0);
    gw_ruler_free(ruler);
    gw_shape_free(shape);
}

static inline void exercise(const gw_geometry *geometry, gw_arena *arena)
{
    require_round_trips(geometry, arena);
    gw_geometry triangle;
    gw_geometry_parse(gw_text_of("POLYGON ((0 0, 3 0, 0 3, 0 0))"), arena, &triangle, NULL);
    gw_crs crs;
    gw_crs_parse(NULL, &crs, NULL);
    if (gw_geometry_check(geometry, &crs, NULL) != GW_OK) gw_crs_parse("local", &crs, NULL);
    if (gw_geometry_check(geometry, &crs, NULL) != GW_OK) return;
    compare(geometry, &triangle, &crs);
    compare(&triangle, geometry, &crs);
}

#endif
