/* The events of one moment: their ids and their order. */
#include "base/hash.h"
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
static void write_id(const gw_fence_engine *engine, const mover *m, const gw_fence *fence,
                     uint64_t cause, gw_fence_event *event)
{
    const uint64_t parts[] = {htole64(gw_hash(m->id, m->id_size, engine->salt)),
                              htole64(fence->id_hash), htole64((uint64_t)event->kind),
                              htole64((uint64_t)event->time_ms), htole64(cause)};
    write_hash(parts, sizeof parts, event->id);
}

void gw_fence_event_own_id(const char *usual, gw_text label, char id[static 33])
{
    uint64_t parts[5] = {htole64(gw_hash(label.data, label.size, 0))};
    memcpy(parts + 1, usual, 32);
    write_hash(parts, sizeof parts, id);
}

gw_fence_event *gw_event_queue(gw_fence_engine *engine, gw_fence_kind kind, const mover *m,
                               uint32_t fence, const occasion *when, int64_t detected_ms)
{
    if (!GW_RESERVE(engine->events, engine->event_capacity, engine->event_count + 1)) {
        engine->out_of_memory = true;
        return NULL;
    }
    const gw_fence *f = &engine->index.all[fence];
    queued_event *queued = &engine->events[engine->event_count];
    queued->order = (uint32_t)engine->event_count++;
    queued->event = (gw_fence_event){.kind = kind,
                                     .reason = when->reason,
                                     .feature = m->id,
                                     .fence = f->id,
                                     .fence_name = f->name,
                                     .time_ms = when->time_ms,
                                     .exit_ms = when->time_ms,
                                     .detected_ms = detected_ms,
                                     .position = when->position};
    write_id(engine, m, f, when->cause, &queued->event);
    return &queued->event;
}

/* At one time, a feature leaves before it enters. */
static int by_time(const void *left, const void *right)
{
    static const int ranks[] = {
        [GW_FENCE_EXIT] = 0, [GW_FENCE_CROSS] = 1, [GW_FENCE_ENTER] = 2, [GW_FENCE_DWELL] = 3};
    const queued_event *a = left, *b = right;
    if (a->event.time_ms != b->event.time_ms) return a->event.time_ms < b->event.time_ms ? -1 : 1;
    int order = ranks[a->event.kind] - ranks[b->event.kind];
    if (order == 0) order = strcmp(a->event.fence, b->event.fence);
    return order ? order : a->order < b->order ? -1 : 1;
}

gw_status gw_events_send(gw_fence_engine *engine, gw_error *err)
{
    const size_t count = engine->event_count;
    queued_event *events = engine->events;
    engine->event_count = 0;
    if (engine->out_of_memory) return gw_fail_memory(err);
    if (count > 2) qsort(events, count, sizeof *events, by_time);
    const size_t swap = count == 2 && by_time(events, events + 1) > 0;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = engine->options.emit(&events[i ^ swap].event, engine->options.ctx, err);
    return status;
}
