/* Choosing the columns that give a row its position, time and id. */
#include "ingest/loader.h"

#include "base/text.h"

#include <limits.h>

static const char *const option_names[GW_ROLE_COUNT] = {
    "`id`", "`time`", "`time-of-day`", "`century`", "`lon`", "`lat`", "`geometry`", "`time-zone`"};
static const char *const meanings[GW_ROLE_COUNT] = {
    "id", "time", "time of day", "year", "longitude", "latitude", "geometry", "time zone"};

/* How strong a column's claim to a role is; 0 if it has none. */
typedef int (*claim_fn)(const gw_loader *loader, const gw_column_survey *column, gw_role role);

/* A message about what no column answers to, with the columns that there are. */
static gw_status fail_with_columns(const gw_loader *loader, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer list = {0};
    for (uint32_t i = GW_FIRST_NAMED_COLUMN; i < loader->names->count; i++) {
        const bool enough = list.size > 300;
        gw_buffer_printf(&list, "%s%.60s", list.size ? ", " : ". The columns are: ",
                         enough ? "..." : loader->names->names[i].data);
        if (enough) break;
    }
    const gw_error cause = *err;
    return gw_fail(err, GW_ERR_INVALID, "%s%.*s", cause.message, (int)list.size,
                   gw_buffer_text(&list).data);
}

static gw_status fail_unknown(const gw_loader *loader, gw_role role, gw_error *err)
{
    if (role == GW_ROLE_ZONE)
        return gw_fail(err, GW_ERR_INVALID,
                       "`time-zone` is '%.*s', expected UTC or an offset such as -05:00, a name "
                       "such as America/New_York, with its capitals, or a column",
                       GW_QUOTED(gw_text_of(loader->survey.typed[role])));
    gw_suggestion nearest = {.wanted = gw_text_of(loader->survey.typed[role])};
    for (uint32_t i = GW_FIRST_NAMED_COLUMN; i < loader->names->count; i++)
        gw_suggestion_offer(&nearest, loader->names->names[i].data);
    if (nearest.best)
        return gw_fail(err, GW_ERR_INVALID, "%s: there is no column '%.*s'; did you mean '%s'?",
                       option_names[role], GW_QUOTED(nearest.wanted), nearest.best);
    gw_error_set(err, GW_ERR_INVALID, "%s: there is no column '%.*s'", option_names[role],
                 GW_QUOTED(nearest.wanted));
    return fail_with_columns(loader, err);
}

static int by_rank(const gw_loader *loader, const gw_column_survey *column, gw_role role)
{
    (void)loader;
    return column->ranks[role];
}

/* Gives the role to the column that the user named, or else to the strongest claim, if any. */
static gw_status choose(gw_loader *loader, gw_role role, claim_fn claim, gw_error *err)
{
    const gw_survey *survey = &loader->survey;
    int best = 0, rival = GW_NO_COLUMN;
    for (int i = 0; i < (int)survey->count; i++) {
        const gw_column_survey *column = &survey->columns[i];
        if (i < GW_FIRST_NAMED_COLUMN && !column->listed) continue;
        const int strength = (survey->typed[role] ? by_rank : claim)(loader, column, role);
        if (strength && strength == best && loader->roles[role] >= GW_FIRST_NAMED_COLUMN) rival = i;
        if (strength <= best) continue;
        best = strength;
        loader->roles[role] = i;
        rival = GW_NO_COLUMN;
    }
    if (!best) return survey->typed[role] ? fail_unknown(loader, role, err) : GW_OK;
    /* Results always read back, so in them the first stands. */
    if (rival == GW_NO_COLUMN ||
        (gw_survey_is_literal(survey) && role != GW_ROLE_LON && role != GW_ROLE_LAT))
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "both '%s' and '%s' could be the %s: choose with %s COLUMN",
                   gw_role_column(loader, role)->name.data, survey->columns[rival].name.data,
                   meanings[role], option_names[role]);
}

static int claims_axis(const gw_loader *loader, const gw_column_survey *column, gw_role role)
{
    const int rank = column->ranks[role];
    const gw_crs *crs = &loader->unstated_crs;
    const bool planar = loader->options->crs && !crs->geographic;
    if (rank < GW_RANK_DEGREES && column->filled && !column->place.count) return 0;
    if (!rank) return 0;
    /* Of two spellings of one coordinate, the plain one is taken. */
    return 2 * (planar && rank < GW_RANK_DEGREES_WORD ? rank + GW_RANK_DEGREES : rank) -
           (column->place.is_spelt || column->divisor);
}

