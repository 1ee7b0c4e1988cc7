/* Tests against all that lies within some metres of an area. */
#include "fence/area.h"

#include "base/sort.h"

#include <math.h>
#include <stdlib.h>

/* Places a crossing to a ten-billionth of its step. */
enum { HALVINGS = 34 };

#define NO_PASSAGE ((gw_passage){INFINITY, -INFINITY})

/* A step, or a point as a step with equal ends, against a zone. */
typedef struct {
    const gw_zone *zone;
    gw_edge step;
    gw_box near; /* Edges outside it are too far from the step. */
    gw_passage passage;
    gw_buffer *cuts; /* Fractions at which the step may enter or leave. */
} encounter;

static bool is_near(const gw_zone *zone, gw_point point, const gw_edge *edge)
{
    if (edge->from.x == edge->to.x && edge->from.y == edge->to.y)
        return gw_surface_points_within(zone->surface, point, edge->from, zone->metres);
    return gw_surface_between_edges(zone->surface, edge, &(gw_edge){point, point},
                                    nextafter(zone->metres, INFINITY)) <= zone->metres;
}

static bool may_be_near(const encounter *e, const gw_edge *edge)
{
    const gw_box box = gw_edge_box(edge);
    return gw_box_meets(&box, &e->near);
}

static bool search_around(encounter *e, gw_chain_fn visit)
{
    const gw_box box = gw_edge_box(&e->step);
    gw_box boxes[2];
    const size_t count = gw_surface_widen(e->zone->surface, &box, e->zone->metres, boxes);
    for (size_t i = 0; i < count; i++) {
        e->near = boxes[i];
        if (gw_area_search(e->zone->area, &e->near, visit, e)) return true;
    }
    return false;
}

static bool has_near_edge(const gw_point *points, const gw_chain *chain, void *ctx)
{
    const encounter *e = ctx;
    for (uint32_t i = 0; i < chain->edges; i++) {
        const gw_edge edge = {points[i], points[i + 1]};
        if (may_be_near(e, &edge) && is_near(e->zone, e->step.from, &edge)) return true;
    }
    return false;
}

bool gw_zone_holds(const gw_zone *zone, gw_point point)
{
    return gw_area_holds(zone->area, point) ||
           (zone->metres > 0 &&
            search_around(&(encounter){.zone = zone, .step = {point, point}}, has_near_edge));
}

static void include(gw_passage *passage, double fraction)
{
    if (fraction < passage->first) passage->first = fraction;
    if (fraction > passage->last) passage->last = fraction;
}

static double clamped(double fraction)
{
    return fraction < 0 ? 0 : fraction > 1 ? 1 : fraction;
}

/* Where `point` falls on the line through `edge`. */
static double fraction_at(const gw_edge *edge, gw_point point)
{
    const double dx = edge->to.x - edge->from.x, dy = edge->to.y - edge->from.y;
    const double length = dx * dx + dy * dy;
    return length > 0 ? ((point.x - edge->from.x) * dx + (point.y - edge->from.y) * dy) / length
                      : 0;
}

static bool are_on_one_side(double a, double b)
{
    return (a > 0 && b > 0) || (a < 0 && b < 0);
}

/* Adds what the step has in common with an edge whose ends are not on one side of it. */
static void include_contact(gw_passage *passage, const gw_edge *step, const gw_edge *edge)
{
    const double before = gw_side(edge->from, edge->to, step->from);
    const double after = gw_side(edge->from, edge->to, step->to);
    if (are_on_one_side(before, after)) return;
    if (before != after) {
        include(passage, before / (before - after));
        return;
    }
    const gw_box step_box = gw_edge_box(step), edge_box = gw_edge_box(edge);
    if (!gw_box_meets(&step_box, &edge_box)) return;
    include(passage, clamped(fraction_at(step, edge->from)));
    include(passage, clamped(fraction_at(step, edge->to)));
}

