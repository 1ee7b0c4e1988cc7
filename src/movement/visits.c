/* The times that features spend in zones. Legs are straight in the zones' CRS, as for fences. */
#include "fence/index.h"
#include "movement/parts.h"

#include <stdlib.h>

/* So many legs share a search of the zones. */
enum { LEGS_PER_SEARCH = 16 };

#define OUTSIDE INT64_MAX

typedef struct {
    int64_t start_ms;
    uint32_t zone;
    bool is_judged; /* By the legs at hand. */
} visit;

/* A verdict holds from its fix until the next that has another. */
typedef struct {
    int64_t time_ms;
    uint32_t verdict;
} ruling;

typedef struct {
    visit *all; /* Those under way. */
    size_t count, capacity;
    gw_buffer rulings; /* In order, from the one at the frontier. */
    size_t passed;     /* So many of them no longer hold. */
} visits;

static visits *visits_of(const mover *m)
{
    return (visits *)m->own;
}

static uint32_t number_zone(gw_movement *engine, gw_text id, uint32_t handle)
{
    gw_handles *handles = &engine->zone_handles;
    if (!GW_RESERVE(handles->handles, handles->capacity, handles->count + 1)) return GW_NO_NUMBER;
    const uint32_t number = gw_text_set_add(&engine->zone_ids, id);
    if (number == GW_NO_NUMBER) return number;
    if (number == handles->count || handle != GW_NO_NUMBER) handles->handles[number] = handle;
    handles->count = engine->zone_ids.count;
    return number;
}

gw_status gw_zones_number(gw_movement *engine, gw_error *err)
{
    const gw_fence_index *index = gw_locator_index(engine->options.zones);
    bool has_area = false;
    engine->zone_numbers.count = 0;
    for (size_t i = 0; i < engine->zone_handles.count; i++)
        engine->zone_handles.handles[i] = GW_NO_NUMBER;
    for (uint32_t i = 0; i < index->count; i++) {
        const gw_fence *zone = &index->all[i];
        has_area |= zone->area && !zone->is_tripwire;
        const uint32_t number = zone->id ? number_zone(engine, gw_text_of(zone->id), i) : 0;
        if (number == GW_NO_NUMBER || !gw_handles_add(&engine->zone_numbers, number))
            return gw_fail_memory(err);
    }
    /* A run that is going outlasts an edit that leaves none. */
    return has_area || index->ids.count == 0 || engine->mover_count > 0
               ? gw_verdicts_prepare(engine, err)
               : gw_fail(err, GW_ERR_INVALID,
                         "%s has no zones: they are polygons, or have a radius", index->type_name);
}

gw_status gw_movement_refresh_zones(gw_movement *engine, gw_error *err)
{
    bool has_changed = false;
    const gw_status status = engine->options.zones
                                 ? gw_locator_refresh(engine->options.zones, &has_changed, err)
                                 : GW_OK;
    return status == GW_OK && has_changed ? gw_zones_number(engine, err) : status;
}

static void note(lane *work, mover *m, ruling made)
{
    gw_buffer *rulings = &visits_of(m)->rulings;
    ruling *last = rulings->size ? (ruling *)(rulings->data + rulings->size) - 1 : NULL;
    if (last && last->time_ms == made.time_ms)
        last->verdict = made.verdict;
    else if (last ? last->time_ms < made.time_ms && last->verdict != made.verdict : made.verdict)
        gw_buffer_add(rulings, &made, sizeof made);
    work->has_failed |= rulings->failed;
}

void gw_verdict_note(gw_movement *engine, uint32_t number, int64_t time_ms, uint32_t verdict)
{
    if (engine->options.kind == GW_VISITS && time_ms > gw_movement_time(engine, number))
        note(engine->lanes, engine->movers[number], (ruling){time_ms, verdict});
}

