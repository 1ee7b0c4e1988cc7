/* Joins the meetings of each pair into encounters. One is over once both features' legs are known
 * beyond its end. If only the presumed stop of a silent feature keeps it from counting as moving,
 * it is in doubt, and stays until that feature is heard again. */
#include "base/task.h"
#include "movement/parts.h"

#include <stdlib.h>

/* A later approach must be this much closer to count. */
static const double CLOSER_M = 0.001;

typedef struct encounter {
    uint32_t feature, other;
    int64_t start_ms, end_ms, closest_ms;
    double closest_m;
    gw_point point;
    uint8_t doubts; /* A bit for each of the two that it has met in a presumed stop. */
    bool has_moved;
    bool is_over;   /* And in doubt. It is no longer found by its pair. */
    bool is_told;   /* As it now is. */
    bool was_given; /* As an open row, which is withdrawn if it comes to nothing. */
} encounter;

/* What a feature's encounters come to. gw_movement_compare works it out anew. */
typedef struct {
    int64_t since_ms;
    bool is_in_one, is_unsettled, is_awaited;
} summary;

static summary *summary_of(const mover *m)
{
    return (summary *)m->own;
}

static uint32_t hash_of(uint32_t a, uint32_t b)
{
    const uint64_t pair = a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
    return (uint32_t)((pair ^ pair >> 29) * 0x9e3779b97f4a7c15 >> 32);
}

static bool is_of(const encounter *e, uint32_t a, uint32_t b)
{
    return (e->feature == a && e->other == b) || (e->feature == b && e->other == a);
}

static encounter *find(const gw_movement *engine, uint32_t a, uint32_t b)
{
    uint32_t index;
    GW_ID_MAP_FIND(&engine->pairs, hash_of(a, b), index, is_of(&engine->encounters[index], a, b));
    return index == GW_NO_NUMBER ? NULL : &engine->encounters[index];
}

/* NULL if memory has run out. */
static encounter *add(gw_movement *engine, encounter made)
{
    const size_t had = engine->encounter_capacity;
    if (!gw_id_map_reserve(&engine->pairs, 1) ||
        !GW_RESERVE(engine->encounters, engine->encounter_capacity, engine->encounter_count + 1))
        return NULL;
    gw_task_count((int64_t)((engine->encounter_capacity - had) * sizeof made));
    if (!made.is_over)
        gw_id_map_add(&engine->pairs, hash_of(made.feature, made.other),
                      (uint32_t)engine->encounter_count);
    engine->encounters[engine->encounter_count] = made;
    return &engine->encounters[engine->encounter_count++];
}

static void unlist(gw_movement *engine, encounter *e)
{
    if (!e->is_over)
        gw_id_map_remove(&engine->pairs, hash_of(e->feature, e->other),
                         (uint32_t)(e - engine->encounters));
    e->is_over = true;
}

static void discard(gw_movement *engine, size_t index)
{
    encounter *e = &engine->encounters[index];
    const encounter *last = &engine->encounters[--engine->encounter_count];
    unlist(engine, e);
    if (e == last) return;
    *e = *last;
    if (e->is_over) return;
    const uint32_t hash = hash_of(e->feature, e->other);
    gw_id_map_remove(&engine->pairs, hash, (uint32_t)engine->encounter_count);
    gw_id_map_add(&engine->pairs, hash, (uint32_t)index);
}

static mover *side_of(const gw_movement *engine, const encounter *e, int side)
{
    return engine->movers[side ? e->other : e->feature];
}

static bool is_in_doubt(const gw_movement *engine, const encounter *e)
{
    return e->doubts && !e->has_moved && !engine->options.is_probing &&
           e->end_ms >= engine->options.from_ms;
}

void gw_presumption_end(gw_movement *engine, mover *m, bool is_stop)
{
    m->anchor.is_presumed = false;
    if (!m->anchor.outcome) m->anchor.outcome = is_stop ? WAS_A_STOP : WAS_NO_STOP;
    if (!is_stop) gw_meetings_unstop(engine->meetings, m->number, m->anchor.fix.time_ms);
}

