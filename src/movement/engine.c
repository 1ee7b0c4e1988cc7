#include "base/task.h"
#include "movement/parts.h"

#include <stdlib.h>

enum { LEGS_AT_ONCE = 128, USUAL_STOP_M = 100, USUAL_STOP_MS = 5 * 60 * 1000 };

const analysis *const gw_analyses[] = {&gw_analysis_of_trips,      &gw_analysis_of_stops,
                                       &gw_analysis_of_distances,  &gw_analysis_of_visits,
                                       &gw_analysis_of_encounters, &gw_analysis_of_lines,
                                       &gw_analysis_of_positions};

static gw_status prepare(gw_movement *engine, gw_error *err)
{
    gw_movement_options *options = &engine->options;
    if (options->features->geometry_index < 0)
        return gw_fail(err, GW_ERR_INVALID, "%s has no geometry, so nothing in it moves",
                       options->features->name);
    if (options->stop_m == 0) options->stop_m = USUAL_STOP_M;
    if (options->stop_ms == 0) options->stop_ms = USUAL_STOP_MS;
    engine->marks_stops = engine->analysis->needs_stops || options->only_moving;
    engine->rules = (gw_leg_rules){&engine->odometer, options->max_gap_ms, options->keeps_spikes};
    engine->horizon_ms = INT64_MAX;
    engine->forgotten_ms = INT64_MIN;
    gw_status status = gw_odometer_init(&engine->odometer, engine->crs, err);
    if (status == GW_OK && (options->every_ms || options->time_zone))
        status = gw_buckets_open(&engine->lanes->buckets, later_of(options->every_ms, 1),
                                 options->time_zone, err);
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        engine->lanes[i] = (lane){engine, .buckets = engine->lanes->buckets};
    if (status == GW_OK && options->zones) status = gw_zones_number(engine, err);
    if (status == GW_OK && options->kind == GW_ENCOUNTERS &&
        !(engine->meetings = gw_meetings_new(&engine->odometer, options->within_m)))
        status = gw_fail_memory(err);
    return status;
}

gw_status gw_movement_new(const gw_movement_options *options, gw_movement **engine, gw_error *err)
{
    gw_movement *made = *engine = aligned_alloc(_Alignof(gw_movement), sizeof *made);
    if (!made) return gw_fail_memory(err);
    memset(made, 0, sizeof *made);
    made->options = *options;
    made->analysis = gw_analyses[options->kind];
    made->crs = &options->features->crs;
    const gw_status status = prepare(made, err);
    if (status == GW_OK) return GW_OK;
    gw_movement_free(made);
    *engine = NULL;
    return status;
}

void gw_movement_free(gw_movement *engine)
{
    if (!engine) return;
    for (lane *work = engine->lanes; work < engine->lanes + GW_MOST_THREADS; work++) {
        gw_rows_clear(work);
        gw_buffer_free(&work->rows);
        gw_buffer_free(&work->cuts);
        gw_buffer_free(&work->spans);
        free(work->found.handles);
    }
    gw_buckets_close(&engine->lanes->buckets);
    for (size_t i = 0; i < engine->mover_count; i++)
        gw_mover_delete(engine, engine->movers[i]);
    free((void *)engine->movers);
    free(engine->names);
    free(engine->spare.handles);
    gw_id_map_free(&engine->ids);
    gw_text_set_free(&engine->zone_ids);
    gw_text_set_free(&engine->verdicts);
    gw_buffer_free(&engine->zone_filters);
    free(engine->zone_numbers.handles);
    free(engine->zone_handles.handles);
    gw_encounters_free(engine);
    free(engine);
}

static size_t size_of(const gw_movement *engine, gw_text id)
{
    return sizeof(mover) + engine->analysis->state_size + id.size + 1;
}

