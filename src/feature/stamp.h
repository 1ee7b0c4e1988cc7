/* Times as files spell them. A stamp is what the text says, which may have several readings. */
#ifndef GW_FEATURE_STAMP_H
#define GW_FEATURE_STAMP_H

#include <geowake/text.h>

enum {
    GW_DMY = 1 << 0,
    GW_MDY = 1 << 1,
    GW_YMD = 1 << 2,
    GW_EPOCH_S = 1 << 3,
    GW_EPOCH_MS = 1 << 4,
    GW_EPOCH_US = 1 << 5,
    GW_EPOCH_NS = 1 << 6,
    GW_COMPACT = 1 << 7, /* 20200630, 20200630121500 */
    GW_SERIAL = 1 << 8,  /* Days, as spreadsheets count them. Never inferred. */

    GW_DATE_READINGS = GW_DMY | GW_MDY | GW_YMD,
    GW_NUMBER_READINGS =
        GW_EPOCH_S | GW_EPOCH_MS | GW_EPOCH_US | GW_EPOCH_NS | GW_COMPACT | GW_SERIAL,
};

/* What the user said of the times. */
typedef struct {
    const char *pattern; /* For strptime, or NULL. */
    unsigned given;      /* The one reading that was named or that the pattern implies, or 0. */
} gw_time_spelling;

/* `format` may be NULL. The spelling borrows it. */
gw_status gw_time_spelling_parse(const char *format, gw_time_spelling *spelling, gw_error *err);

/* POSIX has %y mean 1969 to 2068. 0 for a pattern without that, or for NULL. */
static inline int gw_pattern_first_year(const char *pattern)
{
    return pattern && (strstr(pattern, "%y") || strstr(pattern, "%D")) ? 1969 : 0;
}

/* As a time format names it. */
const char *gw_reading_name(unsigned reading);

typedef struct {
    unsigned readings; /* Those that make sense of it. 0 if it needs none. */
    int fields[3];     /* Of a date, as written, or year first if there are no readings. */
    int64_t ms;        /* To add to that date. With no date, the time itself. */
    gw_text number;
    bool has_date, has_clock;
    bool has_zone; /* Its text gives one, which `ms` has taken off. */
    bool short_year;
    bool finer; /* It has digits past milliseconds. */
} gw_stamp;

/* Any spelling but a bare number. */
bool gw_stamp_parse(gw_text text, const char *pattern, gw_stamp *stamp);

/* Any spelling. Unless its unit is given, a number's size must put it in the years 1973 to 2286. */
bool gw_stamp_read(gw_text text, const gw_time_spelling *spelling, gw_stamp *stamp);

/* A time of day, with any zone taken off. */
bool gw_clock_parse(gw_text text, gw_stamp *clock);

/* For a date and a time of day that are apart: each by its own half of a pattern such as
 * `%y%m%d %H%M%S`. False if the pattern is NULL, or has no such halves. */
bool gw_half_parse(gw_text text, const char *pattern, bool is_clock, gw_stamp *stamp);

/* `UTC`, `-05:00` or `UTC+2`, as how far its clocks are ahead of UTC. */
bool gw_zone_parse(gw_text text, int *offset_ms);

/* True if it is what a clock showed in an unstated zone. Times since 1970 never are. */
static inline bool gw_stamp_lacks_zone(const gw_stamp *stamp, unsigned allowed)
{
    return stamp->number.size ? (stamp->readings & allowed & (GW_COMPACT | GW_SERIAL)) != 0
                              : !stamp->has_zone;
}

typedef enum { GW_STAMP_OK, GW_STAMP_UNREAL, GW_STAMP_AMBIGUOUS } gw_stamp_result;

/* The time on which all the `allowed` readings agree. A two-digit year falls in the hundred years
 * from `first_year`. */
gw_stamp_result gw_stamp_time(const gw_stamp *stamp, unsigned allowed, int first_year,
                              int64_t *time_ms);

#endif
