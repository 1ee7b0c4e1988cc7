#include "view/pool.h"

#include "base/pages.h"
#include "base/task.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

enum { FIRST_CHUNK = 16 << 10, LARGEST_CHUNK = 8 << 20 };

typedef struct gw_pool_chunk {
    struct gw_pool_chunk *older;
    size_t size;
} chunk;

static size_t size_of(size_t id_size, size_t packed_size)
{
    return offsetof(gw_stored, id) + id_size + 1 + packed_size;
}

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

gw_stored *gw_pool_store(gw_pool *pool, const gw_update *change, uint64_t sequence)
{
    gw_stored *stored = gw_pool_take(pool, size_of(change->key.size, change->packed.size));
    if (!stored) return NULL;
    *stored = (gw_stored){.time_ms = change->time_ms,
                          .log_time_ms = change->place.log_time_ms,
                          .sequence = sequence,
                          .offset = change->place.offset,
                          .partition = (uint16_t)change->place.partition,
                          .packed_size = (uint32_t)change->packed.size,
                          .id_size = (uint16_t)change->key.size};
    char *id_end = mempcpy(stored->id, change->key.data, change->key.size);
    *id_end = 0;
    memcpy(id_end + 1, change->packed.data, change->packed.size);
    return stored;
}

void gw_pool_release(gw_pool *pool, const gw_stored *stored)
{
    gw_pool_give_back(pool, (void *)stored, size_of(stored->id_size, stored->packed_size));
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
