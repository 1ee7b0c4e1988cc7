#include "base/sort.h"

#include "base/buffer.h"
#include "base/pages.h"
#include "base/task.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, FEW = 48, WORTH_KEYS = 512 };

int gw_double_order(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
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
    gw_buffer spare = {0};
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
    gw_buffer_free(&spare);
    return true;
}

/* A key has an item's index in its low bits. False if the values do not fit above them. */
static bool sort_keys(uint64_t *keys, const int64_t *values, size_t count, int index_bits)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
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

static bool move_items(uint8_t *items, size_t count, size_t size, const uint64_t *keys,
                       uint64_t mask)
{
    enum { AHEAD = 16 };
    uint8_t *moved = gw_pages_grow(NULL, 0, count * size);
    if (!moved) return false;
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) {
            __builtin_prefetch(items + (keys[i + AHEAD] & mask) * size);
            __builtin_prefetch(items + (keys[i + AHEAD] & mask) * size + size - 1);
        }
        memcpy(moved + i * size, items + (keys[i] & mask) * size, size);
    }
    memcpy(items, moved, count * size);
    gw_pages_free(moved, count * size);
    return true;
}

gw_status gw_sort_by_fields(void *items, size_t count, size_t size, int fields, gw_field_fn *read,
                            void *ctx, bool *is_sorted, gw_error *err)
{
    gw_buffer memory = {0};
    uint64_t *keys = count < WORTH_KEYS
                         ? NULL
                         : (uint64_t *)gw_buffer_reserve(&memory, 2 * count * sizeof *keys);
    if (!(*is_sorted = keys != NULL)) return GW_OK;
    int64_t *values = (int64_t *)keys + count;
    const int index_bits = 64 - __builtin_clzll(count);
    for (size_t i = 0; i < count; i++)
        keys[i] = i;
    gw_status status = GW_OK;
    for (int field = fields; *is_sorted && field-- > 0;)
        *is_sorted = (status = gw_task_check(err)) == GW_OK &&
                     read(items, count, field, values, ctx) &&
                     sort_keys(keys, values, count, index_bits);
    *is_sorted =
        *is_sorted && move_items(items, count, size, keys, (UINT64_C(1) << index_bits) - 1);
    gw_buffer_free(&memory);
    return status;
}
