/* Carrying out the erasures that a history has noted. Until that is done, readers leave the erased
 * versions out themselves. The caller of a step holds the file's indexer lock. */
#ifndef GW_HISTORY_ERASURE_H
#define GW_HISTORY_ERASURE_H

#include "segments/database.h"
#include "wire/update.h"

/* Each step leaves the one before it in this list to be done. These numbers are stored. */
typedef enum {
    GW_ERASING_DONE,
    GW_ERASING_LOG,      /* The write-ahead log has old pages. */
    GW_ERASING_PAGES,    /* Unused parts of the file may have the versions' bytes. */
    GW_ERASING_VERSIONS, /* Segments, slabs or keyframes have them. */
} gw_erasing;

/* Within a transaction. */
gw_erasing gw_erasing_left(gw_db *db);

/* Makes its own transactions. GW_ERR_UNAVAILABLE if a reader still needs the write-ahead log. */
gw_status gw_index_erasing(gw_db *db, gw_decoder *decoder, gw_erasing step, gw_error *err);

/* Notes the erasures that an earlier release has stored, but not understood. Within a transaction.
 */
gw_status gw_erasures_adopt(gw_db *db, gw_error *err);

#endif
