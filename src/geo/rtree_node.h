/* The inside of the R-tree, shared by the rtree_*.c files.
 *
 * Points and boxes live in two trees, so that a leaf of points needs only two arrays of edges.
 * Every coordinate, of items and of queries alike, is rounded by one function that keeps order.
 * So a <= b still holds after rounding, and a < b after rounding held before it too. */
#ifndef GW_GEO_RTREE_NODE_H
#define GW_GEO_RTREE_NODE_H

#include "geo/rtree.h"

enum {
    FANOUT = GW_RTREE_FANOUT,
    LEAST_FILL = FANOUT / 4, /* A thinner node is dissolved. */
    CACHE_LINE = 64
};

/* Coordinates beyond this are kept as this, so that no area overflows. */
#define FARTHEST 1e18F

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { WEST, SOUTH, EAST, NORTH, EDGES };
typedef enum { POINTS, BOXES, SHAPES } rtree_shape;

typedef struct {
    float edge[EDGES];
} rtree_box;

typedef struct {
    rtree_box box;
    uint32_t ref; /* A handle in a leaf, a node id in a branch. */
} rtree_entry;

/* An index in a pool * SHAPES + the pool's shape. Zero is none. */
typedef uint32_t rtree_id;

/* A node id * FANOUT + a slot. Zero is nowhere. */
typedef uint32_t rtree_place;

/* One bit for each slot of a node. */
typedef uint32_t rtree_slots;

typedef struct {
    rtree_box box;     /* Covers the entries. The parent holds a copy. */
    rtree_place place; /* In the parent. In a free node, the id of the next free one. */
    uint32_t count;
    uint32_t level;     /* Zero in a leaf. */
    uint32_t far_edges; /* The row of east edges: WEST in a leaf of points, else EAST. */
    _Alignas(CACHE_LINE) uint32_t refs[FANOUT];
    float rows[][FANOUT];
} rtree_node;

typedef struct {
    char *memory;
    uint32_t capacity, touched, used; /* In nodes. */
    rtree_id first_free;
} rtree_pool;

struct gw_rtree {
    rtree_pool pools[SHAPES]; /* Branches come from the pool of boxes. */
    rtree_id roots[SHAPES];
    rtree_place *places; /* By handle. */
    size_t place_count;
    uint64_t reshapes; /* Counts nodes made and released. */
};

/* Boxes */

#define EMPTY_BOX ((rtree_box){{FARTHEST, FARTHEST, -FARTHEST, -FARTHEST}})

static inline float lesser(float a, float b)
{
    return a < b ? a : b;
}

static inline float greater(float a, float b)
{
    return a > b ? a : b;
}

static inline rtree_box box_rounded(const gw_box *box)
{
    rtree_box rounded = {
        {(float)box->west, (float)box->south, (float)box->east, (float)box->north}};
    for (int i = 0; i < EDGES; i++)
        rounded.edge[i] = lesser(greater(rounded.edge[i], -FARTHEST), FARTHEST);
    return rounded;
}

static inline rtree_shape box_shape(const rtree_box *box)
{
    const float *edge = box->edge;
    return edge[WEST] == edge[EAST] && edge[SOUTH] == edge[NORTH] ? POINTS : BOXES;
}

static inline bool box_covers(const rtree_box *outer, const rtree_box *inner)
{
    const float *a = outer->edge, *b = inner->edge;
    return (a[WEST] <= b[WEST]) & (a[SOUTH] <= b[SOUTH]) & (a[EAST] >= b[EAST]) &
           (a[NORTH] >= b[NORTH]);
}

static inline rtree_box box_union(rtree_box one, rtree_box other)
{
    const float *a = one.edge, *b = other.edge;
    return (rtree_box){{lesser(a[WEST], b[WEST]), lesser(a[SOUTH], b[SOUTH]),
                        greater(a[EAST], b[EAST]), greater(a[NORTH], b[NORTH])}};
}

/* Nodes */

static inline size_t node_size(rtree_shape shape)
{
    return sizeof(rtree_node) + sizeof(float[FANOUT]) * (shape == POINTS ? EAST : EDGES);
}

static inline rtree_node *node_at(const gw_rtree *tree, rtree_id id)
{
    return (rtree_node *)(tree->pools[id % SHAPES].memory + id / SHAPES * node_size(id % SHAPES));
}

