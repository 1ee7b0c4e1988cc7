/* Reading a column's times in the one way that the survey, or the user, allows. */
#include "ingest/loader.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { MINUTE_MS = 60000 };

/* A column whose own dates leave the order open follows the time column. */
static unsigned allowed_readings(const gw_loader *loader, const gw_column_survey *column)
{
    const gw_column_survey *time = gw_role_column(loader, GW_ROLE_TIME);
    const unsigned own = column->time.readings;
    const unsigned shared = time ? own & time->time.readings & GW_DATE_READINGS : 0;
    return shared ? shared | (own & GW_NUMBER_READINGS) : own;
}

/* 0 if nothing says which century two-digit years are in. */
static int first_year_of(const gw_loader *loader, const gw_column_survey *column)
{
    if (loader->first_year || gw_role_column(loader, GW_ROLE_CENTURY)) return loader->first_year;
    return column->time.has_old_year ? 0 : gw_pattern_first_year(loader->survey.spelling.pattern);
}

static gw_status fail_century(const gw_loader *loader, const gw_column_survey *column,
                              gw_error *err)
{
    char hint[80] = "";
    for (uint32_t i = 0; i < loader->survey.count && !*hint; i++) {
        const gw_column_survey *other = &loader->survey.columns[i];
        if (other != column && gw_leading_year(gw_text_of(other->first.text)) >= 1700)
            snprintf(hint, sizeof hint, " (perhaps `century=%.40s`)", other->name.data);
    }
    return gw_fail(err, GW_ERR_INVALID,
                   "the time " GW_EXAMPLE_FORMAT " in '%s' has a two-digit year, so its century is "
                   "ambiguous: give `century=YEAR`, the first of the hundred years meant (1950 for "
                   "1950 to 2049), or `century=COLUMN`, whose values start with the year%s",
                   GW_EXAMPLE(column->time.short_year), column->name.data, hint);
}

gw_status gw_check_times(const gw_loader *loader, const gw_column_survey *column, gw_error *err)
{
    const gw_time_survey *time = &column->time;
    if (time->contrary.input)
        return gw_fail(err, GW_ERR_INVALID,
                       "the times in '%s' are written in two ways, " GW_EXAMPLE_FORMAT
                       " and " GW_EXAMPLE_FORMAT ": say which is right with `time-format`",
                       column->name.data, GW_EXAMPLE(time->decisive), GW_EXAMPLE(time->contrary));
    gw_stamp stamp;
    const gw_text example = gw_text_of(time->ambiguous.text);
    const unsigned open = example.size && gw_stamp_read(example, &loader->survey.spelling, &stamp)
                              ? stamp.readings & allowed_readings(loader, column)
                              : 0;
    const bool needs_century = time->short_year.input && !first_year_of(loader, column) &&
                               !(column == gw_role_column(loader, GW_ROLE_TIME) &&
                                 gw_role_column(loader, GW_ROLE_CENTURY));
    if (open & (open - 1))
        return gw_fail(err, GW_ERR_INVALID,
                       "the time " GW_EXAMPLE_FORMAT " in '%s' is ambiguous, and no other row "
                       "settles it: give `time-format=%s` or `time-format=%s`%s",
                       GW_EXAMPLE(time->ambiguous), column->name.data, gw_reading_name(open),
                       gw_reading_name(open & (open - 1)),
                       needs_century ? ", and `century=2000` or the like for its year" : "");
    return needs_century ? fail_century(loader, column, err) : GW_OK;
}

/* The event time's clock readings may have a column of their own. */
static const gw_column_survey *clock_column(const gw_loader *loader, const gw_column_survey *column)
{
    const gw_column_survey *clock = gw_role_column(loader, GW_ROLE_CLOCK);
    return clock && column == gw_role_column(loader, GW_ROLE_TIME) ? clock : column;
}

/* The column whose name speaks for the zone of `column`. */
static const gw_column_survey *zone_column(const gw_loader *loader, const gw_column_survey *column)
{
    const gw_column_survey *clock = clock_column(loader, column);
    return clock->zone.kind == GW_STATED_ZONE_UNSTATED ? column : clock;
}

static gw_stated_zone zone_of(const gw_loader *loader, const gw_column_survey *column)
{
    const gw_stated_zone named = zone_column(loader, column)->zone;
    return named.kind == GW_STATED_ZONE_FIXED || loader->zone.kind == GW_STATED_ZONE_UNSTATED
               ? named
               : loader->zone;
}

/* Unless the user named it, a column of zones speaks for the event time only. */
static const gw_column_survey *zones_for(const gw_loader *loader, const gw_column_survey *column)
{
    const bool applies =
        loader->survey.typed[GW_ROLE_ZONE] || column == gw_role_column(loader, GW_ROLE_TIME);
    return applies && zone_of(loader, column).kind != GW_STATED_ZONE_FIXED
               ? gw_role_column(loader, GW_ROLE_ZONE)
               : NULL;
}

