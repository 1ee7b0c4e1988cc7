#ifndef GW_BASE_SORT_H
#define GW_BASE_SORT_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A radix sort by the bits from `lowest_bit` up, which keeps the order of equals. False, with no
 * change, if memory has run out. */
bool gw_sort_numbers(uint64_t *numbers, size_t count, int lowest_bit);

/* For qsort. */
int gw_double_order(const void *left, const void *right);

/* Puts a field of each item in `values`. False if some item has no such number. */
typedef bool gw_field_fn(const void *items, size_t count, int field, int64_t *values, void *ctx);

/* Sorts large items by their whole-number fields, of which the first weighs most, and keeps the
 * order of equals. It moves each item only once. `*is_sorted` is false, and nothing has changed, if
 * they are too few to gain by that, or a field will not do. */
gw_status gw_sort_by_fields(void *items, size_t count, size_t size, int fields, gw_field_fn *read,
                            void *ctx, bool *is_sorted, gw_error *err);

#endif
