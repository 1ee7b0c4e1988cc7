#include "base/hash.h"
#include "base/pages.h"
#include "fence/copy.h"
#include "fence/proximity.h"
#include "geo/geometry.h"

#include <math.h>
#include <stdlib.h>

/* How long an expired feature's last time is remembered. */
static const int64_t REMEMBERED_MS = 24 * 3600 * 1000;

static uint64_t hash_of_name(const gw_schema *schema, uint64_t seed)
{
    return schema ? gw_hash(schema->name, strlen(schema->name), seed) : seed;
}

gw_status gw_fence_engine_new(const gw_fence_engine_options *options, gw_fence_engine **engine,
                              gw_error *err)
{
    gw_fence_engine *made = calloc(1, sizeof *made);
    *engine = NULL;
    if (!made) return gw_fail_memory(err);
    const gw_schema *features = options->features, *fences = options->fences;
    gw_status status = gw_fence_index_init(&made->index, fences ? fences : features, &features->crs,
                                           options->reporter, err);
    made->index.rules = options->rules;
    made->options = *options;
    made->salt = hash_of_name(fences, hash_of_name(features, 0));
    if (status == GW_OK && (!(made->arena = gw_arena_new()) || !gw_id_map_reserve(&made->ids, 0)))
        status = gw_fail_memory(err);
    if (status == GW_OK && options->carried_count &&
        !(made->carried = calloc(options->carried_count, sizeof *made->carried)))
        status = gw_fail_memory(err);
    if (status == GW_OK && !fences && options->rules.radius_m > 0)
        status = gw_proximity_open(made, err);
    made->times_silences = made->near || options->tells_silences;
    if (status == GW_OK) status = gw_fence_engine_set_schema(made, features, err);
    if (status == GW_OK)
        *engine = made;
    else
        gw_fence_engine_free(made);
    return status;
}

void gw_fence_engine_free(gw_fence_engine *engine)
{
    if (!engine) return;
    gw_fence_index_free(&engine->index);
    for (size_t i = 0; i < engine->mover_count; i++)
        gw_mover_free(engine, engine->movers[i]);
    gw_area_free(&engine->pool, engine->outline);
    gw_pool_free(&engine->pool);
    free((void *)engine->movers);
    free(engine->spare_movers.handles);
    gw_id_map_free(&engine->ids);
    gw_deadlines_free(&engine->deadlines);
    gw_rtree_free(engine->tree);
    free(engine->moved.handles);
    free(engine->nearby.handles);
    free(engine->visits);
    free(engine->events);
    free(engine->carried);
    free(engine->cadences);
    gw_proximity_free(engine->near);
    gw_doubts_free(engine->doubts);
    GW_FREE_PAGES(engine->held, engine->held_capacity);
    gw_arena_free(engine->held_ids);
    free(engine->crossings);
    gw_arena_free(engine->arena);
    free(engine);
}

gw_fence_engine_counts gw_fence_engine_count(const gw_fence_engine *engine)
{
    return (gw_fence_engine_counts){engine->late, engine->index.ids.count, engine->left_out,
                                    engine->index.filters > 0 || engine->segment_attribute >= 0};
}

static bool is_out_of_step(const gw_fence_engine *engine)
{
    return engine->options.out_of_step || engine->takes_tracks;
}

static gw_status arrive(gw_fence_engine *engine, const gw_fence_origin *origin, gw_error *err)
{
    return is_out_of_step(engine) ? GW_OK
                                  : gw_fence_engine_advance(engine, origin->arrival_ms, err);
}

static uint64_t cause_of(const gw_fence_origin *origin)
{
    return ((uint64_t)origin->offset * GW_MAX_PARTITIONS + (uint64_t)origin->partition) *
           0x9e3779b97f4a7c15;
}

/* What did not come from a fix of its own is never dated before the mover's last one. */
static occasion occasion_for(const mover *m, gw_fence_reason reason, int64_t time_ms,
                             uint64_t cause)
{
    if (time_ms < m->time_ms) time_ms = m->time_ms;
    return (occasion){time_ms, time_ms, cause ^ m->cause >> 1, m->position, reason};
}

