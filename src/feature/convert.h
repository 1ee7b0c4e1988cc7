/* The one rule by which a loose value, from a file, a record, a frame or a person, becomes a value
 * of an attribute. Each call takes any spelling that means one thing, and otherwise fails with
 * GW_ERR_INVALID and a message that quotes the value. Results borrow from the value and `arena`. */
#ifndef GW_FEATURE_CONVERT_H
#define GW_FEATURE_CONVERT_H

#include "base/json.h"
#include "feature/schema.h"
#include "feature/stamp.h"

/* What a mapping knows of a field that no single value can tell. Zero: nothing. */
typedef struct {
    gw_time_spelling time;
    unsigned ruled_out; /* Readings that its times do not have. */
    int first_year;     /* Of the hundred that a two-digit year may be. */
    bool decimal_comma;
    bool leading_zeros; /* `007` and `+7` are numbers, and no codes. */
} gw_spelling;

/* Makes the value fit `attribute`, where nothing is lost by it. Null gives null, and so does blank
 * text, or a word such as `NA`, unless it fits as it is. */
gw_status gw_value_read(const gw_value *value, const gw_attribute *attribute,
                        const gw_spelling *spelling, gw_arena *arena, gw_value *read,
                        gw_error *err);

/* The same with no spelling. */
gw_status gw_value_convert(const gw_value *value, const gw_attribute *attribute, gw_arena *arena,
                           gw_value *converted, gw_error *err);

/* The same in place, for a kind that has no items. A value that is refused stays as it is. */
gw_status gw_value_cast(gw_value *value, gw_kind kind, gw_arena *arena, gw_error *err);

/* The same for the attribute at `index`, which an error names. A geometry is brought from `crs` to
 * the schema's system; NULL means that it is in that system, unless it states another. */
gw_status gw_value_fit(const gw_value *value, const gw_schema *schema, int index, const gw_crs *crs,
                       gw_arena *arena, gw_value *fitted, gw_error *err);

/* For these, null fails too. */

gw_status gw_value_as_real(const gw_value *value, double *real, gw_error *err);
gw_status gw_value_as_time(const gw_value *value, int64_t *time_ms, gw_error *err);
/* `clock` is its time of day, or NULL if that is not apart. With no zone, it is read as UTC. */
gw_status gw_value_read_time(const gw_value *value, const gw_value *clock,
                             const gw_spelling *spelling, int64_t *time_ms, bool *has_zone,
                             gw_error *err);
/* WKT, WKB (also in hexadecimal), GeoJSON, [x, y], or an object with `lon` and `lat`. */
gw_status gw_value_as_geometry(const gw_value *value, gw_arena *arena, gw_geometry *geometry,
                               gw_error *err);
/* Text that is not empty, or the spelling of a number or the like. */
gw_status gw_value_as_id(const gw_value *value, gw_arena *arena, gw_text *id, gw_error *err);

/* True of the words that exports put for a missing value: `NA`, `null`, `\N` and the like. */
bool gw_text_says_missing(gw_text text);

/* Null, white space alone, or one of those words. */
bool gw_value_is_blank(const gw_value *value);

/* Whether it is a map shaped like a GeoJSON geometry. */
bool gw_value_is_geojson(const gw_value *value);

/* NULL unless `map` is a map with that key. `room` may be used for the result. */
const gw_value *gw_map_get(const gw_value *map, gw_text key, gw_value *room);

/* Null, or text: a string's own, and anything else as it was written. */
gw_status gw_value_of_json(const gw_json *json, gw_arena *arena, gw_value *value, gw_error *err);

/* An array or object as a list or map of those. */
gw_status gw_value_open_json(const gw_json *json, gw_arena *arena, gw_value *value, gw_error *err);

/* As gw_value_as_geometry, for an array or object. */
gw_status gw_json_as_geometry(const gw_json *json, gw_arena *arena, gw_geometry *geometry,
                              gw_error *err);

/* Fails with the value, and then the complaint: `is not a time`. */
gw_status gw_value_refuse(const gw_value *value, const char *complaint, gw_error *err);

/* The digits, if the text is WKB as PostGIS exports it. Otherwise empty. */
gw_text gw_hex_wkb_of(gw_text text);

/* The EPSG code that extended WKT gave it, or 0. */
uint32_t gw_stated_srid(const gw_geometry *geometry);

/* If it has such a code, removes it, and points `crs` at its system until the thread's next call.
 */
gw_status gw_geometry_take_crs(gw_geometry *geometry, gw_arena *arena, const gw_crs **crs,
                               gw_error *err);

/* Brings it from one system to another. Longitudes from 180 to 360 are western ones. */
gw_status gw_geometry_place(gw_geometry *geometry, const gw_crs *from, const gw_crs *to,
                            gw_arena *arena, gw_error *err);

#endif
