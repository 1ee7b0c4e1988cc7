/* Branch and bound over two trees of edges. */
#include "geo/distance.h"

#include "geo/distance_point.h"
#include "geo/geometry.h"
#include "geo/shape.h"
#include "geo/surface.h"
#include "geo/wkb.h"

#include <math.h>
#include <stdlib.h>

/* The edges of a path lie close to their neighbours. Past this many paths, they are sorted. */
enum { UNSORTED_PATHS = 16 };

typedef struct {
    gw_edge edge;
    uint32_t order;
} leaf;

/* A binary tree that halves the leaves at each level. Boxes are stored depth first. */
typedef struct {
    leaf *leaves;
    gw_box *boxes;
    size_t count, leaf_capacity, box_capacity;
} outline;

typedef struct {
    const leaf *leaves;
    gw_box *box;
    size_t count;
} branch;

struct gw_ruler {
    gw_surface surface;
    bool from_point;
    gw_standpoint standpoint; /* If it is from a point. */
    gw_shape *shape;
    outline origin, target;
};

static branch root(const outline *o)
{
    return (branch){o->leaves, o->boxes, o->count};
}

static branch child(branch parent, int side)
{
    const size_t half = parent.count / 2;
    if (side == 0) return (branch){parent.leaves, parent.box + 1, half};
    return (branch){parent.leaves + half, parent.box + 2 * half, parent.count - half};
}

static const gw_box *fill_boxes(branch b)
{
    if (b.count == 1) {
        *b.box = gw_edge_box(&b.leaves->edge);
    } else {
        *b.box = *fill_boxes(child(b, 0));
        gw_box_include(b.box, fill_boxes(child(b, 1)));
    }
    return b.box;
}

static int by_order(const void *a, const void *b)
{
    const uint32_t first = ((const leaf *)a)->order, second = ((const leaf *)b)->order;
    return (first > second) - (first < second);
}

static uint32_t cell(double value, double low, double high)
{
    return high > low ? (uint32_t)((value - low) / (high - low) * UINT16_MAX) : 0;
}

static void sort_in_z_order(outline *o, const gw_box *bounds)
{
    for (leaf *l = o->leaves; l < o->leaves + o->count; l++) {
        const uint32_t x = cell(l->edge.from.x, bounds->west, bounds->east);
        const uint32_t y = cell(l->edge.from.y, bounds->south, bounds->north);
        for (int bit = 15; bit >= 0; bit--)
            l->order = l->order << 2 | (x >> bit & 1) << 1 | (y >> bit & 1);
    }
    qsort(o->leaves, o->count, sizeof *o->leaves, by_order);
}

static gw_status trace(outline *o, const gw_geometry *geometry, gw_error *err)
{
    o->count = 0;
    size_t paths = 0;
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path); paths++) {
        if (!GW_RESERVE(o->leaves, o->leaf_capacity, o->count + path.count))
            return gw_fail_memory(err);
        for (uint32_t i = path.count > 1; i < path.count; i++)
            o->leaves[o->count++] =
                (leaf){.edge = {gw_path_point(&path, i ? i - 1 : 0), gw_path_point(&path, i)}};
    }
    if (!o->count) return GW_OK;
    if (!GW_RESERVE(o->boxes, o->box_capacity, 2 * o->count)) return gw_fail_memory(err);
    if (paths > UNSORTED_PATHS) sort_in_z_order(o, fill_boxes(root(o)));
    fill_boxes(root(o));
    return GW_OK;
}

gw_status gw_ruler_new(const gw_geometry *origin, const gw_crs *crs, gw_ruler **ruler,
                       gw_error *err)
{
    *ruler = NULL;
    gw_ruler *r = calloc(1, sizeof *r);
    if (!r) return gw_fail_memory(err);
    r->from_point = !origin->wkb.data;
    gw_status status = gw_surface_init(&r->surface, crs, err);
    if (status == GW_OK) status = gw_shape_of_geometry(origin, crs, crs, &r->shape, err);
    if (status == GW_OK && r->from_point)
        r->standpoint = gw_standpoint_at(&r->surface, origin->point);
    if (status == GW_OK) status = trace(&r->origin, origin, err);
    if (status == GW_OK)
        *ruler = r;
    else
        gw_ruler_free(r);
    return status;
}

void gw_ruler_free(gw_ruler *ruler)
{
    if (!ruler) return;
    gw_shape_free(ruler->shape);
    free(ruler->origin.leaves);
    free(ruler->origin.boxes);
    free(ruler->target.leaves);
    free(ruler->target.boxes);
    free(ruler);
}

typedef struct {
    const gw_surface *surface;
    double least;  /* So far. */
    double enough; /* The search ends once `least` is no more than this. */
} search;

