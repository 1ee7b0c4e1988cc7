#ifndef GW_BASE_SORT_H
#define GW_BASE_SORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A radix sort by the bits from `lowest_bit` up, which keeps the order of equals. False, with no
 * change, if memory has run out. */
bool gw_sort_numbers(uint64_t *numbers, size_t count, int lowest_bit);

#endif
