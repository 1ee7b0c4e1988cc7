/* A version that is ahead has an earlier time than its correction, so an erasure's span can hold
 * the correction alone. The version then counts again, though a table says that it is corrected. */
#ifndef GW_HISTORY_REINSTATING_H
#define GW_HISTORY_REINSTATING_H

#include "history/corrections.h"
#include "segments/erasures.h"

/* Lists the versions in `slabs` that could have lost a correction to `erasures`, each with the log
 * time of the first correction that it has left, or GW_UNCORRECTED. */
gw_status gw_reinstating_list(gw_corrections *reviewed, gw_db *db, gw_decoder *decoder,
                              const gw_slabs *slabs, const gw_erasures *erasures, gw_error *err);

/* Makes the tables say what that list does. */
void gw_reinstating_store(gw_db *db, const gw_corrections *reviewed);

#endif
