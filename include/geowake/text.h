/** Text, and the spellings of numbers, times, durations and distances. No call heeds the locale. */
#ifndef GEOWAKE_TEXT_H
#define GEOWAKE_TEXT_H

#include <geowake/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/** Borrowed UTF-8, not NUL-terminated. */
typedef struct {
    const char *data;
    size_t size;
} gw_text;

/** Borrowed bytes. */
typedef struct {
    const uint8_t *data;
    size_t size;
} gw_bytes;

static inline gw_text gw_text_of(const char *string)
{
    gw_text text = {string, strlen(string)};
    return text;
}

/** Holds the memory of parsed values until it is reset or freed. For one thread at a time. */
typedef struct gw_arena gw_arena;

/** NULL if memory has run out. */
GW_API gw_arena *gw_arena_new(void);
GW_API void gw_arena_reset(gw_arena *arena);
GW_API void gw_arena_free(gw_arena *arena);

/** True if all of `text` is a decimal integer that fits. */
GW_API bool gw_integer_parse(gw_text text, int64_t *out);

/** True if all of `text` is a finite decimal number, with or without an exponent. */
GW_API bool gw_real_parse(gw_text text, double *out);

/** Times are milliseconds since 1970 UTC, within the years 0001 to 9999. */
#define GW_TIME_MIN INT64_C(-62135596800000)
#define GW_TIME_MAX INT64_C(253402300799999)

/** Room for any time or duration as text, with its NUL. */
#define GW_TIME_TEXT_SIZE 32

GW_API int64_t gw_now_ms(void);

/** ISO 8601 (UTC unless it says otherwise), epoch milliseconds, `now`, or relative to now: `-5m`.
 *  Digits that also spell a year, a date or epoch seconds (`2020`, `20200630`) are refused. */
GW_API gw_status gw_time_parse(const char *text, int64_t *time_ms, gw_error *err);

/** Writes `2020-06-30T00:10:00Z`, with milliseconds unless they are zero, and returns `out`. */
GW_API char *gw_time_format(int64_t time_ms, char out[GW_TIME_TEXT_SIZE]);

/** A number with a unit (`ms`, `s`, `m`, `h`, `d`, `w`), or several: `1h30m`. Never negative. */
GW_API gw_status gw_duration_parse(const char *text, int64_t *duration_ms, gw_error *err);

/** Writes what gw_duration_parse reads, and returns `out`. */
GW_API char *gw_duration_format(int64_t duration_ms, char out[GW_TIME_TEXT_SIZE]);

/** A number with a unit (`m`, `km`, `ft`, `mi`, `nmi`, or their names). Never negative. */
GW_API gw_status gw_distance_parse(const char *text, double *metres, gw_error *err);

#endif
