#include "base/time.h"

#include "base/digits.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

/* The calendar arithmetic counts years from 1 March, which puts the leap day last (Hinnant,
 * "chrono-compatible low-level date algorithms"). */
enum { DAY_MS = 86400000, DAYS_IN_400_YEARS = 146097, DAYS_TO_1970 = 719468 };

static int days_in_month(int year, int month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

bool gw_time_from_civil(int year, int month, int day, int hour, int minute, int second,
                        int64_t *time_ms)
{
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 ||
        day > days_in_month(year, month) || hour < 0 || hour > 23 || minute < 0 || minute > 59 ||
        second < 0 || second > 59)
        return false;
    const unsigned y = (unsigned)(year - (month <= 2)),
                   m = (unsigned)(month + (month <= 2 ? 9 : -3));
    const int days = (int)(y * 365 + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5) + day - 1;
    *time_ms =
        (int64_t)(days - DAYS_TO_1970) * DAY_MS + ((hour * 60 + minute) * 60 + second) * 1000;
    return true;
}

typedef struct {
    const char *at, *end;
    gw_iso_details details;
} cursor;

static inline bool skip(cursor *c, char wanted)
{
    if (c->at == c->end || *c->at != wanted) return false;
    c->at++;
    return true;
}

static inline bool at_digit(const cursor *c)
{
    return c->at < c->end && gw_is_digit(*c->at);
}

/* -1, which no field accepts, unless two digits follow. */
static inline int two_digits(cursor *c)
{
    if (c->end - c->at < 2 || !gw_is_digit(c->at[0]) || !gw_is_digit(c->at[1])) return -1;
    c->at += 2;
    return (c->at[-2] - '0') * 10 + (c->at[-1] - '0');
}

static inline int four_digits(cursor *c)
{
    const int high = two_digits(c), low = two_digits(c);
    return high < 0 || low < 0 ? -1 : high * 100 + low;
}

static bool read_fraction(cursor *c, int *ms)
{
    if (!skip(c, '.') && !skip(c, ',')) return true;
    if (!at_digit(c)) return false;
    for (int weight = 100; at_digit(c); weight /= 10) {
        c->details.is_finer |= weight == 0 && *c->at != '0';
        *ms += (*c->at++ - '0') * weight;
    }
    return true;
}

static bool read_zone(cursor *c, int *offset_minutes)
{
    c->details.has_zone = c->at != c->end;
    if (c->at == c->end || skip(c, 'Z') || skip(c, 'z')) return true;
    const bool west = skip(c, '-');
    if (!west && !skip(c, '+')) return false;
    const int hours = two_digits(c), minutes = skip(c, ':') || at_digit(c) ? two_digits(c) : 0;
    *offset_minutes = (west ? -1 : 1) * (hours * 60 + minutes);
    return hours >= 0 && hours <= 23 && minutes >= 0 && minutes <= 59;
}

typedef struct {
    int year, month, day, hour, minute, second;
} civil_time;

/* Reads `11-22-33` at once, with `mark` between the pairs. */
static inline bool read_three_pairs(const char *at, char mark, int *first, int *second, int *third)
{
    const uint64_t marks = 0x0000010000010000,
                   values = gw_digits_load(at) ^ marks * (uint8_t)(mark ^ '0');
    const uint64_t pairs = values * 10 + (values >> 8);
    *first = (uint8_t)pairs, *second = (uint8_t)(pairs >> 24), *third = (uint8_t)(pairs >> 48);
    return gw_are_digits(values) && !(values & marks * 0xff);
}

static inline bool read_date(cursor *c, civil_time *t, bool *extended)
{
    const int century = two_digits(c);
    int year;
    *extended = c->at[2] == '-';
    if (century < 0) return false;
    if (*extended) {
        if (!read_three_pairs(c->at, '-', &year, &t->month, &t->day)) return false;
        c->at += 8;
    } else {
        year = two_digits(c), t->month = two_digits(c), t->day = two_digits(c);
    }
    t->year = century * 100 + year;
    return year >= 0;
}

static inline bool read_clock(cursor *c, bool extended, civil_time *t, int *ms)
{
    if (extended && c->end - c->at >= 8 && c->at[5] == ':') {
        c->at += 8;
        return read_three_pairs(c->at - 8, ':', &t->hour, &t->minute, &t->second) &&
               read_fraction(c, ms);
    }
    t->hour = two_digits(c);
    if (extended && !skip(c, ':')) return false;
    t->minute = two_digits(c);
    if (extended || !at_digit(c)) return true;
    t->second = two_digits(c);
    return read_fraction(c, ms);
}

__attribute__((flatten)) bool gw_time_read_iso(gw_text text, int64_t *time_ms,
                                               gw_iso_details *details)
{
    /* Also keeps out `20200630`: with no time after it, it is as likely a number. */
    if (text.size < sizeof "2020-06-30" - 1) return false;
    cursor c = {.at = text.data, .end = text.data + text.size};
    civil_time t = {0};
    bool extended;
    int ms = 0, offset_minutes = 0;
    if (!read_date(&c, &t, &extended)) return false;
    if ((skip(&c, 'T') || skip(&c, 't') || (extended && skip(&c, ' '))) &&
        !(read_clock(&c, extended, &t, &ms) && read_zone(&c, &offset_minutes)))
        return false;
    if (t.second == 60 && t.minute == 59)
        t.second = 59, ms = 999; /* Unix time has no leap second. */
    int64_t time;
    if (c.at != c.end ||
        !gw_time_from_civil(t.year, t.month, t.day, t.hour, t.minute, t.second, &time))
        return false;
    time += ms - offset_minutes * 60000;
    if (time < GW_TIME_MIN || time > GW_TIME_MAX) return false;
    *time_ms = time;
    if (details) *details = c.details;
    return true;
}

