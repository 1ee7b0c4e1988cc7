#include "base/time_zone.h"

#include <cctz/time_zone.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <unistd.h>

struct gw_time_zone {
    cctz::time_zone zone;
};

enum { NAME_SIZE = 64 };

static bool load(const char *name, cctz::time_zone *zone)
{
    /* cctz would open any path, and `localtime` is no zone that two machines agree on. */
    if (*name < 'A' || *name > 'Z' || std::strpbrk(name, ".:") || std::strlen(name) >= NAME_SIZE)
        return false;
    /* It also remembers every name that fails, and these may come from records. */
    const char *folder = std::getenv("TZDIR");
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo",
                  name);
    return access(path, R_OK) == 0 && cctz::load_time_zone(name, zone);
}

gw_time_zone *gw_time_zone_open(const char *name)
{
    cctz::time_zone zone;
    return load(name, &zone) ? new (std::nothrow) gw_time_zone{zone} : nullptr;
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

bool gw_time_zone_instants(const char *name, int64_t clock_ms, gw_instants *instants)
{
    static thread_local char last_name[NAME_SIZE];
    static thread_local cctz::time_zone last;
    if (!*name || std::strcmp(name, last_name) != 0) {
        cctz::time_zone zone;
        if (!std::strchr(name, '/') || !load(name, &zone)) return false;
        last = zone;
        std::snprintf(last_name, sizeof last_name, "%s", name);
    }
    const int64_t fraction_ms = (clock_ms % 1000 + 1000) % 1000;
    const auto found = last.lookup(cctz::civil_second(1970) + (clock_ms - fraction_ms) / 1000);
    const bool was_skipped = found.kind == cctz::time_zone::civil_lookup::SKIPPED;
    const auto second = was_skipped ? found.pre : found.post;
    *instants = {found.pre.time_since_epoch().count() * 1000 + fraction_ms,
                 second.time_since_epoch().count() * 1000 + fraction_ms, was_skipped};
    return true;
}