mover *gw_mover_new(const gw_movement *engine, gw_mover_name name)
{
    mover *m = calloc(1, size_of(engine, name.id));
    if (!m) return NULL;
    gw_task_count((int64_t)size_of(engine, name.id));
    m->sure_ms = INT64_MAX;
    m->frontier_ms = INT64_MIN;
    m->name = name;
    m->name.id.data = memcpy(m->own + engine->analysis->state_size, name.id.data, name.id.size);
    return m;
}

void gw_mover_delete(const gw_movement *engine, mover *m)
{
    if (!m) return;
    if (engine->analysis->free) engine->analysis->free(m);
    gw_buffer_free(&m->anchor.undecided);
    gw_buffer_free(&m->doubt.anchors);
    gw_buffer_free(&m->told);
    gw_task_count(-(int64_t)size_of(engine, m->name.id));
    free(m);
}

static short_name shorten(gw_mover_name name)
{
    short_name made = {.size = (uint32_t)name.id.size, .is_of_other_type = name.is_of_other_type};
    if (name.id.size >= sizeof made.first) {
        memcpy(&made.first, name.id.data, sizeof made.first);
        memcpy(&made.last, name.id.data + name.id.size - sizeof made.last, sizeof made.last);
    }
    for (size_t i = 0; name.id.size < sizeof made.first && i < name.id.size; i++)
        made.first = made.first << 8 | (uint8_t)name.id.data[i];
    return made;
}

static inline uint32_t find(const gw_movement *engine, gw_mover_name name, uint32_t hash)
{
    const short_name wanted = shorten(name);
    uint32_t number;
    GW_ID_MAP_FIND(
        &engine->ids, hash, number,
        memcmp(&engine->names[number], &wanted, sizeof wanted) == 0 &&
            (name.id.size <= 2 * sizeof wanted.first ||
             memcmp(engine->movers[number]->name.id.data, name.id.data, name.id.size) == 0));
    return number;
}

uint32_t gw_movement_find(const gw_movement *engine, gw_mover_name name)
{
    return find(engine, name, gw_key_hash(name.id));
}

void gw_movement_find_all(const gw_movement *engine, const gw_mover_name *names, size_t count,
                          uint32_t *numbers)
{
    const bool has_any = engine->ids.count > 0;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = gw_key_hash(names[i].id);
        if (has_any) gw_id_map_prefetch(&engine->ids, numbers[i]);
    }
    for (size_t i = 0; has_any && i < count; i++) {
        const uint32_t guess = gw_id_map_guess(&engine->ids, numbers[i]);
        if (guess != GW_NO_NUMBER) __builtin_prefetch(&engine->names[guess]);
    }
    for (size_t i = 0; i < count; i++)
        numbers[i] = find(engine, names[i], numbers[i]);
}

void gw_movement_expect(const gw_movement *engine, uint32_t number)
{
    const char *bytes = (const char *)engine->movers[number];
    for (size_t at = 0; at < sizeof(mover) + engine->analysis->state_size; at += 64)
        __builtin_prefetch(bytes + at, 1);
}

uint32_t gw_movement_add(gw_movement *engine, gw_mover_name name, int roles)
{
    gw_handles *spare = &engine->spare;
    const size_t most = engine->mover_count + 1;
    const uint32_t number =
        spare->count ? spare->handles[spare->count - 1] : (uint32_t)engine->mover_count;
    mover *m = gw_id_map_reserve(&engine->ids, 1) &&
                       GW_RESERVE(engine->movers, engine->mover_capacity, most) &&
                       GW_RESERVE(engine->names, engine->name_capacity, most) &&
                       GW_RESERVE(spare->handles, spare->capacity, most) &&
                       (!engine->meetings || gw_meetings_begin(engine->meetings, number, roles))
                   ? gw_mover_new(engine, name)
                   : NULL;
    if (!m) return GW_NO_NUMBER;
    if (spare->count)
        spare->count--;
    else
        engine->mover_count++;
    m->number = number;
    m->roles = (uint8_t)roles;
    engine->movers[number] = m;
    engine->names[number] = shorten(name);
    gw_id_map_add(&engine->ids, gw_key_hash(name.id), number);
    return number;
}

