/* The R-tree against a plain array, on random changes in awkward places. */
#include "geo/rtree.h"
#include "geo/rtree_inspect.h"
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

enum { HANDLES = 3000 };

typedef enum { WORLD, FEW_SPOTS, ONE_SPOT, LINE, PROJECTED, ANY_MAGNITUDE } terrain;

typedef struct {
    terrain ground;
    unsigned percent_boxes;
    uint64_t seed;
    gw_rtree *tree;
    gw_box boxes[HANDLES];
    bool present[HANDLES];
} model;

static double random_coordinate(model *m, bool is_y)
{
    switch (m->ground) {
    case WORLD: return random_between(&m->seed, -90, 90);
    case FEW_SPOTS: return 0.1 * (double)random_below(&m->seed, 4);
    case ONE_SPOT: return 0.1;
    case LINE: return is_y ? 0.1 : random_between(&m->seed, -90, 90);
    case PROJECTED: return 2e7 + random_between(&m->seed, 0, 50); /* Floats are 2 apart here. */
    default: break;
    }
    const double exponent = random_below(&m->seed, 2) ? 307 : 45;
    return random_between(&m->seed, -1, 1) * pow(10, random_between(&m->seed, -exponent, exponent));
}

static double toward_random(model *m, double from, double part, bool is_y)
{
    return from + (random_coordinate(m, is_y) - from) * part;
}

/* A box from a corner, reaching `part` of the way to a random point. */
static gw_box box_from(model *m, double x, double y, double part)
{
    const double x2 = toward_random(m, x, part, false), y2 = toward_random(m, y, part, true);
    return (gw_box){fmin(x, x2), fmin(y, y2), fmax(x, x2), fmax(y, y2)};
}

static gw_box random_box(model *m, double part)
{
    const double x = random_coordinate(m, false);
    return box_from(m, x, random_coordinate(m, true), part);
}

static gw_rtree_item move(model *m, uint32_t handle)
{
    const double size = random_below(&m->seed, 100) < m->percent_boxes ? 0.05 : 0;
    gw_box *box = &m->boxes[handle];
    if (m->present[handle] && random_below(&m->seed, 4)) {
        const double x = toward_random(m, box->west, 0.01, false);
        *box = box_from(m, x, toward_random(m, box->south, 0.01, true), size);
    } else {
        *box = random_box(m, size);
    }
    m->present[handle] = true;
    return (gw_rtree_item){*box, handle};
}

static bool meets(const gw_box *a, const gw_box *b)
{
    return a->west <= b->east && a->east >= b->west && a->south <= b->north && a->north >= b->south;
}

static bool covers(const gw_box *a, const gw_box *b)
{
    return a->west <= b->west && a->east >= b->east && a->south <= b->south && a->north >= b->north;
}

/* `box` and as much around it as rounding may add. */
static gw_box blurred(gw_box box)
{
    const double west = fmin(box.west, 1e18), south = fmin(box.south, 1e18);
    const double east = fmax(box.east, -1e18), north = fmax(box.north, -1e18);
    return (gw_box){west <= -1e18 ? -INFINITY : west - fabs(west) * 1e-6 - 1e-37,
                    south <= -1e18 ? -INFINITY : south - fabs(south) * 1e-6 - 1e-37,
                    east >= 1e18 ? INFINITY : east + fabs(east) * 1e-6 + 1e-37,
                    north >= 1e18 ? INFINITY : north + fabs(north) * 1e-6 + 1e-37};
}

