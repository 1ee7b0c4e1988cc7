/* Adding the rows of stored blocks to a table, a column at a time. */
#include "arrow/vector.h"
#include "feature/msgpack.h"
#include "feature/schema.h"
#include "format/output.h"

#include <stdlib.h>

enum { POINT_SIZE = 21, SHORT_TEXTS = 1024 };

static bool add_numbers(gw_vector *vector, const gw_column *column, const uint32_t *rows,
                        size_t count)
{
    const gw_kind kind = vector->kind;
    const bool is_long = kind == GW_LONG || gw_kind_is_time(kind);
    if (column->form != (kind == GW_DOUBLE ? GW_FORM_DOUBLE : GW_FORM_INTEGER) ||
        !(is_long || kind == GW_INTEGER || kind == GW_DOUBLE))
        return false;
    void *room = gw_buffer_reserve(&vector->data, count * sizeof(int64_t));
    if (!room) return false;
    const int64_t *numbers = column->numbers;
    const int places = column->places;
    for (size_t i = 0; is_long && i < count; i++)
        ((int64_t *)room)[i] = numbers[rows[i]];
    for (size_t i = 0; kind == GW_INTEGER && i < count; i++)
        ((int32_t *)room)[i] = (int32_t)numbers[rows[i]];
    for (size_t i = 0; kind == GW_DOUBLE && i < count; i++)
        ((double *)room)[i] = gw_real_from(GW_FORM_DOUBLE, places, numbers[rows[i]]);
    vector->data.size += count * (kind == GW_INTEGER ? sizeof(int32_t) : sizeof(int64_t));
    return true;
}

static void add_points(const gw_column *column, const uint32_t *rows, size_t count, uint8_t *at,
                       int32_t *ends)
{
    static const uint8_t head[] = {1, GW_POINT, 0, 0, 0}; /* Of little-endian WKB. */
    for (size_t i = 0; i < count; i++) {
        const gw_point point = gw_column_point(column, rows[i]);
        at = mempcpy(mempcpy(at, head, sizeof head), &point, sizeof point);
        ends[i] = ends[(ptrdiff_t)i - 1] + POINT_SIZE;
    }
}

static bool add_texts(const gw_column *column, const uint32_t *rows, size_t count, uint8_t *at,
                      int32_t *ends)
{
    for (size_t i = 0; i < count; i++) {
        const gw_bytes cell = column->items[column->codes[rows[i]] - 1];
        gw_msgpack_item text;
        if (!cell.size ||
            !gw_msgpack_expect(cell.data, cell.data + cell.size, GW_MSGPACK_STRING, &text))
            return false;
        at = mempcpy(at, text.data, text.size);
        ends[i] = ends[(ptrdiff_t)i - 1] + (int32_t)text.size;
    }
    return true;
}

static bool add_varying(gw_vector *vector, const gw_column *column, const uint32_t *rows,
                        size_t count)
{
    const bool are_points =
        vector->kind == GW_GEOMETRY && column->form == GW_FORM_POINT && !column->codes;
    if (!are_points &&
        (vector->kind != GW_STRING || column->form != GW_FORM_NONE || column->widest > SHORT_TEXTS))
        return false;
    uint8_t *at =
        gw_buffer_reserve(&vector->data, count * (are_points ? POINT_SIZE : column->widest));
    int32_t *ends = (int32_t *)gw_buffer_reserve(&vector->offsets, count * sizeof *ends);
    if (!at || !ends || vector->offsets.failed) return false;
    if (are_points)
        add_points(column, rows, count, at, ends);
    else if (!add_texts(column, rows, count, at, ends))
        return false;
    vector->data.size = (size_t)ends[count - 1];
    vector->offsets.size += count * sizeof *ends;
    return true;
}

/* The usual kinds of columns need no value for each cell. False, with nothing added, for another
 * kind, or if one of the rows is null. */
static bool add_plain_cells(gw_vector *vector, const gw_column *column, const uint32_t *rows,
                            size_t count)
{
    const bool done =
        count > 0 &&
        (gw_kind_varies(vector->kind) ? add_varying(vector, column, rows, count)
                                      : !column->codes && add_numbers(vector, column, rows, count));
    if (done) vector->length += (int64_t)count;
    return done;
}

bool gw_table_takes_cells(const gw_table *table)
{
    const gw_output *output = table->output;
    bool takes = output && !output->row_arena;
    for (size_t i = 0; takes && i < table->field_count; i++)
        takes = output->columns[i].value == &output->id || gw_table_attribute_of(table, i) >= 0;
    return takes;
}

static gw_status add_ids(gw_vector *vector, gw_block *block, size_t *bytes, gw_error *err)
{
    const gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    const uint32_t *starts = block->context.runs.starts;
    for (size_t i = 0, run = 0; status == GW_OK && i < block->listed_count; i++) {
        while (block->listed[i] >= starts[run + 1])
            run++;
        *bytes += gw_vector_add(vector, &(gw_value){GW_STRING, .text = gw_block_id(block, run)});
    }
    return status;
}

static gw_status add_attribute(gw_table_column *column, const gw_cells *cells, int attribute,
                               size_t *bytes, gw_error *err)
{
    const gw_block *block = cells->block;
    gw_vector *vector = &column->values;
    gw_status status = gw_cells_read(cells, attribute, err);
    const size_t before = vector->data.size;
    if (status != GW_OK || add_plain_cells(vector, gw_cells_column(cells, attribute), block->listed,
                                           block->listed_count)) {
        *bytes += gw_kind_varies(vector->kind) ? vector->data.size - before : 0;
        return status;
    }
    for (size_t i = 0; i < block->listed_count; i++) {
        gw_value value;
        if ((status = gw_cells_value(cells, attribute, block->listed[i], &value, err)) != GW_OK)
            return status;
        *bytes += gw_vector_add(vector, &value);
        if (vector->kind == GW_LIST || vector->kind == GW_MAP)
            *bytes += gw_vector_add_items(column, &value);
    }
    return GW_OK;
}

static gw_table *share_of(gw_table *table, size_t thread)
{
    gw_table **share = &table->shares[thread];
    if (thread == 0) return table;
    if (!*share && (*share = malloc(sizeof **share)))
        **share = (gw_table){1, .fields = table->fields, .field_count = table->field_count};
    return *share;
}

gw_status gw_table_add_cells(gw_table *table, const gw_cells *cells, size_t thread, gw_error *err)
{
    gw_table *share = share_of(table, thread);
    if (!share || !gw_table_make_room(share)) return gw_fail_memory(err);
    gw_table_column *columns = gw_table_last_batch(share);
    gw_status status = gw_block_list_chosen(cells->block, err);
    for (size_t i = 0; status == GW_OK && i < table->field_count; i++) {
        const int attribute = gw_table_attribute_of(table, i);
        status = attribute < 0
                     ? add_ids(&columns[i].values, cells->block, &share->batch_bytes, err)
                     : add_attribute(&columns[i], cells, attribute, &share->batch_bytes, err);
    }
    share->rows += cells->block->listed_count;
    return status;
}
