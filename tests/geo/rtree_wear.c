/* The work that the R-tree does, counted: it must not grow with the tree's age. */
#include "geo/rtree.h"
#include "geo/rtree_inspect.h"
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

enum { FLEET = 20000, CITIES = 12, ROUNDS = 40, PROBES = 2000 };

typedef struct {
    uint64_t seed;
    gw_rtree *tree;
    gw_rtree_item items[FLEET];
} fleet;

typedef void (*motion_fn)(fleet *f, gw_box *box);

static void stay_in_depot(fleet *f, gw_box *box)
{
    (void)f;
    *box = (gw_box){5, 50, 5, 50};
}

static void shift(gw_box *box, double x, double y)
{
    *box = (gw_box){box->west + x, box->south + y, box->east + x, box->north + y};
}

static void fly_to_a_city(fleet *f, gw_box *box)
{
    const double city = (double)random_below(&f->seed, CITIES);
    const double reach = -log(random_between(&f->seed, 1e-9, 1)) * (city + 1) / 20;
    const double angle = random_between(&f->seed, 0, 2 * M_PI);
    const double x = 150 * sin(city * 5) + reach * cos(angle);
    const double y = 60 * cos(city * 7) + reach * sin(angle);
    *box = (gw_box){x, y, x, y};
}

static void drive_or_fly(fleet *f, gw_box *box)
{
    const double x = random_between(&f->seed, -0.003, 0.003);
    shift(box, x, random_between(&f->seed, -0.003, 0.003));
    if (!random_below(&f->seed, 10)) fly_to_a_city(f, box);
}

static void drive_or_fly_with_extent(fleet *f, gw_box *box)
{
    drive_or_fly(f, box);
    box->east = box->west + 0.002;
    box->north = box->south + 0.002;
}

static void fly_with_extent(fleet *f, gw_box *box)
{
    fly_to_a_city(f, box);
    drive_or_fly_with_extent(f, box);
}

static void drift_east(fleet *f, gw_box *box)
{
    shift(box, random_between(&f->seed, 0.1, 0.2), 0);
}

static fleet *launch(motion_fn place)
{
    fleet *f = calloc(1, sizeof *f);
    cr_assert_not_null(f);
    f->seed = 7;
    for (uint32_t handle = 0; handle < FLEET; handle++) {
        f->items[handle].handle = handle;
        place(f, &f->items[handle].box);
    }
    f->tree = gw_rtree_build(f->items, FLEET);
    cr_assert_not_null(f->tree);
    return f;
}

static void retire(fleet *f)
{
    cr_assert_null(gw_rtree_inspect(f->tree).fault);
    gw_rtree_free(f->tree);
    free(f);
}

static void move_all(fleet *f, motion_fn move)
{
    for (size_t i = 0; i < FLEET; i++)
        move(f, &f->items[i].box);
    cr_assert(gw_rtree_put(f->tree, f->items, FLEET));
}

static double leaves_per_probe(const fleet *f, const gw_rtree *tree)
{
    size_t leaves = 0;
    for (size_t i = 0; i < PROBES; i++) {
        const gw_box *at = &f->items[i].box;
        const gw_box probe = {at->west - 0.005, at->south - 0.005, at->east + 0.005,
                              at->north + 0.005};
        leaves += gw_rtree_leaves_met(tree, &probe);
    }
    return (double)leaves / PROBES;
}

static void check_wear(motion_fn place, motion_fn move)
{
    fleet *f = launch(place);
    for (int round = 0; round < ROUNDS; round++)
        move_all(f, move);
    gw_rtree *fresh = gw_rtree_build(f->items, FLEET);
    cr_assert_not_null(fresh);
    const double worn_leaves = leaves_per_probe(f, f->tree);
    const double fresh_leaves = leaves_per_probe(f, fresh);
    cr_assert_lt(worn_leaves, 1.1 * fresh_leaves, "%g leaves against %g", worn_leaves,
                 fresh_leaves);
    cr_assert_lt(gw_rtree_inspect(f->tree).bytes, 2 * gw_rtree_inspect(fresh).bytes);
    gw_rtree_free(fresh);
    retire(f);
}

Test(rtree_wear, traffic_in_and_between_cities)
{
    check_wear(fly_to_a_city, drive_or_fly);
}

Test(rtree_wear, traffic_of_boxes)
{
    check_wear(fly_with_extent, drive_or_fly_with_extent);
}

Test(rtree_wear, everything_starts_in_one_place)
{
    check_wear(stay_in_depot, drive_or_fly);
}

Test(rtree_wear, everything_drifts_one_way)
{
    check_wear(fly_to_a_city, drift_east);
}

Test(rtree_wear, memory_is_reused_after_removals)
{
    fleet *f = launch(fly_to_a_city);
    const size_t packed_bytes = gw_rtree_inspect(f->tree).bytes;
    for (int round = 0; round < 5; round++) {
        for (uint32_t handle = 0; handle < FLEET; handle++)
            gw_rtree_remove(f->tree, handle);
        cr_assert_eq(gw_rtree_inspect(f->tree).leaves, 0);
        move_all(f, fly_to_a_city);
    }
    cr_assert_lt(gw_rtree_inspect(f->tree).bytes, packed_bytes * 3 / 2);
    retire(f);
}

static size_t bound_calls;

static void counted_distances(const gw_rtree_boxes *boxes, double *restrict bounds,
                              const void *origin)
{
    const gw_box *from = origin;
    bound_calls += boxes->count;
    for (size_t i = 0; i < boxes->count; i++)
        bounds[i] =
            hypot(fmax(fmax(boxes->west[i] - from->west, from->west - boxes->east[i]), 0),
                  fmax(fmax(boxes->south[i] - from->south, from->south - boxes->north[i]), 0));
}

static void check_nearest_calls(motion_fn place, double offset)
{
    fleet *f = launch(place);
    gw_handles nearest = {0};
    bound_calls = 0;
    for (size_t i = 0; i < 100; i++) {
        gw_box origin = f->items[i].box;
        gw_rtree_cut cut;
        shift(&origin, offset, offset);
        cr_assert(gw_rtree_nearest(f->tree, counted_distances, &origin, 10, &nearest, &cut));
    }
    cr_assert_eq(nearest.count, 100 * 10);
    cr_assert_lt(bound_calls / 100, 200);
    free(nearest.handles);
    retire(f);
}

Test(rtree_wear, nearest_measures_few_boxes)
{
    check_nearest_calls(fly_to_a_city, 0);
    check_nearest_calls(stay_in_depot, 0);
    check_nearest_calls(stay_in_depot, 1);
}
