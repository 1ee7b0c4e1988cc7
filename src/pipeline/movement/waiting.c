#include "pipeline/movement/waiting.h"

#include "base/text.h"
#include "feature/value_bytes.h"
#include "leg/tracker.h"
#include "wire/update.h"

#include <stdlib.h>

enum { NEW_FOR_MS = 3600 * 1000 };

/* A saved arrival has these above its lead. */
static const uint64_t HAS_VERDICT = UINT64_C(1) << 32, STARTS_SEGMENT = UINT64_C(1) << 33;

typedef struct gw_waiter {
    gw_arrival *held; /* In order of arrival. */
    size_t count, capacity;
    size_t due;          /* So many have waited long enough, */
    int64_t used_ms;     /* and so all fixes up to this time count as used. */
    int64_t last_ms;     /* The latest time of those that have been held. */
    int64_t ahead_ms;    /* None that is held and has a lead has a later event time. */
    int64_t lag_ms;      /* By which its newest fix was written later. */
    int64_t admitted_ms; /* The log time of the first fix that this process has held. */
    bool is_previewed;
} waiter;

static void forget(gw_waiting *room, uint32_t number)
{
    free(room->waiters[number].held);
    room->waiters[number] = (waiter){0};
    gw_movement_remove(room->engine, number);
}

void gw_waiting_free(gw_waiting *room)
{
    for (size_t i = 0; i < room->capacity; i++)
        free(room->waiters[i].held);
    free(room->waiters);
    gw_deadlines_free(&room->deadlines);
    gw_buffer_free(&room->ranked);
    gw_buffer_free(&room->fixes);
}

/* GW_NO_NUMBER if memory has run out. */
static uint32_t admit(gw_waiting *room, gw_mover_name name, int roles)
{
    uint32_t number = gw_movement_find(room->engine, name);
    if (number != GW_NO_NUMBER) return number;
    const size_t had = room->capacity;
    if (!GW_RESERVE(room->waiters, room->capacity, gw_movement_count(room->engine) + 1))
        return GW_NO_NUMBER;
    memset(room->waiters + had, 0, (room->capacity - had) * sizeof *room->waiters);
    number = gw_movement_add(room->engine, name, roles);
    if (number != GW_NO_NUMBER)
        room->waiters[number] =
            (waiter){.used_ms = INT64_MIN, .last_ms = INT64_MIN, .ahead_ms = INT64_MIN};
    return number;
}

static int64_t due_at(const gw_waiting *room, const gw_arrival *held)
{
    return (room->is_in_backlog ? held->fix.time_ms : held->log_time_ms) + room->lateness_ms;
}

/* It is done for each fix too, so that what is late depends on the log alone, and not on ticks. */
static void find_due(const gw_waiting *room, waiter *own, int64_t clock_ms)
{
    for (; own->due < own->count && due_at(room, &own->held[own->due]) < clock_ms; own->due++) {
        const gw_arrival *held = &own->held[own->due];
        if (held->fix.time_ms < own->used_ms || held->is_void) continue;
        own->used_ms = held->fix.time_ms;
        own->lag_ms = held->log_time_ms - held->fix.time_ms;
    }
}

/* False if memory has run out. */
static bool hold(waiter *own, gw_arrival held)
{
    if (!own->held) own->admitted_ms = held.log_time_ms;
    if (!GW_RESERVE(own->held, own->capacity, own->count + 1)) return false;
    own->held[own->count++] = held;
    if (held.fix.time_ms > own->last_ms) own->last_ms = held.fix.time_ms;
    if (held.lead_ms) own->ahead_ms = held.fix.time_ms + GW_CLOCK_SKEW_MS;
    return true;
}

/* A version whose clock was ahead goes by its log time, so its correction has another time. */
static void drop_corrected(waiter *own, int64_t event_ms)
{
    for (size_t i = own->count; event_ms <= own->ahead_ms && i-- > own->due;) {
        gw_arrival *held = &own->held[i];
        if (held->log_time_ms < event_ms - GW_CLOCK_SKEW_MS) return;
        if (held->lead_ms && held->fix.time_ms + held->lead_ms == event_ms) held->is_void = true;
    }
}

