/* The chunks that this process's queries have read lately. A slab never changes, so they stay good
 * under writes, which empty SQLite's own cache. Thread-safe. */
#ifndef GW_HISTORY_CHUNK_CACHE_H
#define GW_HISTORY_CHUNK_CACHE_H

#include "history/slab.h"

/* Copies a part of the chunk, if it is there. Its key is its slab's plus its number. */
bool gw_chunk_cache_get(uint64_t key, size_t start, size_t size, uint8_t *out);

void gw_chunk_cache_put(uint64_t key, gw_bytes chunk);

/* Gives its memory back. */
void gw_chunk_cache_empty(void);

#endif