/* When an edit of a fence happens to the mover: by its own clock, which may be years behind. */
static int64_t time_of_edit(const mover *m, int64_t time_ms, int64_t arrival_ms)
{
    return time_ms + m->lag_ms < arrival_ms      ? time_ms
           : arrival_ms > m->time_ms + m->lag_ms ? arrival_ms - m->lag_ms
                                                 : m->time_ms;
}

/* The first time at which it has expired, or is to be forgotten. */
static int64_t end_of(const gw_fence_engine *engine, const mover *m)
{
    if (m->has_expired) return m->time_ms + engine->expiry_ms + REMEMBERED_MS;
    return engine->expiry_ms ? m->time_ms + engine->expiry_ms + 1 : INT64_MAX;
}

/* Announces what is due by `own_ms`, and queues the mover for what will be. */
static gw_status settle(gw_fence_engine *engine, mover *m, int64_t own_ms, gw_error *err)
{
    const int64_t end_ms = end_of(engine, m);
    if (own_ms >= end_ms) own_ms = end_ms - 1;
    int64_t due_ms = m->visits ? gw_visits_ripen(engine, m, own_ms) : INT64_MAX;
    if (engine->times_silences) {
        const int64_t silent_ms = engine->near ? gw_proximity_ripen(engine, m, own_ms)
                                               : gw_silence_ripen(engine, m, own_ms);
        if (silent_ms < due_ms) due_ms = silent_ms;
    }
    if (end_ms < due_ms) due_ms = end_ms;
    m->has_timer = due_ms != INT64_MAX;
    if (m->has_timer && !gw_deadlines_add(&engine->deadlines, m->handle, due_ms + m->lag_ms))
        engine->out_of_memory = true;
    return engine->event_count || engine->out_of_memory ? gw_events_send(engine, err) : GW_OK;
}

/* Judges the mover against the fences that it visits, and those on its way. */
static gw_status judge(gw_fence_engine *engine, mover *m, const journey *way, const occasion *now,
                       gw_error *err)
{
    gw_fence_index *index = &engine->index;
    gw_box bounds;
    index->found.count = 0;
    if (!gw_mover_outline(engine, m, &bounds)) m->at = NOWHERE;
    const gw_status status =
        isnan(m->at.x) ? GW_OK : gw_mover_find_fences(engine, m, &bounds, way, err);
    if (status != GW_OK) return status;

    const uint64_t stamp = ++engine->stamp;
    for (uint32_t i = m->visits, next; i; i = next) {
        visit *v = &engine->visits[i];
        next = v->next;
        if (v->phase != CROSSING) index->all[v->fence].stamp = stamp;
        gw_visit_judge(engine, m, v->fence, v, now);
    }
    for (size_t i = 0; i < index->found.count; i++) {
        const uint32_t handle = index->found.handles[i];
        gw_fence *fence = &index->all[handle];
        if (fence->stamp == stamp) continue;
        fence->stamp = stamp;
        if (!gw_visit_judge(engine, m, handle, NULL, now))
            gw_journey_judge(engine, way, m, handle, now);
    }
    return settle(engine, m, now->own_ms, err);
}

static gw_status remove_fence(gw_fence_engine *engine, uint32_t handle, int64_t time_ms,
                              uint64_t cause, gw_error *err)
{
    if (handle == GW_NO_NUMBER) return GW_OK;
    gw_status status = GW_OK;
    for (uint32_t first; status == GW_OK && (first = engine->index.all[handle].visits);) {
        visit *v = &engine->visits[first];
        const mover *m = engine->movers[v->mover];
        const occasion now =
            occasion_for(m, GW_FENCE_REMOVED, time_of_edit(m, time_ms, time_ms), cause);
        gw_visit_end(engine, v, &now);
        status = gw_events_send(engine, err);
    }
    if (status == GW_OK) gw_fence_index_remove(&engine->index, handle);
    return status;
}