gw_status gw_waiting_add(gw_waiting *room, gw_mover_name name, int roles, gw_arrival arrival,
                         bool *is_late, gw_error *err)
{
    *is_late = false;
    const uint32_t number =
        arrival.is_void ? gw_movement_find(room->engine, name) : admit(room, name, roles);
    if (number == GW_NO_NUMBER) return arrival.is_void ? GW_OK : gw_fail_memory(err);
    waiter *own = &room->waiters[number];
    const int64_t time_ms = arrival.fix.time_ms, due_ms = due_at(room, &arrival);
    if (!room->is_out_of_step) find_due(room, own, due_ms - room->lateness_ms);
    drop_corrected(own, time_ms + arrival.lead_ms);
    *is_late = time_ms <= own->used_ms && !arrival.is_void;
    if (time_ms <= own->used_ms || (arrival.is_void && time_ms > own->last_ms)) return GW_OK;
    return hold(own, arrival) && gw_deadlines_add(&room->deadlines, number, due_ms)
               ? GW_OK
               : gw_fail_memory(err);
}

/* The log time has been replaced with the order of arrival. */
static int by_time(const void *left, const void *right)
{
    const gw_arrival *a = left, *b = right;
    return a->fix.time_ms != b->fix.time_ms ? (a->fix.time_ms > b->fix.time_ms ? 1 : -1)
                                            : (a->log_time_ms > b->log_time_ms ? 1 : -1);
}

static void note_newest(gw_waiting *room, uint32_t number)
{
    const int64_t newest_ms = gw_movement_time(room->engine, number);
    if (newest_ms > room->newest_ms) room->newest_ms = newest_ms;
}

/* `fixes` is room for them all. */
static void put(gw_movement *engine, uint32_t number, const gw_arrival *arrivals, size_t count,
                gw_fix *fixes)
{
    size_t gathered = 0;
    for (const gw_arrival *each = arrivals; each < arrivals + count; each++) {
        gw_verdict_note(engine, number, each->fix.time_ms, each->verdict);
        if (!each->starts_segment) {
            fixes[gathered++] = each->fix;
            continue;
        }
        gw_movement_put(engine, 0, number, fixes, gathered);
        gw_movement_start_segment(engine, 0, number, &each->fix);
        gathered = 0;
    }
    gw_movement_put(engine, 0, number, fixes, gathered);
}

static gw_status release(gw_waiting *room, uint32_t number, int64_t clock_ms, gw_error *err)
{
    waiter *own = &room->waiters[number];
    find_due(room, own, clock_ms);
    if (own->due == 0) return GW_OK;
    gw_arrival *used = (gw_arrival *)gw_buffer_reserve(&room->ranked, own->count * sizeof *used);
    gw_fix *fixes = (gw_fix *)gw_buffer_reserve(&room->fixes, own->count * sizeof *fixes);
    if (!used || !fixes) return gw_fail_memory(err);
    size_t count = 0, kept = 0, distinct = 0;
    bool is_sorted = true;
    for (size_t i = 0; i < own->count; i++) {
        if (own->held[i].fix.time_ms > own->used_ms) {
            if (i >= own->due) own->held[kept++] = own->held[i];
            continue;
        }
        is_sorted &= count == 0 || used[count - 1].fix.time_ms <= own->held[i].fix.time_ms;
        used[count] = own->held[i];
        used[count++].log_time_ms = (int64_t)i;
    }
    if (!is_sorted) qsort(used, count, sizeof *used, by_time);
    for (size_t i = 0; i < count; i++)
        if (!used[i].is_void && (i + 1 == count || used[i + 1].fix.time_ms != used[i].fix.time_ms))
            used[distinct++] = used[i];
    put(room->engine, number, used, distinct, fixes);
    note_newest(room, number);
    own->count = kept;
    own->due = 0;
    own->is_previewed &= distinct == 0;
    return GW_OK;
}

