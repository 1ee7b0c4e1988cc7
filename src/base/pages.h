/* Zeroed arrays for tables that are read at random. Large ones lie on huge pages. */
#ifndef GW_BASE_PAGES_H
#define GW_BASE_PAGES_H

#include <stddef.h>

/* Grows `memory` (NULL at first) and zeroes the new part. It may move; the result is aligned to a
 * cache line. NULL, with `memory` untouched, if there is no room. */
void *gw_pages_grow(void *memory, size_t old_size, size_t new_size);
void gw_pages_free(void *memory, size_t size);

#endif
