/** Attribute values. */
#ifndef GEOWAKE_VALUE_H
#define GEOWAKE_VALUE_H

#include <geowake/geometry.h>

typedef enum {
    GW_NULL = 0,
    GW_STRING,
    GW_INTEGER, /**< 32 bits. */
    GW_LONG,
    GW_FLOAT,
    GW_DOUBLE,
    GW_BOOLEAN,
    GW_DATE, /**< An instant in milliseconds, as in GeoMesa. */
    GW_TIMESTAMP,
    GW_UUID,
    GW_BYTES,
    GW_LIST,
    GW_MAP,
    GW_GEOMETRY
} gw_kind;

typedef struct gw_value gw_value;

/** The items of a list, or the keys and values of a map in turn. Read with gw_items_next. */
typedef struct {
    size_t count;           /**< Twice the number of entries, for a map. */
    const gw_value *values; /**< Set this to write. NULL in a value read from a feature. */
    const uint8_t *packed;  /**< Private from here on. */
    uint8_t kinds[2];
} gw_items;

/** A zeroed value is null. Text, bytes, items and WKB are borrowed. */
struct gw_value {
    gw_kind kind;
    union {
        gw_text text;         /**< GW_STRING */
        int64_t integer;      /**< GW_INTEGER, GW_LONG */
        double real;          /**< GW_FLOAT, GW_DOUBLE */
        bool boolean;         /**< GW_BOOLEAN */
        int64_t time_ms;      /**< GW_DATE, GW_TIMESTAMP */
        uint8_t uuid[16];     /**< GW_UUID */
        gw_bytes bytes;       /**< GW_BYTES */
        gw_items items;       /**< GW_LIST, GW_MAP */
        gw_geometry geometry; /**< GW_GEOMETRY */
    };
};

/** Takes the first item off `items`, which should be a copy. False when none is left. */
GW_API bool gw_items_next(gw_items *items, gw_value *item);

/** Shorthands. A writer takes an integer for any number attribute that holds it exactly. */
GW_API gw_value gw_string_value(const char *string);
GW_API gw_value gw_integer_value(int64_t integer);
GW_API gw_value gw_real_value(double real);
GW_API gw_value gw_boolean_value(bool boolean);
GW_API gw_value gw_time_value(int64_t time_ms);
GW_API gw_value gw_point_value(double x, double y);

#endif