/* For one with no fix waiting. Its own clock runs on from its newest fix. Gives when to look at it
 * again, or INT64_MAX. */
static int64_t watch(gw_waiting *room, uint32_t number, int64_t clock_ms, bool may_forget)
{
    if (gw_movement_time(room->engine, number) == INT64_MIN) { /* Its fixes were taken back. */
        forget(room, number);
        return INT64_MAX;
    }
    waiter *own = &room->waiters[number];
    const int64_t behind_ms = (room->is_in_backlog ? 0 : own->lag_ms) + room->lateness_ms;
    const int64_t silent_ms = gw_movement_silent_from(room->engine, number) + behind_ms;
    if (clock_ms <= silent_ms) return silent_ms;
    if (gw_movement_pass(room->engine, number, clock_ms - behind_ms)) own->is_previewed = false;
    if (room->is_in_backlog) return INT64_MAX;
    if (own->is_previewed && may_forget && clock_ms > silent_ms + GW_FORGOTTEN_AFTER_MS) {
        forget(room, number);
        return INT64_MAX;
    }
    if (!own->is_previewed) gw_movement_preview(room->engine, number);
    own->is_previewed = true;
    return silent_ms + GW_FORGOTTEN_AFTER_MS > clock_ms ? silent_ms + GW_FORGOTTEN_AFTER_MS
                                                        : clock_ms;
}

static gw_status release_due(gw_waiting *room, int64_t clock_ms, bool *has_news, gw_error *err)
{
    for (uint32_t number; gw_deadlines_take(&room->deadlines, clock_ms, &number);) {
        if (!gw_movement_name(room->engine, number).id.data) continue;
        const waiter *own = &room->waiters[number];
        const bool was_idle = own->count == 0;
        const gw_status status = release(room, number, clock_ms, err);
        if (status != GW_OK) return status;
        const int64_t next_ms =
            own->count ? due_at(room, own->held) : watch(room, number, clock_ms, was_idle);
        if (next_ms < INT64_MAX && !gw_deadlines_add(&room->deadlines, number, next_ms))
            return gw_fail_memory(err);
        *has_news = true;
    }
    return GW_OK;
}

static gw_status look_at_all(gw_waiting *room, gw_error *err)
{
    for (uint32_t i = 0; i < gw_movement_count(room->engine); i++)
        if (!gw_deadlines_add(&room->deadlines, i, GW_TIME_MIN)) return gw_fail_memory(err);
    return GW_OK;
}

gw_status gw_waiting_leave_backlog(gw_waiting *room, gw_error *err)
{
    room->is_in_backlog = false;
    return look_at_all(room, err);
}

static gw_status drain(gw_waiting *room, gw_error *err)
{
    gw_status status = GW_OK;
    for (uint32_t i = 0; status == GW_OK && i < gw_movement_count(room->engine); i++) {
        if (!gw_movement_name(room->engine, i).id.data) continue;
        status = release(room, i, INT64_MAX, err);
        if (room->has_pairs && room->ends_for_good) gw_movement_pass(room->engine, i, INT64_MAX);
        if (!room->waiters[i].is_previewed) gw_movement_preview(room->engine, i);
        room->waiters[i].is_previewed = true;
    }
    return status;
}

/* The legs of others are kept for the fixes that wait, and for those that may still come. A file
 * may bring a new feature's fixes of any age, but a clock that goes on lagging must not hold them
 * all. */
static gw_status compare(gw_waiting *room, int64_t clock_ms, gw_error *err)
{
    int64_t keep_after_ms = room->newest_ms - room->lateness_ms;
    const int64_t oldest_ms = keep_after_ms - GW_MOST_LAG_MS;
    for (uint32_t i = 0; room->has_pairs && i < gw_movement_count(room->engine); i++) {
        const waiter *own = &room->waiters[i];
        const bool is_new = clock_ms < own->admitted_ms + room->lateness_ms + NEW_FOR_MS;
        for (size_t k = 0; k < own->count; k++) {
            const int64_t time_ms = own->held[k].fix.time_ms;
            if (time_ms <= keep_after_ms && (is_new || time_ms > oldest_ms))
                keep_after_ms = time_ms - 1;
        }
    }
    return gw_movement_compare(room->engine, keep_after_ms, err);
}

