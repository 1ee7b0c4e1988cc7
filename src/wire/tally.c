#include "wire/tally.h"

#include <stdlib.h>

static gw_status note_clear(gw_tally *tally, const gw_update *update, gw_error *err)
{
    size_t i = 0;
    while (i < tally->clear_count && tally->clears[i].id != update->clear_id)
        i++;
    if (i == tally->clear_count) {
        if (!GW_RESERVE(tally->clears, tally->clear_capacity, i + 1)) return gw_fail_memory(err);
        tally->clears[tally->clear_count++] =
            (gw_open_clear){update->clear_id, update->copies, update->time_ms};
    }
    gw_open_clear *clear = &tally->clears[i];
    if (--clear->missing > 0) return GW_OK;
    if (clear->time_ms > tally->cleared_ms) tally->cleared_ms = clear->time_ms;
    tally->finished_clears++;
    memmove(clear, clear + 1, (--tally->clear_count - i) * sizeof *clear);
    return GW_OK;
}

gw_status gw_tally_add_hole(gw_tally *tally, gw_hole hole, gw_error *err)
{
    if (!GW_RESERVE(tally->holes, tally->hole_capacity, tally->hole_count + 1))
        return gw_fail_memory(err);
    tally->holes[tally->hole_count++] = hole;
    return GW_OK;
}

gw_status gw_tally_note(gw_tally *tally, const gw_update *update, gw_error *err)
{
    if (update->kind == GW_UPDATE_NOTHING) return GW_OK;
    if (update->kind == GW_UPDATE_LOST || update->kind == GW_UPDATE_COMPACTED)
        return gw_tally_add_hole(
            tally,
            (gw_hole){update->hole_start_ms, update->time_ms,
                      update->kind == GW_UPDATE_LOST ? GW_HOLE_LOST : GW_HOLE_COMPACTED},
            err);
    tally->records++;
    tally->future_dated += update->future_dated;
    tally->rejected += update->kind == GW_UPDATE_REJECTED;
    if (update->place.log_time_ms > tally->log_time_ms)
        tally->log_time_ms = update->place.log_time_ms;
    return update->kind == GW_UPDATE_CLEAR ? note_clear(tally, update, err) : GW_OK;
}

void gw_tally_free(gw_tally *tally)
{
    free(tally->clears);
    free(tally->holes);
    *tally = (gw_tally){0};
}

uint64_t gw_tally_unfinished_clears(const gw_tally *tally)
{
    uint64_t count = 0;
    const int64_t earliest_ms = gw_tally_earliest(tally);
    for (size_t i = 0; i < tally->clear_count; i++)
        count +=
            tally->clears[i].time_ms > tally->cleared_ms && tally->clears[i].time_ms > earliest_ms;
    return count;
}

int64_t gw_tally_earliest(const gw_tally *tally)
{
    int64_t earliest_ms = GW_TIME_MIN;
    for (size_t i = 0; i < tally->hole_count; i++)
        if (tally->holes[i].end_ms > earliest_ms) earliest_ms = tally->holes[i].end_ms;
    return earliest_ms;
}

bool gw_tally_lost_before(const gw_tally *tally, int64_t log_time_ms, bool by_event_time)
{
    for (size_t i = 0; i < tally->hole_count; i++)
        if (tally->holes[i].cause >= (by_event_time ? GW_HOLE_COMPACTED : GW_HOLE_LOST) &&
            tally->holes[i].start_ms < log_time_ms)
            return true;
    return false;
}

gw_status gw_tally_check_held(const gw_tally *tally, const char *type, int64_t from_ms,
                              int64_t to_ms, gw_error *err)
{
    /* Each partition has holes of its own, so one can lead into another. */
    int64_t start_ms = INT64_MAX, held_ms = from_ms;
    for (bool moved = true; moved;) {
        moved = false;
        for (const gw_hole *hole = tally->holes; hole && hole < tally->holes + tally->hole_count;
             hole++) {
            if (hole->end_ms <= held_ms || hole->start_ms >= (to_ms > held_ms ? to_ms : held_ms))
                continue;
            if (hole->start_ms < start_ms) start_ms = hole->start_ms;
            held_ms = hole->end_ms;
            moved = true;
        }
    }
    if (start_ms == INT64_MAX) return GW_OK;
    char start[GW_TIME_TEXT_SIZE], held[GW_TIME_TEXT_SIZE];
    gw_time_format(held_ms, held);
    if (start_ms < GW_TIME_MIN)
        return gw_fail(err, GW_ERR_GONE,
                       "the records of %s for that time are gone: the earliest time held is %s",
                       type, held);
    return gw_fail(err, GW_ERR_GONE,
                   "the records of %s after %s are gone: the earliest time held after them is %s",
                   type, gw_time_format(start_ms, start), held);
}
