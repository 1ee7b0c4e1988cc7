/* Nearest queries, best first: no node is opened that a nearer answer would have ruled out.
 * An opened node gives up its entries nearest first, and a tournament finds the node whose next is
 * nearest. Unlike a heap's, its steps do not depend on the data, so none is mispredicted. */
#include "geo/rtree_node.h"

#include "base/buffer.h"

#include <float.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 16 };

/* The bits of a double that is not negative, which order as it does. */
typedef uint64_t rtree_key;
#define NO_KEY ((rtree_key)INT64_MAX)

/* It is not sorted, since few of its entries are ever taken. */
typedef struct {
    _Alignas(CACHE_LINE) double bounds[FANOUT];
    rtree_tickets tickets;
    uint32_t refs[FANOUT];
    uint32_t first, second; /* The tickets of the nearest two that are left. */
    uint32_t level, left;
} opened_node;

typedef struct {
    rtree_key key;
    uint32_t index; /* In `opened`. */
} contestant;

typedef struct {
    const gw_rtree *tree;
    gw_rtree_bounds_fn bounds;
    const void *ctx;
    opened_node *opened;
    contestant *winners; /* Number n is the winner of 2n and 2n + 1; nodes enter at `capacity`. */
    uint32_t count, capacity;
} nearest_search;

static rtree_key key_at(const opened_node *opened, uint32_t slot)
{
    rtree_key key;
    memcpy(&key, &opened->bounds[slot], sizeof key);
    return key & NO_KEY;
}

/* Of the entries whose bounds begin with the same digits, gives the first ticket to the nearest. */
static void break_tie(opened_node *opened)
{
    const uint32_t first = opened->first % FANOUT;
    for (uint32_t slot = first + 1; slot < FANOUT; slot++) {
        if ((opened->tickets.of[slot] ^ opened->first) >= FANOUT ||
            key_at(opened, slot) >= key_at(opened, first))
            continue;
        const double bound = opened->bounds[slot];
        const uint32_t ref = opened->refs[slot];
        opened->bounds[slot] = opened->bounds[first];
        opened->refs[slot] = opened->refs[first];
        opened->bounds[first] = bound;
        opened->refs[first] = ref;
    }
}

static void move_up(opened_node *opened)
{
    opened->first = opened->second;
    opened->second = gw_rtree_scan_next(&opened->tickets, opened->first + 1);
    if ((opened->first ^ opened->second) < FANOUT && opened->left > 1) break_tie(opened);
}

/* Replays the matches of one node. On a tie the newer node wins, so that a pile of equal points
 * is not opened whole. */
static void enter(nearest_search *search, uint32_t index)
{
    const opened_node *opened = &search->opened[index];
    rtree_key key = opened->left ? key_at(opened, opened->first % FANOUT) : NO_KEY;
    contestant *winners = search->winners;
    for (size_t at = search->capacity + index; at > 1; at /= 2) {
        winners[at] = (contestant){key, index};
        const contestant rival = winners[at ^ 1];
        const bool beaten = rival.key < key + (~at & 1);
        key = rival.key < key ? rival.key : key;
        index ^= (index ^ rival.index) & -(uint32_t)beaten;
    }
    winners[1] = (contestant){key, index};
}

static void seat_all(nearest_search *search)
{
    for (size_t at = 0; at < 2 * (size_t)search->capacity; at++)
        search->winners[at] = (contestant){NO_KEY, 0};
    for (uint32_t index = 0; index < search->count; index++)
        enter(search, index);
}

/* The first nodes are on the stack. */
static void release(nearest_search *search)
{
    if (search->capacity > FIRST_CAPACITY) free(search->opened);
}

static bool grow(nearest_search *search)
{
    const uint32_t capacity = 2 * search->capacity;
    opened_node *opened =
        aligned_alloc(CACHE_LINE, capacity * (sizeof *opened + 2 * sizeof *search->winners));
    if (!opened) return false;
    memcpy(opened, search->opened, search->count * sizeof *opened);
    release(search);
    search->opened = opened;
    search->winners = (contestant *)(opened + capacity);
    search->capacity = capacity;
    seat_all(search);
    return true;
}

/* Gives back their reach to the edges that were kept as FARTHEST. */
static void unclamp(const rtree_node *node, gw_rtree_boxes *boxes)
{
    double *const rows[EDGES] = {boxes->west, boxes->south, boxes->east, boxes->north};
    for (int edge = 0; edge < EDGES; edge++) {
        const float outward = edge < EAST ? -1 : 1;
        if (node->box.edge[edge] != outward * FARTHEST) continue;
        for (uint32_t slot = 0; slot < node->count; slot++)
            if (rows[edge][slot] * outward > FARTHEST) rows[edge][slot] = outward * DBL_MAX;
    }
}

static bool open_node(nearest_search *search, const rtree_node *node)
{
    if (search->count == search->capacity && !grow(search)) return false;
    opened_node *opened = &search->opened[search->count];
    _Alignas(CACHE_LINE) gw_rtree_boxes boxes;
    gw_rtree_scan_unrounded(node, &boxes);
    unclamp(node, &boxes);
    search->bounds(&boxes, opened->bounds, search->ctx);
    gw_rtree_scan_tickets(node, opened->bounds, &opened->tickets);
    memcpy(opened->refs, node->refs, sizeof opened->refs);
    opened->level = node->level;
    opened->left = node->count;
    opened->second = gw_rtree_scan_next(&opened->tickets, 0);
    move_up(opened);
    enter(search, search->count++);
    return true;
}

/* Takes the nearest entry left: an item joins `nearest`, and a node is opened. */
static bool advance(nearest_search *search, gw_handles *nearest, gw_rtree_cut *cut)
{
    const uint32_t index = search->winners[1].index;
    opened_node *opened = &search->opened[index];
    const uint32_t slot = opened->first % FANOUT, ref = opened->refs[slot];
    if (opened->level) node_prefetch(search->tree, ref);
    opened->left--;
    move_up(opened);
    enter(search, index);
    if (opened->level) {
        /* Leaves are far away in memory, and the next two are likely to be opened as well. */
        if (opened->level == 1 && opened->left > 1) {
            node_prefetch(search->tree, opened->refs[opened->first % FANOUT]);
            node_prefetch(search->tree, opened->refs[opened->second % FANOUT]);
        }
        return open_node(search, node_at(search->tree, ref));
    }
    cut->taken = opened->bounds[slot];
    return gw_handles_add(nearest, ref);
}

bool gw_rtree_nearest(const gw_rtree *tree, gw_rtree_bounds_fn bounds, const void *ctx,
                      size_t count, gw_handles *nearest, gw_rtree_cut *cut)
{
    opened_node opened[FIRST_CAPACITY];
    contestant winners[2 * FIRST_CAPACITY];
    nearest_search search = {tree, bounds, ctx, opened, winners, .capacity = FIRST_CAPACITY};
    seat_all(&search);
    *cut = (gw_rtree_cut){0, INFINITY};
    const size_t before = nearest->count;
    bool ok = true;
    for (rtree_shape shape = POINTS; ok && shape < SHAPES; shape++) {
        const rtree_node *root = node_at(tree, tree->roots[shape]);
        if (root->count) ok = open_node(&search, root);
    }
    while (ok && search.winners[1].key != NO_KEY && nearest->count - before < count)
        ok = advance(&search, nearest, cut);
    if (ok && search.winners[1].key != NO_KEY)
        memcpy(&cut->rest, &search.winners[1].key, sizeof cut->rest);
    release(&search);
    return ok;
}