/* Lists in `nearby` the movers that visit the fence or may be in it. One can come twice. */
static void find_concerned(gw_fence_engine *engine, const gw_fence *fence)
{
    gw_handles *nearby = &engine->nearby;
    nearby->count = 0;
    for (uint32_t i = fence->visits; i; i = engine->visits[i].next_at_fence)
        if (GW_RESERVE(nearby->handles, nearby->capacity, nearby->count + 1))
            nearby->handles[nearby->count++] = engine->visits[i].mover;
        else
            engine->out_of_memory = true;
    gw_box boxes[2];
    for (size_t i = gw_fence_boxes(&engine->index, fence, boxes); i-- > 0;)
        gw_movers_search(engine, &boxes[i]);
}

static gw_status define_fence(gw_fence_engine *engine, const char *id, const gw_feature *feature,
                              const gw_fence_origin *origin, gw_error *err)
{
    const uint32_t handle = gw_fence_index_add(&engine->index, id);
    if (handle == GW_NO_NUMBER) return gw_fail_memory(err);
    gw_status status = gw_fence_index_define(&engine->index, handle, feature, err);
    gw_fence *fence = &engine->index.all[handle];
    fence->stamp = 0;
    gw_note_size(&engine->usual_fence, &fence->reach);
    if (engine->options.immediate)
        fence->rules = (gw_fence_rules){.radius_m = fence->rules.radius_m};
    if (status != GW_OK || engine->is_paused || engine->ids.count == 0) return status;

    find_concerned(engine, fence);
    for (size_t i = 0; status == GW_OK && i < engine->nearby.count; i++) {
        mover *m = engine->movers[engine->nearby.handles[i]];
        if (m->has_expired) continue;
        occasion now =
            occasion_for(m, GW_FENCE_EDITED, time_of_edit(m, feature->time_ms, origin->arrival_ms),
                         cause_of(origin));
        if (feature->schema->time_index < 0) now.own_ms = origin->arrival_ms - m->lag_ms;
        if (now.own_ms < m->time_ms) now.own_ms = m->time_ms;
        status = settle(engine, m, now.own_ms, err);
        gw_mover_outline(engine, m, &(gw_box){0});
        gw_visit_judge(engine, m, handle, gw_visit_find(engine, m, handle), &now);
        if (status == GW_OK) status = settle(engine, m, now.own_ms, err);
    }
    return status == GW_OK ? gw_events_send(engine, err) : status;
}

gw_status gw_fence_engine_edit(gw_fence_engine *engine, const char *id, const gw_feature *fence,
                               const gw_fence_origin *origin, gw_error *err)
{
    const gw_status status = arrive(engine, origin, err);
    if (status != GW_OK) return status;
    return fence ? define_fence(engine, id, fence, origin, err)
                 : remove_fence(engine, gw_fence_index_find(&engine->index, id), origin->arrival_ms,
                                cause_of(origin), err);
}

static gw_status retire(gw_fence_engine *engine, mover *m, gw_fence_reason reason, int64_t time_ms,
                        uint64_t cause, gw_error *err)
{
    m->has_expired = true;
    m->is_placed = m->has_cadence = false;
    m->brief_legs = 0;
    m->at = NOWHERE;
    gw_mover_note_move(engine, m);
    const occasion now = occasion_for(m, reason, time_ms, cause);
    while (m->visits)
        gw_visit_end(engine, &engine->visits[m->visits], &now);
    if (m->is_doubted) gw_doubts_note_removal(engine, m, now.time_ms);
    if (engine->near) gw_proximity_leave(engine, m, reason, time_ms);
    return gw_events_send(engine, err);
}

