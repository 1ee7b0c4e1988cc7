/* Sorting entries. */
#include "base/sort.h"
#include "base/task.h"
#include "history/entries.h"

enum { TIME, LOG_TIME, PARTITION, OFFSET, FIELDS };
enum { WORTH_KEYS = 512 };

static inline int64_t field_of(const gw_entry *entry, int field)
{
    return field == TIME       ? entry->time_ms
           : field == LOG_TIME ? entry->log_time_ms
           : field == OFFSET   ? entry->offset
                               : entry->partition;
}

static inline int compare(const gw_entry *a, const gw_entry *b, int field)
{
    while (field < OFFSET && field_of(a, field) == field_of(b, field))
        field++;
    return (field_of(a, field) > field_of(b, field)) - (field_of(a, field) < field_of(b, field));
}

static int by_fields(const void *left, const void *right, void *first_field)
{
    return compare(left, right, *(const int *)first_field);
}

static void read_field(const void *items, size_t count, int field, int64_t *values,
                       void *first_field)
{
    field += *(const int *)first_field;
    for (size_t i = 0; i < count; i++)
        values[i] = field_of((const gw_entry *)items + i, field);
}

static gw_status sort(gw_entry *entries, size_t count, int first_field, gw_error *err)
{
    size_t sorted = 1;
    while (sorted < count && compare(&entries[sorted - 1], &entries[sorted], first_field) <= 0)
        sorted++;
    if (sorted >= count) return GW_OK;
    if (count >= WORTH_KEYS)
        return gw_sort_by_fields(entries, count, sizeof *entries, FIELDS - first_field, read_field,
                                 &first_field, err);
    return gw_task_sort(entries, count, sizeof *entries, by_fields, &first_field, err);
}

gw_status gw_entries_sort_by_time(gw_entry *entries, size_t count, gw_error *err)
{
    return sort(entries, count, TIME, err);
}

gw_status gw_entries_sort_by_log(gw_entry *entries, size_t count, gw_error *err)
{
    return sort(entries, count, LOG_TIME, err);
}
