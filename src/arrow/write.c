/* Writing a frame: once into a scratch buffer, to check it, and then to the log. */
#include "arrow/frame.h"

#include "feature/value_text.h"
#include "geo/transform.h"
#include "store/writer.h"
#include "wire/update.h"

#include <math.h>

enum { ROWS_BETWEEN_ASKING = 4096 };

typedef struct {
    const gw_arrow_options *options;
    gw_frame frame;
    size_t largest_size; /* Of the rows that have been checked: encoded, with the id. */
    gw_frame_row largest;
} frame_write;

static gw_status take_cell(gw_frame *frame, const gw_frame_column *column, const gw_frame_row *row,
                           gw_error *err)
{
    gw_loader *job = frame->job;
    gw_value *cell = &job->cells[column->column];
    const gw_attribute *attribute = job->targets[column->column].attribute;
    const gw_status status = gw_frame_value(frame, column, row, cell, err);
    if (status != GW_OK) return status;
    /* In pandas, a column of text whose values all happen to be numbers has become numbers. */
    if (cell->kind == GW_DOUBLE && attribute && attribute->kind == GW_STRING &&
        fabs(cell->real) <= 0x1p53 && cell->real == trunc(cell->real))
        *cell = gw_integer_value((int64_t)cell->real);
    if (cell->kind != GW_GEOMETRY || !column->crs.name[0] || job->options->crs) return GW_OK;
    /* A mapping has one system for all the geometries of a row. */
    return gw_frame_blame(row, column->source.name,
                          gw_transform_geometry(&column->crs, &job->mapping.otherwise,
                                                &cell->geometry, job->mapping.arena,
                                                &cell->geometry, err),
                          err);
}

/* For the hash that names a row with no id. */
static gw_status spell_row(gw_loader *job, gw_text *text, gw_error *err)
{
    gw_buffer_clear(&job->text);
    for (uint32_t i = 0; i < job->survey.count; i++) {
        gw_buffer_add_value(&job->text, &job->cells[i]);
        gw_buffer_add_char(&job->text, 0);
    }
    *text = gw_buffer_text(&job->text);
    return gw_buffer_status(&job->text, err);
}

static gw_status map_row(gw_frame *frame, const gw_frame_row *row, gw_error *err)
{
    gw_loader *job = frame->job;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < frame->column_count; i++)
        if (frame->columns[i].column != GW_NO_COLUMN)
            status = take_cell(frame, &frame->columns[i], row, err);
    gw_cell all = {0};
    const gw_row numbered = {.number = row->number, .cells = &all, .count = 1};
    const bool is_numbered = gw_is_none(job->options->id);
    if (status == GW_OK && is_numbered) status = spell_row(job, &all.text, err);
    if (status != GW_OK) return status;
    const gw_rule *rule;
    job->mapping.row = is_numbered ? &numbered : NULL;
    status = gw_mapping_apply(&job->mapping, 0, job->mapping.count, &rule, err);
    job->mapping.row = NULL;
    if (status == GW_OK) return GW_OK;
    const gw_text column = job->names->names[rule->inputs[GW_FROM] - job->cells];
    return gw_frame_blame(row, rule->inputs[GW_FROM_Y] ? NULL : column.data, status, err);
}

static gw_status check_row(frame_write *w, const gw_frame_row *row, const char *id,
                           gw_buffer *scratch, gw_error *err)
{
    const gw_loader *job = w->frame.job;
    const size_t count = job->schema->attribute_count;
    scratch->size = 0;
    const gw_status status = gw_encode_change(job->schema, job->values, count, scratch, err);
    if (job->id.text.size + scratch->size > w->largest_size) {
        w->largest_size = job->id.text.size + scratch->size;
        w->largest = *row;
    }
    if (status != GW_OK || !job->writer) return status;
    return gw_writer_check_put(job->writer, id, job->values, count, &(gw_text){0}, err);
}

static gw_status put_rows(frame_write *w, bool only_checks, gw_error *err)
{
    gw_loader *job = w->frame.job;
    gw_propose_mapping(job);
    job->mapping.last_event_ms = 0;
    GW_SCOPED(gw_buffer_free) gw_buffer scratch = {0};
    gw_status status = GW_OK;
    for (gw_frame_row row = {0}; status == GW_OK && gw_frame_next(&w->frame, &row);) {
        if (row.number % ROWS_BETWEEN_ASKING == 0 && w->options->should_stop &&
            w->options->should_stop(w->options->ctx))
            status = gw_fail(err, GW_ERR_UNAVAILABLE, "the write was stopped");
        if (status == GW_OK) status = map_row(&w->frame, &row, err);
        if (status != GW_OK) break;
        char id[GW_MAX_ID_SIZE + 1];
        gw_gather_feature(job, id);
        status = only_checks ? check_row(w, &row, id, &scratch, err)
                             : gw_writer_put(job->writer, id, job->values,
                                             job->schema->attribute_count, err);
        if (status == GW_OK && only_checks) status = gw_id_check(job->id.text, err);
        gw_frame_blame(&row, NULL, status, err);
    }
    return status;
}

