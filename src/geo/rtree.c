/* Changes to an R-tree. An item that stays within its leaf's box is overwritten in place; any
 * other is taken out and inserted from the top, because stretching its leaf would ruin the tree. */
#include "geo/rtree_node.h"

enum {
    BATCH = 32,
    MOST_DETOURS = 8 /* Bounds an insertion where very many branches overlap. */
};

/* Enough for the worst change: a node dissolves on each level, and each of its entries splits a
 * node on each level. So nothing fails, and no node moves, half way through a change. */
static bool reserve_for_change(gw_rtree *tree)
{
    const size_t levels =
        2 + node_at(tree, tree->roots[POINTS])->level + node_at(tree, tree->roots[BOXES])->level;
    return gw_rtree_reserve_nodes(tree, POINTS, LEAST_FILL) &&
           gw_rtree_reserve_nodes(tree, BOXES, LEAST_FILL * levels * levels);
}

/* Returns the parent, if there is one. */
static rtree_node *set_node_box(gw_rtree *tree, rtree_node *node, rtree_box box)
{
    node->box = box;
    if (!node->place) return NULL;
    rtree_node *parent = node_at(tree, node->place / FANOUT);
    node_set_box(parent, node->place % FANOUT, &box);
    return parent;
}

static void grow_upward(gw_rtree *tree, rtree_node *node, const rtree_box *box)
{
    while (node && !box_covers(&node->box, box))
        node = set_node_box(tree, node, box_union(node->box, *box));
}

static void shrink_upward(gw_rtree *tree, rtree_node *node)
{
    while (node) {
        const rtree_box box = gw_rtree_node_fit(node, &node->box);
        if (box_covers(&box, &node->box)) return;
        node = set_node_box(tree, node, box);
    }
}

typedef struct {
    const rtree_box *box;
    uint32_t level;
    rtree_id best;
    uint32_t cost;
    int detours;
} choice;

/* Tries every branch that covers the box, not just one: otherwise the leaves of branches that
 * overlap would grow into each other. */
static void choose_below(const gw_rtree *tree, const rtree_node *branch, choice *chosen)
{
    if (branch->level == chosen->level + 1) {
        const rtree_offer offer = gw_rtree_scan_cheapest(branch, chosen->box);
        if (offer.cost >= chosen->cost) return;
        chosen->best = branch->refs[offer.slot];
        chosen->cost = offer.cost;
        return;
    }
    rtree_slots slots = gw_rtree_scan_covering(branch, chosen->box);
    if (!slots) slots = 1U << gw_rtree_scan_cheapest(branch, chosen->box).slot;
    do {
        choose_below(tree, node_at(tree, branch->refs[first_slot(slots)]), chosen);
        slots &= slots - 1;
    } while (slots && chosen->cost > 0 && chosen->detours++ < MOST_DETOURS);
}

/* The node of `level` that should take `box`. */
static rtree_id choose(const gw_rtree *tree, rtree_shape shape, uint32_t level,
                       const rtree_box *box)
{
    choice chosen = {box, level, tree->roots[shape], UINT32_MAX, 0};
    const rtree_node *root = node_at(tree, chosen.best);
    if (root->level > level) choose_below(tree, root, &chosen);
    return chosen.best;
}

static uint32_t copy_entries(const rtree_node *node, rtree_entry *entries)
{
    for (uint32_t slot = 0; slot < node->count; slot++)
        entries[slot] = node_get(node, slot);
    return node->count;
}

static void add(gw_rtree *tree, rtree_shape shape, rtree_id id, const rtree_entry *entry);

static void split(gw_rtree *tree, rtree_shape shape, rtree_id id, const rtree_entry *extra)
{
    rtree_node *node = node_at(tree, id);
    rtree_entry entries[FANOUT + 1];
    entries[copy_entries(node, entries)] = *extra;
    const size_t cut = gw_rtree_divide(entries, FANOUT + 1, FANOUT / 2 - 2, FANOUT / 2 + 3);
    const rtree_box whole = node->box;
    const rtree_id sibling = gw_rtree_node_new(tree, shape, node->level);
    const rtree_entry halves[] = {
        gw_rtree_node_fill(tree, id, entries, cut, &whole),
        gw_rtree_node_fill(tree, sibling, entries + cut, FANOUT + 1 - cut, &whole)};
    if (node->place) {
        set_node_box(tree, node, halves[0].box);
        add(tree, shape, node->place / FANOUT, &halves[1]);
    } else {
        tree->roots[shape] = gw_rtree_node_new(tree, shape, node->level + 1);
        gw_rtree_node_fill(tree, tree->roots[shape], halves, 2, &whole);
    }
}