static void apply_outcomes(gw_movement *engine)
{
    for (size_t i = 0; i < engine->encounter_count; i++) {
        encounter *e = &engine->encounters[i];
        for (int side = 0; side < 2; side++) {
            if (!(e->doubts >> side & 1) || !side_of(engine, e, side)->anchor.outcome) continue;
            e->doubts &= (uint8_t) ~(1 << side);
            e->has_moved |= side_of(engine, e, side)->anchor.outcome == WAS_NO_STOP;
            e->is_told &= e->doubts || e->has_moved;
        }
    }
    for (size_t i = 0; i < engine->mover_count; i++)
        if (engine->movers[i]) engine->movers[i]->anchor.outcome = NO_OUTCOME;
}

static void tell(gw_movement *engine, encounter *e, bool is_open)
{
    const bool is_void = engine->options.only_moving && !e->has_moved && !(is_open && e->doubts);
    if (is_void && !e->was_given) return;
    e->was_given = !is_void;
    int64_t known_ms = is_open ? INT64_MAX : e->end_ms;
    for (int side = 0; side < 2 && !is_open; side++) {
        gw_leg leg;
        if (gw_meetings_leg_after(engine->meetings, side ? e->other : e->feature, e->end_ms, &leg))
            known_ms = later_of(known_ms, leg.known_ms);
    }
    gw_row_add(engine->lanes,
               (row){engine->movers[e->feature], e->start_ms, e->end_ms, known_ms, is_open, is_void,
                     .closest = {engine->movers[e->other], e->point, e->closest_m, e->closest_ms}});
}

static encounter begin(const gw_movement *engine, const gw_meeting *meeting)
{
    const mover *a = engine->movers[meeting->handles[0]], *b = engine->movers[meeting->handles[1]];
    const bool a_is_first = (a->roles ^ b->roles) & GW_SEEKS
                                ? a->roles & GW_SEEKS
                                : strcmp(a->name.id.data, b->name.id.data) < 0;
    return (encounter){a_is_first ? a->number : b->number, a_is_first ? b->number : a->number,
                       meeting->contact.first_ms, .closest_m = INFINITY};
}

static gw_status take_meeting(const gw_meeting *meeting, void *ctx, gw_error *err)
{
    gw_movement *engine = ctx;
    const gw_contact *contact = &meeting->contact;
    encounter *e = find(engine, meeting->handles[0], meeting->handles[1]);
    if (e && contact->first_ms > e->end_ms && is_in_doubt(engine, e)) {
        unlist(engine, e);
        e = NULL;
    } else if (e && contact->first_ms > e->end_ms) {
        tell(engine, e, false);
        *e = begin(engine, meeting);
    }
    if (!e && !(e = add(engine, begin(engine, meeting)))) return gw_fail_memory(err);
    e->end_ms = contact->last_ms;
    e->has_moved |= !meeting->is_stopped;
    for (int side = 0; side < 2 && !e->has_moved; side++) {
        const anchor *own = &side_of(engine, e, side)->anchor;
        if (own->is_presumed && meeting->stretch.to_ms > own->fix.time_ms)
            e->doubts |= (uint8_t)(1 << side);
    }
    e->is_told = false;
    if (contact->closest_m >= e->closest_m - CLOSER_M) return GW_OK;
    e->closest_m = contact->closest_m;
    e->closest_ms = contact->closest_ms;
    e->point = gw_meetings_position(engine->meetings, e->feature, e->closest_ms);
    return GW_OK;
}

/* It can only end, but not until both features have been heard again. */
static bool has_fallen_silent(const gw_movement *engine, const encounter *e)
{
    const mover *a = engine->movers[e->feature], *b = engine->movers[e->other];
    return (a->is_silent && a->frontier_ms <= e->end_ms) ||
           (b->is_silent && b->frontier_ms <= e->end_ms);
}

