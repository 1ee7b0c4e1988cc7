#include "base/pool.h"

#include "base/pages.h"
#include "base/task.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

enum { FIRST_CHUNK = 16 << 10, LARGEST_CHUNK = 8 << 20 };

typedef struct gw_pool_chunk {
    struct gw_pool_chunk *older;
    size_t size;
} chunk;

static size_t rounded(size_t size)
{
    return (size + GW_POOL_STEP - 1) / GW_POOL_STEP * GW_POOL_STEP;
}

void *gw_pool_take(gw_pool *pool, size_t size)
{
    size = rounded(size);
    if (size > GW_POOL_LARGEST) {
        pool->large_count++;
        gw_task_count((int64_t)size);
        return malloc(size);
    }
    void **list = &pool->free[size / GW_POOL_STEP];
    void *memory = *list;
    if (memory) {
        ASAN_UNPOISON_MEMORY_REGION(memory, size);
        *list = *(void **)memory;
        return memory;
    }
    if (pool->unused_size < size) {
        const size_t last = pool->chunks ? pool->chunks->size : FIRST_CHUNK / 2;
        const size_t chunk_size = last < LARGEST_CHUNK ? 2 * last : last;
        chunk *fresh = gw_pages_grow(NULL, 0, chunk_size);
        if (!fresh) return NULL;
        *fresh = (chunk){pool->chunks, chunk_size};
        pool->chunks = fresh;
        pool->unused = (uint8_t *)(fresh + 1);
        pool->unused_size = chunk_size - sizeof *fresh;
    }
    pool->unused += size;
    pool->unused_size -= size;
    return pool->unused - size;
}

void gw_pool_give_back(gw_pool *pool, void *memory, size_t size)
{
    size = rounded(size);
    if (size > GW_POOL_LARGEST) {
        pool->large_count--;
        gw_task_count(-(int64_t)size);
        free(memory);
        return;
    }
    *(void **)memory = pool->free[size / GW_POOL_STEP];
    pool->free[size / GW_POOL_STEP] = memory;
    ASAN_POISON_MEMORY_REGION(memory, size);
}

void gw_pool_free(gw_pool *pool)
{
    while (pool->chunks) {
        const chunk last = *pool->chunks;
        ASAN_UNPOISON_MEMORY_REGION(pool->chunks, last.size);
        gw_pages_free(pool->chunks, last.size);
        pool->chunks = last.older;
    }
}
