/* The versions of a history's ids, also of those that have expired or been removed. A sink
 * hears of each removal before it hears of any change that follows the removal in the log. */
#ifndef GW_HISTORY_LATEST_H
#define GW_HISTORY_LATEST_H

#include "history/history.h"
#include "wire/update.h"

/* Set the first three. */
typedef struct {
    const gw_history *history;
    gw_decoder *decoder;
    gw_update_sink sink;
    int64_t blocks, blocks_read; /* That the history has, and that have been read so far. */
} gw_latest;

/* Gives every clear, and the records that are not yet indexed. Fills `ends` and `blocks`. */
gw_status gw_latest_read_recent(gw_latest *latest, gw_positions *ends, gw_error *err);

/* Gives the indexed clears, and the indexed deletes and changes of `id`; of all if it is NULL. */
gw_status gw_latest_read_indexed(gw_latest *latest, const gw_text *id, gw_error *err);

#endif