/* Criterion's assertions are too slow for inner loops unless they are reached only to fail. */
#define CHECK(condition)                                                                           \
    if (!(condition)) cr_assert_fail("%s, on terrain %d", #condition, m->ground)

static void mark_found(const model *m, const gw_handles *list, bool *found)
{
    for (size_t i = 0; i < list->count; i++) {
        CHECK(m->present[list->handles[i]] && !found[list->handles[i]]);
        found[list->handles[i]] = true;
    }
}

static void check_window(const model *m, gw_box window)
{
    gw_handles inside = {0}, edge = {0};
    bool found[HANDLES] = {0};
    cr_assert(gw_rtree_search(m->tree, &window, &inside, &edge));
    mark_found(m, &inside, found);
    mark_found(m, &edge, found);
    const gw_box near = blurred(window);
    for (size_t i = 0; i < inside.count; i++)
        CHECK(covers(&window, &m->boxes[inside.handles[i]]));
    for (size_t i = 0; i < edge.count; i++) {
        const gw_box item = blurred(m->boxes[edge.handles[i]]);
        CHECK(meets(&near, &m->boxes[edge.handles[i]]));
        CHECK(!covers(&window, &item) || isinf(window.west));
    }
    for (size_t handle = 0; handle < HANDLES; handle++)
        CHECK(found[handle] || !m->present[handle] || !meets(&window, &m->boxes[handle]));

    const size_t total = inside.count + edge.count;
    inside.count = 0;
    cr_assert(gw_rtree_search(m->tree, &window, &inside, &inside));
    cr_assert_eq(inside.count, total);
    free(inside.handles);
    free(edge.handles);
}

/* The greater of the gaps in x and y, which cannot overflow. */
static double gap(const gw_box *box, const void *origin)
{
    const gw_box *from = origin;
    return fmax(fmax(fmax(box->west - from->east, from->west - box->east), 0),
                fmax(box->south - from->north, from->south - box->north));
}

static void gaps(const gw_rtree_boxes *boxes, double *restrict bounds, const void *origin)
{
    for (size_t i = 0; i < boxes->count; i++) {
        const gw_box box = gw_rtree_box_at(boxes, i);
        bounds[i] = gap(&box, origin);
    }
}

static void check_nearest(const model *m, gw_box origin, size_t wanted, size_t present)
{
    gw_handles nearest = {0};
    bool found[HANDLES] = {0};
    gw_rtree_cut cut = {NAN, NAN};
    double farthest = 0, taken = 0;
    cr_assert(gw_rtree_nearest(m->tree, gaps, &origin, wanted, &nearest, &cut));
    const double rest = cut.rest;
    cr_assert_eq(nearest.count, wanted < present ? wanted : present);
    cr_assert_eq(rest == INFINITY, nearest.count == present);
    mark_found(m, &nearest, found);
    for (size_t i = 0; i < nearest.count; i++) {
        const gw_box *box = &m->boxes[nearest.handles[i]], near = blurred(*box);
        CHECK(gap(box, &origin) >= farthest);
        farthest = fmax(farthest, gap(&near, &origin));
        taken = fmax(taken, gap(box, &origin));
    }
    cr_assert(farthest <= cut.taken && cut.taken <= fmin(taken, rest));
    cr_assert_geq(rest, farthest);
    for (size_t handle = 0; handle < HANDLES; handle++)
        CHECK(found[handle] || !m->present[handle] || gap(&m->boxes[handle], &origin) >= rest);
    free(nearest.handles);
}

static void check(model *m)
{
    size_t present = 0;
    for (size_t handle = 0; handle < HANDLES; handle++)
        present += m->present[handle];
    const gw_rtree_stats stats = gw_rtree_inspect(m->tree);
    cr_assert_null(stats.fault, "%s", stats.fault);
    cr_assert_eq(stats.items, present);

    check_window(m, (gw_box){-INFINITY, -INFINITY, INFINITY, INFINITY});
    check_window(m, random_box(m, 1));
    check_window(m, random_box(m, 0.1));
    const gw_box item = m->boxes[random_below(&m->seed, HANDLES)];
    check_window(m, item);
    check_window(m, box_from(m, nextafter(item.east, INFINITY), item.south, 0.1));
    const size_t counts[] = {0, 1, 10, 10, 200, SIZE_MAX};
    check_nearest(m, random_box(m, 0), counts[random_below(&m->seed, 6)], present);
    check_nearest(m, item, 3, present);
}

static void put_some(model *m)
{
    gw_rtree_item batch[100];
    const size_t count = random_below(&m->seed, 100);
    const uint64_t range = random_below(&m->seed, 8) ? HANDLES : 10; /* Repeats in one batch. */
    for (size_t i = 0; i < count; i++)
        batch[i] = move(m, (uint32_t)random_below(&m->seed, range));
    cr_assert(gw_rtree_put(m->tree, batch, count));
}

static void remove_some(model *m, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t handle = (uint32_t)random_below(&m->seed, HANDLES);
        gw_rtree_remove(m->tree, handle);
        m->present[handle] = false;
    }
}

