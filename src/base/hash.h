#ifndef GW_BASE_HASH_H
#define GW_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Give each table a seed from gw_random, so that no input collides on purpose. */
uint64_t gw_hash(const void *data, size_t size, uint64_t seed);

/* For qsort and bsearch, on arrays of hashes. */
int gw_hash_order(const void *left, const void *right);

/* From the operating system. */
uint64_t gw_random(void);

#endif