/* Changes the catalog only once every row is known to fit what it will say. */
static gw_status settle_type(frame_write *w, gw_error *err)
{
    gw_loader *job = w->frame.job;
    const gw_schema *before = job->schema;
    const gw_notifier notifier = job->notifier;
    job->only_plans = true;
    job->notifier = (gw_notifier){0};
    gw_status status = gw_settle_attributes(job, false, err);
    if (status == GW_OK) status = gw_loader_open_writer(job, err);
    if (status == GW_OK) status = put_rows(w, true, err);
    if (status != GW_OK) return status;
    const gw_schema *checked = job->schema;
    memset(job->targets, 0, job->survey.count * sizeof *job->targets);
    job->only_plans = false;
    job->notifier = notifier;
    job->schema = before;
    if (!before) gw_announce_roles(job);
    status = gw_settle_attributes(job, false, err);
    if (status == GW_OK) status = gw_loader_open_writer(job, err);
    if (status != GW_OK || strcmp(job->schema->spec, checked->spec) == 0) return status;
    /* Another process has made or altered the type meanwhile. */
    memset(job->values, 0, job->schema->attribute_count * sizeof *job->values);
    return put_rows(w, true, err);
}

static gw_status write_checked(frame_write *w, uint64_t *written, gw_error *err)
{
    gw_writer *writer = w->frame.job->writer;
    const size_t size = w->largest_size + (w->options->label ? strlen(w->options->label) : 0);
    gw_status status = gw_writer_check_size(writer, size, err);
    if (status != GW_OK) return gw_frame_blame(&w->largest, NULL, status, err);
    status = put_rows(w, false, err);
    const gw_status flushed = gw_writer_flush(writer, status == GW_OK ? err : NULL);
    *written = gw_writer_count(writer).acknowledged;
    if (status == GW_OK) status = flushed;
    if (status != GW_OK) gw_error_prefix(err, "after writing %" PRIu64 " rows", *written);
    return status;
}

static gw_status choose_roles(gw_frame *frame, gw_store *store, gw_ingest_options *options,
                              gw_ingest_report *report, gw_error *err)
{
    for (size_t i = 0; i < frame->column_count && !options->id; i++)
        if (frame->schema.children[i]->name && strcmp(frame->schema.children[i]->name, "fid") == 0)
            options->id = "fid";
    gw_status status = gw_loader_open(store, NULL, 1, options, report, &frame->job, err);
    if (status == GW_OK) status = gw_frame_survey(frame, err);
    if (status != GW_OK) return status;
    gw_loader *job = frame->job;
    if (!job->schema && !options->type.crs)
        options->type.crs = options->crs || !job->input->layout.has_crs
                                ? options->crs
                                : job->input->layout.crs.name;
    status = gw_choose_roles(job, err);
    if (status != GW_OK || gw_role_column(job, GW_ROLE_ID) || gw_is_none(options->id))
        return status;
    return gw_fail(
        err, GW_ERR_INVALID,
        "no column looks like an id: name one as `id`, or give `id=none` if each row is a feature");
}

gw_status gw_arrow_write(gw_store *store, struct ArrowArrayStream *stream,
                         const gw_arrow_options *options, uint64_t *written, gw_error *err)
{
    if (!store || !stream || !options || !options->type.name || !written)
        return gw_fail(err, GW_ERR_INVALID, "write needs a store, a stream, a type and a count");
    *written = 0;
    gw_ingest_options roles = {.type = options->type,
                               .id = options->id,
                               .time = options->time,
                               .lon = options->lon,
                               .lat = options->lat,
                               .geometry = options->lon || options->lat ? NULL : options->geometry,
                               .crs = options->crs,
                               .label = options->label,
                               .notice = options->notice,
                               .ctx = options->ctx};
    gw_ingest_report report = {0};
    gw_error failure = {0};
    frame_write w = {.options = options};
    gw_status status = gw_frame_read(stream, &w.frame, &failure);
    if (status == GW_OK) status = choose_roles(&w.frame, store, &roles, &report, &failure);
    if (status == GW_OK) status = settle_type(&w, &failure);
    if (status == GW_OK) status = write_checked(&w, written, &failure);
    gw_frame_free(&w.frame);
    return status == GW_OK ? GW_OK : gw_error_copy(err, &failure);
}
