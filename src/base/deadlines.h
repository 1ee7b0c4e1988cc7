/* Finds the oldest features. A feature is queued at the time it had then, and moved back only when
 * it reaches the front, so that an update costs nothing here. */
#ifndef GW_BASE_DEADLINES_H
#define GW_BASE_DEADLINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t time_ms;
    uint32_t handle;
} gw_deadline;

/* Zero is empty. */
typedef struct {
    gw_deadline *heap;
    size_t count, capacity;
    int64_t *queued_ms; /* By handle; INT64_MAX if it is not queued. */
    size_t handle_capacity;
} gw_deadlines;

/* Does nothing if the handle is queued no later. False if memory has run out. */
bool gw_deadlines_add(gw_deadlines *deadlines, uint32_t handle, int64_t time_ms);

/* Takes a handle that was queued before `time_ms`. False if there is none. */
bool gw_deadlines_take(gw_deadlines *deadlines, int64_t time_ms, uint32_t *handle);

static inline bool gw_deadlines_due(const gw_deadlines *deadlines, int64_t time_ms)
{
    return deadlines->count > 0 && deadlines->heap[0].time_ms < time_ms;
}

void gw_deadlines_free(gw_deadlines *deadlines);

#endif
