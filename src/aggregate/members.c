#include "aggregate/members.h"

#include "base/sort.h"

enum { WORTH_TIDYING = 16 << 20 }; /* Bytes. */

uint32_t gw_members_number(gw_members *members, gw_text id)
{
    const uint32_t number = gw_text_set_add(&members->ids, id);
    members->pairs.failed |= number == GW_NO_NUMBER;
    return number;
}

static gw_status drop_repeats(gw_members *members, gw_error *err)
{
    uint64_t *pairs = (uint64_t *)members->pairs.data;
    const size_t count = members->pairs.size / sizeof *pairs;
    if (members->pairs.failed || !gw_sort_numbers(pairs, count, 0)) return gw_fail_memory(err);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || pairs[i] != pairs[kept - 1]) pairs[kept++] = pairs[i];
    members->tidy_size = members->pairs.size = kept * sizeof *pairs;
    return GW_OK;
}

gw_status gw_members_tidy(gw_members *members, gw_error *err)
{
    return members->pairs.size > 2 * members->tidy_size + WORTH_TIDYING
               ? drop_repeats(members, err)
               : gw_buffer_status(&members->pairs, err);
}

gw_status gw_members_merge(gw_members *members, const gw_members *other, const uint32_t *groups,
                           gw_error *err)
{
    gw_buffer memory = {0};
    uint32_t *ids = (uint32_t *)gw_buffer_reserve(&memory, other->ids.count * sizeof *ids);
    members->pairs.failed |= !ids || other->pairs.failed;
    for (uint32_t i = 0; ids && i < other->ids.count; i++)
        ids[i] = gw_members_number(members, gw_text_set_get(&other->ids, i));
    const uint64_t *pairs = (const uint64_t *)other->pairs.data;
    for (size_t i = 0; ids && !members->pairs.failed && i < other->pairs.size / sizeof *pairs; i++)
        gw_members_add(members, groups[pairs[i] >> 32], ids[(uint32_t)pairs[i]]);
    gw_buffer_free(&memory);
    return gw_buffer_status(&members->pairs, err);
}

/* With each group's pairs together, an id is new unless that group was the last to have it. */
gw_status gw_members_count(gw_members *members, uint32_t *counts, gw_error *err)
{
    uint64_t *pairs = (uint64_t *)members->pairs.data;
    const size_t count = members->pairs.size / sizeof *pairs,
                 size = members->ids.count * sizeof(uint32_t);
    gw_buffer memory = {0};
    uint32_t *last_groups = (uint32_t *)gw_buffer_reserve(&memory, size);
    const bool is_sorted =
        last_groups && !members->pairs.failed && gw_sort_numbers(pairs, count, 32);
    if (is_sorted) memset(last_groups, 0xff, size);
    for (size_t i = 0; is_sorted && i < count; i++) {
        const uint32_t group = (uint32_t)(pairs[i] >> 32), id = (uint32_t)pairs[i];
        counts[group] += last_groups[id] != group;
        last_groups[id] = group;
    }
    gw_buffer_free(&memory);
    return is_sorted ? GW_OK : gw_fail_memory(err);
}

void gw_members_free(gw_members *members)
{
    gw_text_set_free(&members->ids);
    gw_buffer_free(&members->pairs);
}
