#include "feature/stamp.h"

#include "base/digits.h"
#include "base/time.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { LONGEST_STAMP = 96, DAY_MS = 86400000, ANY_CENTURY = 2000 };

static const char *const reading_names[] = {
    "dmy", "mdy", "ymd", "epoch-s", "epoch-ms", "epoch-us", "epoch-ns", "compact", "excel"};

const char *gw_reading_name(unsigned reading)
{
    return reading_names[__builtin_ctz(reading)];
}

gw_status gw_time_spelling_parse(const char *format, gw_time_spelling *spelling, gw_error *err)
{
    *spelling = (gw_time_spelling){0};
    if (!format) return GW_OK;
    if (strcmp(format, "%s") == 0) format = "epoch-s";
    for (size_t i = 0; i < GW_COUNT_OF(reading_names); i++)
        if (gw_text_is(gw_text_of(format), reading_names[i])) spelling->given = 1U << i;
    if (spelling->given) return GW_OK;
    /* strptime would skip a zone's name, and read %s in local time. */
    if (!strchr(format, '%') || strstr(format, "%Z") || strstr(format, "%s") ||
        strlen(format) >= LONGEST_STAMP)
        return gw_fail(
            err, GW_ERR_INVALID,
            "the time format is '%.*s', expected dmy, mdy, ymd, compact, excel, epoch-s, "
            "epoch-ms, epoch-us, epoch-ns, or a strptime pattern without %%Z, such as "
            "'%%d/%%m/%%Y %%H:%%M:%%S'",
            GW_QUOTED(gw_text_of(format)));
    const char *day = strstr(format, "%d"), *month = strstr(format, "%m");
    const char *year = strcasestr(format, "%y");
    spelling->pattern = format;
    if (day && month && year)
        spelling->given = year < month && year < day ? GW_YMD : day < month ? GW_DMY : GW_MDY;
    return GW_OK;
}

/* The functions below read text that ends in a NUL, and move `*at` past what they take. */

static bool take(const char **at, char c)
{
    if (**at != c) return false;
    ++*at;
    return true;
}

static void skip_any(const char **at, const char *characters)
{
    *at += strspn(*at, characters);
}

/* Returns how many digits there were, up to `most`. */
static int take_number(const char **at, int most, int *number)
{
    int count = 0;
    for (*number = 0; count < most && gw_is_digit(**at); count++)
        *number = *number * 10 + (*(*at)++ - '0');
    return count;
}

/* Takes a word that starts with at least three letters of one of `names`, and returns its place
 * from 1. */
static int take_name(const char **at, const char *const *names, int count)
{
    size_t size = 0;
    while (gw_is_letter((*at)[size]))
        size++;
    for (int i = 0; size >= 3 && i < count; i++) {
        size_t same = 0;
        while (same < size && ((*at)[same] | 0x20) == names[i][same])
            same++;
        if (same < size) continue;
        *at += size;
        return i + 1;
    }
    return 0;
}

static void take_fraction(const char **at, gw_stamp *stamp)
{
    for (int weight = 100; gw_is_digit(**at); weight /= 10, ++*at) {
        stamp->ms += (**at - '0') * weight;
        stamp->finer |= weight == 0 && **at != '0';
    }
}

/* Go and JavaScript name the zone after its offset: `-0500 EST`, `+0100 (CET)`. */
static void skip_zone_name(const char **at)
{
    if (**at != ' ') return;
    const char *name = *at + 1;
    const size_t size = strlen(name);
    if ((size >= 3 && strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == size) ||
        (*name == '(' && name[size - 1] == ')'))
        *at = name + size;
}

/* Takes the zone, if any, and requires the text to end there. */
static bool take_zone(const char **at, gw_stamp *stamp)
{
    skip_any(at, " ");
    stamp->has_zone = **at != 0;
    if (strncmp(*at, "UTC", 3) == 0 || strncmp(*at, "GMT", 3) == 0)
        *at += 3;
    else if (take(at, 'Z'))
        return !**at;
    const bool west = take(at, '-');
    if (!west && !take(at, '+')) return !**at;
    int hours, minutes = 0;
    if (!take_number(at, 2, &hours)) return false;
    if ((take(at, ':') || **at) && take_number(at, 2, &minutes) != 2) return false;
    stamp->ms += (west ? 1 : -1) * (hours * 60 + minutes) * 60000;
    skip_zone_name(at);
    return hours < 24 && minutes < 60 && !**at;
}

