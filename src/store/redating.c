#include "store/redating.h"

#include "segments/leap.h"

gw_redating gw_redating_from(const gw_positions *positions)
{
    gw_redating redating = {0};
    for (int i = 0; i < positions->count; i++)
        if (positions->of[i].log_time_ms > redating.newest_ms)
            redating.newest_ms = positions->of[i].log_time_ms;
    return redating;
}

/* False if the history still has times after `latest_ms`. */
static bool redate_history(gw_type *type, int64_t time_ms, int64_t latest_ms)
{
    gw_db *db = NULL;
    if (gw_history_connect(&type->history, &db, NULL) != GW_OK) return false;
    gw_db_begin_write(db);
    const gw_leap before = gw_leap_read(db);
    gw_leap leap = before;
    gw_error failure;
    const gw_status status = gw_leap_undo(db, &leap, time_ms, &failure);
    gw_leap_write(db, &leap, &before);
    return gw_history_end(&type->history, db, status, NULL) == GW_OK && leap.newest_ms <= latest_ms;
}

bool gw_redating_poll(gw_redating *redating, gw_type *type, gw_copier *copier,
                      gw_positions *positions, const gw_record *records, size_t count)
{
    const gw_record *last = &records[count - 1];
    if (last->kind != GW_RECORD_DATA || redating->is_refused) return false;
    if (last->place.log_time_ms > redating->newest_ms)
        redating->newest_ms = last->place.log_time_ms;
    if (last->stamp_ms >= redating->newest_ms - GW_CLOCK_TOLERANCE_MS) return false;
    const int64_t latest_ms = gw_now_ms() + GW_CLOCK_TOLERANCE_MS;
    if (redating->newest_ms <= latest_ms || last->stamp_ms > latest_ms) return false;

    int64_t time_ms = last->stamp_ms;
    for (const gw_record *record = records; record < last; record++)
        if (record->kind == GW_RECORD_DATA && record->stamp_ms < time_ms)
            time_ms = record->stamp_ms;
    redating->is_refused =
        gw_copier_flush(copier, NULL) != GW_OK || !redate_history(type, time_ms, latest_ms);
    for (int i = 0; !redating->is_refused && i < positions->count; i++)
        if (positions->of[i].log_time_ms > latest_ms) positions->of[i].log_time_ms = time_ms;
    return !redating->is_refused;
}
