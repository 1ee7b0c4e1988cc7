#include "base/time_zone.h"

#include <cctz/time_zone.h>

#include <cstring>
#include <new>

struct gw_time_zone {
    cctz::time_zone zone;
};

gw_time_zone *gw_time_zone_open(const char *name)
{
    /* cctz would open any path, and `localtime` is no zone that two machines agree on. */
    cctz::time_zone zone;
    const bool is_name =
        *name >= 'A' && *name <= 'Z' && !std::strpbrk(name, ".:") && std::strlen(name) < 64;
    return is_name && cctz::load_time_zone(name, &zone) ? new (std::nothrow) gw_time_zone{zone}
                                                        : nullptr;
}

void gw_time_zone_close(gw_time_zone *zone)
{
    delete zone;
}

static int64_t instant_of(const cctz::time_zone &zone,
                          const cctz::time_zone::civil_transition &change)
{
    return zone.lookup(change.to).trans.time_since_epoch().count() * 1000;
}

gw_clock_period gw_time_zone_period(const gw_time_zone *zone, int64_t time_ms)
{
    const cctz::time_point<cctz::seconds> time(
        std::chrono::floor<cctz::seconds>(std::chrono::milliseconds(time_ms)));
    cctz::time_zone::civil_transition change;
    gw_clock_period period = {INT64_MIN, INT64_MAX, zone->zone.lookup(time).offset * 1000LL};
    if (zone->zone.prev_transition(time + cctz::seconds(1), &change))
        period.start_ms = instant_of(zone->zone, change);
    if (zone->zone.next_transition(time, &change)) period.end_ms = instant_of(zone->zone, change);
    return period;
}
