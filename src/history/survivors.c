#include "history/survivors.h"

#include "base/pages.h"

typedef struct {
    gw_slab_builder *builder;
    uint32_t share, shares; /* The ids are taken a share at a time, to bound the memory. */
    uint32_t *newest;       /* By id, among the entries. */
    size_t id_count, capacity;
} collection;

/* Only a version that no newer one follows in the log can become current again. */
static void choose_in_run(const collection *job, gw_block *block, size_t run, uint32_t id)
{
    const gw_entries *entries = &job->builder->entries;
    const gw_entry *rival = id == GW_NO_NUMBER ? NULL : &entries->all[job->newest[id]];
    const gw_place rival_place = rival ? gw_entry_place(rival) : (gw_place){0};
    gw_place latest = {-1, INT64_MIN, -1};
    for (size_t row = block->context.runs.starts[run + 1];
         row-- > block->context.runs.starts[run];) {
        if (!block->chosen[row]) continue;
        const gw_place place = gw_block_place(block, row);
        if (!(block->chosen[row] = gw_place_before(&latest, &place))) continue;
        latest = place;
        block->chosen[row] = !rival || gw_place_before(&rival_place, &place) ||
                             rival->time_ms < gw_block_numbers(block, GW_COLUMN_TIME)[row];
    }
}

static void choose_in_runs(const collection *job, gw_block *block, const uint32_t *runs,
                           const gw_bytes *keys, size_t count)
{
    uint32_t ids[GW_UPDATE_BATCH];
    gw_entries_find_ids(&job->builder->entries, keys, count, ids);
    for (size_t i = 0; i < count; i++)
        if (ids[i] != GW_NO_NUMBER) __builtin_prefetch(&job->newest[ids[i]]);
    for (size_t i = 0; i < count; i++)
        if (ids[i] != GW_NO_NUMBER)
            __builtin_prefetch(&job->builder->entries.all[job->newest[ids[i]]]);
    for (size_t i = 0; i < count; i++)
        choose_in_run(job, block, runs[i], ids[i]);
}

static gw_status choose_unfollowed(gw_lane *lane, gw_error *err)
{
    const collection *job = lane->scan->ctx;
    gw_block *block = lane->block;
    gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    if (status == GW_OK) status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK) status = gw_block_read_places(block, err);
    if (status != GW_OK) return status;
    const gw_runs runs = block->context.runs;
    uint32_t wanted[GW_UPDATE_BATCH];
    gw_bytes keys[GW_UPDATE_BATCH];
    size_t count = 0;
    for (uint32_t run = 0; run < runs.count; run++) {
        const gw_text id = gw_block_id(block, run);
        if (gw_block_handover(block, run) <= lane->scan->to_ms ||
            (job->shares > 1 && gw_directory_hash(id) % job->shares != job->share)) {
            gw_block_leave_run(block, run);
            continue;
        }
        wanted[count] = run;
        keys[count++] = gw_text_bytes(id);
        if (count < GW_UPDATE_BATCH) continue;
        choose_in_runs(job, block, wanted, keys, count);
        count = 0;
    }
    choose_in_runs(job, block, wanted, keys, count);
    return GW_OK;
}

static gw_status collect(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    collection *job = ctx;
    gw_entries *entries = &job->builder->entries;
    const gw_status status = gw_entries_add(entries, updates, count, err);
    if (status != GW_OK) return status;
    if (!GW_RESERVE_PAGES(job->newest, job->capacity, entries->id_count))
        return gw_fail_memory(err);
    for (size_t i = entries->count - count; i < entries->count; i++) {
        const gw_entry *entry = &entries->all[i];
        const bool is_new = entry->id == job->id_count;
        job->id_count += is_new;
        if (is_new || entry->time_ms > entries->all[job->newest[entry->id]].time_ms)
            job->newest[entry->id] = (uint32_t)i;
    }
    return GW_OK;
}

/* Those are the newest, and any older one that was written after a delete or clear which removes
 * the newer: it shows from that removal on. */
static gw_status keep_survivors(gw_slab_builder *builder, gw_text id, gw_entry *versions,
                                size_t count, gw_error *err)
{
    const gw_removals *removals = &builder->removals;
    gw_place deleted, latest = {0};
    const gw_status status =
        gw_removals_last_delete(removals, builder->db, NULL, id, &deleted, err);
    bool any = false;
    for (size_t i = count; i-- > 0;) {
        const gw_place place = gw_entry_place(&versions[i]);
        const bool is_left = !gw_removals_cover(removals, &deleted, &place) &&
                             (!any || gw_place_before(&latest, &place));
        if (!is_left ||
            (any && !gw_removals_may_separate(removals, builder->db, builder->decoder->schema, id,
                                              &latest, &place)))
            versions[i].kind = GW_UPDATE_NOTHING;
        if (is_left) latest = place;
        any |= is_left;
    }
    return status;
}

static gw_status find_share(collection *job, const gw_sources *sources, int64_t floor_ms,
                            gw_error *err)
{
    gw_slab_builder *builder = job->builder;
    gw_entries *entries = &builder->entries;
    gw_history_scan scan = gw_history_scan_of_all(builder->db, builder->decoder);
    scan.from_ms = floor_ms;
    scan.to_ms = builder->removals.until_ms;
    scan.visit = choose_unfollowed;
    scan.ctx = job;
    scan.sink = (gw_update_sink){collect, job};
    scan.keeps_to_thread = true;
    gw_db_begin_read(builder->db);
    gw_removals_focus(&builder->removals, builder->db, sources->deletes_from_ms,
                      sources->tombstones_seen, INT64_MAX);
    gw_status status = gw_history_scan_run(&scan, sources->slabs.all, sources->slabs.count, err);
    gw_history_scan_free(&scan);
    GW_FREE_PAGES(job->newest, job->capacity);
    job->newest = NULL;
    job->id_count = job->capacity = 0;
    if (status == GW_OK) status = gw_entries_sort_by_feature(entries, err);
    for (size_t id = 0; status == GW_OK && id < entries->id_count; id++)
        status = keep_survivors(builder, entries->ids[id], &entries->all[entries->starts[id]],
                                entries->starts[id + 1] - entries->starts[id], err);
    if (status == GW_OK) gw_entries_compact(entries);
    return gw_db_end(builder->db, status, err);
}

gw_status gw_build_survivors(gw_slab_builder *builder, const gw_sources *sources, int64_t ids,
                             int64_t floor_ms, gw_slab kind, gw_error *err)
{
    const gw_slab total = gw_slabs_total(sources->slabs.all, sources->slabs.count);
    const int64_t count = total.count + 1;
    const int64_t by_count = ids * 3 / 4 / builder->limits.changes,
                  by_size = ids * (total.size / count) / builder->limits.bytes;
    collection job = {builder, .shares = 1 + (uint32_t)(by_count > by_size ? by_count : by_size)};
    gw_status status = GW_OK;
    for (; status == GW_OK && job.share < job.shares; job.share++) {
        /* The count of ids is only a guess. */
        const size_t own_ids = (size_t)(ids < count ? ids : count) / job.shares;
        status = gw_entries_reserve(&builder->entries, own_ids * 3 / 2, err);
        if (status == GW_OK)
            status = gw_entries_expect_ids(&builder->entries, own_ids * 3 / 4, err);
        if (status == GW_OK) status = find_share(&job, sources, floor_ms, err);
        if (status == GW_OK) status = gw_slab_builder_run(builder, kind, err);
    }
    return status;
}
