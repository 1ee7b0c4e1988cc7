#include "column/ids.h"

#include "base/digits.h"
#include "wire/update.h"

/* These numbers are stored. */
enum { AS_TEXTS, NUMBERED };

enum { DIGITS_ROOM = 24 };

/* False unless each id is the prefix and a number, with zeros before it up to `*least_digits`. */
static bool find_numbers(const gw_bytes *ids, size_t count, size_t prefix, size_t *least_digits,
                         int64_t *numbers)
{
    size_t longest_padded = 0;
    *least_digits = GW_MOST_ID_DIGITS;
    for (size_t i = 0; i < count; i++) {
        const size_t digits = ids[i].size - prefix;
        if (ids[i].size <= prefix || digits > GW_MOST_ID_DIGITS ||
            !gw_bytes_equal((gw_bytes){ids[i].data, prefix}, (gw_bytes){ids[0].data, prefix}))
            return false;
        numbers[i] = 0;
        for (const uint8_t *at = ids[i].data + prefix; at < ids[i].data + ids[i].size; at++) {
            if (!gw_is_digit((char)*at)) return false;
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
    while (prefix > 0 && gw_is_digit((char)ids->data[prefix - 1]))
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

/* Writes it backwards from `end`, before which it needs DIGITS_ROOM. Returns where it begins. */
static uint8_t *put_digits(uint8_t *end, uint64_t number, size_t least_digits)
{
    uint8_t *at = end;
    uint64_t digits;
    do {
        digits = gw_digits_split((uint32_t)(number % 100000000));
        memcpy(at -= 8, &(uint64_t){digits | 0x3030303030303030}, 8);
        number /= 100000000;
    } while (number || at > end - least_digits);
    at += digits ? __builtin_ctzll(digits) / 8 : 8;
    return at < end - least_digits ? at : end - least_digits;
}

static gw_status spell(gw_column *column, const gw_numbered_ids *ids, gw_error *err)
{
    const size_t room = ids->prefix.size + DIGITS_ROOM;
    uint8_t *end = gw_buffer_reserve(&column->texts, column->item_count * room);
    if (!end) return gw_fail_memory(err);
    for (size_t i = 0; i < column->item_count; i++) {
        uint8_t *at = put_digits(end += room, (uint64_t)ids->numbers[i], ids->least_digits);
        for (size_t left = ids->prefix.size; left > 0;)
            *--at = (uint8_t)ids->prefix.data[--left];
        column->items[i] = (gw_bytes){at, (size_t)(end - at)};
    }
    return GW_OK;
}

static gw_status fail_garbled(gw_error *err)
{
    return gw_fail(err, GW_ERR_CORRUPT, "its ids are garbled");
}

gw_status gw_ids_read_numbered(gw_buffer *memory, gw_bytes stored, size_t count,
                               gw_numbered_ids *ids, gw_error *err)
{
    gw_unread in = gw_unread_of(stored);
    *ids = (gw_numbered_ids){0};
    if (gw_take_varint(&in) != NUMBERED) return GW_OK;
    int64_t *numbers =
        (int64_t *)gw_buffer_reserve(memory, (count + GW_NUMBER_SLACK) * sizeof *numbers);
    if (!numbers) return gw_fail_memory(err);
    ids->prefix = gw_bytes_text(gw_take_bytes(&in, gw_take_varint(&in)));
    ids->least_digits = gw_take_varint(&in);
    ids->numbers = numbers;
    gw_bits_take(&in, numbers, count);
    return in.failed || in.at != in.end || ids->least_digits > GW_MOST_ID_DIGITS ||
                   ids->prefix.size > GW_MAX_ID_SIZE
               ? fail_garbled(err)
               : GW_OK;
}

gw_status gw_ids_read(gw_column *column, gw_bytes stored, gw_column_context *context, gw_error *err)
{
    if (!gw_column_reserve(column, context->runs.count, 0)) return gw_fail_memory(err);
    gw_buffer_clear(&column->texts);
    gw_numbered_ids numbered;
    gw_status status =
        gw_ids_read_numbered(&context->work[0], stored, column->item_count, &numbered, err);
    if (status == GW_OK && numbered.numbers) {
        status = spell(column, &numbered, err);
    } else if (status == GW_OK) {
        gw_unread in = gw_unread_of(stored);
        gw_take_varint(&in);
        status = gw_column_read_items(column, &in, context, err);
        if (status == GW_OK && in.at != in.end) return fail_garbled(err);
    }
    for (size_t i = 0; status == GW_OK && i < column->item_count; i++)
        if (column->items[i].size > GW_MAX_ID_SIZE) return fail_garbled(err);
    return status;
}
