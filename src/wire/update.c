#include "wire/update.h"

#include "feature/msgpack.h"
#include "wire/branch.h"

#include <inttypes.h>

enum {
    FORMAT_VERSION = 1,
    LABELS_VERSION = 2, /* Only for what format 1 cannot say, so that its readers show no secret. */
};

gw_status gw_id_check(gw_text id, gw_error *err)
{
    if (id.size == 0) return gw_fail(err, GW_ERR_INVALID, "the feature id is empty");
    if (id.size > GW_MAX_ID_SIZE)
        return gw_fail(err, GW_ERR_INVALID, "the feature id has %zu bytes; the limit is %d",
                       id.size, GW_MAX_ID_SIZE);
    bool plain = true;
    for (size_t i = 0; i < id.size; i++)
        plain &= (uint8_t)(id.data[i] - 1) < 0x7f;
    if (plain || (gw_utf8_valid(id) && !memchr(id.data, 0, id.size))) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "the feature id is not UTF-8 text");
}

/* MurmurHash2 with Kafka's seed. */
int gw_partition_of(gw_bytes key, int partitions)
{
    if (partitions == 1) return 0;
    const uint32_t multiplier = 0x5bd1e995;
    uint32_t hash = 0x9747b28c ^ (uint32_t)key.size;
    size_t done = 0;
    for (; key.size - done >= 4; done += 4) {
        uint32_t word;
        memcpy(&word, key.data + done, sizeof word);
        word = le32toh(word) * multiplier;
        hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
    }
    for (size_t i = done; i < key.size; i++)
        hash ^= (uint32_t)key.data[i] << 8 * (i - done);
    if (done < key.size) hash *= multiplier;
    hash = (hash ^ hash >> 13) * multiplier;
    return (int)(((hash ^ hash >> 15) & 0x7fffffff) % (uint32_t)partitions);
}

static void encode_head(uint64_t second, gw_buffer *out)
{
    msgpack_packer packer = gw_msgpack_packer(out);
    msgpack_pack_array(&packer, 3);
    msgpack_pack_int(&packer, FORMAT_VERSION);
    msgpack_pack_uint64(&packer, second);
}

static gw_status encode_attributes(const gw_schema *schema, const gw_value *values, size_t count,
                                   size_t start, gw_buffer *out, gw_error *err)
{
    const gw_status status = gw_attributes_pack(schema, values, count, out, err);
    if (status != GW_OK || out->size - start <= GW_MAX_FEATURE_SIZE) return status;
    return gw_fail(err, GW_ERR_INVALID, "the feature takes %zu bytes; the limit is %d",
                   out->size - start, GW_MAX_FEATURE_SIZE);
}

__attribute__((flatten)) gw_status gw_encode_change(const gw_schema *schema, const gw_value *values,
                                                    size_t count, gw_buffer *out, gw_error *err)
{
    const size_t start = out->size;
    encode_head(schema->revision, out);
    return encode_attributes(schema, values, count, start, out, err);
}

static void encode_bytes(gw_bytes bytes, int (*pack_size)(msgpack_packer *, size_t), gw_buffer *out)
{
    msgpack_packer packer = gw_msgpack_packer(out);
    if (bytes.data)
        pack_size(&packer, bytes.size);
    else
        msgpack_pack_nil(&packer);
    gw_buffer_add(out, bytes.data, bytes.size);
}

static void encode_format_2_head(gw_buffer *out)
{
    msgpack_packer packer = gw_msgpack_packer(out);
    msgpack_pack_array(&packer, 4);
    msgpack_pack_int(&packer, LABELS_VERSION);
}

gw_status gw_encode_labelled(const gw_schema *schema, const gw_value *values, size_t count,
                             gw_text label, gw_buffer *out, gw_error *err)
{
    if (label.size == 0) return gw_encode_change(schema, values, count, out, err);
    const size_t start = out->size;
    msgpack_packer packer = gw_msgpack_packer(out);
    encode_format_2_head(out);
    msgpack_pack_uint32(&packer, schema->revision);
    encode_bytes(gw_text_bytes(label), msgpack_pack_str, out);
    return encode_attributes(schema, values, count, start, out, err);
}

