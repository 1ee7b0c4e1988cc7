/* Open windows as bytes. */
#include "pipeline/window/state.h"

#include "base/arena.h"
#include "pipeline/window/shares.h"

#include <stdlib.h>

/* Of a mover. With the second, each fix that waits says whether it starts a segment. */
enum { IS_AWAITED = 1, HAS_MARKS = 2 };

static void save_shares(const gw_window_pane *pane, gw_buffer *out)
{
    for (size_t i = 0; i < pane->group_count; i++)
        gw_buffer_add_varint(out, pane->groups[i]->additions << 1 | pane->groups[i]->is_spoiled);
    gw_buffer_add_varint(out, pane->share_count);
    for (size_t i = 0; i < pane->share_count; i++) {
        const gw_window_share *share = &pane->shares[i];
        gw_buffer_add_varint(out, share->id_hash);
        gw_buffer_add_varint(out, share->additions);
        gw_put_integer(out, share->first_ms);
        gw_put_integer(out, share->last_ms);
        gw_buffer_add_varint(out, share->group);
    }
}

static void save_pane(const gw_window_panes *panes, const gw_window_pane *pane, gw_buffer *out)
{
    const gw_window_plan *plan = panes->plan;
    gw_put_integer(out, pane->start_ms);
    gw_buffer_add_varint(out, pane->group_count);
    for (size_t i = 0; i < pane->group_count; i++) {
        const gw_window_group *group = pane->groups[i];
        if (!panes->is_of_one_group) gw_put_sized(out, group->key.data, group->key.size);
        gw_buffer_add_varint(out, group->records);
        gw_put_sized(out, group->reduced.data, group->reduced.size);
        for (size_t j = 0; j < plan->aggregate_count; j++)
            gw_total_save(&group->totals[j], plan->aggregates[j].function, out);
    }
    /* In a lane, how long a session has run. Otherwise a count of fixes, which panes once had. */
    gw_buffer_add_varint(out, (uint64_t)(pane->last_ms - pane->start_ms));
    if (plan->tracks_shares) save_shares(pane, out);
}

static void save_panes(const gw_window_panes *panes, gw_buffer *out)
{
    gw_buffer_add_varint(out, panes->count);
    for (size_t i = 0; i < panes->count; i++)
        save_pane(panes, panes->panes[i], out);
}

static void save_lanes(const gw_window_lanes *lanes, gw_buffer *out)
{
    gw_buffer_add_varint(out, lanes->count);
    for (size_t i = 0; i < lanes->count; i++) {
        const gw_window_lane *lane = lanes->all[i];
        gw_put_sized(out, lane->key.data, lane->key.size);
        gw_buffer_add_varint(out, lane->serial);
        gw_put_integer(out, lane->panes.closed_ms);
        save_panes(&lane->panes, out);
    }
    gw_buffer_add_varint(out, lanes->serials);
}

/* All of a fix but its time, position and arrival. */
static void save_ties(const gw_window_plan *plan, const gw_window_fix *fix, gw_buffer *out)
{
    if (plan->tracks_shares) {
        gw_buffer_add_varint(out, fix->ancestor.id_hash);
        gw_put_integer(out, fix->ancestor.time_ms);
    }
    gw_buffer_add_varint(out, fix->lane_count);
    for (size_t i = 0; i < fix->lane_count; i++)
        gw_buffer_add_varint(out, gw_window_fix_lane(fix, i)->number);
}

static void save_mover(const gw_window_plan *plan, const gw_window_mover *mover, gw_buffer *out)
{
    gw_buffer_add_varint(out, mover->id);
    gw_tracker_save(&mover->tracker, out);
    bool has_marks = false;
    for (size_t i = 0; i < mover->count; i++)
        has_marks |= mover->waiting[i].starts_segment;
    gw_buffer_add_varint(out, (mover->is_awaited ? IS_AWAITED : 0) | (has_marks ? HAS_MARKS : 0));
    if (mover->tracker.has_fix) save_ties(plan, &mover->last, out);
    if (mover->tracker.has_suspect) save_ties(plan, &mover->suspect, out);
    gw_buffer_add_varint(out, mover->count);
    for (size_t i = 0; i < mover->count; i++) {
        gw_put_fix(out, &mover->waiting[i].fix);
        gw_buffer_add_varint(out, mover->waiting[i].arrival);
        if (has_marks) gw_buffer_add_varint(out, mover->waiting[i].starts_segment);
        save_ties(plan, &mover->waiting[i], out);
    }
}

