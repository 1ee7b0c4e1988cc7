/* Durations and distances as text. */
#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    double size;
    const char *names[8]; /* The symbol first. */
} unit;

static const unit lengths[] = {
    {1, {"m", "meter", "meters", "metre", "metres"}},
    {1000, {"km", "kilometer", "kilometers", "kilometre", "kilometres"}},
    {0.3048, {"ft", "foot", "feet"}},
    {1609.344, {"mi", "mile", "miles", "statute mile", "statute miles"}},
    {1852, {"nmi", "nautical mile", "nautical miles"}},
};

/* Longest first. Durations are written from days down. */
static const unit durations[] = {
    {604800000, {"w", "week", "weeks"}},
    {86400000, {"d", "day", "days"}},
    {3600000, {"h", "hr", "hour", "hours"}},
    {60000, {"m", "min", "mins", "minute", "minutes"}},
    {1000, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms", "millisecond", "milliseconds"}},
};

static double unit_size(const unit *units, size_t count, gw_text name)
{
    for (size_t i = 0; i < count; i++)
        for (const char *const *known = units[i].names; *known; known++)
            if (gw_text_is(name, *known)) return units[i].size;
    return 0;
}

double gw_length_unit(gw_text name)
{
    return unit_size(lengths, GW_COUNT_OF(lengths), gw_text_trim(name));
}

/* Takes an unsigned number, and the spaces around it, off the front of `*text`. */
static bool take_number(const char **text, double *number)
{
    const char *start = *text + strspn(*text, " ");
    size_t size = strspn(start, "0123456789.");
    if (size && (start[size] == 'e' || start[size] == 'E'))
        size += 1 + strspn(start + size + 1, "+-0123456789");
    *text = start + size + strspn(start + size, " ");
    return gw_real_parse((gw_text){start, size}, number);
}

gw_status gw_duration_parse(const char *text, int64_t *duration_ms, gw_error *err)
{
    if (!text) return gw_fail(err, GW_ERR_INVALID, "the duration is NULL");
    const gw_text whole = gw_text_of(text);
    double total = 0;
    do {
        double number = 0;
        const bool has_number = take_number(&text, &number);
        gw_text name = {text, 0};
        for (; gw_is_letter(*text); text++)
            name.size++;
        text += strspn(text, " ");
        if (name.size == 1 && name.data[0] == 'M')
            return gw_fail(err, GW_ERR_INVALID,
                           "the duration '%.*s' is ambiguous: write m for minutes, and months in "
                           "days",
                           GW_QUOTED(whole));
        const double size = unit_size(durations, GW_COUNT_OF(durations), name);
        const bool bare_zero = number == 0 && name.size == 0 && !*text;
        if (!has_number || (size == 0 && !bare_zero))
            return gw_fail(err, GW_ERR_INVALID,
                           "'%.*s' is not a duration: expected a number with a unit (ms, s, m, h, "
                           "d or w), as in 30s or 1h30m",
                           GW_QUOTED(whole));
        total += number * size;
    } while (*text);
    if (total > (double)(GW_TIME_MAX - GW_TIME_MIN))
        return gw_fail(err, GW_ERR_INVALID, "the duration '%.*s' is over 9999 years",
                       GW_QUOTED(whole));
    /* Zero often means "never", so nothing else may round to it. */
    if (total > 0 && total < 1)
        return gw_fail(err, GW_ERR_INVALID, "the duration '%.*s' is under a millisecond",
                       GW_QUOTED(whole));
    *duration_ms = llround(total);
    return GW_OK;
}

char *gw_duration_format(int64_t duration_ms, char out[GW_TIME_TEXT_SIZE])
{
    memcpy(out, "0s", sizeof "0s");
    size_t used = 0;
    for (size_t i = 1; i < GW_COUNT_OF(durations); i++) {
        const int64_t size = (int64_t)durations[i].size;
        if (duration_ms < size) continue;
        used += (size_t)snprintf(out + used, GW_TIME_TEXT_SIZE - used, "%" PRId64 "%s",
                                 duration_ms / size, durations[i].names[0]);
        duration_ms %= size;
    }
    return out;
}

gw_status gw_distance_parse(const char *text, double *metres, gw_error *err)
{
    if (!text) return gw_fail(err, GW_ERR_INVALID, "the distance is NULL");
    const gw_text whole = gw_text_of(text);
    double number = 0;
    const bool has_number = take_number(&text, &number);
    const double size = gw_length_unit(gw_text_of(text));
    if (!has_number || (size == 0 && (number != 0 || *text)) || !isfinite(number * size))
        return gw_fail(err, GW_ERR_INVALID,
                       "'%.*s' is not a distance: expected a number with a unit (m, km, ft, mi or "
                       "nmi), as in 500m",
                       GW_QUOTED(whole));
    *metres = number * size;
    return GW_OK;
}
