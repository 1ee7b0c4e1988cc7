/* Erasing from the histories that readers of some partitions keep in this data directory. */
#ifndef GW_ERASE_SUBSETS_H
#define GW_ERASE_SUBSETS_H

#include "store/store.h"

/* Carries out in each of them the erasures that the topic has gained since it ended at `since`. */
gw_status gw_subsets_erase(gw_type *type, const gw_positions *since, gw_error *err);

#endif
