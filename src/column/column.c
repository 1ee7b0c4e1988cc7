/* Reading a column. */
#include "column/column.h"

#include "base/machine.h"
#include "column/ids.h"
#include "feature/msgpack.h"
#include "feature/packed.h"
#include "geo/geometry.h"

enum { WIDEST_NUMBER = 19 };

const double gw_powers_of_ten[GW_MOST_PLACES + 1] = {1,   1e1, 1e2, 1e3, 1e4,
                                                     1e5, 1e6, 1e7, 1e8, 1e9};

static gw_status fail_garbled(gw_error *err)
{
    return gw_fail(err, GW_ERR_CORRUPT, "a column is garbled");
}

void gw_column_context_free(gw_column_context *context)
{
    gw_buffer_free(&context->work[0]);
    gw_buffer_free(&context->work[1]);
}

void gw_column_free(gw_column *column)
{
    gw_buffer_free(&column->memory);
    gw_buffer_free(&column->texts);
}

int64_t *gw_column_reserve(gw_column *column, size_t items, size_t numbers)
{
    column->item_count = items;
    column->items = (gw_bytes *)gw_buffer_reserve(
        &column->memory, items * sizeof(gw_bytes) + (numbers + GW_NUMBER_SLACK) * sizeof(int64_t));
    return column->items ? (int64_t *)(column->items + items) : NULL;
}

gw_status gw_column_read_items(gw_column *column, gw_unread *in, gw_column_context *context,
                               gw_error *err)
{
    int64_t *sizes = (int64_t *)gw_buffer_reserve(
        &context->work[0], (column->item_count + GW_NUMBER_SLACK) * sizeof *sizes);
    if (!sizes) return gw_fail_memory(err);
    gw_bits_take(in, sizes, column->item_count);
    const uint64_t head = gw_take_varint(in);
    gw_bytes texts = gw_take_bytes(in, head >> 1);
    if (in->failed) return fail_garbled(err);
    if (head & 1) {
        const gw_status status = gw_blob_unpack(context->codec, texts, &column->texts, err);
        if (status != GW_OK) return status;
        texts = gw_buffer_bytes(&column->texts);
    }
    gw_unread unread = gw_unread_of(texts);
    for (size_t i = 0; i < column->item_count; i++) {
        column->items[i] = gw_take_bytes(&unread, (uint64_t)sizes[i]);
        if (column->items[i].size > column->widest) column->widest = column->items[i].size;
    }
    return unread.failed ? fail_garbled(err) : GW_OK;
}

GW_VECTORISED static bool codes_fit(const gw_column *column, gw_range rows)
{
    const uint64_t least = column->form == GW_FORM_NONE;
    const uint64_t *codes = (const uint64_t *)column->codes, most = column->item_count;
    uint64_t below_zero = 0;
    for (size_t i = rows.first; i < rows.end; i++)
        below_zero |= (codes[i] - least) | (most - codes[i]);
    return below_zero >> 63 == 0;
}

GW_VECTORISED static void add_times(uint64_t *restrict numbers, const int64_t *restrict times,
                                    gw_range rows)
{
    for (size_t i = rows.first; i < rows.end; i++)
        numbers[i] += (uint64_t)times[i];
}

uint8_t *gw_put_id_cell(gw_bytes id, gw_form form, uint8_t *at)
{
    if (form == GW_FORM_ID) {
        msgpack_pack_str_with_body(&(msgpack_packer){(void *)&at, gw_msgpack_write_at}, id.data,
                                   id.size);
        return at;
    }
    uint64_t number = 0;
    for (size_t i = 0; i < id.size && i < GW_MOST_ID_DIGITS; i++)
        number = number * 10 + (id.data[i] & 15);
    return gw_msgpack_put_integer(at, (int64_t)number);
}

