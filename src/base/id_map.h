/* The id map: an open-addressing table from keys to small numbers. The owner keeps the keys, and
 * says whether a number's key is the one that is sought. gw_text_set keeps its keys itself. */
#ifndef GW_BASE_ID_MAP_H
#define GW_BASE_ID_MAP_H

#include "base/hash.h"

#define GW_NO_NUMBER UINT32_MAX

typedef struct {
    uint32_t hash, number_after; /* One more than the number; 0 in an empty slot. */
} gw_slot;

/* Zero is empty. */
typedef struct {
    gw_slot *slots;
    size_t count, mask;
} gw_id_map;

/* Makes room for `more`. False if memory has run out. */
bool gw_id_map_reserve(gw_id_map *table, size_t more);
void gw_id_map_free(gw_id_map *table);

/* Sets `number` to each that is stored with the hash, until `is_sought` holds of it; or else to
 * GW_NO_NUMBER. A macro, so that the comparison is compiled into the loop. */
#define GW_ID_MAP_FIND(table, key_hash, number, is_sought)                                         \
    do {                                                                                           \
        const gw_id_map *const in_ = (table);                                                      \
        const uint32_t hash_ = (key_hash);                                                         \
        size_t at_ = hash_;                                                                        \
        do                                                                                         \
            (number) = in_->slots ? gw_id_map_next(in_, hash_, &at_) : GW_NO_NUMBER;               \
        while ((number) != GW_NO_NUMBER && !(is_sought));                                          \
    } while (0)

/* These three need a table that has been given room. */

static inline void gw_id_map_prefetch(const gw_id_map *table, uint32_t hash)
{
    __builtin_prefetch(&table->slots[hash & table->mask]);
}

static inline uint32_t gw_id_map_next(const gw_id_map *table, uint32_t hash, size_t *at)
{
    for (;;) {
        const gw_slot slot = table->slots[(*at)++ & table->mask];
        if (slot.number_after == 0 || slot.hash == hash) return slot.number_after - 1;
    }
}

/* The first number with the hash, which is nearly always the key's: to prefetch what it leads to.
 */
static inline uint32_t gw_id_map_guess(const gw_id_map *table, uint32_t hash)
{
    return gw_id_map_next(table, hash, &(size_t){hash});
}

void gw_id_map_add(gw_id_map *table, uint32_t hash, uint32_t number);
void gw_id_map_remove(gw_id_map *table, uint32_t hash, uint32_t number);

#endif
