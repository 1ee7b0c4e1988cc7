#include "history/entries.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/pages.h"
#include "base/text.h"

#include <stdlib.h>

gw_status gw_entries_reserve(gw_entries *entries, size_t count, gw_error *err)
{
    return count < UINT32_MAX && GW_RESERVE_PAGES(entries->all, entries->capacity, count)
               ? GW_OK
               : gw_fail_memory(err);
}

gw_status gw_entries_expect_ids(gw_entries *entries, size_t count, gw_error *err)
{
    return gw_id_map_reserve(&entries->slots, count) &&
                   GW_RESERVE_PAGES(entries->ids, entries->id_capacity, 2 * count)
               ? GW_OK
               : gw_fail_memory(err);
}

static bool make_room(gw_entries *entries, size_t more)
{
    if (!entries->values) {
        entries->min_ms = INT64_MAX;
        entries->max_ms = INT64_MIN;
        entries->values = gw_arena_new();
        entries->id_texts = gw_arena_new();
    }
    const size_t needed = entries->count + more;
    return entries->values && entries->id_texts && gw_id_map_reserve(&entries->slots, more) &&
           GW_RESERVE_PAGES(entries->ids, entries->id_capacity, entries->id_count + more) &&
           gw_entries_reserve(entries, needed < 256 ? 256 : needed, NULL) == GW_OK;
}

static inline uint32_t find_id(const gw_entries *entries, gw_text id, uint32_t hash)
{
    uint32_t number;
    GW_ID_MAP_FIND(&entries->slots, hash, number, gw_text_equals(entries->ids[number], id));
    return number;
}

uint32_t gw_entries_find_id(const gw_entries *entries, gw_text id)
{
    return entries->id_count ? find_id(entries, id, gw_key_hash(id)) : GW_NO_NUMBER;
}

static uint32_t number_of(gw_entries *entries, gw_text id, uint32_t hash)
{
    uint32_t number = find_id(entries, id, hash);
    if (number != GW_NO_NUMBER) return number;
    id.data = gw_arena_copy_bytes(entries->id_texts, id.data, id.size);
    if (!id.data) return GW_NO_NUMBER;
    number = (uint32_t)entries->id_count++;
    entries->ids[number] = id;
    gw_id_map_add(&entries->slots, hash, number);
    return number;
}

/* Finding an id takes three loads, each from the one before, so a batch's are started together. */
static void prefetch_ids(const gw_entries *entries, const gw_bytes *ids, size_t count,
                         uint32_t *hashes)
{
    uint32_t numbers[GW_UPDATE_BATCH];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = gw_key_hash(gw_bytes_text(ids[i]));
        gw_id_map_prefetch(&entries->slots, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        numbers[i] = gw_id_map_guess(&entries->slots, hashes[i]);
        if (numbers[i] != GW_NO_NUMBER) __builtin_prefetch(&entries->ids[numbers[i]]);
    }
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != GW_NO_NUMBER) gw_text_prefetch(entries->ids[numbers[i]]);
}

void gw_entries_find_ids(const gw_entries *entries, const gw_bytes *ids, size_t count,
                         uint32_t *numbers)
{
    if (entries->id_count > 0) prefetch_ids(entries, ids, count, numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] =
            entries->id_count ? find_id(entries, gw_bytes_text(ids[i]), numbers[i]) : GW_NO_NUMBER;
}

static uint8_t flags_of(const gw_update *update)
{
    if (update->kind != GW_UPDATE_CHANGE) return 0;
    return (update->summary.has_bounds ? GW_ENTRY_HAS_BOUNDS : 0) |
           (update->label.size ? GW_ENTRY_HAS_LABEL : 0) |
           (gw_update_goes_by_event_time(update) ? GW_ENTRY_BY_EVENT_TIME : 0);
}