/* Moves its own clock on. */
static gw_status pass_time(gw_fence_engine *engine, mover *m, int64_t own_ms, gw_error *err)
{
    gw_status status = settle(engine, m, own_ms, err);
    if (status != GW_OK || m->has_expired || own_ms < end_of(engine, m)) return status;
    return retire(engine, m, GW_FENCE_EXPIRED, m->time_ms + engine->expiry_ms, 0, err);
}

/* Does for one mover, which may be NULL, what `arrive` has left undone. */
static gw_status catch_up(gw_fence_engine *engine, mover *m, const gw_fence_origin *origin,
                          gw_error *err)
{
    return is_out_of_step(engine) && m && !engine->is_paused
               ? pass_time(engine, m, origin->arrival_ms - m->lag_ms, err)
               : GW_OK;
}

gw_status gw_fence_engine_advance(gw_fence_engine *engine, int64_t arrival_ms, gw_error *err)
{
    gw_status status = GW_OK;
    while (status == GW_OK && !engine->is_paused &&
           gw_deadlines_due(&engine->deadlines, arrival_ms + 1)) {
        /* One deadline at a time, so that events come in order. */
        const int64_t due_ms = engine->deadlines.heap[0].time_ms;
        uint32_t handle;
        mover *m = gw_deadlines_take(&engine->deadlines, due_ms + 1, &handle)
                       ? engine->movers[handle]
                       : NULL;
        if (m && m->has_expired && due_ms - m->lag_ms >= end_of(engine, m))
            gw_mover_forget(engine, m);
        else if (m)
            status = pass_time(engine, m, due_ms - m->lag_ms, err);
    }
    return status;
}

gw_status gw_fence_engine_flush(gw_fence_engine *engine, gw_error *err)
{
    return engine->near ? gw_proximity_flush(engine, err) : GW_OK;
}

static gw_status reset_clocks(gw_fence_engine *engine, bool has_ended, gw_error *err)
{
    gw_deadlines_free(&engine->deadlines);
    for (uint32_t i = 0; i < engine->mover_count; i++) {
        mover *m = engine->movers[i];
        if (!m) continue;
        if (m->log_time_ms > m->time_ms) m->lag_ms = m->log_time_ms - m->time_ms;
        if (has_ended) m->lag_ms = 0;
        m->log_time_ms = 0;
        if ((m->has_timer || m->has_expired || engine->expiry_ms) &&
            !gw_deadlines_add(&engine->deadlines, i, m->time_ms + m->lag_ms))
            return gw_fail_memory(err);
    }
    return GW_OK;
}

gw_status gw_fence_engine_leave_backlog(gw_fence_engine *engine, gw_error *err)
{
    return reset_clocks(engine, false, err);
}

gw_status gw_fence_engine_finish(gw_fence_engine *engine, int64_t time_ms, gw_error *err)
{
    const gw_status status = reset_clocks(engine, true, err);
    return status == GW_OK ? gw_fence_engine_advance(engine, time_ms, err) : status;
}

gw_status gw_fence_engine_set_schema(gw_fence_engine *engine, const gw_schema *features,
                                     gw_error *err)
{
    const int64_t expiry_ms = engine->options.immediate ? 0 : features->expiry_ms;
    const bool expiry_changes = expiry_ms != engine->expiry_ms;
    engine->schema = features;
    engine->segment_attribute = gw_segment_attribute(features);
    gw_fence_index_test(&engine->index, features);
    engine->expiry_ms = expiry_ms;
    for (uint32_t i = 0; expiry_changes && i < engine->mover_count; i++) {
        const mover *m = engine->movers[i];
        if (m && !gw_deadlines_add(&engine->deadlines, i, m->time_ms + m->lag_ms))
            return gw_fail_memory(err);
    }
    return GW_OK;
}

/* Fires the timers that come before a fix of the mover, which may be NULL. */
static gw_status await_fix(gw_fence_engine *engine, mover *m, int64_t time_ms,
                           const gw_fence_origin *origin, bool *is_late, gw_error *err)
{
    const bool has_timer = m && (m->has_timer || engine->expiry_ms) && !engine->is_paused;
    const gw_status status = has_timer ? catch_up(engine, m, origin, err) : GW_OK;
    *is_late = m && time_ms < m->time_ms + m->has_expired && !engine->options.immediate;
    engine->late += *is_late;
    return status == GW_OK && has_timer && !*is_late ? pass_time(engine, m, time_ms, err) : status;
}

