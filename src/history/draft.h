/* A private copy of a history file, to read records from: in the current format, verified, and with
 * every record indexed. */
#ifndef GW_HISTORY_DRAFT_H
#define GW_HISTORY_DRAFT_H

#include "history/history.h"
#include "wire/update.h"

/* Copies `original` to `path`, in place of whatever is there. `*draft` is NULL after a failure. */
gw_status gw_draft_make(gw_db *original, const char *path, gw_decoder *decoder, gw_db **draft,
                        gw_error *err);

/* Closes and removes it. It may be NULL. */
void gw_draft_discard(gw_db *draft);

#endif
