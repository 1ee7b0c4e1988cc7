/* The adapter to GeoMesa's records. It turns them into Geowake's, so that views and the history
 * know only one kind, and makes either kind for a writer. */
#ifndef GW_WIRE_TRANSCODER_H
#define GW_WIRE_TRANSCODER_H

#include "geomesa/codec.h"
#include "wire/update.h"

/* A codec that follows its type's revisions. Zero is ready. */
typedef struct {
    const gw_schema *schema;
    gw_geomesa_codec *codec;
} gw_current_codec;

/* Zero is ready. For one thread at a time. */
typedef struct {
    gw_current_codec current;
    gw_buffer bytes;
    gw_record *records;
    size_t capacity;
} gw_transcoder;

/* Unless they are Geowake's own, replaces `*records` with ones that last until the next call. One
 * that cannot be read, even after the decoder has looked for a newer schema, is wrapped whole under
 * GW_UNREAD_KEY. */
gw_status gw_transcode(gw_transcoder *transcoder, gw_decoder *decoder, const gw_record **records,
                       size_t count, gw_error *err);

void gw_transcoder_free(gw_transcoder *transcoder);

/* Zero makes Geowake's own records. For one thread at a time. */
typedef struct {
    uint8_t header; /* For gw_record. The rest is used only if this is not 0. */
    bool uses_murmur3;
    gw_geomesa_form form;
    gw_current_codec current;
} gw_record_maker;

/* For a foreign topic, which has so many partitions now. */
gw_status gw_record_maker_adapt(gw_record_maker *maker, const gw_schema *schema, int partitions,
                                gw_error *err);

/* A record with that key, in its partition. */
gw_record gw_record_maker_address(const gw_record_maker *maker, gw_bytes key, int partitions);

/* Appends a change's value. */
gw_status gw_record_maker_encode(gw_record_maker *maker, const gw_schema *schema,
                                 const gw_value *values, size_t count, gw_text label,
                                 gw_buffer *out, gw_error *err);

void gw_record_maker_free(gw_record_maker *maker);

#endif
