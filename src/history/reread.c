#include "history/reread.h"

#include "history/entries.h"
#include "wire/transcoder.h"

/* Leaves `update` as it is if the tombstone wraps no record. */
static gw_status try_again(gw_transcoder *transcoder, gw_decoder *decoder, gw_rows *tombstone,
                           gw_update *update, gw_error *err)
{
    gw_record wrapped = {
        .place = {gw_rows_number(tombstone, 1), gw_rows_number(tombstone, 2),
                  (int32_t)((uint64_t)gw_rows_number(tombstone, 3) % GW_MAX_PARTITIONS)}};
    if (!gw_decode_unread(gw_rows_bytes(tombstone, 4), &wrapped, &(gw_text){0})) return GW_OK;
    const gw_record *record = &wrapped;
    const gw_status status = gw_transcode(transcoder, decoder, &record, 1, err);
    return status == GW_OK ? gw_decode(decoder, record, update, err) : status;
}

gw_status gw_reread(gw_rereading *rereading, gw_db *db, gw_decoder *decoder,
                    const gw_slab_limits *limits, int64_t *after, gw_update_sink sink,
                    gw_error *err)
{
    gw_transcoder transcoder = {0};
    gw_decoder fixed = {.schema = decoder->schema};
    gw_rows *rows = gw_db_query(db,
                                "SELECT id, offset, time, partition, value FROM marks NOT INDEXED "
                                "WHERE id > ?1 AND kind = 5 ORDER BY id",
                                *after);
    gw_status status = GW_OK;
    for (int64_t size = 0;
         status == GW_OK && (int64_t)rereading->count < limits->changes && size < limits->bytes;) {
        const bool has_more = gw_rows_next(rows);
        *after = has_more ? gw_rows_number(rows, 0) : INT64_MAX;
        if (!has_more) break;
        gw_update update = {.kind = GW_UPDATE_REJECTED};
        status = try_again(&transcoder, &fixed, rows, &update, err);
        if (status != GW_OK || update.kind != GW_UPDATE_CHANGE) continue;
        status = GW_RESERVE(rereading->tombstones, rereading->capacity, rereading->count + 1)
                     ? sink.take(&update, 1, sink.ctx, err)
                     : gw_fail_memory(err);
        if (status == GW_OK) rereading->tombstones[rereading->count++] = *after;
        rereading->fingerprint += gw_fingerprint(gw_bytes_text(GW_UNREAD_KEY), &update.place);
        size += (int64_t)update.value.size;
    }
    gw_transcoder_free(&transcoder);
    return status;
}
