/* Turns the epochs in which 0.1.0 and 0.2.0 kept versions into slabs. */
#ifndef GW_HISTORY_UPGRADE_H
#define GW_HISTORY_UPGRADE_H

#include "history/history.h"
#include "wire/tally.h"

/* Returns once the file has no epochs, whoever converts them. It makes its own transactions, and
 * can be killed at any moment. */
gw_status gw_history_upgrade(const gw_history *history, gw_db *db, gw_decoder *decoder,
                             const gw_notifier *notifier, gw_error *err);

/* Adds a hole for each span whose blocks were found damaged then, unless it has been pruned. */
gw_status gw_upgrade_add_losses(gw_db *db, gw_tally *tally, gw_error *err);

/* GW_ERR_CORRUPT, naming the first of those spans, if there is any. */
gw_status gw_upgrade_check_losses(gw_db *db, gw_error *err);

#endif
