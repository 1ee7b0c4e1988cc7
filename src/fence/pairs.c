/* Two features, from their first contact to their exit. The phases are those of a visit, but time
 * passes for a pair only as far as the legs of both are known. */
#include "fence/proximity.h"

#include "base/pages.h"

static uint32_t hash_of(const neighbour *a, const neighbour *b)
{
    const uint32_t handles[] = {a->handle, b->handle};
    return gw_key_hash((gw_text){(const char *)handles, sizeof handles});
}

pair *gw_pair_of(gw_proximity *near, neighbour *a, neighbour *b)
{
    neighbour *first = a->handle < b->handle ? a : b, *second = first == a ? b : a;
    const uint32_t hash = hash_of(first, second);
    uint32_t number;
    GW_ID_MAP_FIND(&near->pair_ids, hash, number,
                   near->pairs[number].sides[0] == first && near->pairs[number].sides[1] == second);
    if (number != GW_NO_NUMBER) return &near->pairs[number];
    gw_handles *spare = &near->spare_pairs;
    if (!gw_id_map_reserve(&near->pair_ids, 1) ||
        !GW_RESERVE_PAGES(near->pairs, near->pair_capacity, near->pair_count + 1) ||
        !GW_RESERVE(spare->handles, spare->capacity, near->pair_count + 1) ||
        !GW_RESERVE(a->pairs.handles, a->pairs.capacity, a->pairs.count + 1) ||
        !GW_RESERVE(b->pairs.handles, b->pairs.capacity, b->pairs.count + 1))
        return NULL;
    number = spare->count ? spare->handles[--spare->count] : (uint32_t)near->pair_count++;
    a->pairs.handles[a->pairs.count++] = b->pairs.handles[b->pairs.count++] = number;
    gw_id_map_add(&near->pair_ids, hash, number);
    near->pairs[number] = (pair){.sides = {first, second}, .places = {NOWHERE, NOWHERE}};
    return &near->pairs[number];
}

static void drop(gw_proximity *near, uint32_t number)
{
    const pair *p = &near->pairs[number];
    for (int side = 0; side < 2; side++) {
        gw_handles *own = &p->sides[side]->pairs;
        size_t at = --own->count;
        while (own->handles[at] != number)
            at--;
        own->handles[at] = own->handles[own->count];
    }
    gw_id_map_remove(&near->pair_ids, hash_of(p->sides[0], p->sides[1]), number);
    near->spare_pairs.handles[near->spare_pairs.count++] = number;
}

gw_status gw_pairs_collect(const gw_meeting *meeting, void *ctx, gw_error *err)
{
    const gw_fence_engine *engine = ctx;
    gw_proximity *near = engine->near;
    const gw_fence_rules *rules = &engine->options.rules;
    pair *p = gw_pair_of(near, near->all[meeting->handles[0]], near->all[meeting->handles[1]]);
    if (!p || near->contact_count == UINT32_MAX ||
        !GW_RESERVE_PAGES(near->contacts, near->contact_capacity, near->contact_count + 2))
        return gw_fail_memory(err);
    gw_contact close = meeting->contact;
    if (rules->margin_m > 0 && !gw_stretch_within(&meeting->stretch, rules->radius_m, &close))
        close.first_ms = INT64_MAX;
    const uint32_t number = (uint32_t)++near->contact_count;
    near->contacts[number] = (contact){meeting->contact.first_ms, meeting->contact.last_ms,
                                       close.first_ms, meeting->stretch.to_ms, 0};
    *(p->first ? &near->contacts[p->last].next : &p->first) = number;
    p->last = number;
    return GW_OK;
}

/* No record stands behind it, so its id is the same in whatever order the features' fixes came. */
static queued_event *queue(gw_fence_engine *engine, gw_fence_kind kind, const neighbour *n,
                           int64_t time_ms, gw_point place)
{
    return add_event(engine, (queued_event){.time_ms = time_ms,
                                            .exit_ms = time_ms,
                                            .detected_ms = n->clock_ms,
                                            .duration_ms = -1,
                                            .renamed_from = n->renamed_from,
                                            .position = place,
                                            .feature = n->id,
                                            .packed = n->packed.size ? n->packed.data : NULL,
                                            .fence = &gw_no_fence,
                                            .partition = n->partition,
                                            .kind = (uint8_t)kind});
}

static void announce(gw_fence_engine *engine, const pair *p, gw_fence_kind kind, int64_t time_ms)
{
    for (int side = 0; side < 2; side++) {
        const neighbour *other = p->sides[1 - side];
        queued_event *event = queue(engine, kind, p->sides[side], time_ms, p->places[side]);
        if (!event) return;
        event->fence = &other->as_fence;
        if (other->clock_ms > event->detected_ms) event->detected_ms = other->clock_ms;
        if (kind != GW_FENCE_DWELL) event->reason = p->reason;
        if (kind == GW_FENCE_EXIT && !p->is_started) event->duration_ms = time_ms - p->entered_ms;
    }
}