void gw_movement_remove(gw_movement *engine, uint32_t number)
{
    mover *m = engine->movers[number];
    if (engine->meetings) gw_encounters_drop(engine, m);
    gw_id_map_remove(&engine->ids, gw_key_hash(m->name.id), number);
    engine->spare.handles[engine->spare.count++] = number;
    engine->movers[number] = NULL;
    gw_mover_delete(engine, m);
}

uint32_t gw_movement_count(const gw_movement *engine)
{
    return (uint32_t)engine->mover_count;
}

gw_mover_name gw_movement_name(const gw_movement *engine, uint32_t number)
{
    return engine->movers[number] ? engine->movers[number]->name : (gw_mover_name){0};
}

int gw_movement_roles(const gw_movement *engine, uint32_t number)
{
    return engine->movers[number]->roles;
}

int64_t gw_movement_time(const gw_movement *engine, uint32_t number)
{
    return gw_tracker_time(&engine->movers[number]->tracker);
}

int64_t gw_movement_silent_from(const gw_movement *engine, uint32_t number)
{
    return gw_tracker_silent_from(&engine->movers[number]->tracker, &engine->rules);
}

void gw_analyse(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    if (count == 0) return;
    work->engine->analysis->take(work, m, legs, count);
    m->frontier_ms = legs[count - 1].to.time_ms;
}

static void take_legs(lane *work, mover *m, gw_leg *legs, size_t count)
{
    const gw_movement_options *options = &work->engine->options;
    for (const gw_leg *leg = legs; leg < legs + count; leg++) {
        if (!(leg->spikes || leg->is_silence) || is_first(leg) ||
            leg->to.time_ms <= options->from_ms || leg->from.time_ms >= options->to_ms)
            continue;
        work->left_out.spikes += leg->spikes;
        work->left_out.silences += leg->is_silence;
    }
    if (options->is_probing) gw_doubt_weigh(work, m, legs, count);
    if (work->engine->marks_stops)
        gw_anchor_mark(work, m, legs, count);
    else
        gw_analyse(work, m, legs, count);
}

static void hear(lane *work, mover *m, const gw_fix *fix)
{
    work->left_out.late +=
        m->was_hurried && fix->time_ms < gw_movement_silent_from(work->engine, m->number);
    m->was_hurried = m->is_silent = false;
}

void gw_movement_start_segment(gw_movement *engine, size_t lane_index, uint32_t number,
                               const gw_fix *fix)
{
    mover *m = engine->movers[number];
    hear(&engine->lanes[lane_index], m, fix);
    gw_leg legs[2];
    take_legs(&engine->lanes[lane_index], m, legs,
              gw_tracker_start_segment(&m->tracker, &engine->rules, fix, legs));
}

void gw_movement_put(gw_movement *engine, size_t lane_index, uint32_t number, const gw_fix *fixes,
                     size_t count)
{
    mover *m = engine->movers[number];
    if (count > 0) hear(&engine->lanes[lane_index], m, fixes);
    gw_leg legs[LEGS_AT_ONCE + 1];
    for (size_t done = 0; done < count; done += LEGS_AT_ONCE) {
        const size_t some = count - done < LEGS_AT_ONCE ? count - done : LEGS_AT_ONCE;
        take_legs(&engine->lanes[lane_index], m, legs,
                  gw_tracker_put(&m->tracker, &engine->rules, fixes + done, some, legs));
    }
}

static void release_suspect(lane *work, mover *m)
{
    gw_leg leg;
    if (gw_tracker_release(&m->tracker, &work->engine->rules, &leg)) take_legs(work, m, &leg, 1);
}

