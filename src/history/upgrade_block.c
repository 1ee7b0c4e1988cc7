#include "history/upgrade_block.h"

#include "base/digits.h"
#include "base/varint.h"
#include "feature/msgpack.h"

#include <stdlib.h>

/* These numbers are stored. DECIMAL + n is a double that is a whole number over 10^n. */
enum { BYTES, TAG, INTEGER, TIME, FLOAT, DOUBLE, DECIMAL, KINDS = 16 };
enum { NEW_PARTITION = 1, CARRIED = 2, FLAG_BITS = 2, MOST_FIELDS = 55 };

enum { FLOAT_TAG = 0xca, DOUBLE_TAG = 0xcb };

typedef struct {
    int kind;
    int64_t number; /* Or the size of `data`. */
    const uint8_t *data;
} field;

typedef struct {
    size_t count;
    uint64_t changed; /* A bit for each field that the last delta changed. */
    field of[MOST_FIELDS];
} fields;

static void take_change(gw_unread *deltas, field *changing)
{
    uint64_t step = gw_take_varint(deltas);
    if (step == 0) {
        *changing = (field){(int)(gw_take_varint(deltas) % KINDS), 0, NULL};
        step = gw_take_varint(deltas);
    }
    if (changing->kind == BYTES) {
        const gw_bytes bytes = gw_take_bytes(deltas, step);
        *changing = (field){BYTES, (int64_t)bytes.size, bytes.data};
    } else {
        changing->number = gw_step_from(changing->number, step);
    }
}

static void take_delta(gw_unread *deltas, fields *value)
{
    const uint64_t head = gw_take_varint(deltas);
    const uint64_t count = head & 1 ? gw_take_varint(deltas) : value->count;
    value->changed ^= head >> 1;
    if (count > MOST_FIELDS || value->changed >> count) {
        deltas->failed = true;
        return;
    }
    for (size_t i = value->count; i < count; i++)
        value->of[i] = (field){TAG, 0, NULL};
    value->count = count;
    for (uint64_t changed = value->changed; changed; changed &= changed - 1)
        take_change(deltas, &value->of[__builtin_ctzll(changed)]);
}

static void add_bits(gw_buffer *out, uint8_t tag, int64_t bits, size_t width)
{
    gw_buffer_add(out, &tag, 1);
    gw_buffer_add(out, &(uint64_t){htobe64((uint64_t)bits << (64 - 8 * width))}, width);
}

static void add_field(gw_buffer *out, const field *each, int64_t time_ms)
{
    msgpack_packer packer = gw_msgpack_packer(out);
    switch (each->kind) {
    case BYTES: gw_buffer_add(out, each->data, (size_t)each->number); break;
    case TAG: gw_buffer_add(out, &(uint8_t){(uint8_t)each->number}, 1); break;
    case INTEGER: msgpack_pack_int64(&packer, each->number); break;
    case TIME: msgpack_pack_int64(&packer, time_ms); break;
    case FLOAT: add_bits(out, FLOAT_TAG, each->number, sizeof(float)); break;
    case DOUBLE: add_bits(out, DOUBLE_TAG, each->number, sizeof(double)); break;
    default: {
        const double real = (double)each->number / (double)GW_POWERS_OF_TEN[each->kind - DECIMAL];
        int64_t bits;
        memcpy(&bits, &real, sizeof bits);
        add_bits(out, DOUBLE_TAG, bits, sizeof(double));
    }
    }
}

/* Turns `version` from the one before into the next, but for its value. */
static void take_version(gw_unread *unread, gw_old_version *version)
{
    gw_place *place = &version->record.place;
    const uint64_t head = gw_take_varint(unread);
    version->is_carried = head & CARRIED;
    place->offset = gw_step_from(place->offset, head >> FLAG_BITS);
    if (head & NEW_PARTITION)
        place->partition = (int32_t)(gw_take_varint(unread) % GW_MAX_PARTITIONS);
    version->time_ms = gw_step_from(version->time_ms, gw_take_varint(unread));
    const uint64_t log_step = gw_take_varint(unread);
    place->log_time_ms =
        log_step ? gw_step_from(place->log_time_ms, log_step - 1) : version->time_ms;
}

typedef struct {
    gw_unread unread;
    fields model;
    gw_old_version first; /* Of the run before. */
    gw_buffer value;
    gw_old_visitor visit;
    void *ctx;
} block;

/* A run has its versions' places, and then their values. */
static gw_status read_run(block *self, gw_error *err)
{
    gw_unread *unread = &self->unread;
    gw_old_version version = self->first;
    version.record.key = gw_take_bytes(unread, gw_take_varint(unread));
    const uint64_t head = gw_take_varint(unread), count = head >> 1;
    gw_unread places = *unread;
    for (uint64_t i = 0; i < count && !unread->failed; i++)
        take_version(unread, &(gw_old_version){0});
    if (head & 1) gw_take_varint(unread); /* When the feature's next run takes over. */
    gw_unread deltas = gw_unread_of(gw_take_bytes(unread, gw_take_varint(unread)));
    if (unread->failed) return gw_fail(err, GW_ERR_CORRUPT, "a run is cut short");

    fields value = self->model;
    gw_status status = GW_OK;
    for (uint64_t i = 0; status == GW_OK && i < count; i++) {
        take_version(&places, &version);
        if (i == 0) self->first = version;
        take_delta(&deltas, &value);
        if (deltas.failed) return gw_fail(err, GW_ERR_CORRUPT, "a value is cut short");
        gw_buffer_clear(&self->value);
        for (size_t j = 0; j < value.count; j++)
            add_field(&self->value, &value.of[j], version.time_ms);
        version.record.value = gw_buffer_bytes(&self->value);
        status = self->value.failed ? gw_fail_memory(err) : self->visit(&version, self->ctx, err);
    }
    return status;
}

gw_status gw_old_block_read(gw_bytes plain, gw_old_visitor visit, void *ctx, gw_error *err)
{
    block self = {.unread = gw_unread_of(plain), .visit = visit, .ctx = ctx};
    take_delta(&self.unread, &self.model);
    gw_status status = GW_OK;
    while (status == GW_OK && (self.unread.at != self.unread.end || self.unread.failed))
        status = read_run(&self, err);
    gw_buffer_free(&self.value);
    return status;
}