static void summarize(gw_movement *engine)
{
    for (size_t i = 0; i < engine->mover_count; i++)
        if (engine->movers[i]) *summary_of(engine->movers[i]) = (summary){.since_ms = INT64_MAX};
    for (uint32_t i = 0; i < engine->encounter_count; i++) {
        const encounter *e = &engine->encounters[i];
        const mover *pair[] = {engine->movers[e->feature], engine->movers[e->other]};
        const bool matters = e->end_ms >= engine->options.from_ms || !has_fallen_silent(engine, e);
        for (int side = 0; side < 2; side++) {
            summary *own = summary_of(pair[side]);
            own->since_ms = earlier_of(own->since_ms, e->start_ms);
            own->is_in_one = true;
            own->is_unsettled |=
                matters && e->start_ms <= later_of(pair[0]->sure_ms, pair[1]->sure_ms);
            own->is_awaited |= matters && e->start_ms <= engine->options.to_ms &&
                               (pair[side]->frontier_ms <= e->end_ms ||
                                (is_in_doubt(engine, e) && e->doubts >> side & 1));
        }
    }
}

/* Whether the legs of others must be kept for it. One whose clock lags far behind theirs would have
 * them kept without end. */
static bool may_yet_meet(const gw_movement *engine, const mover *m, int64_t present_ms)
{
    if (!m || !m->tracker.has_fix || m->is_silent) return false;
    if (m->rests) return summary_of(m)->is_in_one;
    return m->frontier_ms + GW_MOST_LAG_MS > present_ms ||
           gw_tracker_silent_from(&m->tracker, &engine->rules) + GW_MOST_LAG_MS > present_ms;
}

gw_status gw_movement_compare(gw_movement *engine, int64_t keep_after_ms, gw_error *err)
{
    if (!engine->meetings) return GW_OK;
    if (engine->options.only_moving) apply_outcomes(engine);
    const gw_status status = gw_meetings_find(engine->meetings, take_meeting, engine, err);
    if (status != GW_OK) return status;
    for (size_t i = engine->encounter_count; i-- > 0;) {
        encounter *e = &engine->encounters[i];
        if (e->end_ms >= engine->movers[e->feature]->frontier_ms ||
            e->end_ms >= engine->movers[e->other]->frontier_ms)
            continue;
        if (is_in_doubt(engine, e)) {
            unlist(engine, e);
            continue;
        }
        tell(engine, e, false);
        discard(engine, i);
    }
    summarize(engine);
    engine->horizon_ms = INT64_MAX;
    for (size_t i = 0; i < engine->mover_count; i++) {
        const mover *m = engine->movers[i];
        if (may_yet_meet(engine, m, keep_after_ms))
            engine->horizon_ms = earlier_of(engine->horizon_ms, m->frontier_ms);
    }
    const int64_t until_ms = earlier_of(engine->horizon_ms, keep_after_ms);
    gw_meetings_forget(engine->meetings, until_ms);
    engine->forgotten_ms = later_of(engine->forgotten_ms, until_ms);
    return GW_OK;
}

void gw_encounters_preview(gw_movement *engine, bool of_all)
{
    for (size_t i = 0; i < engine->encounter_count; i++) {
        encounter *e = &engine->encounters[i];
        if (e->is_told || !(of_all || e->is_over || has_fallen_silent(engine, e))) continue;
        tell(engine, e, true);
        e->is_told = true;
    }
}

void gw_encounters_finish(gw_movement *engine)
{
    for (size_t i = 0; i < engine->encounter_count; i++)
        tell(engine, &engine->encounters[i], true);
}

void gw_encounters_drop(gw_movement *engine, const mover *m)
{
    gw_meetings_begin(engine->meetings, m->number, 0);
    if (!summary_of(m)->is_in_one) return;
    for (size_t i = engine->encounter_count; i-- > 0;)
        if (engine->encounters[i].feature == m->number || engine->encounters[i].other == m->number)
            discard(engine, i);
    summarize(engine);
}

void gw_encounters_free(gw_movement *engine)
{
    gw_meetings_free(engine->meetings);
    gw_task_count(-(int64_t)(engine->encounter_capacity * sizeof *engine->encounters));
    free(engine->encounters);
    gw_id_map_free(&engine->pairs);
}

