#include "history/turn.h"

#include "base/files.h"

enum { COPIES_PER_REWRITING = 10 }; /* Making slabs is about so much slower than copying them. */

gw_status gw_history_open_lock(const gw_history *history, gw_lock *lock, gw_error *err)
{
    return gw_lock_open(lock, gw_file_path_of("%s-indexer", history->file.path).text, err);
}

gw_status gw_turn_begin(gw_turn *turn, const gw_history *history, bool outwaits_rewriting,
                        gw_error *err)
{
    *turn = (gw_turn){.history = history};
    gw_status status = gw_history_connect(history, &turn->db, err);
    if (status == GW_OK) status = gw_history_open_lock(history, &turn->lock, err);
    if (status != GW_OK) return status;
    const int64_t more_ms =
        outwaits_rewriting ? COPIES_PER_REWRITING * gw_db_rewrite_ms(turn->db) : 0;
    status = gw_lock_take(&turn->lock, history->file.timeout_ms + more_ms, err);
    turn->is_locked = status == GW_OK;
    return status;
}

gw_status gw_turn_end(gw_turn *turn, gw_status status)
{
    if (turn->is_locked) gw_lock_release(&turn->lock);
    gw_lock_close(&turn->lock);
    gw_connections_return(turn->history->connections, turn->db);
    return status;
}
