/* Sorting entries. Many are sorted as small keys, a field at a time, and then moved once. */
#include "base/sort.h"
#include "base/task.h"
#include "history/entries.h"

enum { WORTH_KEYS = 512 };

/* From the least weighty. */
enum { OFFSET, PARTITION, LOG_TIME, TIME };

static inline int64_t field_of(const gw_entry *entry, int field)
{
    return field == TIME       ? entry->time_ms
           : field == LOG_TIME ? entry->log_time_ms
           : field == OFFSET   ? entry->offset
                               : entry->partition;
}

static inline int compare(const gw_entry *a, const gw_entry *b, int field)
{
    while (field > OFFSET && field_of(a, field) == field_of(b, field))
        field--;
    return (field_of(a, field) > field_of(b, field)) - (field_of(a, field) < field_of(b, field));
}

static int by_fields(const void *left, const void *right, void *last_field)
{
    return compare(left, right, *(const int *)last_field);
}

/* A key has an entry's index in its low bits. False if the field does not fit above them. */
static bool sort_keys(const gw_entry *entries, size_t count, int field, int index_bits,
                      uint64_t *keys, int64_t *values)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        values[i] = field_of(&entries[i], field);
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    if (least == most) return true;
    if (((uint64_t)most - (uint64_t)least) >> (64 - index_bits)) return false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t index = keys[i] & ((UINT64_C(1) << index_bits) - 1);
        keys[i] = ((uint64_t)values[index] - (uint64_t)least) << index_bits | index;
    }
    return gw_sort_numbers(keys, count, index_bits);
}

static gw_status sort(gw_entry *entries, size_t count, int last_field, gw_error *err)
{
    size_t sorted = 1;
    while (sorted < count && compare(&entries[sorted - 1], &entries[sorted], last_field) <= 0)
        sorted++;
    if (sorted >= count) return GW_OK;
    gw_buffer memory = {0};
    uint64_t *keys = count < WORTH_KEYS
                         ? NULL
                         : (uint64_t *)gw_buffer_reserve(&memory, 2 * count * sizeof *keys);
    const int index_bits = 64 - __builtin_clzll(count);
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = i;
    gw_status status = GW_OK;
    bool by_keys = keys != NULL;
    for (int field = OFFSET; by_keys && field <= last_field; field++)
        by_keys = (status = gw_task_check(err)) == GW_OK &&
                  sort_keys(entries, count, field, index_bits, keys, (int64_t *)keys + count);
    /* Each cycle of the order is followed once, and a key that is done names its own place. */
    const uint64_t mask = (UINT64_C(1) << index_bits) - 1;
    for (size_t start = 0; by_keys && start < count; start++) {
        const gw_entry first = entries[start];
        size_t at = start;
        for (size_t from; (from = keys[at] & mask) != start; at = from) {
            __builtin_prefetch(&entries[keys[from] & mask]);
            entries[at] = entries[from];
            keys[at] = at;
        }
        entries[at] = first;
        keys[at] = at;
    }
    gw_buffer_free(&memory);
    if (by_keys || status != GW_OK) return status;
    return gw_task_sort(entries, count, sizeof *entries, by_fields, &last_field, err);
}

gw_status gw_entries_sort_by_time(gw_entry *entries, size_t count, gw_error *err)
{
    return sort(entries, count, TIME, err);
}

gw_status gw_entries_sort_by_log(gw_entry *entries, size_t count, gw_error *err)
{
    return sort(entries, count, LOG_TIME, err);
}