static bool has_axes(const gw_loader *loader)
{
    int found[GW_ROLE_COUNT] = {0};
    for (uint32_t i = GW_FIRST_NAMED_COLUMN; i < loader->survey.count; i++)
        for (gw_role role = GW_ROLE_LON; role <= GW_ROLE_LAT; role++)
            found[role] |= claims_axis(loader, &loader->survey.columns[i], role);
    return found[GW_ROLE_LON] && found[GW_ROLE_LAT];
}

static int claims_geometry(const gw_loader *loader, const gw_column_survey *column, gw_role role)
{
    const bool literal = gw_survey_is_literal(&loader->survey);
    const bool holds_some = (column->seen & GW_IS_GEOMETRY) && 2 * column->texts <= column->filled;
    const int rank = column == &loader->survey.columns[GW_OWN_GEOMETRY] ? GW_RANK_OF_TYPE + 1
                                                                        : column->ranks[role];
    if (!holds_some && (!rank || column->filled)) return 0;
    if (!literal && !(holds_some && rank) && has_axes(loader)) return 0;
    return rank + 1;
}

static int claims_pair(const gw_loader *loader, const gw_column_survey *column, gw_role role)
{
    (void)role;
    return gw_holds_pairs(column) && !gw_survey_is_literal(&loader->survey);
}

static bool is_followed_by(const gw_loader *loader, gw_role axis, const char *one,
                           const char *other)
{
    const uint32_t next = (uint32_t)loader->roles[axis] + 1;
    if (!gw_role_column(loader, axis) || next >= loader->survey.count) return false;
    const gw_text first = gw_text_of(loader->survey.columns[next].first.text);
    return gw_text_is(first, one) || gw_text_is(first, other);
}

/* GPS loggers write `40.5,N,74.1,W`. */
static void choose_hemispheres(gw_loader *loader)
{
    if (!is_followed_by(loader, GW_ROLE_LON, "E", "W") ||
        !is_followed_by(loader, GW_ROLE_LAT, "N", "S"))
        return;
    loader->roles[GW_ROLE_EAST_WEST] = loader->roles[GW_ROLE_LON] + 1;
    loader->roles[GW_ROLE_NORTH_SOUTH] = loader->roles[GW_ROLE_LAT] + 1;
}

static gw_status choose_position(gw_loader *loader, gw_error *err)
{
    const gw_survey *survey = &loader->survey;
    const bool axes_typed = survey->typed[GW_ROLE_LON] || survey->typed[GW_ROLE_LAT];
    if (survey->placeless) return GW_OK;
    gw_status status = axes_typed ? GW_OK : choose(loader, GW_ROLE_GEOMETRY, claims_geometry, err);
    if (status == GW_OK && !gw_has_position(loader) && (axes_typed || has_axes(loader))) {
        status = choose(loader, GW_ROLE_LON, claims_axis, err);
        if (status == GW_OK) status = choose(loader, GW_ROLE_LAT, claims_axis, err);
        if (!gw_role_column(loader, GW_ROLE_LAT)) loader->roles[GW_ROLE_LON] = GW_NO_COLUMN;
        choose_hemispheres(loader);
    }
    if (status == GW_OK && !gw_has_position(loader) && !axes_typed)
        status = choose(loader, GW_ROLE_GEOMETRY, claims_pair, err);
    if (status != GW_OK) return status;
    const gw_column_survey *lon = gw_role_column(loader, GW_ROLE_LON);
    if (lon && lon == gw_role_column(loader, GW_ROLE_LAT))
        return gw_fail(
            err, GW_ERR_INVALID,
            "'%s' cannot be both longitude and latitude: give `lon` and `lat` a column "
            "each, in a file whose cells are separated by commas, semicolons, tabs or bars",
            lon->name.data);
    const gw_column_survey *chosen = lon ? lon : gw_role_column(loader, GW_ROLE_GEOMETRY);
    if (chosen && chosen->place.inputs && chosen->place.inputs < survey->inputs &&
        !gw_survey_is_literal(survey))
        return gw_fail(err, GW_ERR_INVALID,
                       "only some of the inputs have their positions in '%s': load them apart",
                       chosen->name.data);
    if (chosen || (gw_survey_is_literal(survey) && !loader->schema && !axes_typed)) return GW_OK;
    /* Bare geometries and empty collections name no column, and broken rows speak for themselves.
     */
    if (loader->names->count == GW_FIRST_NAMED_COLUMN && !survey->counted) {
        loader->roles[GW_ROLE_GEOMETRY] = GW_OWN_GEOMETRY;
        return GW_OK;
    }
    gw_error_set(err, GW_ERR_INVALID,
                 "cannot tell where the positions are: give `lon=COLUMN` and `lat=COLUMN`, "
                 "`geometry=COLUMN`, or `geometry=none`");
    return fail_with_columns(loader, err);
}