void gw_encode_unread(const gw_record *record, const char *reason, gw_buffer *out)
{
    encode_format_2_head(out);
    encode_bytes(gw_text_bytes(gw_text_of(reason)), msgpack_pack_str, out);
    encode_bytes(record->key, msgpack_pack_bin, out);
    encode_bytes(record->value, msgpack_pack_bin, out);
}

static const uint8_t *decode_bytes(const uint8_t *at, const uint8_t *end, gw_bytes *bytes)
{
    gw_msgpack_item item = {0};
    if (at) at = gw_msgpack_next(at, end, &item);
    *bytes = item.kind == GW_MSGPACK_BINARY ? (gw_bytes){item.data, item.size} : (gw_bytes){0};
    return at;
}

bool gw_decode_unread(gw_bytes value, gw_record *record, gw_text *reason)
{
    if (value.size == 0) return false;
    const uint8_t *end = value.data + value.size;
    gw_msgpack_item item;
    const uint8_t *at = gw_msgpack_expect(value.data, end, GW_MSGPACK_ARRAY, &item);
    at = gw_msgpack_expect(at, end, GW_MSGPACK_INTEGER, &item);
    at = gw_msgpack_expect(at, end, GW_MSGPACK_STRING, &item);
    *reason = (gw_text){(const char *)item.data, item.size};
    return decode_bytes(decode_bytes(at, end, &record->key), end, &record->value) == end;
}

static void encode_bound(int64_t time_ms, int64_t open_ms, gw_buffer *out)
{
    msgpack_packer packer = gw_msgpack_packer(out);
    if (time_ms == open_ms)
        msgpack_pack_nil(&packer);
    else
        msgpack_pack_int64(&packer, time_ms);
}

void gw_encode_erasure(const gw_erasure *erasure, uint8_t key[GW_ERASURE_KEY_SIZE],
                       gw_buffer *value)
{
    memcpy(mempcpy(key, GW_ERASURE_KEY_START, sizeof GW_ERASURE_KEY_START - 1),
           &(uint64_t){gw_random()}, sizeof(uint64_t));
    encode_format_2_head(value);
    encode_bytes(gw_text_bytes(erasure->id), msgpack_pack_str, value);
    encode_bound(erasure->from_ms, INT64_MIN, value);
    encode_bound(erasure->to_ms, INT64_MAX, value);
}

static const uint8_t *decode_bound(const uint8_t *at, const uint8_t *end, int64_t open_ms,
                                   int64_t *time_ms)
{
    gw_msgpack_item item = {0};
    if (at) at = gw_msgpack_next(at, end, &item);
    *time_ms = item.kind == GW_MSGPACK_INTEGER ? item.integer : open_ms;
    return item.kind == GW_MSGPACK_INTEGER || item.kind == GW_MSGPACK_NIL ? at : NULL;
}

gw_status gw_decode_erasure(gw_bytes value, gw_erasure *erasure, gw_error *err)
{
    if (value.size == 0) return gw_fail(err, GW_ERR_INVALID, "the erasure has no value");
    const uint8_t *end = value.data + value.size;
    gw_msgpack_item array, version, id;
    const uint8_t *at = gw_msgpack_expect(value.data, end, GW_MSGPACK_ARRAY, &array);
    at = gw_msgpack_expect(at, end, GW_MSGPACK_INTEGER, &version);
    at = gw_msgpack_expect(at, end, GW_MSGPACK_STRING, &id);
    at = decode_bound(at, end, INT64_MIN, &erasure->from_ms);
    at = decode_bound(at, end, INT64_MAX, &erasure->to_ms);
    if (at != end || array.size != 4 || version.integer != LABELS_VERSION)
        return gw_fail(err, GW_ERR_INVALID, "the erasure does not give an id and a span of time");
    erasure->id = (gw_text){(const char *)id.data, id.size};
    return gw_id_check(erasure->id, err);
}

void gw_encode_clear(uint64_t clear_id, int copies, gw_buffer *out)
{
    encode_head(clear_id & INT64_MAX, out);
    msgpack_packer packer = gw_msgpack_packer(out);
    msgpack_pack_int(&packer, copies);
}

