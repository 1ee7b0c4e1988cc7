/* The last records of one partition of a history. */
#ifndef GW_HISTORY_TAIL_H
#define GW_HISTORY_TAIL_H

#include "history/history.h"
#include "wire/update.h"

/* Hands on, in no order, what the history holds at Kafka's offsets from `from` on, on any branch.
 */
gw_status gw_history_tail(const gw_history *history, gw_decoder *decoder, int partition,
                          int64_t from, gw_update_sink sink, gw_error *err);

/* The same, with only the deletes from a log time on. */
gw_status gw_history_deletes(const gw_history *history, gw_decoder *decoder, int partition,
                             int64_t since_ms, gw_update_sink sink, gw_error *err);

#endif
