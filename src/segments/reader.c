#include "segments/reader.h"

#include "segments/segment.h"
#include "wire/branch.h"

#include <inttypes.h>
#include <stdlib.h>

static gw_status check_partition(gw_db *db, int64_t partition, gw_error *err)
{
    if (partition >= 0 && partition < GW_MAX_PARTITIONS) return GW_OK;
    return gw_fail(err, GW_ERR_CORRUPT, "%s is damaged: it names a partition %" PRId64,
                   gw_db_path(db), partition);
}

gw_status gw_segments_span(gw_db *db, gw_positions *first, gw_positions *ends, gw_error *err)
{
    if (first) memset(first, 0, sizeof *first);
    if (ends) memset(ends, 0, sizeof *ends);
    gw_rows *rows =
        gw_db_prepare(db,
                      "SELECT partition, end_offset, log_time, stamp, indexed_offset,"
                      " indexed_log_time, CASE WHEN stamp > 0 THEN"
                      " (SELECT value FROM facts WHERE name = 'print ' || partition) END"
                      " FROM partitions ORDER BY partition",
                      NULL, 0);
    while (gw_rows_next(rows)) {
        const int64_t partition = gw_rows_number(rows, 0);
        const gw_status status = check_partition(db, partition, err);
        if (status != GW_OK) return status;
        if (ends) {
            ends->count = (int)partition + 1;
            ends->of[partition] =
                (gw_position){gw_rows_number(rows, 1), gw_rows_number(rows, 2),
                              gw_rows_number(rows, 3), (uint64_t)gw_rows_number(rows, 6)};
        }
        if (first) {
            first->count = (int)partition + 1;
            first->of[partition] =
                (gw_position){gw_rows_number(rows, 4), gw_rows_number(rows, 5), 0, 0};
        }
    }
    return gw_db_status(db, GW_OK, err);
}

static gw_status decode(gw_segment_reader *reader, gw_record record, int64_t end_offset,
                        gw_error *err)
{
    const int64_t from = reader->positions->of[record.place.partition].offset;
    for (gw_unread unread = gw_unread_of(gw_buffer_bytes(&reader->plain));
         unread.at != unread.end;) {
        gw_segment_next(&unread, &record);
        if (unread.failed) return gw_fail(err, GW_ERR_CORRUPT, "a record is cut short");
        if (record.place.offset < from) continue;
        if (!GW_RESERVE(reader->records, reader->capacity, reader->count + 1))
            return gw_fail_memory(err);
        reader->records[reader->count++] = record;
    }
    if (record.place.offset != end_offset - 1)
        return gw_fail(err, GW_ERR_CORRUPT, "its records end at offset %" PRId64,
                       gw_kafka_offset(record.place.offset));
    for (size_t i = 0; i < reader->count; i++)
        gw_positions_pass(reader->positions, &reader->records[i]);
    return GW_OK;
}

gw_status gw_segment_reader_next(gw_segment_reader *reader, gw_db *db, gw_error *err)
{
    reader->count = 0;
    gw_rows *rows =
        gw_db_query(db,
                    "SELECT id, partition, first_offset, end_offset, first_log_time, min_time"
                    " FROM segments WHERE id > ?1 AND min_time <= ?2 ORDER BY id",
                    reader->segment_id, reader->until_ms);
    while (gw_rows_next(rows)) {
        reader->segment_id = gw_rows_number(rows, 0);
        const int64_t partition = gw_rows_number(rows, 1), end_offset = gw_rows_number(rows, 3);
        gw_status status = check_partition(db, partition, err);
        if (status != GW_OK) return status;
        if (end_offset <= reader->positions->of[partition].offset) continue;

        const gw_place first = {gw_rows_number(rows, 2), gw_rows_number(rows, 4), (int)partition};
        const int64_t min_ms = gw_rows_number(rows, 5);
        gw_rows *blob =
            gw_db_query(db, "SELECT data FROM segments WHERE id = ?1", reader->segment_id);
        status = gw_blob_unpack(gw_db_codec(db),
                                gw_rows_next(blob) ? gw_rows_bytes(blob, 0) : (gw_bytes){0},
                                &reader->plain, err);
        if (status == GW_OK) status = decode(reader, (gw_record){.place = first}, end_offset, err);
        status = gw_db_status(db, status, err);
        if (status != GW_OK) reader->count = 0;
        if (status != GW_ERR_CORRUPT) return status;
        char from[GW_TIME_TEXT_SIZE] = "the start";
        if (min_ms >= GW_TIME_MIN) gw_time_format(min_ms, from);
        gw_error_prefix(err,
                        "%s is damaged in partition %d, offsets %" PRId64 " to %" PRId64
                        ", of the span from %s to now",
                        gw_db_path(db), first.partition, gw_kafka_offset(first.offset),
                        gw_kafka_offset(end_offset - 1), from);
        return status;
    }
    return gw_db_status(db, GW_OK, err);
}

void gw_segment_reader_free(gw_segment_reader *reader)
{
    free(reader->records);
    gw_buffer_free(&reader->plain);
}

gw_status gw_segments_decode(gw_db *db, gw_positions *positions, int64_t until_ms,
                             gw_decoder *decoder, gw_update_sink sink, gw_error *err)
{
    gw_segment_reader reader = {.positions = positions, .until_ms = until_ms};
    gw_status status = GW_OK;
    while (status == GW_OK && (status = gw_segment_reader_next(&reader, db, err)) == GW_OK &&
           reader.count > 0)
        status = gw_decode_all(decoder, reader.records, reader.count, sink, err);
    gw_segment_reader_free(&reader);
    return status;
}