/* With no branch, since every second edge takes the step. */
static inline float rounded_down(double edge)
{
    float rounded = (float)edge;
    int32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    bits -= ((double)rounded > edge) * (bits < 0 ? -1 : 1);
    memcpy(&rounded, &bits, sizeof bits);
    return rounded;
}

static inline gw_rough_box rough_box_of(const gw_box *box)
{
    return (gw_rough_box){rounded_down(box->west), rounded_down(box->south),
                          -rounded_down(-box->east), -rounded_down(-box->north)};
}

gw_status gw_entries_add(gw_entries *entries, const gw_update *updates, size_t count, gw_error *err)
{
    if (count == 0) return GW_OK;
    if (!make_room(entries, count)) return gw_fail_memory(err);
    uint32_t hashes[GW_UPDATE_BATCH];
    gw_bytes ids[GW_UPDATE_BATCH];
    for (size_t i = 0; i < count; i++)
        ids[i] = updates[i].key;
    prefetch_ids(entries, ids, count, hashes);
    for (size_t i = 0; i < count; i++) {
        const gw_update *update = &updates[i];
        gw_entry *entry = &entries->all[entries->count];
        *entry = (gw_entry){.time_ms = update->time_ms,
                            .offset = update->place.offset,
                            .log_time_ms = update->place.log_time_ms,
                            .value_size = (uint32_t)update->value.size,
                            .id = number_of(entries, gw_bytes_text(update->key), hashes[i]),
                            .partition = (uint16_t)update->place.partition,
                            .kind = (uint8_t)update->kind,
                            .flags = flags_of(update),
                            .lead_ms = gw_update_lead(update)};
        entry->bounds = entry->flags & GW_ENTRY_HAS_BOUNDS ? rough_box_of(&update->summary.bounds)
                                                           : GW_NO_ROUGH_BOX;
        entries->has_log_timed |=
            entry->kind == GW_UPDATE_CHANGE && !(entry->flags & GW_ENTRY_BY_EVENT_TIME);
        if (entry->time_ms < entries->min_ms) entries->min_ms = entry->time_ms;
        if (entry->time_ms > entries->max_ms) entries->max_ms = entry->time_ms;
        if (update->value.data)
            entry->value =
                gw_arena_copy_bytes(entries->values, update->value.data, update->value.size);
        if (entry->id == GW_NO_NUMBER || (update->value.data && !entry->value))
            return gw_fail_memory(err);
        entries->count++;
        entries->size += update->value.size;
    }
    return GW_OK;
}

void gw_entries_free(gw_entries *entries)
{
    GW_FREE_PAGES(entries->all, entries->capacity);
    GW_FREE_PAGES(entries->ids, entries->id_capacity);
    GW_FREE_PAGES(entries->starts, entries->id_count + 2);
    gw_id_map_free(&entries->slots);
    gw_arena_free(entries->values);
    gw_arena_free(entries->id_texts);
    *entries = (gw_entries){0};
}

enum { STRETCH = 4096 };

/* Swaps away the entries of other stretches. `filled` is how far each has only its own. */
static void fill_stretch(gw_entry *all, uint32_t *filled, size_t stretch, size_t end)
{
    /* Each swap settles one entry, and does not wait for the one before. */
    while (filled[stretch] < end)
        for (size_t i = filled[stretch]; i < end; i++) {
            const gw_entry entry = all[i];
            gw_entry *place = &all[filled[entry.id / STRETCH]++];
            __builtin_prefetch(place + 2, 1);
            all[i] = *place;
            *place = entry;
        }
}

/* Moves each entry to the index that stands in place of its id, with no second array: first to the
 * right stretch, and then within that. */
