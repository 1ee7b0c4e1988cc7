#include "fence/area.h"

#include "geo/wkb.h"

#include <math.h>
#include <stdlib.h>

enum { CHAIN_EDGES = 24 };

static uint32_t edges_of(const gw_path *path)
{
    return path->count > 1 ? path->count - 1 : 1;
}

static void fill_boxes(gw_box *box, const gw_point *points, const gw_chain *chains, size_t count)
{
    if (count == 1) {
        *box = gw_box_of_point(points[chains->first]);
        for (uint32_t i = 1; i <= chains->edges; i++) {
            const gw_box corner = gw_box_of_point(points[chains->first + i]);
            gw_box_include(box, &corner);
        }
        return;
    }
    const size_t half = count / 2;
    fill_boxes(box + 1, points, chains, half);
    fill_boxes(box + 2 * half, points, chains + half, count - half);
    *box = box[1];
    gw_box_include(box, box + 2 * half);
}

static bool make_room(gw_pool *pool, gw_area **area, const gw_geometry *geometry)
{
    size_t points = 0, chains = 0;
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);) {
        points += edges_of(&path) + 1;
        chains += (edges_of(&path) + CHAIN_EDGES - 1) / CHAIN_EDGES;
    }
    const size_t boxes = 2 * chains - 1;
    const size_t size = sizeof(gw_area) + boxes * sizeof(gw_box) + points * sizeof(gw_point) +
                        chains * sizeof(gw_chain);
    const bool fits = *area && (*area)->capacity >= size;
    const size_t capacity = fits ? (*area)->capacity : size;
    gw_area *a = fits ? *area : gw_pool_take(pool, size);
    if (!a) return false;
    if (!fits) gw_area_free(pool, *area);
    *a = (gw_area){.capacity = capacity, .points = (gw_point *)(a->boxes + boxes)};
    a->chains = (gw_chain *)(a->points + points);
    *area = a;
    return true;
}

void gw_area_free(gw_pool *pool, gw_area *area)
{
    if (area) gw_pool_give_back(pool, area, area->capacity);
}

bool gw_area_trace(gw_pool *pool, gw_area **area, const gw_geometry *geometry)
{
    if (!make_room(pool, area, geometry)) return false;
    gw_area *a = *area;
    gw_point *points = a->points;
    uint32_t first = 0, polygons = 0;
    gw_walk walk;
    gw_walk_start(&walk, geometry);
    for (gw_path path; gw_walk_next(&walk, &path);) {
        const bool is_ring = walk.part.type == GW_POLYGON;
        const uint32_t edges = edges_of(&path);
        polygons += is_ring && walk.ring == 0;
        a->has_polygon |= is_ring;
        a->has_line |= walk.part.type == GW_LINESTRING;
        for (uint32_t i = 0; i <= edges; i++)
            points[first + i] = gw_path_point(&path, i < path.count ? i : 0);
        for (uint32_t i = 0; i < edges; i += CHAIN_EDGES)
            a->chains[a->chain_count++] =
                (gw_chain){first + i, edges - i < CHAIN_EDGES ? edges - i : CHAIN_EDGES,
                           is_ring ? polygons : 0};
        first += edges + 1;
    }
    fill_boxes(a->boxes, points, a->chains, a->chain_count);
    return true;
}

typedef struct {
    const gw_point *points;
    const gw_box *wanted;
    gw_chain_fn visit;
    void *ctx;
} search;

static bool descend(const search *s, const gw_box *box, const gw_chain *chains, size_t count)
{
    while (gw_box_meets(box, s->wanted)) {
        if (count == 1) return s->visit(s->points + chains->first, chains, s->ctx);
        const size_t half = count / 2;
        if (descend(s, box + 1, chains, half)) return true;
        box += 2 * half;
        chains += half;
        count -= half;
    }
    return false;
}

bool gw_area_search(const gw_area *area, const gw_box *box, gw_chain_fn visit, void *ctx)
{
    const search s = {area->points, box, visit, ctx};
    return descend(&s, area->boxes, area->chains, area->chain_count);
}

/* Eastwards from a point. */
typedef struct {
    gw_point from;
    uint32_t polygon;
    bool is_odd;
} ray;

static bool cast(const gw_point *points, const gw_chain *chain, void *ctx)
{
    ray *r = ctx;
    if (chain->polygon != r->polygon && r->is_odd) return true;
    r->polygon = chain->polygon;
    const gw_point p = r->from;
    /* Few edges reach the ray's level, so they are picked out first, with no branch. */
    uint32_t above = 0, below = 0;
    for (uint32_t i = 0; i <= chain->edges; i++) {
        above |= (uint32_t)(points[i].y > p.y) << i;
        below |= (uint32_t)(points[i].y < p.y) << i;
    }
    uint32_t level = ~(above & above >> 1) & ~(below & below >> 1) & ((1U << chain->edges) - 1);
    for (; level; level &= level - 1) {
        const int i = __builtin_ctz(level);
        /* Always from the lower end, so that neighbours agree about the edge that they share. */
        const int falls = points[i].y > points[i + 1].y;
        const gw_point low = points[i + falls], high = points[i + 1 - falls];
        const double side = gw_side(low, high, p);
        if (side == 0 && p.x >= fmin(low.x, high.x) && p.x <= fmax(low.x, high.x)) return true;
        r->is_odd ^= (chain->polygon != 0) & (high.y > p.y) & (side > 0);
    }
    return false;
}

bool gw_area_holds(const gw_area *area, gw_point point)
{
    gw_box reach = gw_box_of_point(point);
    if (!gw_box_meets(area->boxes, &reach)) return false;
    if (area->has_polygon) reach.east = INFINITY;
    ray r = {.from = point};
    return gw_area_search(area, &reach, cast, &r) || r.is_odd;
}

typedef struct {
    const gw_edge *step;
    gw_crossing_fn visit;
    void *ctx;
} crossing_search;

/* Ties are settled as if the step lay a hair to the east, and far less than that to the north. */
static bool is_left(double side, gw_point a, gw_point b, bool of_step)
{
    if (side != 0) return side > 0;
    return (a.y != b.y ? a.y > b.y : b.x > a.x) != of_step;
}

static bool find_crossings(const gw_point *points, const gw_chain *chain, void *ctx)
{
    const crossing_search *s = ctx;
    const gw_point p = s->step->from, q = s->step->to;
    for (uint32_t i = 0; i < chain->edges; i++) {
        const gw_point a = points[i], b = points[i + 1];
        const double before = gw_side(a, b, p), after = gw_side(a, b, q);
        const bool to_left = is_left(after, a, b, false);
        if (is_left(before, a, b, false) != to_left &&
            is_left(gw_side(p, q, a), p, q, true) != is_left(gw_side(p, q, b), p, q, true))
            s->visit(before / (before - after), to_left, s->ctx);
    }
    return false;
}

void gw_area_each_crossing(const gw_area *area, const gw_edge *step, gw_crossing_fn visit,
                           void *ctx)
{
    const gw_box box = gw_edge_box(step);
    gw_area_search(area, &box, find_crossings, &(crossing_search){step, visit, ctx});
}