gw_status gw_waiting_advance(gw_waiting *room, int64_t clock_ms, bool has_ended, bool *has_news,
                             gw_error *err)
{
    *has_news = has_ended;
    gw_status status = release_due(room, clock_ms, has_news, err);
    if (status == GW_OK && has_ended) status = drain(room, err);
    if (status != GW_OK || !*has_news) return status;
    status = compare(room, clock_ms, err);
    if (status == GW_OK && !room->is_in_backlog) gw_encounters_preview(room->engine, has_ended);
    return status;
}

/* The times of the fixes of which something may be held. */
static gw_erasure span_of(const gw_waiting *room, uint32_t number)
{
    const waiter *own = &room->waiters[number];
    gw_erasure span = {.from_ms = gw_movement_oldest(room->engine, number), .to_ms = own->used_ms};
    for (size_t i = 0; i < own->count; i++) {
        const int64_t time_ms = own->held[i].fix.time_ms;
        if (time_ms < span.from_ms) span.from_ms = time_ms;
        if (time_ms > span.to_ms) span.to_ms = time_ms;
    }
    return span;
}

void gw_waiting_erase(gw_waiting *room, const gw_erasure *erasure, bool is_of_other_type)
{
    const uint32_t number =
        gw_movement_find(room->engine, (gw_mover_name){erasure->id, is_of_other_type});
    if (number == GW_NO_NUMBER) return;
    const gw_erasure span = span_of(room, number);
    if ((room->is_retimed && !is_of_other_type) ||
        (span.from_ms <= erasure->to_ms && span.to_ms >= erasure->from_ms))
        forget(room, number);
}

/* What comes before each feature's own bytes. An encounter is saved as a feature with no id. */
typedef struct {
    gw_mover_name name;
    gw_erasure span; /* With no id. */
    gw_bytes own;
} saved_feature;

static void put_feature(const saved_feature *saved, bool is_retimed, gw_buffer *out)
{
    gw_put_mover_name(out, saved->name);
    gw_put_integer(out, is_retimed ? INT64_MIN : saved->span.from_ms);
    gw_put_integer(out, is_retimed ? INT64_MAX : saved->span.to_ms);
    gw_put_sized(out, saved->own.data, saved->own.size);
}

static saved_feature take_feature(gw_unread *in)
{
    saved_feature saved = {.name = gw_take_mover_name(in)};
    saved.span.from_ms = gw_take_integer(in);
    saved.span.to_ms = gw_take_integer(in);
    saved.own = gw_take_sized(in);
    return saved;
}

static void put_arrival(const gw_movement *engine, const gw_arrival *held, gw_buffer *out)
{
    gw_put_fix(out, &held->fix);
    gw_put_time(out, held->log_time_ms);
    gw_buffer_add_varint(out, (uint64_t)held->lead_ms << 1 | held->is_void |
                                  (held->verdict ? HAS_VERDICT : 0) |
                                  (held->starts_segment ? STARTS_SEGMENT : 0));
    if (held->verdict) gw_verdict_save(engine, held->verdict, out);
}

static gw_arrival take_arrival(gw_movement *engine, gw_unread *in)
{
    gw_arrival held = {.fix = gw_take_fix(in)};
    held.log_time_ms = gw_take_time(in);
    const uint64_t flags = gw_take_varint(in);
    held.lead_ms = (int32_t)(flags >> 1 & INT32_MAX);
    held.is_void = flags & 1;
    held.starts_segment = flags & STARTS_SEGMENT;
    if (flags & HAS_VERDICT) held.verdict = gw_verdict_restore(engine, in);
    return held;
}

