/* A table holds its rows in Arrow's own layout, so that exporting it copies nothing. */
#ifndef GW_ARROW_TABLE_H
#define GW_ARROW_TABLE_H

#include "base/buffer.h"

#include <geowake/arrow.h>

#include <stdatomic.h>

/* One column of one batch, or the items of such a column. */
typedef struct {
    gw_kind kind;
    int64_t length, null_count;
    gw_buffer validity, offsets, data;
} gw_vector;

/* A list has its items in `items[0]`; a map has its keys there and its values in `items[1]`. */
typedef struct {
    gw_vector values, items[2];
} gw_table_column;

typedef struct {
    const char *name;
    gw_kind kind, item_kinds[2];
} gw_table_field;

struct gw_table {
    atomic_size_t references;
    gw_output *output; /* NULL once the table is finished. */
    gw_arena *arena;
    gw_crs crs;
    gw_table_field *fields;
    size_t field_count;
    gw_table_column *columns; /* `field_count` for each batch. */
    size_t batch_count, column_capacity;
    size_t batch_bytes; /* Of the values of varying size in the last batch. */
    uint64_t rows;
    gw_buffer basis; /* A JSON object; empty if the rows rest on the whole log. */
};

/* Whether a vector of this kind has offsets. */
static inline bool gw_kind_varies(gw_kind kind)
{
    return kind == GW_STRING || kind >= GW_UUID;
}

#endif
