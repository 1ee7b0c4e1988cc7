/* Which columns a Parquet file gives, and the text of their values. */
#ifndef GW_FORMAT_PARQUET_FIELDS_H
#define GW_FORMAT_PARQUET_FIELDS_H

#include "format/arrow_column.h"
#include "format/reader.h"

#include <carquet/carquet.h>

enum { GW_MAX_STRUCT_DEPTH = 16 };

typedef struct {
    gw_arrow_column source;
    int64_t steps[GW_MAX_STRUCT_DEPTH]; /* The children that lead to it from the row. */
    int depth;
    uint32_t column;
    bool is_day, lacks_zone;
    gw_crs crs; /* Of a geometry. Nameless if the file does not say. */
} gw_parquet_field;

/* Start with the first four, and in the end free `items` and `path`. */
typedef struct {
    const gw_reader_options *options;
    const carquet_reader_t *file;
    const struct ArrowSchema *stored; /* As Arrow had it, if that wrote the file. */
    gw_arena *arena;
    gw_parquet_field *items;
    size_t count, capacity;
    bool is_result; /* Its first column is `fid`. */
    /* Private. */
    const gw_json *geo;
    int32_t element; /* Of the file's schema: the last leaf that has been met. */
    gw_buffer path;
    bool has_told;
} gw_parquet_fields;

/* Takes them from the schema of a row group, from which they borrow. */
gw_status gw_parquet_fields_read(gw_parquet_fields *fields, const struct ArrowSchema *schema,
                                 gw_error *err);

/* Adds the text of a row's value, if it has one, and sets the cell's kind. */
gw_status gw_parquet_field_text(const gw_parquet_field *field, const struct ArrowArray *rows,
                                int64_t row, gw_arena *arena, gw_buffer *text, gw_cell_kind *kind,
                                gw_error *err);

#endif
