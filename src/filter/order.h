/* How values compare, and sets of them. */
#ifndef GW_FILTER_ORDER_H
#define GW_FILTER_ORDER_H

#include "filter/tree.h"

/* Kinds of one family compare with each other: numbers are GW_DOUBLE and times GW_TIMESTAMP. */
static inline gw_kind gw_family(gw_kind kind)
{
    if (kind >= GW_INTEGER && kind <= GW_DOUBLE) return GW_DOUBLE;
    return kind == GW_DATE ? GW_TIMESTAMP : kind;
}

static inline bool gw_is_whole(const gw_value *value)
{
    return value->kind == GW_INTEGER || value->kind == GW_LONG;
}

static inline double gw_real_of(const gw_value *number)
{
    return gw_is_whole(number) ? (double)number->integer : number->real;
}

#define GW_ORDER(a, b)                                                                             \
    ((gw_order)(((a) < (b)) * GW_LESS | ((a) == (b)) * GW_SAME | ((a) > (b)) * GW_GREATER))

/* GW_UNORDERED with a null, a NaN or another family. Text goes by code point. A Float compares at
 * its own precision, so that it equals the number that it prints as. */
gw_order gw_values_order(const gw_value *a, const gw_value *b);

/* Sorted values, which may be of any kinds. */
typedef struct {
    gw_value *values;
    size_t count;
    const uint32_t *slots; /* A hash table of indexes plus one, or NULL. */
    uint64_t slot_mask, seed;
} gw_set;

void gw_set_sort(const gw_set *set);

/* Speeds up a sorted set that is all text or all whole numbers. Any other is left as it is. */
void gw_set_hash(gw_set *set, gw_arena *arena);

bool gw_set_has(const gw_set *set, const gw_value *value);

#endif