void gw_window_state_save(const gw_window_state *state, gw_buffer *out)
{
    const gw_window_plan *plan = state->panes.plan;
    gw_put_integer(out, state->panes.closed_ms);
    gw_buffer_add_varint(out, state->movers.arrivals);
    gw_put_sized(out, state->crs.name, strlen(state->crs.name));
    if (!plan->has_lanes) {
        save_panes(&state->panes, out);
        return;
    }
    save_lanes(&state->lanes, out);
    gw_buffer_add_varint(out, state->movers.count);
    for (size_t i = 0; i < state->movers.count; i++)
        save_mover(plan, &state->movers.all[i], out);
}

/* As panes once held them. A record in several groups gave one for each, with the same arrival. */
typedef struct {
    uint64_t mover;
    gw_window_fix fix;
    uint64_t group_after; /* One more than its number, or 0 if it was in no fence. */
} old_fix;

typedef struct {
    gw_window_state *state;
    const gw_window_plan *plan;
    gw_unread *in;
    gw_window_layout layout;
    gw_arena *scratch;
    gw_window_lane **lanes; /* Of the fix at hand. */
    size_t lane_count, lane_capacity;
    old_fix *fixes; /* Of the pane at hand. */
    size_t fix_count, fix_capacity;
} reading;

static int64_t take_time(gw_unread *in)
{
    const int64_t time_ms = gw_take_integer(in);
    in->failed |= time_ms < GW_WINDOW_DAWN || time_ms > GW_WINDOW_DUSK / 2;
    return in->failed ? 0 : time_ms;
}

/* One that is saved as the time since another. */
static int64_t take_time_after(gw_unread *in, int64_t start_ms)
{
    const uint64_t since_ms = gw_take_varint(in);
    in->failed |= since_ms > (uint64_t)(GW_TIME_MAX - GW_TIME_MIN);
    return in->failed ? start_ms : start_ms + (int64_t)since_ms;
}

static gw_ancestor take_ancestor(gw_unread *in)
{
    const uint64_t id_hash = gw_take_varint(in);
    return (gw_ancestor){id_hash, gw_take_integer(in)};
}

static void restore_group(reading *r, gw_window_lane *lane, gw_window_pane *pane)
{
    gw_unread *in = r->in;
    const size_t expected = pane->group_count;
    const gw_bytes key = lane ? lane->key : gw_take_sized(in);
    in->failed |= in->failed || (lane ? gw_window_group_of(&lane->panes, pane, key, lane->identity)
                                      : gw_window_state_group(r->state, pane, key)) != expected;
    if (in->failed) return;
    gw_window_group *group = pane->groups[expected];
    group->records = gw_take_varint(in);
    group->additions = 1;
    const gw_bytes reduced = gw_take_sized(in);
    gw_buffer_add(&group->reduced, reduced.data, reduced.size);
    pane->bytes += group->reduced.capacity;
    in->failed |= group->reduced.failed;
    for (size_t i = 0; i < r->plan->aggregate_count; i++) {
        const gw_aggregate_function function = r->plan->aggregates[i].function;
        gw_total_restore(&group->totals[i], function, in, r->scratch);
        pane->bytes += gw_total_bytes(&group->totals[i], function);
    }
    gw_arena_reset(r->scratch);
}

static void take_old_fix(reading *r, const gw_window_pane *pane)
{
    gw_unread *in = r->in;
    old_fix old = {.mover = gw_take_varint(in)};
    old.fix.arrival = gw_take_varint(in);
    gw_fix *fix = &old.fix.fix;
    fix->time_ms = take_time_after(in, pane->start_ms);
    old.group_after = gw_take_varint(in);
    fix->point.x = gw_take_real(in);
    fix->point.y = gw_take_real(in);
    in->failed |= !r->plan->distance || old.group_after > pane->group_count ||
                  !(fabs(fix->point.x) + fabs(fix->point.y) <= 2 * GW_PLANE_LIMIT) ||
                  !GW_RESERVE(r->fixes, r->fix_capacity, r->fix_count + 1);
    if (!in->failed) r->fixes[r->fix_count++] = old;
}

