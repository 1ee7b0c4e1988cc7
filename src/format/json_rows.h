/* Makes rows of JSON values: GeoJSON objects, which are held to RFC 7946, or plain records. */
#ifndef GW_FORMAT_JSON_ROWS_H
#define GW_FORMAT_JSON_ROWS_H

#include "format/reader.h"

/* Start with {.options = options}, and in the end free `cells` and `path`. */
typedef struct {
    gw_reader_options options;
    gw_cell *cells;
    size_t count, capacity;
    gw_buffer path;
    const gw_json *envelope; /* Of the rows being added. They share what a path names in it. */
} gw_json_rows;

bool gw_json_has_type(const gw_json *object, const char *type);

/* Passes on the rows of a value that stands alone. Only a collection has more than one. */
gw_status gw_json_rows_add(gw_json_rows *rows, const gw_json *value, uint64_t line, gw_error *err);

/* Passes on the row of a member of a collection's `features`. */
gw_status gw_json_rows_add_feature(gw_json_rows *rows, const gw_json *feature, uint64_t line,
                                   gw_error *err);

/* Reads the `crs` member that GeoJSON had before RFC 7946. Without one, leaves `crs` as it is. */
gw_status gw_geojson_crs(const gw_json *object, gw_crs *crs, gw_error *err);

/* The same for the file, which can have only one. */
gw_status gw_json_rows_read_crs(gw_json_rows *rows, const gw_json *object, gw_error *err);

/* Checks the members of a collection, and passes on whatever features it still holds. */
gw_status gw_json_rows_add_collection(gw_json_rows *rows, const gw_json *collection, uint64_t line,
                                      gw_error *err);

#endif
