#include "arrow/frame.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "base/text.h"
#include "feature/convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static gw_status fail_stream(struct ArrowArrayStream *stream, int code, gw_error *err)
{
    const char *message = stream->get_last_error(stream);
    return gw_fail(err, GW_ERR_IO, "cannot read the table: %s", message ? message : strerror(code));
}

static gw_status open_columns(gw_frame *frame, gw_error *err)
{
    if (strcmp(frame->schema.format, "+s") != 0)
        return gw_fail(err, GW_ERR_INVALID, "expected a table, got one column");
    if (frame->schema.n_children > GW_MAX_ATTRIBUTES)
        return gw_fail(err, GW_ERR_INVALID, "the table has more than %d columns",
                       GW_MAX_ATTRIBUTES);
    frame->column_count = (size_t)frame->schema.n_children;
    frame->columns =
        gw_arena_alloc(frame->arena, (frame->column_count + 1) * sizeof *frame->columns);
    if (!frame->columns) return gw_fail_memory(err);
    for (size_t i = 0; i < frame->column_count; i++) {
        gw_arrow_column *source = &frame->columns[i].source;
        const gw_status status =
            gw_arrow_column_open(frame->schema.children[i], frame->arena, source, err);
        if (status == GW_OK) continue;
        gw_error_prefix(err, "column '%.60s'", source->name);
        return status;
    }
    return GW_OK;
}

static gw_status read_cell(gw_frame *frame, const gw_frame_column *column, const gw_frame_row *row,
                           gw_value *value, gw_error *err)
{
    const struct ArrowArray *batch = &frame->batches[row->batch];
    return gw_arrow_column_read(&column->source, batch->children[column - frame->columns],
                                batch->offset + row->row, frame->row_arena, value, err);
}

/* pandas takes a column with no values for reals, though the next frame may have text there. */
static void survey(gw_frame *frame, gw_frame_column *column)
{
    gw_frame_row row = {0};
    gw_value first = {0};
    gw_status status = GW_OK;
    while (status == GW_OK && first.kind == GW_NULL && gw_frame_next(frame, &row))
        status = read_cell(frame, column, &row, &first, NULL);
    column->is_blank = column->source.kind == GW_NULL || (column->source.kind == GW_DOUBLE &&
                                                          first.kind == GW_NULL && row.number > 1);
    column->starts_with_time =
        status == GW_OK && gw_value_as_time(&first, &(int64_t){0}, NULL) == GW_OK;
}

gw_status gw_frame_read(struct ArrowArrayStream *stream, const gw_arrow_options *options,
                        gw_frame *frame, gw_error *err)
{
    *frame = (gw_frame){.options = options,
                        .notifier = {options->notice, options->ctx},
                        .arena = gw_arena_new(),
                        .row_arena = gw_arena_new()};
    if (!frame->arena || !frame->row_arena) return gw_fail_memory(err);
    int code = stream->get_schema(stream, &frame->schema);
    const gw_status status = code ? fail_stream(stream, code, err) : open_columns(frame, err);
    if (status != GW_OK) return status;
    for (;; frame->batch_count++) {
        if (!GW_RESERVE(frame->batches, frame->batch_capacity, frame->batch_count + 1))
            return gw_fail_memory(err);
        code = stream->get_next(stream, &frame->batches[frame->batch_count]);
        if (code) return fail_stream(stream, code, err);
        if (!frame->batches[frame->batch_count].release) break;
    }
    for (size_t i = 0; i < frame->column_count; i++)
        survey(frame, &frame->columns[i]);
    return GW_OK;
}

void gw_frame_free(gw_frame *frame)
{
    for (size_t i = 0; i < frame->batch_count; i++)
        frame->batches[i].release(&frame->batches[i]);
    if (frame->schema.release) frame->schema.release(&frame->schema);
    free(frame->batches);
    gw_arena_free(frame->row_arena);
    gw_arena_free(frame->arena);
}

bool gw_frame_next(gw_frame *frame, gw_frame_row *row)
{
    gw_arena_reset(frame->row_arena);
    row->row += row->number++ > 0;
    for (; row->batch < frame->batch_count; row->batch++, row->row = 0)
        if (row->row < frame->batches[row->batch].length) return true;
    return false;
}

gw_status gw_frame_blame(const gw_frame_row *row, const gw_frame_column *column, gw_status status,
                         gw_error *err)
{
    if (status != GW_ERR_INVALID) return status;
    if (column) gw_error_prefix(err, "%.60s", column->source.name);
    /* As data frames count them. */
    gw_error_prefix(err, "row %" PRIu64, row->number - 1);
    return status;
}

static gw_status read_coordinate(gw_frame *frame, const gw_frame_column *column,
                                 const gw_frame_row *row, double *coordinate, gw_error *err)
{
    gw_value value;
    gw_status status = read_cell(frame, column, row, &value, err);
    *coordinate = NAN;
    if (status == GW_OK && !gw_value_is_blank(&value))
        status = gw_value_as_real(&value, coordinate, err);
    return gw_frame_blame(row, column, status, err);
}

gw_status gw_frame_value(gw_frame *frame, const gw_frame_column *column, const gw_frame_row *row,
                         gw_value *value, gw_error *err)
{
    if (frame->lat && column == frame->geometry) {
        double x = NAN, y = NAN;
        gw_status status = read_coordinate(frame, column, row, &x, err);
        if (status == GW_OK) status = read_coordinate(frame, frame->lat, row, &y, err);
        *value = isnan(x) && isnan(y) ? (gw_value){0} : gw_point_value(x, y);
        return status;
    }
    gw_status status = read_cell(frame, column, row, value, err);
    if (status == GW_OK && column->is_geometry)
        status = gw_value_to_geometry(value, frame->row_arena, err);
    return gw_frame_blame(row, column, status, err);
}
