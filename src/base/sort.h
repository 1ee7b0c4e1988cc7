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
int gw_uint32_order(const void *left, const void *right);

/* Puts a field of each item in `values`. */
typedef void gw_field_fn(const void *items, size_t count, int field, int64_t *values, void *ctx);

/* Fills `order` with the items' indexes, in the order of their whole-number fields, of which the
 * first weighs most. It keeps the order of equals. */
gw_status gw_order_by_fields(const void *items, size_t count, int fields, gw_field_fn *read,
                             void *ctx, uint64_t *order, gw_error *err);

/* Puts large items in that order, and moves each only once. */
gw_status gw_sort_by_fields(void *items, size_t count, size_t size, int fields, gw_field_fn *read,
                            void *ctx, gw_error *err);

#endif