static bool include_contacts(const gw_point *points, const gw_chain *chain, void *ctx)
{
    encounter *e = ctx;
    uint32_t left = 0, right = 0;
    for (uint32_t i = 0; i <= chain->edges; i++) {
        const double side = gw_side(e->step.from, e->step.to, points[i]);
        left |= (uint32_t)(side > 0) << i;
        right |= (uint32_t)(side < 0) << i;
    }
    uint32_t across = ~(left & left >> 1) & ~(right & right >> 1) & ((1U << chain->edges) - 1);
    for (; across; across &= across - 1) {
        const gw_point *from = points + __builtin_ctz(across);
        include_contact(&e->passage, &e->step, &(gw_edge){from[0], from[1]});
    }
    return false;
}

/* Where two edges on a plane come closest, as a fraction of `step`. */
static double closest_on_plane(const gw_edge *step, const gw_edge *edge)
{
    gw_passage contact = NO_PASSAGE;
    if (!are_on_one_side(gw_side(step->from, step->to, edge->from),
                         gw_side(step->from, step->to, edge->to)))
        include_contact(&contact, step, edge);
    if (contact.first <= contact.last) return contact.first;
    const double fractions[] = {0, 1, clamped(fraction_at(step, edge->from)),
                                clamped(fraction_at(step, edge->to))};
    double best = 0, least = INFINITY;
    for (size_t i = 0; i < GW_COUNT_OF(fractions); i++) {
        const gw_point p = gw_edge_along(step, fractions[i]);
        const gw_point q = gw_edge_along(edge, clamped(fraction_at(edge, p)));
        const double gap = (p.x - q.x) * (p.x - q.x) + (p.y - q.y) * (p.y - q.y);
        if (gap < least) best = fractions[i];
        least = fmin(least, gap);
    }
    return best;
}

/* The ellipsoid is flattened around the edge. That only chooses where to measure. */
static double closest_approach(const gw_surface *surface, gw_edge step, gw_edge edge)
{
    if (!surface->crs.geographic) return closest_on_plane(&step, &edge);
    const gw_point middle = gw_edge_along(&edge, 0.5);
    const double turn = 360 * round((middle.x - gw_edge_along(&step, 0.5).x) / 360);
    const double latitude = middle.y * M_PI / 180;
    const double eccentricity2 = surface->crs.flattening * (2 - surface->crs.flattening);
    const double scale =
        cos(latitude) * (1 - eccentricity2 * sin(latitude) * sin(latitude)) / (1 - eccentricity2);
    step.from.x = (step.from.x + turn) * scale;
    step.to.x = (step.to.x + turn) * scale;
    edge.from.x *= scale;
    edge.to.x *= scale;
    return closest_on_plane(&step, &edge);
}

/* The last fraction that is near the edge, on the way from `inside` to `outside`. */
static double find_rim(const encounter *e, const gw_edge *edge, double inside, double outside)
{
    for (int i = 0; i < HALVINGS; i++) {
        const double middle = (inside + outside) / 2;
        *(is_near(e->zone, gw_edge_along(&e->step, middle), edge) ? &inside : &outside) = middle;
    }
    return inside;
}

/* Moves one end of the passage towards `limit`, if this edge's surroundings reach past it. */
static void extend(encounter *e, const gw_edge *edge, double closest, double *end, double limit)
{
    const bool is_further = limit == 0 ? closest <= *end : closest >= *end;
    const double start = is_further ? closest : *end;
    if (is_further || is_near(e->zone, gw_edge_along(&e->step, start), edge))
        *end = find_rim(e, edge, start, limit);
}

static bool include_near_edges(const gw_point *points, const gw_chain *chain, void *ctx)
{
    encounter *e = ctx;
    for (uint32_t i = 0; i < chain->edges; i++) {
        const gw_edge edge = {points[i], points[i + 1]};
        if (!may_be_near(e, &edge)) continue;
        const double closest = closest_approach(e->zone->surface, e->step, edge);
        if (!is_near(e->zone, gw_edge_along(&e->step, closest), &edge)) continue;
        extend(e, &edge, closest, &e->passage.first, 0);
        extend(e, &edge, closest, &e->passage.last, 1);
    }
    return false;
}

gw_passage gw_zone_passage(const gw_zone *zone, const gw_edge *step)
{
    encounter e = {zone, *step, gw_edge_box(step), NO_PASSAGE, NULL};
    if (zone->metres > 0)
        search_around(&e, include_near_edges);
    else if (step->from.x != step->to.x || step->from.y != step->to.y)
        gw_area_search(zone->area, &e.near, include_contacts, &e);
    return e.passage;
}