static inline char *put_pair(char *out, unsigned pair, char after)
{
    out[0] = (char)('0' + pair / 10);
    out[1] = (char)('0' + pair % 10);
    out[2] = after;
    return out + 3;
}

char *gw_time_format(int64_t time_ms, char out[GW_TIME_TEXT_SIZE])
{
    if (time_ms < GW_TIME_MIN || time_ms > GW_TIME_MAX) {
        snprintf(out, GW_TIME_TEXT_SIZE, "%" PRId64, time_ms);
        return out;
    }
    const uint64_t since_year_0 = (uint64_t)(time_ms + (int64_t)DAYS_TO_1970 * DAY_MS);
    const unsigned days = (unsigned)(since_year_0 / DAY_MS), ms = (unsigned)(since_year_0 % DAY_MS);
    const unsigned in_era = days % DAYS_IN_400_YEARS;
    const unsigned y = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
    const unsigned in_year = in_era - (365 * y + y / 4 - y / 100), m = (5 * in_year + 2) / 153;
    const unsigned year = days / DAYS_IN_400_YEARS * 400 + y + (m >= 10);

    put_pair(out, year / 100, 0);
    char *c = put_pair(out + 2, year % 100, '-');
    c = put_pair(c, m < 10 ? m + 3 : m - 9, '-');
    c = put_pair(c, in_year - (153 * m + 2) / 5 + 1, 'T');
    c = put_pair(c, ms / 3600000, ':');
    c = put_pair(c, ms / 60000 % 60, ':');
    c = put_pair(c, ms / 1000 % 60, ms % 1000 ? '.' : 'Z');
    if (ms % 1000) {
        *c++ = (char)('0' + ms % 1000 / 100);
        c = put_pair(c, ms % 100, 'Z');
    }
    *c = 0;
    return out;
}

/* What else a person may mean by these digits, and that time; NULL if nothing. */
static const char *other_reading(gw_text digits, int64_t number, int64_t *time_ms)
{
    cursor c = {.at = digits.data, .end = digits.data + digits.size};
    const int year = four_digits(&c);
    int fields[] = {1, 1, 0, 0, 0};
    for (size_t i = 0; i < sizeof fields / sizeof *fields && c.at < c.end; i++)
        fields[i] = two_digits(&c);
    if (year >= 1900 && year < 2200 && c.at == c.end &&
        gw_time_from_civil(year, fields[0], fields[1], fields[2], fields[3], fields[4], time_ms))
        return digits.size == 4 ? "a year" : "a date";
    if (number < 100000000 || number >= 10000000000) return NULL;
    *time_ms = number * 1000;
    return "epoch seconds";
}

static gw_status parse_epoch(gw_text text, int64_t number, int64_t *time_ms, gw_error *err)
{
    if (number < GW_TIME_MIN || number > GW_TIME_MAX)
        return gw_fail(err, GW_ERR_INVALID,
                       "'%.*s', as epoch milliseconds, is outside the years 0001 to 9999",
                       GW_QUOTED(text));
    int64_t other_ms;
    const char *other = other_reading(text, number, &other_ms);
    char as_other[GW_TIME_TEXT_SIZE], as_epoch[GW_TIME_TEXT_SIZE];
    if (other)
        return gw_fail(err, GW_ERR_INVALID,
                       "the time '%.*s' is ambiguous: write %s if it is %s, or %s if it is epoch "
                       "milliseconds",
                       GW_QUOTED(text), gw_time_format(other_ms, as_other), other,
                       gw_time_format(number, as_epoch));
    *time_ms = number;
    return GW_OK;
}

gw_status gw_time_parse(const char *text, int64_t *time_ms, gw_error *err)
{
    return gw_time_parse_at(text, gw_now_ms(), time_ms, err);
}

gw_status gw_time_parse_at(const char *text, int64_t now_ms, int64_t *time_ms, gw_error *err)
{
    if (!text) return gw_fail(err, GW_ERR_INVALID, "the time is NULL");
    const gw_text time = gw_text_trim(gw_text_of(text));
    int64_t number;
    if (gw_time_parse_iso(time, time_ms)) return GW_OK;
    if (gw_integer_parse(time, &number) && number < 0 && number > -100000)
        return gw_fail(err, GW_ERR_INVALID,
                       "the time '%.*s' is ambiguous: for a time before now, add a unit, as in -5m",
                       GW_QUOTED(time));
    if (gw_integer_parse(time, &number)) return parse_epoch(time, number, time_ms, err);

    const bool from_now = time.size >= 3 && gw_text_is((gw_text){time.data, 3}, "now");
    const char *sign = time.data + (from_now ? 3 : 0);
    int64_t span_ms = 0;
    if (*sign == '-' || *sign == '+') {
        const gw_status status = gw_duration_parse(sign + 1, &span_ms, err);
        if (status != GW_OK) return status;
    } else if (!from_now || time.size > 3) {
        return gw_fail(err, GW_ERR_INVALID,
                       "'%.*s' is not a time: expected a real date as in 2020-06-30T00:10:00Z, "
                       "epoch milliseconds, now, or a time before now as in -5m",
                       GW_QUOTED(time));
    }
    number = now_ms + (*sign == '-' ? -span_ms : span_ms);
    if (number < GW_TIME_MIN || number > GW_TIME_MAX)
        return gw_fail(err, GW_ERR_INVALID, "the time '%.*s' is outside the years 0001 to 9999",
                       GW_QUOTED(time));
    *time_ms = number;
    return GW_OK;
}
