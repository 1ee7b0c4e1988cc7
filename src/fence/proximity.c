/* The features' legs, and the steps that wait for the next search. */
#include "fence/proximity.h"

#include "base/pages.h"
#include "base/task.h"

#include <stdlib.h>

enum {
    /* Old legs are dropped at the end of a round, which is alike in every run. It has so many
       fixes, */
    FIXES_PER_FEATURE = 4,
    FEWEST_FIXES = 256,
    /* and outlasts a producer's batches, which put the partitions hours apart when a file is
       loaded. */
    ROUND_MS = 10 * 1000,
    MANY_FIXES = 256 << 10,

    LEEWAY_MS = 60 * 1000, /* For a new feature that lags behind the others. */
};

gw_status gw_proximity_open(gw_fence_engine *engine, gw_error *err)
{
    gw_proximity_free(engine->near);
    gw_proximity *near = engine->near = calloc(1, sizeof *near);
    if (!near) return gw_fail_memory(err);
    const gw_fence_rules *rules = &engine->options.rules;
    near->forgotten_ms = INT64_MIN;
    near->rules = (gw_leg_rules){&near->odometer, .max_gap_ms = engine->options.max_gap_ms};
    const gw_status status = gw_odometer_init(&near->odometer, &engine->index.tested_crs, err);
    if (status != GW_OK) return status;
    near->meetings = gw_meetings_new(&near->odometer, rules->radius_m + rules->margin_m);
    return near->meetings ? GW_OK : gw_fail_memory(err);
}

static void free_neighbour(neighbour *n)
{
    if (!n) return;
    gw_buffer_free(&n->packed);
    free(n->pairs.handles);
    gw_task_count(-(int64_t)sizeof *n);
    free(n);
}

void gw_proximity_free(gw_proximity *near)
{
    if (!near) return;
    gw_meetings_free(near->meetings);
    for (size_t i = 0; i < near->count; i++)
        free_neighbour(near->all[i]);
    free((void *)near->all);
    free(near->spare.handles);
    free((void *)near->of_mover);
    GW_FREE_PAGES(near->pairs, near->pair_capacity);
    free(near->spare_pairs.handles);
    gw_id_map_free(&near->pair_ids);
    GW_FREE_PAGES(near->steps, near->step_capacity);
    gw_buffer_free(&near->packed);
    GW_FREE_PAGES(near->contacts, near->contact_capacity);
    free(near);
}

neighbour *gw_neighbour_new(gw_fence_engine *engine, const mover *m)
{
    gw_proximity *near = engine->near;
    gw_handles *spare = &near->spare;
    const uint32_t handle = spare->count ? spare->handles[spare->count - 1] : (uint32_t)near->count;
    neighbour *n = GW_RESERVE(near->all, near->capacity, near->count + 1) &&
                           GW_RESERVE(spare->handles, spare->capacity, near->count + 1) &&
                           GW_RESERVE(near->of_mover, near->mover_capacity, engine->mover_count) &&
                           gw_meetings_begin(near->meetings, handle, GW_SEEKS | GW_IS_SOUGHT)
                       ? malloc(sizeof *n + m->id_size + 1)
                       : NULL;
    engine->out_of_memory |= !n;
    if (!n) return NULL;
    gw_task_count(sizeof *n);
    *n = (neighbour){.started_ms = GW_TIME_MIN - 1,
                     .first_ms = m->placed_ms,
                     .earlier_round_ms = m->placed_ms,
                     .renamed_from = m->renamed_from,
                     .handle = handle,
                     .partition = m->partition,
                     .frontier_ms = INT64_MIN,
                     .clock_ms = m->placed_ms,
                     .as_fence = {.id = n->id, .id_hash = gw_hash(m->id, m->id_size, 0)}};
    memcpy(n->id, m->id, m->id_size + 1U);
    if (spare->count)
        spare->count--;
    else
        near->count++;
    while (near->mover_count < engine->mover_count)
        near->of_mover[near->mover_count++] = NULL;
    near->present++;
    return near->all[handle] = near->of_mover[m->handle] = n;
}

int64_t gw_neighbour_oldest(const gw_proximity *near, const neighbour *n)
{
    int64_t oldest_ms = n->first_ms;
    for (size_t i = 0; i < n->pairs.count; i++) {
        const pair *p = &near->pairs[n->pairs.handles[i]];
        const int64_t placed_ms = p->phase == INSIDE ? p->known_ms : p->change_ms;
        if (placed_ms < oldest_ms) oldest_ms = placed_ms;
    }
    return oldest_ms;
}

