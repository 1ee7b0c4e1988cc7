#include "history/entries.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/pages.h"
#include "base/task.h"
#include "base/text.h"

#include <stdlib.h>

gw_status gw_entries_reserve(gw_entries *entries, size_t count, gw_error *err)
{
    if (count <= entries->capacity) return GW_OK;
    if (count < 2 * entries->capacity) count = 2 * entries->capacity;
    gw_entry *grown =
        count < UINT32_MAX
            ? gw_pages_grow(entries->all, entries->capacity * sizeof *grown, count * sizeof *grown)
            : NULL;
    if (!grown) return gw_fail_memory(err);
    entries->all = grown;
    entries->capacity = count;
    return GW_OK;
}

static bool make_room(gw_entries *entries, size_t more)
{
    if (!entries->values) {
        entries->seed = gw_random();
        entries->values = gw_arena_new();
        entries->id_texts = gw_arena_new();
    }
    const size_t needed = entries->count + more;
    return entries->values && entries->id_texts && gw_slots_reserve(&entries->slots, more) &&
           GW_RESERVE(entries->ids, entries->id_capacity, entries->id_count + more) &&
           gw_entries_reserve(entries, needed < 256 ? 256 : needed, NULL) == GW_OK;
}

static uint32_t number_of(gw_entries *entries, gw_text id, uint32_t hash)
{
    size_t at = hash;
    uint32_t number;
    while ((number = gw_slots_next(&entries->slots, hash, &at)) != GW_NO_NUMBER)
        if (gw_text_equals(entries->ids[number], id)) return number;
    id.data = gw_arena_copy(entries->id_texts, id.data, id.size);
    if (!id.data) return GW_NO_NUMBER;
    number = (uint32_t)entries->id_count++;
    entries->ids[number] = id;
    gw_slots_add(&entries->slots, hash, number);
    return number;
}

/* Finding an id takes three loads, each from the one before, so a batch's are started together. */
static void prefetch_ids(const gw_entries *entries, const gw_update *updates, size_t count,
                         uint32_t *hashes)
{
    uint32_t numbers[GW_UPDATE_BATCH];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = (uint32_t)gw_hash(updates[i].key.data, updates[i].key.size, entries->seed);
        gw_slots_prefetch(&entries->slots, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        numbers[i] = gw_slots_next(&entries->slots, hashes[i], &(size_t){hashes[i]});
        if (numbers[i] != GW_NO_NUMBER) __builtin_prefetch(&entries->ids[numbers[i]]);
    }
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != GW_NO_NUMBER) __builtin_prefetch(entries->ids[numbers[i]].data);
}

gw_status gw_entries_add(gw_entries *entries, const gw_update *updates, size_t count, int flags,
                         gw_error *err)
{
    if (!make_room(entries, count)) return gw_fail_memory(err);
    uint32_t hashes[GW_UPDATE_BATCH];
    prefetch_ids(entries, updates, count, hashes);
    for (size_t i = 0; i < count; i++) {
        const gw_update *update = &updates[i];
        const bool has_bounds = update->kind == GW_UPDATE_CHANGE && update->summary.has_bounds;
        gw_entry *entry = &entries->all[entries->count];
        *entry = (gw_entry){.time_ms = update->time_ms,
                            .offset = update->place.offset,
                            .log_time_ms = update->place.log_time_ms,
                            .value_size = (uint32_t)update->value.size,
                            .id = number_of(entries, gw_bytes_text(update->key), hashes[i]),
                            .partition = (uint16_t)update->place.partition,
                            .kind = (uint8_t)update->kind,
                            .flags = (uint8_t)(flags | (update->carried ? GW_ENTRY_CARRIED : 0) |
                                               (has_bounds ? GW_ENTRY_HAS_BOUNDS : 0))};
        if (has_bounds) entry->bounds = update->summary.bounds;
        if (update->value.data)
            entry->value = gw_arena_copy(entries->values, update->value.data, update->value.size);
        if (entry->id == GW_NO_NUMBER || (update->value.data && !entry->value))
            return gw_fail_memory(err);
        entries->count++;
        entries->size += update->value.size;
    }
    return GW_OK;
}

