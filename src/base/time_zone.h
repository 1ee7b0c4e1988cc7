/* The world's time zones, from the system's database. */
#ifndef GW_BASE_TIME_ZONE_H
#define GW_BASE_TIME_ZONE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gw_time_zone gw_time_zone;

/* `America/New_York`. NULL if there is no such zone. */
gw_time_zone *gw_time_zone_open(const char *name);
void gw_time_zone_close(gw_time_zone *zone);

/* A time during which the clocks are not changed. */
typedef struct {
    int64_t start_ms, end_ms; /* The end is not part of it. Either may be the extreme of int64_t. */
    int64_t offset_ms;        /* What the clocks are ahead of UTC. */
} gw_clock_period;

gw_clock_period gw_time_zone_period(const gw_time_zone *zone, int64_t time_ms);

/* When clocks showed a time. The two differ if they were put back over it. If they were put forward
 * over it, it is when one that nobody had changed would have shown it. */
typedef struct {
    int64_t first_ms, second_ms;
    bool was_skipped;
} gw_instants;

/* False unless `name` is a zone's, with its region: `EST` means different things to people. */
bool gw_time_zone_instants(const char *name, int64_t clock_ms, gw_instants *instants);

static inline bool gw_time_zone_exists(const char *name)
{
    gw_instants unused;
    return gw_time_zone_instants(name, 0, &unused);
}

#ifdef __cplusplus
}
#endif

#endif
