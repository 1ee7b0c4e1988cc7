/* The events of one moment: their ids and their order. */
#include "base/arena.h"
#include "base/hash.h"
#include "base/pages.h"
#include "base/sort.h"
#include "fence/engine_parts.h"
#include "fence/record.h"

#include <endian.h>
#include <stdlib.h>

/* Four bytes as eight hexadecimal digits. */
static void write_hex(uint32_t bits, char *out)
{
    uint64_t digits = bits;
    digits = (digits | digits << 16) & 0x0000ffff0000ffff;
    digits = (digits | digits << 8) & 0x00ff00ff00ff00ff;
    digits = (digits | digits << 4) & 0x0f0f0f0f0f0f0f0f;
    const uint64_t letters = (digits + 0x0606060606060606) >> 4 & 0x0101010101010101;
    digits = htobe64(digits + 0x3030303030303030 + letters * ('a' - '9' - 1));
    memcpy(out, &digits, sizeof digits);
}

static void write_hash(const uint64_t *parts, size_t size, char *id)
{
    for (size_t half = 0; half < 2; half++) {
        const uint64_t hash = gw_hash(parts, size, half);
        write_hex((uint32_t)(hash >> 32), id + 16 * half);
        write_hex((uint32_t)hash, id + 16 * half + 8);
    }
    id[32] = '\0';
}

/* Users keep these ids, so the recipe must never change. */
static void write_id(const gw_fence_engine *engine, const queued_event *event, char *id)
{
    const uint64_t parts[] = {
        htole64(gw_hash(event->feature, strlen(event->feature), engine->salt)),
        htole64(event->fence->id_hash), htole64((uint64_t)event->kind),
        htole64((uint64_t)event->time_ms), htole64(event->cause)};
    write_hash(parts, sizeof parts, id);
}

void gw_fence_event_own_id(const char *usual, gw_text label, char id[static 33])
{
    uint64_t parts[5] = {htole64(gw_hash(label.data, label.size, 0))};
    memcpy(parts + 1, usual, 32);
    write_hash(parts, sizeof parts, id);
}

const gw_fence gw_no_fence = {0};

queued_event *gw_event_queue(gw_fence_engine *engine, gw_fence_kind kind, const mover *m,
                             uint32_t fence, const occasion *when, int64_t detected_ms)
{
    return add_event(
        engine,
        (queued_event){.time_ms = when->time_ms,
                       .exit_ms = when->time_ms,
                       .detected_ms = detected_ms,
                       .duration_ms = -1,
                       .offset = m->offset,
                       .cause = when->cause,
                       .renamed_from = m->renamed_from,
                       .position = when->position,
                       .feature = m->id,
                       .packed = m->packed_size ? feature_of_mover(engine, m).packed : NULL,
                       .fence = fence == GW_NO_NUMBER ? &gw_no_fence : &engine->index.all[fence],
                       .partition = m->partition,
                       .kind = (uint8_t)kind,
                       .reason = (uint8_t)when->reason});
}

static gw_status emit(gw_fence_engine *engine, const queued_event *queued, gw_error *err)
{
    gw_fence_event event = {.kind = queued->kind,
                            .reason = queued->reason,
                            .direction = queued->direction,
                            .feature = queued->feature,
                            .fence = queued->fence->id,
                            .fence_name = queued->fence->name,
                            .time_ms = queued->time_ms,
                            .exit_ms = queued->exit_ms,
                            .detected_ms = queued->detected_ms,
                            .position = queued->position,
                            .duration_ms = queued->duration_ms,
                            .carried = engine->carried};
    for (size_t i = 0; i < engine->options.carried_count; i++)
        engine->carried[i] =
            gw_feature_get(&(gw_feature){.schema = engine->schema, .packed = queued->packed},
                           queued->packed ? engine->options.carried[i] : -1);
    write_id(engine, queued, event.id);
    engine->sent = queued;
    return engine->options.emit(&event, engine->options.ctx, err);
}

int gw_fence_engine_partition(const gw_fence_engine *engine)
{
    return engine->sent->partition;
}

