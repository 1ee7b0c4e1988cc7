#include "column/ids.h"

/* These numbers are stored. */
enum { AS_TEXTS, NUMBERED };

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

/* False unless each id is the prefix and a number, with zeros before it up to `*least_digits`. */
static bool find_numbers(const gw_bytes *ids, size_t count, size_t prefix, size_t *least_digits,
                         int64_t *numbers)
{
    size_t longest_padded = 0;
    *least_digits = GW_MOST_ID_DIGITS;
    for (size_t i = 0; i < count; i++) {
        const size_t digits = ids[i].size - prefix;
        if (ids[i].size <= prefix || digits > GW_MOST_ID_DIGITS ||
            memcmp(ids[i].data, ids[0].data, prefix) != 0)
            return false;
        numbers[i] = 0;
        for (const uint8_t *at = ids[i].data + prefix; at < ids[i].data + ids[i].size; at++) {
            if (!is_digit(*at)) return false;
            numbers[i] = numbers[i] * 10 + (*at - '0');
        }
        if (digits < *least_digits) *least_digits = digits;
        if (ids[i].data[prefix] == '0' && digits > longest_padded) longest_padded = digits;
    }
    return longest_padded <= *least_digits;
}

void gw_ids_add(gw_buffer *out, const gw_bytes *ids, gw_column_context *context)
{
    const size_t count = context->runs.count;
    int64_t *numbers = (int64_t *)gw_buffer_reserve(&context->work[0], count * sizeof *numbers);
    if ((out->failed |= !numbers)) return;
    size_t prefix = ids->size, least_digits;
    while (prefix > 0 && is_digit(ids->data[prefix - 1]))
        prefix--;
    if (!find_numbers(ids, count, prefix, &least_digits, numbers)) {
        gw_buffer_add_varint(out, AS_TEXTS);
        gw_column_add_items(out, ids, count, context);
        return;
    }
    gw_buffer_add_varint(out, NUMBERED);
    gw_buffer_add_varint(out, prefix);
    gw_buffer_add(out, ids->data, prefix);
    gw_buffer_add_varint(out, least_digits);
    gw_bits_add(out, numbers, count, false);
}

/* Each is written backwards from the end of its room. */
static gw_status read_numbered(gw_column *column, gw_unread *in, int64_t *numbers, gw_error *err)
{
    const gw_bytes prefix = gw_take_bytes(in, gw_take_varint(in));
    const uint64_t least_digits = gw_take_varint(in);
    gw_bits_take(in, numbers, column->item_count);
    if ((in->failed |= least_digits > GW_MOST_ID_DIGITS || prefix.size > GW_MAX_ID_SIZE))
        return GW_OK;
    const size_t room = prefix.size + sizeof "18446744073709551615";
    gw_buffer_clear(&column->texts);
    uint8_t *end = gw_buffer_reserve(&column->texts, column->item_count * room);
    if (!end) return gw_fail_memory(err);
    for (size_t i = 0; i < column->item_count; i++) {
        uint8_t *at = end += room;
        for (uint64_t left = (uint64_t)numbers[i]; left || at > end - least_digits; left /= 10)
            *--at = (uint8_t)('0' + left % 10);
        at -= prefix.size;
        if (prefix.size) memcpy(at, prefix.data, prefix.size);
        column->items[i] = (gw_bytes){at, (size_t)(end - at)};
    }
    column->widest = room - 1;
    return GW_OK;
}

gw_status gw_ids_read(gw_column *column, gw_bytes stored, gw_column_context *context, gw_error *err)
{
    gw_unread in = gw_unread_of(stored);
    int64_t *numbers = gw_column_reserve(column, context->runs.count, context->runs.count);
    if (!numbers) return gw_fail_memory(err);
    column->widest = 0;
    const gw_status status = gw_take_varint(&in) == NUMBERED
                                 ? read_numbered(column, &in, numbers, err)
                                 : gw_column_read_items(column, &in, context, err);
    bool fit = !in.failed && in.at == in.end;
    for (size_t i = 0; status == GW_OK && fit && i < column->item_count; i++)
        fit = column->items[i].size <= GW_MAX_ID_SIZE;
    return status != GW_OK || fit ? status : gw_fail(err, GW_ERR_CORRUPT, "its ids are garbled");
}
