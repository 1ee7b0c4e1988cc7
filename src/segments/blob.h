/* Compressed, checksummed bytes: every blob in a SQLite file is one. */
#ifndef GW_SEGMENTS_BLOB_H
#define GW_SEGMENTS_BLOB_H

#include "base/buffer.h"

/* Zero is ready for use. For one thread at a time. */
typedef struct {
    struct ZSTD_CCtx_s *compressor;
    struct ZSTD_DCtx_s *decompressor;
} gw_blob_codec;

/* The values are zstd's levels. Below 0 it only finds repeats. */
typedef enum {
    GW_BLOB_QUICK = -5, /* For what is soon read and rewritten. */
    GW_BLOB_SMALL = 1
} gw_blob_effort;

/* Appends to `blob`, whose `failed` tells of a lack of memory. */
void gw_blob_pack(gw_blob_codec *codec, gw_bytes plain, gw_blob_effort effort, gw_buffer *blob);

/* Replaces the contents of `plain`. GW_ERR_CORRUPT if the blob is damaged. */
gw_status gw_blob_unpack(gw_blob_codec *codec, gw_bytes blob, gw_buffer *plain, gw_error *err);

void gw_blob_codec_free(gw_blob_codec *codec);

#endif
