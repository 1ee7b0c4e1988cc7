/* Removing what the retention no longer covers. */
#ifndef GW_HISTORY_PRUNING_H
#define GW_HISTORY_PRUNING_H

#include "segments/erasures.h"
#include "wire/update.h"

bool gw_pruning_is_due(gw_db *db, const gw_schema *schema, int64_t cut_ms);

/* Replaces the slabs whose log times all lie before `cut_ms` with a remnant: each feature's last
 * version in them. It makes its own transactions, and the caller holds the file's indexer lock. */
gw_status gw_index_prune(gw_db *db, gw_decoder *decoder, int64_t cut_ms, gw_error *err);

/* The same for a type of events: it removes every change before `cut_ms`, and leaves no remnant. */
gw_status gw_index_prune_events(gw_db *db, gw_decoder *decoder, int64_t cut_ms, gw_error *err);

/* Pruning has left no change with an earlier log time, not even in a remnant. 0 if there was none.
 */
int64_t gw_pruned_wholly_before(gw_db *db);

/* No pruned record of the partition has this offset or a later one. */
int64_t gw_pruned_end(gw_db *db, int partition);

/* Moves that offset on to `end`, if it is further. */
void gw_pruned_note(gw_db *db, int64_t partition, int64_t end);

/* Whether a reader at that position may have missed a record that was pruned. */
bool gw_pruning_has_passed(gw_db *db, int partition, const gw_position *position);

/* The same for the records that could not be read. */
bool gw_rejected_are_due(gw_db *db, int64_t cut_ms);
gw_status gw_index_prune_rejected(gw_db *db, int64_t cut_ms, gw_error *err);

/* Within a write transaction: removes those of them that an erasure covers, by key and log time. */
void gw_erase_rejected(gw_db *db, const gw_erasures *erasures);

/* No record that was pruned had a later log time. 0 if none was. */
static inline int64_t gw_pruned_log_time(gw_db *db)
{
    return gw_db_fact(db, "pruned_log_time");
}

#endif