static int claims_time(const gw_loader *loader, const gw_column_survey *column, gw_role role)
{
    const int rank = column->ranks[role];
    const uint64_t times = column->time.count;
    if (rank == GW_RANK_OF_TYPE) return rank;
    /* In results a number is a number. */
    if (loader->keeps_nulls && !(column->seen & GW_IS_TIME)) return 0;
    if (2 * times <= (rank == GW_RANK_TIME ? column->filled : loader->survey.counted)) return 0;
    return gw_name_is_forecast(column->name) ? 0 : rank;
}

/* A local time yields to its twin in UTC. */
static int claims_event_time(const gw_loader *loader, const gw_column_survey *column, gw_role role)
{
    const int rank = claims_time(loader, column, role);
    if (!rank || rank == GW_RANK_OF_TYPE || column->zone.kind != GW_STATED_ZONE_VAGUE ||
        !column->time.zoneless.input)
        return rank;
    for (uint32_t i = 0; i < loader->survey.count; i++) {
        const gw_column_survey *other = &loader->survey.columns[i];
        if (claims_time(loader, other, role) && other->time.has_clock >= column->time.has_clock &&
            gw_name_is_utc_time(other->name))
            return 0;
    }
    return rank;
}

/* With no name to go by, the only column of times is the one, in rows that have ids to follow. */
static void choose_only_time(gw_loader *loader)
{
    int count = 0, only = GW_NO_COLUMN;
    bool has_id = false;
    for (int i = 0; i < (int)loader->survey.count; i++) {
        const gw_column_survey *column = &loader->survey.columns[i];
        has_id |= column->filled &&
                  column->ranks[GW_ROLE_ID] >= (loader->options->id ? 1 : GW_RANK_ROW_ID);
        if (gw_holds_times(loader, column)) count++, only = i;
    }
    if (count == 1 && (has_id || loader->options->fixed_id)) loader->roles[GW_ROLE_TIME] = only;
}

static int claims_clock(const gw_loader *loader, const gw_column_survey *column, gw_role role)
{
    (void)role;
    const gw_column_survey *date = gw_role_column(loader, GW_ROLE_TIME);
    if (date->time.has_clock || loader->keeps_nulls || !(column->seen & GW_IS_CLOCK)) return 0;
    size_t shared = 0; /* UTC_TIME goes with UTC_DATE. */
    while (shared < date->name.size && date->name.data[shared] == column->name.data[shared])
        shared++;
    const int rank = gw_name_rank(column->name, GW_ROLE_TIME);
    return rank ? rank + (shared >= 3 ? GW_RANK_OF_TYPE : 0) : 0;
}

/* Dated at midnight, a day's rows would tie, and the last in the file would pass for the newest. */
static gw_status check_date_stands_alone(const gw_loader *loader, gw_error *err)
{
    const gw_column_survey *date = gw_role_column(loader, GW_ROLE_TIME);
    if (date->time.has_clock || loader->keeps_nulls || loader->options->time ||
        gw_role_column(loader, GW_ROLE_CLOCK))
        return GW_OK;
    for (uint32_t i = 0; i < loader->survey.count; i++) {
        const gw_column_survey *column = &loader->survey.columns[i];
        const unsigned seen = column->seen & ~GW_IS_MISSING;
        if (seen == GW_IS_CLOCK ||
            (seen && column != date && column->ranks[GW_ROLE_TIME] == GW_RANK_TIME))
            return gw_fail(
                err, GW_ERR_INVALID,
                "'%s' has dates only, and '%s' may be their time of day: name that with "
                "`time-of-day`, if it is written like 14:05, or name the dates alone with `time`",
                date->name.data, column->name.data);
    }
    return GW_OK;
}

