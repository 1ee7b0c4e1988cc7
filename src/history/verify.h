#ifndef GW_HISTORY_VERIFY_H
#define GW_HISTORY_VERIFY_H

#include "history/history.h"
#include "wire/update.h"

/* Reads everything, and tells `problems` of each fault. GW_ERR_CORRUPT if there was any.
 * `is_log` says that the file is the embedded log, which has a record at every offset. */
gw_status gw_history_verify(const gw_history *history, gw_decoder *decoder, bool is_log,
                            const gw_notifier *problems, uint64_t *records, gw_error *err);

#endif
