#ifndef GW_HISTORY_LATENESS_H
#define GW_HISTORY_LATENESS_H

#include "history/builder.h"

/* Adds to `*late` as a live view would, for the builder's entries. No slab has them yet, and they
 * are grouped, each id's in log order. */
gw_status gw_count_late(gw_slab_builder *builder, uint64_t *late, gw_error *err);

#endif
