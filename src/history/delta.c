#include "history/delta.h"

#include "base/arena.h"
#include "feature/msgpack.h"

#include <math.h>

/* These numbers are stored. DECIMAL + n is a double that is a whole number over 10^n. */
enum { BYTES, TAG, INTEGER, TIME, FLOAT, DOUBLE, DECIMAL, MOST_PLACES = 9, KINDS = 16 };

enum { LONGEST_NUMBER = 9, FLOAT_TAG = 0xca, DOUBLE_TAG = 0xcb };

static const int64_t POWERS[MOST_PLACES + 1] = {1,      10,      100,      1000,      10000,
                                                100000, 1000000, 10000000, 100000000, 1000000000};

void gw_fields_copy(gw_fields *to, const gw_fields *from)
{
    memcpy(to, from, offsetof(gw_fields, of) + from->count * sizeof(gw_field));
}

static int write_at(void *cursor, const char *data, size_t size)
{
    uint8_t **at = cursor;
    *at = mempcpy(*at, data, size);
    return 0;
}

static uint8_t *put_integer(uint8_t *at, int64_t integer)
{
    msgpack_pack_int64(&(msgpack_packer){(void *)&at, write_at}, integer);
    return at;
}

static int64_t bits_of(double real)
{
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static int64_t decimal_bits(int64_t digits, int places)
{
    return bits_of((double)digits / (double)POWERS[places]);
}

/* Most measurements were once text with a few decimals, and as such take far fewer bits. */
static gw_field double_field(double real, int kind_before)
{
    const double scaled = real * (double)POWERS[MOST_PLACES];
    const int64_t digits = fabs(scaled) < 0x1p53 ? (int64_t)(scaled + copysign(0.5, scaled)) : 0;
    if (decimal_bits(digits, MOST_PLACES) != bits_of(real))
        return (gw_field){DOUBLE, bits_of(real), NULL};
    int places = kind_before > DECIMAL ? kind_before - DECIMAL : 0;
    while (digits % POWERS[MOST_PLACES - places])
        places++;
    return (gw_field){DECIMAL + places, digits / POWERS[MOST_PLACES - places], NULL};
}

static bool is_shortest_form(const uint8_t *at, int64_t integer)
{
    uint8_t shortest[LONGEST_NUMBER];
    put_integer(shortest, integer);
    return *shortest == *at;
}

static gw_field take_field(gw_unread *value, bool is_last, int kind_before, int64_t time_ms)
{
    gw_msgpack_item item;
    const uint8_t *at = value->at, *next = is_last ? NULL : gw_msgpack_next(at, value->end, &item);
    value->at = next ? next : value->end;
    if (next && item.kind == GW_MSGPACK_INTEGER && is_shortest_form(at, item.integer))
        return item.integer == time_ms ? (gw_field){TIME, 0, NULL}
                                       : (gw_field){INTEGER, item.integer, NULL};
    if (next && *at == DOUBLE_TAG) return double_field(item.real, kind_before);
    if (next && *at == FLOAT_TAG)
        return (gw_field){FLOAT, (int64_t)gw_msgpack_load(at + 1, sizeof(float)), NULL};
    return value->at == at + 1 ? (gw_field){TAG, *at, NULL} : (gw_field){BYTES, value->at - at, at};
}

static bool is_same(const gw_field *a, const gw_field *b)
{
    return a->kind == b->kind && a->number == b->number &&
           (a->kind != BYTES || memcmp(a->data, b->data, (size_t)a->number) == 0);
}

/* A step is never 0, so that stands for a field that starts afresh. */
static uint8_t *put_change(uint8_t *at, const gw_field *before, const gw_field *after)
{
    if (after->kind == BYTES && before->kind == BYTES)
        at = gw_varint_put(at, (uint64_t)after->number);
    else if (after->kind == before->kind)
        at = gw_varint_put(at, gw_step_between(before->number, after->number));
    else {
        *at++ = 0;
        *at++ = (uint8_t)after->kind;
        at = gw_varint_put(at, after->kind == BYTES ? (uint64_t)after->number
                                                    : gw_step_between(0, after->number));
    }
    return after->kind == BYTES ? mempcpy(at, after->data, (size_t)after->number) : at;
}

__attribute__((flatten)) void gw_delta_add(gw_buffer *deltas, gw_fields *fields, gw_bytes value,
                                           int64_t time_ms)
{
    gw_field next[GW_MOST_FIELDS];
    size_t count = 0;
    uint64_t changed = 0;
    for (gw_unread unread = gw_unread_of(value); unread.end && unread.at != unread.end; count++) {
        gw_field *before = &fields->of[count];
        if (count >= fields->count) *before = (gw_field){TAG, 0, NULL};
        next[count] = take_field(&unread, count + 1 == GW_MOST_FIELDS, before->kind, time_ms);
        changed |= (uint64_t)!is_same(before, &next[count]) << count;
    }
    uint8_t *at = gw_buffer_reserve(deltas, (count + 2) * (2 + GW_VARINT_MAX_SIZE) + value.size);
    if (!at) return;
    /* Mostly the same fields change each time. */
    at = gw_varint_put(at, (changed ^ fields->changed) << 1 | (count != fields->count));
    if (count != fields->count) *at++ = (uint8_t)count;
    fields->count = count;
    fields->changed = changed;
    for (; changed; changed &= changed - 1) {
        const int i = __builtin_ctzll(changed);
        at = put_change(at, &fields->of[i], &next[i]);
        fields->of[i] = next[i];
    }
    deltas->size = (size_t)(at - deltas->data);
}

static void take_change(gw_unread *deltas, gw_field *field)
{
    uint64_t step = gw_take_varint(deltas);
    if (step == 0) {
        *field = (gw_field){(int)(gw_take_varint(deltas) % KINDS), 0, NULL};
        step = gw_take_varint(deltas);
    }
    if (field->kind == BYTES) {
        const gw_bytes bytes = gw_take_bytes(deltas, step);
        *field = (gw_field){BYTES, (int64_t)bytes.size, bytes.data};
    } else {
        field->number = gw_step_from(field->number, step);
    }
}

__attribute__((flatten)) void gw_delta_take(gw_unread *deltas, gw_fields *fields)
{
    gw_unread unread = *deltas;
    const uint64_t head = gw_take_varint(&unread);
    const uint64_t count = head & 1 ? gw_take_varint(&unread) : fields->count;
    fields->changed ^= head >> 1;
    if (count > GW_MOST_FIELDS || fields->changed >> count) {
        deltas->failed = true;
        return;
    }
    for (size_t i = fields->count; i < count; i++)
        fields->of[i] = (gw_field){TAG, 0, NULL};
    fields->count = count;
    for (uint64_t changed = fields->changed; changed; changed &= changed - 1)
        take_change(&unread, &fields->of[__builtin_ctzll(changed)]);
    *deltas = unread;
}

static uint8_t *put_bits(uint8_t *at, uint8_t tag, int64_t bits, size_t width)
{
    *at++ = tag;
    return mempcpy(at, &(uint64_t){htobe64((uint64_t)bits << (64 - 8 * width))}, width);
}

static uint8_t *put_field(uint8_t *at, const gw_field *field, int64_t time_ms)
{
    switch (field->kind) {
    case BYTES: return mempcpy(at, field->data, (size_t)field->number);
    case TAG: *at = (uint8_t)field->number; return at + 1;
    case INTEGER: return put_integer(at, field->number);
    case TIME: return put_integer(at, time_ms);
    case FLOAT: return put_bits(at, FLOAT_TAG, field->number, sizeof(float));
    case DOUBLE: return put_bits(at, DOUBLE_TAG, field->number, sizeof(double));
    default:
        return put_bits(at, DOUBLE_TAG, decimal_bits(field->number, field->kind - DECIMAL),
                        sizeof(double));
    }
}

__attribute__((flatten)) gw_bytes gw_fields_value(const gw_fields *fields, int64_t time_ms,
                                                  gw_arena *arena)
{
    const gw_field *const end = fields->of + fields->count;
    size_t room = 0;
    for (const gw_field *field = fields->of; field < end; field++)
        room += field->kind == BYTES ? (size_t)field->number : LONGEST_NUMBER;
    uint8_t *const start = gw_arena_alloc(arena, room), *at = start;
    if (!start) return (gw_bytes){0};
    for (const gw_field *field = fields->of; field < end; field++)
        at = put_field(at, field, time_ms);
    return (gw_bytes){start, (size_t)(at - start)};
}
