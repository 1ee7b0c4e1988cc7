/* Zeroed arrays for tables that are read at random. Large ones lie on huge pages. */
#ifndef GW_BASE_PAGES_H
#define GW_BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

enum { GW_HUGE_PAGE_SIZE = 2 << 20 };

/* Grows `memory` (NULL at first) and zeroes the new part. It may move; the result is aligned to a
 * cache line. NULL, with `memory` untouched, if there is no room. */
void *gw_pages_grow(void *memory, size_t old_size, size_t new_size);
void gw_pages_free(void *memory, size_t size);

/* For other memory that is about to be filled, which then takes far fewer page faults. */
void gw_pages_prefer_huge(void *memory, size_t size);

bool gw_pages_grow_array(void *items_address, size_t *capacity, size_t needed, size_t item_size);

/* As GW_RESERVE. Room that is never written takes no memory, if the array is large. */
#define GW_RESERVE_PAGES(items, capacity, needed)                                                  \
    ((needed) <= (capacity) ||                                                                     \
     gw_pages_grow_array(&(items), &(capacity), (needed), sizeof *(items)))

#define GW_FREE_PAGES(items, capacity) gw_pages_free(items, (capacity) * sizeof *(items))

#endif
