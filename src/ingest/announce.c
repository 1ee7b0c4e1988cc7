/* Telling the user what was chosen, and what was left out. */
#include "ingest/loader.h"

#include "feature/antimeridian.h"

static void announce_layout(const gw_loader *loader, const gw_input *input)
{
    const gw_file_layout *layout = &input->layout;
    if (layout->has_title)
        gw_inform(&loader->notifier,
                  "%s: the header is on line %" PRIu64 "; what is above is left out.", input->name,
                  layout->header_line);
    if (loader->options->columns && layout->header == GW_HEADER_CLEAR)
        gw_notify(&loader->notifier, "%s: line %" PRIu64 " is a header, which `columns` replaces.",
                  input->name, layout->header_line);
    if (layout->units_line)
        gw_inform(&loader->notifier, "%s: line %" PRIu64 " holds units, and is left out.",
                  input->name, layout->units_line);
}

static void add_role(gw_buffer *line, const gw_loader *loader, const char *lead, gw_role role)
{
    const gw_column_survey *column = gw_role_column(loader, role);
    if (!column) return;
    if (loader->roles[role] < GW_FIRST_NAMED_COLUMN)
        gw_buffer_printf(line, "%sas given", lead);
    else
        gw_buffer_printf(line, "%s'%.60s'", lead, column->name.data);
}

/* Other programs' files can look like results, in which the id is settled. This names the columns
 * that would otherwise have been chosen. */
static void announce_passed_over(const gw_loader *loader)
{
    const gw_survey *survey = &loader->survey;
    const gw_column_survey *own_id = &survey->columns[GW_OWN_ID];
    if (!loader->keeps_nulls || loader->schema || gw_role_column(loader, GW_ROLE_ID) != own_id)
        return;
    for (uint32_t i = GW_FIRST_NAMED_COLUMN; i < survey->count; i++) {
        const gw_column_survey *column = &survey->columns[i];
        const char *name = column->name.data;
        if (column->ranks[GW_ROLE_ID] == GW_RANK_MOVING_THING && column->filled &&
            strcmp(column->first.text, own_id->first.text) != 0)
            gw_notify(&loader->notifier,
                      "The rows have ids of their own. To follow each '%.60s' instead, name it "
                      "with `id`.",
                      name);
    }
}

static void announce_possible_times(const gw_loader *loader)
{
    if (gw_role_column(loader, GW_ROLE_TIME) || loader->options->time || loader->schema) return;
    for (uint32_t i = GW_FIRST_NAMED_COLUMN; i < loader->survey.count; i++) {
        const gw_column_survey *column = &loader->survey.columns[i];
        const int rank = column->ranks[GW_ROLE_TIME];
        const char *name = column->name.data;
        if (loader->keeps_nulls
                ? rank == GW_RANK_TIME && column->time.count
                : gw_may_hold_epoch_times(column) || (rank && gw_may_be_serial(column->first.text)))
            gw_notify(&loader->notifier,
                      "'%.60s' is kept as a number. If it is the time, name it with `time`.", name);
        else if (!loader->keeps_nulls && gw_role_column(loader, GW_ROLE_ID) &&
                 gw_holds_times(loader, column))
            gw_notify(&loader->notifier, "If '%.60s' is the time, name it with `time`.", name);
    }
}

void gw_announce_roles(gw_loader *loader)
{
    for (size_t i = 0; i < loader->input_count; i++)
        for (const gw_input *input = &loader->inputs[i],
                            *each = input->members ? input->members : input;
             each; each = each->next)
            announce_layout(loader, each);
    if (!loader->survey.counted) return;
    GW_SCOPED(gw_buffer_free) gw_buffer line = {0};
    add_role(&line, loader, "Id: ", GW_ROLE_ID);
    if (loader->options->fixed_id)
        gw_buffer_printf(&line, "Id: always %.60s", loader->options->fixed_id);
    if (!line.size) gw_buffer_add_string(&line, "Id: none, so each row is a feature");

    const gw_column_survey *time = gw_role_column(loader, GW_ROLE_TIME);
    gw_buffer_add_string(&line, time ? ". Time: " : ". Time: none");
    add_role(&line, loader, "", GW_ROLE_TIME);
    add_role(&line, loader, " and ", GW_ROLE_CLOCK);
    const unsigned groups[] = {GW_DATE_READINGS, GW_NUMBER_READINGS};
    for (size_t i = 0; time && !loader->survey.spelling.pattern && i < GW_COUNT_OF(groups); i++)
        if (__builtin_popcount(time->time.readings & groups[i]) == 1)
            gw_buffer_printf(&line, " (%s)", gw_reading_name(time->time.readings & groups[i]));

    gw_buffer_add_string(&line, gw_has_position(loader) ? ". Position: " : ". Position: none");
    add_role(&line, loader, "", GW_ROLE_GEOMETRY);
    if (loader->axis_order)
        gw_buffer_printf(&line, " (%s)", gw_axis_order_name(loader->axis_order));
    add_role(&line, loader, "", GW_ROLE_LON);
    add_role(&line, loader, " with ", GW_ROLE_EAST_WEST);
    add_role(&line, loader, " and ", GW_ROLE_LAT);
    add_role(&line, loader, " with ", GW_ROLE_NORTH_SOUTH);
    const gw_crs *crs = gw_input_crs(loader, loader->inputs);
    if (gw_has_position(loader)) gw_buffer_printf(&line, ", in %s", crs->name);
    if (gw_has_position(loader) && strcmp(crs->name, loader->crs.name) != 0)
        gw_buffer_printf(&line, ", converted to %s", loader->crs.name);
    gw_inform(&loader->notifier, "%.*s.", (int)line.size, gw_buffer_text(&line).data);
    if (time) gw_announce_zone(loader, time);
    gw_announce_signs(loader);
    const gw_column_survey *shapes = gw_role_column(loader, GW_ROLE_GEOMETRY);
    if (shapes && shapes->place.long_way.input && crs->geographic)
        gw_notify(&loader->notifier, "%s: the geometry %s %" PRIu64 " " GW_LONG_WAY_NOTICE,
                  shapes->place.long_way.input, loader->is_frame ? "in row" : "on line",
                  shapes->place.long_way.line);
    announce_passed_over(loader);
    announce_possible_times(loader);
    if (time && loader->schema && loader->schema->time_index < 0)
        gw_notify(&loader->notifier, "%s has no event time, so it replays by log time.",
                  loader->schema->name);
}

void gw_announce_readings(const gw_loader *loader)
{
    const gw_mapping *mapping = &loader->mapping;
    if (mapping->wrapped)
        gw_notify(&loader->notifier,
                  "Longitudes run from 0 to 360: those past 180, in %" PRIu64
                  " rows, were wrapped to negative ones.",
                  mapping->wrapped);
    if (mapping->zeros)
        gw_notify(&loader->notifier,
                  "0,0 is far from every other position, so it is taken for none, in %" PRIu64
                  " row%s. To keep it, run what `print-mapping` gives, without its null_island.",
                  mapping->zeros, mapping->zeros == 1 ? "" : "s");
    if (mapping->met_clock_change)
        gw_notify(&loader->notifier,
                  "Some times fall in a change of the clocks. One that they showed twice is the "
                  "nearer to the row before, and one that they skipped has the earlier offset.");
}
