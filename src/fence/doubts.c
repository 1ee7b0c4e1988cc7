/* For an engine that starts within a history: whose events in a span could depend on what came
 * before the start?
 *
 * Only those of a mover that was there already. It becomes sure once it has shown how often it
 * reports, and has been plainly inside or outside every fence for the longest hold. From then on
 * every past gives it the same visits, and all that is unknown is when those that it has began. */
#include "fence/engine_parts.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    int64_t placed_ms, steady_ms; /* Of its last position, and since when; or INT64_MAX. */
    uint8_t legs;
    bool is_sure;
} doubt;

struct gw_doubts {
    int64_t from_ms;
    gw_text_set *ids;
    doubt *of; /* By handle. */
    size_t capacity;
    gw_fence_rules most; /* Of all the fences. */
    uint64_t version;    /* Of the index, when that was found. */
};

gw_status gw_fence_engine_doubt(gw_fence_engine *engine, int64_t from_ms, gw_text_set *ids,
                                gw_error *err)
{
    if (!engine->doubts && !(engine->doubts = calloc(1, sizeof *engine->doubts)))
        return gw_fail_memory(err);
    engine->doubts->from_ms = from_ms;
    engine->doubts->ids = ids;
    for (size_t i = 0; i < engine->mover_count; i++)
        if (engine->movers[i]) gw_mover_forget(engine, engine->movers[i]);
    gw_deadlines_free(&engine->deadlines);
    return GW_OK;
}

void gw_doubts_free(gw_doubts *doubts)
{
    if (doubts) free(doubts->of);
    free(doubts);
}

static const gw_fence_rules *most_of(gw_fence_engine *engine)
{
    gw_doubts *doubts = engine->doubts;
    const gw_fence_index *index = &engine->index;
    gw_fence_rules *most = &doubts->most;
    for (size_t i = 0; doubts->version != index->version && i < index->count; i++) {
        const gw_fence_rules *rules = &index->all[i].rules;
        most->hold_ms = later_of(most->hold_ms, rules->hold_ms);
        most->dwell_ms = later_of(most->dwell_ms, rules->dwell_ms);
        most->margin_m = fmax(most->margin_m, rules->margin_m);
    }
    doubts->version = index->version;
    return most;
}

static void name(gw_fence_engine *engine, mover *m)
{
    m->is_doubted = false;
    engine->out_of_memory |=
        gw_text_set_add(engine->doubts->ids, (gw_text){m->id, m->id_size}) == GW_NO_NUMBER;
}

void gw_doubts_note_start_used(gw_fence_engine *engine, mover *m, int64_t time_ms)
{
    if (m->is_doubted && time_ms >= engine->doubts->from_ms) name(engine, m);
}

void gw_doubts_note_removal(gw_fence_engine *engine, mover *m, int64_t time_ms)
{
    if (!engine->doubts->of[m->handle].is_sure) gw_doubts_note_start_used(engine, m, time_ms);
    m->is_doubted = false;
}

static bool awaits_dwell(const gw_fence_engine *engine, const mover *m)
{
    for (uint32_t i = m->visits; i; i = engine->visits[i].next) {
        const visit *v = &engine->visits[i];
        if (v->is_started && !v->has_dwelt && engine->index.all[v->fence].rules.dwell_ms)
            return true;
    }
    return false;
}

