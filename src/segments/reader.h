/* Reads a file's segments in order of arrival. Every call is made within a transaction. */
#ifndef GW_SEGMENTS_READER_H
#define GW_SEGMENTS_READER_H

#include "segments/database.h"
#include "wire/update.h"

/* Where the file's records end, and where its segments begin. Either may be NULL. */
gw_status gw_segments_span(gw_db *db, gw_positions *first, gw_positions *ends, gw_error *err);

/* Start with {.positions = ..., .until_ms = ...}. */
typedef struct {
    gw_positions *positions; /* Earlier records are skipped. Moves on with those that are read. */
    int64_t until_ms;        /* Segments that hold only later times are skipped. */
    int64_t segment_id;      /* Of the last one read. */
    gw_record *records;      /* Of the last one read. */
    size_t count, capacity;
    gw_buffer plain;
} gw_segment_reader;

/* Reads the next segment that has anything new. `count` is 0 if there is none. */
gw_status gw_segment_reader_next(gw_segment_reader *reader, gw_db *db, gw_error *err);
void gw_segment_reader_free(gw_segment_reader *reader);

/* Decodes all that a reader with these `positions` and `until_ms` would read. */
gw_status gw_segments_decode(gw_db *db, gw_positions *positions, int64_t until_ms,
                             gw_decoder *decoder, gw_update_sink sink, gw_error *err);

#endif
