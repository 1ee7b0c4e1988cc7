/* Geowake's R-tree, with the exact positions and rechecks that its float32 boxes need. */
#include "contender.h"

#include "base/buffer.h"
#include "common/bench.h"
#include "geo/rtree.h"
#include "geo/rtree_inspect.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { BATCH = 64 };

typedef struct {
    gw_rtree *tree;
    workload_point *points;
    gw_handles found, edge;
} exact_index;

static gw_rtree_item item_at(workload_point point, uint32_t id)
{
    return (gw_rtree_item){{point.x, point.y, point.x, point.y}, id};
}

static void *build(const workload_point *points, size_t count)
{
    exact_index *self = bench_array(1, sizeof *self);
    gw_rtree_item *items = bench_array(count, sizeof *items);
    self->points = bench_array(count, sizeof *points);
    for (uint32_t id = 0; id < count; id++) {
        self->points[id] = points[id];
        items[id] = item_at(points[id], id);
    }
    self->tree = gw_rtree_build(items, count);
    bench_require(self->tree != NULL, "out of memory");
    free(items);
    return self;
}

static void update(void *index, const workload_move *moves, size_t count)
{
    exact_index *self = index;
    gw_rtree_item batch[BATCH];
    for (size_t done = 0; done < count;) {
        size_t size = 0;
        for (; size < BATCH && done < count; done++) {
            self->points[moves[done].id] = moves[done].to;
            batch[size++] = item_at(moves[done].to, moves[done].id);
        }
        bench_require(gw_rtree_put(self->tree, batch, size), "out of memory");
    }
}

static answer window(void *index, const gw_box *box)
{
    exact_index *self = index;
    gw_handles *found = &self->found;
    found->count = self->edge.count = 0;
    bench_require(gw_rtree_search(self->tree, box, found, &self->edge) &&
                      GW_RESERVE(found->handles, found->capacity, found->count + self->edge.count),
                  "out of memory");
    for (size_t i = 0; i < self->edge.count; i++) {
        const workload_point at = self->points[self->edge.handles[i]];
        if (at.x >= box->west && at.x <= box->east && at.y >= box->south && at.y <= box->north)
            found->handles[found->count++] = self->edge.handles[i];
    }
    return (answer){found->handles, found->count};
}

static double squared_gap(double low, double high, double from)
{
    const double above = from < low ? low : from;
    const double gap = (above > high ? high : above) - from;
    return gap * gap;
}

static void squared_distances(const gw_rtree_boxes *boxes, double *restrict bounds,
                              const void *origin)
{
    const workload_point from = *(const workload_point *)origin;
    for (int i = 0; i < GW_RTREE_FANOUT; i++)
        bounds[i] = squared_gap(boxes->west[i], boxes->east[i], from.x) +
                    squared_gap(boxes->south[i], boxes->north[i], from.y);
}

static double exact_distance(const exact_index *self, uint32_t id, const workload_point *origin)
{
    const workload_point at = self->points[id];
    return squared_gap(at.x, at.x, origin->x) + squared_gap(at.y, at.y, origin->y);
}

/* Whether the gap after the items taken is wider than rounding could have made it. A point's box is
 * at most 2^-23 of its coordinate wide each way. */
static bool is_clear_cut(const workload_point *origin, gw_rtree_cut cut)
{
    const double reach = sqrt(cut.taken);
    const double farthest = reach +
                            (fabs(origin->x) + fabs(origin->y) + 2 * reach) * (1.01 * FLT_EPSILON) +
                            4 * FLT_MIN;
    return farthest * farthest <= cut.rest;
}

/* The tree's choice stands if nothing left out can be nearer than the farthest of it. */
static bool is_settled(const exact_index *self, const workload_point *origin, size_t count,
                       double rest)
{
    bool settled = true;
    for (size_t i = 0; i < count; i++)
        settled &= exact_distance(self, self->found.handles[i], origin) <= rest;
    return settled;
}

/* An insertion sort, since the tree's order is all but exact. */
static void sort_exactly(exact_index *self, const workload_point *origin)
{
    uint32_t *ids = self->found.handles;
    for (size_t i = 1; i < self->found.count; i++) {
        const uint32_t id = ids[i];
        const double distance = exact_distance(self, id, origin);
        size_t to = i;
        for (; to && exact_distance(self, ids[to - 1], origin) > distance; to--)
            ids[to] = ids[to - 1];
        ids[to] = id;
    }
}

static answer nearest(void *index, workload_point origin, size_t count)
{
    exact_index *self = index;
    gw_handles *found = &self->found;
    for (size_t asked = count;; asked *= 2) {
        gw_rtree_cut cut;
        found->count = 0;
        bench_require(gw_rtree_nearest(self->tree, squared_distances, &origin, asked, found, &cut),
                      "out of memory");
        if (found->count < count || (asked == count && is_clear_cut(&origin, cut)))
            return (answer){found->handles, found->count};
        if (asked > count) sort_exactly(self, &origin);
        if (is_settled(self, &origin, count, cut.rest)) return (answer){found->handles, count};
    }
}

static void check_and_free(void *index)
{
    exact_index *self = index;
    const char *fault = gw_rtree_inspect(self->tree).fault;
    bench_require(!fault, "the tree is broken: %s", fault);
    gw_rtree_free(self->tree);
    free(self->points);
    free(self->found.handles);
    free(self->edge.handles);
    free(self);
}

const contender geowake_contender = {"Geowake", build, update, window, nearest, check_and_free};
