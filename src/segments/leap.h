/* A **leap** is a step of over a minute in a file's log times: a silence, or a clock that is wrong.
 * It is in doubt until later records confirm it. Calls with a gw_db are within a transaction. */
#ifndef GW_SEGMENTS_LEAP_H
#define GW_SEGMENTS_LEAP_H

#include "segments/database.h"
#include "wire/record.h"

typedef struct {
    int64_t newest_ms;      /* 0 while there is none. */
    int64_t from_ms, to_ms; /* Of the leap in doubt; `to_ms` is 0 if there is none. */
} gw_leap;

/* Takes the next log time. */
void gw_leap_step(gw_leap *leap, int64_t time_ms);

/* Takes the times that `later` has taken, of which `first_ms` was the first. */
void gw_leap_join(gw_leap *leap, int64_t first_ms, const gw_leap *later);

/* It is no later than this, as far as the records confirm. */
static inline int64_t gw_leap_confirmed(const gw_leap *leap)
{
    return (leap->to_ms ? leap->from_ms : leap->newest_ms) + GW_CLOCK_TOLERANCE_MS;
}

gw_leap gw_leap_read(gw_db *db);

/* Writes what differs from `before`. */
void gw_leap_write(gw_db *db, const gw_leap *leap, const gw_leap *before);

/* Before a record of `now_ms` is added. Gives that time to the records in doubt that are over a
 * minute ahead of it, unless it is the clock that has gone back. */
gw_status gw_leap_undo(gw_db *db, gw_leap *leap, int64_t now_ms, gw_error *err);

#endif