static void add(gw_rtree *tree, rtree_shape shape, rtree_id id, const rtree_entry *entry)
{
    rtree_node *node = node_at(tree, id);
    grow_upward(tree, node, &entry->box);
    if (node->count == FANOUT)
        split(tree, shape, id, entry);
    else
        node_set(tree, id * FANOUT + node->count++, entry);
}

/* Takes out one entry, and dissolves its node if that leaves fewer than `least_fill`. */
static void take(gw_rtree *tree, rtree_shape shape, rtree_place place, uint32_t least_fill)
{
    const rtree_id id = place / FANOUT;
    rtree_node *node = node_at(tree, id);
    if (place % FANOUT != --node->count) {
        const rtree_entry last = node_get(node, node->count);
        node_set(tree, place, &last);
    }
    if (node->count >= least_fill || !node->place) {
        shrink_upward(tree, node);
        return;
    }
    rtree_entry orphans[LEAST_FILL];
    const uint32_t count = copy_entries(node, orphans), level = node->level;
    take(tree, shape, node->place, least_fill);
    gw_rtree_node_release(tree, id);
    for (uint32_t i = 0; i < count; i++)
        add(tree, shape, choose(tree, shape, level, &orphans[i].box), &orphans[i]);
}

static void remove_item(gw_rtree *tree, uint32_t handle, uint32_t least_fill)
{
    const rtree_place place = tree->places[handle];
    const rtree_shape shape = place / FANOUT % SHAPES;
    take(tree, shape, place, least_fill);
    tree->places[handle] = 0;
    for (rtree_node *root; (root = node_at(tree, tree->roots[shape]))->level && root->count == 1;) {
        gw_rtree_node_release(tree, tree->roots[shape]);
        tree->roots[shape] = root->refs[0];
        node_at(tree, root->refs[0])->place = 0;
    }
}

void gw_rtree_remove(gw_rtree *tree, uint32_t handle)
{
    if (handle >= tree->place_count || !tree->places[handle]) return;
    /* Dropping only empty nodes needs no memory. */
    remove_item(tree, handle, reserve_for_change(tree) ? LEAST_FILL : 1);
}

static bool stays_in_leaf(const gw_rtree *tree, rtree_place place, const rtree_box *box)
{
    return place && place / FANOUT % SHAPES == box_shape(box) &&
           box_covers(&node_at(tree, place / FANOUT)->box, box);
}

ALWAYS_INLINE void prefetch_place(const gw_rtree *tree, rtree_place place)
{
    if (!place) return;
    const rtree_node *leaf = node_at(tree, place / FANOUT);
    __builtin_prefetch(leaf);
    __builtin_prefetch(&leaf->rows[WEST][place % FANOUT]);
    __builtin_prefetch(&leaf->rows[SOUTH][place % FANOUT]);
}

/* Each stage asks for the memory that the next one reads. Only the last changes the tree. */
static bool put_batch(gw_rtree *tree, const gw_rtree_item *items, size_t count)
{
    rtree_entry entries[BATCH];
    rtree_id targets[BATCH];
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&tree->places[items[i].handle]);
        entries[i] = (rtree_entry){box_rounded(&items[i].box), items[i].handle};
    }
    for (size_t i = 0; i < count; i++)
        prefetch_place(tree, tree->places[entries[i].ref]);
    for (size_t i = 0; i < count; i++) {
        const rtree_place place = tree->places[entries[i].ref];
        const rtree_box *box = &entries[i].box;
        targets[i] = 0;
        if (stays_in_leaf(tree, place, box)) continue;
        if (place) node_prefetch(tree, place / FANOUT);
        targets[i] = choose(tree, box_shape(box), 0, box);
        node_prefetch(tree, targets[i]);
    }
    const uint64_t reshapes = tree->reshapes;
    for (size_t i = 0; i < count; i++) {
        const rtree_entry *entry = &entries[i];
        const rtree_place place = tree->places[entry->ref];
        if (stays_in_leaf(tree, place, &entry->box)) {
            node_set_box(node_at(tree, place / FANOUT), place % FANOUT, &entry->box);
            continue;
        }
        if (!reserve_for_change(tree)) return false;
        if (place) remove_item(tree, entry->ref, LEAST_FILL);
        const rtree_shape shape = box_shape(&entry->box);
        const bool still_good = targets[i] && tree->reshapes == reshapes;
        add(tree, shape, still_good ? targets[i] : choose(tree, shape, 0, &entry->box), entry);
    }
    return true;
}

bool gw_rtree_put(gw_rtree *tree, const gw_rtree_item *items, size_t count)
{
    if (!gw_rtree_reserve_places(tree, items, count)) return false;
    for (size_t done = 0; done < count; done += BATCH)
        if (!put_batch(tree, items + done, count - done < BATCH ? count - done : BATCH))
            return false;
    return true;
}
