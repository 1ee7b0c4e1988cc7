/* Counts an R-tree's parts and checks its invariants. */
#ifndef TESTS_GEO_RTREE_INSPECT_H
#define TESTS_GEO_RTREE_INSPECT_H

#include "geo/rtree.h"

typedef struct {
    size_t items, leaves, bytes; /* `bytes` is what nodes have ever taken, free ones included. */
    const char *fault;           /* The first broken invariant, or NULL. */
} gw_rtree_stats;

gw_rtree_stats gw_rtree_inspect(const gw_rtree *tree);

#endif
