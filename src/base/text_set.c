#include "base/text_set.h"

#include "base/hash.h"
#include "base/text.h"

#include <stdlib.h>

/* Sets are made by the million, and each random number takes a system call. */
static uint64_t process_seed(void)
{
    static _Atomic uint64_t seed;
    if (!seed) seed = gw_random();
    return seed;
}

gw_text gw_text_set_get(const gw_text_set *set, uint32_t number)
{
    const size_t start = number ? set->ends[number - 1] : 0, size = set->ends[number] - start;
    return (gw_text){size ? (const char *)set->texts.data + start : "", size};
}

static uint32_t find(const gw_text_set *set, gw_text text, uint32_t hash)
{
    size_t at = hash;
    for (;;) {
        const uint32_t number = gw_slots_next(&set->slots, hash, &at);
        if (number == GW_NO_NUMBER || gw_text_equals(gw_text_set_get(set, number), text))
            return number;
    }
}

uint32_t gw_text_set_find(const gw_text_set *set, gw_text text)
{
    return set->count ? find(set, text, (uint32_t)gw_hash(text.data, text.size, set->seed))
                      : GW_NO_NUMBER;
}

uint32_t gw_text_set_add(gw_text_set *set, gw_text text)
{
    if (set->count == 0) set->seed = process_seed();
    const uint32_t hash = (uint32_t)gw_hash(text.data, text.size, set->seed);
    const uint32_t known = set->count ? find(set, text, hash) : GW_NO_NUMBER;
    if (known != GW_NO_NUMBER) return known;
    if (!gw_slots_reserve(&set->slots, 1) ||
        !GW_RESERVE(set->ends, set->capacity, set->count + 1) ||
        !gw_buffer_reserve(&set->texts, text.size))
        return GW_NO_NUMBER;
    gw_buffer_add(&set->texts, text.data, text.size);
    set->ends[set->count] = set->texts.size;
    gw_slots_add(&set->slots, hash, (uint32_t)set->count);
    return (uint32_t)set->count++;
}

void gw_text_set_free(gw_text_set *set)
{
    gw_slots_free(&set->slots);
    gw_buffer_free(&set->texts);
    free(set->ends);
    *set = (gw_text_set){0};
}
