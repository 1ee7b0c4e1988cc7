/* Memory for small things that come and go: free lists by size, so that a steady stream allocates
 * nothing. */
#ifndef GW_BASE_POOL_H
#define GW_BASE_POOL_H

#include <stddef.h>
#include <stdint.h>

enum { GW_POOL_STEP = 8, GW_POOL_LARGEST = 1024 };

/* Zero is empty. */
typedef struct {
    struct gw_pool_chunk *chunks;
    uint8_t *unused;
    size_t unused_size, large_count;
    void *free[GW_POOL_LARGEST / GW_POOL_STEP + 1];
} gw_pool;

/* NULL if memory has run out. */
void *gw_pool_take(gw_pool *pool, size_t size);
void gw_pool_give_back(gw_pool *pool, void *memory, size_t size);

/* What is larger than GW_POOL_LARGEST must have been given back. */
void gw_pool_free(gw_pool *pool);

#endif
