#ifndef GW_BASE_HASH_H
#define GW_BASE_HASH_H

#include <geowake/text.h>

/* For tables in memory. Its seed is the process's secret, so that no input collides on purpose. */
uint32_t gw_key_hash(gw_text key);

uint64_t gw_hash(const void *data, size_t size, uint64_t seed);

typedef struct {
    uint64_t low, high;
} gw_long_hash;

/* So long that it can stand for the bytes, if the seed is secret. */
gw_long_hash gw_hash_long(const void *data, size_t size, uint64_t seed);

/* For qsort and bsearch, on arrays of hashes. */
int gw_hash_order(const void *left, const void *right);

/* From the operating system. */
uint64_t gw_random(void);

#endif