void gw_encode_hole(int64_t start_ms, uint8_t out[GW_HOLE_VALUE_SIZE])
{
    out[0] = 0xd3; /* A msgpack int64. */
    memcpy(out + 1, &(uint64_t){htobe64((uint64_t)start_ms)}, sizeof(uint64_t));
}

/* Reads `[1, second, ` or `[2, second, label, `, and leaves the last item in `rest`. */
static gw_status decode_head(gw_bytes value, int64_t *second, gw_text *label, gw_bytes *rest,
                             gw_error *err)
{
    if (value.size == 0) return gw_fail(err, GW_ERR_INVALID, "the value is empty");
    const uint8_t *end = value.data + value.size;
    gw_msgpack_item array, version, item;
    const uint8_t *at = gw_msgpack_expect(value.data, end, GW_MSGPACK_ARRAY, &array);
    at = gw_msgpack_expect(at, end, GW_MSGPACK_INTEGER, &version);
    const bool is_labelled = label && version.integer == LABELS_VERSION;
    if (at && version.integer != FORMAT_VERSION && !is_labelled)
        return gw_fail(err, GW_ERR_INVALID, "format version %" PRId64 " is unknown to this release",
                       version.integer);
    at = gw_msgpack_expect(at, end, GW_MSGPACK_INTEGER, &item);
    *second = item.integer;
    if (is_labelled) {
        at = gw_msgpack_expect(at, end, GW_MSGPACK_STRING, &item);
        *label = (gw_text){(const char *)item.data, item.size};
    }
    if (!at || array.size != 3U + is_labelled)
        return gw_fail(err, GW_ERR_INVALID, "the value is not a Geowake record");
    *rest = (gw_bytes){at, (size_t)(end - at)};
    return GW_OK;
}

gw_status gw_decode_label(gw_bytes head, gw_text *label, gw_error *err)
{
    *label = (gw_text){0};
    return decode_head(head, &(int64_t){0}, label, &(gw_bytes){0}, err);
}

static bool decode_integer(gw_bytes bytes, int64_t *integer)
{
    if (bytes.size == 0) return false;
    gw_msgpack_item item;
    const uint8_t *end = bytes.data + bytes.size;
    const bool whole = gw_msgpack_expect(bytes.data, end, GW_MSGPACK_INTEGER, &item) == end;
    *integer = item.integer;
    return whole;
}

static gw_status decode_clear(const gw_decoder *decoder, gw_update *update, gw_error *err)
{
    int64_t id, copies;
    gw_bytes rest;
    const gw_status status = decode_head(update->value, &id, NULL, &rest, err);
    if (status != GW_OK) return status;
    if (!decode_integer(rest, &copies) || copies < 1 || copies > GW_MAX_PARTITIONS)
        return gw_fail(err, GW_ERR_INVALID, "the clear does not say how many copies it has");
    update->kind = GW_UPDATE_CLEAR;
    update->clear_id = (uint64_t)id;
    update->copies = decoder->subset ? gw_subset_count(decoder->subset, (int)copies) : (int)copies;
    update->is_sweep = false;
    return GW_OK;
}

gw_status gw_decoder_reach(gw_decoder *decoder, int64_t revision, gw_error *err)
{
    gw_status status = GW_OK;
    /* The first answer may be only the newest that the store had seen. */
    for (const gw_schema *before = NULL; status == GW_OK && revision > decoder->schema->revision &&
                                         decoder->refresh && decoder->schema != before;) {
        before = decoder->schema;
        status = decoder->refresh(decoder->ctx, &decoder->schema, err);
    }
    return status;
}

static gw_status decode_change(gw_decoder *decoder, gw_update *update, gw_error *err)
{
    int64_t revision;
    update->label.size = 0;
    gw_status status = decode_head(update->value, &revision, &update->label, &update->packed, err);
    if (status == GW_OK && revision > decoder->schema->revision)
        status = gw_decoder_reach(decoder, revision, err);
    if (status != GW_OK) return status;
    if (revision < 1 || revision > decoder->schema->revision)
        return gw_fail(err, GW_ERR_INVALID, "the type has no revision %" PRId64, revision);
    status = gw_attributes_check(decoder->schema, update->packed, &update->summary, err);
    if (status != GW_OK) return status;

    update->kind = GW_UPDATE_CHANGE;
    if (update->summary.has_event_time) {
        const int64_t event_ms = update->summary.event_time_ms;
        update->future_dated = event_ms - GW_CLOCK_SKEW_MS > update->time_ms;
        if (event_ms < update->time_ms) update->time_ms = event_ms;
    }
    return GW_OK;
}

