/** Geometry. Coordinates are x then y (longitude first) everywhere. */
#ifndef GEOWAKE_GEOMETRY_H
#define GEOWAKE_GEOMETRY_H

#include <geowake/text.h>

typedef struct {
    double x, y;
} gw_point;

/** Edges included. In a geographic CRS, west > east crosses the antimeridian. */
typedef struct {
    double west, south, east, north;
} gw_box;

/** The values are those of WKB. */
typedef enum {
    GW_ANY_GEOMETRY = 0,
    GW_POINT,
    GW_LINESTRING,
    GW_POLYGON,
    GW_MULTIPOINT,
    GW_MULTILINESTRING,
    GW_MULTIPOLYGON,
    GW_GEOMETRYCOLLECTION
} gw_geometry_type;

/** A plain 2-D `point` if `wkb.data` is NULL; otherwise any geometry, as borrowed WKB. */
typedef struct {
    gw_point point;
    gw_bytes wkb;
} gw_geometry;

/** A coordinate reference system. */
typedef struct {
    char name[24];                   /**< `EPSG:4326`, another EPSG code, or `local`. */
    bool geographic;                 /**< Degrees, with geodesic distances. Otherwise a plane. */
    double metres_per_unit;          /**< On a plane. */
    double semi_major_m, flattening; /**< If geographic. */
} gw_crs;

/** Reads `EPSG:N`, `N`, an OGC URI or URN, `CRS84`, `WGS84` or `local`. NULL means WGS 84. */
GW_API gw_status gw_crs_parse(const char *text, gw_crs *crs, gw_error *err);

/** Reads `west,south,east,north`. */
GW_API gw_status gw_box_parse(const char *text, gw_box *box, gw_error *err);

/** Reads WKT, with Z and M. The geometry borrows from `arena`. */
GW_API gw_status gw_geometry_parse(gw_text wkt, gw_arena *arena, gw_geometry *geometry,
                                   gw_error *err);

GW_API gw_geometry_type gw_geometry_type_of(const gw_geometry *geometry);

#endif
