#include "filter/times.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/time.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

enum { DAY_MS = 86400000 };

gw_status gw_time_of_literal(const gw_value *literal, int64_t *time_ms, gw_error *err)
{
    char digits[GW_TIME_TEXT_SIZE];
    switch (literal->kind) {
    case GW_DATE:
    case GW_TIMESTAMP: *time_ms = literal->time_ms; return GW_OK;
    case GW_STRING: return gw_time_parse(literal->text.data, time_ms, err);
    case GW_LONG:
        snprintf(digits, sizeof digits, "%" PRId64, literal->integer);
        return gw_time_parse(digits, time_ms, err);
    default: return gw_fail(err, GW_ERR_INVALID, "expected a time such as '2020-06-30T00:10:00Z'");
    }
}

static const struct {
    const char *letter;
    bool after_t;
    int months;
    int64_t ms;
} units[] = {
    {"Y", false, 12, 0},     {"M", false, 1, 0},      {"W", false, 0, 7 * DAY_MS},
    {"D", false, 0, DAY_MS}, {"H", true, 0, 3600000}, {"M", true, 0, 60000},
    {"S", true, 0, 1000},
};

static bool take(gw_text *text, const char *letter)
{
    if (!text->size || !gw_text_is((gw_text){text->data, 1}, letter)) return false;
    text->data++;
    text->size--;
    return true;
}

static bool take_amount(gw_text *text, double *amount)
{
    gw_text digits = {text->data, 0};
    while (digits.size < text->size &&
           (gw_is_digit(digits.data[digits.size]) || digits.data[digits.size] == '.'))
        digits.size++;
    text->data += digits.size;
    text->size -= digits.size;
    return gw_real_parse(digits, amount) && *amount < 1e9;
}

bool gw_period_parse(gw_text text, gw_period *span)
{
    const int sign = take(&text, "-") ? -1 : 1;
    const bool has_p = take(&text, "P");
    bool after_t = false;
    *span = (gw_period){0};
    size_t unit = 0;
    do {
        after_t = after_t || take(&text, "T");
        double amount = 0;
        if (!(has_p || after_t) || !take_amount(&text, &amount)) return false;
        while (unit < GW_COUNT_OF(units) &&
               !(units[unit].after_t == after_t && take(&text, units[unit].letter)))
            unit++;
        if (unit == GW_COUNT_OF(units) || (units[unit].months && amount != floor(amount)))
            return false;
        span->months += sign * (int64_t)amount * units[unit].months;
        span->ms += sign * llround(amount * (double)units[unit].ms);
        unit++;
    } while (text.size);
    return true;
}

/* A day that the month lacks becomes its last day. */
static bool move_months(int64_t months, int64_t *time_ms)
{
    const int64_t in_day_ms = (*time_ms - GW_TIME_MIN) % DAY_MS;
    const time_t midnight = (time_t)((*time_ms - in_day_ms) / 1000);
    struct tm civil;
    if (!gmtime_r(&midnight, &civil)) return false;
    months += (civil.tm_year + 1900) * 12 + civil.tm_mon;
    if (months < 12 || months >= 10000 * 12) return false;
    int day = civil.tm_mday;
    while (!gw_time_from_civil((int)(months / 12), (int)(months % 12) + 1, day, 0, 0, 0, time_ms))
        day--;
    *time_ms += in_day_ms;
    return true;
}

bool gw_period_move(gw_period span, int direction, int64_t *time_ms)
{
    if (span.months && !move_months(direction * span.months, time_ms)) return false;
    *time_ms += direction * span.ms;
    return *time_ms >= GW_TIME_MIN && *time_ms <= GW_TIME_MAX;
}