/* It is read as a column with an item for each run. */
static gw_status read_ids(gw_column *column, gw_form form, const gw_column_context *context,
                          gw_error *err)
{
    const gw_runs runs = context->runs;
    if (!context->ids) return fail_garbled(err);
    size_t size = 0;
    for (size_t run = 0; run < runs.count; run++)
        size += context->ids[run].size + GW_ID_CELL_EXTRA;
    gw_buffer_clear(&column->texts);
    uint8_t *at = gw_buffer_reserve(&column->texts, size);
    column->codes = gw_column_reserve(column, runs.count, gw_runs_rows(runs));
    if (!at || !column->codes) return gw_fail_memory(err);
    column->form = GW_FORM_NONE;
    column->shared_count = 0;
    column->widest = GW_MAX_ID_SIZE + GW_ID_CELL_EXTRA;
    for (size_t i = 0; i < gw_wanted_count(runs); i++)
        for (size_t run = gw_wanted_runs(runs, i).first; run < gw_wanted_runs(runs, i).end; run++) {
            uint8_t *end = gw_put_id_cell(context->ids[run], form, at);
            column->items[run] = (gw_bytes){at, (size_t)(end - at)};
            at = end;
            for (size_t row = runs.starts[run]; row < runs.starts[run + 1]; row++)
                column->codes[row] = (int64_t)run + 1;
        }
    return GW_OK;
}

gw_status gw_column_read_dictionary(gw_column *dictionary, gw_bytes stored,
                                    gw_column_context *context, gw_error *err)
{
    static _Atomic uint64_t dictionaries_read;
    gw_unread in = gw_unread_of(stored);
    const uint64_t count = gw_take_varint(&in);
    if (count == 0 || count > GW_MOST_SHARED_ITEMS) return fail_garbled(err);
    if (!gw_column_reserve(dictionary, count, 0)) return gw_fail_memory(err);
    dictionary->widest = WIDEST_NUMBER;
    dictionary->dictionary = ++dictionaries_read;
    const gw_status status = gw_column_read_items(dictionary, &in, context, err);
    return status != GW_OK || in.at == in.end ? status : fail_garbled(err);
}

static gw_status read_all_items(gw_column *column, gw_unread *in, const gw_column *dictionary,
                                gw_column_context *context, gw_error *err)
{
    column->shared_count = dictionary ? dictionary->item_count : 0;
    column->dictionary = dictionary ? dictionary->dictionary : 0;
    column->widest = dictionary ? dictionary->widest : WIDEST_NUMBER;
    column->item_count -= column->shared_count;
    const gw_status status =
        column->item_count ? gw_column_read_items(column, in, context, err) : GW_OK;
    if (dictionary)
        memcpy(column->items + column->item_count, dictionary->items,
               column->shared_count * sizeof *column->items);
    column->item_count += column->shared_count;
    return status;
}

gw_status gw_column_read(gw_column *column, gw_bytes stored, const gw_column *dictionary,
                         gw_column_context *context, gw_error *err)
{
    /* One empty item, which every row has. */
    static const uint8_t absent[10 + GW_NUMBER_SLACK] = {GW_FORM_NONE, 0, 1, 0, 0, 0, 0, 0, 2};
    gw_unread in = gw_unread_of(stored.size ? stored : (gw_bytes){absent, 9});
    const size_t rows = gw_runs_rows(context->runs);
    const uint64_t form = gw_take_varint(&in),
                   places = gw_take_varint(&in) - (dictionary ? GW_SHARES_ITEMS : 0),
                   own_items = gw_take_varint(&in),
                   items = own_items + (dictionary ? dictionary->item_count : 0);
    if (form == GW_FORM_ID || form == GW_FORM_ID_NUMBER)
        return read_ids(column, (gw_form)form, context, err);
    if (form > GW_FORM_POINT || places > GW_AS_BITS || own_items > rows || (!form && !items))
        return fail_garbled(err);
    const size_t arrays = (items > 0) + (form != GW_FORM_NONE) + (form == GW_FORM_POINT);
    int64_t *room = gw_column_reserve(column, items, arrays * rows);
    if (!room) return gw_fail_memory(err);
    column->form = (gw_form)form;
    column->places = (int)places;
    column->codes = items ? room : NULL;
    column->numbers = room + (items ? rows : 0);
    column->ys = column->numbers + (form == GW_FORM_POINT ? rows : 0);
    gw_status status = read_all_items(column, &in, dictionary, context, err);
    for (size_t i = 0; status == GW_OK && i < arrays; i++)
        status = gw_numbers_take(&in, room + i * rows, context->runs, &context->work[0], err);
    if (status != GW_OK) return status;
    if (in.failed || in.at != in.end || (form == GW_FORM_TIME && !context->times))
        return fail_garbled(err);
    for (size_t i = 0; i < gw_wanted_count(context->runs); i++) {
        const gw_range wanted = gw_wanted_rows(context->runs, i);
        if (items && !codes_fit(column, wanted)) return fail_garbled(err);
        if (form == GW_FORM_TIME) add_times((uint64_t *)column->numbers, context->times, wanted);
    }
    if (form == GW_FORM_TIME) column->form = GW_FORM_INTEGER;
    return GW_OK;
}

