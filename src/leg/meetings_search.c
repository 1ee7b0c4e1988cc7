/* Time is cut into slices, which the cores share. In each, an R-tree of the features' boxes gives
 * the pairs whose legs are compared. A meeting belongs to the slice in which its contact begins. */
#include "base/machine.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/task.h"
#include "feature/msgpack.h"
#include "geo/arithmetic.h"
#include "geo/rtree.h"
#include "leg/meetings_parts.h"

#include <stdlib.h>

enum {
    SLICES_PER_LANE = 4, /* Before their meetings are handed on. */
    LEGS_PER_THREAD = 8 << 10,
    MOST_FOUND = 32 << 10, /* A slice with more is searched again, and hands them on at once. */
    LEGS_PER_FIRST_SLICE = 4,
    FEATURES_FOR_THREADS = 64,
    FEATURES_AHEAD = 8, /* Their legs are on their way from memory. */
    LEGS_AHEAD = 10,
    CELL_M = 256,
    FEW_PAIRS = 1, /* For each box. The slices are kept between these two. */
    MANY_PAIRS = 4
};

/* Covers the errors of a flat map, and of rounding a contact to the millisecond. */
static const double SLACK = 1.02, SLACK_M = 0.05;

/* A feature in a slice. */
typedef struct {
    const trail *trail;
    const waypoint *first; /* The end of its first leg there. */
    gw_box box;            /* Its east may lie past 180. */
    gw_point reach;        /* The distance, in units of x and y. */
    int roles;
    bool seeks;
} presence;

typedef struct {
    int64_t from_ms, to_ms; /* The end belongs to the next. */
    gw_buffer found;
    size_t pairs, boxes;
    gw_meeting_fn *take; /* If set, it gets the meetings in place of `found`. */
    void *ctx;
    gw_error failure; /* GW_ERR_UNAVAILABLE without `take`: there are too many. */
} slice;

typedef struct {
    presence *all;
    size_t capacity;
    gw_rtree_item *items;
    size_t item_capacity;
    gw_handles near;
    uint32_t *reached; /* By handle: the leg at which this lane's last slice ended. */
} lane;

/* Legs of a feature that follow each other with no silence. */
typedef struct {
    int64_t first_ms, last_ms;
    uint32_t handle, cell;
} spell;

/* In order of their starts. */
typedef struct {
    gw_buffer all;
    size_t next;
} spells;

typedef struct {
    gw_meetings *meetings;
    spells all, news; /* The latter has only the new legs. */
    gw_buffer active; /* The spells that reach into the slices at hand, */
    uint64_t *kept;   /* and their features: a cell, and then the handle. */
    size_t kept_count, kept_capacity;
    lane lanes[GW_MOST_THREADS];
    slice slices[GW_MOST_THREADS * SLICES_PER_LANE];
    size_t slice_count;
    _Atomic size_t next;
} search;

static gw_point point_at(const gw_crs *crs, const waypoint *end, int64_t time_ms)
{
    return time_ms <= end[-1].fix.time_ms ? end[-1].fix.point
           : time_ms >= end->fix.time_ms  ? end->fix.point
                                          : gw_position_at(crs, &end[-1].fix, &end->fix, time_ms);
}

static gw_point reach_around(const gw_meetings *meetings, const gw_box *box)
{
    const gw_odometer *odometer = meetings->odometer;
    const double metres = meetings->metres * SLACK + SLACK_M;
    const double north = metres / gw_odometer_scale(odometer, 0).y;
    if (!odometer->surface.crs.geographic) return (gw_point){north, north};
    const double latitude = (-box->south > box->north ? -box->south : box->north) + north;
    return (gw_point){latitude < 90 ? metres / gw_odometer_scale(odometer, latitude).x : 360,
                      north};
}

