#include "base/sort.h"

#include "base/buffer.h"
#include "base/pages.h"
#include "base/task.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, FEW = 48 };

int gw_double_order(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

int gw_uint32_order(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void sort_few(uint64_t *numbers, size_t count, int lowest_bit)
{
    for (size_t i = 1; i < count; i++) {
        const uint64_t number = numbers[i];
        size_t at = i;
        for (; at > 0 && numbers[at - 1] >> lowest_bit > number >> lowest_bit; at--)
            numbers[at] = numbers[at - 1];
        numbers[at] = number;
    }
}

bool gw_sort_numbers(uint64_t *numbers, size_t count, int lowest_bit)
{
    if (count <= FEW) {
        sort_few(numbers, count, lowest_bit);
        return true;
    }
    GW_SCOPED(gw_buffer_free) gw_buffer spare = {0};
    uint64_t *from = numbers, *to = (uint64_t *)gw_buffer_reserve(&spare, count * sizeof *to);
    if (!to) return false;
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= numbers[i] ^ numbers[0];
    for (int shift = lowest_bit; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        shift += __builtin_ctzll(varying >> shift);
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i] >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
        uint64_t *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != numbers) memcpy(numbers, from, count * sizeof *numbers);
    return true;
}

/* A key has an item's index in its low bits, and above those as much of the fields as fits. */
typedef struct {
    uint64_t *keys;
    size_t count;
    int index_bits, used_bits;
    uint64_t index_mask;
} ordering;

/* Sorts by the fields in the keys, and leaves only the indexes. */
static bool settle(ordering *job)
{
    if (!gw_sort_numbers(job->keys, job->count, job->index_bits)) return false;
    const uint64_t mask = job->index_mask;
    for (size_t i = 0; i < job->count; i++)
        job->keys[i] &= mask;
    job->used_bits = job->index_bits;
    return true;
}

/* Of a field that weighs more than those before, only the bits that tell its values apart. */
static bool add_field(ordering *job, const int64_t *values)
{
    uint64_t *keys = job->keys, varying = 0;
    const size_t count = job->count;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
        varying |= (uint64_t)(values[i] ^ values[0]);
    }
    if (!varying) return true;
    const uint64_t mask = job->index_mask;
    const int end = 64 - __builtin_clzll((uint64_t)most - (uint64_t)least);
    for (int shift = __builtin_ctzll(varying); shift < end;) {
        if (job->used_bits == 64 && !settle(job)) return false;
        const int used = job->used_bits, taken = end - shift < 64 - used ? end - shift : 64 - used;
        for (size_t i = 0; i < count; i++)
            keys[i] |= ((uint64_t)values[keys[i] & mask] - (uint64_t)least) >> shift << used;
        job->used_bits += taken;
        shift += taken;
    }
    return true;
}

gw_status gw_order_by_fields(const void *items, size_t count, int fields, gw_field_fn *read,
                             void *ctx, uint64_t *order, gw_error *err)
{
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    if (count < 2) return GW_OK;
    const int index_bits = 64 - __builtin_clzll(count);
    ordering job = {order, count, index_bits, index_bits, UINT64_MAX >> __builtin_clzll(count)};
    int64_t *values = gw_pages_grow(NULL, 0, count * sizeof *values);
    gw_status status = values ? GW_OK : gw_fail_memory(err);
    for (int field = fields; status == GW_OK && field-- > 0;) {
        read(items, count, field, values, ctx);
        status = add_field(&job, values) ? gw_task_check(err) : gw_fail_memory(err);
    }
    gw_pages_free(values, count * sizeof *values);
    return status != GW_OK || settle(&job) ? status : gw_fail_memory(err);
}

static bool move_items(uint8_t *items, size_t count, size_t size, const uint64_t *order)
{
    enum { AHEAD = 16 };
    uint8_t *moved = gw_pages_grow(NULL, 0, count * size);
    if (!moved) return false;
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) {
            __builtin_prefetch(items + order[i + AHEAD] * size);
            __builtin_prefetch(items + order[i + AHEAD] * size + size - 1);
        }
        memcpy(moved + i * size, items + order[i] * size, size);
    }
    memcpy(items, moved, count * size);
    gw_pages_free(moved, count * size);
    return true;
}

gw_status gw_sort_by_fields(void *items, size_t count, size_t size, int fields, gw_field_fn *read,
                            void *ctx, gw_error *err)
{
    if (count < 2) return GW_OK;
    GW_SCOPED(gw_buffer_free) gw_buffer memory = {0};
    uint64_t *order = (uint64_t *)gw_buffer_reserve(&memory, count * sizeof *order);
    if (!order) return gw_fail_memory(err);
    const gw_status status = gw_order_by_fields(items, count, fields, read, ctx, order, err);
    return status != GW_OK || move_items(items, count, size, order) ? status : gw_fail_memory(err);
}
