/* Reading a column's times in the one way that the survey, or the user, allows. */
#include "ingest/job.h"

#include "base/text.h"
#include "base/time.h"

#include <stdio.h>
#include <stdlib.h>

/* POSIX has %y mean 1969 to 2068. */
enum { FIRST_YEAR_OF_STRPTIME = 1969 };

enum { MINUTE_MS = 60000, DAY_MS = 86400000 };

/* A column whose own dates leave the order open follows the time column. */
static unsigned allowed_readings(const gw_job *job, const gw_column_survey *column)
{
    const gw_column_survey *time = gw_role_column(job, GW_ROLE_TIME);
    const unsigned own = column->time.readings;
    const unsigned shared = time ? own & time->time.readings & GW_DATE_READINGS : 0;
    return shared ? shared | (own & GW_NUMBER_READINGS) : own;
}

/* 0 if nothing says which century two-digit years are in. */
static int first_year_of(const gw_job *job, const gw_column_survey *column)
{
    const char *pattern = job->survey.spelling.pattern;
    if (job->first_year || gw_role_column(job, GW_ROLE_CENTURY)) return job->first_year;
    return pattern && (strstr(pattern, "%y") || strstr(pattern, "%D")) && !column->time.has_old_year
               ? FIRST_YEAR_OF_STRPTIME
               : 0;
}

/* 0 unless the text starts with one. */
static int leading_year(gw_text text)
{
    int64_t year;
    const bool found = text.size >= 4 && gw_integer_parse((gw_text){text.data, 4}, &year);
    return found && year >= 1000 && year < 2200 ? (int)year : 0;
}

static gw_status fail_century(const gw_job *job, const gw_column_survey *column, gw_error *err)
{
    char hint[80] = "";
    for (uint32_t i = 0; i < job->survey.count && !*hint; i++) {
        const gw_column_survey *other = &job->survey.columns[i];
        if (other != column && leading_year(gw_text_of(other->first.text)) >= 1700)
            snprintf(hint, sizeof hint, " (perhaps --century %.40s)", other->name.data);
    }
    return gw_fail(err, GW_ERR_INVALID,
                   "the time " GW_EXAMPLE_FORMAT " in '%s' has a two-digit year, so its century is "
                   "ambiguous: give --century YEAR, the first of the hundred years meant (1950 for "
                   "1950 to 2049), or --century COLUMN, whose values start with the year%s",
                   GW_EXAMPLE(column->time.short_year), column->name.data, hint);
}

gw_status gw_check_times(const gw_job *job, const gw_column_survey *column, gw_error *err)
{
    const gw_time_survey *time = &column->time;
    if (time->contrary.input)
        return gw_fail(err, GW_ERR_INVALID,
                       "the times in '%s' are written in two ways, " GW_EXAMPLE_FORMAT
                       " and " GW_EXAMPLE_FORMAT ": say which is right with --time-format",
                       column->name.data, GW_EXAMPLE(time->decisive), GW_EXAMPLE(time->contrary));
    gw_stamp stamp;
    const gw_cell example = {.text = gw_text_of(time->ambiguous.text)};
    const unsigned open =
        time->ambiguous.input && gw_cell_stamp(&example, &job->survey.spelling, &stamp)
            ? stamp.readings & allowed_readings(job, column)
            : 0;
    const bool needs_century =
        time->short_year.input && !first_year_of(job, column) &&
        !(column == gw_role_column(job, GW_ROLE_TIME) && gw_role_column(job, GW_ROLE_CENTURY));
    if (open & (open - 1))
        return gw_fail(err, GW_ERR_INVALID,
                       "the time " GW_EXAMPLE_FORMAT " in '%s' is ambiguous, and no other row "
                       "settles it: give --time-format %s or --time-format %s%s",
                       GW_EXAMPLE(time->ambiguous), column->name.data, gw_reading_name(open),
                       gw_reading_name(open & (open - 1)),
                       needs_century ? ", and --century 2000 or the like for its year" : "");
    return needs_century ? fail_century(job, column, err) : GW_OK;
}

/* The event time's clock readings may have a column of their own. */
static const gw_column_survey *clock_column(const gw_job *job, const gw_column_survey *column)
{
    const gw_column_survey *clock = gw_role_column(job, GW_ROLE_CLOCK);
    return clock && column == gw_role_column(job, GW_ROLE_TIME) ? clock : column;
}

/* The column whose name speaks for the zone of `column`. */
static const gw_column_survey *zone_column(const gw_job *job, const gw_column_survey *column)
{
    const gw_column_survey *clock = clock_column(job, column);
    return clock->zone.kind == GW_ZONE_UNSTATED ? column : clock;
}