static model *build(terrain ground, unsigned percent_boxes, size_t count)
{
    model *m = calloc(1, sizeof *m);
    gw_rtree_item *items = calloc(HANDLES, sizeof *items);
    cr_assert(m && items);
    m->ground = ground;
    m->percent_boxes = percent_boxes;
    m->seed = 1 + ground + percent_boxes + count;
    for (uint32_t handle = 0; handle < count; handle++)
        items[handle] = move(m, handle);
    m->tree = gw_rtree_build(items, count);
    cr_assert_not_null(m->tree);
    free(items);
    check(m);
    return m;
}

static void finish(model *m)
{
    gw_rtree_free(m->tree);
    free(m);
}

/* Fills and drains the tree by turns. */
static void run(unsigned percent_boxes)
{
    for (terrain ground = WORLD; ground <= ANY_MAGNITUDE; ground++) {
        model *m = build(ground, percent_boxes, ground % 2 ? HANDLES : 0);
        for (int round = 0; round < 40; round++) {
            const bool draining = round % 20 >= 12;
            for (int i = 0; i < (draining ? 0 : 15); i++)
                put_some(m);
            remove_some(m, draining ? HANDLES : 50);
            check(m);
        }
        finish(m);
    }
}

Test(rtree, points_match_the_model)
{
    run(0);
}

Test(rtree, boxes_match_the_model)
{
    run(100);
}

Test(rtree, items_that_change_shape_match_the_model)
{
    run(40);
}

Test(rtree, builds_at_every_size)
{
    for (size_t count = 0; count <= HANDLES; count += count < 70 ? 1 : 61)
        finish(build((terrain)(count % (ANY_MAGNITUDE + 1)), count % 5 ? 0 : 50, count));
}

Test(rtree, ignores_the_removal_of_an_unknown_handle)
{
    model *m = build(WORLD, 0, 10);
    gw_rtree_remove(m->tree, 10);
    gw_rtree_remove(m->tree, UINT32_MAX);
    check(m);
    finish(m);
}

/* The linker sends every call of gw_pages_grow to `grow_or_refuse`. */
void *grow(void *memory, size_t old_size, size_t new_size) __asm__("__real_gw_pages_grow");
void *grow_or_refuse(void *memory, size_t old_size,
                     size_t new_size) __asm__("__wrap_gw_pages_grow");
static bool out_of_memory;

void *grow_or_refuse(void *memory, size_t old_size, size_t new_size)
{
    return out_of_memory ? NULL : grow(memory, old_size, new_size);
}

Test(rtree, stays_usable_when_memory_runs_out)
{
    model *m = build(WORLD, 0, 0);
    put_some(m);
    gw_rtree_item last = move(m, HANDLES - 1);
    cr_assert(gw_rtree_put(m->tree, &last, 1));

    out_of_memory = true;
    uint32_t refused = HANDLES;
    for (uint32_t handle = 0; handle < HANDLES && refused == HANDLES; handle++) {
        if (m->present[handle]) continue;
        last = move(m, handle);
        if (!gw_rtree_put(m->tree, &last, 1)) refused = handle;
    }
    remove_some(m, HANDLES);
    out_of_memory = false;

    cr_assert_lt(refused, HANDLES);
    m->present[refused] = false;
    check_window(m, (gw_box){-90, -90, 90, 90});
    remove_some(m, 20 * HANDLES);
    for (int i = 0; i < 50; i++)
        put_some(m);
    check(m);
    finish(m);
}
