/* The id map: an open-addressing table from keys to small numbers. The owner keeps the keys, and
 * says whether a number's key is the one that is sought. gw_text_set keeps its keys itself. */
#ifndef GW_BASE_SLOTS_H
#define GW_BASE_SLOTS_H

#include "base/hash.h"

#define GW_NO_NUMBER UINT32_MAX

typedef struct {
    uint32_t hash, number_after; /* One more than the number; 0 in an empty slot. */
} gw_slot;

/* Zero is empty. */
typedef struct {
    gw_slot *slots;
    size_t count, mask;
} gw_slots;

/* Makes room for `more`. False if memory has run out. */
bool gw_slots_reserve(gw_slots *table, size_t more);
void gw_slots_free(gw_slots *table);

/* Sets `number` to each that is stored with the hash, until `is_sought` holds of it; or else to
 * GW_NO_NUMBER. A macro, so that the comparison is compiled into the loop. */
#define GW_SLOTS_FIND(table, key_hash, number, is_sought)                                          \
    do {                                                                                           \
        const gw_slots *const in_ = (table);                                                       \
        const uint32_t hash_ = (key_hash);                                                         \
        size_t at_ = hash_;                                                                        \
        do                                                                                         \
            (number) = in_->slots ? gw_slots_next(in_, hash_, &at_) : GW_NO_NUMBER;                \
        while ((number) != GW_NO_NUMBER && !(is_sought));                                          \
    } while (0)

/* These three need a table that has been given room. */

static inline void gw_slots_prefetch(const gw_slots *table, uint32_t hash)
{
    __builtin_prefetch(&table->slots[hash & table->mask]);
}

static inline uint32_t gw_slots_next(const gw_slots *table, uint32_t hash, size_t *at)
{
    for (;;) {
        const gw_slot slot = table->slots[(*at)++ & table->mask];
        if (slot.number_after == 0 || slot.hash == hash) return slot.number_after - 1;
    }
}

/* The first number with the hash, which is nearly always the key's: to prefetch what it leads to.
 */
static inline uint32_t gw_slots_guess(const gw_slots *table, uint32_t hash)
{
    return gw_slots_next(table, hash, &(size_t){hash});
}

void gw_slots_add(gw_slots *table, uint32_t hash, uint32_t number);
void gw_slots_remove(gw_slots *table, uint32_t hash, uint32_t number);

#endif
