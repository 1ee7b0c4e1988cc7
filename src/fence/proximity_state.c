/* A feature's legs and meetings as bytes. Each side of a pair saves it with its own position only,
 * so that an erasure can go feature by feature. */
#include "feature/value_bytes.h"
#include "fence/proximity.h"

typedef struct {
    int64_t oldest_ms, newest_ms; /* Of the positions that follow. */
    gw_bytes legs;                /* Empty if they have been erased. */
} head;

static void write_head(const head *saved, gw_buffer *out)
{
    gw_put_time(out, saved->oldest_ms);
    gw_put_time(out, saved->newest_ms);
    gw_put_sized(out, saved->legs.data, saved->legs.size);
}

static head take_head(gw_unread *in)
{
    head saved = {.oldest_ms = gw_take_time(in)};
    saved.newest_ms = gw_take_time(in);
    saved.legs = gw_take_sized(in);
    return saved;
}

static void write_pair(gw_text other, const pair *p, int side, gw_buffer *out)
{
    gw_put_sized(out, other.data, other.size);
    gw_buffer_add_varint(out, p->phase);
    gw_buffer_add_varint(out, p->reason);
    gw_buffer_add_varint(out, (uint64_t)p->is_started | (uint64_t)p->has_dwelt << 1);
    gw_put_time(out, p->known_ms);
    gw_put_time(out, p->entered_ms);
    gw_put_time(out, p->change_ms);
    gw_put_real(out, p->places[side].x);
    gw_put_real(out, p->places[side].y);
}

/* What follows the other's id. */
static void take_pair(gw_unread *in, pair *p, int side)
{
    p->is_open = true;
    p->phase = (uint8_t)take_up_to(in, LEAVING);
    p->reason = (uint8_t)take_up_to(in, GW_FENCE_SILENT);
    const uint64_t flags = gw_take_varint(in);
    p->is_started = flags & 1;
    p->has_dwelt = flags & 2;
    p->known_ms = gw_take_time(in);
    p->entered_ms = gw_take_time(in);
    p->change_ms = gw_take_time(in);
    p->places[side].x = gw_take_real(in);
    p->places[side].y = gw_take_real(in);
}

void gw_neighbour_save(const gw_proximity *near, const mover *m, gw_buffer *out)
{
    const neighbour *n = neighbour_of(near, m);
    if (!n) return;
    GW_SCOPED(gw_buffer_free) gw_buffer legs = {0};
    if (!n->is_erased) {
        gw_buffer_add_varint(&legs, n->is_silent);
        gw_put_time(&legs, n->started_ms);
        gw_put_time(&legs, n->first_ms);
        gw_put_time(&legs, n->earlier_round_ms);
        gw_put_time(&legs, n->clock_ms);
        gw_tracker_save(&n->tracker, &legs);
        gw_meetings_save(near->meetings, n->handle, &legs);
    }
    out->failed |= legs.failed;
    write_head(&(head){gw_neighbour_oldest(near, n), m->placed_ms, gw_buffer_bytes(&legs)}, out);
    for (size_t i = 0; i < n->pairs.count; i++) {
        const pair *p = &near->pairs[n->pairs.handles[i]];
        const int side = p->sides[1] == n;
        write_pair(gw_text_of(p->sides[1 - side]->id), p, side, out);
    }
}

bool gw_neighbour_restore(gw_fence_engine *engine, const mover *m, gw_bytes saved)
{
    neighbour *n = gw_neighbour_new(engine, m);
    if (!n) return true;
    n->saved_pairs = gw_unread_of(saved);
    const gw_bytes legs = take_head(&n->saved_pairs).legs;
    n->is_erased = legs.size == 0;
    if (n->is_erased) return true;
    gw_unread in = gw_unread_of(legs);
    n->is_silent = n->is_overdue = take_up_to(&in, 1);
    n->started_ms = gw_take_time(&in);
    n->first_ms = gw_take_time(&in);
    n->earlier_round_ms = gw_take_time(&in);
    n->clock_ms = gw_take_time(&in);
    gw_tracker_restore(&n->tracker, &in);
    engine->out_of_memory |= !gw_meetings_restore(engine->near->meetings, n->handle, &in);
    n->frontier_ms = gw_meetings_frontier(engine->near->meetings, n->handle);
    if (engine->options.carried_count)
        gw_buffer_add(&n->packed, feature_of_mover(engine, m).packed, m->packed_size);
    engine->out_of_memory |= n->packed.failed;
    return !in.failed && n->tracker.has_fix && n->frontier_ms == n->tracker.last.time_ms;
}

bool gw_neighbours_link(gw_fence_engine *engine)
{
    gw_proximity *near = engine->near;
    for (size_t i = 0; i < near->count; i++) {
        neighbour *n = near->all[i];
        gw_unread *in = &n->saved_pairs;
        while (in->at != in->end && !in->failed && !engine->out_of_memory) {
            const gw_text id = gw_bytes_text(gw_take_sized(in));
            neighbour *other = neighbour_of(near, gw_mover_find(engine, id));
            if (!other || other == n) return false;
            pair *p = gw_pair_of(near, n, other);
            if (p) take_pair(in, p, p->sides[1] == n);
            engine->out_of_memory |= !p;
        }
        if (in->failed) return false;
    }
    return true;
}

bool gw_neighbour_erase(gw_bytes saved, const gw_erased *erased, uint64_t id_hash, bool goes,
                        gw_buffer *out)
{
    gw_unread in = gw_unread_of(saved);
    head kept = take_head(&in);
    goes |= gw_erased_meets(erased, id_hash, kept.oldest_ms, kept.newest_ms);
    if (goes) kept.legs = (gw_bytes){0};
    write_head(&kept, out);
    while (in.at != in.end && !in.failed) {
        const gw_text other = gw_bytes_text(gw_take_sized(&in));
        pair p;
        take_pair(&in, &p, 0);
        if (goes) p.places[0] = NOWHERE;
        write_pair(other, &p, 0, out);
    }
    return !in.failed;
}
