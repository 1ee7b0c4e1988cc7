/* What a history keeps of its partitions' branches (see wire/branch.h), as facts: where each
 * begins, and what Kafka has lost. Calls with a gw_db are within a transaction. */
#ifndef GW_HISTORY_BRANCHES_H
#define GW_HISTORY_BRANCHES_H

#include "history/history.h"
#include "wire/branch.h"

#include <geowake/history.h>

/* Goes on from `end`, where a partition ends, with records on a later branch. */
gw_status gw_branch_begin(gw_db *db, int64_t end, const gw_record *records, size_t count,
                          gw_error *err);

/* Moves positions over the offsets between two branches. */
void gw_branches_cross(gw_db *db, gw_positions *positions);

/* The same for two histories whose partition has branched at the same offsets before `end`. */
uint64_t gw_branches_hash(gw_db *db, int partition, int64_t end);

/* Copies a partition's branches and losses, up to that branch. */
void gw_branches_copy(gw_db *from, gw_db *to, int partition, int last_branch);

/* `branch` is the one that readers of the lost records go on with. Harmless to repeat. */
void gw_loss_insert(gw_db *db, const gw_loss *loss, int branch);

/* In the order in which they were found. */
gw_rows *gw_losses_query(gw_db *db);
bool gw_loss_next(gw_rows *rows, gw_loss *loss, int *branch);

#endif
