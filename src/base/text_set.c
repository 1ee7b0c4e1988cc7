#include "base/text_set.h"

#include "base/text.h"

#include <stdlib.h>

gw_text gw_text_set_get(const gw_text_set *set, uint32_t number)
{
    const size_t start = number ? set->ends[number - 1] : 0, size = set->ends[number] - start;
    return (gw_text){size ? (const char *)set->texts.data + start : "", size};
}

static uint32_t find(const gw_text_set *set, gw_text text, uint32_t hash)
{
    uint32_t number;
    GW_ID_MAP_FIND(&set->slots, hash, number, gw_text_equals(gw_text_set_get(set, number), text));
    return number;
}

uint32_t gw_text_set_find(const gw_text_set *set, gw_text text)
{
    return find(set, text, gw_key_hash(text));
}

uint32_t gw_text_set_add(gw_text_set *set, gw_text text)
{
    const uint32_t hash = gw_key_hash(text), known = find(set, text, hash);
    if (known != GW_NO_NUMBER) return known;
    if (!gw_id_map_reserve(&set->slots, 1) ||
        !GW_RESERVE(set->ends, set->capacity, set->count + 1) ||
        !gw_buffer_reserve(&set->texts, text.size))
        return GW_NO_NUMBER;
    gw_buffer_add(&set->texts, text.data, text.size);
    set->ends[set->count] = set->texts.size;
    gw_id_map_add(&set->slots, hash, (uint32_t)set->count);
    return (uint32_t)set->count++;
}

void gw_text_set_free(gw_text_set *set)
{
    gw_id_map_free(&set->slots);
    gw_buffer_free(&set->texts);
    free(set->ends);
    *set = (gw_text_set){0};
}
