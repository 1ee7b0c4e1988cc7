/* Reads an epoch of 0.1.0 or 0.2.0, with its overlay of late changes. */
#ifndef GW_HISTORY_UPGRADE_EPOCH_H
#define GW_HISTORY_UPGRADE_EPOCH_H

#include "history/entries.h"
#include "segments/database.h"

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
