#include "arrow/frame.h"

#include "base/arena.h"
#include "geo/geometry.h"

#include <stdlib.h>

static gw_status fail_stream(struct ArrowArrayStream *stream, int code, gw_error *err)
{
    const char *message = stream->get_last_error(stream);
    return gw_fail(err, GW_ERR_IO, "cannot read the table: %s", message ? message : strerror(code));
}

gw_status gw_frame_read(struct ArrowArrayStream *stream, gw_frame *frame, gw_error *err)
{
    *frame = (gw_frame){.arena = gw_arena_new()};
    if (!frame->arena) return gw_fail_memory(err);
    int code = stream->get_schema(stream, &frame->schema);
    if (code) return fail_stream(stream, code, err);
    if (strcmp(frame->schema.format, "+s") != 0)
        return gw_fail(err, GW_ERR_INVALID, "expected a table, got one column");
    if (frame->schema.n_children > GW_MAX_ATTRIBUTES)
        return gw_fail(err, GW_ERR_INVALID, "the table has more than %d columns",
                       GW_MAX_ATTRIBUTES);
    frame->column_count = (size_t)frame->schema.n_children;
    frame->columns =
        gw_arena_alloc(frame->arena, (frame->column_count + 1) * sizeof *frame->columns);
    if (!frame->columns) return gw_fail_memory(err);
    for (;; frame->batch_count++) {
        if (!GW_RESERVE(frame->batches, frame->batch_capacity, frame->batch_count + 1))
            return gw_fail_memory(err);
        code = stream->get_next(stream, &frame->batches[frame->batch_count]);
        if (code) return fail_stream(stream, code, err);
        if (!frame->batches[frame->batch_count].release) return GW_OK;
        frame->row_count += (uint64_t)frame->batches[frame->batch_count].length;
    }
}

void gw_frame_free(gw_frame *frame)
{
    for (size_t i = 0; i < frame->batch_count; i++)
        frame->batches[i].release(&frame->batches[i]);
    if (frame->schema.release) frame->schema.release(&frame->schema);
    free(frame->batches);
    gw_loader_free(frame->job);
    gw_arena_free(frame->arena);
}

bool gw_frame_advance(const gw_frame *frame, gw_frame_row *row)
{
    row->row += row->number++ > 0;
    for (; row->batch < frame->batch_count; row->batch++, row->row = 0)
        if (row->row < frame->batches[row->batch].length) return true;
    return false;
}

bool gw_frame_next(gw_frame *frame, gw_frame_row *row)
{
    gw_arena_reset(frame->job->mapping.arena);
    return gw_frame_advance(frame, row);
}

gw_status gw_frame_blame(const gw_frame_row *row, const char *column, gw_status status,
                         gw_error *err)
{
    if (status != GW_ERR_INVALID) return status;
    if (column) gw_error_prefix(err, "%.60s", column);
    /* As data frames count them. */
    gw_error_prefix(err, "row %" PRIu64, row->number - 1);
    return status;
}

gw_status gw_frame_cell(const gw_frame *frame, const gw_frame_column *column,
                        const gw_frame_row *row, gw_arena *arena, gw_value *value, gw_error *err)
{
    const struct ArrowArray *batch = &frame->batches[row->batch];
    const gw_status status =
        gw_arrow_column_read(&column->source, batch->children[column - frame->columns],
                             batch->offset + row->row, arena, value, err);
    return gw_frame_blame(row, column->source.name, status, err);
}

gw_status gw_frame_value(gw_frame *frame, const gw_frame_column *column, const gw_frame_row *row,
                         gw_value *value, gw_error *err)
{
    gw_arena *arena = frame->job->mapping.arena;
    gw_status status = gw_frame_cell(frame, column, row, arena, value, err);
    if (status != GW_OK) return status;
    if (value->kind == GW_BYTES &&
        frame->job->survey.columns[column->column].ranks[GW_ROLE_GEOMETRY] &&
        gw_geometry_check(&(gw_geometry){.wkb = value->bytes}, NULL, NULL) == GW_OK &&
        !frame->job->targets[column->column].attribute)
        status = gw_value_cast(value, GW_GEOMETRY, arena, err);
    return gw_frame_blame(row, column->source.name, status, err);
}
