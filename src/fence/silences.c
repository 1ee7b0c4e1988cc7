/* When a mover counts as silent.
 *
 * An interval that is brief cannot lengthen the limit, whatever its value. So a mover only counts
 * those, and its cadence, which is kept aside, is touched only by a longer one. */
#include "fence/engine_parts.h"

gw_cadence gw_mover_cadence(const gw_fence_engine *engine, const mover *m)
{
    gw_cadence cadence = m->has_cadence ? engine->cadences[m->handle] : (gw_cadence){0};
    for (int i = 0; i < m->brief_legs; i++)
        gw_cadence_add(&cadence, 0);
    return cadence;
}

void gw_mover_keep_cadence(gw_fence_engine *engine, mover *m, const gw_cadence *cadence)
{
    m->brief_legs = 0;
    m->has_cadence = GW_RESERVE(engine->cadences, engine->cadence_capacity, engine->mover_count);
    if (m->has_cadence) engine->cadences[m->handle] = *cadence;
    engine->out_of_memory |= !m->has_cadence;
}

bool gw_mover_add_long_leg(gw_fence_engine *engine, mover *m, int64_t interval_ms)
{
    gw_cadence cadence = gw_mover_cadence(engine, m);
    const bool is_silence = gw_is_silence(&cadence, engine->options.max_gap_ms, interval_ms);
    gw_cadence_add(&cadence, interval_ms);
    gw_mover_keep_cadence(engine, m, &cadence);
    return is_silence;
}

int64_t gw_mover_silent_from(const gw_fence_engine *engine, const mover *m, int64_t own_ms)
{
    const int64_t least_ms = m->time_ms + least_gap(engine) + 1;
    if (own_ms < least_ms || !m->has_cadence) return least_ms;
    const gw_cadence cadence = gw_mover_cadence(engine, m);
    return m->time_ms + gw_cadence_limit(&cadence, engine->options.max_gap_ms) + 1;
}

int64_t gw_silence_ripen(gw_fence_engine *engine, mover *m, int64_t own_ms)
{
    if (m->is_silent || m->has_expired || !m->is_placed) return INT64_MAX;
    const int64_t due_ms = gw_mover_silent_from(engine, m, own_ms);
    if (due_ms > own_ms) return due_ms;
    m->is_silent = true;
    gw_event_queue(engine, GW_FENCE_SILENCE, m, GW_NO_NUMBER,
                   &(occasion){.time_ms = m->time_ms, .position = m->position}, due_ms);
    return INT64_MAX;
}
