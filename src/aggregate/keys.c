#include "aggregate/keys.h"

#include "base/hash.h"
#include "base/pages.h"

enum { AT_ONCE = 256, FEW = 16 << 10 }; /* So few keys stay in the cache. */

static inline bool are_equal(const int64_t *a, const int64_t *b, size_t width)
{
    int64_t difference = 0;
    for (size_t i = 0; i < width; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

static inline uint32_t find_or_add(gw_keys *keys, const int64_t *key, uint32_t hash)
{
    const size_t width = keys->width;
    uint32_t number;
    GW_ID_MAP_FIND(&keys->slots, hash, number, are_equal(key, keys->words + number * width, width));
    if (number != GW_NO_NUMBER) return number;
    number = (uint32_t)keys->count++;
    for (size_t i = 0; i < width; i++)
        keys->words[number * width + i] = key[i];
    gw_id_map_add(&keys->slots, hash, number);
    return number;
}

bool gw_keys_add(gw_keys *keys, const int64_t *words, size_t count, uint32_t *numbers)
{
    const size_t width = keys->width;
    if (keys->count == 0) keys->seed = gw_random();
    for (size_t first = 0; first < count; first += AT_ONCE) {
        const size_t more = count - first < AT_ONCE ? count - first : AT_ONCE;
        if (!gw_id_map_reserve(&keys->slots, more) ||
            !GW_RESERVE_PAGES(keys->words, keys->capacity, (keys->count + more) * width))
            return false;
        for (size_t key = first; key < first + more; key++) {
            uint64_t hash = keys->seed;
            for (size_t i = 0; i < width; i++)
                hash = gw_keys_mix(hash, words[key * width + i]);
            gw_id_map_prefetch(&keys->slots, numbers[key] = (uint32_t)gw_keys_mix(hash, 0));
        }
        for (size_t key = first; width && keys->count > FEW && key < first + more; key++) {
            const gw_slot slot = keys->slots.slots[numbers[key] & keys->slots.mask];
            __builtin_prefetch(keys->words + (slot.number_after - (slot.number_after > 0)) *
                                                 (slot.hash == numbers[key]) * width);
        }
        for (size_t key = first; key < first + more; key++)
            numbers[key] = find_or_add(keys, words + key * width, numbers[key]);
    }
    return true;
}

void gw_keys_free(gw_keys *keys)
{
    GW_FREE_PAGES(keys->words, keys->capacity);
    gw_id_map_free(&keys->slots);
    *keys = (gw_keys){.width = keys->width};
}