static gw_status fail_unread_times(const gw_column_survey *column, gw_error *err)
{
    const gw_example *unread = column->first_text.input ? &column->first_text : &column->first;
    const bool serial = gw_may_be_serial(unread->text);
    return gw_fail(
        err, GW_ERR_INVALID,
        "cannot read the times in '%s', such as " GW_EXAMPLE_FORMAT ": describe them "
        "with `time-format`%s, name another column with `time`, or give `time=none`",
        column->name.data, GW_EXAMPLE(*unread),
        serial ? " (excel, if they are a spreadsheet's days)"
        : strlen(unread->text) == 6 && column->seen & GW_IS_INTEGER
            ? " ('%y%m%d %H%M%S' or the like, for a date and a time of day in two columns)"
            : "");
}

static gw_status explain_no_time(const gw_loader *loader, gw_error *err)
{
    const gw_survey *survey = &loader->survey;
    const gw_column_survey *unread = NULL;
    for (uint32_t i = 0; i < survey->count && !loader->keeps_nulls; i++) {
        const gw_column_survey *column = &survey->columns[i];
        const int rank = column->ranks[GW_ROLE_TIME];
        const bool promising =
            rank == GW_RANK_TIME || (rank == GW_RANK_DATE && !column->time.count);
        if (promising && (column->seen & ~GW_IS_MISSING) && (!unread || unread->seen & GW_IS_CLOCK))
            unread = column;
    }
    if (unread) return fail_unread_times(unread, err);
    if (loader->options->speed > 0 || loader->options->time_of_day)
        gw_error_set(err, GW_ERR_INVALID, "%s needs a time: give `time=COLUMN`",
                     loader->options->time_of_day ? "`time-of-day`" : "`speed`");
    else if (loader->schema)
        gw_error_set(err, GW_ERR_INVALID,
                     "%s goes by the event time '%s', but no column is it: give `time=COLUMN`, or "
                     "`time=none` to date the rows now",
                     loader->schema->name,
                     loader->schema->attributes[loader->schema->time_index].name);
    else
        return GW_OK;
    return fail_with_columns(loader, err);
}

/* Chooses what goes with the time's column, and checks that they have one reading. */
static gw_status complete_time(gw_loader *loader, gw_error *err)
{
    const gw_column_survey *time = gw_role_column(loader, GW_ROLE_TIME);
    if (!time->time.count && (time->seen & ~GW_IS_MISSING)) return fail_unread_times(time, err);
    gw_status status = choose(loader, GW_ROLE_CLOCK, claims_clock, err);
    if (status == GW_OK) status = check_date_stands_alone(loader, err);
    if (status == GW_OK && loader->survey.typed[GW_ROLE_CENTURY])
        status = choose(loader, GW_ROLE_CENTURY, by_rank, err);
    if (status == GW_OK) status = gw_check_times(loader, time, err);
    return status == GW_OK ? gw_choose_zone(loader, err) : status;
}

static gw_status choose_time(gw_loader *loader, gw_error *err)
{
    const gw_ingest_options *options = loader->options;
    const bool by_log_time = loader->schema && loader->schema->time_index < 0;
    if (gw_is_none(options->time) || (by_log_time && !options->time && options->speed == 0))
        return GW_OK;
    const gw_status status = choose(loader, GW_ROLE_TIME, claims_event_time, err);
    if (status != GW_OK) return status;
    if (!gw_role_column(loader, GW_ROLE_TIME) && !loader->is_frame) choose_only_time(loader);
    return gw_role_column(loader, GW_ROLE_TIME) ? complete_time(loader, err)
                                                : explain_no_time(loader, err);
}

static bool is_doubtful_time(const gw_loader *loader, const gw_column_survey *column)
{
    return gw_name_is_plan(column->name) || gw_stands_still(loader, column);
}

/* A time that stays the same while its feature moves is that of a trip or an export. It yields to
 * one that moves. A plain name is believed, since its clock may only be coarse. */
