#include "history/entries.h"

#include <criterion/criterion.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

static void add(gw_entries *entries, long id, int64_t offset, gw_box bounds)
{
    char key[24];
    const gw_update change = {.key = {(uint8_t *)key, (size_t)sprintf(key, "%ld", id)},
                              .value = {(uint8_t *)&id, sizeof id},
                              .place.offset = offset,
                              .summary = {.has_bounds = true, .bounds = bounds}};
    cr_assert_eq(gw_entries_add(entries, &change, 1, NULL), GW_OK);
}

static void check_grouping(size_t count, long ids)
{
    unsigned short dice[3] = {1, 2, 3};
    gw_entries entries = {0};
    for (size_t i = 0; i < count; i++)
        add(&entries, nrand48(dice) % ids, (int64_t)i, (gw_box){0});
    cr_assert_eq(gw_entries_group(&entries, NULL), GW_OK);
    cr_assert_eq(entries.starts[0], 0);
    cr_assert_eq(entries.starts[entries.id_count], count);
    size_t misplaced = 0;
    for (size_t id = 0; id < entries.id_count; id++)
        for (size_t i = entries.starts[id]; i < entries.starts[id + 1]; i++) {
            const gw_entry *entry = &entries.all[i];
            const long own = strtol(entries.ids[id].data, NULL, 10);
            misplaced += entry->id != id || memcmp(entry->value, &own, sizeof own) != 0 ||
                         (i > entries.starts[id] && entry[-1].offset >= entry->offset);
        }
    cr_expect_eq(misplaced, 0, "%zu entries of %ld ids", count, ids);
    gw_entries_free(&entries);
}

Test(entries, are_grouped_by_id_in_their_order)
{
    const size_t counts[] = {0, 1, 5, 4096, 4097, 30000};
    const long ids[] = {1, 7, 10000, 1000000000};
    for (size_t i = 0; i < GW_COUNT_OF(counts); i++)
        for (size_t j = 0; j < GW_COUNT_OF(ids); j++)
            check_grouping(counts[i], ids[j]);
}

Test(entries, of_ids_that_never_repeat_are_grouped_after_they_were_moved)
{
    gw_entries entries = {0};
    for (int i = 0; i < 3; i++)
        add(&entries, i, 3 - i, (gw_box){0});
    cr_assert_eq(gw_entries_sort_by_log(entries.all, entries.count, NULL), GW_OK);
    cr_assert_eq(gw_entries_group(&entries, NULL), GW_OK);
    for (uint32_t id = 0; id < 3; id++)
        cr_expect_eq(entries.all[entries.starts[id]].id, id);
    gw_entries_free(&entries);
}

Test(entries, have_the_least_box_of_floats_around_their_bounds)
{
    const double edges[] = {0, 1e-320, 1e-46, 0.1, 0.5, 179.9999999, FLT_MAX, 1e39, DBL_MAX};
    gw_entries entries = {0};
    for (size_t i = 0; i < GW_COUNT_OF(edges); i++) {
        const double edge = edges[i];
        add(&entries, 1, 0, (gw_box){edge, -edge, edge, -edge});
        const gw_rough_box box = entries.all[i].bounds;
        cr_expect((double)box.west <= edge && (double)nextafterf(box.west, INFINITY) > edge, "%g",
                  edge);
        cr_expect((double)box.east >= edge && (double)nextafterf(box.east, -INFINITY) < edge, "%g",
                  edge);
        cr_expect(box.south == -box.east && box.north == -box.west, "%g", edge);
    }
    gw_entries_free(&entries);
}
