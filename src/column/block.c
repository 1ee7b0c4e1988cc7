#include "column/block.h"

#include "base/machine.h"
#include "base/pages.h"
#include "geo/geometry.h"

enum { VALUES_AT_ONCE = 32 << 10 }; /* Bytes. */

static gw_status fail_garbled(gw_error *err)
{
    return gw_fail(err, GW_ERR_CORRUPT, "a block is garbled");
}

/* False if a run is empty, or the block too long. */
GW_VECTORISED static bool add_up(const int64_t *restrict lengths, size_t count,
                                 uint32_t *restrict starts)
{
    uint64_t longer = 0, rows = starts[0] = 0;
    for (size_t run = 0; run < count; run++)
        longer |= (uint64_t)lengths[run] - 1;
    for (int run = 1; !longer && run <= (int)count; run++)
        starts[run] = (uint32_t)run;
    for (size_t run = 0; longer && run < count; run++)
        starts[run + 1] = (uint32_t)(rows += (uint64_t)lengths[run]);
    return longer < GW_MOST_BLOCK_ROWS && rows <= GW_MOST_BLOCK_ROWS;
}

/* The column's numbers are the handovers, and the starts lie after them. */
static gw_status read_runs(gw_block *block, gw_bytes stored, gw_error *err)
{
    gw_column *column = &block->columns[GW_COLUMN_RUNS];
    gw_unread in = gw_unread_of(stored);
    const uint64_t count = gw_take_varint(&in);
    if (count == 0 || count > UINT16_MAX) return fail_garbled(err);
    int64_t *numbers = column->numbers = gw_column_reserve(column, 0, 2 * count + GW_NUMBER_SLACK);
    if (!numbers) return gw_fail_memory(err);
    uint32_t *starts = (uint32_t *)(numbers + count + GW_NUMBER_SLACK);
    gw_bits_take(&in, numbers, count);
    in.failed = in.failed || !add_up(numbers, count, starts);
    gw_bits_take(&in, numbers, count);
    if (in.failed || in.at != in.end) return fail_garbled(err);
    block->context.runs = (gw_runs){starts, .count = count};
    block->rows = starts[count];
    return GW_OK;
}

gw_status gw_block_begin(gw_block *block, size_t column_count, size_t most_columns, gw_error *err)
{
    if (most_columns < column_count) most_columns = column_count;
    if (!GW_RESERVE_PAGES(block->columns, block->capacity, most_columns))
        return gw_fail_memory(err);
    for (size_t i = 0; i < block->capacity; i++)
        block->columns[i].is_read = false;
    block->column_count = column_count;
    block->context.times = NULL;
    block->context.ids = NULL;
    gw_bytes stored;
    gw_status status = block->fetch(block, GW_COLUMN_RUNS, &stored, err);
    if (status == GW_OK) status = read_runs(block, stored, err);
    if (status != GW_OK) return status;
    block->chosen = gw_buffer_reserve(&block->chosen_memory, block->rows + sizeof(uint64_t));
    if (!block->chosen) return gw_fail_memory(err);
    memset(block->chosen, 1, block->rows);
    memset(block->chosen + block->rows, 0, sizeof(uint64_t));
    return GW_OK;
}

void gw_block_free(gw_block *block)
{
    for (size_t i = 0; i < block->capacity; i++)
        gw_column_free(&block->columns[i]);
    GW_FREE_PAGES(block->columns, block->capacity);
    gw_column_context_free(&block->context);
    gw_buffer_free(&block->chosen_memory);
    gw_buffer_free(&block->values);
    gw_buffer_free(&block->id_numbers);
    gw_buffer_free(&block->lists);
}

static bool has_its_form(const gw_column *column, size_t index)
{
    if (index == GW_COLUMN_HEAD) return column->form == GW_FORM_NONE;
    return index == GW_COLUMN_IDS || index >= GW_FIRST_ATTRIBUTE_COLUMN ||
           (column->form == GW_FORM_INTEGER && !column->codes);
}

