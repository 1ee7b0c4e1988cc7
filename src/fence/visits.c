/* A feature at a fence, from its first fix inside to its exit:
 *
 *   (none) -> ENTERING -hold-> INSIDE <-> LEAVING -hold-> (none)
 *
 * Coming back during a hold undoes the change, and nothing is announced. */
#include "fence/engine_parts.h"

#include <math.h>

visit *gw_visit_open(gw_fence_engine *engine, mover *m, uint32_t fence, visit_phase phase)
{
    uint32_t number = engine->spare_visit;
    if (number) {
        engine->spare_visit = engine->visits[number].next;
    } else if (GW_RESERVE(engine->visits, engine->visit_capacity, engine->visit_count + 2)) {
        number = (uint32_t)++engine->visit_count;
    } else {
        engine->out_of_memory = true;
        return NULL;
    }
    uint32_t *first_at_fence = &engine->index.all[fence].visits;
    engine->visits[number] = (visit){.next = m->visits,
                                     .fence = fence,
                                     .mover = m->handle,
                                     .next_at_fence = *first_at_fence,
                                     .phase = (uint8_t)phase};
    if (*first_at_fence) engine->visits[*first_at_fence].previous_at_fence = number;
    m->visits = *first_at_fence = number;
    return &engine->visits[number];
}

visit *gw_visit_find(const gw_fence_engine *engine, const mover *m, uint32_t fence)
{
    for (uint32_t i = m->visits; i; i = engine->visits[i].next)
        if (engine->visits[i].fence == fence) return &engine->visits[i];
    return NULL;
}

void gw_visit_close(gw_fence_engine *engine, visit *v)
{
    visit *all = engine->visits;
    const uint32_t number = (uint32_t)(v - all);
    uint32_t *link = &engine->movers[v->mover]->visits;
    while (*link != number)
        link = &all[*link].next;
    *link = v->next;
    *(v->previous_at_fence ? &all[v->previous_at_fence].next_at_fence
                           : &engine->index.all[v->fence].visits) = v->next_at_fence;
    if (v->next_at_fence) all[v->next_at_fence].previous_at_fence = v->previous_at_fence;
    v->next = engine->spare_visit;
    engine->spare_visit = number;
}

/* An edit is dated by the feature's clock, which runs ahead of a recording that plays slowly. */
static occasion after_enter(const visit *v, const occasion *now)
{
    occasion exit = *now;
    if (exit.time_ms < v->entered_ms) exit.time_ms = v->entered_ms;
    return exit;
}

static void announce_exit(gw_fence_engine *engine, const visit *v, const occasion *when,
                          int64_t detected_ms)
{
    queued_event *event = gw_event_queue(engine, GW_FENCE_EXIT, engine->movers[v->mover], v->fence,
                                         when, detected_ms);
    if (event && !v->is_started) event->duration_ms = when->time_ms - v->entered_ms;
    if (v->is_started) gw_doubts_note_start_used(engine, engine->movers[v->mover], detected_ms);
}

void gw_visit_end(gw_fence_engine *engine, visit *v, const occasion *now)
{
    const occasion exit = after_enter(v, now);
    if (v->phase == INSIDE || v->phase == LEAVING)
        announce_exit(engine, v, v->phase == LEAVING ? &v->change : &exit, exit.time_ms);
    gw_visit_close(engine, v);
}

bool gw_mover_reaches(const gw_fence_engine *engine, const mover *m, const gw_fence *fence,
                      double margin_m)
{
    if (!fence->area || isnan(m->at.x)) return false;
    const gw_zone zone = gw_fence_zone(&engine->index, fence, margin_m);
    return m->is_point ? gw_zone_holds(&zone, m->at) : gw_zone_meets(&zone, engine->outline);
}