/* For a key that starts with a byte which no id has. */
static gw_status decode_reserved(const gw_decoder *decoder, gw_update *update, gw_error *err)
{
    gw_text reason;
    if (gw_bytes_equal(update->key, GW_CLEAR_KEY)) return decode_clear(decoder, update, err);
    if (gw_is_erasure_key(update->key)) {
        update->kind = GW_UPDATE_ERASURE;
        return gw_decode_erasure(update->value, &update->erasure, err);
    }
    if (gw_bytes_equal(update->key, GW_UNREAD_KEY) &&
        gw_decode_unread(update->value, &(gw_record){0}, &reason))
        return gw_fail(err, GW_ERR_INVALID, "%.*s", (int)reason.size, reason.data);
    if (!gw_bytes_equal(update->key, GW_SWEEP_KEY) ||
        !gw_bytes_equal(update->value, GW_SWEEP_VALUE))
        return gw_id_check(gw_bytes_text(update->key), err);
    update->kind = GW_UPDATE_CLEAR;
    update->clear_id = UINT64_MAX;
    update->copies = 1;
    update->is_sweep = true;
    return GW_OK;
}

static gw_status decode_data(gw_decoder *decoder, gw_update *update, gw_error *err)
{
    if (update->key.size > 0 && update->key.data[0] == 0xff)
        return decode_reserved(decoder, update, err);
    const gw_status status = gw_id_check(gw_bytes_text(update->key), err);
    if (status != GW_OK) return status;
    if (update->value.data) return decode_change(decoder, update, err);
    update->kind = GW_UPDATE_DELETE;
    return GW_OK;
}

static void report(gw_decoder *decoder, const gw_place *place, const char *reason)
{
    if (decoder->reported == GW_REJECTIONS_REPORTED) return;
    const bool is_last = ++decoder->reported == GW_REJECTIONS_REPORTED;
    gw_notify(decoder->notifier, "%s: skipped the record at partition %d, offset %" PRId64 ": %s%s",
              decoder->schema->name, place->partition, gw_kafka_offset(place->offset), reason,
              is_last ? " (any more are only counted)" : "");
}

gw_status gw_decode(gw_decoder *decoder, const gw_record *record, gw_update *update, gw_error *err)
{
    update->kind = GW_UPDATE_NOTHING;
    update->future_dated = false;
    update->place = record->place;
    update->time_ms = record->place.log_time_ms;
    update->key = record->key;
    update->value = record->value;
    if (record->kind == GW_RECORD_DATA) {
        gw_error reason;
        const gw_status status = decode_data(decoder, update, &reason);
        if (status == GW_OK) return GW_OK;
        if (status != GW_ERR_INVALID) return gw_error_copy(err, &reason);
        update->kind = GW_UPDATE_REJECTED;
        report(decoder, &record->place, reason.message);
    } else if (record->kind != GW_RECORD_SKIP) {
        update->kind = record->kind == GW_RECORD_LOST ? GW_UPDATE_LOST : GW_UPDATE_COMPACTED;
        if (!decode_integer(record->value, &update->hole_start_ms))
            update->hole_start_ms = INT64_MIN;
    }
    return GW_OK;
}

gw_status gw_decode_all(gw_decoder *decoder, const gw_record *records, size_t count,
                        gw_update_sink sink, gw_error *err)
{
    gw_batch batch;
    batch.sink = sink;
    batch.count = 0;
    for (size_t i = 0; i < count; i++) {
        gw_status status = gw_decode(decoder, &records[i], gw_batch_next(&batch), err);
        if (status == GW_OK) status = gw_batch_keep(&batch, err);
        if (status != GW_OK) return status;
    }
    return gw_batch_flush(&batch, err);
}
