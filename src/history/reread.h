/* Trying rejected GeoMesa records again, under a schema that has changed since. */
#ifndef GW_HISTORY_REREAD_H
#define GW_HISTORY_REREAD_H

#include "history/slab.h"
#include "wire/update.h"

/* The tombstones of the records that could now be read. Zero is empty. */
typedef struct {
    int64_t *tombstones;
    size_t count, capacity;
    uint64_t fingerprint;
} gw_rereading;

/* Hands those records to `sink`, as many as fit a slab, from the tombstone after `*after` on. It
 * moves that on: to INT64_MAX after the last. */
gw_status gw_reread(gw_rereading *rereading, gw_db *db, gw_decoder *decoder,
                    const gw_slab_limits *limits, int64_t *after, gw_update_sink sink,
                    gw_error *err);

#endif