static bool take_clock(const char **at, gw_stamp *stamp)
{
    int hour, minute, second = 0;
    if (!take_number(at, 2, &hour) || !take(at, ':') || take_number(at, 2, &minute) != 2)
        return false;
    if (take(at, ':')) {
        if (take_number(at, 2, &second) != 2) return false;
        if (take(at, '.') || take(at, ',')) take_fraction(at, stamp);
    }
    skip_any(at, " ");
    const char half = (char)(**at | 0x20);
    if ((half == 'a' || half == 'p') && ((*at)[1] | 0x20) == 'm') {
        if (hour < 1 || hour > 12) return false;
        hour = hour % 12 + (half == 'p' ? 12 : 0);
        *at += 2;
    }
    stamp->ms += ((hour * 60 + minute) * 60 + second) * 1000;
    stamp->has_clock = stamp->ms != 0;
    return hour < 24 && minute < 60 && second < 60 && take_zone(at, stamp);
}

/* Three numbers, one of which may be the name of a month. */
static bool take_date(const char **at, gw_stamp *stamp)
{
    static const char *const days[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    if (take_name(at, days, GW_COUNT_OF(days))) skip_any(at, ", ");
    int digits[3];
    bool spaced = false;
    for (int i = 0; i < 3; i++) {
        const char *before = *at;
        if (i) skip_any(at, "/-., ");
        if (i && *at == before) return false;
        spaced |= i && (*before == ' ' || *before == ',');
        digits[i] = take_number(at, 4, &stamp->fields[i]);
        if (!digits[i] && !(stamp->fields[i] = take_name(at, months, GW_COUNT_OF(months))))
            return false;
    }
    const int year_digits = digits[0] == 4 ? 4 : digits[2];
    if (!digits[2] || digits[0] == 3 || digits[1] > 2 || (!digits[0] && !digits[1]) ||
        (spaced && digits[0] && digits[1]) || (digits[0] == 4 && digits[2] > 2))
        return false;
    stamp->has_date = true;
    stamp->short_year = year_digits != 4;
    if (digits[0] == 4) return true;
    if (year_digits == 4 && !(digits[0] && digits[1])) { /* The month's name settles the order. */
        const int *f = stamp->fields, year_first[] = {f[2], f[digits[0] != 0], f[digits[0] == 0]};
        memcpy(stamp->fields, year_first, sizeof year_first);
        return true;
    }
    if (year_digits == 2 || year_digits == 4)
        stamp->readings = (digits[0] ? GW_DMY : 0) | (digits[1] ? GW_MDY : 0);
    if (digits[0] == 2 && digits[2] <= 2) stamp->readings |= GW_YMD;
    return stamp->readings != 0;
}

/* strptime has no fractions, so the pattern is cut at %f. */
static bool parse_by_pattern(const char *text, const char *pattern, gw_stamp *stamp)
{
    char head[LONGEST_STAMP];
    const char *fraction = strstr(pattern, "%f");
    snprintf(head, sizeof head, "%.*s", fraction ? (int)(fraction - pattern) : LONGEST_STAMP - 1,
             pattern);
    struct tm parts = {.tm_year = -1900};
    const char *at = strptime(text, head, &parts);
    if (at && fraction) {
        take_fraction(&at, stamp);
        at = strptime(at, fraction + 2, &parts);
    }
    if (!at || *at || parts.tm_sec > 59) return false;
    stamp->has_date = true;
    stamp->short_year = gw_pattern_first_year(pattern) != 0;
    stamp->fields[0] = stamp->short_year ? parts.tm_year % 100 : parts.tm_year + 1900;
    stamp->fields[1] = parts.tm_mon + 1;
    stamp->fields[2] = parts.tm_mday;
    stamp->ms += ((parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec) * 1000;
    stamp->has_clock = stamp->ms != 0;
    stamp->ms -= parts.tm_gmtoff * 1000;
    stamp->has_zone = strstr(pattern, "%z") || strstr(pattern, "UTC") || strstr(pattern, "GMT") ||
                      pattern[strlen(pattern) - 1] == 'Z';
    return true;
}

static bool copy_text(gw_text text, char copy[LONGEST_STAMP])
{
    text = gw_text_trim(text);
    if (text.size >= LONGEST_STAMP || memchr(text.data, 0, text.size)) return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = 0;
    return true;
}

static bool read_compact(gw_text text, int64_t *time_ms)
{
    char copy[LONGEST_STAMP];
    if (text.size < 8 || text.size > 14 || text.size % 2 || !copy_text(text, copy)) return false;
    const char *at = copy;
    int f[6];
    for (int i = 0; i < 6; i++)
        take_number(&at, i ? 2 : 4, &f[i]);
    return !*at && gw_time_from_civil(f[0], f[1], f[2], f[3], f[4], f[5], time_ms);
}

/* Spreadsheets take 1900 for a leap year, so their first sixty days are left out. */
static bool read_serial(gw_text text, int64_t *time_ms)
{
    enum { FIRST_TRUE_DAY = 61, DAY_OF_1970 = 25569, DAY_OF_10000 = 2958466 };
    double days;
    if (!gw_real_parse(text, &days) || days < FIRST_TRUE_DAY || days >= DAY_OF_10000) return false;
    *time_ms = llround((days - DAY_OF_1970) * DAY_MS);
    return true;
}

static bool read_epoch(gw_text text, unsigned reading, int64_t *time_ms)
{
    const char *point = memchr(text.data, '.', text.size);
    const size_t whole_size = point ? (size_t)(point - text.data) : text.size;
    int64_t whole, fraction_ms = 0;
    double real;
    /* In integers where it can be, as a double may fall just short of its millisecond. */
    bool plain = gw_integer_parse((gw_text){text.data, whole_size}, &whole);
    for (size_t i = whole_size + 1; i < text.size; i++) {
        plain = plain && gw_is_digit(text.data[i]);
        if (i <= whole_size + 3)
            fraction_ms += (text.data[i] - '0') * (int64_t)GW_POWERS_OF_TEN[whole_size + 3 - i];
    }
    if (!plain) {
        if (!gw_real_parse(text, &real) || real < -9e18 || real > 9e18) return false;
        whole = (int64_t)real;
        fraction_ms = (int64_t)((real - (double)whole) * (real < 0 ? -1000 : 1000));
    }
    if (reading != GW_EPOCH_S)
        *time_ms = whole / (reading == GW_EPOCH_MS ? 1 : reading == GW_EPOCH_US ? 1000 : 1000000);
    else if (whole >= GW_TIME_MIN / 1000 && whole <= GW_TIME_MAX / 1000)
        *time_ms = whole * 1000 + (text.data[0] == '-' ? -fraction_ms : fraction_ms);
    else
        return false;
    return true;
}

static bool read_date(const gw_stamp *stamp, unsigned reading, int first_year, int64_t *time_ms)
{
    const int *f = stamp->fields;
    const bool year_last = reading == GW_DMY || reading == GW_MDY;
    int year = f[year_last ? 2 : 0];
    if (stamp->short_year) year = first_year + (year + 100 - first_year % 100) % 100;
    if (!gw_time_from_civil(year, f[reading == GW_MDY ? 0 : 1],
                            f[!year_last          ? 2
                              : reading == GW_DMY ? 0
                                                  : 1],
                            0, 0, 0, time_ms))
        return false;
    *time_ms += stamp->ms;
    return true;
}

static bool read_as(const gw_stamp *stamp, unsigned reading, int first_year, int64_t *time_ms)
{
    const bool read = stamp->has_date         ? read_date(stamp, reading, first_year, time_ms)
                      : reading == GW_COMPACT ? read_compact(stamp->number, time_ms)
                      : reading == GW_SERIAL  ? read_serial(stamp->number, time_ms)
                                              : read_epoch(stamp->number, reading, time_ms);
    return read && *time_ms >= GW_TIME_MIN && *time_ms <= GW_TIME_MAX;
}

/* Drops the readings that give no real time, and returns whether the stamp still has one. */
static bool keep_real_readings(gw_stamp *stamp)
{
    int64_t time_ms;
    if (!stamp->readings) return stamp->has_date && read_as(stamp, GW_YMD, ANY_CENTURY, &time_ms);
    for (unsigned left = stamp->readings; left; left &= left - 1)
        if (!read_as(stamp, left & -left, ANY_CENTURY, &time_ms)) stamp->readings ^= left & -left;
    return stamp->readings != 0;
}

bool gw_stamp_parse(gw_text text, const char *pattern, gw_stamp *stamp)
{
    char copy[LONGEST_STAMP];
    *stamp = (gw_stamp){0};
    if (pattern) {
        if (copy_text(text, copy) && parse_by_pattern(copy, pattern, stamp))
            return keep_real_readings(stamp);
        *stamp = (gw_stamp){0};
    }
    gw_iso_details iso;
    if (gw_time_read_iso(text, &stamp->ms, &iso)) {
        stamp->has_clock = stamp->ms % DAY_MS != 0;
        stamp->has_zone = iso.has_zone;
        stamp->finer = iso.is_finer;
        return true;
    }
    const char *at = copy;
    if (!copy_text(text, copy) || !take_date(&at, stamp)) return false;
    if (*at && !strchr("T, ", *at++)) return false;
    skip_any(&at, " ");
    return (!*at || take_clock(&at, stamp)) && keep_real_readings(stamp);
}

bool gw_stamp_read(gw_text text, const gw_time_spelling *spelling, gw_stamp *stamp)
{
    if (gw_stamp_parse(text, spelling->pattern, stamp)) return true;
    const unsigned given = spelling->given;
    *stamp = (gw_stamp){.number = gw_text_trim(text), .readings = given & GW_NUMBER_READINGS};
    double real, least = 1e8;
    if (!gw_real_parse(stamp->number, &real)) return false;
    stamp->has_clock =
        given == GW_SERIAL ? real != trunc(real) : stamp->number.size != sizeof "20200630" - 1;
    if (stamp->readings) return keep_real_readings(stamp);
    for (unsigned reading = GW_EPOCH_S; reading <= GW_EPOCH_NS; reading <<= 1) {
        if (real >= least && real < least * 100) stamp->readings = reading;
        least *= 1000;
    }
    if (stamp->number.size >= 8 &&
        (memcmp(stamp->number.data, "19", 2) == 0 || memcmp(stamp->number.data, "20", 2) == 0))
        stamp->readings |= GW_COMPACT;
    return keep_real_readings(stamp);
}

bool gw_clock_parse(gw_text text, gw_stamp *clock)
{
    char copy[LONGEST_STAMP];
    const char *at = copy;
    *clock = (gw_stamp){0};
    return copy_text(text, copy) && take_clock(&at, clock);
}

/* Spreadsheets and JSON drop the zeros that start `013418`, and strptime would read 13:41:8. */
static size_t dropped_zeros(const char *text, const char *pattern)
{
    size_t width = 0;
    for (; pattern[0] == '%' && pattern[1] && strchr("ymdHIMS", pattern[1]); pattern += 2)
        width += 2;
    const size_t digits = strspn(text, "0123456789");
    return digits && digits < width && *pattern != '%' ? width - digits : 0;
}

bool gw_half_parse(gw_text text, const char *pattern, bool is_clock, gw_stamp *stamp)
{
    const char *clock = pattern ? strchr(pattern, '%') : NULL;
    while (clock && !strchr("HITR", clock[1]))
        clock = strchr(clock + 2, '%');
    char half[LONGEST_STAMP], copy[LONGEST_STAMP], padded[2 * LONGEST_STAMP];
    if (!clock || clock == pattern || !clock[1] || !copy_text(text, copy)) return false;
    int size = (int)(clock - pattern);
    while (size > 2 && pattern[size - 2] != '%' && strchr(" T,_-", pattern[size - 1]))
        size--;
    snprintf(half, sizeof half, "%.*s", is_clock ? LONGEST_STAMP - 1 : size,
             is_clock ? clock : pattern);
    const size_t zeros = dropped_zeros(copy, half);
    memset(padded, '0', zeros);
    memcpy(padded + zeros, copy, strlen(copy) + 1);
    *stamp = (gw_stamp){0};
    return parse_by_pattern(padded, half, stamp) && (is_clock || keep_real_readings(stamp));
}

bool gw_zone_parse(gw_text text, int *offset_ms)
{
    enum { FARTHEST_MS = 14 * 3600000 };
    char copy[LONGEST_STAMP];
    const char *at = copy;
    gw_stamp stamp = {0};
    const bool read = gw_text_is(text, "utc") ||
                      (copy_text(text, copy) && take_zone(&at, &stamp) && stamp.has_zone);
    *offset_ms = (int)-stamp.ms;
    return read && stamp.ms >= -FARTHEST_MS && stamp.ms <= FARTHEST_MS;
}

gw_stamp_result gw_stamp_time(const gw_stamp *stamp, unsigned allowed, int first_year,
                              int64_t *time_ms)
{
    if (!stamp->readings) {
        *time_ms = stamp->ms;
        return !stamp->has_date || read_as(stamp, GW_YMD, first_year, time_ms) ? GW_STAMP_OK
                                                                               : GW_STAMP_UNREAL;
    }
    gw_stamp_result result = GW_STAMP_UNREAL;
    for (unsigned left = stamp->readings & allowed; left; left &= left - 1) {
        int64_t reading_ms;
        if (!read_as(stamp, left & -left, first_year, &reading_ms)) continue;
        if (result == GW_STAMP_OK && reading_ms != *time_ms) return GW_STAMP_AMBIGUOUS;
        *time_ms = reading_ms;
        result = GW_STAMP_OK;
    }
    return result;
}
