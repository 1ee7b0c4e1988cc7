/* Spatial predicates against a prepared shape. Edges are straight lines in x and y. Invalid
 * polygons are repaired, and a collection is the union of its members. */
#ifndef GW_GEO_SHAPE_H
#define GW_GEO_SHAPE_H

#include <geowake/geometry.h>

/* For one thread at a time. Cheap to make: it calls GEOS only once a test needs it. */
typedef struct gw_shape gw_shape;

typedef enum {
    GW_INTERSECTS,
    GW_DISJOINT,
    GW_EQUALS,
    GW_TOUCHES,
    GW_CROSSES,
    GW_OVERLAPS,
    GW_WITHIN,
    GW_CONTAINS,
    GW_COVERED_BY,
    GW_COVERS
} gw_relation;

/* The relation that holds with the two sides swapped. */
gw_relation gw_relation_converse(gw_relation relation);

/* The shape is given in `crs`, and the geometries that it tests in `tested_crs`. If they differ,
 * each is reprojected for its test, and one that has no place in `crs` is apart from the shape.
 * Both check their input against `crs`, and keep none of their arguments. */
gw_status gw_shape_of_geometry(const gw_geometry *geometry, const gw_crs *crs,
                               const gw_crs *tested_crs, gw_shape **shape, gw_error *err);
gw_status gw_shape_of_box(const gw_box *box, const gw_crs *crs, const gw_crs *tested_crs,
                          gw_shape **shape, gw_error *err);
void gw_shape_free(gw_shape *shape);

/* Boxes in `tested_crs`, each with west <= east, one of which meets any geometry that intersects
 * the shape. Returns how many: none for an empty shape. They last as long as the shape. */
size_t gw_shape_boxes(const gw_shape *shape, const gw_box **boxes);

/* Whether `geometry RELATION shape` holds: with GW_WITHIN, the geometry is within the shape. */
gw_status gw_shape_test(gw_shape *shape, gw_relation relation, const gw_geometry *geometry,
                        bool *holds, gw_error *err);

/* A DE-9IM pattern is nine of `T`, `F`, `*`, `0`, `1` and `2`, in either case. */
gw_status gw_relate_pattern_check(gw_text pattern, gw_error *err);

/* Matches the DE-9IM matrix of (geometry, shape), or of (shape, geometry) if `shape_first`. */
gw_status gw_shape_relate(gw_shape *shape, gw_text pattern, bool shape_first,
                          const gw_geometry *geometry, bool *holds, gw_error *err);

#endif
