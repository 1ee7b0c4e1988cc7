#include "base/hash.h"

#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t key_seed;

__attribute__((constructor)) static void choose_key_seed(void)
{
    key_seed = gw_random();
}

uint32_t gw_key_hash(gw_text key)
{
    return (uint32_t)XXH3_64bits_withSeed(key.data, key.size, key_seed);
}

uint64_t gw_hash(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

gw_long_hash gw_hash_long(const void *data, size_t size, uint64_t seed)
{
    const XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, seed);
    return (gw_long_hash){hash.low64, hash.high64};
}

int gw_hash_order(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

uint64_t gw_random(void)
{
    uint64_t random;
    if (getentropy(&random, sizeof random) == 0) return random;
    /* A sandbox may forbid that call. Numbers must still differ, also between processes. */
    static _Atomic uint64_t made;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t parts[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uint64_t)getpid(),
                              (uintptr_t)&now, made++};
    return gw_hash(parts, sizeof parts, (uintptr_t)&made);
}
