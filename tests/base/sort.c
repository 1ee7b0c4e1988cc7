#include "base/sort.h"

#include "base/buffer.h"
#include "support/support.h"

#include <stdlib.h>

enum { MOST = 3000, FIELDS = 3 };

typedef struct {
    int64_t fields[FIELDS];
    uint64_t serial;
} item;

static item items[MOST], expected[MOST];

static int by_fields_then_serial(const void *left, const void *right)
{
    const item *a = left, *b = right;
    for (int i = 0; i < FIELDS; i++)
        if (a->fields[i] != b->fields[i]) return a->fields[i] < b->fields[i] ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

Test(sort, orders_numbers_by_their_high_bits_and_keeps_the_order_of_equals)
{
    static uint64_t given[MOST], sorted[MOST];
    uint64_t seed = 1;
    for (size_t trial = 0; trial < 400; trial++) {
        const size_t count = trial < 100 ? trial : random_below(&seed, MOST / 4);
        const int lowest_bit = trial % 3 ? (int)random_below(&seed, 64) : 0;
        const uint64_t base = random_next(&seed);
        uint64_t varying = UINT64_MAX;
        for (uint64_t left = random_below(&seed, 7); left > 0; left--)
            varying &= random_next(&seed);
        for (size_t i = 0; i < count; i++) {
            given[i] = sorted[i] = base ^ (random_next(&seed) & varying);
            expected[i] = (item){{(int64_t)(given[i] >> lowest_bit ^ (uint64_t)INT64_MIN)}, i};
        }
        qsort(expected, count, sizeof *expected, by_fields_then_serial);
        cr_assert(gw_sort_numbers(sorted, count, lowest_bit));
        size_t right = 0;
        while (right < count && sorted[right] == given[expected[right].serial])
            right++;
        cr_assert_eq(right, count, "trial %zu", trial);
    }
}

static void read_field(const void *all, size_t count, int field, int64_t *values, void *ctx)
{
    (void)ctx;
    for (size_t i = 0; i < count; i++)
        values[i] = ((const item *)all)[i].fields[field];
}

static void check_sorting(size_t count)
{
    memcpy(expected, items, count * sizeof *items);
    ASSERT_OK(gw_sort_by_fields(items, count, sizeof *items, FIELDS, read_field, NULL, &failure));
    qsort(expected, count, sizeof *expected, by_fields_then_serial);
    cr_assert_eq(memcmp(items, expected, count * sizeof *items), 0, "%zu items", count);
}

static void make_items(uint64_t *seed, size_t count)
{
    static const int64_t bases[] = {INT64_MIN, -2, 0, INT64_MAX - (INT64_C(1) << 50)};
    static const uint64_t ranges[] = {1, 3, 100, UINT64_C(1) << 50};
    for (int field = 0; field < FIELDS; field++) {
        const int64_t base = bases[random_below(seed, GW_COUNT_OF(bases))];
        const uint64_t range = ranges[random_below(seed, GW_COUNT_OF(ranges))];
        for (size_t i = 0; i < count; i++) {
            items[i].fields[field] = base + (int64_t)random_below(seed, range);
            items[i].serial = i;
        }
    }
}

Test(sort, orders_items_by_their_fields_and_keeps_the_order_of_equals)
{
    static const size_t counts[] = {0, 1, 2, 48, 49, 512, 1023, 1024, 1025, MOST};
    uint64_t seed = 2;
    for (size_t trial = 0; trial < 60; trial++) {
        make_items(&seed, counts[trial % GW_COUNT_OF(counts)]);
        check_sorting(counts[trial % GW_COUNT_OF(counts)]);
    }
}

Test(sort, orders_items_by_fields_of_any_width)
{
    uint64_t seed = 3;
    for (size_t trial = 0; trial < 100; trial++) {
        const size_t count = 2 + random_below(&seed, 600);
        for (int field = 0; field < FIELDS; field++) {
            /* Few values, so that the later fields decide too. */
            const uint64_t bits = UINT64_MAX >> random_below(&seed, 4) * 20
                                                    << random_below(&seed, 9);
            uint64_t values[6];
            for (size_t i = 0; i < GW_COUNT_OF(values); i++)
                values[i] = i % 2 ? values[i - 1] ^ UINT64_C(1) << random_below(&seed, 64)
                                  : random_next(&seed);
            for (size_t i = 0; i < count; i++) {
                items[i].fields[field] =
                    (int64_t)(values[random_below(&seed, GW_COUNT_OF(values))] & bits);
                items[i].serial = i;
            }
        }
        check_sorting(count);
    }
}
