/* A frame's columns have their types. So only those that may have a role are surveyed. */
#include "arrow/frame.h"

static gw_status name_column(gw_frame *frame, gw_frame_column *column, gw_error *err)
{
    gw_loader *job = frame->job;
    const char *name = column->source.name, *id = job->options->id;
    uint32_t index = GW_OWN_ID;
    column->column = GW_NO_COLUMN;
    if (strcmp(name, GW_LOG_TIME_ATTRIBUTE) == 0 && !job->options->time) return GW_OK;
    if (gw_columns_find(job->names, gw_text_of(name)) != GW_NO_NUMBER)
        return gw_fail(err, GW_ERR_INVALID, "two columns have this name");
    gw_status status = strcmp(name, "fid") == 0 && id && (strcmp(id, "fid") == 0 || gw_is_none(id))
                           ? GW_OK
                           : gw_columns_add(job->names, gw_text_of(name), &index, err);
    column->column = (int)index;
    if (status == GW_OK && column->source.kind == GW_GEOMETRY)
        status = gw_arrow_column_crs(&column->source, frame->arena, &column->crs, err);
    return status;
}

static gw_status survey_values(gw_frame *frame, const gw_frame_column *column,
                               const gw_column_survey *survey, gw_error *err)
{
    const bool may_have_role = survey->ranks[GW_ROLE_ID] || survey->ranks[GW_ROLE_GEOMETRY] ||
                               survey->ranks[GW_ROLE_ZONE] || survey->is_axis ||
                               (survey->may_be_pair && survey->declared.kind == GW_STRING) ||
                               survey->may_be_time;
    gw_status status = GW_OK;
    for (gw_frame_row row = {0}; status == GW_OK && gw_frame_next(frame, &row);) {
        gw_value value;
        status = gw_frame_value(frame, column, &row, &value, err);
        if (status == GW_OK && value.kind)
            status = gw_survey_value(&frame->job->survey, frame->job->input->name, row.number - 1,
                                     (uint32_t)column->column, &value, err);
        const gw_kind kind = survey->declared.kind;
        const bool is_sampled = kind == GW_DATE && row.number < GW_SAMPLE_ROWS;
        if (survey->filled && !may_have_role && !is_sampled && kind != GW_GEOMETRY) break;
    }
    return status;
}

static gw_status survey_column(gw_frame *frame, const gw_frame_column *column, gw_error *err)
{
    const gw_loader *job = frame->job;
    gw_column_survey *survey = &frame->job->survey.columns[column->column];
    const gw_arrow_column *source = &column->source;
    const gw_kind kind = source->kind;
    int *ranks = survey->ranks;
    survey->declared =
        (gw_attribute){.kind = kind, .key_kind = source->key_kind, .item_kind = source->item_kind};
    if (kind == GW_GEOMETRY && !job->options->geometry &&
        gw_schema_index(job->schema, source->name) < 0)
        ranks[GW_ROLE_GEOMETRY] += GW_RANK_DEGREES;
    const gw_status status = survey_values(frame, column, survey, err);
    /* pandas takes a column with no values for reals, though the next frame may have text there. */
    survey->listed = kind != GW_NULL && (kind != GW_DOUBLE || survey->filled || !frame->row_count);
    if (kind == GW_GEOMETRY) survey->seen |= GW_IS_GEOMETRY;
    if (!frame->row_count && ranks[GW_ROLE_ID]) survey->filled = 1;
    if (kind == GW_DATE && ranks[GW_ROLE_TIME]) {
        survey->time.count = job->survey.counted;
        survey->time.has_clock = true;
    }
    if (job->options->time || ranks[GW_ROLE_TIME] == GW_RANK_OF_TYPE) return status;
    /* The history's own time column gives way, as it did when it was named. */
    if (*source->name == '_' && ranks[GW_ROLE_TIME]) ranks[GW_ROLE_TIME]--;
    if (!survey->time.count && (kind != GW_STRING || ranks[GW_ROLE_TIME] != GW_RANK_TIME))
        ranks[GW_ROLE_TIME] = 0;
    return status;
}

gw_status gw_frame_survey(gw_frame *frame, gw_error *err)
{
    gw_loader *job = frame->job;
    gw_frame_column *end = frame->columns + frame->column_count;
    for (gw_frame_column *column = frame->columns; column < end; column++) {
        gw_status status = gw_arrow_column_open(frame->schema.children[column - frame->columns],
                                                frame->arena, &column->source, err);
        if (status == GW_OK) status = name_column(frame, column, err);
        if (status == GW_OK) continue;
        gw_error_prefix(err, "column '%.60s'", column->source.name);
        return status;
    }
    gw_survey_catch_up(&job->survey);
    job->survey.counted = frame->row_count ? frame->row_count : 1;
    gw_file_layout *layout = &job->input->layout;
    gw_status status = GW_OK;
    int best = 0;
    for (gw_frame_column *column = frame->columns; status == GW_OK && column < end; column++) {
        if (column->column == GW_NO_COLUMN) continue;
        status = survey_column(frame, column, err);
        /* The frame's system is that of the geometry that will be its position. */
        const int rank = job->survey.columns[column->column].ranks[GW_ROLE_GEOMETRY];
        if (rank <= best || job->options->lon || job->options->lat) continue;
        best = rank;
        layout->crs = column->crs;
        layout->has_crs = column->crs.name[0];
    }
    return status;
}
