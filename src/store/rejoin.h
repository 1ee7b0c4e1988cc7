/* Keeping a type's readers on its topic, also after Kafka has lost what they had read.
 *
 * All the readers of a process, and its history, keep to the same branch of each partition (see
 * wire/branch.h). A reader that has read lost records begins a new one; the others follow it there
 * at the offsets that they have. */
#ifndef GW_STORE_REJOIN_H
#define GW_STORE_REJOIN_H

#include "store/store.h"

/* gw_type_ends; and moves `positions` to where their reader must go on. `rereads` is as for the
 * log's check_positions. GW_ERR_GONE if the topic has nothing of what was read. */
gw_status gw_type_rejoin(gw_type *type, gw_positions *positions, bool rereads, int64_t timeout_ms,
                         gw_positions *ends, gw_error *err);

/* The same for the history, which then ends at `held`. */
gw_status gw_history_rejoin(gw_type *type, bool rereads, int64_t timeout_ms, gw_positions *held,
                            gw_positions *ends, gw_error *err);

/* For a reader that starts at `positions` without having read up to them: gives them their last
 * records, by which a loss is known. */
gw_status gw_type_anchor(gw_type *type, gw_positions *positions, gw_error *err);

/* Whether a reader has yet to follow to the type's branches. */
bool gw_type_has_branched(gw_type *type, const gw_positions *positions);

/* Begins a branch after that of `offset`, unless there is one, and gives the offset there. */
gw_status gw_type_branch(gw_type *type, int partition, int64_t *offset, gw_error *err);

#endif
