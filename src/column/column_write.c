/* Writing a column. */
#include "base/text_set.h"
#include "column/column.h"
#include "feature/msgpack.h"
#include "wire/update.h"

#include <math.h>

enum {
    SAMPLES = 48,
    SHARE_OF_EXCEPTIONS = 8, /* With more than one in this many, reals are stored as bits. */
    WORTH_COMPRESSING = 96,  /* Bytes. */
    WORTH_SHARING = 8,
    REAL_SIZE = 9
};

/* A column on its way out. The fields are those of a gw_column, but the items are only its own. */
typedef struct {
    gw_form form;
    int places;
    int64_t *codes, *numbers, *ys;
    gw_bytes *items;
    size_t item_count;
    bool uses_dictionary;
} draft;

static gw_form form_of(gw_bytes cell)
{
    const uint8_t tag = cell.size ? cell.data[0] : 0xc0;
    if (tag < 0x80 || tag >= 0xe0 || (tag >= 0xcc && tag <= 0xd3)) return GW_FORM_INTEGER;
    if (tag == GW_MSGPACK_FLOAT_TAG) return GW_FORM_FLOAT;
    if (tag == GW_MSGPACK_DOUBLE_TAG) return GW_FORM_DOUBLE;
    return tag == GW_MSGPACK_PAIR_TAG && cell.size == 1 + 2 * REAL_SIZE &&
                   cell.data[1] == GW_MSGPACK_DOUBLE_TAG &&
                   cell.data[1 + REAL_SIZE] == GW_MSGPACK_DOUBLE_TAG
               ? GW_FORM_POINT
               : GW_FORM_NONE;
}

/* Most measurements were once text with a few decimals, and as such take far fewer bits. */
GW_ALWAYS_INLINE bool take_real(const uint8_t *at, gw_form form, int places, int64_t *number)
{
    const int64_t bits = (int64_t)(form == GW_FORM_FLOAT ? gw_msgpack_load(at + 1, sizeof(float))
                                                         : gw_msgpack_load(at + 1, sizeof(double)));
    *number = bits;
    if (places == GW_AS_BITS) return true;
    const double real = gw_real_from(form, GW_AS_BITS, bits);
    const double scaled = real * gw_powers_of_ten[places];
    if (!(fabs(scaled) < 0x1p53)) return false;
    *number = (int64_t)(scaled + copysign(0.5, scaled));
    return gw_real_from(form, places, *number) == real && (*number != 0 || bits == 0);
}

GW_ALWAYS_INLINE bool take_number(gw_bytes cell, gw_form form, int places, int64_t *x, int64_t *y)
{
    if (form == GW_FORM_NONE || form_of(cell) != form) return false;
    if (form == GW_FORM_POINT)
        return take_real(cell.data + 1, form, places, x) &&
               take_real(cell.data + 1 + REAL_SIZE, form, places, y);
    if (form != GW_FORM_INTEGER) return take_real(cell.data, form, places, x);
    gw_msgpack_item item;
    uint8_t shortest[REAL_SIZE];
    gw_msgpack_next(cell.data, NULL, &item);
    gw_msgpack_put_integer(shortest, *x = item.integer);
    return *shortest == *cell.data;
}

static size_t sample_row(size_t sample, size_t rows)
{
    return (2 * sample + 1) * rows / (2 * SAMPLES);
}

/* A list of two doubles has the bytes of a point, but its value must have bytes to borrow. */
static gw_form choose_form(const gw_bytes *cells, size_t rows, bool may_be_points)
{
    size_t votes[GW_FORM_POINT + 1] = {0};
    for (size_t i = 0; i < SAMPLES; i++)
        votes[form_of(cells[sample_row(i, rows)])]++;
    votes[GW_FORM_NONE] = 0;
    if (!may_be_points) votes[GW_FORM_POINT] = 0;
    gw_form form = GW_FORM_NONE;
    for (gw_form each = GW_FORM_INTEGER; each <= GW_FORM_POINT; each++)
        if (votes[each] > votes[form]) form = each;
    return form;
}

static int choose_places(const gw_bytes *cells, size_t rows, gw_form form)
{
    int most = 0;
    size_t reals = 0, exceptions = 0;
    for (size_t i = 0; i < SAMPLES && form >= GW_FORM_FLOAT; i++) {
        const gw_bytes cell = cells[sample_row(i, rows)];
        if (form_of(cell) != form) continue;
        int places = most;
        while (!take_number(cell, form, places, &(int64_t){0}, &(int64_t){0}))
            places++;
        reals++;
        exceptions += places == GW_AS_BITS;
        if (places != GW_AS_BITS) most = places;
    }
    return exceptions * SHARE_OF_EXCEPTIONS > reals ? GW_AS_BITS : most;
}

