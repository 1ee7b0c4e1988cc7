/* Ordering groups by radix. Texts are first replaced by their ranks. */
#include "base/pages.h"
#include "base/sort.h"
#include "base/task.h"
#include "view/groups.h"

#include <endian.h>

enum { HEAD_FIELDS = 2 }; /* Texts are compared whole only if they begin with the same 16 bytes. */

/* Of eight of a value's bytes, which go by unsigned numbers. */
static int64_t head_of(const gw_value *value, size_t field)
{
    const gw_bytes bytes = value->kind == GW_UUID   ? (gw_bytes){value->uuid, sizeof value->uuid}
                           : value->kind == GW_NULL ? (gw_bytes){value->uuid, 0}
                                                    : value->bytes;
    uint64_t head = 0;
    const size_t start = field * sizeof head;
    if (bytes.size >= start + sizeof head)
        memcpy(&head, bytes.data + start, sizeof head);
    else if (bytes.size > start)
        memcpy(&head, bytes.data + start, bytes.size - start);
    return (int64_t)be64toh(head) ^ INT64_MIN;
}

static void read_heads(const void *values, size_t count, int field, int64_t *heads, void *ctx)
{
    (void)ctx;
    for (size_t i = 0; i < count; i++)
        heads[i] = head_of((const gw_value *)values + i, (size_t)field);
}

static bool begin_alike(const gw_value *a, const gw_value *b)
{
    return head_of(a, 0) == head_of(b, 0) && head_of(a, 1) == head_of(b, 1);
}

static int by_value(const void *left, const void *right, void *ctx)
{
    const gw_value *values = ctx;
    return gw_value_order(&values[*(const uint64_t *)left], &values[*(const uint64_t *)right]);
}

/* Fills `ranks`, by value. Equal values get the same. */
static gw_status rank_values(gw_value *values, size_t count, uint32_t *ranks, gw_error *err)
{
    enum { AHEAD = 16, BETWEEN_CHECKS = 1024 };
    uint64_t *order = gw_pages_grow(NULL, 0, count * sizeof *order);
    gw_status status =
        order ? gw_order_by_fields(values, count, HEAD_FIELDS, read_heads, NULL, order, err)
              : gw_fail_memory(err);
    for (size_t first = 0, end = 0; status == GW_OK && first < count; first = end) {
        if (first + AHEAD < count) {
            __builtin_prefetch(&values[order[first + AHEAD]]);
            __builtin_prefetch(values[order[first + AHEAD / 2]].bytes.data);
        }
        while (++end < count && begin_alike(&values[order[first]], &values[order[end]]))
            continue;
        if (end - first > 1)
            status = gw_task_sort(order + first, end - first, sizeof *order, by_value, values, err);
        else if (first % BETWEEN_CHECKS == 0)
            status = gw_task_check(err);
        for (size_t i = first; i < end; i++)
            ranks[order[i]] = i > first && by_value(order + i - 1, order + i, values) == 0
                                  ? ranks[order[i - 1]]
                                  : (uint32_t)i;
    }
    GW_FREE_PAGES(order, count);
    return status;
}

/* What the rows go by: a column's nulls, or its values. */
typedef struct {
    const gw_group_column *column;
    bool is_of_nulls, is_real, descending;
    uint32_t *ranks;
} field;

/* NaN follows every number, and the two zeros are equal. */
static int64_t order_of_real(int64_t bits)
{
    const int64_t size = bits & INT64_MAX, infinite = INT64_C(0x7ff) << 52;
    return size > infinite ? infinite + 1 : bits < 0 ? -size : size;
}

static void read_field(const void *fields, size_t count, int number, int64_t *values, void *ctx)
{
    (void)ctx;
    const field own = ((const field *)fields)[number];
    const int64_t *words = own.column->words, flip = own.descending ? -1 : 0;
    const bool *nulls = own.column->nulls;
    for (size_t i = 0; i < count; i++) {
        const bool is_null = nulls && nulls[i];
        values[i] = own.is_of_nulls ? is_null
                    : is_null       ? 0
                    : own.ranks     ? own.ranks[words[i]] ^ flip
                    : own.is_real   ? order_of_real(words[i]) ^ flip
                                    : words[i] ^ flip;
    }
}

gw_status gw_groups_sort(gw_groups *groups, const gw_sort_key *keys, size_t key_count, size_t limit,
                         gw_error *err)
{
    field fields[2 * GW_MOST_SORT_KEYS];
    int count = 0;
    groups->row_count = limit && limit < groups->count ? limit : groups->count;
    groups->order = gw_pages_grow(NULL, 0, groups->count * sizeof *groups->order);
    gw_status status = groups->order ? GW_OK : gw_fail_memory(err);
    for (const gw_sort_key *key = keys; status == GW_OK && key < keys + key_count; key++) {
        if (key->index < 0) continue;
        const gw_group_column *column = &groups->columns[key->index];
        const gw_kind kind = groups->schema->attributes[key->index].kind;
        if (column->nulls) fields[count++] = (field){column, .is_of_nulls = true};
        field *added = &fields[count++];
        *added = (field){column, false, gw_kind_is_real(kind), key->descending, NULL};
        if (!column->values) continue;
        added->ranks = gw_pages_grow(NULL, 0, column->value_count * sizeof *added->ranks);
        status = added->ranks ? rank_values(column->values, column->value_count, added->ranks, err)
                              : gw_fail_memory(err);
    }
    if (status == GW_OK)
        status =
            gw_order_by_fields(fields, groups->count, count, read_field, NULL, groups->order, err);
    for (int i = 0; i < count; i++)
        GW_FREE_PAGES(fields[i].ranks, fields[i].column->value_count);
    return status;
}
