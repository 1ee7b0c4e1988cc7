/* Reading a column's times in the one way that the survey, or the user, allows. */
#include "ingest/job.h"

#include "base/text.h"

#include <stdio.h>

/* POSIX has %y mean 1969 to 2068. */
enum { FIRST_YEAR_OF_STRPTIME = 1969 };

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
    if (!cells || !gw_role_column(job, GW_ROLE_CLOCK)) return GW_OK;
    const gw_text clock = cells[GW_ROLE_CLOCK] ? cells[GW_ROLE_CLOCK]->text : gw_text_of("");
    int64_t clock_ms;
    if (stamp.has_clock)
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' has a time of day already",
                       GW_QUOTED(cell->text));
    if (!gw_clock_parse(clock, &clock_ms))
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' is not a time of day", GW_QUOTED(clock));
    *time_ms += clock_ms;
    return GW_OK;
}