/* False if it has no leg there. */
static bool find_presence(const gw_meetings *meetings, const trail *own, const slice *part,
                          uint32_t *reached, presence *found)
{
    const gw_crs *crs = &meetings->odometer->surface.crs;
    const waypoint *end = own->points + own->count,
                   *first = own->points + (*reached ? *reached : 1);
    while (first > own->points + 1 && first[-1].fix.time_ms >= part->from_ms)
        first--;
    while (first < end && first->fix.time_ms < part->from_ms)
        first++;
    *found = (presence){own, first, GW_NO_BOUNDS, .roles = own->roles};
    double x = NAN;
    for (const waypoint *leg = first; leg < end && leg[-1].fix.time_ms < part->to_ms; leg++) {
        *reached = (uint32_t)(leg - own->points);
        if (leg->is_silence) continue;
        found->seeks |= leg->fix.time_ms > own->searched_ms;
        for (int side = leg == first || leg[-1].is_silence ? 0 : 1; side < 2; side++) {
            const gw_point point = point_at(crs, leg, side ? part->to_ms : part->from_ms - 1);
            const double turns = crs->geographic && fabs(x - point.x) > 180 ? x - point.x : 0;
            x = turns == 0 ? point.x : point.x + 360 * round(turns / 360);
            gw_box_include(&found->box, &(gw_box){x, point.y, x, point.y});
        }
    }
    found->reach = reach_around(meetings, &found->box);
    return !isnan(x);
}

/* As boxes that lie in the range of the CRS. Gives how many. */
static size_t wrap(const gw_crs *crs, gw_box box, gw_box halves[2])
{
    if (crs->geographic && box.east - box.west >= 360) {
        box.west = -180;
        box.east = 180;
    } else if (crs->geographic && (box.west < -180 || box.east > 180)) {
        box.west = remainder(box.west, 360);
        box.east = remainder(box.east, 360);
    }
    return gw_box_split(&box, halves);
}

/* In units of the reach, where nothing that is within the distance lies farther than 1 away. */
static bool may_meet(const gw_crs *crs, const waypoint *a, const waypoint *b, int64_t from_ms,
                     int64_t to_ms, gw_point reach)
{
    const gw_point a0 = point_at(crs, a, from_ms), a1 = point_at(crs, a, to_ms),
                   b0 = point_at(crs, b, from_ms), b1 = point_at(crs, b, to_ms);
    const double east = gw_step_east(crs, a0.x, b0.x);
    const double drift = gw_step_east(crs, b0.x, b1.x) - gw_step_east(crs, a0.x, a1.x);
    if (crs->geographic && fabs(east) + fabs(drift) + reach.x > 180) return true;
    const double x = east / reach.x, y = (b0.y - a0.y) / reach.y;
    const double dx = drift / reach.x, dy = (b1.y - a1.y) / reach.y - y;
    const double pace2 = dx * dx + dy * dy;
    const double closest = pace2 > 0 ? gw_clamp(-(x * dx + y * dy) / pace2, 0, 1) : 0;
    return gw_squared(x + dx * closest) + gw_squared(y + dy * closest) <= 1;
}

static void compare_legs(const gw_meetings *meetings, gw_meeting meeting, const waypoint *a,
                         const waypoint *b, slice *part)
{
    gw_stretcher stretcher =
        gw_stretcher_of(&meetings->odometer->surface.crs, &a[-1].fix, &a->fix, &b[-1].fix, &b->fix);
    meeting.known_ms = a->known_ms > b->known_ms ? a->known_ms : b->known_ms;
    meeting.is_stopped = a->is_stopped && b->is_stopped;
    for (const gw_stretch *stretch;
         (stretch = gw_stretcher_next(&stretcher)) && stretch->from_ms < part->to_ms;) {
        if (!gw_stretch_within(stretch, meetings->metres, &meeting.contact) ||
            meeting.contact.first_ms < part->from_ms || meeting.contact.first_ms >= part->to_ms)
            continue;
        meeting.stretch = *stretch;
        if (part->take && part->failure.status == GW_OK)
            part->failure.status = part->take(&meeting, part->ctx, &part->failure);
        else if (part->found.size >= MOST_FOUND * sizeof meeting)
            part->failure.status = GW_ERR_UNAVAILABLE;
        else if (!part->take)
            gw_buffer_add(&part->found, &meeting, sizeof meeting);
    }
}

