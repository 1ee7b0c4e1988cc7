/* Gives one history of a topic the records that another has and it lacks. */
#ifndef GW_HISTORY_GRAFT_H
#define GW_HISTORY_GRAFT_H

#include "segments/database.h"
#include "wire/update.h"

/* `donor` is a draft (draft.h), which may be changed. The caller holds the indexer lock of `own`,
 * whose unindexed records are not looked at. It makes its own transactions, and shows everything in
 * the last. `gained` is how many more records `own` then holds. */
gw_status gw_graft(gw_db *own, gw_db *donor, gw_decoder *decoder, const gw_subset *partitions,
                   uint64_t *gained, gw_error *err);

#endif
