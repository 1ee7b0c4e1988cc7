#include "segments/leap.h"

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

void gw_leap_undo(gw_db *db, gw_leap *leap, int64_t now_ms)
{
    const int64_t latest_ms = now_ms + GW_CLOCK_TOLERANCE_MS;
    if (!leap->to_ms || leap->newest_ms <= latest_ms || leap->from_ms > latest_ms) return;
    const int64_t indexed_ms = gw_db_run_plain(db, "SELECT max(indexed_log_time) FROM partitions");
    if (indexed_ms > latest_ms) return;
    /* All the records of an embedded segment have its first log time. */
    leap->newest_ms = gw_db_run(db,
                                "SELECT max(?1, ?2, ifnull(max(first_log_time), 0)) FROM segments"
                                " WHERE first_log_time <= ?3",
                                now_ms, indexed_ms, latest_ms);
    gw_db_run(db,
              "UPDATE segments SET first_log_time = ?1, min_time = min(min_time, ?1)"
              " WHERE first_log_time > ?1",
              leap->newest_ms);
    gw_db_run(db, "UPDATE partitions SET log_time = ?1 WHERE log_time > ?1", leap->newest_ms);
    if (leap->to_ms > leap->newest_ms)
        leap->to_ms = leap->newest_ms - GW_CLOCK_TOLERANCE_MS > leap->from_ms ? leap->newest_ms : 0;
}
