/* Reading the values of other people's Arrow arrays. */
#ifndef GW_FORMAT_ARROW_COLUMN_H
#define GW_FORMAT_ARROW_COLUMN_H

#include <geowake/arrow.h>

typedef enum {
    GW_LAYOUT_NULL,
    GW_LAYOUT_BITS,
    GW_LAYOUT_SIGNED,
    GW_LAYOUT_UNSIGNED,
    GW_LAYOUT_REAL,
    GW_LAYOUT_DECIMAL,
    GW_LAYOUT_TIME,
    GW_LAYOUT_OFFSETS,
    GW_LAYOUT_VIEWS,
    GW_LAYOUT_FIXED,
    GW_LAYOUT_LIST,
    GW_LAYOUT_FIXED_LIST,
    GW_LAYOUT_STRUCT
} gw_arrow_layout;

typedef struct gw_arrow_column {
    const char *name;
    gw_kind kind; /* Of the values that it gives. GW_NULL for a column of nothing but nulls. */
    gw_kind key_kind, item_kind;
    gw_text geo_metadata; /* Of a GeoArrow column, whose kind is GW_GEOMETRY. */

    /* Private. */
    gw_arrow_layout layout;
    int width;
    int64_t times, over; /* What makes its numbers milliseconds. */
    int scale;           /* Of a decimal. */
    struct gw_arrow_column *children, *dictionary;
    size_t child_count;
} gw_arrow_column;

/* Fails for a type that no attribute can hold. `column` borrows from both `schema` and `arena`. */
gw_status gw_arrow_column_open(const struct ArrowSchema *schema, gw_arena *arena,
                               gw_arrow_column *column, gw_error *err);

/* The same, but lists and maps may hold anything, and so have no kind of item. */
gw_status gw_arrow_column_open_nested(const struct ArrowSchema *schema, gw_arena *arena,
                                      gw_arrow_column *column, gw_error *err);

/* What a GeoArrow column's metadata names. Leaves `crs` as it is if that names none. */
gw_status gw_arrow_column_crs(const gw_arrow_column *column, gw_arena *arena, gw_crs *crs,
                              gw_error *err);

/* The value borrows from `array` and `arena`. */
gw_status gw_arrow_column_read(const gw_arrow_column *column, const struct ArrowArray *array,
                               int64_t row, gw_arena *arena, gw_value *value, gw_error *err);

#endif
