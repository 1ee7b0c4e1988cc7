/* Making slabs of other slabs. */
#include "history/builder.h"
#include "history/indexer.h"
#include "history/keyframes.h"
#include "history/scan.h"

#include <stdlib.h>

/* The times at which a version that goes may have been some feature's current one. */
typedef struct {
    int64_t from_ms, until_ms;
} disturbance;

static void note_gone(const gw_entry *versions, size_t count, disturbance *span)
{
    const gw_entry *next = NULL;
    for (size_t i = count; i-- > 0;) {
        if (versions[i].kind != GW_UPDATE_NOTHING) {
            next = &versions[i];
            continue;
        }
        const gw_place place = gw_entry_place(&versions[i]),
                       next_place = next ? gw_entry_place(next) : place;
        const int64_t until_ms =
            next && gw_place_before(&place, &next_place) ? next->time_ms : INT64_MAX;
        if (versions[i].time_ms < span->from_ms) span->from_ms = versions[i].time_ms;
        if (until_ms > span->until_ms) span->until_ms = until_ms;
    }
}

static disturbance sift(gw_entries *entries, const gw_rewrite *rewrite)
{
    disturbance span = {INT64_MAX, INT64_MIN};
    for (size_t id = 0; rewrite->sift && id < entries->id_count; id++) {
        gw_entry *versions = &entries->all[entries->starts[id]];
        const size_t count = entries->starts[id + 1] - entries->starts[id];
        rewrite->sift(entries->ids[id], versions, count, rewrite->ctx);
        note_gone(versions, count, &span);
    }
    if (rewrite->sift) gw_entries_compact(entries);
    if (rewrite->superseded_by_ms && *rewrite->superseded_by_ms < span.until_ms)
        span.until_ms = *rewrite->superseded_by_ms;
    return span;
}

static gw_status read_slabs(gw_slab_builder *builder, const gw_rewrite *rewrite, gw_slab *kind,
                            gw_error *err)
{
    int64_t count = 0;
    for (const gw_slab *slab = rewrite->slabs; slab < rewrite->slabs + rewrite->count; slab++) {
        count += slab->count;
        if (slab->generation > kind->generation) kind->generation = slab->generation;
        if (slab->stage > kind->stage) kind->stage = slab->stage;
    }
    gw_history_scan scan = gw_history_scan_of_all(builder->db, builder->decoder);
    scan.sink = gw_entries_sink(&builder->entries);
    gw_status status = gw_entries_reserve(&builder->entries, (size_t)count + GW_UPDATE_BATCH, err);
    if (status == GW_OK) status = gw_history_scan_run(&scan, rewrite->slabs, rewrite->count, err);
    gw_history_scan_free(&scan);
    return status;
}

gw_status gw_index_rewrite(gw_db *db, gw_decoder *decoder, const gw_rewrite *rewrite, gw_error *err)
{
    gw_slab_builder builder;
    gw_slab kind = {.stage = rewrite->closes ? GW_SLAB_CLOSED : GW_SLAB_OPEN};
    gw_corrections settled = {0};
    disturbance gone = {0};
    gw_db_begin_read(db);
    gw_status status = gw_slab_builder_open(&builder, db, decoder, INT64_MAX, err);
    if (status == GW_OK) status = read_slabs(&builder, rewrite, &kind, err);
    const bool has_corrections = gw_db_run_plain(db, "SELECT 1 FROM corrections LIMIT 1");
    status = gw_db_end(db, status, err);
    if (status == GW_OK) status = gw_entries_sort_by_feature(&builder.entries, err);
    if (status == GW_OK) gone = sift(&builder.entries, rewrite);
    if (status == GW_OK && has_corrections)
        status = gw_corrections_list_settled(&settled, &builder.entries, err);
    if (status == GW_OK) status = gw_slab_builder_run(&builder, kind, err);
    if (status == GW_OK) {
        gw_db_begin_write(db);
        gw_slab_builder_commit(&builder, rewrite->slabs, rewrite->count);
        gw_corrections_delete(db, &settled);
        if (gone.from_ms <= gone.until_ms)
            gw_keyframes_renew(db, gone.from_ms, gone.until_ms, kind.generation);
        if (rewrite->hook.run) rewrite->hook.run(db, rewrite->hook.ctx);
        status = gw_db_end(db, GW_OK, err);
    }
    free(settled.all);
    gw_slab_builder_free(&builder);
    return status;
}
