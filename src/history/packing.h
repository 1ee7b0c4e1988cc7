/* Lays an epoch's versions out in blocks of neighbours, and writes them. */
#ifndef GW_HISTORY_PACKING_H
#define GW_HISTORY_PACKING_H

#include "history/entries.h"
#include "history/epoch.h"

/* The versions of one feature in an epoch. */
typedef struct {
    uint32_t first, count; /* In the list of versions. */
    bool indivisible;      /* An earlier version may outlast a later one, so they stay together. */
} gw_strand;

typedef struct {
    const gw_entries *entries;
    const gw_entry **versions;
    size_t version_count, version_capacity;
    gw_strand *strands;
    size_t strand_count, strand_capacity;
} gw_contents;

/* Writes the epoch's parts, and sets its `blocks` and `buckets`. It makes transactions of its own,
 * each short; nothing reads the parts until the epoch's row is inserted. */
gw_status gw_pack_epoch(gw_db *db, const gw_contents *contents, gw_epoch *epoch, gw_error *err);

#endif
