#ifndef GW_BASE_HASH_H
#define GW_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Give each table a seed from gw_random, so that no input collides on purpose. */
uint64_t gw_hash(const void *data, size_t size, uint64_t seed);

/* From the operating system. */
uint64_t gw_random(void);

#endif
