/* Making slabs of other slabs. */
#include "history/builder.h"
#include "history/indexer.h"
#include "history/keyframes.h"
#include "history/scan.h"

/* Gives the times at which a version that goes may have been some feature's current one. */
static gw_time_range drop_versions(gw_entries *entries, const gw_rewrite *rewrite)
{
    gw_time_range span = GW_NO_TIMES;
    gw_version_key next = {0}; /* Of those that stay. */
    for (size_t i = entries->count; i-- > 0;) {
        gw_entry *entry = &entries->all[i];
        const gw_version_key key = {entries->ids[entry->id], entry->time_ms, gw_entry_place(entry)};
        if (!rewrite->drops(&key, rewrite->ctx)) {
            next = key;
            continue;
        }
        entry->kind = GW_UPDATE_NOTHING;
        const bool is_followed =
            gw_text_equals(next.id, key.id) && gw_place_before(&key.place, &next.place);
        gw_time_range_include(&span, key.time_ms, is_followed ? next.time_ms : INT64_MAX);
    }
    gw_entries_compact(entries);
    if (rewrite->superseded_by_ms && *rewrite->superseded_by_ms < span.to_ms)
        span.to_ms = *rewrite->superseded_by_ms;
    return span;
}

gw_status gw_index_rewrite(gw_db *db, gw_decoder *decoder, const gw_rewrite *rewrite, gw_error *err)
{
    gw_slab kind = gw_slabs_total(rewrite->slabs, rewrite->count);
    if (rewrite->closes && kind.stage < GW_SLAB_CLOSED) kind.stage = GW_SLAB_CLOSED;
    GW_SCOPED(gw_slab_builder_free) gw_slab_builder builder;
    gw_history_scan scan = gw_history_scan_of_all(db, decoder);
    scan.sink = gw_entries_sink(&builder.entries);
    gw_db_begin_read(db);
    gw_status status = gw_slab_builder_open(&builder, db, decoder, INT64_MAX, err);
    if (status == GW_OK)
        status = gw_entries_reserve(&builder.entries, (size_t)kind.count + GW_UPDATE_BATCH, err);
    if (status == GW_OK) status = gw_history_scan_run(&scan, rewrite->slabs, rewrite->count, err);
    gw_history_scan_free(&scan);
    const bool has_corrections = gw_db_run_plain(db, "SELECT 1 FROM corrections LIMIT 1");
    status = gw_db_end(db, status, err);
    if (status == GW_OK) status = gw_entries_sort_by_feature(&builder.entries, err);
    if (status != GW_OK) return status;

    const gw_time_range gone =
        rewrite->drops ? drop_versions(&builder.entries, rewrite) : GW_NO_TIMES;
    GW_SCOPED(gw_corrections_free) gw_corrections settled = {0};
    if (has_corrections) status = gw_corrections_list_settled(&settled, &builder.entries, err);
    if (status == GW_OK) status = gw_slab_builder_run(&builder, kind, err);
    if (status != GW_OK) return status;

    gw_db_begin_write(db);
    gw_slab_builder_commit(&builder, rewrite->slabs, rewrite->count);
    gw_corrections_delete(db, &settled);
    if (gone.from_ms <= gone.to_ms)
        gw_keyframes_renew(db, gone.from_ms, gone.to_ms, kind.generation);
    if (rewrite->hook.run) rewrite->hook.run(db, rewrite->hook.ctx);
    return gw_db_end(db, GW_OK, err);
}