gw_status gw_block_read(gw_block *block, size_t index, gw_error *err)
{
    gw_column *column = &block->columns[index];
    if (column->is_read) return GW_OK;
    gw_bytes stored = {0};
    gw_status status =
        index < block->column_count ? block->fetch(block, index, &stored, err) : GW_OK;
    if (status == GW_OK && index > GW_COLUMN_TIME && gw_column_needs_times(stored))
        status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK && index > GW_COLUMN_IDS && gw_column_needs_ids(stored))
        status = gw_block_read(block, GW_COLUMN_IDS, err);
    const gw_column *dictionary = NULL;
    if (status == GW_OK && index >= GW_COLUMN_HEAD && gw_column_needs_dictionary(stored))
        status = block->fetch_dictionary(block, index, &dictionary, err);
    if (status == GW_OK)
        status = index == GW_COLUMN_IDS
                     ? gw_ids_read(column, stored, &block->context, err)
                     : gw_column_read(column, stored, dictionary, &block->context, err);
    if (status != GW_OK) return status;
    if (!has_its_form(column, index)) return fail_garbled(err);
    if (index == GW_COLUMN_TIME) block->context.times = column->numbers;
    if (index == GW_COLUMN_IDS) block->context.ids = column->items;
    column->is_read = true;
    return GW_OK;
}

gw_status gw_block_read_numbered_ids(gw_block *block, gw_numbered_ids *ids, gw_error *err)
{
    gw_bytes stored;
    gw_status status = block->fetch(block, GW_COLUMN_IDS, &stored, err);
    if (status == GW_OK)
        status =
            gw_ids_read_numbered(&block->id_numbers, stored, block->context.runs.count, ids, err);
    return status != GW_OK || ids->numbers ? status : gw_block_read(block, GW_COLUMN_IDS, err);
}

gw_status gw_block_read_places(gw_block *block, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = GW_COLUMN_LOG_TIME; status == GW_OK && i <= GW_COLUMN_OFFSET; i++)
        status = gw_block_read(block, i, err);
    return status;
}

GW_VECTORISED static void keep_within(uint8_t *restrict chosen, const int64_t *restrict numbers,
                                      size_t rows, int64_t least, int64_t most)
{
    for (size_t row = 0; row < rows; row++)
        chosen[row] &= (numbers[row] >= least) & (numbers[row] <= most);
}

void gw_block_choose_between(gw_block *block, const int64_t *numbers, int64_t least, int64_t most)
{
    keep_within(block->chosen, numbers, block->rows, least, most);
}

GW_VECTORISED static void keep_reals_within(uint8_t *restrict chosen, const int64_t *restrict bits,
                                            size_t rows, double least, double most)
{
    for (size_t row = 0; row < rows; row++) {
        double real;
        memcpy(&real, bits + row, sizeof real);
        chosen[row] &= (real >= least) & (real <= most);
    }
}

void gw_block_choose_bits_between(gw_block *block, const int64_t *bits, double least, double most)
{
    keep_reals_within(block->chosen, bits, block->rows, least, most);
}

GW_VECTORISED static size_t count_ones(const uint8_t *chosen, size_t rows)
{
    uint32_t count = 0;
    for (size_t row = 0; row < rows; row++)
        count += chosen[row];
    return count;
}

size_t gw_block_count_chosen(const gw_block *block)
{
    return count_ones(block->chosen, block->rows);
}

gw_status gw_block_bounds(const gw_block *block, const gw_schema *schema, size_t row,
                          gw_box *bounds, bool *has_bounds, gw_error *err)
{
    const int index = schema->geometry_index;
    gw_value shape;
    const gw_status status = gw_column_value(&block->columns[GW_FIRST_ATTRIBUTE_COLUMN + index],
                                             row, &schema->attributes[index], &shape, err);
    *has_bounds =
        status == GW_OK && shape.kind == GW_GEOMETRY && gw_geometry_bounds(&shape.geometry, bounds);
    return status;
}

