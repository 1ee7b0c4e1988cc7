#include "base/hash.h"

#include <stdlib.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t gw_hash(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

uint64_t gw_random(void)
{
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0) abort(); /* Only on kernels before 3.17. */
    return random;
}
