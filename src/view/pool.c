#include "view/pool.h"

static size_t size_of(size_t id_size, size_t packed_size)
{
    return offsetof(gw_stored, id) + id_size + 1 + packed_size;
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
