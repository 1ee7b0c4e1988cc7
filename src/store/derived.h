/* Features that are worked out from others. */
#ifndef GW_STORE_DERIVED_H
#define GW_STORE_DERIVED_H

#include "base/buffer.h"

#include <geowake/store.h>

/* They may tell of anything that `store` can see, so their label asks for all its authorizations,
 * and implies any label that they replace. Fills `label` with a string, which is empty if there are
 * none, and the same in whatever order they were given. */
gw_status gw_store_derived_label(const gw_store *store, gw_buffer *label, gw_error *err);

#endif
