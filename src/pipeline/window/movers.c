#include "pipeline/window/movers.h"

#include "base/machine.h"
#include "pipeline/window/shares.h"

#include <stdlib.h>

static const int64_t DAY_MS = 86400000;

static void free_fix(gw_window_fix *fix)
{
    if (fix->lane_count > 1) free((void *)fix->several);
    fix->lane_count = 0;
}

static void free_mover(gw_window_mover *mover)
{
    for (size_t i = 0; i < mover->count; i++)
        free_fix(&mover->waiting[i]);
    free(mover->waiting);
    free_fix(&mover->last);
    free_fix(&mover->suspect);
}

void gw_window_movers_free(gw_window_movers *movers)
{
    for (size_t i = 0; i < movers->count; i++)
        free_mover(&movers->all[i]);
    free(movers->all);
    gw_id_map_free(&movers->slots);
    gw_deadlines_free(&movers->due);
}

size_t gw_window_movers_bytes(const gw_window_movers *movers)
{
    size_t bytes = movers->count * sizeof *movers->all;
    for (size_t i = 0; i < movers->count; i++)
        bytes += movers->all[i].capacity * sizeof(gw_window_fix);
    return bytes;
}

static uint32_t hash_of(uint64_t id)
{
    return gw_key_hash((gw_text){(const char *)&id, sizeof id});
}

static bool queue(gw_window_movers *movers, const gw_window_mover *mover, int64_t due_ms)
{
    return gw_deadlines_add(&movers->due, (uint32_t)(mover - movers->all), due_ms);
}

/* Features report in turn, so what one needs has left the cache by its next fix. */
static void prefetch_mover(const gw_window_mover *mover)
{
    enum { USUAL_WAITING = 4, USUAL_GROUP_BYTES = 384 };
    gw_prefetch(mover, sizeof *mover);
    if (mover->count) gw_prefetch(mover->waiting, USUAL_WAITING * sizeof *mover->waiting);
    if (mover->last.lane_count != 1) return;
    const gw_window_panes *panes = &mover->last.only->panes;
    gw_prefetch(panes, sizeof(gw_window_lane) + 1);
    gw_prefetch(panes->panes[panes->count - 1], sizeof(gw_window_pane) + USUAL_GROUP_BYTES);
}

gw_window_mover *gw_window_mover_of(gw_window_movers *movers, uint64_t id)
{
    const uint32_t hash = hash_of(id);
    uint32_t number;
    GW_ID_MAP_FIND(&movers->slots, hash, number, movers->all[number].id == id);
    if (number != GW_NO_NUMBER) {
        prefetch_mover(&movers->all[number]);
        return &movers->all[number];
    }
    if (!GW_RESERVE(movers->all, movers->capacity, movers->count + 1) ||
        !gw_id_map_reserve(&movers->slots, 1))
        return NULL;
    gw_id_map_add(&movers->slots, hash, (uint32_t)movers->count);
    gw_window_mover *mover = &movers->all[movers->count++];
    *mover = (gw_window_mover){.id = id};
    return queue(movers, mover, INT64_MIN) ? mover : NULL;
}

/* The last mover takes its number. */
static bool remove_mover(gw_window_movers *movers, uint32_t number)
{
    gw_window_mover *mover = &movers->all[number];
    gw_id_map_remove(&movers->slots, hash_of(mover->id), number);
    free_mover(mover);
    if (number == --movers->count) return true;
    *mover = movers->all[movers->count];
    gw_id_map_remove(&movers->slots, hash_of(mover->id), (uint32_t)movers->count);
    gw_id_map_add(&movers->slots, hash_of(mover->id), number);
    return queue(movers, mover, INT64_MIN);
}

/* By the clock, fixes that are read in one millisecond are no corrections of each other. */
static bool has_event_time(const gw_window_movers *movers)
{
    return movers->lanes->plan->time != NULL;
}

bool gw_window_mover_has_passed(const gw_window_movers *movers, const gw_window_mover *mover,
                                int64_t time_ms)
{
    return time_ms - has_event_time(movers) < gw_tracker_time(&mover->tracker);
}

bool gw_window_fix_hold(gw_window_fix *fix, gw_window_lane *const *lanes, size_t count)
{
    if (count > 1) {
        fix->several = (gw_window_lane **)calloc(count, sizeof *fix->several);
        if (!fix->several) return false;
        memcpy((void *)fix->several, (const void *)lanes, count * sizeof *lanes);
    } else if (count) {
        fix->only = lanes[0];
    }
    fix->lane_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        gw_window_pane *pane = gw_window_pane_with(&lanes[i]->panes, fix->fix.time_ms);
        if (!pane) return false;
        pane->holds++;
    }
    return true;
}