static gw_passage passage_near(const encounter *e, const gw_edge *edge)
{
    const bool at_start = is_near(e->zone, e->step.from, edge),
               at_end = is_near(e->zone, e->step.to, edge);
    const double inside = at_start ? 0
                          : at_end ? 1
                                   : closest_approach(e->zone->surface, e->step, *edge);
    if (!at_start && !at_end && !is_near(e->zone, gw_edge_along(&e->step, inside), edge))
        return NO_PASSAGE;
    return (gw_passage){at_start ? 0 : find_rim(e, edge, inside, 0),
                        at_end ? 1 : find_rim(e, edge, inside, 1)};
}

static bool add_cuts(const gw_point *points, const gw_chain *chain, void *ctx)
{
    const encounter *e = ctx;
    for (uint32_t i = 0; i < chain->edges; i++) {
        const gw_edge edge = {points[i], points[i + 1]};
        gw_passage passage = NO_PASSAGE;
        if (e->zone->metres > 0 && may_be_near(e, &edge))
            passage = passage_near(e, &edge);
        else if (e->zone->metres == 0 &&
                 !are_on_one_side(gw_side(e->step.from, e->step.to, edge.from),
                                  gw_side(e->step.from, e->step.to, edge.to)))
            include_contact(&passage, &e->step, &edge);
        if (passage.first <= passage.last) gw_buffer_add(e->cuts, &passage, sizeof passage);
    }
    return false;
}

void gw_zone_spans(const gw_zone *zone, const gw_edge *step, gw_buffer *cuts, gw_buffer *spans)
{
    encounter e = {zone, *step, gw_edge_box(step), .cuts = cuts};
    cuts->size = 0;
    const bool moves = step->from.x != step->to.x || step->from.y != step->to.y;
    if (moves && zone->metres > 0)
        search_around(&e, add_cuts);
    else if (moves)
        gw_area_search(zone->area, &e.near, add_cuts, &e);
    const gw_passage *contacts = (const gw_passage *)cuts->data;
    const size_t count = cuts->size / sizeof *contacts;
    if (count > 1) qsort(cuts->data, count, sizeof *contacts, gw_double_order);
    /* Between two contacts, the step is all inside or all outside. */
    gw_passage span = {0, 0};
    bool is_open = false;
    for (size_t i = 0; i <= count; i++) {
        const double next = i < count ? contacts[i].first : 1;
        const bool joins = next <= span.last
                               ? is_open
                               : gw_zone_holds(zone, gw_edge_along(step, (span.last + next) / 2));
        if (!joins && is_open) gw_buffer_add(spans, &span, sizeof span);
        if (!joins) span.first = next;
        span.last = fmax(span.last, i < count ? contacts[i].last : 1);
        is_open = joins || i < count;
    }
    if (is_open) gw_buffer_add(spans, &span, sizeof span);
}

static bool chain_meets_zone(const gw_point *points, const gw_chain *chain, void *zone)
{
    for (uint32_t i = 0; i <= chain->edges; i++)
        if (gw_zone_holds(zone, points[i])) return true;
    for (uint32_t i = 0; i < chain->edges; i++) {
        const gw_passage passage = gw_zone_passage(zone, &(gw_edge){points[i], points[i + 1]});
        if (passage.first <= passage.last) return true;
    }
    return false;
}

static bool chain_starts_in_zone(const gw_point *points, const gw_chain *chain, void *zone)
{
    (void)chain;
    return gw_zone_holds(zone, points[0]);
}

bool gw_zone_meets(const gw_zone *zone, const gw_area *other)
{
    gw_zone own = *zone, others = {other, zone->surface, 0};
    gw_box boxes[2];
    const size_t count = gw_surface_widen(own.surface, own.area->boxes, own.metres, boxes);
    for (size_t i = 0; i < count; i++)
        if (gw_area_search(other, &boxes[i], chain_meets_zone, &own)) return true;
    return gw_area_search(own.area, other->boxes, chain_starts_in_zone, &others);
}
