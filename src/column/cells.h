/* A block's attributes as a reader numbers them, which in a layer is not as they are stored. */
#ifndef GW_COLUMN_CELLS_H
#define GW_COLUMN_CELLS_H

#include "column/block.h"

typedef struct {
    gw_block *block;
    const gw_schema *source; /* Of the stored attributes. */
    const int *indexes;      /* Of each of the reader's attributes among those. NULL: the same. */
} gw_cells;

/* Takes a block whose chosen rows match. Calls with one `thread`, which is below GW_MOST_THREADS,
 * never overlap. */
typedef gw_status gw_cells_fn(const gw_cells *cells, size_t thread, void *ctx, gw_error *err);

static inline size_t gw_cells_place(const gw_cells *cells, int attribute)
{
    return (size_t)(cells->indexes ? cells->indexes[attribute] : attribute);
}

static inline gw_status gw_cells_read(const gw_cells *cells, int attribute, gw_error *err)
{
    return gw_block_read(cells->block, GW_FIRST_ATTRIBUTE_COLUMN + gw_cells_place(cells, attribute),
                         err);
}

/* These two need the attribute to have been read. */

static inline const gw_column *gw_cells_column(const gw_cells *cells, int attribute)
{
    return &cells->block->columns[GW_FIRST_ATTRIBUTE_COLUMN + gw_cells_place(cells, attribute)];
}

static inline gw_status gw_cells_value(const gw_cells *cells, int attribute, size_t row,
                                       gw_value *value, gw_error *err)
{
    return gw_column_value(gw_cells_column(cells, attribute), row,
                           &cells->source->attributes[gw_cells_place(cells, attribute)], value,
                           err);
}

#endif