/* `one` is the feature with the lesser handle. */
static void compare(const gw_meetings *meetings, const presence *one, const presence *other,
                    slice *part)
{
    const trail *f = one->trail, *g = other->trail;
    const gw_meeting pair = {
        .handles = {(uint32_t)(f - meetings->trails), (uint32_t)(g - meetings->trails)}};
    const int64_t searched_ms = f->searched_ms < g->searched_ms ? f->searched_ms : g->searched_ms;
    const waypoint *a = one->first, *b = other->first;
    while (a < f->points + f->count && b < g->points + g->count) {
        const int64_t a_ms = a[-1].fix.time_ms, b_ms = b[-1].fix.time_ms;
        const int64_t from_ms = a_ms > b_ms ? a_ms : b_ms;
        const int64_t to_ms = a->fix.time_ms < b->fix.time_ms ? a->fix.time_ms : b->fix.time_ms;
        if (from_ms >= part->to_ms) return;
        if (from_ms < to_ms && to_ms > searched_ms && !a->is_silence && !b->is_silence &&
            may_meet(&meetings->odometer->surface.crs, a, b, from_ms, to_ms, one->reach))
            compare_legs(meetings, pair, a, b, part);
        a += a->fix.time_ms == to_ms;
        b += b->fix.time_ms == to_ms;
    }
}

static bool are_a_pair(int a, int b)
{
    return (a & GW_SEEKS && b & GW_IS_SOUGHT) || (b & GW_SEEKS && a & GW_IS_SOUGHT);
}

/* Of two features with new legs, the first looks for the second. */
static bool seek(const gw_meetings *meetings, lane *work, const gw_rtree *tree, bool has_halves,
                 const presence *one, slice *part)
{
    const gw_box wide = {one->box.west - one->reach.x, one->box.south - one->reach.y,
                         one->box.east + one->reach.x, one->box.north + one->reach.y};
    gw_box halves[2];
    const size_t count = wrap(&meetings->odometer->surface.crs, wide, halves);
    gw_handles *near = &work->near;
    near->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!gw_rtree_search(tree, &halves[i], near, near)) return false;
    const bool may_repeat = (has_halves || count > 1) && near->count > 1;
    if (may_repeat) qsort(near->handles, near->count, sizeof *near->handles, gw_uint32_order);
    for (size_t i = 0; i < near->count; i++) {
        const presence *other = &work->all[near->handles[i] / 2];
        if ((other <= one && other->seeks) ||
            (may_repeat && i > 0 && near->handles[i] / 2 == near->handles[i - 1] / 2) ||
            !are_a_pair(one->roles, other->roles))
            continue;
        part->pairs++;
        const bool is_lesser = one->trail < other->trail;
        compare(meetings, is_lesser ? one : other, is_lesser ? other : one, part);
    }
    return true;
}

/* GCC drops a call that only prefetches, unless it is inlined first. */
GW_ALWAYS_INLINE void expect_legs(const waypoint *first)
{
    gw_prefetch(first, LEGS_AHEAD * sizeof *first);
}

GW_ALWAYS_INLINE void expect_feature(const search *job, const lane *work, size_t index)
{
    if (index + 2 * FEATURES_AHEAD >= job->kept_count) return;
    const trail *trails = job->meetings->trails;
    const uint32_t next = (uint32_t)job->kept[index + FEATURES_AHEAD],
                   later = (uint32_t)job->kept[index + 2 * FEATURES_AHEAD];
    __builtin_prefetch(&trails[later]);
    __builtin_prefetch(&work->reached[later]);
    expect_legs(trails[next].points + work->reached[next]);
}

static bool search_slice(const search *job, lane *work, slice *part)
{
    const gw_meetings *meetings = job->meetings;
    if (!work->reached) work->reached = calloc(meetings->count, sizeof *work->reached);
    if (!work->reached || !GW_RESERVE(work->all, work->capacity, job->kept_count) ||
        !GW_RESERVE(work->items, work->item_capacity, 2 * job->kept_count))
        return false;
    size_t count = 0, items = 0;
    for (size_t i = 0; i < job->kept_count; i++) {
        presence *found = &work->all[count];
        const uint32_t handle = (uint32_t)job->kept[i];
        expect_feature(job, work, i);
        if (!find_presence(meetings, &meetings->trails[handle], part, &work->reached[handle],
                           found))
            continue;
        gw_box halves[2];
        for (size_t half = wrap(&meetings->odometer->surface.crs, found->box, halves); half-- > 0;)
            work->items[items++] = (gw_rtree_item){halves[half], (uint32_t)(2 * count + half)};
        part->boxes += found->seeks;
        count++;
    }
    if (part->boxes == 0 || count < 2) return true;
    gw_rtree *tree = gw_rtree_build(work->items, items);
    bool is_done = tree != NULL;
    for (size_t i = 0; is_done && part->failure.status == GW_OK && i < count; i++) {
        if (i + FEATURES_AHEAD < count) expect_legs(work->all[i + FEATURES_AHEAD].first - 1);
        if (work->all[i].seeks)
            is_done = seek(meetings, work, tree, items > count, &work->all[i], part);
        if (part->take && part->failure.status == GW_OK)
            part->failure.status = gw_task_check(&part->failure);
    }
    gw_rtree_free(tree);
    return is_done;
}