/* `-6` is a zone only under a name that leaves no doubt. */
static bool holds_zones(const gw_column_survey *column)
{
    const char *text = column->time.other_zone.text;
    return gw_local_zone_parse(text, &(gw_local_zone){0}) &&
           (column->ranks[GW_ROLE_ZONE] == GW_RANK_TIME_ZONE || strpbrk(text, ":/U"));
}

static bool has_local_times(const gw_loader *loader)
{
    for (uint32_t i = 0; i < loader->survey.count; i++) {
        const gw_column_survey *column = &loader->survey.columns[i];
        if (column->zone.kind == GW_STATED_ZONE_VAGUE && column->time.zoneless.input) return true;
    }
    return false;
}

gw_status gw_choose_zone(gw_loader *loader, gw_error *err)
{
    const gw_survey *survey = &loader->survey;
    const gw_column_survey *time = gw_role_column(loader, GW_ROLE_TIME), *zones = NULL;
    const gw_column_survey *named = zone_column(loader, time);
    const gw_example *zoneless = &clock_column(loader, time)->time.zoneless;
    if (!zoneless->input) return GW_OK;
    if (named->unit_zones && named->unit_zones < survey->inputs && named->zone.local.offset_ms)
        return gw_fail(err, GW_ERR_INVALID,
                       "the inputs do not all give '%s' the same zone: load them apart",
                       named->name.data);
    if (loader->options->time_zone || named->zone.kind == GW_STATED_ZONE_FIXED) return GW_OK;
    int count = 0;
    for (const gw_column_survey *each = survey->columns; each < survey->columns + survey->count;
         each++)
        if (each->time.other_zone.input &&
            (each->ranks[GW_ROLE_ZONE] == GW_RANK_TIME_ZONE || holds_zones(each)))
            count++, zones = zones && holds_zones(zones) ? zones : each;
    const bool is_local = named->zone.kind == GW_STATED_ZONE_VAGUE;
    if (is_local && count == 1 && holds_zones(zones)) {
        loader->roles[GW_ROLE_ZONE] = (int)(zones - survey->columns);
        return GW_OK;
    }
    /* Beside a column of local times, the zones are that column's. */
    if (!is_local && (!zones || has_local_times(loader))) return GW_OK;
    if (zones && holds_zones(zones))
        return gw_fail(err, GW_ERR_INVALID,
                       "the time " GW_EXAMPLE_FORMAT " has no zone, and '%s' may give it: say "
                       "`time-zone=%s` if it does, or `time-zone=UTC`",
                       GW_EXAMPLE(*zoneless), zones->name.data, zones->name.data);
    return gw_fail(err, GW_ERR_INVALID,
                   "the time " GW_EXAMPLE_FORMAT " has no zone, and the one that '%s' names is "
                   "ambiguous: give `time-zone` with a name such as America/New_York, an offset "
                   "such as -05:00, or UTC",
                   GW_EXAMPLE(*zoneless), (is_local ? named : zones)->name.data);
}

void gw_announce_zone(const gw_loader *loader, const gw_column_survey *column)
{
    if (!clock_column(loader, column)->time.zoneless.input) return;
    const gw_stated_zone zone = zone_of(loader, column);
    const gw_column_survey *named = zone_column(loader, column);
    const int minutes = abs(zone.local.offset_ms) / MINUTE_MS;
    const gw_column_survey *zones = zones_for(loader, column);
    if (zones)
        gw_notify(&loader->notifier, "Times in '%.60s' are read in the zones of '%.60s'.",
                  named->name.data, zones->name.data);
    else if (zone.kind == GW_STATED_ZONE_VAGUE)
        gw_notify(&loader->notifier, "'%.60s' keeps its local clock readings, marked as UTC.",
                  named->name.data);
    else if (zone.local.name)
        gw_notify(&loader->notifier, "Times in '%.60s' are read by the clocks of %s.",
                  named->name.data, zone.local.name);
    else if (zone.local.offset_ms || loader->zone.local.offset_ms || loader->zone.local.name)
        gw_notify(&loader->notifier, "Times in '%.60s' are read as UTC%c%02d:%02d, as %s says.",
                  named->name.data, zone.local.offset_ms < 0 ? '-' : '+', minutes / 60,
                  minutes % 60,
                  named->zone.kind != GW_STATED_ZONE_FIXED ? "`time-zone`"
                  : named->unit_zones                      ? "its unit"
                                                           : "its name");
}

void gw_propose_times(gw_loader *loader, const gw_column_survey *column, gw_rule *rule)
{
    const gw_stated_zone zone = zone_of(loader, column);
    gw_spelling *spelling = &rule->spelling;
    spelling->time = loader->survey.spelling;
    spelling->ruled_out =
        (GW_DATE_READINGS | GW_NUMBER_READINGS) & ~allowed_readings(loader, column);
    spelling->first_year = first_year_of(loader, column);
    rule->zone = zone.local;
    const gw_column_survey *zones = zones_for(loader, column);
    rule->needs_zone = zones || (zone.kind == GW_STATED_ZONE_VAGUE && rule->is_event_time);
    if (zones) gw_propose_input(loader, rule, GW_FROM_ZONE, loader->roles[GW_ROLE_ZONE]);
}
