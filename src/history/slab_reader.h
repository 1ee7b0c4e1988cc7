/* Reads a slab's index and the columns of its blocks, and checks their sums. */
#ifndef GW_HISTORY_SLAB_READER_H
#define GW_HISTORY_SLAB_READER_H

#include "column/block.h"
#include "history/slab.h"

#include <pthread.h>

/* Set the first four, of the block only its codec. For one thread at a time. */
typedef struct {
    gw_block block;
    gw_db *db;
    pthread_mutex_t *mutex; /* Lets readers share `db`. May be NULL. */
    bool uses_cache;
    const gw_slab *slab;
    size_t first, count, at; /* The blocks whose columns are fetched together, and the one begun. */
    gw_buffer table, part, lines;
    struct gw_held_column *columns;
    gw_slab dictionaries_of;
    size_t column_capacity;
} gw_slab_reader;

void gw_slab_reader_free(gw_slab_reader *reader);

/* Each lends what it reads until the reader's next call. */
gw_status gw_slab_read_summaries(gw_slab_reader *reader, const gw_slab *slab,
                                 const gw_block_summary **summaries, gw_error *err);
gw_status gw_slab_read_sketch(gw_slab_reader *reader, const gw_slab *slab, const uint32_t **hashes,
                              size_t *count, gw_error *err);
gw_status gw_slab_read_bucket(gw_slab_reader *reader, const gw_slab *slab, size_t bucket,
                              const int64_t **lines, size_t *count, gw_error *err);

/* Sets `holds[block]` for those that may have an id with one of the ascending `hashes`. */
gw_status gw_slab_find_ids(gw_slab_reader *reader, const gw_slab *slab, const uint64_t *hashes,
                           size_t count, uint8_t *holds, gw_error *err);

/* Prepares to read some blocks that follow each other. */
gw_status gw_slab_seek(gw_slab_reader *reader, const gw_slab *slab, size_t first, size_t count,
                       gw_error *err);

/* Makes one of them the reader's block, in which `schema` may have more attributes. */
gw_status gw_slab_begin_block(gw_slab_reader *reader, size_t block, const gw_schema *schema,
                              gw_error *err);

#endif