static void place(const gw_proximity *near, pair *p, int64_t time_ms)
{
    for (int side = 0; side < 2; side++)
        p->places[side] = gw_meetings_position(near->meetings, p->sides[side]->handle, time_ms);
}

/* They are no longer in contact after `known_ms`. */
static void part(pair *p, gw_fence_reason reason)
{
    p->is_open = p->phase != ENTERING;
    if (p->phase != INSIDE) return;
    p->phase = LEAVING;
    p->change_ms = p->known_ms;
    p->reason = (uint8_t)reason;
}

static void end(gw_fence_engine *engine, pair *p)
{
    if (p->is_open) announce(engine, p, GW_FENCE_EXIT, p->change_ms);
    p->is_open = false;
}

/* The first time in the span, both ends included, after which it is known to have no leg. */
static int64_t first_silence(const gw_proximity *near, const neighbour *n, int64_t from_ms,
                             int64_t to_ms)
{
    gw_leg leg;
    for (; from_ms <= to_ms && from_ms < n->frontier_ms; from_ms = leg.to.time_ms)
        if (!gw_meetings_leg_after(near->meetings, n->handle, from_ms, &leg) || leg.is_silence)
            return from_ms;
    return n->is_silent && n->frontier_ms <= to_ms ? n->frontier_ms : INT64_MAX;
}

/* Until then, there is no further contact. */
static void pass(gw_fence_engine *engine, pair *p, int64_t until_ms)
{
    const int64_t one_ms = first_silence(engine->near, p->sides[0], p->known_ms, until_ms);
    const int64_t other_ms = first_silence(engine->near, p->sides[1], p->known_ms, until_ms);
    const int64_t silent_ms = one_ms < other_ms ? one_ms : other_ms;
    if (until_ms == p->known_ms && silent_ms == INT64_MAX) return;
    part(p, silent_ms == p->known_ms ? GW_FENCE_SILENT : GW_FENCE_MOVED);
    p->known_ms = until_ms;
    if (silent_ms != INT64_MAX || until_ms - p->change_ms >= engine->options.rules.hold_ms)
        end(engine, p);
}

static void touch(gw_fence_engine *engine, pair *p, const contact *c)
{
    const gw_proximity *near = engine->near;
    const gw_fence_rules *rules = &engine->options.rules;
    if (p->is_open && c->first_ms > p->known_ms) pass(engine, p, c->first_ms);
    if (!p->is_open) {
        if (c->close_ms == INT64_MAX) return;
        p->is_open = true;
        p->phase = ENTERING;
        p->entered_ms = p->change_ms = c->close_ms;
        p->is_started =
            p->sides[0]->started_ms == c->close_ms || p->sides[1]->started_ms == c->close_ms;
        p->reason = p->is_started ? GW_FENCE_STARTED : GW_FENCE_MOVED;
        p->has_dwelt = false;
        place(near, p, c->close_ms);
    }
    p->known_ms = c->last_ms;
    const int64_t lasted_ms = c->last_ms - p->entered_ms;
    if (p->phase == ENTERING) {
        if (lasted_ms <= 0 || lasted_ms < rules->hold_ms) return;
        announce(engine, p, GW_FENCE_ENTER, p->entered_ms);
    }
    p->phase = INSIDE;
    if (rules->dwell_ms && !p->has_dwelt && lasted_ms >= rules->dwell_ms) {
        const int64_t dwelt_ms = p->entered_ms + rules->dwell_ms;
        place(near, p, dwelt_ms > c->first_ms ? dwelt_ms : c->first_ms);
        announce(engine, p, GW_FENCE_DWELL, dwelt_ms);
        p->has_dwelt = true;
    }
    place(near, p, c->last_ms);
}

static void judge(gw_fence_engine *engine, pair *p)
{
    const int64_t one_ms = p->sides[0]->frontier_ms, other_ms = p->sides[1]->frontier_ms;
    const int64_t known_ms = one_ms < other_ms ? one_ms : other_ms;
    const contact *contacts = engine->near->contacts;
    for (; p->first && contacts[p->first].known_ms <= known_ms; p->first = contacts[p->first].next)
        touch(engine, p, &contacts[p->first]);
    if (p->is_open && known_ms >= p->known_ms) pass(engine, p, known_ms);
}

void gw_pairs_replay(gw_fence_engine *engine, const step *now)
{
    gw_proximity *near = engine->near;
    const neighbour *n = now->who;
    for (size_t i = n->pairs.count; i-- > 0;) {
        const uint32_t number = n->pairs.handles[i];
        pair *p = &near->pairs[number];
        if (now->kind != GOES) {
            judge(engine, p);
        } else if (p->is_open) {
            part(p, (gw_fence_reason)now->reason);
            end(engine, p);
        }
        if (now->kind == GOES || (!p->is_open && !p->first)) drop(near, number);
    }
    if (now->kind == FALLS_SILENT && engine->options.tells_silences)
        queue(engine, GW_FENCE_SILENCE, n, n->frontier_ms,
              gw_meetings_position(near->meetings, n->handle, n->frontier_ms));
}
