/* The R-tree's memory: pools of nodes, and the table of places. */
#include "geo/rtree_node.h"

#include "base/pages.h"

#include <stdlib.h>

/* Of a leaf's width and height, on each side: it lets points near the edge move in place. */
#define SLACK 0.025F

enum { MOST_NODES = UINT32_MAX / FANOUT / SHAPES };

bool gw_rtree_reserve_nodes(gw_rtree *tree, rtree_shape shape, size_t more)
{
    rtree_pool *pool = &tree->pools[shape];
    const size_t needed = 1 + pool->used + more; /* Index 0 is never given out. */
    if (needed <= pool->capacity) return true;
    if (needed > MOST_NODES) return false;
    const size_t capacity = 2 * needed < MOST_NODES ? 2 * needed : MOST_NODES;
    char *memory =
        gw_pages_grow(pool->memory, pool->capacity * node_size(shape), capacity * node_size(shape));
    if (!memory) return false;
    pool->memory = memory;
    pool->capacity = (uint32_t)capacity;
    return true;
}

bool gw_rtree_reserve_places(gw_rtree *tree, const gw_rtree_item *items, size_t count)
{
    size_t greatest = 0;
    for (size_t i = 0; i < count; i++)
        if (items[i].handle > greatest) greatest = items[i].handle;
    return GW_RESERVE_PAGES(tree->places, tree->place_count, (greatest | 1023) + 1);
}

void gw_rtree_free(gw_rtree *tree)
{
    if (!tree) return;
    for (rtree_shape shape = POINTS; shape < SHAPES; shape++)
        gw_pages_free(tree->pools[shape].memory, tree->pools[shape].capacity * node_size(shape));
    GW_FREE_PAGES(tree->places, tree->place_count);
    free(tree);
}

rtree_id gw_rtree_node_new(gw_rtree *tree, rtree_shape shape, uint32_t level)
{
    if (level) shape = BOXES;
    rtree_pool *pool = &tree->pools[shape];
    const rtree_id id = pool->first_free ? pool->first_free : ++pool->touched * SHAPES + shape;
    rtree_node *node = node_at(tree, id);
    if (pool->first_free) pool->first_free = node->place;
    pool->used++;
    tree->reshapes++;
    *node =
        (rtree_node){.box = EMPTY_BOX, .level = level, .far_edges = shape == POINTS ? WEST : EAST};
    return id;
}

void gw_rtree_node_release(gw_rtree *tree, rtree_id id)
{
    rtree_pool *pool = &tree->pools[id % SHAPES];
    node_at(tree, id)->place = pool->first_free;
    pool->first_free = id;
    pool->used--;
    tree->reshapes++;
}

rtree_box gw_rtree_node_fit(const rtree_node *node, const rtree_box *limit)
{
    rtree_box box = EMPTY_BOX;
    for (uint32_t slot = 0; slot < node->count; slot++)
        box = box_union(box, node_get_box(node, slot));
    if (node->level || !node->count) return box;
    for (int low = WEST, high = EAST; low < EAST; low++, high++) {
        const float slack = (box.edge[high] - box.edge[low]) * SLACK;
        box.edge[low] = greater(box.edge[low] - slack, limit->edge[low]);
        box.edge[high] = lesser(box.edge[high] + slack, limit->edge[high]);
    }
    return box;
}

rtree_entry gw_rtree_node_fill(gw_rtree *tree, rtree_id id, const rtree_entry *entries,
                               size_t count, const rtree_box *limit)
{
    rtree_node *node = node_at(tree, id);
    node->count = (uint32_t)count;
    for (uint32_t slot = 0; slot < count; slot++)
        node_set(tree, id * FANOUT + slot, &entries[slot]);
    node->box = gw_rtree_node_fit(node, limit);
    return (rtree_entry){node->box, id};
}