void gw_waiting_save(const gw_waiting *room, gw_buffer *out)
{
    GW_SCOPED(gw_buffer_free) gw_buffer bytes = {0};
    for (uint32_t i = 0; i < gw_movement_count(room->engine); i++) {
        const gw_mover_name name = gw_movement_name(room->engine, i);
        if (!name.id.data) continue;
        const waiter *own = &room->waiters[i];
        gw_buffer_clear(&bytes);
        gw_put_integer(&bytes, own->used_ms);
        gw_put_time(&bytes, own->lag_ms);
        gw_buffer_add_varint(&bytes, own->due << 1 | own->is_previewed);
        gw_movement_save(room->engine, i, &bytes);
        gw_buffer_add_varint(&bytes, own->count);
        for (size_t k = 0; k < own->count; k++)
            put_arrival(room->engine, &own->held[k], &bytes);
        const saved_feature saved = {name, span_of(room, i), gw_buffer_bytes(&bytes)};
        if (bytes.data) put_feature(&saved, room->is_retimed && !name.is_of_other_type, out);
        out->failed |= bytes.failed;
    }
    saved_feature saved = {0};
    for (size_t i = 0;
         gw_buffer_clear(&bytes), gw_encounter_save(room->engine, i, &saved.span, &bytes); i++) {
        saved.own = gw_buffer_bytes(&bytes);
        put_feature(&saved, room->is_retimed, out);
        out->failed |= bytes.failed;
    }
}

/* False if memory has run out. */
static bool restore_waiter(gw_waiting *room, uint32_t number, gw_unread *in)
{
    waiter *own = &room->waiters[number];
    own->used_ms = gw_take_integer(in);
    own->lag_ms = gw_take_time(in);
    const uint64_t flags = gw_take_varint(in);
    own->due = flags >> 1;
    own->is_previewed = flags & 1;
    gw_movement_restore(room->engine, number, in);
    const int64_t newest_ms = gw_movement_time(room->engine, number);
    for (uint64_t left = gw_take_varint(in); left > 0 && !in->failed; left--) {
        const gw_arrival held = take_arrival(room->engine, in);
        in->failed |= held.fix.time_ms <= newest_ms;
        if (!hold(own, held)) return false;
    }
    in->failed |= own->due > own->count || own->used_ms < newest_ms || in->at != in->end;
    note_newest(room, number);
    return true;
}

gw_status gw_waiting_restore(gw_waiting *room, gw_unread *in,
                             int (*roles_of)(gw_mover_name name, void *ctx), void *ctx,
                             gw_error *err)
{
    while (in->at != in->end && !in->failed) {
        const saved_feature saved = take_feature(in);
        gw_unread own = gw_unread_of(saved.own);
        if (saved.name.id.size == 0) {
            gw_encounter_restore(room->engine, &own);
            in->failed |= own.failed;
            continue;
        }
        in->failed = in->failed || gw_movement_find(room->engine, saved.name) != GW_NO_NUMBER;
        const int roles = in->failed ? 0 : roles_of(saved.name, ctx);
        if (!roles) continue;
        const uint32_t number = admit(room, saved.name, roles);
        if (number == GW_NO_NUMBER || !restore_waiter(room, number, &own))
            return gw_fail_memory(err);
        in->failed |= own.failed;
    }
    gw_status status = gw_movement_take_rows(room->engine, NULL, NULL, err);
    /* The engine learns again which legs it has dropped. */
    if (status == GW_OK && !in->failed) status = compare(room, GW_TIME_MIN, err);
    return status == GW_OK ? look_at_all(room, err) : status;
}

void gw_waiting_erase_saved(gw_unread *in, const gw_erased *erased, gw_buffer *out)
{
    while (in->at != in->end && !in->failed) {
        const saved_feature saved = take_feature(in);
        gw_unread pair = gw_unread_of(saved.own);
        bool goes = false;
        for (int ids = saved.name.id.size ? 1 : 2; ids > 0; ids--) {
            const gw_mover_name name = saved.name.id.size ? saved.name : gw_take_mover_name(&pair);
            goes |=
                name.is_of_other_type == (erased->merged_tag != 0) &&
                gw_erased_meets(erased, gw_id_hash(name.id), saved.span.from_ms, saved.span.to_ms);
        }
        if (!goes) put_feature(&saved, false, out);
    }
}
