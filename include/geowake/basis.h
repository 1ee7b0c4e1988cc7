/** What an answer rests on: whether it may lack something that was written. */
#ifndef GEOWAKE_BASIS_H
#define GEOWAKE_BASIS_H

#include <geowake/error.h>

#include <stdbool.h>
#include <stdint.h>

/** All zero for an answer that rests on the whole log. */
typedef struct {
    bool partial;           /**< Records that bear on the answer are gone. */
    bool stale;             /**< The log has not been read to its end. */
    int64_t gone_before_ms; /**< If `partial`: they were all written before this time. */
    int64_t as_of_ms;       /**< If `stale`: what was written after this time may be missing. */
    /** NULL; or the only partitions that were read, as in `0-3,6`. It lasts as long as the store.
     */
    const char *partitions;
    /** If `partial`: NULL for the type that was asked about, or the name of another whose records
     *  are gone, such as its zones. It lasts as long as the store. */
    const char *gone_from;
    bool thinned;              /**< It touches a span of which only some versions are kept. */
    int64_t thinned_before_ms; /**< If `thinned`: the span ends at this time. */
    bool newest_only; /**< It is from a live view that has evicted the older events of its type. */
    int64_t events_from_ms; /**< If `newest_only`: it has those with this time or a later one. */
    uint64_t reserved[8];
} gw_basis;

/** Gives `notice` one sentence for each way in which an answer about `type_name` may fall short. */
GW_API void gw_basis_explain(const gw_basis *basis, const char *type_name, gw_notice_fn notice,
                             void *ctx);

#endif
