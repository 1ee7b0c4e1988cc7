/* A table holds its rows in Arrow's own layout, so that exporting it copies nothing. */
#ifndef GW_ARROW_TABLE_H
#define GW_ARROW_TABLE_H

#include "base/parallel.h"
#include "column/cells.h"

#include <geowake/arrow.h>
#include <geowake/query.h>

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
    /* The batches of other threads, until it is finished. */
    gw_table *shares[GW_MOST_THREADS];
    gw_buffer basis; /* A JSON object; empty if the rows rest on the whole log. */
};

/* Whether a vector of this kind has offsets. */
static inline bool gw_kind_varies(gw_kind kind)
{
    return kind == GW_STRING || kind >= GW_UUID;
}

/* Starts a batch, if the last is full. False if memory has run out. */
bool gw_table_make_room(gw_table *table);

static inline gw_table_column *gw_table_last_batch(const gw_table *table)
{
    return &table->columns[(table->batch_count - 1) * table->field_count];
}

/* For a writer that gathers rows itself: an empty table with the output's columns, which is ready
 * to be exported once it is sealed. NULL and false mean that memory has run out. */
gw_table *gw_table_like(const gw_output *output);
void gw_table_add_row(gw_table *table, gw_output *output); /* A failure is the output's. */
bool gw_table_seal(gw_table *table);

/* -1 if the field is no attribute. */
int gw_table_attribute_of(const gw_table *table, size_t field);

/* Adds a row for each. The table was opened with their schema. */
gw_status gw_table_add_groups(gw_table *table, const gw_groups *groups, gw_error *err);

/* Whether each of its columns is the id or an attribute, as it is stored. */
bool gw_table_takes_cells(const gw_table *table);

/* Adds the chosen rows. Several threads may do that at once, each with its own number. */
gw_status gw_table_add_cells(gw_table *table, const gw_cells *cells, size_t thread, gw_error *err);

#endif
