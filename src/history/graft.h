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

/* Goes up with each graft, after which what was read of the history's past may be wrong. */
static inline int64_t gw_graft_count(gw_db *db)
{
    return gw_db_fact(db, "grafts");
}

#endif
