#ifndef GW_BASE_TIME_H
#define GW_BASE_TIME_H

#include <geowake/text.h>

typedef struct {
    bool has_zone;
    bool is_finer; /* It has digits past milliseconds. */
} gw_iso_details;

/* Strict ISO 8601: a date, optionally `T` or a space and a time, optionally a zone. No zone means
 * UTC, and digits past milliseconds are cut. False for 30 February and the like. */
bool gw_time_read_iso(gw_text text, int64_t *time_ms, gw_iso_details *details);

static inline bool gw_time_parse_iso(gw_text text, int64_t *time_ms)
{
    return gw_time_read_iso(text, time_ms, NULL);
}

/* As gw_time_parse, with relative times counted from `now_ms`. */
gw_status gw_time_parse_at(const char *text, int64_t now_ms, int64_t *time_ms, gw_error *err);

/* False if that is no real moment of the years 0001 to 9999. */
bool gw_time_from_civil(int year, int month, int day, int hour, int minute, int second,
                        int64_t *time_ms);

#endif
