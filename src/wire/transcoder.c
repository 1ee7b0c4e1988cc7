#include "wire/transcoder.h"

#include "geomesa/catalog.h"

#include <stdlib.h>

static gw_status use_codec(gw_current_codec *current, const gw_schema *schema, gw_error *err)
{
    if (current->schema == schema) return GW_OK;
    gw_geomesa_codec *codec = NULL;
    const gw_status status = gw_geomesa_codec_new(schema, &codec, err);
    if (status != GW_OK) return status;
    gw_geomesa_codec_free(current->codec);
    *current = (gw_current_codec){schema, codec};
    return GW_OK;
}

void gw_transcoder_free(gw_transcoder *transcoder)
{
    gw_geomesa_codec_free(transcoder->current.codec);
    gw_buffer_free(&transcoder->bytes);
    free(transcoder->records);
    *transcoder = (gw_transcoder){0};
}

static void add_key(gw_transcoder *self, gw_bytes key, gw_record *made)
{
    gw_buffer_add(&self->bytes, key.data, key.size);
    made->key.size = key.size;
}

/* Appends the new key, and the value if there is one. */
static gw_status convert(gw_transcoder *self, const gw_schema *schema, const gw_record *record,
                         gw_record *made, gw_error *err)
{
    gw_geomesa_message message;
    gw_status status = use_codec(&self->current, schema, err);
    if (status == GW_OK)
        status = gw_geomesa_decode(self->current.codec, record->key, record->value, (gw_bytes){0},
                                   &message, err);
    if (status != GW_OK) return status;
    if (message.action == GW_GEOMESA_CLEAR) {
        add_key(self, GW_SWEEP_KEY, made);
        gw_buffer_add(&self->bytes, GW_SWEEP_VALUE.data, GW_SWEEP_VALUE.size);
        return GW_OK;
    }
    status = gw_id_check(message.id, err);
    add_key(self, gw_text_bytes(message.id), made);
    if (status != GW_OK || message.action == GW_GEOMESA_DELETE) return status;
    /* Showing the others now would leave the history without the new ones for good. */
    if (message.written > schema->attribute_count)
        return gw_fail(
            err, GW_ERR_INVALID,
            "it has %zu attributes, but the type has %zu: it will be read once the rest are added",
            message.written, schema->attribute_count);
    return gw_encode_labelled(schema, message.values, schema->attribute_count, message.label,
                              &self->bytes, err);
}

/* One look at the catalog does for a whole batch, as its records were all written before. */
static gw_status transcode_one(gw_transcoder *self, gw_decoder *decoder, const gw_record *record,
                               gw_record *made, bool *has_looked, gw_error *err)
{
    const size_t start = self->bytes.size;
    gw_error reason;
    gw_status status = convert(self, decoder->schema, record, made, &reason);
    if (status == GW_ERR_INVALID && !*has_looked) {
        *has_looked = true;
        self->bytes.size = start;
        status = gw_decoder_reach(decoder, INT64_MAX, err);
        if (status != GW_OK) return status;
        status = convert(self, decoder->schema, record, made, &reason);
    }
    if (status == GW_ERR_INVALID) {
        self->bytes.size = start;
        add_key(self, GW_UNREAD_KEY, made);
        gw_encode_unread(record, reason.message, &self->bytes);
    } else if (status != GW_OK) {
        return gw_error_copy(err, &reason);
    }
    made->value.size = self->bytes.size - start - made->key.size;
    return gw_buffer_status(&self->bytes, err);
}

gw_status gw_transcode(gw_transcoder *transcoder, gw_decoder *decoder, const gw_record **records,
                       size_t count, gw_error *err)
{
    if (!gw_dialect_of(decoder->schema).is_transcoded) return GW_OK;
    if (!GW_RESERVE(transcoder->records, transcoder->capacity, count)) return gw_fail_memory(err);
    gw_record *made = transcoder->records;
    gw_buffer_clear(&transcoder->bytes);
    bool has_looked = false;
    for (size_t i = 0; i < count; i++) {
        made[i] = (*records)[i];
        if (made[i].kind != GW_RECORD_DATA) continue;
        const gw_status status =
            transcode_one(transcoder, decoder, &(*records)[i], &made[i], &has_looked, err);
        if (status != GW_OK) return status;
    }
    /* Only now has the buffer stopped moving. */
    const uint8_t *at = transcoder->bytes.data;
    for (size_t i = 0; i < count; i++) {
        if (made[i].kind != GW_RECORD_DATA) continue;
        made[i].key.data = at;
        made[i].value.data = made[i].value.size ? at + made[i].key.size : NULL;
        at += made[i].key.size + made[i].value.size;
    }
    *records = made;
    return GW_OK;
}

gw_status gw_record_maker_adapt(gw_record_maker *maker, const gw_schema *schema, int partitions,
                                gw_error *err)
{
    gw_status status = gw_geomesa_form_of(schema->spec, &maker->form, err);
    maker->header = gw_geomesa_header_of(maker->form);
    if (status == GW_OK) status = gw_geomesa_uses_murmur3(schema->spec, &maker->uses_murmur3, err);
    /* A spec that was typed by hand says nothing by leaving it out. */
    if (status != GW_OK || partitions == 1 ||
        gw_geomesa_has_user_data(schema->spec, GW_GEOMESA_TOPIC_KEY) ||
        gw_geomesa_has_user_data(schema->spec, GW_PARTITIONING_KEY))
        return status;
    return gw_fail(
        err, GW_ERR_INVALID,
        "%s cannot be written, as its spec names no partitioner: attach it with "
        ";" GW_PARTITIONING_KEY
        "='default' after the attributes, or 'legacy' for a type from before GeoMesa 3.5",
        schema->name);
}

gw_record gw_record_maker_address(const gw_record_maker *maker, gw_bytes key, int partitions)
{
    const int partition = maker->uses_murmur3 ? gw_geomesa_murmur3_partition(key, partitions)
                                              : gw_partition_of(key, partitions);
    return (gw_record){.geomesa_header = maker->header, .place.partition = partition, .key = key};
}

gw_status gw_record_maker_encode(gw_record_maker *maker, const gw_schema *schema,
                                 const gw_value *values, size_t count, gw_text label,
                                 gw_buffer *out, gw_error *err)
{
    if (!maker->header) return gw_encode_labelled(schema, values, count, label, out, err);
    const gw_status status = use_codec(&maker->current, schema, err);
    if (status != GW_OK) return status;
    return gw_geomesa_encode(maker->current.codec, maker->form, values, count, label, out, err);
}

void gw_record_maker_free(gw_record_maker *maker)
{
    gw_geomesa_codec_free(maker->current.codec);
}
