/* Makes the bytes of a slab. */
#ifndef GW_HISTORY_PACKING_H
#define GW_HISTORY_PACKING_H

#include "history/layout.h"
#include "history/slab.h"

/* Takes a slab's bytes in turn, a few at a time. */
typedef struct {
    gw_status (*take)(gw_bytes bytes, void *ctx, gw_error *err);
    void *ctx;
} gw_slab_sink;

/* Fills the fields of `slab` from `min_ms` to `bytes`, and frees the contents. */
gw_status gw_pack_slab(gw_contents *contents, const gw_schema *schema, gw_slab *slab,
                       gw_slab_sink sink, gw_error *err);

#endif
