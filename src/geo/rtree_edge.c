#include "geo/rtree_edge.h"

#include "base/buffer.h"
#include "geo/rtree_node.h"

#include <float.h>

typedef struct {
    const gw_rtree *tree;
    rtree_box box;
    gw_point from;
    double dx, dy;
    gw_handles *found;
} edge_search;

/* Twice the way from a box's centre to its side, and as much again as rounding may have taken. */
static double extent(double low, double high)
{
    return high - low + 2 * (double)FLT_EPSILON * (fabs(low) + fabs(high)) + (double)FLT_MIN;
}

static bool is_on_line(const edge_search *s, rtree_box box)
{
    const double west = box.edge[WEST], south = box.edge[SOUTH];
    const double east = box.edge[EAST], north = box.edge[NORTH];
    const double side =
        s->dx * (south + north - 2 * s->from.y) - s->dy * (west + east - 2 * s->from.x);
    return fabs(side) <= fabs(s->dx) * extent(south, north) + fabs(s->dy) * extent(west, east);
}

static bool search_node(const edge_search *s, const rtree_node *node)
{
    gw_handles *found = s->found;
    if (!GW_RESERVE(found->handles, found->capacity, found->count + FANOUT)) return false;
    for (rtree_slots slots = gw_rtree_scan_matching(node, &s->box).meeting; slots;
         slots &= slots - 1) {
        const uint32_t slot = first_slot(slots);
        const bool meets = is_on_line(s, node_get_box(node, slot));
        if (!node->level) {
            found->handles[found->count] = node->refs[slot];
            found->count += meets;
        } else if (meets) {
            node_prefetch(s->tree, node->refs[slot]);
            if (!search_node(s, node_at(s->tree, node->refs[slot]))) return false;
        }
    }
    return true;
}

bool gw_rtree_search_edge(const gw_rtree *tree, const gw_edge *edge, gw_handles *found)
{
    const gw_box box = gw_edge_box(edge);
    const edge_search s = {
        tree, box_rounded(&box), edge->from, edge->to.x - edge->from.x, edge->to.y - edge->from.y,
        found};
    for (rtree_shape shape = POINTS; shape < SHAPES; shape++) {
        const rtree_node *root = node_at(tree, tree->roots[shape]);
        if (root->count && !search_node(&s, root)) return false;
    }
    return true;
}