bool gw_movement_pass(gw_movement *engine, uint32_t number, int64_t time_ms)
{
    mover *m = engine->movers[number];
    const int64_t least_ms = gw_least_gap(engine->rules.max_gap_ms);
    if (m->is_silent || !m->tracker.has_fix || time_ms <= gw_tracker_time(&m->tracker) + least_ms)
        return false;
    const int64_t silent_ms = gw_movement_silent_from(engine, number);
    if (time_ms < silent_ms) return false;
    m->is_silent = true;
    m->was_hurried = m->tracker.has_suspect;
    release_suspect(engine->lanes, m);
    if (engine->meetings) gw_anchor_release(engine->lanes, m, silent_ms);
    return true;
}

void gw_movement_rest(gw_movement *engine, uint32_t number, bool rests)
{
    engine->movers[number]->rests = rests;
}

void gw_mover_finish(lane *work, mover *m)
{
    release_suspect(work, m);
    gw_anchor_release(work, m, INT64_MAX);
    if (work->engine->analysis->finish) work->engine->analysis->finish(work, m);
}

gw_status gw_movement_finish(gw_movement *engine, gw_error *err)
{
    for (size_t i = 0; i < engine->mover_count; i++)
        if (engine->movers[i]) gw_mover_finish(engine->lanes, engine->movers[i]);
    const gw_status status = gw_movement_compare(engine, INT64_MIN, err);
    if (status == GW_OK) gw_encounters_finish(engine);
    return status;
}

static int64_t since(const gw_movement *engine, const mover *m)
{
    return engine->analysis->since ? engine->analysis->since(m) : INT64_MAX;
}

bool gw_movement_is_settled(const gw_movement *engine, uint32_t number)
{
    const mover *m = engine->movers[number];
    if (engine->meetings) return m->sure_ms < engine->horizon_ms && !gw_encounters_unsettle(m);
    /* A stop may begin at the anchor that has ended the doubt, but a trip may have led there. */
    if (engine->options.kind == GW_TRIPS && m->frontier_ms <= m->sure_ms) return false;
    return m->sure_ms < INT64_MAX &&
           since(engine, m) > m->sure_ms - (engine->options.kind == GW_STOPS);
}

int64_t gw_movement_horizon(const gw_movement *engine)
{
    return engine->horizon_ms;
}

int64_t gw_movement_sure_from(const gw_movement *engine, uint32_t number)
{
    return engine->movers[number]->sure_ms;
}

bool gw_movement_awaits(const gw_movement *engine, uint32_t number)
{
    const mover *m = engine->movers[number];
    if (!m->tracker.has_fix) return false;
    if (engine->meetings)
        return gw_encounters_await(m) || (!m->is_silent && m->frontier_ms <= engine->options.to_ms);
    if (engine->options.kind == GW_LINES)
        return m->tracker.has_suspect && m->tracker.suspect.time_ms <= engine->options.to_ms;
    return earlier_of(since(engine, m), m->frontier_ms) <= engine->options.to_ms;
}

int64_t gw_movement_oldest(const gw_movement *engine, uint32_t number)
{
    const mover *m = engine->movers[number];
    if (!m->tracker.has_fix) return INT64_MAX;
    const analysis *own = engine->analysis;
    int64_t oldest_ms = earlier_of(since(engine, m), m->frontier_ms);
    if (own->summed_since) oldest_ms = earlier_of(oldest_ms, own->summed_since(m));
    if (engine->meetings)
        oldest_ms = earlier_of(oldest_ms, gw_meetings_oldest(engine->meetings, number));
    return engine->marks_stops ? earlier_of(oldest_ms, m->anchor.fix.time_ms) : oldest_ms;
}

gw_left_out gw_movement_left_out(const gw_movement *engine)
{
    gw_left_out all = {0};
    for (const lane *work = engine->lanes; work < engine->lanes + GW_MOST_THREADS; work++) {
        all.spikes += work->left_out.spikes;
        all.silences += work->left_out.silences;
        all.late += work->left_out.late;
        all.sparse_stops += work->left_out.sparse_stops;
    }
    return all;
}