static gw_status reconsider_time(gw_loader *loader, gw_error *err)
{
    const gw_column_survey *time = gw_role_column(loader, GW_ROLE_TIME), *rival = NULL;
    if (!time || loader->options->time || loader->keeps_nulls ||
        time->ranks[GW_ROLE_TIME] >= GW_RANK_TIME || !is_doubtful_time(loader, time))
        return GW_OK;
    int count = 0;
    for (uint32_t i = GW_FIRST_NAMED_COLUMN; i < loader->survey.count; i++) {
        const gw_column_survey *column = &loader->survey.columns[i];
        if ((gw_holds_times(loader, column) || gw_may_hold_epoch_times(column)) &&
            !is_doubtful_time(loader, column))
            count++, rival = column;
    }
    if (!rival) return GW_OK;
    if (count > 1 || !rival->time.count || !rival->time.has_clock || loader->options->time_of_day)
        return gw_fail(err, GW_ERR_INVALID,
                       "'%s' does not seem to be when each position was taken, and '%s' may be: "
                       "choose with `time` COLUMN",
                       time->name.data, rival->name.data);
    loader->roles[GW_ROLE_TIME] = (int)(rival - loader->survey.columns);
    loader->roles[GW_ROLE_CLOCK] = GW_NO_COLUMN;
    return complete_time(loader, err);
}

/* Rows with times follow things that move, so a ship's id beats a row's. Rows without are each a
 * feature, and must not be merged under a name that merely ends in `id`. */
static int claims_id(const gw_loader *loader, const gw_column_survey *column, gw_role role)
{
    const int rank = column->ranks[role];
    if (!column->filled) return 0;
    if (column == &loader->survey.columns[GW_OWN_ID] &&
        (loader->keeps_nulls || loader->inputs->layout.format == GW_INPUT_GPX))
        return INT_MAX;
    /* Rows that lack an id of their own are numbered, but any other would be rejected. */
    if (column != &loader->survey.columns[GW_OWN_ID] &&
        2 * (column->filled - column->blanks) <= loader->survey.counted)
        return 0;
    if (rank == GW_RANK_CALL_SIGN && column->filled < loader->survey.counted) return 0;
    if (gw_role_column(loader, GW_ROLE_TIME))
        return rank == GW_RANK_ROW_ID && !memchr(column->name.data, '.', column->name.size)
                   ? 2 * GW_RANK_CALL_SIGN + 1
                   : 2 * rank;
    return rank == GW_RANK_ROW_ID ? GW_RANK_OF_TYPE : rank > GW_RANK_ROW_ID ? rank : 0;
}

static gw_status choose_id(gw_loader *loader, gw_error *err)
{
    if (gw_is_none(loader->options->id) || loader->options->fixed_id) return GW_OK;
    const gw_status status = choose(loader, GW_ROLE_ID, claims_id, err);
    if (status != GW_OK || gw_role_column(loader, GW_ROLE_ID) ||
        !gw_role_column(loader, GW_ROLE_TIME))
        return status;
    gw_error_set(err, GW_ERR_INVALID,
                 "cannot tell which column is the id: give `id=COLUMN`, `fixed-id=ID` if the rows "
                 "follow one thing, or `id=none` if each is a feature of its own");
    return fail_with_columns(loader, err);
}

gw_status gw_choose_roles(gw_loader *loader, gw_error *err)
{
    gw_survey_catch_up(&loader->survey);
    for (gw_role role = 0; role < GW_ROLE_COUNT; role++)
        loader->roles[role] = GW_NO_COLUMN;
    gw_status status = choose_position(loader, err);
    if (status == GW_OK) status = gw_choose_crs(loader, err);
    if (status == GW_OK) status = gw_choose_axis_order(loader, err);
    if (status == GW_OK) status = gw_choose_signs(loader, err);
    if (status != GW_OK || !loader->survey.counted) return status;
    const gw_column_survey *lon = gw_role_column(loader, GW_ROLE_LON);
    const gw_column_survey *lat = gw_role_column(loader, GW_ROLE_LAT);
    const unsigned axes_seen = lon ? lon->seen | lat->seen : 0;
    loader->decimal_comma = (axes_seen & GW_IS_COMMA) && !(axes_seen & (GW_IS_REAL | GW_IS_WHOLE));
    loader->keeps_nulls = !lon && gw_survey_is_literal(&loader->survey);
    if (loader->survey.typed[GW_ROLE_ZONE]) status = choose(loader, GW_ROLE_ZONE, by_rank, err);
    if (status == GW_OK) status = choose_time(loader, err);
    if (status == GW_OK) status = choose_id(loader, err);
    return status == GW_OK ? reconsider_time(loader, err) : status;
}
