#include "base/id_map.h"

#include "base/pages.h"

static size_t capacity_of(const gw_id_map *table)
{
    return table->slots ? table->mask + 1 : 0;
}

bool gw_id_map_reserve(gw_id_map *table, size_t more)
{
    size_t capacity = table->slots ? table->mask + 1 : 8;
    while ((table->count + more) * 5 > capacity * 3)
        capacity *= 2;
    if (capacity == capacity_of(table)) return true;
    if (capacity > UINT32_MAX) return false;
    gw_id_map grown = {gw_pages_grow(NULL, 0, capacity * sizeof(gw_slot)), 0, capacity - 1};
    if (!grown.slots) return false;
    /* The full slots are moved together first, since a branch on each would often be missed. */
    for (size_t i = 0, full = 0; table->slots && i <= table->mask; i++) {
        const gw_slot slot = table->slots[full] = table->slots[i];
        full += slot.number_after != 0;
    }
    for (size_t i = 0; table->slots && i < table->count; i++)
        gw_id_map_add(&grown, table->slots[i].hash, table->slots[i].number_after - 1);
    gw_id_map_free(table);
    *table = grown;
    return true;
}

void gw_id_map_free(gw_id_map *table)
{
    gw_pages_free(table->slots, capacity_of(table) * sizeof(gw_slot));
    *table = (gw_id_map){0};
}

void gw_id_map_add(gw_id_map *table, uint32_t hash, uint32_t number)
{
    size_t at = hash & table->mask;
    while (table->slots[at].number_after)
        at = (at + 1) & table->mask;
    table->slots[at] = (gw_slot){hash, number + 1};
    table->count++;
}

/* Moves later slots back into the gap, so that searches never meet tombstones. */
void gw_id_map_remove(gw_id_map *table, uint32_t hash, uint32_t number)
{
    const size_t mask = table->mask;
    size_t gap = hash & mask;
    while (table->slots[gap].number_after != number + 1 || table->slots[gap].hash != hash)
        gap = (gap + 1) & mask;
    for (size_t at = (gap + 1) & mask; table->slots[at].number_after; at = (at + 1) & mask) {
        if (((at - table->slots[at].hash) & mask) < ((at - gap) & mask)) continue;
        table->slots[gap] = table->slots[at];
        gap = at;
    }
    table->slots[gap] = (gw_slot){0};
    table->count--;
}
