/* Distinct keys of a fixed number of words, numbered from 0 in the order of their arrival. */
#ifndef GW_AGGREGATE_KEYS_H
#define GW_AGGREGATE_KEYS_H

#include "base/id_map.h"

/* Set the width, which may be 0, and leave the rest zero. */
typedef struct {
    size_t width, count;
    int64_t *words; /* One key after another. */
    size_t capacity;
    gw_id_map slots;
    uint64_t seed;
} gw_keys;

/* Finds or adds each of `count` keys, and gives its number. False if memory has run out. */
bool gw_keys_add(gw_keys *keys, const int64_t *words, size_t count, uint32_t *numbers);

/* Leaves it empty. */
void gw_keys_free(gw_keys *keys);

/* One step of hashing a key. Start from a random number. */
static inline uint64_t gw_keys_mix(uint64_t hash, int64_t word)
{
    const unsigned __int128 product =
        (unsigned __int128)(hash ^ (uint64_t)word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

#endif