bool gw_visit_judge(gw_fence_engine *engine, mover *m, uint32_t fence, visit *v,
                    const occasion *now)
{
    gw_fence *f = &engine->index.all[fence];
    if (v && (v->phase == CROSSING) != f->is_tripwire) {
        gw_visit_end(engine, v, now);
        v = NULL;
    }
    if (f->is_tripwire) return v != NULL;
    const bool is_there = gw_mover_reaches(engine, m, f, v ? f->rules.margin_m : 0);
    if (!is_there && !v) return false;
    const gw_feature feature = feature_of_mover(engine, m);
    const bool is_in = is_there && gw_fence_admits(&engine->index, f, &feature);
    if (!v) {
        if (is_in && (v = gw_visit_open(engine, m, fence, ENTERING))) v->change = *now;
    } else if (!is_in && v->phase == ENTERING) {
        gw_visit_close(engine, v);
    } else if (v->phase == (is_in ? LEAVING : INSIDE)) {
        v->phase = is_in ? INSIDE : LEAVING;
        v->change = after_enter(v, now);
        if (is_there && now->reason == GW_FENCE_MOVED) v->change.reason = GW_FENCE_FILTERED;
    }
    return true;
}

void gw_visit_announce_crossing(gw_fence_engine *engine, visit *v, int64_t detected_ms)
{
    const gw_fence_direction wanted = engine->index.all[v->fence].direction;
    queued_event *event = wanted == GW_FENCE_EITHER_WAY || wanted == v->direction
                              ? gw_event_queue(engine, GW_FENCE_CROSS, engine->movers[v->mover],
                                               v->fence, &v->change, detected_ms)
                              : NULL;
    if (event) event->direction = v->direction;
    gw_visit_close(engine, v);
}

static int64_t ripen_dwell(gw_fence_engine *engine, const mover *m, visit *v, int64_t own_ms)
{
    const gw_fence_rules *rules = &engine->index.all[v->fence].rules;
    if (!rules->dwell_ms || v->has_dwelt) return INT64_MAX;
    const int64_t due_ms = v->entered_own_ms + rules->dwell_ms;
    if (due_ms > own_ms) return due_ms;
    /* It waits for a fix to show that the feature is still there. */
    if (gw_mover_silent_from(engine, m, due_ms) <= due_ms) return INT64_MAX;
    const occasion dwelt = {.time_ms = v->entered_ms + rules->dwell_ms,
                            .cause = v->entered_cause,
                            .position = m->position};
    const int64_t detected_ms = later_of(later_of(dwelt.time_ms, v->entered_ms + rules->hold_ms),
                                         later_of(v->change.time_ms, m->time_ms));
    gw_event_queue(engine, GW_FENCE_DWELL, m, v->fence, &dwelt, detected_ms);
    if (v->is_started) gw_doubts_note_start_used(engine, engine->movers[v->mover], detected_ms);
    v->has_dwelt = true;
    return INT64_MAX;
}

static int64_t ripen(gw_fence_engine *engine, const mover *m, visit *v, int64_t own_ms)
{
    if (v->phase == INSIDE) return ripen_dwell(engine, m, v, own_ms);
    const gw_fence *fence = &engine->index.all[v->fence];
    const int64_t hold_ms = fence->rules.hold_ms, held_ms = v->change.time_ms + hold_ms;
    if (v->change.own_ms + hold_ms > own_ms) return v->change.own_ms + hold_ms;
    if (v->phase == CROSSING) {
        if (!m->is_point || !gw_mover_reaches(engine, m, fence, fence->rules.margin_m))
            gw_visit_announce_crossing(engine, v, later_of(held_ms, m->placed_ms));
        return INT64_MAX;
    }
    if (v->phase == LEAVING) {
        announce_exit(engine, v, &v->change, held_ms);
        gw_visit_close(engine, v);
        return INT64_MAX;
    }
    gw_event_queue(engine, GW_FENCE_ENTER, m, v->fence, &v->change, held_ms);
    v->phase = INSIDE;
    v->is_started = v->change.reason == GW_FENCE_STARTED;
    v->entered_ms = v->change.time_ms;
    v->entered_own_ms = v->change.own_ms;
    v->entered_cause = v->change.cause;
    return ripen_dwell(engine, m, v, own_ms);
}

int64_t gw_visits_ripen(gw_fence_engine *engine, mover *m, int64_t own_ms)
{
    int64_t first_ms = INT64_MAX;
    for (uint32_t i = m->visits, next; i; i = next) {
        next = engine->visits[i].next;
        const int64_t due_ms = ripen(engine, m, &engine->visits[i], own_ms);
        if (due_ms < first_ms) first_ms = due_ms;
    }
    return first_ms;
}
