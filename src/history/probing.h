/* Reads only as much of the state at a moment as one query needs. */
#ifndef GW_HISTORY_PROBING_H
#define GW_HISTORY_PROBING_H

#include "history/scan.h"

/* `scan` is of the moment, and `slabs` are its sources, newest first. `sink` gets the newest
 * indexed version of each feature that the probe finds: among those, or among the `unsettled`
 * changes that the state already has. */
gw_status gw_read_probed(gw_history_scan *scan, const gw_slabs *slabs, const gw_probe *probe,
                         const gw_entries *unsettled, gw_update_sink sink, gw_error *err);

/* A guess at the least distance within which the nearest features lie. It may be infinite. */
gw_status gw_choose_reach(const gw_history_scan *scan, const gw_slabs *slabs,
                          const gw_probe *nearest, double *metres, gw_error *err);

#endif
