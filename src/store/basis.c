#include "store/basis.h"

gw_basis gw_type_basis(gw_type *type)
{
    const gw_store *store = type->store;
    if (!store->log->subset.is_partial) return (gw_basis){0};
    const int made = gw_type_schema(type->source)->partitions, seen = type->source->partitions;
    const int count = seen > made ? seen : made;
    const bool has_all = gw_subset_count(&store->log->subset, count) == count;
    return (gw_basis){.partitions = has_all ? NULL : store->only_partitions};
}

gw_basis gw_span_basis(gw_type *type, const gw_tally *tally, int64_t from_ms, int64_t to_ms)
{
    /* A record that was written after the span may have had an event time within it. */
    const bool by_event_time = gw_type_schema(type->source)->time_index >= 0;
    gw_basis basis = gw_type_basis(type);
    gw_basis_include(&basis, gw_thinning_basis(tally, from_ms));
    for (size_t i = 0; i < tally->hole_count; i++) {
        const gw_hole *hole = &tally->holes[i];
        if (hole->end_ms > from_ms && (by_event_time || hole->start_ms < to_ms))
            gw_basis_include(&basis, (gw_basis){.partial = true, .gone_before_ms = hole->end_ms});
    }
    return basis;
}