void gw_column_add_items(gw_buffer *out, const gw_bytes *items, size_t count,
                         gw_column_context *context)
{
    gw_buffer *work = &context->work[1];
    int64_t *sizes = (int64_t *)gw_buffer_reserve(work, count * sizeof *sizes);
    if ((out->failed |= !sizes)) return;
    for (size_t i = 0; i < count; i++)
        sizes[i] = (int64_t)items[i].size;
    gw_bits_add(out, sizes, count, false);
    for (size_t i = 0; i < count; i++)
        gw_buffer_add(work, items[i].data, items[i].size);
    GW_SCOPED(gw_buffer_free) gw_buffer packed = {0};
    if (work->size >= WORTH_COMPRESSING)
        gw_blob_pack(context->codec, gw_buffer_bytes(work), GW_BLOB_SMALL, &packed);
    const bool is_packed = packed.size > 0 && packed.size < work->size - work->size / 8;
    const gw_buffer *texts = is_packed ? &packed : work;
    gw_buffer_add_varint(out, texts->size << 1 | is_packed);
    gw_buffer_add(out, texts->data, texts->size);
    out->failed |= work->failed;
    gw_buffer_clear(work);
}

void gw_column_add_dictionary(gw_buffer *out, const gw_dictionary *dictionary,
                              gw_column_context *context)
{
    const size_t count = dictionary->items.count;
    if (count == 0) return;
    gw_bytes *items = (gw_bytes *)gw_buffer_reserve(&context->work[0], count * sizeof *items);
    if ((out->failed |= !items)) return;
    for (uint32_t i = 0; i < count; i++)
        items[i] = gw_text_bytes(gw_text_set_get(&dictionary->items, i));
    gw_buffer_add_varint(out, count);
    gw_column_add_items(out, items, count, context);
}

static bool follows_times(const int64_t *numbers, const gw_column_context *context)
{
    const size_t rows = gw_runs_rows(context->runs);
    size_t equal = 0;
    for (size_t i = 0; context->times && i < SAMPLES; i++)
        equal += numbers[sample_row(i, rows)] == context->times[sample_row(i, rows)];
    return equal > SAMPLES / 2;
}

static gw_form relate_to_times(int64_t *numbers, const int64_t *codes,
                               const gw_column_context *context)
{
    if (!follows_times(numbers, context)) return GW_FORM_INTEGER;
    for (size_t i = 0; i < gw_runs_rows(context->runs); i++)
        numbers[i] =
            codes && codes[i] ? 0 : (int64_t)((uint64_t)numbers[i] - (uint64_t)context->times[i]);
    return GW_FORM_TIME;
}

static void add_head(gw_buffer *out, gw_form form, int places, size_t items)
{
    gw_buffer_add_varint(out, form);
    gw_buffer_add_varint(out, (uint64_t)places);
    gw_buffer_add_varint(out, items);
}

void gw_column_add_integers(gw_buffer *out, int64_t *numbers, gw_column_context *context,
                            gw_column_habit *habit)
{
    add_head(out, relate_to_times(numbers, NULL, context), 0, 0);
    gw_numbers_add(out, numbers, context->runs, &habit->numbers, &context->work[1]);
}

/* Leaves the code 0 where a cell is a number, and else 1. A row that has an item repeats the number
 * before it, which costs least. Says how many are numbers. */
GW_ALWAYS_INLINE size_t take_numbers(draft *column, const gw_bytes *cells, size_t rows,
                                     gw_form form)
{
    int64_t x = 0, y = 0;
    for (size_t i = 0; i < rows && !take_number(cells[i], form, column->places, &x, &y); i++)
        x = y = 0;
    size_t numbers = 0;
    for (size_t i = 0; i < rows; i++) {
        int64_t new_x = 0, new_y = 0;
        const bool is_number = take_number(cells[i], form, column->places, &new_x, &new_y);
        column->numbers[i] = x = is_number ? new_x : x;
        column->ys[i] = y = is_number ? new_y : y;
        column->codes[i] = !is_number;
        numbers += is_number;
    }
    return numbers;
}

/* Each form gets a loop of its own. */
__attribute__((flatten)) static size_t take_numbers_of_form(draft *column, const gw_bytes *cells,
                                                            size_t rows)
{
    switch (column->form) {
    case GW_FORM_INTEGER: return take_numbers(column, cells, rows, GW_FORM_INTEGER);
    case GW_FORM_FLOAT: return take_numbers(column, cells, rows, GW_FORM_FLOAT);
    case GW_FORM_DOUBLE: return take_numbers(column, cells, rows, GW_FORM_DOUBLE);
    case GW_FORM_POINT: return take_numbers(column, cells, rows, GW_FORM_POINT);
    default: return take_numbers(column, cells, rows, GW_FORM_NONE);
    }
}

/* Reals with no short decimal form may yet be few, as when they were converted from another unit.
 */
static bool has_long_reals(const draft *column)
{
    return column->places == GW_AS_BITS && column->form != GW_FORM_POINT;
}