gw_status gw_block_list_chosen(gw_block *block, gw_error *err)
{
    enum { LEAST_GAP = 24 }; /* Rows that are worth skipping. */
    gw_runs *runs = &block->context.runs;
    gw_range *wanted = (gw_range *)gw_buffer_reserve(
        &block->lists, runs->count * sizeof *wanted + block->rows * sizeof *block->listed);
    if (!wanted) return gw_fail_memory(err);
    uint32_t *const listed = (uint32_t *)(wanted + runs->count), *row = listed;
    size_t count = 0;
    for (uint32_t run = 0; run < runs->count; run++) {
        const uint8_t *at = gw_block_first_chosen(block, run), *const end = block->chosen +
                                                                            runs->starts[run + 1];
        if (!at) continue;
        if (count == 0 || runs->starts[run] - runs->starts[wanted[count - 1].end] >= LEAST_GAP)
            wanted[count++].first = run;
        wanted[count - 1].end = run + 1;
        while (at) {
            *row++ = (uint32_t)(at++ - block->chosen);
            if (at == end || !*at) at = at == end ? NULL : memchr(at, 1, (size_t)(end - at));
        }
    }
    runs->wanted = wanted;
    runs->wanted_count = count;
    block->listed = listed;
    block->listed_count = (size_t)(row - listed);
    return GW_OK;
}

static gw_status read_all(gw_block *block, size_t *widest, gw_error *err)
{
    gw_status status = gw_block_list_chosen(block, err);
    *widest = 0;
    for (size_t i = GW_COLUMN_IDS; status == GW_OK && i < block->column_count; i++) {
        if (i != GW_COLUMN_CORRECTED) status = gw_block_read(block, i, err);
        if (i >= GW_COLUMN_HEAD) *widest += block->columns[i].widest;
    }
    return status;
}

/* Moves `*at` past the value that it writes there. */
static gw_status emit_row(const gw_block *block, size_t run, size_t row, uint8_t **at,
                          gw_decoder *decoder, gw_batch *batch, gw_error *err)
{
    gw_record record = {.place = gw_block_place(block, row),
                        .key = gw_text_bytes(gw_block_id(block, run)),
                        .value.data = *at};
    for (size_t i = GW_COLUMN_HEAD; i < block->column_count; i++)
        *at = gw_column_put_cell(&block->columns[i], row, *at);
    record.value.size = (size_t)(*at - record.value.data);
    gw_update *update = gw_batch_next(batch);
    const gw_status status = gw_decode(decoder, &record, update, err);
    if (status != GW_OK) return status;
    if (update->kind != GW_UPDATE_CHANGE || update->time_ms != block->context.times[row])
        return gw_fail(err, GW_ERR_CORRUPT, "it holds a record that does not fit the type");
    return gw_batch_keep(batch, err);
}

gw_status gw_block_emit(gw_block *block, gw_decoder *decoder, gw_batch *batch, gw_error *err)
{
    if (!gw_block_any_chosen(block, 0, block->rows)) return GW_OK;
    size_t widest;
    gw_status status = read_all(block, &widest, err);
    if (status != GW_OK) return status;
    uint8_t *const start = gw_buffer_reserve(&block->values, VALUES_AT_ONCE + widest), *at = start;
    if (!start) return gw_fail_memory(err);
    batch->count = 0;
    for (size_t i = 0, run = 0; status == GW_OK && i < block->listed_count; i++) {
        const size_t row = block->listed[i];
        while (row >= block->context.runs.starts[run + 1])
            run++;
        status = emit_row(block, run, row, &at, decoder, batch, err);
        if (status == GW_OK && at - start > VALUES_AT_ONCE) status = gw_batch_flush(batch, err);
        if (batch->count == 0) at = start;
    }
    return status == GW_OK ? gw_batch_flush(batch, err) : status;
}
