/* Makes the columns of blocks from whole versions. */
#ifndef GW_COLUMN_BLOCK_WRITER_H
#define GW_COLUMN_BLOCK_WRITER_H

#include "column/block.h"

typedef struct {
    int64_t time_ms;
    int64_t correction; /* See GW_COLUMN_CORRECTED. */
    gw_place place;
    gw_bytes value; /* Of a change that has been decoded. It is borrowed until the block is made. */
} gw_block_row;

/* Set the first two, and leave the rest zero. For one thread at a time. */
typedef struct {
    const gw_schema *schema;
    gw_dictionary *dictionaries; /* By column, and shared by a slab's writers. May be NULL. */
    gw_buffer rows, starts, ids, waits, cells, numbers;
    gw_column_context context;
    gw_blob_codec codec;
    gw_column_habit *habits;
} gw_block_writer;

static inline size_t gw_column_count(const gw_schema *schema)
{
    return GW_FIRST_ATTRIBUTE_COLUMN + schema->attribute_count;
}

/* Gives the rows for the caller to fill, in order of time. NULL if memory has run out. */
gw_block_row *gw_block_add_run(gw_block_writer *writer, gw_text id, size_t rows, int64_t last_ms,
                               int64_t handover_ms);

/* Appends each column to `out`, notes where it ends there, and starts the next block. */
void gw_block_finish(gw_block_writer *writer, gw_buffer *out, size_t *ends);

void gw_block_writer_free(gw_block_writer *writer);

#endif
