/* The slots of an open-addressing table from hashed keys to small numbers. The owner keeps the
 * keys, and compares them for each number that a search gives. */
#ifndef GW_BASE_SLOTS_H
#define GW_BASE_SLOTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GW_NO_NUMBER UINT32_MAX

typedef struct {
    uint32_t hash, number_after; /* One more than the number; 0 in an empty slot. */
} gw_slot;

/* Zero is empty. Call gw_slots_reserve before anything else. */
typedef struct {
    gw_slot *slots;
    size_t count, mask;
} gw_slots;

/* Makes room for `more`. False if memory has run out. */
bool gw_slots_reserve(gw_slots *table, size_t more);
void gw_slots_free(gw_slots *table);

static inline void gw_slots_prefetch(const gw_slots *table, uint32_t hash)
{
    __builtin_prefetch(&table->slots[hash & table->mask]);
}

/* The next number stored with `hash`, or GW_NO_NUMBER. Start with `*at` equal to `hash`. */
static inline uint32_t gw_slots_next(const gw_slots *table, uint32_t hash, size_t *at)
{
    for (;;) {
        const gw_slot slot = table->slots[(*at)++ & table->mask];
        if (slot.number_after == 0 || slot.hash == hash) return slot.number_after - 1;
    }
}

void gw_slots_add(gw_slots *table, uint32_t hash, uint32_t number);
void gw_slots_remove(gw_slots *table, uint32_t hash, uint32_t number);

#endif