static void run_lane(size_t index, void *ctx)
{
    search *job = ctx;
    for (size_t i; (i = job->next++) < job->slice_count;)
        if (!search_slice(job, &job->lanes[index], &job->slices[i]))
            job->slices[i].found.failed = true;
}

static int by_start(const void *left, const void *right)
{
    const int64_t a = ((const spell *)left)->first_ms, b = ((const spell *)right)->first_ms;
    return (a > b) - (a < b);
}

/* In Z order. Features are searched in this order, so that neighbours' legs are still in the cache.
 */
static uint32_t cell_of(const gw_odometer *odometer, gw_point point)
{
    const double cells = odometer->longest_unit_m / CELL_M;
    const uint32_t x = (uint32_t)llrint(point.x * cells), y = (uint32_t)llrint(point.y * cells);
    uint32_t cell = 0;
    for (unsigned bit = 0; bit < 16; bit++)
        cell |= (x >> bit & 1) << 2 * bit | (y >> bit & 1) << (2 * bit + 1);
    return cell;
}

/* Adds the spells from that leg on. Gives how many legs they have. */
static size_t add_spells(spells *list, const gw_meetings *meetings, uint32_t handle, size_t leg,
                         double *total_ms)
{
    const trail *own = &meetings->trails[handle];
    size_t legs = 0;
    for (size_t first; leg < own->count; leg++) {
        for (first = leg; leg < own->count && !own->points[leg].is_silence;)
            leg++;
        if (leg == first) continue;
        const spell made = {own->points[first - 1].fix.time_ms, own->points[leg - 1].fix.time_ms,
                            handle,
                            cell_of(meetings->odometer, own->points[(first + leg) / 2].fix.point)};
        gw_buffer_add(&list->all, &made, sizeof made);
        *total_ms += (double)(made.last_ms - made.first_ms);
        legs += leg - first;
    }
    return legs;
}

static bool sort_spells(spells *list)
{
    if (list->all.size)
        qsort(list->all.data, list->all.size / sizeof(spell), sizeof(spell), by_start);
    return !list->all.failed;
}

/* Gives how many legs are new, and their mean duration. */
static bool survey(search *job, size_t *legs, int64_t *usual_ms)
{
    double total_ms = 0;
    for (uint32_t i = 0; i < job->meetings->count; i++) {
        const trail *own = &job->meetings->trails[i];
        if (own->count < 2) continue;
        add_spells(&job->all, job->meetings, i, 0, &(double){0});
        *legs +=
            add_spells(&job->news, job->meetings, i, trail_after(own, own->searched_ms), &total_ms);
    }
    *usual_ms = *legs ? 1 + (int64_t)(total_ms / (double)*legs) : 1;
    return sort_spells(&job->all) && sort_spells(&job->news);
}

/* NULL after the last. */
static const spell *next_of(const spells *list)
{
    return list->next < list->all.size / sizeof(spell) ? (const spell *)list->all.data + list->next
                                                       : NULL;
}

/* The first time from then on that lies in a new leg, or INT64_MAX. */
static int64_t next_news(search *job, int64_t from_ms)
{
    const spell *next;
    while ((next = next_of(&job->news)) && next->last_ms < from_ms)
        job->news.next++;
    return !next ? INT64_MAX : next->first_ms > from_ms ? next->first_ms : from_ms;
}

/* So that a slice need not look at the features that come and go at other times. */
static bool find_kept(search *job)
{
    const int64_t from_ms = job->slices->from_ms, to_ms = job->slices[job->slice_count - 1].to_ms;
    for (const spell *next; (next = next_of(&job->all)) && next->first_ms < to_ms; job->all.next++)
        gw_buffer_add(&job->active, next, sizeof *next);
    spell *active = (spell *)job->active.data;
    size_t count = 0;
    for (size_t i = 0; i < job->active.size / sizeof *active; i++)
        if (active[i].last_ms >= from_ms) active[count++] = active[i];
    job->active.size = count * sizeof *active;
    if (job->active.failed || !GW_RESERVE(job->kept, job->kept_capacity, count)) return false;
    job->meetings->stamp++;
    job->kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        trail *own = &job->meetings->trails[active[i].handle];
        if (own->stamp != job->meetings->stamp)
            job->kept[job->kept_count++] = (uint64_t)active[i].cell << 32 | active[i].handle;
        own->stamp = job->meetings->stamp;
    }
    return gw_sort_numbers(job->kept, job->kept_count, 32);
}

