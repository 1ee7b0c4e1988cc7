#include "column/block_writer.h"

#include "column/ids.h"
#include "feature/msgpack.h"

#include <stdlib.h>

gw_block_row *gw_block_add_run(gw_block_writer *writer, gw_text id, size_t rows, int64_t last_ms,
                               int64_t handover_ms)
{
    const uint32_t start = (uint32_t)(writer->rows.size / sizeof(gw_block_row));
    const gw_bytes key = gw_text_bytes(id);
    const int64_t wait = handover_ms == GW_NO_HANDOVER ? 0 : handover_ms - last_ms + 1;
    gw_buffer_add(&writer->starts, &start, sizeof start);
    gw_buffer_add(&writer->ids, &key, sizeof key);
    gw_buffer_add(&writer->waits, &wait, sizeof wait);
    gw_block_row *room = (gw_block_row *)gw_buffer_reserve(&writer->rows, rows * sizeof *room);
    if (room) writer->rows.size += rows * sizeof *room;
    return room;
}

static void add_runs(gw_block_writer *writer, int64_t *lengths, gw_buffer *out)
{
    const gw_runs runs = writer->context.runs;
    for (size_t run = 0; run < runs.count; run++)
        lengths[run] = runs.starts[run + 1] - runs.starts[run];
    gw_buffer_add_varint(out, runs.count);
    gw_bits_add(out, lengths, runs.count, false);
    gw_bits_add(out, (int64_t *)writer->waits.data, runs.count, false);
}

static void gather_numbers(const gw_block_row *rows, size_t count, size_t column, int64_t *numbers)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = column == GW_COLUMN_TIME        ? rows[i].time_ms
                     : column == GW_COLUMN_LOG_TIME  ? rows[i].place.log_time_ms
                     : column == GW_COLUMN_PARTITION ? rows[i].place.partition
                     : column == GW_COLUMN_OFFSET    ? rows[i].place.offset
                                                     : rows[i].correction;
}

/* A value is an array whose last item is that of the attributes. */
static const uint8_t *skip_head(const uint8_t *at)
{
    gw_msgpack_item array;
    at = gw_msgpack_next(at, NULL, &array);
    return gw_msgpack_expect(gw_msgpack_skip(at, array.size - 1), NULL, GW_MSGPACK_ARRAY, &array);
}

/* Each row's value is used up, a cell at a time. */
static void gather_cells(gw_block_row *rows, size_t count, size_t column, gw_bytes *cells)
{
    for (size_t i = 0; i < count; i++) {
        gw_bytes *left = &rows[i].value;
        if (column == GW_COLUMN_HEAD && i + 16 < count) {
            __builtin_prefetch(rows[i + 16].value.data);
            __builtin_prefetch(rows[i + 16].value.data + rows[i + 16].value.size - 1);
        }
        const uint8_t *end = left->size == 0            ? left->data
                             : column == GW_COLUMN_HEAD ? skip_head(left->data)
                                                        : gw_msgpack_skip(left->data, 1);
        cells[i] = (gw_bytes){left->data, (size_t)(end - left->data)};
        *left = (gw_bytes){end, left->size - cells[i].size};
    }
}

static void add_column(gw_block_writer *writer, size_t column, gw_buffer *out)
{
    gw_column_context *context = &writer->context;
    gw_block_row *rows = (gw_block_row *)writer->rows.data;
    const size_t count = gw_runs_rows(context->runs);
    int64_t *times = (int64_t *)writer->numbers.data, *numbers = times + count;
    if (column == GW_COLUMN_RUNS) {
        add_runs(writer, numbers, out);
    } else if (column == GW_COLUMN_IDS) {
        gw_ids_add(out, (const gw_bytes *)writer->ids.data, context);
    } else if (column < GW_COLUMN_HEAD) {
        if (column == GW_COLUMN_TIME) numbers = times;
        gather_numbers(rows, count, column, numbers);
        gw_column_add_integers(out, numbers, context, &writer->habits[column]);
        context->times = times;
    } else {
        const bool is_geometry =
            column >= GW_FIRST_ATTRIBUTE_COLUMN &&
            writer->schema->attributes[column - GW_FIRST_ATTRIBUTE_COLUMN].kind == GW_GEOMETRY;
        gather_cells(rows, count, column, (gw_bytes *)writer->cells.data);
        writer->habits[column].dictionary =
            writer->dictionaries ? &writer->dictionaries[column] : NULL;
        gw_column_add(out, (gw_bytes *)writer->cells.data, is_geometry, context,
                      &writer->habits[column]);
    }
}

void gw_block_finish(gw_block_writer *writer, gw_buffer *out, size_t *ends)
{
    const size_t columns = gw_column_count(writer->schema);
    const uint32_t rows = (uint32_t)(writer->rows.size / sizeof(gw_block_row));
    gw_buffer_add(&writer->starts, &rows, sizeof rows);
    if (!writer->habits) writer->habits = calloc(columns, sizeof *writer->habits);
    out->failed |= !writer->habits || writer->rows.failed || writer->starts.failed ||
                   writer->ids.failed || writer->waits.failed ||
                   !gw_buffer_reserve(&writer->cells, rows * sizeof(gw_bytes)) ||
                   !gw_buffer_reserve(&writer->numbers, 2 * sizeof(int64_t) * rows);
    writer->context.runs = (gw_runs){(const uint32_t *)writer->starts.data,
                                     .count = writer->ids.size / sizeof(gw_bytes)};
    writer->context.times = NULL;
    writer->context.ids = (const gw_bytes *)writer->ids.data;
    writer->context.codec = &writer->codec;
    for (size_t column = 0; column < columns; column++) {
        if (writer->context.runs.starts && !out->failed) add_column(writer, column, out);
        ends[column] = out->size;
    }
    writer->rows.size = writer->starts.size = writer->ids.size = writer->waits.size = 0;
}

void gw_block_writer_free(gw_block_writer *writer)
{
    gw_buffer *buffers[] = {&writer->rows,  &writer->starts, &writer->ids,
                            &writer->waits, &writer->cells,  &writer->numbers};
    for (size_t i = 0; i < GW_COUNT_OF(buffers); i++)
        gw_buffer_free(buffers[i]);
    gw_column_context_free(&writer->context);
    gw_blob_codec_free(&writer->codec);
    free(writer->habits);
}
