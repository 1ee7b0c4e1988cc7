/* Working out what an answer about a type rests on. */
#ifndef GW_STORE_BASIS_H
#define GW_STORE_BASIS_H

#include "base/basis.h"
#include "store/store.h"
#include "wire/tally.h"

/* Of an answer that reaches back to `from_ms`, as far as thinning goes. */
static inline gw_basis gw_thinning_basis(const gw_tally *tally, int64_t from_ms)
{
    const bool thinned = tally->thinned_before_ms && from_ms < tally->thinned_before_ms;
    return (gw_basis){.thinned = thinned,
                      .thinned_before_ms = thinned ? tally->thinned_before_ms : 0};
}

/* Of the versions whose times are in that span. */
gw_basis gw_span_basis(gw_type *type, const gw_tally *tally, int64_t from_ms, int64_t to_ms);

#endif
