#include "base/deadlines.h"

#include "base/buffer.h"

#include <stdlib.h>

bool gw_deadlines_add(gw_deadlines *deadlines, uint32_t handle, int64_t time_ms)
{
    size_t known = deadlines->handle_capacity;
    if (!GW_RESERVE(deadlines->queued_ms, deadlines->handle_capacity, (size_t)handle + 1))
        return false;
    for (; known < deadlines->handle_capacity; known++)
        deadlines->queued_ms[known] = INT64_MAX;
    if (deadlines->queued_ms[handle] <= time_ms) return true;
    if (!GW_RESERVE(deadlines->heap, deadlines->capacity, deadlines->count + 1)) return false;

    deadlines->queued_ms[handle] = time_ms;
    gw_deadline *heap = deadlines->heap;
    size_t at = deadlines->count++;
    for (; at > 0 && heap[(at - 1) / 2].time_ms > time_ms; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = (gw_deadline){time_ms, handle};
    return true;
}

static gw_deadline pop(gw_deadlines *deadlines)
{
    gw_deadline *heap = deadlines->heap;
    const gw_deadline first = heap[0], last = heap[--deadlines->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < deadlines->count; at = child) {
        child += child + 1 < deadlines->count && heap[child + 1].time_ms < heap[child].time_ms;
        if (heap[child].time_ms >= last.time_ms) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

bool gw_deadlines_take(gw_deadlines *deadlines, int64_t time_ms, uint32_t *handle)
{
    while (gw_deadlines_due(deadlines, time_ms)) {
        const gw_deadline first = pop(deadlines);
        if (deadlines->queued_ms[first.handle] != first.time_ms) continue; /* Queued again since. */
        deadlines->queued_ms[first.handle] = INT64_MAX;
        *handle = first.handle;
        return true;
    }
    return false;
}

void gw_deadlines_free(gw_deadlines *deadlines)
{
    free(deadlines->heap);
    free(deadlines->queued_ms);
    *deadlines = (gw_deadlines){0};
}