/* A longer slice has fewer boxes to build, and more pairs to compare. */
static void adapt(search *job, int64_t usual_ms)
{
    size_t pairs = 0, boxes = 0;
    for (size_t i = 0; i < job->slice_count; i++) {
        pairs += job->slices[i].pairs;
        boxes += job->slices[i].boxes;
    }
    int64_t *slice_ms = &job->meetings->slice_ms;
    if (pairs < FEW_PAIRS * boxes && *slice_ms < 64 * usual_ms) *slice_ms += *slice_ms / 2 + 1;
    if (pairs > MANY_PAIRS * boxes) *slice_ms -= *slice_ms / 3;
    if (*slice_ms < usual_ms) *slice_ms = usual_ms;
}

static gw_status hand_on(search *job, gw_meeting_fn *take, void *ctx, gw_error *err)
{
    gw_status status = GW_OK;
    for (slice *part = job->slices; status == GW_OK && part < job->slices + job->slice_count;
         part++) {
        if (part->found.failed) return gw_fail_memory(err);
        if (part->failure.status != GW_OK) {
            slice again = {part->from_ms, part->to_ms, .take = take, .ctx = ctx};
            status = search_slice(job, job->lanes, &again) ? gw_error_copy(err, &again.failure)
                                                           : gw_fail_memory(err);
            continue;
        }
        const gw_meeting *found = (const gw_meeting *)part->found.data;
        for (size_t i = 0; status == GW_OK && i < part->found.size / sizeof *found; i++)
            status = take(&found[i], ctx, err);
    }
    return status == GW_OK ? gw_task_check(err) : status;
}

static gw_status search_all(search *job, gw_meeting_fn *take, void *ctx, gw_error *err)
{
    gw_meetings *meetings = job->meetings;
    size_t legs = 0;
    int64_t usual_ms;
    if (!survey(job, &legs, &usual_ms)) return gw_fail_memory(err);
    if (meetings->slice_ms < usual_ms) meetings->slice_ms = LEGS_PER_FIRST_SLICE * usual_ms;
    const size_t threads = gw_threads_for(legs, LEGS_PER_THREAD);
    gw_status status = GW_OK;
    for (int64_t from_ms = next_news(job, GW_TIME_MIN); status == GW_OK && from_ms < INT64_MAX;) {
        for (job->slice_count = 0;
             job->slice_count < threads * SLICES_PER_LANE && from_ms < INT64_MAX;) {
            slice *part = &job->slices[job->slice_count++];
            *part = (slice){from_ms, from_ms + meetings->slice_ms, .found = part->found};
            part->found.size = 0;
            from_ms = next_news(job, part->to_ms);
        }
        job->next = 0;
        if (!find_kept(job)) return gw_fail_memory(err);
        gw_run_in_parallel(job->kept_count < FEATURES_FOR_THREADS ? 1 : threads, run_lane, job);
        adapt(job, usual_ms);
        status = hand_on(job, take, ctx, err);
    }
    return status;
}

gw_status gw_meetings_find(gw_meetings *meetings, gw_meeting_fn *take, void *ctx, gw_error *err)
{
    search job = {.meetings = meetings};
    const gw_status status = search_all(&job, take, ctx, err);
    for (uint32_t i = 0; i < meetings->count; i++)
        meetings->trails[i].searched_ms = gw_meetings_frontier(meetings, i);
    for (size_t i = 0; i < GW_COUNT_OF(job.slices); i++)
        gw_buffer_free(&job.slices[i].found);
    for (size_t i = 0; i < GW_MOST_THREADS; i++) {
        free(job.lanes[i].all);
        free(job.lanes[i].items);
        free(job.lanes[i].reached);
        free(job.lanes[i].near.handles);
    }
    gw_buffer_free(&job.all.all);
    gw_buffer_free(&job.news.all);
    gw_buffer_free(&job.active);
    free(job.kept);
    return status;
}
