/* Makes the bytes of a slab. */
#ifndef GW_HISTORY_PACKING_H
#define GW_HISTORY_PACKING_H

#include "history/layout.h"
#include "history/slab.h"

/* Fills an empty `bytes`, and the fields of `slab` from `min_ms` to `bytes`. */
gw_status gw_pack_slab(const gw_contents *contents, const gw_schema *schema, gw_slab *slab,
                       gw_buffer *bytes, gw_error *err);

#endif
