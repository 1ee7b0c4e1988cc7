/* Which of the zones' filters a fix matches. A verdict is the number of a list of the hashes of
 * their texts, in order, so it outlasts edits of the zones and restarts. */
#include "fence/index.h"
#include "movement/parts.h"

#include <stdlib.h>

typedef struct {
    uint64_t hash;
    uint32_t zone; /* The handle of one that has it. */
} zone_filter;

gw_status gw_verdicts_prepare(gw_movement *engine, gw_error *err)
{
    gw_fence_index *index = gw_locator_index(engine->options.zones);
    gw_buffer *list = &engine->zone_filters;
    gw_fence_index_test(index, engine->options.features);
    list->size = 0;
    for (uint32_t i = 0; i < index->count; i++)
        if (index->all[i].filter && !index->all[i].is_tripwire)
            gw_buffer_add(list, &(zone_filter){index->all[i].filter_hash, i}, sizeof(zone_filter));
    zone_filter *all = (zone_filter *)list->data;
    const size_t count = list->size / sizeof *all;
    if (count > 1) qsort(all, count, sizeof *all, gw_hash_order);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || all[i].hash != all[i - 1].hash) all[distinct++] = all[i];
    list->size = distinct * sizeof *all;
    return gw_buffer_status(list, err);
}

bool gw_movement_needs_verdicts(const gw_movement *engine)
{
    return engine->zone_filters.size > 0;
}

static uint32_t number_verdict(gw_movement *engine, gw_bytes hashes)
{
    if (hashes.size == 0) return 0;
    const uint32_t number = gw_text_set_add(&engine->verdicts, gw_bytes_text(hashes));
    return number == GW_NO_NUMBER ? number : number + 1;
}

static gw_text hashes_of(const gw_movement *engine, uint32_t verdict)
{
    return verdict ? gw_text_set_get(&engine->verdicts, verdict - 1) : gw_text_of("");
}

uint32_t gw_verdict_of(gw_movement *engine, const gw_feature *version)
{
    gw_buffer *hashes = &engine->lanes->cuts;
    hashes->size = 0;
    const zone_filter *all = (const zone_filter *)engine->zone_filters.data;
    for (size_t i = 0; i < engine->zone_filters.size / sizeof *all; i++) {
        gw_fence_index *index = gw_locator_index(engine->options.zones);
        if (gw_fence_admits(index, &index->all[all[i].zone], version))
            gw_buffer_add(hashes, &(uint64_t){htole64(all[i].hash)}, sizeof(uint64_t));
    }
    return hashes->failed ? GW_NO_NUMBER : number_verdict(engine, gw_buffer_bytes(hashes));
}

bool gw_verdict_admits(const gw_movement *engine, uint32_t verdict, uint64_t filter_hash)
{
    const gw_text hashes = hashes_of(engine, verdict);
    const uint64_t wanted = htole64(filter_hash);
    for (size_t at = 0; at + sizeof wanted <= hashes.size; at += sizeof wanted)
        if (memcmp(hashes.data + at, &wanted, sizeof wanted) == 0) return true;
    return false;
}

void gw_verdict_save(const gw_movement *engine, uint32_t verdict, gw_buffer *out)
{
    const gw_text hashes = hashes_of(engine, verdict);
    gw_put_sized(out, hashes.data, hashes.size);
}

uint32_t gw_verdict_restore(gw_movement *engine, gw_unread *in)
{
    const uint32_t verdict = number_verdict(engine, gw_take_sized(in));
    engine->lanes->has_failed |= verdict == GW_NO_NUMBER;
    return verdict == GW_NO_NUMBER ? 0 : verdict;
}