/* Ask in order of time. */
static uint32_t verdict_at(visits *own, int64_t time_ms)
{
    const ruling *all = (const ruling *)own->rulings.data;
    const size_t count = own->rulings.size / sizeof *all;
    while (own->passed + 1 < count && all[own->passed + 1].time_ms <= time_ms)
        own->passed++;
    return count && all[own->passed].time_ms <= time_ms ? all[own->passed].verdict : 0;
}

/* The one that stays is dated anew, so that nothing tells of an earlier fix. */
static void drop_rulings(visits *own, int64_t frontier_ms)
{
    ruling *all = (ruling *)own->rulings.data;
    own->rulings.size -= own->passed * sizeof *all;
    if (own->passed) memmove(all, all + own->passed, own->rulings.size);
    own->passed = 0;
    if (all->time_ms < frontier_ms) all->time_ms = frontier_ms;
}

static void leave(lane *work, const mover *m, visit *v, int64_t end_ms, int64_t known_ms)
{
    gw_row_add(work, (row){m, v->start_ms, end_ms, known_ms, .zone = v->zone});
    v->start_ms = OUTSIDE;
}

/* Lists in the lane's `spans` the parts of the way that lie in the zone. */
static void find_spans(lane *work, const gw_zone *zone, gw_point from, gw_point to)
{
    const gw_way way = gw_way_between(&zone->surface->crs, from, to);
    work->spans.size = 0;
    for (size_t edge = 0; edge < way.count; edge++) {
        const size_t first = work->spans.size / sizeof(gw_passage);
        gw_zone_spans(zone, &way.edges[edge], &work->cuts, &work->spans);
        gw_passage *spans = (gw_passage *)work->spans.data;
        for (size_t i = first; i < work->spans.size / sizeof *spans; i++)
            spans[i] = (gw_passage){gw_way_fraction(&way, edge, spans[i].first),
                                    gw_way_fraction(&way, edge, spans[i].last)};
    }
    work->has_failed |= work->spans.failed || work->cuts.failed;
}

static int64_t time_at(const gw_leg *leg, double fraction)
{
    return leg->from.time_ms + llround((double)gw_leg_duration(leg) * fraction);
}

/* `admitted` has a bit for each end that the zone's filter admits. */
static void judge(lane *work, const mover *m, visit *v, const gw_zone *zone, const gw_leg *leg,
                  const gw_point ends[2], unsigned admitted)
{
    if (leg->is_silence || !(admitted & 1) || isnan(ends[0].x + ends[1].x)) {
        const bool is_inside = admitted & 2 && !isnan(ends[1].x) && gw_zone_holds(zone, ends[1]);
        if (v->start_ms != OUTSIDE && !is_inside)
            leave(work, m, v, leg->from.time_ms, leg->known_ms);
        if (v->start_ms == OUTSIDE && is_inside) v->start_ms = leg->to.time_ms;
        return;
    }
    find_spans(work, zone, ends[0], ends[1]);
    const gw_passage *spans = (const gw_passage *)work->spans.data;
    double reached = 0;
    for (size_t i = 0; i < work->spans.size / sizeof *spans; i++) {
        if (v->start_ms != OUTSIDE && spans[i].first > reached)
            leave(work, m, v, time_at(leg, reached), leg->known_ms);
        if (v->start_ms == OUTSIDE) v->start_ms = time_at(leg, spans[i].first);
        reached = spans[i].last;
    }
    if (v->start_ms != OUTSIDE && (reached < 1 || !(admitted & 2)))
        leave(work, m, v, time_at(leg, reached), leg->known_ms);
}

/* Of the way through the points, those that are NaN apart. It has no branch that is hard to
 * foresee. */
static inline gw_box box_along(const gw_crs *crs, const gw_point *points, size_t count)
{
    gw_box box = GW_NO_BOUNDS;
    for (const gw_point *point = points; point < points + count; point++)
        box = (gw_box){
            point->x < box.west ? point->x : box.west, point->y < box.south ? point->y : box.south,
            point->x > box.east ? point->x : box.east, point->y > box.north ? point->y : box.north};
    return crs->geographic && box.east - box.west > 180 ? (gw_box){-180, box.south, 180, box.north}
                                                        : box;
}

