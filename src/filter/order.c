#include "filter/order.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

static gw_order reversed(gw_order order)
{
    return order == GW_LESS ? GW_GREATER : order == GW_GREATER ? GW_LESS : order;
}

/* Exact, though most 64-bit integers are not doubles. */
static gw_order order_whole_and_real(int64_t whole, double real)
{
    const gw_order rounded = GW_ORDER((double)whole, real);
    if (rounded != GW_SAME) return rounded;
    return real >= 0x1p63 ? GW_LESS : GW_ORDER(whole, (int64_t)real);
}

static gw_order order_numbers(const gw_value *a, const gw_value *b)
{
    if (gw_is_whole(a) && gw_is_whole(b)) return GW_ORDER(a->integer, b->integer);
    if (a->kind == GW_FLOAT || b->kind == GW_FLOAT)
        return GW_ORDER((float)gw_real_of(a), (float)gw_real_of(b));
    if (gw_is_whole(a)) return order_whole_and_real(a->integer, b->real);
    if (gw_is_whole(b)) return reversed(order_whole_and_real(b->integer, a->real));
    return GW_ORDER(a->real, b->real);
}

static gw_order order_of_sign(int sign)
{
    return GW_ORDER(sign, 0);
}

gw_order gw_values_order(const gw_value *a, const gw_value *b)
{
    const gw_kind family = gw_family(a->kind);
    if (family != gw_family(b->kind)) return GW_UNORDERED;
    switch (family) {
    case GW_DOUBLE: return order_numbers(a, b);
    case GW_STRING:
        return order_of_sign(gw_bytes_order(gw_text_bytes(a->text), gw_text_bytes(b->text)));
    case GW_TIMESTAMP: return GW_ORDER(a->time_ms, b->time_ms);
    case GW_BOOLEAN: return GW_ORDER((int)a->boolean, (int)b->boolean);
    case GW_UUID:
        return order_of_sign(gw_bytes_order((gw_bytes){a->uuid, sizeof a->uuid},
                                            (gw_bytes){b->uuid, sizeof b->uuid}));
    case GW_BYTES: return order_of_sign(gw_bytes_order(a->bytes, b->bytes));
    default: return GW_UNORDERED;
    }
}

/* Sorts what gw_values_order leaves unordered. */
static int rank(const gw_value *value)
{
    const gw_kind family = gw_family(value->kind);
    return family == GW_DOUBLE && isnan(gw_real_of(value)) ? -1 : (int)family;
}

static int compare_members(const void *a, const void *b)
{
    const gw_order order = gw_values_order(a, b);
    if (order == GW_UNORDERED) return rank(a) - rank(b);
    return (order == GW_GREATER) - (order == GW_LESS);
}

void gw_set_sort(const gw_set *set)
{
    if (set->count) qsort(set->values, set->count, sizeof *set->values, compare_members);
}

static bool hashes_like(const gw_value *a, const gw_value *b)
{
    return a->kind == GW_STRING ? b->kind == GW_STRING : gw_is_whole(a) && gw_is_whole(b);
}

/* The slot that holds `value`, or else the empty one where it would go. */
static size_t find_slot(const gw_set *set, const gw_value *value)
{
    const bool is_text = value->kind == GW_STRING;
    uint64_t slot = is_text ? gw_hash(value->text.data, value->text.size, set->seed)
                            : gw_hash(&value->integer, sizeof value->integer, set->seed);
    for (; set->slots[slot &= set->slot_mask]; slot++) {
        const gw_value *held = &set->values[set->slots[slot] - 1];
        if (is_text ? gw_text_equals(held->text, value->text) : held->integer == value->integer)
            break;
    }
    return slot;
}

void gw_set_hash(gw_set *set, gw_arena *arena)
{
    for (size_t i = 0; i < set->count; i++)
        if (!hashes_like(&set->values[0], &set->values[i])) return;
    size_t slot_count = 64;
    while (slot_count < 4 * set->count)
        slot_count *= 2;
    uint32_t *slots = set->count ? gw_arena_alloc(arena, slot_count * sizeof *slots) : NULL;
    if (!slots) return;
    set->slots = slots;
    set->slot_mask = slot_count - 1;
    set->seed = gw_random();
    for (size_t i = 0; i < set->count; i++)
        slots[find_slot(set, &set->values[i])] = (uint32_t)i + 1;
}

bool gw_set_has(const gw_set *set, const gw_value *value)
{
    if (set->slots && hashes_like(&set->values[0], value))
        return set->slots[find_slot(set, value)] != 0;
    return set->count &&
           bsearch(value, set->values, set->count, sizeof *set->values, compare_members);
}
