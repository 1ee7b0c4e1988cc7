/* Queries by a box, and by an edge. */
#include "geo/rtree_node.h"

#include <float.h>

typedef struct {
    const gw_rtree *tree;
    rtree_box box;
    gw_handles *inside, *edge;
} box_search;

static bool append(gw_handles *list, const rtree_node *leaf, rtree_slots slots)
{
    if (!slots) return true;
    if (!GW_RESERVE(list->handles, list->capacity, list->count + FANOUT)) return false;
    uint32_t *end = list->handles + list->count;
    if (slots == node_slots(leaf)) {
        memcpy(end, leaf->refs, sizeof leaf->refs);
        end += leaf->count;
    } else {
        for (; slots; slots &= slots - 1)
            *end++ = leaf->refs[first_slot(slots)];
    }
    list->count = (size_t)(end - list->handles);
    return true;
}

static bool search_node(const box_search *search, const rtree_node *node, bool is_inside)
{
    const rtree_matches matches = is_inside ? (rtree_matches){node_slots(node), node_slots(node)}
                                            : gw_rtree_scan_matching(node, &search->box);
    if (!node->level)
        return append(search->inside, node, matches.inside) &&
               append(search->edge, node, matches.meeting & ~matches.inside);
    for (rtree_slots slots = matches.meeting; slots; slots &= slots - 1)
        node_prefetch(search->tree, node->refs[first_slot(slots)]);
    for (rtree_slots slots = matches.meeting; slots; slots &= slots - 1) {
        const uint32_t slot = first_slot(slots);
        if (!search_node(search, node_at(search->tree, node->refs[slot]),
                         matches.inside >> slot & 1))
            return false;
    }
    return true;
}

bool gw_rtree_search(const gw_rtree *tree, const gw_box *box, gw_handles *inside, gw_handles *edge)
{
    const box_search search = {tree, box_rounded(box), inside, edge};
    for (rtree_shape shape = POINTS; shape < SHAPES; shape++) {
        const rtree_node *root = node_at(tree, tree->roots[shape]);
        if (root->count && !search_node(&search, root, false)) return false;
    }
    return true;
}

static size_t leaves_met(const gw_rtree *tree, const rtree_node *node, const rtree_box *box)
{
    if (!node->level) return node->count > 0;
    size_t leaves = 0;
    for (rtree_slots slots = gw_rtree_scan_matching(node, box).meeting; slots; slots &= slots - 1)
        leaves += leaves_met(tree, node_at(tree, node->refs[first_slot(slots)]), box);
    return leaves;
}

size_t gw_rtree_leaves_met(const gw_rtree *tree, const gw_box *box)
{
    const rtree_box rounded = box_rounded(box);
    return leaves_met(tree, node_at(tree, tree->roots[POINTS]), &rounded) +
           leaves_met(tree, node_at(tree, tree->roots[BOXES]), &rounded);
}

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

static bool search_along(const edge_search *s, const rtree_node *node)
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
            if (!search_along(s, node_at(s->tree, node->refs[slot]))) return false;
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
        if (root->count && !search_along(&s, root)) return false;
    }
    return true;
}