static void note(gw_fence_engine *engine, step noted, const gw_leg *legs, size_t count)
{
    gw_proximity *near = engine->near;
    if (!gw_meetings_add(near->meetings, noted.who->handle, legs, count) || near->packed.failed ||
        !GW_RESERVE_PAGES(near->steps, near->step_capacity, near->step_count + 1)) {
        engine->out_of_memory = true;
        return;
    }
    for (const gw_leg *leg = legs; leg < legs + count; leg++) {
        engine->left_out.spikes += leg->spikes;
        engine->left_out.silences += leg->is_silence && gw_leg_duration(leg) > 0;
        engine->left_out.lagging += !leg->is_silence && leg->from.time_ms < near->forgotten_ms;
    }
    noted.frontier_ms = gw_meetings_frontier(near->meetings, noted.who->handle);
    near->steps[near->step_count++] = noted;
}

/* Keeps the legs of the last round, and those that a feature which is not silent may yet meet. */
static void drop_old_legs(gw_proximity *near)
{
    int64_t needed_ms = GW_TIME_MAX;
    for (size_t i = 0; i < near->count; i++) {
        const neighbour *n = near->all[i];
        if (n && !n->is_silent && n->frontier_ms - LEEWAY_MS < needed_ms)
            needed_ms = n->frontier_ms - LEEWAY_MS;
    }
    for (size_t i = 0; i < near->count; i++) {
        neighbour *n = near->all[i];
        if (!n || n->first_ms == n->frontier_ms) continue;
        int64_t kept_ms = n->frontier_ms - needed_ms;
        if (kept_ms > GW_MOST_LAG_MS) {
            const int64_t own_ms =
                2 * gw_cadence_limit(&n->tracker.cadence, near->rules.max_gap_ms);
            if (own_ms < kept_ms) kept_ms = own_ms > GW_MOST_LAG_MS ? own_ms : GW_MOST_LAG_MS;
        }
        const int64_t had_ms = n->first_ms;
        n->first_ms = gw_meetings_forget_own(
            near->meetings, n->handle, earlier_of(n->frontier_ms - kept_ms, n->earlier_round_ms));
        n->earlier_round_ms = n->frontier_ms;
        if (n->first_ms > had_ms) near->forgotten_ms = later_of(near->forgotten_ms, n->first_ms);
    }
}

gw_status gw_proximity_put(gw_fence_engine *engine, const mover *m, gw_error *err)
{
    gw_proximity *near = engine->near;
    neighbour *n = neighbour_of(near, m);
    if (!n && !(n = gw_neighbour_new(engine, m))) return gw_fail_memory(err);
    n->renamed_from = m->renamed_from;
    n->partition = m->partition;
    const gw_fix fix = {m->placed_ms, m->position};
    const bool moves = fix.time_ms > gw_tracker_time(&n->tracker);
    gw_leg legs[2];
    const size_t count = !moves ? 0
                         : starts_segment(engine, m)
                             ? gw_tracker_start_segment(&n->tracker, &near->rules, &fix, legs)
                             : gw_tracker_put(&n->tracker, &near->rules, &fix, 1, legs);
    n->is_overdue &= !moves;
    const size_t at = near->packed.size, size = engine->options.carried_count ? m->packed_size : 0;
    if (size) gw_buffer_add(&near->packed, feature_of_mover(engine, m).packed, size);
    note(engine, (step){n, fix.time_ms, 0, at, size, .kind = moves ? MOVES : REPEATS}, legs, count);
    const int64_t arrival_ms = m->time_ms + m->lag_ms;
    proximity_round *round = &near->round;
    if (round->fixes++ == 0) round->start_ms = arrival_ms;
    if (round->fixes < FEWEST_FIXES || round->fixes < FIXES_PER_FEATURE * near->present ||
        (round->fixes < MANY_FIXES && llabs(arrival_ms - round->start_ms) < ROUND_MS) ||
        engine->is_resuming)
        return GW_OK;
    round->fixes = 0;
    const gw_status status = gw_proximity_flush(engine, err);
    if (status == GW_OK) drop_old_legs(near);
    return status;
}

