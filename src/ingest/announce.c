/* Telling the user what was chosen, and what was left out. */
#include "ingest/job.h"

#include <inttypes.h>

static void announce_layout(const gw_job *job, const gw_input *input)
{
    const gw_layout *layout = &input->layout;
    if (layout->has_title)
        gw_notify(&job->notifier,
                  "%s: the header is on line %" PRIu64 "; what is above is left out.", input->name,
                  layout->header_line);
    if (layout->units_line)
        gw_notify(&job->notifier, "%s: line %" PRIu64 " holds units, and is left out.", input->name,
                  layout->units_line);
}

static void add_role(gw_buffer *line, const gw_job *job, const char *lead, gw_role role)
{
    const gw_column_survey *column = gw_role_column(job, role);
    if (!column) return;
    if (job->roles[role] < GW_FIRST_NAMED_COLUMN)
        gw_buffer_printf(line, "%sas given", lead);
    else
        gw_buffer_printf(line, "%s'%.60s'", lead, column->name.data);
}

/* Other programs' files can look like results, in which the id is settled and no number is a
 * time. This names the columns that would otherwise have been chosen. */
static void announce_passed_over(const gw_job *job)
{
    const gw_survey *survey = &job->survey;
    const gw_column_survey *own_id = &survey->columns[GW_OWN_ID];
    if (!job->keeps_nulls || job->schema || gw_role_column(job, GW_ROLE_ID) != own_id) return;
    for (uint32_t i = GW_FIRST_NAMED_COLUMN; i < survey->count; i++) {
        const gw_column_survey *column = &survey->columns[i];
        const char *name = column->name.data;
        if (column->ranks[GW_ROLE_ID] == GW_RANK_MOVING_THING && column->filled &&
            strcmp(column->first.text, own_id->first.text) != 0)
            gw_notify(&job->notifier,
                      "The rows have ids of their own. To follow each '%.60s' instead, name it "
                      "with `id`.",
                      name);
        if (!gw_role_column(job, GW_ROLE_TIME) && column->ranks[GW_ROLE_TIME] == GW_RANK_TIME &&
            !job->options->time && column->time.count)
            gw_notify(&job->notifier,
                      "'%.60s' is kept as a number. If it is the time, name it with `time`.", name);
    }
}

void gw_announce_roles(gw_job *job)
{
    for (size_t i = 0; i < job->input_count; i++)
        announce_layout(job, &job->inputs[i]);
    if (!job->survey.counted) return;
    gw_buffer line = {0};
    add_role(&line, job, "Id: ", GW_ROLE_ID);
    if (job->options->fixed_id) gw_buffer_printf(&line, "Id: always %.60s", job->options->fixed_id);
    if (!line.size) gw_buffer_add_string(&line, "Id: none, so each row is a feature");

    const gw_column_survey *time = gw_role_column(job, GW_ROLE_TIME);
    gw_buffer_add_string(&line, time ? ". Time: " : ". Time: none");
    add_role(&line, job, "", GW_ROLE_TIME);
    add_role(&line, job, " and ", GW_ROLE_CLOCK);
    const unsigned groups[] = {GW_DATE_READINGS, GW_NUMBER_READINGS};
    for (size_t i = 0; time && !job->survey.spelling.pattern && i < GW_COUNT_OF(groups); i++)
        if (__builtin_popcount(time->time.readings & groups[i]) == 1)
            gw_buffer_printf(&line, " (%s)", gw_reading_name(time->time.readings & groups[i]));

    gw_buffer_add_string(&line, gw_has_position(job) ? ". Position: " : ". Position: none");
    add_role(&line, job, "", GW_ROLE_GEOMETRY);
    add_role(&line, job, "", GW_ROLE_LON);
    add_role(&line, job, " with ", GW_ROLE_EAST_WEST);
    add_role(&line, job, " and ", GW_ROLE_LAT);
    add_role(&line, job, " with ", GW_ROLE_NORTH_SOUTH);
    const gw_crs *crs = gw_input_crs(job, job->inputs);
    if (gw_has_position(job)) gw_buffer_printf(&line, ", in %s", crs->name);
    if (gw_has_position(job) && strcmp(crs->name, job->crs.name) != 0)
        gw_buffer_printf(&line, ", converted to %s", job->crs.name);
    gw_notify(&job->notifier, "%.*s.", (int)line.size, gw_buffer_text(&line).data);
    gw_buffer_free(&line);
    if (time) gw_announce_zone(job, time);
    gw_announce_signs(job);
    announce_passed_over(job);
    if (time && job->schema && job->schema->time_index < 0)
        gw_notify(&job->notifier, "%s has no event time, so it replays by log time.",
                  job->schema->name);
}
