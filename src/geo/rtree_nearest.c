/* Nearest queries, best first: no node is opened that a nearer answer would have ruled out.
 * The queue holds opened nodes, each by its nearest entry left, so it stays short. */
#include "geo/rtree_node.h"

#include "base/buffer.h"

#include <float.h>
#include <stdlib.h>

enum { USUAL_OPENED = 16 };

typedef struct {
    double bounds[FANOUT];
    int32_t keys[FANOUT]; /* The leading bits of each bound, which are quicker to scan. */
    const rtree_node *node;
    rtree_slots left;
    uint32_t nearest; /* Of the slots left. */
} opened_node;

typedef struct {
    double bound;
    size_t index; /* In `opened`. */
} queued_node;

typedef struct {
    const gw_rtree *tree;
    gw_rtree_bound_fn bound;
    const void *ctx;
    opened_node *opened;
    size_t opened_count, opened_capacity;
    queued_node *queue; /* A heap. */
    size_t queued, queue_capacity;
} nearest_search;

/* Gives back their reach to the edges that were kept as FARTHEST. */
static void unclamp(const rtree_node *node, double (*rows)[FANOUT])
{
    for (int edge = 0; edge < EDGES; edge++) {
        const float outward = edge < EAST ? -1 : 1;
        if (node->box.edge[edge] != outward * FARTHEST) continue;
        for (uint32_t slot = 0; slot < node->count; slot++)
            if (rows[edge][slot] * outward > FARTHEST) rows[edge][slot] = outward * DBL_MAX;
    }
}

static void measure_entries(const nearest_search *search, opened_node *opened)
{
    double rows[EDGES][FANOUT];
    const uint32_t count = gw_rtree_scan_unrounded(opened->node, rows);
    unclamp(opened->node, rows);
    memset(opened->keys, 0, sizeof opened->keys);
    for (uint32_t slot = 0; slot < count; slot++) {
        const gw_box box = {rows[WEST][slot], rows[SOUTH][slot], rows[EAST][slot],
                            rows[NORTH][slot]};
        const double bound = opened->bounds[slot] = search->bound(&box, search->ctx);
        uint64_t bits;
        memcpy(&bits, &bound, sizeof bits);
        opened->keys[slot] = (int32_t)(bits >> 32 & INT32_MAX);
    }
}

/* Returns its bound. */
static double find_nearest_left(opened_node *opened)
{
    rtree_slots slots = gw_rtree_scan_least(opened->keys, opened->left);
    opened->nearest = first_slot(slots);
    while (slots &= slots - 1)
        if (opened->bounds[first_slot(slots)] < opened->bounds[opened->nearest])
            opened->nearest = first_slot(slots);
    return opened->bounds[opened->nearest];
}

/* On a tie the newest node goes first, so that a pile of equal points is not opened whole. */
static void push(queued_node *heap, size_t at, queued_node item)
{
    for (; at && heap[(at - 1) / 2].bound >= item.bound; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = item;
}

static void replace_top(queued_node *heap, size_t count, queued_node item)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count) child += heap[child + 1].bound < heap[child].bound;
        if (heap[child].bound >= item.bound) break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

static bool open_node(nearest_search *search, const rtree_node *node)
{
    const size_t index = search->opened_count++;
    const size_t room = index < USUAL_OPENED ? USUAL_OPENED : index + 1;
    if (!GW_RESERVE(search->opened, search->opened_capacity, room) ||
        !GW_RESERVE(search->queue, search->queue_capacity, room))
        return false;
    opened_node *opened = &search->opened[index];
    opened->node = node;
    opened->left = node_slots(node);
    measure_entries(search, opened);
    push(search->queue, search->queued++, (queued_node){find_nearest_left(opened), index});
    return true;
}

/* Takes the nearest entry left: an item joins `nearest`, and a node is opened. */
static bool advance(nearest_search *search, gw_handles *nearest)
{
    const size_t index = search->queue->index;
    opened_node *opened = &search->opened[index];
    const rtree_node *node = opened->node;
    const uint32_t ref = node->refs[opened->nearest];
    if (node->level) node_prefetch(search->tree, ref);
    opened->left &= ~(1U << opened->nearest);
    const queued_node next = opened->left ? (queued_node){find_nearest_left(opened), index}
                                          : search->queue[--search->queued];
    replace_top(search->queue, search->queued, next);
    if (node->level == 1) node_prefetch(search->tree, node->refs[opened->nearest]);
    if (node->level) return open_node(search, node_at(search->tree, ref));
    if (!GW_RESERVE(nearest->handles, nearest->capacity, nearest->count + 1)) return false;
    nearest->handles[nearest->count++] = ref;
    return true;
}

bool gw_rtree_nearest(const gw_rtree *tree, gw_rtree_bound_fn bound, const void *ctx, size_t count,
                      gw_handles *nearest, double *rest)
{
    nearest_search search = {.tree = tree, .bound = bound, .ctx = ctx};
    const size_t before = nearest->count;
    bool ok = true;
    for (rtree_shape shape = POINTS; ok && shape < SHAPES; shape++) {
        const rtree_node *root = node_at(tree, tree->roots[shape]);
        if (root->count) ok = open_node(&search, root);
    }
    while (ok && search.queued && nearest->count - before < count)
        ok = advance(&search, nearest);
    *rest = search.queued ? search.queue->bound : INFINITY;
    free(search.opened);
    free(search.queue);
    return ok;
}