static double girth(branch b)
{
    return b.count == 1 ? -1 : b.box->east - b.box->west + b.box->north - b.box->south;
}

static void descend(search *s, branch a, branch b)
{
    if (a.count == 1 && b.count == 1) {
        s->least = gw_surface_between_edges(s->surface, &a.leaves->edge, &b.leaves->edge, s->least);
        return;
    }
    const bool split_a = girth(a) >= girth(b);
    const branch halves[] = {child(split_a ? a : b, 0), child(split_a ? a : b, 1)};
    const gw_box *other = split_a ? b.box : a.box;
    const double bounds[] = {gw_surface_bound(s->surface, halves[0].box, other),
                             gw_surface_bound(s->surface, halves[1].box, other)};
    for (int turn = 0, i = bounds[1] < bounds[0]; turn < 2; turn++, i = !i)
        if (bounds[i] < s->least && s->least > s->enough)
            descend(s, split_a ? halves[i] : a, split_a ? b : halves[i]);
}

static gw_status run(gw_ruler *r, const gw_geometry *geometry, search *s, gw_error *err)
{
    bool intersects;
    gw_status status = gw_shape_test(r->shape, GW_INTERSECTS, geometry, &intersects, err);
    if (intersects) s->least = 0;
    if (status != GW_OK || intersects || !r->origin.count) return status;
    status = trace(&r->target, geometry, err);
    if (status == GW_OK && r->target.count &&
        gw_surface_bound(s->surface, r->origin.boxes, r->target.boxes) < s->least)
        descend(s, root(&r->origin), root(&r->target));
    return status;
}

gw_status gw_ruler_measure(gw_ruler *ruler, const gw_geometry *geometry, double *metres,
                           gw_error *err)
{
    if (ruler->from_point && !geometry->wkb.data) {
        if (!gw_standpoint_measure(&ruler->standpoint, geometry->point, metres))
            *metres = gw_surface_between_points(&ruler->surface, ruler->standpoint.point,
                                                geometry->point);
        return GW_OK;
    }
    search s = {&ruler->surface, INFINITY, 0};
    const gw_status status = run(ruler, geometry, &s, err);
    *metres = s.least;
    return status;
}

gw_status gw_ruler_within(gw_ruler *ruler, const gw_geometry *geometry, double metres, bool *within,
                          gw_error *err)
{
    if (ruler->from_point && !geometry->wkb.data) {
        double near_m;
        *within = gw_standpoint_measure(&ruler->standpoint, geometry->point, &near_m)
                      ? near_m <= metres
                      : gw_surface_points_within(&ruler->surface, ruler->standpoint.point,
                                                 geometry->point, metres);
        return GW_OK;
    }
    search s = {&ruler->surface, nextafter(metres, INFINITY), metres};
    const gw_status status = run(ruler, geometry, &s, err);
    *within = s.least <= metres && isfinite(s.least);
    return status;
}

size_t gw_ruler_boxes(const gw_ruler *ruler, double metres, gw_box boxes[2])
{
    if (!ruler->origin.count || !(metres >= 0)) return 0;
    return gw_surface_widen(&ruler->surface, ruler->origin.boxes, metres, boxes);
}

double gw_ruler_bound(const gw_box *box, const void *ruler)
{
    const gw_ruler *r = ruler;
    return r->origin.count ? gw_surface_bound(&r->surface, r->origin.boxes, box) : (double)INFINITY;
}

/* From afar, 1% of the distance takes in a whole node, and a chord is short by more than that. */
static bool chords_are_too_short(const double *squared_bounds, size_t count)
{
    const double far_m = 100e3, very_far_m = 1000e3, crowded = 1.1;
    double least = INFINITY, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        if (squared_bounds[i] < far_m * far_m) return false;
        if (squared_bounds[i] < least) least = squared_bounds[i];
        if (squared_bounds[i] > greatest) greatest = squared_bounds[i];
    }
    return least > very_far_m * very_far_m || greatest < least * crowded * crowded;
}

void gw_ruler_squared_bounds(const gw_ruler *ruler, const gw_rtree_boxes *boxes,
                             double *restrict bounds)
{
    if (ruler->from_point) {
        gw_standpoint_squared_bounds(&ruler->standpoint, boxes, bounds);
        if (!ruler->surface.crs.geographic || !chords_are_too_short(bounds, boxes->count)) return;
    }
    for (size_t i = 0; i < boxes->count; i++) {
        const gw_box box = gw_rtree_box_at(boxes, i);
        const double bound = gw_ruler_bound(&box, ruler);
        bounds[i] = bound * bound;
    }
}