/* A bit for each leg that may reach the box. A leg of no length changes nothing, unless it is the
 * first since the zones may have been edited. */
static unsigned legs_near(const gw_crs *crs, const gw_point *points, size_t count,
                          const gw_box *reach)
{
    unsigned near = 0;
    for (size_t i = 0; i < count; i++) {
        const gw_box box = box_along(crs, &points[i], 2);
        near |= (unsigned)((box.west <= reach->east) & (reach->west <= box.east) &
                           (box.south <= reach->north) & (reach->south <= box.north) &
                           ((i == 0) | (points[i].x != points[i + 1].x) |
                            (points[i].y != points[i + 1].y)))
                << i;
    }
    return near;
}

/* NULL if memory has run out. */
static visit *find_visit(visits *own, uint32_t zone)
{
    for (size_t i = 0; i < own->count; i++)
        if (own->all[i].zone == zone) return &own->all[i];
    if (!GW_RESERVE(own->all, own->capacity, own->count + 1)) return NULL;
    own->all[own->count] = (visit){OUTSIDE, zone, false};
    return &own->all[own->count++];
}

/* A bit for each fix. */
static unsigned fixes_admitted(const gw_movement *engine, const gw_fence *zone,
                               const uint32_t *verdicts, size_t count)
{
    unsigned admitted = 0;
    for (size_t i = 0; i < count; i++)
        admitted |= (unsigned)gw_verdict_admits(engine, verdicts[i], zone->filter_hash) << i;
    return admitted;
}

static void take_some(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    const gw_movement *engine = work->engine;
    gw_fence_index *index = gw_locator_index(engine->options.zones);
    gw_point points[LEGS_PER_SEARCH + 1];
    const gw_crs *crs = &index->surface.crs;
    points[0] = legs->from.point;
    for (size_t i = 0; i < count; i++)
        points[i + 1] = legs[i].to.point;
    for (size_t i = 0; index->reprojects && i <= count; i++)
        if (!gw_fence_index_project(index, &points[i])) points[i] = (gw_point){NAN, NAN};
    const gw_box all = box_along(crs, points + legs->is_silence, count + !legs->is_silence);
    gw_handles *found = &work->found;
    found->count = 0;
    if (all.west <= all.east && gw_fence_index_search(index, &all, NULL, found, NULL) != GW_OK)
        work->has_failed = true;

    visits *own = visits_of(m);
    uint32_t verdicts[LEGS_PER_SEARCH + 1] = {0};
    for (size_t i = 0; own->rulings.size && i <= count; i++)
        verdicts[i] = verdict_at(own, i ? legs[i - 1].to.time_ms : legs->from.time_ms);
    for (size_t i = 0; i < found->count; i++) {
        const gw_fence *fence = &index->all[found->handles[i]];
        if (fence->is_tripwire) continue;
        visit *v = find_visit(own, engine->zone_numbers.handles[found->handles[i]]);
        work->has_failed |= !v;
        if (!v || v->is_judged) continue;
        v->is_judged = true;
        const gw_zone zone = gw_fence_zone(index, fence, 0);
        const unsigned admitted =
            fence->filter ? fixes_admitted(engine, fence, verdicts, count + 1) : ~0U;
        const unsigned turns = (admitted ^ admitted >> 1) & ((1U << count) - 1);
        for (unsigned near =
                 legs_near(crs, points, count, &fence->reach) | turns | (v->start_ms != OUTSIDE);
             near; near &= near - 1) {
            const int at = __builtin_ctz(near);
            judge(work, m, v, &zone, &legs[at], &points[at], admitted >> at);
        }
        /* Only a zone across the antimeridian can be found twice. */
        if (v->start_ms == OUTSIDE && fence->reach.east - fence->reach.west < 360)
            *v = own->all[--own->count];
    }
    for (size_t i = own->count; i-- > 0;) {
        visit *v = &own->all[i];
        if (!v->is_judged) leave(work, m, v, legs->from.time_ms, legs->known_ms);
        v->is_judged = false;
        if (v->start_ms == OUTSIDE) *v = own->all[--own->count];
    }
}