static bool move_to_indexes(gw_entries *entries)
{
    gw_entry *all = entries->all;
    const size_t count = entries->count, stretches = count / STRETCH + 1;
    uint32_t *filled = malloc(stretches * sizeof *filled), id = 0;
    gw_entry *ordered = malloc((count < STRETCH ? count : STRETCH) * sizeof *ordered);
    const bool has_memory = filled && ordered;
    for (size_t i = 0; has_memory && i < stretches; i++)
        filled[i] = (uint32_t)(i * STRETCH);
    for (size_t start = 0; has_memory && start < count; start += STRETCH) {
        const size_t end = start + STRETCH < count ? start + STRETCH : count;
        fill_stretch(all, filled, start / STRETCH, end);
        for (size_t i = start; i < end; i++)
            ordered[all[i].id - start] = all[i];
        for (size_t i = start; i < end; i++) {
            while (entries->starts[id + 1] <= i)
                id++;
            all[i] = ordered[i - start];
            all[i].id = id;
        }
    }
    free(filled);
    free(ordered);
    return has_memory;
}

gw_status gw_entries_group(gw_entries *entries, gw_error *err)
{
    /* Two places on, so that filling leaves each start where it belongs. */
    uint32_t *starts = entries->starts =
        gw_pages_grow(NULL, 0, (entries->id_count + 2) * sizeof *starts);
    if (!starts) return gw_fail_memory(err);
    gw_entry *all = entries->all;
    size_t in_turn = 0;
    while (in_turn < entries->count && all[in_turn].id == in_turn)
        in_turn++;
    if (in_turn == entries->count && in_turn == entries->id_count) {
        for (uint32_t i = 0; i <= entries->count; i++)
            starts[i] = i;
        return GW_OK;
    }
    for (size_t i = 0; i < entries->count; i++)
        starts[all[i].id + 2]++;
    for (size_t i = 2; i < entries->id_count + 2; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < entries->count; i++)
        all[i].id = starts[all[i].id + 1]++;
    return entries->count == 0 || move_to_indexes(entries) ? GW_OK : gw_fail_memory(err);
}

gw_status gw_entries_sort_by_feature(gw_entries *entries, gw_error *err)
{
    gw_status status = entries->starts ? GW_OK : gw_entries_group(entries, err);
    for (size_t id = 0; status == GW_OK && id < entries->id_count; id++)
        if (entries->starts[id + 1] - entries->starts[id] > 1)
            status = gw_entries_sort_by_time(&entries->all[entries->starts[id]],
                                             entries->starts[id + 1] - entries->starts[id], err);
    return status;
}

void gw_entries_compact(gw_entries *entries)
{
    uint32_t kept = 0;
    for (size_t id = 0, i = 0; id < entries->id_count; id++) {
        for (const size_t end = entries->starts[id + 1]; i < end; i++)
            if (entries->all[i].kind != GW_UPDATE_NOTHING) entries->all[kept++] = entries->all[i];
        entries->starts[id + 1] = kept;
    }
    entries->count = kept;
}

const gw_entry *gw_entries_first_from(const gw_entry *first, const gw_entry *end, int64_t time_ms)
{
    while (first < end) {
        const gw_entry *middle = first + (end - first) / 2;
        if (middle->time_ms < time_ms)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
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

uint64_t gw_fingerprint_seed(gw_text key)
{
    return gw_hash(key.data, key.size, 0);
}

uint64_t gw_fingerprint_with(uint64_t seed, const gw_place *place)
{
    const int64_t numbers[] = {place->partition, place->offset, place->log_time_ms};
    return gw_hash(numbers, sizeof numbers, seed);
}

uint64_t gw_fingerprint(gw_text key, const gw_place *place)
{
    return gw_fingerprint_with(gw_fingerprint_seed(key), place);
}

uint64_t gw_entries_fingerprint(const gw_entries *entries)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < entries->count; i++) {
        const gw_place place = gw_entry_place(&entries->all[i]);
        sum += gw_fingerprint(entries->ids[entries->all[i].id], &place);
    }
    return sum;
}

static gw_status collect(const gw_update *updates, size_t count, void *entries, gw_error *err)
{
    return gw_entries_add(entries, updates, count, err);
}

gw_update_sink gw_entries_sink(gw_entries *entries)
{
    return (gw_update_sink){collect, entries};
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
