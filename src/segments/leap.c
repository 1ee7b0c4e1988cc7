#include "segments/leap.h"

#include "segments/reader.h"
#include "segments/segment.h"

/* A leap is confirmed by records that go on for as long as it was, or for this long. */
enum { LONGEST_DOUBT_MS = 3600000 };

static void advance(gw_leap *leap, int64_t time_ms)
{
    if (time_ms > leap->newest_ms) leap->newest_ms = time_ms;
    const int64_t since_ms = time_ms - leap->to_ms;
    if (since_ms >= leap->to_ms - leap->from_ms || since_ms >= LONGEST_DOUBT_MS) leap->to_ms = 0;
}

void gw_leap_step(gw_leap *leap, int64_t time_ms)
{
    const int64_t last_ms = leap->newest_ms;
    advance(leap, time_ms);
    if (!leap->to_ms && last_ms && time_ms - GW_CLOCK_TOLERANCE_MS > last_ms)
        *leap = (gw_leap){time_ms, last_ms, time_ms};
}

void gw_leap_join(gw_leap *leap, int64_t first_ms, const gw_leap *later)
{
    gw_leap_step(leap, first_ms);
    if (later->to_ms) {
        advance(leap, later->from_ms);
        gw_leap_step(leap, later->to_ms);
    }
    advance(leap, later->newest_ms);
}

gw_leap gw_leap_read(gw_db *db)
{
    gw_leap leap = {gw_db_run_plain(db, "SELECT max(log_time) FROM partitions"),
                    gw_db_fact(db, "leap_from"), gw_db_fact(db, "leap_to")};
    /* An embedded log without records has the time of its making there. */
    if (!leap.newest_ms) leap.newest_ms = leap.from_ms;
    return leap;
}

void gw_leap_write(gw_db *db, const gw_leap *leap, const gw_leap *before)
{
    if (leap->from_ms != before->from_ms) gw_db_set_fact(db, "leap_from", leap->from_ms);
    if (leap->to_ms != before->to_ms) gw_db_set_fact(db, "leap_to", leap->to_ms);
}

static gw_status rewrite(gw_db *db, const gw_segment_reader *segment, int64_t time_ms,
                         gw_error *err)
{
    gw_buffer plain = {0}, blob = {0};
    for (size_t i = 0; i < segment->count; i++) {
        gw_record *record = &segment->records[i];
        if (record->place.log_time_ms > time_ms) record->place.log_time_ms = time_ms;
        gw_segment_add(&plain, record, &segment->records[i ? i - 1 : 0].place);
    }
    gw_blob_pack(gw_db_codec(db), gw_buffer_bytes(&plain), GW_BLOB_QUICK, &blob);
    const bool failed = plain.failed || blob.failed;
    const gw_place *first = &segment->records->place;
    gw_rows *update = gw_db_query(db,
                                  "UPDATE segments SET first_offset = ?2, first_log_time = ?3,"
                                  " min_time = min(min_time, ?3), count = ?4, size = ?5, data = ?6"
                                  " WHERE id = ?1",
                                  segment->segment_id, first->offset, first->log_time_ms,
                                  (int64_t)segment->count, (int64_t)plain.size);
    if (!failed) gw_rows_run(gw_rows_with(update, 6, gw_buffer_bytes(&blob)));
    gw_buffer_free(&plain);
    gw_buffer_free(&blob);
    return failed ? gw_fail_memory(err) : GW_OK;
}

/* No record that is right is later than `latest_ms`, and those keep their times. */
static gw_status redate(gw_db *db, int64_t *time_ms, int64_t latest_ms, gw_error *err)
{
    gw_positions reached;
    gw_segment_reader reader = {.positions = &reached, .until_ms = INT64_MAX};
    gw_status status = gw_segments_span(db, &reached, NULL, err);
    while (status == GW_OK && (status = gw_segment_reader_next(&reader, db, err)) == GW_OK &&
           reader.count > 0) {
        bool is_ahead = false;
        for (size_t i = 0; i < reader.count; i++) {
            const int64_t log_time_ms = reader.records[i].place.log_time_ms;
            is_ahead |= log_time_ms > latest_ms;
            if (log_time_ms <= latest_ms && log_time_ms > *time_ms) *time_ms = log_time_ms;
        }
        if (is_ahead) status = rewrite(db, &reader, *time_ms, err);
    }
    gw_segment_reader_free(&reader);
    gw_db_run(db, "UPDATE partitions SET log_time = ?1 WHERE log_time > ?1", *time_ms);
    return status;
}

gw_status gw_leap_undo(gw_db *db, gw_leap *leap, int64_t now_ms, gw_error *err)
{
    const int64_t latest_ms = now_ms + GW_CLOCK_TOLERANCE_MS;
    if (!leap->to_ms || leap->newest_ms <= latest_ms || leap->from_ms > latest_ms) return GW_OK;
    const int64_t indexed_ms = gw_db_run_plain(db, "SELECT max(indexed_log_time) FROM partitions");
    if (indexed_ms > latest_ms) return GW_OK;
    leap->newest_ms = indexed_ms > now_ms ? indexed_ms : now_ms;
    const gw_status status = redate(db, &leap->newest_ms, latest_ms, err);
    if (leap->to_ms > leap->newest_ms)
        leap->to_ms = leap->newest_ms - GW_CLOCK_TOLERANCE_MS > leap->from_ms ? leap->newest_ms : 0;
    return status;
}