/* A silence is searched alone, since only its end counts. */
static void take(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        while (!legs[first].is_silence && end < count && end - first < LEGS_PER_SEARCH &&
               !legs[end].is_silence)
            end++;
        take_some(work, m, legs + first, end - first);
    }
    if (visits_of(m)->rulings.size) drop_rulings(visits_of(m), legs[count - 1].to.time_ms);
}

static void finish(lane *work, mover *m)
{
    visits *own = visits_of(m);
    for (; own->count > 0; own->count--) {
        const visit *v = &own->all[own->count - 1];
        gw_row_add(work, (row){m, v->start_ms, m->frontier_ms, INT64_MAX, true, .zone = v->zone});
    }
}

static int64_t since(const mover *m)
{
    int64_t first_ms = INT64_MAX;
    for (size_t i = 0; i < visits_of(m)->count; i++)
        first_ms = earlier_of(first_ms, visits_of(m)->all[i].start_ms);
    return first_ms;
}

static void visit_values(const gw_movement *engine, const row *made, gw_value *values)
{
    const uint32_t handle = engine->zone_handles.handles[made->zone];
    const char *name =
        handle == GW_NO_NUMBER ? NULL : gw_locator_name(engine->options.zones, handle).name;
    values[1] = (gw_value){GW_STRING, .text = gw_text_set_get(&engine->zone_ids, made->zone)};
    values[2] = name ? gw_string_value(name) : (gw_value){0};
    *gw_row_head(made, 2, values) = gw_boolean_value(made->is_open);
}

/* A ruling is saved as a visit to a zone with no id, and its verdict. */
static void save(const gw_movement *engine, const mover *m, gw_buffer *out)
{
    const visits *own = visits_of(m);
    const ruling *rulings = (const ruling *)own->rulings.data;
    const size_t ruling_count = own->rulings.size / sizeof *rulings;
    gw_buffer_add_varint(out, own->count + ruling_count);
    for (size_t i = 0; i < ruling_count; i++) {
        gw_put_sized(out, "", 0);
        gw_put_time(out, rulings[i].time_ms);
        gw_verdict_save(engine, rulings[i].verdict, out);
    }
    for (size_t i = 0; i < own->count; i++) {
        const gw_text id = gw_text_set_get(&engine->zone_ids, own->all[i].zone);
        gw_put_sized(out, id.data, id.size);
        gw_put_time(out, own->all[i].start_ms);
    }
}

static void restore(lane *work, mover *m, gw_unread *in)
{
    for (uint64_t left = gw_take_varint(in); left > 0 && !in->failed; left--) {
        const gw_text id = gw_bytes_text(gw_take_sized(in));
        const int64_t start_ms = gw_take_time(in);
        if (id.size == 0) {
            note(work, m, (ruling){start_ms, gw_verdict_restore(work->engine, in)});
            continue;
        }
        const uint32_t zone = number_zone(work->engine, id, GW_NO_NUMBER);
        visit *v = zone == GW_NO_NUMBER ? NULL : find_visit(visits_of(m), zone);
        if (v) v->start_ms = start_ms;
        work->has_failed |= !v;
    }
}

static void free_visits(mover *m)
{
    free(visits_of(m)->all);
    gw_buffer_free(&visits_of(m)->rulings);
}

const analysis gw_analysis_of_visits = {
    "feature:String,zone:String,zone_name:String,start_time:Date,"
    "end_time:Date,duration:Double,open:Boolean",
    sizeof(visits),
    .take = take,
    .values = visit_values,
    .finish = finish,
    .since = since,
    .save = save,
    .restore = restore,
    .free = free_visits};
