/* Nearest queries: depth first, the nearest child first. */
#include "geo/rtree_node.h"

#include "base/buffer.h"

#include <float.h>
#include <stdlib.h>

typedef struct {
    double bound;
    uint32_t handle;
} candidate;

typedef struct {
    const gw_rtree *tree;
    gw_rtree_bound_fn bound;
    const void *ctx;
    candidate *best; /* A heap, with the worst on top. */
    size_t count, wanted;
    double rest;
} nearest_search;

/* Covers whatever could have been rounded to `box`. */
static gw_box widened(rtree_box box)
{
    double edge[EDGES];
    for (int i = 0; i < EDGES; i++) {
        const double outward = i < EAST ? -1 : 1, rounded = box.edge[i];
        edge[i] = rounded * outward == FARTHEST
                      ? DBL_MAX * outward
                      : rounded + (fabs(rounded) * (FLT_EPSILON / 2) + FLT_MIN) * outward;
    }
    return (gw_box){edge[WEST], edge[SOUTH], edge[EAST], edge[NORTH]};
}

static void replace_top(candidate *heap, size_t count, candidate item)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].bound > heap[child].bound;
        if (heap[child].bound <= item.bound) break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

static void push(candidate *heap, size_t count, candidate item)
{
    for (; count && heap[(count - 1) / 2].bound < item.bound; count = (count - 1) / 2)
        heap[count] = heap[(count - 1) / 2];
    heap[count] = item;
}

static void leave_out(nearest_search *search, double bound)
{
    search->rest = bound < search->rest ? bound : search->rest;
}

static bool is_too_far(const nearest_search *search, double bound)
{
    return search->count == search->wanted && (!search->count || bound >= search->best->bound);
}

static void offer(nearest_search *search, candidate item)
{
    if (is_too_far(search, item.bound)) {
        leave_out(search, item.bound);
    } else if (search->count < search->wanted) {
        push(search->best, search->count++, item);
    } else {
        leave_out(search, search->best->bound);
        replace_top(search->best, search->count, item);
    }
}

static void visit(nearest_search *search, const rtree_node *node)
{
    double bounds[FANOUT];
    for (uint32_t slot = 0; slot < node->count; slot++) {
        const gw_box box = widened(node_get_box(node, slot));
        bounds[slot] = search->bound(&box, search->ctx);
    }
    if (!node->level) {
        for (uint32_t slot = 0; slot < node->count; slot++)
            offer(search, (candidate){bounds[slot], node->refs[slot]});
        return;
    }
    for (rtree_slots left = node_slots(node); left;) {
        uint32_t next = first_slot(left);
        for (rtree_slots slots = left; slots; slots &= slots - 1)
            if (bounds[first_slot(slots)] < bounds[next]) next = first_slot(slots);
        if (is_too_far(search, bounds[next])) {
            leave_out(search, bounds[next]);
            return;
        }
        node_prefetch(search->tree, node->refs[next]);
        visit(search, node_at(search->tree, node->refs[next]));
        left &= ~(1U << next);
    }
}

bool gw_rtree_nearest(const gw_rtree *tree, gw_rtree_bound_fn bound, const void *ctx, size_t count,
                      gw_handles *nearest, double *rest)
{
    const size_t most = ((size_t)tree->pools[POINTS].used + tree->pools[BOXES].used) * FANOUT;
    if (count > most) count = most;
    if (!GW_RESERVE(nearest->handles, nearest->capacity, nearest->count + count)) return false;
    nearest_search search = {tree, bound, ctx,     malloc((count + 1) * sizeof(candidate)),
                             0,    count, INFINITY};
    if (!search.best) return false;
    for (rtree_shape shape = POINTS; shape < SHAPES; shape++)
        visit(&search, node_at(tree, tree->roots[shape]));
    for (size_t left = search.count; left--;) {
        nearest->handles[nearest->count + left] = search.best->handle;
        replace_top(search.best, left, search.best[left]);
    }
    nearest->count += search.count;
    *rest = search.rest;
    free(search.best);
    return true;
}
