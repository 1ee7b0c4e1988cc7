/* The WKT of a KML placemark's points, lines and polygons. */
#ifndef GW_FORMAT_KML_SHAPE_H
#define GW_FORMAT_KML_SHAPE_H

#include "base/buffer.h"

typedef enum { GW_KML_POINT, GW_KML_LINE, GW_KML_OUTER_RING, GW_KML_INNER_RING } gw_kml_part_kind;

typedef struct {
    gw_kml_part_kind kind;
    const char *coordinates; /* Tuples of `lon,lat` or `lon,lat,altitude`, between spaces. */
} gw_kml_part;

/* Reads the numbers of a tuple, with commas or else spaces between them, and moves past it. The
 * altitude is empty if there is none. False if it is no tuple. */
bool gw_kml_take_tuple(const char **at, bool has_commas, gw_text tuple[3]);

/* Holes follow their outer ring. It has Z if any altitude is other than 0. False if
 * some coordinates are malformed. */
bool gw_kml_add_wkt(gw_buffer *wkt, const gw_kml_part *parts, size_t count);

#endif
