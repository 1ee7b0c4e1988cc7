/* Reads an epoch of 0.1.0 or 0.2.0, with its overlay of late changes. */
#ifndef GW_HISTORY_UPGRADE_EPOCH_H
#define GW_HISTORY_UPGRADE_EPOCH_H

#include "history/entries.h"
#include "segments/database.h"

/* Both ends are included. It is empty if `from_ms` is the greater. */
typedef struct {
    int64_t from_ms, to_ms;
} gw_time_range;

#define GW_NO_TIMES ((gw_time_range){INT64_MAX, INT64_MIN})

static inline void gw_time_range_include(gw_time_range *range, int64_t from_ms, int64_t to_ms)
{
    if (from_ms < range->from_ms) range->from_ms = from_ms;
    if (to_ms > range->to_ms) range->to_ms = to_ms;
}

typedef struct {
    int64_t id;
    gw_time_range wanted; /* Of the copies that it has of earlier epochs' versions. */
    /* What is read. A copy may come twice. */
    gw_entries own, copies;
    gw_time_range damaged;
} gw_old_epoch;

/* Damaged blocks are passed over. */
gw_status gw_old_epoch_read(gw_old_epoch *epoch, gw_db *db, gw_decoder *decoder, gw_error *err);

void gw_old_epoch_delete(gw_db *db, int64_t id);

#endif
