/* Fetches memory before it is needed: with many features, a fix mostly waits for it.
 * Processors drop prefetch hints that come in bursts, so these are real loads. They overlap, as
 * long as no branch waits for one. */
#include "fence/engine_parts.h"

enum { CACHE_LINE = 64, SMALL_AREA = 8 * CACHE_LINE };

static inline void touch(const void *memory, size_t size)
{
    const volatile char *bytes = memory;
    for (size_t at = 0; at < size - 1; at += CACHE_LINE)
        (void)bytes[at];
    (void)bytes[size - 1];
}

void gw_fetch_fences(const gw_fence_index *index, const uint32_t *handles, size_t count)
{
    for (size_t i = 0; i < count; i++)
        touch(&index->all[handles[i]], sizeof(gw_fence));
    for (size_t i = 0; i < count; i++) {
        const gw_fence *fence = &index->all[handles[i]];
        if (fence->area)
            touch(fence->area, fence->area_size < SMALL_AREA ? fence->area_size : SMALL_AREA);
    }
}

void gw_fence_engine_expect(gw_fence_engine *engine, const gw_text *ids, size_t count)
{
    uint32_t hashes[GW_FENCE_BATCH];
    for (size_t i = 0; i < count; i++)
        hashes[i] = gw_key_hash(ids[i]);
    for (size_t i = 0; i < count; i++)
        touch(&engine->ids.slots[hashes[i] & engine->ids.mask], 1);
    for (size_t i = 0; i < count; i++)
        engine->expected[i] = gw_id_map_guess(&engine->ids, hashes[i]);
    engine->expected_count = count;
    engine->turn = 0;

    const mover *movers[GW_FENCE_BATCH];
    uint32_t fences[GW_FENCE_BATCH * FEW_FENCES];
    size_t known = 0, near = 0;
    for (size_t i = 0; i < count; i++)
        if (engine->expected[i] != GW_NO_NUMBER)
            movers[known++] = engine->movers[engine->expected[i]];
    for (size_t i = 0; i < known; i++)
        touch(movers[i], offsetof(mover, id) + 1);
    for (size_t i = 0; i < known; i++) {
        const vicinity *around = &movers[i]->around;
        touch(movers[i]->id + movers[i]->id_size + movers[i]->packed_size, 1);
        memcpy(fences + near, around->fences, sizeof around->fences);
        near += (size_t)around->count * around->is_close;
    }
    gw_fetch_fences(&engine->index, fences, near);
}

mover *gw_mover_find_next(gw_fence_engine *engine, gw_text id)
{
    const size_t turn = engine->turn++;
    const uint32_t handle = turn < engine->expected_count ? engine->expected[turn] : GW_NO_NUMBER;
    mover *m = handle != GW_NO_NUMBER ? engine->movers[handle] : NULL;
    return m && is_called(m, id) ? m : gw_mover_find(engine, id);
}
