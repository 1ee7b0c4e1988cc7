#include "segments/blob.h"

#include <zstd.h>

/* zstd cannot pack more than this into a byte; a damaged header may claim anything. */
enum { MAX_RATIO = 1 << 15 };

void gw_blob_pack(gw_blob_codec *codec, gw_bytes plain, gw_blob_effort effort, gw_buffer *blob)
{
    if (!codec->compressor) codec->compressor = ZSTD_createCCtx();
    const size_t bound = ZSTD_compressBound(plain.size);
    uint8_t *room = gw_buffer_reserve(blob, bound);
    if (!room || !codec->compressor) {
        blob->failed = true;
        return;
    }
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, effort);
    const size_t size = ZSTD_compress2(codec->compressor, room, bound, plain.data, plain.size);
    if (ZSTD_isError(size))
        blob->failed = true;
    else
        blob->size += size;
}

gw_status gw_blob_unpack(gw_blob_codec *codec, gw_bytes blob, gw_buffer *plain, gw_error *err)
{
    gw_buffer_clear(plain);
    const unsigned long long size = ZSTD_getFrameContentSize(blob.data, blob.size);
    if (size / MAX_RATIO > blob.size) return gw_fail(err, GW_ERR_CORRUPT, "its header is wrong");
    if (!codec->decompressor) codec->decompressor = ZSTD_createDCtx();
    uint8_t *room = gw_buffer_reserve(plain, size);
    if (!room || !codec->decompressor) return gw_fail_memory(err);
    if (ZSTD_decompressDCtx(codec->decompressor, room, size, blob.data, blob.size) != size)
        return gw_fail(err, GW_ERR_CORRUPT, "it fails its checksum");
    plain->size = size;
    return GW_OK;
}

void gw_blob_codec_free(gw_blob_codec *codec)
{
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    *codec = (gw_blob_codec){0};
}