static gw_zone zone_of(const gw_job *job, const gw_column_survey *column)
{
    const gw_zone named = zone_column(job, column)->zone;
    return named.kind == GW_ZONE_FIXED || job->zone.kind == GW_ZONE_UNSTATED ? named : job->zone;
}

gw_status gw_check_zone(const gw_job *job, gw_error *err)
{
    const gw_column_survey *time = gw_role_column(job, GW_ROLE_TIME);
    const gw_example *zoneless = &clock_column(job, time)->time.zoneless;
    if (!zoneless->input || zone_of(job, time).kind != GW_ZONE_VAGUE) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "the time " GW_EXAMPLE_FORMAT " has no zone, and the one that '%s' names is "
                   "ambiguous: give --time-zone with an offset such as -05:00, or with UTC",
                   GW_EXAMPLE(*zoneless), zone_column(job, time)->name.data);
}

void gw_announce_zone(const gw_job *job, const gw_column_survey *column)
{
    if (!clock_column(job, column)->time.zoneless.input) return;
    const gw_zone zone = zone_of(job, column);
    const gw_column_survey *named = zone_column(job, column);
    const int minutes = abs(zone.offset_ms) / MINUTE_MS;
    if (zone.kind == GW_ZONE_VAGUE)
        gw_notify(&job->notifier, "'%.60s' keeps its local clock readings, marked as UTC.",
                  named->name.data);
    else if (zone.offset_ms || job->zone.offset_ms)
        gw_notify(&job->notifier, "Times in '%.60s' are read as UTC%c%02d:%02d, as %s says.",
                  named->name.data, zone.offset_ms < 0 ? '-' : '+', minutes / 60, minutes % 60,
                  named->zone.kind == GW_ZONE_FIXED ? "its name" : "--time-zone");
}

static gw_status take_zone_off(const gw_job *job, const gw_cell *cell, bool is_event_time,
                               int64_t *time_ms, gw_error *err)
{
    const gw_zone zone = zone_of(job, &job->survey.columns[cell->column]);
    if (zone.kind == GW_ZONE_VAGUE && is_event_time)
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' is ambiguous without --time-zone",
                       GW_QUOTED(cell->text));
    *time_ms -= zone.offset_ms;
    if (*time_ms >= GW_TIME_MIN && *time_ms <= GW_TIME_MAX) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "'%.*s' is out of range in UTC", GW_QUOTED(cell->text));
}

gw_status gw_read_time(const gw_job *job, const gw_cell *cell, const gw_cell *const *cells,
                       int64_t *time_ms, gw_error *err)
{
    const gw_column_survey *column = &job->survey.columns[cell->column];
    gw_stamp stamp;
    if (!gw_cell_stamp(cell, &job->survey.spelling, &stamp))
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' is not a time", GW_QUOTED(cell->text));
    int first_year = 0;
    if (stamp.short_year) {
        const gw_cell *near = cells ? cells[GW_ROLE_CENTURY] : NULL;
        const int year = near ? leading_year(near->text) : 0;
        first_year = year ? year - 50 : first_year_of(job, column);
        if (!first_year)
            return gw_fail(err, GW_ERR_INVALID, "nothing gives the century of '%.*s'",
                           GW_QUOTED(cell->text));
    }
    const gw_stamp_result result = gw_stamp_time(
        &stamp, stamp.readings ? allowed_readings(job, column) : 0, first_year, time_ms);
    if (result != GW_STAMP_OK)
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' %s", GW_QUOTED(cell->text),
                       result == GW_STAMP_AMBIGUOUS ? "is ambiguous without --time-format"
                                                    : "is not a time as this column writes them");
    if (!cells || !gw_role_column(job, GW_ROLE_CLOCK))
        return gw_stamp_lacks_zone(&stamp, column->time.readings)
                   ? take_zone_off(job, cell, cells != NULL, time_ms, err)
                   : GW_OK;
    const gw_text clock = cells[GW_ROLE_CLOCK] ? cells[GW_ROLE_CLOCK]->text : gw_text_of("");
    gw_stamp of_day;
    if (stamp.has_clock)
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' has a time of day already",
                       GW_QUOTED(cell->text));
    if (!gw_clock_parse(clock, &of_day))
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' is not a time of day", GW_QUOTED(clock));
    const bool date_has_offset = stamp.has_zone && *time_ms % DAY_MS != 0;
    *time_ms += of_day.ms;
    return of_day.has_zone || date_has_offset ? GW_OK
                                              : take_zone_off(job, cell, true, time_ms, err);
}
