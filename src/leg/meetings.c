#include "base/task.h"
#include "leg/meetings_parts.h"
#include "leg/tracker.h"

#include <stdlib.h>

gw_meetings *gw_meetings_new(const gw_odometer *odometer, double metres)
{
    gw_meetings *meetings = malloc(sizeof *meetings);
    if (meetings) *meetings = (gw_meetings){odometer, metres, .slice_ms = 0};
    return meetings;
}

static void empty(trail *own)
{
    gw_task_count(-(int64_t)(own->capacity * sizeof *own->points));
    free(own->points);
    *own = (trail){.searched_ms = INT64_MIN};
}

void gw_meetings_free(gw_meetings *meetings)
{
    if (!meetings) return;
    for (size_t i = 0; i < meetings->count; i++)
        empty(&meetings->trails[i]);
    free(meetings->trails);
    free(meetings);
}

bool gw_meetings_begin(gw_meetings *meetings, uint32_t handle, int roles)
{
    if (!GW_RESERVE(meetings->trails, meetings->capacity, (size_t)handle + 1)) return false;
    while (meetings->count <= handle)
        meetings->trails[meetings->count++] = (trail){.searched_ms = INT64_MIN};
    empty(&meetings->trails[handle]);
    meetings->trails[handle].roles = roles;
    return true;
}

static bool make_room(trail *own, size_t more)
{
    const size_t had = own->capacity;
    const bool has_room = GW_RESERVE(own->points, own->capacity, own->count + more);
    gw_task_count((int64_t)((own->capacity - had) * sizeof *own->points));
    return has_room;
}

bool gw_meetings_add(gw_meetings *meetings, uint32_t handle, const gw_leg *legs, size_t count)
{
    trail *own = &meetings->trails[handle];
    if (count == 0) return true;
    if (!make_room(own, count + 1)) return false;
    if (own->count == 0 && gw_leg_duration(legs) > 0)
        own->points[own->count++] = (waypoint){legs->from, legs->from.time_ms, .is_silence = true};
    for (const gw_leg *leg = legs; leg < legs + count; leg++)
        own->points[own->count++] =
            (waypoint){leg->to, leg->known_ms, leg->is_silence, leg->is_stopped};
    return true;
}

void gw_meetings_unstop(gw_meetings *meetings, uint32_t handle, int64_t after_ms)
{
    trail *own = &meetings->trails[handle];
    for (size_t i = trail_after(own, after_ms); i < own->count; i++)
        own->points[i].is_stopped = false;
}

int64_t gw_meetings_forget_own(gw_meetings *meetings, uint32_t handle, int64_t until_ms)
{
    trail *own = &meetings->trails[handle];
    const size_t ended = trail_after(own, until_ms);
    if (ended < 2) return own->count ? own->points->fix.time_ms : INT64_MIN;
    own->count -= ended - 1;
    memmove(own->points, own->points + ended - 1, own->count * sizeof *own->points);
    own->points->is_silence = true;
    /* A feature that has gone should not keep the room of a long batch. */
    waypoint *least = own->count == 1 ? realloc(own->points, sizeof *least) : NULL;
    if (least) {
        gw_task_count(-(int64_t)((own->capacity - 1) * sizeof *least));
        own->points = least;
        own->capacity = 1;
    }
    return own->points->fix.time_ms;
}

void gw_meetings_forget(gw_meetings *meetings, int64_t until_ms)
{
    for (uint32_t i = 0; i < meetings->count; i++)
        gw_meetings_forget_own(meetings, i, until_ms);
}

int64_t gw_meetings_oldest(const gw_meetings *meetings, uint32_t handle)
{
    const trail *own = &meetings->trails[handle];
    return own->count ? own->points->fix.time_ms : INT64_MAX;
}

int64_t gw_meetings_frontier(const gw_meetings *meetings, uint32_t handle)
{
    const trail *own = &meetings->trails[handle];
    return own->count ? own->points[own->count - 1].fix.time_ms : INT64_MIN;
}

bool gw_meetings_leg_after(const gw_meetings *meetings, uint32_t handle, int64_t time_ms,
                           gw_leg *leg)
{
    const trail *own = &meetings->trails[handle];
    const size_t after = trail_after(own, time_ms);
    if (after == 0 || after == own->count) return false;
    const waypoint *end = &own->points[after];
    *leg = (gw_leg){end[-1].fix, end->fix, .known_ms = end->known_ms, .is_silence = end->is_silence,
                    .is_stopped = end->is_stopped};
    return true;
}

gw_point gw_meetings_position(const gw_meetings *meetings, uint32_t handle, int64_t time_ms)
{
    const trail *own = &meetings->trails[handle];
    gw_leg leg;
    if (gw_meetings_leg_after(meetings, handle, time_ms, &leg))
        return gw_position_at(&meetings->odometer->surface.crs, &leg.from, &leg.to, time_ms);
    return own->points[time_ms < own->points->fix.time_ms ? 0 : own->count - 1].fix.point;
}

void gw_meetings_save(const gw_meetings *meetings, uint32_t handle, gw_buffer *out)
{
    const trail *own = &meetings->trails[handle];
    gw_buffer_add_varint(out, own->count);
    for (size_t i = 0; i < own->count; i++) {
        const waypoint *point = &own->points[i];
        gw_put_fix(out, &point->fix);
        gw_put_time(out, point->known_ms - point->fix.time_ms);
        gw_buffer_add_varint(out, (uint64_t)point->is_silence | (uint64_t)point->is_stopped << 1);
    }
}

bool gw_meetings_restore(gw_meetings *meetings, uint32_t handle, gw_unread *in)
{
    trail *own = &meetings->trails[handle];
    for (uint64_t left = gw_take_varint(in); left > 0 && !in->failed; left--) {
        waypoint point = {.fix = gw_take_fix(in)};
        point.known_ms = point.fix.time_ms + gw_take_time(in);
        const uint64_t flags = gw_take_varint(in);
        point.is_silence = flags & 1 || own->count == 0;
        point.is_stopped = flags & 2;
        in->failed |= point.fix.time_ms <= own->searched_ms;
        if (in->failed) break;
        if (!make_room(own, 1)) return false;
        own->points[own->count++] = point;
        own->searched_ms = point.fix.time_ms;
    }
    return true;
}
