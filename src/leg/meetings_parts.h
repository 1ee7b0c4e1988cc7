/* The legs that are kept for finding meetings. */
#ifndef GW_LEG_MEETINGS_PARTS_H
#define GW_LEG_MEETINGS_PARTS_H

#include "leg/meetings.h"

/* A fix, and the leg that ends at it. */
typedef struct {
    gw_fix fix;
    int64_t known_ms;
    bool is_silence, is_stopped;
} waypoint;

typedef struct {
    waypoint *points;
    size_t count, capacity;
    int64_t searched_ms; /* Its frontier at the last search. */
    uint64_t stamp;      /* Of the last listing that has it. */
    int roles;
} trail;

struct gw_meetings {
    const gw_odometer *odometer;
    double metres;
    trail *trails; /* By handle. */
    size_t count, capacity;
    uint64_t stamp;
    int64_t slice_ms; /* How much time is searched at once. It changes only the speed. */
};

/* The index of the first point after that time, or else the count. */
static inline size_t trail_after(const trail *own, int64_t time_ms)
{
    size_t low = 0, high = own->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (own->points[middle].fix.time_ms <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