/* Within a margin, or on a tripwire, it matters where the mover came from. */
static gw_status judge_steady(gw_fence_engine *engine, const mover *m, bool *is_steady,
                              gw_error *err)
{
    gw_fence_index *index = &engine->index;
    *is_steady = !m->has_crossed;
    for (uint32_t i = m->visits; i; i = engine->visits[i].next)
        *is_steady &= engine->visits[i].phase == INSIDE;
    gw_box bounds, boxes[2];
    if (!*is_steady || !engine->options.fences || !gw_mover_outline(engine, m, &bounds))
        return GW_OK;
    /* With some to spare, since a projection's metres differ a little from place to place. */
    const double reach_m = 2 * most_of(engine)->margin_m + 1;
    gw_status status = GW_OK;
    index->found.count = 0;
    for (size_t i = gw_surface_widen(&index->surface, &bounds, reach_m, boxes);
         status == GW_OK && i-- > 0;)
        status = gw_fence_index_search(index, &boxes[i], NULL, &index->found, err);
    for (size_t i = 0; *is_steady && i < index->found.count; i++) {
        const gw_fence *fence = &index->all[index->found.handles[i]];
        *is_steady = !gw_mover_reaches(engine, m, fence, fence->rules.margin_m) ||
                     (!fence->is_tripwire && gw_mover_reaches(engine, m, fence, 0));
    }
    return status;
}

/* Its visits count as begun now, which is the latest that they can have. */
static void make_sure(gw_fence_engine *engine, const mover *m)
{
    engine->doubts->of[m->handle].is_sure = true;
    for (uint32_t i = m->visits; i; i = engine->visits[i].next) {
        visit *v = &engine->visits[i];
        v->is_started = true;
        v->has_dwelt = false;
        v->entered_ms = v->entered_own_ms = m->time_ms;
    }
}

gw_status gw_doubts_note_fix(gw_fence_engine *engine, mover *m, bool has_position, gw_error *err)
{
    gw_doubts *doubts = engine->doubts;
    if (engine->is_paused) {
        if (!GW_RESERVE(doubts->of, doubts->capacity, engine->mover_count))
            return gw_fail_memory(err);
        doubts->of[m->handle] = (doubt){INT64_MAX, .steady_ms = INT64_MAX};
        m->is_doubted = true;
        return GW_OK;
    }
    if (!m->is_doubted) return GW_OK;
    doubt *d = &doubts->of[m->handle];
    if (m->time_ms >= doubts->from_ms && (!d->is_sure || awaits_dwell(engine, m))) name(engine, m);
    if (!m->is_doubted || d->is_sure || !has_position) return GW_OK;

    d->legs += m->time_ms > d->placed_ms && d->legs < GW_RECENT_LEGS;
    d->placed_ms = m->time_ms;
    bool is_steady;
    const gw_status status = judge_steady(engine, m, &is_steady, err);
    m->has_crossed = false;
    if (!is_steady || d->steady_ms == INT64_MAX) d->steady_ms = is_steady ? m->time_ms : INT64_MAX;
    if (is_steady && m->time_ms - d->steady_ms >= most_of(engine)->hold_ms &&
        (engine->options.max_gap_ms || d->legs == GW_RECENT_LEGS))
        make_sure(engine, m);
    return status;
}

/* Of one with no record in the span: whether one of its timers may run out there. */
static bool may_wake(gw_fence_engine *engine, const mover *m)
{
    const int64_t from_ms = engine->doubts->from_ms, max_gap_ms = engine->options.max_gap_ms;
    if (engine->doubts->of[m->handle].is_sure)
        return awaits_dwell(engine, m) && gw_mover_silent_from(engine, m, from_ms) > from_ms;
    const gw_fence_rules *most = most_of(engine);
    const bool may_be_heard = !max_gap_ms || m->time_ms + max_gap_ms + 1 >= from_ms;
    const bool may_visit = m->visits || most->margin_m > 0 || !m->is_placed;
    return m->time_ms + most->hold_ms >= from_ms ||
           (may_be_heard && (engine->options.tells_silences || (most->dwell_ms && may_visit)));
}

gw_status gw_fence_engine_end_doubts(gw_fence_engine *engine, gw_error *err)
{
    for (size_t i = 0; i < engine->mover_count; i++) {
        mover *m = engine->movers[i];
        if (m && m->is_doubted && may_wake(engine, m)) name(engine, m);
    }
    return engine->out_of_memory ? gw_fail_memory(err) : GW_OK;
}
