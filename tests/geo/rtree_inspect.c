#include "geo/rtree_inspect.h"

#include "geo/rtree_node.h"

static void expect(gw_rtree_stats *stats, bool holds, const char *fault)
{
    if (!holds && !stats->fault) stats->fault = fault;
}

/* Returns the number of nodes. */
static size_t inspect_node(const gw_rtree *tree, rtree_shape shape, rtree_id id,
                           gw_rtree_stats *stats)
{
    const rtree_node *node = node_at(tree, id);
    const uint32_t least = node->place ? LEAST_FILL : node->level ? 2 : 0;
    expect(stats, node->count >= least && node->count <= FANOUT, "a node is too thin or too full");
    size_t nodes = 1;
    for (uint32_t slot = 0; slot < node->count && !stats->fault; slot++) {
        const rtree_entry entry = node_get(node, slot);
        const rtree_place place = id * FANOUT + slot;
        expect(stats, box_covers(&node->box, &entry.box), "an entry lies outside its node");
        if (!node->level) {
            expect(stats, tree->places[entry.ref] == place, "a handle points elsewhere");
            expect(stats, box_shape(&entry.box) == shape, "an item is in the wrong tree");
            stats->items++;
            continue;
        }
        const rtree_node *child = node_at(tree, entry.ref);
        expect(stats, child->place == place, "a child points elsewhere");
        expect(stats, child->level + 1 == node->level, "a child is on the wrong level");
        expect(stats, box_covers(&entry.box, &child->box) && box_covers(&child->box, &entry.box),
               "a child's box differs from its parent's copy");
        nodes += inspect_node(tree, shape, entry.ref, stats);
    }
    stats->leaves += !node->level && node->count;
    return nodes;
}

gw_rtree_stats gw_rtree_inspect(const gw_rtree *tree)
{
    gw_rtree_stats stats = {0};
    size_t nodes = 0, touched = 0, placed = 0;
    for (rtree_shape shape = POINTS; shape < SHAPES; shape++) {
        const rtree_pool *pool = &tree->pools[shape];
        nodes += inspect_node(tree, shape, tree->roots[shape], &stats);
        for (rtree_id id = pool->first_free; id; id = node_at(tree, id)->place)
            nodes++;
        touched += pool->touched;
        stats.bytes += pool->touched * node_size(shape);
    }
    for (size_t handle = 0; handle < tree->place_count; handle++)
        placed += tree->places[handle] != 0;
    expect(&stats, nodes == touched, "a node is neither in use nor free");
    expect(&stats, placed == stats.items, "a handle has a place but no entry");
    return stats;
}
