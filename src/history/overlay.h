/* Writing to the overlay. */
#ifndef GW_HISTORY_OVERLAY_H
#define GW_HISTORY_OVERLAY_H

#include "history/entries.h"
#include "history/epoch.h"

/* Rows that are compressed and wait for their transaction. Zero is none. */
typedef struct {
    gw_buffer rows;
} gw_overlay_draft;

/* `versions` belong to one epoch, or with `is_copy` are carried into it. Those of an id are
 * together. Epochs that start at `absorbed_ms` or later carry them already. Needs no transaction.
 */
void gw_overlay_add(gw_overlay_draft *draft, gw_db *db, const gw_entries *entries,
                    const gw_entry *const *versions, size_t count, int64_t epoch, bool is_copy,
                    int64_t absorbed_ms);

gw_status gw_overlay_insert(const gw_overlay_draft *draft, gw_db *db, gw_error *err);

#endif
