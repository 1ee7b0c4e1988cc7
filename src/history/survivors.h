#ifndef GW_HISTORY_SURVIVORS_H
#define GW_HISTORY_SURVIVORS_H

#include "history/builder.h"
#include "history/sources.h"

/* Makes slabs of the `kind` from the versions of the sources that can still be current after the
 * time of the builder's removals, and are no older than `floor_ms`. `ids` is about how many ids the
 * sources have. It makes its own transactions. */
gw_status gw_build_survivors(gw_slab_builder *builder, const gw_sources *sources, int64_t ids,
                             int64_t floor_ms, gw_slab kind, gw_error *err);

/* What had expired by that time is older than this. */
static inline int64_t gw_expiry_floor(const gw_schema *schema, int64_t time_ms)
{
    int64_t floor_ms;
    return schema->expiry_ms && !__builtin_sub_overflow(time_ms, schema->expiry_ms, &floor_ms)
               ? floor_ms
               : INT64_MIN;
}

#endif
