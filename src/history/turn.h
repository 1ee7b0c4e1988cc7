/* Only the holder of a history's indexer lock changes its slabs, keyframes and tombstones. */
#ifndef GW_HISTORY_TURN_H
#define GW_HISTORY_TURN_H

#include "history/history.h"

gw_status gw_history_open_lock(const gw_history *history, gw_lock *lock, gw_error *err);

/* A connection, and that lock. */
typedef struct {
    const gw_history *history;
    gw_db *db;
    gw_lock lock;
    bool is_locked;
} gw_turn;

/* Waits for another holder for the file's timeout; if `outwaits_rewriting`, also for as long as it
 * takes to write every slab anew. End it after a failure too. */
gw_status gw_turn_begin(gw_turn *turn, const gw_history *history, bool outwaits_rewriting,
                        gw_error *err);

/* Passes `status` on. */
gw_status gw_turn_end(gw_turn *turn, gw_status status);

#endif
