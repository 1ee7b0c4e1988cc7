/* An R-tree of moving boxes, updated bottom-up by handle. Boxes are kept as float32, rounded so
 * that nothing is missed: callers recheck what is not marked certain. It takes no lock: any number
 * of searches may run at once, but not beside a change. */
#ifndef GW_GEO_RTREE_H
#define GW_GEO_RTREE_H

#include "geo/geometry.h"

typedef struct gw_rtree gw_rtree;

/* Handles are small numbers chosen by the caller: memory follows the greatest. */
typedef struct {
    gw_box box; /* Finite, with west <= east. A point has equal edges. */
    uint32_t handle;
} gw_rtree_item;

/* Zero is empty; free `handles` when done. */
typedef struct {
    uint32_t *handles;
    size_t count, capacity;
} gw_handles;

/* False if memory has run out. */
static inline bool gw_handles_add(gw_handles *list, uint32_t handle)
{
    if (!GW_RESERVE(list->handles, list->capacity, list->count + 1)) return false;
    list->handles[list->count++] = handle;
    return true;
}

enum { GW_RTREE_FANOUT = 32 };

/* The boxes of one node. Those past `count` are finite, and mean nothing. */
typedef struct {
    double west[GW_RTREE_FANOUT], south[GW_RTREE_FANOUT];
    double east[GW_RTREE_FANOUT], north[GW_RTREE_FANOUT];
    size_t count;
} gw_rtree_boxes;

static inline gw_box gw_rtree_box_at(const gw_rtree_boxes *boxes, size_t i)
{
    return (gw_box){boxes->west[i], boxes->south[i], boxes->east[i], boxes->north[i]};
}

/* For each of a node's boxes a lower bound, in any unit and never negative, of the distance to
 * anything inside it. Rounding widens boxes a little, so an edge may lie just past a pole, or at
 * DBL_MAX. A plain loop over all GW_RTREE_FANOUT is vectorized. */
typedef void (*gw_rtree_bounds_fn)(const gw_rtree_boxes *boxes, double *restrict bounds,
                                   const void *ctx);

/* Functions that return bool give false if memory has run out, and leave the tree usable. */

/* Packs `items` (which may be none; no handle twice) into a new tree. NULL if out of memory. */
gw_rtree *gw_rtree_build(const gw_rtree_item *items, size_t count);
void gw_rtree_free(gw_rtree *tree);

/* Puts boxes in an order in which each `group` of them in turn lie close together. */
typedef struct gw_rtree_order gw_rtree_order;

/* For `most` boxes at most. NULL if memory has run out. */
gw_rtree_order *gw_rtree_order_new(size_t most);
void gw_rtree_order_add(gw_rtree_order *order, const gw_box *box, uint32_t handle);

/* Gives the handles in that order. They last until it is freed. */
const uint32_t *gw_rtree_order_finish(gw_rtree_order *order, size_t group);
void gw_rtree_order_free(gw_rtree_order *order);

/* Inserts or moves each item, in order. Batches of 32 or more hide the memory latency. */
bool gw_rtree_put(gw_rtree *tree, const gw_rtree_item *items, size_t count);

/* Does nothing if the handle is absent. Never fails. */
void gw_rtree_remove(gw_rtree *tree, uint32_t handle);

/* Appends each item that may meet `box` (west <= east) to one list: `inside` if it certainly lies
 * wholly within the box, else `edge`. The two may be the same list. */
bool gw_rtree_search(const gw_rtree *tree, const gw_box *box, gw_handles *inside, gw_handles *edge);

/* Appends each item that may meet the edge: for a long diagonal, far fewer than meet its box. */
bool gw_rtree_search_edge(const gw_rtree *tree, const gw_edge *edge, gw_handles *found);

typedef struct {
    double taken; /* The greatest bound of the items given. */
    double rest;  /* No more than the bound of any item left out: infinity if there is none. */
} gw_rtree_cut;

/* Appends the `count` items with the least bound, in order. It calls `bounds` for each node that it
 * must open. */
bool gw_rtree_nearest(const gw_rtree *tree, gw_rtree_bounds_fn bounds, const void *ctx,
                      size_t count, gw_handles *nearest, gw_rtree_cut *cut);

/* How many leaves a search of `box` reads. */
size_t gw_rtree_leaves_met(const gw_rtree *tree, const gw_box *box);

#endif