int64_t gw_proximity_ripen(gw_fence_engine *engine, const mover *m, int64_t own_ms)
{
    gw_proximity *near = engine->near;
    neighbour *n = neighbour_of(near, m);
    if (!n || n->is_overdue) return INT64_MAX;
    int64_t due_ms = gw_tracker_time(&n->tracker) + least_gap(engine) + 1;
    if (due_ms <= own_ms) due_ms = gw_tracker_silent_from(&n->tracker, &near->rules);
    if (due_ms > own_ms) return due_ms;
    gw_leg leg;
    const size_t count = gw_tracker_release(&n->tracker, &near->rules, &leg);
    n->is_overdue = true;
    note(engine, (step){n, due_ms, .kind = FALLS_SILENT}, &leg, count);
    return INT64_MAX;
}

void gw_proximity_leave(gw_fence_engine *engine, const mover *m, gw_fence_reason reason,
                        int64_t time_ms)
{
    gw_proximity *near = engine->near;
    neighbour *n = neighbour_of(near, m);
    if (!n) return;
    near->of_mover[m->handle] = NULL;
    near->present--;
    note(engine,
         (step){n, time_ms > m->time_ms ? time_ms : m->time_ms, .kind = GOES,
                .reason = (uint8_t)reason},
         NULL, 0);
}

static gw_status start(gw_fence_engine *engine, const mover *m, gw_error *err)
{
    if (isnan(m->at.x)) return GW_OK;
    neighbour *n = neighbour_of(engine->near, m);
    if (n && m->placed_ms <= gw_tracker_time(&n->tracker)) return GW_OK;
    if (!n && !(n = gw_neighbour_new(engine, m))) return gw_fail_memory(err);
    n->started_ms = m->placed_ms;
    return gw_proximity_put(engine, m, err);
}

gw_status gw_proximity_resume(gw_fence_engine *engine, const mover *m, int64_t time_ms,
                              gw_error *err)
{
    const neighbour *n = neighbour_of(engine->near, m);
    if (n && n->is_erased) gw_proximity_leave(engine, m, GW_FENCE_DELETED, time_ms);
    return start(engine, m, err);
}

gw_status gw_proximity_erase(gw_fence_engine *engine, const mover *m, const gw_erasure *erasure,
                             bool goes, int64_t time_ms, gw_error *err)
{
    gw_proximity *near = engine->near;
    neighbour *n = neighbour_of(near, m);
    if (!n || (!goes &&
               (erasure->from_ms > m->placed_ms || erasure->to_ms < gw_neighbour_oldest(near, n))))
        return GW_OK;
    for (size_t i = 0; i < n->pairs.count; i++) {
        pair *p = &near->pairs[n->pairs.handles[i]];
        p->places[p->sides[1] == n] = NOWHERE;
    }
    gw_buffer_clear(&n->packed);
    gw_proximity_leave(engine, m, GW_FENCE_DELETED, time_ms);
    return start(engine, m, err);
}

static void replay(gw_fence_engine *engine, const step *now)
{
    neighbour *n = now->who;
    if (now->packed_size) {
        gw_buffer_clear(&n->packed);
        gw_buffer_add(&n->packed, engine->near->packed.data + now->packed_at, now->packed_size);
        engine->out_of_memory |= n->packed.failed;
    }
    if (now->kind == REPEATS) return;
    n->frontier_ms = now->frontier_ms;
    n->clock_ms = now->time_ms;
    n->is_silent = now->kind == FALLS_SILENT;
    gw_pairs_replay(engine, now);
}

gw_status gw_proximity_flush(gw_fence_engine *engine, gw_error *err)
{
    gw_proximity *near = engine->near;
    if (engine->out_of_memory) return gw_fail_memory(err);
    if (near->step_count == 0) return GW_OK;
    gw_status status = gw_meetings_find(near->meetings, gw_pairs_collect, engine, err);
    for (const step *now = near->steps; status == GW_OK && now < near->steps + near->step_count;
         now++) {
        replay(engine, now);
        if (engine->event_count || engine->out_of_memory) status = gw_events_send(engine, err);
        if (now->kind != GOES) continue;
        const uint32_t handle = now->who->handle;
        free_neighbour(now->who);
        near->all[handle] = NULL;
        near->spare.handles[near->spare.count++] = handle;
        gw_meetings_begin(near->meetings, handle, 0);
    }
    near->step_count = near->contact_count = 0;
    gw_buffer_clear(&near->packed);
    return status;
}
