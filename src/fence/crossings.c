/* What a point has crossed between two fixes, going straight and at an even pace. */
#include "fence/engine_parts.h"
#include "geo/transform.h"

#include <math.h>
#include <stdlib.h>

void gw_journey_plot(const gw_fence_engine *engine, const departure *before, const mover *m,
                     journey *way)
{
    const gw_fence_index *index = &engine->index;
    gw_way *path = &way->path;
    path->count = 0;
    if (!before->is_point || !m->is_point || isnan(before->at.x) || isnan(m->at.x) ||
        (before->at.x == m->at.x && before->at.y == m->at.y) || engine->options.immediate)
        return;
    way->from_ms = before->placed_ms;
    /* Field by field, since nearly every fix comes this way. */
    path->edges[0] = (gw_edge){before->at, m->at};
    path->count = 1;
    path->split = 1;
    if (index->surface.crs.geographic) {
        if (fabs(m->at.x - before->at.x) > 180)
            *path = gw_way_between(&index->surface.crs, before->at, m->at);
    } else if (index->tested_crs.geographic && fabs(m->position.x - before->position.x) > 180) {
        *path = gw_way_between(&index->tested_crs, before->position, m->position);
        path->edges[0].from = before->at;
        path->edges[1].to = m->at;
        if (!gw_fence_index_project(index, &path->edges[0].to) ||
            !gw_fence_index_project(index, &path->edges[1].from))
            path->count = 0;
    }
}

static int64_t time_at(const journey *way, double fraction, const occasion *now)
{
    return way->from_ms + llround((double)(now->time_ms - way->from_ms) * fraction);
}

static occasion occasion_at(const gw_fence_engine *engine, const journey *way, double fraction,
                            const occasion *now)
{
    occasion then = *now;
    then.time_ms = then.own_ms = time_at(way, fraction, now);
    gw_point at =
        fraction > way->path.split
            ? gw_edge_along(&way->path.edges[1],
                            (fraction - way->path.split) / (1 - way->path.split))
            : gw_edge_along(&way->path.edges[0], fraction > 0 ? fraction / way->path.split : 0);
    const gw_fence_index *index = &engine->index;
    if (!index->reprojects ||
        gw_transform_point(&index->surface.crs, &index->tested_crs, &at, NULL) == GW_OK)
        then.position = at;
    return then;
}

static bool admits(gw_fence_engine *engine, uint32_t fence, const mover *m)
{
    const gw_feature feature = feature_of_mover(engine, m);
    return gw_fence_admits(&engine->index, &engine->index.all[fence], &feature);
}

static void cross_area(gw_fence_engine *engine, const journey *way, const mover *m, uint32_t fence,
                       const occasion *now)
{
    const gw_fence *f = &engine->index.all[fence];
    const gw_zone zone = gw_fence_zone(&engine->index, f, 0);
    gw_passage whole = {INFINITY, -INFINITY};
    for (size_t i = 0; i < way->path.count; i++) {
        const gw_passage part = gw_zone_passage(&zone, &way->path.edges[i]);
        if (part.first > part.last) continue;
        whole.first = fmin(whole.first, gw_way_fraction(&way->path, i, part.first));
        whole.last = gw_way_fraction(&way->path, i, part.last);
    }
    /* A mover that the filter kept out may have begun inside. */
    if (whole.first > whole.last || !admits(engine, fence, m) ||
        (f->filter && gw_zone_holds(&zone, way->path.edges[0].from)))
        return;
    const occasion in = occasion_at(engine, way, whole.first, now);
    const int64_t out_ms = time_at(way, whole.last, now);
    queued_event *event = out_ms - in.time_ms >= f->rules.hold_ms
                              ? gw_event_queue(engine, GW_FENCE_CROSS, m, fence, &in, now->time_ms)
                              : NULL;
    if (event) event->exit_ms = out_ms;
}

static void add_crossing(double fraction, bool to_left, void *ctx)
{
    gw_fence_engine *engine = ctx;
    if (GW_RESERVE(engine->crossings, engine->crossing_capacity, engine->crossing_count + 1))
        engine->crossings[engine->crossing_count++] = (wire_crossing){fraction, to_left};
    else
        engine->out_of_memory = true;
}

static int by_fraction(const void *left, const void *right)
{
    const wire_crossing *a = left, *b = right;
    return a->fraction != b->fraction ? (a->fraction > b->fraction) - (a->fraction < b->fraction)
                                      : a->to_left - b->to_left;
}

static void find_crossings(gw_fence_engine *engine, const journey *way, const gw_area *wire)
{
    engine->crossing_count = 0;
    for (size_t leg = 0; leg < way->path.count; leg++) {
        size_t i = engine->crossing_count;
        gw_area_each_crossing(wire, &way->path.edges[leg], add_crossing, engine);
        for (; i < engine->crossing_count; i++)
            engine->crossings[i].fraction =
                gw_way_fraction(&way->path, leg, engine->crossings[i].fraction);
    }
    if (engine->crossing_count > 1)
        qsort(engine->crossings, engine->crossing_count, sizeof *engine->crossings, by_fraction);
}

/* A crossing is held until the mover is clear of the wire, and crossing back cancels it. */
static void cross_tripwire(gw_fence_engine *engine, const journey *way, mover *m, uint32_t fence,
                           const occasion *now)
{
    const gw_fence *f = &engine->index.all[fence];
    find_crossings(engine, way, f->area);
    if (engine->crossing_count == 0) return;
    m->has_crossed = true;
    const bool is_admitted = !way->is_silence && admits(engine, fence, m);
    visit *held = gw_visit_find(engine, m, fence);
    double previous = 0;
    for (size_t i = 0; i < engine->crossing_count; i++) {
        const wire_crossing *c = &engine->crossings[i];
        const uint8_t direction = c->to_left ? GW_FENCE_RIGHT_TO_LEFT : GW_FENCE_LEFT_TO_RIGHT;
        occasion then = occasion_at(engine, way, c->fraction, now);
        then.cause += i;
        const bool cancels = held && held->direction != direction &&
                             (c->fraction == previous || f->rules.margin_m > 0 ||
                              then.own_ms - held->change.own_ms < f->rules.hold_ms);
        previous = c->fraction;
        if (cancels)
            gw_visit_close(engine, held);
        else if (held)
            gw_visit_announce_crossing(engine, held, now->time_ms);
        held = cancels || !is_admitted ? NULL : gw_visit_open(engine, m, fence, CROSSING);
        if (!held) continue;
        held->direction = direction;
        held->change = then;
    }
}

void gw_journey_judge(gw_fence_engine *engine, const journey *way, mover *m, uint32_t fence,
                      const occasion *now)
{
    const gw_fence *f = &engine->index.all[fence];
    if (way->path.count == 0 || !f->area) return;
    if (f->is_tripwire)
        cross_tripwire(engine, way, m, fence, now);
    else if (!way->is_silence)
        cross_area(engine, way, m, fence, now);
}