/* `before` is NULL for a fix without a position, which only shows that the feature is still there.
 */
static gw_status apply_fix(gw_fence_engine *engine, mover *m, const departure *before,
                           int64_t time_ms, const gw_fence_origin *origin, gw_error *err)
{
    const bool ends_silence = before && m->is_placed && add_leg(engine, m, time_ms - m->placed_ms);
    if (m->is_silent && time_ms != m->time_ms) m->is_silent = false;
    m->time_ms = time_ms;
    m->lag_ms = origin->arrival_ms > time_ms ? origin->arrival_ms - time_ms : 0;
    m->cause = cause_of(origin);
    m->offset = origin->offset;
    m->log_time_ms = origin->log_time_ms;
    m->partition = (uint16_t)origin->partition;
    m->renamed_from = origin->renamed_from;
    engine->has_renamed |= m->renamed_from != 0;
    m->has_expired = m->is_erased = false;
    m->is_new = engine->is_paused;
    if (before) {
        m->placed_ms = time_ms;
        m->is_placed = true;
        gw_mover_note_move(engine, m);
    }
    if (engine->is_paused) return GW_OK;
    if (!before || !engine->options.fences) {
        const gw_status status = before && engine->near ? gw_proximity_put(engine, m, err) : GW_OK;
        return status == GW_OK ? settle(engine, m, time_ms, err) : status;
    }

    journey way;
    way.is_silence = ends_silence || starts_segment(engine, m);
    gw_journey_plot(engine, before, m, &way);
    const occasion now = {time_ms, time_ms, m->cause, m->position, GW_FENCE_MOVED};
    return judge(engine, m, &way, &now, err);
}

static gw_status take_fix(gw_fence_engine *engine, mover *m, const departure *before,
                          int64_t time_ms, const gw_fence_origin *origin, gw_error *err)
{
    gw_status status = apply_fix(engine, m, before, time_ms, origin, err);
    if (status != GW_OK || !engine->doubts) return status;
    status = gw_doubts_note_fix(engine, m, before, err);
    /* That may have put a dwell off. */
    return status == GW_OK && m->is_doubted && !engine->is_paused ? settle(engine, m, time_ms, err)
                                                                  : status;
}

static departure departure_of(const mover *m)
{
    return (departure){m->position, m->at, m->placed_ms, m->is_point};
}

gw_status gw_fence_engine_put(gw_fence_engine *engine, const gw_feature *feature,
                              const gw_fence_origin *origin, gw_error *err)
{
    gw_status status = arrive(engine, origin, err);
    if (status == GW_OK && feature->schema->revision > engine->schema->revision)
        status = gw_fence_engine_set_schema(engine, feature->schema, err);
    const gw_text id = gw_text_of(feature->id);
    mover *m = gw_mover_find_next(engine, id);
    bool is_late = false;
    if (status == GW_OK) status = await_fix(engine, m, feature->time_ms, origin, &is_late, err);
    if (status != GW_OK || is_late) return status;

    const gw_bytes packed = gw_feature_packed(feature);
    if (!m) {
        if (!(m = gw_mover_store(engine, NULL, id, packed))) return gw_fail_memory(err);
        m->packed_size = 0;
    }
    const departure before = departure_of(m);
    const gw_value geometry = gw_feature_geometry(feature);
    const bool has_position =
        geometry.kind == GW_GEOMETRY && gw_mover_locate(engine, m, &geometry.geometry);
    if (has_position && !(m = gw_mover_store(engine, m, id, packed))) return gw_fail_memory(err);
    return take_fix(engine, m, has_position ? &before : NULL, feature->time_ms, origin, err);
}