/* GCC drops a call to a function that only prefetches, unless it has been inlined first. */
ALWAYS_INLINE void node_prefetch(const gw_rtree *tree, rtree_id id)
{
    const char *start = (const char *)node_at(tree, id);
    for (size_t offset = 0; offset < node_size(id % SHAPES); offset += CACHE_LINE)
        __builtin_prefetch(start + offset);
}

static inline rtree_slots node_slots(const rtree_node *node)
{
    return (rtree_slots)((UINT64_C(1) << node->count) - 1);
}

static inline uint32_t first_slot(rtree_slots slots)
{
    return (uint32_t)__builtin_ctz(slots);
}

static inline rtree_box node_get_box(const rtree_node *node, uint32_t slot)
{
    return (rtree_box){{node->rows[WEST][slot], node->rows[SOUTH][slot],
                        node->rows[node->far_edges][slot], node->rows[node->far_edges + 1][slot]}};
}

static inline void node_set_box(rtree_node *node, uint32_t slot, const rtree_box *box)
{
    node->rows[WEST][slot] = box->edge[WEST];
    node->rows[SOUTH][slot] = box->edge[SOUTH];
    node->rows[node->far_edges][slot] = box->edge[EAST];
    node->rows[node->far_edges + 1][slot] = box->edge[NORTH];
}

static inline rtree_entry node_get(const rtree_node *node, uint32_t slot)
{
    return (rtree_entry){node_get_box(node, slot), node->refs[slot]};
}

/* Writes an entry, and tells its handle or its child where it now is. */
static inline void node_set(gw_rtree *tree, rtree_place place, const rtree_entry *entry)
{
    rtree_node *node = node_at(tree, place / FANOUT);
    node_set_box(node, place % FANOUT, &entry->box);
    node->refs[place % FANOUT] = entry->ref;
    *(node->level ? &node_at(tree, entry->ref)->place : &tree->places[entry->ref]) = place;
}

/* rtree_node.c */

/* These two alone take memory, and they move what is there. */
bool gw_rtree_reserve_nodes(gw_rtree *tree, rtree_shape shape, size_t more);
bool gw_rtree_reserve_places(gw_rtree *tree, const gw_rtree_item *items, size_t count);

/* An empty node, from those reserved, for the tree of `shape`. */
rtree_id gw_rtree_node_new(gw_rtree *tree, rtree_shape shape, uint32_t level);
void gw_rtree_node_release(gw_rtree *tree, rtree_id id);

/* The box that a node should have. A leaf's has slack, as far as `limit` allows. */
rtree_box gw_rtree_node_fit(const rtree_node *node, const rtree_box *limit);

/* Replaces a node's entries and fits its box. Returns the entry that its parent should hold. */
rtree_entry gw_rtree_node_fill(gw_rtree *tree, rtree_id id, const rtree_entry *entries,
                               size_t count, const rtree_box *limit);

/* rtree_scan.c */

typedef struct {
    rtree_slots meeting; /* Edges included. */
    rtree_slots inside;  /* Touching no edge. */
} rtree_matches;

rtree_matches gw_rtree_scan_matching(const rtree_node *node, const rtree_box *box);
rtree_slots gw_rtree_scan_covering(const rtree_node *branch, const rtree_box *box);

typedef struct {
    uint32_t slot, cost;
} rtree_offer;

/* The slot that is harmed least by taking `box`. */
rtree_offer gw_rtree_scan_cheapest(const rtree_node *branch, const rtree_box *box);

/* Moves each edge outward by as much as rounding could have moved it inward. */
void gw_rtree_scan_unrounded(const rtree_node *node, gw_rtree_boxes *restrict boxes);

/* For each slot, the leading digits of its bound and then the slot. Unused slots come last. */
typedef struct {
    uint32_t of[FANOUT];
} rtree_tickets;

void gw_rtree_scan_tickets(const rtree_node *node, const double *bounds,
                           rtree_tickets *restrict made);

/* The least ticket that is `from` or more, if there is one. */
uint32_t gw_rtree_scan_next(const rtree_tickets *all, uint32_t from);

/* rtree_build.c */

/* Reorders entries so that a cut across their longer side leaves from `least` to `most` of them
 * before it. Returns how many. */
size_t gw_rtree_divide(rtree_entry *entries, size_t count, size_t least, size_t most);

#endif