static void restore_shares(reading *r, gw_window_pane *pane)
{
    gw_unread *in = r->in;
    for (size_t i = 0; i < pane->group_count; i++) {
        const uint64_t number = gw_take_varint(in);
        pane->groups[i]->additions = number >> 1;
        pane->groups[i]->is_spoiled = number & 1;
    }
    for (size_t i = 0; i < r->fix_count; i++)
        r->fixes[i].fix.ancestor = take_ancestor(in);
    for (uint64_t left = gw_take_varint(in); left && !in->failed; left--) {
        gw_window_share share = {.id_hash = gw_take_varint(in)};
        share.additions = gw_take_varint(in);
        share.first_ms = gw_take_integer(in);
        share.last_ms = gw_take_integer(in);
        const uint64_t group = gw_take_varint(in);
        share.group = (uint32_t)group;
        in->failed |= group >= pane->group_count || !gw_window_add_share(pane, &share);
    }
}

static bool note_lane(reading *r, gw_window_lane *lane)
{
    if (!lane || !GW_RESERVE(r->lanes, r->lane_capacity, r->lane_count + 1)) return false;
    r->lanes[r->lane_count++] = lane;
    return true;
}

/* `lanes` has room for one for each group. */
static bool move_to_lanes(reading *r, gw_window_pane *pane, gw_window_lane **lanes)
{
    gw_window_state *state = r->state;
    for (size_t i = 0; i < pane->group_count; i++) {
        lanes[i] = gw_window_state_lane(state, pane->groups[i]->key);
        gw_window_pane *own =
            lanes[i] ? gw_window_lane_pane(&state->lanes, lanes[i], pane->start_ms) : NULL;
        if (!own || own->groups[0]->additions) return false;
        gw_window_move_group(r->plan, pane->groups[i], own, 0);
    }
    for (size_t i = 0; i < pane->share_count; i++) {
        gw_window_share share = pane->shares[i];
        gw_window_pane *own = gw_window_pane_with(&lanes[share.group]->panes, pane->start_ms);
        share.group = 0;
        if (!gw_window_add_share(own, &share)) return false;
    }
    for (size_t i = 0; i < r->fix_count; i++) {
        const old_fix *old = &r->fixes[i];
        if (old->group_after && !note_lane(r, lanes[old->group_after - 1])) return false;
        if (i + 1 < r->fix_count && old[1].fix.arrival == old->fix.arrival) continue;
        gw_window_mover *mover = gw_window_mover_of(&state->movers, old->mover);
        if (!mover || !gw_window_mover_add(mover, &old->fix, r->lanes, r->lane_count)) return false;
        r->lane_count = 0;
    }
    return true;
}

/* No distance was worked out before its window closed, so the fixes can be taken as new. */
static void convert_pane(reading *r, gw_window_pane *pane)
{
    gw_window_lane **lanes = (gw_window_lane **)calloc(pane->group_count + 1, sizeof *lanes);
    r->in->failed |= !lanes || !move_to_lanes(r, pane, lanes);
    free((void *)lanes);
    r->fix_count = 0;
    gw_window_drop_pane(&r->state->panes, 0);
}

/* Of a lane, or else the state's own. */
static void restore_panes(reading *r, gw_window_lane *lane)
{
    gw_unread *in = r->in;
    gw_window_panes *panes = lane ? &lane->panes : &r->state->panes;
    int64_t before_ms = INT64_MIN;
    for (uint64_t left = gw_take_varint(in); left && !in->failed; left--) {
        gw_window_pane *pane = gw_window_pane_at(panes, take_time(in));
        in->failed |= !pane || pane->start_ms <= before_ms;
        if (!pane) return;
        before_ms = pane->start_ms;
        for (uint64_t groups = gw_take_varint(in); groups && !in->failed; groups--)
            restore_group(r, lane, pane);
        if (lane) pane->last_ms = take_time_after(in, pane->start_ms);
        for (uint64_t fixes = lane ? 0 : gw_take_varint(in); fixes && !in->failed; fixes--)
            take_old_fix(r, pane);
        if (r->layout.has_shares && !in->failed) restore_shares(r, pane);
        if (!lane && r->plan->has_lanes && !in->failed) convert_pane(r, pane);
    }
}