void gw_entries_free(gw_entries *entries)
{
    gw_pages_free(entries->all, entries->capacity * sizeof *entries->all);
    free(entries->ids);
    free(entries->starts);
    gw_slots_free(&entries->slots);
    gw_arena_free(entries->values);
    gw_arena_free(entries->id_texts);
    *entries = (gw_entries){0};
}

gw_status gw_entries_group(gw_entries *entries, gw_error *err)
{
    /* Two places on, so that filling leaves each start where it belongs. */
    uint32_t *starts = entries->starts = calloc(entries->id_count + 2, sizeof *starts);
    gw_entry *grouped = gw_pages_grow(NULL, 0, (entries->count + 1) * sizeof *grouped);
    if (!starts || !grouped) {
        gw_pages_free(grouped, (entries->count + 1) * sizeof *grouped);
        return gw_fail_memory(err);
    }
    for (size_t i = 0; i < entries->count; i++)
        starts[entries->all[i].id + 2]++;
    for (size_t i = 2; i < entries->id_count + 2; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < entries->count; i++)
        grouped[starts[entries->all[i].id + 1]++] = entries->all[i];
    gw_pages_free(entries->all, entries->capacity * sizeof *grouped);
    entries->all = grouped;
    entries->capacity = entries->count + 1;
    return GW_OK;
}

static int order_of(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_log(const void *left, const void *right)
{
    const gw_entry *a = left, *b = right;
    if (a->log_time_ms != b->log_time_ms) return order_of(a->log_time_ms, b->log_time_ms);
    return a->partition != b->partition ? a->partition - b->partition
                                        : order_of(a->offset, b->offset);
}

static int by_time(const void *left, const void *right, void *ctx)
{
    (void)ctx;
    const gw_entry *a = left, *b = right;
    return a->time_ms != b->time_ms ? order_of(a->time_ms, b->time_ms) : by_log(a, b);
}

gw_status gw_entries_sort_by_time(gw_entry *entries, size_t count, gw_error *err)
{
    size_t sorted = 1;
    while (sorted < count && by_time(&entries[sorted - 1], &entries[sorted], NULL) <= 0)
        sorted++;
    return sorted < count ? gw_task_sort(entries, count, sizeof *entries, by_time, NULL, err)
                          : GW_OK;
}

void gw_entries_sort_by_log(gw_entry *entries, size_t count)
{
    if (count > 1) qsort(entries, count, sizeof *entries, by_log);
}

gw_record gw_record_of(gw_update_kind kind, gw_place place, gw_bytes key, gw_bytes value)
{
    const gw_record_kind record_kind = kind == GW_UPDATE_LOST        ? GW_RECORD_LOST
                                       : kind == GW_UPDATE_COMPACTED ? GW_RECORD_COMPACTED
                                                                     : GW_RECORD_DATA;
    return (gw_record){.kind = record_kind, .place = place, .key = key, .value = value};
}

gw_record gw_entry_record(const gw_entries *entries, const gw_entry *entry)
{
    return gw_record_of(entry->kind, gw_entry_place(entry), gw_text_bytes(entries->ids[entry->id]),
                        (gw_bytes){entry->value, entry->value_size});
}

uint64_t gw_fingerprint(gw_text key, const gw_place *place)
{
    const int64_t numbers[] = {place->partition, place->offset, place->log_time_ms};
    return gw_hash(numbers, sizeof numbers, gw_hash(key.data, key.size, 0));
}

static gw_status collect(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    const gw_collector *collector = ctx;
    return gw_entries_add(collector->entries, updates, count, collector->flags, err);
}

gw_update_sink gw_collector_sink(gw_collector *collector)
{
    return (gw_update_sink){collect, collector};
}

gw_status gw_entries_emit(const gw_entries *entries, const gw_entry *first, size_t count,
                          gw_decoder *decoder, gw_update_sink sink, gw_error *err)
{
    gw_record records[GW_UPDATE_BATCH];
    gw_status status = GW_OK;
    for (size_t done = 0, size; status == GW_OK && done < count; done += size) {
        for (size = 0; size < GW_UPDATE_BATCH && done + size < count; size++) {
            records[size] = gw_entry_record(entries, &first[done + size]);
            __builtin_prefetch(records[size].value.data);
        }
        status = gw_decode_all(decoder, records, size, sink, err);
    }
    return status;
}