static gw_status put_point(gw_fence_engine *engine, mover *m, const gw_cursor_fix *fix,
                           const gw_fence_origin *origin, gw_error *err)
{
    const departure before = departure_of(m);
    const bool has_position =
        !isnan(fix->point.x) && gw_mover_locate(engine, m, &(gw_geometry){.point = fix->point});
    return take_fix(engine, m, has_position ? &before : NULL, fix->time_ms, origin, err);
}

gw_status gw_fence_engine_put_track(gw_fence_engine *engine, gw_text id, const gw_cursor_fix *fixes,
                                    size_t count, bool is_last, gw_error *err)
{
    engine->takes_tracks = true;
    mover *m = gw_mover_find(engine, id);
    gw_status status = GW_OK;
    for (const gw_cursor_fix *fix = fixes; status == GW_OK && fix < fixes + count; fix++) {
        const gw_fence_origin origin = {fix->time_ms, fix->offset, fix->partition,
                                        .log_time_ms = fix->log_time_ms};
        if (fix->is_delete) {
            if (m) status = gw_fence_engine_remove(engine, m->id, GW_FENCE_DELETED, &origin, err);
            m = gw_mover_find(engine, id);
            continue;
        }
        bool is_late;
        status = await_fix(engine, m, fix->time_ms, &origin, &is_late, err);
        if (status != GW_OK || is_late) continue;
        if (!m && !(m = gw_mover_store(engine, NULL, id, (gw_bytes){0})))
            return gw_fail_memory(err);
        status = put_point(engine, m, fix, &origin, err);
    }
    if (is_last && m && !m->has_timer && !m->is_doubted) gw_mover_forget(engine, m);
    return status;
}

gw_status gw_fence_engine_end_tracks(gw_fence_engine *engine, int64_t until_ms, gw_error *err)
{
    if (!engine->takes_tracks) return GW_OK;
    const gw_status status = gw_fence_engine_advance(engine, until_ms, err);
    engine->takes_tracks = false;
    return status == GW_OK ? gw_events_release(engine, err) : status;
}

gw_status gw_fence_engine_hide(gw_fence_engine *engine, const char *id, int64_t time_ms,
                               const gw_fence_origin *origin, gw_error *err)
{
    gw_status status = arrive(engine, origin, err);
    mover *m = gw_mover_find(engine, gw_text_of(id));
    if (status == GW_OK) status = catch_up(engine, m, origin, err);
    if (status != GW_OK || !m || time_ms < m->time_ms) return status;
    status = pass_time(engine, m, time_ms, err);
    if (status == GW_OK)
        status = retire(engine, m, GW_FENCE_FILTERED, time_ms, cause_of(origin), err);
    /* Unlike after an expiry, a fix of the same time is not late. */
    m->time_ms = time_ms - 1;
    return status == GW_OK ? settle(engine, m, time_ms, err) : status;
}

static bool is_cleared_by(const mover *m, const gw_fence_origin *origin)
{
    if (origin->partition == GW_FENCE_EARLIER_ARRIVALS)
        return (m->log_time_ms ? m->log_time_ms : m->time_ms + m->lag_ms) < origin->arrival_ms;
    return origin->partition == GW_FENCE_EVERY_PARTITION || m->partition == origin->partition;
}

static gw_status remove_mover(gw_fence_engine *engine, mover *m, gw_fence_reason reason,
                              const gw_fence_origin *origin, gw_error *err)
{
    if (m->log_time_ms && m->partition == origin->partition && m->offset > origin->offset)
        return GW_OK;
    gw_status status = catch_up(engine, m, origin, err);
    if (status == GW_OK)
        status = retire(engine, m, reason, origin->arrival_ms, cause_of(origin), err);
    gw_mover_forget(engine, m);
    return status;
}