/* Gives each cell that is no number its item. Those of the dictionary get negative codes. */
static bool find_items(draft *column, const gw_bytes *cells, size_t rows, gw_dictionary *dictionary)
{
    GW_SCOPED(gw_text_set_free) gw_text_set items = {0};
    int64_t *codes = column->codes;
    const bool tries_numbers = dictionary && has_long_reals(column);
    for (size_t i = 0; i < rows; i++) {
        if (!codes[i] && !tries_numbers) continue;
        if (i > 0 && gw_bytes_equal(cells[i], cells[i - 1])) {
            codes[i] = codes[i - 1];
            continue;
        }
        const gw_text cell = gw_bytes_text(cells[i]);
        uint32_t item = dictionary ? gw_dictionary_number(dictionary, cell) : GW_NO_NUMBER;
        if (item != GW_NO_NUMBER) {
            codes[i] = -(int64_t)item - 1;
            column->uses_dictionary = true;
        } else if (codes[i]) {
            item = gw_text_set_add(&items, cell);
            if (item == GW_NO_NUMBER) return false;
            column->items[item] = cells[i];
            codes[i] = (int64_t)item + 1;
        }
    }
    column->item_count = items.count;
    return true;
}

/* The dictionary's items come after the column's own. */
static void place_shared_codes(draft *column, size_t rows)
{
    int64_t *codes = column->codes;
    bool has_numbers = false;
    for (size_t i = 0; i < rows; i++) {
        has_numbers |= !codes[i];
        codes[i] = codes[i] < 0 ? (int64_t)column->item_count - codes[i] : codes[i];
    }
    for (size_t i = 0; has_numbers && has_long_reals(column) && i < rows; i++)
        if (codes[i]) column->numbers[i] = i ? column->numbers[i - 1] : 0;
    if (!has_numbers) column->form = GW_FORM_NONE;
}

static bool sort_cells(draft *column, const gw_bytes *cells, size_t rows, gw_dictionary *dictionary)
{
    const size_t numbers = take_numbers_of_form(column, cells, rows);
    /* A few nulls among numbers are no reason to read a dictionary. */
    if (numbers > 0 && !has_long_reals(column)) dictionary = NULL;
    if (dictionary && !gw_dictionary_begin_block(dictionary)) dictionary = NULL;
    const bool done =
        (numbers == rows && !dictionary) || find_items(column, cells, rows, dictionary);
    if (dictionary) gw_dictionary_end_block(dictionary);
    if (column->uses_dictionary) place_shared_codes(column, rows);
    return done;
}

static bool is_one_cell(const gw_bytes *cells, size_t rows)
{
    size_t same = 1;
    while (same < rows && gw_bytes_equal(cells[same], *cells))
        same++;
    return same == rows;
}

static bool repeats_ids(const gw_bytes *cells, gw_form form, const gw_column_context *context)
{
    const gw_runs runs = context->runs;
    for (size_t run = 0; run < runs.count; run++) {
        uint8_t bytes[GW_MAX_ID_SIZE + GW_ID_CELL_EXTRA];
        const gw_bytes id = {bytes,
                             (size_t)(gw_put_id_cell(context->ids[run], form, bytes) - bytes)};
        for (size_t row = runs.starts[run]; row < runs.starts[run + 1]; row++)
            if (!gw_bytes_equal(cells[row], id)) return false;
    }
    return true;
}

void gw_column_add(gw_buffer *out, const gw_bytes *cells, bool is_geometry,
                   gw_column_context *context, gw_column_habit *habit)
{
    const gw_form id_form = form_of(*cells) == GW_FORM_INTEGER ? GW_FORM_ID_NUMBER : GW_FORM_ID;
    if (repeats_ids(cells, id_form, context)) {
        add_head(out, id_form, 0, 0);
        return;
    }
    const size_t rows = gw_runs_rows(context->runs);
    int64_t *room = (int64_t *)gw_buffer_reserve(&context->work[0],
                                                 rows * (3 * sizeof *room + sizeof(gw_bytes)));
    if ((out->failed |= !room)) return;
    const gw_form form = choose_form(cells, rows, is_geometry);
    draft column = {form,
                    choose_places(cells, rows, form),
                    room,
                    room + rows,
                    room + 2 * rows,
                    .items = (gw_bytes *)(room + 3 * rows)};
    const bool is_short_constant =
        column.form == GW_FORM_NONE && cells->size <= WORTH_SHARING && is_one_cell(cells, rows);
    if (is_short_constant && cells->size == 0) return;
    gw_dictionary *dictionary = is_short_constant ? NULL : habit->dictionary;
    if ((out->failed |= !sort_cells(&column, cells, rows, dictionary))) return;
    if (column.form == GW_FORM_INTEGER)
        column.form = relate_to_times(column.numbers, column.codes, context);

    gw_buffer *scratch = &context->work[1];
    add_head(out, column.form, column.places + (column.uses_dictionary ? GW_SHARES_ITEMS : 0),
             column.item_count);
    if (column.item_count) gw_column_add_items(out, column.items, column.item_count, context);
    if (column.item_count || column.uses_dictionary)
        gw_numbers_add(out, column.codes, context->runs, &habit->codes, scratch);
    if (column.form != GW_FORM_NONE)
        gw_numbers_add(out, column.numbers, context->runs, &habit->numbers, scratch);
    if (column.form == GW_FORM_POINT)
        gw_numbers_add(out, column.ys, context->runs, &habit->ys, scratch);
}