uint64_t gw_fence_engine_id_hash(const gw_fence_engine *engine)
{
    const queued_event *event = engine->sent;
    return event->renamed_from ? event->renamed_from : gw_id_hash(gw_text_of(event->feature));
}

/* Its mover may be gone by the time that it is emitted. */
static gw_status hold(gw_fence_engine *engine, const queued_event *event, gw_error *err)
{
    if (!engine->held_ids) engine->held_ids = gw_arena_new();
    const char *id = engine->held_ids ? gw_arena_string(engine->held_ids, event->feature) : NULL;
    if (!id || !GW_RESERVE_PAGES(engine->held, engine->held_capacity, engine->held_count + 1))
        return gw_fail_memory(err);
    engine->held[engine->held_count] = *event;
    engine->held[engine->held_count++].feature = id;
    return GW_OK;
}

static void read_field(const void *items, size_t count, int field, int64_t *values, void *ctx)
{
    (void)ctx;
    const queued_event *events = items;
    for (size_t i = 0; i < count; i++)
        values[i] = field == 0   ? events[i].detected_ms
                    : field == 1 ? events[i].partition
                                 : events[i].offset;
}

gw_status gw_events_release(gw_fence_engine *engine, gw_error *err)
{
    enum { FIELDS = 3, AHEAD = 8 };
    const size_t count = engine->held_count;
    const queued_event *held = engine->held;
    if (count == 0) return GW_OK;
    uint64_t *order = malloc(count * sizeof *order);
    if (!order) return gw_fail_memory(err);
    gw_status status = gw_order_by_fields(held, count, FIELDS, read_field, NULL, order, err);
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        if (i + 2 * AHEAD < count) {
            __builtin_prefetch(&held[order[i + 2 * AHEAD]]);
            __builtin_prefetch(&held[order[i + 2 * AHEAD]].direction);
            __builtin_prefetch(held[order[i + AHEAD]].feature);
            __builtin_prefetch(&held[order[i + AHEAD]].fence->id);
            __builtin_prefetch(&held[order[i + AHEAD]].fence->id_hash);
            __builtin_prefetch(held[order[i + AHEAD / 2]].fence->id);
        }
        status = emit(engine, &held[order[i]], err);
    }
    free(order);
    engine->held_count = 0;
    gw_arena_reset(engine->held_ids);
    return status;
}

/* At one time, a feature leaves before it enters. */
static int by_time(const void *left, const void *right)
{
    static const int ranks[] = {[GW_FENCE_EXIT] = 0,
                                [GW_FENCE_CROSS] = 1,
                                [GW_FENCE_ENTER] = 2,
                                [GW_FENCE_DWELL] = 3,
                                [GW_FENCE_SILENCE] = 4};
    const queued_event *a = left, *b = right;
    if (a->time_ms != b->time_ms) return a->time_ms < b->time_ms ? -1 : 1;
    int order = ranks[a->kind] - ranks[b->kind];
    if (order == 0) order = strcmp(a->fence->id, b->fence->id);
    return order ? order : a->order < b->order ? -1 : 1;
}

/* Each pair's events are in order already. A silence, which has no fence, comes last. */
static int by_time_and_pair(const void *left, const void *right)
{
    const queued_event *a = left, *b = right;
    if (a->time_ms != b->time_ms) return a->time_ms < b->time_ms ? -1 : 1;
    if (!a->fence->id || !b->fence->id) return !a->fence->id - !b->fence->id;
    int order = strcmp(a->fence->id, b->fence->id);
    if (order == 0) order = strcmp(a->feature, b->feature);
    return order ? order : a->order < b->order ? -1 : 1;
}

gw_status gw_events_send(gw_fence_engine *engine, gw_error *err)
{
    const size_t count = engine->event_count;
    queued_event *events = engine->events;
    engine->event_count = 0;
    if (engine->out_of_memory) return gw_fail_memory(err);
    int (*const compare)(const void *, const void *) = engine->near ? by_time_and_pair : by_time;
    if (count > 2) qsort(events, count, sizeof *events, compare);
    const size_t swap = count == 2 && compare(events, events + 1) > 0;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = (engine->takes_tracks ? hold : emit)(engine, &events[i ^ swap], err);
    return status;
}