gw_status gw_fence_engine_remove(gw_fence_engine *engine, const char *id, gw_fence_reason reason,
                                 const gw_fence_origin *origin, gw_error *err)
{
    gw_status status = arrive(engine, origin, err);
    mover *m = id ? gw_mover_find(engine, gw_text_of(id)) : NULL;
    if (status == GW_OK && m) return remove_mover(engine, m, reason, origin, err);
    for (size_t i = 0; status == GW_OK && !id && i < engine->mover_count; i++)
        if ((m = engine->movers[i]) && is_cleared_by(m, origin))
            status = remove_mover(engine, m, reason, origin, err);
    return status;
}

static gw_status erase_mover(gw_fence_engine *engine, mover *m, const gw_erasure *erasure,
                             const gw_fence_origin *origin, gw_error *err)
{
    const bool goes =
        gw_erasure_spans(erasure, m->placed_ms) || gw_erasure_spans(erasure, m->time_ms);
    if (goes) m->position = m->at = NOWHERE;
    if (goes) m->packed_size = 0;
    for (uint32_t i = m->visits; i; i = engine->visits[i].next) {
        occasion *change = &engine->visits[i].change;
        if (goes || gw_erasure_spans(erasure, change->time_ms)) change->position = NOWHERE;
    }
    const gw_status status =
        engine->near ? gw_proximity_erase(engine, m, erasure, goes, origin->arrival_ms, err)
                     : GW_OK;
    if (status == GW_OK && goes) return remove_mover(engine, m, GW_FENCE_DELETED, origin, err);
    return status == GW_OK && engine->near ? settle(engine, m, m->time_ms, err) : status;
}

gw_status gw_fence_engine_erase(gw_fence_engine *engine, const gw_erasure *erasure,
                                const gw_fence_origin *origin, gw_error *err)
{
    gw_status status = arrive(engine, origin, err);
    /* A feature that has gone may still have events to come. */
    if (status == GW_OK) status = gw_fence_engine_flush(engine, err);
    mover *m = gw_mover_find(engine, erasure->id);
    if (status == GW_OK && m && !m->renamed_from)
        status = erase_mover(engine, m, erasure, origin, err);
    const uint64_t id_hash = gw_id_hash(erasure->id);
    for (size_t i = 0; status == GW_OK && engine->has_renamed && i < engine->mover_count; i++)
        if ((m = engine->movers[i]) && m->renamed_from == id_hash)
            status = erase_mover(engine, m, erasure, origin, err);
    return status;
}

void gw_fence_engine_pause(gw_fence_engine *engine)
{
    engine->is_paused = true;
}

static gw_status remove_undefined(gw_fence_engine *engine, int64_t arrival_ms, gw_error *err)
{
    gw_status status = GW_OK;
    for (uint32_t i = 0; status == GW_OK && i < engine->index.count; i++)
        if (engine->index.all[i].id && engine->index.all[i].stamp == ONLY_REMEMBERED)
            status = remove_fence(engine, i, arrival_ms, 0, err);
    return status;
}

gw_status gw_fence_engine_resume(gw_fence_engine *engine, int64_t arrival_ms, gw_error *err)
{
    gw_status status = remove_undefined(engine, arrival_ms, err);
    engine->is_paused = false;
    engine->is_resuming = true;
    for (size_t i = 0; status == GW_OK && i < engine->mover_count; i++) {
        mover *m = engine->movers[i];
        if (!m) continue;
        if (m->is_erased) {
            status = retire(engine, m, GW_FENCE_DELETED, arrival_ms, 0, err);
            gw_mover_forget(engine, m);
            continue;
        }
        occasion now = m->is_new ? occasion_for(m, GW_FENCE_STARTED, m->time_ms, 0)
                                 : occasion_for(m, GW_FENCE_EDITED,
                                                time_of_edit(m, arrival_ms, arrival_ms), 0);
        now.own_ms = m->time_ms;
        m->is_new = false;
        if (engine->near) status = gw_proximity_resume(engine, m, arrival_ms, err);
        if (status == GW_OK) status = judge(engine, m, &(journey){0}, &now, err);
    }
    engine->is_resuming = false;
    return status;
}