static bool let_go(gw_window_movers *movers, gw_window_fix *fix)
{
    bool whole = true;
    for (size_t i = 0; i < fix->lane_count; i++) {
        gw_window_lane *lane = gw_window_fix_lane(fix, i);
        gw_window_pane *pane = gw_window_pane_with(&lane->panes, fix->fix.time_ms);
        if (pane && --pane->holds == 0) whole &= gw_window_lane_wake(movers->lanes, lane);
    }
    free_fix(fix);
    return whole;
}

static bool precedes(const gw_window_fix *a, const gw_window_fix *b)
{
    return a->fix.time_ms != b->fix.time_ms ? a->fix.time_ms < b->fix.time_ms
                                            : a->arrival < b->arrival;
}

/* There must be room. */
static void put_waiting(gw_window_mover *mover, gw_window_fix fix)
{
    gw_window_fix *heap = mover->waiting;
    size_t at = mover->count++;
    for (; at > 0 && precedes(&fix, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = fix;
}

static gw_window_fix take_waiting(gw_window_mover *mover)
{
    gw_window_fix *heap = mover->waiting;
    const gw_window_fix first = heap[0], last = heap[--mover->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < mover->count; at = child) {
        child += child + 1 < mover->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &last)) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

/* The watermark at which its next fix is certain, or at which it is silent. */
static int64_t next_due(const gw_window_movers *movers, const gw_window_mover *mover, bool *has_fix)
{
    const int64_t fix_ms = mover->count ? mover->waiting[0].fix.time_ms + 1 : INT64_MAX;
    *has_fix = true;
    if (!mover->is_awaited && !mover->tracker.has_suspect) return fix_ms;
    if (mover->count && !movers->rules.max_gap_ms &&
        fix_ms <= gw_tracker_time(&mover->tracker) + GW_LEAST_SILENCE_MS)
        return fix_ms;
    const int64_t silent_ms = gw_tracker_silent_from(&mover->tracker, &movers->rules);
    *has_fix = fix_ms <= silent_ms;
    return *has_fix ? fix_ms : silent_ms;
}

bool gw_window_mover_requeue(gw_window_movers *movers, const gw_window_mover *mover)
{
    const gw_window_plan *plan = movers->lanes->plan;
    const int64_t due_ms = next_due(movers, mover, &(bool){false});
    if (due_ms == INT64_MAX) return true;
    const gw_tracker *tracker = &mover->tracker;
    const int64_t held_ms = mover->is_awaited      ? tracker->last.time_ms
                            : tracker->has_suspect ? tracker->suspect.time_ms
                                                   : due_ms - 1;
    const int64_t needed_ms =
        plan->gap_ms ? held_ms + plan->gap_ms : gw_window_pane_span(plan, held_ms).end_ms;
    return queue(movers, mover, due_ms > needed_ms ? due_ms : needed_ms);
}

bool gw_window_mover_add(gw_window_mover *mover, const gw_window_fix *fix,
                         gw_window_lane *const *lanes, size_t count)
{
    if (!GW_RESERVE(mover->waiting, mover->capacity, mover->count + 1)) return false;
    gw_window_fix held = *fix;
    const bool holds = gw_window_fix_hold(&held, lanes, count);
    put_waiting(mover, held);
    return holds;
}

/* `pane` may be NULL for lack of memory. The metres begin `after_ms` after `source`. */
static bool add_metres(const gw_window_plan *plan, gw_window_pane *pane,
                       const gw_window_fix *source, int64_t after_ms, double metres)
{
    const gw_ancestor ancestor = {
        source->ancestor.id_hash,
        (int64_t)((uint64_t)source->ancestor.time_ms + (uint64_t)after_ms)};
    return pane && gw_window_note_share(plan, pane, 0, ancestor) &&
           gw_total_add(&pane->groups[0]->totals[plan->distance - plan->aggregates],
                        GW_AGGREGATE_DISTANCE, &(gw_value){GW_DOUBLE, .real = metres},
                        (gw_total_turn){0});
}

/* Splits the leg by time. What lies before `open_ms` counts in the pane that starts then. */
static bool share_out(gw_window_lanes *lanes, gw_window_lane *lane, const gw_leg *leg,
                      const gw_window_fix *source, int64_t open_ms)
{
    const gw_window_plan *plan = lanes->plan;
    const int64_t to_ms = leg->to.time_ms, duration_ms = gw_leg_duration(leg);
    int64_t from_ms = leg->from.time_ms;
    do {
        const int64_t at_ms = from_ms > open_ms ? from_ms : open_ms;
        const gw_bucket span = gw_window_pane_span(plan, at_ms);
        const int64_t until_ms = span.end_ms < to_ms ? span.end_ms : to_ms;
        const double part = duration_ms ? (double)(until_ms - from_ms) / (double)duration_ms : 1;
        if (!add_metres(plan, gw_window_lane_pane(lanes, lane, span.start_ms), source,
                        at_ms - source->fix.time_ms, leg->metres * part))
            return false;
        from_ms = until_ms;
    } while (from_ms < to_ms);
    return true;
}

/* A leg that was no longer awaited, as after a pause of the feed, may reach into closed windows. */
static bool add_leg(gw_window_movers *movers, gw_window_lane *lane, const gw_leg *leg,
                    const gw_window_fix *source)
{
    const gw_window_plan *plan = movers->lanes->plan;
    if (plan->gap_ms) {
        const gw_window_pane *session = gw_window_pane_with(&lane->panes, source->fix.time_ms);
        return !session ||
               add_metres(plan, gw_window_lane_pane(movers->lanes, lane, session->start_ms), source,
                          0, leg->metres);
    }
    const int64_t closed_ms = lane->panes.closed_ms, from_ms = leg->from.time_ms;
    const bool is_overdue = from_ms < closed_ms && from_ms < source->fix.time_ms &&
                            gw_window_end(plan, gw_window_earliest(plan, from_ms)) <= closed_ms;
    movers->tally->overdue_legs += is_overdue;
    const bool is_carried = is_overdue && plan->size_ms == plan->slide_ms;
    return share_out(movers->lanes, lane, leg, source,
                     is_carried ? gw_window_latest(plan, closed_ms) : from_ms);
}

static gw_status count_leg(gw_window_movers *movers, const gw_leg *leg, const gw_window_fix *source,
                           gw_error *err)
{
    const gw_window_plan *plan = movers->lanes->plan;
    gw_window_tally *tally = movers->tally;
    const int64_t duration_ms = gw_leg_duration(leg);
    tally->spikes += leg->spikes;
    if (leg->is_silence) {
        tally->silences += duration_ms > 0;
        tally->silent_m += leg->metres;
        return GW_OK;
    }
    if (!(leg->metres > 0)) return GW_OK;
    if (!plan->gap_ms && duration_ms > plan->slide_ms &&
        (size_t)(duration_ms / plan->slide_ms) > plan->memory_limit / GW_LANE_PANE_BYTES)
        return gw_window_fail_limit(plan, err);
    for (size_t i = 0; i < source->lane_count; i++)
        if (!add_leg(movers, gw_window_fix_lane(source, i), leg, source))
            return gw_fail_memory(err);
    return GW_OK;
}

/* `to` becomes the mover's last fix, whatever the outcome. */
static gw_status follow(gw_window_movers *movers, gw_window_mover *mover, const gw_leg *leg,
                        gw_window_fix *to, gw_error *err)
{
    gw_status status = count_leg(movers, leg, mover->is_awaited ? &mover->last : to, err);
    if (!let_go(movers, &mover->last) && status == GW_OK) status = gw_fail_memory(err);
    mover->last = *to;
    mover->is_awaited = true;
    *to = (gw_window_fix){0};
    return status;
}

/* So that ids may come and go. One that reports seldom is kept longer in proportion: if it started
 * anew, its next leg would count as a silence. */
static bool is_forgotten(const gw_window_movers *movers, const gw_window_mover *mover,
                         int64_t time_ms)
{
    const gw_tracker *tracker = &mover->tracker;
    if (mover->is_awaited || tracker->has_suspect) return false;
    if (!tracker->has_fix) return true;
    const int64_t silent_ms = time_ms - gw_tracker_silent_from(tracker, &movers->rules);
    return silent_ms / (30 * DAY_MS / GW_LEAST_SILENCE_MS) >=
           gw_cadence_limit(&tracker->cadence, 0);
}

static gw_status track(gw_window_movers *movers, gw_window_mover *mover, gw_window_fix *fix,
                       gw_error *err)
{
    gw_tracker *tracker = &mover->tracker;
    if (is_forgotten(movers, mover, fix->fix.time_ms)) *tracker = (gw_tracker){0};
    const bool had_suspect = tracker->has_suspect;
    gw_leg legs[2];
    const size_t count = fix->starts_segment
                             ? gw_tracker_start_segment(tracker, &movers->rules, &fix->fix, legs)
                             : gw_tracker_put(tracker, &movers->rules, &fix->fix, 1, legs);
    const bool is_kept = !tracker->has_suspect;
    gw_status status = GW_OK;
    if (had_suspect && count > is_kept)
        status = follow(movers, mover, &legs[0], &mover->suspect, err);
    else if (had_suspect && !let_go(movers, &mover->suspect))
        status = gw_fail_memory(err);
    if (is_kept && status == GW_OK) return follow(movers, mover, &legs[count - 1], fix, err);
    mover->suspect = *fix;
    return status;
}

static gw_status take_next(gw_window_movers *movers, gw_window_mover *mover, gw_error *err)
{
    gw_window_fix fix = take_waiting(mover);
    const bool is_corrected =
        has_event_time(movers) && mover->count && mover->waiting[0].fix.time_ms == fix.fix.time_ms;
    if (!is_corrected && !gw_window_mover_has_passed(movers, mover, fix.fix.time_ms))
        return track(movers, mover, &fix, err);
    return let_go(movers, &fix) ? GW_OK : gw_fail_memory(err);
}

static gw_status stop_awaiting(gw_window_movers *movers, gw_window_mover *mover, gw_error *err)
{
    gw_leg leg;
    const gw_status status = gw_tracker_release(&mover->tracker, &movers->rules, &leg)
                                 ? follow(movers, mover, &leg, &mover->suspect, err)
                                 : GW_OK;
    mover->is_awaited = false;
    if (!mover->count) {
        free(mover->waiting);
        mover->waiting = NULL;
        mover->capacity = 0;
    }
    return status != GW_OK || let_go(movers, &mover->last) ? status : gw_fail_memory(err);
}

gw_status gw_window_mover_catch_up(gw_window_movers *movers, gw_window_mover *mover,
                                   int64_t watermark_ms, gw_error *err)
{
    gw_status status = GW_OK;
    for (bool has_fix; status == GW_OK && next_due(movers, mover, &has_fix) <= watermark_ms;)
        status = (has_fix ? take_next : stop_awaiting)(movers, mover, err);
    return status;
}

gw_status gw_window_movers_advance(gw_window_movers *movers, int64_t due_ms, gw_error *err)
{
    for (uint32_t number; gw_deadlines_take(&movers->due, due_ms + 1, &number);) {
        if (number >= movers->count) continue;
        gw_window_mover *mover = &movers->all[number];
        const gw_status status = gw_window_mover_catch_up(movers, mover, due_ms, err);
        if (status != GW_OK) return status;
        if (!gw_window_mover_requeue(movers, mover)) return gw_fail_memory(err);
    }
    return GW_OK;
}

bool gw_window_movers_sweep(gw_window_movers *movers, int64_t watermark_ms)
{
    if (watermark_ms < movers->swept_ms + DAY_MS) return true;
    movers->swept_ms = watermark_ms;
    for (size_t i = movers->count; i-- > 0;)
        if (!movers->all[i].count && is_forgotten(movers, &movers->all[i], watermark_ms) &&
            !remove_mover(movers, (uint32_t)i))
            return false;
    return true;
}

static bool is_erased(const gw_erased *erased, const gw_window_fix *fix)
{
    const gw_ancestor ancestor = fix->ancestor;
    return gw_erased_meets(erased, ancestor.id_hash, ancestor.time_ms, ancestor.time_ms);
}

static bool erase_from(gw_window_movers *movers, gw_window_mover *mover, const gw_erased *erased)
{
    bool whole = true;
    const size_t count = mover->count;
    mover->count = 0;
    for (size_t i = 0; i < count; i++)
        if (is_erased(erased, &mover->waiting[i]))
            whole &= let_go(movers, &mover->waiting[i]);
        else
            put_waiting(mover, mover->waiting[i]);
    gw_tracker *tracker = &mover->tracker;
    if (tracker->has_suspect && is_erased(erased, &mover->suspect)) {
        whole &= let_go(movers, &mover->suspect);
        tracker->has_suspect = false;
    }
    if (tracker->has_fix && is_erased(erased, &mover->last)) {
        whole &= let_go(movers, &mover->last);
        /* The feature starts anew, with the suspect if it has one. */
        mover->last = mover->suspect;
        mover->suspect = (gw_window_fix){0};
        mover->is_awaited = tracker->has_suspect;
        *tracker = (gw_tracker){mover->last.fix, .has_fix = mover->is_awaited};
    }
    return whole && queue(movers, mover, INT64_MIN);
}

bool gw_window_movers_erase(gw_window_movers *movers, const gw_erased *erased)
{
    for (size_t i = movers->count; i-- > 0;) {
        gw_window_mover *mover = &movers->all[i];
        if (!erase_from(movers, mover, erased) ||
            (!mover->count && !mover->tracker.has_fix && !remove_mover(movers, (uint32_t)i)))
            return false;
    }
    return true;
}
