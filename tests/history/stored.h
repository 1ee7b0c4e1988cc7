/* Bytes as a reader of columns gets them, so that a sanitizer sees any read beyond their slack. */
#ifndef TESTS_HISTORY_STORED_H
#define TESTS_HISTORY_STORED_H

#include "column/bits.h"
#include "support/support.h"

#include <stdlib.h>

/* The caller frees the copy. What follows it must not matter, so that is not zero. */
static inline uint8_t *copy_with_slack(const uint8_t *bytes, size_t size)
{
    uint8_t *copy = malloc(size + GW_NUMBER_SLACK);
    if (!copy) abort();
    if (size) memcpy(copy, bytes, size);
    memset(copy + size, 0xa5, GW_NUMBER_SLACK);
    return copy;
}

/* Changes a few bytes, mostly of the first, which steer the rest. It may also cut them short. */
static inline void mangle(uint64_t *seed, uint8_t *bytes, size_t *size)
{
    for (uint64_t left = 1 + random_below(seed, 3); left > 0 && *size > 0; left--) {
        const size_t at = random_below(seed, *size > 12 && random_below(seed, 2) ? 12 : *size);
        switch (random_below(seed, 6)) {
        case 0: *size = at; break;
        case 1: memset(bytes + at, 0xff, *size - at < 9 ? *size - at : 9); break;
        case 2: bytes[at] = (uint8_t)random_below(seed, 16); break;
        case 3: bytes[at] = (uint8_t)random_next(seed); break;
        default: bytes[at] ^= (uint8_t)(1 << random_below(seed, 8));
        }
    }
}

#endif