/* Bits are copied as they are, since a conversion could change those of a NaN. */
static uint8_t *put_real(const gw_column *column, int64_t number, uint8_t *at)
{
    const double real = gw_real_from(column->form, column->places, number);
    uint64_t bits = (uint64_t)number;
    if (column->form == GW_FORM_FLOAT) {
        if (column->places != GW_AS_BITS) memcpy(&bits, &(float){(float)real}, sizeof(float));
        *at++ = GW_MSGPACK_FLOAT_TAG;
        return mempcpy(at, &(uint32_t){htobe32((uint32_t)bits)}, sizeof(uint32_t));
    }
    if (column->places != GW_AS_BITS) memcpy(&bits, &real, sizeof bits);
    *at++ = GW_MSGPACK_DOUBLE_TAG;
    return mempcpy(at, &(uint64_t){htobe64(bits)}, sizeof bits);
}

__attribute__((flatten)) uint8_t *gw_column_put_cell(const gw_column *column, size_t row,
                                                     uint8_t *at)
{
    if (!gw_column_has_number(column, row)) {
        const gw_bytes item = column->items[column->codes[row] - 1];
        return item.size ? mempcpy(at, item.data, item.size) : at;
    }
    if (column->form == GW_FORM_INTEGER) return gw_msgpack_put_integer(at, column->numbers[row]);
    if (column->form != GW_FORM_POINT) return put_real(column, column->numbers[row], at);
    *at++ = GW_MSGPACK_PAIR_TAG;
    return put_real(column, column->ys[row], put_real(column, column->numbers[row], at));
}

gw_status gw_column_value(const gw_column *column, size_t row, const gw_attribute *attribute,
                          gw_value *value, gw_error *err)
{
    const gw_kind kind = attribute->kind;
    gw_bytes cell;
    uint8_t bytes[WIDEST_NUMBER];
    if (!gw_column_has_number(column, row)) {
        cell = column->items[column->codes[row] - 1];
    } else if (column->form == GW_FORM_DOUBLE && kind == GW_DOUBLE) {
        *value = gw_real_value(gw_real_from(column->form, column->places, column->numbers[row]));
        return GW_OK;
    } else if (column->form == GW_FORM_POINT && kind == GW_GEOMETRY) {
        *value = (gw_value){GW_GEOMETRY, .geometry.point = gw_column_point(column, row)};
        return GW_OK;
    } else if (column->form == GW_FORM_POINT) {
        return fail_garbled(err);
    } else {
        cell = (gw_bytes){bytes, (size_t)(gw_column_put_cell(column, row, bytes) - bytes)};
    }
    if (!gw_attribute_read(attribute, cell, value)) return fail_garbled(err);
    /* Readers of WKB trust its counts. */
    const bool is_wkb = value->kind == GW_GEOMETRY && value->geometry.wkb.data;
    return is_wkb && gw_geometry_check(&value->geometry, NULL, NULL) != GW_OK ? fail_garbled(err)
                                                                              : GW_OK;
}