static void restore_lanes(reading *r)
{
    gw_unread *in = r->in;
    gw_window_lanes *lanes = &r->state->lanes;
    for (uint64_t left = gw_take_varint(in); left && !in->failed; left--) {
        const size_t expected = lanes->count;
        const gw_bytes key = gw_take_sized(in);
        gw_window_lane *lane = in->failed ? NULL : gw_window_state_lane(r->state, key);
        in->failed |= !lane || lane->number != expected;
        if (!lane) return;
        lane->serial = gw_take_varint(in);
        lane->panes.closed_ms = take_time(in);
        restore_panes(r, lane);
    }
    lanes->serials = gw_take_varint(in);
}

/* Its lanes are left in `r`. */
static void take_ties(reading *r, gw_window_fix *fix)
{
    gw_unread *in = r->in;
    const gw_window_lanes *lanes = &r->state->lanes;
    if (r->layout.has_shares) fix->ancestor = take_ancestor(in);
    r->lane_count = 0;
    for (uint64_t left = gw_take_varint(in); left && !in->failed; left--) {
        const uint64_t number = gw_take_varint(in);
        in->failed |= number >= lanes->count || !note_lane(r, lanes->all[number]);
    }
}

static void restore_tracked(reading *r, gw_window_fix *fix, gw_fix tracked)
{
    fix->fix = tracked;
    take_ties(r, fix);
    r->in->failed = r->in->failed || !gw_window_fix_hold(fix, r->lanes, r->lane_count);
}

static void restore_mover(reading *r)
{
    gw_unread *in = r->in;
    gw_window_movers *movers = &r->state->movers;
    const size_t before = movers->count;
    gw_window_mover *mover = gw_window_mover_of(movers, gw_take_varint(in));
    in->failed |= movers->count == before || !mover;
    if (in->failed) return;
    gw_tracker *tracker = &mover->tracker;
    gw_tracker_restore(tracker, in);
    const uint64_t flags = gw_take_varint(in);
    mover->is_awaited = flags & IS_AWAITED && tracker->has_fix;
    if (tracker->has_fix) restore_tracked(r, &mover->last, tracker->last);
    if (tracker->has_suspect) restore_tracked(r, &mover->suspect, tracker->suspect);
    for (uint64_t left = gw_take_varint(in); left && !in->failed; left--) {
        gw_window_fix fix = {.fix = gw_take_fix(in)};
        fix.arrival = gw_take_varint(in);
        fix.starts_segment = flags & HAS_MARKS && gw_take_varint(in);
        take_ties(r, &fix);
        in->failed = in->failed || !gw_window_mover_add(mover, &fix, r->lanes, r->lane_count);
    }
}

void gw_window_state_restore(gw_window_state *state, gw_unread *in, gw_window_layout layout,
                             gw_arena *scratch)
{
    reading r = {state, state->panes.plan, in, layout, .scratch = scratch};
    state->panes.closed_ms = take_time(in);
    state->movers.arrivals = gw_take_varint(in);
    const gw_bytes name = gw_take_sized(in);
    const char *crs_name = gw_arena_copy(scratch, name.data, name.size);
    in->failed |= !crs_name || gw_crs_parse(crs_name, &state->crs, NULL) != GW_OK ||
                  (layout.has_lanes && !r.plan->has_lanes);
    if (layout.has_lanes) {
        restore_lanes(&r);
        uint64_t left = gw_take_varint(in);
        in->failed |= left && !r.plan->distance;
        for (; left && !in->failed; left--)
            restore_mover(&r);
    } else {
        restore_panes(&r, NULL);
    }
    free((void *)r.lanes);
    free(r.fixes);
}