bool gw_encounters_unsettle(const mover *m)
{
    return summary_of(m)->is_unsettled;
}

bool gw_encounters_await(const mover *m)
{
    return summary_of(m)->is_awaited;
}

static void take(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    gw_movement *engine = work->engine;
    for (const gw_leg *leg = legs; leg < legs + count && leg->from.time_ms < engine->forgotten_ms;
         leg++)
        work->left_out.late += !leg->is_silence && engine->options.to_ms == INT64_MAX;
    work->has_failed |= !gw_meetings_add(engine->meetings, m->number, legs, count);
}

static int64_t since(const mover *m)
{
    return summary_of(m)->is_in_one ? summary_of(m)->since_ms : INT64_MAX;
}

static void encounter_values(const gw_movement *engine, const row *made, gw_value *values)
{
    (void)engine;
    values[1] = (gw_value){GW_STRING, .text = made->closest.other->name.id};
    values = gw_row_head(made, 1, values);
    *values++ = gw_metres_value(made->closest.metres);
    *values++ = gw_time_value(made->closest.time_ms);
    *values++ = gw_boolean_value(made->is_open);
    *values = gw_point_value(made->closest.point.x, made->closest.point.y);
}

static void save(const gw_movement *engine, const mover *m, gw_buffer *out)
{
    gw_meetings_save(engine->meetings, m->number, out);
}

static void restore(lane *work, mover *m, gw_unread *in)
{
    work->has_failed |= !gw_meetings_restore(work->engine->meetings, m->number, in);
}

bool gw_encounter_save(const gw_movement *engine, size_t index, gw_erasure *span, gw_buffer *out)
{
    if (index >= engine->encounter_count) return false;
    const encounter *e = &engine->encounters[index];
    *span = (gw_erasure){.from_ms = e->start_ms, .to_ms = INT64_MAX};
    gw_put_mover_name(out, engine->movers[e->feature]->name);
    gw_put_mover_name(out, engine->movers[e->other]->name);
    gw_buffer_add_varint(out, (uint64_t)e->has_moved | (uint64_t)e->is_told << 1 |
                                  (uint64_t)e->was_given << 2 | (uint64_t)e->is_over << 3 |
                                  (uint64_t)e->doubts << 4);
    gw_put_time(out, e->start_ms);
    gw_put_time(out, e->end_ms);
    gw_put_fix(out, &(gw_fix){e->closest_ms, e->point});
    gw_put_real(out, e->closest_m);
    return true;
}

void gw_encounter_restore(gw_movement *engine, gw_unread *in)
{
    encounter e = {0};
    for (int side = 0; side < 2; side++) {
        const gw_mover_name name = gw_take_mover_name(in);
        *(side ? &e.other : &e.feature) =
            name.id.size ? gw_movement_find(engine, name) : GW_NO_NUMBER;
    }
    const uint64_t flags = gw_take_varint(in);
    e.has_moved = flags & 1;
    e.is_told = flags & 2;
    e.was_given = flags & 4;
    e.is_over = flags & 8;
    e.doubts = flags >> 4 & 3;
    e.start_ms = gw_take_time(in);
    e.end_ms = gw_take_time(in);
    const gw_fix closest = gw_take_fix(in);
    e.closest_ms = closest.time_ms;
    e.point = closest.point;
    e.closest_m = gw_take_real(in);
    if (e.feature == GW_NO_NUMBER || e.other == GW_NO_NUMBER) return;
    in->failed |= !engine->meetings || (!e.is_over && find(engine, e.feature, e.other));
    if (!in->failed && !add(engine, e)) engine->lanes->has_failed = true;
}

const analysis gw_analysis_of_encounters = {
    "feature:String,other:String,start_time:Date,end_time:Date,duration:Double,closest:Double,"
    "closest_time:Date,open:Boolean,*geom:Point",
    sizeof(summary),
    .take = take,
    .values = encounter_values,
    .since = since,
    .save = save,
    .restore = restore};
