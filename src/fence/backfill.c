#include "fence/backfill.h"

#include "base/hash.h"

#include <stdlib.h>

/* It holds back the fixes of its scope from `position` on. A scope is a partition or the hash of an
 * id, where positions are offsets; or EVERYTHING, where they are log times. */
struct gw_barrier {
    uint64_t scope;
    int64_t position;
    gw_arrival arrival;
};

enum { EVERYTHING = GW_MAX_PARTITIONS };

static uint64_t scope_of_id(const gw_update *update)
{
    return gw_hash(update->key.data, update->key.size, (uint64_t)update->place.partition) |
           UINT64_C(1) << 63;
}

static gw_status add(gw_backfill *backfill, gw_barrier barrier, gw_error *err)
{
    if (!GW_RESERVE(backfill->barriers, backfill->capacity, backfill->count + 1))
        return gw_fail_memory(err);
    backfill->barriers[backfill->count++] = barrier;
    return GW_OK;
}

gw_status gw_backfill_note(gw_backfill *backfill, gw_fence_side side, const gw_update *update,
                           gw_error *err)
{
    const gw_place *place = &update->place;
    const int64_t time_ms = place->log_time_ms;
    if (gw_is_backfilled(backfill, update)) return GW_OK;
    if (side == GW_OF_FENCES)
        return add(backfill, (gw_barrier){EVERYTHING, time_ms, {time_ms, -1}}, err);
    const uint64_t scope =
        update->kind == GW_UPDATE_DELETE ? scope_of_id(update) : (uint64_t)place->partition;
    const gw_status status =
        add(backfill, (gw_barrier){scope, place->offset, {time_ms, place->offset}}, err);
    return status == GW_OK && update->kind == GW_UPDATE_CLEAR && update->is_sweep
               ? add(backfill, (gw_barrier){EVERYTHING, time_ms, {time_ms, -1}}, err)
               : status;
}

static int by_position(const void *left, const void *right)
{
    const gw_barrier *a = left, *b = right;
    if (a->scope != b->scope) return a->scope < b->scope ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static void hold_back(const gw_backfill *backfill, uint64_t scope, int64_t position,
                      gw_arrival *arrival)
{
    const gw_barrier wanted = {.scope = scope, .position = position};
    size_t low = 0, high = backfill->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (by_position(&backfill->barriers[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || backfill->barriers[low - 1].scope != scope) return;
    const gw_arrival *last = &backfill->barriers[low - 1].arrival;
    if (last->time_ms != arrival->time_ms ? last->time_ms > arrival->time_ms
                                          : last->offset > arrival->offset)
        *arrival = *last;
}

gw_arrival gw_backfill_arrival(gw_backfill *backfill, gw_fence_side side, const gw_update *update)
{
    const gw_place *place = &update->place;
    if (!gw_is_backfilled(backfill, update)) return (gw_arrival){place->log_time_ms, place->offset};
    gw_arrival arrival = {update->time_ms, place->offset};
    if (side == GW_OF_FENCES || backfill->count == 0) return arrival;
    if (!backfill->is_sorted)
        qsort(backfill->barriers, backfill->count, sizeof *backfill->barriers, by_position);
    backfill->is_sorted = true;
    hold_back(backfill, EVERYTHING, place->log_time_ms, &arrival);
    hold_back(backfill, (uint64_t)place->partition, place->offset, &arrival);
    hold_back(backfill, scope_of_id(update), place->offset, &arrival);
    return arrival;
}

void gw_backfill_free(gw_backfill *backfill)
{
    free(backfill->barriers);
    *backfill = (gw_backfill){0};
}
